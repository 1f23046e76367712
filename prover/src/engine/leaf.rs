//! The proof of one leaf.

use proofhouse_ledger::Digest;
use proofhouse_protocol::evaluator::Native;
use proofhouse_protocol::hash::words_of;
use proofhouse_protocol::transcript::{Challenger, Role};
use proofhouse_protocol::verify::bus::MessageWeights;
use proofhouse_protocol::verify::{Reader, leaf};
use proofhouse_proving_kernels::{ChipWords, Passes, PieceSize};

use super::opening::{Committed, codes};
use super::watch::{Interrupted, Watch};
pub(crate) use super::words::LeafWords;
use super::writer::Writer;
use super::{bus, gates, merge, permutations};

/// What a leaf with these words and chips, which takes a core this long, asks of its passes.
pub(crate) fn size<'a>(words: &LeafWords<'_>, chips: &'a [ChipWords<'a>], seconds: f64) -> PieceSize<'a> {
    let codes = codes(words.shape.commitment);
    PieceSize { words: words.witness.count(), codes, chips, rows: words.live_rows(), seconds }
}

/// Proves that the words take the list `span[0]` to the list `span[1]`. Its permutations are about `rows_share` of the work.
pub(crate) fn prove(
    words: &LeafWords<'_>,
    span: &[Digest; 2],
    role: Role,
    (passes, rows_share): (&dyn Passes, f64),
    watch: Watch<'_>,
) -> Result<Vec<u8>, Interrupted> {
    let writer = &mut Writer::new(words.backend, role);
    writer.words(&Vec::from_iter(words.groups.iter().map(|&groups| groups as u64)));
    span.iter().for_each(|digest| writer.words(&words_of(digest)));
    let committed = Committed::new(writer, passes, &words.witness, words.shape.commitment);
    let present = words.chips();
    let mut chips = committed.words.chips(&present);

    // Of the rest of the work, about a quarter lies before the permutations, and half in the gates.
    let rest_share = 1.0 - rows_share;
    let weights = MessageWeights::draw(writer);
    let leaves = bus::prove(writer, words, &*chips, &weights);
    let interactions = leaves.interactions.clone();
    let watch_rows = |done| watch(rest_share / 4.0 + rows_share * done);
    let (mut claim, for_leaves) = permutations::prove(writer, words, &mut *chips, leaves, &watch_rows)?;
    claim.rows.extend(weights.rows(words.circuit.messages.first, &interactions, for_leaves));
    let watch_gates = |done: f64| watch(rows_share + rest_share * (0.25 + done / 2.0));
    let (wires, instances) = gates::prove(writer, words, &mut *chips, claim, &watch_gates)?;
    drop(chips);
    let point = words.prove(writer, &*committed.words, &wires, &instances);
    drop(wires);
    // The verifier mixes what was said of the matrix. The prover learns that claim by verifying.
    writer.challenge();
    committed.open(writer, &point);
    passes.release();

    if role == Role::Leaf {
        let (_, claim) =
            leaf::verify_until_merge(&mut Reader::new(Native(&writer.proof), role), words.circuit, words.shape)?;
        merge::prove(writer, &[claim]);
    }
    Ok(std::mem::take(&mut writer.proof))
}
