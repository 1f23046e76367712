// GF(2^64) and GF(2^192), as kernels/src/binary/field.rs defines them, with no carry-less instruction.

// A carry-less product, not yet reduced.
struct Wide {
    u64 low, high;
};

struct Element {
    u64 limbs[3];
};

INLINE Wide operator^(Wide a, Wide b) { return {a.low ^ b.low, a.high ^ b.high}; }

INLINE Element operator^(Element a, Element b) {
    return {{a.limbs[0] ^ b.limbs[0], a.limbs[1] ^ b.limbs[1], a.limbs[2] ^ b.limbs[2]}};
}

INLINE u64 joined(u32 low, u32 high) { return (u64)high << 32 | low; }

INLINE u32 word_of(const Element& element, int index) { return (u32)(element.limbs[index / 2] >> (32 * (index % 2))); }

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

INLINE Wide carryless(u64 a, u64 b) {
    u64 low = carryless((u32)a, (u32)b), high = carryless((u32)(a >> 32), (u32)(b >> 32));
    u64 middle = carryless((u32)(a ^ a >> 32), (u32)(b ^ b >> 32)) ^ low ^ high;
    return {low ^ middle << 32, high ^ middle >> 32};
}

INLINE u64 reduced(Wide product) {
    u64 high = product.high ^ product.high >> 61 ^ product.high >> 60;
    return product.low ^ high ^ high << 1 ^ high << 3 ^ high << 4;
}

// A sum of products, reduced only when it is complete.
struct ProductSum {
    Wide limbs[3];
};

INLINE void add_product(ProductSum& sum, Element left, Element right) {
    const u64 *a = left.limbs, *b = right.limbs;
    Wide p0 = carryless(a[0], b[0]), p1 = carryless(a[1], b[1]), p12 = carryless(a[1] ^ a[2], b[1] ^ b[2]);
    sum.limbs[0] = sum.limbs[0] ^ p0 ^ p1 ^ p12 ^ carryless(a[2], b[2]);
    sum.limbs[1] = sum.limbs[1] ^ p0 ^ p12 ^ carryless(a[0] ^ a[1], b[0] ^ b[1]);
    sum.limbs[2] = sum.limbs[2] ^ p0 ^ p1 ^ carryless(a[0] ^ a[2], b[0] ^ b[2]);
}

INLINE Element reduced(const ProductSum& sum) { return {{reduced(sum.limbs[0]), reduced(sum.limbs[1]), reduced(sum.limbs[2])}}; }

INLINE Element operator*(Element left, Element right) {
    ProductSum product = {};
    add_product(product, left, right);
    return reduced(product);
}

// The element whose words are `stride` apart.
INLINE Element element_at(const u32* words, u64 stride) {
    Element element;
    UNROLL for (int i = 0; i < 3; i++) element.limbs[i] = joined(words[2 * i * stride], words[(2 * i + 1) * stride]);
    return element;
}

INLINE void write_element(u32* words, u64 stride, Element element) {
    UNROLL for (int i = 0; i < 6; i++) words[i * stride] = word_of(element, i);
}
