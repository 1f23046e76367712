//! The middleware that authenticates and authorizes every request.
//!
//! It decides from the headers, before any of the body is read. It decides again whenever the list of clients changes.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use http_body::{Body as HttpBody, Frame};
use proofhouse_batch::cluster::is_local;
use proofhouse_verifier::Digest;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::uri::Authority;
use tonic::codegen::http::{HeaderMap, HeaderValue, Method, Request, Response, Version, header};
use tower::Service;

use super::access::{Access, Credential, Right, sha256};
use super::listener::Peer;
use super::throttle::Throttle;

/// A client needs any one of these rights for a path. `None` means that the path is public. An unlisted path needs
/// `administer`.
fn required_rights(path: &str) -> Option<&'static [Right]> {
    use Right::{Administer, Monitor, Streams, Submit, Subscribe, Verify};
    if matches!(path, "/" | "/metrics") || path.starts_with("/status/") {
        return Some(&[Monitor, Administer]);
    }
    Some(match path.rsplit_once('/').unwrap_or_default() {
        ("", "readyz") | ("/grpc.health.v1.Health", _) => return None,
        ("/proofhouse.v1.VerifyService" | "/proofhouse.v1.DataService", _) => &[Verify],
        ("/proofhouse.v1.StreamService", _) => &[Streams],
        ("/proofhouse.v1.ProveService", "SubmitJob" | "UploadJob") => &[Submit],
        (
            "/proofhouse.v1.ProveService",
            "GetJob" | "WatchJob" | "CancelJob" | "RetryJob" | "ListJobs" | "ExplainJob",
        ) => &[Submit, Administer],
        ("/proofhouse.v1.ProveService", "GetFeed" | "Subscribe") => &[Subscribe],
        ("/proofhouse.v1.ProveService", "ListFeeds") => &[Subscribe, Administer],
        ("/proofhouse.v1.ProveService", "ListWorkers") => &[Monitor, Administer],
        ("/proofhouse.v1.ProveService", "GetBundle") => &[Subscribe, Submit],
        ("/grpc.reflection.v1.ServerReflection" | "/grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Verify, Streams, Submit, Subscribe, Monitor, Administer]
        }
        _ => &[Administer],
    })
}

fn is_rpc_path(path: &str) -> bool {
    path.starts_with("/proofhouse.") || path.starts_with("/grpc.")
}

/// The hash of the token in an `Authorization` header.
///
/// A browser can send a token only as a Basic password, and it then sends it on behalf of any site. So Basic is accepted
/// only for GET.
fn token(header: &HeaderValue, method: &Method) -> Option<Digest> {
    let (scheme, value) = header.to_str().ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(sha256(value.trim().as_bytes())),
        "basic" if method == Method::GET => {
            let pair = BASE64_STANDARD.decode(value.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(sha256)
        }
        _ => None,
    }
}

fn has_local_host(request: &Request<Body>) -> bool {
    let header = || Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok();
    request.uri().authority().cloned().or_else(header).is_some_and(|authority| is_local(authority.host()))
}

/// The request's token, or else its certificate. A bad token is not excused by a good certificate.
fn credential(request: &Request<Body>) -> Option<Credential> {
    if let Some(value) = request.headers().get(header::AUTHORIZATION) {
        return token(value, request.method()).map(Credential::Token);
    }
    request.extensions().get::<Arc<Peer>>()?.certificate.map(Credential::Certificate)
}

/// Resolves with the reason when a call in progress loses its authorization.
type Revocation = BoxFuture<'static, Status>;

/// Passes only authorized requests to `inner`.
#[derive(Clone)]
pub struct Authorizer<S> {
    pub access: Access,
    pub is_loopback: bool,
    pub refusal_log: Arc<Throttle>,
    pub inner: S,
}

impl<S> Authorizer<S> {
    /// Defends against cross-site requests and DNS rebinding, since a server on loopback may trust every local caller.
    ///
    /// A form cannot post gRPC, and a rebound name is not a local host name. Browsers never speak HTTP/2 without TLS, so
    /// gRPC over HTTP/2 may name any host, which lets proxies forward it.
    fn reject_cross_site(&self, request: &Request<Body>, is_grpc: bool) -> Result<(), Status> {
        if !is_grpc && !request.method().is_safe() {
            return Err(Status::permission_denied("only gRPC may be posted"));
        }
        // Such a request would be served as a call, although it had only passed the weaker rules for pages.
        if is_rpc_path(request.uri().path()) && !(is_grpc && request.method() == Method::POST) {
            return Err(Status::permission_denied("a call must be posted as gRPC"));
        }
        let is_exempt =
            (is_grpc && request.version() == Version::HTTP_2) || required_rights(request.uri().path()).is_none();
        if self.is_loopback && !is_exempt && !has_local_host(request) {
            return Err(Status::permission_denied(
                "on loopback, this server answers only to localhost or a loopback address",
            ));
        }
        Ok(())
    }

    fn authorize(&self, request: &mut Request<Body>) -> Result<Option<Revocation>, Status> {
        let Some(rights) = required_rights(request.uri().path()) else { return Ok(None) };
        let (presented, peer) = (credential(request), request.extensions().get::<Arc<Peer>>());
        let session = self.access.identify(presented).inspect_err(|refusal| {
            // A browser first asks without a token.
            if presented.is_some() && self.refusal_log.is_due() {
                let from = peer.map(|peer| peer.address.to_string());
                tracing::warn!(
                    from,
                    cause = refusal.message(),
                    "refused a token or a certificate; this is logged once a second"
                );
            }
        })?;
        peer.inspect(|peer| peer.is_known.store(true, Ordering::Relaxed));
        session.caller.allow_any(rights)?;
        request.extensions_mut().insert(session.clone());
        Ok(Some(session.revoked(|caller| caller.allow_any(rights)).boxed()))
    }
}

impl<S> Service<Request<Body>> for Authorizer<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static, Error: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let is_grpc = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        match self.reject_cross_site(&request, is_grpc).and_then(|()| self.authorize(&mut request)) {
            Ok(Some(revocation)) if is_grpc => until_revoked(self.inner.call(request), revocation).boxed(),
            Ok(_) => self.inner.call(request).boxed(),
            Err(refusal) => ready(Ok(if is_grpc { refusal.into_http() } else { plain_refusal(&refusal) })).boxed(),
        }
    }
}

fn plain_refusal(refusal: &Status) -> Response<Body> {
    let plain = Response::builder().header(header::CONTENT_TYPE, "text/plain; charset=utf-8");
    let plain = match refusal.code() {
        tonic::Code::Unauthenticated => {
            plain.status(401).header(header::WWW_AUTHENTICATE, r#"Basic realm="Proofhouse", Bearer realm="Proofhouse""#)
        }
        _ => plain.status(403),
    };
    plain.body(Body::new(format!("{}\n", refusal.message()))).expect("the head is fixed")
}

/// A stream may stay open for months, and must not outlive its client's rights.
async fn until_revoked<E>(
    call: impl Future<Output = Result<Response<Body>, E>>,
    mut revocation: Revocation,
) -> Result<Response<Body>, E> {
    tokio::select! {
        biased;
        refusal = &mut revocation => Ok(refusal.into_http()),
        response = call => Ok(response?.map(|body| Body::new(Revocable(Some((body, revocation)))))),
    }
}

/// A gRPC response body that ends with the refusal's status if its authorization is revoked.
struct Revocable(Option<(Body, Revocation)>);

impl HttpBody for Revocable {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let Some((body, revocation)) = &mut self.0 else { return Poll::Ready(None) };
        let Poll::Ready(refusal) = revocation.poll_unpin(context) else { return Pin::new(body).poll_frame(context) };
        self.0 = None;
        let mut trailers = HeaderMap::new();
        refusal.add_header(&mut trailers)?;
        Poll::Ready(Some(Ok(Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|(body, _)| body.is_end_stream())
    }
}
