//! Every backend against the `sha3` and `shake` crates, at lengths around each block and counts around each lane width.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::{Chain, Sponge, Walk, permute_many};
use rand::prelude::*;
use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake128, Shake256};

const CHAIN: Chain = Chain { prefix: *b"eighteen bytes of " };

fn backends() -> impl Iterator<Item = Backend> {
    for name in Backend::NAMES.into_iter().filter(|name| Backend::named(name).is_none()) {
        // Written past the test harness's capture, so that a passing run shows it.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: this CPU has no {name}\n").as_bytes())
            .unwrap();
    }
    Backend::available()
}

fn message(rng: &mut StdRng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.random()).collect()
}

fn squeezed<X: ExtendableOutput + Default, const N: usize>(message: &[u8]) -> [u8; N] {
    let mut output = [0; N];
    X::digest_xof(message, &mut output);
    output
}

fn agrees<const N: usize>(sponge: Sponge, reference: fn(&[u8]) -> [u8; N]) {
    let mut rng = StdRng::seed_from_u64(N as u64);
    let mut every_length: Vec<_> = (0..=3 * sponge.rate + 1).map(|length| message(&mut rng, length)).collect();
    every_length.shuffle(&mut rng);
    let mut batches: Vec<_> = (0..=25).map(|count| every_length[10 * count..][..count].to_vec()).collect();
    batches.push(every_length.iter().cycle().take(5000).cloned().collect());
    for batch in batches {
        let expected: Vec<_> = batch.iter().map(|message| reference(message)).collect();
        for backend in backends() {
            assert!(sponge.hash_many::<N>(backend, &batch) == expected, "{backend}, {} messages", batch.len());
        }
    }
}

#[test]
fn sha3_256_agrees() {
    agrees::<32>(Sponge::SHA3_256, |message| Sha3_256::digest(message).into());
}

#[test]
fn shake_agrees_at_outputs_around_the_block() {
    agrees::<0>(Sponge::SHAKE128, squeezed::<Shake128, _>);
    agrees::<167>(Sponge::SHAKE128, squeezed::<Shake128, _>);
    agrees::<168>(Sponge::SHAKE128, squeezed::<Shake128, _>);
    agrees::<169>(Sponge::SHAKE128, squeezed::<Shake128, _>);
    agrees::<1>(Sponge::SHAKE256, squeezed::<Shake256, _>);
    agrees::<136>(Sponge::SHAKE256, squeezed::<Shake256, _>);
    agrees::<409>(Sponge::SHAKE256, squeezed::<Shake256, _>);
}

#[test]
fn the_bare_permutation_is_the_one_inside_shake() {
    let mut rng = StdRng::seed_from_u64(2);
    for count in 0..=17 {
        let messages: Vec<_> = (0..count).map(|_| message(&mut rng, 167)).collect();
        for backend in backends() {
            let blocks = messages.iter().map(|message| Sponge::SHAKE128.pad(message));
            let mut states: Vec<[u64; 25]> =
                blocks.map(|block| std::array::from_fn(|lane| u64::from_le_bytes(block.as_chunks().0[lane]))).collect();
            permute_many(backend, &mut states);
            for (state, message) in states.iter().zip(&messages) {
                assert_eq!(state.map(u64::to_le_bytes).as_flattened()[..168], squeezed::<Shake128, 168>(message));
            }
        }
    }
}

#[test]
fn walks_of_unequal_legs_agree() {
    let mut rng = StdRng::seed_from_u64(3);
    for count in (0..=25).chain([400]) {
        let plans: Vec<([u8; 32], u64, usize)> =
            (0..count).map(|_| (rng.random(), rng.random_range(0..40), rng.random_range(0..5))).collect();
        let expected: Vec<Vec<[u8; 32]>> = plans
            .iter()
            .map(|&(mut value, leg, legs)| {
                let step = |value: [u8; 32], _| {
                    Sha3_256::new().chain_update(CHAIN.prefix).chain_update(value).finalize().into()
                };
                (0..legs)
                    .map(|_| {
                        value = (0..leg).fold(value, step);
                        value
                    })
                    .collect()
            })
            .collect();
        for backend in backends() {
            let mut ends: Vec<_> = plans.iter().map(|&(_, _, legs)| vec![[0; 32]; legs]).collect();
            let walks = plans.iter().zip(&mut ends).map(|(&(start, leg, _), ends)| Walk::new(start, leg, ends));
            CHAIN.walk(backend, walks.collect());
            assert!(ends == expected, "{backend}, {count} walks");
        }
    }
}
