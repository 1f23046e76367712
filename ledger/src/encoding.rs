//! The ledger's encoding, Borsh, as far as the rules read it.
//!
//! The `borsh` crate reserves memory for a count before it has seen the items. This reader allocates only for items that it has read.

use crate::{Refusal, RefusalKind};

/// The rules reject a list of keys, signatures or siblings that is this long, whatever follows. So no more of one is kept, as an
/// empty key takes six times as much memory as it has bytes.
const KEPT_ITEMS: usize = 256;

/// What is left of one encoded value.
pub(crate) struct Reader<'a> {
    /// What the value is, for a refusal.
    name: &'static str,
    rest: &'a [u8],
}

/// Reads a value that must take all of these bytes.
pub(crate) fn decode<'a, T>(
    name: &'static str,
    bytes: &'a [u8],
    read: impl FnOnce(&mut Reader<'a>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mut reader = Reader { name, rest: bytes };
    let value = read(&mut reader)?;
    if reader.rest.is_empty() { Ok(value) } else { Err(reader.malformed("has bytes left over")) }
}

impl<'a> Reader<'a> {
    fn malformed(&self, fault: &str) -> Refusal {
        RefusalKind::Malformed.because(format!("{} {fault}", self.name))
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], Refusal> {
        self.rest.split_off(..count).ok_or_else(|| self.malformed("is cut short"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Refusal> {
        Ok(self.take(N)?.as_chunks().0[0])
    }

    pub fn u8(&mut self) -> Result<u8, Refusal> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, Refusal> {
        self.array().map(u64::from_le_bytes)
    }

    /// The one of these that the next byte names.
    pub fn tag<T: Copy>(&mut self, variants: &[T]) -> Result<T, Refusal> {
        let tag = self.u8()?;
        variants.get(usize::from(tag)).copied().ok_or_else(|| self.malformed(&format!("has the unknown tag {tag}")))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], Refusal> {
        let count = self.array().map(u32::from_le_bytes)?;
        self.take(count as usize)
    }

    /// Reads a whole list, and keeps its first [`KEPT_ITEMS`]. Every item must take some bytes, so that a false count soon fails.
    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
        let mut items = (0..self.array().map(u32::from_le_bytes)?).map(|_| item(self));
        let kept = items.by_ref().take(KEPT_ITEMS).collect::<Result<_, _>>()?;
        items.try_for_each(|item| item.map(drop)).map(|()| kept)
    }

    pub fn option<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<Option<T>, Refusal> {
        self.tag(&[false, true])?.then(|| item(self)).transpose()
    }
}

/// What comes before a list's items.
pub(crate) fn count<T>(items: &[T]) -> [u8; 4] {
    u32::try_from(items.len()).expect("the ledger has no longer list").to_le_bytes()
}
