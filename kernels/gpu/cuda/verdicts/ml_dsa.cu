// ML-DSA-44 verification in seven passes. Its layout is in src/kernels/signatures.rs.
//
// A polynomial is a 16 x 16 square. Four layers of its transform run down each column and four along each row, with a
// thread for each, so a transform crosses memory twice. Residues are always below Q.

const u32 Q = 8380417, GAMMA1 = 1 << 17, GAMMA2 = (Q - 1) / 88, BETA = 78, TAU = 39, OMEGA = 80;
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

INLINE u32 byte_at(const u32* words, u32 index) { return words[index / 4] >> (8 * (index % 4)) & 255; }

INLINE const u32* ml_record(const Launch& at, u32 item) { return at.input + RECORDS + ML_RECORD * item; }

INLINE u32* ml_scratch(const Launch& at, u32 item) { return at.scratch + ML_SCRATCH * item; }

// One entry of A.
KERNEL(ml_matrix) {
    u32 item = thread / 16, entry = thread % 16;
    Sponge s = {};
    UNROLL for (int i = 0; i < 8; i++) add_word(s, i, ml_record(at, item)[ML_KEY + i]);
    add_word(s, 8, entry % 4 | entry / 4 << 8 | 0x1F << 16);
    add_word(s, 41, 0x80000000u);
    u32* poly = ml_scratch(at, item) + ML_MATRIX + 256 * entry;
    ROLLED for (u32 kept = 0; kept < 256;) {
        permute(at, s);
        UNROLL for (int candidate = 0; candidate < 56; candidate++) {
            int start = 24 * candidate;
            u32 residue = (u32)(((u64)word_of(s, start / 32 + 1) << 32 | word_of(s, start / 32)) >> (start % 32)) & 0x7FFFFF;
            if (residue < Q && kept < 256) poly[kept++] = residue;
        }
    }
}

// Writes the hints as a bitmap, and returns whether they are in their one allowed encoding.
INLINE bool decode_hints(const u32* encoded, u32* bitmap) {
    for (int i = 0; i < 32; i++) bitmap[i] = 0;
    u32 next = 0;
    for (u32 row = 0; row < 4; row++) {
        u32 end = byte_at(encoded, OMEGA + row), least = 0;
        if (end < next || end > OMEGA) return false;
        for (; next < end; next++) {
            u32 place = byte_at(encoded, next);
            if (place < least) return false;
            bitmap[8 * row + place / 32] |= 1u << (place % 32);
            least = place + 1;
        }
    }
    for (; next < OMEGA; next++) {
        if (byte_at(encoded, next) != 0) return false;
    }
    return true;
}

// The message's digest, the challenge and the hints.
KERNEL(ml_challenge) {
    const u32* record = ml_record(at, thread);
    u32* scratch = ml_scratch(at, thread);
    Sponge key = {}, message = {};
    absorb(at, key, record + ML_KEY, 10);
    UNROLL for (int i = 0; i < 8; i++) message.lanes[i] = key.lanes[i];
    absorb(at, message, at.input + record[0], record[1]);
    UNROLL for (int i = 0; i < 16; i++) scratch[ML_MU + i] = word_of(message, i);

    Sponge s = {};
    UNROLL for (int i = 0; i < 8; i++) add_word(s, i, record[ML_SIGNATURE + i]);
    add_word(s, 8, 0x1F);
    add_word(s, 33, 0x80000000u);
    u32* c = scratch + ML_OPERANDS + 256 * 8;
    for (int i = 0; i < 256; i++) c[i] = 0;
    u64 signs = 0;
    ROLLED for (u32 last = 256 - TAU, next = 8; last < 256; next = 0) {
        permute(at, s);
        if (next > 0) signs = s.lanes[0];
        UNROLL for (int i = 0; i < 34; i++) scratch[ML_STREAM + i] = word_of(s, i);
        ROLLED for (; next < 136 && last < 256; next++) {
            u32 place = byte_at(scratch + ML_STREAM, next);
            if (place > last) continue;
            c[last++] = c[place];
            c[place] = signs & 1 ? Q - 1 : 1;
            signs >>= 1;
        }
    }
    bool well_formed = decode_hints(record + ML_SIGNATURE + 8 + 4 * 144, scratch + ML_HINTS);
    scratch[ML_PASSED + 64] = seal(at, thread, well_formed);
}

// Decodes a column of one operand, z, then -t1 * 2^13, then c, and starts its transform.
KERNEL(ml_columns) {
    u32 item = thread / 144, operand = thread / 16 % 9, column = thread % 16;
    const u32* record = ml_record(at, item);
    u32* poly = ml_scratch(at, item) + ML_OPERANDS + 256 * operand;
    u32 x[16];
    bool small = true;
    UNROLL for (int row = 0; row < 16; row++) {
        u32 index = 16 * row + column;
        if (operand < 4) {
            u32 packed = field(record + ML_SIGNATURE + 8, 256 * operand + index, 18);
            small &= packed > BETA && packed < 2 * GAMMA1 - BETA;
            x[row] = reduce(Q + GAMMA1 - packed);
        } else if (operand < 8) {
            x[row] = reduce(Q - (field(record + ML_KEY + 8, 256 * (operand - 4) + index, 10) << 13));
        } else {
            x[row] = poly[index];
        }
    }
    if (operand < 4) ml_scratch(at, item)[ML_PASSED + 16 * operand + column] = seal(at, item, small);
    forward(at, x, 1);
    UNROLL for (int row = 0; row < 16; row++) poly[16 * row + column] = x[row];
}

KERNEL(ml_rows) {
    u32* row = ml_scratch(at, thread / 144) + ML_OPERANDS + 16 * (thread % 144);
    u32 x[16];
    UNROLL for (int i = 0; i < 16; i++) x[i] = row[i];
    forward(at, x, 16 + thread % 16);
    UNROLL for (int i = 0; i < 16; i++) row[i] = x[i];
}

// One row of the square of one entry of Az - c * t1 * 2^13, transformed back along that row.
KERNEL(ml_product) {
    u32* scratch = ml_scratch(at, thread / 64);
    u32 entry = thread / 16 % 4, row = thread % 16;
    const u32* operands = scratch + ML_OPERANDS + 16 * row;
    const u32* matrix = scratch + ML_MATRIX + 1024 * entry + 16 * row;
    u32 x[16];
    UNROLL for (int i = 0; i < 16; i++) {
        x[i] = montgomery(operands[256 * (4 + entry) + i], operands[256 * 8 + i]);
        UNROLL for (int j = 0; j < 4; j++) x[i] = reduce(x[i] + montgomery(matrix[256 * j + i], operands[256 * j + i]));
    }
    inverse(at, x, 32 - row);
    UNROLL for (int i = 0; i < 16; i++) scratch[ML_W + 256 * entry + 16 * row + i] = x[i];
}

// Finishes a column of w, and replaces it with its hinted high bits.
KERNEL(ml_round) {
    u32* scratch = ml_scratch(at, thread / 64);
    u32 first = 256 * (thread / 16 % 4) + thread % 16;
    u32 x[16];
    UNROLL for (int row = 0; row < 16; row++) x[row] = scratch[ML_W + first + 16 * row];
    inverse(at, x, 2);
    UNROLL for (int row = 0; row < 16; row++) {
        u32 index = first + 16 * row, r = montgomery(x[row], RESCALE), high = (r + GAMMA2 - 1) / (2 * GAMMA2);
        // Where the high bits wrap from 44 to 0, the low ones are never positive.
        if (scratch[ML_HINTS + index / 32] >> (index % 32) & 1) high += r > high * 2 * GAMMA2 ? 1 : 43;
        scratch[ML_W + index] = high % 44;
    }
}

// Word `index` of the digest, the high bits at six bits each, and SHAKE's padding.
INLINE u32 transcript_word(const u32* scratch, u32 index) {
    if (index < 16) return scratch[ML_MU + index];
    if (index >= 208) return index == 208 ? 0x1F : index == 237 ? 0x80000000u : 0;
    u32 start = 32 * (index - 16);
    u64 bits = 0;
    UNROLL for (int i = 0; i < 6; i++) bits |= (u64)scratch[ML_W + start / 6 + i] << (6 * i);
    return (u32)(bits >> (start % 6));
}

KERNEL(ml_verdict) {
    const u32* scratch = ml_scratch(at, thread);
    Sponge s = {};
    ROLLED for (u32 block = 0; block < 7; block++) {
        UNROLL for (int i = 0; i < 34; i++) add_word(s, i, transcript_word(scratch, 34 * block + i));
        permute(at, s);
    }
    bool holds = true;
    UNROLL for (int i = 0; i < 8; i++) holds &= word_of(s, i) == ml_record(at, thread)[ML_SIGNATURE + i];
    for (int i = 0; i <= 64; i++) holds &= scratch[ML_PASSED + i] == seal(at, thread, true);
    at.output[thread] = seal(at, thread, holds);
}
