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

fn entry_or_zero(source: Source, table: u32, entry: u32) -> Element {
    if entry >= source.entries { return Element(); }
    return entry_at(source.tables, table, entry);
}

fn stored_pair(source: Source, table: u32, index: u32) -> Pair {
    return Pair(entry_or_zero(source, table, 2u * index), entry_or_zero(source, table, 2u * index + 1u));
}

fn folded_pair(source: Source, table: u32, index: u32) -> Pair {
    var folded: array<Element, 2>;
    for (var side = 0u; side < 2u; side++) {
        let pair = stored_pair(source, table, 2u * index + side);
        folded[side] = between(pair.low, pair.high, input_element(source.challenge));
        write_entry(source.folded, table, 2u * index + side, folded[side]);
    }
    return Pair(folded[0], folded[1]);
}

fn add_to_round(first: Element, second: Element) {
    var numbers = array(first, second);
    for (var limb = 0u; limb < 6u; limb++) {
        let bucket = BUCKETS * 2u * limb + thread % BUCKETS;
        atomicXor(&atomic_output[bucket], numbers[limb / 3u].low[limb % 3u]);
        atomicXor(&atomic_output[bucket + BUCKETS], numbers[limb / 3u].high[limb % 3u]);
    }
}
