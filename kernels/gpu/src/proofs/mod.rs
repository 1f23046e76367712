//! The host's half of the proving kernels: a piece's [`Passes`](proofhouse_proving_kernels::Passes) on a device.
//!
//! ```text
//! scratch  │ words │ their codeword and tree │ every wire │ one of: the states, a stage of ANDs, WHIR's tables and codewords │
//! ```
//!
//! The host sends the words, the netlists and short tables of weights. It keeps the transcript.

pub(crate) mod arguments;
mod bits;
mod chips;
mod codewords;
mod forms;
mod gates;
mod launch;
pub(crate) mod layout;
mod limits;
pub(crate) mod passes;
mod session;
mod states;
mod sums;
mod tables;
mod tabulate;
mod whir;
mod wires;
mod words;
mod workspace;

pub use self::limits::PeakRates;
pub use self::session::PassTimes;
pub use self::workspace::Workspace;
