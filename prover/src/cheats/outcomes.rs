//! Outcomes of an `auth_root` that are turned, either way.

use proofhouse_bench::pulse::auth_root;
use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_kernels::Backend;
use proofhouse_kernels::ml_dsa::MlDsa;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_ledger::tree::NODE;
use proofhouse_ledger::{AuthEntry, Check, Digest, Scheme, Verdict};
use proofhouse_protocol::Failure;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::statement::{SubtreeGoal, list_post};
use proofhouse_verifier::Judge;
use rand::prelude::*;
use rayon::prelude::*;

use super::forgery::{Forgery, bits_of};
use super::signatures::{PROVABLE, lattice, outside_cases, signed};
use super::simulator::{self, Flaw};
use crate::pieces::records_of;
use crate::records::{Records, task_records};
use crate::tasks::{Evidence, NumberedCheck, Split};
use crate::{FIXED_BYTES, Leaf, Plan};

const ENTRY: ChipKind = ChipKind::AuthEntry;
const SPONGE: ChipKind = ChipKind::SpongeBlock;

/// A good and a bad signature of each scheme, and some of wrong lengths.
pub(super) fn mixed_entries(workload: &mut Workload) -> Vec<AuthEntry> {
    let mut checks = Vec::from_iter(PROVABLE.map(|scheme| workload.signer(scheme).sign(&[1; 255], &[2; 1024])));
    checks.extend_from_within(..);
    checks[3..].iter_mut().for_each(|check| check.signature[40] ^= 1);
    checks.extend_from_within(..2);
    checks[6].claim.public_key.clear();
    checks[7].signature.resize(200_000, 0);
    checks.into_iter().map(|check| check.try_into().unwrap()).collect()
}

/// A root of one entry, and what a prover writes down to claim this outcome for it.
struct Claimed {
    root: Digest,
    records: Records,
}

impl Claimed {
    fn new(check: &SignatureCheck, is_valid: bool) -> Self {
        let entry = AuthEntry::try_from(check.clone()).unwrap();
        let root = sha3_256(&entry.leaf_message(&entry.strings().map(sha3_256), is_valid));
        let check = Check::AuthRoot(auth_root(vec![entry]));
        let numbered = NumberedCheck { index: 0, first_number: 0, check: &check, claim: &check.claim().unwrap() };
        let tasks = numbered.tasks(Backend::detect(), &[], 0..usize::MAX, &[]).unwrap();
        let records = tasks.into_iter().map(|(_, mut task)| {
            if let Evidence::Entry(entry) = &mut task.evidence {
                entry.is_valid = is_valid;
            }
            task_records(&task)
        });
        Self { root, records: records.fold(Records::default(), Records::joined) }
    }

    fn with(mut self, change: impl FnOnce(&mut Records)) -> Self {
        change(&mut self.records);
        self
    }

    fn flaw(&self) -> Result<(), Flaw> {
        simulator::check(&self.records, &[SubtreeGoal { root: self.root, first: 0, count: 1 }.post()], &[])
    }

    /// Its leaf and its digests, with all else from the verification of another entry.
    fn verified_as(mut self, other: Self) -> Self {
        let mut records = other.records;
        for field in [("digest", 0), ("digest", 1), ("digest", 2), ("image", 0)] {
            records.set(ENTRY, 0, field, self.records.get(ENTRY, 0, field));
        }
        keep_blocks(&mut records, true);
        keep_blocks(&mut self.records, false);
        self.records.0.retain(|&kind, _| kind == SPONGE);
        Self { records: records.joined(self.records), ..self }
    }
}

/// Keeps the blocks that pull their lanes, or else the others.
fn keep_blocks(records: &mut Records, pulling: bool) {
    for block in (0..records.count(SPONGE)).rev() {
        if records.get(SPONGE, block, "pulls") != [u64::from(pulling)] {
            records.remove(SPONGE, block);
        }
    }
    records.0.retain(|_, words| !words.is_empty());
}

/// The chips, the judge and the reference crates agree on the outcome, and a zero objects to the other. Returns it.
fn only_outcome(check: &SignatureCheck) -> bool {
    let is_valid = Check::Signature(check.clone()).judge_plainly() == Verdict::Valid;
    assert_eq!(Judge::new(Backend::detect()).auth_root(vec![check.clone().try_into().unwrap()]).1, [is_valid]);
    assert_eq!(Claimed::new(check, is_valid).flaw(), Ok(()), "{:?}", check.claim);
    assert!(matches!(Claimed::new(check, !is_valid).flaw(), Err(Flaw::Zero(_))), "{:?}", check.claim);
    is_valid
}

/// The first and the last byte of each field of a signature.
fn field_ends(scheme: Scheme) -> Vec<usize> {
    let widths: &[usize] = match scheme {
        // c̃, each polynomial of z, the hints' positions, and their ends.
        Scheme::MlDsa44 => &[32, 576, 576, 576, 576, 80, 4],
        // The randomizer, a FORS secret and its path, the other trees, a layer's chains and its path, and the other layers.
        Scheme::SlhDsa128f => &[16, 16, 96, 32 * 112, 560, 48, 21 * 608],
        _ => &[16, 16, 192, 13 * 208, 560, 144, 6 * 704],
    };
    let ends = widths.iter().scan(0, |end, width| Some([std::mem::replace(end, *end + width), *end - 1]));
    ends.flatten().collect()
}

/// A valid check with one bit changed, at either end of each of its fields.
fn damaged(honest: &SignatureCheck, rng: &mut StdRng) -> Vec<SignatureCheck> {
    let key = honest.claim.public_key.len();
    let places = [vec![0, 6], vec![0, 99], vec![0, 15, 16, 31, key / 2, key - 1], field_ends(honest.claim.scheme)];
    let places =
        places.into_iter().enumerate().flat_map(|(string, places)| places.into_iter().map(move |at| (string, at)));
    let damage = |(string, at): (usize, usize)| {
        let mut check = honest.clone();
        let SignatureCheck { claim: SignatureClaim { context, message, public_key, .. }, signature } = &mut check;
        [context, message, public_key, signature][string][at] ^= 1 << rng.random_range(0..8);
        check
    };
    places.map(damage).collect()
}

#[test]
fn damage_to_any_field_has_one_outcome_and_cannot_be_verified_away() {
    let mut rng = StdRng::seed_from_u64(1);
    for scheme in PROVABLE {
        let honest = signed(scheme, &[7; 100]);
        assert!(only_outcome(&honest));
        assert_eq!(Claimed::new(&honest, true).verified_as(Claimed::new(&honest, true)).flaw(), Ok(()));
        damaged(&honest, &mut rng).par_iter().for_each(|bad| {
            assert!(!only_outcome(bad));
            for (hashed, verified, is_valid) in [(bad, &honest, true), (&honest, bad, false)] {
                let cheat = Claimed::new(hashed, is_valid).verified_as(Claimed::new(verified, is_valid));
                assert_eq!(cheat.flaw(), Err(Flaw::Unbalanced), "{scheme}");
            }
        });
    }
}

#[test]
fn random_bytes_and_the_edge_of_each_rule_have_one_outcome() {
    let edges = MlDsa::LEVEL_44.edge_cases().into_par_iter();
    edges.for_each(|(sample, holds)| {
        let Check::Signature(check) = lattice(sample) else { unreachable!() };
        assert_eq!(only_outcome(&check), holds);
    });
    let mut rng = StdRng::seed_from_u64(2);
    for (scheme, fill) in PROVABLE.into_iter().flat_map(|scheme| [None, Some(0), Some(255)].map(|fill| (scheme, fill)))
    {
        let mut check = signed(scheme, b"");
        check
            .signature
            .iter_mut()
            .chain(&mut check.claim.public_key)
            .for_each(|byte| *byte = fill.unwrap_or(rng.random()));
        assert!(!only_outcome(&check));
    }
}

#[test]
fn every_length_about_a_blocks_end_has_one_outcome() {
    let signers = [Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| Workload::new(3).signer(scheme));
    // With two bytes of framing: the ends of SHA-256's padding and blocks, of μ's block, and of the digest's.
    let messages = [0, 5, 6, 13, 14, 69, 70, 71, 133, 134, 1024].into_par_iter();
    messages.for_each(|length| {
        signers.iter().for_each(|signer| assert!(only_outcome(&signer.sign(b"", &vec![3; length]))))
    });
    for honest in signers.map(|signer| signer.sign(&[1; 255], b"")) {
        let (key, signature) = honest.claim.scheme.lengths();
        for (key, signature) in
            [(0, signature), (key + 1, signature), (key, signature - 1), (key, signature + 8), (136, 0), (135, 272)]
        {
            let mut check = honest.clone();
            check.claim.public_key.resize(key, 0);
            check.signature.resize(signature, 0);
            assert!(!only_outcome(&check));
        }
    }
}

#[test]
#[ignore = "needs files of cases"]
fn no_outcome_can_be_turned_on_outside_cases() {
    let own = |check| match check {
        Check::Signature(check) => Vec::from_iter(AuthEntry::try_from(check)),
        Check::AuthRoot(check) => check.entries,
        _ => Vec::new(),
    };
    let outcomes =
        Vec::from_par_iter(outside_cases().into_par_iter().flat_map(own).map(|entry| only_outcome(&(&entry).into())));
    let valid = outcomes.iter().filter(|&&is_valid| is_valid).count();
    println!("{valid} valid signatures and {} invalid ones each have just that outcome", outcomes.len() - valid);
    assert!(0 < valid && valid < outcomes.len());
}

#[test]
fn a_turned_outcome_fails_in_a_real_proof() {
    let honest = signed(Scheme::MlDsa44, b"");
    let mut check = auth_root(vec![honest.clone().try_into().unwrap()]);
    let Claimed { root, records } = Claimed::new(&honest, false);
    check.claim.root = root;
    let forgery = Forgery::of(&[Check::AuthRoot(check)]);
    assert_eq!(forgery.verdict(), Err(Failure::Unbalanced));
    let turned = forgery.with(|own| {
        own.0.retain(|&kind, _| kind == ChipKind::OpenEntry);
        own.0.extend(records.0);
    });
    assert_eq!(turned.verdict(), Err(Failure::Words));
}

#[test]
fn a_scheme_that_is_told_another_outcome_than_the_leaf() {
    for (scheme, kinds) in [
        (Scheme::MlDsa44, &[ChipKind::LatticeSignature][..]),
        (Scheme::SlhDsa128f, &[ChipKind::FastSignature, ChipKind::PaddedBlock]),
    ] {
        for told in 1..=kinds.len() {
            let truly = |records: &mut Records| {
                for &kind in &kinds[..told] {
                    (0..records.count(kind)).for_each(|instance| records.set(kind, instance, "fails", [0]));
                }
            };
            assert_eq!(Claimed::new(&signed(scheme, b""), false).with(truly).flaw(), Err(Flaw::Unbalanced));
        }
    }
}

/// A good signature is passed off as having a wrong length, so that nothing verifies it.
#[test]
fn a_length_misstated() {
    let unverified = |field: &'static str, length: u32| {
        Claimed::new(&signed(Scheme::MlDsa44, b""), false).with(|records| {
            records.0.retain(|kind, _| [ENTRY, SPONGE].contains(kind));
            keep_blocks(records, false);
            (0..records.count(SPONGE)).for_each(|block| records.set(SPONGE, block, "pushes", [0]));
            records.set(ENTRY, 0, field, bits_of(&length.to_le_bytes()));
        })
    };
    for (field, length) in
        [("key_length", 1312), ("key_length", 1313), ("signature_length", 2419), ("signature_length", 2420 + 136)]
    {
        assert_eq!(unverified(field, length).flaw(), Err(Flaw::Unbalanced), "{field} of {length}");
    }
    // The key's last block counts more bytes than a block has. None of them is then data.
    let past_the_block = unverified("key_length", 9 * 136 + 200).with(|records| {
        records.set(SPONGE, 9, "count", bits_of(&[200]));
        records.set(SPONGE, 9, "data", bits_of(&[0; 136]));
    });
    assert_eq!(past_the_block.flaw(), Err(Flaw::Zero(SPONGE)));
    // It counts fewer, and its data holds the rest and cancels the false padding.
    let short = unverified("key_length", 1311).with(|records| {
        let mut data = records.get(SPONGE, 9, "data");
        data[8 * 87..].iter_mut().zip(bits_of(&[6, 6])).for_each(|(bit, padding)| *bit ^= padding);
        records.set(SPONGE, 9, "data", data);
        records.set(SPONGE, 9, "count", bits_of(&[87]));
    });
    assert_eq!(short.flaw(), Err(Flaw::Zero(SPONGE)));
    // It starts from the state that the first block leaves.
    let from_a_state = unverified("key_length", 1312 - 136).with(|records| {
        records.remove(SPONGE, 0);
        (0..9).for_each(|block| records.set(SPONGE, block, "offset", bits_of(&(136 * block as u32).to_le_bytes())));
    });
    assert_eq!(from_a_state.flaw(), Err(Flaw::Zero(SPONGE)));
}

#[test]
fn bytes_that_are_verified_and_were_not_hashed() {
    let honest = |scheme| Claimed::new(&signed(scheme, b""), true);
    let with_byte = |kind: ChipKind, instance: usize, field: &'static str, at: usize| {
        move |records: &mut Records| {
            let mut bits = records.get(kind, instance, field);
            bits[8 * at] ^= 1;
            records.set(kind, instance, field, bits);
        }
    };
    // In the randomizer's place, and past the message's end.
    for (block, at) in [(0, 0), (1, 8)] {
        let cheat = honest(Scheme::SlhDsa128f).with(with_byte(ChipKind::PaddedBlock, block, "data", at));
        assert_eq!(cheat.flaw(), Err(Flaw::Zero(ChipKind::PaddedBlock)));
    }
    let unread = |records: &mut Records| records.set(ChipKind::Response, 0, "is_entry", [0]);
    assert_eq!(honest(Scheme::MlDsa44).with(unread).flaw(), Err(Flaw::Unbalanced));
    // A block's input is the same, but part of it is moved from its data to the state before it.
    let moved = honest(Scheme::MlDsa44).with(with_byte(SPONGE, 1, "data", 0)).with(with_byte(SPONGE, 1, "before", 0));
    assert_eq!(moved.flaw(), Err(Flaw::Unbalanced));
}

#[test]
fn an_entry_that_no_root_may_hold() {
    let mut check = signed(Scheme::MlDsa44, &[0; 1024]);
    check.signature.clear();
    let changed = |change: &dyn Fn(&mut Records)| Claimed::new(&check, false).with(change).flaw();
    assert_eq!(changed(&|_| ()), Ok(()));
    assert_eq!(changed(&|records| records.set(ENTRY, 0, "scheme", [1, 1])), Err(Flaw::Zero(ENTRY)));
    // The message's first block follows the key's ten and the signature's one.
    assert_eq!(changed(&|records| records.set(SPONGE, 11, "data", [1])), Err(Flaw::Zero(SPONGE)));
    for (context, message, flaw) in [(6, 1025_u16, Flaw::Zero(ENTRY)), (8, 1023, Flaw::Zero(SPONGE))] {
        let reframed = |records: &mut Records| {
            records.set(ENTRY, 0, "context_length", bits_of(&[context]));
            records.set(ENTRY, 0, "message_length", bits_of(&message.to_le_bytes()));
            (11..records.count(SPONGE))
                .for_each(|block| records.set(SPONGE, block, "context_length", bits_of(&[context])));
        };
        assert_eq!(changed(&reframed), Err(flaw));
    }
}

/// Each of these would lead to a wrong `c̃` or a wrong root, and so to a rejection.
#[test]
fn a_sampler_or_a_chain_steered_wrong() {
    let flip = |kind: ChipKind, instance: usize, field: &'static str| {
        move |records: &mut Records| records.set(kind, instance, field, [1 ^ records.get(kind, instance, field)[0]])
    };
    let honest = signed(Scheme::MlDsa44, b"");
    let mut other = honest.clone();
    other.signature[0] ^= 1;
    // The true c̃, with the challenge of another, and all that follows from that.
    let steered = Claimed::new(&honest, false).verified_as(Claimed::new(&other, false));
    let steered =
        steered.with(|records| records.set(ChipKind::LatticeSignature, 0, "seed", bits_of(&honest.signature[..32])));
    assert_eq!(steered.flaw(), Err(Flaw::Permutation(ChipKind::LatticeSignature)));
    // A column of `z` is said to be past its bound.
    let past = Claimed::new(&honest, false).with(flip(ChipKind::LatticeSignature, 0, "are_bounded"));
    assert_eq!(past.flaw(), Err(Flaw::Unbalanced));
    assert_eq!(past.with(flip(ChipKind::Commitment, 0, "is_bounded")).flaw(), Err(Flaw::Unbalanced));

    // A chain has its true start, and the steps and the end of another.
    let honest = signed(Scheme::SlhDsa128f, b"");
    let (mut other, start) = (honest.clone(), 16 + 33 * 112);
    other.signature[start] ^= 1;
    let steered = Claimed::new(&honest, false).verified_as(Claimed::new(&other, false));
    let lanes =
        |records: &mut Records| records.set(ChipKind::FastLayer, 0, "start", bits_of(&honest.signature[start..][..16]));
    assert_eq!(steered.with(lanes).flaw(), Err(Flaw::Unbalanced));
    assert_eq!(
        Claimed::new(&honest, false).with(flip(ChipKind::FastSignature, 0, "reached")).flaw(),
        Err(Flaw::Unbalanced)
    );
}

/// Three entries whose signatures have no bytes.
fn three() -> Check {
    let entry =
        |message| SignatureCheck { signature: Vec::new(), ..signed(Scheme::MlDsa44, &[message]) }.try_into().unwrap();
    Check::AuthRoot(auth_root((0..3).map(entry).collect()))
}

#[test]
fn a_tree_of_another_shape() {
    let check = three();
    let numbered = NumberedCheck { index: 0, first_number: 0, check: &check, claim: &check.claim().unwrap() };
    let Check::AuthRoot(own) = &check else { unreachable!() };
    let leaves = Judge::new(Backend::detect()).outcomes(&own.entries);
    let [a, b, c] = [0, 1, 2].map(|first| SubtreeGoal { root: leaves[first as usize].leaf, first, count: 1 });
    let join = |left: SubtreeGoal, right: SubtreeGoal| SubtreeGoal {
        root: NODE.hash(&[&left.root, &right.root]),
        count: left.count + right.count,
        ..left
    };
    for (top, lower, flaw) in
        [([join(a, b), c], [a, b], Ok(())), ([a, join(b, c)], [b, c], Err(Flaw::Zero(ChipKind::Split)))]
    {
        let records =
            numbered.tasks(Backend::detect(), &[], 0..usize::MAX, &[]).unwrap().into_iter().map(|(_, mut task)| {
                if let Evidence::Entry(entry) = &mut task.evidence {
                    entry.splits = if entry.number == 0 { vec![Split(top), Split(lower)] } else { Vec::new() };
                }
                task_records(&task)
            });
        assert_eq!(
            simulator::check(&records.fold(Records::default(), Records::joined), &[join(top[0], top[1]).post()], &[]),
            flaw
        );
    }
}

#[test]
fn an_entry_skipped_or_repeated_between_two_leaves() {
    let signer = Workload::new(4).signer(Scheme::MlDsa44);
    let check =
        Check::AuthRoot(auth_root((0..8).map(|message| signer.sign(b"", &[message]).try_into().unwrap()).collect()));
    let mut plans = (0..).flat_map(|more| Plan::new(Backend::detect(), &[&check], FIXED_BYTES + (more << 18)));
    let plan = plans.next().unwrap();
    let [first, second, third, ..] = plan.leaves() else { panic!("the least memory makes many leaves") };
    let flaw = |works_as: &Leaf, start: &Leaf| {
        let records = records_of(Backend::detect(), works_as, &works_as.excerpt(&[&check])).unwrap();
        simulator::check(&records, &[list_post(&start.end.digest())], &[list_post(&works_as.end.digest())])
    };
    assert_eq!(flaw(second, first), Ok(()));
    // Each opens the carry that it is given, and then starts at a later or an earlier entry.
    for (works_as, after) in [(third, first), (second, second)] {
        let mut cheat = works_as.clone();
        cheat.start.unfinished.clone_from(&after.end.unfinished);
        assert_eq!(flaw(&cheat, after), Err(Flaw::Unbalanced));
    }
}
