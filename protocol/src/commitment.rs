//! The commitment to the cells: Plonky3's WHIR over GF(2⁶⁴), behind a ring switch from bits, with BLAKE3 Merkle trees.

use bincode::config::{Configuration, Fixint, LittleEndian};
use p3_binary_field::{Poly64, Poly192};
use p3_binary_pcs::BooleanMultilinearPcs;
use p3_binary_pcs::whir::{BinaryWhirDomain, BooleanWhirPcs, BooleanWhirProver};
use p3_blake3::Blake3;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{CompressionFunctionFromHasher, MerkleCap, SerializingHasher};
use p3_whir::{FoldingFactor, ProtocolParameters, SecurityAssumption, WhirConfig};

use crate::circuit::CELL_BIT_VARIABLES;
use crate::transcript::{Challenger, Transcript};
use proofhouse_ledger::Digest;

/// The tree over a codeword's rows.
pub type Merkle =
    MerkleTreeMmcs<Poly64, u8, SerializingHasher<Blake3>, CompressionFunctionFromHasher<Blake3, 2, 32>, 2, 32>;
/// Plonky3's type for the scheme.
pub type Scheme = BooleanWhirPcs<Poly64, Poly192, BinaryWhirDomain, Merkle, Challenger>;
/// WHIR's rounds, rates and counts of queries.
pub type Config = WhirConfig<Poly192, Poly64, Challenger>;
/// A tree's root.
pub type Root = MerkleCap<Poly64, Digest>;

/// How an opening is written: fixed-width little-endian integers, so that each has one encoding.
pub const ENCODING: Configuration<LittleEndian, Fixint> = bincode::config::legacy();

/// The target for each of WHIR's error terms. [`security`](crate::security) adds them up.
const BITS_PER_TERM: usize = 131;

/// Log₂ of how many times as long as the cells their codeword is. A longer one gives a shorter proof, which only a small
/// commitment can afford.
pub fn log_inv_rate(cell_variables: usize) -> usize {
    if cell_variables <= 14 { 4 } else { 2 }
}

/// The tree that the format fixes.
pub fn merkle() -> Merkle {
    Merkle::new(SerializingHasher::new(Blake3), CompressionFunctionFromHasher::new(Blake3), 0)
}

/// WHIR's parameters for `2^cell_variables` cells.
pub fn config(cell_variables: usize) -> Config {
    let word_variables = CELL_BIT_VARIABLES + cell_variables - 6;
    let starting_log_inv_rate = log_inv_rate(cell_variables);
    let folding_factor = FoldingFactor::ConstantFromSecondRound(5, 4);
    let folds = folding_factor.compute_folding_schedule(word_variables).expect("there are enough variables to fold");
    // The first domain shrinks by 8, as its successor holds elements three times as wide. Later ones halve.
    let rates = folds[..folds.len() - 1].iter().enumerate().scan(starting_log_inv_rate, |rate, (round, fold)| {
        *rate += fold - if round == 0 { 3 } else { 1 };
        Some(*rate)
    });
    let parameters = ProtocolParameters {
        starting_log_inv_rate,
        round_log_inv_rates: rates.collect(),
        folding_factor,
        soundness_type: SecurityAssumption::JohnsonBound,
        security_level: BITS_PER_TERM,
        pow_bits: 0,
    };
    Config::new_with_domain(word_variables, parameters, &<BinaryWhirDomain>::default()).expect("every size is tested")
}

/// The scheme for one count of cells.
pub struct Commitment(pub Scheme);

impl Commitment {
    /// The scheme for `2^cell_variables` cells: from 2⁹ up to the largest segment.
    pub fn new(cell_variables: usize) -> Self {
        let whir = BooleanWhirProver::new(config(cell_variables), BinaryWhirDomain::default(), merkle());
        Self(Scheme::new(whir, CELL_BIT_VARIABLES + cell_variables).expect("sizes agree"))
    }

    /// Puts a root into the transcript.
    pub fn observe(&self, root: &Root, transcript: &mut Transcript) {
        self.0.observe_commitment(root, &mut transcript.0);
    }
}
