//! The options that change limits. A size may be written `64MiB`.

use bytesize::ByteSize;
use proofhouse_batch::Limits;
use proofhouse_hardware::machine;

/// The defaults that do not depend on the machine.
const DEFAULT: Limits = Limits::for_memory(0);

/// The limit of every command that hashes.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Hashing {
    /// The most hashes for one check or walk
    #[arg(long, value_name = "N", default_value_t = DEFAULT.check_hashes)]
    max_check_hashes: u64,
}

/// The limits of every command that proves.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Proving {
    #[command(flatten)]
    hashing: Hashing,
    /// The most hashes in one job or bundle
    #[arg(long, value_name = "N", default_value_t = DEFAULT.job_hashes)]
    max_job_hashes: u64,
    /// Memory for proving; a larger job runs in segments [default: half of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE")]
    max_proving_bytes: Option<ByteSize>,
}

/// The limits of a server.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Serving {
    #[command(flatten)]
    proving: Proving,
    /// The largest gRPC message, either way
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(DEFAULT.message_bytes))]
    max_message_bytes: ByteSize,
    /// The most hashes for one request message
    #[arg(long, value_name = "N", default_value_t = DEFAULT.request_hashes)]
    max_request_hashes: u64,
    /// Checks waiting for a verdict; more are refused as busy
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(DEFAULT.waiting_verdict_bytes))]
    max_waiting_verdict_bytes: ByteSize,
    /// One job's checks
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(DEFAULT.job_bytes))]
    max_job_bytes: ByteSize,
    /// Jobs waiting to be proved [default: 16 GiB, or a quarter of the memory if that is less]
    #[arg(long, value_name = "SIZE")]
    max_waiting_job_bytes: Option<ByteSize>,
}

impl Hashing {
    pub fn limits(&self) -> Limits {
        Limits { check_hashes: self.max_check_hashes, ..Limits::for_memory(machine::memory()) }
    }
}

impl Proving {
    pub fn limits(&self) -> Limits {
        let limits = self.hashing.limits();
        let proving_bytes = self.max_proving_bytes.map_or(limits.proving_bytes, |size| size.0);
        Limits { job_hashes: self.max_job_hashes, proving_bytes, ..limits }
    }
}

impl Serving {
    pub fn limits(&self) -> Limits {
        let limits = self.proving.limits();
        Limits {
            message_bytes: self.max_message_bytes.0,
            request_hashes: self.max_request_hashes,
            waiting_verdict_bytes: self.max_waiting_verdict_bytes.0,
            job_bytes: self.max_job_bytes.0,
            waiting_job_bytes: self.max_waiting_job_bytes.map_or(limits.waiting_job_bytes, |size| size.0),
            ..limits
        }
    }
}
