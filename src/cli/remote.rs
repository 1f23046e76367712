//! Checking and proving on a server.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::task::{Poll, ready};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{StreamExt, stream};
use proofhouse_batch::jobs::Name;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::v1::{self, JobState};
use proofhouse_proto::{Client, ClientOptions, Connection, Token};
use proofhouse_verifier::{Check, Claim, Refusal, Verdict};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tonic::Status;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use super::check::Parsed;
use super::io::{Progress, read_text};
use super::prove::{Job, LATE, in_time};

/// Where a token is looked for if no file is given. An argument would show in every list of processes.
const TOKEN_VARIABLE: &str = "PROOFHOUSE_TOKEN";

/// How a server and its client know each other.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Reaching a server")]
pub struct Credentials {
    /// A file that holds your token [default: the token in PROOFHOUSE_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust these certificates for an https:// server, in place of the system's
    #[arg(long, global = true, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A certificate to show to the server
    #[arg(long, global = true, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, global = true, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

/// The server of a command that always has one.
#[derive(clap::Args)]
pub struct Server {
    /// The server
    #[arg(long, global = true, value_name = "URL", default_value = "http://127.0.0.1:7420")]
    server: String,
    #[command(flatten)]
    credentials: Credentials,
}

impl Server {
    pub async fn prove_service(&self) -> Result<Service> {
        self.credentials.prove_service(&self.server).await
    }
}

/// What a server is told of a job.
#[derive(clap::Args)]
pub struct Terms {
    /// The feed that the server also publishes the bundle on
    #[arg(long, value_name = "NAME", default_value = "default", requires = "server")]
    feed: String,
    /// The job's id on the server. The same id and checks take up the same job, and never prove it twice [default: a new one]
    #[arg(long, value_name = "ID", requires = "server")]
    job_id: Option<String>,
    /// What the job is worth beside the server's others
    #[arg(long, value_name = "N", default_value_t = 1, requires = "server")]
    priority: u32,
}

impl Credentials {
    /// Credentials with no server mean that it was forgotten, and the work would quietly be done here.
    pub fn are_for(&self, server: Option<&str>) -> Result<()> {
        let are_given = [&self.token_file, &self.ca, &self.certificate].iter().any(|path| path.is_some());
        ensure!(server.is_some() || !are_given, "a token or certificate is for a server: give --server");
        Ok(())
    }

    pub async fn connect(&self, url: &str) -> Result<(Channel, Token)> {
        let mut endpoint =
            Client::endpoint(url).with_context(|| format!("{url} is not a URL like http://127.0.0.1:7420"))?;
        let is_encrypted = endpoint.uri().scheme_str() == Some("https");
        ensure!(
            is_encrypted || (self.ca.is_none() && self.key.is_none()),
            "certificates need a URL that starts with https://"
        );
        if is_encrypted {
            let mut tls = match &self.ca {
                Some(ca) => ClientTlsConfig::new().ca_certificate(read_certificates(ca)?),
                None => ClientTlsConfig::new().with_native_roots(),
            };
            if let Some((certificate, key)) = self.certificate.as_ref().zip(self.key.as_ref()) {
                tls = tls.identity(Identity::from_pem(read_text(certificate)?, read_text(key)?));
            }
            endpoint = endpoint.tls_config(tls).context("the certificates cannot be used")?;
        }
        let token =
            self.token_file.as_deref().map(read_text).transpose()?.or_else(|| std::env::var(TOKEN_VARIABLE).ok());
        let token = token.as_deref().map(Token::new).transpose().context("the token is not one line of plain text")?;
        let token = token.unwrap_or_default();
        token.allow(&endpoint)?;
        let channel = endpoint.connect().await.map_err(|error| {
            let cause = anyhow!(error).root_cause().to_string();
            let hint = if cause.contains("UnknownIssuer") { "; --ca takes the server's own certificate" } else { "" };
            anyhow!("cannot reach {url}: {cause}{hint}")
        })?;
        // A server with TLS takes a plain connection, and drops it at the first call. A status that one sent has no source.
        if !is_encrypted
            && let Err(status) = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await
        {
            ensure!(
                status.source().is_none(),
                "{url} broke the connection off. If it has TLS, its URL starts with https://"
            );
        }
        Ok((channel, token))
    }

    async fn prove_service(&self, url: &str) -> Result<Service> {
        let (channel, token) = self.connect(url).await?;
        Ok(ProveServiceClient::new(token.on(channel)).max_decoding_message_size(usize::MAX))
    }
}

fn read_certificates(path: &Path) -> Result<Certificate> {
    let text = read_text(path)?;
    ensure!(text.contains("-----BEGIN CERTIFICATE-----"), "{} holds no certificate in PEM", path.display());
    Ok(Certificate::from_pem(text))
}

pub fn refused(status: Status) -> anyhow::Error {
    anyhow!("the server answered {:?}: {}", status.code(), status.message())
}

pub async fn check(url: &str, credentials: &Credentials, checks: &[Parsed]) -> Result<Vec<Verdict>> {
    /// Enough to keep a server busy, and far below what it will queue.
    const AT_ONCE: usize = 2048;
    // A dead link shows in the keepalives, so a long chain may take as long as it needs.
    let (channel, token) = credentials.connect(url).await?;
    let client = Client::over(channel, ClientOptions { token, timeout: Duration::MAX });
    let progress = Progress::counting("checking", checks.len() as u64);
    let verdict = async |check: &Parsed| match check {
        Ok(check) => client.verify(check).await,
        Err(refusal) => Verdict::Refused(refusal.clone()),
    };
    Ok(stream::iter(checks).map(verdict).buffered(AT_ONCE).inspect(|_| _ = progress.add(1)).collect().await)
}

pub type Service = ProveServiceClient<Connection>;

/// Waits until a job is done.
pub async fn wait_for(service: &mut Service, mut job: v1::Job) -> Result<v1::Job> {
    let progress = Progress::new("proving on the server");
    let request = v1::WatchJobRequest { job_id: job.job_id.clone(), ..Default::default() };
    let mut changes = service.watch_job(request).await.map_err(refused)?.into_inner();
    while let Some(change) = changes.message().await.map_err(refused)? {
        job = change.job.unwrap_or_default();
        _ = progress.share(job.progress);
    }
    ensure!(job.state() != JobState::Expired, LATE);
    ensure!(job.state() == JobState::Done, "job {} ended as {:?}. {}", job.job_id, job.state(), job.error);
    Ok(job)
}

/// Sends the checks as they come, the first with the rest of `part`, and keeps only their claims.
async fn upload(
    service: &mut Service,
    mut part: v1::SubmitJobRequest,
    mut checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<(v1::Job, Vec<Result<Claim, Refusal>>)> {
    const PART_BYTES: usize = 1 << 20;
    let ((sender, mut receiver), mut claims) = (mpsc::channel(4), Vec::new());
    // The end of the stream makes a job of what was sent, so only an explicit `None` ends it, and giving up does not.
    let parts = stream::poll_fn(move |context| ready!(receiver.poll_recv(context)).map_or(Poll::Pending, Poll::Ready));
    let send = async {
        loop {
            let mut bytes = 0;
            while bytes < PART_BYTES
                && let Some(check) = checks.next()
            {
                claims.push(check.claim());
                bytes += part.checks.push_mut((&check).into()).encoded_len();
            }
            ensure!(in_time(deadline), LATE);
            // If the server has stopped reading, its answer says why.
            let sent = sender.send(Some(v1::UploadJobRequest { part: Some(std::mem::take(&mut part)) })).await;
            if sent.is_err() || bytes < PART_BYTES {
                _ = sender.send(None).await;
                return Ok(());
            }
        }
    };
    let (response, ()) = tokio::try_join!(async { service.upload_job(parts).await.map_err(refused) }, send)?;
    Ok((response.into_inner().job.unwrap_or_default(), claims))
}

/// Has a server prove the checks, and verifies its bundle here.
pub async fn prove(
    url: &str,
    credentials: &Credentials,
    terms: &Terms,
    checks: impl Iterator<Item = Check>,
    deadline: Option<SystemTime>,
) -> Result<Job> {
    let left =
        || deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default());
    let mut service = timeout(left(), credentials.prove_service(url)).await.map_err(|_| anyhow!(LATE))??;
    let job_id = terms.job_id.clone().unwrap_or_else(|| Name::random().to_string());
    let first = v1::SubmitJobRequest {
        job_id: job_id.clone(),
        feed: terms.feed.clone(),
        priority: terms.priority,
        deadline: deadline.map(Into::into),
        exclusive: true,
        ..Default::default()
    };
    let run = async {
        let (job, claims) = upload(&mut service, first, checks, deadline).await?;
        tracing::info!("the server has the job. If this command is cut off, run it again with --job-id {job_id}");
        anyhow::Ok((wait_for(&mut service, job).await?, claims))
    };
    let Ok(done) = timeout(left(), run).await else {
        _ = timeout(Duration::from_secs(2), service.cancel_job(v1::CancelJobRequest { job_id, ..Default::default() }))
            .await;
        bail!(LATE);
    };
    let (job, claims) = done?;

    let verdicts: Vec<Verdict> = job.verdicts.into_iter().map(Into::into).collect();
    ensure!(verdicts.len() == claims.len(), "the server gave {} verdicts for {} checks", verdicts.len(), claims.len());
    let valid = claims.into_iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid);
    let claims: Vec<_> = valid.map(|(claim, _)| claim).collect::<Result<_, _>>()?;
    if claims.is_empty() {
        return Ok(Job { verdicts, bundle: None });
    }
    let request = v1::GetBundleRequest { feed: job.feed, sequence: job.sequence.unwrap_or(0) };
    let bundle = service.get_bundle(request).await.map_err(refused)?.into_inner().bundle.unwrap_or_default();
    let verified =
        bundle.clone().verify().map_err(|verdict| anyhow!("the server's bundle fails: {}", verdict.reason()))?;
    ensure!(verified.claims() == claims, "the server's bundle holds other claims than the valid checks'");
    Ok(Job { verdicts, bundle: Some(bundle) })
}
