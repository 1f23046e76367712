// GF(2^64) and GF(2^192), as kernels/src/binary/field.rs defines them.

// A carry-less product, not yet reduced.
struct Wide {
    u64 low, high;
};

struct Element {
    u64 limbs[3];
};

INLINE Wide operator^(Wide a, Wide b) { return {a.low ^ b.low, a.high ^ b.high}; }

INLINE Element add(Element a, Element b) {
    return {{a.limbs[0] ^ b.limbs[0], a.limbs[1] ^ b.limbs[1], a.limbs[2] ^ b.limbs[2]}};
}

INLINE u64 joined(u32 low, u32 high) { return (u64)high << 32 | low; }

INLINE u32 word_of(const Element& element, int index) { return (u32)(element.limbs[index / 2] >> (32 * (index % 2))); }

// The instruction is new in CUDA 13.3. Every GPU that can prove has it.
#if defined(__CUDACC__) && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1303

// Products then take so little time that a kernel of them waits for memory, and needs a second workgroup to hide that.
#define BOUND_BY_MEMORY RESIDENT(2)

INLINE void add_carryless(Wide& sum, u64 a, u64 b) {
    asm("clmad.lo.u64 %0, %1, %2, %0;" : "+l"(sum.low) : "l"(a), "l"(b));
    asm("clmad.hi.u64 %0, %1, %2, %0;" : "+l"(sum.high) : "l"(a), "l"(b));
}

#else

#define BOUND_BY_MEMORY

// Integer products of every fourth bit. At most eight terms meet in a place, so no carry reaches the next one kept.
INLINE u64 carryless(u32 a, u32 b) {
    const u32 fourths = 0x11111111u;
    u64 product = 0;
    UNROLL for (int place = 0; place < 4; place++) {
        u64 sum = 0;
        UNROLL for (int i = 0; i < 4; i++) sum ^= long_product(a & fourths << i, b & fourths << ((place + 4 - i) % 4));
        product |= sum & joined(fourths, fourths) << place;
    }
    return product;
}

// A round of a sumcheck has some fifty of these, and would spill registers if they were inlined.
CALLED Wide carryless(u64 a, u64 b) {
    u64 low = carryless((u32)a, (u32)b), high = carryless((u32)(a >> 32), (u32)(b >> 32));
    u64 middle = carryless((u32)(a ^ a >> 32), (u32)(b ^ b >> 32)) ^ low ^ high;
    return {low ^ middle << 32, high ^ middle >> 32};
}

INLINE void add_carryless(Wide& sum, u64 a, u64 b) { sum = sum ^ carryless(a, b); }

#endif

INLINE u64 reduced(Wide product) {
    u64 high = product.high ^ product.high >> 61 ^ product.high >> 60;
    return product.low ^ high ^ high << 1 ^ high << 3 ^ high << 4;
}

// A sum of products, reduced only when it is complete: Karatsuba's product of each limb, and of each limb plus the next.
struct ProductSum {
    Wide own[3], with_next[3];
};

INLINE ProductSum add_product(ProductSum sum, Element left, Element right) {
    const u64 *a = left.limbs, *b = right.limbs;
    UNROLL for (int i = 0; i < 3; i++) {
        add_carryless(sum.own[i], a[i], b[i]);
        add_carryless(sum.with_next[i], a[i] ^ a[(i + 1) % 3], b[i] ^ b[(i + 1) % 3]);
    }
    return sum;
}

INLINE Element reduced(const ProductSum& sum) {
    const Wide *own = sum.own, *with_next = sum.with_next;
    return {{reduced(own[0] ^ own[1] ^ own[2] ^ with_next[1]), reduced(own[0] ^ with_next[0] ^ with_next[1]),
             reduced(own[0] ^ own[1] ^ with_next[2])}};
}

INLINE Element multiply(Element left, Element right) { return reduced(add_product({}, left, right)); }

// Each limb times one element of GF(2^64).
INLINE Element scaled(Element element, u64 factor) {
    UNROLL for (int i = 0; i < 3; i++) {
        Wide product = {};
        add_carryless(product, element.limbs[i], factor);
        element.limbs[i] = reduced(product);
    }
    return element;
}

INLINE Element masked(Element element, u32 mask) {
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] &= joined(mask, mask);
    return element;
}

// The value at `challenge` of the line through two elements.
INLINE Element between(Element low, Element high, Element challenge) { return add(low, multiply(add(low, high), challenge)); }

// The element whose words are `stride` apart.
INLINE Element gather_element(const u32* words, u32 stride) {
    Element element;
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] = joined(words[2 * i * stride], words[(2 * i + 1) * stride]);
    return element;
}

// The element at an even word.
INLINE Element load_element(const u32* words) {
    Element element;
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] = joined(load<2>(words + 2 * i).at[0], load<2>(words + 2 * i).at[1]);
    return element;
}

INLINE void scatter_element(u32* words, u32 stride, Element element) {
    UNROLL for (int i = 0; i < 6; i++) words[i * stride] = word_of(element, i);
}
