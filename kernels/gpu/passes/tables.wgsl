// Tables of field elements, six planes each, and the rounds of sumchecks over them.

fn eq_at(eq: Eq, index: u32) -> Element {
    let mask = (1u << EQ_BITS) - 1u;
    var weight = input_element(eq.start + 2u + 6u * (index & mask));
    var table = 1u;
    while (table * EQ_BITS < input[eq.start]) {
        weight = multiply(weight, input_element(eq.start + 2u + 6u * ((table << EQ_BITS) + ((index >> (table * EQ_BITS)) & mask))));
        table++;
    }
    return weight;
}

fn entry_at(tables: Planes, table: u32, entry: u32) -> Element {
    return element_at(cell_of(tables, 6u * table, entry), tables.stride);
}

fn write_entry(tables: Planes, table: u32, entry: u32, element: Element) {
    write_element(cell_of(tables, 6u * table, entry), tables.stride, element);
}

fn entry_or_zero(source: Source, table: u32, entry: u32) -> Element {
    if (entry >= source.entries) { return Element(); }
    return entry_at(source.tables, table, entry);
}

// A lane's 64 bits, weighed by the lookup tables at `sums`.
fn weigh_lane(sums: u32, lane: Lane) -> Element {
    return add(weigh_word(sums, half_of(lane, 0u)), weigh_word(sums + TERM_WORDS, half_of(lane, 1u)));
}

fn tabulate_eq(a: TabulateEq) {
    write_element(a.table.start + thread * a.table.step, a.table.stride, eq_at(a.eq, a.first + thread));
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

// A cell is the entries that differ only in the lowest variables.
fn cell_count(entries: u32, variables: u32) -> u32 {
    return ((entries - 1u) >> variables) + 1u;
}

// The weights add up to one, so the first entry needs none.
fn fold(a: Fold) {
    let cells = cell_count(a.source.entries, a.variables);
    let first = (thread % cells) << a.variables;
    let base = entry_at(a.source.tables, thread / cells, first);
    var sum = ProductSum();
    var other = 1u;
    while ((other >> a.variables) == 0u) {
        let rise = add(base, entry_or_zero(a.source, thread / cells, first + other));
        sum = add_product(sum, rise, input_element(a.source.weights + 6u * (other - 1u)));
        other++;
    }
    write_entry(a.source.folded, thread / cells, thread % cells, add(base, reduced(sum)));
}

fn read_pair(source: Source, folds: u32, table: u32, index: u32) -> Pair {
    if (folds != 0u) { return folded_pair(source, table, index); }
    return stored_pair(source, table, index);
}

fn sum_round(a: SumRound) {
    let index = thread % a.pairs;
    var at_one = Element();
    var leading = Element();
    if (thread < a.pairs * a.strands) {
        let count = a.source.tables.width / 6u;
        var highs = ProductSum();
        var slopes = ProductSum();
        var table = 2u * (thread / a.pairs);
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
    add_to_sum(0u, at_one);
    add_to_sum(1u, leading);
}

// The sum of the entries that differ from `first` only in the bits of `free`. That is the value where those variables are infinite.
fn at_grid_point(source: Source, table: u32, first: u32, free: u32) -> Element {
    var sum = entry_or_zero(source, table, first);
    var subset = free;
    while (subset != 0u) {
        sum = add(sum, entry_or_zero(source, table, first + subset));
        subset = (subset - 1u) & free;
    }
    return sum;
}

// A point's number has a digit for each variable, with 2 for infinity.
fn sum_grid(a: SumGrid) {
    let cells = cell_count(a.source.entries, a.variables);
    let own = thread % a.point_threads;
    var term = Element();
    if (own < cells * a.strands) {
        var first = (own % cells) << a.variables;
        var free = 0u;
        var digits = thread / a.point_threads;
        var bit = 1u;
        while (digits != 0u) {
            first += bit * (digits % 3u % 2u);
            free += bit * (digits % 3u / 2u);
            digits /= 3u;
            bit *= 2u;
        }
        let count = a.source.tables.width / 6u;
        var sum = ProductSum();
        var table = 2u * (own / cells);
        while (table + 1u < count) {
            sum = add_product(sum, at_grid_point(a.source, table, first, free), at_grid_point(a.source, table + 1u, first, free));
            table += 2u * a.strands;
        }
        term = reduced(sum);
        if (table < count && free == 0u) { term = add(term, entry_or_zero(a.source, table, first)); }
        term = multiply(term, eq_at(a.eq, own % cells));
    }
    add_to_sum(thread / a.point_threads, term);
}
