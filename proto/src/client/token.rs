//! A bearer token, sent with every call.

use std::net::IpAddr;

use tonic::codegen::http::HeaderValue;
use tonic::codegen::http::header::InvalidHeaderValue;
use tonic::transport::Endpoint;

use super::error::ClientError;

/// A bearer token, or by default none. It is never shown by `Debug`.
#[derive(Clone, Debug, Default)]
pub struct Token(Option<HeaderValue>);

impl Token {
    /// A token from its text, without any surrounding whitespace.
    pub fn new(token: &str) -> Result<Self, InvalidHeaderValue> {
        let mut value: HeaderValue = format!("Bearer {}", token.trim()).parse()?;
        value.set_sensitive(true);
        Ok(Self(Some(value)))
    }

    /// Refuses an endpoint where this token would cross a network in the clear, as when `https://` was forgotten.
    pub fn allow(&self, endpoint: &Endpoint) -> Result<(), ClientError> {
        let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']);
        let is_private = endpoint.uri().scheme_str() == Some("https")
            || host.parse().map_or(host.eq_ignore_ascii_case("localhost"), |ip: IpAddr| ip.is_loopback());
        if is_private || self.0.is_none() { Ok(()) } else { Err(ClientError::TokenInTheClear) }
    }

    pub(super) fn header(&self) -> Option<HeaderValue> {
        self.0.clone()
    }
}
