//! The messages for the chips' gates, a stage at a time.

use proofhouse_kernels::binary::{Gf192, add_scaled, dot, eq_table};
use proofhouse_protocol::algebra::{Tensor, Weights};
use proofhouse_protocol::dimensions::BIT_VARIABLES;
use proofhouse_protocol::leaf::StageSections;
use proofhouse_protocol::transcript::Challenger;
use proofhouse_proving_kernels::{GateRounds, Gates, eq_weights};

use super::grid::bit_rounds;
use super::operands::Operands;
use super::permutations::WireClaim;
use super::sumcheck::{EqTerm, Table, eq_terms_round, fold};
use super::transposed::WireWeights;
use super::watch::{Interrupted, Watch};
use super::words::LeafWords;
use super::writer::Writer;

/// Returns the point of the words that is left to open.
pub(super) fn prove(
    writer: &mut Writer,
    words: &LeafWords<'_>,
    mut claim: WireClaim,
    watch: Watch<'_>,
) -> Result<Vec<Gf192>, Interrupted> {
    let (backend, circuit) = (words.backend, words.circuit);
    claim.rows.push(Tensor::eq(circuit.zeros.first, &writer.point(circuit.zeros.variables)).scaled(writer.challenge()));
    let mut wires = WireWeights::new(circuit, &Weights::new(backend, &claim.rows));
    let (mut operands, mut rounds) = (Operands::new(words), GateRounds::default());
    for stage in circuit.stages.iter().rev() {
        watch(1.0 - stage.depth as f64 / circuit.stages.len() as f64)?;
        let (gates, weights) = (operands.take(stage.depth), wires.ands(stage.depth));
        let [left, right] = bind_instances(writer, &mut rounds, &mut claim, &gates, &weights);

        writer.elements(&[dot(backend, &left, &right)]);
        let left = divided(left, &weights);
        let (gate, _) = writer.cubic_sumcheck([weights, left, right], stage.ands.variables);
        let mix = [writer.challenge(), writer.challenge()];
        let rows = Weights::new(backend, &[Tensor::eq(stage.operands.first, &gate).by_table(&mix)]);
        let sides = wires.add_operands(stage, &rows);
        add_operands(stage, &gates, &sides, &mut claim.sums);
    }
    drop((operands, rounds));
    wires.finish();
    let point = words.prove(writer, &wires, &claim.point);
    // The verifier mixes what was said of the matrix. The prover learns that claim by verifying.
    writer.challenge();
    Ok(point)
}

/// Runs a stage's sumcheck over the instances, and takes its ANDs out of the claim.
///
/// Returns each AND's left operand times its weight, and its right operand, at the claim's new point.
fn bind_instances(
    writer: &mut Writer,
    rounds: &mut GateRounds,
    claim: &mut WireClaim,
    gates: &[(usize, Gates)],
    weights: &[Gf192],
) -> [Table; 2] {
    let (backend, (bits, groups)) = (writer.backend, claim.point.split_at(BIT_VARIABLES));
    let stage = Vec::from_iter(gates.iter().map(|(first, gates)| (gates, &weights[*first..][..gates.count()])));
    let (mut by_bit, grid) = ([Gf192::ZERO; 64], Gates::grid(backend, &stage, groups));
    for (sums, weight) in claim.sums.chunks(64).zip(eq_weights(backend, groups, claim.sums.len() / 64)) {
        add_scaled(backend, &mut by_bit, weight, sums);
    }
    for (gates, weights) in &stage {
        gates.add_products(weights, &mut claim.sums);
    }

    let mut ends = [Table::new(), Table::new()];
    let (point, _) = writer.eq_sumcheck(dot(backend, &by_bit, &eq_table(bits)), &claim.point, |respond| {
        let bits = bit_rounds(bits, &by_bit, grid, respond);
        let (by_bit, mut unbound) = (eq_table(&bits), groups);
        let rest = claim.sums.chunks(64).map(|sums| dot(backend, sums, &by_bit)).collect();
        let mut rest = [EqTerm { weight: Gf192::ONE, tables: [Table::new(), Table::new(), rest] }];
        ends = rounds.run(backend, &stage, &bits, groups, &mut |[at_one, leading]| {
            let challenge = respond([at_one + eq_terms_round(backend, &rest, unbound)[0], leading]);
            fold(backend, &mut rest[0].tables[2], challenge);
            unbound = &unbound[1..];
            challenge
        });
    });
    claim.point = point;
    ends.map(|ends| {
        let (mut all, mut ends) = (vec![Gf192::ZERO; weights.len()], ends.into_iter());
        gates
            .iter()
            .for_each(|(first, gates)| all[*first..][..gates.count()].fill_with(|| ends.next().unwrap_or_default()));
        all
    })
}

fn add_operands(stage: &StageSections, gates: &[(usize, Gates)], weights: &[Table; 2], sums: &mut [Gf192]) {
    // No stage is left to read the sums after the first.
    for (first, gates) in gates.iter().filter(|_| stage.depth > 1) {
        gates.add_operands(weights.each_ref().map(|weights| &weights[*first..][..gates.count()]), sums);
    }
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
