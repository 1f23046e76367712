//! A bearer token, sent with every call.

use std::net::IpAddr;

use tonic::metadata::AsciiMetadataValue;
use tonic::metadata::errors::InvalidMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

use super::error::ClientError;

/// A channel that any of the API's clients can be made on.
pub type Connection = InterceptedService<Channel, Token>;

/// A bearer token, or by default none. It is never shown by `Debug`.
#[derive(Clone, Debug, Default)]
pub struct Token(Option<AsciiMetadataValue>);

impl Token {
    /// A token from its text, without any surrounding whitespace.
    pub fn new(token: &str) -> Result<Self, InvalidMetadataValue> {
        let mut value: AsciiMetadataValue = format!("Bearer {}", token.trim()).parse()?;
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

    /// The channel, with this token on every call.
    pub fn on(self, channel: Channel) -> Connection {
        InterceptedService::new(channel, self)
    }
}

impl Interceptor for Token {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}
