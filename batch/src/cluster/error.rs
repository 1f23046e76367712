//! The cluster's error.

/// An error from NATS, or from connecting to it.
pub type NatsError = Box<dyn std::error::Error + Send + Sync>;
