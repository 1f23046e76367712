//! Finding, testing, calibrating and quarantining devices. A GPU can make Proofhouse faster, never wrong.
//!
//! ```text
//! found ─► self-test ─► calibration ─► ready ─► fault ─► quarantined: its work is redone on the CPU
//!              ▲                                              │
//!              └──────────────── after a pause ───────────────┘
//! ```
//!
//! A [`Fleet`] holds the devices, and its [`Dispatcher`]s are the engines that verdicts, streams and proofs run on.

mod accelerator;
mod calibration;
pub mod discovery;
mod dispatch;
mod fleet;
mod guard;
pub mod machine;
pub mod probes;
pub mod profile;
mod proving;
mod repeat;
mod shares;

pub use accelerator::{DeviceReport, Timing};
pub use calibration::Calibration;
pub use dispatch::Dispatcher;
pub use fleet::Fleet;
pub use proofhouse_gpu::{Fault, FaultKind, Found, Program, cuda};
