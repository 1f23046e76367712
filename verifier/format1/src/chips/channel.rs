//! The messages on the bus.

/// The bits that number a segment's signatures. The largest segment has room for fewer.
pub(crate) const ID_BITS: usize = 16;

/// What a message is about. Each is described where it is pushed.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Compression = 0,
    HashSignature = 1,
    MessageBlock = 2,
    Absorbed = 3,
    ForsRoot = 4,
    Node = 5,
    Chain = 6,
    LatticeSignature = 7,
    Ball = 8,
    Hint = 9,
    HighParts = 10,
    Squeezing = 11,
    Column = 12,
    Halfway = 13,
    Spectrum = 14,
}

/// Onto the bus, or off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Push,
    Pull,
}

/// The messages that the verifier itself pushes and pulls.
#[derive(Clone, Debug, Default)]
pub struct PublicMessages(pub Vec<(Direction, Vec<u8>)>);

impl Channel {
    /// A message's first byte. Its lowest bit says that there is a message.
    pub(crate) fn byte(self) -> u8 {
        2 * self as u8 + 1
    }
}

impl PublicMessages {
    pub(crate) fn push(&mut self, channel: Channel, fields: &[&[u8]]) {
        self.add(Direction::Push, channel, fields);
    }

    pub(crate) fn pull(&mut self, channel: Channel, fields: &[&[u8]]) {
        self.add(Direction::Pull, channel, fields);
    }

    fn add(&mut self, direction: Direction, channel: Channel, fields: &[&[u8]]) {
        self.0.push((direction, [&[&[channel.byte()][..]], fields].concat().concat()));
    }
}
