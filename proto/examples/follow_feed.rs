//! A validator that follows a feed across its own restarts, and matches each bundle to its own state.
//!
//!     cargo run -p proofhouse-proto --example follow_feed -- http://127.0.0.1:7420 default own.jsonl cursor.json
//!
//! `own.jsonl` stands for the validator's state: the claims that it is waiting to see proved.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use proofhouse_proto::v1::SubscribeRequest;
use proofhouse_proto::v1::prove_service_client::ProveServiceClient;
use proofhouse_proto::{Client, MESSAGE_BYTES, files};
use proofhouse_verifier::{Claim, Coverage};
use serde::{Deserialize, Serialize};
use tonic::{Code, Status};

/// How far the validator has read, and what it has learnt. A real one saves this with the state that it changed.
#[derive(Default, Deserialize, Serialize)]
struct Cursor {
    sequence: u64,
    bundle_id: Vec<u8>,
    proved_lines: Vec<usize>,
}

impl Cursor {
    fn load(path: &Path) -> Result<Self> {
        if path.exists() { Ok(serde_json::from_slice(&std::fs::read(path)?)?) } else { Ok(Self::default()) }
    }

    fn save(&self, path: &Path) -> Result<()> {
        let draft = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().context("no folder")?)?;
        serde_json::to_writer(&draft, self)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let Ok([url, feed, own, cursor_path]) = <[_; 4]>::try_from(std::env::args().skip(1).collect::<Vec<_>>()) else {
        bail!("usage: follow_feed URL FEED CLAIMS CURSOR");
    };
    let own = files::claims(&std::fs::read(own)?).into_iter().map(|entry| Ok((entry.line, entry.value?)));
    let own = own.collect::<Result<Vec<_>>>()?;
    let mut cursor = Cursor::load(cursor_path.as_ref())?;
    while let Err(error) = follow(&url, &feed, &own, &mut cursor, cursor_path.as_ref()).await {
        let status = error.downcast::<Status>()?;
        if matches!(status.code(), Code::OutOfRange | Code::FailedPrecondition) {
            // The server was replaced, and numbers its bundles afresh. What was proved stays proved.
            cursor.sequence = 0;
            cursor.bundle_id = Vec::new();
        }
        eprintln!("subscribing again: {}", status.message());
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    println!("every claim is proved");
    Ok(())
}

async fn follow(url: &str, feed: &str, own: &[(usize, Claim)], cursor: &mut Cursor, path: &Path) -> Result<()> {
    let mut service =
        ProveServiceClient::new(Client::endpoint(url)?.connect_lazy()).max_decoding_message_size(MESSAGE_BYTES);
    let request =
        SubscribeRequest { feed: feed.into(), from_sequence: cursor.sequence + 1, after: cursor.bundle_id.clone() };
    let mut bundles = service.subscribe(request).await?.into_inner();
    while cursor.proved_lines.len() < own.len() {
        let bundle = bundles
            .message()
            .await?
            .and_then(|response| response.bundle)
            .ok_or(Status::unavailable("the feed ended"))?;
        cursor.sequence = bundle.sequence;
        cursor.bundle_id = bundle.bundle_id.clone();
        match bundle.verify() {
            // The operator chose the bundle's claims, so ask only whether it covers the validator's own.
            Ok(bundle) => {
                for (line, claim) in own {
                    if !cursor.proved_lines.contains(line) && bundle.covers(claim) == Coverage::Proved {
                        println!("bundle {} proves line {line}", cursor.sequence);
                        cursor.proved_lines.push(*line);
                    }
                }
            }
            Err(verdict) => eprintln!("bundle {} proves nothing: {}", cursor.sequence, verdict.reason()),
        }
        cursor.save(path)?;
    }
    Ok(())
}
