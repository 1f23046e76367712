//! A data square's roots.

use proofhouse_verifier::data::DataSquare;

use crate::v1;

impl From<&DataSquare<'_>> for v1::ComputeDataRootResponse {
    fn from(square: &DataSquare<'_>) -> Self {
        Self {
            data_root: square.data_root().into(),
            k: square.k() as u32,
            row_roots: square.row_roots().iter().map(Vec::from).collect(),
            column_roots: square.column_roots().iter().map(Vec::from).collect(),
        }
    }
}
