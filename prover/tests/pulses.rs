//! A Pulse's checks in proofs, as a user of the crates meets them.

use proofhouse_bench::Workload;
use proofhouse_bench::pulse::auth_root;
use proofhouse_prover::{FIXED_BYTES, Prover};
use proofhouse_verifier::rules::quorum::Committee;
use proofhouse_verifier::{Backend, Check, Claim, Coverage, Scheme};

fn prover() -> Prover {
    Prover::new(Backend::detect(), 4 << 30)
}

fn seconds(checks: &[Check]) -> f64 {
    prover().plan(&Vec::from_iter(checks)).unwrap().leaves().iter().map(|leaf| leaf.cost.seconds()).sum()
}

#[test]
fn every_kind_is_proved_in_small_leaves_and_the_seal_grows_only_by_its_members() {
    let mut workload = Workload::new(1);
    let mut checks = [workload.batch(5), workload.batch(1)].concat();
    checks.extend([Check::Transaction(workload.transaction()), Check::Share(workload.share(64))]);
    checks.extend([
        Check::Quorum(workload.validators(4).quorum([1; 32])),
        Check::AuthRoot(auth_root(workload.dual_entries(2, 1))),
    ]);
    checks.extend([Check::AuthRoot(auth_root(Vec::new())), checks[0].clone()]);
    let prover = Prover::new(Backend::detect(), FIXED_BYTES + (30 << 20));
    assert!(prover.plan(&Vec::from_iter(&checks)).unwrap().leaves().len() > 2);
    let bundle = prover.prove(&checks).unwrap();
    assert_eq!(bundle.proof().len(), 130_912 + 7 * 8 + 2 * 33);

    let mut claims = Vec::from_iter(checks.iter().flat_map(Check::claim));
    assert!(claims.iter().all(|claim| bundle.covers(claim) == Coverage::Proved));
    let Claim::Quorum(quorum) = &mut claims[8] else { panic!() };
    quorum.committee = Committee::new(quorum.committee.seats().iter().rev().cloned().collect()).unwrap();
    assert_eq!(bundle.covers(&claims[8]), Coverage::Proved);
}

#[test]
fn members_and_equal_signatures_share_their_work() {
    let mut workload = Workload::new(2);
    let (members, quorum) = (workload.batch(256), Check::Quorum(workload.validators(4).quorum([1; 32])));
    assert!(seconds(&members) < 1.5 * seconds(&members[..1]));
    assert_eq!(seconds(&vec![quorum.clone(); 40]), seconds(&[quorum]));
}

#[test]
fn a_spare_vote_is_not_proved() {
    let validators = Workload::new(3).validators_of(100, [Scheme::MlDsa44; 2]);
    let least = validators.quorum([1; 32]);
    let mut all = least.clone();
    all.votes = (0..100).map(|seat| validators.vote(seat, &[1; 32])).collect();
    assert!(seconds(&[Check::Quorum(all)]) <= seconds(&[Check::Quorum(least)]));
}

#[test]
fn a_worker_is_not_sent_the_members_of_a_whole_job() {
    let members = Workload::new(4).batch(1);
    let checks = vec![&members[0]; 13_000];
    let plan = prover().plan(&checks).unwrap();
    let bytes = Vec::from_iter(plan.leaves().iter().map(|leaf| leaf.checks().len() as u64 * members[0].bytes()));
    assert!(bytes.len() == 2 && bytes[0] <= 256 << 20, "{bytes:?}");
}

#[test]
fn a_worker_is_sent_only_its_own_entries() {
    let checks = [Check::AuthRoot(auth_root(Workload::new(5).dual_entries(40, 4)))];
    let plan = Prover::new(Backend::detect(), FIXED_BYTES + (100 << 20)).plan(&[&checks[0]]).unwrap();
    let sent: u64 = plan.leaves().iter().map(|leaf| leaf.excerpt(&checks)[0].bytes()).sum();
    assert!(plan.leaves().len() > 3 && sent < checks[0].bytes() * 101 / 100, "{sent}");
}
