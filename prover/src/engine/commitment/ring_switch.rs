//! From a claim about the bits to one about the words, after Diamond and Posen.
//!
//! ```text
//! tensor     for each bit u of an element, Σ_w (bit u of eq(point, w))·word(w)
//! sumcheck   Σ_w mix(eq(point, w))·word(w), where `mix` is a random linear map on an element's bits
//! ```
//!
//! The sumcheck binds the highest variable first. Its first few pick a **bank** of words, and each bank's own tensor holds all
//! that their rounds need. So no table is stored until those are bound.

use p3_binary_field::{Poly64, Poly192};
use p3_sumcheck::ring_switch::bits::{
    BitRingSwitchClaimsProof, BitRingSwitchProverTranscript, BitRingSwitchShape, ClaimElements,
};
use proofhouse_kernels::binary::{Gf192, Links, eq_table};
use proofhouse_protocol::plonky3::{opening_point, to_plonky3};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::weights::BitWeights;
use proofhouse_proving_kernels::{End, OpeningPasses, Outer, mirrored};

use super::super::products::{Factors, Products};
use super::messages::{CELL_WORD_VARIABLES, Sumcheck, WORD_BIT_VARIABLES, own_point, reversed};

const MOST_BANK_VARIABLES: usize = 5;
/// Splitting a bank with no more variables of words than this would cost more than it saves.
const SMALLEST_BANK: usize = 11;

/// For each of a word's 64 bits, its extension to a point over the words.
type Tensor = [Gf192; 64];

/// Returns the proof, and the point at which it claims the words' extension.
pub(super) fn prove(
    passes: &mut dyn OpeningPasses,
    cells: usize,
    bit_point: &[Gf192],
    challenger: &mut Challenger,
) -> (BitRingSwitchClaimsProof<Poly64, Poly192>, Vec<Gf192>) {
    let point = &bit_point[WORD_BIT_VARIABLES..];
    let (within, across) = point.split_at(point.len().saturating_sub(MOST_BANK_VARIABLES).max(SMALLEST_BANK));
    // In the order in which the rounds bind them.
    let bank_weights = eq_table(&reversed(across));
    let banks = mirrored(&bank_tensors(passes, cells, within, across.len()));
    let whole = std::array::from_fn(|bit| banks.iter().zip(&bank_weights).map(|(bank, &eq)| bank[bit] * eq).sum());
    let rows = transposed(&whole).map(Poly64::new);

    let shape = BitRingSwitchShape::new(bit_point.len());
    let mut transcript = BitRingSwitchProverTranscript::<_, Poly64, Poly192>::new(challenger, shape);
    let (mixing, _) = transcript.statement(&opening_point(bit_point), &rows, None);
    let mix = BitWeights::new(&eq_table(&own_point(&mixing))[..192]);

    // An `eq` is its bank's weight times a sum of unit elements, and `mix` is linear. So a product for each unit makes up the sum.
    let bank_rows: Vec<_> = banks.iter().map(transposed).collect();
    let by_unit = |bit: usize| -> Factors {
        let unit = Gf192(std::array::from_fn(|limb| u64::from(limb == bit / 64) << (bit % 64)));
        let mixed = bank_weights.iter().map(|&weight| mix.weigh(&(weight * unit).to_bytes()));
        [mixed.collect(), bank_rows.iter().map(|rows| Gf192([rows[bit], 0, 0])).collect()]
    };
    let (sumcheck, challenges) = transcript.batched_sumcheck(|challenger| {
        let mut sumcheck = Sumcheck::new(challenger, point.len());
        let ends = sumcheck.play(|respond| Vec::from_iter((0..192).map(by_unit)).rounds(across.len(), respond));
        passes.fold_words(End::Highest, &reversed(&sumcheck.challenges));
        passes.add_weights(&Outer::eq(Gf192::ONE, &reversed(within)));
        passes.map_weights(&std::array::from_fn(|bit| ends[bit][0]));
        sumcheck.play(|respond| passes.rounds(within.len(), respond));
        sumcheck.finish()
    });
    let final_eval = to_plonky3(passes.values_at(&[])[0]);
    transcript.surviving_claim(final_eval);
    transcript.finish();

    let tensor = rows.to_vec().try_into().expect("there is a row for each bit of an element");
    let claims = vec![ClaimElements { tensor, successor: None }];
    (BitRingSwitchClaimsProof { claims, sumcheck, final_eval }, reversed(&challenges))
}

fn bank_tensors(passes: &mut dyn OpeningPasses, cells: usize, within: &[Gf192], bank_variables: usize) -> Vec<Tensor> {
    let (word, cell) = within.split_at(CELL_WORD_VARIABLES);
    let (word_weights, bank_cells) = (eq_table(word), 1 << cell.len());
    let mut tensors = vec![[Gf192::ZERO; 64]; 1 << bank_variables];
    for (tensor, first) in tensors.iter_mut().zip((0..cells).step_by(bank_cells)) {
        let sums = passes.sums_by_bit(Links { row: 0, cell: first, count: bank_cells.min(cells - first) }, cell);
        for (at, sum) in sums.into_iter().enumerate() {
            tensor[at % 64] += word_weights[at / 64] * sum;
        }
    }
    tensors
}

/// For each bit of an element, the word that has it from each of the tensor's elements.
fn transposed(tensor: &Tensor) -> [u64; 192] {
    std::array::from_fn(|bit| (0..64).map(|at| (tensor[at].0[bit / 64] >> (bit % 64) & 1) << at).sum())
}
