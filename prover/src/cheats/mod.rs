//! Provers that cheat. Each test would let a false proof through, or get another error, without the guard that it names.

mod forgery;
mod leaves;
mod mutations;
mod nodes;
mod outcomes;
mod paths;
mod signatures;
mod simulator;
mod steps;
mod thresholds;
mod verdicts;
