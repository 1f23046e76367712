// Tables of field elements, six planes each, and the rounds of sumchecks over them. src/proofs/tables.rs calls these.

KERNEL(tabulate_eq) {
    Arguments from = arguments(at);
    Planes table = take_planes(from);
    write_element(cell_of(table, 0, thread), table.stride, eq_at(take_eq(from), thread));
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

// One row's entry of every table. Each is a linear form in the state's lanes, whose bits are weighed by the same sums.
KERNEL(make_forms, BOUND_BY_MEMORY) {
    Arguments from = arguments(at);
    Planes tables = take_planes(from), states = take_planes(from);
    const u32* sums = shared_copy<2 * TERM_WORDS>(take_words(from));
    const u32 *counts = take_words(from), *part = take_words(from);
    ROLLED for (u32 y = 0; y < 5; y++) {
        if (counts[y] == 0) continue;
        Element lanes[5];
        UNROLL for (int x = 0; x < 5; x++) {
            const u32* low = cell_of(states, 2 * (5 * y + x), thread);
            lanes[x] = weigh_word(sums, *low) ^ weigh_word(sums + TERM_WORDS, low[states.stride]);
        }
        ROLLED for (u32 left = counts[y]; left > 0; left--, part += FORM_PART) {
            u32* entry = cell_of(tables, 6 * part[0], thread);
            Element before = part[1] >> 5 ? element_at(entry, tables.stride) : Element{};
            ProductSum sum = {};
            UNROLL for (int x = 0; x < 5; x++) {
                if (part[1] >> x & 1) add_product(sum, lanes[x], load_element(part + 2 + 6 * x));
            }
            write_element(entry, tables.stride, before ^ reduced(sum));
        }
    }
}

struct Pair {
    Element low, high;
};

// COUNT entries of a table from a multiple of COUNT, with zeros past its end.
template <int COUNT>
INLINE void read_entries(Planes tables, u32 table, u32 first, u32 entries, Element* found) {
    u32 words[COUNT][6];
    UNROLL for (int i = 0; i < 6; i++) {
        Words<COUNT> run = first < entries ? load<COUNT>(cell_of(tables, 6 * table + i, first)) : Words<COUNT>{};
        UNROLL for (int j = 0; j < COUNT; j++) words[j][i] = first + j < entries ? run.at[j] : 0;
    }
    UNROLL for (int j = 0; j < COUNT; j++) found[j] = element_at(words[j], 1);
}

// Binds the lowest variable, for one pair of one table.
KERNEL(fold) {
    Arguments from = arguments(at);
    Planes folded = take_planes(from), tables = take_planes(from);
    u32 entries = take_word(from), pairs = (entries + 1) / 2, table = thread / pairs;
    Element pair[2];
    read_entries<2>(tables, table, 2 * (thread % pairs), entries, pair);
    write_element(cell_of(folded, 6 * table, thread % pairs), folded.stride, between(pair[0], pair[1], element_at(take_words(from), 1)));
}

// The tables that a round sums over. With a challenge they have yet to be folded, which reading them does.
struct Source {
    Planes folded, tables;
    u32 entries;
    const u32* challenge;
    bool folds;
};

INLINE Source take_source(Arguments& from) {
    return {take_planes(from), take_planes(from), take_word(from), take_words(from), take_word(from) != 0};
}

INLINE Pair read_pair(const Source& source, u32 table, u32 index) {
    Element found[4];
    if (!source.folds) {
        read_entries<2>(source.tables, table, 2 * index, source.entries, found);
        return {found[0], found[1]};
    }
    read_entries<4>(source.tables, table, 4 * index, source.entries, found);
    Element challenge = load_element(source.challenge);
    Pair pair = {between(found[0], found[1], challenge), between(found[2], found[3], challenge)};
    if (4 * index < source.entries) {
        UNROLL for (int i = 0; i < 6; i++) store<2>(cell_of(source.folded, 6 * table + i, 2 * index), {{word_of(pair.low, i), word_of(pair.high, i)}});
    }
    return pair;
}

// A pair's low entry for 1, its high one for 2, and their sum for 3.
INLINE Element pick(Pair pair, u32 sides) {
    Element element;
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] = (sides & 1 ? pair.low.limbs[i] : 0) ^ (sides & 2 ? pair.high.limbs[i] : 0);
    return element;
}

// Adds a thread's share of a round's two numbers to the output.
INLINE void add_to_round(const Launch& at, u32 thread, Element first, Element second) {
    u32 words[12];
    write_element(words, 1, first), write_element(words + 6, 1, second);
    add_to_buckets<12>(at.output, thread, words);
}

// One pair's share of a round, over one strand of the tables. Those are factors, two by two. With an odd count the last is
// added to the first number as it is, and the pair has a weight.
KERNEL(sum_round, BOUND_BY_MEMORY) {
    Arguments from = arguments(at);
    Source source = take_source(from);
    u32 count = take_word(from), pairs = take_word(from), strands = take_word(from);
    u32 first_sides = take_word(from), second_sides = take_word(from), padded = at.params.threads / strands, index = thread % padded;
    ProductSum first = {}, second = {};
    u32 table = 2 * (thread / padded);
    ROLLED for (; table + 1 < count; table += 2 * strands) {
        Pair left = read_pair(source, table, index), right = read_pair(source, table + 1, index);
        add_product(first, pick(left, first_sides), pick(right, first_sides));
        add_product(second, pick(left, second_sides), pick(right, second_sides));
    }
    Element numbers[2] = {reduced(first), reduced(second)};
    if (table < count) numbers[0] = numbers[0] ^ pick(read_pair(source, table, index), first_sides);
    if (count % 2 == 1 && index < pairs) {
        Element weight = eq_at(take_eq(from), index);
        numbers[0] = numbers[0] * weight, numbers[1] = numbers[1] * weight;
    }
    add_to_round(at, thread, numbers[0], numbers[1]);
}
