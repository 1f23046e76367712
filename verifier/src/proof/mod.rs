//! The proof verifier, and the parts of the protocol that the prover shares. `docs/protocol.md` is its specification.
//!
//! ```text
//! claims, hints ─► tasks ─► segments ─► circuit: Keccak-f rows and chips, wired to committed 256-bit cells
//!
//! for each segment:  commitment ─► [bus ─► gates] ─► outputs ─► 24 layers ─► cells ─► opening
//! ```
//!
//! A validator needs only [`VerifiedBundle`](crate::VerifiedBundle).

pub mod bus;
pub mod cells;
pub mod chips;
pub mod circuit;
mod claims;
pub mod commitment;
mod error;
pub mod gates;
pub mod header;
pub mod hints;
pub mod layers;
pub mod layout;
pub mod outputs;
mod placement;
mod reader;
mod sections;
pub mod security;
pub mod segments;
pub mod signatures;
pub mod sponges;
pub mod transcript;
pub mod weights;

use std::convert::Infallible;

pub use claims::ClaimList;
pub use error::ProofError;
pub use header::VERSION;

use self::cells::WiringInParts;
use self::circuit::Circuit;
use self::commitment::Commitment;
use self::gates::WireClaim;
use self::layout::Counts;
use self::placement::Wiring;
use self::reader::Reader;
use self::segments::{Segments, Task};
use crate::Digest;

/// The tasks whose wiring is in memory at once, which is then at most 13 MB.
const TASKS_AT_ONCE: usize = 1024;

/// Checks `proof` against exactly these claims, in this order, and keeps nothing. To rely on a bundle, use
/// [`VerifiedBundle::verify`](crate::VerifiedBundle::verify).
///
/// Time grows with the claims and with the segments that the proof really holds, not with the steps in them. Memory grows
/// with the claims alone.
pub fn verify(claims: &dyn ClaimList, proof: &[u8]) -> Result<(), ProofError> {
    let (header, mut reader) = Reader::open(proof)?;
    if claims.count() == 0 {
        return Err(ProofError::NoClaims);
    }
    if header.claims != header::digest_of(claims) {
        return Err(ProofError::OtherClaims);
    }
    let tasks = reader.hints(claims)?;

    let segments = Segments::of(tasks.iter(), &tasks.signatures, header.segment_bits);
    let mut segments = segments.ok_or(ProofError::SegmentsTooSmall)?;
    while verify_next_segment(&mut segments, &mut reader)? {}
    reader.finish()
}

/// Returns whether there was a segment left. Its tasks are gone through twice, to count them and then to wire them.
fn verify_next_segment(
    segments: &mut Segments<impl Iterator<Item = Task> + Clone>,
    reader: &mut Reader<'_>,
) -> Result<bool, ProofError> {
    let (mut same_segment, mut counts, mut cut) = (segments.clone(), Counts::default(), Digest::default());
    if !segments.visit_next(|_, _| reader.digest().inspect(|element| cut = *element), |task| counts.add(&task))? {
        return Ok(false);
    }
    let (outline, mut placer) = counts.outline();
    let for_each = |weigh: &mut dyn FnMut(Wiring)| {
        let mut placed = 0;
        let place = |task| {
            placer.place(&task);
            placed += 1;
            if placed % TASKS_AT_ONCE == 0 {
                weigh(placer.take_wiring());
            }
        };
        let Ok(_) = same_segment.visit_next(|_, _| Ok::<_, Infallible>(cut), place);
        weigh(placer.finish());
    };
    verify_circuit(&outline, WiringInParts { pins: counts.pins, for_each }, reader).map(|()| true)
}

/// Checks a circuit that no header accounts for. That is unsound, and only for testing layouts that no claim has yet.
#[cfg(feature = "unbound-circuits")]
pub fn verify_unbound(circuit: &Circuit, proof: &[u8]) -> Result<(), ProofError> {
    let (_, mut reader) = Reader::open(proof)?;
    let for_each = |weigh: &mut dyn FnMut(Wiring)| weigh(Wiring { inputs: Vec::new(), pins: circuit.pins.clone() });
    verify_circuit(circuit, WiringInParts { pins: circuit.pins.len(), for_each }, &mut reader)?;
    reader.finish()
}

/// The circuit, whose pins are all in `wiring`, must follow from what the transcript has already absorbed.
fn verify_circuit(
    circuit: &Circuit,
    wiring: WiringInParts<impl FnOnce(&mut dyn FnMut(Wiring))>,
    reader: &mut Reader<'_>,
) -> Result<(), ProofError> {
    let commitment = Commitment::new(circuit.cell_variables());
    let root = commitment.receive(reader)?;
    let mut chips = None;
    if !circuit.chips.is_empty() {
        let bits = bus::draw(&mut reader.transcript);
        let leaves = bus::verify(circuit, &bits, reader)?;
        chips = Some(gates::verify(WireClaim::new(circuit, &bits, leaves, &mut reader.transcript), reader)?);
    }
    let (outputs, mut state) = outputs::verify(circuit, reader)?;
    for round in (0..24).rev() {
        state = layers::verify(circuit, round, state, reader)?;
    }
    let (point, value) = cells::verify(circuit, wiring, outputs, chips, &state, reader)?;
    commitment.verify(&root, &point, value, reader)
}
