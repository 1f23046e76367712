//! The board's rules, on a clock that the tests hold.

use std::time::{Duration, SystemTime};

use proofhouse_bench::Workload;
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, RefusalKind};

use super::board::{Board, Member};
use super::{JobError, Name, Published, State, Submission};
use crate::Limits;

const LIMITS: Limits = Limits::for_memory(1 << 32);

fn prover() -> Prover {
    Prover::new(Backend::detect(), 1 << 31)
}

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn name(name: &str) -> Name {
    Name::parse("name", name).unwrap()
}

/// Two valid checks of ten hashes, and a malformed one between them.
fn job(id: &str, feed: &str) -> Submission {
    let mut workload = Workload::new(id.bytes().map(u64::from).sum());
    let checks = vec![Ok(workload.chain(10)), Err(RefusalKind::Malformed.because("")), Ok(workload.walk(10))];
    let (id, feed) = (name(id), name(feed));
    Submission {
        id,
        feed,
        checks,
        fingerprint: [0; 32],
        claim_bytes: 1000,
        deadline: None,
        priority: 1,
        exclusive: false,
    }
}

fn board_with(limits: Limits, jobs: impl IntoIterator<Item = Submission>) -> Board {
    let mut board = Board::new(limits, prover());
    jobs.into_iter().for_each(|job| submit(&mut board, job));
    board
}

fn submit(board: &mut Board, job: Submission) {
    board.submit(job, at(0)).unwrap();
    while let Some((attempt, checks)) = board.take_unjudged() {
        let verdicts = checks
            .iter()
            .cloned()
            .map(|check| check.map_or_else(|verdict| verdict, |(check, _)| check.judge_plainly()));
        board.judged(attempt, Ok(verdicts.collect()));
    }
}

fn publish(board: &mut Board, members: &[Member], took: u64) -> Option<u64> {
    let checks: Vec<&Check> = members.iter().flat_map(Member::valid_checks).collect();
    let verified = prover().prove(&checks).unwrap();
    board.publish(members, verified, Duration::from_secs(took)).map(|bundle| bundle.sequence)
}

fn state(board: &Board, id: &str) -> State {
    board.watch(&name(id)).unwrap().borrow().state.clone()
}

fn sealed(board: &mut Board, now: u64) -> Vec<u64> {
    board.seal(at(now)).unwrap_or_default().iter().map(|member| member.attempt).collect()
}

#[test]
fn jobs_of_one_feed_merge_and_each_feed_counts_its_own() {
    let exclusive = Submission { exclusive: true, ..job("d", "one") };
    let mut board = board_with(LIMITS, [job("a", "one"), job("b", "two"), job("c", "one"), exclusive]);
    while let Some(members) = board.seal(at(1)) {
        publish(&mut board, &members, 1);
    }
    let done = |sequence, first_claim| State::Done(Some(Published { sequence, first_claim }));
    assert_eq!(["a", "b", "c", "d"].map(|id| state(&board, id)), [done(1, 0), done(1, 0), done(1, 2), done(2, 0)]);
    assert_eq!(board.feed(&name("one")).unwrap()[0].verified.claims().len(), 4);
}

#[test]
fn merging_stops_short_of_each_limit() {
    let message_bytes = prover().proof_bytes(Workload::new(1).chain(60).load()).unwrap() + 3000;
    for limits in [Limits { job_hashes: 59, ..LIMITS }, Limits { message_bytes, ..LIMITS }] {
        let mut board = board_with(limits, ["a", "b", "c"].map(|id| job(id, "feed")));
        assert_eq!([sealed(&mut board, 1), sealed(&mut board, 1)], [vec![0, 1], vec![2]]);
    }
}

#[test]
fn merging_keeps_a_deadline() {
    let mut board = board_with(LIMITS, [job("timed", "feed")]);
    let members = board.seal(at(0)).unwrap();
    publish(&mut board, &members, 2068);
    submit(&mut board, Submission { deadline: Some(at(50)), ..job("a", "feed") });
    ["b", "c"].into_iter().for_each(|id| submit(&mut board, job(id, "feed")));
    assert_eq!(sealed(&mut board, 1), [1, 2]);
}

#[test]
fn priority_goes_first_but_waiting_catches_up() {
    for (now, first) in [(101, 0), (200, 1)] {
        let mut board = board_with(LIMITS, [job("old", "one")]);
        board.submit(Submission { priority: 5, ..job("urgent", "two") }, at(100)).unwrap();
        submit(&mut board, job("old", "one"));
        assert_eq!(sealed(&mut board, now), [first]);
    }
}

#[test]
fn a_job_cancelled_while_proving_is_in_no_bundle_and_its_mates_go_on() {
    let mut board = board_with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    let members = board.seal(at(1)).unwrap();
    assert_eq!(board.cancel(&name("a")).unwrap().state, State::Cancelled);
    // Submitting it again does not revive the attempt that is being proved.
    submit(&mut board, job("a", "feed"));
    assert_eq!(publish(&mut board, &members, 1), None);
    let members = board.seal(at(2)).unwrap();
    assert_eq!((publish(&mut board, &members, 1), members.len()), (Some(1), 2));
    assert!(matches!(board.cancel(&name("a")).unwrap().state, State::Done(_)));
}

#[test]
fn a_failed_bundle_is_retried_a_job_at_a_time() {
    let mut board = board_with(LIMITS, [job("a", "feed"), job("b", "feed")]);
    for _ in 0..2 {
        let members = board.seal(at(1)).unwrap();
        board.fail(&members, "fault".into());
    }
    assert_eq!([state(&board, "a"), state(&board, "b")], [State::Failed("fault".into()), State::Queued]);
}

#[test]
fn only_a_waiting_job_expires_and_it_can_be_submitted_again() {
    let due = |id, feed| Submission { deadline: Some(at(10)), ..job(id, feed) };
    let mut board = board_with(LIMITS, [due("a", "one"), due("b", "two")]);
    board.seal(at(1));
    assert_eq!([board.expire(at(9)), board.expire(at(10))], [Some(at(10)), None]);
    assert_eq!([state(&board, "a"), state(&board, "b")], [State::Proving, State::Expired]);
    assert_eq!(board.submit(due("b", "two"), at(11)).unwrap().state, State::Expired);
    assert_eq!(board.submit(job("b", "two"), at(11)).unwrap().state, State::Queued);
}

#[test]
fn an_id_names_one_job() {
    let mut board = board_with(LIMITS, [job("a", "feed")]);
    assert_eq!(board.submit(job("a", "feed"), at(1)).unwrap().verdicts.len(), 3);
    for other in [job("a", "other"), Submission { fingerprint: [1; 32], ..job("a", "feed") }] {
        assert_eq!(board.submit(other, at(1)), Err(JobError::Conflict(name("a"))));
    }
}

#[test]
fn each_limit_is_refused_by_name_and_leaves_nothing() {
    let cases = [
        (Limits { job_hashes: 19, ..LIMITS }, "max-job-hashes"),
        (Limits { job_bytes: 100, ..LIMITS }, "max-job-bytes"),
        (Limits { message_bytes: 100_000, ..LIMITS }, "max-message-bytes"),
        (Limits { waiting_job_bytes: 100, ..LIMITS }, "max-waiting-job-bytes"),
    ];
    for (limits, option) in cases {
        let mut board = Board::new(limits, prover());
        assert!(board.submit(job("a", "feed"), at(0)).unwrap_err().to_string().contains(option));
        assert!(board.watch(&name("a")).is_err() && board.feed(&name("feed")).is_none());
    }

    let mut board = Board::new(Limits { waiting_job_bytes: 10_000, ..LIMITS }, prover());
    let full = (0..).find(|id| board.submit(job(&id.to_string(), "feed"), at(0)).is_err()).unwrap().to_string();
    assert_eq!(board.submit(job(&full, "feed"), at(0)), Err(JobError::Full { allowed: 10_000 }));
    board.cancel(&name("0")).unwrap();
    board.submit(job(&full, "feed"), at(0)).unwrap();
}

#[test]
fn names_are_plain() {
    assert!(Name::parse("feed", "Shard-0/a.b_c:d").is_ok() && Name::parse("feed", &"x".repeat(128)).is_ok());
    assert!(["", "a b", "a\n", "é", &"x".repeat(129)].iter().all(|bad| Name::parse("feed", bad).is_err()));
}
