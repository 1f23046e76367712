//! A SAT solver shows that a chip's zeros fix every bit that the prover computes, given the bits before it.

use std::collections::HashMap;
use std::ops::Range;

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::{Chip, ChipKind};

/// These commit residues that need not be canonical, so only a residue's class is fixed.
const WITH_RESIDUES: [ChipKind; 4] =
    [ChipKind::Response, ChipKind::EarlyTransform, ChipKind::LateTransform, ChipKind::Product];

/// A chip's gates, by their wires.
struct Gates {
    /// Whether each is an AND, and its operands.
    gates: HashMap<Wire, (bool, [Wire; 2])>,
    /// The last committed bit that each wire depends on.
    last_bits: Vec<usize>,
}

impl Gates {
    fn of(chip: &Chip) -> Self {
        let (mut gates, mut last_bits) =
            (HashMap::new(), Vec::from_iter([0].into_iter().chain(0..=chip.netlist.inputs)));
        for stage in &chip.netlist.stages {
            for (index, &operands) in stage.ands.iter().chain(&stage.xors).enumerate() {
                gates.insert(last_bits.len() as Wire, (index < stage.ands.len(), operands));
                last_bits.push(last_bits[operands[0] as usize].max(last_bits[operands[1] as usize]));
            }
        }
        Self { gates, last_bits }
    }
}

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
        let literal = match self.gates.gates.get(&wire).filter(|_| !is_shared) {
            Some(&(is_and, operands)) => {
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
    for &zero in zeros.iter().filter(|&&zero| bits.contains(&gates.last_bits[zero as usize])) {
        for copy in [false, true] {
            let literal = miter.literal(zero, copy);
            miter.require_any(&[!literal]);
        }
    }
    let differs = |bit: usize| {
        let copies = [false, true].map(|copy| miter.literal(bit as Wire + 1, copy));
        miter.gate(false, copies)
    };
    let differences = Vec::from_iter(bits.map(differs));
    miter.require_any(&differences);
    miter.solver.solve_limited(&[]) == lbool::FALSE
}

#[test]
fn the_zeros_fix_every_computed_bit() {
    for kind in ChipKind::ALL.into_iter().filter(|kind| !WITH_RESIDUES.contains(kind)) {
        let gates = Gates::of(kind.chip());
        for bits in &kind.advice().computed {
            assert!(are_fixed(&gates, &kind.chip().zeros, bits.clone()), "bits {bits:?} of {kind:?}");
        }
    }
}

#[test]
fn the_solver_finds_a_missing_zero() {
    let (chip, computed) = (ChipKind::ChainStep.chip(), &ChipKind::ChainStep.advice().computed);
    let gates = Gates::of(chip);
    for missing in [0, 31, 1000] {
        let zeros = [&chip.zeros[..missing], &chip.zeros[missing + 1..]].concat();
        assert!(!computed.iter().all(|bits| are_fixed(&gates, &zeros, bits.clone())), "zero {missing}");
    }
}
