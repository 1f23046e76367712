//! The gRPC and HTTP server. It parses requests, calls `proofhouse-batch`, and answers.
//!
//! ```text
//! listener ─► authorizer ─► receive_budget ─► verify, data, prove, streams (gRPC) or monitor (HTTP)
//! ```
//!
//! To add an RPC, implement it in its service's file and list the rights that it needs in `authorizer`.

mod access;
mod authorizer;
mod data;
mod errors;
mod listener;
mod messages;
mod monitor;
mod offload;
mod prove;
mod receive_budget;
mod streams;
mod verify;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use proofhouse_batch::{Limits, Services, Settings, pool};
use proofhouse_hardware::{Fleet, machine};
use proofhouse_proto::DESCRIPTORS;
use proofhouse_proto::v1::data_service_server::DataServiceServer;
use proofhouse_proto::v1::prove_service_server::ProveServiceServer;
use proofhouse_proto::v1::stream_service_server::StreamServiceServer;
use proofhouse_proto::v1::verify_service_server::VerifyServiceServer;
use proofhouse_verifier::Engine;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tonic::codegen::http::Request;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tower::ServiceBuilder;

use self::access::Session;
pub use self::access::{Access, Caller, Clients, Credential, Right, sha256};
use self::authorizer::Authorizer;
pub use self::listener::ListenerConfig;
use self::monitor::GrpcHealth;
use self::offload::Offload;
use self::receive_budget::ReceiveBudget;
use crate::codec::Protobuf;

/// The most proofs that are verified at once. Rejecting the costliest one takes up to 768 MiB.
const MAX_CONCURRENT_PROOFS: usize = 4;
const MAX_HEALTH_REQUEST_BYTES: usize = 1024;
/// How long calls in progress get to finish, once the server is asked to stop.
const GRACE_PERIOD: Duration = Duration::from_secs(8);

/// A server whose port is open, and whose workers are ready.
pub struct Server {
    pub access: Access,
    transport: tonic::transport::Server,
    listener: TcpListener,
    routes: Routes,
    budget: ReceiveBudget,
    services: Arc<Services>,
    health: GrpcHealth,
    stopping: watch::Sender<bool>,
}

impl Server {
    pub async fn bind(config: ListenerConfig, settings: Settings<'_>) -> Result<Self> {
        let ListenerConfig { addresses, transport, clients } = config;
        let Settings { threads, limits, .. } = settings;
        let stopping = watch::Sender::new(false);
        let services = Arc::new(Services::start(&settings, &Protobuf, stopping.subscribe()).await?);
        let access = Access::new(clients, services.jobs.clone()).map_err(|error| settings.data_dir_error(error))?;

        let prove = prove::Service {
            jobs: services.jobs.clone(),
            access: access.clone(),
            limits,
            stopping: stopping.subscribe(),
        };
        let verify = verify::Service {
            batcher: services.batcher.clone(),
            fleet: services.fleet.clone(),
            proofs: Offload::new(pool::foreground("proof-verdicts", threads.min(MAX_CONCURRENT_PROOFS))?),
            cluster: services.cluster.clone(),
            limits,
        };
        let data = data::Service {
            backend: services.fleet.engine().cpu(),
            hashing: Offload::new(pool::foreground("data-roots", threads)?),
            limits,
        };
        let streams = streams::Service {
            engine: services.fleet.engine().confirming().into(),
            hashing: Offload::new(pool::background("streams", threads)?),
            limits,
        };

        let (reporter, health_service) = tonic_health::server::health_reporter();
        let health = GrpcHealth { services: services.clone(), reporter };
        health.report().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let bytes = usize::try_from(limits.message_bytes)?;
        let grpc = Routes::new(health_service.max_decoding_message_size(MAX_HEALTH_REQUEST_BYTES))
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?)
            .add_service(
                VerifyServiceServer::new(verify).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            )
            .add_service(DataServiceServer::new(data).max_decoding_message_size(bytes).max_encoding_message_size(bytes))
            .add_service(
                StreamServiceServer::new(streams).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            )
            .add_service(
                ProveServiceServer::new(prove).max_decoding_message_size(bytes).max_encoding_message_size(bytes),
            );
        let routes = grpc.into_axum_router().merge(monitor::routes(services.clone())).into();

        // The port opens only when everything else is ready.
        let listener =
            TcpListener::bind(&addresses[..]).await.with_context(|| format!("cannot listen on {}", addresses[0]))?;
        Ok(Self {
            access,
            transport,
            listener,
            routes,
            budget: ReceiveBudget::new(&limits),
            services,
            health,
            stopping,
        })
    }

    /// Runs a server with the default limits on a free loopback port, for as long as the runtime lives.
    pub async fn spawn_on_loopback(fleet: Fleet, threads: usize, data_dir: &Path) -> Result<SocketAddr> {
        let limits = Limits::for_memory(machine::memory());
        let settings = Settings { fleet, threads, limits, data_dir, retention: None, nats: None, proves_locally: true };
        let server = Self::bind(ListenerConfig::new("127.0.0.1:0", None, Clients::default())?, settings).await?;
        let address = server.address()?;
        tokio::spawn(server.run(std::future::pending()));
        Ok(address)
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `stop`. It then refuses new calls, gives those in progress a few seconds, and closes the data
    /// directory.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let is_loopback = self.address()?.ip().to_canonical().is_loopback();
        let Self { access, transport, listener, routes, budget, services, health, stopping } = self;
        tokio::spawn(health.clone().run());
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            stopping.send_replace(true);
            health.report().await;
            block_in_place(|| services.jobs.stop());
        };
        let stop = stop.shared();
        let layers = ServiceBuilder::new()
            .layer_fn(move |inner| Authorizer { access: access.clone(), is_loopback, inner })
            .map_request(move |request: Request<_>| {
                // Unauthenticated requests must not use up the budget. They reach only routes that take small messages.
                let is_authenticated = request.extensions().get::<Session>().is_some();
                request.map(|body| if is_authenticated { budget.meter(body) } else { body })
            });
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let serve = transport.layer(layers).add_routes(routes).serve_with_incoming_shutdown(incoming, stop.clone());
        let served = tokio::select! {
            served = serve => served,
            () = stop.then(|()| tokio::time::sleep(GRACE_PERIOD)) => Ok(()),
        };
        block_in_place(|| services.jobs.close())
            .context("cannot merge the database's -wal file into it, so keep the two together")?;
        Ok(served?)
    }
}
