//! Budgets for a large job's launches, waits and transfers, and the size of its buffers. These do not depend on the
//! results, so the device here only counts.

mod h100;
mod lending;
mod stand_in;
mod timing;

use proofhouse_bench::Workload;
use proofhouse_prover::{FIXED_BYTES, Input, Plan, Prover};
use proofhouse_verifier::{Backend, Check, Scheme};

use crate::lending::{prove_on_cpu, prove_until_release, prover_on};
use crate::stand_in::StandIn;

fn settlements(count: usize) -> Vec<Check> {
    vec![Workload::new(1).typical_jump(512); count]
}

fn duals(count: usize) -> Vec<Check> {
    let mut workload = Workload::new(1);
    (0..count).map(|_| workload.dual_signature()).collect()
}

/// A chain that is cut into this many of the smallest leaves.
fn small_job(leaves: usize) -> ([Check; 1], Plan) {
    let prover = Prover::new(Backend::detect(), FIXED_BYTES + (1 << 20));
    let job = |thousands: u64| {
        let chain = [Workload::new(1).chain(1000 * thousands)];
        let plan = prover.plan(&[&chain[0]]).unwrap();
        (chain, plan)
    };
    (1..1000).map(job).find(|(_, plan)| plan.leaves().len() == leaves).unwrap()
}

/// Counts the job's leaves and their seal, twice on one device. Any leaves make the same work for a seal, so its children are
/// small ones.
fn stays_within(checks: &[Check], leaves: usize, [launches, waits, megabytes]: [usize; 3]) {
    let device = StandIn::default();
    let (trace, prover) = (device.trace.clone(), prover_on(device));
    let plan = prover.plan(&Vec::from_iter(checks)).unwrap();
    assert_eq!(plan.leaves().len(), leaves);

    let (chain, small) = small_job(leaves);
    let (child, _) = prove_on_cpu(&Input::Leaf(&small.leaves()[0], small.leaves()[0].excerpt(&chain)));
    let children = vec![child; leaves];
    let run = || {
        plan.tree().pieces().for_each(|piece| prove_until_release(&prover, &plan.input(piece, checks, &children)));
        std::mem::take(&mut *trace.lock())
    };

    let [first, second] = [run(), run()];
    println!("{first:?}\nand again: {second:?}");
    assert!(second.launches <= launches && second.waits <= waits && second.bytes_sent <= megabytes * 1_000_000);
    // The first run also sends the netlists.
    assert!(first.launches <= launches && first.waits <= waits && first.bytes_sent <= (megabytes + 20) * 1_000_000);
    assert!(second.waits > waits / 2 && first.threads.len() == 1 && first.threads == second.threads);
    assert!(second.bytes_sent < first.bytes_sent, "the netlists stay");
}

#[test]
fn four_million_rows() {
    stays_within(&settlements(7600), 4, [4200, 1350, 66]);
}

#[test]
fn forty_eight_dual_signatures() {
    stays_within(&duals(48), 2, [3100, 780, 60]);
}

/// A step that outgrew the buffers that the piece was lent would panic.
#[test]
fn a_full_leaf_of_any_kind_stays_within_its_buffers() {
    let mut workload = Workload::new(1);
    let prover = prover_on(StandIn::default());
    let lattice = Vec::from_iter((0..300).map(|_| {
        let signer = workload.signer(Scheme::MlDsa44);
        workload.signature(&signer)
    }));
    let paths =
        vec![workload.cohort(1000), workload.state(30, true), workload.log(5, 1000), workload.inclusion(1000, 40)];
    for (some, count) in
        [(lattice, 300), (paths, 60_000), (vec![workload.typical_deal()], 4000), (vec![workload.chain(1)], 400_000)]
    {
        let checks = Vec::from_iter(some.iter().cycle().take(count));
        let plan = prover.plan(&checks).unwrap();
        assert!(plan.leaves().len() > 1, "{count} checks fill a leaf");
        prove_until_release(&prover, &Input::Leaf(&plan.leaves()[0], plan.leaves()[0].excerpt(&checks)));
    }
}
