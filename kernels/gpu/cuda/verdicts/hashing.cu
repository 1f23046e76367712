// The kernels that are nothing but hashing. Their layouts are in src/kernels/hashing.rs.

// Absorbs blocks of 136 bytes that the host has padded.
INLINE void absorb(const Launch& at, Sponge& s, const u32* blocks, u32 count) {
    ROLLED for (u32 block = 0; block < count; block++) {
        UNROLL for (int i = 0; i < 34; i++) add_word(s, i, blocks[34 * block + i]);
        permute(at, s);
    }
}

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

// Steps `step` to `step + WALK_PASS` of each walk.
KERNEL(walk) {
    const u32* record = at.input + RECORDS + WALK_RECORD * thread;
    u32* carried = at.scratch + SEALED * thread;
    u32 leg = record[8], steps = record[9], done = at.params.step;
    // A walk whose earlier pass did not run goes no further, and so is never sealed.
    if (done >= steps || (done > 0 && carried[8] != (at.params.nonce ^ done))) return;

    u32 value[8];
    copy_digest(value, done == 0 ? record : carried);
    u32* end = at.output + record[10] + 8 * (done / leg);
    u32 stop = steps - done < WALK_PASS ? steps : done + WALK_PASS;
    ROLLED for (u32 left = leg - done % leg; done < stop; done++) {
        hash_after_prefix<18, 8>(at, value, value);
        if (--left == 0) {
            copy_digest(end, value);
            end += 8, left = leg;
        }
    }
    copy_digest(carried, value);
    carried[8] = at.params.nonce ^ done;
    if (done == steps) *end = seal(at, thread, true);
}

KERNEL(leaf) {
    const u32* record = at.input + RECORDS + LEAF_RECORD * thread;
    Sponge s = {};
    absorb(at, s, at.input + record[0], record[1]);
    UNROLL for (int i = 0; i < 8; i++) at.output[SEALED * thread + i] = word_of(s, i);
    at.output[SEALED * thread + 8] = seal(at, thread, true);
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
    copy_digest(at.output + SEALED * thread, node);
    at.output[SEALED * thread + 8] = seal(at, thread, true);
}

// The level `step + 1` above the leaves of each subtree.
KERNEL(grow) {
    u32 level = at.params.step, width = SUBTREE_LEAVES >> (level + 1), item = thread / width, node = thread % width;
    const u32* record = at.input + RECORDS + SUBTREE_RECORD * item;
    u32* nodes = at.output + SUBTREE_RECORD * item;
    u32 below = (record[8 * SUBTREE_LEAVES] + (1 << level) - 1) >> level;
    if (2 * node >= below) return;

    // Each node is marked when it is written, and grows only from marked children, so the seal vouches for all.
    u32* marks = at.scratch + SUBTREE_LEAVES * item;
    u32 first = SUBTREE_LEAVES - 4 * width + 2 * node, own = SUBTREE_LEAVES - 2 * width + node;
    if (level > 0 && (marks[first] != at.params.nonce || marks[first + (2 * node + 1 < below)] != at.params.nonce)) return;

    const u32* children = level == 0 ? record + 16 * node : nodes + 8 * first;
    u32* parent = nodes + 8 * own;
    if (2 * node + 1 < below) {
        hash_after_prefix<15, 16>(at, children, parent);
    } else {
        copy_digest(parent, children);
    }
    marks[own] = at.params.nonce;
    if (width == 1) nodes[8 * SUBTREE_LEAVES] = seal(at, item, true);
}
