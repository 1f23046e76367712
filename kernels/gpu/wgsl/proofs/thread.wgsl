// What the passes need of a thread, and of Keccak-f.

var<private> thread: u32;
var<private> threads: u32;
var<private> next_argument: u32;

// Whether the pass has work for this thread.
fn begin(id: vec3<u32>) -> bool {
    thread = id.x + id.y * (DISPATCH_WIDTH * WORKGROUP);
    return thread < params.threads && find_part();
}

fn permuted(state: array<u32, 50>, rounds: u32) -> array<u32, 50> {
    sponge = state;
    last_rounds(rounds);
    return sponge;
}
