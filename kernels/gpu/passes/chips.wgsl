// Boolean circuits on many instances. Each wire is a plane, with a bit for each instance.

// Neighbouring threads take a tile of groups and wires, so that both the reads and the writes fill their cache sectors.
fn read_inputs(a: ReadInputs) {
    let group = SHEET_GROUPS * (thread / SHEET_GROUPS / a.count) + thread % SHEET_GROUPS;
    let wire = thread / SHEET_GROUPS % a.count;
    var word = Lane();
    if (group < a.groups) { word = word_at(a.words, a.first_word + group * a.count + wire); }
    for (var side = 0u; side < 2u; side++) { scratch[cell_of(a.wires, a.first_wire + wire, 2u * group + side)] = half_of(word, side); }
}

fn run_level(a: RunLevel, level: u32) {
    let across = SHEET_GROUPS / 2u;
    let word = 4u * (across * (thread / WORKGROUP) + thread % across);
    let end = input[a.starts + level + 1u];
    for (var gate = input[a.starts + level] + thread % WORKGROUP / across; gate < end; gate += WORKGROUP / across) {
        let at = a.gates + 4u * gate;
        var results = array<u32, 4>();
        for (var i = 0u; i < 4u; i++) {
            let left = scratch[cell_of(a.wires, input[at + 1u], word + i)];
            let right = scratch[cell_of(a.wires, input[at + 2u], word + i)];
            results[i] = select(left ^ right, left & right, input[at + 3u] != 0u);
        }
        for (var i = 0u; i < 4u; i++) { scratch[cell_of(a.wires, input[at], word + i)] = results[i]; }
    }
}

fn weigh_wires(a: WeighWires) {
    let share = a.terms + 3u * (thread / a.octets);
    let word = thread % a.octets / 4u;
    var sums = array<Element, 8>();
    for (var term = 0u; term < input[share + 2u]; term++) {
        let at = input[share] + term;
        let both = scratch[cell_of(a.wires, scratch[a.left + at], word)] & scratch[cell_of(a.wires, scratch[a.right + at], word)];
        let weight = element_at(a.weights + 6u * (input[share + 1u] + term), 1u);
        for (var i = 0u; i < 8u; i++) { sums[i] = add(sums[i], masked(weight, 0u - ((both >> (thread % 4u * 8u + i)) & 1u))); }
    }
    for (var i = 0u; i < 8u; i++) { write_element(a.shares + 6u * (8u * thread + i), 1u, sums[i]); }
}

fn set_states(a: SetStates) {
    let row = thread % a.rows;
    let plane = thread / a.rows;
    let wires = a.lists + 1600u * (row / 64u % a.count) + 32u * plane;
    let word = 2u * (row / 64u / a.count) + row / 32u % 2u;
    var bits = 0u;
    for (var bit = 0u; bit < 32u; bit++) { bits |= ((scratch[cell_of(a.wires, input[wires + bit], word)] >> (row % 32u)) & 1u) << bit; }
    scratch[cell_of(a.states, plane, a.first_row + row)] = bits;
}

fn operand_of(ands: Ands, gate: u32, side: u32, group: u32) -> Lane {
    let at = cell_of(ands.wires, scratch[ands.operands + side * ands.count + gate], 2u * group);
    return lane_of(scratch[at], scratch[at + 1u]);
}

fn gather_operands(a: GatherOperands) {
    let gate = thread / a.ands.groups;
    let group = thread % a.ands.groups;
    for (var side = 0u; side < 2u; side++) {
        let operand = operand_of(a.ands, gate, side, group);
        for (var i = 0u; i < 2u; i++) { scratch[cell_of(a.records, 2u + 2u * side + i, a.first + thread)] = half_of(operand, i); }
    }
    write_entry(a.weights, 0u, a.first + thread, multiply(element_at(a.ands.weights + 6u * gate, 1u), entry_at(a.by_group, 0u, group)));
}

fn tabulate_operands(a: TabulateOperands) {
    let gate = thread / a.ands.groups;
    let group = thread % a.ands.groups;
    let left = weigh_lane(a.lane_sums, operand_of(a.ands, gate, 0u, group));
    write_entry(a.tables, 2u * gate, group, multiply(left, element_at(a.ands.weights + 6u * gate, 1u)));
    write_entry(a.tables, 2u * gate + 1u, group, weigh_lane(a.lane_sums, operand_of(a.ands, gate, 1u, group)));
}
