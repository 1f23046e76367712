//! The messages for the chips' gates, a stage at a time.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, dot, eq_table};
use proofhouse_protocol::algebra::{Tensor, Weights};
use proofhouse_protocol::dimensions::BIT_VARIABLES;
use proofhouse_protocol::transcript::Challenger;
use proofhouse_proving_kernels::{ChipPasses, GatePasses, OperandWeights, StageWeights, bit_rounds, without_gates};

use super::permutations::WireClaim;
use super::sumcheck::Table;
use super::transposed::WireWeights;
use super::watch::{Interrupted, Watch};
use super::words::LeafWords;
use super::writer::Writer;

/// Returns the weights of the committed bits, and the point of the instances at which their sum is left to prove.
pub(super) fn prove<'a>(
    writer: &mut Writer,
    words: &LeafWords<'a>,
    chips: &mut dyn ChipPasses,
    WireClaim { mut rows, sums, mut point }: WireClaim,
    watch: Watch<'_>,
) -> Result<(WireWeights<'a>, Vec<Gf192>), Interrupted> {
    let (backend, circuit) = (words.backend, words.circuit);
    rows.push(Tensor::eq(circuit.zeros.first, &writer.point(circuit.zeros.variables)).scaled(writer.challenge()));
    let mut wires = WireWeights::new(circuit, &Weights::new(backend, &rows));
    let (mut absent, mut present) = (without_gates(backend, sums.clone()), chips.gates(sums));
    for stage in circuit.stages.iter().rev() {
        watch(1.0 - stage.depth as f64 / circuit.stages.len() as f64)?;
        let (ranges, weights) = (ands_by_chip(words, stage.depth), wires.ands(stage.depth));
        // A chip has every stage above its deepest, so the sums are unchanged until the first stage that is present.
        let gates: &mut dyn GatePasses = if ranges.iter().all(Range::is_empty) { &mut absent } else { &mut *present };
        let ends = bind_instances(writer, gates, stage.depth, &parts(&weights, &ranges), &mut point);
        let [left, right] = ends.map(|ends| {
            let mut all = vec![Gf192::ZERO; weights.len()];
            ranges.iter().cloned().flatten().zip(ends).for_each(|(and, end)| all[and] = end);
            all
        });

        writer.elements(&[dot(backend, &left, &right)]);
        let left = divided(left, &weights);
        let (gate, _) = writer.cubic_sumcheck([weights, left, right], stage.ands.variables);
        let mix = [writer.challenge(), writer.challenge()];
        let rows = Weights::new(backend, &[Tensor::eq(stage.operands.first, &gate).by_table(&mix)]);
        wires.add_operands(stage, &rows);
        // No stage is left to read the sums after the first.
        if stage.depth > 1 {
            gates.add_operands(&OperandWeights { sides: mix, point: &gate, ands: &ranges });
        }
    }
    wires.finish();
    Ok((wires, point))
}

/// Which of a stage's ANDs belong to each member that has instances.
fn ands_by_chip(words: &LeafWords<'_>, depth: usize) -> Vec<Range<usize>> {
    let own = words.present().map(|(_, member)| {
        let ands = member.chip.netlist.stages.get(depth).map(|stage| (member.first_ands[depth - 1], stage.ands.len()));
        ands.map_or(0..0, |(first, count)| first..first + count)
    });
    own.collect()
}

fn parts<'a>(table: &'a [Gf192], ranges: &[Range<usize>]) -> Vec<&'a [Gf192]> {
    ranges.iter().map(|range| &table[range.clone()]).collect()
}

/// Runs a stage's sumcheck over the instances, which takes its ANDs out of the claim and moves the claim's point.
///
/// Returns each AND's left operand times its weight, and its right operand, at the new point.
fn bind_instances(
    writer: &mut Writer,
    gates: &mut dyn GatePasses,
    depth: usize,
    weights: StageWeights<'_>,
    point: &mut Vec<Gf192>,
) -> [Table; 2] {
    let (backend, (bits, groups)) = (writer.backend, point.split_at(BIT_VARIABLES));
    let (by_bit, grid) = gates.start(depth, weights, groups);
    let mut ends = [Table::new(), Table::new()];
    (*point, _) = writer.eq_sumcheck(dot(backend, &by_bit, &eq_table(bits)), point, |respond| {
        let bits = bit_rounds(bits, &by_bit, grid, respond);
        ends = gates.rounds(weights, &bits, groups, respond);
    });
    ends
}

/// Divides each entry by its weight, with one inversion for all. A test shows that no AND's weight is always zero.
fn divided(mut entries: Table, weights: &[Gf192]) -> Table {
    let mut product = Gf192::ONE;
    for (entry, &weight) in entries.iter_mut().zip(weights).filter(|(entry, _)| **entry != Gf192::ZERO) {
        *entry *= product;
        product *= weight;
    }
    let mut inverse = product.inverse();
    for (entry, &weight) in entries.iter_mut().zip(weights).rev().filter(|(entry, _)| **entry != Gf192::ZERO) {
        *entry *= inverse;
        inverse *= weight;
    }
    entries
}
