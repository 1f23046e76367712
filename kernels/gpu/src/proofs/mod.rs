//! The host's half of the proving kernels: one segment after another, in one slot's scratch.
//!
//! ```text
//! scratch  │ cells │ states │ first codeword, its tree │ the chips; each step's sliced bits or tables; at last, the opening │
//! ```
//!
//! The host sends only the witness, challenges and small tables. It receives only round messages and openings.

mod bits;
mod chips;
mod codewords;
mod forms;
mod launch;
pub(crate) mod layout;
mod limits;
mod matrices;
mod opening;
mod rounds;
mod segment;
mod states;
mod sumchecks;
mod tables;
mod tabulate;
mod wires;
mod workspace;

pub use self::limits::PeakRates;
pub use self::segment::PassTimes;
pub use self::workspace::Workspace;
