//! Deciding whether a device should help with a leaf, and lending it to the prover.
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
use proofhouse_proving_kernels::{BLOCK_ROWS, DeviceOutcome, ProvingDevice, Quadratic, Respond, RowRounds, States};
use rand::prelude::*;

/// With fewer rows, a device's round trips alone take longer than one core takes for the whole leaf.
const MIN_ROWS: usize = 1 << 13;

/// For each number of rows that has had a trial, whether the device was quicker than the CPU.
#[derive(Default)]
pub(crate) struct ProvingTrials(Mutex<BTreeMap<usize, bool>>);

impl ProvingTrials {
    /// Calls `prove` if the device is free, has enough memory, and is either `pinned` or quicker than the CPU.
    pub fn lend(
        &self,
        gpu: &Gpu,
        cpu: Backend,
        pinned: bool,
        rows: usize,
        prove: &mut dyn FnMut(&dyn ProvingDevice) -> DeviceOutcome,
    ) -> Result<Option<(DeviceOutcome, PassTimes)>, Fault> {
        if rows < MIN_ROWS && !pinned {
            return Ok(None);
        }
        if !Workspace::fits(gpu, rows) {
            tracing::info!(rows, "a device has no room for this leaf; a lower max-proving-bytes would cut it smaller");
            return Ok(None);
        }
        let trial_rows = if pinned { BLOCK_ROWS } else { 1 << rows.ilog2() };
        let known = self.0.lock().get(&trial_rows).copied();
        if known == Some(false) && !pinned {
            return Ok(None);
        }
        let Some(workspace) = Workspace::acquire(gpu, rows)? else { return Ok(None) };
        if known.is_none() {
            let verdict = trial(&workspace, cpu, trial_rows);
            workspace.take_times()?;
            let quicker = verdict?;
            self.0.lock().insert(trial_rows, quicker);
            if !quicker && !pinned {
                return Ok(None);
            }
        }
        let conduct = prove(&workspace);
        Ok(Some((conduct, workspace.take_times()?)))
    }
}

/// Runs two GKR layers over random states on the device and the CPU. Returns whether the device was quicker at the
/// second, or a fault if their results differ.
fn trial(device: &dyn ProvingDevice, cpu: Backend, rows: usize) -> Result<bool, Fault> {
    let mut rng = StdRng::seed_from_u64(0);
    let mut states = States::zeros(cpu, rows);
    (0..rows).for_each(|row| states.set(row, &rng.random::<[u64; 25]>()));

    let mut elements = std::iter::repeat_with(|| Gf192(rng.random()));
    let [weights, z, point] = [25, 6, rows.ilog2() as usize].map(|count| Vec::from_iter(elements.by_ref().take(count)));
    let weights = weights.first_chunk().expect("there are 25");
    let quadratic = Quadratic::chi(weights);
    let layers = |layer: &mut dyn FnMut(u64, Respond<'_>) -> [Vec<Gf192>; 2]| {
        let mut results = Vec::new();
        let mut took = Duration::ZERO;
        for constant in [ROUND_CONSTANTS[23], ROUND_CONSTANTS[22]] {
            let started = Instant::now();
            let [grid, columns] = layer(constant, &mut |round| {
                results.extend(round);
                round[0] + z[0]
            });
            took = started.elapsed();
            // Compare the last third of the grid. Its highest coordinate is ∞, so it has no point of the Boolean cube.
            results.extend([&grid[grid.len() / 3 * 2..], &columns].concat());
        }
        (results, took)
    };

    device.load(&states);
    let (found, on_device) = layers(&mut |constant, respond| {
        let grid = device.undo_chi(constant, weights, &point);
        device.row_rounds(&quadratic, &z, &point, respond);
        [grid, device.undo_linear(&point)]
    });
    let mut rounds = RowRounds::default();
    let (expected, on_cpu) = layers(&mut |constant, respond| {
        let grid = states.undo_chi(constant, weights, &point);
        rounds.run(&states, quadratic.clone(), &z, &point, respond);
        [grid, states.undo_linear(&point)]
    });
    (found == expected).then_some(on_device < on_cpu).ok_or(Fault::new("it disagrees with the CPU on a proof's layers"))
}
