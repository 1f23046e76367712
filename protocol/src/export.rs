//! The chips and the steps as one file, from which another verifier builds the fixed matrix. `docs/protocol.md` has its layout.

use proofhouse_kernels::binary::Stage;

use crate::chips::{BusInteraction, Chip, ChipKind, Permutation};
use crate::evaluator::{Op, Tape};
use crate::step::Step;

struct File(Vec<u8>);

/// The file's bytes.
pub fn matrices() -> Vec<u8> {
    let mut file = File(b"PH2 mats".into());
    file.list(&ChipKind::ALL, |file, kind| file.chip(kind.chip()));
    Step::ALL.into_iter().for_each(|step| file.step(step.tape()));
    file.0
}

impl File {
    fn numbers(&mut self, numbers: &[u32]) {
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.numbers(&[items.len() as u32]);
        items.iter().for_each(|item| write(self, item));
    }

    fn wires(&mut self, wires: &[u32]) {
        self.list(wires, |file, &wire| file.numbers(&[wire]));
    }

    fn chip(&mut self, Chip { slots, netlist, zeros, interactions, permutations }: &Chip) {
        assert_eq!(netlist.stages[0].first, 1 + 256 * slots, "the gates' wires follow the committed bits'");
        self.numbers(&[*slots as u32]);
        self.list(&netlist.stages, |file, Stage { ands, xors, .. }| {
            [ands, xors].into_iter().for_each(|gates| file.list(gates, |file, operands| file.numbers(operands)));
        });
        self.wires(zeros);
        self.list(interactions, |file, BusInteraction { direction, presence, wires }| {
            file.numbers(&[*direction as u32, *presence]);
            file.wires(wires);
        });
        self.list(permutations, |file, Permutation { input_wires, output, output_wires }| {
            file.numbers(&[*output as u32]);
            file.wires(input_wires);
            file.wires(output_wires);
        });
    }

    fn step(&mut self, Tape { constants, ops, constraints, hashes, .. }: &Tape) {
        self.list(constants, |file, constant| file.0.extend(constant.to_bytes()));
        self.list(ops, |file, &op| {
            file.numbers(&match op {
                Op::Zero => [0, 0, 0],
                Op::Word(word) => [1, word, 0],
                Op::Element(word) => [2, word, 0],
                Op::Add(left, right) => [3, left, right],
                Op::Scale(form, constant) => [4, form, constant],
            });
        });
        self.list(constraints, |file, sides| file.numbers(sides));
        self.list(hashes, |file, (inputs, outputs)| file.numbers(&[&inputs[..], outputs].concat()));
    }
}
