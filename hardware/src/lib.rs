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
mod inventory;
pub mod machine;
mod panics;
pub mod profile;
mod proving;
mod recompute;
mod self_test;
mod shares;
mod spot_check;
mod test_vectors;

pub use accelerator::{DeviceReport, Timing};
pub use calibration::Calibration;
pub use dispatch::Dispatcher;
pub use fleet::Fleet;
pub use inventory::GpuInventory;
pub use proofhouse_gpu::{DiscoveredDevice, Fault, FaultKind, PROOF_SLOTS, Program, cuda};
pub use self_test::self_test;
