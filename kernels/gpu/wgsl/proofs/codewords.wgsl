// The commitment's additive transform over GF(2^64), and its BLAKE3 tree.

@compute @workgroup_size(WORKGROUP)
fn repeat_message(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let copies = take_place();
    let records = take_planes();
    let width = take_word();
    let count = take_word();
    let word = thread % take_word();
    var value = 0u;
    if word / width < count { value = scratch[cell_of(records, word % width, word / width)]; }
    scratch[copies + thread] = value;
}

fn twiddle_of(basis: u32, block: u32) -> Lane {
    var twiddle = Lane();
    for (var bit = 0u; (block >> bit) != 0u; bit++) {
        if ((block >> bit) & 1u) == 1u { twiddle ^= Lane(input[basis + 2u * bit + 2u], input[basis + 2u * bit + 3u]); }
    }
    return twiddle;
}

@compute @workgroup_size(WORKGROUP)
fn butterflies(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let codeword = take_place();
    let width = take_word();
    let apart = width << take_word();
    let stages = take_word();
    let basis = take_word();
    let group = thread / apart;
    let own = codeword + 2u * (((group * apart) << stages) + thread % apart);
    for (var above = 0u; above < stages; above++) {
        let stage = stages - 1u - above;
        for (var pair = 0u; pair < (1u << (stages - 1u)); pair++) {
            let twiddle = twiddle_of(basis, (group << above) + (pair >> stage));
            let low = own + 2u * apart * (pair + ((pair >> stage) << stage));
            let high = low + 2u * (apart << stage);
            let product = multiply_limbs(Element(Three(scratch[high]), Three(scratch[high + 1u])), Element(twiddle.xxx, twiddle.yyy));
            scratch[low] ^= product.low.x;
            scratch[low + 1u] ^= product.high.x;
            scratch[high] ^= scratch[low];
            scratch[high + 1u] ^= scratch[low + 1u];
        }
    }
}

alias Four = vec4<u32>;

// BLAKE3's state as four rows, so that a step works on all four columns.
struct Square { a: Four, b: Four, c: Four, d: Four }

fn turned_right(words: Four, bits: u32) -> Four {
    return (words >> Four(bits)) | (words << Four(32u - bits));
}

fn half_step(s: Square, message: Four, first: u32, second: u32) -> Square {
    let a = s.a + s.b + message;
    let d = turned_right(s.d ^ a, first);
    return Square(a, turned_right(s.b ^ (s.c + d), second), s.c + d, d);
}

fn input_four(at: u32) -> Four {
    return Four(input[at], input[at + 1u], input[at + 2u], input[at + 3u]);
}

const CHUNK_START = 1u;
const CHUNK_END = 2u;
const ROOT = 8u;

@compute @workgroup_size(WORKGROUP)
fn blake3(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let digest = take_place() + 8u * thread;
    let messages = take_place();
    let words = take_word();
    // BLAKE3 starts from the same words as SHA-256.
    var s = Square(input_four(SHA_INITIAL), input_four(SHA_INITIAL + 4u), Four(), Four());
    for (var done = 0u; done < words; done += 16u) {
        let left = words - done;
        var m: array<u32, 16>;
        for (var i = 0u; i < 16u; i++) {
            m[i] = 0u;
            if i < left { m[i] = scratch[messages + thread * words + done + i]; }
        }
        s.c = input_four(SHA_INITIAL);
        s.d = Four(0u, 0u, min(64u, 4u * left), select(0u, CHUNK_START, done == 0u) | select(0u, CHUNK_END | ROOT, left <= 16u));
        for (var round = 0u; round < 7u; round++) {
            s = half_step(half_step(s, Four(m[0], m[2], m[4], m[6]), 16u, 12u), Four(m[1], m[3], m[5], m[7]), 8u, 7u);
            s = Square(s.a, s.b.yzwx, s.c.zwxy, s.d.wxyz);
            s = half_step(half_step(s, Four(m[8], m[10], m[12], m[14]), 16u, 12u), Four(m[9], m[11], m[13], m[15]), 8u, 7u);
            s = Square(s.a, s.b.wxyz, s.c.zwxy, s.d.yzwx);
            m = array(m[2], m[6], m[3], m[10], m[7], m[0], m[4], m[13], m[1], m[11], m[12], m[5], m[9], m[14], m[15], m[8]);
        }
        s.a ^= s.c;
        s.b ^= s.d;
    }
    for (var i = 0u; i < 4u; i++) {
        scratch[digest + i] = s.a[i];
        scratch[digest + 4u + i] = s.b[i];
    }
}
