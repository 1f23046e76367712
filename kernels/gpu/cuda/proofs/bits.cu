// Sums of bits that each weigh a field element, as products of bit matrices. src/proofs/bits.rs has the layout.

INLINE void transpose(u32* x) {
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
KERNEL(slice) {
    Arguments from = arguments(at);
    Planes weights = take_planes(from), records = take_planes(from);
    u32 planes = take_word(from), part = thread % 16, plane = thread / 16 % planes, block = thread / 16 / planes;
    const u32* rows = (plane < 6 ? cell_of(weights, plane, 0) : cell_of(records, plane - 6, 0)) + BLOCK * block + part;
    u32* sliced = take_place(from) + (u64)BLOCK * (thread / 16);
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

// For each of LANES lanes, its bit `z` and then the one with the lowest bit of `z` flipped. Each is summed over every
// way to set the bits of `z` that are in `free`.
template <int LANES>
INLINE void read_sides(const u32* const* lanes, u32 z, u32 free, Words<4> (*sides)[2]) {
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
INLINE u32 at_point(const Words<4>* sides, u32 point, int i) { return point < 2 ? sides[point].at[i] : sides[0].at[i] ^ sides[1].at[i]; }

// One warp weighs eight columns of one lane, over one share of the blocks. With PRODUCTS a lane stands for chi's
// product there, and all three points count; without, only the first two.
template <bool PRODUCTS>
INLINE void weigh_columns(const Launch& at, u32 thread) {
    if (!ACTS_FOR_WARP(thread)) return;
    const u32 points = PRODUCTS ? 3 : 2, warps = (PRODUCTS ? GRID_COLUMNS : BIT_COLUMNS) / 8;
    Arguments from = arguments(at);
    const u32* sliced = take_place(from);
    u32 planes = take_word(from), blocks = take_word(from), lanes = take_word(from), warp = thread / 32;
    const u32* columns = take_words(from) + 8 * (warp % warps);
    u32* partial = take_place(from) + (u64)warp * 8 * 3 * 8;
    u32 lane = warp / warps % lanes, first = SHARE_BLOCKS * (warp / warps / lanes);
    u32 left = PRODUCTS ? lane / 5 * 5 + (lane + 1) % 5 : lane, right = lane / 5 * 5 + (lane + 2) % 5;

    Spread<Words<4>> sums[12][points] = {};
    ROLLED for (u32 block = first; block < first + SHARE_BLOCKS && block < blocks; block++) {
        const u32* lines = sliced + (u64)BLOCK * planes * block;
        Spread<Words<2>> bits[2][points];
        EACH_MEMBER(member) {
            const u32 column = columns[member / 4], *own = lines + 16 * 192 + 4 * (member % 4);
            const u32* operands[2] = {own + 16 * 64 * left, own + 16 * 64 * right};
            Words<4> sides[2][2] = {};
            read_sides<PRODUCTS ? 2 : 1>(operands, column & 63, column >> 8, sides);
            UNROLL for (u32 point = 0; point < points; point++) UNROLL for (int i = 0; i < 4; i++) {
                bits[i / 2][point][member].at[i % 2] = at_point(sides[0], point, i) & (PRODUCTS ? at_point(sides[1], point, i) : ~0u);
            }
        }
        UNROLL for (int half = 0; half < 2; half++) UNROLL for (int tile = 0; tile < 12; tile++) {
            Spread<Words<4>> weights;
            EACH_MEMBER(member) weights[member] = load<4>(lines + 256 * tile + 128 * half + 4 * member);
            UNROLL for (u32 point = 0; point < points; point++) add_bit_product(sums[tile][point], weights, bits[half][point]);
        }
    }
    EACH_MEMBER(member) UNROLL for (u32 point = 0; point < 3; point++) UNROLL for (int side = 0; side < 2; side++) {
        u32 word = 0;
        UNROLL for (int j = 0; j < 24; j++) word |= (sums[j / 2][point % points][member].at[2 * (j % 2) + side] & 1) << j;
        partial[8 * (3 * (2 * (member % 4) + side) + point) + member / 4] = word;
    }
}

KERNEL(weigh_bits) { weigh_columns<false>(at, thread); }

KERNEL(weigh_grid) { weigh_columns<true>(at, thread); }

// One point of one lane, as an element, times the lane's weight.
KERNEL(collect) {
    Arguments from = arguments(at);
    const u32* sums = take_place(from);
    u32 columns = take_word(from), points = take_word(from), lane = thread / points;
    sums += 8 * (3 * columns * lane + take_words(from)[thread % points]);
    Element element = {};
    UNROLL for (int bit = 0; bit < 192; bit++) element.limbs[bit / 64] |= (u64)(sums[bit % 8] >> (bit / 8) & 1) << (bit % 64);
    Element weight = element_at(take_words(from) + 6 * lane, 1);
    write_element(take_place(from) + 6 * thread, 1, element * weight);
}
