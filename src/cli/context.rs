//! The options that every command takes, and the devices that they come to.

use std::num::NonZero;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_verifier::Backend;
use tokio::runtime::Runtime;

/// Opening a GPU takes seconds, in which the CPU does about this many hashes.
const WORTH_A_GPU: u64 = 1 << 28;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// Print machine-readable results
    #[arg(long, global = true)]
    json: bool,
    /// The most worker threads for each kind of work [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Pin one backend, which then gets all the work that it has a kernel for
    #[arg(long, global = true, default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new([&["auto"][..], &Backend::NAMES, &Api::ALL.map(Api::name)].concat()))]
    backend: String,
    /// Use only these GPUs, by the ids that `doctor` shows, such as cuda:0,cuda:2
    #[arg(long, global = true, value_name = "IDS", value_delimiter = ',')]
    devices: Vec<String>,
}

pub struct Context {
    pub json: bool,
    pub threads: usize,
    /// The CPU's.
    pub backend: Backend,
    /// The GPU backend that is pinned, if one is.
    pub api: Option<Api>,
    pub devices: Vec<String>,
    cpu_is_pinned: bool,
    fleet: OnceLock<Fleet>,
}

impl Context {
    pub fn new(Options { json, threads, backend: name, devices }: Options) -> Result<Self> {
        let threads = threads.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        let cpu_is_pinned = Backend::NAMES.contains(&&*name);
        ensure!(!cpu_is_pinned || devices.is_empty(), "--devices names GPUs, and --backend {name} uses none");
        let backend = match Backend::named(&name) {
            None if cpu_is_pinned => {
                bail!(
                    "this CPU lacks the {name} backend; it has {}",
                    Vec::from_iter(Backend::available().map(Backend::name)).join(", ")
                )
            }
            pinned => pinned.unwrap_or_else(Backend::detect),
        };
        let api = Api::ALL.into_iter().find(|api| api.name() == name);
        Ok(Self { json, threads, backend, api, devices, cpu_is_pinned, fleet: OnceLock::new() })
    }

    /// Whether `--backend` names one.
    pub fn is_pinned(&self) -> bool {
        self.cpu_is_pinned || self.api.is_some()
    }

    pub fn runtime(&self) -> Result<Runtime> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(self.threads).enable_all().build();
        runtime.context("cannot start the network threads")
    }

    /// The devices for work of about this many hashes. Unless the operator asked for GPUs, small work opens none.
    pub fn fleet(&self, hashes: u64) -> Result<Fleet> {
        if let Some(fleet) = self.fleet.get() {
            return Ok(fleet.clone());
        }
        if self.cpu_is_pinned || (self.api.is_none() && self.devices.is_empty() && hashes < WORTH_A_GPU) {
            return Ok(Fleet::cpu_only(self.backend));
        }
        let started = discovery::choose(self.api, &self.devices).and_then(|choice| {
            choice.complaints.iter().for_each(|complaint| tracing::error!("{complaint}"));
            Fleet::start(self.backend, choice.devices, self.api.is_some(), Timing::default())
        });
        let fleet = started.with_context(|| format!("cannot use {}", self.api.map_or("those devices", Api::name)))?;
        Ok(self.fleet.get_or_init(|| fleet).clone())
    }

    /// Logs what each GPU did, if any was opened.
    pub fn log_devices(&self) {
        for device in self.fleet.get().map(Fleet::reports).unwrap_or_default() {
            tracing::info!(device = device.id, device.faults, "gave these results: {:?}", device.results);
        }
    }
}
