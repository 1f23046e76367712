//! `proofhouse feed follow`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use proofhouse_proto::{Servers, v1};
use proofhouse_verifier::VerifiedBundle;
use tonic::Code;

use super::save::save;
use crate::cli::bundles::{self, EXTENSION};
use crate::cli::coverage::OwnClaims;
use crate::cli::io::NewFile;
use crate::cli::remote::{PATIENCE, call, log_outage, server_error};
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    feed: String,
    /// The folder for 1.bundle, 2.bundle and so on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Stop after the latest bundle, instead of waiting for more
    #[arg(long)]
    once: bool,
    /// A file of your own claims or checks. Say which bundle covers each, and stop once each has its outcome
    #[arg(long, value_name = "FILE")]
    claims: Option<PathBuf>,
    /// If the feed no longer goes on from your last bundle, as after a restore, set aside those that it lacks and carry on
    #[arg(long)]
    rejoin: bool,
}

pub async fn run(args: &Args, servers: &Servers, context: &Context) -> Result<Status> {
    let mut claims = args.claims.as_deref().map(OwnClaims::read).transpose()?;
    let (saved, mut request) = args.resume()?;
    for path in saved.iter().filter(|_| args.claims.is_some()) {
        let bundle = bundles::read(path)?
            .verify()
            .map_err(|verdict| anyhow!("{} fails: {}", path.display(), verdict.reason()))?;
        report(&mut claims, &bundle, path, context)?;
    }
    let patience = if args.once { PATIENCE } else { Duration::MAX };
    let is_settled = |claims: &Option<OwnClaims>| claims.as_ref().is_some_and(OwnClaims::are_settled);
    loop {
        let end = if args.once { args.range(servers).await?.map_or(0, |(_, latest)| latest) } else { u64::MAX };
        let (mut subscription, mut last) =
            (servers.subscribe(request.clone(), patience, log_outage), request.from_sequence.saturating_sub(1));
        // With nothing to fetch, the server is still asked whether its feed is the folder's.
        let mut failure = subscription.open().await.err();
        while failure.is_none() && last < end && !is_settled(&claims) {
            match subscription.next().await {
                Ok(bundle) => {
                    let path = args.path(bundle.sequence);
                    report(&mut claims, &save(&bundle, NewFile::exclusive(&path)?, &path, context)?, &path, context)?;
                    last = bundle.sequence;
                }
                Err(status) => failure = Some(status),
            }
        }
        match failure {
            Some(status) if matches!(status.code(), Code::FailedPrecondition | Code::OutOfRange) && last > 0 => {
                request = args.rejoin(servers, last).await?;
            }
            Some(status) => return Err(server_error(status)),
            None => break,
        }
    }
    // Those that a bundle has settled were printed then.
    claims.map_or(Ok(Status::Valid), |claims| claims.print(|index| !claims.was_in_a_bundle(index), context))
}

fn report(claims: &mut Option<OwnClaims>, bundle: &VerifiedBundle, path: &Path, context: &Context) -> Result<()> {
    let Some(claims) = claims else { return Ok(()) };
    let settled = claims.look_in(bundle, Some(&path.display().to_string()), context)?;
    claims.print(|index| settled.binary_search(&index).is_ok(), context).map(drop)
}

impl Args {
    fn path(&self, sequence: u64) -> PathBuf {
        self.out.join(format!("{sequence}.{EXTENSION}"))
    }

    /// The folder's bundles, and the request that goes on from the last. The folder is made if it is missing.
    fn resume(&self) -> Result<(Vec<PathBuf>, v1::SubscribeRequest)> {
        let saved = std::fs::create_dir_all(&self.out).and_then(|()| bundles::in_folder(&self.out));
        let mut saved = saved.with_context(|| format!("cannot use the folder {}", self.out.display()))?;
        saved.retain(|path| bundles::number(path).is_some_and(|number| number > 0));
        let mut request = v1::SubscribeRequest { feed: self.feed.clone(), ..Default::default() };
        if let Some(last) = saved.last() {
            let bundle = bundles::read(last)?;
            ensure!(bundle.feed == self.feed, "{} is not of that feed", last.display());
            (request.from_sequence, request.after) =
                (bundles::number(last).unwrap_or(0).saturating_add(1), bundle.bundle_id);
        }
        Ok((saved, request))
    }

    /// The numbers of the oldest and the latest bundle that the server has.
    async fn range(&self, servers: &Servers) -> Result<Option<(u64, u64)>> {
        match call!(servers, get_feed, v1::GetFeedRequest { feed: self.feed.clone() }) {
            Ok(kept) => Ok(Some((kept.oldest_sequence, kept.latest_sequence)).filter(|&(oldest, _)| oldest > 0)),
            Err(status) if status.code() == Code::NotFound && !self.resume()?.0.is_empty() => Ok(None),
            Err(status) => Err(server_error(status)),
        }
    }

    /// Finds where the folder and the feed part, and says so. With `--rejoin` it returns the request that goes on from there.
    async fn rejoin(&self, servers: &Servers, last: u64) -> Result<v1::SubscribeRequest> {
        let (oldest, latest) = self.range(servers).await?.unwrap_or((1, 0));
        let mut shared = last.min(latest);
        while shared >= oldest && self.path(shared).exists() {
            let request = v1::GetBundleRequest { feed: self.feed.clone(), sequence: shared };
            let theirs = call!(servers, get_bundle, request).map_err(server_error)?.bundle.unwrap_or_default();
            if theirs.bundle_id == bundles::read(&self.path(shared))?.bundle_id {
                break;
            }
            shared -= 1;
        }
        let cause = match last < oldest - 1 {
            true => format!("the server has deleted bundles {} to {}, which you lack", last + 1, oldest - 1),
            false => format!("the server lacks your bundles from {} on, as after a restore from a backup", shared + 1),
        };
        if !self.rejoin {
            bail!(
                "{cause}. Yours stay valid. With --rejoin, any that it lacks are moved to a folder of their own, and the feed is followed on"
            );
        }
        let aside = (1..)
            .map(|number| self.out.join(format!("replaced-{number}")))
            .find(|folder| !folder.exists())
            .expect("one is free");
        let (saved, _) = self.resume()?;
        let lacking = Vec::from_iter(saved.into_iter().filter(|path| bundles::number(path) > Some(shared)));
        ensure!(
            !lacking.is_empty() || last < oldest || latest == 0,
            "the server's feed does not go on from {}",
            self.path(last).display()
        );
        for path in &lacking {
            std::fs::create_dir_all(&aside)?;
            std::fs::rename(path, aside.join(path.file_name().unwrap_or_default()))?;
        }
        tracing::warn!(moved = lacking.len(), to = %aside.display(), "{cause}; following on from there");
        let from_sequence = if shared < oldest { 0 } else { shared + 1 };
        Ok(v1::SubscribeRequest { feed: self.feed.clone(), from_sequence, after: Vec::new() })
    }
}
