//! What operators see over plain HTTP: `/readyz`, `/metrics` and the status page.

mod gauges;
mod pulse;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::registry::Registry;
use proofhouse_batch::jobs::{JobError, Proving};
use proofhouse_batch::verdicts::Batcher;
use proofhouse_hardware::Fleet;
use proofhouse_verifier::Judge;
use tokio::task::block_in_place;

pub use self::pulse::Pulse;

/// The page loads nothing from elsewhere, and runs nothing that it was not built with.
const GUARDS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Monitor {
    /// The counters and histograms. Gauges are read at each scrape.
    pub registry: Registry,
    pub pulse: Arc<Pulse>,
    pub proving: Arc<Proving>,
    pub batcher: Arc<Batcher>,
    pub judge: Judge,
    pub fleet: Fleet,
}

/// One whose metrics are all named `proofhouse_…`.
pub fn registry() -> Registry {
    Registry::with_prefix("proofhouse")
}

impl Monitor {
    pub fn routes(self) -> Router {
        let file = |kind, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
        Router::new()
            .route("/", file("text/html; charset=utf-8", include_str!("page/index.html")))
            .route("/status/page.css", file("text/css; charset=utf-8", include_str!("page/page.css")))
            .route("/status/page.js", file("text/javascript; charset=utf-8", include_str!("page/page.js")))
            .route("/status/chart.js", file("text/javascript; charset=utf-8", include_str!("page/chart.js")))
            .route("/status/now", get(now))
            .route("/status/job/{client}/{id}", get(job))
            .route("/metrics", get(metrics))
            .route("/readyz", get(readyz))
            .route_layer(tower::util::MapResponseLayer::new(guarded))
            .with_state(Arc::new(self))
    }
}

fn guarded(mut response: Response) -> Response {
    response.headers_mut().extend(GUARDS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn readyz(State(monitor): State<Arc<Monitor>>) -> Response {
    match &monitor.pulse.hindrances()[..] {
        [] => "ready\n".into_response(),
        causes => (StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {}\n", causes.join("; "))).into_response(),
    }
}

async fn metrics(State(monitor): State<Arc<Monitor>>) -> Response {
    let (gauges, mut text) = (block_in_place(|| gauges::read(&monitor)), String::new());
    let encoded =
        [&monitor.registry, &gauges].into_iter().try_for_each(|registry| encode_registry(&mut text, registry));
    encoded.and_then(|()| encode_eof(&mut text)).expect("a string takes any text");
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}

async fn now(State(monitor): State<Arc<Monitor>>) -> Response {
    json(block_in_place(|| status::now(&monitor)))
}

async fn job(State(monitor): State<Arc<Monitor>>, Path((client, id)): Path<(String, String)>) -> Response {
    json(block_in_place(|| status::job(&monitor.proving, &client, &id)))
}

fn json(found: Result<serde_json::Value, JobError>) -> Response {
    match found {
        Ok(value) => ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response(),
        Err(error @ JobError::Store(_)) => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()).into_response(),
        Err(error) => (StatusCode::NOT_FOUND, error.to_string()).into_response(),
    }
}
