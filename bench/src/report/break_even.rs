//! The bundle size from which a proof is smaller or quicker to check than the evidence that it replaces.

use super::Table;
use super::rows::validator_rows;
use super::units::{figure, whole};
use crate::results::{Proof, Results, Row};

pub fn table(results: &Results) -> Table {
    let row = |series: &[(&Row, &Proof)]| {
        let crossing = |costs: fn(&Row, &Proof) -> [f64; 2]| {
            crossing(&Vec::from_iter(series.iter().map(|&(row, proof)| (row.count as f64, costs(row, proof)))))
        };
        vec![
            series[0].0.workload.clone(),
            crossing(|row, proof| [proof.proof_bytes as f64, row.evidence_bytes(proof)]),
            crossing(|_, proof| [proof.verify_seconds, proof.verdict_seconds]),
            crossing(|_, proof| [proof.verify_seconds, proof.peer_seconds]),
        ]
    };
    let all = validator_rows(results);
    let validator_rows = all.chunk_by(|a, b| a.0.workload == b.0.workload).filter(|series| series.len() > 1);
    let header = ["Workload", "In bytes", "In time, against our verdicts", "In time, against the peer's"];
    Table::new("The bundle from which a proof wins", &header, validator_rows.map(row))
        .with_note("A size between two measured bundles is interpolated. None is extrapolated.")
}

/// Describes where the proof starts to win. Each point is a bundle size, with the costs with and without a proof.
fn crossing(points: &[(f64, [f64; 2])]) -> String {
    let excess = |index: usize| points[index].1[0] - points[index].1[1];
    match (0..points.len()).rfind(|&index| excess(index) >= 0.0) {
        None => format!("already at {}", whole(points[0].0)),
        Some(lost) => match (points[lost], points.get(lost + 1)) {
            ((_, [_, 0.0]), None) => "never: it has no evidence".into(),
            ((size, [with, without]), None) => format!("not yet: {} times at {}", figure(with / without), whole(size)),
            ((below, _), Some((above, _))) => {
                let part = excess(lost) / (excess(lost) - excess(lost + 1));
                format!("from about {}", whole((below + part * (above - below)).ceil()))
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crossing_is_interpolated_and_never_extrapolated() {
        let points = [(10.0, [100.0, 20.0]), (110.0, [200.0, 220.0]), (500.0, [300.0, 1000.0])];
        assert_eq!(crossing(&points), "from about 90");
        assert_eq!(crossing(&points[1..]), "already at 110");
        assert_eq!(crossing(&points[..1]), "not yet: 5.00 times at 10");
    }
}
