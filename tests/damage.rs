//! Damage to what a server has stored is an error that names it, and spoils nothing else.

mod support;

use std::time::SystemTime;

use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use rusqlite::types::Value;
use support::Folder;
use support::data::DATABASE;
use support::jobs::{job, service, watch_until};
use tonic::Code;

/// A stopped server's data: jobs `a` and `b`, each proved on a feed of its own name, and `late`, which has expired and
/// still has its checks.
async fn stored() -> Folder {
    let (folder, mut workload) = (Folder::new(), Workload::new(1));
    let server = folder.serve(&[]);
    let mut service = service(&server);
    for id in ["a", "b"] {
        service.submit_job(v1::SubmitJobRequest { feed: id.into(), ..job(id, &[workload.chain(3)]) }).await.unwrap();
        watch_until(&mut service, id, JobState::Done).await;
    }
    let deadline = Some(SystemTime::UNIX_EPOCH.into());
    service.submit_job(v1::SubmitJobRequest { deadline, ..job("late", &[workload.chain(3)]) }).await.unwrap();
    drop(server);
    // Closing it folds the log in.
    folder.database().execute_batch("SELECT * FROM feeds").unwrap();
    folder
}

fn change(folder: &Folder, statement: &str) -> Folder {
    let copy = folder.with_its_database();
    assert_eq!(copy.database().execute(statement, []).unwrap(), 1, "{statement}");
    copy
}

#[tokio::test]
async fn damaged_checks_fail_their_job_and_give_no_verdict() {
    let intact = stored().await;
    let query = "SELECT checks FROM parts JOIN jobs USING (evidence)";
    let checks: Vec<u8> = intact.database().query_one(query, [], |row| row.get(0)).unwrap();
    let [in_a_value, in_the_framing] = [&checks[20..], &checks[..]].map(|from| {
        let copy = intact.with_its_database();
        copy.flip(from);
        copy
    });
    let lost = change(&intact, "DELETE FROM parts WHERE evidence IN (SELECT evidence FROM jobs)");
    for folder in [in_a_value, in_the_framing, lost] {
        let server = folder.serve(&[]);
        folder.run_on(&server, "job retry late").ok();
        let ended = folder.run_on(&server, "job watch late");
        assert!(!ended.out.contains("check 0"), "{ended:?}");
        ended.fails(2, "checks is damaged");
        folder.run("backup --data-dir data --out copy").fails(2, "checks of job late of client local is damaged");
    }
}

#[tokio::test]
async fn a_damaged_bundle_is_never_served() {
    let intact = stored().await;
    let message: Vec<u8> =
        intact.database().query_one("SELECT message FROM bundles WHERE feed = 'a'", [], |row| row.get(0)).unwrap();
    let flipped = intact.with_its_database();
    flipped.flip(&message[20..52]);
    let renamed = change(&intact, "UPDATE bundles SET id = zeroblob(16) WHERE feed = 'a'");
    for folder in [flipped, renamed, change(&intact, "DELETE FROM bundles WHERE feed = 'a'")] {
        let server = folder.serve(&[]);
        let mut service = service(&server);
        let fetched = service.get_bundle(v1::GetBundleRequest { feed: "a".into(), sequence: 1 }).await.map(drop);
        let feed = service.subscribe(v1::SubscribeRequest { feed: "a".into(), ..Default::default() }).await;
        for refusal in [fetched, feed.unwrap().into_inner().message().await.map(drop)].map(Result::unwrap_err) {
            assert_eq!(refusal.code(), Code::DataLoss);
            assert!(refusal.message().contains("bundle 1 of feed a is damaged"), "{refusal}");
        }
        folder.run_on(&server, "feed get b --out bundle").ok();
    }
}

#[tokio::test]
async fn a_damaged_record_is_named_and_the_rest_is_served() {
    let intact = stored().await;
    for (statement, command, named) in [
        ("UPDATE jobs SET first_claim = 1 WHERE id = 'a'", "job show a", "the record of job a of client local"),
        ("UPDATE jobs SET ended = NULL WHERE id = 'a'", "job show a", "the record of job a of client local"),
        ("UPDATE verdicts SET verdicts = x'010100' WHERE attempt = 1", "job show a", "the list of verdicts of job a"),
        ("DELETE FROM verdicts WHERE attempt = 1", "job show a", "the list of verdicts of job a"),
        ("DELETE FROM decisions WHERE number = 1", "job explain a", "the decision on job a"),
        ("UPDATE feeds SET latest = 3 WHERE name = 'a'", "feed get a --out bundle", "the record of feed a"),
        ("UPDATE feeds SET latest = 3 WHERE name = 'a'", "prove checks --out bundle --feed a", "the record of feed a"),
    ] {
        let folder = change(&intact, statement);
        folder.write("checks", serde_json::to_string(&v1::Check::from(&Workload::new(2).chain(3))).unwrap());
        let server = folder.serve(&[]);
        let run = |command| folder.run_on(&server, command);
        run(command).fails(2, &format!("DataLoss: the server's database cannot be used: {named}"));
        let listed = run("job list").ok();
        assert!(listed.lines().count() == 4 && listed.contains("is damaged") == statement.contains("jobs"), "{listed}");
        run("prove checks --out bundle --feed b").ok();
    }
}

#[tokio::test]
async fn a_backup_finds_a_change_in_any_column() {
    let intact = stored().await;
    intact.run("backup --data-dir data --out copy").ok();
    // A piece is verified when it is used, and proved again if it is damaged. A wrong forecast is corrected by the next job.
    // Only PostgreSQL has rows for servers and leases.
    let query = "SELECT tables.name, columns.name, columns.type FROM sqlite_schema tables, pragma_table_info(tables.name) columns
        WHERE tables.type = 'table' AND tables.name NOT IN ('sqlite_sequence', 'pieces', 'forecasts', 'servers', 'leases')";
    let columns: Vec<(String, String, String)> =
        intact.database().prepare(query).unwrap().query_map([], |row| row.try_into()).unwrap().flatten().collect();
    assert!(columns.len() > 50);
    for (table, column, kind) in columns {
        let (folder, last) = (intact.with_its_database(), format!("rowid = (SELECT max(rowid) FROM {table})"));
        let database = folder.database();
        let flip = |mut bytes: Vec<u8>| (bytes[0] ^= 1, bytes).1;
        let value =
            match database.query_one(&format!("SELECT {column} FROM {table} WHERE {last}"), [], |row| row.get(0)) {
                Ok(Value::Integer(number)) => Value::Integer(number ^ 64),
                Ok(Value::Text(text)) => Value::Text(String::from_utf8(flip(text.into())).unwrap()),
                Ok(Value::Blob(blob)) => Value::Blob(flip(blob)),
                _ if kind == "BLOB" => Value::Blob(Vec::new()),
                _ => Value::Integer(0),
            };
        database.pragma_update(None, "foreign_keys", false).unwrap();
        database.execute(&format!("UPDATE {table} SET {column} = ? WHERE {last}"), [value]).unwrap();
        let ran = folder.run("backup --data-dir data --out copy");
        assert!(ran.status == 2 && ran.out.contains("is damaged"), "{table}.{column}: {ran:?}");
    }
}

#[tokio::test]
async fn a_database_that_could_hide_a_job_or_is_not_all_there_is_refused() {
    let intact = stored().await;
    let (file, path) = (intact.read(&format!("data/{DATABASE}")), format!("data/{DATABASE}"));
    let query = "SELECT 4096 * rootpage FROM sqlite_schema WHERE name = 'sqlite_autoindex_jobs_1'";
    let index_end: usize = intact.database().query_one(query, [], |row| row.get(0)).unwrap();
    let mut with_a_bad_index = file.clone();
    with_a_bad_index[index_end - 1] ^= 4;
    for (content, cause) in [
        (&with_a_bad_index[..], "proofhouse.sqlite is damaged"),
        (&file[..file.len() / 2], "proofhouse.sqlite is damaged"),
        (&file[1..], "proofhouse.sqlite is damaged"),
        (&[], "has no tables"),
        (include_bytes!("stored/version-2/proofhouse.sqlite"), "copied without its -wal file"),
    ] {
        let folder = intact.with_its_database();
        folder.write(&path, content);
        folder.open_data().fails(2, cause);
    }
    let folder = Folder::with_released_data();
    std::fs::remove_file(folder.path(&path)).unwrap();
    folder.open_data().fails(2, "though its -wal file is");
}
