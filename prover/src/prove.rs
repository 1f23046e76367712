//! From checks to a verified proof, a segment at a time.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::witness::CHAIN;
use proofhouse_kernels::binary::BLOCK_ROWS;
use proofhouse_kernels::keccak::Walk;
use proofhouse_ledger::PathEvidence;
use proofhouse_protocol::circuit::{Circuit, index_bits};
use proofhouse_protocol::commitment::log_inv_rate;
use proofhouse_protocol::header::{self, Header};
use proofhouse_protocol::hints;
use proofhouse_protocol::layout::Layout;
use proofhouse_protocol::scheme::{ProvedScheme, SlhDsaSet};
use proofhouse_protocol::segments::Segments;
use proofhouse_protocol::signatures::{HiddenSignature, SignatureTask};
use proofhouse_protocol::size::{CircuitSize, GATES_PER_CELL, LARGEST_PATH, SEGMENT_BITS};
use proofhouse_protocol::task::Task;
use proofhouse_protocol::{HintError, evidence};
use proofhouse_proving_kernels::{ChipSize, ProvingDevice, Size};
use proofhouse_proving_kernels::{DeviceOutcome, ProvingEngine};
use proofhouse_verifier::proof::ProofError;
use proofhouse_verifier::{Backend, Check, Claim, Digest, Judge, Refusal, Rejection, Verdict, VerifiedBundle};
use rayon::prelude::*;
use thiserror::Error;

use crate::engine::{Watch, Writer, chip_cells, prove_on_cpu, prove_on_device};
use crate::records::{Records, loop_counts};
use crate::witness;

/// Makes proofs. Their bytes depend only on the claims and their witness, unless too little memory forces segments.
#[derive(Clone)]
pub struct Prover {
    engine: Arc<dyn ProvingEngine>,
    memory: u64,
}

/// Checks that may be proved, and what follows from them.
struct Statement<'a> {
    claims: Vec<Claim>,
    hints: Vec<u8>,
    tasks: Vec<Task>,
    evidence: Vec<PathEvidence<'a>>,
    signatures: Vec<HiddenSignature<'a>>,
    load: CircuitSize,
    header: Header,
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ProveError {
    #[error("check {index}, counting from 0, is invalid: {rule}")]
    Invalid { index: usize, rule: Rejection },
    #[error("check {index}, counting from 0, cannot be proved: {refusal}")]
    Refused { index: usize, refusal: Refusal },
    #[error("the smallest segments need {needed} bytes of memory, and the limit is {limit}")]
    Memory { needed: u64, limit: u64 },
    #[error(transparent)]
    Hints(#[from] HintError),
    #[error("proving was stopped")]
    Stopped,
    #[error("the proof does not verify, so a check is invalid or the machine is at fault: {0}")]
    Unverified(#[from] ProofError),
}

/// The segments of this size, with no true cuts, as their sizes do not depend on those.
fn outlines(tasks: &[Task], segment_bits: u8) -> Option<impl Iterator<Item = Vec<Task>>> {
    let mut segments = Segments::new(tasks, segment_bits)?;
    Some(std::iter::from_fn(move || segments.next(|value, _| Ok::<_, Infallible>(value)).ok()?))
}

/// The most rows, cells and gates in any segment of this size, unless a task would not fit in one.
fn largest(tasks: &[Task], segment_bits: u8) -> Option<CircuitSize> {
    let loads = outlines(tasks, segment_bits)?.map(|segment| segment.iter().map(Task::size).sum::<CircuitSize>());
    Some(loads.fold(CircuitSize::default(), |most, load| CircuitSize {
        rows: most.rows.max(load.rows),
        cells: most.cells.max(load.cells),
        gates: most.gates.max(load.gates),
        hints: 0,
    }))
}

/// An upper estimate of the memory that a segment takes.
fn memory_for(CircuitSize { rows, cells, gates, .. }: CircuitSize) -> u64 {
    const FIXED: u64 = 64 << 20;
    // The chips' netlists and a sheet of each; then their operands, a stage's tables, and the bus.
    let chips = if gates == 0 { 0 } else { (160 << 20) + gates * 9 / 16 };
    // States and stored tables; cells; and the commitment, which is padded to a power of two.
    FIXED + chips + 750 * rows + 90 * cells + 340 * cells.next_power_of_two()
}

/// Appends a check's hints, and returns the signatures that they measure.
pub(crate) fn write_hints<'a>(
    backend: Backend,
    check: &'a Check,
    written: &mut Vec<u8>,
) -> Result<Vec<HiddenSignature<'a>>, Rejection> {
    let signatures = evidence::signatures(check)?;
    hints::write(check, written);
    written.extend(signatures.iter().flat_map(|signature| loop_counts(backend, signature).0));
    Ok(signatures)
}

impl Prover {
    /// A prover that works on this engine, usually [`Backend::detect`], and the current
    /// rayon pool. It takes at most `memory` bytes besides the checks and the proof: a larger job is proved in segments.
    pub fn new(engine: impl ProvingEngine + 'static, memory: u64) -> Self {
        Self { engine: Arc::new(engine), memory }
    }

    /// Proves checks that are all valid, and verifies the proof.
    pub fn prove(&self, checks: &[impl Borrow<Check>]) -> Result<VerifiedBundle, ProveError> {
        self.prove_watched(checks, &mut |_| ControlFlow::Continue(()))
    }

    /// [`Self::prove`], telling `watch` the share of the work done every so often. It may stop the work.
    pub fn prove_watched(
        &self,
        checks: &[impl Borrow<Check>],
        watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<VerifiedBundle, ProveError> {
        self.prove_borrowed(&checks.iter().map(Borrow::borrow).collect::<Vec<_>>(), watch)
    }

    /// Not generic, so that the prover is compiled once, here.
    fn prove_borrowed(&self, checks: &[&Check], watch: Watch<'_>) -> Result<VerifiedBundle, ProveError> {
        let statement = self.statement(checks)?;
        let mut from_device = None;
        self.engine.lend_device(statement.size(), &mut |device| {
            let outcome = self.attempt(&statement, Some(device), watch);
            let all_valid =
                || Judge::new(self.engine.cpu()).judge(checks).iter().all(|verdict| *verdict == Verdict::Valid);
            let finding = match outcome {
                Ok(_) => DeviceOutcome::Right,
                Err(ProveError::Unverified(_)) if all_valid() => DeviceOutcome::Wrong,
                Err(_) => DeviceOutcome::Unknown,
            };
            from_device = Some(outcome).filter(|_| finding != DeviceOutcome::Wrong && !device.has_failed());
            finding
        });
        from_device.unwrap_or_else(|| self.attempt(&statement, None, watch))
    }

    fn statement<'a>(&self, checks: &[&'a Check]) -> Result<Statement<'a>, ProveError> {
        let parts = checks.par_iter().enumerate().map(|(index, check)| {
            let (invalid, mut hints) = (|rule| ProveError::Invalid { index, rule }, Vec::new());
            let claim = check.claim().map_err(|refusal| ProveError::Refused { index, refusal })?;
            let (evidence, signatures) = (evidence::paths(check), write_hints(self.engine.cpu(), check, &mut hints));
            Ok((claim, hints, evidence.map_err(invalid)?, signatures.map_err(invalid)?))
        });
        let (mut claims, mut hints, mut evidence, mut signatures) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for part in parts.collect::<Vec<Result<_, ProveError>>>() {
            let (claim, own_hints, own_evidence, own_signatures) = part?;
            claims.push(claim);
            hints.extend(own_hints);
            evidence.extend(own_evidence);
            signatures.extend(own_signatures);
        }
        let tasks = hints::tasks(&claims, &mut hints.as_slice())?;
        let load = tasks.iter().map(Task::size).sum();
        let header =
            Header { segment_bits: self.segment_bits(|bits| largest(&tasks, bits))?, claims: header::digest(&claims) };
        Ok(Statement { claims, hints, tasks, evidence, signatures, load, header })
    }

    /// Proves every segment on the device, or else on the CPU, and verifies the whole.
    fn attempt(
        &self,
        Statement { claims, hints, tasks, evidence, signatures, load, header }: &Statement<'_>,
        device: Option<&dyn ProvingDevice>,
        watch: Watch<'_>,
    ) -> Result<VerifiedBundle, ProveError> {
        let (cpu, mut evidence, mut done) = (self.engine.cpu(), evidence.iter(), 0.0);
        let (mut writer, mut segments) =
            (Writer::new(*header), Segments::new(tasks, header.segment_bits).expect("they were sized"));
        writer.message(hints);
        while let Ok(Some(segment)) =
            segments.next(|value, steps| Ok::<_, Infallible>(self.cut(value, steps, &mut writer)))
        {
            let layout = Layout::new(&segment);
            let (circuit, mut cells) = (&layout.circuit, witness::cells(cpu, &layout, &segment, &mut evidence));
            Records::of_segment(cpu, &segment, signatures).fill(cpu, circuit, &mut cells);
            let share = circuit.cells as f64 / load.cells as f64;
            let mut watch = |part: f64| watch((done + part * share).min(1.0));
            let flow = match device {
                Some(device) => prove_on_device(cpu, device, circuit, &cells, &mut writer, &mut watch),
                None => prove_on_cpu(cpu, circuit, &cells, &mut writer, &mut watch),
            };
            flow.continue_value().ok_or(ProveError::Stopped)?;
            done += share;
        }
        Ok(VerifiedBundle::verify(claims.clone(), writer.proof)?)
    }

    /// An upper estimate of the length of a proof of checks that have this [`CircuitSize::of`].
    pub fn proof_bytes(&self, load: CircuitSize) -> Result<u64, ProveError> {
        let largest_task = if load.gates == 0 {
            LARGEST_PATH
        } else {
            SignatureTask::largest_size(ProvedScheme::SlhDsa(SlhDsaSet::Fast)).cells
        };
        let unfilled = largest_task.min(load.cells);
        let bits = self.segment_bits(|bits| {
            let [rows, cells] = [load.rows, load.cells].map(|all| all.min(1 << bits));
            (unfilled <= 1 << bits).then_some(CircuitSize {
                rows,
                cells,
                gates: load.gates.min(GATES_PER_CELL << bits),
                hints: 0,
            })
        })?;
        // Any two segments in a row hold more than one could.
        let segments = load.cells.div_ceil((1 << bits) - unfilled.min(1 << (bits - 1)));
        let segment_bytes: u64 = if load.gates == 0 { 330 << 10 } else { 420 << 10 };
        Ok(segments.saturating_mul(segment_bytes).saturating_add(load.hints))
    }

    /// The largest size of segment that fits the memory.
    fn segment_bits(&self, largest: impl Fn(u8) -> Option<CircuitSize>) -> Result<u8, ProveError> {
        let mut sizes = SEGMENT_BITS.filter_map(|bits| Some((bits, largest(bits)?)));
        if let Some((bits, _)) = sizes.clone().rfind(|&(_, load)| memory_for(load) <= self.memory) {
            return Ok(bits);
        }
        // With no chips, the memory named is enough for any job.
        let (bits, load) = sizes.next().expect("every task fits in the largest segment");
        let full = CircuitSize { rows: 1 << bits, cells: 1 << bits, ..load };
        Err(ProveError::Memory { needed: memory_for(if load.gates == 0 { full } else { load }), limit: self.memory })
    }

    /// Sends the element where a segment cuts a walk.
    fn cut(&self, value: Digest, steps: u64, writer: &mut Writer) -> Digest {
        let mut element = Digest::default();
        CHAIN.walk(self.engine.cpu(), vec![Walk::to(value, steps, &mut element)]);
        writer.message(&element);
        element
    }
}

impl Statement<'_> {
    fn size(&self) -> Size {
        let largest = largest(&self.tasks, self.header.segment_bits).expect("they were sized");
        let (rows, cells) = (largest.rows as usize, largest.cells as usize);
        // A smaller segment, at the end, may have the longer codeword.
        let variables = index_bits(BLOCK_ROWS)..=index_bits(cells.max(BLOCK_ROWS));
        let codeword = variables.map(|variables| 4 << (variables + log_inv_rate(variables))).fold(0, usize::max);
        let cover = |size: ChipSize, segment: Vec<Task>| {
            let mut circuit = Circuit::default();
            circuit.add_chips(&Vec::from_iter(segment.iter().filter_map(Task::signature)));
            size.covering(&chip_cells(&circuit), circuit.instance_variables())
        };
        let segments = outlines(&self.tasks, self.header.segment_bits).into_iter().flatten();
        Size { rows, cells, codeword, chips: segments.fold(ChipSize::default(), cover) }
    }
}
