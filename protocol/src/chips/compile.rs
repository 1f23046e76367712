//! From a draft to its two netlists: the constraints, which start from the committed bits, and the advice, which ends there.

use proofhouse_kernels::binary::{Netlist, Stage, Wire};

use super::builder::Draft;
use super::wires::{Node, NodeId};
use super::{Advice, BusInteraction, Chip, Permutation};
use crate::dimensions::BLOCK_VARIABLES;

/// Each binary digit of a chip's slots costs a step some 150 constraints. So they are rounded up to a power of two where that
/// wastes one slot, or where the chip's bits are little of a leaf's work, or it is so large that a leaf has few instances of it.
fn slots_for(bits: usize, is_light: bool) -> usize {
    let slots = bits.div_ceil(1 << BLOCK_VARIABLES);
    if is_light || slots > 32 || (slots + 1).is_power_of_two() { slots.next_power_of_two() } else { slots }
}

impl Draft {
    pub(super) fn chip(&self, is_light: bool) -> Chip {
        let messages = self.messages.iter().flat_map(|(_, presence, bits)| bits.iter().chain([presence]));
        let permutations = self.permutations.iter().flat_map(|(input, _, output)| input.iter().chain(output));
        let slots = slots_for(self.advice.len(), is_light);
        let roots = messages.chain(permutations).chain(&self.zeros).copied();
        // Committed bit 0 is wire 1, which a netlist does not count among its inputs.
        let (netlist, wires) = self.netlist((slots << BLOCK_VARIABLES) - 1, roots, |node| match node {
            Node::Committed(bit) => Source::Input(bit - 1),
            _ => unreachable!("only advice reads a record"),
        });
        let wire = |&bit: &NodeId| wires[bit as usize];
        let wires_of = |bits: &[NodeId]| bits.iter().map(wire).collect();
        let interactions = self.messages.iter().map(|(direction, presence, bits)| BusInteraction {
            direction: *direction,
            presence: wire(presence),
            wires: wires_of(bits),
        });
        let permutations = self.permutations.iter().map(|(input, output, linked)| Permutation {
            input_wires: wires_of(input),
            output: *output,
            output_wires: wires_of(linked),
        });
        Chip {
            slots,
            netlist,
            zeros: wires_of(&self.zeros),
            interactions: interactions.collect(),
            permutations: permutations.collect(),
        }
    }

    pub(super) fn advice(self) -> Advice {
        let inputs = self.fields.last().map_or(0, |field| field.bits.end);
        let (netlist, wires) = self.netlist(inputs, self.advice.iter().copied(), |node| match node {
            Node::Input(bit) => Source::Input(bit),
            Node::Committed(bit) => Source::Same(self.advice[bit as usize]),
            _ => unreachable!("gates and constants are no sources"),
        });
        let outputs = self.advice.iter().map(|&bit| wires[bit as usize]).collect();
        Advice { outputs, fields: self.fields, computed: self.computed, netlist }
    }

    /// The gates that `roots` need, in stages, and the wire of each node among them.
    fn netlist(
        &self,
        inputs: usize,
        roots: impl Iterator<Item = NodeId>,
        source: impl Fn(Node) -> Source,
    ) -> (Netlist, Vec<Wire>) {
        let mut needed = vec![false; self.nodes.len()];
        roots.for_each(|root| needed[root as usize] = true);
        for (index, &node) in self.nodes.iter().enumerate().skip(2).rev() {
            match node {
                _ if !needed[index] => {}
                Node::And(operands) | Node::Xor(operands) => {
                    operands.iter().for_each(|&bit| needed[bit as usize] = true)
                }
                _ => {
                    if let Source::Same(bit) = source(node) {
                        needed[bit as usize] = true;
                    }
                }
            }
        }
        let needed = || self.nodes.iter().copied().enumerate().skip(2).filter(|&(index, _)| needed[index]);

        // Each stage's counts of ANDs and of XORs say where its wires lie.
        let (mut depths, mut counts) = (vec![0; self.nodes.len()], vec![[0; 2]]);
        for (index, node) in needed() {
            depths[index] = match node {
                Node::And([a, b]) | Node::Xor([a, b]) => {
                    let is_and = matches!(node, Node::And(_));
                    let depth = usize::max(depths[a as usize], depths[b as usize]) + usize::from(is_and);
                    counts.resize(counts.len().max(depth + 1), [0; 2]);
                    counts[depth][usize::from(!is_and)] += 1;
                    depth
                }
                _ => match source(node) {
                    Source::Same(bit) => depths[bit as usize],
                    Source::Input(_) => 0,
                },
            };
        }
        let mut next = Netlist::FIRST_INPUT + inputs;
        let stage = |&[ands, xors]: &[usize; 2]| {
            next += ands + xors;
            Stage { first: next - ands - xors, ands: Vec::with_capacity(ands), xors: Vec::with_capacity(xors) }
        };
        let mut stages: Vec<_> = counts.iter().map(stage).collect();

        let mut wires = vec![0; self.nodes.len()];
        wires[1] = 1;
        for (index, node) in needed() {
            let Stage { first, ands, xors } = &mut stages[depths[index]];
            let place = |gates: &mut Vec<[Wire; 2]>, first: usize, operands: [NodeId; 2]| {
                gates.push(operands.map(|bit| wires[bit as usize]));
                (first + gates.len() - 1) as Wire
            };
            wires[index] = match node {
                Node::And(operands) => place(ands, *first, operands),
                Node::Xor(operands) => place(xors, *first + counts[depths[index]][0], operands),
                _ => match source(node) {
                    Source::Same(bit) => wires[bit as usize],
                    Source::Input(bit) => Netlist::FIRST_INPUT as Wire + bit,
                },
            };
        }
        (Netlist { inputs, stages }, wires)
    }
}

/// What a node that is no gate stands for in a netlist.
enum Source {
    Input(u32),
    Same(NodeId),
}
