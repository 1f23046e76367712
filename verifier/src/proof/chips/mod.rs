//! Chips: small Boolean circuits, each run in many instances, which talk to each other and to the verifier over a bus.
//!
//! An instance commits some bits, demands that some wires be zero, and pushes and pulls messages. Whatever is pushed must
//! be pulled exactly once. A chip is written once, in [`wires`]' language, and both its constraints and its witness come from
//! that: the prover adds only a **record** of the fields that the instance reads with `input`, in that order.

mod compile;
mod logic;
pub mod ml_dsa;
pub mod sha256;
pub mod slh_dsa;
mod sum;
mod wires;

use std::sync::OnceLock;

use proofhouse_kernels::Family;
use proofhouse_kernels::binary::{Netlist, Wire};
use proofhouse_kernels::slh_dsa::SlhDsa;

use self::wires::Draft;
use super::signatures::SignatureTask;
use crate::Backend;

/// The bits that number a segment's signatures. The largest segment has room for fewer.
const ID_BITS: usize = 16;

/// Every chip, in the order that a circuit lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is described where `describe` leads")]
pub enum Kind {
    Compression,
    MessageBlock,
    ChainStep,
    FastSignature,
    FastForsTree,
    FastLayer,
    SmallSignature,
    SmallForsTree,
    SmallLayer,
    LatticeSignature,
    BallStep,
    Response,
    Commitment,
    MatrixBlock,
    EarlyTransform,
    LateTransform,
    Product,
}

const KINDS: usize = Kind::Product as usize + 1;

/// What a message is about. Each is described where it is pushed.
#[derive(Clone, Copy)]
enum Channel {
    Compression,
    HashSignature,
    MessageBlock,
    Absorbed,
    ForsRoot,
    Node,
    Chain,
    LatticeSignature,
    Ball,
    Hint,
    HighParts,
    Squeezing,
    Column,
    Halfway,
    Spectrum,
}

/// Onto the bus, or off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub enum Direction {
    Push,
    Pull,
}

/// A chip's constraints.
#[derive(Debug)]
pub struct Chip {
    /// The cells of one instance.
    pub slots: usize,
    /// Its gates, from those cells' bits.
    pub netlist: Netlist,
    /// How many of them are ANDs.
    pub ands: usize,
    /// The wires that must be zero.
    pub zeros: Vec<Wire>,
    /// The messages of one instance.
    pub flows: Vec<Flow>,
    /// For each Keccak-f of an instance, the first of seven slots with its input, which seven with its output follow.
    pub permutations: Vec<usize>,
}

/// A message that every instance pushes or pulls, unless its first bit is zero, and then so are all.
#[derive(Debug)]
pub struct Flow {
    /// Which.
    pub direction: Direction,
    /// Its bits.
    pub wires: Vec<Wire>,
}

/// How an honest prover fills a chip's cells.
#[derive(Debug)]
pub struct Advice {
    /// The width of each field of a record.
    pub fields: Vec<usize>,
    /// Gates, from a record's bits.
    pub netlist: Netlist,
    /// The wire of each committed bit.
    pub outputs: Vec<Wire>,
}

/// The messages that the verifier itself pushes and pulls.
#[derive(Clone, Debug, Default)]
pub struct Posts(pub Vec<(Direction, Vec<u8>)>);

impl Kind {
    /// Every chip.
    pub const ALL: [Self; KINDS] = [
        Self::Compression,
        Self::MessageBlock,
        Self::ChainStep,
        Self::FastSignature,
        Self::FastForsTree,
        Self::FastLayer,
        Self::SmallSignature,
        Self::SmallForsTree,
        Self::SmallLayer,
        Self::LatticeSignature,
        Self::BallStep,
        Self::Response,
        Self::Commitment,
        Self::MatrixBlock,
        Self::EarlyTransform,
        Self::LateTransform,
        Self::Product,
    ];

    /// The chips for a whole signature, for a FORS tree and for a layer.
    pub fn of_set(set: SlhDsa) -> [Self; 3] {
        if set.d == SlhDsa::SHA2_128F.d {
            [Self::FastSignature, Self::FastForsTree, Self::FastLayer]
        } else {
            [Self::SmallSignature, Self::SmallForsTree, Self::SmallLayer]
        }
    }

    /// Its constraints, which are compiled on first use.
    pub fn chip(self) -> &'static Chip {
        static CHIPS: [OnceLock<Chip>; KINDS] = [const { OnceLock::new() }; KINDS];
        CHIPS[self as usize].get_or_init(|| Draft::of(|| self.describe(), false).chip())
    }

    /// Its advice, likewise.
    pub fn advice(self) -> &'static Advice {
        static ADVICE: [OnceLock<Advice>; KINDS] = [const { OnceLock::new() }; KINDS];
        ADVICE[self as usize].get_or_init(|| Draft::of(|| self.describe(), true).advice())
    }

    fn describe(self) {
        match self {
            Self::Compression => sha256::compression(),
            Self::MessageBlock => slh_dsa::message_block(),
            Self::ChainStep => slh_dsa::chain_step(),
            Self::FastSignature => slh_dsa::signature(SlhDsa::SHA2_128F),
            Self::FastForsTree => slh_dsa::fors_tree(SlhDsa::SHA2_128F),
            Self::FastLayer => slh_dsa::layer(SlhDsa::SHA2_128F),
            Self::SmallSignature => slh_dsa::signature(SlhDsa::SHA2_128S),
            Self::SmallForsTree => slh_dsa::fors_tree(SlhDsa::SHA2_128S),
            Self::SmallLayer => slh_dsa::layer(SlhDsa::SHA2_128S),
            Self::LatticeSignature => ml_dsa::signature::signature(),
            Self::BallStep => ml_dsa::sampling::ball_step(),
            Self::Response => ml_dsa::signature::response(),
            Self::Commitment => ml_dsa::signature::commitment(),
            Self::MatrixBlock => ml_dsa::sampling::matrix_block(),
            Self::EarlyTransform => ml_dsa::transform::early(),
            Self::LateTransform => ml_dsa::transform::late(),
            Self::Product => ml_dsa::transform::product(),
        }
    }
}

impl Channel {
    /// A message's first byte. Its lowest bit says that there is a message.
    fn byte(self) -> u8 {
        2 * self as u8 + 1
    }
}

impl Posts {
    /// What the verifier says of a segment's signatures, which it numbers in order. It hashes what is wholly public.
    pub(super) fn of(signatures: &[&SignatureTask]) -> Self {
        let is_lattice = |task: &&&SignatureTask| matches!(task.scheme.family(), Family::Lattice(_));
        let signed: Vec<_> =
            signatures.iter().filter(is_lattice).map(|task| (&task.key[..], &task.message[..])).collect();
        let (mut posts, mut representatives) =
            (Self::default(), ml_dsa::representatives(Backend::detect(), &signed).into_iter());
        for (id, task) in signatures.iter().enumerate() {
            let id = u16::try_from(id).expect("no segment has room for more").to_le_bytes();
            match task.scheme.family() {
                Family::Hash(set) => slh_dsa::post(set, id, &task.key, &task.message, &mut posts),
                Family::Lattice(_) => {
                    posts.push(Channel::LatticeSignature, &[&id, &representatives.next().expect("one for each")]);
                    if !task.shares_key {
                        ml_dsa::post_key(id, &task.key, &mut posts);
                    }
                }
            }
        }
        posts
    }

    fn push(&mut self, channel: Channel, fields: &[&[u8]]) {
        self.add(Direction::Push, channel, fields);
    }

    fn pull(&mut self, channel: Channel, fields: &[&[u8]]) {
        self.add(Direction::Pull, channel, fields);
    }

    fn add(&mut self, direction: Direction, channel: Channel, fields: &[&[u8]]) {
        self.0.push((direction, [&[&[channel.byte()][..]], fields].concat().concat()));
    }
}
