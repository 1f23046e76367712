//! The machines that a load needs, from what one machine was measured to do.
//!
//! One machine's rate, memory and bytes are measured. The rest is extrapolated, by assuming that machines add up.

use serde::Serialize;

use crate::report::Table;
use crate::report::units::{bytes, figure, whole};
use crate::results::{Group, Results, Row};

const HOURS_A_MONTH: f64 = 730.0;
/// The most WOTS⁺ steps that a layer of an SLH-DSA signature can take, over their mean. Nothing else in a signature's cost grows.
const GRINDING: f64 = 510.0 / 267.0;

/// The ledger's load, per second.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Load {
    /// Each has 524 hashes and a dual signature.
    pub settlements: f64,
    /// Each is a round of four challenges.
    pub deals: f64,
    /// Dual signatures besides the settlements'.
    pub signatures: f64,
}

/// What a load needs, for each way to carry it: by verdicts, by proofs, or by a mix.
#[derive(Debug, Serialize)]
pub struct Plan {
    load: Load,
    utilization: f64,
    price_per_hour: Option<f64>,
    measured: Vec<MeasuredRate>,
    extrapolated: Vec<Requirements>,
    /// The workloads that were not measured. A way that needs one of them is left out.
    pub unmeasured: Vec<String>,
}

/// One machine's measured rate at a workload.
#[derive(Debug, PartialEq, Serialize)]
struct MeasuredRate {
    workload: String,
    runner: String,
    count: u64,
    per_second: f64,
    check_bytes: f64,
}

#[derive(Debug, Default, PartialEq, Serialize)]
struct Requirements {
    way: &'static str,
    machines: u64,
    /// Of those, the machines that give verdicts, which each validator needs for itself. All share the rest.
    machines_of_each_validator: u64,
    threads: u64,
    /// The most machines, if every signer grinds its signature for the most steps.
    machines_at_worst: u64,
    /// The memory for proving, on each machine.
    memory_bytes: u64,
    /// The traffic into all the machines together.
    inbound_bits_per_second: f64,
    /// The traffic to one validator: bundles, and the checks that no bundle covers.
    validator_bits_per_second: f64,
    /// The cores that one validator needs to verify every bundle.
    validator_cores: f64,
    monthly_cost: Option<f64>,
    /// Of that, the part for each validator's own machines.
    monthly_cost_of_each_validator: Option<f64>,
}

/// A workload, and its units per second.
type Demand = (Group, &'static str, f64);

impl Load {
    fn ways(self) -> [(&'static str, Vec<Demand>); 3] {
        let Self { settlements, deals, signatures } = self;
        let duals = (Group::Service, "dual", settlements + signatures);
        let storage = (Group::Proofs, "storage", deals);
        [
            ("Verdicts", vec![(Group::Service, "settlement", settlements), (Group::Service, "storage", deals), duals]),
            ("Hashing proved, signatures by verdict", vec![(Group::Proofs, "settlement", settlements), storage, duals]),
            // A lone dual signature is planned as a signed settlement, since the settlement adds little to its proof.
            ("All proved", vec![(Group::Proofs, "signed-settlement", settlements + signatures), storage]),
        ]
    }
}

impl Plan {
    /// `utilization` is the share of each machine's measured rate that the plan counts on.
    pub fn new(results: &Results, load: Load, utilization: f64) -> Self {
        let mut plan = Self {
            load,
            utilization,
            price_per_hour: results.price_per_hour,
            measured: Vec::new(),
            extrapolated: Vec::new(),
            unmeasured: Vec::new(),
        };
        for (way, demands) in load.ways() {
            let find = |&(group, workload, rate): &Demand| match results.best_of_machine(group, workload) {
                Some(row) => Ok((row, rate)),
                None => Err(format!("{group}/{workload}")),
            };
            match demands.iter().filter(|(.., rate)| *rate > 0.0).map(find).collect::<Result<Vec<_>, _>>() {
                Ok(rows) => plan.add(way, &rows, results.machine.threads as u64),
                Err(workload) if plan.unmeasured.contains(&workload) => {}
                Err(workload) => plan.unmeasured.push(workload),
            }
        }
        plan
    }

    fn add(&mut self, way: &'static str, rows: &[(&Row, f64)], threads_each: u64) {
        let mut needs = Requirements { way, ..Requirements::default() };
        // Each has the machines for verdicts, and then those for proofs.
        let (mut busy, mut at_worst) = ([0.0; 2], [0.0; 2]);
        for &(row, rate) in rows {
            let bundles = rate / row.count as f64;
            let bits = 8.0 * rate * row.check_bytes;
            let purpose = usize::from(row.proof.is_some());
            busy[purpose] += rate * row.time.median;
            let has_signatures = ["dual", "signed-settlement"].contains(&&*row.workload);
            at_worst[purpose] += rate * row.time.median * if has_signatures { GRINDING } else { 1.0 };
            needs.inbound_bits_per_second += bits;
            if let Some(proof) = &row.proof {
                needs.memory_bytes = needs.memory_bytes.max(proof.peak_bytes);
                needs.validator_bits_per_second += 8.0 * bundles * (proof.proof_bytes + proof.claim_bytes) as f64;
                needs.validator_cores += bundles * proof.verify_seconds;
            } else {
                needs.validator_bits_per_second += bits;
            }
            let Row { runner, count, check_bytes, .. } = row.clone();
            let measured_rate =
                MeasuredRate { workload: row.name(), runner, count, per_second: 1.0 / row.time.median, check_bytes };
            if !self.measured.contains(&measured_rate) {
                self.measured.push(measured_rate);
            }
        }
        let [[own, shared], [own_at_worst, shared_at_worst]] =
            [busy, at_worst].map(|both| both.map(|machines| (machines / self.utilization).ceil() as u64));
        (needs.machines, needs.machines_of_each_validator) = (own.saturating_add(shared), own);
        needs.machines_at_worst = own_at_worst.saturating_add(shared_at_worst);
        needs.threads = needs.machines.saturating_mul(threads_each);
        [needs.monthly_cost, needs.monthly_cost_of_each_validator] = [needs.machines, own]
            .map(|machines| self.price_per_hour.map(|price| price * HOURS_A_MONTH * machines as f64));
        self.extrapolated.push(needs);
    }

    /// Whether no way could be planned.
    pub fn is_empty(&self) -> bool {
        self.extrapolated.is_empty()
    }

    /// What was measured, and what follows from it.
    pub fn tables(&self) -> [Table; 2] {
        let measured_rate = |MeasuredRate { workload, runner, count, per_second, check_bytes }: &MeasuredRate| {
            vec![workload.clone(), runner.clone(), whole(*count as f64), figure(*per_second), bytes(*check_bytes)]
        };
        let bandwidth = |bits: f64| format!("{} Mbit/s", figure(bits / 1e6));
        let needs = |needs: &Requirements| {
            let own_cost = needs.monthly_cost_of_each_validator;
            vec![
                needs.way.into(),
                whole((needs.machines - needs.machines_of_each_validator) as f64),
                whole(needs.machines_of_each_validator as f64),
                whole(needs.machines_at_worst as f64),
                if needs.memory_bytes == 0 { "none".into() } else { bytes(needs.memory_bytes as f64) },
                bandwidth(needs.inbound_bits_per_second),
                bandwidth(needs.validator_bits_per_second),
                figure(needs.validator_cores),
                needs.monthly_cost.zip(own_cost).map_or("no price".into(), |(all, own)| whole(all - own)),
                own_cost.map_or("no price".into(), whole),
            ]
        };
        let measured = ["Workload", "Backend", "Count", "A second", "Each"];
        let extrapolated = [
            "Way",
            "Shared machines",
            "Each validator's",
            "At worst",
            "Proving memory",
            "Inbound",
            "To a validator",
            "Its cores",
            "A month, shared",
            "A month, each validator",
        ];
        [
            Table::new("Measured, on one machine", &measured, self.measured.iter().map(measured_rate))
                .with_note("The best that the whole machine did. For a proof, the count is that of one bundle."),
            Table::new("Extrapolated", &extrapolated, self.extrapolated.iter().map(needs)).with_note(
                "Machines are taken to add up. Each validator needs its own for verdicts, while all share those that \
                 prove. Memory is measured, for each machine; a validator's cores verify every bundle. At worst \
                 is both counts together, if all signers ground their SLH-DSA signatures for the most steps.",
            ),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Machine, Proof, Scope, example_row as row};

    #[test]
    fn a_plan_adds_up_its_workloads_and_names_those_it_lacks() {
        let proof =
            Proof { proof_bytes: 900, claim_bytes: 100, peak_bytes: 7, verify_seconds: 0.5, ..Proof::default() };
        let proving = row(Group::Proofs, "settlement", Scope::Machine, 0.25);
        let rows = vec![
            Row { count: 50, check_bytes: 100.0, proof: Some(proof), ..proving },
            row(Group::Proofs, "settlement", Scope::OneCore, 0.001),
            Row { check_bytes: 1000.0, ..row(Group::Service, "dual", Scope::Machine, 0.125) },
        ];
        let machine = Machine { threads: 4, ..Machine::default() };
        let results = Results { rows, machine, price_per_hour: Some(2.0), ..Results::default() };
        let plan = Plan::new(&results, Load { settlements: 100.0, deals: 0.0, signatures: 20.0 }, 0.5);

        // 25 machines' worth of proving and 15 of verdicts, at half their rate; two bundles a second.
        let needs = Requirements {
            way: "Hashing proved, signatures by verdict",
            machines: 80,
            machines_of_each_validator: 30,
            threads: 320,
            machines_at_worst: 108,
            memory_bytes: 7,
            inbound_bits_per_second: 8.0 * (10_000.0 + 120_000.0),
            validator_bits_per_second: 8.0 * (2_000.0 + 120_000.0),
            validator_cores: 1.0,
            monthly_cost: Some(80.0 * 2.0 * 730.0),
            monthly_cost_of_each_validator: Some(30.0 * 2.0 * 730.0),
        };
        assert_eq!(plan.extrapolated, [needs]);
        assert_eq!(plan.unmeasured, ["service/settlement", "proofs/signed-settlement"]);
    }
}
