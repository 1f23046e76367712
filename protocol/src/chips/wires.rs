//! The language that chips are written in. Operators on [`Bit`]s record gates in the chip that the thread is drafting.
//!
//! XOR is free. An AND costs the prover a little, and a committed bit several times as much.

use std::cell::RefCell;
use std::ops::{BitAnd, BitOr, BitXor, Not, Range};

use super::{Channel, Direction, IMAGE_OF_ZERO, Output};

/// A wire of the chip being drafted, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bit(pub u32);

/// A number, lowest bit first; or a byte string, with bit `i` of byte `j` at `8j + i`.
pub(super) type Bits = Vec<Bit>;

#[derive(Clone, Copy)]
pub(super) enum Node {
    Constant,
    /// A bit of the instance's record, which only advice may read.
    Input(u32),
    /// A committed bit of the instance. The constraints know nothing of its advice.
    Committed(u32),
    And([Bit; 2]),
    Xor([Bit; 2]),
}

/// A chip as it is written.
#[derive(Default)]
pub(super) struct Draft {
    /// Whether advice is wanted. A verifier needs none.
    advised: bool,
    pub nodes: Vec<Node>,
    /// The ANDs between each node and the committed bits.
    depths: Vec<u32>,
    /// The width of each field of a record.
    pub fields: Vec<usize>,
    /// For each committed bit, how an honest prover computes it.
    pub advice: Bits,
    /// The committed bits of each call to [`advised`].
    pub computed: Vec<Range<usize>>,
    pub zeros: Bits,
    pub messages: Vec<(Direction, Message)>,
    /// The fields of each [`Permutation`](super::Permutation).
    pub permutations: Vec<(Bits, Output, Bits)>,
}

thread_local! {
    static DRAFT: RefCell<Draft> = RefCell::default();
}

impl Draft {
    pub fn of(describe: impl FnOnce(), advised: bool) -> Self {
        let (nodes, depths) = (vec![Node::Constant; 2], vec![0; 2]);
        DRAFT.set(Self { advised, nodes, depths, advice: vec![Bit::ONE], ..Self::default() });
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

    fn commit(&mut self, advice: Bit) -> Bit {
        self.advice.push(advice);
        self.add(Node::Committed(self.advice.len() as u32 - 1))
    }

    fn read_field(&mut self, width: usize) -> Bits {
        let first: usize = self.fields.iter().sum();
        self.fields.push(width);
        (first..first + width).map(|bit| self.add(Node::Input(bit as u32))).collect()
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

/// Commits the next field of the instance's record. It is the prover's to choose, until constraints or the bus tie it.
pub(super) fn input(width: usize) -> Bits {
    DRAFT.with_borrow_mut(|draft| draft.read_field(width).into_iter().map(|bit| draft.commit(bit)).collect())
}

/// The next field of the instance's record, which is not committed. Only advice may read it.
pub(super) fn hint(width: usize) -> Bits {
    DRAFT.with_borrow_mut(|draft| draft.read_field(width))
}

/// Says that the bits which `describe` commits are fixed only by all of its zeros together.
pub(super) fn together<T>(describe: impl FnOnce() -> T) -> T {
    let (runs, first) = DRAFT.with_borrow(|draft| (draft.computed.len(), draft.advice.len()));
    let described = describe();
    DRAFT.with_borrow_mut(|draft| {
        draft.computed.truncate(runs);
        draft.computed.push(first..draft.advice.len());
    });
    described
}

/// Commits bits that an honest prover computes by `advice`. Nothing in there constrains them.
pub(super) fn advised(width: usize, advice: impl FnOnce() -> Bits) -> Bits {
    let mut advice = if DRAFT.with_borrow(|draft| draft.advised) { advice() } else { Bits::new() };
    advice.resize(width, Bit::ZERO);
    DRAFT.with_borrow_mut(|draft| {
        draft.computed.push(draft.advice.len()..draft.advice.len() + width);
        advice.into_iter().map(|bit| draft.commit(bit)).collect()
    })
}

/// Part of a state's image under Keccak-f. It is the next field of the record, and a row of the leaf proves it.
pub(super) fn permute(state: Bits, output: Output) -> Bits {
    assert_eq!(state.len(), 1600);
    let image = input(64 * output.lanes().len());
    let of_zero =
        IMAGE_OF_ZERO[output.lanes()].iter().flat_map(|lane| (0..64).map(move |z| Bit::from(lane >> z & 1 == 1)));
    let linked = image.iter().zip(of_zero).map(|(&bit, of_zero)| bit ^ of_zero).collect();
    DRAFT.with_borrow_mut(|draft| draft.permutations.push((state, output, linked)));
    image
}

/// Demands that the bit be zero in every instance.
pub(super) fn forbid(bit: Bit) {
    assert!(bit != Bit::ONE, "the chip can never be satisfied");
    if bit != Bit::ZERO {
        DRAFT.with_borrow_mut(|draft| draft.zeros.push(bit));
    }
}

/// A message for the bus.
pub(super) struct Message {
    pub presence: Bit,
    pub bits: Bits,
}

impl Channel {
    /// The channel's byte, and then each field, with zeros up to a whole byte.
    pub(super) fn with(self, fields: &[&[Bit]]) -> Message {
        let mut bits: Bits = (0..8).map(|bit| Bit::from(self.byte() >> bit & 1 == 1)).collect();
        for field in fields {
            bits.extend(*field);
            bits.resize(bits.len().next_multiple_of(8), Bit::ZERO);
        }
        Message::new(bits)
    }
}

impl Message {
    pub fn new(bits: Bits) -> Self {
        Self { presence: Bit::ONE, bits }
    }

    /// No message, unless the condition holds.
    pub fn only_if(self, condition: Bit) -> Self {
        // A true gate, which `&` would leave out. In padding the wire of one is zero, and the condition is the prover's choice.
        let presence = DRAFT.with_borrow_mut(|draft| draft.add(Node::And([condition, Bit::ONE])));
        Self { presence, bits: self.bits.into_iter().map(|bit| bit & condition).collect() }
    }

    pub fn push(self) {
        DRAFT.with_borrow_mut(|draft| draft.messages.push((Direction::Push, self)));
    }

    pub fn pull(self) {
        DRAFT.with_borrow_mut(|draft| draft.messages.push((Direction::Pull, self)));
    }
}
