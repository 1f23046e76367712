//! Machine checks that a chip's zeros leave a prover no choice in the bits that it computes. They read the compiled gates,
//! and hold for every instance that is not padding.
//!
//! - [`miter`]: a SAT solver shows that the zeros allow each run of computed bits at most one value, given the bits before it.
//!   That does not show that the value is the one that a standard asks for.
//! - [`residues`]: four chips commit residues modulo q that need not be canonical, so only their classes can be fixed. There
//!   exact algebra shows that the zeros imply the congruences of FIPS 204 between the numbers in the chip's messages.
//!
//! Neither shows that an honest prover can satisfy the zeros, nor that the zeros on a record's own fields (such as the bound on
//! `z`) are the right ones, nor that the right messages are sent, under the right channels, ids and labels. The prover's tests and its cheats try those by example.

mod gates;
mod messages;
mod miter;
mod residues;
mod rewriting;
