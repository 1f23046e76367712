//! The sumchecks down the trees of products over the bus's messages.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_protocol::bus::{LevelClaim, parent};
use proofhouse_proving_kernels::{ChipPasses, Respond};
use rayon::prelude::*;

use super::Writer;
use super::products::{PAIRS_PER_TASK, add_both, padded};

/// Each flow's nodes at one height. Those past a flow's end are zero.
pub(super) type Level = Vec<Vec<Gf192>>;

/// Sends the roots of trees of this height, and returns the claim on their leaves.
pub(super) fn prove(passes: &mut dyn ChipPasses, height: usize, writer: &mut Writer) -> LevelClaim {
    let roots = passes.roots();
    roots.iter().for_each(|&root| writer.element(root));

    let mut claim = LevelClaim::at_roots(&roots, &mut writer.transcript);
    for _ in 0..height {
        let mut children = [Gf192::ZERO; 2];
        let (bound, _) =
            writer.eq_sumcheck(claim.value, &[&claim.nodes[..], &claim.interactions].concat(), |respond| {
                let by_flow = passes.level_rounds(&eq_table(&claim.interactions), &claim.nodes, respond);
                children = rounds(&vec![by_flow.concat()], &[Gf192::ONE], &claim.interactions, respond)[0];
            });
        children.into_iter().for_each(|child| writer.element(child));
        claim = claim.below(&bound, children, &mut writer.transcript);
    }
    claim
}

/// The rounds for `Σ_table weight·Σᵢ eq(point, i)·parent(table[2i], table[2i + 1])`. Returns each table's last two entries.
pub(super) fn rounds(tables: &Level, weights: &[Gf192], point: &[Gf192], respond: Respond<'_>) -> Vec<[Gf192; 2]> {
    let mut folded = None;
    for variable in 0..point.len() {
        let (tables, eq) = (folded.as_ref().unwrap_or(tables), eq_table(&point[variable + 1..]));
        let share = |(table, &weight): (&Vec<Gf192>, &Gf192)| {
            let terms = table.par_chunks(4).map(padded).zip(&eq).with_min_len(PAIRS_PER_TASK);
            let terms = terms.map(|([a, b, c, d], &eq)| [eq * parent(c, d), eq * (a + c) * (b + d)]);
            terms.reduce(|| [Gf192::ZERO; 2], add_both).map(|sum| weight * sum)
        };
        let challenge = respond(tables.par_iter().zip(weights).map(share).reduce(|| [Gf192::ZERO; 2], add_both));
        let fold = |table: &Vec<Gf192>| {
            let pairs = table.par_chunks(4).with_min_len(PAIRS_PER_TASK).map(padded);
            pairs
                .map(|[a, b, c, d]| [challenge.between(a, c), challenge.between(b, d)])
                .collect::<Vec<_>>()
                .into_flattened()
        };
        folded = Some(tables.par_iter().map(fold).collect());
    }
    folded.as_ref().unwrap_or(tables).iter().map(|table| padded(table)).collect()
}
