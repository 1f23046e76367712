// ML-DSA-44 verification in seven passes. Its layout is in src/kernels/signatures.rs.
//
// A polynomial is a 16 x 16 square. Four layers of its transform run down each column and four along each row, with a
// thread for each, so a transform crosses memory twice. Residues are always below Q.

const Q = 8380417u;
const GAMMA1 = 1u << 17u;
const GAMMA2 = (Q - 1u) / 88u;
const BETA = 78u;
const TAU = 39u;
const OMEGA = 80u;
const Q_INVERSE = 58728449u; // modulo 2^32
const RESCALE = 41978u; // 2^64 / 256 modulo Q

// One row or column.
var<private> x: array<u32, 16>;

fn reduce(a: u32) -> u32 {
    return min(a, a - Q);
}

// The high word of a product whose second factor is below 2^24.
fn high_word(a: u32, b: u32) -> u32 {
    let middle = (a >> 16u) * (b & 0xFFFFu) + (((a & 0xFFFFu) * (b & 0xFFFFu)) >> 16u);
    return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (((middle & 0xFFFFu) + (a & 0xFFFFu) * (b >> 16u)) >> 16u);
}

// a * b / 2^32 modulo Q.
fn montgomery(a: u32, b: u32) -> u32 {
    return reduce(Q + high_word(a, b) - high_word(a * b * Q_INVERSE, Q));
}

// Four layers of the transform, from the twiddle numbered `root` down.
fn forward(root: u32) {
    for (var layer = 0u; layer < 4u; layer++) {
        for (var pair = 0u; pair < 8u; pair++) {
            let gap = 8u >> layer;
            let block = pair >> (3u - layer);
            let i = gap * block + pair;
            let turned = montgomery(x[i + gap], input[ZETA_TABLE + (root << layer) + block]);
            x[i + gap] = reduce(Q + x[i] - turned);
            x[i] = reduce(x[i] + turned);
        }
    }
}

// Undoes four layers, but for their scale. The inverse twiddles are the forward ones, negated, counted back from `top`.
fn backward(top: u32) {
    for (var undone = 0u; undone < 4u; undone++) {
        for (var pair = 0u; pair < 8u; pair++) {
            let gap = 1u << undone;
            let block = pair >> undone;
            let i = gap * block + pair;
            let difference = Q + x[i + gap] - x[i];
            x[i] = reduce(x[i] + x[i + gap]);
            x[i + gap] = montgomery(difference, input[ZETA_TABLE + (top << (3u - undone)) - 1u - block]);
        }
    }
}

// The `count` bits of `high` and `low` from bit `start % 32` on.
fn bits_of(low: u32, high: u32, start: u32, count: u32) -> u32 {
    return ((low >> (start % 32u)) | ((high << 1u) << (31u - start % 32u))) & ((1u << count) - 1u);
}

fn field(words: u32, index: u32, count: u32) -> u32 {
    let start = index * count;
    return bits_of(input[words + start / 32u], input[words + start / 32u + 1u], start, count);
}

fn squeezed_field(start: u32, count: u32) -> u32 {
    return bits_of(sponge[start / 32u], sponge[start / 32u + 1u], start, count);
}

// One entry of A.
@compute @workgroup_size(WORKGROUP)
fn ml_matrix(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 16u;
    let entry = id.x % 16u;
    clear_sponge();
    for (var i = 0u; i < 8u; i++) { sponge[i] = input[RECORDS + ML_RECORD * item + ML_KEY + i]; }
    sponge[8] = (entry % 4u) | ((entry / 4u) << 8u) | (0x1Fu << 16u);
    sponge[41] = 0x80000000u;
    for (var kept = 0u; kept < 256u;) {
        permute();
        for (var candidate = 0u; candidate < 56u; candidate++) {
            let residue = squeezed_field(24u * candidate, 23u);
            if residue < Q && kept < 256u {
                scratch[ML_SCRATCH * item + ML_MATRIX + 256u * entry + kept] = residue;
                kept++;
            }
        }
    }
}

// Writes the hints as a bitmap, and returns whether they are in their one allowed encoding.
fn decode_hints(encoded: u32, bitmap: u32) -> bool {
    for (var i = 0u; i < 32u; i++) { scratch[bitmap + i] = 0u; }
    var next = 0u;
    for (var row = 0u; row < 4u; row++) {
        let end = field(encoded, OMEGA + row, 8u);
        if end < next || end > OMEGA { return false; }
        for (var least = 0u; next < end; next++) {
            let place = field(encoded, next, 8u);
            if place < least { return false; }
            scratch[bitmap + 8u * row + place / 32u] |= 1u << (place % 32u);
            least = place + 1u;
        }
    }
    for (; next < OMEGA; next++) {
        if field(encoded, next, 8u) != 0u { return false; }
    }
    return true;
}

// The message's digest, the challenge and the hints.
@compute @workgroup_size(WORKGROUP)
fn ml_challenge(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let record = RECORDS + ML_RECORD * id.x;
    let own = ML_SCRATCH * id.x;
    clear_sponge();
    absorb(record + ML_KEY, 10u);
    for (var i = 16u; i < 50u; i++) { sponge[i] = 0u; }
    absorb(input[record], input[record + 1u]);
    for (var i = 0u; i < 16u; i++) { scratch[own + ML_MU + i] = sponge[i]; }

    clear_sponge();
    for (var i = 0u; i < 8u; i++) { sponge[i] = input[record + ML_SIGNATURE + i]; }
    sponge[8] = 0x1Fu;
    sponge[33] = 0x80000000u;
    let c = own + ML_OPERANDS + 256u * 8u;
    for (var i = 0u; i < 256u; i++) { scratch[c + i] = 0u; }
    var signs = Lane();
    var next = 8u;
    for (var last = 256u - TAU; last < 256u; next = 0u) {
        permute();
        if next > 0u { signs = load_lane(0u); }
        for (; next < 136u && last < 256u; next++) {
            let place = squeezed_field(8u * next, 8u);
            if place > last { continue; }
            scratch[c + last] = scratch[c + place];
            scratch[c + place] = select(1u, Q - 1u, (signs.x & 1u) == 1u);
            signs = turn(signs, 63u);
            last++;
        }
    }
    scratch[own + ML_PASSED + 64u] = seal(id.x, decode_hints(record + ML_SIGNATURE + 8u + 4u * 144u, own + ML_HINTS));
}

// Decodes a column of one operand, z, then -t1 * 2^13, then c, and starts its transform.
@compute @workgroup_size(WORKGROUP)
fn ml_columns(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 144u;
    let operand = id.x / 16u % 9u;
    let column = id.x % 16u;
    let record = RECORDS + ML_RECORD * item;
    let poly = ML_SCRATCH * item + ML_OPERANDS + 256u * operand;
    var small = true;
    for (var row = 0u; row < 16u; row++) {
        let index = 16u * row + column;
        if operand < 4u {
            let packed = field(record + ML_SIGNATURE + 8u, 256u * operand + index, 18u);
            small = small && packed > BETA && packed < 2u * GAMMA1 - BETA;
            x[row] = reduce(Q + GAMMA1 - packed);
        } else if operand < 8u {
            x[row] = reduce(Q - (field(record + ML_KEY + 8u, 256u * (operand - 4u) + index, 10u) << 13u));
        } else {
            x[row] = scratch[poly + index];
        }
    }
    if operand < 4u { scratch[ML_SCRATCH * item + ML_PASSED + 16u * operand + column] = seal(item, small); }
    forward(1u);
    for (var row = 0u; row < 16u; row++) { scratch[poly + 16u * row + column] = x[row]; }
}

@compute @workgroup_size(WORKGROUP)
fn ml_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let row = ML_SCRATCH * (id.x / 144u) + ML_OPERANDS + 16u * (id.x % 144u);
    for (var i = 0u; i < 16u; i++) { x[i] = scratch[row + i]; }
    forward(16u + id.x % 16u);
    for (var i = 0u; i < 16u; i++) { scratch[row + i] = x[i]; }
}

// One row of the square of one entry of Az - c * t1 * 2^13, transformed back along that row.
@compute @workgroup_size(WORKGROUP)
fn ml_product(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let entry = id.x / 16u % 4u;
    let row = ML_SCRATCH * (id.x / 64u) + 16u * (id.x % 16u);
    for (var i = 0u; i < 16u; i++) {
        let operands = row + ML_OPERANDS + i;
        var sum = montgomery(scratch[operands + 256u * (4u + entry)], scratch[operands + 256u * 8u]);
        for (var j = 0u; j < 4u; j++) {
            sum = reduce(sum + montgomery(scratch[row + ML_MATRIX + 256u * (4u * entry + j) + i], scratch[operands + 256u * j]));
        }
        x[i] = sum;
    }
    backward(32u - id.x % 16u);
    for (var i = 0u; i < 16u; i++) { scratch[row + ML_W + 256u * entry + i] = x[i]; }
}

// Finishes a column of w, and replaces it with its hinted high bits.
@compute @workgroup_size(WORKGROUP)
fn ml_round(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let own = ML_SCRATCH * (id.x / 64u);
    let first = 256u * (id.x / 16u % 4u) + id.x % 16u;
    for (var row = 0u; row < 16u; row++) { x[row] = scratch[own + ML_W + first + 16u * row]; }
    backward(2u);
    for (var row = 0u; row < 16u; row++) {
        let index = first + 16u * row;
        let r = montgomery(x[row], RESCALE);
        var high = (r + GAMMA2 - 1u) / (2u * GAMMA2);
        // Where the high bits wrap from 44 to 0, the low ones are never positive.
        if ((scratch[own + ML_HINTS + index / 32u] >> (index % 32u)) & 1u) == 1u { high += select(43u, 1u, r > high * 2u * GAMMA2); }
        scratch[own + ML_W + index] = high % 44u;
    }
}

// Word `index` of the digest, the high bits at six bits each, and SHAKE's padding.
fn transcript_word(own: u32, index: u32) -> u32 {
    if index < 16u { return scratch[own + ML_MU + index]; }
    if index >= 208u { return select(select(0u, 0x80000000u, index == 237u), 0x1Fu, index == 208u); }
    let start = 32u * (index - 16u);
    let first = own + ML_W + start / 6u;
    var word = scratch[first] >> (start % 6u);
    for (var i = 1u; i < 6u; i++) { word |= scratch[first + i] << (6u * i - start % 6u); }
    return word;
}

@compute @workgroup_size(WORKGROUP)
fn ml_verdict(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let own = ML_SCRATCH * id.x;
    clear_sponge();
    for (var block = 0u; block < 7u; block++) {
        for (var i = 0u; i < 34u; i++) { sponge[i] ^= transcript_word(own, 34u * block + i); }
        permute();
    }
    var differ = 0u;
    for (var i = 0u; i < 8u; i++) { differ |= sponge[i] ^ input[RECORDS + ML_RECORD * id.x + ML_SIGNATURE + i]; }
    for (var i = 0u; i <= 64u; i++) { differ |= scratch[own + ML_PASSED + i] ^ seal(id.x, true); }
    output[id.x] = seal(id.x, differ == 0u);
}
