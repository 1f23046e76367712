//! A model of an H100's times, for leaves of hashes. It is fitted to `profiles/nvidia-h100-80gb-hbm3-cuda-0.json`.

use std::time::Duration;

use proofhouse_gpu::Pass;

/// Half of a measured round trip, and the measured rate of sending.
pub fn transfer(words: usize) -> Duration {
    Duration::from_secs_f64(10.5e-6 + 4.0 * words as f64 / 10.7e9)
}

pub fn kernels(passes: &[Pass], input: &[u32]) -> Duration {
    Duration::from_secs_f64(passes.iter().map(|pass| nanoseconds(pass, input)).sum::<f64>() / 1e9)
}

fn nanoseconds(&Pass { kernel, params: [threads, _, arguments, _] }: &Pass, input: &[u32]) -> f64 {
    let threads = f64::from(threads);
    match kernel {
        // The profile's steps, over its 24 layers of 4.1 million rows. They include the small passes around them.
        "weigh_grid_pass" => 1.36 * threads,
        "weigh_bits_pass" => 2.4 * threads,
        "make_forms_pass" => 0.6 * threads,
        "sum_round_pass" => {
            // After its counts of threads, a part has the planes and the entries that are read. Only the first part counts.
            let [planes, entries] = [4, 5].map(|at| f64::from(input[arguments as usize + at]));
            0.0017 * planes * entries
        }
        // The rate of chains.
        "permute_states_pass" | "hash_rows_pass" => 0.36 * threads,
        "walk_records_pass" => 16.0 * 0.36 * threads,
        // Three columns of eight rows, read and written at the rate of memory.
        "butterflies_pass" => 0.12 * threads,
        _ => 0.0,
    }
}
