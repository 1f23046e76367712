//! The host's half of the proving kernels, which go back through the rounds of a leaf's permutations.
//!
//! ```text
//! scratch  │ states │ each step's sliced bits or tables │
//! ```
//!
//! The host sends only the states, challenges and small tables. It receives only round messages.

mod bits;
mod forms;
mod launch;
pub(crate) mod layout;
mod limits;
mod rounds;
mod session;
mod states;
mod sumchecks;
mod tables;
mod tabulate;
mod workspace;

pub use self::limits::PeakRates;
pub use self::session::PassTimes;
pub use self::workspace::Workspace;
