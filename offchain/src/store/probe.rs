//! Finding out, without reading deals' files, whether they are still there and unchanged.

use std::time::SystemTime;

use super::error::StoreError;
use super::timeout::{self, Heartbeat};
use crate::deal::Deal;

/// A dead mount hangs the files of all its deals, so very many probes may have to wait together.
const MAX_THREADS: usize = 1 << 14;

/// Whether each deal's file may have been written to. It is an error if the file is gone, has another length, or hangs.
pub(super) fn may_have_changed<'a>(
    deals: impl IntoIterator<Item = &'a Deal>,
    deadline: Option<SystemTime>,
) -> impl Iterator<Item = Result<bool, StoreError>> {
    let probes = deals.into_iter().cloned().map(|deal| move |_: &Heartbeat| deal.may_have_changed());
    timeout::run_all(probes, MAX_THREADS, timeout::for_one_file(deadline)).map(|result| Ok(result??))
}

/// Whether the deal's file is there, with the length and time that it had when it was hashed.
pub(super) fn looks_unchanged(deal: &Deal) -> bool {
    may_have_changed([deal], None).all(|result| matches!(result, Ok(false)))
}
