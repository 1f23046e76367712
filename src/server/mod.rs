//! The gRPC service. It converts and reports; `proofhouse-batch` does the work.

mod access;
mod door;
mod gate;
mod intake;
mod jobs;
mod monitor;
mod prove;
mod streams;
mod verify;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use proofhouse_batch::cluster::{Cluster, Link};
use proofhouse_batch::jobs::{Bench, LocalBench, Proving};
use proofhouse_batch::metrics::Metrics;
use proofhouse_batch::verdicts::Batcher;
use proofhouse_batch::{Limits, pool};
use proofhouse_hardware::{Fleet, machine};
use proofhouse_proto::v1::prove_service_server::ProveServiceServer;
use proofhouse_proto::v1::stream_service_server::StreamServiceServer;
use proofhouse_proto::v1::verify_service_server::VerifyServiceServer;
use proofhouse_proto::{DESCRIPTORS, v1};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Judge, Verdict};
use rayon::ThreadPool;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot, watch};
use tonic::codegen::http::Request;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};
use tower::ServiceBuilder;

use self::access::Session;
pub use self::access::{Access, Caller, Clients, Credential, Right, sha256};
pub use self::door::Door;
use self::gate::Gate;
use self::intake::Intake;
use self::monitor::{Monitor, Pulse};
use crate::codec::Protobuf;

/// Rejecting the costliest message takes up to 768 MiB.
const PROOFS_AT_ONCE: usize = 4;
/// How long calls that are under way get to end, once the server is asked to stop.
const GRACE: Duration = Duration::from_secs(8);

pub struct Settings<'a> {
    pub fleet: Fleet,
    pub threads: usize,
    pub limits: Limits,
    pub data_dir: &'a Path,
    pub retention: Option<Duration>,
    /// The way to a cluster's workers.
    pub link: Option<Link>,
    pub proves_locally: bool,
}

/// A server whose port is open, and whose workers are ready.
pub struct Server {
    pub access: Access,
    transport: tonic::transport::Server,
    listener: TcpListener,
    routes: Routes,
    intake: Intake,
    proving: Arc<Proving>,
    pulse: Arc<Pulse>,
    stopping: watch::Sender<bool>,
}

/// A prover for each proof that a machine makes at once, by its device, with equal shares of the memory for proving.
pub fn provers(fleet: &Fleet, memory: u64) -> Vec<(String, Prover)> {
    let engines = fleet.proving_engines();
    let share = memory / engines.len() as u64;
    engines.into_iter().map(|(device, engine)| (device, Prover::new(engine, share))).collect()
}

fn start_proving(
    settings: &Settings<'_>,
    judge: Judge,
    cluster: Option<Arc<Cluster>>,
    metrics: Metrics,
) -> Result<Proving> {
    let &Settings { ref fleet, threads, limits, data_dir: folder, retention, proves_locally, .. } = settings;
    let (provers, mut local) = (provers(fleet, limits.proving_bytes), Vec::<Arc<dyn Bench>>::new());
    for (device, prover) in provers.iter().filter(|_| proves_locally) {
        local.push(Arc::new(LocalBench::new(&format!("local/{device}"), prover.clone(), threads)?));
    }
    let benches = Box::new(move || cluster.iter().flat_map(|cluster| cluster.benches()).chain(local.clone()).collect());
    let settings = proofhouse_batch::jobs::Settings {
        folder,
        retention,
        codec: &Protobuf,
        limits,
        prover: provers[0].1.clone(),
        judge,
        threads,
        metrics,
    };
    Ok(Proving::start(settings, benches)?)
}

impl Server {
    pub async fn bind(Door { addresses, transport, clients }: Door, settings: Settings<'_>) -> Result<Self> {
        let (fleet, threads, limits) = (&settings.fleet, settings.threads, settings.limits);
        let cluster = match settings.link.clone() {
            Some(link) => Some(
                Cluster::join(link, &Protobuf, limits.message_bytes)
                    .await
                    .map_err(|error| anyhow!("cannot use NATS: {error}"))?,
            ),
            None => None,
        };
        let (judge, stopping) = (Judge::new(fleet.engine()), watch::Sender::new(false));
        let mut registry = monitor::registry();
        let metrics = Metrics::new(&mut registry);
        let unusable = || format!("cannot use the data directory {}", settings.data_dir.display());
        let proving = start_proving(&settings, judge.clone(), cluster.clone(), metrics.clone());
        let proving = Arc::new(proving.with_context(unusable)?);
        let access = Access::new(clients, proving.clone()).with_context(unusable)?;
        let prove =
            prove::Service { proving: proving.clone(), access: access.clone(), limits, stopping: stopping.subscribe() };
        let bulk = fleet.bulk_engines().into_iter().map(|engine| judge.on(engine)).collect();
        let batcher =
            Arc::new(Batcher::new(judge.on(fleet.small_batch_engine()), threads, bulk, limits, metrics.clone())?);
        let verify = verify::Service {
            batcher: batcher.clone(),
            fleet: fleet.clone(),
            proofs: Offload::new(pool::foreground("proof-verdicts", threads.min(PROOFS_AT_ONCE))?),
            cluster,
            limits,
        };
        let streams = streams::Service {
            engine: fleet.engine().confirming().into(),
            hashing: Offload::new(pool::background("streams", threads)?),
            limits,
        };

        let (health, health_service) = tonic_health::server::health_reporter();
        let pulse = Arc::new(Pulse::new(proving.clone(), metrics, health, stopping.subscribe()).await);
        let monitor =
            Monitor { registry, pulse: pulse.clone(), proving: proving.clone(), batcher, judge, fleet: fleet.clone() };
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let bytes = usize::try_from(limits.message_bytes)?;
        let mut routes = Routes::new(health_service.max_decoding_message_size(1024))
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
        routes = routes.into_axum_router().merge(monitor.routes()).into();
        // The port opens only when all else is ready.
        let listener =
            TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {}", addresses[0]))?;
        Ok(Self { access, transport, listener, routes, intake: Intake::new(&limits), proving, pulse, stopping })
    }

    /// Runs a server with the default limits on a free port of loopback, for as long as the runtime lives.
    pub async fn spawn_on_loopback(fleet: Fleet, threads: usize, data_dir: &Path) -> Result<SocketAddr> {
        let limits = Limits::for_memory(machine::memory());
        let settings = Settings { fleet, threads, limits, data_dir, retention: None, link: None, proves_locally: true };
        let server = Self::bind(Door::new("127.0.0.1:0", None, Clients::default())?, settings).await?;
        let address = server.address()?;
        tokio::spawn(server.run(std::future::pending()));
        Ok(address)
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `stop`. It then takes no more calls, gives those under way a few seconds, and closes the
    /// data directory.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let is_loopback = self.address()?.ip().to_canonical().is_loopback();
        let Self { access, transport, listener, routes, intake, proving, pulse, stopping } = self;
        tokio::spawn(pulse.clone().run());
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            stopping.send_replace(true);
            pulse.report_health().await;
            tokio::task::block_in_place(|| proving.stop());
        };
        let layers = ServiceBuilder::new()
            .layer_fn(move |inner| Gate { access: access.clone(), is_loopback, inner })
            .map_request(move |request: Request<_>| {
                // Strangers reach only routes that take small messages, and must not be able to reserve room.
                let is_client = request.extensions().get::<Session>().is_some();
                request.map(|body| if is_client { intake.meter(body) } else { body })
            });
        let (incoming, stop) = (TcpIncoming::from(listener).with_nodelay(Some(true)), stop.shared());
        let serve = transport.layer(layers).add_routes(routes).serve_with_incoming_shutdown(incoming, stop.clone());
        let served = tokio::select! {
            served = serve => served,
            () = stop.then(|()| tokio::time::sleep(GRACE)) => Ok(()),
        };
        tokio::task::block_in_place(|| proving.close())
            .context("cannot fold the database's -wal file into it, so keep the two together")?;
        Ok(served?)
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

/// Refuses a message with so many checks that their verdicts could not be sent.
fn allow_count(count: usize, limits: &Limits) -> Result<(), Status> {
    let most = limits.message_bytes / Limits::VERDICT_BYTES;
    if count as u64 <= most {
        return Ok(());
    }
    Err(Status::resource_exhausted(format!("the request has {count} items, and max-message-bytes allows {most}")))
}
