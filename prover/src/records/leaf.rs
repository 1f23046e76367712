//! The records of a whole leaf: its tasks, and the lists that bring them in and carry the rest out.

use std::collections::HashMap;

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Walk;
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::ml_dsa::SIGNATURES_PER_KEY;
use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::statement::{Entry, GROUP_CLAIMS, Goal, Post, WalkGoal, link, list_post, posts_of};
use rayon::prelude::*;

use super::ml_dsa::Turn;
use super::record::{Record, Records};
use super::{CHAIN, ml_dsa, slh_dsa, trees, walks};
use crate::leaf::Leaf;
use crate::task::{Evidence, Task};

/// The tasks whose records one thread makes at a time.
const TASKS_AT_ONCE: usize = 4;

/// `tasks` are those whose goals the leaf opens, each with the index of its check.
pub(crate) fn leaf_records(backend: Backend, leaf: &Leaf, tasks: &[(usize, Task<'_>)]) -> Records {
    // The walk that was carried in comes first. Only the leaf's last walk may be cut.
    let carried = leaf.start.walk.map(|walk| Task { goal: Goal::Walk(walk.into()), evidence: Evidence::None });
    let all = Vec::from_iter(carried.iter().chain(tasks.iter().map(|(_, task)| task)));
    let mut elements = Vec::from_iter(all.iter().enumerate().map(|(index, task)| {
        let left = leaf.end.walk.filter(|_| index + 1 == all.len()).map_or(0, |walk| walk.steps);
        vec![Digest::default(); task.walk().map_or(0, |(_, steps)| steps - left) as usize]
    }));
    let walks =
        all.iter().zip(&mut elements).filter_map(|(task, elements)| Some(Walk::new(task.walk()?.0, 1, elements)));
    CHAIN.walk(backend, walks.collect());

    let each = all.par_iter().zip(elements).zip(turns(&all)).with_min_len(TASKS_AT_ONCE);
    let parts = each.fold(Records::default, |mut records, ((task, elements), turn)| {
        let is_cut = task.walk().is_some_and(|(_, steps)| steps > elements.len() as u64);
        record_task(
            backend,
            task,
            (&elements, leaf.end.walk.filter(|_| is_cut).map(|walk| walk.head)),
            turn,
            &mut records,
        );
        records
    });
    parts.reduce(Records::default, Records::joined).joined(list_records(backend, leaf, tasks))
}

/// `elements` are the leaf's part of the task's walk. If that is cut, `head` is where it ends.
fn record_task(
    backend: Backend,
    task: &Task<'_>,
    (elements, head): (&[Digest], Option<Digest>),
    turn: Turn,
    records: &mut Records,
) {
    match (&task.goal, &task.evidence) {
        (Goal::Walk(goal), _) => walks::record(*goal, elements, records),
        (Goal::Path(goal), Evidence::Path(evidence)) => {
            let walk = task.walk().map(|(value, steps)| WalkGoal {
                value,
                steps,
                head: head.or(elements.last().copied()).unwrap_or(value),
            });
            trees::list(goal, evidence, walk.map(|walk| walk.head).unwrap_or_default(), records);
            walk.into_iter().for_each(|walk| walks::record(walk, elements, records));
        }
        (Goal::State(_), Evidence::State(check)) => trees::state(check, records),
        (Goal::Cohort(goal), Evidence::Cohort(path)) => trees::cohort(goal, path, records),
        (Goal::Signature(goal), Evidence::Signature(signature)) => match goal.scheme {
            ProvedScheme::SlhDsa(set) => slh_dsa::record(set, goal, signature, records),
            ProvedScheme::MlDsa44 => ml_dsa::record(backend, goal, signature, turn, records),
        },
        _ => unreachable!("a task's evidence is of its goal's kind"),
    }
}

/// The records of one task that has no walk, without any list.
#[cfg(test)]
pub(crate) fn task_records(task: &Task<'_>) -> Records {
    let mut records = Records::default();
    record_task(Backend::detect(), task, (&[], None), Turn::default(), &mut records);
    records
}

/// Each ML-DSA signature's turn with its key. Other tasks get the default.
fn turns(tasks: &[&Task<'_>]) -> Vec<Turn> {
    let (mut turns, mut latest) = (vec![Turn::default(); tasks.len()], HashMap::new());
    for (index, task) in tasks.iter().enumerate() {
        let Some(goal) = task.lattice_signature() else { continue };
        turns[index] = Turn { first: goal.number, turn: 0, hands_on: false };
        if let Some(before) =
            latest.insert(goal.key, index).filter(|&before| turns[before].turn + 1 < SIGNATURES_PER_KEY)
        {
            turns[index] = Turn { turn: turns[before].turn + 1, ..turns[before] };
            turns[before].hands_on = true;
        }
    }
    turns
}

fn list_records(backend: Backend, leaf: &Leaf, tasks: &[(usize, Task<'_>)]) -> Records {
    let mut records = Records::default();
    let mut add = |kind: ChipKind, Entry { post, rest }: Entry, digest: Digest| {
        let record =
            Record::new(kind).numbers("has_rest", (kind == ChipKind::OpenEntry).then_some(rest.is_some().into()));
        records.add(record.bytes("rest", &rest.unwrap_or_default()).bytes("post", &post).bytes("image", &digest));
    };

    let posts = posts_of(backend, &Vec::from_iter(tasks.iter().map(|(_, task)| task.goal.clone())));
    let (mut unlisted, mut groups) = (posts.as_slice(), Vec::<(&[Post], _)>::new());
    for group in tasks.chunk_by(|(a, _), (b, _)| a / GROUP_CLAIMS == b / GROUP_CLAIMS) {
        let own = unlisted
            .split_off(..group.iter().map(|(_, task)| task.goal.post_count()).sum())
            .expect("they were counted");
        groups.push((own, leaf.end.group_rest.filter(|_| unlisted.is_empty())));
    }
    let mut later_groups = leaf.end.later_groups;
    for (index, (&(posts, rest), digests)) in groups.iter().zip(link(backend, &groups)).enumerate().rev() {
        for (place, &post) in posts.iter().enumerate() {
            add(ChipKind::OpenEntry, Entry { post, rest: digests.get(place + 1).copied().or(rest) }, digests[place]);
        }
        // The first group may have been opened in an earlier leaf.
        if index > 0 || leaf.start.group_rest.is_none() {
            let entry = Entry { post: list_post(&digests[0]), rest: Some(later_groups) };
            later_groups = entry.digest();
            add(ChipKind::OpenEntry, entry, later_groups);
        }
    }
    for (kind, carry) in [(ChipKind::OpenEntry, &leaf.start), (ChipKind::CloseEntry, &leaf.end)] {
        carry.entries().into_iter().for_each(|entry| add(kind, entry, entry.digest()));
    }
    records
}
