//! The gRPC and HTTP server. It parses requests, calls `proofhouse-batch`, and answers.
//!
//! ```text
//! listener ─► authorizer ─► call ─► requests ─► verify, data, streams, prove ─► replies    (gRPC, within the budget)
//!                        └► monitor                                                        (HTTP)
//! ```
//!
//! To add an RPC, add it to its service's `routes`, and list the rights that it needs in `authorizer`.

mod access;
mod allowance;
mod authorizer;
mod budget;
mod call;
mod data;
mod errors;
mod feeds;
mod jobs;
mod listener;
mod messages;
pub mod monitor;
mod offload;
mod prove;
mod reload;
mod replies;
mod requests;
mod streams;
mod throttle;
pub mod tls;
mod verify;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use proofhouse_batch::jobs::Location;
use proofhouse_batch::{Limits, Services, Settings, pool};
use proofhouse_hardware::{Fleet, machine};
use proofhouse_proto::DESCRIPTORS;
use proofhouse_verifier::Engine;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tonic::service::Routes;

use self::access::Access;
pub use self::access::{Caller, Clients, Credential, Right, sha256};
use self::authorizer::Authorizer;
use self::call::Methods;
pub use self::listener::ListenerConfig;
use self::monitor::GrpcHealth;
use self::offload::Offload;
pub use self::reload::LiveSettings;
use self::throttle::Throttle;
use crate::codec::Protobuf;

/// The most proofs that are verified at once. Rejecting the costliest one takes up to 768 MiB.
const MAX_CONCURRENT_PROOFS: usize = 4;
/// For gRPC's services of health and reflection, which are outside the budget.
const MAX_STANDARD_REQUEST_BYTES: usize = 1024;
/// How long calls in progress get to finish, once the server is asked to stop.
const GRACE_PERIOD: Duration = Duration::from_secs(8);

/// A server whose port is open, and whose workers are ready.
pub struct Server {
    pub live: LiveSettings,
    listener: TcpListener,
    routes: Routes,
    services: Arc<Services>,
    health: GrpcHealth,
    stopping: watch::Sender<bool>,
}

impl Server {
    pub async fn bind(config: ListenerConfig, settings: Settings<'_>) -> Result<Self> {
        let ListenerConfig { addresses, tls, clients } = config;
        let Settings { threads, limits, .. } = settings;
        let stopping = watch::Sender::new(false);
        let services = Arc::new(Services::start(&settings, &Protobuf, stopping.subscribe()).await?);
        let access = block_in_place(|| Access::new(clients, services.jobs.clone()));
        let access = access.map_err(|error| settings.store_error(error))?;
        let heavy_threads = Offload::new(pool::background("large-messages", threads)?);
        let live = LiveSettings::new(services.clone(), access.clone(), tls, limits, heavy_threads);

        let prove = prove::Service {
            jobs: services.jobs.clone(),
            access,
            cluster: services.cluster.clone(),
            stopping: stopping.subscribe(),
        };
        let verify = verify::Service {
            batcher: services.batcher.clone(),
            fleet: services.fleet.clone(),
            proofs: Offload::new(pool::foreground("proof-verdicts", threads.min(MAX_CONCURRENT_PROOFS))?),
            cluster: services.cluster.clone(),
        };
        let data = data::Service {
            backend: services.fleet.engine().cpu(),
            hashing: Offload::new(pool::foreground("data-roots", threads)?),
        };
        let streams = streams::Service {
            engine: services.fleet.engine().confirming().into(),
            hashing: Offload::new(pool::background("streams", threads)?),
        };

        let (reporter, health_service) = tonic_health::server::health_reporter();
        let health = GrpcHealth { services: services.clone(), reporter };
        health.report().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let standard = Routes::new(health_service.max_decoding_message_size(MAX_STANDARD_REQUEST_BYTES))
            .add_service(reflection().build_v1()?.max_decoding_message_size(MAX_STANDARD_REQUEST_BYTES))
            .add_service(reflection().build_v1alpha()?.max_decoding_message_size(MAX_STANDARD_REQUEST_BYTES));
        let routes = [
            verify::routes(Methods::new("proofhouse.v1.VerifyService", verify, live.budget.subscribe())).router,
            data::routes(Methods::new("proofhouse.v1.DataService", data, live.budget.subscribe())).router,
            streams::routes(Methods::new("proofhouse.v1.StreamService", streams, live.budget.subscribe())).router,
            feeds::routes(jobs::routes(Methods::new("proofhouse.v1.ProveService", prove, live.budget.subscribe())))
                .router,
            monitor::routes(services.clone()),
        ];
        let routes = Routes::from(routes.into_iter().fold(standard.into_axum_router(), axum::Router::merge)).prepare();

        // The port opens only when everything else is ready.
        let listener =
            TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {}", addresses[0]))?;
        Ok(Self { live, listener, routes, services, health, stopping })
    }

    /// Runs a server with the default limits on a free loopback port, for as long as the runtime lives.
    pub async fn spawn_on_loopback(fleet: Fleet, threads: usize, data_dir: &Path) -> Result<SocketAddr> {
        let limits = Limits::for_memory(machine::memory());
        let settings = Settings {
            fleet,
            threads,
            limits,
            location: Location::Folder(data_dir),
            retention: None,
            nats: None,
            proves_locally: true,
        };
        let server = Self::bind(ListenerConfig::new("127.0.0.1:0", None, Clients::default())?, settings).await?;
        let address = server.address()?;
        tokio::spawn(server.run(std::future::pending()));
        Ok(address)
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `stop`. It then refuses new calls, gives those in progress a few seconds, and closes the store.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let is_loopback = self.address()?.ip().to_canonical().is_loopback();
        let Self { live: LiveSettings { access, admission, .. }, listener, routes, services, health, stopping } = self;
        tokio::spawn(health.clone().run());
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            stopping.send_replace(true);
            health.report().await;
            block_in_place(|| services.jobs.stop());
        };
        let stop = stop.shared();
        let app = Authorizer {
            access,
            is_loopback,
            refusal_log: Throttle::new(Duration::from_secs(1)).into(),
            inner: routes,
        };
        tokio::select! {
            () = listener::serve(listener, admission.subscribe(), services.refusals.clone(), app, stop.clone()) => {}
            () = stop.then(|()| tokio::time::sleep(GRACE_PERIOD)) => {}
        }
        block_in_place(|| services.jobs.close())
            .context("cannot merge the database's -wal file into it, so keep the two together")
    }
}
