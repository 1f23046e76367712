//! The sumchecks down the tree of products over the bus's messages.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::bus::{MessageWeights, parent};
use proofhouse_proving_kernels::{ChipPasses, EqTerm, entry, eq_rounds};
use rayon::prelude::*;

use super::programs::messages_of;
use super::sumcheck::{Table, accumulate};
use super::words::LeafWords;
use super::writer::Writer;

/// The claim on the tree's leaves.
pub(super) struct Leaves {
    pub instances: Vec<Gf192>,
    pub interactions: Vec<Gf192>,
    /// Each instance's leaves, at that point of the interactions.
    pub sums: Table,
}

pub(super) fn prove(
    writer: &mut Writer,
    words: &LeafWords<'_>,
    chips: &dyn ChipPasses,
    weights: &MessageWeights<Gf192>,
) -> Leaves {
    let (backend, top_variables) = (writer.backend, words.circuit.interaction_variables());
    // The lower levels have a table for each interaction that occurs, and the upper ones have one over all interactions.
    let (numbers, leaves) = leaves(words, chips, weights);
    let mut lower = vec![leaves];
    for height in 0..words.shape.instance_variables() {
        lower.push(lower[height].par_iter().map(|nodes| parents(nodes)).collect());
    }
    let spread = |each: &dyn Fn(usize) -> Gf192| {
        let mut table = vec![Gf192::ZERO; 1 << top_variables];
        numbers.iter().enumerate().for_each(|(index, &number)| table[number] = each(index));
        table
    };
    let roots = lower.pop().expect("each interaction has a root");
    let upper = std::iter::successors(Some(spread(&|index| roots[index][0])), |nodes| {
        (nodes.len() > 2).then(|| parents(nodes))
    });

    let mut claim = (Vec::new(), Gf192::ZERO);
    for nodes in Vec::from_iter(upper).iter().rev() {
        let mut top = [children(Gf192::ONE, nodes)];
        let (point, _) =
            writer.eq_sumcheck(claim.1, &claim.0, |respond| eq_rounds(backend, &mut top, &claim.0, respond));
        claim = descend(writer, &point, &top[0]);
    }
    let mut leaves = Vec::new();
    while let Some(level) = lower.pop() {
        let (nodes, interactions) = claim.0.split_at(claim.0.len() - top_variables);
        let by_number = eq_table(interactions);
        let mut terms =
            Vec::from_iter(numbers.iter().zip(&level).map(|(&number, nodes)| children(by_number[number], nodes)));
        let mut top = [children(Gf192::ONE, &[])];
        let (point, _) = writer.eq_sumcheck(claim.1, &claim.0, |respond| {
            eq_rounds(backend, &mut terms, nodes, respond);
            top[0].tables = [0, 1, 2].map(|table| spread(&|index| entry(&terms[index].tables[table], 0)));
            eq_rounds(backend, &mut top, interactions, respond);
        });
        (claim, leaves) = (descend(writer, &point, &top[0]), level);
    }

    let (instances, interactions) = claim.0.split_at(words.shape.instance_variables());
    let (by_number, mut sums) = (eq_table(interactions), Table::new());
    numbers.iter().zip(leaves).for_each(|(&number, leaves)| accumulate(backend, &mut sums, by_number[number], &leaves));
    Leaves { instances: instances.to_vec(), interactions: interactions.to_vec(), sums }
}

/// The number of each interaction that occurs, and its leaf in each instance.
fn leaves(words: &LeafWords<'_>, chips: &dyn ChipPasses, weights: &MessageWeights<Gf192>) -> (Vec<usize>, Vec<Table>) {
    let bits = eq_table(&weights.words)
        .into_iter()
        .flat_map(|word| std::iter::successors(Some(word), |bit| Some(bit.times_x())).take(64));
    let bit_weights = Vec::from_iter([weights.presence; 8].into_iter().chain(bits));
    let numbers = words.present().flat_map(|(_, member)| member.interactions.iter().copied());
    let lists = Vec::from_iter(words.present().map(|(_, member)| messages_of(member.kind)));
    (numbers.collect(), chips.weigh_each(&lists, &bit_weights))
}

fn parents(nodes: &[Gf192]) -> Table {
    nodes.chunks(2).map(|pair| parent(pair[0], entry(pair, 1))).collect()
}

/// The parents' formula, over the left and the right children among these nodes.
fn children(weight: Gf192, nodes: &[Gf192]) -> EqTerm {
    let (pairs, last) = nodes.as_chunks();
    let table = |each: fn(&[Gf192; 2]) -> Gf192| {
        Table::from_iter(pairs.iter().map(each).chain(last.iter().map(|&left| each(&[left, Gf192::ZERO]))))
    };
    EqTerm { weight, tables: [table(|pair| pair[0]), table(|pair| pair[1]), table(|pair| pair[0] + pair[1])] }
}

/// Sends both children at a point, and returns the claim on their level.
fn descend(writer: &mut Writer, point: &[Gf192], folded: &EqTerm) -> (Vec<Gf192>, Gf192) {
    let [left, right] = [0, 1].map(|side| folded.tables[side][0]);
    writer.elements(&[left, right]);
    let side = writer.challenge();
    ([&[side], point].concat(), side.between(left, right))
}
