//! The server's side of the cluster: which workers there are, and whether NATS can carry their work.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use proofhouse_prover::LEAF_BYTES;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::error::NatsError;
use super::messages::{Heartbeat, WorkerInfo, decode};
use super::nats::NatsConnection;
use super::remote_worker::{MAX_LEASE, RemoteWorker, Shared};
use crate::jobs::{Codec, Name, ProofWorker};

/// The memory that any check can be proved in. Leaves are cut to suit the smallest worker, so none may have less.
pub const LEAST_WORKER_BYTES: u64 = LEAF_BYTES / 2;
/// A worker gets no more pieces after this long without a heartbeat, or after its lease if that is shorter.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_WORKERS: usize = 4096;
/// A longer heartbeat is cut short, and so fails to decode.
const MAX_HEARTBEAT_BYTES: usize = 1024;
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The workers, as one server sees them.
pub struct Cluster {
    shared: Arc<Shared>,
    remotes: Mutex<BTreeMap<Arc<str>, Arc<RemoteWorker>>>,
}

impl Cluster {
    /// Starts listening for workers, on the current Tokio runtime.
    pub(crate) async fn join(nats: NatsConnection, codec: &'static dyn Codec) -> Result<Arc<Self>, NatsError> {
        let mut heartbeats = nats.client.subscribe(NatsConnection::HEARTBEATS).await?;
        let shared = Arc::new(Shared {
            nats,
            runtime: Handle::current(),
            codec,
            prefix: Name::random(),
            is_up: true.into(),
            failures: 0.into(),
        });
        tokio::spawn(check_nats(Arc::downgrade(&shared)));
        let cluster = Arc::new(Self { shared, remotes: Mutex::default() });
        let listener = Arc::downgrade(&cluster);
        tokio::spawn(async move {
            while let Some(heartbeat) = heartbeats.next().await
                && let Some(cluster) = Weak::upgrade(&listener)
            {
                let payload = &heartbeat.payload[..heartbeat.payload.len().min(MAX_HEARTBEAT_BYTES)];
                if let Some(heartbeat) = decode(payload) {
                    cluster.record_heartbeat(heartbeat);
                }
            }
        });
        Ok(cluster)
    }

    /// Whether NATS could carry work when it was last checked.
    pub fn is_up(&self) -> bool {
        self.shared.is_up.load(Ordering::Relaxed)
    }

    /// How many checks of NATS, and tries to send a task, have failed.
    pub(crate) fn failures(&self) -> u64 {
        self.shared.failures.load(Ordering::Relaxed)
    }

    fn record_heartbeat(&self, heartbeat: Heartbeat) {
        let mut remotes = self.remotes.lock();
        let WorkerInfo { name, hardware, memory, slowness, .. } = &heartbeat.worker;
        if *memory < LEAST_WORKER_BYTES || slowness.is_nan() {
            return;
        }
        if let Some(remote) = remotes.get(&**name) {
            remote.last_heartbeat.send_replace((heartbeat, Instant::now()));
        } else if remotes.len() < MAX_WORKERS && Name::parse("a worker's name", name).is_ok() {
            tracing::info!(worker = name, hardware, "a worker has joined");
            let name = Arc::<str>::from(&**name);
            let last_heartbeat = watch::Sender::new((heartbeat, Instant::now()));
            remotes.insert(name.clone(), RemoteWorker { shared: self.shared.clone(), name, last_heartbeat }.into());
        }
    }

    fn present(&self) -> Vec<Arc<RemoteWorker>> {
        let mut remotes = self.remotes.lock();
        for (worker, _) in remotes.extract_if(.., |_, remote| remote.has_been_silent_for(MAX_LEASE)) {
            tracing::info!(worker = &*worker, "a worker has left");
        }
        remotes.values().filter(|remote| !remote.has_been_silent_for(HEARTBEAT_TIMEOUT)).cloned().collect()
    }

    /// The workers that have sent a heartbeat recently.
    pub fn workers(&self) -> Vec<WorkerInfo> {
        self.present().iter().map(|remote| remote.last_heartbeat.borrow().0.worker.clone()).collect()
    }

    /// The same workers, ready to be given pieces. There are none while NATS is down.
    pub(crate) fn proof_workers(&self) -> Vec<Arc<dyn ProofWorker>> {
        self.present()
            .into_iter()
            .filter(|remote| self.is_up() && !remote.last_heartbeat.borrow().0.is_draining)
            .map(|remote| remote as Arc<dyn ProofWorker>)
            .collect()
    }
}

async fn check_nats(shared: Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        let checked = match shared.nats.is_connected() {
            true => timeout(CHECK_TIMEOUT, shared.nats.objects.check())
                .await
                .unwrap_or(Err("JetStream does not answer".into())),
            false => Err("the connection is lost".into()),
        };
        shared.failures.fetch_add(checked.is_err().into(), Ordering::Relaxed);
        match (shared.is_up.swap(checked.is_ok(), Ordering::Relaxed), checked) {
            (true, Err(error)) => tracing::error!(%error, "NATS cannot be used, so its workers get no work"),
            (false, Ok(())) => tracing::info!("NATS can be used again"),
            _ => {}
        }
        sleep(CHECK_INTERVAL).await;
    }
}
