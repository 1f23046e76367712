// The kernels that are nothing but hashing. Their layouts are in src/kernels/hashing.rs.

alias Digest = array<u32, 8>;

// Absorbs blocks of 136 bytes that the host has padded.
fn absorb(blocks: u32, count: u32) {
    for (var block = 0u; block < count; block++) {
        for (var i = 0u; i < 34u; i++) { sponge[i] ^= input[blocks + 34u * block + i]; }
        permute();
    }
}

fn squeezed() -> Digest {
    return Digest(sponge[0], sponge[1], sponge[2], sponge[3], sponge[4], sponge[5], sponge[6], sponge[7]);
}

fn input_digest(at: u32) -> Digest {
    return Digest(input[at], input[at + 1u], input[at + 2u], input[at + 3u],
                  input[at + 4u], input[at + 5u], input[at + 6u], input[at + 7u]);
}

fn output_digest(at: u32) -> Digest {
    return Digest(output[at], output[at + 1u], output[at + 2u], output[at + 3u],
                  output[at + 4u], output[at + 5u], output[at + 6u], output[at + 7u]);
}

fn write_digest(at: u32, digest: Digest) {
    for (var i = 0u; i < 8u; i++) { output[at + i] = digest[i]; }
}

// Adds a word to the state at a byte that is not a word's first.
fn add_word(byte: u32, word: u32) {
    sponge[byte / 4u] ^= word << (8u * (byte % 4u));
    sponge[byte / 4u + 1u] ^= word >> (32u - 8u * (byte % 4u));
}

fn add_digest(byte: u32, digest: Digest) {
    add_word(byte, digest[0]);
    add_word(byte + 4u, digest[1]);
    add_word(byte + 8u, digest[2]);
    add_word(byte + 12u, digest[3]);
    add_word(byte + 16u, digest[4]);
    add_word(byte + 20u, digest[5]);
    add_word(byte + 24u, digest[6]);
    add_word(byte + 28u, digest[7]);
}

// Starts SHA3-256 of a message of this many bytes, which opens with the launch's prefix.
fn start_after_prefix(length: u32) {
    clear_sponge();
    sponge[0] = input[PREFIX_TABLE];
    sponge[1] = input[PREFIX_TABLE + 1u];
    sponge[2] = input[PREFIX_TABLE + 2u];
    sponge[3] = input[PREFIX_TABLE + 3u];
    sponge[4] = input[PREFIX_TABLE + 4u];
    add_word(length, 0x06u);
    sponge[33] = 0x80000000u;
}

fn parent(left: Digest, right: Digest) -> Digest {
    start_after_prefix(15u + 64u);
    add_digest(15u, left);
    add_digest(15u + 32u, right);
    permute();
    return squeezed();
}

// Steps `step` to `step + WALK_PASS` of each walk.
@compute @workgroup_size(WORKGROUP)
fn walk(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + WALK_RECORD * id.x;
    let carried = SEALED * id.x;
    let leg = input[record + 8u];
    let steps = input[record + 9u];
    var done = params.step;
    // A walk whose earlier pass did not run goes no further, and so is never sealed.
    if done >= steps || (done > 0u && scratch[carried + 8u] != (params.nonce ^ done)) { return; }

    var value = input_digest(record);
    if done > 0u {
        for (var i = 0u; i < 8u; i++) { value[i] = scratch[carried + i]; }
    }
    var end = input[record + 10u] + 8u * (done / leg);
    let stop = min(steps, done + WALK_PASS);
    for (var left = leg - done % leg; done < stop; done++) {
        start_after_prefix(18u + 32u);
        add_digest(18u, value);
        permute();
        value = squeezed();
        left--;
        if left == 0u {
            write_digest(end, value);
            end += 8u;
            left = leg;
        }
    }
    for (var i = 0u; i < 8u; i++) { scratch[carried + i] = value[i]; }
    scratch[carried + 8u] = params.nonce ^ done;
    if done == steps { output[end] = seal(id.x, true); }
}

@compute @workgroup_size(WORKGROUP)
fn leaf(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + LEAF_RECORD * id.x;
    clear_sponge();
    absorb(input[record], input[record + 1u]);
    write_digest(SEALED * id.x, squeezed());
    output[SEALED * id.x + 8u] = seal(id.x, true);
}

@compute @workgroup_size(WORKGROUP)
fn climb(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + PATH_RECORD * id.x;
    var node = input_digest(record);
    for (var level = 0u; level < input[record + 10u]; level++) {
        var left = node;
        var right = input_digest(input[record + 11u] + 8u * level);
        if ((input[record + 8u + level / 32u] >> (level % 32u)) & 1u) == 1u {
            left = right;
            right = node;
        }
        node = parent(left, right);
    }
    write_digest(SEALED * id.x, node);
    output[SEALED * id.x + 8u] = seal(id.x, true);
}

// The level `step + 1` above the leaves of each subtree.
@compute @workgroup_size(WORKGROUP)
fn grow(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let level = params.step;
    let width = SUBTREE_LEAVES >> (level + 1u);
    let item = id.x / width;
    let node = id.x % width;
    let record = RECORDS + SUBTREE_RECORD * item;
    let nodes = SUBTREE_RECORD * item;
    let marks = SUBTREE_LEAVES * item;
    let own = SUBTREE_LEAVES - 2u * width + node;
    let below = (input[record + 8u * SUBTREE_LEAVES] + (1u << level) - 1u) >> level;
    if 2u * node >= below { return; }

    var left = input_digest(record + 16u * node);
    var right = input_digest(record + 16u * node + 8u);
    if level > 0u {
        // Each node is marked when it is written, and grows only from marked children, so the seal vouches for all.
        let first = SUBTREE_LEAVES - 4u * width + 2u * node;
        let last = first + u32(2u * node + 1u < below);
        if scratch[marks + first] != params.nonce || scratch[marks + last] != params.nonce { return; }
        left = output_digest(nodes + 8u * first);
        right = output_digest(nodes + 8u * last);
    }
    if 2u * node + 1u < below { left = parent(left, right); }
    write_digest(nodes + 8u * own, left);
    scratch[marks + own] = params.nonce;
    if width == 1u { output[nodes + 8u * SUBTREE_LEAVES] = seal(item, true); }
}
