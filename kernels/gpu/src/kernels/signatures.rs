//! ML-DSA-44 and SLH-DSA. The host only copies and pads: every hash and every rule is the device's.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::slh_dsa::SlhDsa;
use proofhouse_kernels::{Backend, Family, Scheme, Signed, sha256};

use super::layout::{ML_KEY, ML_RECORD, ML_SCRATCH, ML_SIGNATURE, SLH_KEY, SLH_SCRATCH, SLH_SIGNATURE};
use super::{Kernel, LONGEST_MESSAGE, Packer, Seals, fill, fill_sponge, sponge_words};
use crate::{Fault, Footprint, Pass};

/// Whether each signature verifies.
pub struct Signatures<'a> {
    /// Their scheme.
    pub scheme: Scheme,
    /// For the CPU. A device expands every key anew.
    pub keys: &'a KeyCache,
}

/// Each pass, with its threads for one signature.
const LATTICE_PASSES: [(&str, usize); 7] = [
    ("ml_matrix", 16),
    ("ml_challenge", 1),
    ("ml_columns", 144),
    ("ml_rows", 144),
    ("ml_product", 64),
    ("ml_round", 64),
    ("ml_verdict", 1),
];

/// WOTS+ chains in a layer, which is more than there are FORS trees.
const CHAINS: usize = 35;

fn sha256_words(bytes: usize) -> usize {
    16 * sha256::blocks(bytes)
}

impl Signatures<'_> {
    /// The schemes that devices have kernels for.
    pub const SCHEMES: [Scheme; 3] = [Scheme::MlDsa44, Scheme::SlhDsa128s, Scheme::SlhDsa128f];
}

impl Kernel<Signed<'_>> for Signatures<'_> {
    type Output = bool;

    fn name(&self) -> &'static str {
        self.scheme.name()
    }

    fn hashes(&self, signed: Signed<'_>) -> u64 {
        self.scheme.hashes(signed.context.len() + signed.message.len())
    }

    fn footprint(&self, signed: Signed<'_>) -> Option<Footprint> {
        let taken = Self::SCHEMES.contains(&self.scheme)
            && self.scheme.fits(&signed)
            && signed.message.len() <= LONGEST_MESSAGE;
        let bytes = 2 + signed.context.len() + signed.message.len();
        taken.then(|| match self.scheme.family() {
            Family::Lattice(_) => {
                Footprint { input: ML_RECORD + sponge_words(64 + bytes), scratch: ML_SCRATCH, output: 1, threads: 144 }
            }
            Family::Hash(set) => {
                let input = SLH_SIGNATURE + set.signature_bytes() / 4 + sha256_words(48 + bytes);
                Footprint { input, scratch: SLH_SCRATCH, output: 1, threads: CHAINS }
            }
        })
    }

    fn pack(&self, batch: &[Signed<'_>], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
        match self.scheme.family() {
            Family::Lattice(_) => pack_lattice(batch, seals, input),
            Family::Hash(set) => pack_hash_based(set, batch, seals, input),
        }
    }

    fn unpack(&self, batch: &[Signed<'_>], seals: Seals, output: &[u32]) -> Result<Vec<bool>, Fault> {
        (0..batch.len()).map(|item| seals.read(item, output[item])).collect()
    }

    fn on_cpu(&self, backend: Backend, batch: &[Signed<'_>]) -> Vec<bool> {
        self.scheme.verify(backend, self.keys, batch)
    }

    fn rejects(&self, holds: &bool) -> bool {
        !holds
    }
}

fn pack_lattice(batch: &[Signed<'_>], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
    let (mut packer, suffix) = (Packer::new(input, &[], batch.len(), ML_RECORD), Sponge::SHAKE256.suffix);
    for signed in batch {
        let record = packer.record();
        // The device adds the key's hash where the zeros are.
        let message =
            packer.append_sponge(&[&[0; 64], &signed.context_header(), signed.context, signed.message], suffix);
        record[..ML_KEY].copy_from_slice(&message);
        fill_sponge(&mut record[ML_KEY..ML_SIGNATURE], &[signed.key], suffix);
        fill(&mut record[ML_SIGNATURE..], &[signed.signature]);
    }
    LATTICE_PASSES.iter().map(|&(kernel, threads)| seals.pass(kernel, threads * batch.len(), 0, 0)).collect()
}

fn pack_hash_based(set: SlhDsa, batch: &[Signed<'_>], seals: Seals, input: &mut [u32]) -> Vec<Pass> {
    let mut packer = Packer::new(input, &[], batch.len(), SLH_SIGNATURE + set.signature_bytes() / 4);
    for signed in batch {
        let parts = [&signed.signature[..16], signed.key, &signed.context_header(), signed.context, signed.message];
        let (record, (place, blocks)) =
            (packer.record(), packer.append(sha256_words(parts.iter().map(|part| part.len()).sum())));
        record[..SLH_KEY].copy_from_slice(&[place, blocks.len() as u32 / 16]);
        fill(&mut record[SLH_KEY..], &[signed.key, signed.signature]);
        let (bytes, length) = fill(blocks, &parts);
        bytes[length] = 0x80;
        *bytes.last_chunk_mut().expect("there is a block") = (8 * length as u64).to_be_bytes();
    }
    let shape = u32::from_le_bytes([set.d, set.h_prime, set.k, set.a].map(|number| number as u8));
    let fors = [("slh_start", 1, 0), ("slh_fors", set.k, 0), ("slh_fors_key", 1, 0)];
    let layers = (0..set.d).flat_map(|layer| [("slh_chain", CHAINS, layer), ("slh_layer", 1, layer)]);
    fors.into_iter()
        .chain(layers)
        .map(|(kernel, threads, layer)| seals.pass(kernel, threads * batch.len(), layer, shape))
        .collect()
}
