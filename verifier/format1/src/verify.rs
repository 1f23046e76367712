//! The steps of verification, in order.

use std::convert::Infallible;

use proofhouse_ledger::{ClaimList, Digest};

use crate::cells::WiringInParts;
use crate::circuit::Circuit;
use crate::commitment::Commitment;
use crate::error::ProofError;
use crate::gates::WireClaim;
use crate::layout::Counts;
use crate::placement::Wiring;
use crate::reader::Reader;
use crate::segments::Segments;
use crate::task::Task;
use crate::{bus, cells, gates, header, layers, outputs};

/// The tasks whose wiring is in memory at once, which is then at most 13 MB.
const TASKS_AT_ONCE: usize = 1024;

/// Checks `proof` against exactly these claims, in this order.
///
/// Time grows with the claims and with the segments that the proof really holds, not with the steps in them. Memory grows
/// with the claims alone.
pub fn verify(claims: &dyn ClaimList, proof: &[u8]) -> Result<(), ProofError> {
    let (header, reader) = Reader::open(proof)?;
    if claims.count() == 0 {
        return Err(ProofError::NoClaims);
    }
    if header.claims != header::digest(claims) {
        return Err(ProofError::OtherClaims);
    }
    verify_segments(claims, header.segment_bits, reader)
}

/// All that follows the header. Unless that holds the digest of these claims, they may have been chosen to fit the challenges.
pub(crate) fn verify_segments<'a>(
    claims: &'a dyn ClaimList,
    segment_bits: u8,
    mut reader: Reader<'a>,
) -> Result<(), ProofError> {
    let tasks = reader.hints(claims)?;
    let segments = Segments::new(tasks.iter(), &tasks.signatures, segment_bits);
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
    if !segments.visit_next(|| reader.digest().inspect(|element| cut = *element), |task| counts.add(&task))? {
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
        let Ok(_) = same_segment.visit_next(|| Ok::<_, Infallible>(cut), place);
        weigh(placer.finish());
    };
    verify_circuit(&outline, WiringInParts { public_inputs: counts.public_inputs, for_each }, reader).map(|()| true)
}

/// The circuit, whose public inputs are all in `wiring`, must follow from what the transcript has already absorbed.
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
