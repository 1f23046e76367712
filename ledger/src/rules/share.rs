//! A share of a Pulse's extended square, under its [data root](crate::data_square).

use crate::data_square::{self, MODULUS};
use crate::kind::{Kind, Work};
use crate::tree::PathBits;
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection, SharePaths};

/// `symbol` is at (`row`, `column`) of the extended square, `2k` wide, under `data_root`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct ShareClaim {
    pub data_root: Digest,
    pub k: u32,
    pub row: u32,
    pub column: u32,
    pub symbol: u64,
}

/// A claim with its paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShareCheck {
    /// The claim.
    pub claim: ShareClaim,
    /// From the share up to its row's root.
    pub path: Vec<Digest>,
    /// From that root up through the tree of all rows and columns.
    pub axis_path: Vec<Digest>,
}

impl ShareClaim {
    /// Applies every rule that needs neither hashing nor evidence, and returns the shapes of the path and of the axis path.
    pub fn path_bits(&self) -> Result<[PathBits; 2], Rejection> {
        require(data_square::is_side(self.k as usize), "k must be a power of two from 2 to 2,048")?;
        require(self.row.max(self.column) < 2 * self.k, "the row or the column is past the square")?;
        require(self.symbol < MODULUS, "the symbol is outside the field")?;
        let bits =
            |(index, size): (u32, u32)| PathBits::new(index.into(), size.into()).expect("it is within the square");
        Ok([(self.column, 2 * self.k), (self.row, 4 * self.k)].map(bits))
    }
}

impl Kind for ShareCheck {
    type Claim = ShareClaim;

    const NAME: &str = "share";

    fn claim(&self) -> ShareClaim {
        self.claim
    }

    fn fits_a_bundle(_: &ShareClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &ShareClaim) -> Result<(), Rejection> {
        claim.path_bits().map(drop)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let bits = self.claim.path_bits()?;
        let fits = bits.map(PathBits::depth) == [self.path.len(), self.axis_path.len()];
        require(fits, "a path's length does not fit the square")?;
        let ShareClaim { data_root, k, row, symbol, .. } = self.claim;
        let siblings = [&self.path[..], &self.axis_path];
        Ok(Work::Share(SharePaths { symbol, row: row as usize, k: k as usize, data_root, bits, siblings }))
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.path[..]) + size_of_val(&self.axis_path[..])
    }
}
