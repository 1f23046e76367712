//! Reporting progress, and giving up.

use proofhouse_protocol::Failure;

/// Is told the share of the work done every so often, and may stop it.
pub(crate) type Watch<'a> = &'a dyn Fn(f64) -> Result<(), Interrupted>;

/// Why a piece was not finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Interrupted {
    Stopped,
    /// What has been written so far does not verify.
    Failed(Failure),
}

impl From<Failure> for Interrupted {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
