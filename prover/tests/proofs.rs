//! Proving and verifying through the public interface.

use std::ops::ControlFlow;
use std::sync::Mutex;

use proofhouse_bench::Workload;
use proofhouse_prover::{FIXED_BYTES, ProveError, Prover};
use proofhouse_verifier::proof::Failure;
use proofhouse_verifier::rules::chain::ChainClaim;
use proofhouse_verifier::rules::settlement::SettlementClaim;
use proofhouse_verifier::{Backend, Check, Claim, Coverage, VerifiedBundle};
use rand::prelude::*;
use rayon::prelude::*;

fn prover() -> Prover {
    Prover::new(Backend::detect(), 1 << 30)
}

/// A prover whose leaves have room for a few thousand hashes.
fn cramped() -> Prover {
    Prover::new(Backend::detect(), FIXED_BYTES + (7 << 18))
}

fn leaves(prover: &Prover, checks: &[Check]) -> usize {
    prover.plan(&Vec::from_iter(checks)).unwrap().leaves().len()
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
    // Leaves that end at, before and after each of the first blocks; and the largest of each kind.
    let lengths = [0, 1, 31, 32, 33, 119, 120, 121, 122, 153, 154, 255, 256, 257, 258, 392, 393, 4095, 4096];
    let mut checks: Vec<_> = lengths.map(|bytes| workload.storage(3, 2, bytes)).into();
    checks.extend([workload.storage(1 << 40, 16, 4096), workload.inclusion(u64::MAX, 5000), workload.cohort(1 << 20)]);
    checks.extend([workload.log(u64::MAX - 1, u64::MAX), workload.log(u64::MAX >> 1, u64::MAX)]);
    checks.extend([workload.state(256, true), workload.state(256, false), workload.typical_jump(3)]);
    checks.extend((0..9).flat_map(|new| (0..=new).map(move |old| (old, new))).map(|(old, new)| workload.log(old, new)));
    checks.extend((0..100).map(|_| workload.any_tree()));
    let bundle = prover().prove(&checks).unwrap();
    assert!(checks.iter().all(|check| bundle.covers(&check.claim().unwrap()) == Coverage::Proved));
    assert_eq!(bundle.covers(&workload.typical_deal().claim().unwrap()), Coverage::Unproved);

    for check in [workload.log(0, 0), workload.state(0, false), workload.cohort(1), workload.storage(1, 1, 0)] {
        prover().prove(&[check]).unwrap();
    }
}

#[test]
fn sizes_around_each_boundary_are_proved() {
    let mut workload = Workload::new(2);
    for steps in [0, 1, 15, 16, 17, 63, 64, 65, 511, 512, 513, 1023, 1024, 1025, 2560] {
        prover().prove(&[workload.chain(steps)]).unwrap();
    }
    // A tree of two leaves, and the deepest that a stream can have.
    prover().prove(&[workload.jump(1, 1, 1), workload.jump((1 << 20) - 1, 1, 77)]).unwrap();
}

/// Format 2 is released, so other bytes need a new format.
#[test]
fn every_backend_and_thread_count_gives_the_pinned_bytes() {
    let mut workload = Workload::new(3);
    let checks = [workload.chain(3), workload.walk(40), workload.typical_jump(600), workload.chain(4000)];
    for (backend, threads) in Backend::available().zip([5, 2, 1]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for (prover, path) in
            [(prover(), "../protocol/stored/lone.proof"), (cramped(), "../protocol/stored/sealed.proof")]
        {
            let bundle = pool.install(|| Prover::new(backend, prover.memory()).prove(&checks)).unwrap();
            assert!(bundle.proof() == std::fs::read(path).unwrap(), "{path} on {backend}");
        }
    }
}

#[test]
fn jobs_of_any_size_and_mix_have_seals_of_one_size() {
    let (mut workload, cramped) = (Workload::new(4), cramped());
    let mut jobs = vec![vec![workload.chain(20_000)], (0..200).map(|_| workload.any(70)).collect()];
    jobs.push((0..300).map(|turn| if turn % 9 == 0 { workload.any(300) } else { workload.any_tree() }).collect());
    assert!(jobs.iter().any(|checks| leaves(&cramped, checks) > 4));
    let sizes = Vec::from_par_iter(jobs.par_iter().map(|checks| cramped.prove(checks).unwrap().proof().len()));
    assert!(sizes.iter().all(|&size| size == sizes[0] && size <= 135 << 10), "{sizes:?}");
}

#[test]
fn a_false_claim_gets_no_proof_in_any_leaf() {
    let Check::Chain(claim) = Workload::new(5).chain(5000) else { panic!() };
    for (prover, steps) in [(prover(), 4999), (cramped(), 5001)] {
        let outcome = prover.prove(&[Check::Chain(ChainClaim { steps, ..claim })]);
        assert_eq!(outcome.unwrap_err(), Failure::Unbalanced.into());
    }
}

#[test]
fn too_little_memory_is_refused_with_what_would_do() {
    let checks = [Workload::new(6).chain(9000)];
    let Err(ProveError::Memory { needed, limit: 0 }) = Prover::new(Backend::detect(), 0).prove(&checks) else {
        panic!()
    };
    assert!(leaves(&Prover::new(Backend::detect(), needed), &checks) > 1);
}

#[test]
fn no_damaged_seal_is_accepted_or_panics() {
    let bundle = cramped().prove(&[Workload::new(8).chain(5000)]).unwrap();
    let (mut rng, proof) = (StdRng::seed_from_u64(8), bundle.proof());
    let places = Vec::from_iter(
        (0..80).chain(proof.len() - 30..proof.len()).chain((0..600).map(|_| rng.random_range(0..proof.len()))),
    );
    places.into_par_iter().for_each(|at| {
        let mut damaged = proof.to_vec();
        damaged[at] ^= 1 << (at % 8);
        assert!(VerifiedBundle::verify(bundle.claims().to_vec(), damaged).is_err(), "byte {at}");
    });
}

#[test]
fn a_proof_holds_for_no_other_claims() {
    let mut workload = Workload::new(7);
    let bundle = prover().prove(&Vec::from_iter((0..18).map(|_| workload.typical_jump(1)))).unwrap();
    let changes: [fn(&mut Vec<Claim>); 5] = [
        |claims| claims.swap(0, 1),
        |claims| claims.truncate(17),
        |claims| claims.push(claims[0].clone()),
        |claims| claims[17] = Claim::Chain(ChainClaim { head: [0; 32], value: [0; 32], steps: u64::MAX }),
        // No goal reads this field.
        |claims| {
            let Claim::Settlement(claim) = &mut claims[17] else { panic!() };
            claim.stream_id[0] ^= 1;
        },
    ];
    for change in changes {
        let mut claims = bundle.claims().to_vec();
        change(&mut claims);
        assert_eq!(VerifiedBundle::verify(claims, bundle.proof().to_vec()).unwrap_err(), Failure::OtherClaims.into());
    }
    let none = VerifiedBundle::verify(Vec::new(), bundle.proof().to_vec());
    assert_eq!(none.unwrap_err(), Failure::ClaimCount { found: 0 }.into());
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
    let (check, seen) = (Workload::new(10).chain(5000), Mutex::new(Vec::new()));
    let note = |done| {
        seen.lock().unwrap().push(done);
        ControlFlow::Continue(())
    };
    cramped().prove_watched(&[&check], &note).unwrap();
    let seen = seen.into_inner().unwrap();
    assert!(seen.is_sorted() && seen.last() == Some(&1.0), "{seen:?}");
    assert_eq!(prover().prove_watched(&[&check], &|_| ControlFlow::Break(())).unwrap_err(), ProveError::Stopped);
}
