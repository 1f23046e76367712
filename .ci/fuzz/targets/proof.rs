//! The verifier never panics, and accepts no bytes but the proof's own.
#![no_main]

mod edit;

use std::sync::LazyLock;

use proofhouse_bench::Workload;
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, VerifiedBundle};

static BUNDLE: LazyLock<VerifiedBundle> = LazyLock::new(|| {
    Prover::new(Backend::detect(), 1 << 30).prove(&[Workload::new(1).typical_jump(600)]).unwrap()
});

libfuzzer_sys::fuzz_target!(|edits: Vec<edit::Edit>| {
    let mut proof = BUNDLE.proof().to_vec();
    edits.iter().for_each(|edit| edit.apply(&mut proof));
    let unchanged = proof == BUNDLE.proof();
    assert_eq!(VerifiedBundle::verify(BUNDLE.claims().to_vec(), proof).is_ok(), unchanged);
});
