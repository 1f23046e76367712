//! What every benchmark shares.

use std::time::Duration;

use criterion::Criterion;

/// Runs the benchmarks on one core.
pub fn on_one_core(benches: impl FnOnce(&mut Criterion) + Send) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let criterion =
            Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
        let mut criterion = criterion.sample_size(10).configure_from_args();
        benches(&mut criterion);
        criterion.final_summary();
    });
}
