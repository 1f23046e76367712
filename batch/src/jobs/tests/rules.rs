//! The rules of jobs, which hold on either database.

use std::time::Duration;

use proofhouse_bench::Workload;
use proofhouse_proto::parts;
use proofhouse_prover::MAX_PROOF_BYTES;

use super::fixture::*;
use crate::Limits;
use crate::jobs::active::FAULTS_TO_FAIL;
use crate::jobs::record::{Attempt, BundleMember};
use crate::jobs::{JobError, JobSpec, Name, State, Upload};
use crate::schedule::{Kind, Outcome};

#[test]
fn jobs_of_one_feed_merge_and_each_feed_numbers_its_own_bundles() {
    on_both(|new| {
        let exclusive = JobSpec { exclusive: true, ..job("d", "one") };
        let fixture = new(LIMITS, &[job("a", "one"), job("b", "two"), job("c", "one"), exclusive]);
        while let Some(bundle) = fixture.seal(1) {
            assert_eq!(fixture.manager.load(&bundle.members).unwrap().len(), 2 * bundle.members.len());
            fixture.publish(bundle);
        }
        let fixture = fixture.restart();
        assert_eq!(["a", "b", "c", "d"].map(|id| fixture.state(id)), [done(1, 0), done(1, 0), done(1, 2), done(2, 0)]);
    });
}

#[test]
fn a_private_job_merges_only_with_its_own_clients() {
    on_both(|new| {
        let of = |client, id, private| JobSpec { client: name(client), private, ..job(id, "feed") };
        let fixture = new(LIMITS, &[of("a", "1", false), of("b", "2", true), of("c", "3", false), of("b", "4", true)]);
        let fixture = fixture.restart();
        let mut bundles = [fixture.sealed(1), fixture.sealed(1)];
        bundles.sort();
        assert_eq!(bundles, [[1, 3], [2, 4]]);
    });
}

#[test]
fn merging_stops_short_of_each_limit() {
    on_both(|new| {
        let message_bytes = MAX_PROOF_BYTES + 3000;
        for limits in [Limits { job_hashes: 59, ..LIMITS }, Limits { message_bytes, ..LIMITS }] {
            let fixture = new(limits, &["a", "b", "c"].map(|id| job(id, "feed")));
            assert_eq!([fixture.sealed(1), fixture.sealed(1)], [vec![1, 2], vec![3]]);
        }
    });
}

#[test]
fn priority_goes_first_but_waiting_catches_up() {
    on_both(|new| {
        for (now, first) in [(41, 1), (59, 2)] {
            let fixture = new(LIMITS, &[job("old", "one")]);
            fixture.submit(JobSpec { priority: 3, ..job("urgent", "two") }, 41).unwrap();
            assert_eq!(fixture.sealed(now), [first]);
        }
    });
}

#[test]
fn a_job_cancelled_while_proving_is_in_no_bundle_and_the_others_are_proved() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("a", "feed"), job("b", "feed")]);
        let bundle = fixture.seal(1).unwrap();
        assert_eq!(fixture.cancel("a"), State::Cancelled);
        // Retrying it does not revive the attempt that is being proved.
        assert_eq!(fixture.manager.retry(&name("me"), &name("a"), u64::MAX, at(1)).unwrap().state, State::Queued);
        assert_eq!(fixture.publish(bundle), None);
        let bundle = fixture.seal(2).unwrap();
        assert_eq!(fixture.manager.load(&bundle.members).unwrap().len(), 4);
        assert_eq!(fixture.publish(bundle), Some(1));
        assert_eq!(fixture.cancel("a"), done(1, 2));
    });
}

#[test]
fn repeated_cancellations_in_its_bundle_cannot_starve_a_job() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("victim", "feed")]);
        for bundled in [2, 2, 1] {
            fixture.submit(job("fickle", "feed"), 1).unwrap();
            let bundle = fixture.seal(2).unwrap();
            assert_eq!(bundle.members.len(), bundled);
            fixture.cancel("fickle");
            fixture.publish(bundle);
        }
        assert_eq!(fixture.state("victim"), done(1, 0));
    });
}

#[test]
fn a_job_too_large_to_keep_for_a_retry_evicts_no_other_evidence() {
    on_both(|new| {
        let fixture = new(Limits { waiting_job_bytes: 100_000, ..LIMITS }, &[job("small", "feed")]);
        fixture.upload(job("large", "feed"), u64::MAX, checks(2).repeat(30), 0).unwrap();
        fixture.cancel("small");
        fixture.cancel("large");
        fixture.manager.clean_up(None, at(2)).unwrap();
        let retry = |id| fixture.manager.retry(&name("me"), &name(id), u64::MAX, at(3));
        assert!(retry("small").is_ok() && matches!(retry("large"), Err(JobError::EvidenceGone(_))));
    });
}

#[test]
fn jobs_with_no_checks_count_against_a_quota() {
    on_both(|new| {
        let fixture = new(LIMITS, &[]);
        let refusal = (0..100).find_map(|id| fixture.upload(job(&id.to_string(), "feed"), 2000, Vec::new(), 0).err());
        assert!(matches!(refusal, Some(JobError::Full { allowed: 2000, .. })));
    });
}

#[test]
fn the_jobs_of_a_failed_bundle_are_retried_separately() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("a", "feed"), job("b", "feed")]);
        let bundle = fixture.seal(1).unwrap();
        fixture.finish_unproved(&bundle, Outcome::Abandoned, true);
        assert_eq!([fixture.sealed(1), fixture.sealed(1)], [[1], [2]]);
    });
}

#[test]
fn a_job_that_every_worker_fails_on_is_isolated_and_then_fails() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("a", "feed"), job("b", "feed")]);
        let mut sizes = Vec::new();
        let exhausted = (1..100).find_map(|minute| {
            let bundle = fixture.seal(60 * minute).unwrap();
            sizes.push(bundle.members.len());
            fixture.finish_unproved(&bundle, Outcome::Failed, false).pop()
        });
        assert!(exhausted == Some(1) && sizes.len() >= FAULTS_TO_FAIL as usize, "{sizes:?}");
        assert_eq!(sizes[..5], [2, 2, 2, 2, 1]);
    });
}

#[test]
fn a_decision_survives_a_restart_and_is_deleted_with_its_last_job() {
    on_both(|new| {
        let due = JobSpec { deadline: Some(at(3)), ..job("late", "two") };
        let fixture = new(LIMITS, &[JobSpec { priority: 9, ..job("a", "one") }, job("b", "one")]);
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
            fixture.place.query("SELECT count(*) FROM decisions")
        };
        assert_eq!([100, 60, 10].map(kept), ["2", "1", "0"]);
    });
}

#[test]
fn the_kinds_of_a_jobs_work_survive_a_restart() {
    on_both(|new| {
        let fixture = new(LIMITS, &[]);
        let mut workload = Workload::new(4);
        let checks = [workload.chain(10), workload.typical_deal()];
        fixture.upload(job("a", "feed"), u64::MAX, parts::encode(&checks), 0).unwrap();
        fixture.seal(1);
        let work = fixture.restart().seal(2).unwrap().members[0].size.work;
        assert_eq!(
            [Kind::Chains, Kind::Trees].map(|kind| work.hashes(kind)),
            checks.map(|check| check.hashes().unwrap())
        );
    });
}

#[test]
fn a_job_that_keeps_crashing_the_server_is_isolated_and_then_fails() {
    on_both(|new| {
        let mut fixture = new(LIMITS, &[job("a", "feed"), job("b", "feed")]);
        fixture.manager.store.count_interruption([1], 2).unwrap();
        fixture = fixture.restart();
        assert_eq!(fixture.sealed(1), [1]);
        // Judging the job has reset its count of interruptions.
        fixture.manager.store.count_interruption([1], 10).unwrap();
        fixture = fixture.restart();
        assert!(matches!(fixture.state("a"), State::Failed(_)) && fixture.sealed(1) == [2]);
    });
}

#[test]
fn only_a_waiting_job_expires_and_it_can_be_submitted_again() {
    on_both(|new| {
        let due = |id, feed| JobSpec { deadline: Some(at(10)), ..job(id, feed) };
        let fixture = new(LIMITS, &[due("a", "one"), due("b", "two")]);
        fixture.seal(1);
        for (now, waiting) in [(9, State::Queued), (10, State::Expired)] {
            fixture.manager.change(|active| fixture.manager.expire(active, at(now))).unwrap();
            assert_eq!([fixture.state("a"), fixture.state("b")], [State::Proving, waiting]);
        }
        assert_eq!(fixture.submit(due("b", "two"), 11).unwrap().state, State::Expired);
        assert_eq!(fixture.submit(job("b", "two"), 11).unwrap().state, State::Queued);
    });
}

#[test]
fn an_id_names_one_job_of_one_client() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("a", "feed")]);
        fixture.seal(1);
        let repeated = fixture.submit(job("a", "feed"), 1).unwrap();
        assert!(repeated.verdict_bytes > 0 && fixture.manager.store.verdicts(repeated.attempt).unwrap().len() == 3);
        for other in [fixture.submit(job("a", "other"), 1), fixture.upload(job("a", "feed"), u64::MAX, checks(2), 1)] {
            assert!(matches!(other, Err(JobError::Conflict(_))));
        }
        assert!(fixture.manager.watch(&name("you"), &name("a")).is_err());
        fixture.submit(JobSpec { client: name("you"), ..job("a", "other") }, 1).unwrap();
    });
}

#[test]
fn uploads_that_begin_together_under_one_id_store_one_job() {
    on_both(|new| {
        let fixture = new(LIMITS, &[]);
        let [first, same, other, mut lost] =
            [(); 4].map(|()| Upload::new(fixture.manager.clone(), job("a", "feed"), u64::MAX).unwrap());
        lost.add(&checks(1)).unwrap();
        fixture.place.query("DELETE FROM parts RETURNING 0");
        let stored = first.finish(&checks(1), at(0)).unwrap();
        assert_eq!(lost.finish(&[], at(0)).unwrap().attempt, stored.attempt);
        assert_eq!(same.finish(&checks(1), at(0)).unwrap().attempt, stored.attempt);
        assert!(matches!(other.finish(&checks(2), at(0)), Err(JobError::Conflict(_))));
        assert_eq!(fixture.place.query("SELECT count(*) FROM parts"), "1");
    });
}

#[test]
fn each_limit_is_refused_by_name_and_leaves_nothing() {
    on_both(|new| {
        let cases = [
            (Limits { job_hashes: 19, ..LIMITS }, u64::MAX, "max-job-hashes"),
            (Limits { job_bytes: 100, ..LIMITS }, u64::MAX, "max-job-bytes"),
            (Limits { message_bytes: 100_000, ..LIMITS }, u64::MAX, "max-message-bytes"),
            (Limits { waiting_job_bytes: 100, ..LIMITS }, u64::MAX, "max-waiting-job-bytes"),
            (LIMITS, 100, "quota"),
        ];
        for (limits, quota, option) in cases {
            let fixture = new(limits, &[]);
            assert!(fixture.upload(job("a", "feed"), quota, checks(1), 0).unwrap_err().to_string().contains(option));
            assert!(
                fixture.manager.watch(&name("me"), &name("a")).is_err()
                    && fixture.manager.store.feed(&name("feed")).unwrap().is_none()
            );
        }

        let fixture = new(Limits { waiting_job_bytes: 10_000, ..LIMITS }, &[]);
        let full = (0..).find(|id| fixture.submit(job(&id.to_string(), "feed"), 0).is_err()).unwrap().to_string();
        assert!(matches!(fixture.submit(job(&full, "feed"), 0), Err(JobError::Full { allowed: 10_000, .. })));
        fixture.cancel("0");
        fixture.submit(job(&full, "feed"), 0).unwrap();
    });
}

#[test]
fn a_full_disk_refuses_new_jobs_and_damages_nothing() {
    on_sqlite(|new| {
        let fixture = new(LIMITS, &[job("a", "feed")]);
        let large = || fixture.upload(job("b", "feed"), u64::MAX, checks(2).repeat(500), 1);
        fixture.manager.store.simulate_full_disk(true);
        assert!(matches!(large(), Err(JobError::Store(_))));
        fixture.manager.store.simulate_full_disk(false);
        large().unwrap();
        let fixture = fixture.restart();
        assert_eq!(fixture.manager.load(&fixture.seal(2).unwrap().members).unwrap().len(), 1002);
    });
}

#[test]
fn evidence_is_deleted_once_proved_and_a_bundle_only_after_the_retention() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("a", "feed")]);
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
    });
}

#[test]
fn a_directory_in_use_is_refused() {
    on_sqlite(|new| {
        let fixture = new(LIMITS, &[]);
        let error = fixture.place.open(LIMITS).err().unwrap();
        assert!(error.to_string().contains("another"), "{error}");
    });
}

#[test]
fn names_allow_only_safe_characters() {
    assert!(Name::parse("feed", "Shard-0/a.b_c:d").is_ok() && Name::parse("feed", &"x".repeat(128)).is_ok());
    assert!(["", "a b", "a\n", "é", &"x".repeat(129)].iter().all(|bad| Name::parse("feed", bad).is_err()));
}

/// Its jobs say who may read a bundle.
#[test]
fn a_job_is_kept_for_as_long_as_its_bundle_even_if_the_clock_once_ran_ahead() {
    on_both(|new| {
        let fixture = new(LIMITS, &[job("first", "feed"), job("second", "feed")]);
        let store = &fixture.manager.store;
        let feed = name("feed");
        for (attempt, published) in store.held().unwrap().into_iter().zip([1000, 10]) {
            store.publish(&feed, b"a bundle", &[(attempt, 0)], &[], at(published)).unwrap();
        }
        while store.prune(at(100)).unwrap() {}
        assert_eq!(store.sole_client(&feed, 2).unwrap(), Some(name("me")));
        while store.prune(at(2000)).unwrap() {}
        assert!(store.list(None, Attempt::MAX, 9).unwrap().is_empty());
    });
}

#[test]
fn jobs_are_judged_by_priority_then_deadline_then_arrival() {
    on_sqlite(|new| {
        let due = |id, seconds| JobSpec { deadline: Some(at(seconds)), ..job(id, "feed") };
        let fixture = new(
            LIMITS,
            &[
                job("a", "feed"),
                due("b", 90),
                due("c", 80),
                JobSpec { priority: 2, ..job("d", "feed") },
                job("e", "feed"),
            ],
        );
        let order = std::iter::from_fn(|| fixture.manager.active.lock().take_unjudged()).map(|job| job.attempt);
        assert_eq!(Vec::from_iter(order), [4, 3, 2, 1, 5]);
    });
}

#[test]
fn only_so_many_jobs_wait() {
    on_sqlite(|new| {
        let fixture = new(Limits { waiting_jobs: 1, ..LIMITS }, &[job("a", "feed")]);
        assert!(matches!(fixture.submit(job("b", "feed"), 0), Err(JobError::Full { limit: "max-waiting-jobs", .. })));
        fixture.cancel("a");
        fixture.submit(job("b", "feed"), 0).unwrap();
    });
}

/// More jobs than one page of the scans.
#[test]
fn cleaning_up_keeps_the_newest_evidence_and_does_not_need_the_jobs_lock() {
    on_both(|new| {
        let expired = |id: u64| JobSpec { deadline: Some(at(0)), ..job(&id.to_string(), "feed") };
        let fixture = new(LIMITS, &[]);
        (0..1100).for_each(|id| _ = fixture.submit(expired(id), 1 + id / 7).unwrap());
        let bytes: u64 = fixture.place.query("SELECT max(bytes) FROM jobs").parse().unwrap();
        let _held = fixture.manager.active.lock();
        fixture.manager.store.detach_evidence(at(0), 550 * bytes).unwrap();
        fixture.manager.clean_up(None, at(200)).unwrap();
        let kept = ["min(attempt) FROM jobs WHERE evidence IS NOT NULL", "count(*) FROM parts"];
        assert_eq!(kept.map(|query| fixture.place.query(&format!("SELECT {query}"))), ["551", "550"]);
    });
}

#[test]
fn near_its_bound_a_data_directory_loses_its_oldest_bundles_but_no_new_one() {
    on_sqlite(|new| {
        let (fixture, feed) = (new(Limits { data_bytes: 1 << 20, ..LIMITS }, &[]), name("feed"));
        for attempt in 1..=4 {
            fixture.submit(job(&attempt.to_string(), "feed"), 0).unwrap();
            fixture.manager.store.publish(&feed, &[0; 250_000], &[(attempt, 0)], &[], at(10)).unwrap();
        }
        let oldest = [600, 700].map(|now| {
            fixture.manager.clean_up(None, at(now)).unwrap();
            fixture.manager.store.feed(&feed).unwrap().unwrap().oldest()
        });
        assert_eq!(oldest, [Some(1), Some(2)]);
    });
}
