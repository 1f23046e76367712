//! The heavy passes of one piece's proof, wherever they run. Each value holds its data where its passes are.
//!
//! ```text
//! Passes ─► WordPasses ┬► ChipPasses ─► StatePasses, then GatePasses
//!                      └► WhirTables
//! ```
//!
//! No result of a device is to be believed but through the proof that it ends up in. After a fault, all are zeros.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, Wire};

use crate::{BlockSums, ChipWords, Code, Hash, Opened, Respond, States, WireLists, Witness};

/// The CPU, or a device that has been lent for one piece.
pub trait Passes {
    /// Whether there has been a fault.
    fn has_failed(&self) -> bool;

    /// Lets another piece have the device. No pass may follow.
    fn release(&self);

    /// Commits to words, column by column. They are a multiple of 8, and those past the end are zero.
    fn commit_words<'a>(&'a self, witness: &'a Witness, code: Code) -> Box<dyn WordPasses<'a> + 'a>;

    /// Applies the last `rounds` of Keccak-f to every state.
    fn permute(&self, inputs: States, rounds: usize) -> Box<dyn StatePasses + '_>;
}

/// A codeword with its Merkle tree.
pub trait Oracle {
    /// The commitment.
    fn root(&self) -> Hash;

    /// These rows of the codeword.
    fn open(&self, rows: &[usize]) -> Vec<Opened>;
}

/// The passes over committed words. A word's **value** under `bits` is `Σ_z bits[z]·(bit z of the word)`.
pub trait WordPasses<'a>: Oracle {
    /// Cuts each region into its count of rows. Returns `Σ_row rows[row]·value` for each column of each region in turn.
    fn weigh_regions(&self, regions: &[(Range<usize>, usize)], rows: &[Gf192], bits: &[Gf192]) -> Vec<Gf192>;

    /// Cuts the words into blocks as long as `weights`. Returns `Σᵢ weights[i]·value` for each block.
    fn weigh_blocks(&self, weights: &[Gf192], bits: &[Gf192]) -> Vec<Gf192>;

    /// For each column of the code that has words, each bit's extension to a point over the rows.
    fn column_sums(&self, point: &[Gf192]) -> Vec<[Gf192; 64]>;

    /// The tables that WHIR starts from, with an entry for each row of the code. Its value is `Σ_column columns[column]·word`.
    /// Its weight is `eq(rows, ·)` under the GF(2)-linear map that takes each bit of an element to its image.
    fn whir_tables(&self, rows: &[Gf192], images: &[Gf192; 192], columns: &[Gf192]) -> Box<dyn WhirTables<'a> + 'a>;

    /// The passes over chips whose committed bits are among these words.
    fn chips<'b>(&'b self, chips: &'b [ChipWords<'b>]) -> Box<dyn ChipPasses + 'b>;
}

/// A multiple of `eq(point, ·)`, for a point over GF(2⁶⁴).
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Query {
    pub factor: Gf192,
    pub point: Vec<Gf192>,
}

/// A table of weights and one of values, whose inner product is claimed.
pub trait WhirTables<'a> {
    /// Commits to the values, row by row.
    fn commit(&self, code: Code) -> Box<dyn Oracle + 'a>;

    /// The values.
    fn values(&self) -> Vec<Gf192>;

    /// The values' extension at a point.
    fn evaluate(&self, point: &[Gf192]) -> Gf192;

    /// Scales the weights by `factor`, and adds the queries' weights and a multiple of `eq` at the sample's point.
    fn mix(&mut self, factor: Gf192, sample: Option<(Gf192, &[Gf192])>, queries: &[Query]);

    /// Binds the lowest variables. A round is given as its constant and its leading coefficient.
    fn bind(&mut self, variables: usize, respond: Respond<'_>);
}

/// Some permutations of one chip. From `first_row` on, each group of instances takes 64 rows for each permutation.
pub struct RowInputs<'a> {
    /// The chip's index.
    pub chip: usize,
    /// The 1,600 wires of each permutation's input.
    pub lists: Vec<&'a [Wire]>,
    /// A multiple of 64.
    pub first_row: usize,
}

/// The passes over every wire of some chips.
pub trait ChipPasses {
    /// For each list of each chip in turn, each instance's `Σⱼ weights[j]·(wire j of the list)`.
    fn weigh_each(&self, lists: &[&WireLists], weights: &[Gf192]) -> Vec<Vec<Gf192>>;

    /// The sum of one chip's such tables, each times its list's factor. Each list is as long as the weights.
    fn weigh_together(&self, chip: usize, lists: &WireLists, weights: &[Gf192], factors: &[Gf192]) -> Vec<Gf192>;

    /// Applies Keccak-f to this many rows. Those that have no input start from zero.
    fn permute(&mut self, inputs: &[RowInputs<'_>], rows: usize) -> Box<dyn StatePasses + '_>;

    /// The passes that prove the ANDs, starting from each instance's weighted sum of wires.
    fn gates(&mut self, sums: Vec<Gf192>) -> Box<dyn GatePasses + '_>;
}

/// For each chip, a weight for each of its ANDs in one stage. A chip that lacks the stage has none.
pub type StageWeights<'a> = &'a [&'a [Gf192]];

/// Side `s` of a stage's AND `i` has the weight `sides[s]·eq(point, i)`. Each chip has a range of those `ands`.
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct OperandWeights<'a> {
    pub sides: [Gf192; 2],
    pub point: &'a [Gf192],
    pub ands: &'a [Range<usize>],
}

/// The passes over the ANDs, from the deepest stage up. Each stage calls these in order, and some chip must have it.
///
/// Instance `64·group + z` is bit `z` of a word.
pub trait GatePasses {
    /// Starts a stage, and adds its weighted ANDs to the sums. Returns the sums as they were, at `point` of the groups and
    /// for each `z`, and the stage's [grid](crate::Gates::grid).
    fn start(&mut self, depth: usize, weights: StageWeights<'_>, point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>);

    /// As [`GateRounds::run`](crate::GateRounds::run), but the rounds also have the sums as a linear term.
    fn rounds(
        &mut self,
        weights: StageWeights<'_>,
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2];

    /// Adds the weighted left and right operands to the sums.
    fn add_operands(&mut self, weights: &OperandWeights<'_>);
}

/// A sum that χ's sumcheck proves: `Σ_{z,row} eq(point, (z, row)) Σ_l weights[l]·χ(b)(l, z, row)`.
pub struct ChiSum<'a> {
    /// The round's number in Keccak-f.
    pub round: usize,
    /// Each lane's weight.
    pub weights: &'a [Gf192; 25],
    /// The coordinates of `z`, then of the rows.
    pub point: &'a [Gf192],
    /// For each `z`, the sum over lanes and rows.
    pub by_bit: [Gf192; 64],
}

/// The passes over permuted states, which go from the last round back.
pub trait StatePasses {
    /// Sums of the table that [`States::weigh_rows`] gives.
    fn weigh_rows(&self, lanes: &[Gf192], bits: &[Gf192], sums: BlockSums<'_>) -> Vec<Gf192>;

    /// As [`States::columns`].
    fn columns(&mut self, point: &[Gf192]) -> Vec<Gf192>;

    /// Undoes ι and χ, and runs χ's sumcheck. A round is given as its value at 1 and its leading coefficient.
    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>);

    /// As [`States::undo_linear`].
    fn undo_linear(&mut self, point: &[Gf192]) -> Vec<Gf192>;
}
