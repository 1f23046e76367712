//! `proofhouse plan`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use proofhouse_bench::measure::RunSize;
use proofhouse_bench::plan::{Deadline, Load, Plan, Trees};

use super::bench::{Price, amount, print_environment, print_tables};
use super::report::{print, print_json};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The JSON file that `bench` wrote on the kind of machine to plan with
    profile: PathBuf,
    /// Settlements a second, each with its dual signature
    #[arg(long, value_name = "N", default_value_t = 0.0, value_parser = amount)]
    settlements: f64,
    /// Other dual signatures a second
    #[arg(long, value_name = "N", default_value_t = 0.0, value_parser = amount)]
    signatures: f64,
    /// Storage deals in each round
    #[arg(long, value_name = "N", requires = "round", value_parser = amount)]
    deals: Option<f64>,
    /// The time in which a round must be proved, such as 1h
    #[arg(long, value_name = "SPAN", requires = "deals")]
    round: Option<humantime::Duration>,
    /// How much of the load one proof covers
    #[arg(long, value_name = "SPAN", default_value = "10s")]
    proof_span: humantime::Duration,
    /// The time in which such a proof must be made
    #[arg(long, value_name = "SPAN", default_value = "30s")]
    deadline: humantime::Duration,
    /// How busy the machines may be, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = 70, value_parser = clap::value_parser!(u8).range(1..=100))]
    utilization: u8,
    #[command(flatten)]
    price: Price,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let Args { settlements, signatures, utilization, .. } = args;
    ensure!(args.round.is_none_or(|round| !round.is_zero()), "--round must be longer than zero");
    let deals = args.deals.zip(args.round).map_or(0.0, |(deals, round)| deals / round.as_secs_f64());
    ensure!(
        settlements + signatures + deals > 0.0,
        "give a load: --settlements, --signatures, or --deals with --round"
    );

    let results = args.price.read(&args.profile)?;
    let load = Load { settlements, deals, signatures };
    let plan = Plan::new(&results, load, f64::from(utilization) / 100.0);
    let trees = Trees::new(
        &results,
        load,
        Deadline { span: args.proof_span.as_secs_f64(), within: args.deadline.as_secs_f64() },
    );
    let lack = format!("the profile has no local run of {}", plan.unmeasured.join(", "));
    ensure!(!plan.is_empty(), lack);
    if !plan.unmeasured.is_empty() {
        tracing::warn!("one way to carry the load is left out, because {lack}");
    }
    if results.size == RunSize::Quick.name() {
        tracing::warn!("a quick run proves bundles too small to be efficient, so this plan has too many machines");
    }
    if context.json {
        let mut all = serde_json::to_value(&plan)?;
        all["trees"] = serde_json::to_value(&trees)?;
        print_json(&all)?;
    } else {
        print_environment(&results)?;
        print(format!(
            "Load      {settlements} settlements, {signatures} other signatures and {deals:.1} deals a second, on \
             machines that are {utilization}% busy"
        ))?;
        print_tables(&plan.tables())?;
        print_tables(&[trees.table()])?;
    }
    Ok(Status::Valid)
}
