//! What a chip is written with. A gadget that is not handed the [`Builder`] can neither commit a bit nor constrain one.

use std::collections::HashMap;
use std::ops::Range;

use super::wires::{Bit, Bits, Graph, Node, NodeId};
use super::{Channel, Direction, Field, IMAGE_OF_ZERO, Output};

/// Commits the next fields of the record, given as `name = width`, and binds each to a variable of its name.
macro_rules! inputs {
    ($chip:ident, $($name:ident = $width:expr),+ $(,)?) => {
        $(let $name = $chip.input(stringify!($name), $width);)+
    };
}
pub(super) use inputs;

/// A chip as it was written.
#[derive(Default)]
pub(super) struct Draft {
    pub nodes: Vec<Node>,
    pub fields: Vec<Field>,
    /// For each committed bit, how an honest prover computes it.
    pub advice: Vec<NodeId>,
    /// The committed bits of each call to [`Builder::advised`].
    pub computed: Vec<Range<usize>>,
    pub zeros: Vec<NodeId>,
    /// The fields of each [`BusInteraction`](super::BusInteraction).
    pub messages: Vec<(Direction, NodeId, Vec<NodeId>)>,
    /// The fields of each [`Permutation`](super::Permutation).
    pub permutations: Vec<(Vec<NodeId>, Output, Vec<NodeId>)>,
}

/// A chip as it is being written.
pub(super) struct Builder {
    graph: Graph,
    draft: Draft,
    /// A verifier needs none.
    wants_advice: bool,
    /// Each bit of a message under each condition. Messages share many.
    masked: HashMap<[NodeId; 2], Bit>,
}

/// A message for the bus.
pub(super) struct Message(pub Bits);

impl Builder {
    pub fn draft(describe: impl FnOnce(&mut Self), wants_advice: bool) -> Draft {
        let draft = Draft { advice: vec![Bit::ONE.node], ..Draft::default() };
        let mut builder = Self { graph: Graph::new(), draft, wants_advice, masked: HashMap::new() };
        describe(&mut builder);
        Draft { nodes: builder.graph.take(), ..builder.draft }
    }

    /// Commits the next field of the instance's record. It is the prover's to choose, until constraints or the bus tie it.
    pub fn input(&mut self, name: &'static str, width: usize) -> Bits {
        let first = self.draft.fields.last().map_or(0, |field| field.bits.end);
        self.draft.fields.push(Field { name, bits: first..first + width });
        self.commit((first..first + width).map(|bit| self.graph.add(Node::Input(bit as u32), 0)).collect())
    }

    /// Commits several fields that have one name.
    pub fn input_array<const N: usize>(&mut self, name: &'static str, width: usize) -> [Bits; N] {
        std::array::from_fn(|_| self.input(name, width))
    }

    /// Commits bits that an honest prover computes by `advice`. Nothing in there constrains them.
    pub fn advised(&mut self, width: usize, advice: impl FnOnce() -> Bits) -> Bits {
        let mut advice = if self.wants_advice { advice() } else { Bits::new() };
        advice.resize(width, Bit::ZERO);
        let first = self.draft.advice.len();
        self.draft.computed.push(first..first + width);
        self.commit(advice)
    }

    /// Commits a wire, so that the gates which read it start again from the first stage.
    pub fn committed(&mut self, bit: Bit) -> Bit {
        let committed = self.advised(1, || vec![bit])[0];
        self.forbid(committed ^ bit);
        committed
    }

    /// Says that the bits which `describe` commits are fixed only by all of its zeros together.
    pub fn together<T>(&mut self, describe: impl FnOnce(&mut Self) -> T) -> T {
        let (runs, first) = (self.draft.computed.len(), self.draft.advice.len());
        let described = describe(self);
        self.draft.computed.truncate(runs);
        self.draft.computed.push(first..self.draft.advice.len());
        described
    }

    /// Part of a state's image under Keccak-f. It is the record's next field, `image`, and a row of the leaf proves it.
    pub fn permute(&mut self, state: &[Bit], output: Output) -> Bits {
        assert_eq!(state.len(), 1600);
        let image = self.input("image", 64 * output.lanes().len());
        let of_zero =
            IMAGE_OF_ZERO[output.lanes()].iter().flat_map(|lane| (0..64).map(move |z| Bit::from(lane >> z & 1 == 1)));
        let linked = image.iter().zip(of_zero).map(|(&bit, of_zero)| (bit ^ of_zero).node).collect();
        self.draft.permutations.push((state.iter().map(|bit| bit.node).collect(), output, linked));
        image
    }

    /// Demands that the bit be zero in every instance.
    pub fn forbid(&mut self, bit: Bit) {
        match bit.value() {
            Some(value) => assert!(!value, "the chip can never be satisfied"),
            None => self.draft.zeros.push(bit.node),
        }
    }

    /// Demands that the bits be zero where the condition holds.
    pub fn forbid_if(&mut self, condition: Bit, bits: &[Bit]) {
        bits.iter().for_each(|&bit| self.forbid(condition & bit));
    }

    pub fn push(&mut self, message: Message) {
        self.send(Direction::Push, None, message);
    }

    pub fn pull(&mut self, message: Message) {
        self.send(Direction::Pull, None, message);
    }

    pub fn push_if(&mut self, condition: Bit, message: Message) {
        self.send(Direction::Push, Some(condition), message);
    }

    pub fn pull_if(&mut self, condition: Bit, message: Message) {
        self.send(Direction::Pull, Some(condition), message);
    }

    fn send(&mut self, direction: Direction, condition: Option<Bit>, Message(bits): Message) {
        // `&` would leave this gate out. In padding the wire of one is zero, and the condition is the prover's choice.
        let presence = condition.map_or(Bit::ONE, |condition| self.graph.and(condition, Bit::ONE));
        let mask = |bit: Bit| match condition {
            Some(condition) => self.masked.entry([bit.node, condition.node]).or_insert_with(|| bit & condition).node,
            None => bit.node,
        };
        let masked = bits.into_iter().map(mask).collect();
        self.draft.messages.push((direction, presence.node, masked));
    }

    fn commit(&mut self, advice: Bits) -> Bits {
        let commit = |advice: Bit| {
            self.draft.advice.push(advice.node);
            self.graph.add(Node::Committed(self.draft.advice.len() as u32 - 1), 0)
        };
        advice.into_iter().map(commit).collect()
    }
}

impl Channel {
    /// The channel's byte, and then each field, with zeros up to a whole byte.
    pub(super) fn with(self, fields: &[&[Bit]]) -> Message {
        let mut bits = Bits::with_capacity(8 + fields.iter().map(|field| field.len() + 7).sum::<usize>());
        bits.extend((0..8).map(|bit| Bit::from(self.byte() >> bit & 1 == 1)));
        for field in fields {
            bits.extend(*field);
            bits.resize(bits.len().next_multiple_of(8), Bit::ZERO);
        }
        Message(bits)
    }
}
