//! Data directories and databases that releases wrote. None of them is ever made anew.
#![cfg(unix)]

mod support;

use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use proofhouse_proto::v1::JobState;
use sha2::{Digest, Sha256};
use support::data::{DATABASE, is_private};
use support::jobs::{audit, service, watch_until};
use support::postgres::Postgres;
use support::{Folder, Server};
use tempfile::TempDir;

/// The SHA-256 of each feed's first bundle, as the release itself served it.
type Bundles = [(&'static str, &'static str); 2];
const VERSION_2_BUNDLES: Bundles = [
    ("shard-0", "3539729452741a07ee8ee9cef36c0eb38ea915365d219a653e3aa365af7534cb"),
    ("shard-1", "4ef0e4695271983b3ce7e5d7163988005f104ca3d4a211187c85360de393f582"),
];
const VERSION_6_BUNDLES: Bundles = [
    ("shard-0", "7c04826917aa8af1ef0e736c30fc591562e9978c890d6048972ec1d410ba60c6"),
    ("shard-1", "3bb6bfaae1c53a3d5a877f513300e96c798b0438c00f89e526130971918048d6"),
];

/// The data of every version has the jobs that [`Folder::with_released_data`] lists.
fn assert_serves_all(folder: &Folder, options: &[&str], bundles: Bundles) {
    let server = folder.serve(options);
    let run = |command: &str| folder.run_on(&server, command);
    run("job watch waiting").ok();
    let jobs = run("job list --json").json();
    let jobs = Vec::from_iter(jobs.iter().map(|job| format!("{} {} {}", job["job_id"], job["state"], job["sequence"])));
    let expected = "cancelled cancelled null, waiting done 2, false done null, second done 1, first done 1";
    assert_eq!(jobs.join(", ").replace('"', ""), expected);
    assert!(run("job show first").ok().contains("check 1: invalid"));
    assert!(run("job explain first").ok().contains("1 job of shard-0"));
    for (feed, digest) in bundles {
        run(&format!("feed follow {feed} --out {feed} --once")).ok();
        assert_eq!(hex::encode(Sha256::digest(folder.read(&format!("{feed}/1.bundle")))), digest);
    }
    folder.run("verify shard-0/2.bundle --claims waiting.jsonl").ok();
    run("prove first.jsonl --out again --feed shard-0 --job-id first").fails(1, "2 of 3 checks");
    assert!(folder.read("again") == folder.read("shard-0/1.bundle"));
}

fn assert_whole(folder: &Folder) {
    assert_serves_all(folder, &[], VERSION_2_BUNDLES);
    folder.run("backup --data-dir data --out checked").ok();
}

fn version(folder: &Folder) -> u32 {
    folder.database().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_version_1_data_directory_keeps_its_bundle_and_finishes_its_job() {
    let data = TempDir::new().unwrap();
    std::fs::write(data.path().join(DATABASE), include_bytes!("stored/version-1.sqlite")).unwrap();
    let server = Server::start(&["--data-dir", data.path().to_str().unwrap()]);
    let mut service = service(&server);
    for (id, sequence) in [("proved", 1), ("waiting", 2)] {
        assert_eq!(watch_until(&mut service, id, JobState::Done).await.sequence, Some(sequence));
    }
    assert_eq!(audit(&mut service, &[]).await, 2);
}

#[test]
fn a_version_2_data_directory_opens_whole_and_becomes_private() {
    let folder = Folder::with_released_data();
    assert_whole(&folder);
    assert!(is_private(&folder.path("data").join(DATABASE)));
}

#[test]
fn a_version_6_data_directory_opens_whole() {
    let folder = Folder::with_released_data();
    std::fs::remove_file(folder.path("data/proofhouse.sqlite-wal")).unwrap();
    folder.write(&format!("data/{DATABASE}"), include_bytes!("stored/version-6.sqlite"));
    assert_serves_all(&folder, &[], VERSION_6_BUNDLES);
    folder.run("backup --data-dir data --out checked").ok();
}

#[test]
fn a_version_6_database_in_postgresql_opens_whole() {
    let (Some(postgres), folder) = (Postgres::start(), Folder::with_released_data()) else { return };
    postgres.query(&format!("\\i '{}/tests/stored/version-6.postgres.sql'", env!("CARGO_MANIFEST_DIR")));
    assert_serves_all(&folder, &["--database", &postgres.url()], VERSION_6_BUNDLES);
}

#[test]
fn a_backup_before_the_upgrade_keeps_its_version_and_opens_whole() {
    let folder = Folder::with_released_data();
    std::fs::rename(folder.path("data"), folder.path("old")).unwrap();
    folder.run("backup --data-dir old --out data").ok();
    assert_eq!(version(&folder), 2);
    assert_whole(&folder);
}

/// A limit on the size of files kills the process at the very write that passes it, in mid-page as a rule.
#[test]
fn an_upgrade_that_is_killed_loses_nothing() {
    let (taken, mut versions) = (TcpListener::bind("127.0.0.1:0").unwrap(), Vec::new());
    for blocks in (1..).step_by(95) {
        let folder = Folder::with_released_data();
        // Closing it folds the log in, so that the upgrade's own log starts from nothing.
        assert_eq!(version(&folder), 2);
        let script = format!(r#"ulimit -c 0 && ulimit -f {blocks} && exec "$0" serve --data-dir data --listen "$1""#);
        let arguments = ["-c", &script, env!("CARGO_BIN_EXE_proofhouse"), &taken.local_addr().unwrap().to_string()];
        if Command::new("sh").args(arguments).current_dir(&folder.0).output().unwrap().status.signal().is_none() {
            break;
        }
        let query = "PRAGMA user_version";
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let untouched = rusqlite::Connection::open_with_flags(folder.path("data").join(DATABASE), flags).unwrap();
        versions.push(untouched.query_one(query, [], |row| row.get::<_, u32>(0)).unwrap());
        drop(untouched);
        assert_whole(&folder);
    }
    versions.dedup();
    assert_eq!(versions, [2, 3, 6], "each stage was to be killed");
}

#[test]
fn damage_from_before_the_upgrade_is_not_given_a_good_checksum() {
    let folder = Folder::with_released_data();
    let message: Vec<u8> = folder
        .database()
        .query_one("SELECT message FROM bundles WHERE feed = 'shard-1'", [], |row| row.get(0))
        .unwrap();
    folder.flip(&message[message.len() - 16..]);
    // The value of the waiting job's one chain.
    folder.flip(&[5; 32]);
    let server = folder.serve(&[]);
    folder.run_on(&server, "job watch waiting").fails(2, "checks is damaged");
    folder.run_on(&server, "feed get shard-1 --out bundle").fails(2, "bundle 1 of feed shard-1 is damaged");
    folder.run_on(&server, "feed get shard-0 --out bundle").ok();
}

#[test]
fn data_that_had_clients_stays_closed() {
    let folder = Folder::with_released_data();
    folder.database().execute("UPDATE jobs SET client = 'validator' WHERE id = 'first'", []).unwrap();
    folder.run_on(&folder.serve(&[]), "job list").fails(2, "Unauthenticated");
}
