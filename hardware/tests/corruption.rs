//! A device that corrupts each word, pass and item in turn never causes a false acceptance, a wrong element or a wrong root.
//!
//! Each forgery is a genuine item with one small change, and the genuine one has just run on the device. Its result is
//! therefore still in the buffers, and these launches have no canaries or sampling that would catch its reuse.

mod support;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_bench::{Signer, Workload};
use proofhouse_gpu::cuda::host::{self, LaunchState};
use proofhouse_gpu::kernels::{Kernel, Leaves, MlDsa44, Paths, SlhDsa128, Walks};
use proofhouse_gpu::{DiscoveredDevice, Footprint, Gpu, skipped};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_kernels::ParameterSet;
use proofhouse_kernels::keccak::{Path, Stretch};
use proofhouse_kernels::ml_dsa::{KeyCache, MlDsa};
use proofhouse_kernels::reference::{KeyPair, Sample};
use proofhouse_ledger::SignedMessage;
use proofhouse_offchain::stream::{Plan, build_all};
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_verifier::tree::LEAF;
use proofhouse_verifier::{Backend, Check, Engine, Judge, Verdict};
use support::{CHAIN, MERKLE};
use support::{QUICK, SMALL_CAPACITY};

const INPUT: usize = 0;
const SCRATCH: usize = 1;
const OUTPUT: usize = 2;

/// What the device does between passes, which a test changes from launch to launch.
#[derive(Clone, Default)]
struct FaultInjector(Arc<Mutex<Option<Box<Hook>>>>);
type Hook = dyn FnMut(&mut LaunchState<'_>) + Send;

impl FaultInjector {
    fn device(&self) -> Option<DiscoveredDevice> {
        let own = self.clone();
        let hook = Arc::new(move |launch: &mut LaunchState<'_>| own.0.lock().iter_mut().for_each(|hook| hook(launch)));
        host::find_faulty([SMALL_CAPACITY, Footprint::default()], hook).map_err(skipped).ok()
    }

    fn set(&self, hook: impl FnMut(&mut LaunchState<'_>) + Send + 'static) {
        *self.0.lock() = Some(Box::new(hook));
    }

    /// Corrupts each launch when this many of its passes are done.
    fn set_after(&self, done: usize, mut hook: impl FnMut(&mut LaunchState<'_>) + Send + 'static) {
        self.set(move |launch| {
            if launch.done == done {
                hook(launch);
            }
        });
    }

    /// Records the buffers of a fault-free launch, before each pass and after the last.
    fn record(&self, launch: impl FnOnce()) -> Vec<[Vec<u32>; 3]> {
        let all = Arc::new(Mutex::new(Vec::new()));
        let recorded = all.clone();
        self.set(move |launch| recorded.lock().push(launch.buffers.each_ref().map(|words| words.to_vec())));
        launch();
        all.lock().clone()
    }

    /// In each launch, loses what the pass before `done` stores in these words.
    fn lose_stores(&self, done: usize, buffer: usize, words: Range<usize>) {
        let mut before = Vec::new();
        self.set(move |launch| {
            let words = &mut launch.buffers[buffer][words.clone()];
            if launch.done + 1 == done {
                before = words.to_vec();
            } else if launch.done == done {
                words.copy_from_slice(&before);
            }
        });
    }
}

/// Asserts that no fault gives a forgery the genuine item's result. Faults in single words are slow to enumerate, so
/// they are tried only on the first `word_by_word` forgeries.
fn no_forgery_passes<I: Copy, K: Kernel<I>>(kernel: &K, genuine: I, forgeries: &[I], word_by_word: usize) {
    let injector = FaultInjector::default();
    let cpu = Backend::detect();
    let Some(found) = injector.device() else { return };
    let gpu = Gpu::new((found.open)().unwrap(), QUICK.timeout);
    let wanted = &kernel.on_cpu(cpu, &[genuine])[0];
    let own = kernel.footprint(genuine).unwrap();
    let passes = |items: &[I]| gpu.launch(cpu, kernel, items).is_ok_and(|all| all.last() == Some(wanted));
    let stale = injector.record(|| assert!(passes(&[genuine])));

    for (number, &forged) in forgeries.iter().enumerate() {
        let sound = injector.record(|| assert!(!passes(&[forged])));
        for done in 0..sound.len() {
            let fails =
                |items: &[I], fault: &str| assert!(!passes(items), "forgery {number}, after {done} passes: {fault}");
            injector.set_after(done, |launch| launch.next = None);
            fails(&[forged], "the next is skipped");

            // The last word may be a seal, which would reveal these faults by itself, so also try leaving it intact.
            for (buffer, words) in [(SCRATCH, own.scratch), (OUTPUT, own.output)].into_iter().filter(|it| it.1 > 0) {
                for corrupted in [words, words - 1] {
                    injector.set_after(done, move |launch| launch.buffers[buffer].copy_within(..corrupted, words));
                    fails(&[genuine, forged], "it gets its twin's words");
                    injector.lose_stores(done.max(1), buffer, 0..corrupted);
                    fails(&[forged], "its stores are lost");
                }
            }
            for (buffer, old) in stale[done.min(stale.len() - 1)].iter().cloned().enumerate() {
                let was_stored = |&at: &usize| match done {
                    0 => buffer == INPUT,
                    _ => sound[done][buffer][at] != sound[done - 1][buffer][at],
                };
                for at in (0..old.len()).filter(|_| number < word_by_word).filter(was_stored) {
                    // A zero count in the input would crash the kernel, and on the host that would crash the test.
                    let replacement = if buffer == INPUT || at % 2 == 0 { old[at] } else { 0 };
                    injector.set_after(done, move |launch| launch.buffers[buffer][at] = replacement);
                    fails(&[forged], "a word is stale or zero");
                    injector.set_after(done, move |launch| launch.buffers[buffer][at] ^= 1);
                    fails(&[forged], "a bit is flipped");
                    if done > 0 {
                        injector.lose_stores(done, buffer, at..at + 1);
                        fails(&[forged], "a store is lost");
                    }
                }
                injector.set_after(done, move |launch| launch.buffers[buffer].copy_from_slice(&old));
                fails(&[forged], "a buffer is stale");
            }
        }
    }
}

fn changed(sample: &Sample, change: impl FnOnce(&mut Sample)) -> Sample {
    let mut sample = sample.clone();
    change(&mut sample);
    sample
}

#[test]
fn no_forged_ml_dsa_signature_passes() {
    let genuine = KeyPair::new(ParameterSet::MlDsa44, [1; 32]).sign(b"context", b"message");
    let forgeries = [
        // Without its last hint, one coefficient of w₁ is off by one.
        changed(&genuine, |sample| {
            sample.signature[2419] -= 1;
            let last = usize::from(sample.signature[2419]);
            sample.signature[2336 + last] = 0;
        }),
        changed(&genuine, |sample| sample.signature[32] ^= 1),
        changed(&genuine, |sample| sample.signature[0] ^= 1),
        changed(&genuine, |sample| sample.message[0] ^= 1),
        changed(&genuine, |sample| sample.key[32] ^= 1),
    ];
    no_forgery_passes(&MlDsa44(&KeyCache::new(0)), genuine.signed(), &forgeries.each_ref().map(Sample::signed), 0);
}

/// If `t₁` and `z` are zero then so is `w`, and a forger knows what every stage leaves in scratch.
#[test]
fn no_hint_passes_on_a_w_that_a_forger_foresees() {
    let is_blank = |sample: &Sample| sample.signature[32..2336].chunks(9).all(|z| z == [0, 0, 2, 0, 8, 0, 32, 0, 128]);
    let (genuine, _) = MlDsa::LEVEL_44.edge_cases().into_iter().find(|(sample, _)| is_blank(sample)).unwrap();
    let forged = changed(&genuine, |sample| {
        sample.signature[2336] = 15;
        sample.signature[2416..].fill(1);
    });
    no_forgery_passes(&MlDsa44(&KeyCache::new(0)), genuine.signed(), &[forged.signed()], 1);
}

#[test]
fn no_forged_slh_dsa_signature_passes() {
    let genuine = KeyPair::new(ParameterSet::SlhDsa128s, [1; 32]).sign(b"context", b"message");
    let forgeries = [
        changed(&genuine, |sample| sample.signature[16] ^= 1),
        changed(&genuine, |sample| sample.signature[7855] ^= 1),
        changed(&genuine, |sample| sample.message[0] ^= 1),
        changed(&genuine, |sample| sample.key[0] ^= 1),
        changed(&genuine, |sample| sample.key[16] ^= 1),
    ];
    let kernel = SlhDsa128::new(ParameterSet::SlhDsa128s).unwrap();
    no_forgery_passes(&kernel, genuine.signed(), &forgeries.each_ref().map(Sample::signed), 1);
}

#[test]
fn no_false_chain_leaf_or_path_reaches_the_true_hash() {
    let walk = Stretch { start: &[6; 32], leg: 1500, legs: 1 };
    let mut other = [6; 32];
    other[0] ^= 1;
    // The last has a whole pass too many.
    let forgeries = [Stretch { start: &other, ..walk }, Stretch { leg: 1501, ..walk }, Stretch { leg: 2524, ..walk }];
    no_forgery_passes(&Walks::revealed(CHAIN), walk, &forgeries, 1);
    no_forgery_passes(&Leaves(b"prefix.."), &[6; 32][..], &[&other[..]], 1);
    let path = Path { leaf: [6; 32], rights: 2, siblings: &[[7; 32], [6; 32]] };
    let forgeries =
        [Path { rights: 3, ..path }, Path { leaf: other, ..path }, Path { siblings: &[[7; 32], other], ..path }];
    no_forgery_passes(&Paths(MERKLE), path, &forgeries, 3);
}

/// Wrong hashes are tried until one misses the canaries and the sample, and so reaches the judge.
#[test]
fn a_wrong_hash_is_not_a_rejection() {
    let injector = FaultInjector::default();
    let mut workload = Workload::new(2);
    let Some(found) = injector.device() else { return };
    let fleet =
        Fleet::start(Backend::detect(), vec![found], true, Timing { backoff: Duration::from_nanos(1), ..QUICK })
            .unwrap();
    let chains = Vec::from_iter((0..50).map(|_| workload.chain(40)));
    let paths = Vec::from_iter((0..50).map(|_| workload.inclusion(9, 9)));
    for checks in [chains, paths] {
        let reached_the_judge = (0..20).any(|_| {
            corrupt_one_launch(&injector, 0);
            assert!(Judge::new(fleet.engine()).judge(&checks).iter().all(|verdict| *verdict == Verdict::Valid));
            let cause = fleet.reports().remove(0).quarantined.unwrap_or_default();
            support::wait_for_recovery(&fleet);
            cause.contains("a rejection")
        });
        assert!(reached_the_judge);
    }
}

/// The CPU confirms a rejected signature against this message, so the CPU must also be what computes it.
#[test]
fn a_batch_message_is_never_hashed_on_a_device() {
    let signer = [1; 32];
    let digests = vec![[2; 32], [3; 32]];
    let cpu = Backend::detect();
    let signed = Signer::authorize(
        &Workload::new(4).account(),
        b"",
        &SignedMessage::Batch { signer: &signer, digests: &digests }.bytes(),
    );
    let Some(found) = FaultInjector::default().device() else { return };
    let fleet = Fleet::start(cpu, vec![found], true, QUICK).unwrap();
    let claim = BatchClaim { policy: signed.claim.policy, context: Vec::new(), signer, digests };
    let check = Check::Batch(BatchCheck { claim, signatures: signed.signatures });
    assert_eq!(Judge::new(fleet.engine()).judge(&[check]), [Verdict::Valid]);
    assert!(!fleet.reports()[0].results.contains_key("leaves"));
}

/// Flips a word of the next launch's output.
fn corrupt_one_launch(injector: &FaultInjector, word: usize) {
    let mut corrupted = false;
    injector.set(move |launch| {
        if launch.next.is_none() && !std::mem::replace(&mut corrupted, true) {
            launch.buffers[OUTPUT][word] ^= 1;
        }
    });
}

/// Flips a word of each result in turn, in one launch, and asserts that `work` still gives the CPU's result.
fn nothing_wrong_is_built<T: PartialEq>(kernel: &'static str, work: impl Fn(&dyn Engine) -> T) {
    let injector = FaultInjector::default();
    let cpu = Backend::detect();
    let Some(found) = injector.device() else { return };
    let fleet = Fleet::start(cpu, vec![found], true, Timing { backoff: Duration::from_nanos(1), ..QUICK }).unwrap();
    let expected = work(&cpu);
    let report = || fleet.reports().remove(0);
    assert!(work(&fleet.engine().confirming()) == expected && report().results[kernel] > 0);

    // A word of each item in turn. Opening the device again after each fault is what takes the time.
    for word in (0..90).step_by(10) {
        let faults = report().faults;
        corrupt_one_launch(&injector, word);
        assert!(work(&fleet.engine().confirming()) == expected, "word {word}");
        assert_eq!(report().faults, faults + 1, "word {word}");
        support::wait_for_recovery(&fleet);
    }
}

#[test]
fn no_stream_is_built_wrong() {
    nothing_wrong_is_built("walks", |engine| {
        let plans = (0..8).map(|seed| Plan::new([seed; 32], 40, 10).unwrap()).collect();
        let built = build_all(engine, plans, &mut |_| ControlFlow::Continue(())).unwrap();
        Vec::from_iter(built.iter().map(|stream| (stream.elements().to_vec(), stream.root())))
    });
}

#[test]
fn no_deal_gets_a_wrong_root() {
    let data = Vec::from_iter((0..8).map(|byte| [byte; 4096]));
    let leaves = Vec::from_iter(data.iter().map(|leaf| &leaf[..]));
    nothing_wrong_is_built("leaves", |engine| {
        engine.levels(MERKLE, &engine.sha3_256(&LEAF.message(&[]), &leaves)).last().unwrap()[0]
    });
}

#[test]
fn a_deal_is_hashed_on_a_device_only_if_that_is_pinned() {
    let Some(found) = FaultInjector::default().device() else { return };
    let fleet = Fleet::start(Backend::detect(), vec![found], false, QUICK).unwrap();
    fleet.engine().confirming().sha3_256(&LEAF.message(&[]), &vec![&[1; 4096][..]; 20_000]);
    assert!(fleet.reports()[0].results.is_empty());
}
