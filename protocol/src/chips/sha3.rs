//! Sponges over Keccak-f (FIPS 202), for messages of a fixed length.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::hash::Domain;

use super::Output;
use super::builder::Builder;
use super::logic::{constant, constant_bytes, widen, xor};
use super::wires::{Bit, Bits};

/// The state that ends a message: its tail, padded.
pub(super) fn padded(sponge: Sponge, tail: &[Bit]) -> Bits {
    xor(&widen(tail, 1600), &constant_bytes(&sponge.pad(&vec![0; tail.len() / 8])))
}

/// Part of the state that a message's first output is read from. The record has each earlier state, and then that part.
pub(super) fn absorb(chip: &mut Builder, sponge: Sponge, message: &[Bit], output: Output) -> Bits {
    let blocks = message.chunks_exact(8 * sponge.rate);
    let last = padded(sponge, blocks.remainder());
    let state =
        blocks.fold(constant(0, 1600), |state, block| chip.permute(&xor(&state, &widen(block, 1600)), Output::Whole));
    chip.permute(&xor(&state, &last), output)
}

pub(super) fn sha3_256(chip: &mut Builder, parts: &[&[Bit]]) -> Bits {
    absorb(chip, Sponge::SHA3_256, &parts.concat(), Output::Digest)
}

/// The ledger's hash of parts that each follow their length.
pub(super) fn hash_parts(chip: &mut Builder, domain: Domain, parts: &[&[Bit]]) -> Bits {
    let framed = |part: &&[Bit]| [&constant_bytes(&(part.len() as u64 / 8).to_be_bytes())[..], part].concat();
    hash(chip, domain, &[&Bits::from_iter(parts.iter().flat_map(framed))])
}

/// The ledger's hash.
pub(super) fn hash(chip: &mut Builder, domain: Domain, parts: &[&[Bit]]) -> Bits {
    sha3_256(chip, &[&constant_bytes(&domain.message(&[])), &parts.concat()])
}
