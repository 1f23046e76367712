// ML-DSA-44's hash of the key and w1, in seven passes. Its layout is in src/kernels/signatures.rs.
//
// A polynomial is a 16 x 16 square. Four layers of its transform run down each column and four along each row, with a
// thread for each, so a transform crosses memory twice. Residues are always below Q.

const Q = 8380417u;
const GAMMA1 = 1u << 17u;
const GAMMA2 = (Q - 1u) / 88u;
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

// Which pass has written a word of scratch.
const MATRIX = 0u;
const COLUMNS = 1u;
const ROWS = 2u;
const PRODUCT = 3u;
const ROUND = 4u;

// A word of one signature's scratch, which is concealed.
fn read_own(item: u32, writer: u32, word: u32) -> u32 {
    return reveal(scratch[ML_SCRATCH * item + word], stage_mask(mask_of(item), writer));
}

fn write_own(item: u32, writer: u32, word: u32, value: u32) {
    scratch[ML_SCRATCH * item + word] = conceal(value, stage_mask(mask_of(item), writer));
}

// The key's hash, tr.
@compute @workgroup_size(WORKGROUP)
fn ml_key(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    clear_sponge();
    for (var word = 0u; word < ML_KEY_WORDS; word++) {
        sponge[word % 34u] ^= input[RECORDS + ML_RECORD * id.x + ML_KEY + word];
        if word % 34u == 33u { permute(); }
    }
    sponge[ML_KEY_WORDS % 34u] ^= 0x1Fu;
    sponge[33] ^= 0x80000000u;
    permute();
    for (var i = 0u; i < 16u; i++) { output[(ML_RESULT + 1u) * id.x + i] = conceal(sponge[i], mask_of(id.x)); }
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
                write_own(item, MATRIX, ML_MATRIX + 16u * kept + entry, residue);
                kept++;
            }
        }
    }
}

// Decodes a column of one operand, z, then -t1 * 2^13, then c, and starts its transform.
@compute @workgroup_size(WORKGROUP)
fn ml_columns(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 144u;
    let operand = id.x / 16u % 9u;
    let column = id.x % 16u;
    let record = RECORDS + ML_RECORD * item;
    for (var row = 0u; row < 16u; row++) {
        let index = 16u * row + column;
        if operand < 4u {
            x[row] = reduce(Q + GAMMA1 - field(record + ML_RESPONSE, 256u * operand + index, 18u));
        } else if operand < 8u {
            x[row] = reduce(Q - (field(record + ML_KEY + 8u, 256u * (operand - 4u) + index, 10u) << 13u));
        } else {
            x[row] = reduce(Q + (field(record + ML_CHALLENGE, index, 8u) ^ 128u) - 128u);
        }
    }
    forward(1u);
    for (var row = 0u; row < 16u; row++) { write_own(item, COLUMNS, ML_OPERANDS + 256u * operand + 16u * row + column, x[row]); }
}

@compute @workgroup_size(WORKGROUP)
fn ml_rows(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 144u;
    let first = ML_OPERANDS + 16u * (id.x % 144u);
    for (var i = 0u; i < 16u; i++) { x[i] = read_own(item, COLUMNS, first + i); }
    forward(16u + id.x % 16u);
    for (var i = 0u; i < 16u; i++) { write_own(item, ROWS, first + i, x[i]); }
}

// One row of the square of one entry of Az - c * t1 * 2^13, transformed back along that row.
@compute @workgroup_size(WORKGROUP)
fn ml_product(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 64u;
    let entry = id.x % 4u;
    let row = id.x / 4u % 16u;
    for (var i = 0u; i < 16u; i++) {
        let operands = ML_OPERANDS + 16u * row + i;
        var sum = montgomery(read_own(item, ROWS, operands + 256u * (4u + entry)), read_own(item, ROWS, operands + 256u * 8u));
        for (var j = 0u; j < 4u; j++) {
            let a = read_own(item, MATRIX, ML_MATRIX + 16u * (16u * row + i) + 4u * entry + j);
            sum = reduce(sum + montgomery(a, read_own(item, ROWS, operands + 256u * j)));
        }
        x[i] = sum;
    }
    backward(32u - row);
    for (var i = 0u; i < 16u; i++) { write_own(item, PRODUCT, ML_W + 256u * entry + 16u * row + i, x[i]); }
}

// Finishes a column of w, and replaces it with its hinted high bits.
@compute @workgroup_size(WORKGROUP)
fn ml_round(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / 64u;
    let first = 256u * (id.x / 16u % 4u) + id.x % 16u;
    for (var row = 0u; row < 16u; row++) { x[row] = read_own(item, PRODUCT, ML_W + first + 16u * row); }
    backward(2u);
    for (var row = 0u; row < 16u; row++) {
        let index = first + 16u * row;
        let r = montgomery(x[row], RESCALE);
        var high = (r + GAMMA2 - 1u) / (2u * GAMMA2);
        // Where the high bits wrap from 44 to 0, the low ones are never positive.
        if field(RECORDS + ML_RECORD * item + ML_HINTS, index, 1u) == 1u { high += select(43u, 1u, r > high * 2u * GAMMA2); }
        write_own(item, ROUND, ML_W + index, high % 44u);
    }
}

// One word of the high bits, at six bits each.
@compute @workgroup_size(WORKGROUP)
fn ml_encode(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.threads { return; }
    let item = id.x / ML_W1;
    let start = 32u * (id.x % ML_W1);
    var word = 0u;
    // What a damaged coefficient has above its six bits must reach the result too.
    var excess = 0u;
    for (var i = 0u; i < 6u; i++) {
        let high = read_own(item, ROUND, ML_W + start / 6u + i);
        word |= select((high & 63u) << (6u * i - start % 6u), (high & 63u) >> (start % 6u), i == 0u);
        excess |= high >> 6u;
    }
    let result = (ML_RESULT + 1u) * item + 16u;
    output[result + id.x % ML_W1] = conceal(word ^ excess, mask_of(item));
    if start == 0u { output[result + ML_W1] = mask_of(item); }
}
