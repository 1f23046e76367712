//! A SAT solver shows that a chip's zeros fix every bit that the prover computes, given the bits before it.

use std::collections::HashMap;
use std::ops::Range;

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::ChipKind;

use crate::gates::{Gate, Gates};

/// Two copies of a chip that share all that comes before some bits. A wire that reads only those earlier bits is cut off
/// into a free variable, which can add solutions but never remove one.
struct Miter<'a> {
    gates: &'a Gates,
    first: usize,
    solver: BasicSolver,
    literals: HashMap<(Wire, bool), Lit>,
}

impl Miter<'_> {
    fn require_any(&mut self, literals: &[Lit]) {
        self.solver.add_clause_reuse(&mut literals.to_vec());
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn gate(&mut self, is_and: bool, [a, b]: [Lit; 2]) -> Lit {
        let out = self.fresh();
        if is_and {
            [&[!out, a][..], &[!out, b], &[out, !a, !b]].into_iter().for_each(|clause| self.require_any(clause));
        } else {
            [[!out, a, b], [!out, !a, !b], [out, !a, b], [out, a, !b]]
                .iter()
                .for_each(|clause| self.require_any(clause));
        }
        out
    }

    fn literal(&mut self, wire: Wire, copy: bool) -> Lit {
        let is_shared = self.gates.last_bits[wire as usize] < self.first;
        let key = (wire, copy && !is_shared);
        if let Some(&literal) = self.literals.get(&key) {
            return literal;
        }
        let literal = match self.gates.by_wire[wire as usize].filter(|_| !is_shared) {
            Some(Gate { is_and, operands }) => {
                let operands = operands.map(|operand| self.literal(operand, copy));
                self.gate(is_and, operands)
            }
            None => self.fresh(),
        };
        // The instance is not padding.
        if wire < 2 {
            self.require_any(&[literal ^ (wire == 0)]);
        }
        self.literals.insert(key, literal);
        literal
    }
}

/// Whether the zeros that end in these bits allow them only one value.
fn are_fixed(gates: &Gates, zeros: &[Wire], bits: Range<usize>) -> bool {
    let mut miter = Miter { gates, first: bits.start, solver: BasicSolver::default(), literals: HashMap::new() };
    let zeros = gates.ending_in(&bits, zeros);
    for &zero in &zeros {
        for copy in [false, true] {
            let literal = miter.literal(zero, copy);
            miter.require_any(&[!literal]);
        }
    }
    // Each bit that is shown to be fixed is a lemma for the next.
    easiest_first(gates, &zeros, bits).into_iter().all(|bit| {
        let copies = [false, true].map(|copy| miter.literal(bit as Wire + 1, copy));
        let differs = miter.gate(false, copies);
        let is_fixed = miter.solver.solve_limited(&[differs]) == lbool::FALSE;
        miter.require_any(&[!differs]);
        is_fixed
    })
}

/// Orders the bits by how few of them the simplest zero that reads each one reads. In a sum, that is column by column.
fn easiest_first(gates: &Gates, zeros: &[Wire], bits: Range<usize>) -> Vec<usize> {
    let mask = |bit: usize| if bits.contains(&bit) { 1_u128.strict_shl((bit - bits.start) as u32) } else { 0 };
    let mut reads = Vec::<u128>::new();
    for (gate, &last_bit) in gates.by_wire.iter().zip(&gates.last_bits) {
        reads.push(gate.map_or(mask(last_bit), |Gate { operands: [a, b], .. }| reads[a as usize] | reads[b as usize]));
    }
    let mut order = Vec::from_iter(bits.clone());
    let of_zeros = zeros.iter().map(|&zero| reads[zero as usize]);
    order.sort_by_key(|&bit| of_zeros.clone().filter(|read| read & mask(bit) != 0).map(u128::count_ones).min());
    order
}

/// The runs of computed bits that are neither residues nor their quotients.
fn exact_runs(kind: ChipKind) -> &'static [Range<usize>] {
    let runs = &kind.advice().computed;
    match kind {
        ChipKind::Response | ChipKind::EarlyTransform | ChipKind::LateTransform => &[],
        // A quotient for each of the four rows, and then the next turn.
        ChipKind::Product => &runs[4..],
        _ => runs,
    }
}

#[test]
fn the_zeros_fix_every_computed_bit() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let check_share = |thread: usize| {
        for kind in ChipKind::ALL {
            let gates = Gates::of(kind.chip());
            for bits in exact_runs(kind).iter().skip(thread).step_by(threads) {
                assert!(are_fixed(&gates, &kind.chip().zeros, bits.clone()), "bits {bits:?} of {kind:?}");
            }
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|thread| _ = scope.spawn(move || check_share(thread))));
}

#[test]
fn the_solver_finds_a_missing_zero() {
    let (chip, computed) = (ChipKind::ChainStep.chip(), &ChipKind::ChainStep.advice().computed);
    let gates = Gates::of(chip);
    for missing in [0, 31, 1000] {
        let last_bit = gates.last_bits[chip.zeros[missing] as usize];
        let bits = computed.iter().find(|bits| bits.contains(&last_bit)).unwrap();
        let zeros = [&chip.zeros[..missing], &chip.zeros[missing + 1..]].concat();
        assert!(!are_fixed(&gates, &zeros, bits.clone()), "zero {missing}");
    }
}
