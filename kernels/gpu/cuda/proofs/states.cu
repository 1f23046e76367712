// One Keccak state for each row: stepped backwards. src/proofs/bits.rs calls these.

INLINE Sponge load_state(Planes states, u32 row) {
    Sponge s;
    UNROLL for (int lane = 0; lane < 25; lane++) {
        s.lanes[lane] = joined(*cell_of(states, 2 * lane, row), *cell_of(states, 2 * lane + 1, row));
    }
    return s;
}

INLINE void store_state(Planes states, u32 row, const Sponge& s) {
    UNROLL for (int i = 0; i < 50; i++) *cell_of(states, i, row) = word_of(s, i);
}

// Undoes iota, whose constant is the arguments, and then chi: in the low or high words of five lanes.
KERNEL(undo_chi) {
    Arguments from = arguments(at);
    Planes states = take_planes(from);
    u32 rows = states.stride, half = thread / rows % 2, y = thread / rows / 2, row = thread % rows, a[5];
    u32 low = take_word(from), high = take_word(from);
    UNROLL for (int x = 0; x < 5; x++) a[x] = *cell_of(states, 2 * (5 * y + x) + half, row);
    if (y == 0) a[0] ^= half ? high : low;
    UNROLL for (int x = 0; x < 5; x++) {
        *cell_of(states, 2 * (5 * y + x) + half, row) = a[x] ^ (~a[(x + 1) % 5] & (a[(x + 2) % 5] ^ (~a[(x + 3) % 5] & a[(x + 4) % 5])));
    }
}

// Undoes pi, rho and theta, as `undo_linear` in kernels/src/keccak/permutation.rs explains.
KERNEL(undo_linear) {
    Arguments from = arguments(at);
    Planes states = take_planes(from);
    Sponge b = load_state(states, thread), s = b;
    u64 *a = s.lanes, parity[5];
    int x = 1, y = 0;
    UNROLL for (int t = 0; t < 24; t++) {
        int lane = x + 5 * y, next_y = (2 * x + 3 * y) % 5;
        x = y, y = next_y;
        a[lane] = rotate_left(b.lanes[x + 5 * y], 64 - (t + 1) * (t + 2) / 2 % 64);
    }
    UNROLL for (int x = 0; x < 5; x++) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    UNROLL for (int log = 0; log < 8; log++) {
        if (log == 6) continue;
        u64 old[5] = {parity[0], parity[1], parity[2], parity[3], parity[4]};
        int across = (1 << log) % 5, along = (1 << log) % 64;
        UNROLL for (int x = 0; x < 5; x++) parity[x] ^= old[(x + 5 - across) % 5] ^ rotate_left(old[(x + across) % 5], along);
    }
    UNROLL for (int lane = 0; lane < 25; lane++) a[lane] ^= parity[(lane + 4) % 5] ^ rotate_left(parity[(lane + 1) % 5], 1);
    store_state(states, thread, s);
}
