//! What it costs to reject the costliest messages that the limits allow.
#![cfg(target_os = "linux")]

mod support;

use std::process::Stdio;
use std::time::{Duration, Instant};

use proofhouse_proto::{MESSAGE_BYTES, v1};
use proofhouse_verifier::rules::authorization::{AuthorizationClaim, Policy, PolicyScheme, PublicKey};
use proofhouse_verifier::rules::inclusion::InclusionClaim;
use proofhouse_verifier::rules::signature::SignatureClaim;
use proofhouse_verifier::rules::storage::StorageClaim;
use proofhouse_verifier::{Claim, Scheme};
use prost::Message;
use prost::bytes::{Buf, BufMut};
use support::{Folder, Server, peak_mib, proofhouse};
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

const MOST_MIB: u64 = 768;
/// More than a segment takes before its opening.
const JUNK: usize = 1 << 17;
/// What claims and their hints may take of a message.
const ROOM: usize = MESSAGE_BYTES - JUNK - 100;

/// A message, and words of the reason that it must get in format 1.
struct Costly {
    /// Encoded claims, each with how often it is repeated.
    claims: Vec<(Vec<u8>, usize)>,
    proof: Vec<u8>,
    reason: &'static str,
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
    [&bytes, content].concat()
}

impl Costly {
    /// A claim that is only costly to decode, as often as fits.
    fn to_decode(claim: Vec<u8>) -> Self {
        let count = ROOM / field(1, &claim).len();
        Self { claims: vec![(claim, count)], proof: vec![1], reason: "empty or tiny entries" }
    }

    /// A claim of a kind that only format 2 has, as often as fits.
    fn encoded(claim: Vec<u8>, reason: &'static str) -> Self {
        Self { reason, ..Self::to_decode(claim) }.in_format_2()
    }

    /// Claims with their hints and counts, a right header, and then junk.
    fn behind_header(parts: &[(Claim, &[u8], usize)], reason: &'static str) -> Self {
        let all = Vec::from_iter(parts.iter().flat_map(|(claim, _, count)| std::iter::repeat_n(claim.clone(), *count)));
        let mut proof = proofhouse_format1::header(&all.as_slice(), 24);
        proof.extend(parts.iter().flat_map(|(_, hint, count)| hint.repeat(*count)).chain([0; JUNK]));
        let claims = parts.iter().map(|(claim, _, count)| (v1::Claim::from(claim).encode_to_vec(), *count)).collect();
        Self { claims, proof, reason }
    }

    /// The same with one claim, as often as fits.
    fn filled_with(claim: Claim, hint: &[u8], reason: &'static str) -> Self {
        let count = ROOM / (field(1, &v1::Claim::from(&claim).encode_to_vec()).len() + hint.len());
        Self::behind_header(&[(claim, hint, count)], reason)
    }

    /// The same claims with junk of format 2, which is read only after all the work on them.
    fn in_format_2(self) -> Self {
        let reason = if self.reason.contains("Keccak") || self.reason.contains("join") {
            "out of its range"
        } else {
            self.reason
        };
        Self { proof: [&[2, 0, 0, 0][..], &[0; 12], &[0xff; JUNK]].concat(), reason, ..self }
    }

    /// As a message whose claims have this field number, and whose proof has the next.
    fn encode(&self, number: u8) -> Vec<u8> {
        let mut parts = Vec::from_iter(self.claims.iter().map(|(claim, count)| field(number, claim).repeat(*count)));
        parts.push(field(number + 1, &self.proof));
        let message = parts.concat();
        assert!(message.len() <= MESSAGE_BYTES);
        message
    }
}

fn inclusion(bytes: usize) -> Claim {
    Claim::Inclusion(InclusionClaim { root: [0; 32], size: 1, index: 0, data: vec![0; bytes] })
}

fn storage() -> Claim {
    Claim::Storage(StorageClaim { deal_id: [0; 32], root: [0; 32], size: 1, challenges: 16, round: 0, beacon: [0; 32] })
}

/// The hint for sixteen short leaves.
fn leaf_lengths(lengths: impl Iterator<Item = u16>) -> Vec<u8> {
    [u16::MAX].into_iter().chain(lengths.take(16)).flat_map(u16::to_le_bytes).collect()
}

fn signature(scheme: Scheme, key_bytes: usize) -> Claim {
    let (context, message) = (Vec::new(), Vec::new());
    Claim::Signature(SignatureClaim { scheme, public_key: vec![0; key_bytes], context, message })
}

fn authorization(keys: impl Iterator<Item = (PolicyScheme, Vec<u8>)>) -> Claim {
    let keys = keys.map(|(scheme, key)| PublicKey { scheme, key }).collect();
    let policy = Policy { keys, min_signatures: 1, min_families: 2 };
    Claim::Authorization(AuthorizationClaim { policy, context: Vec::new(), message: Vec::new() })
}

fn empty_keys(count: usize) -> Claim {
    authorization(std::iter::repeat_n((PolicyScheme::ML_DSA_44, Vec::new()), count))
}

/// A transaction whose policy has this many empty keys, as bytes that no conversion has shortened.
fn transaction(keys: usize) -> Vec<u8> {
    let policy = [&(keys as u32).to_le_bytes()[..], &[0; 5].repeat(keys), &[1, 2]].concat();
    field(11, &[field(1, &[0; 32]), field(2, &[0; 32]), field(3, &[0; 32]), field(4, &policy)].concat())
}

/// A message is made only when its turn comes.
type Recipe = fn() -> Costly;

const COSTLY: &[(&str, Recipe)] = &[
    ("empty claims", || Costly::to_decode(Vec::new())),
    ("empty settlements", || Costly::to_decode(field(2, &[]))),
    ("a policy of empty keys", || Costly::to_decode(field(5, &field(1, &field(1, &[]).repeat(ROOM / 2 - 20))))),
    ("a batch of empty digests", || Costly::to_decode(field(6, &field(4, &[]).repeat(ROOM / 2 - 20)))),
    ("the most keys that are decoded", || {
        let parts =
            [(inclusion(0), &[][..], 1 << 18), (empty_keys((1 << 22) + 1), &[], 1), (inclusion(24 << 20), &[], 1)];
        Costly::behind_header(&parts, "1 to 255 keys")
    }),
    ("the most claims that are decoded", || {
        Costly::behind_header(&[(signature(Scheme::SlhDsa128f, 0), &[], 2_900_000)], "breaks a rule")
    }),
    ("the longest claim", || Costly::filled_with(inclusion(ROOM - 100), &[], "of Keccak-f")),
    ("the most inclusions", || Costly::filled_with(inclusion(0), &[], "of Keccak-f")),
    ("the most challenges", || Costly::filled_with(storage(), &leaf_lengths(std::iter::repeat(0)), "of Keccak-f")),
    ("the most signatures, of every scheme", || {
        let counts = [(Scheme::MlDsa44, 1), (Scheme::SlhDsa128s, 1), (Scheme::SlhDsa128f, ROOM / 42 - 40)];
        let parts = counts.map(|(scheme, count)| (signature(scheme, scheme.lengths().0), &[1; 2][..], count));
        Costly::behind_header(&parts, "do not join up")
    }),
    ("signatures, and then as many keys as are decoded", || {
        let signatures = (signature(Scheme::SlhDsa128f, 32), &[0; 2][..], 1_370_000);
        Costly::behind_header(&[signatures, (empty_keys((1 << 21) + 1), &[], 1)], "1 to 255 keys")
    }),
    ("the most signers", || {
        let hash_keys = (1..255).map(|key| (PolicyScheme::SLH_DSA_128F, vec![key; 32]));
        let claim = authorization(hash_keys.chain([(PolicyScheme::ML_DSA_44, vec![0; 1312])]));
        Costly::filled_with(claim, &[&[0xff; 31][..], &[0x7f], &[0; 2 * 255]].concat(), "do not join up")
    }),
    ("an encoded policy of empty keys", || Costly::encoded(transaction(ROOM / 5 - 100), "1 to 255 keys")),
    ("the most encoded policies of empty keys", || Costly::encoded(transaction(256), "1 to 255 keys")),
];

/// What `verify` says of a bundle, and its peak.
fn by_command(bundle: &[u8]) -> (String, u64) {
    let (folder, mut command) = (Folder::new(), proofhouse());
    folder.write("bundle", bundle);
    command.args(["verify", "bundle"]).current_dir(&folder.0).stdout(Stdio::piped()).stderr(Stdio::piped());
    let process = command.spawn().unwrap();
    let peaks = std::iter::from_fn(|| peak_mib(process.id())).inspect(|_| std::thread::sleep(Duration::from_millis(1)));
    let (peak, output) = (peaks.max().unwrap(), process.wait_with_output().unwrap());
    assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
    (String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), peak)
}

/// Sends and receives messages as their bytes.
struct Encoded;

impl Codec for Encoded {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Encoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).into()))
    }
}

/// What a new server says to a call, and its peak.
#[tokio::main]
async fn by_server(method: &str, request: Vec<u8>) -> (String, u64) {
    let server = Server::start(&[]);
    let channel = proofhouse_proto::Client::endpoint(&server.address).unwrap().connect().await.unwrap();
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.unwrap();
    let path = format!("/proofhouse.v1.{method}").parse().unwrap();
    let answer = match client.unary(tonic::Request::new(request), path, Encoded).await {
        Ok(response) => v1::VerifyProofResponse::decode(&response.get_ref()[..]).unwrap().verdict.unwrap().reason,
        Err(status) => {
            assert_eq!(status.code(), tonic::Code::ResourceExhausted, "{status}");
            status.message().into()
        }
    };
    (answer, peak_mib(server.process.0.id()).unwrap())
}

fn each_is_rejected_within_the_bound(reject: impl Fn(&Costly) -> (String, u64)) {
    let cases = COSTLY
        .iter()
        .flat_map(|(name, make)| [1, 2].map(|format| (format!("{name}, in format {format}"), make, format)));
    let failed = cases.filter(|(name, make, format)| {
        let (costly, start) = (if *format == 1 { make() } else { make().in_format_2() }, Instant::now());
        let (answer, peak) = reject(&costly);
        println!("{name}: {peak} MiB, {:.1?}: {}", start.elapsed(), answer.trim());
        peak > MOST_MIB || !answer.contains(costly.reason)
    });
    assert_eq!(Vec::from_iter(failed.map(|(name, ..)| name)), [""; 0]);
}

#[test]
fn verify_rejects_any_bundle_within_768_mib() {
    each_is_rejected_within_the_bound(|costly| by_command(&costly.encode(3)));
}

#[test]
fn a_server_rejects_any_proof_within_768_mib() {
    each_is_rejected_within_the_bound(|costly| by_server("VerifyService/VerifyProof", costly.encode(1)));
}

#[test]
fn a_server_decodes_no_other_request_past_that() {
    for (method, number) in
        [("VerifyService/Verify", 1), ("ProveService/SubmitJob", 3), ("StreamService/WalkChains", 1)]
    {
        let (answer, peak) = by_server(method, field(number, &field(2, &[])).repeat(ROOM / 4));
        assert!(peak <= MOST_MIB && answer.contains("empty or tiny entries"), "{method}: {peak} MiB: {answer}");
    }
}

#[test]
fn a_bundle_of_more_claims_than_are_converted_on_trust_is_still_accepted() {
    let (check, count) = (proofhouse_bench::Workload::new(1).inclusion(1, 0), (1 << 18) + 1);
    let prover = proofhouse_prover::Prover::new(proofhouse_verifier::Backend::detect(), 1 << 30);
    let mut bundle = v1::Bundle::standalone(&prover.prove(&vec![&check; count]).unwrap());
    assert_eq!(v1::Bundle::from_bytes(&bundle.encode_to_vec()).unwrap().verify().unwrap().claims().len(), count);
    bundle.claims[count - 1].kind = None;
    assert!(bundle.verify().unwrap_err().reason().starts_with("claims[262144]: "));
}
