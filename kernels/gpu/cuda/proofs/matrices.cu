// Matrices of field elements, row after row, and sumchecks over their rows. src/proofs/matrices.rs calls these.

// Entries past the last are zero.
struct Matrix {
    Planes planes;
    u32 entries;
};

INLINE Matrix take_matrix(Arguments& from) { return {take_planes(from), take_word(from)}; }

INLINE Element entry_of(Matrix matrix, u32 entry) {
    return entry < matrix.entries ? element_at(cell_of(matrix.planes, 0, entry), matrix.planes.stride) : Element{};
}

// One entry of the row that two rows come to: their parent in a tree of products, or else their line at a challenge.
KERNEL_IN_PARTS(merge_rows) {
    Arguments from = arguments(at);
    Planes merged = take_planes(from);
    Matrix matrix = take_matrix(from);
    u32 width = take_word(from), is_tree = take_word(from), entry = thread + thread / width * width;
    Element low = entry_of(matrix, entry), high = entry_of(matrix, entry + width);
    Element product = (is_tree ? low : low ^ high) * (is_tree ? high : element_at(take_words(from), 1));
    write_element(cell_of(merged, 0, thread), merged.stride, low ^ product ^ (is_tree ? high : Element{}));
}

// Adds one entry, times its column's weight, to its row's entry of a table.
KERNEL_IN_PARTS(weigh_row) {
    Arguments from = arguments(at);
    Matrix matrix = take_matrix(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), width = take_word(from);
    add_to_entry(take_planes(from), thread / width, weight_of(terms, first + thread % width) * entry_of(matrix, thread));
}

// One word of one entry, to the output.
KERNEL_IN_PARTS(fetch_entries) {
    Arguments from = arguments(at);
    Planes planes = take_planes(from);
    u32 first = take_word(from), count = at.params.threads / 6, entry = thread % count, word = thread / count;
    at.output[6 * (take_word(from) + entry) + word] = *cell_of(planes, word, first + entry);
}

// One column of one pair of rows of this width.
INLINE Pair read_rows(const Source& source, u32 width, u32 pair, u32 column) {
    Matrix matrix = {source.tables, source.entries};
    Element found[2];
    UNROLL for (int side = 0; side < 2; side++) {
        u32 row = 2 * pair + side, low = 2 * row * width + column;
        if (!source.folds) {
            found[side] = entry_of(matrix, row * width + column);
            continue;
        }
        found[side] = between(entry_of(matrix, low), entry_of(matrix, low + width), load_element(source.challenge));
        if (2 * row * width < matrix.entries) write_element(cell_of(source.folded, 0, row * width + column), source.folded.stride, found[side]);
    }
    return {found[0], found[1]};
}

// One strand of columns' share, in one pair of rows, of a round's value at 1 and of its leading coefficient.
KERNEL_IN_PARTS(sum_rows) {
    Arguments from = arguments(at);
    Source source = take_source(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), count = take_word(from), form = take_word(from), pairs = take_word(from), strands = take_word(from);
    u32 pair = thread / strands;
    Element at_one = {}, leading = {};
    if (pair < pairs) {
        if (form == FORM_LINEAR) {
            at_one = read_rows(source, 1, pair, 0).high;
        } else {
            ProductSum sums[2] = {};
            ROLLED for (u32 column = thread % strands; column < count; column += strands) {
                Pair left = read_rows(source, 2 * count, pair, column), right = read_rows(source, 2 * count, pair, count + column);
                Element weight = weight_of(terms, first + column), linear = form == FORM_PARENT ? left.high ^ right.high : Element{};
                add_product(sums[0], weight, left.high * right.high ^ linear);
                add_product(sums[1], weight, (left.low ^ left.high) * (right.low ^ right.high));
            }
            at_one = reduced(sums[0]), leading = reduced(sums[1]);
        }
        Element weight = eq_at(take_eq(from), pair);
        at_one = at_one * weight, leading = leading * weight;
    }
    add_to_round(at, thread, at_one, leading);
}
