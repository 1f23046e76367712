//! The messages on the bus.

/// The bits of a signature's number. The highest is set for an entry of an `auth_root`, whose bytes are on the bus.
pub(crate) const NUMBER_BITS: usize = 32;

/// The longest message that a list can hold.
pub const POST_BYTES: usize = 102;

/// What a message is about. Each is described where it is pushed.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    List,
    Walk,
    Path,
    Capacity,
    State,
    Cohort,
    Compression,
    HashSignature,
    MessageBlock,
    Absorbed,
    ForsRoot,
    Node,
    Chain,
    LatticeSignature,
    KeyTurn,
    Ball,
    Hint,
    HighParts,
    Squeezing,
    Column,
    Halfway,
    Spectrum,
    Share,
    Threshold,
    Subtree,
    Sponge,
    Hashed,
    Lane,
    Padding,
    Packed,
    Encoded,
    Bounded,
}

/// Onto the bus, or off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub enum Direction {
    Push,
    Pull,
}

impl Channel {
    /// A message's first byte.
    pub(crate) fn byte(self) -> u8 {
        self as u8 + 1
    }
}
