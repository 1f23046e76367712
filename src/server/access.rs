//! Who is calling, and whether they may. It is decided from a request's head, before any of its body is read.

use std::sync::Arc;
use std::task::{Context, Poll};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::future::{Either, Ready, ready};
use proofhouse_batch::cluster::is_local;
use proofhouse_batch::jobs::Name;
use proofhouse_verifier::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::uri::Authority;
use tonic::codegen::http::{HeaderValue, Method, Request, Response, Version, header};
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};
use tower::Service;

/// Something that a client may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Right {
    /// Have checks and proofs verified, and read the server's information
    Verify,
    /// Walk chains and build streams
    Streams,
    /// Submit jobs to its feeds, and see, cancel and retry its own
    Submit,
    /// Read every feed
    Subscribe,
    /// Read the metrics and the status page, which shows every client's jobs
    Monitor,
    /// See, cancel and retry every client's jobs, and all that `monitor` allows
    Administer,
}

/// What a client is known by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    /// The SHA-256 of its bearer token.
    Token(Digest),
    /// The SHA-256 of its certificate, in DER.
    Certificate(Digest),
}

/// A client, as every call that it is let into finds it among the request's extensions.
#[derive(Clone, Debug)]
pub struct Caller {
    pub name: Name,
    pub rights: Vec<Right>,
    /// Those that it may submit to, if not all.
    pub feeds: Option<Vec<Name>>,
    /// The most bytes of its jobs that may wait.
    pub quota: u64,
    pub highest_priority: u32,
}

/// The clients of a server. With none, everyone is the one local client, who may do anything.
#[derive(Clone, Default)]
pub struct Clients(pub Arc<[(Credential, Arc<Caller>)]>);

pub fn sha256(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

impl Caller {
    fn local() -> Self {
        let (name, rights) =
            (Name::parse("name", "local").expect("it is a name"), <Right as clap::ValueEnum>::value_variants().into());
        Self { name, rights, feeds: None, quota: u64::MAX, highest_priority: u32::MAX }
    }

    pub fn of<T>(request: &tonic::Request<T>) -> Arc<Self> {
        request.extensions().get::<Arc<Self>>().expect("every call has been through the gate").clone()
    }
}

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
        ("/proofhouse.v1.ProveService", "GetFeed" | "GetBundle" | "Subscribe") => &[Subscribe],
        ("/grpc.reflection.v1.ServerReflection" | "/grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Verify, Streams, Submit, Subscribe, Monitor, Administer]
        }
        _ => &[Administer],
    })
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

impl Clients {
    /// A token that is sent must be good, whatever the certificate.
    fn identify(&self, request: &Request<Body>) -> Result<Arc<Caller>, Status> {
        if self.0.is_empty() {
            return Ok(Caller::local().into());
        }
        let shown = match request.headers().get(header::AUTHORIZATION) {
            Some(value) => token(value, request.method()).map(Credential::Token),
            None => {
                let chain =
                    request.extensions().get::<TlsConnectInfo<TcpConnectInfo>>().and_then(TlsConnectInfo::peer_certs);
                chain.and_then(|chain| Some(Credential::Certificate(sha256(chain.first()?))))
            }
        };
        let is_shown = |known: &Credential| match (known, shown) {
            (Credential::Token(known), Some(Credential::Token(shown))) => known.ct_eq(&shown).into(),
            _ => Some(*known) == shown,
        };
        let found = self.0.iter().find(|(known, _)| is_shown(known)).map(|(_, caller)| caller.clone());
        found.ok_or_else(|| {
            Status::unauthenticated(
                "this server needs a token or a certificate that it knows: `authorization: Bearer TOKEN`. It learns of a new one \
                 when it is restarted",
            )
        })
    }

    fn admit(&self, request: &mut Request<Body>) -> Result<(), Status> {
        let Some(rights) = needed(request.uri().path()) else { return Ok(()) };
        let caller = self.identify(request)?;
        if !rights.iter().any(|right| caller.rights.contains(right)) {
            let right = format!("{:?}", rights[0]).to_lowercase();
            return Err(Status::permission_denied(format!("client {} lacks the right `{right}`", caller.name)));
        }
        request.extensions_mut().insert(caller);
        Ok(())
    }
}

/// Lets through to `inner` only what its clients may do.
#[derive(Clone)]
pub struct Gate<S> {
    pub clients: Clients,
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
        let is_exempt = (is_grpc && request.version() == Version::HTTP_2) || needed(request.uri().path()).is_none();
        if self.is_loopback && !is_exempt && !has_local_host(request) {
            return Err(Status::permission_denied(
                "on loopback, this server answers only to localhost or a loopback address",
            ));
        }
        Ok(())
    }
}

impl<S: Service<Request<Body>, Response = Response<Body>>> Service<Request<Body>> for Gate<S> {
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<Response<Body>, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let is_grpc = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        let admitted = self.keep_out_other_sites(&request, is_grpc).and_then(|()| self.clients.admit(&mut request));
        let Err(refusal) = admitted else { return Either::Left(self.inner.call(request)) };
        let plain = Response::builder().header(header::CONTENT_TYPE, "text/plain; charset=utf-8");
        let plain = match refusal.code() {
            tonic::Code::Unauthenticated => plain
                .status(401)
                .header(header::WWW_AUTHENTICATE, r#"Basic realm="Proofhouse", Bearer realm="Proofhouse""#),
            _ => plain.status(403),
        };
        Either::Right(ready(Ok(if is_grpc {
            refusal.into_http()
        } else {
            plain.body(Body::new(format!("{}\n", refusal.message()))).expect("the head is fixed")
        })))
    }
}
