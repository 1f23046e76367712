//! The answers that servers and workers give alike.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

pub fn readiness_answer(unready_reasons: &[&str]) -> Response {
    match unready_reasons {
        [] => "ready\n".into_response(),
        causes => (StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {}\n", causes.join("; "))).into_response(),
    }
}

pub fn metrics_answer(text: String) -> Response {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}
