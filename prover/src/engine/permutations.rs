//! The messages that tie a leaf's rows to its chips.

use proofhouse_kernels::binary::{Gf192, Wire, add_scaled, dot, eq_table};
use proofhouse_protocol::algebra::{Tensor, eq};
use proofhouse_protocol::chips::{Output, Permutation};
use proofhouse_protocol::dimensions::BIT_VARIABLES;
use proofhouse_protocol::leaf::RowRegion;
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::layers::LayerClaim;
use proofhouse_protocol::verify::permutations::{OutputPoint, input_rows};
use proofhouse_proving_kernels::{BlockSums, ChipPasses, StatePasses, eq_weights};

use super::bus::Leaves;
use super::layers::{self, Layer};
use super::sumcheck::{Table, accumulate, scaled};
use super::watch::{Interrupted, Watch};
use super::words::LeafWords;
use super::writer::Writer;

/// A claim on the chips' wires.
pub(super) struct WireClaim {
    /// Its weights on the rows of the chips' matrix.
    pub rows: Vec<Tensor<Gf192>>,
    /// Each instance's weighted sum of those rows.
    pub sums: Table,
    /// The point of the instances at which the sums are claimed.
    pub point: Vec<Gf192>,
}

/// Returns the claim, without the weights of the leaves, and those leaves' factor.
pub(super) fn prove(
    writer: &mut Writer,
    words: &LeafWords<'_>,
    chips: &mut dyn ChipPasses,
    leaves: Leaves,
    watch: Watch<'_>,
) -> Result<(WireClaim, Gf192), Interrupted> {
    let (backend, circuit, mut sums) = (words.backend, words.circuit, leaves.sums);
    let point = OutputPoint::draw(circuit, writer);
    let (by_instance, by_permutation) =
        (eq_weights(backend, &leaves.instances, sums.len().next_power_of_two()), eq_table(&point.permutations));
    let mut outputs = Table::new();
    for (region, _) in words.row_regions() {
        let lanes = &point.lane_weights(region.output)[region.output.lanes()];
        let own = weigh(
            (words, chips),
            region,
            |permutation| &permutation.output_wires,
            [&point.bits, lanes, &by_permutation[region.first..]],
        );
        accumulate(backend, &mut outputs, Gf192::ONE, &own);
    }
    writer.elements(&[dot(backend, &by_instance, &outputs)]);

    let mut states = chips.permute(&words.row_inputs(), words.live_rows());
    let (lanes, rows) = prove_outputs(writer, words, &*states, &point, &leaves.instances);
    let layer = Layer { lanes, bits: point.bits.clone(), columns: states.columns(&rows), rows };
    let inputs = layers::prove(writer, &mut *states, layer, [24, words.live_rows()], watch)?;
    drop(states);

    let [for_outputs, for_inputs] = [writer.challenge(), writer.challenge()];
    accumulate(backend, &mut sums, for_outputs, &outputs);
    // The sums are zero wherever a high variable is set, so those weights are left out until the low ones are bound.
    let (low, high) = leaves.instances.split_at(by_instance.len().ilog2() as usize);
    let mut pairs = vec![[by_instance, sums]];
    pairs.extend(input_pairs(words, chips, &inputs, for_inputs));
    let unbound = Vec::from_iter(pairs.iter().map(|[_, values]| values.clone()));
    let mut instances = writer.bind(&mut pairs, low.len());
    pairs[0][0] = scaled(backend, eq(low, &instances), &eq_table(high));
    instances.extend(writer.bind(&mut pairs, high.len()));

    let (for_leaves, mut sums) = (eq(&leaves.instances, &instances), Table::new());
    pairs.iter().zip(unbound).for_each(|([weight, _], values)| accumulate(backend, &mut sums, weight[0], &values));
    let mut rows = vec![point.rows(circuit, for_leaves * for_outputs)];
    let regions = words.row_regions().zip(&pairs[1..]);
    rows.extend(regions.map(|((region, _), [weight, _])| input_rows(circuit, region, &inputs, weight[0])));
    Ok((WireClaim { rows, sums, point: instances }, for_leaves))
}

/// Each instance's sum of some wires of a region's permutations, at a point of a lane's bits and with these weights.
fn weigh(
    (words, chips): (&LeafWords<'_>, &dyn ChipPasses),
    region: &RowRegion,
    wires: impl Fn(&Permutation) -> &Vec<Wire>,
    [bits, lanes, permutations]: [&[Gf192]; 3],
) -> Table {
    let (chip, bits) = (words.circuit.members[region.member].chip, eq_table(bits));
    let weights = Vec::from_iter(lanes.iter().flat_map(|&lane| scaled(words.backend, lane, &bits)));
    let lists = region.permutations.iter().map(|&own| wires(&chip.permutations[own]).clone()).collect();
    chips.weigh_together(words.chip_index(region.member), &lists, &weights, permutations)
}

/// The sumcheck over the rows, with a product for each kind of output. Returns each lane's weight, and the point.
///
/// A row's selector is a factor for its block of 64 rows, times one for its place there. So no table has an entry for each row.
fn prove_outputs(
    writer: &mut Writer,
    words: &LeafWords<'_>,
    states: &dyn StatePasses,
    point: &OutputPoint<Gf192>,
    instances: &[Gf192],
) -> ([Gf192; 25], Vec<Gf192>) {
    let (backend, (places, groups)) = (words.backend, instances.split_at(BIT_VARIABLES));
    let (by_group, by_permutation, bits) = (eq_table(groups), eq_table(&point.permutations), eq_table(&point.bits));
    let kind = |output: Output| {
        let mut regions = words.row_regions().filter(|(region, _)| region.output == output).peekable();
        regions.peek()?;
        let mut selector = vec![Gf192::ZERO; words.live_rows() / 64];
        for (region, rows) in regions {
            let own = &by_permutation[region.first..][..1 << region.variables];
            for (blocks, &group) in selector[rows.start / 64..rows.end / 64].chunks_mut(own.len()).zip(&by_group) {
                add_scaled(backend, blocks, group, own);
            }
        }
        Some((point.lane_weights(output), selector))
    };
    let kinds = Vec::from_iter(Output::ALL.into_iter().filter_map(kind));

    let mut by_place = vec![Gf192::ZERO; 64];
    for (lanes, selector) in &kinds {
        let of_zero = point.image_of_zero(lanes) * selector.iter().copied().sum();
        let sums = states.weigh_rows(lanes, &bits, BlockSums::ByPlace(selector));
        by_place.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum + of_zero);
    }
    let mut pair = [[eq_table(places), by_place]];
    let places = writer.bind(&mut pair, BIT_VARIABLES);

    let (variables, by_place) = (words.shape.row_group_variables, eq_table(&places));
    let mut pairs = Vec::from_iter(kinds.iter().map(|(lanes, selector)| {
        let (mut values, of_zero) =
            (states.weigh_rows(lanes, &bits, BlockSums::ByBlock(&by_place)), point.image_of_zero(lanes));
        values.resize(1 << variables, Gf192::ZERO);
        values.iter_mut().for_each(|value| *value += of_zero);
        [scaled(backend, pair[0][0][0], selector), values]
    }));
    let (blocks, mut weights) = (writer.bind(&mut pairs, variables), [Gf192::ZERO; 25]);
    kinds
        .iter()
        .zip(pairs)
        .for_each(|((lanes, _), [selector, _])| add_scaled(backend, &mut weights, selector[0], lanes));
    (weights, [places, blocks].concat())
}

/// For each region: each instance's weight under the claim on the rows' inputs, and its weighted sum of input wires.
fn input_pairs(
    words: &LeafWords<'_>,
    chips: &dyn ChipPasses,
    inputs: &LayerClaim<Gf192>,
    factor: Gf192,
) -> Vec<[Table; 2]> {
    let (in_group, groups) = inputs.rows.split_at(BIT_VARIABLES);
    let in_group = scaled(words.backend, factor, &eq_table(in_group));
    let pair = |(region, rows): (&RowRegion, std::ops::Range<usize>)| {
        let (within, across) = groups.split_at(region.variables);
        let [first, end] = [rows.start, rows.end].map(|row| row >> (BIT_VARIABLES + region.variables));
        let mut weights = vec![Gf192::ZERO; 64 * (end - first)];
        for (weights, &group) in weights.chunks_mut(64).zip(&eq_weights(words.backend, across, end)[first..]) {
            add_scaled(words.backend, weights, group, &in_group);
        }
        [
            weights,
            weigh(
                (words, chips),
                region,
                |permutation| &permutation.input_wires,
                [&inputs.bits, &inputs.lanes, &eq_table(within)],
            ),
        ]
    };
    words.row_regions().map(pair).collect()
}
