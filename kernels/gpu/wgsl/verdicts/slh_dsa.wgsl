// The root of an SLH-DSA-SHA2-128 signature: three passes, and two more for each layer. Its layout is in src/kernels/signatures.rs.
// Scratch conceals words as SHA-256 reads them, big-endian.

alias Words = vec4<u32>;

struct State { front: Words, back: Words }
struct Block { w0: Words, w1: Words, w2: Words, w3: Words }

fn rotate_each(words: Words, bits: u32) -> Words {
    return (words >> Words(bits)) | (words << Words(32u - bits));
}

fn input_words(at: u32) -> Words {
    return Words(input[at], input[at + 1u], input[at + 2u], input[at + 3u]);
}

fn big_endian(at: u32) -> Words {
    return swap_bytes(input_words(at));
}

fn swap_bytes(words: Words) -> Words {
    return (rotate_each(words, 8u) & Words(0xFF00FF00u)) | (rotate_each(words, 24u) & Words(0x00FF00FFu));
}

fn sha_round(state: State, addend: u32) -> State {
    let a = state.front;
    let e = state.back;
    let sum = e.w + addend + (e.z ^ (e.x & (e.y ^ e.z))) + (rotate_right(e.x, 6u) ^ rotate_right(e.x, 11u) ^ rotate_right(e.x, 25u));
    let rest = (a.y ^ ((a.x ^ a.y) & (a.y ^ a.z))) + (rotate_right(a.x, 2u) ^ rotate_right(a.x, 13u) ^ rotate_right(a.x, 22u));
    return State(Words(sum + rest, a.xyz), Words(sum + a.w, e.xyz));
}

fn sigma1(words: Words) -> Words {
    return rotate_each(words, 17u) ^ rotate_each(words, 19u) ^ (words >> Words(10u));
}

// Four rounds at a time, with the schedule as a moving window, so that nothing is indexed.
fn compress(state: State, block: Block) -> State {
    var working = state;
    var w = block;
    for (var t = 0u; t < 64u; t += 4u) {
        let addends = w.w0 + input_words(SHA_TABLE + t);
        working = sha_round(sha_round(sha_round(sha_round(working, addends.x), addends.y), addends.z), addends.w);
        let early = Words(w.w0.yzw, w.w1.x);
        var next = w.w0 + (rotate_each(early, 7u) ^ rotate_each(early, 18u) ^ (early >> Words(3u))) + Words(w.w2.yzw, w.w3.x);
        next += Words(sigma1(w.w3).zw, 0u, 0u);
        next += Words(0u, 0u, sigma1(next).xy);
        w = Block(w.w1, w.w2, w.w3, next);
    }
    return State(state.front + working.front, state.back + working.back);
}

// One signature, with the parameters of its scheme.
struct Signature { layers: u32, layer_height: u32, fors_trees: u32, fors_height: u32, record: u32, own: u32, mask: u32 }

fn slh_signature(item: u32) -> Signature {
    let shape = (Words(params.shape) >> Words(0u, 8u, 16u, 24u)) & Words(255u);
    let record_words = SLH_SIGNATURE + 4u * (1u + shape.z * (1u + shape.w) + shape.x * (35u + shape.y));
    return Signature(shape.x, shape.y, shape.z, shape.w, RECORDS + record_words * item, SLH_SCRATCH * item, mask_of(item));
}

fn signature_node(s: Signature, index: u32) -> Words {
    return big_endian(s.record + SLH_SIGNATURE + 4u * index);
}

// The stages of a signature's scratch. Layer `l` has its order at ORDER + 2l, and its chains' ends at ENDS + 2l.
const SEEDED = 0u;
const FORS_ENDS = 1u;
const ORDER = 2u;
const ENDS = 3u;

fn load_words(s: Signature, stage: u32, at: u32) -> Words {
    let mask = stage_mask(s.mask, stage);
    let own = s.own + at;
    return Words(reveal(scratch[own], mask), reveal(scratch[own + 1u], mask), reveal(scratch[own + 2u], mask), reveal(scratch[own + 3u], mask));
}

fn store_words(s: Signature, stage: u32, at: u32, words: Words) {
    for (var i = 0u; i < 4u; i++) { scratch[s.own + at + i] = conceal(words[i], stage_mask(s.mask, stage)); }
}

// Where this pass's layer starts in the signature.
fn layer_start(s: Signature) -> u32 {
    return 1u + s.fors_trees * (1u + s.fors_height) + params.step * (35u + s.layer_height);
}

const WOTS_HASH = 0u;
const WOTS_KEY = 1u;
const TREE = 2u;
const FORS_TREE = 3u;
const FORS_ROOTS = 4u;

// A hash's message starts with these four words, then two halves that are zero or `second`, then `third`.
struct Place { seeded: State, address: Words }

// The bit of the message's digest at which the number of this layer's tree ends.
fn tree_end(s: Signature) -> u32 {
    return (s.fors_trees * s.fors_height + 7u) / 8u * 8u + ((s.layers - 1u) * s.layer_height + 7u) / 8u * 8u - params.step * s.layer_height;
}

// Each layer takes its leaf from the low end of the tree's number below it.
fn leaf_of(s: Signature) -> u32 {
    return digest_bits(s, tree_end(s) + select(s.layer_height, (s.layer_height + 7u) / 8u * 8u, params.step == 0u), s.layer_height);
}

fn place_of(s: Signature, kind: u32) -> Place {
    let bits = (s.layers - 1u - params.step) * s.layer_height;
    let low_bits = min(bits, 32u);
    let high = digest_bits(s, tree_end(s) - low_bits, bits - low_bits);
    let low = digest_bits(s, tree_end(s), low_bits);
    let key_pair = select(leaf_of(s), 0u, kind == TREE);
    let address = Words((params.step << 24u) | (high >> 8u), (high << 24u) | (low >> 8u), (low << 24u) | (kind << 16u), key_pair << 16u);
    return Place(State(load_words(s, SEEDED, SLH_SEEDED), load_words(s, SEEDED, SLH_SEEDED + 4u)), address);
}

// Four words of a message whose nodes lie 22 bytes in: the last word and a half of `before`, and the start of `after`.
fn straddle(before: Words, after: Words) -> Words {
    return (Words(before.zw, after.xy) << Words(16u)) | (Words(before.w, after.xyz) >> Words(16u));
}

const PADDING = Words(0x80000000u, 0u, 0u, 0u);

fn tweak_one(place: Place, second: u32, third: u32, node: Words) -> Words {
    let last = Words(0u, 0u, 0u, 8u * (64u + 22u + 16u));
    return compress(place.seeded, Block(place.address, straddle(Words(0u, 0u, second, third), node), straddle(node, PADDING), last)).front;
}

fn tweak_two(place: Place, second: u32, third: u32, left: Words, right: Words) -> Words {
    let last = Words(straddle(right, PADDING).xyz, 8u * (64u + 22u + 32u));
    return compress(place.seeded, Block(place.address, straddle(Words(0u, 0u, second, third), left), straddle(left, right), last)).front;
}

// Node `index` of the `count` that this stage left, then the padding. An index that has wrapped reads as zero.
fn end_node(s: Signature, stage: u32, count: u32, index: u32) -> Words {
    if index < count { return load_words(s, stage, SLH_ENDS + 4u * index); }
    return select(Words(), PADDING, index == count);
}

// The hash of those nodes.
fn tweak_ends(s: Signature, stage: u32, kind: u32, count: u32) -> Words {
    let place = place_of(s, kind);
    let blocks = (22u + 16u * count + 72u) / 64u;
    var state = place.seeded;
    for (var block = 0u; block < blocks; block++) {
        let n0 = end_node(s, stage, count, 4u * block - 2u);
        let n1 = end_node(s, stage, count, 4u * block - 1u);
        let n2 = end_node(s, stage, count, 4u * block);
        let n3 = end_node(s, stage, count, 4u * block + 1u);
        var w = Block(straddle(n0, n1), straddle(n1, n2), straddle(n2, n3), straddle(n3, end_node(s, stage, count, 4u * block + 2u)));
        if block == 0u { w.w0 = place.address; }
        if block == blocks - 1u { w.w3.w = 8u * (64u + 22u + 16u * count); }
        state = compress(state, w);
    }
    return state.front;
}

// The root that the signature's nodes from `path` on lead to.
fn ascend(s: Signature, place: Place, start: Words, index: u32, path: u32, height: u32) -> Words {
    var node = start;
    for (var level = 0u; level < height; level++) {
        let sibling = signature_node(s, path + level);
        let right = ((index >> level) & 1u) == 1u;
        node = tweak_two(place, level + 1u, index >> (level + 1u), select(node, sibling, right), select(sibling, node, right));
    }
    return node;
}

// The `count` bits of the message's digest, at most 32, that end at bit `end`.
fn digest_bits(s: Signature, end: u32, count: u32) -> u32 {
    if count == 0u { return 0u; }
    let start = end - count;
    let words = big_endian(s.record + SLH_DIGEST + start / 32u);
    return ((words.x << (start % 32u)) | ((words.y >> 1u) >> (31u - start % 32u))) >> (32u - count);
}

fn hash_block(block: Block) -> State {
    return compress(State(input_words(SHA_INITIAL), input_words(SHA_INITIAL + 4u)), block);
}

// SHA-256's state after the public seed.
@compute @workgroup_size(WORKGROUP)
fn slh_start(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let s = slh_signature(id.x);
    let seeded = hash_block(Block(big_endian(s.record + SLH_SEED), Words(), Words(), Words()));
    store_words(s, SEEDED, SLH_SEEDED, seeded.front);
    store_words(s, SEEDED, SLH_SEEDED + 4u, seeded.back);
}

// The root of one FORS tree.
@compute @workgroup_size(WORKGROUP)
fn slh_fors(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let trees = slh_signature(0u).fors_trees;
    let s = slh_signature(id.x / trees);
    let tree = id.x % trees;
    let index = (tree << s.fors_height) | digest_bits(s, (tree + 1u) * s.fors_height, s.fors_height);
    let first = 1u + tree * (1u + s.fors_height);
    let place = place_of(s, FORS_TREE);
    let bottom = tweak_one(place, 0u, index, signature_node(s, first));
    store_words(s, FORS_ENDS, SLH_ENDS + 4u * tree, ascend(s, place, bottom, index, first + 1u, s.fors_height));
}

// Lists the chains that sign a node in this layer, longest first.
fn order_chains(s: Signature, layer: u32, node: Words) {
    let bytes = (node & Words(0x0F0F0F0Fu)) + ((node >> Words(4u)) & Words(0x0F0F0F0Fu));
    let sums = (bytes * 0x01010101u) >> Words(24u);
    let checksum = 32u * 15u - (sums.x + sums.y + sums.z + sums.w);
    var next = s.own + SLH_ORDER;
    for (var digit = 0u; digit < 16u; digit++) {
        for (var chain = 0u; chain < 35u; chain++) {
            // The checksum's three digits follow the message's as the top of a fifth word.
            let word = select(node[chain / 8u % 4u], checksum << 20u, chain >= 32u);
            if ((word >> (28u - 4u * (chain % 8u))) & 15u) == digit {
                scratch[next] = conceal((digit << 8u) | chain, stage_mask(s.mask, ORDER + 2u * layer));
                next++;
            }
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn slh_fors_key(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let s = slh_signature(id.x);
    order_chains(s, 0u, tweak_ends(s, FORS_ENDS, FORS_ROOTS, s.fors_trees));
}

// The end of one WOTS+ chain in layer `step`. A warp waits for its longest chain, so it takes those of one rank.
@compute @workgroup_size(WORKGROUP)
fn slh_chain(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let items = params.threads / 35u;
    let s = slh_signature(id.x % items);
    let listed = reveal(scratch[s.own + SLH_ORDER + id.x / items], stage_mask(s.mask, ORDER + 2u * params.step));
    let chain = listed & 255u;
    // After damage, some chain's end is never written, and so is stale.
    if chain >= 35u || (listed >> 8u) > 15u { return; }
    let place = place_of(s, WOTS_HASH);
    var value = signature_node(s, layer_start(s) + chain);
    for (var digit = listed >> 8u; digit < 15u; digit++) { value = tweak_one(place, chain, digit, value); }
    store_words(s, ENDS + 2u * params.step, SLH_ENDS + 4u * chain, value);
}

// The root of layer `step`, which the next layer signs. The last is hashed with the message's digest, for the result.
@compute @workgroup_size(WORKGROUP)
fn slh_layer(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let s = slh_signature(id.x);
    let key = tweak_ends(s, ENDS + 2u * params.step, WOTS_KEY, 35u);
    let root = ascend(s, place_of(s, TREE), key, leaf_of(s), layer_start(s) + 35u, s.layer_height);
    if params.step + 1u < s.layers {
        order_chains(s, params.step + 1u, root);
        return;
    }
    let digest = s.record + SLH_DIGEST;
    let state = hash_block(Block(root, big_endian(digest), big_endian(digest + 4u), big_endian(digest + 8u)));
    let front = swap_bytes(state.front);
    let back = swap_bytes(state.back);
    write_result(id.x, Digest(front.x, front.y, front.z, front.w, back.x, back.y, back.z, back.w));
}
