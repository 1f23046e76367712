//! Monte Carlo tree search over the moves of a [`SearchModel`].

use std::f64::consts::SQRT_2;

use super::decision::ConsideredMove;
use super::model::{Move, Position, SearchModel};

/// A search may take this share of the greedy bundle's proving time.
const BUDGET: f64 = 0.002;
const MAX_VISITS: u32 = 48;
/// `β`: the weight of a move's prior, which falls with its rank.
const BETA: f64 = 0.3;
/// `Q` falls from 1 to 0 as a move's value falls below the best by this share of the greedy move's worth.
const SCALE: f64 = 0.02;
/// A decision records this many levels of the tree.
const RECORDED_DEPTH: usize = 3;

pub(super) struct Node {
    pub played: Move,
    position: Position,
    visits: u32,
    /// The best playout through this node. Playouts are deterministic, so a mean would only measure bad moves below it.
    value: f64,
    /// Expanded on the node's second visit.
    children: Option<Vec<Node>>,
}

fn nodes(model: &SearchModel<'_>, from: Position, moves: Vec<Move>) -> Vec<Node> {
    let node =
        |played| Node { played, position: model.play(from, &played), visits: 0, value: f64::MIN, children: None };
    moves.into_iter().map(node).collect()
}

/// Runs the search and returns the top level of its tree. The budget is a count of visits and not a time, so the same
/// queue always gives the same decision.
pub(super) fn search(model: &SearchModel<'_>, width: usize) -> Vec<Node> {
    let mut roots = nodes(model, model.initial_position(), model.first_moves(width));
    let Some(greedy) = roots.first().map(|root| root.played) else { return roots };
    let affordable = (BUDGET * greedy.seconds / model.playout_seconds()) as u32;
    let visits = if roots.len() == 1 { 1 } else { affordable.clamp(1, MAX_VISITS) };
    let scale = (SCALE * greedy.worth).max(f64::MIN_POSITIVE);
    for _ in 0..visits {
        visit(&mut roots, model, width, scale);
    }
    roots
}

/// Visits the sibling with the highest `Q + √2·√(ln N / n) + β·prior`, and returns its value.
fn visit(siblings: &mut [Node], model: &SearchModel<'_>, width: usize, scale: f64) -> f64 {
    let log_visits = f64::from(siblings.iter().map(|node| node.visits).sum::<u32>()).ln();
    let best = siblings.iter().map(|node| node.value).fold(f64::MIN, f64::max);
    let score = |(rank, node): (usize, &Node)| match node.visits {
        0 => f64::INFINITY,
        visits => {
            let quality = (1.0 - (best - node.value) / scale).max(0.0);
            quality + SQRT_2 * (log_visits / f64::from(visits)).sqrt() + BETA / (1 + rank) as f64
        }
    };
    let scores = siblings.iter().enumerate().map(score).enumerate();
    let (chosen, _) = scores.rev().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a visit has a move to make");
    let node = &mut siblings[chosen];
    let value = if node.visits == 0 {
        model.play_out(node.position)
    } else {
        let position = node.position;
        match node.children.get_or_insert_with(|| nodes(model, position, model.next_moves(&position, width))) {
            children if children.is_empty() => node.value,
            children => visit(children, model, width, scale),
        }
    };
    node.visits += 1;
    node.value = node.value.max(value);
    node.value
}

/// The index of the most visited node. Ties go to the highest value, and then to the first.
pub(super) fn most_visited(siblings: &[Node]) -> Option<usize> {
    let order = |a: &Node, b: &Node| a.visits.cmp(&b.visits).then(a.value.total_cmp(&b.value));
    (0..siblings.len()).rev().max_by(|&a, &b| order(&siblings[a], &siblings[b]))
}

/// The visited moves, for a decision's record. Only the most visited one lists its children.
pub(super) fn explain(siblings: &[Node], model: &SearchModel<'_>, depth: usize) -> Vec<ConsideredMove> {
    let taken = most_visited(siblings);
    let considered = |(index, node): (usize, &Node)| {
        let is_taken = Some(index) == taken;
        let Move { slot, jobs, seconds, gain, .. } = node.played;
        let below = node.children.as_deref().filter(|_| is_taken && depth + 1 < RECORDED_DEPTH).unwrap_or_default();
        ConsideredMove {
            worker: model.slots[slot].name.into(),
            feed: model.requests(jobs).next().map(|lead| lead.feed.to_string()),
            jobs: jobs.count_ones(),
            seconds,
            gain,
            visits: node.visits,
            value: node.value,
            taken: is_taken,
            then: explain(below, model, depth + 1),
        }
    };
    siblings.iter().enumerate().filter(|(_, node)| node.visits > 0).map(considered).collect()
}
