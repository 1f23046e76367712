// Sums of words that each weigh an element. src/proofs/opening.rs calls these.

// A sum of elements that are each multiplied by a word, reduced only when it is complete.
struct ScaledSum {
    Wide limbs[3];
};

INLINE void add_scaled(ScaledSum& sum, Element weight, u64 word) {
    UNROLL for (int i = 0; i < 3; i++) add_carryless(sum.limbs[i], weight.limbs[i], word);
}

INLINE Element reduced(const ScaledSum& sum) { return {{reduced(sum.limbs[0]), reduced(sum.limbs[1]), reduced(sum.limbs[2])}}; }

// One value: a weighted sum of the cells' words, which are zero past the last. Its index may be written backwards.
KERNEL(fold_words) {
    Arguments from = arguments(at);
    Planes values = take_planes(from), cells = take_planes(from);
    u32 words = take_word(from), word = thread * take_word(from), apart = take_word(from);
    u32 mirrored_bits = take_word(from), terms = take_word(from), entry = mirrored_bits ? 0 : thread;
    const u32* weights = take_words(from);
    for (u32 bit = 0; bit < mirrored_bits; bit++) entry = entry << 1 | (thread >> bit & 1);
    ScaledSum sum = {};
    ROLLED for (u32 term = 0; term < terms && word < words; term++, word += apart) {
        const u32* low = cell_of(cells, 2 * (word % 4), word / 4);
        add_scaled(sum, element_at(weights + 6 * term, 1), joined(low[0], low[cells.stride]));
    }
    write_element(cell_of(values, 0, entry), values.stride, reduced(sum));
}

// Adds one entry of some outer products. Each is a table of words, and then one of elements.
KERNEL(add_outers) {
    Arguments from = arguments(at);
    Planes weights = take_planes(from);
    u32 lows = take_word(from), table_words = take_word(from), count = take_word(from);
    const u32* tables = take_words(from);
    const u32 *low = tables + 2 * (thread % lows), *high = tables + 2 * lows + 6 * (thread / lows);
    ScaledSum sum = {};
    ROLLED for (u32 start = 0; start < count * table_words; start += table_words) {
        add_scaled(sum, element_at(high + start, 1), joined(low[start], low[start + 1]));
    }
    u32* entry = cell_of(weights, 0, thread);
    write_element(entry, weights.stride, element_at(entry, weights.stride) ^ reduced(sum));
}
