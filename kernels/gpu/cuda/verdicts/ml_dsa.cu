// ML-DSA-44's hash of the key and w1, in seven passes. Its layout is in src/kernels/signatures.rs.
//
// A polynomial is a 16 x 16 square. Four layers of its transform run down each column and four along each row, with a
// thread for each, so a transform crosses memory twice. Residues are always below Q.

const u32 Q = 8380417, GAMMA1 = 1 << 17, GAMMA2 = (Q - 1) / 88;
const u32 Q_INVERSE = 58728449;  // modulo 2^32
const u32 RESCALE = 41978;       // 2^64 / 256 modulo Q

INLINE u32 reduce(u32 a) { return a < Q ? a : a - Q; }

// a * b / 2^32 modulo Q.
INLINE u32 montgomery(u32 a, u32 b) {
    u64 product = (u64)a * b;
    return reduce(Q + (u32)(product >> 32) - (u32)((u64)((u32)product * Q_INVERSE) * Q >> 32));
}

// Four layers of the transform, from the twiddle numbered `root` down.
INLINE void forward(const Launch& at, u32* x, u32 root) {
    UNROLL for (int layer = 0; layer < 4; layer++) {
        UNROLL for (int pair = 0; pair < 8; pair++) {
            int half = 8 >> layer, block = pair / half, i = 2 * half * block + pair % half;
            u32 turned = montgomery(x[i + half], at.input[ZETA_TABLE + (root << layer) + block]);
            x[i + half] = reduce(Q + x[i] - turned);
            x[i] = reduce(x[i] + turned);
        }
    }
}

// Undoes four layers, but for their scale. The inverse twiddles are the forward ones, negated, counted back from `top`.
INLINE void inverse(const Launch& at, u32* x, u32 top) {
    UNROLL for (int layer = 3; layer >= 0; layer--) {
        UNROLL for (int pair = 0; pair < 8; pair++) {
            int half = 8 >> layer, block = pair / half, i = 2 * half * block + pair % half;
            u32 difference = Q + x[i + half] - x[i];
            x[i] = reduce(x[i] + x[i + half]);
            x[i + half] = montgomery(difference, at.input[ZETA_TABLE + (top << layer) - 1 - block]);
        }
    }
}

INLINE u32 field(const u32* words, u32 index, u32 bits) {
    u32 start = index * bits;
    return (u32)(((u64)words[start / 32 + 1] << 32 | words[start / 32]) >> (start % 32)) & ((1 << bits) - 1);
}

// One signature. Its words of scratch are concealed.
struct Lattice {
    const u32* record;
    u32* scratch;
    u32 mask;
};

INLINE Lattice ml_signature(const Launch& at, u32 item) {
    return {at.input + RECORDS + ML_RECORD * item, at.scratch + ML_SCRATCH * item, mask_of(at, item)};
}

// Which pass has written a word of scratch.
enum Writer { MATRIX, COLUMNS, ROWS, PRODUCT, ROUND };

INLINE u32 read_own(const Lattice& s, Writer writer, u32 word) { return reveal(s.scratch[word], stage_mask(s.mask, writer)); }

INLINE void write_own(const Lattice& s, Writer writer, u32 word, u32 value) { s.scratch[word] = conceal(value, stage_mask(s.mask, writer)); }

template <int COUNT>
INLINE void read_run(const Lattice& s, Writer writer, u32 first, u32* x) {
    UNROLL for (int i = 0; i < COUNT; i += 4) {
        Words<4> words = load<4>(s.scratch + first + i);
        UNROLL for (int j = 0; j < 4; j++) x[i + j] = reveal(words.at[j], stage_mask(s.mask, writer));
    }
}

INLINE void write_row(const Lattice& s, Writer writer, u32 first, const u32* x) {
    UNROLL for (int i = 0; i < 16; i += 4) {
        Words<4> words;
        UNROLL for (int j = 0; j < 4; j++) words.at[j] = conceal(x[i + j], stage_mask(s.mask, writer));
        store<4>(s.scratch + first + i, words);
    }
}

// The key's hash, tr.
KERNEL(ml_key) {
    Lattice s = ml_signature(at, thread);
    Sponge hash = {};
    ROLLED for (u32 done = 0; done < ML_KEY_WORDS; done += 34) {
        UNROLL for (u32 i = 0; i < 34; i++) {
            add_word(hash, i, done + i < ML_KEY_WORDS ? s.record[ML_KEY + done + i] : done + i == ML_KEY_WORDS ? 0x1F : 0);
        }
        if (done + 34 > ML_KEY_WORDS) add_word(hash, 33, 0x80000000u);
        permute(at, hash);
    }
    UNROLL for (int i = 0; i < 16; i++) at.output[(ML_RESULT + 1) * thread + i] = conceal(word_of(hash, i), s.mask);
}

// One entry of A.
KERNEL(ml_matrix) {
    Lattice s = ml_signature(at, thread / 16);
    u32 entry = thread % 16;
    Sponge stream = {};
    UNROLL for (int i = 0; i < 8; i++) add_word(stream, i, s.record[ML_KEY + i]);
    add_word(stream, 8, entry % 4 | entry / 4 << 8 | 0x1F << 16);
    add_word(stream, 41, 0x80000000u);
    ROLLED for (u32 kept = 0; kept < 256;) {
        permute(at, stream);
        UNROLL for (int candidate = 0; candidate < 56; candidate++) {
            int start = 24 * candidate;
            u32 residue = (u32)(((u64)word_of(stream, start / 32 + 1) << 32 | word_of(stream, start / 32)) >> (start % 32)) & 0x7FFFFF;
            if (residue < Q && kept < 256) write_own(s, MATRIX, ML_MATRIX + 16 * kept++ + entry, residue);
        }
    }
}

// Decodes a column of one operand, z, then -t1 * 2^13, then c, and starts its transform.
KERNEL(ml_columns) {
    Lattice s = ml_signature(at, thread / 144);
    u32 operand = thread / 16 % 9, column = thread % 16, x[16];
    UNROLL for (int row = 0; row < 16; row++) {
        u32 index = 16 * row + column;
        if (operand < 4) {
            x[row] = reduce(Q + GAMMA1 - field(s.record + ML_RESPONSE, 256 * operand + index, 18));
        } else if (operand < 8) {
            x[row] = reduce(Q - (field(s.record + ML_KEY + 8, 256 * (operand - 4) + index, 10) << 13));
        } else {
            x[row] = reduce(Q + (field(s.record + ML_CHALLENGE, index, 8) ^ 128) - 128);
        }
    }
    forward(at, x, 1);
    UNROLL for (int row = 0; row < 16; row++) write_own(s, COLUMNS, ML_OPERANDS + 256 * operand + 16 * row + column, x[row]);
}

KERNEL(ml_rows) {
    Lattice s = ml_signature(at, thread / 144);
    u32 first = ML_OPERANDS + 16 * (thread % 144), x[16];
    read_run<16>(s, COLUMNS, first, x);
    forward(at, x, 16 + thread % 16);
    write_row(s, ROWS, first, x);
}

// One row of the square of one entry of Az - c * t1 * 2^13, transformed back along that row.
KERNEL(ml_product) {
    Lattice s = ml_signature(at, thread / 64);
    u32 entry = thread % 4, row = thread / 4 % 16, x[16];
    UNROLL for (int i = 0; i < 16; i += 4) {
        u32 first = 16 * row + i, z[4][4], t[4], c[4], a[4];
        UNROLL for (int j = 0; j < 4; j++) read_run<4>(s, ROWS, ML_OPERANDS + 256 * j + first, z[j]);
        read_run<4>(s, ROWS, ML_OPERANDS + 256 * (4 + entry) + first, t);
        read_run<4>(s, ROWS, ML_OPERANDS + 256 * 8 + first, c);
        UNROLL for (int k = 0; k < 4; k++) {
            read_run<4>(s, MATRIX, ML_MATRIX + 16 * (first + k) + 4 * entry, a);
            x[i + k] = montgomery(t[k], c[k]);
            UNROLL for (int j = 0; j < 4; j++) x[i + k] = reduce(x[i + k] + montgomery(a[j], z[j][k]));
        }
    }
    inverse(at, x, 32 - row);
    write_row(s, PRODUCT, ML_W + 256 * entry + 16 * row, x);
}

// Finishes a column of w, and replaces it with its hinted high bits.
KERNEL(ml_round) {
    Lattice s = ml_signature(at, thread / 64);
    u32 first = 256 * (thread / 16 % 4) + thread % 16, x[16];
    UNROLL for (int row = 0; row < 16; row++) x[row] = read_own(s, PRODUCT, ML_W + first + 16 * row);
    inverse(at, x, 2);
    UNROLL for (int row = 0; row < 16; row++) {
        u32 index = first + 16 * row, r = montgomery(x[row], RESCALE), high = (r + GAMMA2 - 1) / (2 * GAMMA2);
        // Where the high bits wrap from 44 to 0, the low ones are never positive.
        if (s.record[ML_HINTS + index / 32] >> (index % 32) & 1) high += r > high * 2 * GAMMA2 ? 1 : 43;
        write_own(s, ROUND, ML_W + index, high % 44);
    }
}

// One word of the high bits, at six bits each.
KERNEL(ml_encode) {
    u32 item = thread / ML_W1, word = thread % ML_W1, start = 32 * word;
    Lattice s = ml_signature(at, item);
    u64 bits = 0;
    // What a damaged coefficient has above its six bits must reach the result too.
    u32 excess = 0;
    UNROLL for (int i = 0; i < 6; i++) {
        u32 high = read_own(s, ROUND, ML_W + start / 6 + i);
        bits |= (u64)(high & 63) << (6 * i), excess |= high >> 6;
    }
    u32* result = at.output + (ML_RESULT + 1) * item + 16;
    result[word] = conceal((u32)(bits >> (start % 6)) ^ excess, s.mask);
    if (word == 0) result[ML_W1] = s.mask;
}
