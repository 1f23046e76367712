//! The unit that hashing and proving are measured in: a chain step by `keccak-asm`.

use proofhouse_verifier::rules::chain::CHAIN;

pub fn keccak_asm_walk(value: [u8; 32], steps: u64) -> [u8; 32] {
    let mut message = [0; 50];
    message[..18].copy_from_slice(&CHAIN.prefix);
    message[18..].copy_from_slice(&value);
    for _ in 0..steps {
        let digest = keccak_asm::Sha3_256::digest(message);
        message[18..].copy_from_slice(&digest);
    }
    *message.last_chunk().unwrap()
}
