//! The client's error.

/// Why a [`Client`](crate::Client) cannot be made.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ClientError {
    #[error(transparent)]
    Url(#[from] tonic::transport::Error),
    #[error("a token is sent to another machine only over https://")]
    TokenInTheClear,
}
