//! The server under load.

use proofhouse_proto::v1::verify_service_client::VerifyServiceClient;
use proofhouse_proto::{Connection, v1};
use tokio::runtime::Runtime;

use super::callers::Callers;
use super::error::{MeasureError, Result};
use crate::results::{Group, Row, Scope, Time};

/// The server that a benchmark sends its load to.
pub struct TargetServer {
    /// Its name in the rows.
    pub name: String,
    /// Whether it runs in this process.
    pub is_local: bool,
    /// The connections that requests are spread over. There must be at least one.
    pub connections: Vec<Connection>,
    /// The threads of the connections.
    pub callers: Callers,
    /// One connection for each sender of a flood.
    pub flood_connections: Vec<Connection>,
    /// Their runtime, which is their own so that they hold up no other caller here.
    pub flood_runtime: Runtime,
    /// A fixed rate in checks a second, which makes every workload an open loop.
    pub rate: Option<u32>,
    /// The checks to send for each workload, in place of what the size of the run gives.
    pub checks: Option<usize>,
}

impl TargetServer {
    /// Its GPUs, as it reports them.
    pub(super) fn devices(&self) -> Result<Vec<v1::Device>> {
        let mut service = VerifyServiceClient::new(self.connections[0].clone());
        let devices = self.callers.runtime.block_on(service.get_info(v1::GetInfoRequest {}))?.into_inner().devices;
        match devices.iter().find(|device| device.quarantined.is_some() || (self.is_local && device.faults > 0)) {
            Some(device) => Err(MeasureError::Faulted(device.id.clone())),
            None => Ok(devices),
        }
    }

    /// The results that its GPUs have given from this kernel.
    pub(super) fn device_results(&self, kernel: &str) -> Result<u64> {
        Ok(self.devices()?.iter().filter_map(|device| device.results.get(kernel)).sum())
    }

    pub(super) fn row(&self, time: Time) -> Row {
        let scope = if self.is_local { Scope::Machine } else { Scope::Remote };
        Row { group: Group::Service, runner: self.name.clone(), scope, time, ..Row::default() }
    }
}
