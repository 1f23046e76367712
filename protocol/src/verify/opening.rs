//! The opening: a ring switch from a claim about bits to one about words, and then WHIR.
//!
//! `Φ(a) = Σₖ ρᵏ·a^(2ᵏ)`, for `k` below 64, is linear over GF(2). So from each bit's extension `sᵢ` at a point `r` of the words
//! the verifier can compute `Σ_w Φ(eq(r, w))·word(w) = Σᵢ xⁱ·Φ(sᵢ)`, and that sum is what WHIR proves.

use proofhouse_kernels::binary::Gf192;

use super::Reader;
use crate::Failure;
use crate::algebra::{Field, eq, evaluate, horner};
use crate::commitment::{COLUMN_VARIABLES, Codeword, Commitment, sample_point};
use crate::evaluator::{Evaluator, element_of};
use crate::hash::{Hash, NODE, ROW};
use crate::transcript::Challenger;

/// The claims that one round of WHIR adds to the sum, each with a power of `mix`.
struct Round<F> {
    mix: F,
    variables: usize,
    /// The sample's, if there is one, and each query's.
    points: Vec<Vec<F>>,
}

/// Checks that the committed bits have this `value` at the point that is `bits` within a word and `words` across them.
pub fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    commitment: Commitment,
    mut root: Hash<E::Word>,
    [bits, words]: [&[E::Element]; 2],
    value: E::Element,
) -> Result<(), Failure> {
    let by_bit = reader.elements(64)?;
    reader.require_equal(evaluate(&by_bit, bits), value, Failure::RingSwitch)?;
    let switch = reader.challenge();
    let mut fold = reader.sumcheck(horner(twisted_words(&by_bit).into_iter().rev(), switch), COLUMN_VARIABLES, 2)?;

    let (codewords, columns) = (commitment.codewords(), fold.point.clone());
    let (mut rounds, mut rows, mut last_table) = (Vec::new(), Vec::new(), Vec::new());
    for (index, &codeword) in codewords.iter().enumerate() {
        let (variables, next, opened_root) = (codeword.row_variables, codewords.get(index + 1), root);
        let (mut values, mut points) = (vec![fold.value], Vec::new());
        if next.is_some() {
            root = reader.hash()?;
            points.push(sample_point(reader.challenge(), variables));
            values.push(reader.element()?);
        } else {
            last_table = reader.elements(1 << variables)?;
        }
        for (point, row) in query(reader, codeword, opened_root)? {
            points.push(point);
            values.push(evaluate(&row, &fold.point));
        }
        let mix = reader.challenge();
        fold = reader.sumcheck(horner(values, mix), next.map_or(variables, |next| next.fold_variables), 2)?;
        rows.extend(&fold.point);
        rounds.push(Round { mix, variables, points });
    }

    let switched = switched_weight(words, &[&rows[..], &columns].concat(), switch);
    let weight = rounds.iter().fold(switched, |before, Round { mix, variables, points }| {
        horner([before].into_iter().chain(points.iter().map(|point| eq(point, &rows[rows.len() - variables..]))), *mix)
    });
    reader.require_equal(weight * evaluate(&last_table, &fold.point), fold.value, Failure::Opening)
}

/// For each `k`, `Σᵢ xⁱ·by_bit[i]^(2ᵏ)`. That is `(Σᵢ rⁱ·by_bit[i])^(2ᵏ)`, where `r` is the constant whose `2ᵏ`-th power is `x`.
pub fn twisted_words<F: Field>(by_bit: &[F]) -> Vec<F> {
    // Squaring 64 times changes nothing in GF(2⁶⁴).
    let roots = Vec::from_iter(conjugates(&[Gf192::from(2)]));
    let word = |k: usize| {
        let sum = horner(by_bit.iter().rev().copied(), roots[(64 - k) % 64][0].into());
        (0..k).fold(sum, |power, _| power * power)
    };
    (0..64).map(word).collect()
}

/// The extension of `Φ(eq(point, ·))` at `at`.
fn switched_weight<F: Field>(point: &[F], at: &[F], switch: F) -> F {
    horner(Vec::from_iter(conjugates(point).map(|point| eq(&point, at))).into_iter().rev(), switch)
}

/// The elements to the power `2ᵏ`, for each `k` below 64.
pub fn conjugates<F: Field>(elements: &[F]) -> impl Iterator<Item = Vec<F>> {
    (0..64).scan(elements.to_vec(), |elements, k| {
        if k > 0 {
            elements.iter_mut().for_each(|element| *element = *element * *element);
        }
        Some(elements.clone())
    })
}

type Query<F> = (Vec<F>, Vec<F>);

/// Draws a codeword's queries, and checks their paths. Returns each one's point and row.
///
/// A path climbs only to the top of its stratum. A batch has every stratum, so the tree above them is hashed once.
fn query<E: Evaluator>(
    reader: &mut Reader<E>,
    codeword: Codeword,
    root: Hash<E::Word>,
) -> Result<Vec<Query<E::Element>>, Failure> {
    let (mut queries, mut drawn) = (Vec::new(), draw_bits(reader, codeword)?.into_iter());
    let evaluator = &mut reader.evaluator;
    for batch in codeword.batches() {
        let mut level = Vec::new();
        for stratum in 0..1_u64 << batch {
            let mut place = Vec::from_iter(drawn.by_ref().take(codeword.depth() - batch));
            let row = (0..codeword.width()).map(|_| evaluator.read()).collect::<Result<Vec<_>, _>>()?;
            let mut node = evaluator.hash_words(ROW, &row);
            for &bit in &place {
                let sibling = [evaluator.read()?, evaluator.read()?, evaluator.read()?, evaluator.read()?];
                let children = evaluator.swap_if(bit, [node, sibling]);
                node = evaluator.hash_words(NODE, children.as_flattened());
            }
            level.push(node);
            place.extend((0..batch).map(|bit| E::Word::from(stratum >> bit & 1)));
            let point = codeword.query_point(&Vec::from_iter(place.into_iter().map(Into::into)));
            queries.push((point, row.chunks(codeword.limbs).map(element_of).collect()));
        }
        while level.len() > 1 {
            level = level.chunks(2).map(|children| evaluator.hash_words(NODE, children.as_flattened())).collect();
        }
        for (found, expected) in level[0].chunks(3).zip(root.chunks(3)) {
            evaluator.require_equal(element_of(found), element_of(expected), Failure::Path)?;
        }
    }
    Ok(queries)
}

/// The words that a codeword's queries are drawn from.
pub fn query_words(codeword: Codeword) -> usize {
    codeword.batches().map(|batch| (codeword.depth() - batch) << batch).sum::<usize>().div_ceil(64)
}

fn draw_bits<E: Evaluator>(reader: &mut Reader<E>, codeword: Codeword) -> Result<Vec<E::Word>, Failure> {
    let count = query_words(codeword);
    let words = Vec::from_iter((0..count.div_ceil(4)).flat_map(|_| reader.squeeze()).take(count));
    let bits = words.into_iter().map(|word| reader.evaluator.bits(word, 64));
    Ok(bits.collect::<Result<Vec<_>, _>>()?.concat())
}
