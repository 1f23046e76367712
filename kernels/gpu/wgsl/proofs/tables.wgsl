// Reading and summing tables of field elements.

// The output again. A pass uses it by one name or the other.
@group(0) @binding(3) var<storage, read_write> atomic_output: array<atomic<u32>>;

struct Pair { low: Element, high: Element }

fn weigh_word(sums: u32, word: u32) -> Element {
    var element: Element;
    for (var nibble = 0u; nibble < 8u; nibble++) {
        let at = sums + 96u * nibble + 2u * ((word >> (4u * nibble)) & 15u);
        element.low ^= Three(input[at], input[at + 32u], input[at + 64u]);
        element.high ^= Three(input[at + 1u], input[at + 33u], input[at + 65u]);
    }
    return element;
}

fn stored_pair(source: Source, table: u32, index: u32) -> Pair {
    return Pair(entry_or_zero(source, table, 2u * index), entry_or_zero(source, table, 2u * index + 1u));
}

fn folded_pair(source: Source, table: u32, index: u32) -> Pair {
    var folded: array<Element, 2>;
    for (var side = 0u; side < 2u; side++) {
        let pair = stored_pair(source, table, 2u * index + side);
        folded[side] = between(pair.low, pair.high, input_element(source.weights));
        write_entry(source.folded, table, 2u * index + side, folded[side]);
    }
    return Pair(folded[0], folded[1]);
}

fn add_to_sum(index: u32, term: Element) {
    for (var limb = 0u; limb < 3u; limb++) {
        let bucket = BUCKETS * (6u * index + 2u * limb) + thread % BUCKETS;
        atomicXor(&atomic_output[bucket], term.low[limb]);
        atomicXor(&atomic_output[bucket + BUCKETS], term.high[limb]);
    }
}
