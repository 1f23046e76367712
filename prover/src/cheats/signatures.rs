//! Signatures that do not verify, and verifications that cut a corner.
//!
//! A wire that should be zero and is not makes a false claim, which passes down the stages and fails at the cells.

use std::ops::Range;

use proofhouse_bench::{PlainVerdict, Signer, Workload};
use proofhouse_format1::ProofError;
use proofhouse_kernels::ml_dsa::{MlDsa, Q};
use proofhouse_kernels::reference::Sample;
use proofhouse_protocol::CircuitSize;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::circuit::index_bits;
use proofhouse_protocol::state_pieces::PIECES;
use proofhouse_verifier::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_verifier::{Backend, Check, Claim, Scheme, Verdict};
use rand::prelude::*;
use rayon::prelude::*;

use super::Forgery;
use super::simulator::{self, Bus, Flaw, Simulation};
use crate::records::Records;
use crate::{ProveError, Prover};

const PROVABLE: [Scheme; 3] = [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s];

fn signed(scheme: Scheme, message: &[u8]) -> SignatureCheck {
    Workload::new(1).signer(scheme).sign(b"context", message)
}

fn lattice(Sample { key, context, message, signature }: Sample) -> Check {
    let claim = SignatureClaim { scheme: Scheme::MlDsa44, public_key: key, context, message };
    Check::Signature(SignatureCheck { claim, signature })
}

fn flaw(check: &Check) -> Result<(), Flaw> {
    let forgery = Forgery::honest(std::slice::from_ref(check));
    simulator::check(&forgery.layout.circuit, &forgery.cells)
}

impl Records {
    fn words(&self, kind: ChipKind, instance: usize) -> Range<usize> {
        let words = kind.advice().netlist.record_words();
        words * instance..words * (instance + 1)
    }

    fn bits(&self, kind: ChipKind, instance: usize, field: usize) -> Range<usize> {
        let fields = &kind.advice().fields;
        let first = 64 * self.words(kind, instance).start + fields[..field].iter().sum::<usize>();
        first..first + fields[field]
    }

    fn get(&self, kind: ChipKind, instance: usize, field: usize) -> Vec<u64> {
        self.bits(kind, instance, field).map(|bit| self.0[&kind][bit / 64] >> (bit % 64) & 1).collect()
    }

    fn set(&mut self, kind: ChipKind, instance: usize, field: usize, value: impl IntoIterator<Item = u64>) {
        for (bit, value) in self.bits(kind, instance, field).zip(value) {
            let word = &mut self.0.get_mut(&kind).unwrap()[bit / 64];
            *word = *word & !(1 << (bit % 64)) | value << (bit % 64);
        }
    }

    fn remove(&mut self, kind: ChipKind, instance: usize) {
        let words = self.words(kind, instance);
        self.0.get_mut(&kind).unwrap().drain(words);
    }
}

/// The verdict on a lone signature whose records are changed. The hint follows them.
fn tampered(check: &Check, change: impl FnOnce(&mut Records)) -> Result<(), ProofError> {
    let mut forgery = Forgery::honest(std::slice::from_ref(check));
    change(&mut forgery.records);
    forgery.hints = forgery.records.loop_counts().0.into();
    forgery.claim(|_| {});
    forgery.wiring = forgery.layout.circuit.clone();
    forgery.cells = vec![[0; 32]; forgery.wiring.cells];
    forgery.records.fill(Backend::detect(), &forgery.wiring, &mut forgery.cells);
    forgery.verdict()
}

#[test]
fn every_backend_and_thread_count_gives_the_same_bytes() {
    let checks = [Check::Signature(signed(Scheme::MlDsa44, b""))];
    let prove = |(backend, threads)| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Prover::new(backend, 1 << 40).prove(&checks)).unwrap().proof().to_vec()
    };
    let proofs: Vec<_> = Backend::available().zip([5, 2, 1]).map(prove).collect();
    assert!(proofs.iter().all(|proof| *proof == proofs[0]));
}

#[test]
fn at_the_edge_of_each_rule_the_chips_agree_with_the_standard() {
    let cases: Vec<_> =
        MlDsa::LEVEL_44.edge_cases().into_iter().map(|(sample, holds)| (lattice(sample), holds)).collect();
    // Their hashes fit, so only the rule itself can object.
    for (check, holds) in &cases {
        assert!(matches!((flaw(check), holds), (Ok(()), true) | (Err(Flaw::Constraint(_)), false)));
    }
    let (valid, invalid): (Vec<_>, Vec<_>) = cases.iter().partition(|(_, holds)| *holds);
    let prover = Prover::new(Backend::detect(), 1 << 40);
    prover.prove(&Vec::from_iter(valid.into_iter().map(|(check, _)| check))).unwrap();
    for (check, _) in [invalid[0], invalid[invalid.len() - 3]] {
        assert_eq!(prover.prove(&[check]).unwrap_err(), ProveError::Unverified(ProofError::Wiring.into()));
    }
}

#[test]
fn a_change_anywhere_in_a_signature_its_key_or_its_message() {
    let mut rng = StdRng::seed_from_u64(1);
    for scheme in PROVABLE {
        let (honest, mut changed) = (signed(scheme, &[7; 100]), Vec::new());
        for turn in 0..16 {
            let check: &mut SignatureCheck = changed.push_mut(honest.clone());
            let SignatureClaim { public_key, context, message, .. } = &mut check.claim;
            let bytes = [context, message, public_key].into_iter().nth(turn / 2).unwrap_or(&mut check.signature);
            let at = [0, bytes.len() - 1]
                .get(turn.wrapping_sub(4) % 12)
                .copied()
                .unwrap_or(rng.random_range(0..bytes.len()));
            bytes[at] ^= 1 << rng.random_range(0..8);
        }
        assert_eq!(flaw(&Check::Signature(honest)), Ok(()));
        changed.into_par_iter().for_each(|check| assert!(flaw(&Check::Signature(check)).is_err(), "{scheme}"));
    }
}

/// `PROOFHOUSE_CASES` lists files whose lines each hold a `check`.
#[test]
#[ignore = "needs files of cases"]
fn the_chips_agree_with_the_verdict_on_outside_cases() {
    let files = std::env::var("PROOFHOUSE_CASES").unwrap();
    let text: String = files.split_whitespace().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let checks =
        text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["check"].to_string() + "\n");
    let checks = proofhouse_proto::files::checks(checks.collect::<String>().as_bytes());
    let checks = checks.into_par_iter().flat_map(|entry| entry.value);
    let in_chips = checks.filter(|check| check.claim().is_ok() && CircuitSize::of(check).gates > 0);
    let valid: Vec<_> = in_chips.map(|check| (check.judge_plainly() == Verdict::Valid, flaw(&check).is_ok())).collect();
    let count = |outcome| valid.iter().filter(|&&found| found == outcome).count();
    println!(
        "{} valid cases satisfy the chips, and {} invalid ones do not",
        count((true, true)),
        count((false, false))
    );
    assert!(count((true, true)) > 0 && count((false, false)) > 0);
    assert_eq!([count((true, false)), count((false, true))], [0, 0]);
}

#[test]
fn every_committed_bit_is_bound_but_those_that_fill_a_cell() {
    let forgery = Forgery::honest(&PROVABLE.map(|scheme| Check::Signature(signed(scheme, &[7; 100]))));
    assert_eq!(forgery.layout.circuit.chips.len(), ChipKind::ALL.len());
    forgery.layout.circuit.chips.par_iter().for_each(|instances| {
        let (chip, cells) = (instances.chip(), &forgery.cells[instances.cells()]);
        // A permutation's rows bind its states.
        let states = chip.permutations.iter().flat_map(|&slot| (slot..).zip([PIECES, PIECES].concat()));
        let in_states: Vec<_> = states.map(|(slot, piece)| 256 * slot..256 * slot + 8 * piece.len()).collect();
        let bit = |wire| u64::from(simulator::bit(cells, instances.count, instances.count - 1, wire)).wrapping_neg();
        let mut honest = Bus::default();
        Simulation::new(chip, bit).send(0, &mut honest);

        for first in (0..chip.netlist.inputs).step_by(64) {
            let flipped =
                Simulation::new(chip, |wire| bit(wire) ^ 1_u64.unbounded_shl(wire.wrapping_sub(first) as u32));
            let broken = flipped.broken();
            for wire in (first..chip.netlist.inputs.min(first + 64)).filter(|wire| broken >> (wire - first) & 1 == 0) {
                if instances.kind.advice().outputs[wire] != 0 && !in_states.iter().any(|state| state.contains(&wire)) {
                    let mut bus = Bus::default();
                    flipped.send(wire - first, &mut bus);
                    assert!(bus != honest, "bit {wire} of {:?} is free", instances.kind);
                }
            }
        }
    });
}

#[test]
fn a_chain_shortened_or_started_elsewhere() {
    const STEP: ChipKind = ChipKind::ChainStep;
    let (check, [chain, value], start_of) =
        (Check::Signature(signed(Scheme::SlhDsa128s, b"")), [5, 7], |chain: usize| 5 + 2 * chain);
    assert_eq!(tampered(&check, |_| {}), Ok(()));
    // Whoever has seen a signature knows its chains' later values.
    let from_a_later_value = |records: &mut Records| {
        let number =
            |step| records.get(STEP, step, chain).iter().rev().fold(0, |number, &bit| 2 * number + bit as usize);
        let first = (0..).find(|&step| number(step) == number(step + 1)).unwrap();
        let (start, later) = (start_of(number(first)), records.get(STEP, first + 1, value));
        assert_eq!(records.get(ChipKind::SmallLayer, 0, start), records.get(STEP, first, value));
        records.set(ChipKind::SmallLayer, 0, start, later);
        records.remove(STEP, first);
    };
    assert_eq!(tampered(&check, from_a_later_value), Err(ProofError::Unbalanced));
    assert_eq!(tampered(&check, |records| records.remove(STEP, 1)), Err(ProofError::Unbalanced));
    let swapped = |records: &mut Records| {
        let starts = [1, 0].map(|chain| records.get(ChipKind::SmallLayer, 0, start_of(chain)));
        (0..).zip(starts).for_each(|(chain, start)| records.set(ChipKind::SmallLayer, 0, start_of(chain), start));
    };
    assert_eq!(tampered(&check, swapped), Err(ProofError::Unbalanced));
}

#[test]
fn a_wrong_address_or_tree_index() {
    let (head, honest) = (ChipKind::SmallSignature, signed(Scheme::SlhDsa128s, b"one"));
    let mut replayed = honest.clone();
    replayed.claim.message = b"two".into();
    let real = Forgery::honest(&[Check::Signature(honest.clone())]).records;
    // The new message's digest, and then the leaves and trees that the old one chose, which do reach the root.
    let elsewhere = |records: &mut Records| {
        let digest = std::mem::replace(records, real);
        let compressions = digest.words(ChipKind::Compression, 3).end;
        records.0.get_mut(&ChipKind::Compression).unwrap()[..compressions]
            .copy_from_slice(&digest.0[&ChipKind::Compression][..compressions]);
        records.0.insert(ChipKind::MessageBlock, digest.0[&ChipKind::MessageBlock].clone());
        (0..9).for_each(|field| records.set(head, 0, field, digest.get(head, 0, field)));
    };
    assert_eq!(tampered(&Check::Signature(replayed), elsewhere), Err(ProofError::Unbalanced));

    // A step's layer, tree and key pair, a FORS leaf's index, and a layer's position.
    let honest = Check::Signature(honest);
    for (kind, field) in [
        (ChipKind::ChainStep, 2),
        (ChipKind::ChainStep, 3),
        (ChipKind::ChainStep, 4),
        (ChipKind::SmallForsTree, 4),
        (ChipKind::SmallLayer, 3),
    ] {
        let other = |records: &mut Records| records.set(kind, 1, field, [1 ^ records.get(kind, 1, field)[0]]);
        assert_eq!(tampered(&honest, other), Err(ProofError::Unbalanced));
    }
}

/// Under this key and `z`, neither sampler's output changes `w`, which is zero.
fn indifferent_signature() -> Check {
    let zero = |sample: &Sample| {
        sample.signature[2420 - 84..] == [0; 84] && sample.signature[32..41] == sample.signature[41..50]
    };
    lattice(MlDsa::LEVEL_44.edge_cases().into_iter().map(|(sample, _)| sample).find(zero).unwrap())
}

#[test]
fn a_skipped_sample() {
    let check = indifferent_signature();
    for (kind, instance) in
        [(ChipKind::BallStep, 0), (ChipKind::BallStep, 20), (ChipKind::MatrixBlock, 0), (ChipKind::MatrixBlock, 4)]
    {
        assert_eq!(tampered(&check, |records| records.remove(kind, instance)), Err(ProofError::Unbalanced));
    }
}

#[test]
fn a_residue_that_is_not_canonical() {
    let q = || (0..23).map(|bit| u64::from(Q >> bit & 1));
    // w's transforms come last, after those of c, z and t. With a hint, q would move the high part the other way than 0.
    let in_w = |records: &mut Records| {
        assert_eq!(records.get(ChipKind::Commitment, 0, 3), [0; 23]);
        records.set(ChipKind::Commitment, 0, 3, q());
        records.set(ChipKind::EarlyTransform, 9 * 16, 3, q());
    };
    assert_eq!(tampered(&indifferent_signature(), in_w), Err(ProofError::Wiring));
}

#[test]
fn a_wrong_image_under_keccak() {
    let check = Check::Signature(signed(Scheme::MlDsa44, b""));
    // An entry's last block is read only in part.
    let in_the_capacity = |records: &mut Records| {
        let mut after = records.get(ChipKind::MatrixBlock, 4, 4);
        after[1599] ^= 1;
        records.set(ChipKind::MatrixBlock, 4, 4, after);
    };
    assert_eq!(tampered(&check, in_the_capacity), Err(ProofError::Wiring));
}

#[test]
fn one_key_counted_twice() {
    let mut workload = Workload::new(2);
    let signers = [Scheme::MlDsa44, Scheme::MlDsa44, Scheme::SlhDsa128s].map(|scheme| workload.signer(scheme));
    let mut check = Signer::authorize(&signers, b"", b"");
    let honest = Forgery::honest(&[Check::Authorization(check.clone())]);
    let with = |change: &dyn Fn(&mut Forgery)| {
        let mut forgery = honest.clone();
        change(&mut forgery);
        forgery.verdict().unwrap_err().to_string()
    };
    assert!(with(&|forgery| forgery.hints[0] = 0b101).contains("too few signatures"));
    assert!(with(&|forgery| forgery.hints[0] = 0b1101).contains("not in its one encoding"));
    let listed_twice = |forgery: &mut Forgery| {
        let Claim::Authorization(claim) = &mut forgery.claims[0] else { panic!() };
        claim.policy.keys[1] = claim.policy.keys[0].clone();
    };
    assert!(with(&listed_twice).contains("equal bytes"));

    check.signatures[1].signature = check.signatures[0].signature.clone();
    assert_eq!(Forgery::honest(&[Check::Authorization(check)]).verdict(), Err(ProofError::Wiring));
}

#[test]
fn a_false_message_at_each_step() {
    let honest = Forgery::honest(&[Check::Signature(signed(Scheme::SlhDsa128s, b""))]);
    let circuit = &honest.layout.circuit;
    let (flows, instances) = (circuit.interactions().count(), circuit.instance_variables());
    let mut steps = vec![(flows, Some(ProofError::Unbalanced))];
    let level = |height| (2 * (height + index_bits(flows)) + 2, Some(ProofError::Products { level: height }));
    steps.extend((0..instances).map(level));
    for depth in (1..7).rev() {
        let stages = circuit.chips.iter().flat_map(|instances| instances.chip().netlist.stages.get(depth));
        let gates = index_bits(stages.map(|stage| stage.ands.len()).sum());
        steps.push((2 * instances, (depth == 6).then_some(ProofError::Wiring)));
        steps.push((1 + 2 * gates + 2, (depth == 1).then_some(ProofError::Stage { depth })));
    }

    let (mut lies, mut offset) = (Vec::new(), 5 + 32 + 2 + 32);
    for (elements, error) in steps {
        let places = [0, elements / 2, elements - 1].map(|element| offset + 24 * element);
        lies.extend(error.into_iter().flat_map(|error| places.map(|place| (place, error.clone()))));
        offset += 24 * elements;
    }
    lies.into_par_iter().for_each(|(offset, error)| {
        assert_eq!(Forgery { lie_at: Some(offset), ..honest.clone() }.verdict(), Err(error), "at byte {offset}");
    });
}

#[test]
fn chips_run_on_other_cells_than_those_committed() {
    let mut forgery = Forgery::honest(&[Check::Signature(signed(Scheme::SlhDsa128s, b""))]);
    forgery.seen_by_chips = Some(forgery.cells.clone());
    forgery.cells[0][0] ^= 1;
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
}
