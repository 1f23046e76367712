// Tables of field elements, six planes each, and the rounds of sumchecks over them.

@compute @workgroup_size(WORKGROUP)
fn tabulate_eq(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let table = take_planes();
    write_element(cell_of(table, 0u, thread), table.stride, eq_at(take_eq(), thread));
}

@compute @workgroup_size(WORKGROUP)
fn make_tables(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let tables = take_planes();
    let records = take_planes();
    let entries = take_word();
    let table = thread / entries;
    let first_term = take_word() + table;
    let planes = take_word();
    let sums = take_word();
    var element: Element;
    for (var term = input[first_term]; term < input[first_term + 1u]; term++) {
        let word = scratch[cell_of(records, input[planes + term], thread % entries)];
        for (var nibble = 0u; nibble < 8u; nibble++) {
            let at = sums + TERM_WORDS * term + 96u * nibble + 2u * ((word >> (4u * nibble)) & 15u);
            element.low ^= Three(input[at], input[at + 32u], input[at + 64u]);
            element.high ^= Three(input[at + 1u], input[at + 33u], input[at + 65u]);
        }
    }
    write_element(cell_of(tables, 6u * table, thread % entries), tables.stride, element);
}

// An entry, which is zero if the table ends before it.
fn entry_of(tables: Planes, table: u32, entry: u32, entries: u32) -> Element {
    if entry >= entries { return Element(); }
    return element_at(cell_of(tables, 6u * table, entry), tables.stride);
}

// The tables that a round sums over. With a challenge they have yet to be folded, which reading them does.
struct Source { folded: Planes, tables: Planes, entries: u32, challenge: u32, folds: bool }

fn fold_entry(source: Source, table: u32, entry: u32) -> Element {
    if 2u * entry >= source.entries { return Element(); }
    let low = entry_of(source.tables, table, 2u * entry, source.entries);
    let high = entry_of(source.tables, table, 2u * entry + 1u, source.entries);
    let folded = add(low, multiply(add(low, high), input_element(source.challenge)));
    write_element(cell_of(source.folded, 6u * table, entry), source.folded.stride, folded);
    return folded;
}

@compute @workgroup_size(WORKGROUP)
fn fold(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let source = Source(take_planes(), take_planes(), take_word(), take_word(), true);
    let pairs = (source.entries + 1u) / 2u;
    fold_entry(source, thread / pairs, thread % pairs);
}

// What a pair gives each of a round's numbers: its low entry for sides 1, its high one for 2, and their sum for 3.
fn read_pair(source: Source, table: u32, index: u32, sides: vec2<u32>) -> array<Element, 2> {
    var picked: array<Element, 2>;
    for (var side = 0u; side < 2u; side++) {
        var entry: Element;
        if source.folds {
            entry = fold_entry(source, table, 2u * index + side);
        } else {
            entry = entry_of(source.tables, table, 2u * index + side, source.entries);
        }
        if ((sides.x >> side) & 1u) == 1u { picked[0] = add(picked[0], entry); }
        if ((sides.y >> side) & 1u) == 1u { picked[1] = add(picked[1], entry); }
    }
    return picked;
}

@compute @workgroup_size(WORKGROUP)
fn sum_round(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let source = Source(take_planes(), take_planes(), take_word(), take_word(), take_word() != 0u);
    let count = take_word();
    let pairs = take_word();
    let strands = take_word();
    let sides = vec2(take_word(), take_word());
    let padded = params.threads / strands;
    let index = thread % padded;
    if index >= pairs { return; }
    var numbers: array<Element, 2>;
    for (var table = 2u * (thread / padded); table < count; table += 2u * strands) {
        let left = read_pair(source, table, index, sides);
        if table + 1u == count {
            numbers[0] = add(numbers[0], left[0]);
            break;
        }
        let right = read_pair(source, table + 1u, index, sides);
        numbers = array(add(numbers[0], multiply(left[0], right[0])), add(numbers[1], multiply(left[1], right[1])));
    }
    if count % 2u == 1u {
        let weight = eq_at(take_eq(), index);
        numbers = array(multiply(numbers[0], weight), multiply(numbers[1], weight));
    }
    for (var limb = 0u; limb < 6u; limb++) {
        let bucket = BUCKETS * 2u * limb + thread % BUCKETS;
        atomicXor(&atomic_output[bucket], numbers[limb / 3u].low[limb % 3u]);
        atomicXor(&atomic_output[bucket + BUCKETS], numbers[limb / 3u].high[limb % 3u]);
    }
}
