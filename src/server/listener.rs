//! Where a server listens, and its transport's settings.

use std::error::Error;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tonic::transport::{Server, ServerTlsConfig};

use super::access::Clients;

/// A stream's window covers 1 Gbit/s at a round trip of 130 ms. It also bounds what a client can leave unread.
const STREAM_WINDOW: u32 = 16 << 20;
const CONNECTION_WINDOW: u32 = 4 * STREAM_WINDOW;
const STREAMS_PER_CONNECTION: u32 = 1024;

/// An address that is safe to listen on: it is loopback, or it has both TLS and authentication.
pub struct ListenerConfig {
    pub(super) addresses: Vec<SocketAddr>,
    pub(super) transport: Server,
    pub(super) clients: Clients,
}

impl ListenerConfig {
    pub fn new(address: &str, tls: Option<ServerTlsConfig>, clients: Clients) -> Result<Self> {
        let addresses: Vec<_> = address
            .to_socket_addrs()
            .with_context(|| format!("cannot listen on {address}: expected HOST:PORT"))?
            .collect();
        ensure!(
            addresses.iter().all(|address| address.ip().to_canonical().is_loopback())
                || (tls.is_some() && clients.are_required()),
            "{address} is not a loopback address, so it needs both TLS and clients. \
             `proofhouse grant NAME --hosts HOST` makes a certificate and a token"
        );
        let mut transport = Server::builder()
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .max_frame_size(1 << 18)
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .accept_http1(true);
        if let Some(tls) = tls {
            let cause = |error: tonic::transport::Error| error.source().map_or(error.to_string(), ToString::to_string);
            transport = transport
                .tls_config(tls)
                .map_err(|error| anyhow!("tls: the certificate, key or client-ca cannot be used: {}", cause(error)))?;
        }
        Ok(Self { addresses, transport, clients })
    }
}
