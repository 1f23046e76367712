//! How fast this machine proves, before it has proved any job.

use std::sync::OnceLock;

use cpu_time::ThreadTime;
use proofhouse_ledger::rules::chain::{ChainClaim, walk};
use proofhouse_prover::{LEAF_BYTES, Prover};
use proofhouse_verifier::{Backend, Check};

use crate::pool;
use crate::schedule::Costs;

const STEPS: u64 = 4096;
/// What a proof of that many steps takes on the core of [`Costs::CORE`].
const CORE_SECONDS: f64 = 0.06;

/// How many times as long as [`Costs::CORE`] one core takes here. It is measured once, in CPU time, which other load hardly changes.
pub(super) fn slowness(backend: Backend) -> f64 {
    static SLOWNESS: OnceLock<f64> = OnceLock::new();
    let time = |steps| {
        let check = Check::Chain(ChainClaim { head: walk([0; 32], steps), value: [0; 32], steps });
        let started = ThreadTime::now();
        Prover::new(backend, LEAF_BYTES).prove(&[check]).ok().map(|_| started.elapsed().as_secs_f64())
    };
    // The first proof also sets up tables, and gets its memory from the system.
    let measure = || pool::foreground("calibration", 1).ok()?.install(|| Some(time(STEPS)?.min(time(STEPS)?)));
    *SLOWNESS.get_or_init(|| measure().map_or(1.0, |seconds| seconds / CORE_SECONDS))
}

/// The costs to assume for a prover with this many threads until it has proved something.
pub(crate) fn initial_costs(threads: usize, slowness: f64) -> Costs {
    // Two threads are about 1.7 times as quick as one.
    Costs::CORE.slower(slowness.clamp(0.25, 64.0)).quicker((threads.max(1) as f64).powf(0.8))
}
