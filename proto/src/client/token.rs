//! A bearer token, sent with every call.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tonic::codegen::http::HeaderValue;
use tonic::codegen::http::header::InvalidHeaderValue;
use tonic::transport::Endpoint;

use super::error::ClientError;

/// A bearer token, or by default none. It is never shown by `Debug`. Clones share its renewals.
#[derive(Clone, Debug, Default)]
pub struct Token {
    header: Arc<Mutex<Option<HeaderValue>>>,
    file: Option<PathBuf>,
}

fn header_of(token: &str) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut value: HeaderValue = format!("Bearer {}", token.trim()).parse()?;
    value.set_sensitive(true);
    Ok(value)
}

impl Token {
    /// A token from its text, without any surrounding whitespace.
    pub fn new(token: &str) -> Result<Self, InvalidHeaderValue> {
        Ok(Self { header: Arc::new(Mutex::new(Some(header_of(token)?))), file: None })
    }

    /// When a server refuses this token, a call is made again if this file holds another by then.
    pub fn renewed_from(self, file: PathBuf) -> Self {
        Self { file: Some(file), ..self }
    }

    pub(super) fn is_renewable(&self) -> bool {
        self.file.is_some()
    }

    /// Reads the file again. Returns whether the token is now another than the one that was `refused`.
    pub(super) fn renew(&self, refused: Option<&HeaderValue>) -> bool {
        // A pipe has been read to its end.
        let bytes = self.file.as_ref().filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
        if let Some(header) = bytes.and_then(|bytes| header_of(&encoding_rs::UTF_8.decode(&bytes).0).ok()) {
            *self.header.lock() = Some(header);
        }
        self.header().as_ref() != refused
    }

    /// Refuses an endpoint where this token would cross a network in the clear, as when `https://` was forgotten.
    pub fn allow(&self, endpoint: &Endpoint) -> Result<(), ClientError> {
        let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']);
        let is_private = endpoint.uri().scheme_str() == Some("https")
            || host.parse().map_or(host.eq_ignore_ascii_case("localhost"), |ip: IpAddr| ip.is_loopback());
        if is_private || (self.header().is_none() && !self.is_renewable()) {
            Ok(())
        } else {
            Err(ClientError::TokenInTheClear)
        }
    }

    pub(super) fn header(&self) -> Option<HeaderValue> {
        self.header.lock().clone()
    }
}
