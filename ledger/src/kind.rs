//! What every kind of check must state.

use crate::{AuthEntry, ChainWalk, Digest, Refusal, Rejection, SharePaths, SignatureSet, TreeCheck};

/// A kind of check. No item has a default, so a new kind does not compile until it has stated them all.
pub(crate) trait Kind {
    /// The check without its evidence.
    type Claim;

    /// The kind's name in the API.
    const NAME: &str;

    fn claim(&self) -> Self::Claim;

    /// Refuses a claim that is past the limits on what a bundle may hold. Its check still gets a verdict.
    fn fits_a_bundle(claim: &Self::Claim) -> Result<(), Refusal>;

    /// Applies every rule that needs neither hashing nor evidence.
    fn precheck(claim: &Self::Claim) -> Result<(), Rejection>;

    /// Applies every rule that needs no hashing, and returns the hashing that is left.
    fn work(&self) -> Result<Work<'_>, Rejection>;

    /// About how much memory the check holds on the heap.
    fn heap_bytes(&self) -> usize;
}

/// What is left of a check when the rules that need no hashing have passed.
pub enum Work<'a> {
    /// A walk down a chain.
    ChainWalk {
        /// The walk.
        walk: ChainWalk,
        /// The siblings of the checkpoint that it ends at, leaf upward.
        path: &'a [Digest],
    },
    /// Signatures that must all verify.
    Signatures(SignatureSet<'a>),
    /// Paths that must all lead to their roots.
    MerklePaths {
        /// What gives the paths. Finding them can take hashing, so they are not listed here.
        check: &'a dyn TreeCheck,
        /// The hashes that the verdict takes.
        hashes: u64,
    },
    /// A path into a batch, and then that batch's signatures.
    Member {
        /// What gives the path.
        check: &'a dyn TreeCheck,
        /// The hashes that the path takes.
        hashes: u64,
        /// The signatures.
        signatures: SignatureSet<'a>,
    },
    /// A share's way to its data root.
    Share(SharePaths<'a>),
    /// Signatures whose outcomes, whatever they are, must give a root.
    Outcomes {
        /// The signatures.
        entries: &'a [AuthEntry],
        /// The root.
        root: Digest,
    },
}
