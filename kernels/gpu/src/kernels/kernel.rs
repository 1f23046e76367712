//! The interface that each verdict kernel implements.

use proofhouse_kernels::Backend;

use super::{Packer, Results};
use crate::{Fault, Footprint};

/// Work that both a GPU and the CPU can do on items of type `I`.
pub trait Kernel<I>: Sync {
    /// The result for one item.
    type Output: PartialEq + Send;
    /// What the host keeps from packing a launch, and needs in order to unpack it.
    type HostState;
    /// Whether items may hold secrets, so that the buffers must be wiped.
    const SECRET: bool = false;

    /// Its name in counters and profiles.
    fn name(&self) -> &'static str;

    /// The hashes that an item takes.
    fn hashes(&self, item: I) -> u64;

    /// What an item adds to a launch's footprint, or `None` if only the CPU can handle it.
    fn footprint(&self, item: I) -> Option<Footprint>;

    /// Writes the input and the passes.
    fn pack(&self, cpu: Backend, items: &[I], packer: &mut Packer<'_>) -> Self::HostState;

    /// Reads the results. One that was never written is a fault.
    fn unpack(
        &self,
        cpu: Backend,
        items: &[I],
        host_state: Self::HostState,
        results: Results<'_>,
    ) -> Result<Vec<Self::Output>, Fault>;

    /// The same results from the CPU.
    fn on_cpu(&self, cpu: Backend, items: &[I]) -> Vec<Self::Output>;

    /// Whether a result is a rejection.
    fn rejects(&self, _: &Self::Output) -> bool {
        false
    }
}
