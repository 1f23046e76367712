//! Every proving pass, with its arguments. A pass's sentence says what one of its threads does.
//!
//! Most are written once, in `passes/`. Those that need tensor cores or shared memory are in `cuda/proofs/` and `wgsl/proofs/`.

use super::arguments::Launching::{Bounded, CudaOnly, Phased, Plain};
use super::arguments::{Argument, Entry, Offset, PassArguments, Sent, Structure, declare};

declare! {
    /// Records of `width` words, stored as a struct of arrays: plane `i` holds word `i` of every record.
    Planes, { start: Offset, stride: usize, width: usize }
    /// Field elements, where each starts `step` words after the last, and its own words are `stride` apart.
    Elements, { start: Offset, step: usize, stride: usize }
    /// `eq(point, ·)`, as the count of an index's bits and a spare word, and then a table for each few of those bits.
    Eq, { start: Sent }

    /// Zeroes four words.
    Clear for clear as Plain, { start: Offset }
    /// Zeroes a word of the output.
    ClearOutput for clear_output as Plain, { first: usize }
    /// Moves a word of one of `count` records into its plane.
    StoreRecords for store_records as Plain, { planes: Planes, first: usize, count: usize, records: Sent }
    /// Moves a word of a record from its plane to the output.
    FetchRecords for fetch_records as Plain, { planes: Planes, first: usize, to: usize }
    /// Moves the word at one of these offsets to the output.
    FetchWords for fetch_words as Plain, { offsets: Sent }
    /// Outputs the sum of a word of each of `count` records. A record has a word for each thread.
    FetchSum for fetch_sum as Plain, { records: Offset, count: usize, to: usize }
    /// Adds a word of each record of `count` lists to that of the sums. A list is its start, its records and their length.
    AddUp for add_up as Plain, { lists: Sent, count: usize, sums: Offset }

    /// Applies the last rounds of Keccak-f to a row.
    PermuteStates for permute_states as Plain, { states: Planes, rounds: usize }
    /// Undoes ι and χ in the low or the high words of five lanes.
    UndoChi for undo_chi as Plain, { states: Planes, round: usize }
    /// Undoes π, ρ and θ in a row.
    UndoLinear for undo_linear as Plain, { states: Planes }

    /// Transposes 32 rows of one word, so that a word holds one bit of each.
    Slice for slice as Plain, { weights: Planes, records: Planes, sliced: Offset }
    /// Sliced rows, the columns of points to sum them at, and where each share's sums go.
    ColumnSums, { sliced: Offset, planes: usize, blocks: usize, lanes: usize, columns: Sent, shares: Offset }
    /// Does a quarter of the sums of one column of a lane's bits, over a share of the rows.
    WeighBits for weigh_bits as Bounded("RESIDENT(2)"), { sums: ColumnSums }
    /// Likewise on the grid, for the product of the next two lanes.
    WeighGrid for weigh_grid as Plain, { sums: ColumnSums }
    /// Makes an element of one point's sum in one lane, from its shares, times the lane's factor.
    Collect for collect as Plain, {
        shares: Offset, share_count: usize, share_words: usize,
        columns: usize, points: usize, slots: Sent, factors: Sent, elements: Offset,
    }

    /// Makes an entry of the table, which starts with the weight of index `first`.
    TabulateEq for tabulate_eq as Plain, { table: Elements, first: usize, eq: Eq }
    /// Makes an entry of one table: a weighted sum of the bits of some words of a record. Each such term has its plane and
    /// its lookup tables.
    MakeTables for make_tables as Plain, { tables: Planes, records: Planes, first_terms: Sent, planes: Sent, sums: Sent }
    /// Makes a row's entry of every table. Each is a linear form in the state's lanes.
    MakeForms for make_forms as CudaOnly("BOUND_BY_MEMORY"), {
        tables: Planes, states: Planes, lane_sums: Sent, counts: Sent, parts: Sent,
    }
    /// Tables, the weights that fold them, and where the folded ones go. A cell's first entry has no weight listed.
    Source, { tables: Planes, entries: usize, weights: Sent, folded: Planes }
    /// Binds the lowest variables in one cell of one table.
    Fold for fold as Plain, { source: Source, variables: usize }
    /// Adds one pair's share of a round to the output, over one strand of the tables. With `folds`, it first makes that pair.
    SumRound for sum_round as Bounded("BOUND_BY_MEMORY"), { source: Source, folds: bool, pairs: usize, strands: usize, eq: Eq }
    /// Adds one cell's share of one point of a grid over the lowest variables to the output, over one strand of the tables.
    SumGrid for sum_grid as Plain, { source: Source, variables: usize, point_threads: usize, strands: usize, eq: Eq }

    /// Committed words, in columns of `2^row_bits`.
    Committed, { planes: Planes, row_bits: usize }
    /// `count` sums, each `Σ_term weights[term]·item(first + sum·sum_stride + term·term_stride)`, in shares of `share` terms.
    Sums, {
        count: usize, terms: usize, first: usize, sum_stride: usize, term_stride: usize,
        weights: Sent, share: usize, shares: Elements,
    }
    /// Makes one share of one sum of words, whose bits are weighed by the lookup tables.
    WeighWords for weigh_words as Plain, { words: Committed, lane_sums: Sent, sums: Sums }
    /// Makes one share of one sum of elements.
    WeighElements for weigh_elements as Plain, { elements: Elements, sums: Sums }

    /// Makes a value: the weighted sum of a row's words.
    FoldColumns for fold_columns as Plain, { words: Planes, columns: usize, weights: Sent, tables: Planes }
    /// Copies a value to its row and its three columns of a message.
    SpreadValues for spread_values as Plain, { tables: Planes, message: Planes }
    /// Adds a value, times its weight in `eq`, to the first sum of a round.
    Evaluate for evaluate as Plain, { tables: Planes, entries: usize, eq: Eq }
    /// For each of `count` queries, a table for the low bits of an index and one for the high bits.
    Queries, { tables: Planes, count: usize, low_bits: usize, high_bits: usize }
    /// Makes an entry of those. Each query has the two tables' factors, and then a lane for each coordinate.
    TabulateQueries for tabulate_queries as Plain, { queries: Queries, points: Sent }
    /// Scales a weight, and adds those of the sample and the queries.
    MixWeights for mix_weights as Plain, { tables: Planes, factor: Sent, sample: Eq, queries: Queries }
    /// Adds one pair's share of a round of the two tables' product to the output. With `folds`, it first makes that pair.
    ProductRound for product_round as Plain, { source: Source, folds: bool, pairs: usize }

    /// Does up to three stages of the transform, down to `lowest`, on one set of the rows that they join, in three columns.
    Butterflies for butterflies as Plain, {
        source: Planes, source_mask: usize, codeword: Planes, sets: usize, lowest: usize, stages: usize, factors: Sent,
    }
    /// Hashes a row of `width` words, which are zero past those that are stored.
    HashRows for hash_rows as Plain, { rows: Planes, row_stride: usize, width: usize, tag: Sent, hashes: Offset }
    /// Hashes a node of each of a tree's last levels, which one workgroup has to itself. `nodes` are the level below them.
    HashTop for hash_top as Phased, { nodes: Offset, tag: Sent, phases: usize }

    /// Ends a record with the next elements of the chain that it starts with. `block` is a padded step from zero.
    WalkRecords for walk_records as Plain, { records: Planes, first_plane: usize, block: Sent }
    /// Sets one of the `inputs` wires, the two constants among them, in 32 instances. Only `count` instances have a record.
    ReadRecords for read_records as Plain, { wires: Planes, inputs: usize, records: Planes, count: usize }
    /// One region of a chip's committed words, which has `count` of them for each group of instances.
    Region, { words: Committed, first_word: usize, count: usize, groups: usize }
    /// Sets one of a region's words from its wire. Those past the `listed` ones stay as they are.
    WriteWords for write_words as Plain, { region: Region, wires: Planes, list: Offset, listed: usize }
    /// Sets one of a region's wires, in one group of instances.
    ReadInputs for read_inputs as Plain, { region: Region, wires: Planes, first_wire: usize }
    /// Does some of a level's gates in 128 instances. A workgroup has a sheet of instances to itself.
    RunLevel for run_level as Phased, { wires: Planes, gates: Offset, starts: Offset, phases: usize }
    /// Terms that each have a weight, and `arity` wires to multiply: one or two.
    Terms, { wires: Offset, arity: usize, weights: Offset }
    /// Makes one weight: that of its place in a list of so many terms, times its list's factor.
    ScaleWeights for scale_weights as Plain, { weights: Sent, terms: usize, factors: Sent, products: Offset }
    /// Makes the sum of one run of terms in eight instances. A run is its first term, its first weight and its length.
    WeighWires for weigh_wires as Plain, { wires: Planes, octets: usize, terms: Terms, runs: Sent, sums: Offset }
    /// Sets 32 bits of a row's state from one of `count` lists of wires.
    SetStates for set_states as Plain, { states: Planes, first_row: usize, rows: usize, wires: Planes, lists: Sent, count: usize }
    /// One chip's ANDs in a stage. Each has two operands and a weight.
    Ands, { wires: Planes, groups: usize, count: usize, operands: Offset, weights: Offset }
    /// Makes a weighted row of the grid's input, from one AND in one group. The operands are lanes 1 and 2.
    GatherOperands for gather_operands as Plain, { ands: Ands, by_group: Planes, records: Planes, weights: Planes, first: usize }
    /// Makes one group's entry of an AND's two tables. The left one carries the AND's weight.
    TabulateOperands for tabulate_operands as Plain, { ands: Ands, lane_sums: Sent, tables: Planes }
}
