// Tables of field elements, six planes each, and the rounds of sumchecks over them.

fn eq_at(eq: Eq, index: u32) -> Element {
    let low_bits = input[eq.start];
    let low = input_element(eq.start + 2u + 6u * (index & ((1u << low_bits) - 1u)));
    return multiply(low, input_element(eq.start + 2u + 6u * ((1u << low_bits) + (index >> low_bits))));
}

fn entry_at(tables: Planes, table: u32, entry: u32) -> Element {
    return element_at(cell_of(tables, 6u * table, entry), tables.stride);
}

fn write_entry(tables: Planes, table: u32, entry: u32, element: Element) {
    write_element(cell_of(tables, 6u * table, entry), tables.stride, element);
}

// A lane's 64 bits, weighed by the lookup tables at `sums`.
fn weigh_lane(sums: u32, lane: Lane) -> Element {
    return add(weigh_word(sums, half_of(lane, 0u)), weigh_word(sums + TERM_WORDS, half_of(lane, 1u)));
}

fn tabulate_eq(a: TabulateEq) {
    write_entry(a.table, 0u, thread, eq_at(a.eq, thread));
}

fn make_tables(a: MakeTables) {
    let table = thread / a.records.stride;
    let entry = thread % a.records.stride;
    var sum = Element();
    for (var term = input[a.first_terms + table]; term < input[a.first_terms + table + 1u]; term++) {
        sum = add(sum, weigh_word(a.sums + TERM_WORDS * term, scratch[cell_of(a.records, input[a.planes + term], entry)]));
    }
    write_entry(a.tables, table, entry, sum);
}

fn fold(a: Fold) {
    let pairs = (a.source.entries + 1u) / 2u;
    let pair = stored_pair(a.source, thread / pairs, thread % pairs);
    write_entry(a.source.folded, thread / pairs, thread % pairs, between(pair.low, pair.high, input_element(a.source.challenge)));
}

fn read_pair(source: Source, folds: u32, table: u32, index: u32) -> Pair {
    if (folds != 0u) { return folded_pair(source, table, index); }
    return stored_pair(source, table, index);
}

fn sum_round(a: SumRound) {
    let padded = params.threads / a.strands;
    let index = thread % padded;
    var at_one = Element();
    var leading = Element();
    if (index < a.pairs) {
        let count = a.source.tables.width / 6u;
        var highs = ProductSum();
        var slopes = ProductSum();
        var table = 2u * (thread / padded);
        while (table + 1u < count) {
            let left = read_pair(a.source, a.folds, table, index);
            let right = read_pair(a.source, a.folds, table + 1u, index);
            highs = add_product(highs, left.high, right.high);
            slopes = add_product(slopes, add(left.low, left.high), add(right.low, right.high));
            table += 2u * a.strands;
        }
        at_one = reduced(highs);
        leading = reduced(slopes);
        if (table < count) { at_one = add(at_one, read_pair(a.source, a.folds, table, index).high); }
        let weight = eq_at(a.eq, index);
        at_one = multiply(at_one, weight);
        leading = multiply(leading, weight);
    }
    add_to_round(at_one, leading);
}
