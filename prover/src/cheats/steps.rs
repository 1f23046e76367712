//! Changes to the witness of a recorded verifier.

use std::collections::HashMap;

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo;
use proofhouse_protocol::Failure;
use proofhouse_protocol::evaluator::{Evaluator, Op, Recorder, Tape};
use proofhouse_protocol::hash::{Hasher, NODE, ROW};
use proofhouse_protocol::step::Step;
use rayon::prelude::*;

use super::nodes::JOB;
use crate::engine::node::replay;

fn forms(tape: &Tape, words: &[u64]) -> Vec<Gf192> {
    let mut forms = Vec::new();
    tape.extend_forms(&mut forms, tape.ops.len(), |word| words[word].into());
    forms
}

fn hash_holds((inputs, outputs): &([u32; 21], [u32; 4]), form: impl Fn(u32) -> Gf192) -> bool {
    let word = |index: u32| form(index).0[0];
    word(inputs[20]) == turbo::PADDING
        && turbo::hash(&std::array::from_fn(|lane| word(inputs[lane]))) == outputs.map(word)
}

/// For a tape that makes nothing public.
fn is_satisfied(tape: &Tape, words: &[u64]) -> bool {
    let forms = forms(tape, words);
    let form = |index: u32| forms[index as usize];
    tape.constraints.iter().all(|&[a, b, c]| form(a) * form(b) == form(c))
        && tape.hashes.iter().all(|hash| hash_holds(hash, form))
}

/// The words that can change in their lowest bit alone, without changing any constraint's value or breaking a hash.
fn free_words(tape: &Tape, words: &[u64]) -> Vec<usize> {
    // Each check is made as soon as its last form is known, and most words are checked soon after they are made.
    let (honest, mut checks) = (forms(tape, words), vec![(Vec::new(), Vec::new()); tape.ops.len()]);
    tape.constraints.iter().for_each(|sides| checks[*sides.iter().max().unwrap() as usize].0.push(sides));
    tape.hashes.iter().for_each(|hash| checks[hash.1[3] as usize].1.push(hash));
    let mut first_reads = vec![tape.ops.len(); tape.words];
    for (index, op) in tape.ops.iter().enumerate().rev() {
        match *op {
            Op::Word(word) => first_reads[word as usize] = index,
            Op::Element(first) => first_reads[first as usize..][..3].fill(index),
            _ => {}
        }
    }
    let is_free = |&changed: &usize| {
        let (mut forms, word) = (HashMap::new(), |at: u32| words[at as usize] ^ u64::from(at as usize == changed));
        (first_reads[changed]..tape.ops.len()).all(|index| {
            let form = |forms: &HashMap<u32, Gf192>, at: u32| forms.get(&at).copied().unwrap_or(honest[at as usize]);
            let value = match tape.ops[index] {
                Op::Zero => Gf192::ZERO,
                Op::Word(at) => word(at).into(),
                Op::Element(at) => Gf192([at, at + 1, at + 2].map(word)),
                Op::Add(a, b) => form(&forms, a) + form(&forms, b),
                Op::Scale(a, constant) => form(&forms, a) * tape.constants[constant as usize],
            };
            forms.extend((value != honest[index]).then_some((index as u32, value)));
            let comes_to =
                |sides: &[u32; 3], form: &dyn Fn(u32) -> Gf192| form(sides[0]) * form(sides[1]) + form(sides[2]);
            let (constraints, hashes) = &checks[index];
            constraints
                .iter()
                .all(|sides| comes_to(sides, &|at| form(&forms, at)) == comes_to(sides, &|at| honest[at as usize]))
                && hashes.iter().all(|hash| hash_holds(hash, |at| form(&forms, at)))
        })
    };
    (0..tape.words).into_par_iter().filter(is_free).collect()
}

/// The only free words are those past the tape's last, which nothing reads.
#[test]
fn every_word_of_a_step_is_bound() {
    for (step, child) in [(Step::OfLeaf, &JOB.levels[0][1]), (Step::OfNode, &JOB.levels[1][0])] {
        assert_eq!(free_words(step.tape(), &replay(step, child).unwrap()), [0; 0], "{step:?}");
    }
    let recorder = Recorder::new(0);
    (&recorder).read().unwrap();
    assert_eq!(free_words(&recorder.finish(), &[1, 5]), [0, 1]);
}

/// A query's bits that were not Boolean would let a path lead anywhere.
#[test]
fn bits_that_add_up_and_are_not_bits() {
    let recorder = Recorder::new(0);
    let word = (&recorder).read().unwrap();
    (&recorder).bits(word, 2).unwrap();
    let tape = recorder.finish();
    let witnesses = [[1, 2, 0, 1], [1, 2, 2, 0], [1, 2, 1, 1], [1, 6, 0, 1]];
    assert_eq!(witnesses.map(|words| is_satisfied(&tape, &words)), [true, false, false, false]);
}

#[test]
fn a_hash_under_another_tag_or_with_more_input() {
    let recorder = Recorder::new(0);
    let first = (&recorder).read().unwrap();
    (&recorder).chain(ROW, [first; 4], &[]);
    let tape = recorder.finish();
    let witness = |tag: u64, unused: u64| {
        let input = std::array::from_fn(|lane| [tag, 5, 5, 5, 5, unused].get(lane).copied().unwrap_or(0));
        [&[1, 5, tag, turbo::PADDING][..], &turbo::hash(&input)].concat()
    };
    let cases = [(ROW, 0), (NODE, 0), (ROW, 1)];
    assert_eq!(cases.map(|(tag, unused)| is_satisfied(&tape, &witness(tag, unused))), [true, false, false]);
}

#[test]
fn two_words_that_are_required_to_be_equal() {
    let recorder = Recorder::new(0);
    let [a, b] = [(); 2].map(|()| (&recorder).read().unwrap().into());
    (&recorder).require_equal(a, b, Failure::Range).unwrap();
    let tape = recorder.finish();
    assert_eq!([[1, 4, 4], [1, 4, 5]].map(|words| is_satisfied(&tape, &words)), [true, false]);
}
