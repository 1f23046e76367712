//! The proof of one leaf.

use proofhouse_ledger::Digest;
use proofhouse_protocol::evaluator::Native;
use proofhouse_protocol::hash::words_of;
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::verify::bus::MessageWeights;
use proofhouse_protocol::verify::{Reader, leaf};

use super::keccak_passes::KeccakPasses;
use super::opening::Committed;
use super::watch::{Interrupted, Watch};
pub(crate) use super::words::LeafWords;
use super::writer::Writer;
use super::{bus, gates, merge, permutations};

/// Proves that the words take the list `span[0]` to the list `span[1]`. Its permutations are about `rows_share` of the work.
pub(crate) fn prove(
    words: &LeafWords<'_>,
    span: &[Digest; 2],
    role: Role,
    (passes, rows_share): (Box<dyn KeccakPasses + '_>, f64),
    watch: Watch<'_>,
) -> Result<Vec<u8>, Interrupted> {
    let writer = &mut Writer::new(words.backend, role);
    writer.words(&Vec::from_iter(words.groups.iter().map(|&groups| groups as u64)));
    span.iter().for_each(|digest| writer.words(&words_of(digest)));
    let committed = Committed::new(writer, &words.words, words.shape.commitment);

    // Of the rest of the work, about a quarter lies before the permutations, and half in the gates.
    let rest_share = 1.0 - rows_share;
    let weights = MessageWeights::draw(writer);
    let leaves = bus::prove(writer, words, &weights);
    let interactions = leaves.interactions.clone();
    let watch_rows = |done| watch(rest_share / 4.0 + rows_share * done);
    let (mut claim, for_leaves) = permutations::prove(writer, words, passes, leaves, &watch_rows)?;
    claim.rows.extend(weights.rows(words.circuit.messages.first, &interactions, for_leaves));
    let point = gates::prove(writer, words, claim, &|done| watch(rows_share + rest_share * (0.25 + done / 2.0)))?;
    committed.open(writer, &point);

    if role == Role::Leaf {
        let (_, claim) =
            leaf::verify_until_merge(&mut Reader::new(Native(&writer.proof), role), words.circuit, words.shape)?;
        merge::prove(writer, &[claim]);
    }
    Ok(std::mem::take(&mut writer.proof))
}
