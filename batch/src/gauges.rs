//! The metrics that are read at each scrape, and the scrape's text. No label's value comes from a client.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use proofhouse_hardware::Fleet;

use crate::cluster::Activity;
use crate::metrics;
use crate::services::Services;

type Labelled<M> = Family<[(&'static str, String); 1], M>;

impl Services {
    /// Every metric, in the OpenMetrics text format. It may block on the disk.
    pub fn metrics_text(&self) -> String {
        text([&self.registry, &read_gauges(self)])
    }
}

fn read_gauges(
    Services { health, jobs, batcher, judge, fleet, cluster, certificate_expiry, .. }: &Services,
) -> Registry {
    let mut registry = metrics::registry();
    let overview = jobs.overview();
    for (name, help, value) in [
        ("ready", "1 while the server is ready", f64::from(health.unready_reasons().is_empty())),
        ("waiting_verdict_bytes", "Checks that have no verdict yet", batcher.waiting_bytes() as f64),
        (
            "waiting_jobs",
            "Jobs that wait for their verdicts or their proof",
            overview.waiting.values().sum::<usize>() as f64,
        ),
        ("waiting_job_bytes", "Bytes reserved by active jobs and by uploads", overview.bytes as f64),
        ("oldest_job_seconds", "The age of the oldest waiting job", overview.oldest.as_secs_f64()),
        ("proving_jobs", "Jobs that are being proved", overview.proving as f64),
        ("workers", "Local provers and the cluster's workers", overview.workers.len() as f64),
        (
            "busy_workers",
            "Workers that are proving a bundle",
            overview.workers.iter().filter(|it| it.is_busy).count() as f64,
        ),
        ("service_ratio", "The service's persistence ratio", overview.ratio),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    registry.register(
        "signatures",
        "Signatures verified, not counting cached results",
        ConstCounter::new(judge.signatures_verified()),
    );
    let [hits, lookups] = judge.key_cache_hits().map(ConstCounter::new);
    registry.register("key_cache_hits", "ML-DSA keys that were found in the cache", hits);
    registry.register("key_cache_lookups", "Lookups in the cache of ML-DSA keys", lookups);
    if let Some(usage) = jobs.usage() {
        registry.register("data_bytes", "What the data directory holds", ConstGauge::new(usage.data_bytes as f64));
        registry.register("disk_free_bytes", "What its disk has free", ConstGauge::new(usage.disk_free_bytes as f64));
    }
    if let expiry @ 1.. = certificate_expiry.load(Relaxed) {
        registry.register(
            "certificate_expiry_seconds",
            "When the TLS certificate expires, since 1970",
            ConstGauge::new(expiry as f64),
        );
    }
    if let Some(cluster) = cluster {
        registry.register("nats_up", "1 while NATS can carry work", ConstGauge::new(i64::from(cluster.is_up())));
        registry.register(
            "nats_failures",
            "Failed checks of NATS, and tries to send a task",
            ConstCounter::new(cluster.failures()),
        );
    }

    let ratios = Labelled::<Gauge<f64, AtomicU64>>::default();
    let flags = Labelled::<Gauge>::default();
    for worker in overview.workers {
        let label = [("worker", worker.name.to_string())];
        ratios.get_or_create(&label).set(worker.ratio);
        flags.get_or_create(&label).set(worker.is_flagged.into());
    }
    registry.register("worker_ratio", "Each worker's persistence ratio", ratios);
    registry.register("worker_flagged", "1 while a worker gets less work, because its ratio is too low", flags);

    register_devices(&mut registry, fleet);
    registry
}

fn register_devices(registry: &mut Registry, fleet: &Fleet) {
    let faults = Labelled::<Counter>::default();
    let quarantined = Labelled::<Gauge>::default();
    for device in fleet.reports() {
        let label = [("device", device.id)];
        faults.get_or_create(&label).inc_by(device.faults.into());
        quarantined.get_or_create(&label).set(device.quarantined.is_some().into());
    }
    registry.register("device_faults", "Faults and failed self-tests of each GPU", faults);
    registry.register("device_quarantined", "1 while a GPU gets no work", quarantined);
}

/// The metrics of a process of workers, in the OpenMetrics text format.
pub fn worker_metrics_text(activity: &Activity, is_ready: bool, fleet: &Fleet) -> String {
    let mut registry = metrics::registry();
    let [busy, proved, failed] = [&activity.busy, &activity.proved, &activity.failed].map(|count| count.load(Relaxed));
    registry.register("ready", "1 while it can take work", ConstGauge::new(i64::from(is_ready)));
    registry.register("busy_workers", "Workers that are proving a piece", ConstGauge::new(busy as i64));
    registry.register("proved_pieces", "Leaves and nodes that it has proved", ConstCounter::new(proved));
    registry.register("failed_pieces", "Leaves and nodes that it could not prove", ConstCounter::new(failed));
    register_devices(&mut registry, fleet);
    text([&registry])
}

fn text<const N: usize>(registries: [&Registry; N]) -> String {
    let mut text = String::new();
    for registry in registries {
        encode_registry(&mut text, registry).expect("a string takes any text");
    }
    encode_eof(&mut text).expect("a string takes any text");
    text
}
