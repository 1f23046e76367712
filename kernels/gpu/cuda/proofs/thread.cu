// What the passes need of a thread, and of Keccak-f. This file, bits.cu and tables.cu are within `Thread`.

METHOD u32 min(u32 a, u32 b) { return a < b ? a : b; }
METHOD Element input_element(u32 at) { return load_element(input + at); }
METHOD Element element_at(u32 at, u32 stride) { return gather_element(scratch + at, stride); }
METHOD void write_element(u32 at, u32 stride, Element element) { scatter_element(scratch + at, stride, element); }

METHOD array<u32, 50> permuted(array<u32, 50> state, u32 rounds) {
    Sponge sponge;
    UNROLL for (int lane = 0; lane < 25; lane++) sponge.lanes[lane] = joined(state[2 * lane], state[2 * lane + 1]);
    permute(*this, sponge, rounds);
    UNROLL for (int i = 0; i < 50; i++) state[i] = word_of(sponge, i);
    return state;
}
