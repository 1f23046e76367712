//! Why a measurement fails.

use proofhouse_hardware::Fault;
use proofhouse_offchain::deal::DealError;
use proofhouse_proto::v1;
use proofhouse_prover::ProveError;
use thiserror::Error;
use tonic::Status;

/// Why a run stops.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum MeasureError {
    #[error("{0} gave a wrong result")]
    Wrong(String),
    #[error("{0} faulted, so the CPU did its work")]
    Faulted(String),
    #[error("the server {0}")]
    Server(String),
    #[error("nothing was measured (pin a CPU --backend to measure the CPU alone): {0}")]
    UnusableGpu(String),
    #[error(transparent)]
    Device(#[from] Fault),
    #[error(transparent)]
    Prove(#[from] ProveError),
    #[error(transparent)]
    Deal(#[from] DealError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub(super) type Result<T, E = MeasureError> = std::result::Result<T, E>;

impl MeasureError {
    pub(super) fn unproved(job: &v1::Job) -> Self {
        Self::Server(format!("ended a job as {:?}. {}", job.state(), job.error))
    }
}

impl From<Status> for MeasureError {
    fn from(status: Status) -> Self {
        Self::Server(format!("answered {:?}: {}", status.code(), status.message()))
    }
}

/// Fails the run, naming who gave the result, unless that result was right.
pub(super) fn ensure_correct(right: bool, who: &str) -> Result<()> {
    if right { Ok(()) } else { Err(MeasureError::Wrong(who.into())) }
}
