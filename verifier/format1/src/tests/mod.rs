//! Tests on stored bundles, which need no prover: those in `stored/` were made by version 0.1.0, and those in `forged/` by
//! a prover with its own checks bypassed. None of them is ever made anew.

mod accepted;
mod bundle_file;
mod damaged;
mod forged;
mod hints;
