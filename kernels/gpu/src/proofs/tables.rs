//! Tables of field elements, and the passes that fold and sum them.

use proofhouse_kernels::binary::Gf192;

use super::launch::Launch;
use super::layout::{ELEMENT, LINE, Offset, Planes, ScratchAllocator, WARP};
use super::rounds::{RoundInput, splits};

/// Three products for each row of five lanes, and the linear part.
const MAX_TABLES: usize = 31;

/// The most scratch words for a sumcheck over the rows.
pub(super) fn words(rows: usize) -> usize {
    ELEMENT * MAX_TABLES * (rows + rows / 2 + LINE)
}

/// The tables of a sum of products. Each consecutive pair is multiplied, and an odd last table is added as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tables {
    pub planes: Planes,
    pub entries: usize,
    /// Where the next fold goes.
    pub spare: Offset,
}

/// The pass that binds the tables' lowest variable. It is separate from [`Tables::fold`] because no pass is written
/// after a device fault, while the tables' sizes must still be tracked.
#[derive(Clone, Copy)]
pub(super) struct Fold {
    from: Tables,
    to: Planes,
    challenge: Gf192,
}

impl Fold {
    pub fn write(self, launch: &mut Launch<'_>) {
        let Self { from, to, challenge } = self;
        let pass = launch.pass("fold", from.count() * from.entries.div_ceil(2)).planes(to).planes(from.planes);
        pass.word(from.entries).elements(&[challenge]);
    }

    fn source(self) -> RoundInput {
        RoundInput { planes: self.from.planes, entries: self.from.entries, fold: Some((self.challenge, self.to)) }
    }
}

impl Tables {
    pub fn new(count: usize, entries: usize, free: &mut ScratchAllocator) -> Self {
        let planes = free.planes(ELEMENT * count, entries);
        let pairs = entries.div_ceil(2);
        Self { planes, entries, spare: free.planes(planes.width, pairs).start }
    }

    fn count(self) -> usize {
        self.planes.width / ELEMENT
    }

    /// Points `self` at the folded tables, and returns the pass that writes them.
    #[must_use]
    pub fn fold(&mut self, challenge: Gf192) -> Fold {
        let from = *self;
        let entries = self.entries.div_ceil(2);
        let planes = Planes { start: self.spare, stride: entries.next_multiple_of(LINE), ..self.planes };
        *self = Self { planes, entries, spare: from.planes.start };
        Fold { from, to: planes, challenge }
    }

    /// Queues the pass that outputs a round's two sums, applying the pending fold first. The last table is the linear
    /// one, and each pair is weighted by `eq(weights, pair)`.
    pub fn sum(self, launch: &mut Launch<'_>, fold: Option<Fold>, numbers: [usize; 2], weights: &[Gf192]) {
        let count = self.count();
        let pairs = self.entries.div_ceil(2);
        assert!(count % 2 == 1 && pairs <= 1 << weights.len(), "each pair has a weight");
        let source = fold.map_or(RoundInput { planes: self.planes, entries: self.entries, fold: None }, Fold::source);
        let splits = splits(pairs, count.div_ceil(2));
        let pass = launch.pass("sum_round", splits * pairs.next_multiple_of(WARP)).source(source);
        pass.word(count).word(pairs).word(splits).word(numbers[0]).word(numbers[1]).eq(weights);
    }
}
