//! The host's half of the proving kernels: a piece's [`Passes`](proofhouse_proving_kernels::Passes) on a device.
//!
//! ```text
//! │ netlists │ words │ their codeword and tree │ every wire │ one of: the states, a stage of ANDs, WHIR's tables and codewords │
//! ```
//!
//! That is the slot's scratch. The host sends a leaf's records or a node's words, and short tables of weights. It keeps the
//! transcript. The netlists stay for later pieces.

pub(crate) mod arguments;
mod bits;
mod chips;
mod codewords;
mod forms;
mod gates;
mod launch;
pub(crate) mod layout;
mod limits;
mod netlists;
pub(crate) mod passes;
mod session;
mod states;
mod sums;
mod tables;
mod tabulate;
mod whir;
mod wires;
mod witness;
mod words;
mod workspace;

pub use self::limits::PeakRates;
pub use self::session::PassTimes;
pub use self::workspace::Workspace;
