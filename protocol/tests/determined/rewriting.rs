//! Backward rewriting: turns a weighted sum of wires into a polynomial in the committed bits, a gate at a time.
//!
//! ```text
//! a AND b = ab        a XOR b = a + b − 2ab        a² = a
//! ```
//!
//! Each step is an identity, so nothing here trusts the gates to be adders. If they are not, it gives up.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use proofhouse_kernels::binary::Wire;

use crate::gates::{Gate, Gates};

/// The ranks of its distinct variables, the highest first, and then zeros. A committed bit's rank is its wire.
pub type Monomial = [u32; 4];
pub type Polynomial = BTreeMap<Monomial, i64>;

pub const CONSTANT: Monomial = [0; 4];

pub struct Rewriter<'a> {
    gates: &'a Gates,
    /// The wires by rank. A gate ranks above its operands, and the highest is replaced first.
    wires: Vec<Wire>,
    ranks: Vec<u32>,
    /// The values that follow from the bits that are assumed.
    pub values: Vec<Option<bool>>,
}

impl<'a> Rewriter<'a> {
    /// For the instances that are not padding, and in which these committed bits have these values.
    pub fn new(gates: &'a Gates, assumed: &[(Wire, bool)]) -> Self {
        let mut values = vec![None; gates.by_wire.len()];
        for &(wire, value) in [(0, false), (1, true)].iter().chain(assumed) {
            assert!(gates.by_wire[wire as usize].is_none(), "wire {wire} is a gate's");
            values[wire as usize] = Some(value);
        }
        for (wire, gate) in gates.by_wire.iter().enumerate() {
            let Some(Gate { is_and, operands }) = *gate else { continue };
            let [a, b] = operands.map(|operand| values[operand as usize]);
            values[wire] = a.zip(b).map(|(a, b)| if is_and { a & b } else { a ^ b });
        }
        let (wires, mut ranks) = (by_rank(gates), vec![0; values.len()]);
        (0..).zip(&wires).for_each(|(rank, &wire)| ranks[wire as usize] = rank);
        Self { gates, wires, ranks, values }
    }

    /// An integer polynomial that vanishes wherever these zeros do, if they check a sum column by column.
    ///
    /// Zero `i` is `due ^ carry`, so it says `due − carry = 0`. These equations, weighted by `2ⁱ`, give a congruence modulo
    /// `2^columns`. That is an equation if the polynomial's range holds no second multiple of the modulus.
    pub fn equation(&self, zeros: &[Wire]) -> Option<Polynomial> {
        let mut terms = Vec::new();
        for (column, &zero) in zeros.iter().enumerate() {
            match self.gates.by_wire[zero as usize] {
                Some(Gate { is_and: false, operands: [carry, due] }) if column > 0 => {
                    terms.extend([(1 << column, vec![due]), (-1 << column, vec![carry])]);
                }
                _ => terms.push((-1 << column, vec![zero])),
            }
        }
        let (mut polynomial, modulus) = (self.rewrite(&terms, zeros.len() as u32)?, 1 << zeros.len());
        let constant = polynomial.remove(&CONSTANT).unwrap_or(0);
        let [least, greatest] = [i64::min, i64::max]
            .map(|pick| polynomial.values().fold(constant, |bound, &factor| bound.strict_add(pick(factor, 0))));
        let multiple = greatest.div_euclid(modulus) * modulus;
        polynomial.insert(CONSTANT, constant - multiple);
        (multiple - modulus < least).then_some(polynomial)
    }

    /// `Σ factor·Π wires` modulo `2^width`, with each coefficient as near to zero as it can be.
    pub fn rewrite(&self, terms: &[(i64, Vec<Wire>)], width: u32) -> Option<Polynomial> {
        let add = |polynomial: &mut Polynomial, factor: i64, monomial: Monomial, wires: &[Wire]| {
            if wires.iter().all(|&wire| self.values[wire as usize] != Some(false)) {
                let mut variables = wires.iter().filter(|&&wire| self.values[wire as usize].is_none());
                let monomial =
                    variables.try_fold(monomial, |product, &wire| times(product, self.ranks[wire as usize]))?;
                add_term(polynomial, monomial, |old| old.wrapping_add(factor) << (64 - width) >> (64 - width));
            }
            Some(())
        };
        let mut polynomial = Polynomial::new();
        terms.iter().try_for_each(|(factor, wires)| add(&mut polynomial, *factor, CONSTANT, wires))?;
        while let Some(leading) = polynomial.last_entry()
            && let Some(Gate { is_and, operands }) = self.gates.by_wire[self.wires[leading.key()[0] as usize] as usize]
        {
            let ([_, b, c, d], factor) = leading.remove_entry();
            if !is_and {
                operands.iter().try_for_each(|&operand| add(&mut polynomial, factor, [b, c, d, 0], &[operand]))?;
            }
            add(&mut polynomial, if is_and { factor } else { factor.wrapping_mul(-2) }, [b, c, d, 0], &operands)?;
        }
        Some(polynomial)
    }
}

/// Changes a coefficient, and keeps none that is zero.
pub fn add_term(polynomial: &mut Polynomial, monomial: Monomial, change: impl Fn(i64) -> i64) {
    match polynomial.entry(monomial) {
        Entry::Occupied(entry) if change(*entry.get()) == 0 => _ = entry.remove(),
        Entry::Occupied(mut entry) => _ = entry.insert(change(*entry.get())),
        Entry::Vacant(entry) if change(0) != 0 => _ = entry.insert(change(0)),
        Entry::Vacant(_) => {}
    }
}

/// Nothing, if the degree is too high.
fn times(mut monomial: Monomial, mut rank: u32) -> Option<Monomial> {
    if monomial.contains(&rank) {
        return Some(monomial);
    }
    for place in &mut monomial {
        (*place, rank) = (rank.max(*place), rank.min(*place));
    }
    (rank == 0).then_some(monomial)
}

/// Ranks the gates breadth first from the outputs, so that an adder's products cancel before its operands are replaced.
fn by_rank(gates: &Gates) -> Vec<Wire> {
    let mut readers = vec![0; gates.by_wire.len()];
    gates.by_wire.iter().flatten().flat_map(|gate| gate.operands).for_each(|wire| readers[wire as usize] += 1);
    let (sources, outputs): (Vec<_>, Vec<_>) =
        (0..readers.len() as Wire).partition(|&wire| gates.by_wire[wire as usize].is_none());
    let mut ready = VecDeque::from_iter(outputs.into_iter().filter(|&wire| readers[wire as usize] == 0));
    let mut order = Vec::new();
    while let Some(wire) = ready.pop_front() {
        let Some(gate) = gates.by_wire[wire as usize] else { continue };
        order.push(wire);
        for operand in gate.operands {
            readers[operand as usize] -= 1;
            ready.extend((readers[operand as usize] == 0).then_some(operand));
        }
    }
    sources.into_iter().chain(order.into_iter().rev()).collect()
}
