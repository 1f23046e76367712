// Sums of bits that each weigh a field element, as products of bit matrices. src/proofs/bits.rs has the layout.

METHOD void transpose(u32* x) {
    UNROLL for (int stage = 0; stage < 5; stage++) {
        const u32 half = 1 << stage, lows = 0xFFFFFFFFu / ((1u << half) + 1);
        UNROLL for (int pair = 0; pair < 16; pair++) {
            u32 i = pair / half * 2 * half + pair % half, low = x[i], high = x[i + half];
            x[i] = (low & lows) | (high << half & ~lows);
            x[i + half] = (low >> half & lows) | (high & ~lows);
        }
    }
}

// Transposes 32 rows of one word, so that a word holds one bit of each.
METHOD void slice(Slice a) {
    u32 planes = 6 + a.records.width, part = thread % 16, plane = thread / 16 % planes, first = BLOCK * (thread / 16 / planes) + part;
    const u32* rows = scratch + (plane < 6 ? cell_of(a.weights, plane, first) : cell_of(a.records, plane - 6, first));
    u32* sliced = scratch + a.sliced + BLOCK * (thread / 16);
    u32 x[32];
    UNROLL for (int i = 0; i < 32; i++) x[i] = rows[16 * i];
    transpose(x);
    if (plane >= 6) {
        UNROLL for (int i = 0; i < 32; i++) sliced[16 * i + part] = x[i];
        return;
    }
    // The weights go in the order that a warp takes them: 16 bits, half of the parts, a member.
    sliced += 128 * (part / 2 % 2) + 4 * (part / 4) + 2 * (part % 2);
    UNROLL for (int i = 0; i < 16; i++) store<2>(sliced + 256 * (i / 8) + 16 * (i % 8), {{x[i + i / 8 * 8], x[i + i / 8 * 8 + 8]}});
}

// What a workgroup needs of one block: the weights, and two lanes. A lane's 64 lines are followed, on the grid, by the 32
// for the top bit of `z` at infinity, which halves the loads of the costliest columns.
struct Stage {
    u32 weights[16 * 192];
    u32 lanes[2][16 * 96];
};

static_assert(WORKGROUP == 256, "a thread copies four words of each 64 lines");

METHOD void start_stage(Stage& stage, const u32* lines, const u32* lanes) {
    EACH_OF_WORKGROUP(own) {
        UNROLL for (int i = 0; i < 3; i++) start_copy(stage.weights + 1024 * i + 4 * own, lines + 1024 * i + 4 * own);
        const u32* lane = lines + 16 * (192 + 64 * (own < 128 ? lanes[0] : lanes[1]));
        UNROLL for (int i = 0; i < 2; i++) start_copy(stage.lanes[own / 128] + 512 * i + 4 * (own % 128), lane + 512 * i + 4 * (own % 128));
    }
}

// Once this returns, every warp is done with the stage before.
template <bool PRODUCTS>
METHOD void finish_stage(Stage& stage) {
    finish_copies();
    if (PRODUCTS) EACH_OF_WORKGROUP(own) {
        // A thread adds the words that it copied itself.
        u32* words = stage.lanes[own / 128] + 4 * (own % 128);
        Words<4> sum = load<4>(words), high = load<4>(words + 512);
        UNROLL for (int i = 0; i < 4; i++) sum.at[i] ^= high.at[i];
        store<4>(words + 1024, sum);
    }
    wait_for_workgroup();
}

// For each of LANES lanes, its line `z` and then the one with the lowest bit of `z` flipped. Each is summed over every
// way to set the bits of `z` that are in `free`.
template <int LANES>
METHOD void read_sides(const u32* const* lanes, u32 z, u32 free, Words<4> (*sides)[2]) {
    u32 subset = 0;
    do {
        UNROLL for (int lane = 0; lane < LANES; lane++) UNROLL for (int side = 0; side < 2; side++) {
            Words<4> bits = load<4>(lanes[lane] + 16 * ((z | subset) ^ side));
            UNROLL for (int i = 0; i < 4; i++) sides[lane][side].at[i] ^= bits.at[i];
        }
        subset = (subset - free) & free;
    } while (subset != 0);
}

// The first side, the second, or their sum.
METHOD u32 at_point(const Words<4>* sides, u32 point, int i) { return point < 2 ? sides[point].at[i] : sides[0].at[i] ^ sides[1].at[i]; }

// One warp weighs eight columns of one lane, over one share of the blocks. With PRODUCTS a lane stands for chi's
// product there, and all three points count; without, only the first two, and a workgroup takes two lanes.
template <bool PRODUCTS>
METHOD void weigh_columns(ColumnSums a) {
    if (!ACTS_FOR_WARP(thread)) return;
    const u32 points = PRODUCTS ? 3 : 2, warps = (PRODUCTS ? GRID_COLUMNS : BIT_COLUMNS) / 8;
    const u32 planes = a.planes, blocks = a.blocks, lanes = a.lanes, warp = thread / 32;
    const u32 *sliced = scratch + a.sliced, *columns = input + a.columns + 8 * (warp % warps);
    u32* partial = scratch + a.shares + warp * 8 * 3 * 8;
    u32 lane = warp / warps % lanes, first = SHARE_BLOCKS * (warp / warps / lanes);
    u32 end = first + SHARE_BLOCKS < blocks ? first + SHARE_BLOCKS : blocks, y = lane / 5 * 5;
    // A lane that pads the count to an even one repeats the last.
    u32 pair = lane & ~1u, staged[2] = {pair, 6 + 2 * (pair + 1) < planes ? pair + 1 : pair};
    if (PRODUCTS) staged[0] = y + (lane + 1) % 5, staged[1] = y + (lane + 2) % 5;
    Spread<u32> own_columns;
    EACH_MEMBER(member) own_columns[member] = columns[member / 4];

    SHARED Stage stages[2];
    Spread<Words<4>> sums[12][points] = {};
    start_stage(stages[first % 2], sliced + (u64)BLOCK * planes * first, staged);
    ROLLED for (u32 block = first; block < end; block++) {
        Stage& stage = stages[block % 2];
        finish_stage<PRODUCTS>(stage);
        if (block + 1 < end) start_stage(stages[(block + 1) % 2], sliced + (u64)BLOCK * planes * (block + 1), staged);
        Spread<Words<2>> bits[2][points];
        EACH_MEMBER(member) {
            u32 z = own_columns[member] & 63, free = own_columns[member] >> 8;
            const u32* operands[2] = {stage.lanes[PRODUCTS ? 0 : lane % 2] + 4 * (member % 4), stage.lanes[1] + 4 * (member % 4)};
            Words<4> sides[2][2] = {};
            read_sides<PRODUCTS ? 2 : 1>(operands, z + 2 * (free & 32), PRODUCTS ? free & 31 : 0, sides);
            UNROLL for (u32 point = 0; point < points; point++) UNROLL for (int i = 0; i < 4; i++) {
                bits[i / 2][point][member].at[i % 2] = at_point(sides[0], point, i) & (PRODUCTS ? at_point(sides[1], point, i) : ~0u);
            }
        }
        UNROLL for (int half = 0; half < 2; half++) UNROLL for (int tile = 0; tile < 12; tile++) {
            Spread<Words<4>> weights;
            EACH_MEMBER(member) weights[member] = load<4>(stage.weights + 256 * tile + 128 * half + 4 * member);
            UNROLL for (u32 point = 0; point < points; point++) add_bit_product(sums[tile][point], weights, bits[half][point]);
        }
    }
    EACH_MEMBER(member) UNROLL for (u32 point = 0; point < 3; point++) UNROLL for (int side = 0; side < 2; side++) {
        u32 word = 0;
        UNROLL for (int j = 0; j < 24; j++) word |= (sums[j / 2][point % points][member].at[2 * (j % 2) + side] & 1) << j;
        partial[8 * (3 * (2 * (member % 4) + side) + point) + member / 4] = word;
    }
}

METHOD void weigh_bits(WeighBits a) { weigh_columns<false>(a.sums); }

METHOD void weigh_grid(WeighGrid a) { weigh_columns<true>(a.sums); }
