//! Proving a piece only as far as it needs a device. A stand-in's results are false, so the rest cannot follow them.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_gpu::Gpu;
use proofhouse_gpu::proofs::Workspace;
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{ParameterSet, Signed};
use proofhouse_prover::{Input, Prover};
use proofhouse_proving_kernels::{
    Code, DeviceOutcome, OnCpu, Passes, PieceSize, ProvingEngine, StatePasses, States, Witness, WordPasses,
};
use proofhouse_verifier::{Backend, Digest, Engine};

use crate::stand_in::StandIn;

const PATIENCE: Duration = Duration::from_secs(60);

/// What a piece unwinds with.
struct Released;

/// It lends a device for every piece, without a trial.
enum LendingEngine {
    /// The piece ends when it gives the device back.
    StandIn(Box<Gpu>),
    /// The CPU stands for the device, and the time of its release is noted.
    Cpu(Arc<Mutex<Instant>>),
}

/// Passes that say when they are released.
struct Watched<'a>(&'a dyn Passes, &'a dyn Fn());

pub fn prover_on(device: StandIn) -> Prover {
    Prover::new(LendingEngine::StandIn(Gpu::new(Box::new(device), PATIENCE).into()), u64::MAX)
}

/// Runs a piece on a prover from [`prover_on`].
pub fn prove_until_release(prover: &Prover, input: &Input<'_>) {
    let prove = AssertUnwindSafe(|| prover.prove_piece(input, &|_| ControlFlow::Continue(())));
    assert!(catch_unwind(prove).is_err_and(|cause| cause.is::<Released>()));
}

/// A piece's true proof, and when it had no more need of a device.
pub fn prove_on_cpu(input: &Input<'_>) -> (Vec<u8>, Instant) {
    let released = Arc::new(Mutex::new(Instant::now()));
    let prover = Prover::new(LendingEngine::Cpu(released.clone()), u64::MAX);
    (prover.prove_piece(input, &|_| ControlFlow::Continue(())).unwrap(), *released.lock())
}

impl Passes for Watched<'_> {
    fn has_failed(&self) -> bool {
        self.0.has_failed()
    }

    fn release(&self) {
        self.1();
    }

    fn commit_words<'a>(&'a self, witness: &'a Witness, code: Code) -> Box<dyn WordPasses<'a> + 'a> {
        self.0.commit_words(witness, code)
    }

    fn permute(&self, inputs: States, rounds: usize) -> Box<dyn StatePasses + '_> {
        self.0.permute(inputs, rounds)
    }
}

impl ProvingEngine for LendingEngine {
    fn lend_device(&self, piece: &PieceSize<'_>, prove: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome) {
        match self {
            Self::StandIn(gpu) => {
                let workspace = Workspace::acquire(gpu, self.cpu(), piece, PATIENCE).unwrap().unwrap();
                prove(&Watched(&workspace, &|| resume_unwind(Box::new(Released))))
            }
            Self::Cpu(released) => prove(&Watched(&OnCpu::new(self.cpu()), &|| *released.lock() = Instant::now())),
        };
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
