//! One page that needs no other file, no script and no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Table;
use super::rows::{rows_of, runner, validator_rows};
use super::summary::{environment, headlines, tables};
use super::units::{bytes, figure, percent, seconds, whole};
use crate::results::{Group, Latency, Proof, Results, Row, Scope};

const TITLES: [(Group, &str); 3] = [
    (Group::Verdicts, "Verdicts each second"),
    (Group::Proofs, "Proved each second"),
    (Group::Service, "Through gRPC, each second"),
];

const WORKLOADS: [(&str, &str); 11] = [
    ("chains", "SHA3 hash chains of 1 to 1,023 steps. A long-chain has 16,384."),
    ("settlement", "A payment stream's settlement, of 524 hashes. A signed one also has a dual signature."),
    ("storage, file", "A storage round of four challenges on a deal of 1 GiB; and hashing a file to make a deal."),
    (
        "ml-dsa, slh-dsa",
        "One signature under a new key, unless the keys are known. A ground one is the costliest to verify.",
    ),
    (
        "dual, transaction",
        "The ledger's default authorization, ML-DSA-44 with SLH-DSA-128f; and the same on the ledger's bytes.",
    ),
    ("inclusion, log, cohort, state, share", "One path in each of the ledger's trees."),
    ("auth-root", "Dual signatures, a tenth of them forged, with their outcomes under one root."),
    (
        "consensus-round, certificate, pulse",
        "At 100 validators: a round's votes; one quorum; and 512 approved transfers.",
    ),
    ("data-root", "The root of a block's erasure-coded body."),
    ("…-alone", "One check at a time, so that none shares SIMD lanes with another."),
    ("…-latency", "Lone checks at a fixed rate, on a server that is idle, proving or flooded with large requests."),
];

/// One bar of a chart.
struct Bar {
    label: String,
    class: &'static str,
    value: f64,
    /// The least and the most of several runs.
    range: Option<[f64; 2]>,
    text: String,
}

/// The whole report, as HTML.
pub fn page(results: &Results) -> String {
    let validator_rows = validator_rows(results);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Proofhouse on " (results.machine.cpu) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Proofhouse benchmark" }
                @let headlines = headlines(results);
                @if !headlines.is_empty() { p { "On one core:" } ul { @for line in headlines { li { (line) } } } }
                dl { @for (name, text) in environment(results) { dt { (name) } dd { (text) } } }
                p.legend {
                    span.peer { "A peer, one core" } span.core { "Proofhouse, one core" }
                    span.machine { "Proofhouse, every thread" } span.gpu { "With a GPU" }
                    "A whisker spans the slowest to the quickest run."
                }
                @for (group, title) in TITLES {
                    @let rows: Vec<_> = rows_of(results, group).filter(|row| row.fixed_rate.is_none()).collect();
                    @if !rows.is_empty() {
                        h2 { (title) }
                        .charts { @for rows in rows.chunk_by(|a, b| topic(a) == topic(b)) { (rates(results, rows)) } }
                    }
                }
                @let timed = Vec::from_iter(results.rows.iter().filter_map(|row| Some((row, row.latency?))));
                @if !timed.is_empty() {
                    h2 { "Latency through gRPC" }
                    p.note { "Here shorter is better." }
                    .charts { @for (row, latency) in timed { (latencies(row, latency)) } }
                }
                @if !validator_rows.is_empty() {
                    h2 { "A validator, with a proof and without" }
                    p.note { "For the largest bundle of each kind. Here shorter is better." }
                    .charts {
                        @for series in validator_rows.chunk_by(|a, b| a.0.workload == b.0.workload) {
                            (savings(series[series.len() - 1]))
                        }
                    }
                }
                @for each in tables(results) { (table(&each)) }
                h2 { "The workloads" }
                dl { @for (name, text) in WORKLOADS { dt { (name) } dd { (text) } } }
            }
        }
    };
    page.into_string()
}

/// The title of the chart that a row belongs to. The service has one runner, so its workloads share a chart.
fn topic(row: &Row) -> &str {
    if row.group == Group::Service { &row.runner } else { &row.workload }
}

fn rates(results: &Results, rows: &[&Row]) -> Markup {
    let bar = |row: &&Row| Bar {
        label: match row.group {
            Group::Verdicts => runner(results, row),
            Group::Proofs => format!("{} on {}", whole(row.count as f64), runner(results, row)),
            Group::Service => row.workload.clone(),
        },
        class: match row.scope {
            _ if row.device_share > 0.0 => "gpu",
            Scope::Peer => "peer",
            Scope::OneCore => "core",
            Scope::Machine | Scope::Remote => "machine",
        },
        value: 1.0 / row.time.median,
        range: Some([1.0 / row.time.most, 1.0 / row.time.least]),
        text: figure(1.0 / row.time.median),
    };
    let unit = if rows[0].group == Group::Service { "check" } else { &rows[0].unit };
    html! {
        figure {
            figcaption { (topic(rows[0])) small { "by the " (unit) } }
            (bars(&Vec::from_iter(rows.iter().map(bar))))
        }
    }
}

fn latencies(row: &Row, Latency { median, p99, .. }: Latency) -> Markup {
    let bar = |label: &str, class, value| Bar { label: label.into(), class, value, range: None, text: seconds(value) };
    let load =
        row.fixed_rate.map_or("at the highest rate".into(), |rate| format!("at {} a second", whole(rate.into())));
    html! {
        figure {
            figcaption { (row.workload) small { (load) } }
            (bars(&[bar("median", "core", median), bar("99th percentile", "machine", p99)]))
        }
    }
}

fn savings((row, proof): (&Row, &Proof)) -> Markup {
    let bar = |label: &str, class, value, unit: fn(f64) -> String| Bar {
        label: label.into(),
        class,
        value,
        range: None,
        text: unit(value),
    };
    html! {
        figure {
            figcaption { (row.workload) small { "a bundle of " (whole(row.count as f64)) } }
            (bars(&[bar("evidence", "peer", row.evidence_bytes(proof), bytes), bar("proof", "core", proof.proof_bytes as f64, bytes)]))
            (bars(&[
                bar(&proof.peer, "peer", proof.peer_seconds, seconds),
                bar("our verdicts", "core", proof.verdict_seconds, seconds),
                bar("verifying the proof", "core", proof.verify_seconds, seconds),
            ]))
        }
    }
}

fn bars(bars: &[Bar]) -> Markup {
    let longest = bars.iter().map(|bar| bar.range.map_or(bar.value, |[_, most]| most)).fold(0.0, f64::max);
    let at = |value: f64| percent(value / longest);
    html! {
        .bars {
            @for bar in bars {
                span { (bar.label) }
                svg role="img" aria-label=(bar.text) {
                    rect class=(bar.class) width=(at(bar.value)) height="100%" {}
                    @if let Some([least, most]) = bar.range { line x1=(at(least)) x2=(at(most)) y1="50%" y2="50%" {} }
                }
                b { (bar.text) }
            }
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        h2 { (table.title) }
        p.note { (table.note) }
        .wide {
            table {
                thead { tr { @for name in &table.header { th { (name) } } } }
                @for rows in table.rows.chunk_by(|a, b| a[0] == b[0]) {
                    tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::example_row as row;

    #[test]
    fn text_from_a_results_file_is_escaped() {
        let rows = vec![row(Group::Verdicts, "<script>", Scope::OneCore, 1.0)];
        let page = page(&Results { rows, size: "<script>".into(), ..Results::default() });
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    }
}
