// The commitment's additive transform over GF(2^64), and its BLAKE3 tree. src/proofs/codewords.rs calls these.

// One word of a message's copies. The message is the words of some records, and then zeros.
KERNEL(repeat_message) {
    Arguments from = arguments(at);
    u32* copies = take_place(from);
    Planes records = take_planes(from);
    u32 width = take_word(from), count = take_word(from), word = thread % take_word(from);
    copies[thread] = word / width < count ? *cell_of(records, word % width, word / width) : 0;
}

// Block `b` of any stage has the same twiddle: the domain's point numbered `2b`. It is linear in `b`.
INLINE u64 twiddle_of(const u32* basis, u32 block) {
    u64 twiddle = 0;
    for (u32 bit = 0; block >> bit != 0; bit++) {
        if (block >> bit & 1) twiddle ^= joined(basis[2 * bit + 2], basis[2 * bit + 3]);
    }
    return twiddle;
}

// Up to PASS_STAGES stages, down to stage `lowest`, on the symbols of one column that they join.
KERNEL(butterflies) {
    Arguments from = arguments(at);
    u64* codeword = (u64*)take_place(from);
    u32 width = take_word(from), lowest = take_word(from), stages = take_word(from), apart = width << lowest, group = thread / apart;
    const u32* basis = take_words(from);
    u64 *own = codeword + ((u64)group * apart << stages) + thread % apart, x[1 << PASS_STAGES];
    UNROLL for (u32 i = 0; i < 1 << PASS_STAGES; i++) x[i] = i >> stages ? 0 : own[(u64)i * apart];
    UNROLL for (int stage = PASS_STAGES - 1; stage >= 0; stage--) {
        if ((u32)stage >= stages) continue;
        u64 shared = twiddle_of(basis, group << (stages - 1 - stage));
        UNROLL for (u32 pair = 0; pair < 1 << (PASS_STAGES - 1); pair++) {
            u32 block = pair >> stage, low = pair + (block << stage), high = low + (1 << stage);
            if (high >> stages) continue;
            Wide product = {x[low], 0};
            add_carryless(product, x[high], shared ^ twiddle_of(basis, block));
            x[low] = reduced(product), x[high] ^= x[low];
        }
    }
    UNROLL for (u32 i = 0; i < 1 << PASS_STAGES; i++) {
        if (i >> stages == 0) own[(u64)i * apart] = x[i];
    }
}

INLINE void blake3_quarter(u32& a, u32& b, u32& c, u32& d, u32 first, u32 second) {
    a += b + first, d = rotate_right(d ^ a, 16), c += d, b = rotate_right(b ^ c, 12);
    a += b + second, d = rotate_right(d ^ a, 8), c += d, b = rotate_right(b ^ c, 7);
}

// BLAKE3 of one message of whole words, at most a chunk's 256.
KERNEL(blake3) {
    const u32 CHUNK_START = 1, CHUNK_END = 2, ROOT = 8;
    Arguments from = arguments(at);
    u32 *digest = take_place(from) + 8 * (u64)thread, *messages = take_place(from);
    u32 words = take_word(from), v[16];
    // BLAKE3 starts from the same words as SHA-256.
    UNROLL for (int i = 0; i < 8; i++) v[i] = at.input[SHA_INITIAL + i];
    ROLLED for (u32 done = 0; done < words; done += 16) {
        u32 m[16], left = words - done;
        UNROLL for (u32 i = 0; i < 16; i++) m[i] = i < left ? messages[(u64)thread * words + done + i] : 0;
        UNROLL for (int i = 0; i < 4; i++) v[8 + i] = at.input[SHA_INITIAL + i];
        v[12] = v[13] = 0, v[14] = left < 16 ? 4 * left : 64;
        v[15] = (done == 0 ? CHUNK_START : 0) | (left <= 16 ? CHUNK_END | ROOT : 0);
        UNROLL for (int round = 0; round < 7; round++) {
            UNROLL for (int i = 0; i < 8; i++) {
                int lean = i / 4;
                blake3_quarter(v[i % 4], v[4 + (i + lean) % 4], v[8 + (i + 2 * lean) % 4], v[12 + (i + 3 * lean) % 4], m[2 * i], m[2 * i + 1]);
            }
            u32 next[16] = {m[2], m[6], m[3], m[10], m[7], m[0], m[4], m[13], m[1], m[11], m[12], m[5], m[9], m[14], m[15], m[8]};
            UNROLL for (int i = 0; i < 16; i++) m[i] = next[i];
        }
        UNROLL for (int i = 0; i < 8; i++) v[i] ^= v[8 + i];
    }
    UNROLL for (int i = 0; i < 8; i += 4) store<4>(digest + i, {{v[i], v[i + 1], v[i + 2], v[i + 3]}});
}
