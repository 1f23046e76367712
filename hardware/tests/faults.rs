//! A device that goes wrong after it has passed its self-test.

mod support;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proofhouse_bench::PlainVerdict;
use proofhouse_bench::Workload;
use proofhouse_gpu::{
    Device, DiscoveredDevice, Fault, FaultKind, Features, Footprint, LaunchPlan, Output, Program, Slot,
};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, Judge, Scheme, Verdict};
use support::{QUICK, host, wait_for_recovery};

#[derive(Clone, Copy, Debug, PartialEq)]
enum FaultMode {
    /// After this many more launches.
    Lost(u32),
    /// Every output after this many more launches is zeros.
    ZeroedAfter(u32),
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

type Switch = Arc<Mutex<Option<FaultMode>>>;

struct Faulty<T> {
    inner: T,
    mode: Switch,
    last_output: Vec<u32>,
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

impl<T> Drop for Faulty<T> {
    fn drop(&mut self) {
        let mode = *self.mode.lock();
        if mode == Some(FaultMode::HangOutsideLaunches) {
            hang();
        }
    }
}

impl Device for Faulty<Box<dyn Device>> {
    fn features(&self) -> Features {
        self.inner.features()
    }

    fn capacity(&self, program: Program) -> Footprint {
        self.inner.capacity(program)
    }

    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(Faulty { inner: self.inner.slot(program)?, mode: self.mode.clone(), last_output: Vec::new() }))
    }
}

impl Slot for Faulty<Box<dyn Slot>> {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        let mode = *self.mode.lock();
        match mode {
            Some(FaultMode::NoMemory) => Err(Fault { cause: "out of memory".into(), kind: FaultKind::OutOfMemory }),
            Some(FaultMode::HangOutsideLaunches) => hang(),
            _ => self.inner.reserve(needed),
        }
    }

    fn input(&mut self) -> &mut [u32] {
        self.inner.input()
    }

    fn allocated(&self) -> Footprint {
        self.inner.allocated()
    }

    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        let mut plan = plan.clone();
        let mode = *self.mode.lock();
        plan.passes.retain(|pass| mode != Some(FaultMode::Skipped(pass.kernel)));
        let mut found = self.inner.run(&plan)?;
        let output = &mut found.words;
        match mode {
            Some(FaultMode::Lost(0)) => return Err(Fault::new("the device is lost")),
            Some(FaultMode::ZeroedAfter(0)) => output.fill(0),
            // Meanwhile another launch may have counted down, or the test may have cleared the fault.
            Some(FaultMode::Lost(_) | FaultMode::ZeroedAfter(_)) => {
                if let Some(FaultMode::Lost(left) | FaultMode::ZeroedAfter(left)) = &mut *self.mode.lock() {
                    *left = left.saturating_sub(1);
                }
            }
            Some(FaultMode::ZeroedOutput) => output.fill(0),
            Some(FaultMode::StaleOutput) => {
                output.iter_mut().zip(&self.last_output).for_each(|(word, old)| *word = *old)
            }
            Some(FaultMode::Sticky) => {
                return Err(Fault { cause: "an illegal address".into(), kind: FaultKind::Permanent });
            }
            Some(FaultMode::Hang) => hang(),
            Some(FaultMode::Panic) => panic!("a driver's bug"),
            _ => {}
        }
        self.last_output = output.to_vec();
        Ok(found)
    }
}

fn faulty_device(mode: &Switch) -> Option<DiscoveredDevice> {
    let DiscoveredDevice { id, name, driver, vendor, software, open } = host()?;
    let mode = mode.clone();
    let open =
        move || Ok(Box::new(Faulty { inner: open()?, mode: mode.clone(), last_output: Vec::new() }) as Box<dyn Device>);
    Some(DiscoveredDevice { id, name, driver, vendor, software, open: Box::new(open) })
}

/// Asserts that every caller gets the right verdicts, that the device is quarantined, and that it is used again once the
/// fault is cleared.
fn survives(mode: FaultMode, checks: &[Check]) {
    let switch = Switch::default();
    let Some(device) = faulty_device(&switch) else { return };
    let timeout = if matches!(mode, FaultMode::Hang | FaultMode::HangOutsideLaunches) {
        Duration::from_secs(3)
    } else {
        QUICK.timeout
    };
    let fleet = Fleet::start(Backend::detect(), vec![device], true, Timing { timeout, ..QUICK }).unwrap();
    let expected: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    let judge = || assert_eq!(Judge::new(fleet.engine()).judge(checks), expected, "{mode:?}");

    *switch.lock() = Some(mode);
    // Concurrent callers share launches, so a fault that waits for several launches may need more than one round.
    let rounds = if let FaultMode::Lost(launches) = mode { launches + 1 } else { 1 };
    let noticed = (0..rounds).any(|_| {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(judge);
            }
        });
        fleet.reports()[0].faults > 0
    });
    assert!(noticed, "{mode:?}");

    *switch.lock() = None;
    wait_for_recovery(&fleet);
    let before = fleet.reports().remove(0);
    judge();
    let after = fleet.reports().remove(0);
    assert!(after.faults == before.faults && after.results != before.results, "{after:?}");
}

/// Checks that need more than one launch of each kind. Some signatures are invalid only if `forged` is set.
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
    survives(FaultMode::Lost(5), &mixed(true));
    survives(FaultMode::Panic, &mixed(true));
}

#[test]
fn output_that_is_zeroed_or_stale() {
    survives(FaultMode::ZeroedOutput, &mixed(true));
    survives(FaultMode::StaleOutput, &mixed(true));
}

#[test]
fn a_pass_that_is_never_run() {
    for kernel in ["ml_rows", "slh_fors_key", "sum_input"] {
        survives(FaultMode::Skipped(kernel), &mixed(false));
    }
}

#[test]
fn a_hang() {
    survives(FaultMode::Hang, &mixed(true));
    survives(FaultMode::HangOutsideLaunches, &mixed(true));
}

/// A fleet whose only device becomes faulty after its self-test.
fn faulty_fleet(mode: FaultMode) -> Option<Fleet> {
    let switch = Switch::default();
    let timing = Timing { backoff: Duration::from_secs(3600), ..QUICK };
    let fleet = Fleet::start(Backend::detect(), vec![faulty_device(&switch)?], true, timing).unwrap();
    *switch.lock() = Some(mode);
    Some(fleet)
}

#[test]
fn a_device_that_is_short_of_memory_is_not_at_fault() {
    let switch = Switch::default();
    let checks = mixed(true);
    let Some(device) = faulty_device(&switch) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![device], true, QUICK).unwrap();
    let judge =
        || assert!(Judge::new(fleet.engine()).judge(&checks).into_iter().eq(checks.iter().map(Check::judge_plainly)));

    *switch.lock() = Some(FaultMode::NoMemory);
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
    let switch = Switch::new(Some(FaultMode::NoMemory).into());
    let Some(device) = faulty_device(&switch) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![device], false, QUICK).unwrap();
    assert!(fleet.reports()[0].quarantined.is_some());
    *switch.lock() = None;
    wait_for_recovery(&fleet);
    assert_eq!(fleet.reports()[0].faults, 0);
}

#[test]
fn after_an_error_that_lasts_a_device_asks_for_a_restart() {
    let (Some(fleet), check) = (faulty_fleet(FaultMode::Sticky), Workload::new(2).chain(40)) else { return };
    assert!(!fleet.reports()[0].needs_restart);
    assert_eq!(Judge::new(fleet.engine()).judge(&[check]), [Verdict::Valid]);
    assert!(fleet.reports()[0].needs_restart);
}

#[test]
fn a_bundle_that_a_device_fails_or_corrupts_is_proved_on_the_cpu() {
    let cpu = Backend::detect();
    let checks = [Workload::new(5).typical_jump(20)];
    let expected = Prover::new(cpu, u64::MAX).prove(&checks).unwrap();
    // The trial before a first proof takes under 40 launches.
    let modes = [
        (FaultMode::ZeroedOutput, "disagrees with the CPU"),
        (FaultMode::Lost(5), "lost"),
        (FaultMode::Lost(100), "lost"),
        (FaultMode::Panic, "panicked"),
        (FaultMode::Skipped("sum_grid_pass"), "disagrees with the CPU"),
        (FaultMode::Skipped("run_level_pass"), "does not verify"),
        (FaultMode::Skipped("butterflies_pass"), "does not verify"),
        (FaultMode::Skipped("weigh_wires_pass"), "does not verify"),
        (FaultMode::ZeroedAfter(100), "does not verify"),
    ];
    for (mode, cause) in modes {
        let Some(fleet) = faulty_fleet(mode) else { return };
        assert!(Prover::new(fleet.engine(), u64::MAX).prove(&checks).unwrap().proof() == expected.proof(), "{mode:?}");
        let report = fleet.reports().remove(0);
        assert!(
            report.results.is_empty() && report.quarantined.as_ref().unwrap().contains(cause),
            "{mode:?}: {report:?}"
        );
    }
}

#[test]
fn a_device_that_fails_its_self_test_gets_no_work() {
    let switch = Switch::new(Some(FaultMode::Skipped("ml_rows")).into());
    let (Some(pinned), Some(optional)) = (faulty_device(&switch), faulty_device(&switch)) else { return };
    let refusal = Fleet::start(Backend::detect(), vec![pinned], true, QUICK).err().unwrap();
    assert!(refusal.cause.contains("disagrees with the CPU on ML-DSA-44"), "{refusal}");

    let fleet = Fleet::start(Backend::detect(), vec![optional], false, QUICK).unwrap();
    let checks = mixed(true);
    assert!(Judge::new(fleet.engine()).judge(&checks).into_iter().eq(checks.iter().map(Check::judge_plainly)));
    assert!(fleet.reports()[0].results.is_empty());
}

#[test]
fn the_cpu_and_every_device_share_a_large_batch_and_a_small_one_stays_on_the_cpu() {
    let (Some(first), Some(second)) = (host(), host()) else { return };
    let fleet = Fleet::start(Backend::detect(), vec![first, second], false, QUICK).unwrap();
    let judge = Judge::new(fleet.engine());
    let check = Workload::new(3).chain(500);
    let walked =
        || fleet.reports().iter().map(|report| report.results.get("walks").copied().unwrap_or(0)).collect::<Vec<_>>();
    judge.judge(&[Workload::new(3).chain(2)]);
    assert_eq!(walked(), [0, 0]);
    assert!(judge.judge(&vec![&check; 20_000]).iter().all(|verdict| verdict.outcome() == "valid"));
    assert!(walked().iter().all(|&walks| walks > 0) && walked().iter().sum::<u64>() < 20_000, "{:?}", walked());
}
