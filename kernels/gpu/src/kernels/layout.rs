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
    /// Far apart in their high bits, so that no item's seal is another's of the other kind.
    SEAL_HOLDS = 0x6000_0000;
    SEAL_FAILS = 0x9000_0000;
    /// A digest and its seal.
    SEALED = 9;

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
    SUBTREE_LEAVES = 256;
    /// In: the leaves, then their count. Out: each level at its full width, a gap of one node, then the seal.
    SUBTREE_RECORD = 8 * SUBTREE_LEAVES + 1;

    // A signature's record starts like a leaf's, for the blocks of its message.
    ML_KEY = LEAF_RECORD;
    ML_SIGNATURE = ML_KEY + 10 * 34;
    ML_RECORD = ML_SIGNATURE + 605;
    ML_MATRIX = 0;
    /// z, t₁ and c.
    ML_OPERANDS = ML_MATRIX + 16 * 256;
    ML_W = ML_OPERANDS + 9 * 256;
    ML_MU = ML_W + 4 * 256;
    ML_HINTS = ML_MU + 16;
    ML_STREAM = ML_HINTS + 32;
    /// A seal for the bound on each column of z, and one for the hints.
    ML_PASSED = ML_STREAM + 34;
    ML_SCRATCH = (ML_PASSED + 65).next_multiple_of(32);

    SLH_KEY = LEAF_RECORD;
    SLH_SIGNATURE = SLH_KEY + 8;
    SLH_SEEDED = 0;
    SLH_DIGEST = SLH_SEEDED + 8;
    SLH_TREE = SLH_DIGEST + 16;
    SLH_LEAF = SLH_TREE + 2;
    /// The next layer's chains, longest first: a word for each, with its digit above its number's byte.
    SLH_ORDER = SLH_LEAF + 2;
    /// The roots of the FORS trees, or the ends of a layer's chains.
    SLH_ENDS = SLH_ORDER + 35;
    SLH_SCRATCH = SLH_ENDS + 4 * 35;
}

/// Words that a kernel may read past the last that it uses.
pub const SLACK: usize = 16;

/// The input up to the prefix.
pub static TABLES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let keccak = keccak::ROUND_CONSTANTS.map(|lane| [lane as u32, (lane >> 32) as u32]);
    [keccak.as_flattened(), &sha256::ROUND_CONSTANTS, &sha256::INITIAL, &ml_dsa::zetas()].concat()
});
