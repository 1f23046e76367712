//! Matrices of field elements, and sumchecks over their rows. Unlike [tables](super::tables), they are wide and may
//! differ in height.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, Respond};

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, FORM_LINEAR, Free, LINE, Planes, WARP};
use super::rounds::{Source, strands};

/// The most columns that one thread multiplies.
const STRAND: usize = 16;

/// Row after row. Entries past the last are zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub planes: Planes,
    pub entries: usize,
}

/// A part of a sum over rows.
pub(super) struct Summand {
    /// A row has a left factor for each term, and then a right one; or, if the form is linear, one entry.
    pub matrix: Matrix,
    /// Which terms weigh the columns.
    pub terms: Range<usize>,
    pub form: usize,
}

/// The most scratch that the rounds take, beside matrices of this many entries, none of whose rows is wider than `width`
/// in all.
pub(super) fn words(entries: usize, width: usize, summands: usize) -> usize {
    // Two folds, each perhaps of an odd count of rows.
    ELEMENT * (entries + 4 * width + 4 * LINE * summands)
}

impl Matrix {
    pub fn new(entries: usize, free: &mut Free) -> Self {
        Self { planes: free.planes(ELEMENT, entries), entries }
    }

    /// Room for what pairs of rows of this width come to.
    pub fn halved(self, width: usize, free: &mut Free) -> Self {
        Self::new(self.entries.div_ceil(2 * width) * width, free)
    }

    /// What pairs of its rows come to, at the start of `room`.
    fn merged(self, width: usize, room: Self) -> Self {
        let merged = Self { entries: self.entries.div_ceil(2 * width) * width, ..room };
        assert!(merged.entries <= room.planes.stride, "the rows fit their room");
        merged
    }

    /// The part of a pass that writes each pair of rows' line at the challenge, or with none their parent.
    pub fn merge(self, launch: &mut Launch<'_>, width: usize, challenge: Option<Gf192>, room: Self) -> Self {
        let merged = self.merged(width, room);
        let pass = launch.pass("merge_rows", merged.entries).planes(merged.planes).matrix(self).word(width);
        pass.word(challenge.is_none().into()).elements(challenge.as_slice());
        merged
    }

    /// Binds the lowest variables of its rows' index.
    pub fn bound(self, launch: &mut Launch<'_>, width: usize, point: &[Gf192], free: &mut Free) -> Self {
        let first = self.halved(width, free);
        let rooms = [first, first.halved(width, free)].into_iter().cycle();
        point.iter().zip(rooms).fold(self, |matrix, (&coordinate, room)| {
            launch.together(|launch| matrix.merge(launch, width, Some(coordinate), room))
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

    /// Moves on to the rows at the challenge, if there is one, and returns where a round finds them.
    fn advance(&mut self, challenge: Option<Gf192>, room: Matrix) -> Source {
        let Matrix { planes, entries } = self.matrix;
        if challenge.is_some() {
            self.matrix = self.matrix.merged(self.width(), room);
        }
        Source { planes, entries, fold: challenge.map(|challenge| (challenge, room.planes)) }
    }

    /// The part of a pass that adds its share of a round to the output.
    fn sum(&self, launch: &mut Launch<'_>, source: Source, terms: Planes, point: &[Gf192]) {
        let (columns, pairs) = (self.terms.len(), self.matrix.entries.div_ceil(2 * self.width()));
        let strands = strands(pairs, columns).max(columns.div_ceil(STRAND));
        let pass = launch.pass("sum_rows", (pairs * strands).next_multiple_of(WARP)).source(source).planes(terms);
        pass.word(self.terms.start).word(columns).word(self.form).word(pairs).word(strands).eq(point);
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
        mut free: Free,
        respond: Respond<'_>,
    ) -> Vec<Vec<Gf192>> {
        assert!(
            summands.iter().all(|summand| summand.matrix.entries <= summand.width() << point.len()),
            "each row has a weight"
        );
        let rooms = |summand: &Summand| {
            let first = summand.matrix.halved(summand.width(), &mut free);
            [first, first.halved(summand.width(), &mut free)]
        };
        let rooms: Vec<_> = summands.iter().map(rooms).collect();

        let mut challenge = None;
        for round in 0..point.len() {
            let advance =
                |(summand, rooms): (&mut Summand, &[Matrix; 2])| summand.advance(challenge, rooms[(round + 1) % 2]);
            let sources: Vec<_> = summands.iter_mut().zip(&rooms).map(advance).collect();
            challenge = Some(respond(self.round(step, |launch| {
                let (later, parts) = (&point[round + 1..], summands.iter().zip(sources));
                launch.together(|launch| parts.for_each(|(summand, source)| summand.sum(launch, source, terms, later)));
            })));
        }
        if challenge.is_some() {
            self.launch_together(step, |launch| {
                for (summand, rooms) in summands.iter_mut().zip(&rooms) {
                    summand.matrix =
                        summand.matrix.merge(launch, summand.width(), challenge, rooms[(point.len() + 1) % 2]);
                }
            });
        }
        self.first_entries(step, &Vec::from_iter(summands.iter().map(|summand| (summand.matrix, summand.width()))))
    }

    /// Queues passes as [the parts of one](Launch::together).
    pub(super) fn launch_together(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) {
        self.launch(step, 0, |launch| launch.together(write));
    }

    /// This many entries of each matrix.
    pub(super) fn first_entries(&mut self, step: &'static str, wanted: &[(Matrix, usize)]) -> Vec<Vec<Gf192>> {
        let stored = |&(matrix, count): &(Matrix, usize)| count.min(matrix.entries);
        let (total, piece) = (wanted.iter().map(stored).sum(), self.piece(ELEMENT));
        // Among all those entries, one matrix after another.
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
            elements_of(&self.launch(step, ELEMENT * piece.len(), |launch| launch.together(write)))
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
