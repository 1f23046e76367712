//! `/readyz` and `/metrics` of a process of workers. Neither tells anything of any job.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use proofhouse_batch::cluster::{Activity, NatsConnection, Stopping};
use proofhouse_batch::{Refusals, worker_metrics_text};
use proofhouse_hardware::Fleet;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::service::Routes;

use super::answers::{metrics_answer, readiness_answer};
use crate::server::allowance::Allowance;
use crate::server::listener::{self, Admission};

const MAX_CONNECTIONS: u64 = 32;

pub struct Workers {
    pub nats: NatsConnection,
    pub fleet: Fleet,
    pub activity: Arc<Activity>,
    pub stopping: watch::Receiver<Stopping>,
}

impl Workers {
    fn unready_reasons(&self) -> Vec<&'static str> {
        let reasons = [
            (*self.stopping.borrow() > Stopping::No, "it is stopping"),
            (!self.nats.is_connected(), "NATS cannot be reached"),
        ];
        reasons.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect()
    }

    /// Answers for as long as the runtime lives.
    pub async fn serve(self, listener: TcpListener) {
        let router =
            Router::new().route("/readyz", get(readyz)).route("/metrics", get(metrics)).with_state(Arc::new(self));
        let (_, admission) =
            watch::channel(Admission { tls: None, connections: Allowance::new(MAX_CONNECTIONS).into() });
        listener::serve(listener, admission, Refusals::default(), Routes::from(router), std::future::pending()).await;
    }
}

async fn readyz(State(workers): State<Arc<Workers>>) -> Response {
    readiness_answer(&workers.unready_reasons())
}

async fn metrics(State(workers): State<Arc<Workers>>) -> Response {
    metrics_answer(worker_metrics_text(&workers.activity, workers.unready_reasons().is_empty(), &workers.fleet))
}
