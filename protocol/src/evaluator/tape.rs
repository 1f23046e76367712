//! A recorded verifier: rank-one constraints and hashes over linear forms of a witness of 64-bit words.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo::INPUT_WORDS;

/// The lanes of a hash's input that are not always zero.
pub const HASH_INPUTS: usize = INPUT_WORDS + 1;

/// A linear form of the witness. Forms are named by their place on the tape, and read only earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Zero, which is form 0.
    Zero,
    /// One word. Word 0, which is form 1, is 1 in every step that is not padding.
    Word(u32),
    /// The element whose limbs are three words, from this one on.
    Element(u32),
    /// The sum of two forms.
    Add(u32, u32),
    /// A form times one of the tape's constants.
    Scale(u32, u32),
}

/// How an honest prover finds the witness's next words.
#[derive(Clone, Copy, Debug)]
pub enum Assignment {
    /// It reads one from the proof.
    Read,
    /// It takes this one.
    Constant(u64),
    /// It takes the first limbs, this many, of the product of two forms.
    Product([u32; 2], u8),
    /// It takes the lowest bits, this many, of a form.
    Bits(u32, u8),
    /// It computes the tape's next hash.
    Hash,
}

/// What a recorder wrote down.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    /// The forms.
    pub ops: Vec<Op>,
    /// What forms are scaled by.
    pub constants: Vec<Gf192>,
    /// For each `[a, b, c]`, `a·b + c` is zero, or else is public.
    pub constraints: Vec<[u32; 3]>,
    /// Each hash's input lanes, and its output. All are sums of words, which commute with any weighing of their bits.
    pub hashes: Vec<([u32; HASH_INPUTS], [u32; 4])>,
    /// Each comes with the count of forms that it may read.
    pub assignments: Vec<(u32, Assignment)>,
    /// The length of the witness.
    pub words: usize,
}

impl Tape {
    /// Adds a form, and returns its name.
    pub(super) fn push(&mut self, op: Op) -> u32 {
        self.ops.push(op);
        self.ops.len() as u32 - 1
    }

    /// Extends `forms` to the first `count`, where the witness has these words.
    #[inline]
    pub fn extend_forms(&self, forms: &mut Vec<Gf192>, count: usize, word: impl Fn(usize) -> Gf192) {
        let word = |index: u32| word(index as usize);
        for &op in &self.ops[forms.len()..count] {
            forms.push(match op {
                Op::Zero => Gf192::ZERO,
                Op::Word(at) => word(at),
                Op::Element(at) => word(at) + (word(at + 1) + word(at + 2).times_y()).times_y(),
                Op::Add(a, b) => forms[a as usize] + forms[b as usize],
                Op::Scale(form, constant) => forms[form as usize] * self.constants[constant as usize],
            });
        }
    }
}
