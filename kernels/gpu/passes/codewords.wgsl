// The commitment's additive transform and its Merkle tree, as transform.rs and row_hashes.rs of the CPU's passes define them.

fn block_factor(factors: u32, block: u32) -> Lane {
    var factor = Lane();
    for (var byte = 0u; byte < 3u; byte++) {
        let at = factors + 2u * (256u * byte + ((block >> (8u * byte)) & 255u));
        factor ^= lane_of(input[at], input[at + 1u]);
    }
    return factor;
}

// Three columns go side by side, as the limbs of an element do.
fn butterflies(a: Butterflies) {
    let columns = thread / a.sets;
    let block = (thread % a.sets) >> a.lowest;
    let first = (block << (a.lowest + a.stages)) + (thread & ((1u << a.lowest) - 1u));
    var x = array<Element, 8>();
    for (var i = 0u; i < 8u; i++) {
        if ((i >> a.stages) == 0u) { x[i] = entry_at(a.source, columns, (first + (i << a.lowest)) & a.source_mask); }
    }
    for (var done = 0u; done < 3u; done++) {
        let stage = 2u - done;
        for (var pair = 0u; pair < 4u; pair++) {
            let low = pair + ((pair >> stage) << stage);
            let high = low + (1u << stage);
            if ((high >> a.stages) != 0u) { continue; }
            let factor = block_factor(a.factors, (block << (a.stages - 1u - stage)) + (pair >> stage));
            let rise = scaled(add(x[low], x[high]), factor);
            x[low] = add(x[low], rise);
            x[high] = add(x[high], rise);
        }
    }
    for (var i = 0u; i < 8u; i++) {
        if ((i >> a.stages) == 0u) { write_entry(a.codeword, columns, first + (i << a.lowest), x[i]); }
    }
}

fn row_word(a: HashRows, word: u32) -> u32 {
    if (word >= min(a.width, a.rows.width)) { return 0u; }
    return scratch[cell_of(a.rows, word, thread * a.row_stride)];
}

fn hash_rows(a: HashRows) {
    var state = array<u32, 50>();
    for (var i = 0u; i < 8u; i++) { state[i] = row_word(a, i); }
    var first = 8u;
    while (first < a.width) {
        var block = array<u32, 50>();
        for (var i = 0u; i < 2u; i++) { block[i] = input[a.tag + i]; }
        for (var i = 0u; i < 8u; i++) { block[2u + i] = state[i]; }
        for (var i = 0u; i < 30u; i++) { block[10u + i] = row_word(a, first + i); }
        block[40] = TURBO_PADDING_LOW;
        block[41] = TURBO_PADDING_HIGH;
        state = permuted(block, TURBO_ROUNDS);
        first += 30u;
    }
    for (var i = 0u; i < 8u; i++) { scratch[a.hashes + 8u * thread + i] = state[i]; }
}

fn hash_top(a: HashTop, level: u32) {
    let children = 1u << (a.phases - level);
    if (2u * thread >= children) { return; }
    var parents = HashRows();
    parents.rows.start = a.nodes + 16u * ((1u << a.phases) - children);
    parents.rows.stride = 1u;
    parents.rows.width = 16u;
    parents.row_stride = 16u;
    parents.width = 16u;
    parents.tag = a.tag;
    parents.hashes = parents.rows.start + 8u * children;
    hash_rows(parents);
}
