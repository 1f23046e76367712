//! What both signature schemes verify.

use crate::parallel;

/// A signature, and what it is said to sign. Any field may have any length.
#[derive(Clone, Copy, Debug)]
pub struct Signed<'a> {
    /// The public key, encoded.
    pub key: &'a [u8],
    /// At most 255 bytes, if the signature is to verify.
    pub context: &'a [u8],
    /// The message, as the pure form of each scheme takes it.
    pub message: &'a [u8],
    /// The signature, encoded.
    pub signature: &'a [u8],
}

impl Signed<'_> {
    pub(crate) fn has_lengths(&self, lengths: (usize, usize)) -> bool {
        (self.key.len(), self.signature.len()) == lengths && self.context.len() <= 255
    }

    /// What both schemes hash ahead of the context: the mark of their pure form, and the context's length.
    pub fn context_header(&self) -> [u8; 2] {
        [0, self.context.len() as u8]
    }
}

/// Whether each signature verifies. `verify` gets at most `group` at a time, and only those whose lengths are right.
pub(crate) fn verify_in_groups<'a>(
    batch: &[Signed<'a>],
    lengths: (usize, usize),
    group: usize,
    verify: impl Fn(&[Signed<'a>]) -> Vec<bool> + Sync,
) -> Vec<bool> {
    let fits = |signed: &Signed<'_>| signed.has_lengths(lengths);
    let fitting: Vec<_> = batch.iter().copied().filter(fits).collect();
    let mut verified = parallel::map_chunks(&fitting, group, &verify).into_iter();
    batch.iter().map(|signed| fits(signed) && verified.next().expect("one for each that fits")).collect()
}
