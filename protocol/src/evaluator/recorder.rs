//! The evaluator that records. Constants are folded, and no sum or product is recorded twice.

use std::cell::RefCell;
use std::ops::{Add, Mul};

use foldhash::HashMap;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo::{INPUT_WORDS, PADDING};

use super::memo::Memo;
use super::{Assignment, Evaluator, Op, Tape, element_of};
use crate::Failure;
use crate::algebra::horner;
use crate::hash::{Hash, Hasher};

const ZERO: u32 = 0;
const ONE: u32 = 1;

/// Writes a [`Tape`]. A reference to it is an [`Evaluator`].
pub struct Recorder(RefCell<Recording>);

#[derive(Default)]
struct Recording {
    tape: Tape,
    /// By their operands, the newer first.
    sums: Memo,
    /// Likewise.
    products: Memo,
    /// By their forms, and then their constants.
    multiples: Memo,
    /// Each one's place on the tape, and its multiple of [`ONE`] if there is one.
    constants: HashMap<Gf192, (u32, Option<u32>)>,
    constant_words: HashMap<u64, u32>,
}

/// An element, as a recorder sees it.
#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    /// The same in every proof.
    Constant(Gf192),
    /// A linear form of the witness.
    Form(&'a Recorder, u32),
}

/// A constant word, or a sum of the witness's words.
#[derive(Clone, Copy)]
pub struct Word<'a>(Symbol<'a>);

impl Recording {
    fn sum(&mut self, older: u32, newer: u32) -> u32 {
        let Self { tape, sums, .. } = self;
        sums.get([newer, older]).unwrap_or_else(|| sums.insert([newer, older], tape.push(Op::Add(older, newer))))
    }

    /// Adds words to the witness, and returns the first.
    fn assign(&mut self, assignment: Assignment, words: usize) -> u32 {
        self.tape.assignments.push((self.tape.ops.len() as u32, assignment));
        self.tape.words += words;
        (self.tape.words - words) as u32
    }

    fn scale(&mut self, form: u32, constant: Gf192) -> u32 {
        match constant {
            Gf192::ZERO => ZERO,
            Gf192::ONE => form,
            _ => {
                let Self { tape, multiples, constants, .. } = self;
                let (index, of_one) = constants.entry(constant).or_insert_with(|| {
                    tape.constants.push(constant);
                    (tape.constants.len() as u32 - 1, None)
                });
                let (key, mut push) = ([form, *index], || tape.push(Op::Scale(form, *index)));
                match form {
                    ONE => *of_one.get_or_insert_with(push),
                    _ => multiples.get(key).unwrap_or_else(|| multiples.insert(key, push())),
                }
            }
        }
    }

    fn form(&mut self, symbol: Symbol<'_>) -> u32 {
        match symbol {
            Symbol::Constant(constant) => self.scale(ONE, constant),
            Symbol::Form(_, form) => form,
        }
    }

    /// A product that has one limb or three. Returns its first word, and its form.
    fn multiply(&mut self, [a, b]: [u32; 2], limbs: u8) -> (u32, u32) {
        let word = self.assign(Assignment::Product([a, b], limbs), limbs.into());
        let product = self.tape.push(if limbs == 1 { Op::Word(word) } else { Op::Element(word) });
        self.tape.constraints.push([a, b, product]);
        (word, product)
    }

    /// A hash reads only sums of words, so a constant becomes a word of the witness.
    fn hash_input(&mut self, Word(symbol): Word<'_>) -> u32 {
        let Symbol::Constant(Gf192([constant @ (1..), ..])) = symbol else { return self.form(symbol) };
        if let Some(&form) = self.constant_words.get(&constant) {
            return form;
        }
        let word = self.assign(Assignment::Constant(constant), 1);
        let (form, value) = (self.tape.push(Op::Word(word)), self.form(symbol));
        self.tape.constraints.push([form, ONE, value]);
        self.constant_words.insert(constant, form);
        form
    }
}

impl Recorder {
    /// A recorder whose first constraints, this many, are kept for [`Self::publish`].
    pub fn new(public: usize) -> Self {
        let constraints = vec![[ZERO; 3]; public];
        let tape = Tape { ops: vec![Op::Zero, Op::Word(0)], constraints, words: 1, ..Tape::default() };
        Self(RefCell::new(Recording { tape, ..Recording::default() }))
    }

    /// Makes the first constraints come to these values, and not to zero.
    pub fn publish(&self, values: &[Symbol<'_>]) {
        let recording = &mut *self.0.borrow_mut();
        for (index, &value) in values.iter().enumerate() {
            recording.tape.constraints[index][2] = recording.form(value);
        }
    }

    /// What it has recorded.
    pub fn finish(self) -> Tape {
        self.0.into_inner().tape
    }

    fn word(&self, index: u32) -> Word<'_> {
        Word(Symbol::Form(self, self.0.borrow_mut().tape.push(Op::Word(index))))
    }

    fn form(&self, symbol: Symbol<'_>) -> u32 {
        self.0.borrow_mut().form(symbol)
    }
}

impl From<Gf192> for Symbol<'_> {
    fn from(constant: Gf192) -> Self {
        Self::Constant(constant)
    }
}

impl From<u64> for Word<'_> {
    fn from(constant: u64) -> Self {
        Self(Symbol::Constant(constant.into()))
    }
}

impl<'a> From<Word<'a>> for Symbol<'a> {
    fn from(Word(symbol): Word<'a>) -> Self {
        symbol
    }
}

impl Add for Symbol<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a + b),
            (Self::Constant(Gf192::ZERO), symbol) | (symbol, Self::Constant(Gf192::ZERO)) => symbol,
            (Self::Form(_, a), Self::Form(_, b)) if a == b => Self::Constant(Gf192::ZERO),
            (Self::Form(recorder, a), symbol) | (symbol, Self::Form(recorder, a)) => {
                let recording = &mut *recorder.0.borrow_mut();
                let b = recording.form(symbol);
                Self::Form(recorder, recording.sum(a.min(b), a.max(b)))
            }
        }
    }
}

impl Mul for Symbol<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a * b),
            (Self::Constant(Gf192::ZERO), _) | (_, Self::Constant(Gf192::ZERO)) => Self::Constant(Gf192::ZERO),
            (Self::Constant(constant), Self::Form(recorder, form))
            | (Self::Form(recorder, form), Self::Constant(constant)) => {
                Self::Form(recorder, recorder.0.borrow_mut().scale(form, constant))
            }
            (Self::Form(recorder, a), Self::Form(_, b)) => {
                let (recording, factors) = (&mut *recorder.0.borrow_mut(), [a.min(b), a.max(b)]);
                let key = [factors[1], factors[0]];
                let product = recording.products.get(key).unwrap_or_else(|| {
                    let (_, product) = recording.multiply(factors, 3);
                    recording.products.insert(key, product)
                });
                Self::Form(recorder, product)
            }
        }
    }
}

impl<'a> Hasher for &'a Recorder {
    type Word = Word<'a>;

    fn hash(&mut self, input: &[Word<'a>; INPUT_WORDS]) -> Hash<Word<'a>> {
        let recording = &mut *self.0.borrow_mut();
        let inputs =
            std::array::from_fn(|lane| recording.hash_input(input.get(lane).copied().unwrap_or(PADDING.into())));
        let first = recording.assign(Assignment::Hash, 4);
        let outputs = [0, 1, 2, 3].map(|lane| recording.tape.push(Op::Word(first + lane)));
        recording.tape.hashes.push((inputs, outputs));
        outputs.map(|form| Word(Symbol::Form(self, form)))
    }
}

impl<'a> Evaluator for &'a Recorder {
    type Element = Symbol<'a>;

    fn read(&mut self) -> Result<Word<'a>, Failure> {
        let word = self.0.borrow_mut().assign(Assignment::Read, 1);
        Ok(self.word(word))
    }

    fn bits(&mut self, word: Word<'a>, count: usize) -> Result<Vec<Word<'a>>, Failure> {
        let form = self.form(word.0);
        let first = self.0.borrow_mut().assign(Assignment::Bits(form, count as u8), count);
        let bits = Vec::from_iter((first..).take(count).map(|bit| self.word(bit)));
        for bit in &bits {
            let form = self.form(bit.0);
            self.0.borrow_mut().tape.constraints.push([form; 3]);
        }
        let joined = horner(bits.iter().rev().map(|bit| bit.0), Gf192::from(2).into());
        self.require_equal(joined, word.0, Failure::Range)?;
        Ok(bits)
    }

    fn swap_if(&mut self, bit: Word<'a>, pair: [Hash<Word<'a>>; 2]) -> [Hash<Word<'a>>; 2] {
        // A bit multiplies each limb on its own, so one constraint serves three words.
        let differences: Hash<_> = std::array::from_fn(|lane| pair[0][lane].0 + pair[1][lane].0);
        let mut changes = Vec::new();
        for limbs in differences.chunks(3) {
            let factors = [self.form(bit.0), self.form(element_of(limbs))];
            let (first, _) = self.0.borrow_mut().multiply(factors, limbs.len() as u8);
            changes.extend((first..).take(limbs.len()).map(|word| self.word(word).0));
        }
        pair.map(|hash| std::array::from_fn(|lane| Word(hash[lane].0 + changes[lane])))
    }

    fn require_equal(&mut self, a: Symbol<'a>, b: Symbol<'a>, _: Failure) -> Result<(), Failure> {
        let difference = self.form(a + b);
        if difference != ZERO {
            self.0.borrow_mut().tape.constraints.push([ZERO, ZERO, difference]);
        }
        Ok(())
    }
}
