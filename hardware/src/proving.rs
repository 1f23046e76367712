//! Deciding whether a device should prove a piece, and lending it to the prover.
//!
//! Proofs need no spot checks, because each is verified. A short trial keeps a slow or faulty device from delaying one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_gpu::proofs::{PassTimes, Workspace};
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_proving_kernels::{BLOCK_ROWS, ChiSum, DeviceOutcome, OnCpu, Passes, PieceSize, States, Z_VARIABLES};
use rand::prelude::*;

/// For a piece that takes one core less time, a device's round trips alone take longer.
const MIN_SECONDS: f64 = 0.06;

/// For each number of rows that has had a trial, whether the device was quicker than the CPU.
#[derive(Default)]
pub(crate) struct ProvingTrials(Mutex<BTreeMap<usize, bool>>);

impl ProvingTrials {
    /// Calls `prove` if the device has enough memory, is either `pinned` or quicker than the CPU, and has room in time.
    pub fn lend(
        &self,
        gpu: &Gpu,
        cpu: Backend,
        pinned: bool,
        piece: &PieceSize<'_>,
        prove: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome,
    ) -> Result<Option<(DeviceOutcome, PassTimes)>, Fault> {
        if piece.seconds < MIN_SECONDS && !pinned {
            return Ok(None);
        }
        if !Workspace::fits(gpu, piece) {
            tracing::info!("a device has no room for this piece; a lower max-proving-bytes would cut leaves smaller");
            return Ok(None);
        }
        let trial_rows = if pinned { BLOCK_ROWS } else { 1 << piece.rows.ilog2() };
        if self.0.lock().get(&trial_rows) == Some(&false) && !pinned {
            return Ok(None);
        }
        // Waiting as long as one core would take at worst doubles the piece's time. The limit also ends a wait for a piece
        // that is stalled further down this thread's own stack, as work stealing can leave one.
        let patience = Duration::from_secs_f64(piece.seconds);
        let Some(workspace) = Workspace::acquire(gpu, cpu, piece, patience)? else { return Ok(None) };
        let known = self.0.lock().get(&trial_rows).copied();
        let is_quicker = match known {
            Some(is_quicker) => is_quicker,
            None => {
                let (was_alone, verdict) = (workspace.is_alone(), trial(&workspace, cpu, trial_rows));
                workspace.take_times()?;
                let is_quicker = verdict?;
                // Losing while other pieces had the device says nothing of its speed.
                if is_quicker || pinned || (was_alone && workspace.is_alone()) {
                    self.0.lock().insert(trial_rows, is_quicker);
                }
                is_quicker
            }
        };
        if !is_quicker && !pinned {
            return Ok(None);
        }
        let conduct = prove(&workspace);
        Ok(Some((conduct, workspace.take_times()?)))
    }
}

/// Runs two GKR layers over random states on the device and the CPU. Returns whether the device was quicker at the
/// second, or a fault if their results differ.
fn trial(device: &dyn Passes, cpu: Backend, rows: usize) -> Result<bool, Fault> {
    let layers = |passes: &dyn Passes| {
        let mut rng = StdRng::seed_from_u64(0);
        let mut inputs = States::zeros(cpu, rows);
        (0..rows).for_each(|row| inputs.set(row, &rng.random::<[u64; 25]>()));
        let mut element = || Gf192(rng.random());
        let (weights, by_bit) = (std::array::from_fn(|_| element()), std::array::from_fn(|_| element()));
        let point = Vec::from_iter((0..Z_VARIABLES + rows.ilog2() as usize).map(|_| element()));

        let (mut states, mut results, mut took) = (passes.permute(inputs, 2), Vec::new(), Duration::ZERO);
        for round in (0..ROUND_CONSTANTS.len()).rev().take(2) {
            let started = Instant::now();
            states.chi(&ChiSum { round, weights: &weights, point: &point, by_bit }, &mut |round| {
                results.extend(round);
                element()
            });
            results.extend(states.undo_linear(&point[Z_VARIABLES..]));
            took = started.elapsed();
        }
        (results, took)
    };
    let ((found, on_device), (expected, on_cpu)) = (layers(device), layers(&OnCpu::new(cpu)));
    (found == expected).then_some(on_device < on_cpu).ok_or(Fault::new("it disagrees with the CPU on a proof's layers"))
}
