// The commitment's additive transform over GF(2^64), and its BLAKE3 tree. src/proofs/codewords.rs calls these.

// One word of a message's copies. The message is the words of some records, and then zeros.
KERNEL(repeat_message) {
    Arguments from = arguments(at);
    u32* copies = take_place(from);
    Planes records = take_planes(from);
    u32 width = take_word(from), count = take_word(from), word = thread % take_word(from);
    copies[thread] = word / width < count ? *cell_of(records, word % width, word / width) : 0;
}

// One butterfly of one stage. Block `b` of any stage has the same twiddle: the domain's point numbered `2b`.
KERNEL(butterfly) {
    Arguments from = arguments(at);
    u32* codeword = take_place(from);
    u32 width = take_word(from), stage = take_word(from), pair = thread / width, block = pair >> stage;
    const u32* basis = take_words(from);
    u64 twiddle = 0;
    for (u32 bit = 0; block >> bit != 0; bit++) {
        if (block >> bit & 1) twiddle ^= joined(basis[2 * bit + 2], basis[2 * bit + 3]);
    }
    u64 apart = (u64)width << stage;
    u64* low = (u64*)codeword + block * apart + thread;
    u64 high = low[apart], sum = *low ^ reduced(carryless(high, twiddle));
    *low = sum, low[apart] = sum ^ high;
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
