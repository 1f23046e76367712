//! Hashed lists of posts. A list's digest is that of its first entry.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::Digest;
use proofhouse_ledger::hash::sha3_256;

use crate::chips::lists::ENTRY_TAG;
use crate::chips::{Channel, POST_BYTES};

/// A message that a list pushes, with zeros after it.
pub type Post = [u8; POST_BYTES];

pub(super) fn post(channel: Channel, fields: &[&[u8]]) -> Post {
    let (mut post, mut length) = ([0; POST_BYTES], 1);
    post[0] = channel.byte();
    for field in fields {
        post[length..][..field.len()].copy_from_slice(field);
        length += field.len();
    }
    post
}

/// A post, and the list that follows it if there is one.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Entry {
    pub post: Post,
    pub rest: Option<Digest>,
}

impl Entry {
    /// One block of SHA3-256. No hash of the ledger's starts with the tag.
    fn message(&self) -> [u8; 33 + POST_BYTES] {
        let mut message = [ENTRY_TAG + u8::from(self.rest.is_some()); 33 + POST_BYTES];
        message[1..33].copy_from_slice(&self.rest.unwrap_or_default());
        message[33..].copy_from_slice(&self.post);
        message
    }

    /// The digest of the list that starts with it.
    pub fn digest(&self) -> Digest {
        sha3_256(&self.message())
    }
}

/// For some posts and what follows them: the digest of the list from each post on. The lists are hashed side by side.
pub fn link(backend: Backend, lists: &[(&[Post], Option<Digest>)]) -> Vec<Vec<Digest>> {
    let mut digests = Vec::from_iter(lists.iter().map(|(posts, _)| vec![Digest::default(); posts.len()]));
    for place in (0..digests.iter().map(Vec::len).fold(0, usize::max)).rev() {
        let reaching = lists.iter().zip(&mut digests).filter(|(_, digests)| place < digests.len());
        let (messages, digests): (Vec<_>, Vec<_>) = reaching
            .map(|(&(posts, rest), digests)| {
                let rest = digests.get(place + 1).copied().or(rest);
                (Entry { post: posts[place], rest }.message(), &mut digests[place])
            })
            .unzip();
        digests.into_iter().zip(Sponge::SHA3_256.hash_many(backend, &messages)).for_each(|(to, digest)| *to = digest);
    }
    digests
}
