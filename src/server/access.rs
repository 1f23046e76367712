//! Who is calling, and whether they may. It is decided from a request's head, before any of its body is read.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{Either, Ready, ready};
use proofhouse_batch::jobs::Name;
use proofhouse_verifier::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response, header};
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
    /// See, cancel and retry every client's jobs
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
    use Right::{Administer, Streams, Submit, Subscribe, Verify};
    Some(match path.rsplit_once('/').unwrap_or_default() {
        ("", "readyz") | ("/grpc.health.v1.Health", _) => return None,
        ("/proofhouse.v1.VerifyService", _) => &[Verify],
        ("/proofhouse.v1.StreamService", _) => &[Streams],
        ("/proofhouse.v1.ProveService", "SubmitJob" | "UploadJob") => &[Submit],
        ("/proofhouse.v1.ProveService", "GetJob" | "WatchJob" | "CancelJob" | "RetryJob" | "ListJobs") => {
            &[Submit, Administer]
        }
        ("/proofhouse.v1.ProveService", "GetFeed" | "GetBundle" | "Subscribe") => &[Subscribe],
        ("/grpc.reflection.v1.ServerReflection" | "/grpc.reflection.v1alpha.ServerReflection", _) => {
            &[Verify, Streams, Submit, Subscribe, Administer]
        }
        _ => &[Administer],
    })
}

impl Clients {
    /// A token that is sent must be good, whatever the certificate.
    fn identify(&self, request: &Request<Body>) -> Result<Arc<Caller>, Status> {
        if self.0.is_empty() {
            return Ok(Caller::local().into());
        }
        let shown = match request.headers().get(header::AUTHORIZATION) {
            Some(value) => {
                let (scheme, token) = value.to_str().ok().and_then(|value| value.split_once(' ')).unwrap_or_default();
                scheme.eq_ignore_ascii_case("bearer").then(|| Credential::Token(sha256(token.trim().as_bytes())))
            }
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
                "this server needs a token or a certificate that it knows: `authorization: Bearer TOKEN`",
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
    pub inner: S,
}

impl<S: Service<Request<Body>, Response = Response<Body>>> Service<Request<Body>> for Gate<S> {
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<Response<Body>, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let Err(refusal) = self.clients.admit(&mut request) else { return Either::Left(self.inner.call(request)) };
        let is_grpc = request
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        let plain = match refusal.code() {
            tonic::Code::Unauthenticated => Response::builder().status(401).header(header::WWW_AUTHENTICATE, "Bearer"),
            _ => Response::builder().status(403),
        };
        Either::Right(ready(Ok(if is_grpc {
            refusal.into_http()
        } else {
            plain.body(Body::empty()).expect("the head is fixed")
        })))
    }
}
