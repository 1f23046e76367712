//! The rules of jobs, over a real data directory and on a clock that the tests hold.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_bench::Workload;
use proofhouse_proto::{parts, v1};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, Claim, Refusal, VerifiedBundle};
use tempfile::TempDir;

use super::board::{MOST_FAULTS, Sealed};
use super::desk::Desk;
use super::entry::{Attempt, Size};
use super::{Codec, Job, JobError, Name, Published, State, Terms, Upload, stored};
use crate::Limits;
use crate::metrics::Metrics;
use crate::schedule::{Costs, Decision, Kind, Outcome, Presence};
use crate::verdicts::valid;

const LIMITS: Limits = Limits::for_memory(1 << 32);

struct Messages;

impl Codec for Messages {
    fn encode(&self, checks: &[Check]) -> Vec<u8> {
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

fn prover() -> Prover {
    Prover::new(Backend::detect(), 1 << 31)
}

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn name(name: &str) -> Name {
    Name::parse("name", name).unwrap()
}

fn job(id: &str, feed: &str) -> Terms {
    Terms {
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

struct Office {
    desk: Arc<Desk>,
    folder: TempDir,
}

impl Office {
    fn open(folder: TempDir, limits: Limits) -> Self {
        Self {
            desk: Desk::open(folder.path(), &Messages, limits, prover(), Metrics::default(), at(0)).unwrap().into(),
            folder,
        }
    }

    fn with(limits: Limits, jobs: impl IntoIterator<Item = Terms>) -> Self {
        let office = Self::open(TempDir::new().unwrap(), limits);
        jobs.into_iter().for_each(|job| _ = office.submit(job, 0).unwrap());
        office
    }

    fn restart(self) -> Self {
        drop(self.desk);
        Self::open(self.folder, LIMITS)
    }

    fn upload(&self, terms: Terms, quota: u64, part: Vec<u8>, now: u64) -> Result<Job, JobError> {
        let mut upload = Upload::new(self.desk.clone(), terms, quota)?;
        upload.add(part)?;
        upload.finish(at(now))
    }

    fn submit(&self, terms: Terms, now: u64) -> Result<Job, JobError> {
        self.upload(terms, u64::MAX, checks(1), now)
    }

    fn seal(&self, now: u64) -> Option<Sealed> {
        let desk = &self.desk;
        while let Some((attempt, evidence, fingerprint)) = desk.change(|board| board.take_unjudged()) {
            let checks = desk.store.parts(evidence, fingerprint).flat_map(|part| Messages.decode(&part.unwrap()));
            let screened: Vec<_> = checks.map(|check| desk.limits.screen(check)).collect();
            let judge = |screened: Result<(Check, u64), _>| {
                screened.map_or_else(|verdict| verdict, |(check, _)| check.judge_plainly())
            };
            let verdicts: Vec<_> = screened.iter().cloned().map(judge).collect();
            let size = valid(&screened, &verdicts).fold(Size::default(), |size, check| size + desk.size(check));
            desk.judged(attempt, &verdicts.into(), size, at(now)).unwrap();
        }
        let worker = |name: &str| Presence { name: name.into(), guess: Costs::CORE, backlog: 0.0 };
        desk.change(|board| {
            board.scheduler.attend(["first", "second"].map(worker), now as f64);
            board.seal(at(now))
        })
    }

    fn sealed(&self, now: u64) -> Vec<Attempt> {
        self.seal(now).iter().flat_map(|bundle| &bundle.members).map(|member| member.attempt).collect()
    }

    fn publish(&self, bundle: Sealed) -> Option<u64> {
        let sequence = self.desk.publish(&bundle.members, b"bundle", at(5)).unwrap();
        self.give_up(&bundle, Outcome::Abandoned, false);
        sequence
    }

    /// Returns the jobs that are not to be tried again.
    fn give_up(&self, bundle: &Sealed, outcome: Outcome, apart: bool) -> Vec<Attempt> {
        self.desk.change(|board| (board.finish(bundle, outcome, at(1)), board.unseal(&bundle.members, apart, at(1))).0)
    }

    fn explain(&self, id: &str) -> Option<Arc<Decision>> {
        self.desk.explain(&name("me"), &name(id)).unwrap().1
    }

    fn state(&self, id: &str) -> State {
        self.desk.watch(&name("me"), &name(id)).unwrap().borrow().state.clone()
    }

    fn cancel(&self, id: &str) -> State {
        self.desk.cancel(&name("me"), &name(id), at(1)).unwrap().state
    }
}

#[test]
fn jobs_of_one_feed_merge_and_each_feed_counts_its_own() {
    let exclusive = Terms { exclusive: true, ..job("d", "one") };
    let office = Office::with(LIMITS, [job("a", "one"), job("b", "two"), job("c", "one"), exclusive]);
    while let Some(bundle) = office.seal(1) {
        assert_eq!(office.desk.load(&bundle.members).unwrap().len(), 2 * bundle.members.len());
        office.publish(bundle);
    }
    let office = office.restart();
    assert_eq!(["a", "b", "c", "d"].map(|id| office.state(id)), [done(1, 0), done(1, 0), done(1, 2), done(2, 0)]);
}

#[test]
fn a_private_job_merges_only_with_its_own_clients() {
    let of = |client, id, private| Terms { client: name(client), private, ..job(id, "feed") };
    let office =
        Office::with(LIMITS, [of("a", "1", false), of("b", "2", true), of("c", "3", false), of("b", "4", true)]);
    let office = office.restart();
    let mut bundles = [office.sealed(1), office.sealed(1)];
    bundles.sort();
    assert_eq!(bundles, [[1, 3], [2, 4]]);
}

#[test]
fn merging_stops_short_of_each_limit() {
    let message_bytes = prover().proof_bytes(Workload::new(1).chain(60).load()).unwrap() + 3000;
    for limits in [Limits { job_hashes: 59, ..LIMITS }, Limits { message_bytes, ..LIMITS }] {
        let office = Office::with(limits, ["a", "b", "c"].map(|id| job(id, "feed")));
        assert_eq!([office.sealed(1), office.sealed(1)], [vec![1, 2], vec![3]]);
    }
}

#[test]
fn priority_goes_first_but_waiting_catches_up() {
    for (now, first) in [(41, 1), (59, 2)] {
        let office = Office::with(LIMITS, [job("old", "one")]);
        office.submit(Terms { priority: 3, ..job("urgent", "two") }, 41).unwrap();
        assert_eq!(office.sealed(now), [first]);
    }
}

#[test]
fn a_job_cancelled_while_proving_is_in_no_bundle_and_its_mates_go_on() {
    let office = Office::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let bundle = office.seal(1).unwrap();
    assert_eq!(office.cancel("a"), State::Cancelled);
    // Retrying it does not revive the attempt that is being proved.
    assert_eq!(office.desk.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap().state, State::Queued);
    assert_eq!(office.publish(bundle), None);
    let bundle = office.seal(2).unwrap();
    assert_eq!((office.desk.load(&bundle.members).unwrap().len(), office.publish(bundle)), (4, Some(1)));
    assert_eq!(office.cancel("a"), done(1, 2));
}

#[test]
fn mates_that_keep_cancelling_cannot_starve_a_job() {
    let office = Office::with(LIMITS, [job("victim", "feed")]);
    for bundled in [2, 2, 1] {
        office.submit(job("fickle", "feed"), 1).unwrap();
        let bundle = office.seal(2).unwrap();
        assert_eq!(bundle.members.len(), bundled);
        office.cancel("fickle");
        office.publish(bundle);
    }
    assert_eq!(office.state("victim"), done(1, 0));
}

#[test]
fn a_job_too_large_to_keep_for_a_retry_costs_no_other_its_evidence() {
    let office = Office::with(Limits { waiting_job_bytes: 100_000, ..LIMITS }, [job("small", "feed")]);
    office.upload(job("large", "feed"), u64::MAX, checks(2).repeat(30), 0).unwrap();
    ["small", "large"].into_iter().for_each(|id| _ = office.cancel(id));
    office.desk.sweep(None, at(2)).unwrap();
    let retry = |id| office.desk.retry(&name("me"), &name(id), u64::MAX, at(3));
    assert!(retry("small").is_ok() && matches!(retry("large"), Err(JobError::EvidenceGone(_))));
}

#[test]
fn jobs_with_no_checks_count_against_a_quota() {
    let office = Office::with(LIMITS, []);
    let refusal = (0..100).find_map(|id| office.upload(job(&id.to_string(), "feed"), 2000, Vec::new(), 0).err());
    assert!(matches!(refusal, Some(JobError::Full { allowed: 2000, .. })));
}

#[test]
fn the_jobs_of_a_failed_bundle_are_tried_apart() {
    let office = Office::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let bundle = office.seal(1).unwrap();
    office.give_up(&bundle, Outcome::Abandoned, true);
    assert_eq!([office.sealed(1), office.sealed(1)], [[1], [2]]);
}

#[test]
fn a_job_that_every_worker_fails_on_is_set_apart_and_then_given_up() {
    let (office, mut sizes) = (Office::with(LIMITS, [job("a", "feed"), job("b", "feed")]), Vec::new());
    let hopeless = (1..100).find_map(|minute| {
        let bundle = office.seal(60 * minute).unwrap();
        sizes.push(bundle.members.len());
        office.give_up(&bundle, Outcome::Failed, false).pop()
    });
    assert!(hopeless == Some(1) && sizes.len() >= MOST_FAULTS as usize, "{sizes:?}");
    assert_eq!(sizes[..5], [2, 2, 2, 2, 1]);
}

#[test]
fn a_decision_outlives_the_server_and_goes_with_its_last_job() {
    let due = Terms { deadline: Some(at(3)), ..job("late", "two") };
    let office = Office::with(LIMITS, [Terms { priority: 9, ..job("a", "one") }, job("b", "one")]);
    assert_eq!(office.explain("a"), None);
    office.submit(job("withdrawn", "three"), 0).unwrap();
    office.upload(due, u64::MAX, parts::encode(&[Workload::new(3).chain(1 << 19)]), 0).unwrap();
    let (bundle, decision) = (office.seal(2).unwrap(), office.explain("a").unwrap());
    assert_eq!((&*decision.feed, decision.jobs, decision.waiting), ("one", 2, 4));
    assert_eq!(office.explain("withdrawn"), Some(decision.clone()));
    office.cancel("withdrawn");
    office.publish(bundle);
    office.desk.change(|board| office.desk.expire(board, at(50))).unwrap();

    let office = office.restart();
    let summaries =
        ["a", "b", "late", "withdrawn"].map(|id| office.explain(id).map(|kept| (kept.jobs, kept.moves.len())));
    let summary = Some((2, decision.moves.len()));
    assert_eq!(summaries, [summary, summary, summary, None]);
    let kept = |retention| {
        office.desk.sweep(Some(Duration::from_secs(retention)), at(100)).unwrap();
        let database = rusqlite::Connection::open(office.folder.path().join("proofhouse.sqlite")).unwrap();
        database.query_one("SELECT count(*) FROM decisions", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!([100, 60, 10].map(kept), [2, 1, 0]);
}

#[test]
fn the_kinds_of_a_jobs_work_outlive_the_server() {
    let (office, mut workload) = (Office::with(LIMITS, []), Workload::new(4));
    let checks = [workload.chain(10), workload.typical_deal()];
    office.upload(job("a", "feed"), u64::MAX, parts::encode(&checks), 0).unwrap();
    office.seal(1);
    let work = office.restart().seal(2).unwrap().members[0].size.work;
    assert_eq!([Kind::Chains, Kind::Trees].map(|kind| work.hashes(kind)), checks.map(|check| check.hashes().unwrap()));
}

#[test]
fn a_job_that_keeps_killing_the_server_is_set_apart_and_then_fails() {
    let mut office = Office::with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    office.desk.store.count_interruption([1], 2).unwrap();
    office = office.restart();
    assert_eq!(office.sealed(1), [1]);
    // Getting its verdicts has cleared its record.
    office.desk.store.count_interruption([1], 10).unwrap();
    office = office.restart();
    assert!(matches!(office.state("a"), State::Failed(_)) && office.sealed(1) == [2]);
}

#[test]
fn only_a_waiting_job_expires_and_it_can_be_submitted_again() {
    let due = |id, feed| Terms { deadline: Some(at(10)), ..job(id, feed) };
    let office = Office::with(LIMITS, [due("a", "one"), due("b", "two")]);
    office.seal(1);
    for (now, waiting) in [(9, State::Queued), (10, State::Expired)] {
        office.desk.change(|board| office.desk.expire(board, at(now))).unwrap();
        assert_eq!([office.state("a"), office.state("b")], [State::Proving, waiting]);
    }
    assert_eq!(office.submit(due("b", "two"), 11).unwrap().state, State::Expired);
    assert_eq!(office.submit(job("b", "two"), 11).unwrap().state, State::Queued);
}

#[test]
fn an_id_names_one_job_of_one_client() {
    let office = Office::with(LIMITS, [job("a", "feed")]);
    office.seal(1);
    assert_eq!(office.submit(job("a", "feed"), 1).unwrap().verdicts.len(), 3);
    for other in [office.submit(job("a", "other"), 1), office.upload(job("a", "feed"), u64::MAX, checks(2), 1)] {
        assert!(matches!(other, Err(JobError::Conflict(_))));
    }
    assert!(office.desk.watch(&name("you"), &name("a")).is_err());
    office.submit(Terms { client: name("you"), ..job("a", "other") }, 1).unwrap();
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
        let office = Office::with(limits, []);
        assert!(office.upload(job("a", "feed"), quota, checks(1), 0).unwrap_err().to_string().contains(option));
        assert!(
            office.desk.watch(&name("me"), &name("a")).is_err()
                && office.desk.store.feed(&name("feed")).unwrap().is_none()
        );
    }

    let office = Office::with(Limits { waiting_job_bytes: 10_000, ..LIMITS }, []);
    let full = (0..).find(|id| office.submit(job(&id.to_string(), "feed"), 0).is_err()).unwrap().to_string();
    assert!(matches!(office.submit(job(&full, "feed"), 0), Err(JobError::Full { allowed: 10_000, .. })));
    office.cancel("0");
    office.submit(job(&full, "feed"), 0).unwrap();
}

#[test]
fn a_full_disk_refuses_new_jobs_and_damages_nothing() {
    let office = Office::with(LIMITS, [job("a", "feed")]);
    let large = || office.upload(job("b", "feed"), u64::MAX, checks(2).repeat(500), 1);
    office.desk.store.fill(true);
    assert!(matches!(large(), Err(JobError::Store(_))));
    office.desk.store.fill(false);
    large().unwrap();
    let office = office.restart();
    assert_eq!(office.desk.load(&office.seal(2).unwrap().members).unwrap().len(), 1002);
}

#[test]
fn evidence_goes_once_proved_and_a_bundle_only_with_a_retention() {
    let office = Office::with(LIMITS, [job("a", "feed")]);
    let bundle = office.seal(1).unwrap();
    let (evidence, fingerprint, desk) = (bundle.members[0].evidence, bundle.members[0].fingerprint, &office.desk);
    desk.sweep(None, at(1 << 30)).unwrap();
    assert_eq!(desk.store.parts(evidence, fingerprint).flatten().count(), 1);
    office.publish(bundle);
    for retention in [None, Some(Duration::from_secs(96))] {
        desk.sweep(retention, at(100)).unwrap();
        assert_eq!(stored(desk, &name("feed"), 1).unwrap().unwrap().message, b"bundle");
    }
    assert_eq!(desk.store.parts(evidence, fingerprint).flatten().count(), 0);
    desk.sweep(Some(Duration::from_secs(90)), at(100)).unwrap();
    assert!(matches!(stored(desk, &name("feed"), 1), Err(JobError::Pruned { sequence: 1, oldest: 2 })));
    office.submit(job("b", "feed"), 101).unwrap();
    assert_eq!(office.publish(office.seal(102).unwrap()), Some(2));
}

#[test]
fn a_directory_in_use_is_refused() {
    let office = Office::with(LIMITS, []);
    let error = Desk::open(office.folder.path(), &Messages, LIMITS, prover(), Metrics::default(), at(0)).err().unwrap();
    assert!(error.to_string().contains("another"), "{error}");
}

#[test]
fn names_are_plain() {
    assert!(Name::parse("feed", "Shard-0/a.b_c:d").is_ok() && Name::parse("feed", &"x".repeat(128)).is_ok());
    assert!(["", "a b", "a\n", "é", &"x".repeat(129)].iter().all(|bad| Name::parse("feed", bad).is_err()));
}

/// Its jobs say who may read a bundle.
#[test]
fn a_job_is_kept_for_as_long_as_its_bundle_even_if_the_clock_once_ran_ahead() {
    let office = Office::with(LIMITS, [job("first", "feed"), job("second", "feed")]);
    let (store, feed) = (&office.desk.store, name("feed"));
    for ((attempt, _), published) in store.unfinished().unwrap().into_iter().zip([1000, 10]) {
        store.publish(&feed, b"a bundle", &[(attempt, 0)], &[], at(published)).unwrap();
    }
    while store.prune(at(100)).unwrap() {}
    assert_eq!(store.sole_client(&feed, 2).unwrap(), Some(name("me")));
    while store.prune(at(2000)).unwrap() {}
    assert!(store.list(None, Attempt::MAX, 9).unwrap().is_empty());
}
