//! Why a device gave no results.

use thiserror::Error;

/// Why a device gave no results. It is never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{cause}")]
pub struct Fault {
    /// A description for the operator.
    pub cause: String,
    /// Whether and when the device can be used again.
    pub kind: FaultKind,
}

/// How serious a fault is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The device works but is short of memory, perhaps because another process shares it.
    OutOfMemory,
    /// The device may work again after it is reopened.
    Recoverable,
    /// The device cannot be used until the process restarts.
    Permanent,
}

impl Fault {
    /// A [recoverable](FaultKind::Recoverable) fault.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), kind: FaultKind::Recoverable }
    }
}
