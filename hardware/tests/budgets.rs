//! Budgets for a large job's launches, waits and transfers, and the size of its buffers. These do not depend on the results, so the device here
//! only counts.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_bench::Workload;
use proofhouse_gpu::proofs::Workspace;
use proofhouse_gpu::{Device, Fault, Features, Footprint, Gpu, LaunchPlan, Output, Program, Slot};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{ParameterSet, Signed};
use proofhouse_prover::{FIXED_BYTES, Input, ProveError, Prover};
use proofhouse_proving_kernels::{DeviceOutcome, Passes, PieceSize, ProvingEngine};
use proofhouse_verifier::{Backend, Check, Digest, Engine, Scheme};

#[derive(Debug, Default)]
struct Trace {
    launches: usize,
    waits: usize,
    bytes_sent: usize,
    threads: Vec<std::thread::ThreadId>,
}

#[derive(Default)]
struct Counter {
    trace: Arc<Mutex<Trace>>,
    allocated: Footprint,
    input: Vec<u32>,
}

impl Device for Counter {
    /// The capacity of an H100.
    fn capacity(&self, _: Program) -> Footprint {
        Footprint { input: 1 << 23, scratch: 12 << 30, output: 1 << 22, threads: 1 << 31 }
    }

    fn features(&self) -> Features {
        Features { carryless_product: true }
    }

    fn slot(&self, _: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(Self { trace: self.trace.clone(), ..Self::default() }))
    }
}

impl Slot for Counter {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        (self.allocated, self.input) = (needed, vec![0; needed.input]);
        Ok(())
    }

    fn allocated(&self) -> Footprint {
        self.allocated
    }

    fn input(&mut self) -> &mut [u32] {
        &mut self.input
    }

    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        let mut trace = self.trace.lock();
        trace.launches += plan.passes.len();
        trace.waits += 1;
        trace.bytes_sent += 4 * plan.footprint.input;
        trace.threads.push(std::thread::current().id());
        trace.threads.dedup();
        Ok(Output { words: vec![1; plan.footprint.output], secret: false })
    }
}

/// An engine that lends its device for every proof, without a trial.
struct LendingEngine(Gpu);

impl ProvingEngine for LendingEngine {
    fn lend_device(&self, piece: &PieceSize<'_>, prove: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome) {
        prove(&Workspace::acquire(&self.0, self.cpu(), piece, Duration::from_secs(60)).unwrap().unwrap());
    }
}

impl Engine for LendingEngine {
    fn cpu(&self) -> Backend {
        Backend::detect()
    }

    fn walk(&self, _: Chain, _: Vec<Walk<'_>>) {
        unreachable!("a prover hashes on the CPU")
    }

    fn sha3_256(&self, _: &[u8], _: &[&[u8]]) -> Vec<Digest> {
        unreachable!("a prover hashes on the CPU")
    }

    fn climb(&self, _: Merkle, _: &[Path<'_>]) -> Vec<Digest> {
        unreachable!("a prover hashes on the CPU")
    }

    fn levels(&self, _: Merkle, _: &[Digest]) -> Vec<Vec<Digest>> {
        unreachable!("a prover hashes on the CPU")
    }

    fn verify(&self, _: ParameterSet, _: &KeyCache, _: &[Signed<'_>]) -> Vec<bool> {
        unreachable!("a prover gives no verdicts")
    }
}

/// Lends the counter for one piece. Its results are false, so the piece then starts again on the CPU, and is stopped.
fn run_until_refused(prover: &Prover, input: &Input<'_>) {
    let last = Mutex::new(-1.0);
    let watch = |done: f64| {
        let has_restarted = done < std::mem::replace(&mut *last.lock(), done) - 0.1;
        if has_restarted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert_eq!(prover.prove_piece(input, &watch).err(), Some(ProveError::Stopped));
}

/// Counts the job's leaves and their seal. Any leaves make the same work for a seal, so its children are small ones.
fn stays_within(checks: &[Check], leaves: usize, [launches, waits, megabytes]: [usize; 3]) {
    let counter = Counter::default();
    let trace = counter.trace.clone();
    let prover = Prover::new(LendingEngine(Gpu::new(Box::new(counter), Duration::from_secs(60))), u64::MAX);
    let plan = prover.plan(&Vec::from_iter(checks)).unwrap();
    assert_eq!(plan.leaves().len(), leaves);

    let (small, chain) = (Prover::new(Backend::detect(), FIXED_BYTES + (1 << 20)), [Workload::new(1).chain(2500)]);
    let small_plan = small.plan(&[&chain[0]]).unwrap();
    let child = small
        .prove_piece(&Input::Leaf(&small_plan.leaves()[0], small_plan.leaves()[0].excerpt(&chain)), &|_| {
            ControlFlow::Continue(())
        });
    let children = vec![child.unwrap(); leaves];
    plan.tree().pieces().for_each(|piece| run_until_refused(&prover, &plan.input(piece, checks, &children)));

    let trace = trace.lock();
    assert!(
        trace.launches <= launches && trace.waits <= waits && trace.bytes_sent <= megabytes * 1_000_000,
        "{trace:?}"
    );
    assert!(trace.waits > waits / 2 && trace.threads.len() == 1, "{trace:?}");
}

#[test]
fn four_million_rows() {
    stays_within(&vec![Workload::new(1).typical_jump(512); 7600], 4, [5100, 2100, 240]);
}

#[test]
fn forty_eight_dual_signatures() {
    let mut workload = Workload::new(1);
    stays_within(&Vec::from_iter((0..48).map(|_| workload.dual_signature())), 2, [5200, 1150, 196]);
}

/// A step that outgrew the buffers that the piece was lent would panic.
#[test]
fn a_full_leaf_of_any_kind_stays_within_its_buffers() {
    let mut workload = Workload::new(1);
    let prover = Prover::new(LendingEngine(Gpu::new(Box::<Counter>::default(), Duration::from_secs(60))), u64::MAX);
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
        run_until_refused(&prover, &Input::Leaf(&plan.leaves()[0], plan.leaves()[0].excerpt(&checks)));
    }
}
