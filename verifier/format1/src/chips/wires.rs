//! The language that chips are written in. Operators on [`Bit`]s record gates in the chip that the thread is drafting.
//!
//! XOR is free. An AND costs the prover a little, and a committed bit several times as much.

use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::{Channel, Direction};
use crate::state_pieces::PIECES;

/// The bits in a cell.
pub(super) const CELL_BITS: usize = 256;

/// A wire of the chip being drafted, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bit(pub u32);

/// A number, lowest bit first; or a byte string, with bit `i` of byte `j` at `8j + i`.
pub(super) type Bits = Vec<Bit>;

#[derive(Clone, Copy)]
pub(super) enum Node {
    Constant,
    /// A bit of the instance's cells.
    Committed(u32),
    And([Bit; 2]),
    Xor([Bit; 2]),
}

/// A chip as it is written.
#[derive(Default)]
pub(super) struct Draft {
    pub nodes: Vec<Node>,
    /// The ANDs between each node and the committed bits.
    depths: Vec<u32>,
    /// The bits of cells that are taken so far.
    pub committed: usize,
    pub zeros: Bits,
    pub messages: Vec<(Direction, Bits)>,
    /// The first of each permutation's slots.
    pub permutations: Vec<usize>,
}

thread_local! {
    static DRAFT: RefCell<Draft> = RefCell::default();
}

impl Draft {
    pub fn of(describe: impl FnOnce()) -> Self {
        DRAFT.set(Self { nodes: vec![Node::Constant; 2], depths: vec![0; 2], ..Self::default() });
        describe();
        DRAFT.take()
    }

    fn add(&mut self, node: Node) -> Bit {
        let deeper = |operands: [Bit; 2]| self.depths[operands[0].0 as usize].max(self.depths[operands[1].0 as usize]);
        self.depths.push(match node {
            Node::And(operands) => deeper(operands) + 1,
            Node::Xor(operands) => deeper(operands),
            _ => 0,
        });
        self.nodes.push(node);
        Bit(self.nodes.len() as u32 - 1)
    }

    fn commit(&mut self, width: usize) -> Bits {
        let first = self.committed;
        self.committed += width;
        (first..self.committed).map(|bit| self.add(Node::Committed(bit as u32))).collect()
    }

    /// Leaves the rest of a cell unread.
    fn close_cell(&mut self) {
        self.committed = self.committed.next_multiple_of(CELL_BITS);
    }

    fn commit_state(&mut self) -> Bits {
        let mut committed = Bits::new();
        for piece in PIECES {
            committed.extend(self.commit(8 * piece.len()));
            self.close_cell();
        }
        committed
    }
}

impl Bit {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn depth(self) -> u32 {
        DRAFT.with_borrow(|draft| draft.depths[self.0 as usize])
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl BitXor for Bit {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        match (self, other) {
            (Self::ZERO, bit) | (bit, Self::ZERO) => bit,
            _ if self == other => Self::ZERO,
            _ => DRAFT.with_borrow_mut(|draft| draft.add(Node::Xor([self, other]))),
        }
    }
}

impl BitAnd for Bit {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (self, other) {
            (Self::ZERO, _) | (_, Self::ZERO) => Self::ZERO,
            (Self::ONE, bit) | (bit, Self::ONE) => bit,
            _ if self == other => self,
            _ => DRAFT.with_borrow_mut(|draft| draft.add(Node::And([self, other]))),
        }
    }
}

impl BitOr for Bit {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self ^ other ^ (self & other)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::ONE
    }
}

/// Commits bits that are the prover's to choose, until constraints or the bus tie them.
pub(super) fn input(width: usize) -> Bits {
    DRAFT.with_borrow_mut(|draft| draft.commit(width))
}

/// Commits a state, and its image under Keccak-f, which a row of the circuit proves.
pub(super) fn permutation() -> [Bits; 2] {
    DRAFT.with_borrow_mut(|draft| {
        draft.close_cell();
        draft.permutations.push(draft.committed / CELL_BITS);
        [draft.commit_state(), draft.commit_state()]
    })
}

/// Demands that the bit be zero in every instance.
pub(super) fn forbid(bit: Bit) {
    assert!(bit != Bit::ONE, "the chip can never be satisfied");
    if bit != Bit::ZERO {
        DRAFT.with_borrow_mut(|draft| draft.zeros.push(bit));
    }
}

/// A message for the bus.
pub(super) struct Message(Bits);

impl Channel {
    /// The channel's byte, and then each field, with zeros up to a whole byte.
    pub(super) fn with(self, fields: &[&[Bit]]) -> Message {
        let mut bits: Bits = (0..8).map(|bit| Bit::from(self.byte() >> bit & 1 == 1)).collect();
        for field in fields {
            bits.extend(*field);
            bits.resize(bits.len().next_multiple_of(8), Bit::ZERO);
        }
        Message(bits)
    }
}

impl Message {
    /// All zeros, which is no message, unless the condition holds.
    pub fn only_if(self, condition: Bit) -> Self {
        Self(self.0.into_iter().map(|bit| bit & condition).collect())
    }

    pub fn push(self) {
        DRAFT.with_borrow_mut(|draft| draft.messages.push((Direction::Push, self.0)));
    }

    pub fn pull(self) {
        DRAFT.with_borrow_mut(|draft| draft.messages.push((Direction::Pull, self.0)));
    }
}
