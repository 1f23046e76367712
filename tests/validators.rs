//! A validator's commands across restarts, restores and a proxy.

mod support;

use std::process::{Command, Stdio};
use std::time::Duration;

use proofhouse_bench::Workload;
use support::{Folder, Process, Server, free_ports, proofhouse, unless_missing};

fn serve_at(folder: &Folder, address: &str, data: &str) -> Server {
    Server::run(proofhouse().current_dir(&folder.0).args(["serve", "--listen", address, "--data-dir", data]))
}

/// The files `0` to `3` each have a check, and `all` has them all.
fn with_checks() -> Folder {
    let (folder, mut workload) = (Folder::new(), Workload::new(1));
    let checks = [(); 4].map(|()| workload.inclusion(8, 10));
    (0..4).for_each(|index| folder.write_checks(&index.to_string(), &checks[index..=index]));
    folder.write_checks("all", &checks);
    folder
}

#[test]
fn following_and_proving_carry_on_across_a_restart_and_a_restore() {
    let (folder, [port]) = (with_checks(), free_ports());
    let address = format!("127.0.0.1:{port}");
    let run = |command: &str| folder.run(&format!("{command} --server {address}"));
    let prove = |file: &str| run(&format!("prove {file} --out proved")).ok();
    let server = serve_at(&folder, &address, "data");
    let (_follower, mut lines) = folder.spawn(&format!("feed follow default --out feed --rejoin --server {address}"));
    prove("0");
    folder.run("backup --data-dir data --out backup").ok();

    folder.write_checks("long", &[Workload::new(2).chain(1 << 18)]);
    let (mut prover, _output) = folder.spawn(&format!("prove long --job-id long --out long.bundle --server {address}"));
    while !run("job show long").out.contains("proving") {}
    drop(server);
    let server = serve_at(&folder, &address, "data");
    assert!(prover.0.wait().unwrap().success());
    assert!(lines.nth(1).unwrap().starts_with("feed/2.bundle"));
    run("feed follow default --out other --once").ok();

    drop(server);
    let _restored = serve_at(&folder, &address, "backup");
    run("feed follow default --out other --once").fails(2, "lacks your bundles from 2 on, as after a restore");
    prove("1");
    prove("2");
    assert!(lines.next().unwrap().starts_with("feed/2.bundle") && lines.next().unwrap().starts_with("feed/3.bundle"));
    assert_eq!(folder.read("feed/replaced-1/2.bundle"), folder.read("other/2.bundle"));
    assert!(folder.run("verify feed").ok().contains("feed/replaced-1/2.bundle"));
    run("feed follow default --out other --once").fails(2, "--rejoin");
    run("feed follow default --out other --once --rejoin").ok();
    assert_eq!(folder.read("other/2.bundle"), folder.read("feed/2.bundle"));
}

#[test]
fn an_upload_that_is_cut_is_sent_again() {
    let (folder, server, mut workload) = (Folder::new(), Server::start(&[]), Workload::new(3));
    folder.write_checks("deals", &Vec::from_iter((0..200).map(|_| workload.typical_deal())));
    let (listener, address) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), server.address.clone());
    let command = format!("prove deals --out bundle --server {}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (client, most) in listener.incoming().flatten().zip([1_500_000, 2_500_000, u64::MAX]) {
            let server = std::net::TcpStream::connect(&address).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| std::io::copy(&mut &server, &mut &client));
                _ = std::io::copy(&mut std::io::Read::take(&client, most), &mut &server);
                [&client, &server].iter().for_each(|socket| _ = socket.shutdown(std::net::Shutdown::Both));
            });
        }
    });
    let ran = folder.run(&command);
    assert!(ran.err.contains("trying again") && ran.ok().contains("200 of 200 checks"));
}

#[test]
fn each_claim_is_given_the_bundle_that_covers_it() {
    let (folder, server) = (with_checks(), Server::start(&[]));
    let run = |command: &str| folder.run(&format!("{command} --server {}", server.address));
    ["2", "0"].iter().for_each(|file| _ = run(&format!("prove {file} --out proved")).ok());
    let followed = run("feed follow default --out feed --once --claims all");
    assert!(followed.out.contains("line 3: covered by feed/1.bundle\nfeed/2.bundle"), "{followed:?}");
    followed.fails(1, "line 2: unproved");
    assert_eq!(folder.run("verify feed").ok(), "feed/1.bundle: valid: 1 claims\nfeed/2.bundle: valid: 1 claims\n");

    let (mut follower, lines) =
        folder.spawn(&format!("feed follow default --out feed --claims all --server {}", server.address));
    ["1", "3"].iter().for_each(|file| _ = run(&format!("prove {file} --out proved")).ok());
    assert_eq!(lines.filter(|line| line.contains("covered by")).count(), 4);
    assert!(follower.0.wait().unwrap().success());

    folder.write("feed/3.bundle", &folder.read("feed/3.bundle")[..999]);
    let verified = folder.run("verify feed proved --claims all --json");
    let bundles = Vec::from_iter(verified.json().iter().map(|row| row["bundle"].as_str().unwrap_or("none").to_owned()));
    assert_eq!(bundles, ["feed/3.bundle", "feed/2.bundle", "none", "feed/1.bundle", "feed/4.bundle"]);
    verified.fails(2, "cut short");
}

/// With the manual's settings, or with no more than a proxy needs.
fn nginx(folder: &Folder, server: &str, is_stock: bool) -> Option<(Process, String)> {
    let manual = include_str!("../docs/api.md").split_once("```nginx\n").unwrap().1.split_once("```").unwrap().0;
    let settings = String::from_iter(
        manual
            .lines()
            .filter(|line| !is_stock || !line.contains("_size") && !line.contains("_timeout"))
            .map(|line| format!("{line}\n")),
    );
    let [port] = free_ports();
    let settings = settings.replace("127.0.0.1:7420", server).replace("127.0.0.1:8420", &format!("127.0.0.1:{port}"));
    let folders = String::from_iter(
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path {name};")),
    );
    let config = format!(
        "daemon off; master_process off; pid {port}.pid; events {{}} http {{ access_log off; {folders} {settings} }}"
    );
    folder.write(&port, config);
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-c", &port, "-p"]).arg(folder.0.path()).stderr(Stdio::null());
    let (mut process, address) = (Process(unless_missing("nginx", command.spawn())?), format!("127.0.0.1:{port}"));
    while std::net::TcpStream::connect(&address).is_err() {
        assert!(process.0.try_wait().unwrap().is_none(), "nginx did not start");
        std::thread::sleep(Duration::from_millis(20));
    }
    Some((process, address))
}

#[test]
fn calls_pass_through_nginx_and_its_errors_are_named() {
    let (folder, server, mut workload) = (Folder::new(), Server::start(&[]), Workload::new(4));
    let Some((_stock, stock)) = nginx(&folder, &server.address, true) else { return };
    let (_set, set) = nginx(&folder, &server.address, false).unwrap();
    folder.write_checks("tiny", &vec![workload.inclusion(1, 500); 20_000]);
    folder.write_checks("deals", &Vec::from_iter((0..100).map(|_| workload.typical_deal())));
    ["tiny", "deals"].iter().for_each(|file| _ = folder.run(&format!("check {file} --server {stock}")).ok());
    folder.run(&format!("prove deals --out bundle --server {stock}")).fails(2, "a proxy answered HTTP 413");
    folder.run(&format!("prove deals --out bundle --server {set}")).ok();
    drop(server);
    folder.run(&format!("job list --server {stock}")).fails(2, "a proxy answered HTTP 502");
}
