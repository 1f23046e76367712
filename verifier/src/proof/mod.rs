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
pub mod commitment;
mod error;
pub mod gates;
pub mod header;
pub mod hints;
pub mod layers;
pub mod layout;
pub mod outputs;
mod reader;
mod sections;
pub mod security;
pub mod segments;
pub mod signatures;
pub mod sponges;
pub mod transcript;
pub mod weights;

pub use error::ProofError;
pub use header::VERSION;

use self::circuit::Circuit;
use self::commitment::Commitment;
use self::gates::WireClaim;
use self::layout::Layout;
use self::reader::Reader;
use self::segments::Segments;
use crate::Claim;

/// Time and memory grow with the claims and with the segments that the proof really holds, not with the steps in them.
pub(crate) fn verify(claims: &[Claim], proof: &[u8]) -> Result<(), ProofError> {
    let (header, mut reader) = Reader::open(proof)?;
    if claims.is_empty() {
        return Err(ProofError::NoClaims);
    }
    if header.claims != header::digest(claims) {
        return Err(ProofError::OtherClaims);
    }
    let tasks = reader.hints(claims)?;

    let mut segments = Segments::new(&tasks, header.segment_bits).ok_or(ProofError::SegmentsTooSmall)?;
    while let Some(segment) = segments.next(|_, _| reader.digest())? {
        verify_circuit(&Layout::new(&segment).circuit, &mut reader)?;
    }
    reader.finish()
}

/// Checks a circuit that no header accounts for. That is unsound, and only for testing layouts that no claim has yet.
#[cfg(feature = "unbound-circuits")]
pub fn verify_unbound(circuit: &Circuit, proof: &[u8]) -> Result<(), ProofError> {
    let (_, mut reader) = Reader::open(proof)?;
    verify_circuit(circuit, &mut reader)?;
    reader.finish()
}

/// The circuit must follow from what the transcript has already absorbed.
fn verify_circuit(circuit: &Circuit, reader: &mut Reader<'_>) -> Result<(), ProofError> {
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
    let (point, value) = cells::verify(circuit, outputs, chips, &state, reader)?;
    commitment.verify(&root, &point, value, reader)
}
