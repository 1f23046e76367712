// One Keccak state for each row: permuted once, and then stepped backwards.

fn permute_states(a: PermuteStates) {
    var state = array<u32, 50>();
    for (var i = 0u; i < 50u; i++) { state[i] = scratch[cell_of(a.states, i, thread)]; }
    state = permuted(state, a.rounds);
    for (var i = 0u; i < 50u; i++) { scratch[cell_of(a.states, i, thread)] = state[i]; }
}

fn undo_chi(a: UndoChi) {
    let part = thread / a.states.stride;
    let first = cell_of(a.states, 10u * (part / 2u) + part % 2u, thread % a.states.stride);
    var b = array<u32, 5>();
    for (var x = 0u; x < 5u; x++) { b[x] = scratch[first + 2u * x * a.states.stride]; }
    if (part < 2u) { b[0] ^= input[KECCAK_TABLE + 2u * a.round + part]; }
    for (var x = 0u; x < 5u; x++) {
        let inner = b[(x + 2u) % 5u] ^ (~b[(x + 3u) % 5u] & b[(x + 4u) % 5u]);
        scratch[first + 2u * x * a.states.stride] = b[x] ^ (~b[(x + 1u) % 5u] & inner);
    }
}

// `undo_linear` in kernels/src/keccak/permutation.rs explains how theta is undone.
fn undo_linear(a: UndoLinear) {
    var lanes = array<Lane, 25>();
    lanes[0] = lane_at(a.states, 0u, thread);
    var lane = 1u;
    for (var t = 0u; t < 24u; t++) {
        let moved = lane / 5u + 5u * ((2u * (lane % 5u) + 3u * (lane / 5u)) % 5u);
        lanes[lane] = turn(lane_at(a.states, moved, thread), 64u - (t + 1u) * (t + 2u) / 2u % 64u);
        lane = moved;
    }
    var parity = array<Lane, 5>();
    for (var i = 0u; i < 25u; i++) { parity[i % 5u] ^= lanes[i]; }
    for (var doubling = 0u; doubling < 8u; doubling++) {
        if (doubling == 6u) { continue; }
        let power = 1u << doubling;
        var old = parity;
        for (var x = 0u; x < 5u; x++) { parity[x] ^= old[(x + 5u - power % 5u) % 5u] ^ turn(old[(x + power) % 5u], power % 64u); }
    }
    for (var i = 0u; i < 25u; i++) {
        let before = lanes[i] ^ parity[(i + 4u) % 5u] ^ turn(parity[(i + 1u) % 5u], 1u);
        for (var side = 0u; side < 2u; side++) { scratch[cell_of(a.states, 2u * i + side, thread)] = half_of(before, side); }
    }
}

fn collect(a: Collect) {
    let lane = thread / a.points;
    let first = a.shares + 8u * (3u * a.columns * lane + input[a.slots + thread % a.points]);
    var sums = array<u32, 8>();
    for (var share = 0u; share < a.share_count; share++) {
        for (var i = 0u; i < 8u; i++) { sums[i] ^= scratch[first + share * a.share_words + i]; }
    }
    var words = array<u32, 6>();
    for (var bit = 0u; bit < 192u; bit++) { words[bit / 32u] |= ((sums[bit % 8u] >> (bit / 8u)) & 1u) << (bit % 32u); }
    write_element(a.elements + 6u * thread, 1u, multiply(element_of(words), input_element(a.factors + 6u * lane)));
}
