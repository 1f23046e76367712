//! The clients of a server, and what each may do. They can change while it runs.

use std::fmt;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use futures_util::{FutureExt, Stream, StreamExt, stream};
use proofhouse_batch::jobs::{JobService, Name, StoreError};
use proofhouse_verifier::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tonic::Status;

/// Something that a client may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Right {
    /// Have checks and proofs verified, and read the server's information
    Verify,
    /// Walk chains and build streams
    Streams,
    /// Submit jobs to its feeds, and see, cancel, retry and fetch the bundles of its own
    Submit,
    /// Read its feeds
    Subscribe,
    /// Read the metrics and the status page, which shows every client's jobs
    Monitor,
    /// See, cancel and retry every client's jobs, and all that `monitor` allows
    Administer,
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What identifies a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credential {
    /// The SHA-256 of its bearer token.
    Token(Digest),
    /// The SHA-256 of its certificate, in DER.
    Certificate(Digest),
}

/// A client, with the limits of one of its credentials.
#[derive(Clone, Debug)]
pub struct Caller {
    pub name: Name,
    pub rights: Vec<Right>,
    /// The feeds that it may submit to and read. `None` allows all.
    pub feeds: Option<Vec<Name>>,
    /// The most bytes of its jobs that may wait.
    pub quota: u64,
    pub highest_priority: u32,
    /// When the credential stops working.
    pub expires: Option<SystemTime>,
}

/// The clients of a server, as its operator lists them.
#[derive(Default)]
pub struct Clients {
    pub known: Vec<(Credential, Arc<Caller>)>,
    /// Whether, if `known` is empty, every caller is the client `local` and has all rights. By default that is so only if
    /// the store has never had clients.
    pub allow_anonymous: Option<bool>,
}

/// The clients of a running server.
#[derive(Clone)]
pub struct Access {
    clients: watch::Sender<Clients>,
    jobs: Arc<JobService>,
}

/// Who made a call. It is stored in the extensions of every authenticated request.
#[derive(Clone)]
pub struct Session {
    /// The caller as it was listed when the call began.
    pub caller: Arc<Caller>,
    presented: Option<Credential>,
    clients: watch::Receiver<Clients>,
}

pub fn sha256(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

impl Caller {
    fn local() -> Self {
        let name = Name::parse("name", "local").expect("it is a name");
        let rights = <Right as clap::ValueEnum>::value_variants().into();
        Self { name, rights, feeds: None, quota: u64::MAX, highest_priority: u32::MAX, expires: None }
    }

    fn time_left(&self) -> Duration {
        self.expires.map_or(Duration::MAX, |expires| expires.duration_since(SystemTime::now()).unwrap_or_default())
    }

    pub fn allow_any(&self, rights: &[Right]) -> Result<(), Status> {
        if rights.iter().any(|right| self.rights.contains(right)) {
            return Ok(());
        }
        Err(Status::permission_denied(format!("client {} lacks the right `{}`", self.name, rights[0])))
    }

    pub fn allow_feed(&self, feed: &Name) -> Result<(), Status> {
        if self.feeds.as_ref().is_none_or(|feeds| feeds.contains(feed)) {
            return Ok(());
        }
        Err(Status::permission_denied(format!("client {} has not been granted feed {feed}", self.name)))
    }

    /// A proof can reveal its evidence, so a feed is read only by those who were granted it.
    pub fn allow_reading(&self, feed: &Name) -> Result<(), Status> {
        self.allow_any(&[Right::Subscribe]).and_then(|()| self.allow_feed(feed))
    }
}

impl Clients {
    /// Whether only known clients may call.
    pub fn are_required(&self) -> bool {
        !self.known.is_empty() || self.allow_anonymous == Some(false)
    }

    fn identify(&self, presented: Option<Credential>) -> Result<Arc<Caller>, Status> {
        if !self.are_required() {
            return Ok(Caller::local().into());
        }
        let is_presented = |known: &Credential| match (known, presented) {
            (Credential::Token(known), Some(Credential::Token(presented))) => known.ct_eq(&presented).into(),
            _ => Some(*known) == presented,
        };
        let found = self.known.iter().find(|(known, _)| is_presented(known)).map(|(_, caller)| caller.clone());
        if let Some(caller) = found.as_ref().filter(|caller| caller.time_left().is_zero()) {
            return Err(Status::unauthenticated(format!(
                "this token or certificate of client {} has expired",
                caller.name
            )));
        }
        found.ok_or_else(|| {
            Status::unauthenticated(
                "this server needs a token or a certificate that it knows: `authorization: Bearer TOKEN`. Yours may have been \
                 revoked, or be newer than the server's last SIGHUP",
            )
        })
    }
}

impl Access {
    pub fn new(mut clients: Clients, jobs: Arc<JobService>) -> Result<Self, StoreError> {
        if clients.are_required() {
            jobs.restrict()?;
        } else if clients.allow_anonymous.is_none() && jobs.is_restricted()? {
            clients.allow_anonymous = Some(false);
        }
        if clients.are_required() && clients.known.is_empty() {
            tracing::warn!(
                "this server has had clients and now lists none, so it refuses every call. Give --config, or `grant` one, \
                 or give --allow-anonymous"
            );
        }
        Ok(Self { clients: watch::Sender::new(clients), jobs })
    }

    /// Replaces the clients, also for calls in progress. A server that required authentication keeps requiring it.
    ///
    /// The new clients apply even if this fails. An error only means that the store could not record the
    /// requirement.
    pub fn replace(&self, mut clients: Clients) -> Result<(), StoreError> {
        let are_required = clients.are_required() || self.clients.borrow().are_required();
        clients.allow_anonymous = Some(!are_required);
        self.clients.send_replace(clients);
        if are_required { self.jobs.restrict() } else { Ok(()) }
    }

    pub fn identify(&self, presented: Option<Credential>) -> Result<Session, Status> {
        let mut clients = self.clients.subscribe();
        let caller = clients.borrow_and_update().identify(presented)?;
        Ok(Session { caller, presented, clients })
    }

    /// The smallest quota among this client's credentials.
    pub fn quota(&self, name: &Name) -> u64 {
        let clients = self.clients.borrow();
        clients.known.iter().filter(|(_, it)| it.name == *name).map(|(_, it)| it.quota).min().unwrap_or(u64::MAX)
    }
}

impl Session {
    /// The caller as it is listed now.
    pub fn current(&self) -> Result<Arc<Caller>, Status> {
        let current = self.clients.borrow().identify(self.presented).ok().filter(|it| it.name == self.caller.name);
        current.ok_or_else(|| Status::unauthenticated("this call's access has been revoked, or has expired"))
    }

    /// Passes on a stream's items, but fails it as soon as `allow` no longer accepts the caller.
    pub fn while_allowed<T: 'static>(
        self,
        allow: impl Fn(&Caller) -> Result<(), Status> + Send + 'static,
        items: impl Stream<Item = Result<T, Status>> + Send + 'static,
    ) -> impl Stream<Item = Result<T, Status>> + Send + 'static {
        let (mut revocation, mut items) = (self.revoked(allow).boxed().fuse(), items.boxed());
        stream::poll_fn(move |context| match revocation.poll_unpin(context) {
            Poll::Ready(refusal) => Poll::Ready(Some(Err(refusal))),
            Poll::Pending => items.poll_next_unpin(context),
        })
    }

    /// Resolves when a change to the clients leaves the caller unknown or refused by `allow`, or when its credential expires.
    pub async fn revoked(mut self, allow: impl Fn(&Caller) -> Result<(), Status>) -> Status {
        let mut caller = self.caller.clone();
        loop {
            let changed = match caller.expires {
                Some(_) => tokio::time::timeout(caller.time_left(), self.clients.changed()).await.unwrap_or(Ok(())),
                None => self.clients.changed().await,
            };
            match self.current().and_then(|current| allow(&current).map(|()| current)) {
                _ if changed.is_err() => break,
                Ok(current) => caller = current,
                Err(refusal) => return refusal,
            }
        }
        std::future::pending().await
    }
}
