//! The zeros of the chips that commit residues imply the congruences of FIPS 204.
//!
//! The zeros of each reduction are [rewritten](crate::rewriting) as an equation over the integers. Each congruence, written here
//! from the standard and not from the chip, must be a linear combination of those equations modulo q.

use std::collections::{BTreeMap, VecDeque};

use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::ml_dsa::{A, C, T, W, Z};
use proofhouse_protocol::chips::{BusInteraction, Chip, ChipKind, Direction};

use crate::gates::Gates;
use crate::rewriting::{Monomial, Polynomial, Rewriter, add_term};

const Q: i64 = 8_380_417;
const ZETA: i64 = 1753;
const GAMMA1: i64 = 1 << 17;

const KINDS: [ChipKind; 4] = [ChipKind::Response, ChipKind::EarlyTransform, ChipKind::LateTransform, ChipKind::Product];

/// `Σ factor·Π wires`.
type Terms = Vec<(i64, Vec<Wire>)>;

fn power(base: i64, exponent: i64) -> i64 {
    (0..23).rfold(1, |power, bit| power * power % Q * if exponent >> bit & 1 == 1 { base } else { 1 } % Q)
}

/// Where the NTT evaluates a polynomial for this frequency.
fn root(frequency: usize) -> i64 {
    power(ZETA, 2 * i64::from((frequency as u8).reverse_bits()) + 1)
}

/// `factor` times the product of some numbers.
fn product(factor: i64, numbers: &[&[Wire]]) -> Terms {
    numbers.iter().fold(vec![(factor, Vec::new())], |terms, number| {
        let times_bit = |(bit, &wire)| {
            terms.iter().map(move |(factor, wires)| ((factor << bit) % Q, [&wires[..], &[wire]].concat()))
        };
        number.iter().enumerate().flat_map(times_bit).collect()
    })
}

/// `Σ pointⁱ·coefficient i − value`.
fn evaluation(coefficients: &[&[Wire]], point: i64, value: &[Wire]) -> Terms {
    let terms = (0..).zip(coefficients).flat_map(|(degree, coefficient)| product(power(point, degree), &[coefficient]));
    terms.chain(product(-1, &[value])).collect()
}

/// Polynomials that are zero modulo q, in echelon form: each is monic, and is kept by its leading monomial.
#[derive(Default)]
struct Span(BTreeMap<Monomial, Polynomial>);

impl Span {
    /// Nothing is left of a polynomial that is in the span.
    fn reduce(&self, mut polynomial: Polynomial) -> Polynomial {
        polynomial.retain(|_, factor| *factor % Q != 0);
        while let Some((leading, &factor)) = polynomial.last_key_value()
            && let Some(row) = self.0.get(leading)
        {
            row.iter()
                .for_each(|(&monomial, own)| add_term(&mut polynomial, monomial, |old| (old - factor % Q * own) % Q));
        }
        polynomial
    }

    fn add(&mut self, polynomial: Polynomial) {
        let mut row = self.reduce(polynomial);
        if let Some((&leading, &factor)) = row.last_key_value() {
            let inverse = power(factor % Q, Q - 2);
            row.values_mut().for_each(|factor| *factor = *factor % Q * inverse % Q);
            self.0.insert(leading, row);
        }
    }
}

/// A message's bytes after its channel and its id: some labels, and then residues of three bytes each.
struct Message<'a> {
    labels: Vec<&'a [Wire]>,
    residues: Vec<&'a [Wire]>,
}

impl<'a> Message<'a> {
    fn all(chip: &'a Chip, direction: Direction, labels: usize) -> Vec<Self> {
        let parse = |BusInteraction { wires, .. }: &'a BusInteraction| {
            let (labels, residues) = wires[48..].split_at(8 * labels);
            Self { labels: labels.chunks(8).collect(), residues: residues.chunks(24).collect() }
        };
        chip.interactions.iter().filter(|message| message.direction == direction).map(parse).collect()
    }

    /// The residue of the message whose label at `place` has this value.
    fn find(messages: &[Self], rewriter: &Rewriter<'_>, place: usize, label: usize) -> &'a [Wire] {
        let has_bit = |(bit, &wire): (usize, &Wire)| rewriter.values[wire as usize] == Some(label >> bit & 1 == 1);
        let found = messages.iter().find(|message| message.labels[place].iter().enumerate().all(has_bit));
        found.expect("a message has that label").residues[0]
    }
}

/// What must be zero modulo q. Only the late transform has a block `j`.
fn congruences(kind: ChipKind, chip: &Chip, rewriter: &Rewriter<'_>, j: usize) -> Vec<Terms> {
    let messages = |direction, labels| Message::all(chip, direction, labels);
    match kind {
        // z = γ₁ − encoded. The record's fields are the first committed bits, from wire 2.
        ChipKind::Response => {
            let fields = kind.advice().fields.iter().filter(|field| field.name == "encoded");
            let encoded = fields.map(|field| Vec::from_iter(field.bits.clone().map(|bit| bit as Wire + 2)));
            let decoding = |(z, encoded): (&&[Wire], Vec<Wire>)| {
                [product(1, &[z]), product(1, &[&encoded]), product(-GAMMA1, &[])].concat()
            };
            messages(Direction::Push, 2)[0].residues.iter().zip(encoded).map(decoding).collect()
        }
        // Block j is the remainder by X¹⁶ − r, where r is the 16th power of each of that block's roots.
        ChipKind::EarlyTransform => {
            let (column, halfway) = (&messages(Direction::Pull, 2)[0].residues, messages(Direction::Push, 3));
            let remainder = |j| evaluation(column, power(root(16 * j), 16), Message::find(&halfway, rewriter, 1, j));
            (0..16).map(remainder).collect()
        }
        ChipKind::LateTransform => {
            let (halfway, spectrum) = (messages(Direction::Pull, 3), messages(Direction::Push, 2));
            let block = Vec::from_iter((0..16).map(|x| Message::find(&halfway, rewriter, 2, x)));
            (16 * j..16 * j + 16)
                .map(|n| evaluation(&block, root(n), Message::find(&spectrum, rewriter, 1, n)))
                .collect()
        }
        // ŵ = Â·ẑ − ĉ·t̂.
        ChipKind::Product => {
            let spectrum = messages(Direction::Pull, 2);
            let of = |polynomial| Message::find(&spectrum, rewriter, 0, polynomial);
            let row = |row: usize| {
                let products = (0..4).flat_map(|at| product(1, &[of(A + 4 * row + at), of(Z + at)]));
                products.chain(product(-1, &[of(C), of(T + row)])).chain(product(-1, &[of(W + row)])).collect()
            };
            (0..4).map(row).collect()
        }
        _ => unreachable!("{kind:?} commits no residue"),
    }
}

/// Whether the chip's zeros are shown to imply its congruences.
fn is_proved(kind: ChipKind, chip: &Chip) -> bool {
    let gates = Gates::of(chip);
    // The late transform's factors depend on its block, so each is a case of its own.
    let block =
        if kind == ChipKind::LateTransform { &Message::all(chip, Direction::Pull, 3)[0].labels[1][..4] } else { &[] };
    (0..1 << block.len()).all(|j: usize| {
        let assumed = Vec::from_iter(block.iter().enumerate().map(|(bit, &wire)| (wire, j >> bit & 1 == 1)));
        let (rewriter, mut span) = (Rewriter::new(&gates, &assumed), Span::default());
        let runs = kind.advice().computed.iter();
        runs.filter_map(|bits| rewriter.equation(&gates.ending_in(bits, &chip.zeros))).for_each(|zero| span.add(zero));
        // These coefficients are far below 2⁶³, so they come out exact.
        let follows = |terms: &Terms| rewriter.rewrite(terms, 64).is_some_and(|sum| span.reduce(sum).is_empty());
        congruences(kind, chip, &rewriter, j).iter().all(follows)
    })
}

/// Each chip is changed once at its first reduction, and once at its last. `change` is given that reduction's zeros.
fn assert_refused(change: impl Fn(&mut Chip, &[Wire])) {
    for kind in KINDS {
        let (gates, runs) = (Gates::of(kind.chip()), &kind.advice().computed);
        // The product's last run is its next turn.
        for run in [0, runs.len() - 1 - usize::from(kind == ChipKind::Product)] {
            let mut chip = kind.chip().clone();
            change(&mut chip, &gates.ending_in(&runs[run], &kind.chip().zeros));
            assert!(!is_proved(kind, &chip), "run {run} of {kind:?}");
        }
    }
}

#[test]
fn the_zeros_imply_the_standards_congruences() {
    KINDS.into_iter().for_each(|kind| assert!(is_proved(kind, kind.chip()), "{kind:?}"));
}

#[test]
fn the_algebra_finds_a_missing_zero() {
    for column in [0, 12] {
        assert_refused(|chip, zeros| chip.zeros.retain(|&zero| zero != zeros[column]));
    }
}

/// The zeros that are left are a sound check of the sum modulo a smaller power of two.
#[test]
fn the_algebra_finds_a_sum_that_can_wrap() {
    assert_refused(|chip, zeros| chip.zeros.retain(|zero| !zeros[zeros.len() - 2..].contains(zero)));
}

/// Two bits of one number trade places in the gates, so every adder is still an adder, and every sum is still checked.
#[test]
fn the_algebra_finds_a_wrong_coefficient() {
    for kind in KINDS {
        let (mut chip, lowest) = (kind.chip().clone(), kind.advice().fields.last().unwrap().bits.start as Wire + 2);
        let gates = chip.netlist.stages.iter_mut().flat_map(|stage| stage.ands.iter_mut().chain(&mut stage.xors));
        for wire in gates.flatten().filter(|wire| [lowest, lowest + 1].contains(wire)) {
            *wire = 2 * lowest + 1 - *wire;
        }
        assert!(!is_proved(kind, &chip), "{kind:?}");
    }
}

#[test]
fn the_algebra_finds_a_miswired_gate() {
    assert_refused(|chip, zeros| {
        let (gates, mut wires) = (Gates::of(chip), VecDeque::from([zeros[12]]));
        let mut cone = std::iter::from_fn(|| {
            let gate = gates.by_wire[wires.pop_front()? as usize];
            wires.extend(gate.iter().flat_map(|gate| gate.operands));
            Some(gate)
        });
        let operands = cone.find_map(|gate| gate.filter(|gate| gate.is_and)).unwrap().operands;
        let mut ands = chip.netlist.stages.iter_mut().flat_map(|stage| &mut stage.ands);
        *ands.find(|gate| **gate == operands).unwrap() = [operands[1]; 2];
    });
}
