// Reading arguments, and the passes that only move words.
//
// The files in this folder are compiled for both APIs, so they keep to the part of WGSL that src/translate.rs describes.
// src/proofs/passes.rs declares each pass's arguments, and says what its threads are.

fn take_u32() -> u32 {
    next_argument++;
    return input[next_argument - 1u];
}

// Finds this thread's part of the pass, and numbers the thread within that. Returns whether the part has work for it.
fn find_part() -> bool {
    next_argument = params.step;
    while (thread >= input[next_argument]) {
        thread -= input[next_argument];
        next_argument += params.shape;
    }
    threads = input[next_argument + 1u];
    next_argument += 2u;
    return thread < threads;
}

fn cell_of(planes: Planes, plane: u32, entry: u32) -> u32 {
    return planes.start + plane * planes.stride + entry;
}

fn lane_at(planes: Planes, lane: u32, entry: u32) -> Lane {
    return lane_of(scratch[cell_of(planes, 2u * lane, entry)], scratch[cell_of(planes, 2u * lane + 1u, entry)]);
}

fn clear(a: Clear) {
    for (var i = 0u; i < 4u; i++) { scratch[a.start + i * threads + thread] = 0u; }
}

fn clear_output(a: ClearOutput) {
    output[a.first + thread] = 0u;
}

fn store_records(a: StoreRecords) {
    let plane = thread / a.count;
    let entry = thread % a.count;
    scratch[cell_of(a.planes, plane, a.first + entry)] = input[a.records + entry * a.planes.width + plane];
}

fn fetch_records(a: FetchRecords) {
    output[a.to + thread] = scratch[cell_of(a.planes, thread % a.planes.width, a.first + thread / a.planes.width)];
}

fn fetch_words(a: FetchWords) {
    output[thread] = scratch[input[a.offsets + thread]];
}

fn sum_of(records: u32, count: u32, width: u32) -> u32 {
    var sum = 0u;
    for (var record = 0u; record < count; record++) { sum ^= scratch[records + record * width + thread]; }
    return sum;
}

fn fetch_sum(a: FetchSum) {
    output[a.to + thread] = sum_of(a.records, a.count, threads);
}

fn add_up(a: AddUp) {
    var sum = scratch[a.sums + thread];
    var list = a.lists;
    while (list < a.lists + 3u * a.count) {
        if (thread < input[list + 2u]) { sum ^= sum_of(input[list], input[list + 1u], input[list + 2u]); }
        list += 3u;
    }
    scratch[a.sums + thread] = sum;
}
