// Tables of field elements, six planes each, and the rounds of sumchecks over them.

@compute @workgroup_size(WORKGROUP)
fn spread_eq(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let table = take_planes();
    let by_cell = take_word() == 1u;
    let eq = take_eq();
    let link = link_at(take_runs(), thread);
    let weight = eq_at(eq, link.row);
    for (var limb = 0u; limb < 3u; limb++) {
        let at = cell_of(table, 2u * limb, select(link.row, link.cell, by_cell));
        atomicXor(&atomic_scratch[at], weight.low[limb]);
        atomicXor(&atomic_scratch[at + table.stride], weight.high[limb]);
    }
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

// Of entries `2 * index` and the next, which is zero if the table ends before it: the first for 1, the second for 2, and
// their sum for 3.
fn pick(tables: Planes, table: u32, index: u32, entries: u32, sides: u32) -> Element {
    let at = cell_of(tables, 6u * table, 2u * index);
    var element: Element;
    if (sides & 1u) != 0u { element = element_at(at, tables.stride); }
    if (sides & 2u) != 0u && 2u * index + 1u < entries { element = add(element, element_at(at + 1u, tables.stride)); }
    return element;
}

@compute @workgroup_size(WORKGROUP)
fn fold(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let folded = take_planes();
    let tables = take_planes();
    let entries = take_word();
    let pairs = (entries + 1u) / 2u;
    let table = thread / pairs;
    let index = thread % pairs;
    let slope = multiply(pick(tables, table, index, entries, 3u), input_element(take_word()));
    write_element(cell_of(folded, 6u * table, index), folded.stride, add(pick(tables, table, index, entries, 1u), slope));
}

@compute @workgroup_size(WORKGROUP)
fn measure(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let tables = take_planes();
    let count = take_word();
    let entries = take_word();
    let sides = input[take_word() + thread % 2u];
    let share = take_place() + 6u * thread;
    let index = thread / 2u;
    var sum: Element;
    for (var table = 0u; table + 1u < count; table += 2u) {
        sum = add(sum, multiply(pick(tables, table, index, entries, sides), pick(tables, table + 1u, index, entries, sides)));
    }
    if count % 2u == 1u {
        let linear = pick(tables, count - 1u, index, entries, select(sides, 0u, thread % 2u == 1u));
        sum = multiply(add(sum, linear), eq_at(take_eq(), index));
    }
    write_element(share, 1u, sum);
}
