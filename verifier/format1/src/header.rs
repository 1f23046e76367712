//! What a proof starts with, and so what every challenge depends on.
//!
//! ```text
//! le32 version ‖ u8 log₂ of a segment's cells ‖ digest of the claims
//! ```

use std::io::{BufWriter, Write};

use proofhouse_ledger::ClaimList;
use proofhouse_ledger::rules::authorization::{AuthorizationClaim, Policy, PublicKey};
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::rules::cohort::{CohortClaim, Member, SumNode};
use proofhouse_ledger::rules::inclusion::InclusionClaim;
use proofhouse_ledger::rules::log::LogClaim;
use proofhouse_ledger::rules::settlement::{SettlementClaim, Stream};
use proofhouse_ledger::rules::signature::SignatureClaim;
use proofhouse_ledger::rules::state::StateClaim;
use proofhouse_ledger::rules::storage::StorageClaim;
use proofhouse_ledger::{Claim, Digest, Scheme};

/// The proof format. It fixes the protocol, the layout and every parameter.
pub const VERSION: u32 = 1;

/// The start of a proof, after its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Log₂ of the most cells in a segment: the prover's choice, within
    /// [`SEGMENT_BITS`](crate::size::SEGMENT_BITS).
    pub segment_bits: u8,
    /// The [`digest`] of the claims.
    pub claims: Digest,
}

/// The bytes that a proof of these claims starts with, if its segments have at most `2^segment_bits` rows.
pub fn header(claims: &dyn ClaimList, segment_bits: u8) -> Vec<u8> {
    Header { segment_bits, claims: digest(claims) }.to_bytes()
}

impl Header {
    /// The version and the header, as they stand in a proof.
    pub fn to_bytes(self) -> Vec<u8> {
        [&VERSION.to_le_bytes()[..], &[self.segment_bits], &self.claims].concat()
    }
}

/// A digest of every field of every claim, and of their order. Each claim's own bytes say where it ends.
pub(crate) fn digest(claims: &dyn ClaimList) -> Digest {
    // BLAKE3 is quickest on long inputs. A field that is longer than the buffer is not copied.
    let mut hasher = BufWriter::with_capacity(1 << 16, blake3::Hasher::new_derive_key("Proofhouse claims, version 1"));
    let mut put =
        |fields: &[&[u8]]| fields.iter().for_each(|field| hasher.write_all(field).expect("hashing cannot fail"));
    (0..claims.count()).for_each(|index| encode(&claims.claim(index), &mut put));
    hasher.into_inner().expect("hashing cannot fail").finalize().into()
}

/// No pattern here has a `..`, so a new field cannot be left out.
fn encode(claim: &Claim, put: &mut impl FnMut(&[&[u8]])) {
    match claim {
        Claim::Chain(ChainClaim { head, value, steps }) => put(&[&[1], head, value, &steps.to_le_bytes()]),
        Claim::Settlement(SettlementClaim { stream_id, stream, position, value, checkpoint }) => {
            let Stream { unit, length, position: settled, head, escrow, spacing, checkpoints } = stream;
            put(&[&[2], stream_id, &unit.to_le_bytes(), &length.to_le_bytes(), &settled.to_le_bytes(), head]);
            put(&[&escrow.to_le_bytes(), &spacing.to_le_bytes(), checkpoints, &position.to_le_bytes(), value]);
            put(&[&[checkpoint.is_some().into()], &checkpoint.unwrap_or(0).to_le_bytes()]);
        }
        Claim::Storage(StorageClaim { deal_id, root, size, challenges, round, beacon }) => {
            put(&[&[3], deal_id, root, &size.to_le_bytes(), &[*challenges], &round.to_le_bytes(), beacon]);
        }
        Claim::Signature(SignatureClaim { scheme, public_key, context, message }) => {
            put(&[&[4, scheme_number(*scheme)], &length(public_key), public_key]);
            put(&[&length(context), context, &length(message), message]);
        }
        Claim::Authorization(AuthorizationClaim { policy, context, message }) => {
            put(&[&[5]]);
            encode_policy(policy, put);
            put(&[&length(context), context, &length(message), message]);
        }
        Claim::Batch(BatchClaim { policy, context, signer, digests }) => {
            put(&[&[6]]);
            encode_policy(policy, put);
            put(&[&length(context), context, signer, &length(digests.as_flattened()), digests.as_flattened()]);
        }
        Claim::Inclusion(InclusionClaim { root, size, index, data }) => {
            put(&[&[7], root, &size.to_le_bytes(), &index.to_le_bytes(), &length(data), data]);
        }
        Claim::Log(LogClaim { old_size, old_root, new_size, new_root }) => {
            put(&[&[8], &old_size.to_le_bytes(), old_root, &new_size.to_le_bytes(), new_root]);
        }
        Claim::Cohort(CohortClaim { root: SumNode { hash, sums: totals }, count, index, member }) => {
            let Member { account, card, budget, sums } = member;
            put(&[&[9], hash, &totals.to_bytes(), &count.to_le_bytes(), &index.to_le_bytes()]);
            put(&[
                &[account.is_some().into()],
                &account.unwrap_or_default(),
                card,
                &budget.to_le_bytes(),
                &sums.to_bytes(),
            ]);
        }
        Claim::State(StateClaim { root, key, value }) => {
            put(&[&[10], root, key, &[value.is_some().into()], &value.unwrap_or_default()]);
        }
        // A kind that is newer than this format is rejected when its hint is read.
        #[allow(unreachable_patterns)]
        _ => {}
    }
}

fn scheme_number(scheme: Scheme) -> u8 {
    match scheme {
        Scheme::MlDsa44 => 0,
        Scheme::MlDsa65 => 1,
        Scheme::MlDsa87 => 2,
        Scheme::SlhDsa128s => 3,
        Scheme::SlhDsa128f => 4,
    }
}

fn encode_policy(Policy { keys, min_signatures, min_families }: &Policy, put: &mut impl FnMut(&[&[u8]])) {
    put(&[&[*min_signatures, *min_families], &length(keys)]);
    for PublicKey { scheme, key } in keys {
        put(&[&[scheme_number(Scheme::from(*scheme))], &length(key), key]);
    }
}

fn length<T>(items: &[T]) -> [u8; 8] {
    (items.len() as u64).to_le_bytes()
}
