//! Proving one piece, from nothing but what its worker is given.

use std::borrow::Cow;
use std::ops::ControlFlow;

use proofhouse_kernels::Backend;
use proofhouse_ledger::Check;
use proofhouse_protocol::dimensions::CHILDREN;
use proofhouse_protocol::leaf::{LeafCircuit, Shape};
use proofhouse_protocol::step::Step;
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::{Failure, proof};
use proofhouse_proving_kernels::{DeviceOutcome, OnCpu, Passes, PieceSize, ProvingEngine};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::engine::leaf::LeafWords;
use crate::engine::node::{NodeWitness, replay};
use crate::engine::{self, Interrupted, Watch};
use crate::load::{Load, node_cost};
use crate::records::{Records, leaf_records};
use crate::tasks::{NumberedCheck, claim_of};
use crate::{Leaf, ProveError};

/// All that proving one piece takes.
#[derive(Clone, Debug)]
pub enum Input<'a> {
    /// A leaf, and its [excerpt](Leaf::excerpt) of the job's checks.
    Leaf(&'a Leaf, Vec<Cow<'a, Check>>),
    /// A node, and its children's proofs.
    Node(Node, Vec<&'a [u8]>),
}

/// What a node's proof depends on, besides its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub(crate) has_leaves: bool,
    pub(crate) is_seal: bool,
}

/// Is told the share of some work that is done every so often, and may stop it.
pub type Progress<'a> = &'a (dyn Fn(f64) -> ControlFlow<()> + Sync);

fn report(progress: Progress<'_>, done: f64) -> Result<(), Interrupted> {
    progress(done).continue_value().ok_or(Interrupted::Stopped)
}

/// The records of a leaf, given its excerpt.
pub(crate) fn records_of(backend: Backend, leaf: &Leaf, checks: &[Cow<'_, Check>]) -> Result<Records, ProveError> {
    let checks = &Vec::from_iter(checks.iter().map(Cow::as_ref));
    let claims =
        leaf.checks().zip(checks).map(|(index, check)| claim_of(index, check)).collect::<Result<Vec<_>, _>>()?;
    let mut tasks = Vec::new();
    for check in NumberedCheck::all(leaf.checks.start, leaf.first_number, checks, &claims) {
        let own = check.tasks(backend, &leaf.repeats, leaf.tasks(check.index), &leaf.end.unfinished)?;
        tasks.extend(own.into_iter().map(|(_, task)| (check.index, task)));
    }
    Ok(leaf_records(backend, leaf, &tasks))
}

/// The circuit, shape and role of a lone leaf that has these records.
pub(crate) fn lone_layout(records: &Records) -> Result<(LeafCircuit, Shape, Role), Failure> {
    let load = Load::NONE.with(records.0.keys().map(|&kind| (kind, records.count(kind))));
    let kinds = load.groups().map(|(kind, _)| kind);
    let role = Role::LoneLeaf(kinds.clone().map(|kind| 1 << kind as usize).sum());
    Ok((LeafCircuit::new(kinds), load.shape().ok_or(Failure::Capacity)?, role))
}

/// A top starts with a word that says what it is.
pub(crate) fn framed(role: Role, proof: Vec<u8>) -> Vec<u8> {
    match role {
        Role::LoneLeaf(chips) => [&chips.to_le_bytes()[..], &proof].concat(),
        Role::Seal => [&[0; 8][..], &proof].concat(),
        Role::Leaf | Role::Node => proof,
    }
}

pub(crate) fn prove_leaf(
    engine: &dyn ProvingEngine,
    leaf: &Leaf,
    checks: &[Cow<'_, Check>],
    progress: Progress<'_>,
) -> Result<Vec<u8>, ProveError> {
    let records = records_of(engine.cpu(), leaf, checks)?;
    let lone = leaf.is_lone.then(|| lone_layout(&records)).transpose()?;
    let (circuit, shape, role) = lone.as_ref().map_or_else(
        || (LeafCircuit::full(), Shape::FULL, Role::Leaf),
        |(circuit, shape, role)| (circuit, *shape, *role),
    );
    let words = LeafWords::new(engine.cpu(), circuit, shape, records);
    let rows_share = leaf.cost.hashing_seconds / leaf.cost.seconds();
    let chips = words.chips();
    prove_anywhere(
        engine,
        &engine::leaf::size(&words, &chips, leaf.cost.seconds()),
        role,
        progress,
        &|passes, watch| engine::leaf::prove(&words, &leaf.span(), role, (passes, rows_share), watch),
    )
}

pub(crate) fn prove_node(
    engine: &dyn ProvingEngine,
    Node { has_leaves, is_seal }: Node,
    children: &[&[u8]],
    progress: Progress<'_>,
) -> Result<Vec<u8>, ProveError> {
    if !(1..=CHILDREN).contains(&children.len()) {
        return Err(Failure::Range.into());
    }
    let (step, role) =
        (if has_leaves { Step::OfLeaf } else { Step::OfNode }, if is_seal { Role::Seal } else { Role::Node });
    let steps = children.par_iter().map(|child| replay(step, child)).collect::<Result<Vec<_>, _>>()?;
    let size = engine::node::size(steps.len(), role, node_cost(steps.len()).seconds());
    prove_anywhere(engine, &size, role, progress, &|passes, watch| {
        engine::node::prove(NodeWitness::new(engine.cpu(), step, &steps), role, passes, watch)
    })
}

/// Proves a piece with some passes.
type Attempt<'a> = &'a dyn Fn(&dyn Passes, Watch<'_>) -> Result<Vec<u8>, Interrupted>;

/// Proves a piece on a device, if the engine lends one and its proof verifies, and otherwise on the CPU.
fn prove_anywhere(
    engine: &dyn ProvingEngine,
    size: &PieceSize<'_>,
    role: Role,
    progress: Progress<'_>,
    attempt: Attempt<'_>,
) -> Result<Vec<u8>, ProveError> {
    let cpu = OnCpu::new(engine.cpu());
    let on = |passes: &dyn Passes| {
        let watch = |done| {
            if passes.has_failed() { Err(Interrupted::Failed(Failure::Truncated)) } else { report(progress, done) }
        };
        attempt(passes, &watch).map(|proof| framed(role, proof))
    };
    let checked = |proof: Vec<u8>| {
        match role {
            Role::LoneLeaf(_) | Role::Seal => _ = proof::verify_top(&proof)?,
            Role::Leaf | Role::Node => _ = proof::verify_piece(role, &proof)?,
        }
        Ok(proof)
    };

    // If a device's proof fails and the CPU's does not, the device is to blame.
    let mut outcome = None;
    engine.lend_device(size, &mut |device| {
        let on_device = on(device).and_then(checked);
        let (result, finding) = match on_device {
            Ok(_) => (on_device, DeviceOutcome::Right),
            Err(Interrupted::Stopped) => (on_device, DeviceOutcome::Unknown),
            Err(Interrupted::Failed(_)) => {
                device.release();
                let result = on(&cpu).and_then(checked);
                let finding = if result.is_ok() { DeviceOutcome::Wrong } else { DeviceOutcome::Unknown };
                (result, finding)
            }
        };
        outcome = Some(result);
        finding
    });
    Ok(outcome.unwrap_or_else(|| on(&cpu))?)
}
