//! `proofhouse build-kernels`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use proofhouse_hardware::Program;
use proofhouse_hardware::cuda::MIN_PROVING_ARCHITECTURE;
use proofhouse_hardware::cuda::cubins::Target;
use proofhouse_hardware::cuda::nvrtc::Nvrtc;

use super::Status;
use super::report::print;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for them. A binary in PREFIX/bin looks in PREFIX/lib/proofhouse
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The compute capabilities to compile for, such as 90 for an H100
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', default_value = "80,86,89,90,100,120")]
    architectures: Vec<u32>,
}

pub fn run(Args { out, architectures }: &Args) -> Result<Status> {
    for &architecture in architectures {
        let nvrtc = Nvrtc::find(architecture, None)?;
        for program in
            Program::ALL.into_iter().filter(|&it| it == Program::Verdicts || architecture >= MIN_PROVING_ARCHITECTURE)
        {
            let target = Target { program, architecture };
            let written = target.write(&target.compile(nvrtc)?, out);
            let path = written.with_context(|| format!("cannot write to {}", out.display()))?;
            print(format!("{}, by NVRTC {}", path.display(), nvrtc.version()))?;
        }
    }
    Ok(Status::Valid)
}
