//! Two servers on one database, with each one's steps in a chosen order.

use proofhouse_verifier::Verdict;

use super::fixture::*;
use crate::Limits;
use crate::jobs::record::JobSize;
use crate::jobs::store::Evidence;
use crate::jobs::{JobError, State, StoreError, Upload, migrate};

/// The first holds `feed`, which has the job `a`.
fn with_two(limits: Limits, test: impl Fn(&Fixture, &Fixture)) {
    on_postgres(|new| {
        let first = new(limits, &[job("a", "feed")]);
        test(&first, &Fixture::open(first.place.clone(), limits));
    });
}

fn silence_the_first(fixture: &Fixture) {
    fixture.place.query("UPDATE servers SET expires = 0 WHERE number = 1");
}

#[test]
fn the_holder_proves_what_another_server_stores_and_that_one_shows_it() {
    with_two(LIMITS, |first, second| {
        second.submit(job("b", "feed"), 0).unwrap();
        second.submit(job("own", "other"), 0).unwrap();
        assert_eq!(second.manager.store.held().unwrap(), [3]);
        first.catch_up();
        let bundle = first.seal(1).unwrap();
        [first, second].iter().for_each(|server| server.catch_up());
        assert_eq!((second.state("b"), second.explain("b").unwrap().jobs), (State::Proving, 2));
        first.publish(bundle);
        assert_eq!([second.state("a"), second.state("b")], [done(1, 0), done(1, 2)]);
    });
}

#[test]
fn a_server_that_has_lost_its_lease_writes_nothing() {
    with_two(LIMITS, |first, second| {
        let bundle = first.seal(1).unwrap();
        ["unjudged", "failing"].iter().for_each(|id| _ = first.submit(job(id, "feed"), 1).unwrap());
        silence_the_first(first);
        assert!(second.seal(1).is_none());
        second.catch_up();
        // It wakes before the other has ended any job, so only the lease can stop it.
        assert_eq!(first.publish(bundle), None);
        first.manager.judged(2, &[Verdict::Valid], JobSize::default(), at(2)).unwrap();
        first.manager.fail(3, "it cannot be proved", at(2)).unwrap();
        first.catch_up();
        assert_eq!(first.manager.active.lock().len(), 0);
        assert_eq!(second.publish(second.seal(3).unwrap()), Some(1));
        assert_eq!(["a", "unjudged", "failing"].map(|id| first.state(id)), [done(1, 0), done(1, 2), done(1, 4)]);
    });
}

#[test]
fn a_job_that_another_server_cancels_is_not_published_even_if_it_is_queued_again() {
    with_two(LIMITS, |first, second| {
        first.submit(job("b", "feed"), 0).unwrap();
        for is_retried in [false, true] {
            first.catch_up();
            let bundle = first.seal(1).unwrap();
            second.manager.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap();
            assert_eq!(second.cancel("a"), State::Cancelled);
            if is_retried {
                second.manager.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap();
            }
            assert_eq!(first.publish(bundle), None);
            second.manager.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap();
        }
        first.catch_up();
        assert_eq!(first.publish(first.seal(2).unwrap()), Some(1));
        assert_eq!([first.state("b"), first.state("a")], [done(1, 0), done(1, 2)]);
    });
}

/// As when PostgreSQL commits, and then restarts before it answers.
#[test]
fn a_write_that_is_made_twice_counts_once() {
    with_two(LIMITS, |first, second| {
        let (bundle, store) = (first.seal(1).unwrap(), &first.manager.store);
        assert!(matches!(store.judge(1, &[0], bundle.members[0].size, at(1)), Err(StoreError::Stale)));
        let record = store.find(&name("me"), &name("a")).unwrap().unwrap().record.unwrap();
        assert!(matches!(
            second.manager.store.insert(&record, None, Evidence::Uploaded(0, &[])),
            Err(StoreError::Stale)
        ));
        store.publish(&name("feed"), b"bundle", &[(1, 0)], &[], at(2)).unwrap();
        assert_eq!(first.publish(bundle), None);
        assert_eq!((store.feed(&name("feed")).unwrap().unwrap().latest, first.state("a")), (1, done(1, 0)));
    });
}

#[test]
fn a_job_is_not_taken_in_again_while_its_last_bundle_is_worked_on() {
    with_two(LIMITS, |first, _| {
        let bundle = first.seal(1).unwrap();
        first.manager.active.lock().forget(1);
        first.catch_up();
        assert!(first.seal(1).is_none() && first.publish(bundle).is_none());
        first.catch_up();
        assert_eq!(first.sealed(2), [1]);
    });
}

#[test]
fn a_job_is_never_stored_without_its_checks() {
    with_two(LIMITS, |first, second| {
        for is_silent in [false, true] {
            let mut upload = Upload::new(first.manager.clone(), job(&is_silent.to_string(), "feed"), u64::MAX).unwrap();
            upload.add(&checks(1)).unwrap();
            if is_silent {
                silence_the_first(first);
            }
            second.manager.clean_up(None, at(0)).unwrap();
            let stored = upload.finish(&checks(2), at(0));
            assert_eq!(matches!(stored, Err(JobError::Store(StoreError::UploadLost))), is_silent, "{stored:?}");
        }
        first.cancel("a");
        let record = first.manager.store.find(&name("me"), &name("a")).unwrap().unwrap().record.unwrap();
        second.manager.store.detach_evidence(at(9), 0).unwrap();
        assert!(matches!(first.manager.store.insert(&record, Some(1), Evidence::Kept), Err(StoreError::Stale)));
    });
}

#[test]
fn the_limits_count_every_servers_jobs() {
    with_two(Limits { waiting_jobs: 2, ..LIMITS }, |first, second| {
        let bytes = first.manager.active.lock().quotas.reserved;
        assert!(matches!(second.upload(job("b", "feed"), 2 * bytes - 1, checks(1), 0), Err(JobError::Full { .. })));
        second.submit(job("b", "feed"), 0).unwrap();
        assert!(matches!(second.submit(job("c", "other"), 0), Err(JobError::Full { allowed: 2, .. })));
    });
}

#[test]
fn a_server_with_workers_takes_the_feeds_of_one_without() {
    with_two(LIMITS, |first, second| {
        assert!(second.seal(1).is_none());
        [second, first, second].iter().for_each(|server| server.catch_up());
        assert_eq!((first.manager.active.lock().len(), second.sealed(1)), (0, vec![1]));
    });
}

#[test]
fn a_silent_servers_transaction_is_ended() {
    with_two(LIMITS, |first, second| {
        let Place::Postgres(postgres) = &*first.place else { unreachable!() };
        let mut frozen = postgres::Client::connect(&postgres.url(), postgres::NoTls).unwrap();
        frozen.batch_execute("SET application_name = 'proofhouse 1'; BEGIN; LOCK TABLE proofhouse.jobs").unwrap();
        silence_the_first(first);
        second.catch_up();
        assert!(second.sealed(1) == [1] && frozen.batch_execute("COMMIT").is_err());
    });
}

#[test]
fn a_data_directory_moves_whole_and_only_into_an_empty_database() {
    on_postgres(|on_postgres| {
        on_sqlite(|on_sqlite| {
            let old = on_sqlite(LIMITS, &[job("proved", "feed")]);
            old.publish(old.seal(1).unwrap());
            ["cancelled", "waiting"].iter().for_each(|id| _ = old.submit(job(id, "feed"), 2).unwrap());
            old.cancel("cancelled");
            old.manager.store.restrict().unwrap();
            let bundle_id = old.manager.bundle(&name("feed"), 1).unwrap().unwrap().id;
            let (new, Fixture { manager, place }) = (on_postgres(LIMITS, &[]), old);
            let Place::Folder(folder) = &*place else { unreachable!() };
            let migrate = || migrate(folder.path(), &new.place.config(), &TestCodec);
            assert!(matches!(migrate(), Err(StoreError::InUse)));
            drop(manager);
            place.query("UPDATE jobs SET priority = 2 WHERE attempt = 1 RETURNING 0");
            assert!(matches!(migrate(), Err(StoreError::Damaged(_))));
            place.query("UPDATE jobs SET priority = 1 WHERE attempt = 1 RETURNING 0");
            assert_eq!(migrate().map(|copied| (copied.jobs, copied.bundles)).unwrap(), (3, 1));
            assert!(matches!(migrate(), Err(StoreError::HasFeeds)));

            new.catch_up();
            assert_eq!(new.manager.bundle(&name("feed"), 1).unwrap().unwrap().id, bundle_id);
            assert!(new.manager.store.is_restricted().unwrap() && new.explain("proved").is_some());
            new.manager.retry(&name("me"), &name("cancelled"), u64::MAX, at(3)).unwrap();
            let bundle = new.seal(4).unwrap();
            assert_eq!(new.manager.load(&bundle.members).unwrap().len(), 4);
            new.publish(bundle);
            assert_eq!(
                ["proved", "waiting", "cancelled"].map(|id| new.state(id)),
                [done(1, 0), done(2, 0), done(2, 2)]
            );
        });
    });
}
