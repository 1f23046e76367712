//! An engine that may have a device to lend to a proof.

use proofhouse_kernels::{Backend, Engine};

use crate::ProvingDevice;

/// What a prover works on: a [`Backend`] on the CPU, or the CPU together with other devices.
pub trait ProvingEngine: Engine {
    /// Calls `prove` with a device, if one is free and suits a proof of this size. The call may be cut short by a panic,
    /// which is then taken for the device's fault.
    fn lend_device(&self, rows: usize, prove: &mut dyn FnMut(&dyn ProvingDevice) -> DeviceOutcome);
}

/// What a device that was lent for a proof showed itself to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceOutcome {
    /// Its proof verified.
    Right,
    /// Its proof of valid checks did not.
    Wrong,
    /// The work ended for some other reason.
    Unknown,
}

impl ProvingEngine for Backend {
    fn lend_device(&self, _: usize, _: &mut dyn FnMut(&dyn ProvingDevice) -> DeviceOutcome) {}
}
