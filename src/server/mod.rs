//! The gRPC server. Each service turns messages into calls of `proofhouse-batch`, and back.

mod intake;
mod prove;
mod streams;
mod verify;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proofhouse_batch::jobs::Proving;
use proofhouse_batch::verdicts::Batcher;
use proofhouse_batch::{Limits, pool};
use proofhouse_hardware::Fleet;
use proofhouse_proto::v1::prove_service_server::{self, ProveServiceServer};
use proofhouse_proto::v1::stream_service_server::{self, StreamServiceServer};
use proofhouse_proto::v1::verify_service_server::{self, VerifyServiceServer};
use proofhouse_proto::{DESCRIPTORS, v1};
use proofhouse_verifier::{Judge, Verdict};
use rayon::ThreadPool;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use tonic::codegen::http::Request;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::{Code, Status};
use tonic_health::ServingStatus;
use tonic_types::{ErrorDetails, StatusExt};
use tower::util::MapRequestLayer;

use self::intake::Intake;

/// A stream's window covers 1 Gbit/s at a round trip of 130 ms. It also bounds what a client can leave unread.
const STREAM_WINDOW: u32 = 16 << 20;
const CONNECTION_WINDOW: u32 = 4 * STREAM_WINDOW;
const STREAMS_PER_CONNECTION: u32 = 1024;
/// Verifying the largest segment takes about half a GiB, and claims of a few megabytes can ask for that.
const PROOFS_AT_ONCE: usize = 4;

pub struct Settings {
    pub fleet: Fleet,
    pub threads: usize,
    pub limits: Limits,
}

/// A server whose port is open, and whose workers are ready.
pub struct Server {
    listener: TcpListener,
    routes: Routes,
    intake: Intake,
}

impl Server {
    pub async fn bind(address: &str, Settings { fleet, threads, limits }: Settings) -> Result<Self> {
        let resolved = tokio::net::lookup_host(address).await;
        let addresses: Vec<_> =
            resolved.with_context(|| format!("cannot listen on {address}: expected HOST:PORT"))?.collect();
        ensure!(
            addresses.iter().all(|address| address.ip().to_canonical().is_loopback()),
            "{address} is not a loopback address, and this version has no encryption or authentication: \
             listen on 127.0.0.1, and reach it through a tunnel"
        );

        let judge = Judge::new(fleet.engine());
        let bulk = fleet.bulk_engines().into_iter().map(|engine| judge.on(engine)).collect();
        let batcher = Arc::new(Batcher::new(judge.on(fleet.small_batch_engine()), threads, bulk, limits)?);
        let verify = verify::Service {
            batcher,
            fleet: fleet.clone(),
            proofs: Offload::new(pool::foreground("proof-verdicts", threads.min(PROOFS_AT_ONCE))?),
            limits,
        };
        let streams = streams::Service {
            engine: fleet.engine().into(),
            hashing: Offload::new(pool::background("streams", threads)?),
            limits,
        };
        let prove = prove::Service {
            proving: Arc::new(Proving::start(judge, fleet.proving_engines(), threads, limits)?),
            limits,
        };

        let (health, health_service) = tonic_health::server::health_reporter();
        for name in [
            verify_service_server::SERVICE_NAME,
            stream_service_server::SERVICE_NAME,
            prove_service_server::SERVICE_NAME,
        ] {
            health.set_service_status(name, ServingStatus::Serving).await;
        }
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let bytes = usize::try_from(limits.message_bytes)?;
        let routes = Routes::new(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?)
            .add_service(
                VerifyServiceServer::new(verify).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            )
            .add_service(
                StreamServiceServer::new(streams).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            )
            .add_service(
                ProveServiceServer::new(prove).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            );
        let listener =
            TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { listener, routes, intake: Intake::new(&limits) })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until it is dropped.
    pub async fn run(self) -> Result<()> {
        let mut server = tonic::transport::Server::builder()
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .max_frame_size(1 << 18)
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .layer(MapRequestLayer::new(move |request: Request<_>| request.map(|body| self.intake.meter(body))));
        let incoming = TcpIncoming::from(self.listener).with_nodelay(Some(true));
        Ok(server.add_routes(self.routes).serve_with_incoming(incoming).await?)
    }
}

/// Runs a call's CPU work off the async threads, no more calls at a time than the pool has threads.
struct Offload {
    pool: Arc<ThreadPool>,
    turns: Arc<Semaphore>,
}

impl Offload {
    fn new(pool: ThreadPool) -> Self {
        Self { turns: Arc::new(Semaphore::new(pool.current_num_threads())), pool: Arc::new(pool) }
    }

    /// `work` can ask whether its caller has gone.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let turn = self.turns.clone().acquire_owned().await.expect("the semaphore is never closed");
        let (pool, (presence, _caller)) = (self.pool.clone(), oneshot::channel::<()>());
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            pool.install(|| work(&|| presence.is_closed()))
        });
        task.await.map_err(|_| Status::internal("the server failed on this request; see its log"))
    }
}

/// RESOURCE_EXHAUSTED, for what may succeed later.
fn come_back(reason: impl Into<String>) -> Status {
    Status::with_error_details(
        Code::ResourceExhausted,
        reason,
        ErrorDetails::with_retry_info(Some(Duration::from_secs(1))),
    )
}

/// The verdicts, with their reasons cut short only if that is what lets them all be sent.
fn verdict_messages(verdicts: &[Verdict], limits: &Limits) -> Vec<v1::Verdict> {
    /// What a verdict takes besides its reason, and a share of what its message does.
    const FRAMING: usize = 24;
    let room = (limits.message_bytes as usize / verdicts.len().max(1)).saturating_sub(FRAMING);
    let fits =
        verdicts.iter().map(|verdict| FRAMING + verdict.reason().len()).sum::<usize>() as u64 <= limits.message_bytes;
    let message = |verdict: &Verdict| {
        let mut message = v1::Verdict::from(verdict);
        if !fits {
            message.reason.truncate(message.reason.floor_char_boundary(room));
        }
        message
    };
    verdicts.iter().map(message).collect()
}

/// Refuses a message with so many checks that their verdicts could not be sent. No valid check is this small.
fn allow_count(count: usize, limits: &Limits) -> Result<(), Status> {
    const SMALLEST_CHECK: u64 = 64;
    let most = limits.message_bytes / SMALLEST_CHECK;
    if count as u64 <= most {
        return Ok(());
    }
    Err(Status::resource_exhausted(format!("the request has {count} items, and max-message-bytes allows {most}")))
}
