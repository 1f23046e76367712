//! The layout of the three buffers, in words. The kernels' source is given these constants under the same names.

use std::sync::LazyLock;

use proofhouse_kernels::{keccak, ml_dsa, sha256};

macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: usize = $value;)*
        pub const CONSTANTS: &[(&str, usize)] = &[$((stringify!($name), $name)),*];
    };
}

pub(crate) use shared;

shared! {
    /// The words of a digest and its seal.
    SEALED = 9;
    /// The odd multiplier that `conceal` scrambles a word with, and its inverse modulo 2³².
    MIXER = 0x9E37_79B1;
    MIXER_INVERSE = 0x0E8B_2F51;

    // Every input starts with the tables, then has a record for each item, then whatever varies in length.
    KECCAK_TABLE = 0;
    SHA_TABLE = KECCAK_TABLE + 48;
    SHA_INITIAL = SHA_TABLE + 64;
    ZETA_TABLE = SHA_INITIAL + 8;
    PREFIX_TABLE = ZETA_TABLE + 256;
    RECORDS = PREFIX_TABLE + 8;

    /// A walk's record: its start, the steps in a leg, the total steps, and the offset of its output.
    WALK_RECORD = 11;
    /// Steps in one pass. They take a few milliseconds, well within a display driver's watchdog.
    WALK_PASS = 1024;
    /// A leaf's record: the offset of its blocks, and their number.
    LEAF_RECORD = 2;
    /// A path's record: the leaf, the direction bits, the depth, and the offset of the siblings.
    PATH_RECORD = 12;

    ML_KEY = 0;
    ML_KEY_WORDS = 328;
    ML_RESPONSE = ML_KEY + ML_KEY_WORDS;
    /// A signed byte for each coefficient.
    ML_CHALLENGE = ML_RESPONSE + 4 * 144;
    /// A bit for each coefficient.
    ML_HINTS = ML_CHALLENGE + 64;
    ML_RECORD = ML_HINTS + 32;
    ML_W1 = 192;
    /// The key's hash and the encoded w₁. The seal follows them.
    ML_RESULT = 16 + ML_W1;
    /// The matrix A, with the same coefficient of all 16 entries stored together.
    ML_MATRIX = 0;
    /// z, t₁ and c.
    ML_OPERANDS = ML_MATRIX + 16 * 256;
    ML_W = ML_OPERANDS + 9 * 256;
    ML_SCRATCH = ML_W + 4 * 256;

    SLH_SEED = 0;
    SLH_DIGEST = SLH_SEED + 4;
    SLH_SIGNATURE = SLH_DIGEST + 12;
    SLH_SEEDED = 0;
    /// The next layer's chains, longest first. Each has a word, with its index in the low byte and its digit above.
    SLH_ORDER = SLH_SEEDED + 8;
    /// The roots of the FORS trees, or the ends of a layer's chains.
    SLH_ENDS = SLH_ORDER + 36;
    SLH_SCRATCH = SLH_ENDS + 4 * 35;
}

/// Words that a kernel may read past the last that it uses.
pub const SLACK: usize = 16;

/// The constant tables at the start of every input.
pub static TABLES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let keccak = keccak::ROUND_CONSTANTS.map(|lane| [lane as u32, (lane >> 32) as u32]);
    [keccak.as_flattened(), &sha256::ROUND_CONSTANTS, &sha256::INITIAL, &ml_dsa::zetas()].concat()
});
