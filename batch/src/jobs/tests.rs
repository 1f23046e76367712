//! The rules of jobs, tested on a real data directory with a simulated clock.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_bench::PlainVerdict;
use proofhouse_bench::Workload;
use proofhouse_proto::{parts, v1};
use proofhouse_prover::{LEAF_BYTES, MAX_PROOF_BYTES};
use proofhouse_verifier::{Check, Claim, Refusal, VerifiedBundle};
use tempfile::TempDir;

use super::active::{Assignment, FAULTS_TO_FAIL};
use super::manager::JobManager;
use super::record::{Attempt, BundleMember, JobSize};
use super::{Codec, Job, JobError, JobSpec, Name, Published, State, Upload};
use crate::Limits;
use crate::metrics::Metrics;
use crate::schedule::{Costs, Decision, Kind, Outcome, WorkerStatus};
use crate::verdicts::valid;

const LIMITS: Limits = Limits::for_memory(1 << 32);

struct TestCodec;

impl Codec for TestCodec {
    fn encode(&self, checks: &[&Check]) -> Vec<u8> {
        parts::encode(checks)
    }

    fn decode(&self, part: &[u8]) -> Vec<Result<Check, Refusal>> {
        parts::decode(part).unwrap()
    }

    fn bundle(&self, bundle: &VerifiedBundle) -> Vec<u8> {
        bundle.proof().to_vec()
    }

    fn verifies(&self, _: &[u8]) -> bool {
        unreachable!("no test here upgrades a bundle")
    }

    fn claim_bytes(&self, _: &Claim) -> u64 {
        500
    }
}

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn name(name: &str) -> Name {
    Name::parse("name", name).unwrap()
}

fn job(id: &str, feed: &str) -> JobSpec {
    JobSpec {
        client: name("me"),
        id: name(id),
        feed: name(feed),
        deadline: None,
        priority: 1,
        exclusive: false,
        private: false,
    }
}

/// Two valid checks of ten hashes, and a malformed one between them.
fn checks(seed: u64) -> Vec<u8> {
    let mut workload = Workload::new(seed);
    let checks = vec![(&workload.chain(10)).into(), v1::Check::default(), (&workload.walk(10)).into()];
    parts::of(checks)
}

fn done(sequence: u64, first_claim: u64) -> State {
    State::Done(Some(Published { sequence, first_claim }))
}

struct Fixture {
    manager: Arc<JobManager>,
    folder: TempDir,
}

impl Fixture {
    fn open(folder: TempDir, limits: Limits) -> Self {
        Self {
            manager: JobManager::open(folder.path(), &TestCodec, limits, LEAF_BYTES, Metrics::default(), at(0))
                .unwrap()
                .into(),
            folder,
        }
    }

    fn with(limits: Limits, jobs: impl IntoIterator<Item = JobSpec>) -> Self {
        let fixture = Self::open(TempDir::new().unwrap(), limits);
        for job in jobs {
            fixture.submit(job, 0).unwrap();
        }
        fixture
    }

    fn restart(self) -> Self {
        drop(self.manager);
        Self::open(self.folder, LIMITS)
    }

    fn upload(&self, spec: JobSpec, quota: u64, part: Vec<u8>, now: u64) -> Result<Job, JobError> {
        let mut upload = Upload::new(self.manager.clone(), spec, quota)?;
        upload.add(part)?;
        upload.finish(at(now))
    }

    fn submit(&self, spec: JobSpec, now: u64) -> Result<Job, JobError> {
        self.upload(spec, u64::MAX, checks(1), now)
    }

    fn seal(&self, now: u64) -> Option<Assignment> {
        let manager = &self.manager;
        while let Some((attempt, evidence, fingerprint)) = manager.change(|active| active.take_unjudged()) {
            let checks = manager.store.parts(evidence, fingerprint).flat_map(|part| TestCodec.decode(&part.unwrap()));
            let prechecked: Vec<_> = checks.map(|check| manager.limits.precheck(check)).collect();
            let judge = |prechecked: Result<(Check, u64), _>| {
                prechecked.map_or_else(|verdict| verdict, |(check, _)| check.judge_plainly())
            };
            let verdicts: Vec<_> = prechecked.iter().cloned().map(judge).collect();
            let size = valid(&prechecked, &verdicts)
                .fold(JobSize::default(), |size, check| size + manager.size(check, &mut Default::default()));
            manager.judged(attempt, &verdicts.into(), size, at(now)).unwrap();
        }
        let worker = |name: &str| WorkerStatus { name: name.into(), initial_costs: Costs::CORE, backlog: 0.0 };
        manager.change(|active| {
            active.scheduler.set_workers(["first", "second"].map(worker), now as f64);
            active.assign(at(now))
        })
    }

    fn sealed(&self, now: u64) -> Vec<Attempt> {
        self.seal(now).iter().flat_map(|bundle| bundle.members.iter()).map(|member| member.attempt).collect()
    }

    fn publish(&self, bundle: Assignment) -> Option<u64> {
        let sequence = self.manager.publish(&bundle.members, b"bundle", at(5)).unwrap();
        self.finish_unproved(&bundle, Outcome::Abandoned, false);
        sequence
    }

    /// Returns the jobs that are not to be tried again.
    fn finish_unproved(&self, bundle: &Assignment, outcome: Outcome, isolate: bool) -> Vec<Attempt> {
        self.manager.change(|active| {
            let exhausted = active.finish(bundle, outcome, at(1));
            active.unseal(&bundle.members, isolate, at(1));
            exhausted
        })
    }

    fn explain(&self, id: &str) -> Option<Arc<Decision>> {
        self.manager.explain(&name("me"), &name(id)).unwrap().1
    }

    fn state(&self, id: &str) -> State {
        self.manager.watch(&name("me"), &name(id)).unwrap().borrow().state.clone()
    }

    fn cancel(&self, id: &str) -> State {
        self.manager.cancel(&name("me"), &name(id), at(1)).unwrap().state
    }
}

#[test]
fn jobs_of_one_feed_merge_and_each_feed_numbers_its_own_bundles() {
    let exclusive = JobSpec { exclusive: true, ..job("d", "one") };
    let fixture = Fixture::with(LIMITS, [job("a", "one"), job("b", "two"), job("c", "one"), exclusive]);
    while let Some(bundle) = fixture.seal(1) {
        assert_eq!(fixture.manager.load(&bundle.members).unwrap().len(), 2 * bundle.members.len());
        fixture.publish(bundle);
    }
    let fixture = fixture.restart();
    assert_eq!(["a", "b", "c", "d"].map(|id| fixture.state(id)), [done(1, 0), done(1, 0), done(1, 2), done(2, 0)]);
}

#[test]
fn a_private_job_merges_only_with_its_own_clients() {
    let of = |client, id, private| JobSpec { client: name(client), private, ..job(id, "feed") };
    let fixture =
        Fixture::with(LIMITS, [of("a", "1", false), of("b", "2", true), of("c", "3", false), of("b", "4", true)]);
    let fixture = fixture.restart();
    let mut bundles = [fixture.sealed(1), fixture.sealed(1)];
    bundles.sort();
    assert_eq!(bundles, [[1, 3], [2, 4]]);
}

#[test]
fn merging_stops_short_of_each_limit() {
    let message_bytes = MAX_PROOF_BYTES + 3000;
    for limits in [Limits { job_hashes: 59, ..LIMITS }, Limits { message_bytes, ..LIMITS }] {
        let fixture = Fixture::with(limits, ["a", "b", "c"].map(|id| job(id, "feed")));
        assert_eq!([fixture.sealed(1), fixture.sealed(1)], [vec![1, 2], vec![3]]);
    }
}

#[test]
fn priority_goes_first_but_waiting_catches_up() {
    for (now, first) in [(41, 1), (59, 2)] {
        let fixture = Fixture::with(LIMITS, [job("old", "one")]);
        fixture.submit(JobSpec { priority: 3, ..job("urgent", "two") }, 41).unwrap();
        assert_eq!(fixture.sealed(now), [first]);
    }
}

#[test]
fn a_job_cancelled_while_proving_is_in_no_bundle_and_the_others_are_proved() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let bundle = fixture.seal(1).unwrap();
    assert_eq!(fixture.cancel("a"), State::Cancelled);
    // Retrying it does not revive the attempt that is being proved.
    assert_eq!(fixture.manager.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap().state, State::Queued);
    assert_eq!(fixture.publish(bundle), None);
    let bundle = fixture.seal(2).unwrap();
    assert_eq!(fixture.manager.load(&bundle.members).unwrap().len(), 4);
    assert_eq!(fixture.publish(bundle), Some(1));
    assert_eq!(fixture.cancel("a"), done(1, 2));
}

#[test]
fn repeated_cancellations_in_its_bundle_cannot_starve_a_job() {
    let fixture = Fixture::with(LIMITS, [job("victim", "feed")]);
    for bundled in [2, 2, 1] {
        fixture.submit(job("fickle", "feed"), 1).unwrap();
        let bundle = fixture.seal(2).unwrap();
        assert_eq!(bundle.members.len(), bundled);
        fixture.cancel("fickle");
        fixture.publish(bundle);
    }
    assert_eq!(fixture.state("victim"), done(1, 0));
}

#[test]
fn a_job_too_large_to_keep_for_a_retry_evicts_no_other_evidence() {
    let fixture = Fixture::with(Limits { waiting_job_bytes: 100_000, ..LIMITS }, [job("small", "feed")]);
    fixture.upload(job("large", "feed"), u64::MAX, checks(2).repeat(30), 0).unwrap();
    fixture.cancel("small");
    fixture.cancel("large");
    fixture.manager.clean_up(None, at(2)).unwrap();
    let retry = |id| fixture.manager.retry(&name("me"), &name(id), u64::MAX, at(3));
    assert!(retry("small").is_ok() && matches!(retry("large"), Err(JobError::EvidenceGone(_))));
}

#[test]
fn jobs_with_no_checks_count_against_a_quota() {
    let fixture = Fixture::with(LIMITS, []);
    let refusal = (0..100).find_map(|id| fixture.upload(job(&id.to_string(), "feed"), 2000, Vec::new(), 0).err());
    assert!(matches!(refusal, Some(JobError::Full { allowed: 2000, .. })));
}

#[test]
fn the_jobs_of_a_failed_bundle_are_retried_separately() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let bundle = fixture.seal(1).unwrap();
    fixture.finish_unproved(&bundle, Outcome::Abandoned, true);
    assert_eq!([fixture.sealed(1), fixture.sealed(1)], [[1], [2]]);
}

#[test]
fn a_job_that_every_worker_fails_on_is_isolated_and_then_fails() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let mut sizes = Vec::new();
    let exhausted = (1..100).find_map(|minute| {
        let bundle = fixture.seal(60 * minute).unwrap();
        sizes.push(bundle.members.len());
        fixture.finish_unproved(&bundle, Outcome::Failed, false).pop()
    });
    assert!(exhausted == Some(1) && sizes.len() >= FAULTS_TO_FAIL as usize, "{sizes:?}");
    assert_eq!(sizes[..5], [2, 2, 2, 2, 1]);
}

#[test]
fn a_decision_survives_a_restart_and_is_deleted_with_its_last_job() {
    let due = JobSpec { deadline: Some(at(3)), ..job("late", "two") };
    let fixture = Fixture::with(LIMITS, [JobSpec { priority: 9, ..job("a", "one") }, job("b", "one")]);
    assert_eq!(fixture.explain("a"), None);
    fixture.submit(job("withdrawn", "three"), 0).unwrap();
    fixture.upload(due, u64::MAX, parts::encode(&[Workload::new(3).chain(1 << 19)]), 0).unwrap();
    let bundle = fixture.seal(2).unwrap();
    let decision = fixture.explain("a").unwrap();
    assert_eq!((&*decision.feed, decision.jobs, decision.waiting), ("one", 2, 4));
    assert_eq!(fixture.explain("withdrawn"), Some(decision.clone()));
    fixture.cancel("withdrawn");
    fixture.publish(bundle);
    fixture.manager.change(|active| fixture.manager.expire(active, at(50))).unwrap();

    let fixture = fixture.restart();
    let summaries =
        ["a", "b", "late", "withdrawn"].map(|id| fixture.explain(id).map(|kept| (kept.jobs, kept.moves.len())));
    let summary = Some((2, decision.moves.len()));
    assert_eq!(summaries, [summary, summary, summary, None]);
    let kept = |retention| {
        fixture.manager.clean_up(Some(Duration::from_secs(retention)), at(100)).unwrap();
        let database = rusqlite::Connection::open(fixture.folder.path().join("proofhouse.sqlite")).unwrap();
        database.query_one("SELECT count(*) FROM decisions", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!([100, 60, 10].map(kept), [2, 1, 0]);
}

#[test]
fn the_kinds_of_a_jobs_work_survive_a_restart() {
    let fixture = Fixture::with(LIMITS, []);
    let mut workload = Workload::new(4);
    let checks = [workload.chain(10), workload.typical_deal()];
    fixture.upload(job("a", "feed"), u64::MAX, parts::encode(&checks), 0).unwrap();
    fixture.seal(1);
    let work = fixture.restart().seal(2).unwrap().members[0].size.work;
    assert_eq!([Kind::Chains, Kind::Trees].map(|kind| work.hashes(kind)), checks.map(|check| check.hashes().unwrap()));
}

#[test]
fn a_job_that_keeps_crashing_the_server_is_isolated_and_then_fails() {
    let mut fixture = Fixture::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    fixture.manager.store.count_interruption([1], 2).unwrap();
    fixture = fixture.restart();
    assert_eq!(fixture.sealed(1), [1]);
    // Judging the job has reset its count of interruptions.
    fixture.manager.store.count_interruption([1], 10).unwrap();
    fixture = fixture.restart();
    assert!(matches!(fixture.state("a"), State::Failed(_)) && fixture.sealed(1) == [2]);
}

#[test]
fn only_a_waiting_job_expires_and_it_can_be_submitted_again() {
    let due = |id, feed| JobSpec { deadline: Some(at(10)), ..job(id, feed) };
    let fixture = Fixture::with(LIMITS, [due("a", "one"), due("b", "two")]);
    fixture.seal(1);
    for (now, waiting) in [(9, State::Queued), (10, State::Expired)] {
        fixture.manager.change(|active| fixture.manager.expire(active, at(now))).unwrap();
        assert_eq!([fixture.state("a"), fixture.state("b")], [State::Proving, waiting]);
    }
    assert_eq!(fixture.submit(due("b", "two"), 11).unwrap().state, State::Expired);
    assert_eq!(fixture.submit(job("b", "two"), 11).unwrap().state, State::Queued);
}

#[test]
fn an_id_names_one_job_of_one_client() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed")]);
    fixture.seal(1);
    assert_eq!(fixture.submit(job("a", "feed"), 1).unwrap().verdicts.len(), 3);
    for other in [fixture.submit(job("a", "other"), 1), fixture.upload(job("a", "feed"), u64::MAX, checks(2), 1)] {
        assert!(matches!(other, Err(JobError::Conflict(_))));
    }
    assert!(fixture.manager.watch(&name("you"), &name("a")).is_err());
    fixture.submit(JobSpec { client: name("you"), ..job("a", "other") }, 1).unwrap();
}

#[test]
fn each_limit_is_refused_by_name_and_leaves_nothing() {
    let cases = [
        (Limits { job_hashes: 19, ..LIMITS }, u64::MAX, "max-job-hashes"),
        (Limits { job_bytes: 100, ..LIMITS }, u64::MAX, "max-job-bytes"),
        (Limits { message_bytes: 100_000, ..LIMITS }, u64::MAX, "max-message-bytes"),
        (Limits { waiting_job_bytes: 100, ..LIMITS }, u64::MAX, "max-waiting-job-bytes"),
        (LIMITS, 100, "quota"),
    ];
    for (limits, quota, option) in cases {
        let fixture = Fixture::with(limits, []);
        assert!(fixture.upload(job("a", "feed"), quota, checks(1), 0).unwrap_err().to_string().contains(option));
        assert!(
            fixture.manager.watch(&name("me"), &name("a")).is_err()
                && fixture.manager.store.feed(&name("feed")).unwrap().is_none()
        );
    }

    let fixture = Fixture::with(Limits { waiting_job_bytes: 10_000, ..LIMITS }, []);
    let full = (0..).find(|id| fixture.submit(job(&id.to_string(), "feed"), 0).is_err()).unwrap().to_string();
    assert!(matches!(fixture.submit(job(&full, "feed"), 0), Err(JobError::Full { allowed: 10_000, .. })));
    fixture.cancel("0");
    fixture.submit(job(&full, "feed"), 0).unwrap();
}

#[test]
fn a_full_disk_refuses_new_jobs_and_damages_nothing() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed")]);
    let large = || fixture.upload(job("b", "feed"), u64::MAX, checks(2).repeat(500), 1);
    fixture.manager.store.simulate_full_disk(true);
    assert!(matches!(large(), Err(JobError::Store(_))));
    fixture.manager.store.simulate_full_disk(false);
    large().unwrap();
    let fixture = fixture.restart();
    assert_eq!(fixture.manager.load(&fixture.seal(2).unwrap().members).unwrap().len(), 1002);
}

#[test]
fn evidence_is_deleted_once_proved_and_a_bundle_only_after_the_retention() {
    let fixture = Fixture::with(LIMITS, [job("a", "feed")]);
    let bundle = fixture.seal(1).unwrap();
    let BundleMember { evidence, fingerprint, .. } = bundle.members[0];
    let manager = &fixture.manager;
    manager.clean_up(None, at(1 << 30)).unwrap();
    assert_eq!(manager.store.parts(evidence, fingerprint).flatten().count(), 1);
    fixture.publish(bundle);
    for retention in [None, Some(Duration::from_secs(96))] {
        manager.clean_up(retention, at(100)).unwrap();
        assert_eq!(manager.bundle(&name("feed"), 1).unwrap().unwrap().message, b"bundle");
    }
    assert_eq!(manager.store.parts(evidence, fingerprint).flatten().count(), 0);
    manager.clean_up(Some(Duration::from_secs(90)), at(100)).unwrap();
    assert!(matches!(manager.bundle(&name("feed"), 1), Err(JobError::Pruned { sequence: 1, oldest: 2 })));
    fixture.submit(job("b", "feed"), 101).unwrap();
    assert_eq!(fixture.publish(fixture.seal(102).unwrap()), Some(2));
}

#[test]
fn a_directory_in_use_is_refused() {
    let fixture = Fixture::with(LIMITS, []);
    let error = JobManager::open(fixture.folder.path(), &TestCodec, LIMITS, LEAF_BYTES, Metrics::default(), at(0))
        .err()
        .unwrap();
    assert!(error.to_string().contains("another"), "{error}");
}

#[test]
fn names_allow_only_safe_characters() {
    assert!(Name::parse("feed", "Shard-0/a.b_c:d").is_ok() && Name::parse("feed", &"x".repeat(128)).is_ok());
    assert!(["", "a b", "a\n", "é", &"x".repeat(129)].iter().all(|bad| Name::parse("feed", bad).is_err()));
}

/// Its jobs say who may read a bundle.
#[test]
fn a_job_is_kept_for_as_long_as_its_bundle_even_if_the_clock_once_ran_ahead() {
    let fixture = Fixture::with(LIMITS, [job("first", "feed"), job("second", "feed")]);
    let store = &fixture.manager.store;
    let feed = name("feed");
    for ((attempt, _), published) in store.unfinished().unwrap().into_iter().zip([1000, 10]) {
        store.publish(&feed, b"a bundle", &[(attempt, 0)], &[], at(published)).unwrap();
    }
    while store.prune(at(100)).unwrap() {}
    assert_eq!(store.sole_client(&feed, 2).unwrap(), Some(name("me")));
    while store.prune(at(2000)).unwrap() {}
    assert!(store.list(None, Attempt::MAX, 9).unwrap().is_empty());
}
