//! Two servers on one PostgreSQL, as real processes.

mod support;

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use proofhouse_bench::Workload;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Client, ClientOptions, Connection, Servers, Token};
use proofhouse_verifier::{Check, Verdict};
use rand::prelude::*;
use support::jobs::{audit, job, service, watch_until};
use support::nats::{NatsCluster, worker};
use support::postgres::Postgres;
use support::{Folder, Server, free_ports, signal, unless_missing};
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(120);

fn servers_at(urls: &str) -> Servers {
    Servers::new(Servers::endpoints(urls).unwrap().iter().map(|endpoint| Token::default().on(endpoint.connect_lazy())))
}

fn urls(servers: &[Server; 2]) -> String {
    format!("{},{}", servers[0].address, servers[1].address)
}

async fn submit(servers: &Servers, request: &v1::SubmitJobRequest) {
    let submit = |connection: Connection| async { connection.prove_service().submit_job(request.clone()).await };
    servers.persist(PATIENCE, |_| (), submit).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_feed_goes_on_when_its_server_is_killed_or_frozen() {
    let Some(postgres) = Postgres::start() else { return };
    let (mut workload, url) = (Workload::new(1), postgres.url());
    for fault in ["KILL", "STOP"] {
        let servers = [(); 2].map(|()| Server::start(&["--database", &url, "--threads", "1"]));
        let both = servers_at(&urls(&servers));
        let mut feed =
            both.subscribe(v1::SubscribeRequest { feed: fault.into(), ..Default::default() }, PATIENCE, |_| ());
        let mut job = |id: &str, steps| v1::SubmitJobRequest {
            feed: fault.into(),
            ..job(&format!("{fault}-{id}"), &[workload.chain(steps)])
        };
        submit(&both, &job("before", 1)).await;
        assert_eq!(feed.next().await.unwrap().sequence, 1);

        submit(&both, &job("during", 1 << 17)).await;
        watch_until(&mut service(&servers[0]), &format!("{fault}-during"), JobState::Proving).await;
        signal(&servers[0].process, fault);
        let failed = Instant::now();
        let (verdicts, check) =
            (Client::new(&urls(&servers), ClientOptions::default()).unwrap(), Workload::new(2).chain(9));
        let (verdict, bundle) = tokio::join!(verdicts.verify(&check), timeout(PATIENCE, feed.next()));
        println!("after {fault}, the other server published in {:.1?}", failed.elapsed());
        assert_eq!((verdict, bundle.unwrap().unwrap().sequence), (Verdict::Valid, 2));

        if fault == "STOP" {
            signal(&servers[0].process, "CONT");
            service(&servers[0]).submit_job(job("after", 1)).await.unwrap();
            assert_eq!(watch_until(&mut service(&servers[0]), "STOP-after", JobState::Done).await.sequence, Some(3));
            assert!(!servers[0].get("/metrics").body.contains("proofhouse_proved_claims_total 2"));
        }
    }
    assert_eq!(postgres.query("SELECT count(*) FROM proofhouse.bundles"), "5");
}

/// PROOFHOUSE_FAULTS sets how many, and PROOFHOUSE_SEED which.
#[tokio::test(flavor = "multi_thread")]
async fn no_fault_loses_a_job_or_forks_a_feed() {
    let [faults, seed] = [("PROOFHOUSE_FAULTS", 12), ("PROOFHOUSE_SEED", 1)]
        .map(|(name, usual)| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap()));
    let Some(mut postgres) = Postgres::start() else { return };
    let Some(mut nats) = unless_missing("nats-server", NatsCluster::start()) else { return };
    let (database, nats_url) = (postgres.url(), nats.url());
    let start =
        |address: &str| Server::at(address, &["--database", &database, "--nats", &nats_url, "--no-local-proving"]);
    let addresses = free_ports::<2>().map(|port| format!("127.0.0.1:{port}"));
    let (mut servers, mut workers) =
        (addresses.each_ref().map(|address| Some(start(address))), [(); 2].map(|()| worker(&nats_url)));
    let orders = [0, 1].map(|first| servers_at(&format!("{},{}", addresses[first], addresses[1 - first])));
    let subscribers = orders.clone().map(|servers| {
        let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
        let mut feed = servers.subscribe(v1::SubscribeRequest::default(), PATIENCE, |_| ());
        tokio::spawn(async move { while sender.send(feed.next().await).is_ok() {} });
        receiver
    });

    let (mut rng, mut workload, mut jobs) =
        (StdRng::seed_from_u64(seed), Workload::new(seed), Vec::<(String, Check)>::new());
    let mut kinds = [0, 1, 2, 3, 4, 5];
    for round in 0..faults as usize {
        if round % kinds.len() == 0 {
            kinds.shuffle(&mut rng);
        }
        let (which, node, kind) = (rng.random_range(0..2), rng.random_range(0..3), kinds[round % kinds.len()]);
        // The longest freeze outlasts a lease.
        let [delay, frozen] =
            [rng.random_range(0..200), *[300, 1500, 6000].choose(&mut rng).unwrap()].map(Duration::from_millis);
        let new = [0, 1, 2].map(|index| (format!("{round}-{index}"), workload.chain(1 << rng.random_range(0..14))));
        let (through, sent) = (orders[rng.random_range(0..2)].clone(), new.clone());
        let submitted = tokio::spawn(async move {
            for (id, check) in sent {
                submit(&through, &job(&id, &[check])).await;
                sleep(Duration::from_millis(60)).await;
            }
        });
        sleep(delay).await;
        let freeze = |process| {
            signal(process, "STOP");
            std::thread::sleep(frozen);
            signal(process, "CONT");
        };
        match kind {
            0 => {
                servers[which] = None;
                servers[which] = Some(block_in_place(|| start(&addresses[which])));
            }
            1 => block_in_place(|| freeze(&servers[which].as_ref().unwrap().process)),
            2 => workers[which] = worker(&nats_url),
            3 => block_in_place(|| freeze(&workers[which])),
            4 => block_in_place(|| postgres.restart(&[])),
            _ => block_in_place(|| nats.restart(node)).unwrap(),
        }
        submitted.await.unwrap();
        jobs.extend(new);
    }

    for server in servers.iter().flatten() {
        block_in_place(|| server.get_until("/readyz", "ready\n"));
        assert_eq!(audit(&mut service(server), &jobs).await, jobs.len());
    }
    let stored = postgres.query("SELECT sequence, encode(id, 'hex') FROM proofhouse.bundles");
    let stored: HashMap<_, _> = stored.lines().map(|line| line.split_once('|').unwrap()).collect();
    for mut bundles in subscribers {
        for sequence in 1..=stored.len() as u64 {
            let bundle = timeout(PATIENCE, bundles.recv()).await.unwrap().unwrap().unwrap();
            assert_eq!((bundle.sequence, &*hex::encode(bundle.bundle_id)), (sequence, stored[&*sequence.to_string()]));
        }
    }
    println!("{faults} faults, {} jobs, {} bundles", jobs.len(), stored.len());
}

#[test]
fn a_data_directory_is_migrated_and_commands_take_several_servers() {
    let (Some(mut postgres), folder) = (Postgres::start(), Folder::new()) else { return };
    let check = v1::Check::from(&Workload::new(3).chain(5));
    folder.write("checks", serde_json::to_string(&check).unwrap());
    let old = folder.serve(&[]);
    folder.run(&format!("prove checks --out first --job-id first --server {}", old.address)).ok();
    folder.run(&format!("feed follow default --once --out feed --server {}", old.address)).ok();
    let migrate = format!("migrate --data-dir data --database {}", postgres.url());
    folder.run(&migrate).fails(2, "another server is using it");
    let gone = old.address.clone();
    old.stop();
    assert!(folder.run(&migrate).ok().contains("1 jobs and 1 bundles"));

    let new = folder.serve(&["--database", &postgres.url()]);
    let both = format!("--server {gone},{}", new.address);
    for command in ["check checks", "prove checks --out second", "job show first", "data-root checks"] {
        folder.run(&format!("{command} {both}")).ok();
    }
    assert!(folder.run(&format!("feed follow default --once --out feed {both}")).ok().contains("2.bundle"));

    postgres.crash();
    assert_eq!(new.get_until("/readyz", "the database cannot be reached").status, 503);
    folder.run(&format!("check checks {both}")).ok();
    postgres.restart(&[]);
    assert_eq!(new.get_until("/readyz", "ready\n").status, 200);
    new.stop();
}

#[test]
fn tls_is_verified_and_is_needed_off_this_machine() {
    let (Some(mut postgres), folder, other) = (Postgres::start(), Folder::new(), Folder::new()) else { return };
    [&folder, &other].iter().for_each(|folder| _ = folder.run("grant any --hosts localhost --config made.toml").ok());
    let home = postgres.folder.path().to_owned();
    for (name, content) in [
        ("server.crt", folder.read("made.crt")),
        ("server.key", folder.read("made.key")),
        ("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256".into()),
    ] {
        let path = home.join("data").join(name);
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        postgres.give(&path);
    }
    postgres.query("CREATE USER prover PASSWORD 'hunter2'; GRANT CREATE ON DATABASE postgres TO prover");
    let [port] = free_ports();
    postgres.restart(&["-c", "ssl=on", "-c", "listen_addresses=127.0.0.1", "-p", &port]);
    folder.write("password", "hunter2\n");
    folder.write("other.crt", other.read("made.crt"));
    let url = format!("postgres://prover@localhost:{port}/postgres?sslmode=verify-full");
    folder.serve(&["--database", &url, "--database-ca", "made.crt", "--database-password-file", "password"]).stop();

    let serve = |options: &str| folder.run(&format!("serve --listen 127.0.0.1:0 --database {options}"));
    serve(&format!("{url} --database-ca other.crt --database-password-file password")).fails(2, "certificate");
    // This is refused before any connection is tried.
    let refused = serve("postgres://prover:hunter2@database.invalid/postgres?sslmode=disable");
    assert!(refused.err.contains("turns off TLS") && !refused.err.contains("hunter2"), "{refused:?}");
}
