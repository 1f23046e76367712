//! One round of a sumcheck, as a pass sees it.

use proofhouse_kernels::binary::Gf192;

/// Takes two numbers of a sumcheck's round, and gives the round's challenge.
pub type Respond<'a> = &'a mut dyn FnMut([Gf192; 2]) -> Gf192;
