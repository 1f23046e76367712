// Keccak-f.
// A lane is two words, low first, since many devices have no 64-bit integers.

alias Lane = vec2<u32>;

struct Row { x0: Lane, x1: Lane, x2: Lane, x3: Lane, x4: Lane }
struct Rows { row0: Row, row1: Row, row2: Row, row3: Row, row4: Row }

// The state between permutations, where any word can be indexed. Within one it is in named fields, and so in registers.
var<private> sponge: array<u32, 50>;

fn clear_sponge() {
    sponge = array<u32, 50>();
}

fn turn(lane: Lane, bits: u32) -> Lane {
    let halves = select(lane, lane.yx, bits >= 32u);
    return (halves << vec2(bits % 32u)) | ((halves.yx >> vec2(1u)) >> vec2(31u - bits % 32u));
}

fn chi(b0: Lane, b1: Lane, b2: Lane, b3: Lane, b4: Lane) -> Row {
    return Row(b0 ^ (~b1 & b2), b1 ^ (~b2 & b3), b2 ^ (~b3 & b4), b3 ^ (~b4 & b0), b4 ^ (~b0 & b1));
}

fn add_rows(a: Row, b: Row) -> Row {
    return Row(a.x0 ^ b.x0, a.x1 ^ b.x1, a.x2 ^ b.x2, a.x3 ^ b.x3, a.x4 ^ b.x4);
}

fn load_lane(lane: u32) -> Lane {
    return Lane(sponge[2u * lane], sponge[2u * lane + 1u]);
}

fn store_lane(lane: u32, value: Lane) {
    sponge[2u * lane] = value.x;
    sponge[2u * lane + 1u] = value.y;
}

fn load_row(at: u32) -> Row {
    return Row(load_lane(at), load_lane(at + 1u), load_lane(at + 2u), load_lane(at + 3u), load_lane(at + 4u));
}

fn store_row(at: u32, row: Row) {
    store_lane(at, row.x0);
    store_lane(at + 1u, row.x1);
    store_lane(at + 2u, row.x2);
    store_lane(at + 3u, row.x3);
    store_lane(at + 4u, row.x4);
}

fn permute() {
    last_rounds(24u);
}

fn last_rounds(rounds: u32) {
    var a = Rows(load_row(0u), load_row(5u), load_row(10u), load_row(15u), load_row(20u));
    for (var round = 24u - rounds; round < 24u; round++) {
        let parity = add_rows(add_rows(add_rows(a.row0, a.row1), add_rows(a.row2, a.row3)), a.row4);
        let d0 = parity.x4 ^ turn(parity.x1, 1u);
        let d1 = parity.x0 ^ turn(parity.x2, 1u);
        let d2 = parity.x1 ^ turn(parity.x3, 1u);
        let d3 = parity.x2 ^ turn(parity.x4, 1u);
        let d4 = parity.x3 ^ turn(parity.x0, 1u);
        a = Rows(
            chi(turn(a.row0.x0 ^ d0, 0u), turn(a.row1.x1 ^ d1, 44u), turn(a.row2.x2 ^ d2, 43u),
                turn(a.row3.x3 ^ d3, 21u), turn(a.row4.x4 ^ d4, 14u)),
            chi(turn(a.row0.x3 ^ d3, 28u), turn(a.row1.x4 ^ d4, 20u), turn(a.row2.x0 ^ d0, 3u),
                turn(a.row3.x1 ^ d1, 45u), turn(a.row4.x2 ^ d2, 61u)),
            chi(turn(a.row0.x1 ^ d1, 1u), turn(a.row1.x2 ^ d2, 6u), turn(a.row2.x3 ^ d3, 25u),
                turn(a.row3.x4 ^ d4, 8u), turn(a.row4.x0 ^ d0, 18u)),
            chi(turn(a.row0.x4 ^ d4, 27u), turn(a.row1.x0 ^ d0, 36u), turn(a.row2.x1 ^ d1, 10u),
                turn(a.row3.x2 ^ d2, 15u), turn(a.row4.x3 ^ d3, 56u)),
            chi(turn(a.row0.x2 ^ d2, 62u), turn(a.row1.x3 ^ d3, 55u), turn(a.row2.x4 ^ d4, 39u),
                turn(a.row3.x0 ^ d0, 41u), turn(a.row4.x1 ^ d1, 2u)),
        );
        a.row0.x0 ^= Lane(input[KECCAK_TABLE + 2u * round], input[KECCAK_TABLE + 2u * round + 1u]);
    }
    store_row(0u, a.row0);
    store_row(5u, a.row1);
    store_row(10u, a.row2);
    store_row(15u, a.row3);
    store_row(20u, a.row4);
}
