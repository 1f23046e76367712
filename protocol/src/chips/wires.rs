//! Bits and their gates. An operator on [`Bit`]s records a gate in the builder that they came from.
//!
//! XOR is free. An AND costs the prover a little, and a committed bit several times as much.

use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, BitXor, Not};

/// An index among a chip's nodes. Nodes 0 and 1 are those constants.
pub(super) type NodeId = u32;

#[derive(Clone, Copy)]
pub(super) enum Node {
    Constant,
    /// A bit of the instance's record, which only advice may read.
    Input(u32),
    /// A committed bit of the instance. The constraints know nothing of its advice.
    Committed(u32),
    And([NodeId; 2]),
    Xor([NodeId; 2]),
}

/// The nodes of one chip, each after its operands.
///
/// It is leaked, so that no bit or gadget needs a lifetime. That loses a few words, since [`Graph::take`] empties it and a
/// process builds each chip at most twice.
#[derive(Clone, Copy)]
pub(super) struct Graph(&'static RefCell<Vec<Node>>);

/// A wire of a chip, or a constant.
#[derive(Clone, Copy)]
pub(super) struct Bit {
    /// A constant belongs to no chip.
    graph: Option<Graph>,
    pub node: NodeId,
    /// The ANDs between it and the committed bits.
    pub depth: u32,
}

/// A number, lowest bit first; or a byte string, with bit `i` of byte `j` at `8j + i`.
pub(super) type Bits = Vec<Bit>;

impl Graph {
    pub fn new() -> Self {
        Self(Box::leak(Box::new(RefCell::new(vec![Node::Constant; 2]))))
    }

    pub fn take(self) -> Vec<Node> {
        self.0.take()
    }

    pub fn add(self, node: Node, depth: u32) -> Bit {
        let mut nodes = self.0.borrow_mut();
        nodes.push(node);
        Bit { graph: Some(self), node: nodes.len() as NodeId - 1, depth }
    }

    /// A true gate, even where an operand is constant.
    pub fn and(self, a: Bit, b: Bit) -> Bit {
        self.add(Node::And([a.node, b.node]), a.depth.max(b.depth) + 1)
    }
}

impl Bit {
    pub const ZERO: Self = Self { graph: None, node: 0, depth: 0 };
    pub const ONE: Self = Self { graph: None, node: 1, depth: 0 };

    /// Its value, if it is a constant.
    pub fn value(self) -> Option<bool> {
        self.graph.is_none().then_some(self.node == 1)
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Self {
        Self { node: value.into(), ..Self::ZERO }
    }
}

impl BitXor for Bit {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        match self.graph.or(other.graph) {
            None => Self::from(self.node != other.node),
            _ if self.value() == Some(false) => other,
            _ if other.value() == Some(false) => self,
            _ if self.node == other.node => Self::ZERO,
            Some(graph) => graph.add(Node::Xor([self.node, other.node]), self.depth.max(other.depth)),
        }
    }
}

impl BitAnd for Bit {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (self.graph, other.graph) {
            (Some(graph), Some(_)) if self.node != other.node => graph.and(self, other),
            _ if self.value() == Some(true) || other.value() == Some(false) => other,
            _ => self,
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
