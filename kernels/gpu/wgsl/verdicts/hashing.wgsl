// The kernels that are nothing but hashing. Their layouts are in src/kernels/hashing.rs.

alias Digest = array<u32, 8>;

fn squeezed() -> Digest {
    return Digest(sponge[0], sponge[1], sponge[2], sponge[3], sponge[4], sponge[5], sponge[6], sponge[7]);
}

fn input_digest(at: u32) -> Digest {
    return Digest(input[at], input[at + 1u], input[at + 2u], input[at + 3u],
                  input[at + 4u], input[at + 5u], input[at + 6u], input[at + 7u]);
}

fn write_digest(at: u32, digest: Digest, mask: u32) {
    for (var i = 0u; i < 8u; i++) { output[at + i] = conceal(digest[i], mask); }
}

// The result of an item, if each has one digest.
fn write_result(item: u32, digest: Digest) {
    write_digest(SEALED * item, digest, mask_of(item));
    output[SEALED * item + 8u] = mask_of(item);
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

// One share of the checksum of the input's `step` words. The shares follow `shape` words of results.
@compute @workgroup_size(WORKGROUP)
fn sum_input(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    var sum = 0u;
    for (var word = id.x; word < params.step; word += params.threads) {
        let keyed = input[word] ^ mask_of(word);
        let mixed = (keyed ^ (keyed >> 15u)) * mask_of(word);
        sum += mixed ^ (mixed >> 15u);
    }
    output[params.shape + id.x] = sum;
}

// Steps `step` to `step + WALK_PASS` of each walk.
@compute @workgroup_size(WORKGROUP)
fn walk(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + WALK_RECORD * id.x;
    let carried = SEALED * id.x;
    let leg = input[record + 8u];
    let steps = input[record + 9u];
    let mask = mask_of(id.x);
    var done = params.step;
    // A walk whose earlier pass did not run goes no further, and so is never sealed.
    if done >= steps || (done > 0u && scratch[carried + 8u] != (mask ^ done)) { return; }

    var value = input_digest(record);
    if done > 0u {
        for (var i = 0u; i < 8u; i++) { value[i] = reveal(scratch[carried + i], stage_mask(mask, done)); }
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
            write_digest(end, value, mask);
            end += 8u;
            left = leg;
        }
    }
    for (var i = 0u; i < 8u; i++) { scratch[carried + i] = conceal(value[i], stage_mask(mask, done)); }
    scratch[carried + 8u] = mask ^ done;
    if done == steps { output[end] = mask; }
}

// The host has padded the blocks.
@compute @workgroup_size(WORKGROUP)
fn leaf(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + LEAF_RECORD * id.x;
    clear_sponge();
    for (var block = 0u; block < input[record + 1u]; block++) {
        for (var i = 0u; i < 34u; i++) { sponge[i] ^= input[input[record] + 34u * block + i]; }
        permute();
    }
    write_result(id.x, squeezed());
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
    write_result(id.x, node);
}
