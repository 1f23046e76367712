// What every kernel sees. Each file here does what the file of the same name under cuda/ does, on the same layout.
//
// Mesa's software driver ends a thread's loops after 65,535 iterations in all, so no pass may need as many.

// As `Pass` in src/device.rs fills it.
struct Params { threads: u32, nonce: u32, step: u32, shape: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> scratch: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

// A result's last word. It depends on the launch and the item, so no stale or unwritten memory passes for it.
fn seal(item: u32, holds: bool) -> u32 {
    return params.nonce ^ item ^ select(SEAL_FAILS, SEAL_HOLDS, holds);
}
