//! Running the workloads. Every output is checked, and a wrong one ends the run.

mod callers;
mod case;
mod checks;
mod comparison;
mod cpu_test;
mod data_root;
mod error;
mod file;
mod flood;
mod gpu_profile;
mod jobs;
mod peers;
mod proofs;
mod pulse;
mod runner;
mod scheduler;
mod server;
mod service;
mod setup;
mod size;
mod timing;
mod traffic;
mod verdicts;

pub use self::callers::Callers;
pub use self::case::{Case, SelectionError};
pub use self::cpu_test::{BackendTest, test_cpu_backends};
pub use self::error::MeasureError;
pub use self::gpu_profile::GpuProfiler;
pub use self::runner::Runner;
pub use self::server::TargetServer;
pub use self::setup::{BackendOptions, BenchSetup};
pub use self::size::RunSize;
