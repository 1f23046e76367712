//! Proving and verifying through the public interface.

use std::ops::ControlFlow;

use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use proofhouse_protocol::header::{Header, digest};
use proofhouse_protocol::hints;
use proofhouse_protocol::size::{CircuitSize, LARGEST_PATH};
use proofhouse_protocol::task::Task;
use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::hash::Domain;
use proofhouse_verifier::rules::chain::ChainClaim;
use proofhouse_verifier::rules::settlement::SettlementClaim;
use proofhouse_verifier::{Backend, Check, Claim, Coverage};
use rand::prelude::*;
use rayon::prelude::*;

fn prover() -> Prover {
    Prover::new(Backend::detect(), 1 << 30)
}

/// A prover with room only for the smallest segments.
fn cramped() -> Prover {
    let Err(ProveError::Memory { needed, .. }) =
        Prover::new(Backend::detect(), 0).prove(&[Workload::new(0).chain(9000)])
    else {
        panic!("no memory is not enough");
    };
    Prover::new(Backend::detect(), needed)
}

fn verify(claims: &[Claim], proof: &[u8]) -> Result<(), ProofError> {
    proofhouse_format1::verify(&claims, proof)
}

#[test]
fn any_mix_is_proved_and_covered() {
    let mut workload = Workload::new(1);
    for (count, most_steps) in [(1, 1), (2, 3), (9, 40), (70, 2), (300, 90), (40, 900)] {
        let checks: Vec<_> = (0..count).map(|_| workload.any(most_steps)).collect();
        let bundle = prover().prove(&checks).unwrap();
        assert!(checks.iter().all(|check| bundle.covers(&check.claim().unwrap()) == Coverage::Proved));
        assert_eq!(bundle.covers(&workload.any(9).claim().unwrap()), Coverage::Unproved);
    }
}

#[test]
fn trees_of_every_shape_are_proved_and_covered() {
    let mut workload = Workload::new(11);
    // Leaves that end at, before and after each of the first blocks and each piece of one; and the largest of each kind.
    let lengths = [0, 1, 31, 32, 33, 119, 120, 121, 122, 153, 154, 255, 256, 257, 258, 392, 393, 4095, 4096];
    let mut checks: Vec<_> = lengths.map(|bytes| workload.storage(3, 2, bytes)).into();
    checks.extend([workload.storage(1 << 40, 16, 4096), workload.inclusion(u64::MAX, 5000), workload.cohort(1 << 20)]);
    checks.extend([workload.log(u64::MAX - 1, u64::MAX), workload.log(u64::MAX >> 1, u64::MAX)]);
    checks.extend([workload.state(256, true), workload.state(256, false), workload.typical_jump(3)]);
    checks.extend((0..9).flat_map(|new| (0..=new).map(move |old| (old, new))).map(|(old, new)| workload.log(old, new)));
    checks.extend((0..100).map(|_| workload.any_tree()));
    for check in &checks {
        let mut written = Vec::new();
        hints::write(check, &mut written);
        let tasks = hints::tasks(&[check.claim().unwrap()], &mut written.as_slice()).unwrap();
        let (load, bound): (CircuitSize, _) = (tasks.iter().map(Task::size).sum(), CircuitSize::of(check));
        assert!(load.rows <= bound.rows && load.cells <= bound.cells, "{check:?}");
        assert!(tasks.iter().all(|task| task.size().cells <= LARGEST_PATH));
    }
    let bundle = prover().prove(&checks).unwrap();
    assert!(checks.iter().all(|check| bundle.covers(&check.claim().unwrap()) == Coverage::Proved));
    assert_eq!(bundle.covers(&workload.typical_deal().claim().unwrap()), Coverage::Unproved);

    // Alone, some of these need no row at all.
    for check in [workload.log(0, 0), workload.state(0, false), workload.cohort(1), workload.storage(1, 1, 0)] {
        prover().prove(&[check]).unwrap();
    }
}

#[test]
fn sizes_around_each_boundary_are_proved() {
    let mut workload = Workload::new(2);
    for steps in [0, 1, 511, 512, 513, 1023, 1024, 1025, 2560] {
        prover().prove(&[workload.chain(steps)]).unwrap();
    }
    // A tree of two leaves, and the deepest that a stream can have.
    prover().prove(&[workload.jump(1, 1, 1), workload.jump((1 << 20) - 1, 1, 77)]).unwrap();
}

/// Stored bundles must keep verifying: a change here needs a new format version.
#[test]
fn the_format_is_pinned() {
    let mut workload = Workload::new(3);
    let checks = [workload.chain(3), workload.walk(40), workload.typical_jump(600), workload.chain(17_000)];
    let fingerprint = |prover: Prover, checks: &[Check]| {
        let bundle = prover.prove(checks).unwrap();
        format!("{} {:02x?}", bundle.proof().len(), &Domain("").hash(&[bundle.proof()])[..6])
    };
    // Each rate of the commitment, and segments.
    let found = [fingerprint(prover(), &checks[..3]), fingerprint(prover(), &checks), fingerprint(cramped(), &checks)];
    assert_eq!(
        found,
        ["95241 [6e, 99, 87, 9d, 35, 3e]", "180438 [0b, 86, 67, a7, 53, 38]", "522969 [cc, 17, 36, 9a, 2b, 74]"]
    );
}

#[test]
fn a_job_past_the_memory_limit_is_proved_in_segments() {
    let (mut workload, cramped) = (Workload::new(4), cramped());
    let mut jobs = vec![vec![workload.chain(10_000)], (0..200).map(|_| workload.any(70)).collect()];
    jobs.push((0..300).map(|turn| if turn % 9 == 0 { workload.any(300) } else { workload.any_tree() }).collect());
    // The first segment fills up before a walk, inside it, at its end, and inside the path after it.
    jobs.extend(
        [4095, 4094, 4093, 4090, 4089, 4080, 4065, 4064]
            .map(|steps| vec![workload.chain(steps), workload.typical_jump(5)]),
    );
    for checks in jobs {
        let bundle = cramped.prove(&checks).unwrap();
        let load: CircuitSize = checks.iter().map(CircuitSize::of).sum();
        assert_eq!(bundle.proof()[4], if load.cells > 4096 { 12 } else { 24 });
        assert!(bundle.proof().len() as u64 <= cramped.proof_bytes(load).unwrap());
    }
}

#[test]
fn a_false_claim_gets_no_proof_in_any_segment() {
    let Check::Chain(claim) = Workload::new(5).chain(9000) else { panic!() };
    for prover in [prover(), cramped()] {
        for steps in [8999, 9001] {
            let outcome = prover.prove(&[Check::Chain(ChainClaim { steps, ..claim })]);
            assert_eq!(outcome.unwrap_err(), ProveError::Unverified(ProofError::Wiring.into()));
        }
    }
}

#[test]
fn a_false_cut_or_a_dropped_segment_is_rejected() {
    let bundle = cramped().prove(&[Workload::new(6).chain(5000)]).unwrap();
    let (claims, mut proof) = (bundle.claims(), bundle.proof().to_vec());
    assert!(verify(claims, &proof[..proof.len() / 2]).is_err());
    proof[37] ^= 1;
    assert_eq!(verify(claims, &proof), Err(ProofError::Round { round: 23 }));
}

#[test]
fn no_damaged_proof_is_accepted_or_panics() {
    let bundle = prover().prove(&[Workload::new(8).typical_jump(2)]).unwrap();
    let (claims, proof) = (bundle.claims(), bundle.proof());
    // Lengths, tags and unused witnesses are the small numbers; every one of them is tried.
    let small = |at: &usize| proof[at + 1..].starts_with(&[0; 3]);
    let mut rng = StdRng::seed_from_u64(8);
    let places: Vec<_> =
        (0..proof.len() - 1).filter(small).chain((0..300).map(|_| rng.random_range(0..proof.len()))).collect();
    places.into_par_iter().for_each(|at| {
        let mut damaged = proof.to_vec();
        damaged[at] ^= 1 << (at % 8);
        assert!(verify(claims, &damaged).is_err(), "byte {at}");
    });
}

#[test]
fn a_claim_of_endless_steps_costs_the_verifier_nothing() {
    let claims = [Claim::Chain(ChainClaim { head: [0; 32], value: [0; 32], steps: u64::MAX })];
    let header = Header { segment_bits: 24, claims: digest(&claims) };
    assert_eq!(verify(&claims, &[header.to_bytes(), vec![0; 1 << 20]].concat()), Err(ProofError::Round { round: 23 }));
}

#[test]
fn a_validator_matches_on_its_own_figures() {
    let check = Workload::new(9).typical_jump(7);
    let bundle = prover().prove(&[&check]).unwrap();
    let covers = |change: fn(&mut SettlementClaim)| {
        let Claim::Settlement(mut own) = check.claim().unwrap() else { panic!() };
        change(&mut own);
        bundle.covers(&Claim::Settlement(own))
    };
    assert_eq!(covers(|own| own.stream.escrow += 500), Coverage::Proved);
    assert_eq!(covers(|own| (own.stream.position, own.stream.head) = (9, [9; 32])), Coverage::Proved);
    assert_eq!(covers(|own| own.stream.checkpoints[0] ^= 1), Coverage::Unproved);
    assert_eq!(covers(|own| own.position -= 1), Coverage::Unproved);
    assert_eq!(covers(|own| own.value[0] ^= 1), Coverage::Unproved);
    assert!(matches!(covers(|own| own.stream.escrow -= 1), Coverage::Rejected(_)));
    assert!(matches!(covers(|own| own.stream.position = own.position), Coverage::Rejected(_)));
}

#[test]
fn progress_rises_to_one_and_can_stop_the_work() {
    let (checks, mut seen) = ([Workload::new(10).chain(5000)], Vec::new());
    let mut note = |done| {
        seen.push(done);
        ControlFlow::Continue(())
    };
    cramped().prove_watched(&checks, &mut note).unwrap();
    assert!(seen.is_sorted() && seen.last() == Some(&1.0), "{seen:?}");
    assert_eq!(prover().prove_watched(&checks, &mut |_| ControlFlow::Break(())).unwrap_err(), ProveError::Stopped);
}
