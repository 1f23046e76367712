//! What the verifier works out from keys and messages.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::Digest;

/// For each key and message: the first half of the key's hash `tr`, and `μ`.
pub fn representatives(backend: Backend, signed: &[(&[u8], &[u8])]) -> Vec<(Digest, [u8; 64])> {
    let keys: Vec<_> = signed.iter().map(|(key, _)| key).collect();
    let hashes = Sponge::SHAKE256.hash_many::<64>(backend, &keys);
    let messages: Vec<_> =
        hashes.iter().zip(signed).map(|(hash, (_, message))| [&hash[..], message].concat()).collect();
    hashes.iter().map(|hash| hash.as_chunks().0[0]).zip(Sponge::SHAKE256.hash_many(backend, &messages)).collect()
}
