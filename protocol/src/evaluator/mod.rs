//! What the verifier is written over. [`Native`] checks a proof; [`Recorder`] writes down the same checks as a circuit.

mod interface;
mod memo;
mod native;
mod recorder;
mod tape;

pub use interface::{Evaluator, element_of};
pub use native::Native;
pub use recorder::{Recorder, Symbol};
pub use tape::{Assignment, HASH_INPUTS, Op, Tape};
