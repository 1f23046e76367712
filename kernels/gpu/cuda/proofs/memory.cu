// A pass's arguments, and the passes that only move words. src/proofs/launch.rs writes the arguments.

// Records in scratch, with an array for each of their words, so that neighbouring threads read neighbouring words.
struct Planes {
    u32* start;
    u64 stride;
};

INLINE u32* cell_of(Planes planes, u32 plane, u32 entry) { return planes.start + plane * planes.stride + entry; }

// `eq(point, ·)`, as a table for the low bits of an index and one for the rest.
struct Eq {
    u32 low_bits;
    const u32 *low, *high;
};

INLINE Element eq_at(Eq eq, u32 index) {
    return load_element(eq.low + 6 * (index & ((1u << eq.low_bits) - 1))) * load_element(eq.high + 6 * (index >> eq.low_bits));
}

// Each argument is taken in a statement of its own, since C++ does not order those of a call.
struct Arguments {
    const Launch& at;
    const u32* next;
};

INLINE Arguments arguments(const Launch& at) { return {at, at.input + at.params.step}; }
INLINE u32 take_word(Arguments& from) { return *from.next++; }
INLINE const u32* take_words(Arguments& from) { return from.at.input + take_word(from); }
INLINE u32* take_place(Arguments& from) { return from.at.scratch + (u64)LINE * take_word(from); }
INLINE Planes take_planes(Arguments& from) { return {take_place(from), take_word(from)}; }
INLINE Eq take_eq(Arguments& from) { return {take_word(from), take_words(from), take_words(from)}; }

KERNEL(clear) {
    Arguments from = arguments(at);
    store<4>(take_place(from) + 4 * (u64)thread, {});
}

KERNEL(clear_output) { at.output[thread] = 0; }

// One word of some records in the input.
KERNEL(store_records) {
    Arguments from = arguments(at);
    Planes to = take_planes(from);
    u32 first = take_word(from), width = take_word(from), count = take_word(from);
    *cell_of(to, thread / count, first + thread % count) = take_words(from)[thread % count * width + thread / count];
}

// One word of output, from wherever the input says.
KERNEL(fetch) {
    Arguments from = arguments(at);
    const u32* place = take_words(from) + 2 * thread;
    at.output[thread] = at.scratch[joined(place[0], place[1])];
}

// Adds up every word that is a multiple of the thread count after this one. The last of such passes writes the output.
KERNEL(add_up) {
    Arguments from = arguments(at);
    u32* words = take_place(from);
    u32 count = take_word(from), last = take_word(from), sum = 0;
    for (u32 index = thread; index < count; index += at.params.threads) sum ^= words[index];
    (last ? at.output : words)[thread] = sum;
}
