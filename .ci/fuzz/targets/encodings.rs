//! Whatever decodes from the ledger's encoding has just that encoding, and the judge gives it the plain verdict.
#![no_main]

mod edit;

use std::sync::LazyLock;

use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_verifier::rules::authorization::{KeySignature, Policy};
use proofhouse_verifier::rules::quorum::{Committee, QuorumCheck, Validator};
use proofhouse_verifier::rules::transaction::{Member, TransactionCheck};
use proofhouse_verifier::{Backend, Check, Judge, Scheme};

static VALID: LazyLock<(TransactionCheck, QuorumCheck)> = LazyLock::new(|| {
    let mut workload = Workload::new(1);
    (workload.members(3).remove(1), workload.validators_of(1, [Scheme::MlDsa44; 2]).quorum([7; 32]))
});
static JUDGE: LazyLock<Judge> = LazyLock::new(|| Judge::new(Backend::detect()));

fn edited(field: u8, edits: &[edit::Edit]) -> Option<Check> {
    let (mut transaction, mut quorum) = VALID.clone();
    let mut seat = quorum.claim.committee.seats()[0].clone();
    let encode = |transaction: &TransactionCheck, seat: &Validator| match field {
        0 => transaction.claim.policy.encode(),
        1 => KeySignature::encode_list(&transaction.signatures),
        2 => transaction.member.as_ref().map(Member::encode).unwrap_or_default(),
        _ => seat.encode_keys(),
    };
    let mut bytes = encode(&transaction, &seat);
    edits.iter().for_each(|edit| edit.apply(if field == 4 { &mut quorum.votes[0].signature } else { &mut bytes }));
    match field {
        0 => transaction.claim.policy = Policy::decode(&bytes).ok()?,
        1 => transaction.signatures = KeySignature::decode_list(&bytes).ok()?,
        2 => transaction.member = Some(Member::decode(&bytes).ok()?),
        _ => seat.keys = Validator::decode_keys(&bytes).ok()?,
    }
    let lengths =
        [transaction.claim.policy.keys.len(), transaction.signatures.len(), transaction.member.as_ref()?.path.len()];
    assert!(lengths.contains(&256) || encode(&transaction, &seat) == bytes);
    quorum.claim.committee = Committee::new(vec![seat]).ok()?;
    Some(if field < 3 { Check::Transaction(transaction) } else { Check::Quorum(quorum) })
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<edit::Edit>)| {
    if let Some(check) = edited(input.0 % 5, &input.1) {
        assert_eq!(JUDGE.judge(&[&check]), [check.judge_plainly()]);
    }
});
