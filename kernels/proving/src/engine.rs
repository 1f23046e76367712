//! An engine that may have a device to lend to a proof.

use proofhouse_kernels::{Backend, Engine};

use crate::{ChipWords, Code, Passes};

/// What a prover works on: a [`Backend`] on the CPU, or the CPU together with other devices.
pub trait ProvingEngine: Engine {
    /// Calls `prove` with a device, if there is one that suits this piece. It may wait for the device to be free. The call
    /// may be cut short by a panic, which is then taken for the device's fault.
    fn lend_device(&self, piece: &PieceSize<'_>, prove: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome);
}

/// What a piece will ask of its [`Passes`].
#[derive(Clone, Default)]
pub struct PieceSize<'a> {
    /// How many words it commits to.
    pub words: usize,
    /// The code of those words, and then of each table.
    pub codes: Vec<Code>,
    /// Its chips.
    pub chips: &'a [ChipWords<'a>],
    /// How many rows it permutes.
    pub rows: usize,
    /// About how long it takes one core.
    pub seconds: f64,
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
    fn lend_device(&self, _: &PieceSize<'_>, _: &mut dyn FnMut(&dyn Passes) -> DeviceOutcome) {}
}
