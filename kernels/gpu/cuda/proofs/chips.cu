// Boolean circuits on many instances. src/proofs/wires.rs calls these.

// A line of words for each wire, with a bit for each instance.
struct Wires {
    u32* start;
    u64 words;
};

INLINE Wires take_wires(Arguments& from) { return {take_place(from), take_word(from)}; }
INLINE u32* word_of(Wires wires, u32 wire, u32 word) { return wires.start + wire * wires.words + word; }

// A term is a record of a weight and two wires, whose product it weighs.
INLINE Element weight_of(Planes terms, u32 term) { return element_at(cell_of(terms, 0, term), terms.stride); }
INLINE u32 wire_of(Planes terms, u32 term, u32 side) { return *cell_of(terms, 6 + side, term); }

INLINE void add_if(Element& sum, u32 bit, Element weight) {
    UNROLL for (int i = 0; i < 3; i++) sum.limbs[i] ^= weight.limbs[i] & (0 - (u64)(bit & 1));
}

// Sets 32 input wires of 32 instances from their cells. Whoever has the first inputs also sets the wires of zero and one.
KERNEL_IN_PARTS(read_inputs) {
    Arguments from = arguments(at);
    Wires wires = take_wires(from);
    Planes cells = take_planes(from);
    u32 first_cell = take_word(from), instances = take_word(from), inputs = take_word(from);
    u32 word = thread % wires.words, group = thread / wires.words, live = 0, x[32];
    const u32* own = cell_of(cells, group % 8, first_cell + group / 8 * instances + 32 * word);
    UNROLL for (int i = 0; i < 32; i++) {
        bool exists = 32 * word + i < instances;
        x[i] = exists ? own[i] : 0, live |= (u32)exists << i;
    }
    transpose(x);
    UNROLL for (int i = 0; i < 32; i++) {
        if (32 * group + i < inputs) *word_of(wires, FIRST_INPUT + 32 * group + i, word) = x[i];
    }
    if (group == 0) *word_of(wires, 0, word) = 0, *word_of(wires, 1, word) = live;
}

// One word of one gate, of a run in which none reads another. A gate is its wire, its operands, and whether it is an AND.
KERNEL_IN_PARTS(apply_gates) {
    Arguments from = arguments(at);
    Wires wires = take_wires(from);
    Planes gates = take_planes(from);
    u32 gate = take_word(from) + thread / wires.words, word = thread % wires.words;
    u32 a = *word_of(wires, *cell_of(gates, 1, gate), word), b = *word_of(wires, *cell_of(gates, 2, gate), word);
    *word_of(wires, *cell_of(gates, 0, gate), word) = *cell_of(gates, 3, gate) ? a & b : a ^ b;
}

// Adds a share of some terms, in each of SHARE_INSTANCES instances, to that instance's entry.
KERNEL_IN_PARTS(weigh_terms) {
    Arguments from = arguments(at);
    Wires wires = take_wires(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), end = take_word(from), instances = take_word(from);
    Planes table = take_planes(from);
    u32 column = take_word(from), width = take_word(from), groups = (instances + SHARE_INSTANCES - 1) / SHARE_INSTANCES;
    u32 instance = SHARE_INSTANCES * (thread % groups);
    first += SHARE_TERMS * (thread / groups);
    Element sums[SHARE_INSTANCES] = {};
    for (u32 term = first; term < first + SHARE_TERMS && term < end; term++) {
        u32 both = *word_of(wires, wire_of(terms, term, 0), instance / 32) & *word_of(wires, wire_of(terms, term, 1), instance / 32);
        Element weight = weight_of(terms, term);
        UNROLL for (u32 i = 0; i < SHARE_INSTANCES; i++) add_if(sums[i], both >> (instance % 32) >> i, weight);
    }
    UNROLL for (u32 i = 0; i < SHARE_INSTANCES; i++) {
        if (instance + i < instances) add_to_entry(table, width * (instance + i) + column, sums[i]);
    }
}

// One row of 64 instances of one term, as a weighted row of three lanes. The grid multiplies the last two.
KERNEL_IN_PARTS(gather_operands) {
    Arguments from = arguments(at);
    Wires wires = take_wires(from);
    Planes terms = take_planes(from);
    u32 rows = wires.words / 2, term = take_word(from) + thread / rows, row = thread % rows;
    Planes records = take_planes(from), weights = take_planes(from);
    u32 entry = take_word(from) + thread;
    UNROLL for (int i = 0; i < 4; i++) *cell_of(records, 2 + i, entry) = *word_of(wires, wire_of(terms, term, i / 2), 2 * row + i % 2);
    write_element(cell_of(weights, 0, entry), weights.stride, weight_of(terms, term) * eq_at(take_eq(from), row));
}

// One operand of one term in one row, with its 64 instances weighed. A row has the left operands, and then the right.
KERNEL_IN_PARTS(tabulate_operands) {
    Arguments from = arguments(at);
    Wires wires = take_wires(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), count = take_word(from);
    Planes table = take_planes(from);
    const u32* sums = take_words(from);
    Words<2> bits = load<2>(word_of(wires, wire_of(terms, first + thread % count, thread / count % 2), thread / count / 2 * 2));
    write_element(cell_of(table, 0, thread), table.stride, weigh_word(sums, bits.at[0]) ^ weigh_word(sums + TERM_WORDS, bits.at[1]));
}
