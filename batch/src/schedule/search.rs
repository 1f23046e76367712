//! Monte Carlo tree search over the moves of a [`Table`].

use std::f64::consts::SQRT_2;

use super::decision::Considered;
use super::table::{Move, Position, Table};

/// A search may take this share of the time of the greedy move's bundle, and this many visits.
const BUDGET: f64 = 0.002;
const MOST_VISITS: u32 = 48;
/// `β`: the weight of a move's prior, which falls with its rank.
const BETA: f64 = 0.3;
/// A move has `Q = 0` if its value is short of the best by this share of the greedy move's worth.
const SCALE: f64 = 0.02;
/// The tree is kept to this depth.
const KEPT: usize = 3;

pub(super) struct Node {
    pub played: Move,
    position: Position,
    visits: u32,
    /// The best playout through it. Playouts are not random, so a mean would only count the mistakes below it.
    value: f64,
    /// Proposed on its second visit.
    children: Option<Vec<Node>>,
}

fn nodes(table: &Table<'_>, from: Position, moves: Vec<Move>) -> Vec<Node> {
    let node =
        |played| Node { played, position: table.play(from, &played), visits: 0, value: f64::MIN, children: None };
    moves.into_iter().map(node).collect()
}

/// The first moves, as they stand when the budget is spent. The budget is counted, not timed, so that the same queue
/// always gives the same decision.
pub(super) fn search(table: &Table<'_>, width: usize) -> Vec<Node> {
    let mut roots = nodes(table, table.opening(), table.first_moves(width));
    let Some(greedy) = roots.first().map(|root| root.played) else { return roots };
    let affordable = (BUDGET * greedy.seconds / table.playout_seconds()) as u32;
    for _ in 0..if roots.len() == 1 { 1 } else { affordable.clamp(1, MOST_VISITS) } {
        visit(&mut roots, table, width, (SCALE * greedy.worth).max(f64::MIN_POSITIVE));
    }
    roots
}

/// Visits the sibling with the highest `Q + √2·√(ln N / n) + β·prior`, and returns its value.
fn visit(siblings: &mut [Node], table: &Table<'_>, width: usize, scale: f64) -> f64 {
    let log_visits = f64::from(siblings.iter().map(|node| node.visits).sum::<u32>()).ln();
    let best = siblings.iter().map(|node| node.value).fold(f64::MIN, f64::max);
    let appeal = |(rank, node): (usize, &Node)| match node.visits {
        0 => f64::INFINITY,
        visits => {
            let quality = (1.0 - (best - node.value) / scale).max(0.0);
            quality + SQRT_2 * (log_visits / f64::from(visits)).sqrt() + BETA / (1 + rank) as f64
        }
    };
    let appeals = siblings.iter().enumerate().map(appeal).enumerate();
    let (chosen, _) = appeals.rev().max_by(|a, b| a.1.total_cmp(&b.1)).expect("a visit has a move to make");
    let node = &mut siblings[chosen];
    let value = if node.visits == 0 {
        table.play_out(node.position)
    } else {
        let position = node.position;
        match node.children.get_or_insert_with(|| nodes(table, position, table.next_moves(&position, width))) {
            children if children.is_empty() => node.value,
            children => visit(children, table, width, scale),
        }
    };
    (node.visits, node.value) = (node.visits + 1, node.value.max(value));
    node.value
}

/// The most visited. Where the budget was too small to tell them apart, it is the best valued, and then the first.
pub(super) fn most_visited(siblings: &[Node]) -> Option<usize> {
    let order = |a: &Node, b: &Node| a.visits.cmp(&b.visits).then(a.value.total_cmp(&b.value));
    (0..siblings.len()).rev().max_by(|&a, &b| order(&siblings[a], &siblings[b]))
}

/// The moves that were visited, and under the most visited of them the same again.
pub(super) fn account(siblings: &[Node], table: &Table<'_>, depth: usize) -> Vec<Considered> {
    let taken = most_visited(siblings);
    let considered = |(index, node): (usize, &Node)| {
        let (is_taken, Move { seat, jobs, seconds, gain, .. }) = (Some(index) == taken, node.played);
        let below = node.children.as_deref().filter(|_| is_taken && depth + 1 < KEPT).unwrap_or_default();
        Considered {
            worker: table.seats[seat].name.into(),
            feed: table.requests(jobs).next().map(|lead| lead.feed.to_string()),
            jobs: jobs.count_ones(),
            seconds,
            gain,
            visits: node.visits,
            value: node.value,
            taken: is_taken,
            then: account(below, table, depth + 1),
        }
    };
    siblings.iter().enumerate().filter(|(_, node)| node.visits > 0).map(considered).collect()
}
