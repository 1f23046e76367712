//! Where a server listens, and its connections.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use proofhouse_batch::Refusals;
use proofhouse_verifier::Digest;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tonic::body::Body;
use tower::{Service, ServiceExt};

use super::access::{Clients, sha256};
use super::allowance::Allowance;
use super::throttle::Throttle;
use super::tls::Tls;

/// A stream's window covers 400 Mbit/s at a round trip of 80 ms. The connection's bounds what a client can leave unread.
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 2 * STREAM_WINDOW;
const STREAMS_PER_CONNECTION: u32 = 1024;
const SEND_BUFFER_BYTES: usize = 64 << 10;
/// How long a connection has for its TLS handshake, and to identify itself before it may be closed to make room.
const GREETING_TIME: Duration = Duration::from_secs(10);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const LOG_INTERVAL: Duration = Duration::from_secs(60);

/// An address that is safe to listen on: it is loopback, or it has both TLS and authentication.
pub struct ListenerConfig {
    pub(super) addresses: Vec<SocketAddr>,
    pub(super) tls: Option<Tls>,
    pub(super) clients: Clients,
}

/// What new connections get.
#[derive(Clone)]
pub struct Admission {
    pub tls: Option<Tls>,
    pub connections: Arc<Allowance<SocketAddr>>,
}

/// The other end of a connection. It is in the extensions of every request.
pub struct Peer {
    pub address: SocketAddr,
    /// The SHA-256 of its certificate.
    pub certificate: Option<Digest>,
    /// Whether it has made a call as a client.
    pub is_known: Arc<AtomicBool>,
}

/// What answers a connection's requests.
pub trait App:
    Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + 'static
{
}

impl<S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + 'static>
    App for S
{
}

impl ListenerConfig {
    pub fn new(address: &str, tls: Option<Tls>, clients: Clients) -> Result<Self> {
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
        Ok(Self { addresses, tls, clients })
    }
}

/// Who a connection counts against: a machine, or an IPv6 network. Those from this machine each count alone, as they may all be a proxy's.
fn holder(address: SocketAddr) -> SocketAddr {
    match address.ip().to_canonical() {
        ip if ip.is_loopback() => address,
        IpAddr::V6(ip) => (Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64), 0).into(),
        ip => (ip, 0).into(),
    }
}

/// Serves connections until `stop`, and then until their calls have ended.
pub async fn serve(
    listener: TcpListener,
    admission: watch::Receiver<Admission>,
    refusals: Refusals,
    app: impl App,
    stop: impl Future<Output = ()>,
) {
    let (open, log) = (GracefulShutdown::new(), Throttle::new(LOG_INTERVAL));
    let log_refusal = |cause: &dyn std::fmt::Display| {
        refusals.count("max-connections");
        if log.is_due() {
            tracing::warn!(%cause, "cannot take a connection; this is logged once a minute");
        }
    };
    let accept_all = async {
        loop {
            let accepted = listener.accept().await;
            let admission = admission.borrow().clone();
            match accepted.map(|(socket, address)| (socket, admission.connections.try_take(&holder(address), 1))) {
                Ok((socket, Some(share))) => {
                    let served = serve_socket(socket, admission, app.clone(), open.watcher());
                    tokio::spawn(async move { (served.await, share) });
                }
                Ok((_, None)) => log_refusal(&"max-connections is reached, or half of it from one address"),
                // Out of descriptors, it would fail again at once.
                Err(error) => {
                    log_refusal(&error);
                    admission.connections.report_shortage();
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept_all => {}
        () = stop => {}
    }
    drop(listener);
    open.shutdown().await;
}

async fn serve_socket(socket: TcpStream, Admission { tls, connections }: Admission, app: impl App, watcher: Watcher) {
    _ = socket.set_nodelay(true);
    let Ok(address) = socket.peer_addr() else { return };
    let is_known = Arc::new(AtomicBool::new(false));
    let peer = |certificate| Peer { address, certificate, is_known: is_known.clone() };
    let served = async {
        let Some(tls) = tls else { return serve_http(socket, peer(None), app, watcher).await };
        if let Ok(Ok(stream)) = timeout(GREETING_TIME, tls.acceptor.accept(socket)).await {
            let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first).map(|der| sha256(der));
            serve_http(stream, peer(certificate), app, watcher).await;
        }
    };
    let in_the_way = async {
        sleep(GREETING_TIME).await;
        connections.shortage(&holder(address)).await;
        !is_known.load(Ordering::Relaxed)
    };
    tokio::select! {
        () = served => {}
        true = in_the_way => {}
    }
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: Peer,
    app: impl App,
    watcher: Watcher,
) {
    let peer = Arc::new(peer);
    let app = app.map_request(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer.clone());
        request.map(Body::new)
    });
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new());
    builder
        .http2()
        .timer(TokioTimer::new())
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .max_send_buf_size(SEND_BUFFER_BYTES)
        .max_frame_size(1 << 18)
        .keep_alive_interval(Duration::from_secs(30));
    // A client may leave in any way.
    _ = watcher.watch(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(app))).await;
}
