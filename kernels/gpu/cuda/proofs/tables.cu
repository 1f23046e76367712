// Tables of field elements, six planes each, and the rounds of sumchecks over them. src/proofs/tables.rs calls these.

INLINE void add_to_entry(Planes table, u32 entry, Element element) {
    UNROLL for (int i = 0; i < 6; i++) add_atomically(cell_of(table, i, entry), word_of(element, i));
}

// Adds the weight of one link's row to the entry of its row or of its cell.
KERNEL(spread_eq) {
    Arguments from = arguments(at);
    Planes table = take_planes(from);
    bool by_cell = take_word(from);
    Eq eq = take_eq(from);
    Link link = link_at(take_runs(from), thread);
    add_to_entry(table, by_cell ? link.cell : link.row, eq_at(eq, link.row));
}

// A weighted sum of a word's bits. `sums` has, for each nibble and limb, the 16 sums that the nibble can give.
INLINE Element weigh_word(const u32* sums, u32 word) {
    Element element = {};
    UNROLL for (int nibble = 0; nibble < 8; nibble++) UNROLL for (int i = 0; i < 3; i++) {
        Words<2> limb = load<2>(sums + 96 * nibble + 32 * i + 2 * (word >> (4 * nibble) & 15));
        element.limbs[i] ^= joined(limb.at[0], limb.at[1]);
    }
    return element;
}

// One entry of one table: a weighted sum of the bits of some words of a record. Each such term has its plane and its sums.
KERNEL(make_tables) {
    Arguments from = arguments(at);
    Planes tables = take_planes(from), records = take_planes(from);
    u32 entries = take_word(from), table = thread / entries, entry = thread % entries;
    const u32 *first_terms = take_words(from), *planes = take_words(from), *sums = take_words(from);
    Element element = {};
    ROLLED for (u32 term = first_terms[table]; term < first_terms[table + 1]; term++) {
        element = element ^ weigh_word(sums + TERM_WORDS * term, *cell_of(records, planes[term], entry));
    }
    write_element(cell_of(tables, 6 * table, entry), tables.stride, element);
}

struct Pair {
    Element low, high;
};

// Entries `2 * index` and the next, which is zero if the table ends before it.
INLINE Pair pair_at(Planes tables, u32 table, u32 index, u32 entries) {
    u32 low[6], high[6];
    UNROLL for (int i = 0; i < 6; i++) {
        Words<2> both = load<2>(cell_of(tables, 6 * table + i, 2 * index));
        low[i] = both.at[0], high[i] = 2 * index + 1 < entries ? both.at[1] : 0;
    }
    return {element_at(low, 1), element_at(high, 1)};
}

// Binds the lowest variable, for one pair of one table.
KERNEL(fold) {
    Arguments from = arguments(at);
    Planes folded = take_planes(from), tables = take_planes(from);
    u32 entries = take_word(from), pairs = (entries + 1) / 2, table = thread / pairs;
    Pair pair = pair_at(tables, table, thread % pairs, entries);
    Element element = pair.low ^ (pair.low ^ pair.high) * element_at(take_words(from), 1);
    write_element(cell_of(folded, 6 * table, thread % pairs), folded.stride, element);
}

// A pair's low entry for 1, its high one for 2, and their sum for 3.
INLINE Element pick(Pair pair, u32 sides) {
    Element element;
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] = (sides & 1 ? pair.low.limbs[i] : 0) ^ (sides & 2 ? pair.high.limbs[i] : 0);
    return element;
}

// One pair's share of one of a round's two numbers. The tables are factors, two by two. With an odd count the last is
// added to the first number as it is, and the pair has a weight.
KERNEL(measure) {
    Arguments from = arguments(at);
    Planes tables = take_planes(from);
    u32 count = take_word(from), entries = take_word(from), index = thread / 2, sides = take_words(from)[thread % 2];
    u32* share = take_place(from) + 6 * (u64)thread;
    ProductSum products = {};
    ROLLED for (u32 table = 0; table + 1 < count; table += 2) {
        add_product(products, pick(pair_at(tables, table, index, entries), sides), pick(pair_at(tables, table + 1, index, entries), sides));
    }
    Element sum = reduced(products);
    if (count % 2 == 1) {
        sum = (sum ^ pick(pair_at(tables, count - 1, index, entries), thread % 2 ? 0 : sides)) * eq_at(take_eq(from), index);
    }
    write_element(share, 1, sum);
}
