//! Committing to words, and opening their bits at one point.

use proofhouse_kernels::binary::{Gf192, add_scaled, eq_table};
use proofhouse_protocol::algebra::{Number, powers};
use proofhouse_protocol::commitment::{COLUMN_VARIABLES, Codeword, Commitment, sample_point};
use proofhouse_protocol::hash::{NODE, ROW};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::opening::{conjugates, query_words, twisted_words};
use proofhouse_proving_kernels::{Code, Oracle, Passes, Query, Tags, WhirTables, Witness, WordPasses};
use rayon::prelude::*;

use super::sumcheck::scaled;
use super::writer::Writer;

/// Words whose root has been sent.
pub(super) struct Committed<'a> {
    pub words: Box<dyn WordPasses<'a> + 'a>,
    commitment: Commitment,
}

/// The code of each of a commitment's codewords.
pub(super) fn codes(commitment: Commitment) -> Vec<Code> {
    let code = |codeword: Codeword| Code {
        tags: Tags { row: ROW, node: NODE },
        height: 1 << codeword.row_variables,
        width: codeword.width(),
        log_inv_rate: codeword.log_inv_rate,
    };
    commitment.codewords().into_iter().map(code).collect()
}

/// Draws the queries, and sends their rows and paths. Returns their points.
fn answer(writer: &mut Writer, oracle: &dyn Oracle, codeword: Codeword) -> Vec<Vec<Gf192>> {
    let words = Vec::from_iter((0..query_words(codeword).div_ceil(4)).flat_map(|_| writer.squeeze()));
    let mut drawn = words.into_iter().flat_map(|word| (0..64).map(move |bit| (word >> bit & 1) as usize));
    let strata =
        codeword.batches().flat_map(|batch| (0..1 << batch).map(move |stratum| (codeword.depth() - batch, stratum)));
    let row = |(levels, stratum): (usize, usize)| {
        (levels, (0..levels).zip(&mut drawn).fold(stratum << levels, |row, (level, bit)| row | bit << level))
    };
    let (levels, rows): (Vec<_>, Vec<_>) = strata.map(row).unzip();

    for (opened, levels) in oracle.open(&rows).iter().zip(levels) {
        writer.opened(&opened.words);
        writer.opened(opened.siblings[..levels].as_flattened());
    }
    rows.into_iter().map(|row| codeword.query_point(&Number::constant(row, codeword.depth()).0)).collect()
}

impl<'a> Committed<'a> {
    /// Sends the root. The words are a multiple of 8, with zeros after them.
    pub fn new(writer: &mut Writer, passes: &'a dyn Passes, witness: &'a Witness, commitment: Commitment) -> Self {
        let words = passes.commit_words(witness, codes(commitment)[0]);
        writer.words(&words.root());
        Self { words, commitment }
    }

    /// Opens every bit of a word at this point of the words.
    pub fn open(self, writer: &mut Writer, point: &[Gf192]) {
        let (codewords, codes) = (self.commitment.codewords(), codes(self.commitment));
        let mut tables = self.switch_ring(writer, point);
        let mut oracle: Box<dyn Oracle + '_> = self.words;
        for (index, codeword) in codewords.iter().enumerate() {
            let (next, mut sample) = (codes.get(index + 1).map(|&code| tables.commit(code)), None);
            if let Some(next) = &next {
                writer.words(&next.root());
                let point = sample.insert(sample_point(writer.challenge(), codeword.row_variables));
                writer.elements(&[tables.evaluate(point)]);
            } else {
                writer.elements(&tables.values());
            }
            let queries = answer(writer, &*oracle, *codeword);

            // The verifier mixes by Horner's rule, so the earliest claim has the highest power.
            let mix = powers(writer.challenge(), 1 + sample.iter().len() + queries.len());
            let sample = sample.as_deref().map(|point| (mix[queries.len()], point));
            let queries = queries.into_iter().rev().zip(&mix).map(|(point, &factor)| Query { factor, point });
            tables.mix(mix[mix.len() - 1], sample, &Vec::from_iter(queries));

            let variables = codewords.get(index + 1).map_or(codeword.row_variables, |next| next.fold_variables);
            writer.sumcheck(|respond| tables.bind(variables, respond));
            let Some(next) = next else { break };
            oracle = next;
        }
    }

    /// Sends each bit's extension, and binds the columns. Returns the weights and the values that are left.
    ///
    /// `Φ(a·b)` is a sum of 64 products, each of a conjugate of `a` and one of `b`. So the rounds over the columns need only
    /// each column's own sums, and no table is stored until those variables are bound.
    fn switch_ring(&self, writer: &mut Writer, point: &[Gf192]) -> Box<dyn WhirTables<'a> + 'a> {
        let (backend, (rows, columns)) = (writer.backend, point.split_at(point.len() - COLUMN_VARIABLES));
        let by_column = self.words.column_sums(rows);
        let mut by_bit = [Gf192::ZERO; 64];
        by_column
            .iter()
            .zip(eq_table(columns))
            .for_each(|(sums, weight)| add_scaled(backend, &mut by_bit, weight, sums));
        writer.elements(&by_bit);

        let twisted = Vec::from_par_iter(by_column.par_iter().map(|sums| twisted_words(sums)));
        let pair = |(k, (columns, factor)): (usize, (Vec<Gf192>, Gf192))| {
            [scaled(backend, factor, &eq_table(&columns)), twisted.iter().map(|words| words[k]).collect()]
        };
        let mut pairs = Vec::from_iter(conjugates(columns).zip(powers(writer.challenge(), 64)).enumerate().map(pair));
        let bound = writer.bind(&mut pairs, COLUMN_VARIABLES);

        let images = linearized(&Vec::from_iter(pairs.iter().map(|[factor, _]| factor[0])));
        self.words.whir_tables(rows, &images, &eq_table(&bound))
    }
}

/// The map `a ↦ Σₖ coefficients[k]·a^(2ᵏ)` is linear over GF(2). Returns the image of each bit.
fn linearized(coefficients: &[Gf192]) -> [Gf192; 192] {
    let unit = |bit: usize| Gf192(std::array::from_fn(|limb| u64::from(limb == bit / 64) << (bit % 64)));
    let mut images = [Gf192::ZERO; 192];
    for (units, &coefficient) in conjugates(&Vec::from_iter((0..192).map(unit))).zip(coefficients) {
        images.iter_mut().zip(units).for_each(|(image, unit)| *image += coefficient * unit);
    }
    images
}
