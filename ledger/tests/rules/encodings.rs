//! Each encoding against the first eight bytes of a hash that Python's `hashlib` gave for the specification's formula.

use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::chain::{STEP, walk};
use proofhouse_ledger::rules::cohort::{Member, Sums};
use proofhouse_ledger::rules::state::Entry;
use proofhouse_ledger::rules::storage::StorageClaim;
use proofhouse_ledger::{Claim, ClaimList, SignedMessage, checkpoint_leaf, checkpoint_message, tree};

fn start(digest: impl AsRef<[u8]>) -> String {
    hex::encode(&digest.as_ref()[..8])
}

#[test]
fn chains_and_checkpoints() {
    assert_eq!(&STEP.prefix(), b"\x00\x10sion/stream/step");
    assert_eq!(start(walk([0; 32], 2)), "539e7211499549c7");
    assert_eq!(start(checkpoint_leaf(5, &[1; 32])), "54fdbc9c710f3624");
    assert_eq!(sha3_256(&checkpoint_message(5, &[1; 32])), checkpoint_leaf(5, &[1; 32]));
}

#[test]
fn trees_and_batches() {
    assert_eq!(start(tree::root(&[])), "5bffd82f3cb64f2f");
    let batch = SignedMessage::Batch { signer: &[9; 32], digests: &[[1; 32], [2; 32], [3; 32]] };
    assert_eq!(start(batch.bytes()), "cc2419f711c80239");
}

#[test]
fn members_and_entries() {
    let sums = Sums { burst: 4 << 100, rate: 5 };
    let member = |account| sha3_256(&Member { account, card: [2; 32], budget: 3, sums }.message());
    assert_eq!(start(member(Some([1; 32]))), "63338cee0e8cd963");
    assert_eq!(start(member(None)), "5a39535eb3522bda");
    assert_eq!(Sums::from_bytes(&sums.to_bytes()), sums);
    assert_eq!(start(sha3_256(&Entry { key: [1; 32], value: [2; 32] }.message())), "65050a4c1bf1c110");
}

#[test]
fn challenges() {
    let claim =
        StorageClaim { deal_id: [1; 32], root: [0; 32], size: 1_000_003, challenges: 3, round: 7, beacon: [2; 32] };
    assert_eq!(Vec::from_iter(claim.challenged().unwrap()), [417317, 408195, 7308]);

    let claims = [Claim::Storage(StorageClaim { round: 8, ..claim }), Claim::Storage(claim)];
    let list: &dyn ClaimList = &claims.as_slice();
    assert_eq!((list.count(), &*list.claim(1)), (2, &claims[1]));
}
