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
    add_to_sum(0u, term);
}

fn query_entries(queries: Queries) -> u32 {
    return (1u << queries.low_bits) + (1u << queries.high_bits);
}

fn tabulate_queries(a: TabulateQueries) {
    let low_bits = a.queries.low_bits;
    let query = a.points + (12u + 2u * (low_bits + a.queries.high_bits)) * (thread / query_entries(a.queries));
    let index = thread % query_entries(a.queries);
    // The high table is no longer than the low one, so this is 0 or 1.
    let side = index >> low_bits;
    var weight = input_element(query + 6u * side);
    var bit = 0u;
    while (bit < select(low_bits, a.queries.high_bits, side != 0u)) {
        let at = query + 12u + 2u * (side * low_bits + bit);
        weight = scaled(weight, lane_of(input[at] ^ ((~index >> bit) & 1u), input[at + 1u]));
        bit++;
    }
    write_entry(a.queries.tables, 0u, thread, weight);
}

// A low table's entries are in GF(2^64), and so are their first lanes.
fn mix_weights(a: MixWeights) {
    var sum = add(multiply(entry_at(a.tables, 0u, thread), input_element(a.factor)), eq_at(a.sample, thread));
    let lows = 1u << a.queries.low_bits;
    for (var query = 0u; query < a.queries.count; query++) {
        let first = query * query_entries(a.queries);
        let high = entry_at(a.queries.tables, 0u, first + lows + thread / lows);
        sum = add(sum, scaled(high, lane_at(a.queries.tables, 0u, first + thread % lows)));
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
    add_to_sum(0u, at_zero);
    add_to_sum(1u, leading);
}
