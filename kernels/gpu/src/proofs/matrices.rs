//! Matrices of field elements, and sumchecks over their rows. Unlike [tables](super::tables), they are wide and may
//! differ in height.

use std::ops::Range;

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::Respond;

use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, FORM_LINEAR, LINE, Planes, ScratchAllocator, WARP};
use super::rounds::{RoundInput, splits};
use super::segment::Segment;

/// The most columns that one thread multiplies.
const MAX_COLUMNS_PER_THREAD: usize = 16;

/// A matrix in row-major order. Entries past the last read as zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub planes: Planes,
    pub entries: usize,
}

/// A part of a sum over rows.
pub(super) struct Summand {
    /// A row has a left factor for each term, and then a right one; or, if the form is linear, one entry.
    pub matrix: Matrix,
    /// The range of terms that give the columns' weights.
    pub terms: Range<usize>,
    pub form: usize,
}

/// The most scratch words that the rounds need, beyond the matrices themselves. `entries` and `width` are totals over
/// all summands.
pub(super) fn words(entries: usize, width: usize, summands: usize) -> usize {
    // Two folds, each perhaps of an odd count of rows.
    ELEMENT * (entries + 4 * width + 4 * LINE * summands)
}

impl Matrix {
    pub fn new(entries: usize, free: &mut ScratchAllocator) -> Self {
        Self { planes: free.planes(ELEMENT, entries), entries }
    }

    /// Allocates a matrix with half as many rows of this width, rounded up.
    pub fn halved(self, width: usize, free: &mut ScratchAllocator) -> Self {
        Self::new(self.entries.div_ceil(2 * width) * width, free)
    }

    /// The matrix that merging pairs of rows gives, placed at the start of `buffer`.
    fn merged(self, width: usize, buffer: Self) -> Self {
        let merged = Self { entries: self.entries.div_ceil(2 * width) * width, ..buffer };
        assert!(merged.entries <= buffer.planes.stride, "the rows fit their buffer");
        merged
    }

    /// Queues a part of a fused pass that merges each pair of rows. With a challenge the pair is folded at it. Without
    /// one, the result is the pair's parent in a product tree.
    pub fn merge(self, launch: &mut Launch<'_>, width: usize, challenge: Option<Gf192>, buffer: Self) -> Self {
        let merged = self.merged(width, buffer);
        let pass = launch.pass("merge_rows", merged.entries).planes(merged.planes).matrix(self).word(width);
        pass.word(challenge.is_none().into()).elements(challenge.as_slice());
        merged
    }

    /// Binds the lowest variables of its rows' index.
    pub fn bound(self, launch: &mut Launch<'_>, width: usize, point: &[Gf192], free: &mut ScratchAllocator) -> Self {
        let first = self.halved(width, free);
        let buffers = [first, first.halved(width, free)].into_iter().cycle();
        point.iter().zip(buffers).fold(self, |matrix, (&coordinate, buffer)| {
            launch.fused(|launch| matrix.merge(launch, width, Some(coordinate), buffer))
        })
    }
}

impl Launch<'_> {
    pub fn matrix(&mut self, matrix: Matrix) -> &mut Self {
        self.planes(matrix.planes).word(matrix.entries)
    }
}

impl Summand {
    fn width(&self) -> usize {
        if self.form == FORM_LINEAR { 1 } else { 2 * self.terms.len() }
    }

    /// Applies the previous round's challenge, if any, and returns the next round's input.
    fn advance(&mut self, challenge: Option<Gf192>, buffer: Matrix) -> RoundInput {
        let Matrix { planes, entries } = self.matrix;
        if challenge.is_some() {
            self.matrix = self.matrix.merged(self.width(), buffer);
        }
        RoundInput { planes, entries, fold: challenge.map(|challenge| (challenge, buffer.planes)) }
    }

    /// Queues a part of a fused pass that adds this summand's contribution to the round's output.
    fn sum(&self, launch: &mut Launch<'_>, source: RoundInput, terms: Planes, point: &[Gf192]) {
        let columns = self.terms.len();
        let pairs = self.matrix.entries.div_ceil(2 * self.width());
        let splits = splits(pairs, columns).max(columns.div_ceil(MAX_COLUMNS_PER_THREAD));
        let pass = launch.pass("sum_rows", (pairs * splits).next_multiple_of(WARP)).source(source).planes(terms);
        pass.word(self.terms.start).word(columns).word(self.form).word(pairs).word(splits).eq(point);
    }
}

impl Segment<'_> {
    /// Runs the rounds for `Σ_row eq(point, row) Σ_summand`, giving each one's value at 1 and leading coefficient. Returns
    /// the one row that is left of each summand.
    pub(super) fn matrix_rounds(
        &mut self,
        step: &'static str,
        mut summands: Vec<Summand>,
        terms: Planes,
        point: &[Gf192],
        mut free: ScratchAllocator,
        respond: Respond<'_>,
    ) -> Vec<Vec<Gf192>> {
        assert!(
            summands.iter().all(|summand| summand.matrix.entries <= summand.width() << point.len()),
            "each row has a weight"
        );
        let buffers = |summand: &Summand| {
            let first = summand.matrix.halved(summand.width(), &mut free);
            [first, first.halved(summand.width(), &mut free)]
        };
        let buffers: Vec<_> = summands.iter().map(buffers).collect();

        let mut challenge = None;
        for round in 0..point.len() {
            let advance =
                |(summand, buffers): (&mut Summand, &[Matrix; 2])| summand.advance(challenge, buffers[(round + 1) % 2]);
            let sources: Vec<_> = summands.iter_mut().zip(&buffers).map(advance).collect();
            let sums = self.round(step, |launch| {
                launch.fused(|launch| {
                    for (summand, source) in summands.iter().zip(sources) {
                        summand.sum(launch, source, terms, &point[round + 1..]);
                    }
                });
            });
            challenge = Some(respond(sums));
        }
        if challenge.is_some() {
            self.launch_fused(step, |launch| {
                for (summand, buffers) in summands.iter_mut().zip(&buffers) {
                    summand.matrix =
                        summand.matrix.merge(launch, summand.width(), challenge, buffers[(point.len() + 1) % 2]);
                }
            });
        }
        self.first_entries(step, &Vec::from_iter(summands.iter().map(|summand| (summand.matrix, summand.width()))))
    }

    /// Queues passes as one [fused](Launch::fused) pass.
    pub(super) fn launch_fused(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) {
        self.launch(step, 0, |launch| launch.fused(write));
    }

    /// Fetches the first entries of each matrix, padding with zeros up to the count that is asked for.
    pub(super) fn first_entries(&mut self, step: &'static str, wanted: &[(Matrix, usize)]) -> Vec<Vec<Gf192>> {
        let stored = |&(matrix, count): &(Matrix, usize)| count.min(matrix.entries);
        let total = wanted.iter().map(stored).sum();
        let piece = self.piece(ELEMENT);
        // `piece` indexes the concatenation of all the wanted entries.
        let fetch = |piece: Range<usize>| {
            let write = |launch: &mut Launch<'_>| {
                let mut start = 0;
                for own in wanted {
                    let part = start.max(piece.start)..(start + stored(own)).min(piece.end);
                    if !part.is_empty() {
                        let pass = launch.pass("fetch_entries", ELEMENT * part.len()).planes(own.0.planes);
                        pass.word(part.start - start).word(part.start - piece.start);
                    }
                    start += stored(own);
                }
            };
            elements_of(&self.launch(step, ELEMENT * piece.len(), |launch| launch.fused(write)))
        };
        let pieces = (0..total).step_by(piece).map(|start| start..total.min(start + piece));
        let all = pieces.map(fetch).collect::<Vec<_>>().concat();
        let mut rest = all.as_slice();
        let padded = |own: &(Matrix, usize)| {
            let mut entries = rest.split_off(..stored(own)).expect("each was fetched").to_vec();
            entries.resize(own.1, Gf192::ZERO);
            entries
        };
        wanted.iter().map(padded).collect()
    }
}
