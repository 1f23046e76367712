//! What operators see over plain HTTP: `/readyz`, `/metrics` and the status page.

mod answers;
mod grpc_health;
mod status;
mod worker;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use proofhouse_batch::Services;
use proofhouse_batch::jobs::JobError;

use self::answers::{metrics_answer, readiness_answer};
pub(super) use self::grpc_health::GrpcHealth;
pub use self::worker::Workers;

/// These let the page load only this server's own scripts and styles.
const SECURITY_HEADERS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) fn routes(services: Arc<Services>) -> Router {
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
        .route_layer(tower::util::MapResponseLayer::new(add_security_headers))
        .with_state(services)
}

fn add_security_headers(mut response: Response) -> Response {
    response.headers_mut().extend(SECURITY_HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn readyz(State(services): State<Arc<Services>>) -> Response {
    readiness_answer(&services.health.unready_reasons())
}

async fn metrics(State(services): State<Arc<Services>>) -> Response {
    metrics_answer(services.jobs.blocking(|_| services.metrics_text()).await)
}

async fn now(State(services): State<Arc<Services>>) -> Response {
    json(services.jobs.blocking(|_| status::now(&services)).await)
}

async fn job(State(services): State<Arc<Services>>, Path((client, id)): Path<(String, String)>) -> Response {
    json(services.jobs.blocking(|jobs| status::job(jobs, &client, &id)).await)
}

fn json(found: Result<serde_json::Value, JobError>) -> Response {
    match found {
        Ok(value) => ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response(),
        Err(error @ JobError::Store(_)) => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()).into_response(),
        Err(error) => (StatusCode::NOT_FOUND, error.to_string()).into_response(),
    }
}
