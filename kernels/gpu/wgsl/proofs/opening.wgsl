// Sums of words that each weigh an element.

fn scaled(weight: Element, low: u32, high: u32) -> Element {
    return multiply_limbs(weight, Element(Three(low), Three(high)));
}

@compute @workgroup_size(WORKGROUP)
fn fold_words(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let values = take_planes();
    let cells = take_planes();
    let words = take_word();
    var word = thread * take_word();
    let apart = take_word();
    let mirrored_bits = take_word();
    let terms = take_word();
    let weights = take_word();
    var sum: Element;
    for (var term = 0u; term < terms && word < words; term++) {
        let low = cell_of(cells, 2u * (word % 4u), word / 4u);
        sum = add(sum, scaled(input_element(weights + 6u * term), scratch[low], scratch[low + cells.stride]));
        word += apart;
    }
    var entry = thread;
    if mirrored_bits != 0u { entry = reverseBits(thread) >> (32u - mirrored_bits); }
    write_element(cell_of(values, 0u, entry), values.stride, sum);
}

@compute @workgroup_size(WORKGROUP)
fn add_outers(@builtin(global_invocation_id) id: vec3<u32>) {
    if !begin(id) { return; }
    let weights = take_planes();
    let lows = take_word();
    let table_words = take_word();
    let count = take_word();
    let tables = take_word();
    let entry = cell_of(weights, 0u, thread);
    var sum = element_at(entry, weights.stride);
    for (var start = tables; start < tables + count * table_words; start += table_words) {
        let low = start + 2u * (thread % lows);
        sum = add(sum, scaled(input_element(start + 2u * lows + 6u * (thread / lows)), input[low], input[low + 1u]));
    }
    write_element(entry, weights.stride, sum);
}
