//! The binary with GPUs: none, and a CUDA one behind a stand-in for NVIDIA's libraries.
#![cfg(target_os = "linux")]

mod support;

use std::process::{Command, Output};

use proofhouse_bench::Workload;
use proofhouse_gpu::{cuda, skipped};
use proofhouse_hardware::discovery;
use proofhouse_proto::{Client, v1};
use proofhouse_verifier::{Check, Verdict};
use serde_json::Value;
use support::{Server, proofhouse};
use tempfile::TempDir;

/// Looks for devices, and then stops at its data directory.
const SERVE_NOWHERE: [&str; 5] = ["serve", "--listen", "127.0.0.1:0", "--data-dir", "/dev/null/data"];

fn stand_in() -> Option<TempDir> {
    let folder = TempDir::new().unwrap();
    cuda::host::build(include_str!("support/driver.cpp"), &folder.path().join("libcuda.so")).map_err(skipped).ok()?;
    std::os::unix::fs::symlink("libcuda.so", folder.path().join("libnvrtc.so")).unwrap();
    Some(folder)
}

fn with_driver(folder: &TempDir, nvrtc: &str) -> Command {
    let mut command = proofhouse();
    command.env("LD_LIBRARY_PATH", folder.path()).env("STAND_IN_NVRTC", nvrtc).current_dir(folder);
    command
}

fn log(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn with_no_gpu_auto_is_quiet_and_cuda_is_one_error() {
    if cuda::find().is_ok() || discovery::present().is_some_and(|makers| !makers.is_empty()) {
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
    let server =
        Server::run(with_driver(&folder, "12").args(["serve", "--listen", "127.0.0.1:0", "--backend", "cuda"]));
    let (client, mut workload) = (Client::new(&server.address, Default::default()).unwrap(), Workload::new(1));
    let mut checks: Vec<_> = (0..2000).map(|_| workload.any(40)).chain([Workload::new(2).dual_signature()]).collect();
    checks.iter_mut().step_by(3).for_each(|check| {
        if let Check::Chain(claim) = check {
            claim.steps += 1
        }
    });
    let verdicts: Vec<Verdict> = futures_util::future::join_all(checks.iter().map(|check| client.verify(check))).await;
    assert!(verdicts.into_iter().eq(checks.iter().map(Check::judge_plainly)));

    let mut service =
        v1::verify_service_client::VerifyServiceClient::new(Client::endpoint(&server.address).unwrap().connect_lazy());
    let device = service.get_info(v1::GetInfoRequest {}).await.unwrap().into_inner().devices.remove(0);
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
        serde_json::from_slice(&std::fs::read(folder.path().join("stand-in-gpu-cuda-0.json")).unwrap()).unwrap();
    assert_eq!((&profile["driver"], profile["kernels"].as_object().unwrap().len()), (&"CUDA 12.4".into(), 7));
    assert!(profile["limits"]["products"].as_f64().unwrap() > 0.0);
    assert!(profile["proofs"][0]["seconds_by_step"]["grid"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_gpu_that_cannot_be_used_is_reported_loudly() {
    let Some(folder) = stand_in() else { return };
    let output = with_driver(&folder, "13").arg("doctor").output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stdout).contains("put NVRTC 12"),
        "{output:?}"
    );
    let output = with_driver(&folder, "13").args(SERVE_NOWHERE).output().unwrap();
    assert!(log(&output).lines().any(|line| line.contains("ERROR") && line.contains("put NVRTC 12")), "{output:?}");
    let output = with_driver(&folder, "13").args(["bench", "--quick"]).output().unwrap();
    assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{output:?}");
    assert!(log(&output).contains("nothing was measured") && log(&output).contains("put NVRTC 12"), "{output:?}");
}
