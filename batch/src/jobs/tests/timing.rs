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

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

#[test]
#[ignore = "it measures, and needs --release and a quiet machine"]
fn submitting_and_publishing() {
    on_both(|new| {
        let (fixture, message) = (new(LIMITS, &[]), vec![7; 140_000]);
        for stored in [0..10_000, 10_000..100_000] {
            fill(&fixture, stored.clone());
            for jobs in [1, 16] {
                let (mut submitting, mut publishing) = (Vec::new(), Vec::new());
                for round in 0..200 {
                    for index in 0..jobs {
                        let (spec, part) = (job(&format!("{}-{jobs}-{round}-{index}", stored.end), "feed"), checks(1));
                        let started = Instant::now();
                        fixture.upload(spec, u64::MAX, part, 0).unwrap();
                        submitting.push(started.elapsed());
                    }
                    let (bundle, started) = (fixture.seal(1).unwrap(), Instant::now());
                    assert!(fixture.manager.publish(&bundle.members, &message, at(2)).unwrap().is_some());
                    publishing.push(started.elapsed());
                    fixture.finish_unproved(&bundle, crate::schedule::Outcome::Abandoned, false);
                }
                let database = if fixture.manager.store.is_shared() { "PostgreSQL" } else { "SQLite" };
                let [submit, publish] = [submitting, publishing].map(median);
                println!("{database}, {} stored: {submit:.2?} to submit, {publish:.2?} to publish {jobs}", stored.end);
            }
        }
    });
}
