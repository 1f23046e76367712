//! Committing to words, and opening their bits at one point.

use proofhouse_kernels::binary::{Gf192, add_scaled, dot, eq_table};
use proofhouse_protocol::algebra::{Number, powers};
use proofhouse_protocol::commitment::{COLUMN_VARIABLES, Codeword, Commitment, sample_point};
use proofhouse_protocol::hash::{NODE, ROW};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_protocol::verify::opening::{conjugates, query_words, twisted_words};
use proofhouse_proving_kernels::{Code, Oracle, Passes, QueryWeights, Tags, WordPasses, add_queries, eq_weights};
use rayon::prelude::*;

use super::sumcheck::{Table, scaled};
use super::writer::Writer;

/// Words whose root has been sent.
pub(super) struct Committed<'a> {
    passes: &'a dyn Passes,
    pub words: Box<dyn WordPasses + 'a>,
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
    pub fn new(writer: &mut Writer, passes: &'a dyn Passes, words: &'a [u64], commitment: Commitment) -> Self {
        let words = passes.commit_words(words, codes(commitment)[0]);
        writer.words(&words.root());
        Self { passes, words, commitment }
    }

    /// Opens every bit of a word at this point of the words.
    pub fn open(self, writer: &mut Writer, point: &[Gf192]) {
        let (backend, codewords, codes) = (writer.backend, self.commitment.codewords(), codes(self.commitment));
        let mut pair = self.switch_ring(writer, point);
        let mut oracle: Box<dyn Oracle + '_> = self.words;
        for (index, codeword) in codewords.iter().enumerate() {
            let ([weights, values], mut sample) = (&mut pair, None);
            let next = codes.get(index + 1).map(|&code| self.passes.commit_table(values, code));
            if let Some(next) = &next {
                writer.words(&next.root());
                let point = sample_point(writer.challenge(), codeword.row_variables);
                let sample = sample.insert(eq_weights(backend, &point, values.len()));
                writer.elements(&[dot(backend, sample, values)]);
            } else {
                writer.elements(values);
            }
            let queries = answer(writer, &*oracle, *codeword);

            // The verifier mixes by Horner's rule, so the earliest claim has the highest power.
            let mut mix = powers(writer.challenge(), 1 + sample.iter().len() + queries.len());
            *weights = scaled(backend, mix.pop().expect("there is a power for each claim"), weights);
            sample.iter().for_each(|sample| add_scaled(backend, weights, mix[queries.len()], sample));
            let queries = queries.par_iter().rev().zip(mix).map(|(point, factor)| QueryWeights::new(factor, point));
            add_queries(backend, weights, &Vec::from_par_iter(queries));

            let variables = codewords.get(index + 1).map_or(codeword.row_variables, |next| next.fold_variables);
            writer.bind(std::slice::from_mut(&mut pair), variables);
            let Some(next) = next else { break };
            oracle = next;
        }
    }

    /// Sends each bit's extension, and binds the columns. Returns the weights and the values that are left.
    ///
    /// `Φ(a·b)` is a sum of 64 products, each of a conjugate of `a` and one of `b`. So the rounds over the columns need only
    /// each column's own sums, and no table is stored until those variables are bound.
    fn switch_ring(&self, writer: &mut Writer, point: &[Gf192]) -> [Table; 2] {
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

        let mut weights = eq_weights(backend, rows, 1 << rows.len());
        apply_linearized(&Vec::from_iter(pairs.iter().map(|[factor, _]| factor[0])), &mut weights);
        [weights, self.words.fold_columns(&eq_table(&bound))]
    }
}

/// Takes each entry `a` to `Σₖ coefficients[k]·a^(2ᵏ)`. That is linear over GF(2), so a table for each byte gives it.
fn apply_linearized(coefficients: &[Gf192], entries: &mut [Gf192]) {
    let units = Vec::from_iter(
        (0..192).map(|bit| Gf192(std::array::from_fn(|limb| u64::from(limb == bit / 64) << (bit % 64)))),
    );
    let mut images = [Gf192::ZERO; 192];
    for (units, &coefficient) in conjugates(&units).zip(coefficients) {
        images.iter_mut().zip(units).for_each(|(image, unit)| *image += coefficient * unit);
    }
    let mut by_byte = vec![[Gf192::ZERO; 256]; 24];
    for (table, images) in by_byte.iter_mut().zip(images.chunks(8)) {
        (1..256_usize).for_each(|byte| table[byte] = table[byte & (byte - 1)] + images[byte.trailing_zeros() as usize]);
    }
    entries.par_iter_mut().with_min_len(1 << 12).for_each(|entry| {
        *entry = by_byte.iter().zip(entry.to_bytes()).map(|(table, byte)| table[usize::from(byte)]).sum();
    });
}
