//! The records of a whole leaf: its tasks, and the lists that bring them in and carry the rest out.

use std::collections::HashMap;

use proofhouse_kernels::Backend;
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::ml_dsa::SIGNATURES_PER_KEY;
use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::statement::{Goal, WalkGoal};
use rayon::prelude::*;

use super::ml_dsa::Turn;
use super::record::Records;
use super::walks::Walked;
use super::{auth_roots, lists, ml_dsa, slh_dsa, sponges, trees, walks};
use crate::leaf::Leaf;
use crate::tasks::{Evidence, Task};

/// The tasks whose records one thread makes at a time.
const TASKS_AT_ONCE: usize = 4;

/// `tasks` are the leaf's, each with the index of its check.
pub(crate) fn leaf_records(backend: Backend, leaf: &Leaf, tasks: &[(usize, Task<'_>)]) -> Records {
    // The walk that was carried in comes first. Only the leaf's last walk may be cut.
    let carried = leaf.start.walk.map(|walk| Task { goal: Goal::Walk(walk.into()), evidence: Evidence::None });
    let all = Vec::from_iter(carried.iter().chain(tasks.iter().map(|(_, task)| task)));
    let walks = Vec::from_iter(all.iter().enumerate().map(|(index, task)| {
        let left = leaf.end.walk.filter(|_| index + 1 == all.len()).map_or(0, |walk| walk.steps);
        task.walk().map(|(value, steps)| (value, (steps - left) as usize)).unwrap_or_default()
    }));

    let each = all.par_iter().zip(Walked::all(backend, &walks)).zip(turns(&all)).with_min_len(TASKS_AT_ONCE);
    let parts = each.fold(Records::default, |mut records, ((task, walked), turns)| {
        let is_cut = task.walk().is_some_and(|(_, steps)| steps > walked.steps());
        record_task(
            backend,
            task,
            (&walked, leaf.end.walk.filter(|_| is_cut).map(|walk| walk.head)),
            &turns,
            &mut records,
        );
        records
    });
    parts.reduce(Records::default, Records::joined).joined(lists::of_leaf(backend, leaf, tasks))
}

/// `walked` is the leaf's part of the task's walk. If that is cut, `head` is where it ends.
fn record_task(
    backend: Backend,
    task: &Task<'_>,
    (walked, head): (&Walked, Option<Digest>),
    turns: &[Turn],
    records: &mut Records,
) {
    match (&task.goal, &task.evidence) {
        (Goal::Walk(goal), _) => walks::record(*goal, walked, records),
        (Goal::Path(goal), Evidence::Path(evidence)) => {
            let walk = task.walk().map(|(value, steps)| WalkGoal {
                value,
                steps,
                head: head.or(walked.last()).unwrap_or(value),
            });
            trees::list(goal, evidence, walk.map(|walk| walk.head).unwrap_or_default(), records);
            walk.into_iter().for_each(|walk| walks::record(walk, walked, records));
        }
        (Goal::State(_), Evidence::State(check)) => trees::state(check, records),
        (Goal::Cohort(goal), Evidence::Cohort(path)) => trees::cohort(goal, path, records),
        (Goal::Share(goal), Evidence::Share(paths)) => trees::share(goal, paths, records),
        (_, Evidence::Seat(seat)) => lists::seat(seat, records),
        (_, Evidence::Entry(entry)) => auth_roots::entry(entry, records),
        (_, Evidence::Blocks(own)) => {
            _ = sponges::blocks(own.label, own.string, own.blocks.clone(), own.state, records)
        }
        (_, Evidence::Signature(_)) => {}
        _ => unreachable!("a task's evidence is of its goal's kind"),
    }
    for (verification, &turn) in task.verifications().into_iter().zip(turns) {
        match verification.goal.scheme {
            ProvedScheme::SlhDsa(set) => slh_dsa::record(set, verification, records),
            ProvedScheme::MlDsa44 => ml_dsa::record(backend, verification, turn, records),
        }
    }
}

/// The records of one task that has no walk, without any list.
#[cfg(test)]
pub(crate) fn task_records(task: &Task<'_>) -> Records {
    let mut records = Records::default();
    record_task(Backend::detect(), task, (&Walked::default(), None), &turns(&[task])[0], &mut records);
    records
}

/// For each task, each of its signatures' turns with its key. Only ML-DSA reads them.
fn turns(tasks: &[&Task<'_>]) -> Vec<Vec<Turn>> {
    let (mut turns, mut latest) = (Vec::<Vec<Turn>>::with_capacity(tasks.len()), HashMap::new());
    for (index, task) in tasks.iter().enumerate() {
        turns.push(Vec::new());
        for (place, own) in task.verifications().into_iter().enumerate() {
            turns[index].push(Turn { first: own.goal.number, turn: 0, hands_on: false });
            let Some((task, earlier)) = own.lattice_key().and_then(|key| latest.insert(key, (index, place))) else {
                continue;
            };
            let before = turns[task][earlier];
            if before.turn + 1 < SIGNATURES_PER_KEY {
                turns[index][place] = Turn { turn: before.turn + 1, ..before };
                turns[task][earlier].hands_on = true;
            }
        }
    }
    turns
}
