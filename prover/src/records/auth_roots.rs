//! The records of an `auth_root`'s entry, but for its verification.

use proofhouse_kernels::sha256::blocks;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::tree::NODE;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::padding::BEFORE_MESSAGE;
use proofhouse_protocol::scheme::{ProvedScheme, SlhDsaSet};
use proofhouse_protocol::statement::{Label, SignatureGoal};

use super::record::{Record, Records};
use super::sponges;
use crate::tasks::{EntryEvidence, Split};

pub(super) fn entry(evidence: &EntryEvidence<'_>, records: &mut Records) {
    let EntryEvidence { entry, number, is_valid, goal, splits, .. } = evidence;
    for Split([left, right]) in splits {
        let record = Record::new(ChipKind::Split)
            .number("first", left.first as usize)
            .number("left_height", left.count.ilog2() as usize)
            .number("right_count", right.count as usize);
        records.add_hashed(
            record.bytes("left", &left.root).bytes("right", &right.root),
            &NODE.message(&[&left.root, &right.root]),
        );
    }

    let (strings, [context, message]) = (entry.strings(), entry.signed());
    // Where a length is wrong, earlier tasks have hashed the key and the signature.
    let digests = [0, 1, 2].map(|string| match goal.is_some() || string == 1 {
        true => sponges::string(evidence.label(string), strings[string], records).as_chunks().0[0],
        false => sha3_256(strings[string]),
    });
    let record = Record::new(ChipKind::AuthEntry)
        .number("first", *number as usize)
        .number("scheme", entry.scheme().tag().into())
        .number("is_valid", (*is_valid).into())
        .number("key_length", strings[0].len())
        .number("context_length", context.len())
        .number("message_length", message.len())
        .number("signature_length", strings[2].len());
    let record = digests.iter().fold(record, |record, digest| record.bytes("digest", digest));
    let (record, _) = record.hash(&entry.leaf_message(&digests, *is_valid));

    let [mut key_hash, mut representative] = [[0; 64]; 2];
    match goal {
        Some(goal @ SignatureGoal { scheme: ProvedScheme::SlhDsa(set), .. }) => pad(*set, goal, !is_valid, records),
        Some(SignatureGoal { key, message, .. }) => {
            let pulling = Label { pushes: false, pulls: true, ..evidence.label(0) };
            key_hash = sponges::string(pulling, key, records).as_chunks().0[0];
            let hashed = [&key_hash[..], message].concat();
            representative = sponges::string(Label { address: 0, ..pulling }, &hashed, records).as_chunks().0[0];
        }
        None => {}
    }
    records.add(record.bytes("key_hash", &key_hash).bytes("representative", &representative));
}

fn pad(set: SlhDsaSet, goal: &SignatureGoal<'_>, fails: bool, records: &mut Records) {
    let string = [&[0; 16], goal.key, &goal.message].concat();
    let (length, mut data) = (BEFORE_MESSAGE + goal.message.len(), string.chunks(64));
    for index in 0..blocks(length) {
        let record = Record::new(ChipKind::PaddedBlock)
            .number("layers", set.parameters().d)
            .number("number", goal.number as usize)
            .number("fails", fails.into())
            .number("length", length)
            .number("index", index)
            .number("after", blocks(length) - 1 - index);
        records.add(record.bytes("data", data.next().unwrap_or_default()));
    }
}
