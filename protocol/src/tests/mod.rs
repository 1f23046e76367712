//! Tests of the whole verifier that need no prover, and so are quick enough to run for every mutant.

mod statements;
mod stored;
