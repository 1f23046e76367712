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
KERNEL(merge_rows) {
    Arguments from = arguments(at);
    Planes merged = take_planes(from);
    Matrix matrix = take_matrix(from);
    u32 width = take_word(from), is_tree = take_word(from), entry = thread + thread / width * width;
    Element low = entry_of(matrix, entry), high = entry_of(matrix, entry + width);
    Element product = (is_tree ? low : low ^ high) * (is_tree ? high : element_at(take_words(from), 1));
    write_element(cell_of(merged, 0, thread), merged.stride, low ^ product ^ (is_tree ? high : Element{}));
}

// Adds one entry, times its column's weight, to its row's entry of a table.
KERNEL(weigh_row) {
    Arguments from = arguments(at);
    Matrix matrix = take_matrix(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), width = take_word(from);
    add_to_entry(take_planes(from), thread / width, weight_of(terms, first + thread % width) * entry_of(matrix, thread));
}

// One strand of columns' share, in one pair of rows, of a round's value at 1 or of its leading coefficient.
KERNEL(measure_rows) {
    Arguments from = arguments(at);
    Matrix matrix = take_matrix(from);
    Planes terms = take_planes(from);
    u32 first = take_word(from), count = take_word(from), form = take_word(from), strands = (count + STRAND - 1) / STRAND;
    u32 pairs = at.params.threads / 2 / strands, strand = thread % strands, pair = thread / strands % pairs;
    bool is_leading = thread / strands / pairs;
    u32* share = take_place(from);
    share += 6 * (2 * ((u64)take_word(from) + thread % (pairs * strands)) + is_leading);
    Element sum = {};
    if (form == FORM_LINEAR) {
        if (!is_leading) sum = entry_of(matrix, 2 * pair + 1);
    } else {
        ProductSum products = {};
        ROLLED for (u32 column = strand; column < count; column += strands) {
            u32 entry = 4 * count * pair + column;
            Element left = entry_of(matrix, entry + 2 * count), right = entry_of(matrix, entry + 3 * count);
            if (is_leading) left = left ^ entry_of(matrix, entry), right = right ^ entry_of(matrix, entry + count);
            Element linear = form == FORM_PARENT && !is_leading ? left ^ right : Element{};
            add_product(products, weight_of(terms, first + column), left * right ^ linear);
        }
        sum = reduced(products);
    }
    write_element(share, 1, sum * eq_at(take_eq(from), pair));
}
