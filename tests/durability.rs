//! What a server has acknowledged outlives it.

mod support;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use support::data::DATABASE;
use support::jobs::{audit, job, service, watch_until};
use support::{Folder, Server, unless_missing};
use tempfile::TempDir;
use tokio::time::sleep;

#[tokio::test]
async fn every_acknowledged_job_is_in_one_bundle_whenever_the_server_is_killed() {
    let rounds = std::env::var("PROOFHOUSE_KILLS").map_or(8, |rounds| rounds.parse().unwrap());
    let (data, mut random, mut workload) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1), Workload::new(1));
    let (options, mut jobs) = (["--data-dir", data.path().to_str().unwrap()], Vec::new());
    for round in 0..rounds {
        let server = Server::start(&options);
        let mut service = service(&server);
        let load = async {
            for number in 0.. {
                let (id, check) = (format!("{round}-{number}"), workload.chain(20));
                service.submit_job(job(&id, std::slice::from_ref(&check))).await.unwrap();
                jobs.push((id, check));
                sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            () = load => {}
            () = sleep(Duration::from_millis(random.random_range(0..400))) => drop(server),
        }
    }
    let server = Server::start(&options);
    // In each round, one job may have been stored and not acknowledged.
    let claims = audit(&mut service(&server), &jobs).await;
    assert!(!jobs.is_empty() && (jobs.len()..=jobs.len() + rounds).contains(&claims));
    println!("{} jobs over {rounds} kills", jobs.len());
}

#[tokio::test]
async fn sigterm_stops_a_server_in_mid_proof_and_the_next_takes_the_job_up() {
    let (data, jobs) = (TempDir::new().unwrap(), [("long".to_owned(), Workload::new(2).chain(1 << 14))]);
    let options = ["--data-dir", data.path().to_str().unwrap()];
    let server = Server::start(&options);
    service(&server).submit_job(job("long", &[jobs[0].1.clone()])).await.unwrap();
    watch_until(&mut service(&server), "long", JobState::Proving).await;
    tokio::task::spawn_blocking(move || server.stop()).await.unwrap();
    let server = Server::start(&options);
    assert_eq!(audit(&mut service(&server), &jobs).await, 1);
}

fn files(folder: &Path) -> Vec<std::fs::DirEntry> {
    folder.read_dir().unwrap().flatten().collect()
}

async fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never came about");
        sleep(Duration::from_millis(50)).await;
    }
}

/// Gives a database free pages, as retention does.
fn add_free_pages(folder: &Folder, mebibytes: u32) {
    let database = folder.database();
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE pruned (bytes)").unwrap();
    (0..mebibytes).for_each(|_| database.execute_batch("INSERT INTO pruned VALUES (zeroblob(1 << 20))").unwrap());
    database.execute_batch("DROP TABLE pruned; PRAGMA journal_mode = WAL").unwrap();
}

#[tokio::test]
async fn after_a_stop_the_database_is_one_file_that_stands_alone() {
    let (folder, mut workload) = (Folder::new(), Workload::new(3));
    let (server, jobs) = (folder.serve(&[]), [("done", 10), ("under-way", 1 << 14)]);
    let jobs = jobs.map(|(id, steps)| (id.to_owned(), workload.chain(steps)));
    for ((id, check), state) in jobs.iter().zip([JobState::Done, JobState::Proving]) {
        service(&server).submit_job(job(id, std::slice::from_ref(check))).await.unwrap();
        watch_until(&mut service(&server), id, state).await;
    }
    tokio::task::spawn_blocking(move || server.stop()).await.unwrap();
    let copy = folder.with_its_database();
    let restored = copy.serve(&[]);
    assert_eq!(audit(&mut service(&restored), &jobs).await, 2);
    assert_eq!(files(&folder.path("data")).len(), 2, "only the lock is beside it");
}

#[tokio::test]
async fn a_backup_under_load_has_every_job_that_was_acknowledged_before_it() {
    let (folder, mut workload, mut jobs) = (Folder::new(), Workload::new(4), Vec::new());
    let server = folder.serve(&[]);
    let mut submit = async |jobs: &mut Vec<_>| {
        let (id, check) = (jobs.len().to_string(), workload.chain(20));
        service(&server).submit_job(job(&id, std::slice::from_ref(&check))).await.unwrap();
        jobs.push((id, check));
    };
    while jobs.len() < 20 {
        submit(&mut jobs).await;
    }
    folder.write("proofhouse.toml", "data-dir = 'data'");
    let backup = tokio::task::spawn_blocking(move || (folder.run("backup --out file:copies/first").ok(), folder).1);
    while !backup.is_finished() {
        submit(&mut jobs).await;
    }
    let folder = backup.await.unwrap();
    let restored = Server::start(&["--data-dir", folder.path("file:copies/first").to_str().unwrap()]);
    audit(&mut service(&restored), &jobs[..20]).await;
    assert_eq!(audit(&mut service(&server), &jobs).await, jobs.len());
}

#[test]
fn a_backup_replaces_nothing_and_never_passes_for_an_empty_server() {
    let folder = Folder::with_released_data();
    folder.run("backup --data-dir data --out data").fails(2, "never overwritten");
    folder.run("backup --data-dir mistyped --out copy").fails(2, "is not there");
    assert!(!folder.path("mistyped").exists() && !folder.path("copy").exists());

    // The limit on the size of files kills it in mid-copy.
    std::fs::rename(folder.path("data"), folder.path("old")).unwrap();
    let script = r#"ulimit -c 0 && ulimit -f 128 && exec "$0" backup --data-dir old --out data"#;
    let killed =
        Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_proofhouse")]).current_dir(&folder.0).output();
    assert_eq!(killed.unwrap().status.code(), None);
    folder.open_data().fails(2, "did not finish");
    assert!(folder.run("backup --data-dir old --out data").ok().contains("5 jobs and 2 bundles"));
}

#[tokio::test]
async fn the_room_of_deleted_rows_is_given_back() {
    let (new, released) = (Folder::new(), Folder::with_released_data());
    add_free_pages(&released, 8);
    for folder in [new, released] {
        let server = folder.serve(&[]);
        // Its one check is refused, so the job ends and its evidence is deleted.
        let claim = Some(v1::ChainClaim { head: vec![1; 8 << 20], ..Default::default() });
        let check = v1::Check { kind: Some(v1::check::Kind::Chain(v1::ChainCheck { claim }.into())) };
        service(&server).submit_job(v1::SubmitJobRequest { checks: vec![check], ..job("large", &[]) }).await.unwrap();
        let bytes = || files(&folder.path("data")).iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum::<u64>();
        wait_until(|| bytes() < 1 << 20).await;
    }
}

/// The disk is a tmpfs in a namespace of the server's own. At first it has no room for a rewrite of the database.
#[tokio::test]
async fn free_pages_count_as_room_until_they_can_be_given_back() {
    let folder = Folder::with_released_data();
    let on_a_small_disk = |script: &str| {
        let mut command = Command::new("unshare");
        let script = format!("mount -t tmpfs -o size=288m none disk && {script}");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_proofhouse")]);
        command.current_dir(&folder.0);
        command
    };
    std::fs::create_dir(folder.path("disk")).unwrap();
    let mounted = on_a_small_disk("true").status();
    let mounted = mounted.and_then(|it| it.success().then_some(()).ok_or(std::io::ErrorKind::PermissionDenied.into()));
    let Some(()) = unless_missing("unshare with a tmpfs", mounted) else { return };

    folder.database().execute_batch("CREATE TABLE kept AS SELECT zeroblob(8 << 20)").unwrap();
    add_free_pages(&folder, 256);
    let script = r#"mv data disk && head -c 16M /dev/zero > disk/other && exec "$0" "$@""#;
    let server =
        Server::run(on_a_small_disk(script).args(["serve", "--listen", "127.0.0.1:0", "--data-dir", "disk/data"]));
    let disk = Path::new("/proc").join(server.process.0.id().to_string()).join("cwd/disk");
    let is_large = || disk.join("data").join(DATABASE).metadata().unwrap().len() > 16 << 20;

    let jobs = [("new".to_owned(), Workload::new(5).chain(10))];
    service(&server).submit_job(job("new", &[jobs[0].1.clone()])).await.unwrap();
    audit(&mut service(&server), &jobs).await;
    assert!(is_large() && server.get("/readyz").status == 200);

    std::fs::remove_file(disk.join("other")).unwrap();
    wait_until(|| !is_large()).await;
}
