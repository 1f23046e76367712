//! The binary with GPUs: none, and a CUDA one behind a stand-in for NVIDIA's libraries.
#![cfg(target_os = "linux")]

mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use proofhouse_bench::PlainVerdict;
use proofhouse_bench::Workload;
use proofhouse_gpu::{cuda, skipped};
use proofhouse_hardware::discovery;
use proofhouse_proto::{Client, v1};
use proofhouse_verifier::{Check, Verdict};
use serde_json::Value;
use support::nats::Nats;
use support::{Process, Server, proofhouse, unless_missing};
use tempfile::TempDir;

/// Looks for devices, and then stops at its data directory.
const SERVE_NOWHERE: [&str; 5] = ["serve", "--listen", "127.0.0.1:0", "--data-dir", "/dev/null/data"];

/// A working folder with the libraries in it.
fn stand_in() -> Option<TempDir> {
    static LIBRARY: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        let folder = TempDir::new().unwrap();
        let library = folder.path().join("libcuda.so");
        cuda::host::build(include_str!("support/driver.cpp"), &library).map_err(skipped).ok()?;
        Some(fs::read(library).unwrap())
    });
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("libcuda.so"), LIBRARY.as_ref()?).unwrap();
    for name in ["libnvrtc.so.12", "libnvrtc.so.13"] {
        std::os::unix::fs::symlink("libcuda.so", folder.path().join(name)).unwrap();
    }
    Some(folder)
}

/// The binary, with a CUDA 12.4 driver and this major version of NVRTC.
fn with_driver(folder: &TempDir, nvrtc: &str) -> Command {
    binary_with_driver(Path::new(proofhouse().get_program()), folder, nvrtc)
}

fn binary_with_driver(binary: &Path, folder: &TempDir, nvrtc: &str) -> Command {
    let mut command = Command::new(binary);
    command.env("LD_LIBRARY_PATH", folder.path()).env("STAND_IN_NVRTC", nvrtc).current_dir(folder);
    command.env("XDG_CACHE_HOME", folder.path().join("cache"));
    command
}

/// Whether a command with CUDA pinned passes its self-test, and its log.
fn opens_cuda(command: &mut Command) -> (bool, String) {
    let log = log(&command.args(SERVE_NOWHERE).args(["--backend", "cuda"]).output().unwrap());
    (log.contains("passed its self-test"), log)
}

fn serve_with_cuda(folder: &TempDir) -> Server {
    Server::run(with_driver(folder, "12").args(["serve", "--listen", "127.0.0.1:0", "--backend", "cuda"]))
}

async fn first_device(server: &Server) -> v1::Device {
    let mut service =
        v1::verify_service_client::VerifyServiceClient::new(Client::endpoint(&server.address).unwrap().connect_lazy());
    service.get_info(v1::GetInfoRequest {}).await.unwrap().into_inner().devices.remove(0)
}

fn prove_a_chain(folder: &TempDir, server: &Server) -> Command {
    let check = serde_json::to_string(&v1::Check::from(&Workload::new(1).chain(40))).unwrap();
    fs::write(folder.path().join("checks.jsonl"), check).unwrap();
    let mut prove = proofhouse();
    prove.args(["prove", "checks.jsonl", "--out", "bundle", "--server", &server.address]).current_dir(folder);
    prove
}

fn log(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn with_no_gpu_auto_is_quiet_and_cuda_is_one_error() {
    if cuda::find().is_ok() || discovery::gpu_vendors().is_some_and(|makers| !makers.is_empty()) {
        return eprintln!("skipped: this machine has a GPU");
    }
    let mut serve = proofhouse().args(SERVE_NOWHERE).output().unwrap();
    assert_eq!(log(&serve).lines().count(), 1, "{serve:?}");
    serve = proofhouse().args(["serve", "--listen", "127.0.0.1:0", "--backend", "cuda"]).output().unwrap();
    assert!(
        serve.status.code() == Some(2) && log(&serve).lines().count() == 1 && log(&serve).contains("libcuda"),
        "{serve:?}"
    );
}

#[tokio::test]
async fn a_cuda_device_serves_verdicts_and_is_counted() {
    let Some(folder) = stand_in() else { return };
    let server = serve_with_cuda(&folder);
    let (client, mut workload) = (Client::new(&server.address, Default::default()).unwrap(), Workload::new(1));
    let mut checks: Vec<_> = (0..2000).map(|_| workload.any(40)).chain([Workload::new(2).dual_signature()]).collect();
    checks.iter_mut().step_by(3).for_each(|check| {
        if let Check::Chain(claim) = check {
            claim.steps += 1
        }
    });
    let verdicts: Vec<Verdict> = futures_util::future::join_all(checks.iter().map(|check| client.verify(check))).await;
    assert!(verdicts.into_iter().eq(checks.iter().map(Check::judge_plainly)));

    let device = first_device(&server).await;
    assert_eq!((&*device.id, device.faults, device.results["SLH-DSA-SHA2-128f"]), ("cuda:0", 0, 1));
    assert!(device.results["walks"] > 1500, "{device:?}");
    let metrics = server.get("/metrics").body;
    for text in [
        r#"proofhouse_device_faults_total{device="cuda:0"} 0"#,
        r#"proofhouse_device_quarantined{device="cuda:0"} 0"#,
        r#"proofhouse_worker_ratio{worker="local/cuda:0"}"#,
        r#"{kind="authorization",outcome="valid",backend="gpu"} 1"#,
    ] {
        assert!(metrics.contains(text), "{text} is not in {metrics}");
    }
}

#[test]
fn gpu_check_writes_a_profile() {
    let Some(folder) = stand_in() else { return };
    let output = with_driver(&folder, "12").args(["gpu-check", "--devices", "cuda:0"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let profile: Value =
        serde_json::from_slice(&fs::read(folder.path().join("stand-in-gpu-cuda-0.json")).unwrap()).unwrap();
    assert_eq!(
        (&profile["driver"], profile["kernels"].as_object().unwrap().len()),
        (&"CUDA 12.4, kernels by NVRTC 12.0".into(), 6)
    );
    assert!(profile["limits"]["products"].as_f64().unwrap() > 0.0);
    assert!(profile["proofs"][0]["seconds_by_step"]["grid"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_gpu_that_cannot_be_used_is_reported_loudly() {
    let Some(folder) = stand_in() else { return };
    let output = with_driver(&folder, "13").arg("doctor").output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stdout).contains("need NVRTC 12"),
        "{output:?}"
    );
    let output = with_driver(&folder, "13").args(SERVE_NOWHERE).output().unwrap();
    assert!(log(&output).lines().any(|line| line.contains("ERROR") && line.contains("need NVRTC 12")), "{output:?}");
    let output = with_driver(&folder, "13").args(["bench", "--quick"]).output().unwrap();
    assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{output:?}");
    assert!(log(&output).contains("nothing was measured") && log(&output).contains("need NVRTC 12"), "{output:?}");
}

#[test]
fn a_gpu_too_old_for_nvrtc_13_is_given_12() {
    let Some(folder) = stand_in() else { return };
    let v100 =
        |nvrtc| opens_cuda(with_driver(&folder, nvrtc).env("STAND_IN_DRIVER", "13000").env("STAND_IN_CAPABILITY", "7"));
    assert!(matches!(v100("13"), (false, log) if log.contains("nvidia-cuda-nvrtc-cu12")));
    assert!(v100("12").0);
}

#[test]
fn kernels_are_compiled_once_and_again_if_their_file_is_damaged() {
    let Some(folder) = stand_in() else { return };
    let (opens, forbidden) = (|| opens_cuda(&mut with_driver(&folder, "12")), folder.path().join("no-compiling"));
    assert!(opens().0);
    fs::write(&forbidden, "").unwrap();
    assert!(opens().0);

    let cached = fs::read_dir(folder.path().join("cache/proofhouse")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&cached).unwrap();
    bytes[50] ^= 1;
    fs::write(&cached, bytes).unwrap();
    assert!(matches!(opens(), (false, log) if log.contains("cannot compile")));
    fs::remove_file(forbidden).unwrap();
    assert!(opens().0);
}

#[test]
fn kernels_that_are_installed_beside_the_binary_need_no_nvrtc() {
    let Some(folder) = stand_in() else { return };
    // A hard link, as a copy that another thread's child still has open for writing could not be run.
    let prefix = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary = prefix.path().join("bin/proofhouse");
    fs::create_dir(prefix.path().join("bin")).unwrap();
    fs::hard_link(proofhouse().get_program(), &binary).unwrap();
    let opens = |driver| opens_cuda(binary_with_driver(&binary, &folder, "0").env("STAND_IN_DRIVER", driver));
    assert!(matches!(opens("13000"), (false, log) if log.contains("need NVRTC 13")));

    let mut build = with_driver(&folder, "13");
    build.args(["build-kernels", "--architectures", "90", "--out"]).arg(prefix.path().join("lib/proofhouse"));
    assert!(build.output().unwrap().status.success());
    assert!(opens("13000").0);
    // A CUDA 12 driver could not load them.
    assert!(matches!(opens("12040"), (false, log) if log.contains("need NVRTC 12")));
}

#[tokio::test]
async fn a_gpu_that_another_process_fills_keeps_its_verdicts_and_is_not_at_fault() {
    let Some(folder) = stand_in() else { return };
    let server = serve_with_cuda(&folder);
    let (client, mut workload) = (Client::new(&server.address, Default::default()).unwrap(), Workload::new(1));
    fs::write(folder.path().join("out-of-memory"), "").unwrap();

    assert!(prove_a_chain(&folder, &server).output().unwrap().status.success());
    assert_eq!(client.verify(&workload.dual_signature()).await, Verdict::Valid);

    let device = first_device(&server).await;
    assert!(
        device.faults == 0 && device.results["ML-DSA-44"] == 1 && !device.results.contains_key("proofs"),
        "{device:?}"
    );
}

#[test]
fn a_worker_whose_gpu_is_lost_for_good_exits() {
    let (Some(folder), Some(nats)) = (stand_in(), unless_missing("nats-server", Nats::start("-1"))) else { return };
    let address = format!("127.0.0.1:{}", nats.port);
    let server = Server::start(&["--no-local-proving", "--nats", &address]);
    let mut worker = with_driver(&folder, "12");
    worker.args(["worker", "--backend", "cuda", "--nats", &address]).stderr(Stdio::piped());
    let mut worker = Process(worker.spawn().unwrap());
    let mut log = BufReader::new(worker.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(log.any(|line| line.contains("waiting for work")));

    fs::write(folder.path().join("illegal-address"), "").unwrap();
    let _proving = Process(prove_a_chain(&folder, &server).spawn().unwrap());
    assert!(log.any(|line| line.contains("cuda:0 is lost to this process")));
    assert_eq!(worker.0.wait().unwrap().code(), Some(2));
}
