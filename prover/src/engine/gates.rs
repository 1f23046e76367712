//! The chips' part of a proof: their bus, and then their gates a stage at a time.

use std::ops::ControlFlow;

use proofhouse_kernels::binary::{GateRounds, Gates, Gf192, Run, eq_table};
use proofhouse_verifier::proof::bus::draw;
use proofhouse_verifier::proof::cells::CellClaim;
use proofhouse_verifier::proof::circuit::{Circuit, index_bits};
use proofhouse_verifier::proof::gates::WireClaim;
use proofhouse_verifier::proof::layers::LANE_VARIABLES;
use proofhouse_verifier::proof::weights::dot;
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

use super::grid::bit_rounds;
use super::products::{Products, padded};
use super::{Watch, Writer, bus};

/// Returns what is left to prove of the cells, if the circuit has chips.
pub(crate) fn prove(
    backend: Backend,
    circuit: &Circuit,
    cells: &[Digest],
    writer: &mut Writer,
    watch: Watch<'_>,
) -> ControlFlow<(), Option<CellClaim<'static>>> {
    if circuit.chips.is_empty() {
        return ControlFlow::Continue(None);
    }
    let (bits, mut stages, mut leaves) = (draw(&mut writer.transcript), Vec::new(), Vec::new());
    for instances in &circuit.chips {
        watch(0.0)?;
        let flows: Vec<_> = instances.chip().flows.iter().map(|flow| &flow.wires[..]).collect();
        let Run { stages: own, sums } = instances.chip().netlist.run(backend, &cells[instances.cells()], &flows, &bits);
        stages.push(own);
        leaves.extend(sums);
    }
    let on_leaves = bus::prove(&leaves, circuit.instance_variables(), writer);

    // Each instance's sum of weighted wires, across the chips. The wires that must be zero add nothing to it.
    let mut sums = vec![Gf192::ZERO; 1 << circuit.instance_variables()];
    for (leaves, weight) in leaves.into_iter().zip(eq_table(&on_leaves.flows)) {
        sums.par_iter_mut().zip(leaves).with_min_len(1 << 12).for_each(|(sum, leaf)| *sum += weight * leaf);
    }
    let mut claim = WireClaim::new(circuit, &bits, on_leaves, &mut writer.transcript);
    let (mut prover, depths) = (StageProver { backend, sums, rounds: GateRounds::default() }, claim.depths().count());
    for depth in claim.depths() {
        watch(1.0 - depth as f64 / depths as f64)?;
        let gates =
            stages.iter_mut().filter_map(|stages: &mut Vec<Gates>| stages.split_off(depth.min(stages.len())).pop());
        prover.prove(&mut claim, depth, &gates.collect::<Vec<_>>(), writer);
    }
    ControlFlow::Continue(Some(claim.on_cells()))
}

struct StageProver {
    backend: Backend,
    /// The table over the instances that the claim extends.
    sums: Vec<Gf192>,
    rounds: GateRounds,
}

impl StageProver {
    /// `gates` has this stage of each chip that has one.
    fn prove(&mut self, claim: &mut WireClaim<'_>, depth: usize, gates: &[Gates], writer: &mut Writer) {
        let (point, value) = (claim.point.clone(), claim.value);
        let stage: Vec<_> = gates.iter().zip(claim.enter(depth)).collect();
        let (lane, rows) = point.split_at(LANE_VARIABLES);
        let by_bit = by_bit(&self.sums, &eq_table(rows));
        let grids = stage.iter().map(|(gates, weights)| gates.grid(weights, rows));
        let grid =
            grids.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect()).expect("some chip is this deep");
        stage.iter().for_each(|(gates, weights)| gates.add_products(weights, &mut self.sums));

        let mut operands = [Vec::new(), Vec::new()];
        let (point, value) = writer.eq_sumcheck(value, &point, |respond| {
            let z = bit_rounds(lane, &by_bit, grid, respond);
            // What is not of these ANDs is linear, and so shows only in a round's value at 1.
            let bits = eq_table(&z);
            let mut rest: Vec<_> = self.sums.par_chunks(64).with_min_len(64).map(|row| dot(row, &bits)).collect();
            let mut unbound = &rows[1..];
            operands = self.rounds.run(self.backend, &stage, &z, rows, &mut |[at_one, leading]| {
                let odd: Vec<_> = rest.iter().skip(1).step_by(2).copied().collect();
                let challenge = respond([at_one + dot(&odd, &eq_table(unbound)), leading]);
                rest = rest.chunks(2).map(padded).map(|[even, odd]| challenge.between(even, odd)).collect();
                unbound.split_off_first();
                challenge
            });
        });
        let counts: Vec<_> = stage.iter().map(|(_, weights)| weights.len()).collect();
        let (products, total) = (vec![operands], counts.iter().sum());
        let sum = products.sum();
        writer.element(sum);
        let (gate, ends) = writer.sumcheck(products, index_bits(total));
        ends[0].into_iter().for_each(|operand| writer.element(operand));

        (claim.point, claim.value) = (point, value + sum);
        let gifts = claim.leave(depth, &gate, ends[0], &mut writer.transcript);
        let mut gifts = gifts.each_ref().map(Vec::as_slice);
        for (gates, count) in gates.iter().zip(counts).filter(|_| depth > 1) {
            let own = gifts.each_mut().map(|gifts| gifts.split_off(..count).expect("it was counted"));
            gates.add_operands(own, &mut self.sums);
        }
    }
}

/// For each `z`, the weighted sum over the rows.
fn by_bit(table: &[Gf192], row_weights: &[Gf192]) -> [Gf192; 64] {
    let rows = table.as_chunks::<64>().0.par_iter().zip(row_weights).with_min_len(64);
    let rows = rows.map(|(row, &weight)| row.map(|entry| weight * entry));
    rows.reduce(|| [Gf192::ZERO; 64], |a, b| std::array::from_fn(|z| a[z] + b[z]))
}
