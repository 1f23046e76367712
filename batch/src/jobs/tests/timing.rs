//! What submitting and publishing take on each database.

use std::time::{Duration, Instant};

use super::fixture::*;

/// Jobs that have ended, each with a bundle's number.
fn fill(fixture: &Fixture, range: std::ops::Range<u32>) {
    let (first, last) = (range.start, range.end - 1);
    fixture.place.query(&format!(
        "INSERT INTO jobs (client, id, feed, fingerprint, arrived, priority, exclusive, bytes, claims, claim_bytes, hashes,
            rows, cells, hints, ended, outcome, sequence, first_claim)
        WITH RECURSIVE numbers (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
        SELECT 'me', 'old-' || n, 'old', checksum, n, 1, 0, 0, 0, 0, 0, 0, 0, 0, n, 'done', n, 0 FROM numbers, access RETURNING 0"
    ));
}

/// Submits some jobs and publishes them as one bundle. Returns the median time to submit, and the time to publish.
fn time_bundle(fixture: &Fixture, ids: impl Iterator<Item = String>) -> [Duration; 2] {
    let submitting = ids.map(|id| {
        let (spec, part, started) = (job(&id, "feed"), checks(1), Instant::now());
        fixture.upload(spec, u64::MAX, part, 0).unwrap();
        started.elapsed()
    });
    let submitting = median(submitting.collect());
    let (bundle, message, started) = (fixture.seal(1).unwrap(), vec![7; 140_000], Instant::now());
    assert!(fixture.manager.publish(&bundle.members, &message, at(2)).unwrap().is_some());
    let publishing = started.elapsed();
    fixture.finish_unproved(&bundle, crate::schedule::Outcome::Abandoned, false);
    [submitting, publishing]
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The databases take turns, so that a slow spell of the machine falls on both.
fn compare(fixtures: &[Fixture; 2], stored: u32, jobs: usize) {
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..10 {
        for (fixture, times) in fixtures.iter().zip(&mut times) {
            let ids = |round| (0..jobs).map(move |index| format!("{stored}-{jobs}-{turn}-{round}-{index}"));
            times.extend((0..30).map(|round| time_bundle(fixture, ids(round))));
        }
    }
    for (step, name) in ["submit", "publish"].into_iter().enumerate() {
        let [sqlite, postgres] = times.each_ref().map(|times| median(times.iter().map(|it| it[step]).collect()));
        let ratio = postgres.div_duration_f64(sqlite);
        println!(
            "{stored} stored, {jobs} a bundle, {name}: SQLite {sqlite:.2?}, PostgreSQL {postgres:.2?}, {ratio:.2}"
        );
    }
}

#[test]
#[ignore = "it measures, and needs --release and a quiet machine"]
fn submitting_and_publishing() {
    on_postgres(|on_postgres| {
        on_sqlite(|on_sqlite| {
            let fixtures = [on_sqlite(LIMITS, &[]), on_postgres(LIMITS, &[])];
            for stored in [0..10_000, 10_000..100_000] {
                fixtures.iter().for_each(|fixture| fill(fixture, stored.clone()));
                [1, 16].into_iter().for_each(|jobs| compare(&fixtures, stored.end, jobs));
            }
        });
    });
}
