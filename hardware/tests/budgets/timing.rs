//! Measurements of the host's work, and of how busy it keeps a device. They have no pass mark, so they run only if asked:
//!
//! ```text
//! MIMALLOC_PURGE_DELAY=60000 cargo test --release -p proofhouse-hardware --test budgets -- --ignored --nocapture --test-threads 1
//! ```

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_gpu::PROOF_SLOTS;
use proofhouse_prover::{Assembly, Piece, Plan};
use proofhouse_verifier::Check;
use rayon::ThreadPoolBuilder;

use crate::lending::{prove_on_cpu, prove_until_release, prover_on};
use crate::stand_in::StandIn;
use crate::{duals, settlements, small_job};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A job, with a true proof in the place of each of its pieces.
struct Job {
    checks: Vec<Check>,
    plan: Plan,
    proofs: BTreeMap<Piece, Vec<u8>>,
    /// What each of those took on one core once it had no more need of a device: its merge, and verifying it.
    rest: BTreeMap<Piece, Duration>,
}

fn on_one_core<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(work)
}

fn least_time(mut work: impl FnMut()) -> Duration {
    let once = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    (0..5).map(once).min().unwrap()
}

fn spin(turns: u64) {
    (0..turns).for_each(|turn| _ = black_box(turn));
}

impl Job {
    /// Neither a merge nor a node depends on how full a leaf is, so the proofs are of a job with as many small leaves.
    fn new(checks: Vec<Check>) -> Self {
        let plan = prover_on(StandIn::default()).plan(&Vec::from_iter(&checks)).unwrap();
        let (small_checks, small) = small_job(plan.leaves().len());
        let mut job = Self { checks, plan, proofs: BTreeMap::new(), rest: BTreeMap::new() };
        // The first leaf is proved twice, as its first run compiles the chips and the steps.
        for piece in small.tree().pieces().take(1).chain(small.tree().pieces()) {
            let (proof, released) = prove_on_cpu(&small.input(piece, &small_checks, &job.children(piece)));
            if piece == small.tree().top() {
                small.bundle(&proof).unwrap();
            } else {
                small.accept(piece, &proof).unwrap();
            }
            job.rest.insert(piece, released.elapsed());
            job.proofs.insert(piece, proof);
        }
        job
    }

    fn children(&self, piece: Piece) -> Vec<&[u8]> {
        self.plan.tree().children(piece).map(|child| self.proofs[&child].as_slice()).collect()
    }
}

#[test]
#[ignore = "it is a measurement"]
fn the_hosts_work() {
    for (name, checks) in [("7,600 settlements", settlements(7600)), ("48 duals", duals(48))] {
        on_one_core(|| {
            let (job, prover) = (Job::new(checks), prover_on(StandIn::default()));
            let plan = least_time(|| _ = prover.plan(&Vec::from_iter(&job.checks)));
            println!("{name}, on one core: the plan {plan:.0?}");
            let mut all = plan;
            for (&piece, &rest) in &job.rest {
                let children = job.children(piece);
                let beside =
                    least_time(|| prove_until_release(&prover, &job.plan.input(piece, &job.checks, &children)));
                println!("  {piece}: {beside:.0?} until it gives the device back, and then {rest:.0?}");
                all += beside + rest;
            }
            println!("  in all {} ms", all.as_millis());
        });
    }
}

/// Each piece's last part is replaced by as long a spin. Half of the pieces under way can have a turn on the device.
#[test]
#[ignore = "it is a measurement"]
fn a_large_job_keeps_the_device_busy() {
    let (job, device) = (on_one_core(|| Job::new(settlements(64 * 1900))), StandIn::sleeping());
    let turns_a_second = 1e8 / least_time(|| spin(100_000_000)).as_secs_f64();
    let (trace, prover) = (device.trace.clone(), prover_on(device));
    // The first run takes its memory from the system, and the second finds it there, as in a server.
    for run in ["first", "second"] {
        let (assembly, started) = (Mutex::new(Assembly::new(job.plan.tree())), Instant::now());
        let work = || {
            while let Some((piece, _)) = { assembly.lock().take() } {
                prove_until_release(&prover, &job.plan.input(piece, &job.checks, &job.children(piece)));
                spin((turns_a_second * job.rest[&piece].as_secs_f64()) as u64);
                assembly.lock().finish(piece, ());
            }
        };
        std::thread::scope(|scope| (0..2 * PROOF_SLOTS).for_each(|_| _ = scope.spawn(|| on_one_core(work))));
        let (took, busy) = (started.elapsed(), std::mem::take(&mut trace.lock().busy));
        let (leaves, share) = (job.plan.leaves().len(), 100.0 * busy.div_duration_f64(took));
        println!("{leaves} leaves and their nodes, the {run} time: {took:.2?}, with the device busy for {share:.0}%");
    }
}
