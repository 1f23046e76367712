// The root of an SLH-DSA-SHA2-128 signature: three passes, and two more for each layer. Its layout is in src/kernels/signatures.rs.
// Scratch conceals words as SHA-256 reads them, big-endian.

INLINE u32 big_endian(u32 word) { return (rotate_right(word, 8) & 0xFF00FF00u) | (rotate_right(word, 24) & 0x00FF00FFu); }

// Consumes `w`.
INLINE void compress(const Launch& at, u32* state, u32* w) {
    u32 v[8];
    copy_digest(v, state);
    UNROLL for (int t = 0; t < 64; t++) {
        if (t >= 16) {
            u32 early = w[(t + 1) % 16], late = w[(t + 14) % 16];
            w[t % 16] += (rotate_right(early, 7) ^ rotate_right(early, 18) ^ early >> 3) + w[(t + 9) % 16] +
                         (rotate_right(late, 17) ^ rotate_right(late, 19) ^ late >> 10);
        }
        // The eight variables stay where they are, and their names move.
        int first = 64 - t;
        u32 a = v[first % 8], b = v[(first + 1) % 8], c = v[(first + 2) % 8];
        u32 e = v[(first + 4) % 8], f = v[(first + 5) % 8], g = v[(first + 6) % 8];
        u32 sum = v[(first + 7) % 8] + at.input[SHA_TABLE + t] + w[t % 16] + (g ^ (e & (f ^ g))) +
                  (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25));
        v[(first + 3) % 8] += sum;
        v[(first + 7) % 8] = sum + (b ^ ((a ^ b) & (b ^ c))) + (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22));
    }
    UNROLL for (int i = 0; i < 8; i++) state[i] += v[i];
}

struct Node {
    u32 words[4];
};

// The stages of a signature's scratch. Layer `l` has its order at ORDER + 2l, and its chains' ends at ENDS + 2l.
enum SlhStage { SEEDED, FORS_ENDS, ORDER, ENDS };

// One signature in layer `step`, with the parameters of its scheme.
struct Signature {
    u32 layers, layer_height, fors_trees, fors_height;
    const u32* record;
    u32* scratch;
    u32 mask;
    // SHA-256's state after the public seed; and the layer's tree and leaf.
    u32 seeded[8], tree_high, tree_low, leaf;
};

// The `count` bits of the message's digest, at most 32, that end at bit `end`.
INLINE u32 digest_bits(const Signature& s, u32 end, u32 count) {
    if (count == 0) return 0;
    u32 start = end - count;
    const u32* words = s.record + SLH_DIGEST + start / 32;
    return (u32)(((u64)big_endian(words[0]) << 32 | big_endian(words[1])) << (start % 32) >> (64 - count));
}

INLINE Signature slh_signature(const Launch& at, u32 item) {
    u32 shape = at.params.shape, d = shape & 255, h = shape >> 8 & 255, k = shape >> 16 & 255, a = shape >> 24;
    u32 record_words = SLH_SIGNATURE + 4 * (1 + k * (1 + a) + d * (35 + h));
    Signature s = {d, h, k, a, at.input + RECORDS + record_words * item, at.scratch + SLH_SCRATCH * item, mask_of(at, item)};
    UNROLL for (int i = 0; i < 8; i++) s.seeded[i] = reveal(s.scratch[SLH_SEEDED + i], stage_mask(s.mask, SEEDED));

    // Each layer takes its leaf from the low end of the tree's number below it.
    u32 layer = at.params.step, tree_end = (k * a + 7) / 8 * 8 + ((d - 1) * h + 7) / 8 * 8;
    u32 end = tree_end - layer * h, bits = (d - 1 - layer) * h, low_bits = bits < 32 ? bits : 32;
    s.tree_high = digest_bits(s, end - low_bits, bits - low_bits);
    s.tree_low = digest_bits(s, end, low_bits);
    s.leaf = digest_bits(s, layer == 0 ? tree_end + (h + 7) / 8 * 8 : end + h, h);
    return s;
}

INLINE Node signature_node(const Signature& s, u32 index) {
    Words<4> words = load<4>(s.record + SLH_SIGNATURE + 4 * index);
    return {{big_endian(words.at[0]), big_endian(words.at[1]), big_endian(words.at[2]), big_endian(words.at[3])}};
}

INLINE void store_end(const Signature& s, u32 stage, u32 index, const Node& node) {
    Words<4> words;
    UNROLL for (int i = 0; i < 4; i++) words.at[i] = conceal(node.words[i], stage_mask(s.mask, stage));
    store<4>(s.scratch + SLH_ENDS + 4 * index, words);
}

// Where a layer's nodes start in the signature.
INLINE u32 layer_start(const Signature& s, u32 layer) {
    return 1 + s.fors_trees * (1 + s.fors_height) + layer * (35 + s.layer_height);
}

enum Kind { WOTS_HASH, WOTS_KEY, TREE, FORS_TREE, FORS_ROOTS };

// The first five words of a hash's message: all of its address but the last two bytes, which are `third`'s.
INLINE void write_address(const Launch& at, const Signature& s, Kind kind, u32 second, u32 third, u32* w) {
    u32 high = s.tree_high, low = s.tree_low;
    w[0] = at.params.step << 24 | high >> 8;
    w[1] = high << 24 | low >> 8;
    w[2] = low << 24 | kind << 16;
    w[3] = (kind == TREE ? 0 : s.leaf << 16) | second >> 16;
    w[4] = second << 16 | third >> 16;
}

// The hash of COUNT nodes, one or two.
template <int COUNT>
INLINE Node tweak(const Launch& at, const Signature& s, Kind kind, u32 second, u32 third, const Node* nodes) {
    u32 state[8], w[16] = {}, before = third;
    write_address(at, s, kind, second, third, w);
    UNROLL for (int i = 0; i < 4 * COUNT; i++) {
        w[5 + i] = before << 16 | nodes[i / 4].words[i % 4] >> 16;
        before = nodes[i / 4].words[i % 4];
    }
    w[5 + 4 * COUNT] = before << 16 | 0x8000;
    w[15] = 8 * (64 + 22 + 16 * COUNT);
    copy_digest(state, s.seeded);
    compress(at, state, w);
    return {{state[0], state[1], state[2], state[3]}};
}

// The hash of the `count` nodes that this stage left.
INLINE Node tweak_ends(const Launch& at, const Signature& s, u32 stage, Kind kind, u32 count) {
    u32 state[8], words = 4 * count, blocks = (22 + 4 * words + 72) / 64, before = 0;
    copy_digest(state, s.seeded);
    ROLLED for (u32 block = 0; block < blocks; block++) {
        u32 w[16];
        UNROLL for (int i = 0; i < 16; i++) {
            // Under the address this wraps, and so reads as zero.
            u32 index = 16 * block + i - 5;
            u32 word = index < words ? reveal(s.scratch[SLH_ENDS + index], stage_mask(s.mask, stage)) : index == words ? 0x80000000u : 0;
            w[i] = before << 16 | word >> 16;
            before = word;
        }
        if (block == 0) write_address(at, s, kind, 0, 0, w);
        if (block == blocks - 1) w[15] = 8 * (64 + 22 + 4 * words);
        compress(at, state, w);
    }
    return {{state[0], state[1], state[2], state[3]}};
}

// The root that the signature's nodes from `path` on lead to.
INLINE Node ascend(const Launch& at, const Signature& s, Kind kind, Node node, u32 index, u32 path, u32 height) {
    ROLLED for (u32 level = 0; level < height; level++) {
        Node sibling = signature_node(s, path + level);
        bool right = index >> level & 1;
        Node children[2] = {right ? sibling : node, right ? node : sibling};
        node = tweak<2>(at, s, kind, level + 1, index >> (level + 1), children);
    }
    return node;
}

// SHA-256's state after the public seed.
KERNEL(slh_start) {
    Signature s = slh_signature(at, thread);
    u32 state[8], w[16];
    UNROLL for (int i = 0; i < 16; i++) w[i] = i < 4 ? big_endian(s.record[SLH_SEED + i]) : 0;
    copy_digest(state, at.input + SHA_INITIAL);
    compress(at, state, w);
    store_digest(s.scratch + SLH_SEEDED, state, stage_mask(s.mask, SEEDED));
}

// The root of one FORS tree.
KERNEL(slh_fors) {
    u32 trees = at.params.shape >> 16 & 255, tree = thread % trees;
    Signature s = slh_signature(at, thread / trees);
    u32 index = tree << s.fors_height | digest_bits(s, (tree + 1) * s.fors_height, s.fors_height);
    u32 first = 1 + tree * (1 + s.fors_height);
    Node secret = signature_node(s, first), leaf = tweak<1>(at, s, FORS_TREE, 0, index, &secret);
    store_end(s, FORS_ENDS, tree, ascend(at, s, FORS_TREE, leaf, index, first + 1, s.fors_height));
}

// Lists the chains that sign a node in this layer, longest first.
INLINE void order_chains(const Signature& s, u32 layer, Node node) {
    u32 digits[35], checksum = 32 * 15, *order = s.scratch + SLH_ORDER;
    UNROLL for (int i = 0; i < 32; i++) checksum -= digits[i] = node.words[i / 8] >> (28 - 4 * (i % 8)) & 15;
    UNROLL for (int i = 32; i < 35; i++) digits[i] = checksum >> (4 * (34 - i)) & 15;
    ROLLED for (u32 digit = 0; digit < 16; digit++) {
        UNROLL for (u32 chain = 0; chain < 35; chain++) {
            if (digits[chain] == digit) *order++ = conceal(digit << 8 | chain, stage_mask(s.mask, ORDER + 2 * layer));
        }
    }
}

KERNEL(slh_fors_key) {
    Signature s = slh_signature(at, thread);
    order_chains(s, 0, tweak_ends(at, s, FORS_ENDS, FORS_ROOTS, s.fors_trees));
}

// The end of one WOTS+ chain in layer `step`. A warp waits for its longest chain, so it takes those of one rank.
KERNEL(slh_chain) {
    u32 items = at.params.threads / 35;
    Signature s = slh_signature(at, thread % items);
    u32 listed = reveal(s.scratch[SLH_ORDER + thread / items], stage_mask(s.mask, ORDER + 2 * at.params.step));
    u32 chain = listed & 255, digit = listed >> 8;
    // After damage, some chain's end is never written, and so is stale.
    if (chain >= 35 || digit > 15) return;
    Node value = signature_node(s, layer_start(s, at.params.step) + chain);
    ROLLED for (; digit < 15; digit++) value = tweak<1>(at, s, WOTS_HASH, chain, digit, &value);
    store_end(s, ENDS + 2 * at.params.step, chain, value);
}

// The root of layer `step`, which the next layer signs. The last is hashed with the message's digest, for the result.
KERNEL(slh_layer) {
    Signature s = slh_signature(at, thread);
    u32 height = s.layer_height, path = layer_start(s, at.params.step) + 35;
    Node root = ascend(at, s, TREE, tweak_ends(at, s, ENDS + 2 * at.params.step, WOTS_KEY, 35), s.leaf, path, height);
    if (at.params.step + 1 < s.layers) return order_chains(s, at.params.step + 1, root);
    u32 state[8], w[16];
    UNROLL for (int i = 0; i < 16; i++) w[i] = i < 4 ? root.words[i] : big_endian(s.record[SLH_DIGEST + i - 4]);
    copy_digest(state, at.input + SHA_INITIAL);
    compress(at, state, w);
    UNROLL for (int i = 0; i < 8; i++) state[i] = big_endian(state[i]);
    write_result(at, thread, state);
}
