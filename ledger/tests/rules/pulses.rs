//! Transactions, quorums, shares, roots of outcomes and lane certificates.

use proofhouse_bench::pulse::{CHAIN, auth_root};
use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_ledger::data_square::MODULUS;
use proofhouse_ledger::pulse::lanes::{LaneCertificates, LaneVote, Shard};
use proofhouse_ledger::pulse::messages::{self, Input, LaneHeader};
use proofhouse_ledger::rules::auth_root::AuthEntry;
use proofhouse_ledger::rules::authorization::{Policy, PolicyScheme, PublicKey};
use proofhouse_ledger::rules::quorum::{Committee, QuorumCheck, QuorumClaim, Validator, Vote};
use proofhouse_ledger::rules::transaction::{Body, TransactionCheck, charter_account};
use proofhouse_ledger::tree::LEAF;
use proofhouse_ledger::{Check, Digest, RefusalKind, Scheme, Verdict};

use crate::support::{assert_reasons_by, signature, spoilt, verdict};

fn digest(text: &str) -> Digest {
    hex::FromHex::from_hex(text).unwrap()
}

fn with_body(check: &mut TransactionCheck, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = check.claim.body.bytes().to_vec();
    change(&mut bytes);
    check.claim.body = Body::new(bytes).unwrap();
}

#[test]
fn each_clause_of_a_transaction_rejects_with_its_own_reason() {
    let mut workload = Workload::new(1);
    let under_a_charter = |check: &mut TransactionCheck| {
        check.claim.charter = Some([1; 32]);
        with_body(check, |body| body[..32].copy_from_slice(&charter_account(&[1; 32])));
    };
    let alone = spoilt!(Transaction, Check::Transaction(workload.transaction()), check:
        check.claim.config[0] ^= 1 => "does not verify",
        with_body(&mut check, |body| body.push(0)) => "does not verify",
        check.claim.signer[0] ^= 1 => "claim: not the signer",
        check.claim.charter = Some([1; 32]) => "claim: not the charter's account",
        under_a_charter(&mut check) => "only through a member",
        check.claim.policy.min_families = 1 => "claim: two families",
        check.signatures.pop() => "too few signatures",
    );
    let member = spoilt!(Transaction, workload.batch(256).remove(200), check:
        check.member = None => "does not verify",
        check.signatures[1].signature[0] ^= 1 => "does not verify",
        with_body(&mut check, |body| body[40] ^= 1) => "does not lead to the root",
        check.member.as_mut().unwrap().place.index = 256 => "past the tree's last leaf",
        check.member.as_mut().unwrap().place.size = 257 => "1 to 256 members",
        check.member.as_mut().unwrap().place.size = 0 => "1 to 256 members",
        check.member.as_mut().unwrap().place.size = 255 => "does not verify",
        check.member.as_mut().unwrap().path.pop() => "length does not fit",
        check.member.as_mut().unwrap().path.push([0; 32]) => "longer than any batch's",
        check.member.as_mut().unwrap().signer[0] ^= 1 => "another signer",
        check.member.as_mut().unwrap().charter = Some([1; 32]) => "another charter",
        under_a_charter(&mut check) => "another charter",
    );
    assert_reasons_by(Check::judge_plainly, &[alone, member].concat());
    assert_eq!([31, 32].map(|length| Body::new(vec![0; length]).is_ok()), [false, true]);
}

/// Of these weights, the first `voters` vote. A signature of zeros verifies.
fn quorum(weights: &[u64], voters: usize) -> QuorumCheck {
    let key = PublicKey { scheme: PolicyScheme::ML_DSA_44, key: vec![0; 1312] };
    let seats = (0..).zip(weights).map(|(seat, &weight)| Validator {
        id: [seat; 32],
        keys: [key.clone(), key.clone()],
        weight,
    });
    let signature = PolicyScheme::ML_DSA_44.encode(&[0; 2420]).repeat(2);
    let votes = (0..voters as u8).map(|seat| Vote { validator: [seat; 32], signature: signature.clone() }).collect();
    QuorumCheck { claim: QuorumClaim { committee: Committee::new(seats.collect()).unwrap(), message: [1; 32] }, votes }
}

#[test]
fn each_clause_of_a_quorum_rejects_with_its_own_reason() {
    let cases = spoilt!(Quorum, Check::Quorum(quorum(&[1; 4], 4)), check:
        check.votes.pop() => "",
        check.votes.truncate(2) => "two thirds",
        check = quorum(&[201, 100], 1) => "",
        check = quorum(&[200, 100], 1) => "two thirds",
        check = quorum(&[u64::MAX; 4], 3) => "",
        check = quorum(&[u64::MAX; 3], 2) => "two thirds",
        check.votes[3] = check.votes[0].clone() => "votes twice",
        check.votes[3].validator[0] = 9 => "outside the committee",
        check.votes[3].signature.push(0) => "bytes left over",
        check.votes[3].signature.pop() => "cut short",
        check.votes[3].signature[2425] = 1 => "not its key's",
        check.votes[3].signature[2430] = 1 => "does not verify",
    );
    assert_reasons_by(verdict, &cases);

    let seat = quorum(&[1], 0).claim.committee.seats()[0].clone();
    let faults = [vec![], vec![seat.clone(); 2], vec![Validator { weight: 0, ..seat }]]
        .map(|seats| Committee::new(seats).unwrap_err().reason);
    assert_eq!(faults, ["committee has no seat", "committee has a seat twice", "committee has a seat of no weight"]);
}

#[test]
fn each_clause_of_a_share_rejects_with_its_own_reason() {
    let mut workload = Workload::new(2);
    let cases = spoilt!(Share, Check::Share(workload.share(4)), check:
        check = workload.share(2) => "",
        check = workload.share(2048) => "",
        check.claim.k = 1 => "claim: power of two",
        check.claim.k = 6 => "claim: power of two",
        check.claim.k = 4096 => "claim: power of two",
        check.claim.k = 8 => "length does not fit",
        check.claim.row = 8 => "claim: past the square",
        check.claim.column += 8 => "claim: past the square",
        check.claim.symbol = MODULUS => "claim: outside the field",
        check.claim.symbol = MODULUS - 1 => "do not lead",
        check.axis_path.pop() => "length does not fit",
        check.claim.row ^= 1 => "do not lead",
        check.claim.column ^= 4 => "do not lead",
    );
    assert_reasons_by(verdict, &cases);
}

#[test]
fn a_root_has_each_entry_in_order_with_its_true_outcome() {
    let cases = spoilt!(AuthRoot, Check::AuthRoot(auth_root(Workload::new(3).dual_entries(2, 2))), check:
        check = auth_root(Vec::new()) => "",
        check.claim.count += 1 => "the count",
        check.entries.swap(0, 2) => "true outcomes",
        check.claim.root = AuthEntry::root(&check.entries, |_, _, _| true) => "true outcomes",
    );
    assert_reasons_by(Check::judge_plainly, &cases);

    let holds = |scheme, context: usize, message: usize| {
        let mut check = signature(scheme, message);
        check.claim.context.resize(context, 0);
        AuthEntry::try_from(check.clone())
            .map(|entry| assert_eq!(check, (&entry).into()))
            .map_err(|refusal| refusal.kind)
    };
    assert_eq!(holds(Scheme::SlhDsa128s, 255, 1024), Ok(()));
    let refused = [holds(Scheme::MlDsa65, 0, 0), holds(Scheme::MlDsa44, 256, 0), holds(Scheme::MlDsa44, 0, 1025)];
    assert_eq!(refused, [Err(RefusalKind::Malformed); 3]);
}

/// The expected values are from Python's `hashlib`, on the specification's formulas.
#[test]
fn the_signed_messages_are_the_specifications() {
    let start = |digest: Digest| hex::encode(&digest[..8]);
    let keys = [(PolicyScheme::ML_DSA_44, 1), (PolicyScheme::SLH_DSA_128F, 2)]
        .map(|(scheme, byte)| PublicKey { scheme, key: vec![byte; 3] });
    let policy = Policy { keys: keys.to_vec(), min_signatures: 1, min_families: 2 };
    let header =
        LaneHeader { validator: [1; 32], chain: [2; 32], epoch: 3, shard: 4, sequence: 5, root: [6; 32], size: 7 };
    let inputs = [(2, 1), (1, 256), (2, 1), (1, 2)].map(|(object, version)| Input { object: [object; 32], version });
    let entry = AuthEntry::try_from(signature(Scheme::SlhDsa128f, 3)).unwrap();
    let found = [
        messages::pulse_header(b"header"),
        messages::consensus_header(b"header"),
        messages::vote(b"header"),
        messages::lane_batch(&header),
        messages::possession(&[1; 32], &[2; 32], &[3; 32]),
        messages::approval(&[9; 32], &inputs),
        messages::validator_id(&keys),
        messages::account_id(&policy),
        charter_account(&[1; 32]),
        Body::new(vec![1; 40]).unwrap().digest(),
        AuthEntry::root(&[entry], |_, _, _| true),
    ];
    assert_eq!(
        found.map(start),
        [
            "2bf0e24408970af5",
            "b722a66d4aedf3f1",
            "a81832caa85896ee",
            "11fdec370e4f3402",
            "be21e89383f5c82c",
            "e677e7537e529fe6",
            "e46760b3b751fb18",
            "10aac0962eada473",
            "2f55cfc256e0b274",
            "ffef093feec57391",
            "f3e5ce5cb013d838"
        ]
    );

    // The specification's own example: one approval alone in a lane's first batch.
    let approval = digest("908dc15ba2c4c963316c4172048342561377a54250ccdec358edd72321c572e6");
    let input =
        Input { object: digest("23e3017d0616e0c6142a3e59c4e1e3f307a5b5977f4a6559a7f810c658979acd"), version: 0 };
    assert_eq!(
        messages::approval(&digest("1b598957d713ed70a8862db2bbb12648bf72d536babe1d9066ad76fed03006f3"), &[input]),
        approval
    );
    let validator = digest("d7c1b77db0ae57df54351fc2e4c60d8557ec8a9ba3f01e567431a45fb8198c59");
    let chain = digest("94425d7211b21492c4a9147ba3b67dc08bf05d315c8f89dc4c2a299d5d596e5a");
    let header =
        LaneHeader { validator, chain, epoch: 0, shard: 0, sequence: 0, root: LEAF.hash(&[&approval]), size: 1 };
    assert_eq!(start(messages::lane_batch(&header)), "a6bfc3ee7272b4f3");
}

#[test]
fn a_lane_header_is_checked_once_and_a_bad_vote_spoils_only_its_certificate() {
    let mut workload = Workload::new(4);
    let validators = workload.validators_of(4, [Scheme::MlDsa44; 2]);
    let all = workload.transfers(&[2], &validators);
    // A seat's weight does not count in a lane.
    let seats = validators
        .committee
        .seats()
        .iter()
        .zip([9, 1, 1, 1])
        .map(|(seat, weight)| Validator { weight, ..seat.clone() });
    let shard = Shard::new(CHAIN, 0, 0, &Committee::new(seats.collect()).unwrap());
    let approvals =
        [0, 1].map(|at| messages::approval(&all.transfers[at].0.claim.body.digest(), &[all.transfers[at].1]));
    let (honest, header) = (all.certificate(0), all.lanes[2].header);
    let (copy, forged) = (all.lanes[2].signature.clone(), validators.vote(0, &messages::lane_batch(&header)).signature);
    let headers =
        [LaneHeader { chain: [0; 32], ..header }, LaneHeader { epoch: 1, ..header }, LaneHeader { shard: 1, ..header }];
    let last = |vote| vec![honest[0], honest[1], vote];
    let cases = [
        (last(LaneVote { signature: &copy, ..honest[2] }), ""),
        (last(LaneVote { signature: &forged, ..honest[2] }), "does not verify"),
        (last(LaneVote { index: 1, ..honest[2] }), "does not lead"),
        (last(honest[0]), "votes twice"),
        (last(LaneVote { header: &headers[0], ..honest[2] }), "another chain"),
        (last(LaneVote { header: &headers[1], ..honest[2] }), "another epoch"),
        (last(LaneVote { header: &headers[2], ..honest[2] }), "or shard"),
        (honest[..2].to_vec(), "two thirds"),
        (all.certificate(1), "does not lead"),
        (honest.clone(), ""),
    ];
    let mut lanes = LaneCertificates::new(&shard);
    cases.iter().for_each(|(votes, _)| lanes.add(&approvals[0], votes));
    lanes.add(&approvals[1], &all.certificate(1));
    assert_eq!(lanes.checks().iter().filter(|check| check.kind() == "quorum").count(), 4);
    let mut verdicts = Vec::from_iter(lanes.checks().iter().map(Check::judge_plainly));
    for (verdict, reason) in lanes.verdicts(&verdicts).iter().zip(cases.iter().map(|case| case.1).chain([""])) {
        assert!(
            verdict.reason().contains(reason) && (*verdict == Verdict::Valid) == reason.is_empty(),
            "{verdict:?} for {reason}"
        );
    }

    // Every certificate needs the first header. One that is invalid anyway stays so.
    verdicts[0] = Verdict::Refused(RefusalKind::Busy.because(""));
    let outcomes = |verdicts: &[Verdict]| Vec::from_iter(lanes.verdicts(verdicts).iter().take(4).map(Verdict::outcome));
    assert_eq!(outcomes(&verdicts), ["refused", "invalid", "invalid", "invalid"]);
    assert_eq!(outcomes(&verdicts[1..]), ["refused", "refused", "refused", "invalid"]);
}
