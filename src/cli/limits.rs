//! The options that change limits. A size may be written `64MiB`.

use bytesize::ByteSize;
use proofhouse_batch::Limits;
use proofhouse_hardware::machine;

/// The limit of every command that hashes.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Hashing {
    /// The most hashes for one check or walk [default: 2^24]
    #[arg(long, value_name = "N")]
    max_check_hashes: Option<u64>,
}

/// The limit of a worker.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Memory {
    /// Memory for proving; each leaf of a job takes up to 1GiB [default: half of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE")]
    max_proving_bytes: Option<ByteSize>,
}

/// The limits of every command that judges and proves.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Proving {
    #[command(flatten)]
    hashing: Hashing,
    /// The most hashes in one job or bundle [default: 2^32]
    #[arg(long, value_name = "N")]
    max_job_hashes: Option<u64>,
    #[command(flatten)]
    memory: Memory,
}

/// The limits of a server.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Serving {
    #[command(flatten)]
    proving: Proving,
    /// The largest gRPC message, either way [default: 64MiB]
    #[arg(long, value_name = "SIZE")]
    max_message_bytes: Option<ByteSize>,
    /// The memory of all calls' requests and replies [default: 2GiB, or a quarter of the memory if that is less]
    #[arg(long, value_name = "SIZE")]
    max_call_bytes: Option<ByteSize>,
    /// Calls in progress; one client may have half [default: 8192]
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Open connections; one other machine may have half [default: 512]
    #[arg(long, value_name = "N")]
    max_connections: Option<u64>,
    /// One client's request messages in a second [default: 100000]
    #[arg(long, value_name = "N")]
    max_requests_per_second: Option<u64>,
    /// The most hashes for one request message [default: 2^30]
    #[arg(long, value_name = "N")]
    max_request_hashes: Option<u64>,
    /// Checks waiting for a verdict; more are refused as busy [default: 256MiB]
    #[arg(long, value_name = "SIZE")]
    max_waiting_verdict_bytes: Option<ByteSize>,
    /// The checks of one job, and of all bundles being proved [default: 4GiB, or a quarter of the memory if that is less]
    #[arg(long, value_name = "SIZE")]
    max_job_bytes: Option<ByteSize>,
    /// The data directory. Near it the oldest bundles are deleted, and at it jobs are refused [default: none]
    #[arg(long, value_name = "SIZE")]
    max_data_bytes: Option<ByteSize>,
    /// How many jobs may wait to be proved [default: 2^18]
    #[arg(long, value_name = "N")]
    max_waiting_jobs: Option<u64>,
    /// Jobs waiting to be proved, on disk [default: 16GiB]
    #[arg(long, value_name = "SIZE")]
    max_waiting_job_bytes: Option<ByteSize>,
}

fn bytes(given: Option<ByteSize>, otherwise: u64) -> u64 {
    given.map_or(otherwise, |size| size.0)
}

impl Hashing {
    pub fn limits(&self) -> Limits {
        self.over(Limits::for_memory(machine::memory()))
    }

    fn over(&self, limits: Limits) -> Limits {
        Limits { check_hashes: self.max_check_hashes.unwrap_or(limits.check_hashes), ..limits }
    }
}

impl Memory {
    pub fn over(&self, limits: Limits) -> Limits {
        Limits { proving_bytes: bytes(self.max_proving_bytes, limits.proving_bytes), ..limits }
    }
}

impl Proving {
    pub fn limits(&self) -> Limits {
        self.over(Limits::for_memory(machine::memory()))
    }

    fn over(&self, limits: Limits) -> Limits {
        Limits {
            job_hashes: self.max_job_hashes.unwrap_or(limits.job_hashes),
            ..self.memory.over(self.hashing.over(limits))
        }
    }
}

impl Serving {
    /// These limits, with those that were given in their places.
    pub fn over(&self, limits: Limits) -> Limits {
        Limits {
            message_bytes: bytes(self.max_message_bytes, limits.message_bytes),
            call_bytes: bytes(self.max_call_bytes, limits.call_bytes),
            calls: self.max_calls.unwrap_or(limits.calls),
            connections: self.max_connections.unwrap_or(limits.connections),
            requests_per_second: self.max_requests_per_second.unwrap_or(limits.requests_per_second),
            waiting_jobs: self.max_waiting_jobs.unwrap_or(limits.waiting_jobs),
            data_bytes: bytes(self.max_data_bytes, limits.data_bytes),
            request_hashes: self.max_request_hashes.unwrap_or(limits.request_hashes),
            waiting_verdict_bytes: bytes(self.max_waiting_verdict_bytes, limits.waiting_verdict_bytes),
            job_bytes: bytes(self.max_job_bytes, limits.job_bytes),
            waiting_job_bytes: bytes(self.max_waiting_job_bytes, limits.waiting_job_bytes),
            ..self.proving.over(limits)
        }
    }
}
