//! A device that goes wrong after it has passed its self-test.

mod support;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_bench::Workload;
use proofhouse_gpu::{Device, Fault, FaultKind, Features, Footprint, Found, Output, Plan, Program, Slot};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, Judge, Scheme, Verdict};
use support::{QUICK, host, wait_for_recovery};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Illness {
    /// After this many more launches.
    Lost(u32),
    /// At the first launch that has this kernel.
    LostAt(&'static str),
    ZeroedOutput,
    /// The output of the launch before.
    StaleOutput,
    NoMemory,
    /// An error that lasts as long as the process.
    Sticky,
    Hang,
    /// In allocating and in closing.
    HangOutsideLaunches,
    Panic,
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
    fn features(&self) -> Features {
        self.inner.features()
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
            Some(Illness::NoMemory) => Err(Fault { cause: "out of memory".into(), kind: FaultKind::OutOfMemory }),
            Some(Illness::HangOutsideLaunches) => hang(),
            _ => self.inner.reserve(room),
        }
    }

    fn input(&mut self) -> &mut [u32] {
        self.inner.input()
    }

    fn room(&self) -> Footprint {
        self.inner.room()
    }

    fn run(&mut self, plan: &Plan) -> Result<Output, Fault> {
        let (mut plan, illness) = (plan.clone(), *self.illness.lock());
        plan.passes.retain(|pass| illness != Some(Illness::Skipped(pass.kernel)));
        let mut found = self.inner.run(&plan)?;
        let output = &mut found.words;
        match illness {
            Some(Illness::Lost(0)) => return Err(Fault::new("the device is lost")),
            Some(Illness::LostAt(kernel)) if plan.passes.iter().any(|pass| pass.kernel == kernel) => {
                return Err(Fault::new("the device is lost"));
            }
            // Another launch may have counted, or the device been cured, meanwhile.
            Some(Illness::Lost(_)) => {
                if let Some(Illness::Lost(left)) = &mut *self.illness.lock() {
                    *left = left.saturating_sub(1);
                }
            }
            Some(Illness::ZeroedOutput) => output.fill(0),
            Some(Illness::StaleOutput) => output.iter_mut().zip(&self.last_output).for_each(|(word, old)| *word = *old),
            Some(Illness::Sticky) => {
                return Err(Fault { cause: "an illegal address".into(), kind: FaultKind::Permanent });
            }
            Some(Illness::Hang) => hang(),
            Some(Illness::Panic) => panic!("a driver's bug"),
            _ => {}
        }
        self.last_output = output.to_vec();
        Ok(found)
    }
}

fn ailing(illness: &Switch) -> Option<Found> {
    let (Found { id, name, driver, vendor, software, open }, illness) = (host()?, illness.clone());
    let open = move || {
        Ok(Box::new(Ailing { inner: open()?, illness: illness.clone(), last_output: Vec::new() }) as Box<dyn Device>)
    };
    Some(Found { id, name, driver, vendor, software, open: Box::new(open) })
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
fn a_device_that_is_lost_or_panics() {
    [Illness::Lost(5), Illness::Panic].into_iter().for_each(|illness| survives(illness, &mixed(true)));
}

#[test]
fn output_that_is_zeroed_or_stale() {
    [Illness::ZeroedOutput, Illness::StaleOutput].into_iter().for_each(|illness| survives(illness, &mixed(true)));
}

#[test]
fn a_pass_that_is_never_run() {
    for kernel in ["ml_rows", "slh_fors_key", "sum_input"] {
        survives(Illness::Skipped(kernel), &mixed(false));
    }
}

#[test]
fn a_hang() {
    survives(Illness::Hang, &mixed(true));
    survives(Illness::HangOutsideLaunches, &mixed(true));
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
fn a_device_that_is_short_of_memory_is_not_at_fault() {
    let (switch, checks) = (Switch::default(), mixed(true));
    let Some(device) = ailing(&switch) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![device], true, QUICK).unwrap();
    let judge =
        || assert!(Judge::new(fleet.engine()).judge(&checks).into_iter().eq(checks.iter().map(Check::judge_plainly)));

    *switch.lock() = Some(Illness::NoMemory);
    judge();
    Prover::new(fleet.engine(), u64::MAX).prove(&[Workload::new(5).typical_jump(20)]).unwrap();
    let report = fleet.reports().remove(0);
    assert!(report.faults == 0 && report.quarantined.is_none() && report.results.is_empty(), "{report:?}");

    *switch.lock() = None;
    judge();
    assert!(fleet.reports()[0].results["ML-DSA-44"] > 0);
}

#[test]
fn a_device_with_no_memory_at_the_start_is_taken_once_it_has_some() {
    let switch = Switch::new(Some(Illness::NoMemory).into());
    let Some(device) = ailing(&switch) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![device], false, QUICK).unwrap();
    assert!(fleet.reports()[0].quarantined.is_some());
    *switch.lock() = None;
    wait_for_recovery(&fleet);
    assert_eq!(fleet.reports()[0].faults, 0);
}

#[test]
fn after_an_error_that_lasts_a_device_asks_for_a_restart() {
    let (Some(fleet), check) = (fallen_ill(Illness::Sticky), Workload::new(2).chain(40)) else { return };
    assert!(!fleet.reports()[0].needs_restart);
    assert_eq!(Judge::new(fleet.engine()).judge(&[check]), [Verdict::Valid]);
    assert!(fleet.reports()[0].needs_restart);
}

#[test]
fn a_bundle_that_a_device_fails_or_spoils_is_proved_on_the_cpu() {
    let (cpu, checks) = (Backend::detect(), [Workload::new(5).typical_jump(20)]);
    let expected = Prover::new(cpu, u64::MAX).prove(&checks).unwrap();
    // The trial before a first proof takes under 40 launches, and commits to nothing.
    let illnesses = [
        (Illness::ZeroedOutput, "disagrees with the CPU"),
        (Illness::Lost(5), "lost"),
        (Illness::Lost(100), "lost"),
        (Illness::LostAt("fold_words"), "lost"),
        (Illness::Panic, "panicked"),
        (Illness::Skipped("sum_round"), "disagrees with the CPU"),
        (Illness::Skipped("butterflies"), "does not verify"),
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
    let switch = Switch::new(Some(Illness::Skipped("ml_rows")).into());
    let (Some(pinned), Some(optional)) = (ailing(&switch), ailing(&switch)) else { return };
    let refusal = Fleet::start(Backend::detect(), vec![pinned], true, QUICK).err().unwrap();
    assert!(refusal.cause.contains("disagrees with the CPU on ML-DSA-44"), "{refusal}");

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
