//! Proofhouse's gRPC API, its checks files, and a client for validators.
//!
//! Protobuf and JSON end here. [`v1`] holds the generated types, which convert to those of `proofhouse-verifier` with
//! `TryFrom` (failing with a refusal that names the field) and back with `From`.
//!
//! The default feature `client` adds `Client`, and with it Tokio's runtime, tonic's transport and TLS.

mod bundle;
#[cfg(feature = "client")]
mod client;
mod convert;
mod decoding;
pub mod files;
pub mod forms;
mod one_copy;
pub mod parts;
mod protobuf_json;
pub mod serialized;

#[cfg(feature = "client")]
pub use client::{Client, ClientError, ClientOptions, Connection, JobChanges, Servers, Subscription, Token, is_outage};
pub use convert::digest;
pub use decoding::{BoundedCodec, DecodedSize, Undecodable, measure};

/// The types and services of `proofhouse/v1/*.proto`.
#[allow(missing_docs, clippy::doc_markdown, clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("proofhouse.v1");
}

/// The API's encoded `FileDescriptorSet`, for server reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// A server's default limit on the size of a message, in either direction.
pub const MESSAGE_BYTES: usize = 64 << 20;

/// The most bytes of checks in a message that Proofhouse's own clients fill. With its other fields it passes a proxy's usual 1 MiB.
pub const PROXIED_BYTES: usize = (1 << 20) - 1024;
