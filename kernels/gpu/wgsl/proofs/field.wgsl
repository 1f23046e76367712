// GF(2^64) and GF(2^192). A value is three of GF(2^64) side by side, which are an element's limbs.

alias Three = vec3<u32>;

struct Element { low: Three, high: Three }

// Three carry-less products, not yet reduced.
struct Wide { low: Element, high: Element }

fn add(a: Element, b: Element) -> Element {
    return Element(a.low ^ b.low, a.high ^ b.high);
}

// Integer products of every third of 16 bits. At most six terms meet in a place, so no carry reaches the next one kept.
fn carryless_16(a: Three, b: Three) -> Three {
    let a0 = a & Three(0x9249u);
    let a1 = a & Three(0x2492u);
    let a2 = a & Three(0x4924u);
    let b0 = b & Three(0x9249u);
    let b1 = b & Three(0x2492u);
    let b2 = b & Three(0x4924u);
    return (((a0 * b0) ^ (a1 * b2) ^ (a2 * b1)) & Three(0x49249249u))
         | (((a0 * b1) ^ (a1 * b0) ^ (a2 * b2)) & Three(0x92492492u))
         | (((a0 * b2) ^ (a1 * b1) ^ (a2 * b0)) & Three(0x24924924u));
}

fn carryless_32(a: Three, b: Three) -> Element {
    let half = Three(16u);
    let low = carryless_16(a, b);
    let high = carryless_16(a >> half, b >> half);
    let middle = carryless_16(a ^ (a >> half), b ^ (b >> half)) ^ low ^ high;
    return Element(low ^ (middle << half), high ^ (middle >> half));
}

fn carryless(a: Element, b: Element) -> Wide {
    let low = carryless_32(a.low, b.low);
    let high = carryless_32(a.high, b.high);
    let middle = add(carryless_32(a.low ^ a.high, b.low ^ b.high), add(low, high));
    return Wide(Element(low.low, low.high ^ middle.low), Element(high.low ^ middle.high, high.high));
}

// The products of the limbs, each in GF(2^64).
fn multiply_limbs(a: Element, b: Element) -> Element {
    let product = carryless(a, b);
    let top = product.high.high;
    let bottom = product.high.low ^ (top >> Three(29u)) ^ (top >> Three(28u));
    let carried = (bottom >> Three(31u)) ^ (bottom >> Three(29u)) ^ (bottom >> Three(28u));
    return add(product.low, Element(times_modulus(bottom), times_modulus(top) ^ carried));
}

fn times_modulus(word: Three) -> Three {
    return word ^ (word << Three(1u)) ^ (word << Three(3u)) ^ (word << Three(4u));
}

// From Karatsuba's products of each limb, and of each limb plus the next.
fn combine(own: Three, with_next: Three) -> Three {
    return Three(own.x ^ own.y ^ own.z ^ with_next.y, own.x ^ with_next.x ^ with_next.y, own.x ^ own.y ^ with_next.z);
}

fn multiply(a: Element, b: Element) -> Element {
    let own = multiply_limbs(a, b);
    let with_next = multiply_limbs(add(a, Element(a.low.yzx, a.high.yzx)), add(b, Element(b.low.yzx, b.high.yzx)));
    return Element(combine(own.low, with_next.low), combine(own.high, with_next.high));
}

fn between(low: Element, high: Element, challenge: Element) -> Element {
    return add(low, multiply(add(low, high), challenge));
}

// Nothing is gained here by reducing late.
alias ProductSum = Element;

fn add_product(sum: ProductSum, a: Element, b: Element) -> ProductSum {
    return add(sum, multiply(a, b));
}

fn reduced(sum: ProductSum) -> Element {
    return sum;
}

fn lane_of(low: u32, high: u32) -> Lane {
    return Lane(low, high);
}

fn half_of(lane: Lane, side: u32) -> u32 {
    return lane[side];
}

fn scaled(element: Element, factor: Lane) -> Element {
    return multiply_limbs(element, Element(Three(factor.x), Three(factor.y)));
}

fn masked(element: Element, mask: u32) -> Element {
    return Element(element.low & Three(mask), element.high & Three(mask));
}

fn element_of(words: array<u32, 6>) -> Element {
    return Element(Three(words[0], words[2], words[4]), Three(words[1], words[3], words[5]));
}

fn input_element(at: u32) -> Element {
    return Element(Three(input[at], input[at + 2u], input[at + 4u]), Three(input[at + 1u], input[at + 3u], input[at + 5u]));
}

// The element in scratch whose words are `stride` apart.
fn element_at(at: u32, stride: u32) -> Element {
    let low = Three(scratch[at], scratch[at + 2u * stride], scratch[at + 4u * stride]);
    return Element(low, Three(scratch[at + stride], scratch[at + 3u * stride], scratch[at + 5u * stride]));
}

fn write_element(at: u32, stride: u32, element: Element) {
    for (var limb = 0u; limb < 3u; limb++) {
        scratch[at + 2u * limb * stride] = element.low[limb];
        scratch[at + (2u * limb + 1u) * stride] = element.high[limb];
    }
}
