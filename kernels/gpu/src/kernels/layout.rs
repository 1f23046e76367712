//! Where things lie in the three buffers, in words. The kernels' source gets these same names.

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
    /// A digest and its seal.
    SEALED = 9;
    /// An odd number with no pattern, by which concealing multiplies; and its inverse modulo 2³².
    MIXER = 0x9E37_79B1;
    MIXER_INVERSE = 0x0E8B_2F51;

    // Every input starts with the tables, then has a record for each item, then whatever varies in length.
    KECCAK_TABLE = 0;
    SHA_TABLE = KECCAK_TABLE + 48;
    SHA_INITIAL = SHA_TABLE + 64;
    ZETA_TABLE = SHA_INITIAL + 8;
    PREFIX_TABLE = ZETA_TABLE + 256;
    RECORDS = PREFIX_TABLE + 8;

    /// Start, steps in a leg, steps in all, where its ends go.
    WALK_RECORD = 11;
    /// Steps in one pass: a few milliseconds, which no display driver's watchdog minds.
    WALK_PASS = 1024;
    /// Where its blocks are, and how many.
    LEAF_RECORD = 2;
    /// Leaf, turns, depth, where its siblings are.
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
    /// For each coefficient, that of all 16 entries.
    ML_MATRIX = 0;
    /// z, t₁ and c.
    ML_OPERANDS = ML_MATRIX + 16 * 256;
    ML_W = ML_OPERANDS + 9 * 256;
    ML_SCRATCH = ML_W + 4 * 256;

    SLH_SEED = 0;
    SLH_DIGEST = SLH_SEED + 4;
    SLH_SIGNATURE = SLH_DIGEST + 12;
    SLH_SEEDED = 0;
    /// The next layer's chains, longest first: a word for each, with its digit above its number's byte.
    SLH_ORDER = SLH_SEEDED + 8;
    /// The roots of the FORS trees, or the ends of a layer's chains.
    SLH_ENDS = SLH_ORDER + 36;
    SLH_SCRATCH = SLH_ENDS + 4 * 35;
}

/// Words that a kernel may read past the last that it uses.
pub const SLACK: usize = 16;

/// The input up to the prefix.
pub static TABLES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let keccak = keccak::ROUND_CONSTANTS.map(|lane| [lane as u32, (lane >> 32) as u32]);
    [keccak.as_flattened(), &sha256::ROUND_CONSTANTS, &sha256::INITIAL, &ml_dsa::zetas()].concat()
});
