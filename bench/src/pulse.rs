//! Valid checks of the kinds that a Pulse brings, and whole Pulses, on a made-up chain.

use proofhouse_ledger::data_square::{MODULUS, data_root};
use proofhouse_ledger::pulse::lanes::LaneVote;
use proofhouse_ledger::pulse::messages::{self, Input, LaneHeader};
use proofhouse_ledger::rules::auth_root::{AuthEntry, AuthRootCheck, AuthRootClaim};
use proofhouse_ledger::rules::authorization::{KeySignature, Policy, PublicKey};
use proofhouse_ledger::rules::quorum::{CONTEXT, Committee, QuorumCheck, QuorumClaim, Validator, Vote};
use proofhouse_ledger::rules::share::{ShareCheck, ShareClaim};
use proofhouse_ledger::rules::transaction::{BatchPlace, Body, Member, TransactionCheck, TransactionClaim};
use proofhouse_ledger::tree::{self, LEAF, PathBits};
use proofhouse_ledger::{Check, Digest, Scheme, SharePaths};
use rand::prelude::*;
use rayon::prelude::*;

use crate::plain::verifies;
use crate::{Signer, TRANSACTION, Workload};

/// The digest of the made-up chain's configuration.
pub const CONFIG: Digest = [0x5a; 32];
/// Its identity.
pub const CHAIN: Digest = [0xc4; 32];

/// A committee, with its secret keys.
pub struct Validators {
    /// Every seat weighs one.
    pub committee: Committee,
    signers: Vec<[Signer; 2]>,
}

/// One validator's signed batch of approvals, with the path of each.
pub struct LaneBatch {
    /// What it signed.
    pub header: LaneHeader,
    /// Its signature.
    pub signature: Vec<u8>,
    /// One for each transfer.
    pub paths: Vec<Vec<Digest>>,
}

/// Transfers with their authorizations and lane certificates.
pub struct Transfers {
    /// Each one's authorization, and its input.
    pub transfers: Vec<(TransactionCheck, Input)>,
    /// Those of a quorum. Each approves every transfer.
    pub lanes: Vec<LaneBatch>,
}

impl Validators {
    /// The vote of the validator in this seat.
    pub fn vote(&self, seat: usize, message: &Digest) -> Vote {
        let sign = |signer: &Signer| signer.public_key().scheme.encode(&signer.sign(CONTEXT, message).signature);
        Vote { validator: self.committee.seats()[seat].id, signature: self.signers[seat].each_ref().map(sign).concat() }
    }

    /// The seats of a least quorum, which are spread among the others. The last seat is one.
    pub fn voters(&self) -> Vec<usize> {
        let (seats, needed) = (self.signers.len(), self.committee.threshold() as usize);
        (0..needed).map(|voter| ((voter + 1) * seats).div_ceil(needed) - 1).collect()
    }

    /// Their quorum.
    pub fn quorum(&self, message: Digest) -> QuorumCheck {
        let votes = self.voters().into_par_iter().map(|seat| self.vote(seat, &message)).collect();
        QuorumCheck { claim: QuorumClaim { committee: self.committee.clone(), message }, votes }
    }

    /// One validator's signature, as a committee of one.
    pub fn lone(&self, seat: usize, message: Digest) -> QuorumCheck {
        let committee = Committee::new(vec![self.committee.seats()[seat].clone()]).expect("it is one seat");
        QuorumCheck { claim: QuorumClaim { committee, message }, votes: vec![self.vote(seat, &message)] }
    }
}

impl Transfers {
    /// One transfer's lane certificate.
    pub fn certificate(&self, transfer: usize) -> Vec<LaneVote<'_>> {
        let lanes = self.lanes.iter();
        lanes
            .map(|LaneBatch { header, signature, paths }| LaneVote {
                header,
                signature,
                index: transfer as u64,
                path: &paths[transfer],
            })
            .collect()
    }
}

/// The root of a tree of this data, and each leaf's path.
fn tree(data: impl Iterator<Item = Digest>) -> (Digest, Vec<Vec<Digest>>) {
    let mut level = Vec::from_iter(data.map(|data| LEAF.hash(&[&data])));
    let mut paths = vec![Vec::new(); level.len()];
    for height in 0..level.len().next_power_of_two().ilog2() {
        paths.iter_mut().enumerate().for_each(|(leaf, path)| path.extend(level.get(leaf >> height ^ 1)));
        level = level.chunks(2).map(tree::root).collect();
    }
    (level[0], paths)
}

impl Workload {
    /// A committee whose validators have these schemes' keys.
    pub fn validators_of(&mut self, seats: usize, schemes: [Scheme; 2]) -> Validators {
        let signers = Vec::from_iter((0..seats).map(|_| schemes.map(|scheme| self.signer(scheme))));
        let seat = |signers: &[Signer; 2]| {
            let keys: [PublicKey; 2] = signers.each_ref().map(Signer::public_key);
            Validator { id: messages::validator_id(&keys), keys, weight: 1 }
        };
        Validators { committee: Committee::new(signers.iter().map(seat).collect()).expect("there are seats"), signers }
    }

    /// A committee whose validators sign dual signatures.
    pub fn validators(&mut self, seats: usize) -> Validators {
        self.validators_of(seats, [Scheme::MlDsa44, Scheme::SlhDsa128f])
    }

    /// A transfer that is yet to be signed by these keys.
    fn unsigned(&mut self, signers: &[Signer]) -> TransactionClaim {
        let policy =
            Policy { keys: signers.iter().map(Signer::public_key).collect(), min_signatures: 2, min_families: 2 };
        let signer = messages::account_id(&policy);
        let body = Body::new([&signer[..], &self.bytes(150)].concat()).expect("it names its sender");
        TransactionClaim { config: CONFIG, body, signer, policy, charter: None }
    }

    /// A new account's transfer, signed alone.
    pub fn transaction(&mut self) -> TransactionCheck {
        let account = self.account();
        let claim = self.unsigned(&account);
        TransactionCheck { signatures: sign(&account, &claim, None), claim, member: None }
    }

    /// The members of a new account's batch.
    pub fn members(&mut self, size: usize) -> Vec<TransactionCheck> {
        let account = self.account();
        let claims = Vec::from_iter((0..size).map(|_| self.unsigned(&account)));
        let (root, paths) = tree(claims.iter().map(|claim| claim.body.digest()));
        let place = |index| BatchPlace { size: size as u64, root, index };
        let signatures = sign(&account, &claims[0], Some(&place(0)));
        let member = |(index, (claim, path)): (u64, (TransactionClaim, _))| {
            let member = Member { signer: claim.signer, place: place(index), path, charter: None };
            TransactionCheck { claim, signatures: signatures.clone(), member: Some(member) }
        };
        (0..).zip(claims.into_iter().zip(paths)).map(member).collect()
    }

    /// The same, as checks.
    pub fn batch(&mut self, size: usize) -> Vec<Check> {
        self.members(size).into_iter().map(Check::Transaction).collect()
    }

    /// Transfers in batches of these sizes, which a quorum of shard 0 approves in epoch 0.
    pub fn transfers(&mut self, batches: &[usize], validators: &Validators) -> Transfers {
        let members = Vec::from_iter(batches.iter().flat_map(|&size| self.members(size)));
        let transfers =
            Vec::from_iter(members.into_iter().map(|member| (member, Input { object: self.0.random(), version: 0 })));
        let lane = |seat: usize| {
            let approvals =
                transfers.iter().map(|(check, input)| messages::approval(&check.claim.body.digest(), &[*input]));
            // Each lane has an approval of its own too, so no two have the same tree.
            let (validator, size) = (validators.committee.seats()[seat].id, transfers.len() as u64 + 1);
            let (root, paths) = tree(approvals.chain([validator]));
            let header = LaneHeader { validator, chain: CHAIN, epoch: 0, shard: 0, sequence: 0, root, size };
            LaneBatch { signature: validators.vote(seat, &messages::lane_batch(&header)).signature, header, paths }
        };
        Transfers { lanes: validators.voters().into_par_iter().map(lane).collect(), transfers }
    }

    /// A share of a square of this `k`. Only its paths are real.
    pub fn share(&mut self, k: u32) -> ShareCheck {
        let ([row, column], symbol) = ([0; 2].map(|_| self.0.random_range(0..2 * k)), self.0.random_range(0..MODULUS));
        let claim = ShareClaim { data_root: Digest::default(), k, row, column, symbol };
        let bits = claim.path_bits().expect("k is a square's");
        let [path, axis_path] =
            bits.map(PathBits::depth).map(|depth| Vec::from_iter((0..depth).map(|_| self.0.random())));
        let (row, k, siblings) = (row as usize, k as usize, [&path[..], &axis_path]);
        let [_, axis_root] = SharePaths { symbol, row, k, data_root: claim.data_root, bits, siblings }.roots();
        ShareCheck { claim: ShareClaim { data_root: data_root(k, &axis_root), ..claim }, path, axis_path }
    }

    /// The two entries of each of this many new accounts' dual signatures. One signature of every `forged`-th dual is damaged.
    pub fn dual_entries(&mut self, duals: usize, forged: usize) -> Vec<AuthEntry> {
        let seeds = Vec::from_iter((1..=duals).map(|dual| (dual, self.0.random())));
        let entries = seeds.into_par_iter().flat_map_iter(|(dual, seed)| {
            let mut own = Self::new(seed);
            let message: Digest = own.0.random();
            let mut checks = own.account().map(|signer| signer.sign(TRANSACTION, &message));
            if dual % forged == 0 {
                *checks[dual / forged % 2].signature.choose_mut(&mut own.0).expect("it has bytes") ^= 1;
            }
            checks.map(|check| check.try_into().expect("a root can hold it"))
        });
        entries.collect()
    }
}

/// The valid check that has these entries, by the plain rules.
pub fn auth_root(entries: Vec<AuthEntry>) -> AuthRootCheck {
    AuthRootCheck {
        claim: AuthRootClaim { root: AuthEntry::root(&entries, verifies), count: entries.len() as u64 },
        entries,
    }
}

fn sign(account: &[Signer], claim: &TransactionClaim, place: Option<&BatchPlace>) -> Vec<KeySignature> {
    let (context, message) = claim.signed(place).expect("a batch has at most 256 members");
    Signer::authorize(account, &context, &message.bytes()).signatures
}
