// From a chip's records to its committed words. Between these passes, `run_level` runs the chip's advice.

// An element lies 18 bytes into its block, and so across nine words.
fn walk_records(a: WalkRecords) {
    var state = array<u32, 50>();
    for (var i = 0u; i < 8u; i++) { state[i] = scratch[cell_of(a.records, i, thread)]; }
    var plane = a.first_plane;
    while (plane < a.records.width) {
        var block = array<u32, 50>();
        for (var i = 0u; i < 34u; i++) { block[i] = input[a.block + i]; }
        for (var i = 0u; i < 8u; i++) {
            block[4u + i] ^= state[i] << 16u;
            block[5u + i] ^= state[i] >> 16u;
        }
        state = permuted(block, 24u);
        for (var i = 0u; i < 8u; i++) { scratch[cell_of(a.records, plane + i, thread)] = state[i]; }
        plane += 8u;
    }
}

// Wire 1 is set in each instance that has a record. A tile is as wide as for groups, but counts half groups.
fn read_records(a: ReadRecords) {
    let column = tile_group(a.inputs);
    let wire = tile_wire(a.inputs);
    let bit = select(wire - 2u, 0u, wire < 2u);
    var bits = 0u;
    for (var i = 0u; i < 32u; i++) {
        let instance = 32u * column + i;
        if (instance < a.count) { bits |= select((scratch[cell_of(a.records, bit / 32u, instance)] >> (bit % 32u)) & 1u, wire, wire < 2u) << i; }
    }
    scratch[cell_of(a.wires, wire, column)] = bits;
}

fn write_words(a: WriteWords) {
    let group = tile_group(a.region.count);
    let wire = tile_wire(a.region.count);
    if (group >= a.region.groups || wire >= a.listed) { return; }
    let index = a.region.first_word + group * a.region.count + wire;
    let column = index >> a.region.words.row_bits;
    for (var side = 0u; side < 2u; side++) {
        let half = scratch[cell_of(a.wires, scratch[a.list + wire], 2u * group + side)];
        scratch[cell_of(a.region.words.planes, 2u * column + side, index - (column << a.region.words.row_bits))] = half;
    }
}
