// The kernels that are nothing but hashing. Their layouts are in src/kernels/hashing.rs.

// SHA3-256 of the launch's prefix, which has PREFIX bytes, and then WORDS words.
template <int PREFIX, int WORDS>
INLINE void hash_after_prefix(const Launch& at, const u32* words, u32* digest) {
    const int first = PREFIX / 4, shift = 8 * (PREFIX % 4);
    Sponge s = {};
    UNROLL for (int i = 0; i <= first; i++) add_word(s, i, at.input[PREFIX_TABLE + i]);
    UNROLL for (int i = 0; i < WORDS; i++) {
        add_word(s, first + i, words[i] << shift);
        add_word(s, first + i + 1, words[i] >> (32 - shift));
    }
    add_word(s, first + WORDS, 0x06u << shift);
    add_word(s, 33, 0x80000000u);
    permute(at, s);
    UNROLL for (int i = 0; i < 8; i++) digest[i] = word_of(s, i);
}

INLINE void copy_digest(u32* to, const u32* from) {
    UNROLL for (int i = 0; i < 8; i++) to[i] = from[i];
}

INLINE void store_digest(u32* to, const u32* digest, u32 mask) {
    UNROLL for (int i = 0; i < 8; i++) to[i] = conceal(digest[i], mask);
}

// The result of an item, if each has one digest.
INLINE void write_result(const Launch& at, u32 item, const u32* digest) {
    store_digest(at.output + SEALED * item, digest, mask_of(at, item));
    at.output[SEALED * item + 8] = mask_of(at, item);
}

// One share of the checksum of the input's `step` words. The shares follow `shape` words of results.
KERNEL(sum_input) {
    u32 sum = 0;
    UNROLL_BY_8 for (u32 word = thread; word < at.params.step; word += at.params.threads) {
        u32 key = mask_of(at, word), keyed = at.input[word] ^ key, mixed = (keyed ^ keyed >> 15) * key;
        sum += mixed ^ mixed >> 15;
    }
    at.output[at.params.shape + thread] = sum;
}

// Steps `step` to `step + WALK_PASS` of each walk.
KERNEL(walk) {
    const u32* record = at.input + RECORDS + WALK_RECORD * thread;
    u32* carried = at.scratch + SEALED * thread;
    u32 leg = record[8], steps = record[9], done = at.params.step, mask = mask_of(at, thread);
    // A walk whose earlier pass did not run goes no further, and so is never sealed.
    if (done >= steps || (done > 0 && carried[8] != (mask ^ done))) return;

    u32 value[8];
    UNROLL for (int i = 0; i < 8; i++) value[i] = done == 0 ? record[i] : reveal(carried[i], stage_mask(mask, done));
    u32* end = at.output + record[10] + 8 * (done / leg);
    u32 stop = steps - done < WALK_PASS ? steps : done + WALK_PASS;
    ROLLED for (u32 left = leg - done % leg; done < stop; done++) {
        hash_after_prefix<18, 8>(at, value, value);
        if (--left == 0) {
            store_digest(end, value, mask);
            end += 8, left = leg;
        }
    }
    store_digest(carried, value, stage_mask(mask, done));
    carried[8] = mask ^ done;
    if (done == steps) *end = mask;
}

// The host has padded the blocks.
KERNEL(leaf) {
    const u32* record = at.input + RECORDS + LEAF_RECORD * thread;
    Sponge s = {};
    ROLLED for (u32 block = 0; block < record[1]; block++) {
        UNROLL for (int lane = 0; lane < 17; lane++) {
            Words<2> words = load<2>(at.input + record[0] + 34 * block + 2 * lane);
            add_word(s, 2 * lane, words.at[0]), add_word(s, 2 * lane + 1, words.at[1]);
        }
        permute(at, s);
    }
    u32 digest[8];
    UNROLL for (int i = 0; i < 8; i++) digest[i] = word_of(s, i);
    write_result(at, thread, digest);
}

KERNEL(climb) {
    const u32* record = at.input + RECORDS + PATH_RECORD * thread;
    u32 node[8];
    copy_digest(node, record);
    ROLLED for (u32 level = 0; level < record[10]; level++) {
        const u32* sibling = at.input + record[11] + 8 * level;
        bool right = record[8 + level / 32] >> (level % 32) & 1;
        u32 children[16];
        UNROLL for (int i = 0; i < 8; i++) {
            children[i] = right ? sibling[i] : node[i];
            children[8 + i] = right ? node[i] : sibling[i];
        }
        hash_after_prefix<15, 16>(at, children, node);
    }
    write_result(at, thread, node);
}
