//! Matrices of field elements, and sumchecks over their rows. Unlike [tables](super::tables), they are wide and may
//! differ in height.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, Respond};

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, FORM_LINEAR, Free, LINE, Planes, STRAND};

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
    // Two folds, each perhaps of an odd count of rows; and two elements for each pair of rows and strand.
    ELEMENT * (2 * entries + 4 * width + 4 * LINE * summands)
}

impl Matrix {
    pub fn new(entries: usize, free: &mut Free) -> Self {
        Self { planes: free.planes(ELEMENT, entries), entries }
    }

    /// Room for what pairs of rows of this width come to.
    pub fn halved(self, width: usize, free: &mut Free) -> Self {
        Self::new(self.entries.div_ceil(2 * width) * width, free)
    }

    /// Writes each pair of rows' line at the challenge, or with none their parent, to the start of `room`.
    pub fn merge(self, launch: &mut Launch<'_>, width: usize, challenge: Option<Gf192>, room: Self) -> Self {
        let merged = Self { entries: self.entries.div_ceil(2 * width) * width, ..room };
        assert!(merged.entries <= room.planes.stride, "the rows fit their room");
        let pass = launch.pass("merge_rows", merged.entries).planes(merged.planes).matrix(self).word(width);
        pass.word(challenge.is_none().into()).elements(challenge.as_slice());
        merged
    }

    /// Binds the lowest variables of its rows' index.
    pub fn bound(self, launch: &mut Launch<'_>, width: usize, point: &[Gf192], free: &mut Free) -> Self {
        let first = self.halved(width, free);
        let rooms = [first, first.halved(width, free)].into_iter().cycle();
        point
            .iter()
            .zip(rooms)
            .fold(self, |matrix, (&coordinate, room)| matrix.merge(launch, width, Some(coordinate), room))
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

    /// One for each pair of rows and strand of columns.
    fn shares(&self) -> usize {
        self.matrix.entries.div_ceil(2 * self.width()) * self.terms.len().div_ceil(STRAND)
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
        let shares = free.take(2 * ELEMENT * summands.iter().map(Summand::shares).sum::<usize>());

        let mut challenge = None;
        for round in 0..=point.len() {
            let is_last = round == point.len();
            let numbers = self.launch(step, if is_last { 0 } else { 2 * ELEMENT }, |launch| {
                for (summand, rooms) in summands.iter_mut().zip(&rooms).filter(|_| round > 0) {
                    summand.matrix = summand.matrix.merge(launch, summand.width(), challenge, rooms[(round + 1) % 2]);
                }
                let Some(later) = point.get(round + 1..) else { return };
                let (eq, mut count) = (launch.store_eq(later, Gf192::ONE), 0);
                for summand in &summands {
                    let pass = launch.pass("measure_rows", 2 * summand.shares()).matrix(summand.matrix).planes(terms);
                    pass.word(summand.terms.start).word(summand.terms.len()).word(summand.form);
                    pass.place(shares).word(count).stored_eq(eq);
                    count += summand.shares();
                }
                launch.add_up(shares, count, 2 * ELEMENT, true);
            });
            challenge = elements_of(&numbers).first_chunk().map(|&numbers| respond(numbers));
        }
        summands.iter().map(|summand| self.first_entries(step, summand.matrix, summand.width())).collect()
    }

    pub(super) fn first_entries(&mut self, step: &'static str, matrix: Matrix, count: usize) -> Vec<Gf192> {
        let mut entries = self.entries(step, matrix.planes, count.min(matrix.entries));
        entries.resize(count, Gf192::ZERO);
        entries
    }
}
