//! A device that goes wrong after it has passed its self-test.

mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_bench::{Signer, Workload};
use proofhouse_gpu::kernels::Seals;
use proofhouse_gpu::{Device, Fault, Footprint, Found, Plan, Program, Slot};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_prover::Prover;
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim, batch_message};
use proofhouse_verifier::tree::{LEAF, MERKLE};
use proofhouse_verifier::{Backend, Check, Engine, Judge, Scheme, Verdict};
use support::{QUICK, host};
use zeroize::Zeroizing;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Illness {
    /// After this many more launches.
    Lost(u32),
    /// At the first launch that has this kernel.
    LostAt(&'static str),
    ZeroedOutput,
    /// The output of the launch before.
    StaleOutput,
    EveryVerdictValid,
    EveryVerdictInvalid,
    NoMemory,
    Hang,
    /// In allocating and in closing.
    HangOutsideLaunches,
    /// The second pass of each tree is not run.
    SkippedLevel,
    Panic,
    /// Only this word of the output is wrong, so the canaries see nothing.
    WrongWord(u32),
    /// No pass of this kernel is run.
    Skipped(&'static str),
}

type Switch = Arc<Mutex<Option<Illness>>>;

struct Ailing<T> {
    inner: T,
    illness: Switch,
    last_output: Vec<u32>,
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

impl<T> Drop for Ailing<T> {
    fn drop(&mut self) {
        let illness = *self.illness.lock();
        if illness == Some(Illness::HangOutsideLaunches) {
            hang();
        }
    }
}

impl Device for Ailing<Box<dyn Device>> {
    fn proves_chips(&self) -> bool {
        self.inner.proves_chips()
    }

    fn capacity(&self, program: Program) -> Footprint {
        self.inner.capacity(program)
    }

    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(Ailing {
            inner: self.inner.slot(program)?,
            illness: self.illness.clone(),
            last_output: Vec::new(),
        }))
    }
}

impl Slot for Ailing<Box<dyn Slot>> {
    fn reserve(&mut self, room: Footprint) -> Result<(), Fault> {
        let illness = *self.illness.lock();
        match illness {
            Some(Illness::NoMemory) => Err(Fault("out of memory".into())),
            Some(Illness::HangOutsideLaunches) => hang(),
            _ => self.inner.reserve(room),
        }
    }

    fn input(&mut self) -> &mut [u32] {
        self.inner.input()
    }

    fn run(&mut self, plan: &Plan) -> Result<Zeroizing<Vec<u32>>, Fault> {
        let (mut plan, first, illness) = (plan.clone(), plan.passes[0], *self.illness.lock());
        if illness == Some(Illness::SkippedLevel) && first.kernel == "grow" {
            plan.passes.remove(1);
        }
        plan.passes.retain(|pass| illness != Some(Illness::Skipped(pass.kernel)));
        let mut output = self.inner.run(&plan)?;
        let (seals, verdicts) = (Seals { nonce: first.params[1] }, ["ml_matrix", "slh_start"].contains(&first.kernel));
        match illness {
            Some(Illness::Lost(0)) => return Err(Fault("the device is lost".into())),
            Some(Illness::LostAt(kernel)) if plan.passes.iter().any(|pass| pass.kernel == kernel) => {
                return Err(Fault("the device is lost".into()));
            }
            // Another launch may have counted, or the device been cured, meanwhile.
            Some(Illness::Lost(_)) => {
                if let Some(Illness::Lost(left)) = &mut *self.illness.lock() {
                    *left = left.saturating_sub(1);
                }
            }
            Some(Illness::ZeroedOutput) => output.fill(0),
            Some(Illness::StaleOutput) => output.iter_mut().zip(&self.last_output).for_each(|(word, old)| *word = *old),
            Some(forced @ (Illness::EveryVerdictValid | Illness::EveryVerdictInvalid)) if verdicts => {
                output
                    .iter_mut()
                    .enumerate()
                    .for_each(|(item, word)| *word = seals.of(item, forced == Illness::EveryVerdictValid));
            }
            Some(Illness::Hang) => hang(),
            Some(Illness::Panic) => panic!("a driver's bug"),
            Some(Illness::WrongWord(word)) => {
                output.iter_mut().filter(|found| **found == word).for_each(|found| *found ^= 1)
            }
            _ => {}
        }
        self.last_output = output.to_vec();
        Ok(output)
    }
}

fn ailing(illness: &Switch) -> Option<Found> {
    let (Found { id, name, driver, vendor, software, open }, illness) = (host()?, illness.clone());
    let open = move || {
        Ok(Box::new(Ailing { inner: open()?, illness: illness.clone(), last_output: Vec::new() }) as Box<dyn Device>)
    };
    Some(Found { id, name, driver, vendor, software, open: Box::new(open) })
}

fn wait_for_recovery(fleet: &Fleet) {
    let started = Instant::now();
    while fleet.reports()[0].quarantined.is_some() {
        assert!(started.elapsed() < Duration::from_secs(120), "{:?}", fleet.reports());
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Every caller gets the right verdicts, the device is quarantined, and it works again once it is well.
fn survives(illness: Illness, checks: &[Check]) {
    let switch = Switch::default();
    let Some(device) = ailing(&switch) else { return };
    let patience = if matches!(illness, Illness::Hang | Illness::HangOutsideLaunches) {
        Duration::from_secs(3)
    } else {
        QUICK.patience
    };
    let fleet = Fleet::start(Backend::detect(), vec![device], true, Timing { patience, ..QUICK }).unwrap();
    let expected: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    let judge = || assert_eq!(Judge::new(fleet.engine()).judge(checks), expected, "{illness:?}");

    *switch.lock() = Some(illness);
    // Callers that meet share launches, so an illness that waits for several may need more than one round.
    let rounds = if let Illness::Lost(launches) = illness { launches + 1 } else { 1 };
    let noticed = (0..rounds).any(|_| {
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(judge)));
        fleet.reports()[0].faults > 0
    });
    assert!(noticed, "{illness:?}");

    *switch.lock() = None;
    wait_for_recovery(&fleet);
    let before = fleet.reports().remove(0);
    judge();
    let after = fleet.reports().remove(0);
    assert!(after.faults == before.faults && after.results != before.results, "{after:?}");
}

/// More than one launch of each kind. Only `forged` makes any signature invalid.
fn mixed(forged: bool) -> Vec<Check> {
    let mut workload = Workload::new(1);
    let signer = workload.signer(Scheme::MlDsa44);
    let mut checks: Vec<_> = (0..100).flat_map(|_| [workload.any(50), workload.signature(&signer)]).collect();
    checks.push(workload.dual_signature());
    for check in checks.iter_mut().step_by(7) {
        match check {
            Check::Chain(claim) => claim.head[0] ^= 1,
            Check::Signature(check) => check.claim.message[0] ^= u8::from(forged),
            _ => {}
        }
    }
    checks
}

#[test]
fn a_device_that_is_lost_or_runs_out_of_memory_or_panics() {
    [Illness::Lost(5), Illness::NoMemory, Illness::Panic]
        .into_iter()
        .for_each(|illness| survives(illness, &mixed(true)));
}

#[test]
fn output_that_is_zeroed_or_stale() {
    [Illness::ZeroedOutput, Illness::StaleOutput].into_iter().for_each(|illness| survives(illness, &mixed(true)));
}

#[test]
fn every_verdict_forced() {
    survives(Illness::EveryVerdictValid, &mixed(true));
    // Here only the canary can give the device away.
    survives(Illness::EveryVerdictValid, &mixed(false));
    survives(Illness::EveryVerdictInvalid, &mixed(true));
}

#[test]
fn a_hang() {
    survives(Illness::Hang, &mixed(true));
    survives(Illness::HangOutsideLaunches, &mixed(true));
}

#[test]
fn a_wrong_hash_that_no_canary_shows_is_not_a_rejection() {
    let Check::Chain(claim) = Workload::new(2).chain(40) else { panic!() };
    survives(Illness::WrongWord(u32::from_le_bytes(claim.head.as_chunks().0[0])), &[Check::Chain(claim)]);
    let Check::Inclusion(check) = Workload::new(2).inclusion(9, 9) else { panic!() };
    survives(Illness::WrongWord(u32::from_le_bytes(check.claim.root.as_chunks().0[0])), &[Check::Inclusion(check)]);
}

/// A fleet whose one device falls ill after its self-test.
fn fallen_ill(illness: Illness) -> Option<Fleet> {
    let switch = Switch::default();
    let timing = Timing { pause: Duration::from_secs(3600), ..QUICK };
    let fleet = Fleet::start(Backend::detect(), vec![ailing(&switch)?], true, timing).unwrap();
    *switch.lock() = Some(illness);
    Some(fleet)
}

#[test]
fn a_wrong_hash_cannot_spoil_a_batchs_message() {
    let (signer, digests) = ([1; 32], vec![[2; 32], [3; 32]]);
    let signed =
        Signer::authorize(&Workload::new(4).account(), b"", &batch_message(&Backend::detect(), &signer, &digests));
    let Some(fleet) = fallen_ill(Illness::WrongWord(u32::from_le_bytes(LEAF.hash(&[&digests[0]]).as_chunks().0[0])))
    else {
        return;
    };
    let claim = BatchClaim { policy: signed.claim.policy, context: Vec::new(), signer, digests };
    let check = Check::Batch(BatchCheck { claim, signatures: signed.signatures });
    assert_eq!(Judge::new(fleet.engine()).judge(&[check]), [Verdict::Valid]);
}

#[test]
fn a_tree_with_a_level_missing_is_never_sealed_and_the_whole_work_is_redone() {
    let Some(fleet) = fallen_ill(Illness::SkippedLevel) else { return };
    let (leaves, turns) = ([[7; 32]; 99], Mutex::new(0));
    let levels = fleet.engine().undisturbed(|engine| {
        *turns.lock() += 1;
        engine.levels(MERKLE, &leaves)
    });
    assert_eq!((levels, *turns.lock()), (Backend::detect().levels(MERKLE, &leaves), 2));
    assert!(fleet.reports()[0].quarantined.as_ref().unwrap().contains("never written"));
}

#[test]
fn a_bundle_that_a_device_fails_or_spoils_is_proved_on_the_cpu() {
    let (cpu, checks) = (Backend::detect(), [Workload::new(5).typical_jump(20)]);
    let expected = Prover::new(cpu, u64::MAX).prove(&checks).unwrap();
    // The trial before a first proof takes under 40 launches, and commits to nothing.
    let illnesses = [
        (Illness::NoMemory, "out of memory"),
        (Illness::ZeroedOutput, "disagrees with the CPU"),
        (Illness::Lost(5), "lost"),
        (Illness::Lost(100), "lost"),
        (Illness::LostAt("fold_words"), "lost"),
        (Illness::Panic, "panicked"),
        (Illness::Skipped("fold"), "disagrees with the CPU"),
        (Illness::Skipped("butterfly"), "does not verify"),
        (Illness::Skipped("blake3"), "does not verify"),
        (Illness::Skipped("repeat_message"), "does not verify"),
        (Illness::Skipped("fold_words"), "does not verify"),
        (Illness::Skipped("add_outers"), "does not verify"),
    ];
    for (illness, cause) in illnesses {
        let Some(fleet) = fallen_ill(illness) else { return };
        assert!(
            Prover::new(fleet.engine(), u64::MAX).prove(&checks).unwrap().proof() == expected.proof(),
            "{illness:?}"
        );
        let report = fleet.reports().remove(0);
        assert!(
            report.results.is_empty() && report.quarantined.as_ref().unwrap().contains(cause),
            "{illness:?}: {report:?}"
        );
    }
}

#[test]
fn a_device_that_fails_its_self_test_gets_no_work() {
    let switch = Switch::new(Some(Illness::EveryVerdictValid).into());
    let (Some(pinned), Some(optional)) = (ailing(&switch), ailing(&switch)) else { return };
    let refusal = Fleet::start(Backend::detect(), vec![pinned], true, QUICK).err().unwrap();
    assert!(refusal.0.contains("disagrees with the CPU on ML-DSA-44"), "{refusal}");

    let (fleet, checks) = (Fleet::start(Backend::detect(), vec![optional], false, QUICK).unwrap(), mixed(true));
    assert!(Judge::new(fleet.engine()).judge(&checks).into_iter().eq(checks.iter().map(Check::judge_plainly)));
    assert!(fleet.reports()[0].results.is_empty());
}

#[test]
fn the_cpu_and_every_device_share_a_large_batch_and_a_small_one_stays_on_the_cpu() {
    let (Some(first), Some(second)) = (host(), host()) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![first, second], false, QUICK).unwrap();
    let (judge, check) = (Judge::new(fleet.engine()), Workload::new(3).chain(500));
    let walked =
        || fleet.reports().iter().map(|report| report.results.get("walks").copied().unwrap_or(0)).collect::<Vec<_>>();
    judge.judge(&[Workload::new(3).chain(2)]);
    assert_eq!(walked(), [0, 0]);
    assert!(judge.judge(&vec![&check; 20_000]).iter().all(|verdict| verdict.outcome() == "valid"));
    assert!(walked().iter().all(|&walks| walks > 0) && walked().iter().sum::<u64>() < 20_000, "{:?}", walked());
}
