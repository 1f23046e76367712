//! Errors as gRPC statuses.

use std::time::Duration;

use proofhouse_batch::Limits;
use proofhouse_batch::jobs::{JobError, StoreError};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

pub fn status(error: JobError) -> Status {
    let code = match error {
        JobError::Name { .. } | JobError::TooLarge { .. } | JobError::Unprovable(_) => Code::InvalidArgument,
        JobError::Conflict(_) => Code::AlreadyExists,
        JobError::NoJob(_) | JobError::NoFeed(_) | JobError::NoBundle { .. } => Code::NotFound,
        JobError::PastNext { .. } | JobError::Pruned { .. } => Code::OutOfRange,
        JobError::Diverged { .. } | JobError::EvidenceGone(_) => Code::FailedPrecondition,
        JobError::EndedMeanwhile(_) => Code::Aborted,
        JobError::Full { .. } | JobError::Store(StoreError::Full) => return retry_later(error.to_string()),
        JobError::Store(StoreError::Damaged(_) | StoreError::Corrupt(_)) => {
            tracing::error!(%error, "a call found damaged data");
            Code::DataLoss
        }
        JobError::Stopping | JobError::Store(_) => Code::Unavailable,
    };
    Status::new(code, error.to_string())
}

/// `RESOURCE_EXHAUSTED` with a retry delay, for a request that may succeed later.
pub fn retry_later(reason: impl Into<String>) -> Status {
    let details = ErrorDetails::with_retry_info(Some(Duration::from_secs(1)));
    Status::with_error_details(Code::ResourceExhausted, reason, details)
}

/// Refuses a call that takes more hashes than one request may.
pub fn allow_request_hashes(limits: &Limits, hashes: u64) -> Result<(), Status> {
    let most = limits.request_hashes;
    if hashes > most {
        return Err(Status::invalid_argument(format!("it takes {hashes} hashes, and max-request-hashes is {most}")));
    }
    Ok(())
}
