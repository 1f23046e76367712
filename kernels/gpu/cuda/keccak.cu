// Keccak-f.

struct Sponge {
    u64 lanes[25];
};

// `index` must be a constant once loops are unrolled, or the state leaves the registers.
INLINE void add_word(Sponge& s, int index, u32 word) { s.lanes[index / 2] ^= (u64)word << (32 * (index % 2)); }

INLINE u32 word_of(const Sponge& s, int index) { return (u32)(s.lanes[index / 2] >> (32 * (index % 2))); }

INLINE u64 rotate_left(u64 lane, int bits) { return lane << bits | lane >> ((64 - bits) % 64); }

INLINE void permute(const Launch& at, Sponge& s, u32 rounds = 24) {
    u64* a = s.lanes;
    ROLLED for (u32 round = 24 - rounds; round < 24; round++) {
        u64 parity[5], b[25];
        UNROLL for (int x = 0; x < 5; x++) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        UNROLL for (int lane = 0; lane < 25; lane++) a[lane] ^= parity[(lane + 4) % 5] ^ rotate_left(parity[(lane + 1) % 5], 1);
        // Rho and pi follow one orbit from lane (1, 0), rotating by the triangular numbers.
        b[0] = a[0];
        int x = 1, y = 0;
        UNROLL for (int t = 0; t < 24; t++) {
            int from = x + 5 * y, next_y = (2 * x + 3 * y) % 5;
            x = y, y = next_y;
            b[x + 5 * y] = rotate_left(a[from], (t + 1) * (t + 2) / 2 % 64);
        }
        UNROLL for (int lane = 0; lane < 25; lane++) {
            int row = lane / 5 * 5;
            a[lane] = b[lane] ^ (~b[row + (lane + 1) % 5] & b[row + (lane + 2) % 5]);
        }
        add_word(s, 0, at.input[KECCAK_TABLE + 2 * round]);
        add_word(s, 1, at.input[KECCAK_TABLE + 2 * round + 1]);
    }
}
