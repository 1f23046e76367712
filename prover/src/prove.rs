//! From checks to a verified proof, a segment at a time.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::ops::ControlFlow;

use proofhouse_kernels::keccak::Walk;
use proofhouse_verifier::descent::{Descent, End};
use proofhouse_verifier::proof::ProofError;
use proofhouse_verifier::proof::header::{self, Header};
use proofhouse_verifier::proof::layout::Layout;
use proofhouse_verifier::proof::segments::{self, SEGMENT_BITS, Segments};
use proofhouse_verifier::rules::chain::CHAIN;
use proofhouse_verifier::{Backend, Check, Digest, Refusal, Rejection, VerifiedBundle};
use thiserror::Error;

use crate::engine::{PackedLayers, Writer, prove_circuit};
use crate::witness;

/// How to prove. The proof's bytes depend on neither field, unless `memory` forces segments.
#[derive(Clone, Copy, Debug)]
pub struct Prover {
    /// The kernels to use. They run on the current rayon pool.
    pub backend: Backend,
    /// The bytes that proving may take besides the checks and the proof. A larger job is proved in segments.
    pub memory: u64,
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ProveError {
    #[error("check {index}, counting from 0, is invalid: {rule}")]
    Invalid { index: usize, rule: Rejection },
    #[error("check {index}, counting from 0, cannot be proved: {refusal}")]
    Refused { index: usize, refusal: Refusal },
    #[error("proving needs at least {needed} bytes of memory, and the limit is {limit}")]
    Memory { needed: u64, limit: u64 },
    #[error("proving was stopped")]
    Stopped,
    #[error("the proof does not verify, so a check is invalid or the machine is at fault: {0}")]
    Unverified(#[from] ProofError),
}

/// An upper estimate of the memory that a segment of this many cells takes.
fn memory_for(cells: u64) -> u64 {
    const FIXED: u64 = 64 << 20;
    // States, stored tables and cells; then the commitment, which is padded to a power of two.
    FIXED + 840 * cells + 400 * cells.next_power_of_two()
}

impl Prover {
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
    fn prove_borrowed(
        &self,
        checks: &[&Check],
        watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
    ) -> Result<VerifiedBundle, ProveError> {
        let screen = |(index, check): (usize, &Check)| {
            let claim = check.claim().map_err(|refusal| ProveError::Refused { index, refusal })?;
            let descent = check.hashes().and_then(|_| claim.descent());
            Ok((claim, descent.map_err(|rule| ProveError::Invalid { index, rule })?))
        };
        let (claims, descents): (Vec<_>, Vec<_>) =
            checks.iter().copied().enumerate().map(screen).collect::<Result<_, ProveError>>()?;
        let is_jump = |descent: &Descent| matches!(descent.end, End::Checkpoint { .. });
        let mut paths =
            descents.iter().zip(checks).filter(|(descent, _)| is_jump(descent)).map(|(_, check)| check.path());

        let total = segments::cells(&descents);
        let header = Header { segment_bits: self.segment_bits(total)?, claims: header::digest(&claims) };
        let mut writer = Writer::new(header);
        let mut segments = Segments::new(&descents, header.segment_bits);
        let mut done = 0.0;
        while let Ok(Some(segment)) =
            segments.next(|value, steps| Ok::<_, Infallible>(self.cut(value, steps, &mut writer)))
        {
            let layout = Layout::new(&segment);
            let cells = witness::cells(self.backend, &layout, &segment, &mut paths);
            let layers = PackedLayers::new(witness::inputs(self.backend, &layout.circuit, &cells));
            let share = layout.circuit.cells as f64 / total as f64;
            let mut watch = |part: f64| watch((done + part * share).min(1.0));
            if prove_circuit(&layout.circuit, &cells, layers, &mut writer, &mut watch).is_break() {
                return Err(ProveError::Stopped);
            }
            done += share;
        }
        Ok(VerifiedBundle::verify(claims, writer.proof)?)
    }

    /// An upper estimate of the length of a proof of this many claims, which take this many hashes.
    pub fn proof_bytes(&self, claims: u64, hashes: u64) -> Result<u64, ProveError> {
        const SEGMENT_BYTES: u64 = 330 << 10;
        // A hash takes at most two cells, and a segment leaves less than one longest path unfilled.
        let cells = hashes.saturating_mul(2).saturating_add(2 * claims);
        Ok(cells.div_ceil((1 << self.segment_bits(cells)?) - 256).saturating_mul(SEGMENT_BYTES))
    }

    fn segment_bits(&self, cells: u64) -> Result<u8, ProveError> {
        let needed = |bits: u8| memory_for(cells.min(1 << bits));
        let fits = SEGMENT_BITS.rev().find(|&bits| needed(bits) <= self.memory);
        fits.ok_or(ProveError::Memory { needed: needed(*SEGMENT_BITS.start()), limit: self.memory })
    }

    /// Sends the element where a segment cuts a walk.
    fn cut(&self, value: Digest, steps: u64, writer: &mut Writer) -> Digest {
        let mut element = Digest::default();
        CHAIN.walk(self.backend, vec![Walk::to(value, steps, &mut element)]);
        writer.message(&element);
        element
    }
}
