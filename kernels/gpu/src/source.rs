//! The kernels' source, headed by the layout that they share with the host.

use crate::kernels::layout::CONSTANTS;

/// Every entry point, in both languages.
#[rustfmt::skip]
pub const ENTRY_POINTS: [&str; 16] = [
    "walk", "leaf", "climb", "grow",
    "ml_matrix", "ml_challenge", "ml_columns", "ml_rows", "ml_product", "ml_round", "ml_verdict",
    "slh_start", "slh_fors", "slh_fors_key", "slh_chain", "slh_layer",
];

macro_rules! joined {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../", $file)), "\n"),*) };
}

pub fn cuda() -> String {
    let layout: String = CONSTANTS.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect();
    layout + joined!("cuda/platform.h", "cuda/keccak.cu", "cuda/ml_dsa.cu", "cuda/slh_dsa.cu")
}

pub fn wgsl() -> String {
    let layout: String = CONSTANTS.iter().map(|(name, value)| format!("const {name} = {value}u;\n")).collect();
    layout + joined!("wgsl/platform.wgsl", "wgsl/keccak.wgsl", "wgsl/ml_dsa.wgsl", "wgsl/slh_dsa.wgsl")
}
