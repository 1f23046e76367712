//! Signature verification. The host hashes the message and makes the final comparison, and the device does the rest.

use proofhouse_kernels::ml_dsa::{KeyCache, MlDsa};
use proofhouse_kernels::slh_dsa::SlhDsa;
use proofhouse_kernels::{Algorithm, Backend, Digest, ParameterSet, Signed, sha256};

use super::layout::{ML_RECORD, ML_RESULT, ML_SCRATCH, ML_W1, SEALED, SLH_DIGEST, SLH_SCRATCH, SLH_SIGNATURE};
use super::packer::fill;
use super::{Kernel, Packer, Results};
use crate::{Fault, Footprint};

/// ML-DSA-44. The device returns the key's hash and w₁. It expands every key, so only the CPU uses the key cache.
pub struct MlDsa44<'a>(pub &'a KeyCache);

/// SLH-DSA-SHA2-128. The device is not given the public key's root. It returns a hash of the root that it computed and
/// of the message's digest.
pub struct SlhDsa128 {
    scheme: ParameterSet,
    set: SlhDsa,
}

/// Each pass, with its threads for one signature.
const ML_DSA_PASSES: [(&str, usize); 7] = [
    ("ml_key", 1),
    ("ml_matrix", 16),
    ("ml_columns", 144),
    ("ml_rows", 144),
    ("ml_product", 64),
    ("ml_round", 64),
    ("ml_encode", ML_W1),
];

/// The number of signatures that the host hashes together. It is small, so that they are still in cache when copied.
const GROUP: usize = 16;

/// The WOTS+ chains in a layer. No pass has more threads for one signature, since there are fewer FORS trees.
const CHAINS: usize = 35;

fn hashes(scheme: ParameterSet, signed: Signed<'_>) -> u64 {
    scheme.hashes(signed.context.len() + signed.message.len())
}

impl Kernel<Signed<'_>> for MlDsa44<'_> {
    type Output = bool;
    /// Whether each signature passed the checks that need no device.
    type HostState = Vec<bool>;

    fn name(&self) -> &'static str {
        ParameterSet::MlDsa44.name()
    }

    fn hashes(&self, signed: Signed<'_>) -> u64 {
        hashes(ParameterSet::MlDsa44, signed)
    }

    fn footprint(&self, signed: Signed<'_>) -> Option<Footprint> {
        let footprint = Footprint { input: ML_RECORD, scratch: ML_SCRATCH, output: ML_RESULT + 1, threads: ML_W1 };
        ParameterSet::MlDsa44.fits(&signed).then_some(footprint)
    }

    fn pack(&self, cpu: Backend, batch: &[Signed<'_>], packer: &mut Packer<'_>) -> Vec<bool> {
        packer.start(&[], batch.len(), ML_RECORD);
        let mut host_state = Vec::with_capacity(batch.len());
        for group in batch.chunks(GROUP) {
            for (signed, operands) in group.iter().zip(&MlDsa::LEVEL_44.prepare(cpu, group)) {
                let challenge = bytemuck::cast_slice(&operands.challenge);
                let hints = operands.hints[..4].as_flattened();
                packer.record(|record| _ = fill(record, &[signed.key, operands.response, challenge, hints]));
                host_state.push(operands.is_allowed);
            }
        }
        for (kernel, threads) in ML_DSA_PASSES {
            packer.pass(kernel, threads * batch.len(), 0, 0);
        }
        host_state
    }

    fn unpack(
        &self,
        cpu: Backend,
        batch: &[Signed<'_>],
        host_state: Vec<bool>,
        mut results: Results<'_>,
    ) -> Result<Vec<bool>, Fault> {
        let mut verdicts = Vec::with_capacity(batch.len());
        let mut found = [[0; 4 * ML_RESULT]; GROUP];
        for (group, allowed) in batch.chunks(GROUP).zip(host_state.chunks(GROUP)) {
            let found = &mut found[..group.len()];
            found.iter_mut().try_for_each(|result| results.read(result))?;
            let holds = MlDsa::LEVEL_44.commitments_hold(cpu, group, found.as_flattened_mut());
            verdicts.extend(holds.into_iter().zip(allowed).map(|(holds, &is_allowed)| holds && is_allowed));
        }
        Ok(verdicts)
    }

    fn on_cpu(&self, cpu: Backend, batch: &[Signed<'_>]) -> Vec<bool> {
        MlDsa::LEVEL_44.verify(cpu, self.0, batch)
    }

    fn rejects(&self, holds: &bool) -> bool {
        !holds
    }
}

impl SlhDsa128 {
    /// The kernel for a scheme, if that is one of SLH-DSA's.
    pub fn new(scheme: ParameterSet) -> Option<Self> {
        let Algorithm::SlhDsa(set) = scheme.algorithm() else { return None };
        Some(Self { scheme, set })
    }

    fn record_words(&self) -> usize {
        SLH_SIGNATURE + self.set.signature_bytes() / 4
    }
}

impl Kernel<Signed<'_>> for SlhDsa128 {
    type Output = bool;
    /// What the device returns for each signature if it is valid.
    type HostState = Vec<Digest>;

    fn name(&self) -> &'static str {
        self.scheme.name()
    }

    fn hashes(&self, signed: Signed<'_>) -> u64 {
        hashes(self.scheme, signed)
    }

    fn footprint(&self, signed: Signed<'_>) -> Option<Footprint> {
        let footprint = Footprint { input: self.record_words(), scratch: SLH_SCRATCH, output: SEALED, threads: CHAINS };
        self.scheme.fits(&signed).then_some(footprint)
    }

    fn pack(&self, _: Backend, batch: &[Signed<'_>], packer: &mut Packer<'_>) -> Vec<Digest> {
        packer.start(&[], batch.len(), self.record_words());
        let initial: Digest = bytemuck::cast(sha256::INITIAL.map(u32::to_be_bytes));
        let mut expected = Vec::with_capacity(batch.len());
        for signed in batch {
            let (seed, root) = signed.key.split_at(16);
            let digest = SlhDsa::message_digest(signed);
            let digest = &digest[..4 * (SLH_SIGNATURE - SLH_DIGEST)];
            packer.record(|record| _ = fill(record, &[seed, digest, signed.signature]));
            expected.push(sha256::compress_once(&initial, fill(&mut [0; 16], &[root, digest]).0));
        }

        let set = self.set;
        let shape = u32::from_le_bytes([set.d, set.h_prime, set.k, set.a].map(|number| number as u8));
        let fors = [("slh_start", 1, 0), ("slh_fors", set.k, 0), ("slh_fors_key", 1, 0)];
        let layers = (0..set.d).flat_map(|layer| [("slh_chain", CHAINS, layer), ("slh_layer", 1, layer)]);
        for (kernel, threads, layer) in fors.into_iter().chain(layers) {
            packer.pass(kernel, threads * batch.len(), layer, shape);
        }
        expected
    }

    fn unpack(
        &self,
        _: Backend,
        _: &[Signed<'_>],
        expected: Vec<Digest>,
        results: Results<'_>,
    ) -> Result<Vec<bool>, Fault> {
        Ok(results.digests()?.into_iter().zip(expected).map(|(found, expected)| found == expected).collect())
    }

    fn on_cpu(&self, cpu: Backend, batch: &[Signed<'_>]) -> Vec<bool> {
        self.set.verify(cpu, batch)
    }

    fn rejects(&self, holds: &bool) -> bool {
        !holds
    }
}
