//! A claim as bytes, for the claims' digest. Each claim's own bytes say where it ends.

use proofhouse_ledger::rules::auth_root::AuthRootClaim;
use proofhouse_ledger::rules::authorization::{AuthorizationClaim, Policy, PublicKey};
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::rules::cohort::{CohortClaim, Member, SumNode};
use proofhouse_ledger::rules::inclusion::InclusionClaim;
use proofhouse_ledger::rules::log::LogClaim;
use proofhouse_ledger::rules::quorum::{QuorumClaim, Validator};
use proofhouse_ledger::rules::settlement::{SettlementClaim, Stream};
use proofhouse_ledger::rules::share::ShareClaim;
use proofhouse_ledger::rules::signature::SignatureClaim;
use proofhouse_ledger::rules::state::StateClaim;
use proofhouse_ledger::rules::storage::StorageClaim;
use proofhouse_ledger::rules::transaction::TransactionClaim;
use proofhouse_ledger::{Claim, Scheme};

/// Appends every field of a claim.
pub(super) fn append(claim: &Claim, bytes: &mut Vec<u8>) {
    encode(claim, &mut |fields| fields.iter().for_each(|field| bytes.extend_from_slice(field)));
}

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
            put(&[&[4, *scheme as u8], &length(public_key), public_key]);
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
        Claim::Transaction(TransactionClaim { config, body, signer, policy, charter }) => {
            put(&[&[11], config, &length(body.bytes()), body.bytes(), signer]);
            encode_policy(policy, put);
            put(&[&[charter.is_some().into()], &charter.unwrap_or_default()]);
        }
        Claim::Quorum(QuorumClaim { committee, message }) => {
            put(&[&[12], message, &length(committee.seats())]);
            for Validator { id, keys, weight } in committee.seats() {
                put(&[id, &weight.to_le_bytes()]);
                encode_keys(keys, put);
            }
        }
        Claim::Share(ShareClaim { data_root, k, row, column, symbol }) => {
            put(&[
                &[13],
                data_root,
                &k.to_le_bytes(),
                &row.to_le_bytes(),
                &column.to_le_bytes(),
                &symbol.to_le_bytes(),
            ]);
        }
        Claim::AuthRoot(AuthRootClaim { root, count }) => put(&[&[14], root, &count.to_le_bytes()]),
    }
}

fn encode_policy(Policy { keys, min_signatures, min_families }: &Policy, put: &mut impl FnMut(&[&[u8]])) {
    put(&[&[*min_signatures, *min_families], &length(keys)]);
    encode_keys(keys, put);
}

fn encode_keys(keys: &[PublicKey], put: &mut impl FnMut(&[&[u8]])) {
    for PublicKey { scheme, key } in keys {
        put(&[&[Scheme::from(*scheme) as u8], &length(key), key]);
    }
}

fn length<T>(items: &[T]) -> [u8; 8] {
    (items.len() as u64).to_le_bytes()
}
