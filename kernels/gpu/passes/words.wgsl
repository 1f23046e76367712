// Weighted sums of committed words, and of elements.

// The columns lie end to end, and each is a lane of the planes.
fn word_at(words: Committed, index: u32) -> Lane {
    return lane_at(words.planes, index >> words.row_bits, index & ((1u << words.row_bits) - 1u));
}

fn first_term(sums: Sums) -> u32 {
    return sums.share * (thread / sums.count);
}

fn end_term(sums: Sums) -> u32 {
    return min(first_term(sums) + sums.share, sums.terms);
}

fn index_of(sums: Sums, term: u32) -> u32 {
    return sums.first + thread % sums.count * sums.sum_stride + term * sums.term_stride;
}

fn write_share(sums: Sums, share: Element) {
    write_element(sums.shares.start + thread * sums.shares.step, sums.shares.stride, share);
}

fn weigh_words(a: WeighWords) {
    var sum = ProductSum();
    for (var term = first_term(a.sums); term < end_term(a.sums); term++) {
        let value = weigh_lane(a.lane_sums, word_at(a.words, index_of(a.sums, term)));
        sum = add_product(sum, value, input_element(a.sums.weights + 6u * term));
    }
    write_share(a.sums, reduced(sum));
}

fn weigh_elements(a: WeighElements) {
    var sum = ProductSum();
    for (var term = first_term(a.sums); term < end_term(a.sums); term++) {
        let value = element_at(a.elements.start + a.elements.step * index_of(a.sums, term), a.elements.stride);
        sum = add_product(sum, value, input_element(a.sums.weights + 6u * term));
    }
    write_share(a.sums, reduced(sum));
}
