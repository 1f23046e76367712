//! Makes the vectors that `protocol/vectors/` publishes, and holds them fixed. `docs/protocol.md` says what each is.

use proofhouse_bench::pulse::auth_root;
use proofhouse_bench::{Signer, Workload};
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{CANTOR_BASIS, Gf192};
use proofhouse_kernels::keccak::turbo::INPUT_WORDS;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::{Check, Scheme};
use proofhouse_proto::v1;
use proofhouse_protocol::algebra::evaluate;
use proofhouse_protocol::commitment::Commitment;
use proofhouse_protocol::evaluator::{Evaluator, Native};
use proofhouse_protocol::hash::{Hash, Hasher, NODE, ROW};
use proofhouse_protocol::statement::{Statement, goals_of, numbers_taken, place_of, posts_of};
use proofhouse_protocol::transcript::{Challenger, Role};
use proofhouse_protocol::verify::{End, Reader, leaf, node, opening};
use proofhouse_protocol::{Failure, export};
use proofhouse_proving_kernels::OnCpu;
use prost::Message;
use rand::prelude::*;
use serde_json::{Value, json};

use super::opening::Committed;
use super::writer::Writer;
use crate::pieces::{lone_layout, records_of};
use crate::{FIXED_BYTES, LEAF_BYTES, Prover};

/// Format 2 is released, so a difference here needs a new format.
fn pin(name: &str, bytes: &[u8]) {
    assert!(bytes == std::fs::read(format!("../protocol/vectors/{name}")).unwrap(), "{name}");
}

fn pin_json(name: &str, value: &Value) {
    pin(&format!("{name}.json"), format!("{value:#}\n").as_bytes());
}

fn words(words: &[u64]) -> String {
    hex::encode(Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
}

fn element(element: &Gf192) -> String {
    words(&element.0)
}

fn elements(elements: &[Gf192]) -> Value {
    elements.iter().map(element).collect()
}

fn random_elements(rng: &mut StdRng, count: usize) -> Vec<Gf192> {
    (0..count).map(|_| Gf192(rng.random())).collect()
}

/// The verifier, noting where each check falls and what it compares.
struct Trace<'a> {
    proof: Native<'a>,
    length: usize,
    checks: Vec<Value>,
}

impl Hasher for Trace<'_> {
    type Word = u64;

    fn hash(&mut self, input: &[u64; INPUT_WORDS]) -> Hash {
        self.proof.hash(input)
    }
}

impl Evaluator for Trace<'_> {
    type Element = Gf192;

    fn read(&mut self) -> Result<u64, Failure> {
        self.proof.read()
    }

    fn bits(&mut self, word: u64, count: usize) -> Result<Vec<u64>, Failure> {
        self.proof.bits(word, count)
    }

    fn swap_if(&mut self, bit: u64, pair: [Hash; 2]) -> [Hash; 2] {
        self.proof.swap_if(bit, pair)
    }

    fn require_equal(&mut self, a: Gf192, b: Gf192, otherwise: Failure) -> Result<(), Failure> {
        if !matches!(otherwise, Failure::Capacity | Failure::Carry | Failure::Path) {
            let read = self.length - self.proof.0.len();
            self.checks.push(format!("{read} {} {}", otherwise.check(), element(&a)).into());
        }
        self.proof.require_equal(a, b, otherwise)
    }
}

fn traced(piece: &[u8], role: Role) -> Reader<Trace<'_>> {
    Reader::new(Trace { proof: Native(piece), length: piece.len(), checks: Vec::new() }, role)
}

#[test]
fn the_field_and_the_hash() {
    let mut rng = StdRng::seed_from_u64(1);
    let factors = [vec![Gf192([1 << 63; 3]), Gf192([0, 0, 2])], random_elements(&mut rng, 8)].concat();
    let products = factors.chunks(2).map(|pair| elements(&[pair[0], pair[1], pair[0] * pair[1]]));
    let (table, point) = (random_elements(&mut rng, 7), random_elements(&mut rng, 3));
    let table =
        json!({ "table": elements(&table), "point": elements(&point), "value": element(&evaluate(&table, &point)) });
    let basis = CANTOR_BASIS.map(|word| words(&[word]));
    pin_json("field", &json!({ "products": Value::from_iter(products), "evaluation": table, "cantor_basis": basis }));

    let hashes = [(NODE, 8), (ROW, 32), (ROW, 48)].map(|(tag, count)| {
        let input = Vec::from_iter((0..count).map(|_| rng.random()));
        let tag_text = String::from_utf8(tag.to_le_bytes().into()).unwrap();
        json!({ "tag": tag_text, "words": words(&input), "hash": words(&Native(&[]).hash_words(tag, &input)) })
    });
    pin_json("hash", &json!(hashes));
}

#[test]
fn the_transcript_and_the_sumchecks() {
    let mut rng = StdRng::seed_from_u64(2);
    let mut writer = Writer::new(Backend::detect(), Role::LoneLeaf(0b1_1001));
    let turns = [0, 1, 0, 14, 15, 16, 31].map(|count| {
        let sent = Vec::from_iter((0..count).map(|_| rng.random()));
        writer.words(&sent);
        json!({ "sent": words(&sent), "drawn": element(&writer.challenge()) })
    });
    pin_json("transcript", &json!({ "role": 1, "chips": 0b1_1001, "turns": turns }));

    let sumchecks = [("plain", 2), ("plain", 3), ("eq", 2)].map(|(kind, degree)| {
        let [sum, at, sent] = [1, 3, 3 * degree].map(|count| random_elements(&mut rng, count));
        let sent = Vec::from_iter(sent.iter().flat_map(|element| element.to_bytes()));
        let mut reader = Reader::new(Native(&sent), Role::Leaf);
        let end = if kind == "eq" { reader.eq_sumcheck(sum[0], &at) } else { reader.sumcheck(sum[0], 3, degree) };
        let End { point, value } = end.unwrap();
        json!({
            "kind": kind, "degree": degree, "role": 2, "sum": element(&sum[0]), "at": (kind == "eq").then(|| elements(&at)),
            "sent": hex::encode(&sent), "point": elements(&point), "value": element(&value),
        })
    });
    pin_json("sumcheck", &json!(sumchecks));
}

#[test]
fn an_opening() {
    let (mut rng, commitment) = (StdRng::seed_from_u64(3), Commitment { variables: 15, log_inv_rate: 7 });
    let table = Vec::from_iter((0..1 << commitment.variables).map(|_| rng.random::<u64>()));
    let [within, across] = [6, commitment.variables].map(|count| random_elements(&mut rng, count));
    let bits = Vec::from_iter(table.iter().flat_map(|word| (0..64).map(move |bit| Gf192::from(word >> bit & 1))));
    let value = evaluate(&bits, &[&within[..], &across].concat());

    let (mut writer, passes) = (Writer::new(Backend::detect(), Role::Leaf), OnCpu::new(Backend::detect()));
    Committed::new(&mut writer, &passes, &table.into(), commitment).open(&mut writer, &across);
    let mut reader = traced(&writer.proof, Role::Leaf);
    let root = reader.hash().unwrap();
    opening::verify(&mut reader, commitment, root, [&within, &across], value).unwrap();
    pin("opening.bin", &writer.proof);
    let vector = json!({
        "role": 2, "variables": commitment.variables, "log_inv_rate": commitment.log_inv_rate, "within": elements(&within),
        "across": elements(&across), "value": element(&value), "checks": reader.evaluator.checks,
    });
    pin_json("opening", &vector);
}

/// Every kind, and every form of goal.
fn every_kind() -> Vec<Check> {
    let mut workload = Workload::new(4);
    let signers = [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s].map(|scheme| workload.signer(scheme));
    let mut spare_key = Signer::authorize(&signers[..2], b"context", b"message");
    spare_key.claim.policy.keys.push(signers[2].public_key());
    let signed = signers.each_ref().map(|signer| Check::Signature(signer.sign(b"context", &[7; 150])));
    let mut checks = vec![workload.chain(3), workload.walk(20), workload.jump(63, 8, 21), workload.storage(5, 2, 300)];
    checks.extend(signed);
    checks.extend([Check::Authorization(spare_key), workload.dual_signature(), workload.whole_batch(3)]);
    checks.extend([workload.inclusion(11, 40), workload.log(0, 3), workload.log(4, 7), workload.log(6, 11)]);
    checks.extend([workload.cohort(5), workload.state(3, true), workload.state(2, false)]);
    checks.extend([Check::Transaction(workload.transaction()), Check::Share(workload.share(4))]);
    checks.extend(workload.batch(3));
    let validators = workload.validators_of(4, [Scheme::MlDsa44; 2]);
    checks.extend([validators.quorum([1; 32]), validators.lone(0, [2; 32])].map(Check::Quorum));
    checks.extend([workload.dual_entries(1, 1), Vec::new()].map(|entries| Check::AuthRoot(auth_root(entries))));
    checks
}

/// Pins the bundle of these checks, and returns its proof.
fn pin_bundle(name: &str, checks: &[Check], memory: u64) -> Vec<u8> {
    let bundle = Prover::new(Backend::detect(), memory).prove(checks).unwrap();
    pin(&format!("{name}.bundle"), &v1::Bundle::standalone(&bundle).encode_to_vec());
    bundle.proof().into()
}

#[test]
fn a_lone_leaf_and_a_seal() {
    let mut workload = Workload::new(5);
    let checks = [workload.typical_jump(20), workload.state(2, true)];
    let (proof, backend) = (pin_bundle("lone", &checks, LEAF_BYTES), Backend::detect());
    let plan = Prover::new(backend, LEAF_BYTES).plan(&checks.each_ref()).unwrap();
    let records = records_of(backend, &plan.leaves()[0], &plan.leaves()[0].excerpt(&checks)).unwrap();
    let (circuit, shape, role) = lone_layout(&records).unwrap();
    let mut reader = traced(&proof[16..], role);
    leaf::verify_until_merge(&mut reader, &circuit, shape).unwrap();
    pin_json("lone", &json!({ "checks": reader.evaluator.checks }));

    let proof = pin_bundle("sealed", &[workload.chain(20_000)], FIXED_BYTES + (7 << 18));
    let mut reader = traced(&proof[16..], Role::Seal);
    node::verify(&mut reader, node::SEAL).unwrap();
    pin_json("sealed", &json!({ "checks": reader.evaluator.checks }));
    pin_json("matrices", &json!({ "sha3_256": hex::encode(sha3_256(&export::matrices())) }));
}

#[test]
fn a_statement_of_every_kind() {
    let (mut checks, backend) = (every_kind(), Backend::detect());
    pin("every-kind.checks", &v1::VerifyRequest { checks: checks.iter().map(Into::into).collect() }.encode_to_vec());
    // The last group holds only a repeat.
    checks.resize(33, checks[5].clone());
    pin_bundle("every-kind", &checks, LEAF_BYTES);
    let plan = Prover::new(backend, LEAF_BYTES).plan(&Vec::from_iter(&checks)).unwrap();
    let mut number = 0;
    let posts = plan.claims.iter().zip(&checks).map(|(claim, check)| {
        let goals = goals_of(0, claim, number, place_of(check)).unwrap();
        number += numbers_taken(claim) as u32;
        Value::from_iter(posts_of(backend, &goals).iter().map(hex::encode))
    });
    let statement = Statement::of(&plan.claims.as_slice(), &plan.members).unwrap();
    let [list, claims] = [statement.list(0), statement.claims].map(hex::encode);
    pin_json("every-kind", &json!({ "posts": Value::from_iter(posts), "list": list, "claims_digest": claims }));
}
