// One Keccak state for each row: stepped backwards.

fn lane_at(states: Planes, lane: u32) -> Lane {
    return Lane(scratch[cell_of(states, 2u * lane, thread)], scratch[cell_of(states, 2u * lane + 1u, thread)]);
}

fn write_lane(states: Planes, lane: u32, value: Lane) {
    scratch[cell_of(states, 2u * lane, thread)] = value.x;
    scratch[cell_of(states, 2u * lane + 1u, thread)] = value.y;
}

@compute @workgroup_size(WORKGROUP)
fn undo_chi(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let states = take_planes();
    let iota = Lane(take_word(), take_word());
    let part = thread / states.stride;
    let first = cell_of(states, 10u * (part / 2u) + part % 2u, thread % states.stride);
    var a: array<u32, 5>;
    for (var x = 0u; x < 5u; x++) { a[x] = scratch[first + 2u * x * states.stride]; }
    if part < 2u { a[0] ^= iota[part]; }
    for (var x = 0u; x < 5u; x++) {
        scratch[first + 2u * x * states.stride] = a[x] ^ (~a[(x + 1u) % 5u] & (a[(x + 2u) % 5u] ^ (~a[(x + 3u) % 5u] & a[(x + 4u) % 5u])));
    }
}

@compute @workgroup_size(WORKGROUP)
fn undo_linear(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let states = take_planes();
    var parity = array<Lane, 5>(lane_at(states, 0u), Lane(), Lane(), Lane(), Lane());
    store_lane(0u, parity[0]);
    var at = vec2(1u, 0u);
    for (var t = 0u; t < 24u; t++) {
        let to = vec2(at.y, (2u * at.x + 3u * at.y) % 5u);
        let lane = turn(lane_at(states, to.x + 5u * to.y), 64u - (t + 1u) * (t + 2u) / 2u % 64u);
        store_lane(at.x + 5u * at.y, lane);
        parity[at.x] ^= lane;
        at = to;
    }
    for (var power = 1u; power <= 128u; power *= 2u) {
        if power == 64u { continue; }
        var old = parity;
        for (var x = 0u; x < 5u; x++) { parity[x] ^= old[(x + 5u - power % 5u) % 5u] ^ turn(old[(x + power) % 5u], power % 64u); }
    }
    for (var lane = 0u; lane < 25u; lane++) {
        write_lane(states, lane, load_lane(lane) ^ parity[(lane + 4u) % 5u] ^ turn(parity[(lane + 1u) % 5u], 1u));
    }
}
