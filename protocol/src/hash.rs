//! The hash of the transcript and the commitments: one block of TurboSHAKE128, which is a tag and 19 words.

use proofhouse_kernels::keccak::turbo::INPUT_WORDS;
use proofhouse_ledger::Digest;

/// A hash, as four words.
pub type Hash<W = u64> = [W; 4];

/// The words that a block takes after a tag and a hash.
pub const FRESH_WORDS: usize = INPUT_WORDS - 5;

/// The tag of a codeword's row.
pub const ROW: u64 = u64::from_le_bytes(*b"PH2 row ");
/// The tag of a Merkle tree's inner node.
pub const NODE: u64 = u64::from_le_bytes(*b"PH2 node");
/// The tag of the transcript.
pub const TRANSCRIPT: u64 = u64::from_le_bytes(*b"PH2 tran");

/// What computes the hash, or records it.
pub trait Hasher {
    /// 64 bits, or a symbol for them.
    type Word: Copy + From<u64>;

    /// The hash of one block.
    fn hash(&mut self, input: &[Self::Word; INPUT_WORDS]) -> Hash<Self::Word>;

    /// The hash of a tag, a hash, and at most [`FRESH_WORDS`] more words, with zeros after them.
    fn chain(&mut self, tag: u64, before: Hash<Self::Word>, fresh: &[Self::Word]) -> Hash<Self::Word> {
        let mut input = [0.into(); INPUT_WORDS];
        input[0] = tag.into();
        input[1..5].copy_from_slice(&before);
        input[5..][..fresh.len()].copy_from_slice(fresh);
        self.hash(&input)
    }

    /// The hash of more than four words. The tag and the protocol fix how many.
    fn hash_words(&mut self, tag: u64, words: &[Self::Word]) -> Hash<Self::Word> {
        let (&first, rest) = words.split_first_chunk().expect("there are more than four");
        rest.chunks(FRESH_WORDS).fold(first, |before, fresh| self.chain(tag, before, fresh))
    }
}

/// A digest's little-endian words.
pub fn words_of(digest: &Digest) -> Hash {
    std::array::from_fn(|word| u64::from_le_bytes(digest.as_chunks().0[word]))
}
