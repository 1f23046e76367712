// A pass's arguments, and the passes that only move words.

// The output again. A pass uses it by one name or the other.
@group(0) @binding(3) var<storage, read_write> atomic_output: array<atomic<u32>>;

struct Planes { start: u32, stride: u32 }
struct Eq { low_bits: u32, low: u32, high: u32 }

var<private> thread: u32;
var<private> next_argument: u32;

// Whether the pass has work for this thread.
fn begin(id: vec3<u32>) -> bool {
    thread = id.x + id.y * (DISPATCH_WIDTH * WORKGROUP);
    next_argument = params.step;
    return thread < params.threads;
}

fn take_word() -> u32 {
    next_argument++;
    return input[next_argument - 1u];
}

fn take_place() -> u32 { return LINE * take_word(); }
fn take_planes() -> Planes { return Planes(take_place(), take_word()); }
fn take_eq() -> Eq { return Eq(take_word(), take_word(), take_word()); }

fn cell_of(planes: Planes, plane: u32, entry: u32) -> u32 {
    return planes.start + plane * planes.stride + entry;
}

fn eq_at(eq: Eq, index: u32) -> Element {
    let low = input_element(eq.low + 6u * (index & ((1u << eq.low_bits) - 1u)));
    return multiply(low, input_element(eq.high + 6u * (index >> eq.low_bits)));
}

@compute @workgroup_size(WORKGROUP)
fn clear(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let start = take_place();
    for (var i = 0u; i < 4u; i++) { scratch[start + i * params.threads + thread] = 0u; }
}

@compute @workgroup_size(WORKGROUP)
fn clear_output(@builtin(global_invocation_id) id: vec3<u32>) {
    if begin(id) { output[thread] = 0u; }
}

@compute @workgroup_size(WORKGROUP)
fn store_records(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let to = take_planes();
    let first = take_word();
    let width = take_word();
    let count = take_word();
    scratch[cell_of(to, thread / count, first + thread % count)] = input[take_word() + thread % count * width + thread / count];
}

@compute @workgroup_size(WORKGROUP)
fn fetch(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    output[thread] = scratch[input[take_word() + 2u * thread]];
}

@compute @workgroup_size(WORKGROUP)
fn add_up(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let start = take_place();
    let count = take_word();
    var sum = 0u;
    for (var index = thread; index < count; index += params.threads) { sum ^= scratch[start + index]; }
    if take_word() == 1u { output[thread] = sum; } else { scratch[start + thread] = sum; }
}
