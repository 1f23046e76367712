//! Forged bundles, each of which one guard of the verifier alone stops. The verifier's own tests keep copies, which these
//! tests write to the folder that `PROOFHOUSE_FORGERIES` names.

use std::cell::OnceCell;
use std::convert::Infallible;
use std::ops::ControlFlow;

use proofhouse_bench::{Signer, Workload};
use proofhouse_format1::ProofError;
use proofhouse_kernels::binary::{Gf192, Reading};
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::rules::chain::{ChainClaim, walk};
use proofhouse_ledger::rules::signature::SignatureClaim;
use proofhouse_ledger::{Check, Claim, Digest, Scheme, SignedMessage};
use proofhouse_proto::v1;
use proofhouse_protocol::header::{Header, digest};
use proofhouse_protocol::hints;
use proofhouse_protocol::layout::Layout;
use proofhouse_protocol::segments::Segments;
use proofhouse_verifier::Backend;
use prost::Message;

use super::Forgery;
use crate::engine::products::Products;
use crate::engine::{Cells, OnCpu, PackedLayers, Writer, prove_on_cpu};
use crate::witness;

fn rejection(name: &str, claims: &[Claim], proof: Vec<u8>) -> ProofError {
    let error = proofhouse_format1::verify(&claims, &proof).unwrap_err();
    if let Ok(folder) = std::env::var("PROOFHOUSE_FORGERIES") {
        let bundle = v1::Bundle { claims: claims.iter().map(Into::into).collect(), proof, ..Default::default() };
        std::fs::write(format!("{folder}/{name}.bundle"), bundle.encode_to_vec()).unwrap();
    }
    error
}

/// A proof in the smallest segments, whose cut is `skipped` steps further down its chain than it should be.
fn in_segments(claims: &[Claim], skipped: u64) -> Vec<u8> {
    let tasks = hints::tasks(claims, &mut &[][..]).unwrap();
    let mut writer = Writer::new(Header { segment_bits: 12, claims: digest(claims) });
    let mut segments = Segments::new(&tasks, 12).unwrap();
    while let Ok(Some(segment)) = segments.next(|value, steps| {
        let element = walk(value, steps + skipped);
        writer.message(&element);
        Ok::<_, Infallible>(element)
    }) {
        let layout = Layout::new(&segment);
        let cells = witness::cells(Backend::detect(), &layout, &segment, &mut [].iter());
        let _ =
            prove_on_cpu(Backend::detect(), &layout.circuit, &cells, &mut writer, &mut |_| ControlFlow::Continue(()));
    }
    writer.proof
}

#[test]
fn a_cut_that_skips_steps_or_a_false_chain_before_the_last_segment() {
    let chain = |steps, walked| Claim::Chain(ChainClaim { head: walk([7; 32], walked), value: [7; 32], steps });
    let claims = [chain(4100, 5100)];
    assert_eq!(rejection("cut-skips-steps", &claims, in_segments(&claims, 1000)), ProofError::Wiring);
    let claims = [chain(9, 8), chain(4100, 4100)];
    assert_eq!(rejection("false-first-segment", &claims, in_segments(&claims, 0)), ProofError::Wiring);
}

/// A true proof of the check, for a claim that breaks a rule and yet gives the same circuit.
fn passed_off_as(name: &str, check: Check, claim: Claim) -> String {
    let forgery = Forgery { claims: vec![claim], ..Forgery::honest(&[check]) };
    rejection(name, &forgery.claims, forgery.prove()).to_string()
}

#[test]
fn a_context_whose_length_wraps_to_zero() {
    let check = Workload::new(1).signer(Scheme::MlDsa44).sign(b"", &[7; 260]);
    let claim = SignatureClaim { context: vec![7; 256], message: vec![7; 4], ..check.claim.clone() };
    assert!(passed_off_as("context-of-256", Check::Signature(check), Claim::Signature(claim)).contains("255 bytes"));
}

#[test]
fn a_key_that_takes_a_byte_from_the_message() {
    let check = Workload::new(2).signer(Scheme::SlhDsa128s).sign(b"", b"\0pay");
    let public_key = [&check.claim.public_key[..], &[0]].concat();
    let claim = SignatureClaim { public_key, message: b"pay".into(), ..check.claim.clone() };
    assert!(passed_off_as("key-of-33", Check::Signature(check), Claim::Signature(claim)).contains("33 bytes"));
}

#[test]
fn a_batch_of_too_many() {
    let mut workload = Workload::new(3);
    let signers = [Scheme::MlDsa44, Scheme::SlhDsa128s].map(|scheme| workload.signer(scheme));
    let (signer, digests) = ([1; 32], vec![[2; 32]; 257]);
    let check = Signer::authorize(&signers, b"", &SignedMessage::Batch { signer: &signer, digests: &digests }.bytes());
    let claim = BatchClaim { policy: check.claim.policy.clone(), context: Vec::new(), signer, digests };
    assert!(passed_off_as("batch-of-257", Check::Authorization(check), Claim::Batch(claim)).contains("256 members"));
}

#[test]
fn a_cohort_rate_that_is_off_in_its_last_cell() {
    let is_left = |check: &Check| matches!(check, Check::Cohort(check) if check.claim.index == 0);
    let check = (0..).map(|seed| Workload::new(seed).cohort(2)).find(is_left).unwrap();
    let mut forgery = Forgery::honest(&[check]);
    // The sibling's rate is the hint's second half.
    let rate = u128::from_le_bytes(forgery.hints[16..].try_into().unwrap()) + (1 << 100);
    forgery.hints[16..].copy_from_slice(&rate.to_le_bytes());
    forgery.claim(|claims| {
        let Claim::Cohort(claim) = &mut claims[0] else { panic!() };
        claim.root.sums.rate += 1 << 100;
    });
    let cells = forgery.cells.clone();
    let public_inputs = &mut forgery.layout.circuit.public_inputs;
    assert_eq!(public_inputs.extract_if(.., |(cell, value)| cells[*cell] != *value).count(), 1);
    assert_eq!(rejection("cohort-rate-off", &forgery.claims, forgery.prove()), ProofError::Wiring);
}

/// The CPU's passes, which note how the bits of a public input are weighed.
struct Noting<'a>(OnCpu<'a>, OnceCell<Vec<Gf192>>);

impl Cells for Noting<'_> {
    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>> {
        self.1.get_or_init(|| readings.last().unwrap().bits.clone());
        self.0.sums_by_bit(readings)
    }

    fn products(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) -> impl Products {
        self.0.products(readings, factors, bits)
    }
}

/// Some bits whose weights add up to zero, by Gaussian elimination: 192 equations cannot fix 256 bits.
fn weightless_bits(weights: &[Gf192]) -> Digest {
    let lowest = |weight: Gf192| (0..192).find(|bit| weight.0[bit / 64] >> (bit % 64) & 1 == 1);
    let mut pivots: Vec<Option<(Gf192, Digest)>> = vec![None; 192];
    for (bit, &(mut weight)) in weights.iter().enumerate() {
        let mut bits = Digest::default();
        bits[bit / 8] = 1 << (bit % 8);
        while let Some((other, other_bits)) = lowest(weight).and_then(|lowest| pivots[lowest]) {
            weight += other;
            bits = std::array::from_fn(|at| bits[at] ^ other_bits[at]);
        }
        let Some(lowest) = lowest(weight) else { return bits };
        pivots[lowest] = Some((weight, bits));
    }
    unreachable!()
}

#[test]
fn a_state_root_chosen_after_the_challenges() {
    let mut forgery = Forgery::honest(&[Workload::new(4).state(3, true)]);
    let passes = Noting(OnCpu(Backend::detect(), &forgery.cells), OnceCell::new());
    let proof = forgery.prove_on(PackedLayers::new(forgery.inputs()), &passes);
    let change = weightless_bits(passes.1.get().unwrap());
    let Claim::State(claim) = &mut forgery.claims[0] else { panic!() };
    claim.root = std::array::from_fn(|at| claim.root[at] ^ change[at]);
    assert_eq!(rejection("root-chosen-late", &forgery.claims, proof), ProofError::OtherClaims);
}
