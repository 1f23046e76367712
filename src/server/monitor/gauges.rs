//! The metrics that are read when they are asked for. No label comes from a client.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::Monitor;

type By<M> = Family<[(&'static str, String); 1], M>;

pub fn read(Monitor { pulse, proving, batcher, judge, fleet, .. }: &Monitor) -> Registry {
    let (mut registry, overview) = (super::registry(), proving.overview());
    for (name, help, value) in [
        ("ready", "1 if /readyz says so", f64::from(pulse.hindrances().is_empty())),
        ("waiting_verdict_bytes", "Checks that have no verdict yet", batcher.waiting_bytes() as f64),
        (
            "waiting_jobs",
            "Jobs that wait for their verdicts or their proof",
            overview.waiting.values().sum::<usize>() as f64,
        ),
        ("waiting_job_bytes", "The room that open and arriving jobs take", overview.bytes as f64),
        ("oldest_job_seconds", "The age of the oldest waiting job", overview.oldest.as_secs_f64()),
        ("proving_jobs", "Jobs that are being proved", overview.proving as f64),
        ("workers", "Local provers and the cluster's workers", overview.workers.len() as f64),
        ("busy_workers", "Those that have a bundle", overview.workers.iter().filter(|it| it.is_busy).count() as f64),
        ("service_ratio", "The service's persistence ratio", overview.ratio),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    registry.register(
        "signatures",
        "Signatures verified, and not remembered",
        ConstCounter::new(judge.signatures_verified()),
    );
    let [hits, lookups] = judge.key_cache_hits().map(ConstCounter::new);
    registry.register("key_cache_hits", "ML-DSA keys that were found expanded", hits);
    registry.register("key_cache_lookups", "ML-DSA keys that were looked for", lookups);

    let (ratios, flags) = (By::<Gauge<f64, AtomicU64>>::default(), By::<Gauge>::default());
    for worker in overview.workers {
        let label = [("worker", worker.name.to_string())];
        ratios.get_or_create(&label).set(worker.ratio);
        flags.get_or_create(&label).set(worker.is_flagged.into());
    }
    registry.register("worker_ratio", "Each worker's persistence ratio", ratios);
    registry.register("worker_flagged", "1 while a worker gets less work, as its ratio has sunk", flags);

    let (faults, quarantined) = (By::<Counter>::default(), By::<Gauge>::default());
    for device in fleet.reports() {
        let label = [("device", device.id)];
        faults.get_or_create(&label).inc_by(device.faults.into());
        quarantined.get_or_create(&label).set(device.quarantined.is_some().into());
    }
    registry.register("device_faults", "Faults and failed self-tests of each GPU", faults);
    registry.register("device_quarantined", "1 while a GPU gets no work", quarantined);
    registry
}
