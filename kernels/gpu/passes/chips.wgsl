// Boolean circuits on many instances. Each wire is a plane, with a bit for each instance.

// Neighbouring threads take a tile of groups and wires, so that both the reads and the writes fill their cache sectors.
fn tile_group(wires: u32) -> u32 {
    return SHEET_GROUPS * (thread / SHEET_GROUPS / wires) + thread % SHEET_GROUPS;
}

fn tile_wire(wires: u32) -> u32 {
    return thread / SHEET_GROUPS % wires;
}

fn read_inputs(a: ReadInputs) {
    let group = tile_group(a.region.count);
    let wire = tile_wire(a.region.count);
    var word = Lane();
    if (group < a.region.groups) { word = word_at(a.region.words, a.region.first_word + group * a.region.count + wire); }
    for (var side = 0u; side < 2u; side++) { scratch[cell_of(a.wires, a.first_wire + wire, 2u * group + side)] = half_of(word, side); }
}

fn run_level(a: RunLevel, level: u32) {
    let across = SHEET_GROUPS / 2u;
    let word = 4u * (across * (thread / WORKGROUP) + thread % across);
    let end = scratch[a.starts + level + 1u];
    var gate = scratch[a.starts + level] + thread % WORKGROUP / across;
    while (gate < end) {
        let at = a.gates + 3u * gate;
        let marked = scratch[at];
        let left = cell_of(a.wires, scratch[at + 1u], word);
        let right = cell_of(a.wires, scratch[at + 2u], word);
        var results = array<u32, 4>();
        for (var i = 0u; i < 4u; i++) {
            results[i] = select(scratch[left + i] ^ scratch[right + i], scratch[left + i] & scratch[right + i], marked >= AND_GATE);
        }
        for (var i = 0u; i < 4u; i++) { scratch[cell_of(a.wires, marked % AND_GATE, word + i)] = results[i]; }
        gate += WORKGROUP / across;
    }
}

fn scale_weights(a: ScaleWeights) {
    let weight = multiply(input_element(a.weights + 6u * (thread % a.terms)), input_element(a.factors + 6u * (thread / a.terms)));
    write_element(a.products + 6u * thread, 1u, weight);
}

fn weigh_wires(a: WeighWires) {
    let run = a.runs + 3u * (thread / a.octets);
    let word = thread % a.octets / 4u;
    var sums = array<Element, 8>();
    for (var term = 0u; term < input[run + 2u]; term++) {
        let at = a.terms.wires + a.terms.arity * (input[run] + term);
        let both = scratch[cell_of(a.wires, scratch[at], word)] & scratch[cell_of(a.wires, scratch[at + a.terms.arity - 1u], word)];
        let weight = element_at(a.terms.weights + 6u * (input[run + 1u] + term), 1u);
        for (var i = 0u; i < 8u; i++) { sums[i] = add(sums[i], masked(weight, 0u - ((both >> (thread % 4u * 8u + i)) & 1u))); }
    }
    for (var i = 0u; i < 8u; i++) { write_element(a.sums + 6u * (8u * thread + i), 1u, sums[i]); }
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
    let at = cell_of(ands.wires, scratch[ands.operands + 2u * gate + side], 2u * group);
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
