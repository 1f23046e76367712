//! The options, and the deals file, that say which deals are due in a round.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use proofhouse_offchain::store::{Catalog, DealRequest, DealStore, DueDeal, LookupError};
use proofhouse_proto::files;
use proofhouse_proto::forms::{Hex, Integer};
use proofhouse_verifier::rules::storage::{MAX_CHALLENGES, StorageClaim};
use proofhouse_verifier::{Claim, Digest, Refusal};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_with::serde_as;

use super::failures::Failures;
use crate::cli::{Status, io};

#[derive(clap::Args)]
pub struct RoundOptions {
    /// The round's randomness: the beacon of its first Pulse on the ledger
    #[arg(long, value_name = "HEX", value_parser = Hex::parse::<Digest>, required_unless_present = "deals")]
    beacon: Option<Digest>,
    /// The round's number
    #[arg(long, value_name = "N", required_unless_present = "deals")]
    round: Option<u32>,
    /// The challenges for each deal
    #[arg(long, value_name = "N", required_unless_present = "deals")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MAX_CHALLENGES)))]
    challenges: Option<u8>,
    /// The deals that are due, as storage claims or as JSON objects: deal_id, and any of root, size, beacon, round and challenges. The options
    /// above fill in what is left out [default: every deal in the store, each under the id that `add --id` gave it]
    #[arg(long, value_name = "FILE")]
    deals: Option<PathBuf>,
}

/// An entry of a deals file.
#[serde_as]
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct DealEntry {
    #[serde_as(as = "Hex")]
    deal_id: Digest,
    #[serde_as(as = "Option<Hex>")]
    root: Option<Digest>,
    #[serde_as(as = "Option<Integer>")]
    size: Option<u64>,
    #[serde_as(as = "Option<Hex>")]
    beacon: Option<Digest>,
    #[serde_as(as = "Option<Integer>")]
    round: Option<u32>,
    #[serde_as(as = "Option<Integer>")]
    challenges: Option<u8>,
    // These are allowed so that a line of `store list --json` is an entry.
    #[serde(default, rename = "file")]
    _file: IgnoredAny,
    #[serde(default, rename = "bytes")]
    _bytes: IgnoredAny,
    #[serde(default, rename = "state")]
    _state: IgnoredAny,
}

impl From<StorageClaim> for DealEntry {
    fn from(StorageClaim { deal_id, root, size, challenges, round, beacon }: StorageClaim) -> Self {
        let (root, size, beacon, round, challenges) =
            (Some(root), Some(size), Some(beacon), Some(round), Some(challenges));
        Self { deal_id, root, size, beacon, round, challenges, ..Self::default() }
    }
}

impl RoundOptions {
    /// The deals that are due, and that the store has. The others go to `failures`.
    pub(super) fn due(&self, store: &DealStore, catalog: &Catalog, failures: &mut Failures) -> Result<Vec<DueDeal>> {
        let entries = self.entries(catalog)?;
        ensure!(!entries.is_empty(), "{} has no deals", self.deals.as_deref().unwrap_or(store.folder()).display());
        let mut due = Vec::new();
        for (place, entry) in entries {
            let id = entry.as_ref().ok().map(|entry| entry.deal_id);
            let request = match self.request(entry) {
                Ok(request) => request,
                Err(error) => {
                    failures.add(Status::Refused, place, id, error);
                    continue;
                }
            };
            match catalog.find(&request) {
                Ok(deal) => due.push(deal),
                Err(error @ LookupError::NoLedgerId(deal)) => {
                    let advice = "give that with `store add FILE --id ID`, or beside its root in --deals";
                    failures.add(Status::Refused, deal.path.display().to_string(), None, format!("{error}: {advice}"));
                }
                Err(error) => {
                    failures.add(Status::Invalid, format!("deal {}", hex::encode(request.deal_id)), id, error)
                }
            }
        }
        Ok(due)
    }

    /// Each entry of the deals file, with its place there. With no such file, an entry for each deal in the store.
    fn entries(&self, catalog: &Catalog) -> Result<Vec<(String, Result<DealEntry, Refusal>)>> {
        let Some(path) = &self.deals else {
            let entry = |deal_id| (String::new(), Ok(DealEntry { deal_id, ..DealEntry::default() }));
            return Ok(catalog.ids().map(entry).collect());
        };
        let file = io::read(path)?;
        let entries = files::objects(&file).into_iter().zip(files::claims(&file)).map(|(entry, claim)| {
            let place = format!("{} of {}", entry.place(), path.display());
            let value = if let Ok(Claim::Storage(claim)) = claim.value { Ok(claim.into()) } else { entry.value };
            (place, value)
        });
        Ok(entries.collect())
    }

    /// Fills in what an entry leaves out.
    fn request(&self, entry: Result<DealEntry, Refusal>) -> Result<DealRequest> {
        let entry = entry?;
        let missing = |field: &str| format!("it has no {field}, and there is no --{field}");
        Ok(DealRequest {
            deal_id: entry.deal_id,
            root: entry.root,
            size: entry.size,
            beacon: entry.beacon.or(self.beacon).with_context(|| missing("beacon"))?,
            round: entry.round.or(self.round).with_context(|| missing("round"))?,
            challenges: entry.challenges.or(self.challenges).with_context(|| missing("challenges"))?,
        })
    }
}
