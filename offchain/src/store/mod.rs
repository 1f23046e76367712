//! A storage provider's deals, and the rounds that it answers.
//!
//! A [`DealStore`] is a folder with one index for each deal, and an [`Importer`] adds files to it. A round takes three
//! steps:
//!
//! 1. [`Catalog::find`] matches each deal that the ledger asks for with one in the store.
//! 2. [`Round::keep_unchanged`] drops the deals whose files are gone or have changed.
//! 3. [`Round::answers`] reads the challenged leaves.
//!
//! A bad file fails only its own deal. That holds even for a file that hangs, as on a dead network mount: a round reads
//! every file with a timeout.

mod catalog;
mod deal_store;
mod error;
mod import;
mod probe;
mod relocate;
mod remove;
mod round;
mod scrub;
mod timeout;

pub use self::catalog::{Catalog, DealRequest, DueDeal, LookupError};
pub use self::deal_store::{DealName, DealStore, StoredDeal};
pub use self::error::StoreError;
pub use self::import::{FoundFile, Imported, Importer};
pub use self::relocate::{Relocated, probe_files};
pub use self::remove::Removal;
pub use self::round::{Round, RoundEvent};
pub use self::scrub::Scrubbed;
pub use self::timeout::WaitError;
