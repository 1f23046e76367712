// What every kernel sees. Each file here does what the file of the same name under cuda/ does, on the same layout.
//
// Mesa's software driver ends a thread's loops after 65,535 iterations in all, so no pass may need as many.

// As `Pass` in src/device.rs fills it.
struct Params { threads: u32, nonce: u32, step: u32, shape: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> scratch: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

// A number of this launch's and this item's own, which ends the item's result as a seal.
fn mask_of(item: u32) -> u32 {
    return (params.nonce | 1u) * (2u * item + 1u);
}

fn rotate_right(word: u32, bits: u32) -> u32 {
    return (word >> bits) | (word << (32u - bits));
}

// How an item's words are stored.
fn conceal(word: u32, mask: u32) -> u32 {
    return rotate_right((word ^ mask) * MIXER, 16u) * MIXER;
}

fn reveal(stored: u32, mask: u32) -> u32 {
    return (rotate_right(stored * MIXER_INVERSE, 16u) * MIXER_INVERSE) ^ mask;
}

// The mask of the words that one stage of an item leaves in scratch.
fn stage_mask(mask: u32, stage: u32) -> u32 {
    return conceal(stage, mask);
}
