// WHIR's two tables: the weights are table 0, and the values table 1.

fn fold_columns(a: FoldColumns) {
    var sum = Element();
    for (var column = 0u; column < a.columns; column++) {
        sum = add(sum, scaled(input_element(a.weights + 6u * column), lane_at(a.words, column, thread)));
    }
    write_entry(a.tables, 1u, thread, sum);
}

fn spread_values(a: SpreadValues) {
    let width = a.message.width / 6u;
    write_entry(a.message, thread % width, thread / width, entry_at(a.tables, 1u, thread));
}

fn evaluate(a: Evaluate) {
    var term = Element();
    if (thread < a.entries) { term = multiply(eq_at(a.eq, thread), entry_at(a.tables, 1u, thread)); }
    add_to_round(term, Element());
}

fn mix_weights(a: MixWeights) {
    var sum = add(multiply(entry_at(a.tables, 0u, thread), input_element(a.factor)), eq_at(a.sample, thread));
    let low = 2u * (thread % a.lows);
    let high = 2u * a.lows + 6u * (thread / a.lows);
    for (var query = 0u; query < a.count; query++) {
        let at = a.queries + query * a.query_words;
        sum = add(sum, scaled(input_element(at + high), lane_of(input[at + low], input[at + low + 1u])));
    }
    write_entry(a.tables, 0u, thread, sum);
}

fn product_round(a: ProductRound) {
    var at_zero = Element();
    var leading = Element();
    if (thread < a.pairs) {
        let left = read_pair(a.source, a.folds, 0u, thread);
        let right = read_pair(a.source, a.folds, 1u, thread);
        at_zero = multiply(left.low, right.low);
        leading = multiply(add(left.low, left.high), add(right.low, right.high));
    }
    add_to_round(at_zero, leading);
}
