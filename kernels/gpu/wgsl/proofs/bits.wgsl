// BitSums of bits that each weigh a field element. With no tensor cores, the weights are sliced as the lanes are, and a
// thread keeps a word for each bit of a sum, whose parity is that bit.

fn slice(a: Slice) {
    let planes = 6u + a.records.width;
    let plane = thread / 16u % planes;
    let first = BLOCK * (thread / 16u / planes) + thread % 16u;
    let rows = select(cell_of(a.records, plane - 6u, first), cell_of(a.weights, plane, first), plane < 6u);
    let sliced = a.sliced + BLOCK * (thread / 16u) + thread % 16u;
    var x: array<u32, 32>;
    for (var i = 0u; i < 32u; i++) { x[i] = scratch[rows + 16u * i]; }
    for (var half = 1u; half < 32u; half *= 2u) {
        let lows = 0xFFFFFFFFu / ((1u << half) + 1u);
        for (var pair = 0u; pair < 16u; pair++) {
            let i = 2u * pair - (pair & (half - 1u));
            let moved = ((x[i] >> half) ^ x[i + half]) & lows;
            x[i] ^= moved << half;
            x[i + half] ^= moved;
        }
    }
    for (var i = 0u; i < 32u; i++) { scratch[sliced + 16u * i] = x[i]; }
}

// Four bits of the sum at each of a column's points.
struct BitSums { first: vec4<u32>, second: vec4<u32>, both: vec4<u32> }

fn weighed(sums: BitSums, at: u32, points: Three) -> BitSums {
    let weights = vec4(scratch[at], scratch[at + 128u], scratch[at + 256u], scratch[at + 384u]);
    return BitSums(sums.first ^ (weights & vec4(points.x)), sums.second ^ (weights & vec4(points.y)), sums.both ^ (weights & vec4(points.z)));
}

fn parities(sums: BitSums, shift: u32) -> Three {
    let places = vec4(1u, 2u, 4u, 8u) << vec4(shift);
    let one = vec4(1u);
    return Three(dot(countOneBits(sums.first) & one, places), dot(countOneBits(sums.second) & one, places),
                 dot(countOneBits(sums.both) & one, places));
}

// A quarter of the bits of one column's sums, over one share of the blocks.
fn weigh_columns(sums_of: ColumnSums, products: bool, width: u32) {
    let sliced = sums_of.sliced;
    let planes = sums_of.planes;
    let blocks = sums_of.blocks;
    let lanes = sums_of.lanes;
    let column = input[sums_of.columns + thread / 4u % width];
    let partial = sums_of.shares + 24u * (thread / 4u);
    let lane = thread / 4u / width % lanes;
    let first = SHARE_BLOCKS * (thread / 4u / width / lanes);
    let left = 16u * (192u + 64u * select(min(lane, planes / 2u - 4u), lane / 5u * 5u + (lane + 1u) % 5u, products));
    let right = 16u * (192u + 64u * (lane / 5u * 5u + (lane + 2u) % 5u));
    let free = column >> 8u;

    for (var word = 2u * (thread % 4u); word < 2u * (thread % 4u) + 2u; word++) {
        var sums: array<BitSums, 6>;
        for (var part = 16u * first; part < 16u * min(first + SHARE_BLOCKS, blocks); part++) {
            let lines = sliced + BLOCK * planes * (part / 16u) + part % 16u;
            var a = vec2(0u);
            var b = vec2(0u);
            var subset = 0u;
            loop {
                let at = lines + 16u * ((column & 63u) | subset);
                a ^= vec2(scratch[at + left], scratch[(at + left) ^ 16u]);
                if products { b ^= vec2(scratch[at + right], scratch[(at + right) ^ 16u]); }
                subset = (subset - free) & free;
                if subset == 0u { break; }
            }
            let points = Three(a, a.x ^ a.y) & select(Three(0xFFFFFFFFu), Three(b, b.x ^ b.y), products);
            let at = lines + 16u * word;
            sums = array(weighed(sums[0], at, points), weighed(sums[1], at + 512u, points), weighed(sums[2], at + 1024u, points),
                         weighed(sums[3], at + 1536u, points), weighed(sums[4], at + 2048u, points), weighed(sums[5], at + 2560u, points));
        }
        let bits = parities(sums[0], 0u) | parities(sums[1], 4u) | parities(sums[2], 8u)
                 | parities(sums[3], 12u) | parities(sums[4], 16u) | parities(sums[5], 20u);
        for (var point = 0u; point < 3u; point++) { scratch[partial + 8u * point + word] = bits[point]; }
    }
}

fn weigh_bits(a: WeighBits) {
    weigh_columns(a.sums, false, BIT_COLUMNS);
}

fn weigh_grid(a: WeighGrid) {
    weigh_columns(a.sums, true, GRID_COLUMNS);
}
