//! Every backend gives the verdicts of the `ml-dsa` and `slh-dsa` crates, whatever shares the batch or the cache.
#![no_main]

mod edit;

use std::sync::LazyLock;

use proofhouse_bench::{PlainVerdict, TRANSACTION, Workload};
use proofhouse_verifier::rules::signature::SignatureCheck;
use proofhouse_verifier::{Backend, Check, Judge, Scheme};

static VALID: LazyLock<[SignatureCheck; 5]> =
    LazyLock::new(|| Scheme::ALL.map(|scheme| Workload::new(1).signer(scheme).sign(TRANSACTION, &[7; 32])));
static JUDGES: LazyLock<Vec<Judge>> = LazyLock::new(|| Backend::available().map(Judge::new).collect());

libfuzzer_sys::fuzz_target!(|batch: Vec<(u8, Vec<(u8, edit::Edit)>)>| {
    let edited = |(scheme, edits): &(u8, Vec<(u8, edit::Edit)>)| {
        let SignatureCheck { mut claim, mut signature } = VALID[usize::from(*scheme) % VALID.len()].clone();
        let fields = [&mut signature, &mut claim.public_key, &mut claim.context, &mut claim.message];
        edits.iter().for_each(|(field, edit)| edit.apply(fields[usize::from(*field) % 4]));
        Check::Signature(SignatureCheck { claim, signature })
    };
    let checks: Vec<_> = batch.iter().take(20).map(edited).collect();
    let plain: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    JUDGES.iter().for_each(|judge| assert_eq!(judge.judge(&checks), plain, "{}", judge.engine().cpu()));
});
