//! Whether a call is let in. It is decided from the request's head, before any of its body is read, and again whenever
//! the clients change.

use std::pin::Pin;
use std::task::{Context, Poll};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use http_body::{Body as HttpBody, Frame};
use proofhouse_batch::cluster::is_local;
use proofhouse_verifier::Digest;
use prost::bytes::Bytes;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::uri::Authority;
use tonic::codegen::http::{HeaderMap, HeaderValue, Method, Request, Response, Version, header};
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};
use tower::Service;

use super::access::{Access, Credential, Right, sha256};

/// The rights of which a path needs one, unless it is open to all. A path that is not listed needs the highest.
fn needed(path: &str) -> Option<&'static [Right]> {
    use Right::{Administer, Monitor, Streams, Submit, Subscribe, Verify};
    if matches!(path, "/" | "/metrics") || path.starts_with("/status/") {
        return Some(&[Monitor, Administer]);
    }
    Some(match path.rsplit_once('/').unwrap_or_default() {
        ("", "readyz") | ("/grpc.health.v1.Health", _) => return None,
        ("/proofhouse.v1.VerifyService", _) => &[Verify],
        ("/proofhouse.v1.StreamService", _) => &[Streams],
        ("/proofhouse.v1.ProveService", "SubmitJob" | "UploadJob") => &[Submit],
        (
            "/proofhouse.v1.ProveService",
            "GetJob" | "WatchJob" | "CancelJob" | "RetryJob" | "ListJobs" | "ExplainJob",
        ) => &[Submit, Administer],
        ("/proofhouse.v1.ProveService", "GetFeed" | "Subscribe") => &[Subscribe],
        ("/proofhouse.v1.ProveService", "GetBundle") => &[Subscribe, Submit],
        ("/grpc.reflection.v1.ServerReflection" | "/grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Verify, Streams, Submit, Subscribe, Monitor, Administer]
        }
        _ => &[Administer],
    })
}

fn is_call(path: &str) -> bool {
    path.starts_with("/proofhouse.") || path.starts_with("/grpc.")
}

/// The hash of a header's token. A browser can give one only as a password, and then sends it on behalf of any site, so
/// that form serves only to read pages.
fn token(header: &HeaderValue, method: &Method) -> Option<Digest> {
    let (scheme, shown) = header.to_str().ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(sha256(shown.trim().as_bytes())),
        "basic" if method == Method::GET => {
            let pair = BASE64_STANDARD.decode(shown.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(sha256)
        }
        _ => None,
    }
}

fn has_local_host(request: &Request<Body>) -> bool {
    let header = || Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok();
    request.uri().authority().cloned().or_else(header).is_some_and(|authority| is_local(authority.host()))
}

/// A token that is sent must be good, whatever the certificate.
fn credential(request: &Request<Body>) -> Option<Credential> {
    if let Some(value) = request.headers().get(header::AUTHORIZATION) {
        return token(value, request.method()).map(Credential::Token);
    }
    let chain = request.extensions().get::<TlsConnectInfo<TcpConnectInfo>>()?.peer_certs()?;
    Some(Credential::Certificate(sha256(chain.first()?)))
}

/// Ends, with the reason, once a call that was let in no longer would be.
type Denial = BoxFuture<'static, Status>;

/// Lets through to `inner` only what its clients may do.
#[derive(Clone)]
pub struct Gate<S> {
    pub access: Access,
    pub is_loopback: bool,
    pub inner: S,
}

impl<S> Gate<S> {
    /// Keeps other sites' pages away from a server that trusts its own machine: a form cannot post gRPC, and a name that
    /// has been rebound to loopback is not a local one. No browser speaks HTTP/2 in the clear, so proxies may pass gRPC on.
    fn keep_out_other_sites(&self, request: &Request<Body>, is_grpc: bool) -> Result<(), Status> {
        if !is_grpc && !request.method().is_safe() {
            return Err(Status::permission_denied("only gRPC may be posted"));
        }
        // tonic would serve such a request as a call, and it would then be held to a page's rules.
        if is_call(request.uri().path()) && !(is_grpc && request.method() == Method::POST) {
            return Err(Status::permission_denied("a call must be posted as gRPC"));
        }
        let is_exempt = (is_grpc && request.version() == Version::HTTP_2) || needed(request.uri().path()).is_none();
        if self.is_loopback && !is_exempt && !has_local_host(request) {
            return Err(Status::permission_denied(
                "on loopback, this server answers only to localhost or a loopback address",
            ));
        }
        Ok(())
    }

    fn admit(&self, request: &mut Request<Body>) -> Result<Option<Denial>, Status> {
        let Some(rights) = needed(request.uri().path()) else { return Ok(None) };
        let session = self.access.identify(credential(request))?;
        session.caller.allow_any(rights)?;
        request.extensions_mut().insert(session.clone());
        Ok(Some(session.denied(|caller| caller.allow_any(rights)).boxed()))
    }
}

impl<S> Service<Request<Body>> for Gate<S>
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
        match self.keep_out_other_sites(&request, is_grpc).and_then(|()| self.admit(&mut request)) {
            Ok(Some(denial)) if is_grpc => until_denied(self.inner.call(request), denial).boxed(),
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
async fn until_denied<E>(
    call: impl Future<Output = Result<Response<Body>, E>>,
    mut denial: Denial,
) -> Result<Response<Body>, E> {
    tokio::select! {
        biased;
        refusal = &mut denial => Ok(refusal.into_http()),
        response = call => Ok(response?.map(|body| Body::new(Revocable(Some((body, denial)))))),
    }
}

/// The messages of a gRPC response, which a denial ends with its status.
struct Revocable(Option<(Body, Denial)>);

impl HttpBody for Revocable {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let Some((body, denial)) = &mut self.0 else { return Poll::Ready(None) };
        let Poll::Ready(refusal) = denial.poll_unpin(context) else { return Pin::new(body).poll_frame(context) };
        self.0 = None;
        let mut trailers = HeaderMap::new();
        Poll::Ready(Some(refusal.add_header(&mut trailers).map(|()| Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|(body, _)| body.is_end_stream())
    }
}
