//! Deciding whether a device should make a proof, and lending it to the prover.
//!
//! Proofs need no spot checks, because each is verified. A short trial keeps a slow or faulty device from delaying one.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_gpu::proofs::{PassTimes, Workspace};
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::binary::{BLOCK_ROWS, Gf192, Inputs, Port};
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_kernels::{Backend, Digest};
use proofhouse_proving_kernels::DeviceOutcome;
use proofhouse_proving_kernels::{ProvingDevice, Quadratic, Respond, RowRounds, Size, States};
use rand::prelude::*;

/// With fewer rows, a device's round trips alone take longer than one core takes for the whole proof.
const MIN_ROWS: usize = 1 << 13;
/// With this many rows the round trips are negligible, so one trial decides for all larger proofs.
const MAX_TRIAL_ROWS: usize = 1 << 20;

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
        size: Size,
        prove: &mut dyn FnMut(&dyn ProvingDevice) -> DeviceOutcome,
    ) -> Result<Option<(DeviceOutcome, PassTimes)>, Fault> {
        // A cell of a chip is about a tenth of the work of a row.
        let work = size.rows.max(size.cells / 10);
        if work < MIN_ROWS && !pinned {
            return Ok(None);
        }
        if !Workspace::fits(gpu, size) {
            tracing::info!(
                size.rows,
                "a device has no room for this proof; a lower max-proving-bytes would cut it smaller"
            );
            return Ok(None);
        }
        let rows = if pinned { BLOCK_ROWS } else { 1 << work.min(MAX_TRIAL_ROWS).ilog2() };
        let known = self.0.lock().get(&rows).copied();
        if known == Some(false) && !pinned {
            return Ok(None);
        }
        let for_both = Size { rows: size.rows.max(rows), ..size };
        let Some(workspace) = Workspace::acquire(gpu, for_both)? else { return Ok(None) };
        if known.is_none() {
            let verdict = trial(&workspace, cpu, rows);
            workspace.take_times()?;
            let quicker = verdict?;
            self.0.lock().insert(rows, quicker);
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
    let cells: Vec<Digest> = (0..rows).map(|_| rng.random()).collect();
    let mut port = Port::new(3..35);
    port.link(0, 0, rows);
    let inputs = Inputs { rows, constants: &[(1..rows, [0xA7; 200])], ports: &[port] };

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

    device.load(&inputs, &cells);
    let (found, on_device) = layers(&mut |constant, respond| {
        let grid = device.undo_chi(constant, weights, &point);
        device.row_rounds(&quadratic, &z, &point, respond);
        [grid, device.undo_linear(&point)]
    });
    let mut states = States::of_inputs(cpu, &inputs, &cells);
    let mut rounds = RowRounds::default();
    states.permute();
    let (expected, on_cpu) = layers(&mut |constant, respond| {
        let grid = states.undo_chi(constant, weights, &point);
        rounds.run(&states, quadratic.clone(), &z, &point, respond);
        [grid, states.undo_linear(&point)]
    });
    (found == expected).then_some(on_device < on_cpu).ok_or(Fault::new("it disagrees with the CPU on a proof's layers"))
}
