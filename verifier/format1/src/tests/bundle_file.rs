//! Reads a bundle's protobuf, so that these tests depend on no crate that may change.

use proofhouse_ledger::rules::authorization::{AuthorizationClaim, Policy, PublicKey};
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::rules::cohort::{CohortClaim, Member, SumNode, Sums};
use proofhouse_ledger::rules::inclusion::InclusionClaim;
use proofhouse_ledger::rules::log::LogClaim;
use proofhouse_ledger::rules::settlement::{SettlementClaim, Stream};
use proofhouse_ledger::rules::signature::SignatureClaim;
use proofhouse_ledger::rules::state::StateClaim;
use proofhouse_ledger::rules::storage::StorageClaim;
use proofhouse_ledger::{Claim, Digest, Scheme};
use prost::encoding::{WireType, decode_key, decode_varint};

/// The claims and the proof of `{name}.bundle`.
pub fn read(name: &str) -> (Vec<Claim>, Vec<u8>) {
    let file = std::fs::read(format!("{}/{name}.bundle", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let bundle = Fields::of(&file);
    (bundle.each(3).map(claim).collect(), bundle.bytes(4))
}

/// Each field's tag, with its number or else its bytes.
struct Fields<'a>(Vec<(u32, u64, &'a [u8])>);

impl<'a> Fields<'a> {
    fn of(mut bytes: &'a [u8]) -> Self {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (tag, wire_type) = decode_key(&mut bytes).unwrap();
            let number = decode_varint(&mut bytes).unwrap();
            let length = if wire_type == WireType::LengthDelimited { number as usize } else { 0 };
            fields.push((tag, number, bytes.split_off(..length).unwrap()));
        }
        Self(fields)
    }

    fn each(&self, tag: u32) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter(move |field| field.0 == tag).map(|field| field.2)
    }

    fn optional_number(&self, tag: u32) -> Option<u64> {
        self.0.iter().find(|field| field.0 == tag).map(|field| field.1)
    }

    fn number(&self, tag: u32) -> u64 {
        self.optional_number(tag).unwrap_or(0)
    }

    fn bytes(&self, tag: u32) -> Vec<u8> {
        self.each(tag).next().unwrap_or_default().into()
    }

    fn digests(&self, tag: u32) -> impl Iterator<Item = Digest> {
        self.each(tag).map(|bytes| bytes.try_into().unwrap())
    }

    fn digest(&self, tag: u32) -> Digest {
        self.digests(tag).next().unwrap_or_default()
    }

    fn amount(&self, tag: u32) -> u128 {
        String::from_utf8(self.bytes(tag)).unwrap().parse().unwrap()
    }

    fn sums(&self, tag: u32) -> Sums {
        Sums { burst: self.amount(tag), rate: self.amount(tag + 1) }
    }

    fn message(&self, tag: u32) -> Self {
        Self::of(self.each(tag).next().unwrap())
    }

    fn scheme(&self) -> Scheme {
        Scheme::ALL[self.number(1) as usize - 1]
    }

    fn policy(&self) -> Policy {
        let policy = self.message(1);
        let key = |key: Self| PublicKey { scheme: key.scheme().try_into().unwrap(), key: key.bytes(2) };
        let keys = policy.each(1).map(Self::of).map(key).collect();
        Policy { keys, min_signatures: policy.number(2) as u8, min_families: policy.number(3) as u8 }
    }
}

fn claim(bytes: &[u8]) -> Claim {
    let (kind, _, bytes) = Fields::of(bytes).0[0];
    let it = Fields::of(bytes);
    match kind {
        1 => Claim::Chain(ChainClaim { head: it.digest(1), value: it.digest(2), steps: it.number(3) }),
        2 => {
            let stream = it.message(2);
            let stream = Stream {
                unit: stream.amount(1),
                length: stream.number(2),
                position: stream.number(3),
                head: stream.digest(4),
                escrow: stream.amount(5),
                spacing: stream.number(6),
                checkpoints: stream.digest(7),
            };
            Claim::Settlement(SettlementClaim {
                stream_id: it.digest(1),
                stream,
                position: it.number(3),
                value: it.digest(4),
                checkpoint: it.optional_number(5),
            })
        }
        3 => Claim::Storage(StorageClaim {
            deal_id: it.digest(1),
            root: it.digest(2),
            size: it.number(3),
            challenges: it.number(4) as u8,
            round: it.number(5) as u32,
            beacon: it.digest(6),
        }),
        4 => Claim::Signature(SignatureClaim {
            scheme: it.scheme(),
            public_key: it.bytes(2),
            context: it.bytes(3),
            message: it.bytes(4),
        }),
        5 => {
            Claim::Authorization(AuthorizationClaim { policy: it.policy(), context: it.bytes(2), message: it.bytes(3) })
        }
        6 => Claim::Batch(BatchClaim {
            policy: it.policy(),
            context: it.bytes(2),
            signer: it.digest(3),
            digests: it.digests(4).collect(),
        }),
        7 => Claim::Inclusion(InclusionClaim {
            root: it.digest(1),
            size: it.number(2),
            index: it.number(3),
            data: it.bytes(4),
        }),
        8 => Claim::Log(LogClaim {
            old_size: it.number(1),
            old_root: it.digest(2),
            new_size: it.number(3),
            new_root: it.digest(4),
        }),
        9 => {
            let (root, member) = (it.message(1), it.message(4));
            let root = SumNode { hash: root.digest(1), sums: root.sums(2) };
            let member = Member {
                account: member.digests(1).next(),
                card: member.digest(2),
                budget: member.amount(3),
                sums: member.sums(4),
            };
            Claim::Cohort(CohortClaim { root, count: it.number(2) as u32, index: it.number(3) as u32, member })
        }
        10 => Claim::State(StateClaim { root: it.digest(1), key: it.digest(2), value: it.digests(3).next() }),
        _ => panic!("format 1 has ten kinds"),
    }
}
