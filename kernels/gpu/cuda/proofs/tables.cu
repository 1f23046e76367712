// Reading and summing tables of field elements, several words at a time.

// A weighted sum of a word's bits. `sums` has, for each nibble and limb, the 16 sums that the nibble can give.
METHOD Element weigh_word(const u32* sums, u32 word) {
    Element element = {};
    UNROLL for (int nibble = 0; nibble < 8; nibble++) UNROLL for (int i = 0; i < 3; i++) {
        Words<2> limb = load<2>(sums + 96 * nibble + 32 * i + 2 * (word >> (4 * nibble) & 15));
        element.limbs[i] ^= joined(limb.at[0], limb.at[1]);
    }
    return element;
}

METHOD Element weigh_word(u32 sums, u32 word) { return weigh_word(input + sums, word); }

METHOD void make_forms(MakeForms a) {
    const u32 *sums = shared_copy<2 * TERM_WORDS>(input + a.lane_sums), *counts = input + a.counts, *part = input + a.parts;
    ROLLED for (u32 y = 0; y < 5; y++) {
        if (counts[y] == 0) continue;
        Element lanes[5];
        UNROLL for (int x = 0; x < 5; x++) {
            Lane lane = lane_at(a.states, 5 * y + x, thread);
            lanes[x] = add(weigh_word(sums, half_of(lane, 0)), weigh_word(sums + TERM_WORDS, half_of(lane, 1)));
        }
        ROLLED for (u32 left = counts[y]; left > 0; left--, part += FORM_PART) {
            Element before = part[1] >> 5 ? entry_at(a.tables, part[0], thread) : Element{};
            ProductSum sum = {};
            UNROLL for (int x = 0; x < 5; x++) {
                if (part[1] >> x & 1) sum = add_product(sum, lanes[x], load_element(part + 2 + 6 * x));
            }
            write_entry(a.tables, part[0], thread, add(before, reduced(sum)));
        }
    }
}

// COUNT entries of a table from a multiple of COUNT that is within it, with zeros past its end.
template <int COUNT>
METHOD void read_entries(const Source& source, u32 table, u32 first, Element* found) {
    u32 words[COUNT][6];
    UNROLL for (int i = 0; i < 6; i++) {
        Words<COUNT> run = load<COUNT>(scratch + cell_of(source.tables, 6 * table + i, first));
        UNROLL for (int j = 0; j < COUNT; j++) words[j][i] = first + j < source.entries ? run.at[j] : 0;
    }
    UNROLL for (int j = 0; j < COUNT; j++) found[j] = gather_element(words[j], 1);
}

METHOD Pair stored_pair(const Source& source, u32 table, u32 index) {
    Element found[2];
    read_entries<2>(source, table, 2 * index, found);
    return {found[0], found[1]};
}

// A pair of the folded tables, which it also stores.
METHOD Pair folded_pair(const Source& source, u32 table, u32 index) {
    Element found[4], challenge = input_element(source.weights);
    read_entries<4>(source, table, 4 * index, found);
    Pair pair = {between(found[0], found[1], challenge), between(found[2], found[3], challenge)};
    UNROLL for (int i = 0; i < 6; i++) {
        store<2>(scratch + cell_of(source.folded, 6 * table + i, 2 * index), {{word_of(pair.low, i), word_of(pair.high, i)}});
    }
    return pair;
}

// Adds a thread's share to one of the sums in the output. A whole warp must call this, for the same sum.
METHOD void add_to_sum(u32 index, Element term) {
    u32 words[6];
    scatter_element(words, 1, term);
    add_to_buckets<6>(output + 6 * BUCKETS * index, thread, words);
}
