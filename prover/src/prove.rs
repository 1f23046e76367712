//! From checks to a verified proof, a segment at a time.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;

use proofhouse_kernels::Conduct;
use proofhouse_kernels::binary::{BLOCK_ROWS, ProvingDevice, Size};
use proofhouse_kernels::keccak::Walk;
use proofhouse_verifier::ascent::Evidence;
use proofhouse_verifier::proof::commitment::log_inv_rate;
use proofhouse_verifier::proof::header::{self, Header};
use proofhouse_verifier::proof::layout::Layout;
use proofhouse_verifier::proof::segments::{LARGEST_TASK, Load, SEGMENT_BITS, Segments, Task};
use proofhouse_verifier::proof::{ProofError, hints};
use proofhouse_verifier::rules::chain::CHAIN;
use proofhouse_verifier::{Check, Claim, Digest, Engine, Judge, Refusal, Rejection, Verdict, VerifiedBundle};
use thiserror::Error;

use crate::engine::{Watch, Writer, prove_on_cpu, prove_on_device};
use crate::witness;

/// Makes proofs. Their bytes depend only on the claims and their witness, unless too little memory forces segments.
#[derive(Clone)]
pub struct Prover {
    engine: Arc<dyn Engine>,
    memory: u64,
}

/// Checks that may be proved, and what follows from them.
struct Statement<'a> {
    claims: Vec<Claim>,
    hints: Vec<u8>,
    tasks: Vec<Task>,
    evidence: Vec<Evidence<'a>>,
    load: Load,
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
    #[error("proving was stopped")]
    Stopped,
    #[error("the proof does not verify, so a check is invalid or the machine is at fault: {0}")]
    Unverified(#[from] ProofError),
}

/// The most rows and the most cells in any segment of this size.
fn largest(tasks: &[Task], segment_bits: u8) -> [u64; 2] {
    // Sizes do not depend on what a cut is.
    let mut segments = Segments::new(tasks, segment_bits);
    let all = std::iter::from_fn(|| segments.next(|value, _| Ok::<_, Infallible>(value)).ok()?);
    let loads = all.map(|segment| segment.iter().map(Task::load).sum::<Load>());
    loads.fold([0; 2], |[rows, cells], load| [rows.max(load.rows), cells.max(load.cells)])
}

/// An upper estimate of the memory that a segment takes.
fn memory_for([rows, cells]: [u64; 2]) -> u64 {
    const FIXED: u64 = 64 << 20;
    // States and stored tables; cells; and the commitment, which is padded to a power of two.
    FIXED + 750 * rows + 90 * cells + 340 * cells.next_power_of_two()
}

impl Prover {
    /// A prover that works on this engine, usually [`Backend::detect`](proofhouse_verifier::Backend::detect), and the current
    /// rayon pool. It takes at most `memory` bytes besides the checks and the proof: a larger job is proved in segments.
    pub fn new(engine: impl Engine + 'static, memory: u64) -> Self {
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
            let conduct = match outcome {
                Ok(_) => Conduct::Right,
                Err(ProveError::Unverified(_)) if all_valid() => Conduct::Wrong,
                Err(_) => Conduct::Unknown,
            };
            from_device = Some(outcome).filter(|_| conduct != Conduct::Wrong && !device.has_failed());
            conduct
        });
        from_device.unwrap_or_else(|| self.attempt(&statement, None, watch))
    }

    fn statement<'a>(&self, checks: &[&'a Check]) -> Result<Statement<'a>, ProveError> {
        let (mut claims, mut hints, mut evidence) = (Vec::new(), Vec::new(), Vec::new());
        for (index, check) in checks.iter().enumerate() {
            claims.push(check.claim().map_err(|refusal| ProveError::Refused { index, refusal })?);
            evidence.extend(check.evidence().map_err(|rule| ProveError::Invalid { index, rule })?);
            hints::write(check, &mut hints);
        }
        let tasks = hints::tasks(&claims, &mut hints.as_slice())?;
        let load = tasks.iter().map(Task::load).sum();
        let header =
            Header { segment_bits: self.segment_bits(|bits| largest(&tasks, bits))?, claims: header::digest(&claims) };
        Ok(Statement { claims, hints, tasks, evidence, load, header })
    }

    /// Proves every segment on the device, or else on the CPU, and verifies the whole.
    fn attempt(
        &self,
        Statement { claims, hints, tasks, evidence, load, header }: &Statement<'_>,
        device: Option<&dyn ProvingDevice>,
        watch: Watch<'_>,
    ) -> Result<VerifiedBundle, ProveError> {
        let (cpu, mut evidence, mut done) = (self.engine.cpu(), evidence.iter(), 0.0);
        let (mut writer, mut segments) = (Writer::new(*header), Segments::new(tasks, header.segment_bits));
        writer.message(hints);
        while let Ok(Some(segment)) =
            segments.next(|value, steps| Ok::<_, Infallible>(self.cut(value, steps, &mut writer)))
        {
            let layout = Layout::new(&segment);
            let (circuit, cells) = (&layout.circuit, witness::cells(cpu, &layout, &segment, &mut evidence));
            let share = circuit.cells as f64 / load.cells as f64;
            let mut watch = |part: f64| watch((done + part * share).min(1.0));
            let flow = match device {
                Some(device) => prove_on_device(device, circuit, &cells, &mut writer, &mut watch),
                None => prove_on_cpu(cpu, circuit, &cells, &mut writer, &mut watch),
            };
            flow.continue_value().ok_or(ProveError::Stopped)?;
            done += share;
        }
        Ok(VerifiedBundle::verify(claims.clone(), writer.proof)?)
    }

    /// An upper estimate of the length of a proof of checks that have this [`Check::load`].
    pub fn proof_bytes(&self, load: Load) -> Result<u64, ProveError> {
        const SEGMENT_BYTES: u64 = 330 << 10;
        let bits = self.segment_bits(|bits| [load.rows, load.cells].map(|all| all.min(1 << bits)))?;
        let segments = load.cells.div_ceil((1 << bits) - LARGEST_TASK);
        Ok(segments.saturating_mul(SEGMENT_BYTES).saturating_add(load.hints))
    }

    fn segment_bits(&self, largest: impl Fn(u8) -> [u64; 2]) -> Result<u8, ProveError> {
        let needed = |bits: u8| memory_for(largest(bits));
        let fits = SEGMENT_BITS.rev().find(|&bits| needed(bits) <= self.memory);
        fits.ok_or(ProveError::Memory { needed: memory_for([1 << SEGMENT_BITS.start(); 2]), limit: self.memory })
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
        let [rows, cells] = largest(&self.tasks, self.header.segment_bits).map(|count| count as usize);
        // A smaller segment, at the end, may have the longer codeword.
        let variables = BLOCK_ROWS.ilog2() as usize..=cells.max(BLOCK_ROWS).next_power_of_two().ilog2() as usize;
        let codeword = variables.map(|variables| 4 << (variables + log_inv_rate(variables))).fold(0, usize::max);
        Size { rows, cells, codeword }
    }
}
