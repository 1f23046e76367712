//! Why a device gave no results.

use thiserror::Error;

/// Why a device gave no results. It is never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{cause}")]
pub struct Fault {
    /// For the operator.
    pub cause: String,
    /// What it says of the device.
    pub kind: FaultKind,
}

/// What a fault says of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// It is sound, but short of memory, perhaps because another process shares it.
    OutOfMemory,
    /// It may work again once it is opened afresh.
    Recoverable,
    /// Its driver will not serve this process again.
    Permanent,
}

impl Fault {
    /// A [recoverable](FaultKind::Recoverable) one.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), kind: FaultKind::Recoverable }
    }
}
