//! A server's jobs without its threads.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_proto::{parts, v1};
use proofhouse_prover::LEAF_BYTES;
use proofhouse_verifier::{Check, Claim, Refusal, VerifiedBundle};
use tempfile::TempDir;

use super::postgres_server::Postgres;
use crate::Limits;
use crate::jobs::active::{Assignment, Unjudged};
use crate::jobs::manager::JobManager;
use crate::jobs::record::{Attempt, JobSize};
use crate::jobs::{
    Codec, Job, JobError, JobSpec, Location, Name, PostgresConfig, Published, State, StoreError, Upload,
};
use crate::metrics::Metrics;
use crate::schedule::{Costs, Decision, Outcome, WorkerStatus};
use crate::verdicts::valid;

pub const LIMITS: Limits = Limits::for_memory(1 << 32);

pub struct TestCodec;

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

pub fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

pub fn name(name: &str) -> Name {
    Name::parse("name", name).unwrap()
}

pub fn job(id: &str, feed: &str) -> JobSpec {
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
pub fn checks(seed: u64) -> Vec<u8> {
    let mut workload = Workload::new(seed);
    let checks = vec![(&workload.chain(10)).into(), v1::Check::default(), (&workload.walk(10)).into()];
    parts::of(checks)
}

pub fn done(sequence: u64, first_claim: u64) -> State {
    State::Done(Some(Published { sequence, first_claim }))
}

/// Where a store is.
pub enum Place {
    Folder(TempDir),
    Postgres(Postgres),
}

/// Makes a server on a new store, with these jobs.
pub type NewFixture<'a> = &'a dyn Fn(Limits, &[JobSpec]) -> Fixture;

pub struct Fixture {
    pub manager: Arc<JobManager>,
    pub place: Arc<Place>,
}

pub fn on_sqlite(test: impl Fn(NewFixture<'_>)) {
    test(&|limits, jobs| Fixture::open(Place::Folder(TempDir::new().unwrap()).into(), limits).with(jobs));
}

pub fn on_postgres(test: impl Fn(NewFixture<'_>)) {
    let Some(postgres) = Postgres::start() else { return };
    let place = Arc::new(Place::Postgres(postgres));
    test(&|limits, jobs| {
        place.query("DROP SCHEMA IF EXISTS proofhouse CASCADE");
        Fixture::open(place.clone(), limits).with(jobs)
    });
}

pub fn on_both(test: impl Fn(NewFixture<'_>)) {
    on_sqlite(&test);
    on_postgres(&test);
}

impl Place {
    pub fn open(&self, limits: Limits) -> Result<JobManager, StoreError> {
        let open = |location| JobManager::open(location, &TestCodec, limits, LEAF_BYTES, Metrics::default(), at(0));
        match self {
            Self::Folder(folder) => open(Location::Folder(folder.path())),
            Self::Postgres(_) => open(Location::Postgres(&self.config())),
        }
    }

    pub fn config(&self) -> PostgresConfig {
        let Self::Postgres(postgres) = self else { panic!("it is a folder") };
        PostgresConfig::new(&postgres.url(), None, None, false).unwrap()
    }

    pub fn query(&self, query: &str) -> String {
        match self {
            Self::Folder(folder) => {
                let database = rusqlite::Connection::open(folder.path().join("proofhouse.sqlite")).unwrap();
                database.query_row(query, [], |row| row.get::<_, i64>(0)).unwrap().to_string()
            }
            Self::Postgres(postgres) => postgres.query(&format!("SET search_path = proofhouse; {query}")),
        }
    }
}

impl Fixture {
    pub fn open(place: Arc<Place>, limits: Limits) -> Self {
        let fixture = Self { manager: place.open(limits).unwrap().into(), place };
        fixture.catch_up();
        fixture
    }

    /// What the threads of a server that shares its store do at each tick.
    pub fn catch_up(&self) {
        if self.manager.store.is_shared() {
            self.manager.store.renew_leases().unwrap();
            // A test may be held up for longer than a lease.
            self.place.query("UPDATE servers SET expires = 2 * expires WHERE expires BETWEEN 1 AND 3e15");
            self.manager.survey().unwrap();
            self.manager.reconcile(at(0)).unwrap();
        }
    }

    fn with(self, jobs: &[JobSpec]) -> Self {
        jobs.iter().for_each(|job| _ = self.submit(job.clone(), 0).unwrap());
        self
    }

    pub fn restart(self) -> Self {
        if self.manager.store.is_shared() {
            self.manager.store.give_up_leases().unwrap();
        }
        drop(self.manager);
        Self::open(self.place, LIMITS)
    }

    pub fn upload(&self, spec: JobSpec, quota: u64, part: Vec<u8>, now: u64) -> Result<Job, JobError> {
        Upload::new(self.manager.clone(), spec, quota)?.finish(&part, at(now))
    }

    pub fn submit(&self, spec: JobSpec, now: u64) -> Result<Job, JobError> {
        self.upload(spec, u64::MAX, checks(1), now)
    }

    pub fn seal(&self, now: u64) -> Option<Assignment> {
        let manager = &self.manager;
        while let Some(Unjudged { attempt, evidence, fingerprint, .. }) =
            manager.change(|active| active.take_unjudged())
        {
            let checks = manager.store.parts(evidence, fingerprint).flat_map(|part| TestCodec.decode(&part.unwrap()));
            let prechecked: Vec<_> = checks.map(|check| manager.limits().precheck(check)).collect();
            let judge = |prechecked: Result<(Check, u64), _>| {
                prechecked.map_or_else(|verdict| verdict, |(check, _)| check.judge_plainly())
            };
            let verdicts: Vec<_> = prechecked.iter().cloned().map(judge).collect();
            let size = valid(&prechecked, &verdicts)
                .fold(JobSize::default(), |size, check| size + manager.size(check, &mut Default::default()));
            manager.judged(attempt, &verdicts, size, at(now)).unwrap();
        }
        let worker = |name: &str| WorkerStatus { name: name.into(), initial_costs: Costs::CORE, backlog: 0.0 };
        manager.change(|active| {
            active.scheduler.set_workers(["first", "second"].map(worker), now as f64);
            active.assign(at(now))
        })
    }

    pub fn sealed(&self, now: u64) -> Vec<Attempt> {
        self.seal(now).iter().flat_map(|bundle| bundle.members.iter()).map(|member| member.attempt).collect()
    }

    pub fn publish(&self, bundle: Assignment) -> Option<u64> {
        let sequence = self.manager.publish(&bundle.members, b"bundle", at(5)).unwrap();
        self.finish_unproved(&bundle, Outcome::Abandoned, false);
        sequence
    }

    /// Returns the jobs that are not to be tried again.
    pub fn finish_unproved(&self, bundle: &Assignment, outcome: Outcome, isolate: bool) -> Vec<Attempt> {
        self.manager.change(|active| {
            let exhausted = active.finish(bundle, outcome, at(1));
            active.unseal(&bundle.members, isolate, at(1));
            exhausted
        })
    }

    pub fn explain(&self, id: &str) -> Option<Arc<Decision>> {
        self.manager.explain(&name("me"), &name(id)).unwrap().decision
    }

    pub fn state(&self, id: &str) -> State {
        self.manager.watch(&name("me"), &name(id)).unwrap().0.state
    }

    pub fn cancel(&self, id: &str) -> State {
        self.manager.cancel(&name("me"), &name(id), at(1)).unwrap().state
    }
}
