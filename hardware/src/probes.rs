//! Inputs at the edges of every kernel, and the self-test that holds a device against the CPU on them.

use std::sync::LazyLock;

use proofhouse_gpu::kernels::{Kernel, Leaves, MlDsa44, Paths, SlhDsa128, Walks};
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Stretch};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::reference::{KeyPair, Sample};
use proofhouse_kernels::{Backend, Digest, Family, Scheme, Signed};
use rand::prelude::*;

/// What one kernel is tried on.
pub struct Probes<I> {
    /// Cheap items that ride in every launch. Of a verdict kernel's, one is valid and one is not.
    pub canaries: [I; 2],
    /// Boundary and invalid cases.
    pub edges: Vec<I>,
    /// Ordinary items, to measure with.
    pub typical: Vec<I>,
}

/// Something to do with each kernel in turn.
pub trait Visitor {
    /// Does it with one.
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(&mut self, kernel: &K, probes: &Probes<I>) -> Result<(), Fault>;
}

/// Stops at the first fault.
pub fn visit_all(visitor: &mut impl Visitor) -> Result<(), Fault> {
    let (chain, merkle) = (Chain { prefix: *b"a probe of chains." }, Merkle { prefix: *b"probe of trees." });
    visitor.visit(&Walks::revealed(chain), &WALKS)?;
    visitor.visit(&Leaves(b"a probe"), &LEAVES)?;
    visitor.visit(&Paths(merkle), &PATHS)?;
    // A device expands every key anew, so the CPU beside it keeps none either.
    visitor.visit(&MlDsa44(&KeyCache::new(0)), signatures(Scheme::MlDsa44))?;
    let hash_based = SCHEMES.into_iter().filter_map(|scheme| Some((SlhDsa128::new(scheme)?, signatures(scheme))));
    hash_based.into_iter().try_for_each(|(kernel, probes)| visitor.visit(&kernel, probes))
}

/// The schemes that devices have kernels for.
const SCHEMES: [Scheme; 3] = [Scheme::MlDsa44, Scheme::SlhDsa128s, Scheme::SlhDsa128f];

static NOISE: LazyLock<Vec<Digest>> = LazyLock::new(|| StdRng::seed_from_u64(0).random_iter().take(1024).collect());

pub(crate) static WALKS: LazyLock<Probes<Stretch<'_>>> = LazyLock::new(|| {
    let stretch = |(leg, legs): (u32, u32)| Stretch { start: &NOISE[(leg + legs) as usize % 1024], leg, legs };
    let shapes = [(1, 1), (1023, 1), (1024, 1), (1025, 1), (1, 1100), (700, 3), (512, 4), (2049, 2)];
    let extremes = [&[0; 32], &[0xFF; 32]].map(|start| Stretch { start, leg: 2, legs: 1 });
    let edges = shapes.map(stretch).into_iter().chain(extremes).collect();
    Probes { canaries: [(3, 1), (1, 2)].map(stretch), edges, typical: vec![stretch((512, 1))] }
});

pub(crate) static LEAVES: LazyLock<Probes<&[u8]>> = LazyLock::new(|| {
    let message = |length: usize| &NOISE.as_flattened()[length % 7..][..length];
    let edges = (0..=140).chain([264, 265, 266, 4096, 16 << 10]).map(message).collect();
    Probes { canaries: [77, 135].map(message), edges, typical: vec![message(4096)] }
});

pub(crate) static PATHS: LazyLock<Probes<Path<'_>>> = LazyLock::new(|| {
    let path = |depth: usize, rights: u64| Path { leaf: NOISE[depth + 100], rights, siblings: &NOISE[..depth] };
    let turns = [0, u64::MAX, 0x9E37_79B9_7F4A_7C15];
    let edges =
        [0, 1, 2, 20, 32, 33, 64].into_iter().flat_map(|depth| turns.map(|rights| path(depth, rights))).collect();
    Probes { canaries: [path(1, 0), path(2, 1)], edges, typical: vec![path(18, turns[2])] }
});

/// For one of [`SCHEMES`].
pub(crate) fn signatures(scheme: Scheme) -> &'static Probes<Signed<'static>> {
    static ALL: LazyLock<[Probes<Signed<'_>>; 3]> = LazyLock::new(|| SCHEMES.map(sign_probes));
    &ALL[SCHEMES.iter().position(|&other| other == scheme).expect("a scheme with a kernel")]
}

/// The bytes are made once and kept for good.
fn sign_probes(scheme: Scheme) -> Probes<Signed<'static>> {
    // Signing is slow for the hash-based schemes, and their keys cost a verifier nothing.
    let (keys, message_lengths, crafted) = match scheme.family() {
        Family::Lattice(set) => (32, &[69, 70, 71, 16 << 10][..], set.edge_cases()),
        Family::Hash(_) if scheme == Scheme::SlhDsa128f => (1, &[5, 6, 14, 16 << 10][..], Vec::new()),
        Family::Hash(_) => (1, &[][..], Vec::new()),
    };
    let keys: Vec<_> = NOISE[..keys].iter().map(|&seed| KeyPair::new(scheme, seed)).collect();
    let typical: Vec<_> = keys.iter().map(|key| key.sign(&[b'c'; 75], &NOISE[99])).collect();
    let mut edges: Vec<_> =
        message_lengths.iter().map(|&length| keys[0].sign(b"", &NOISE.as_flattened()[..length])).collect();
    edges.extend([keys[0].sign(b"", b""), keys[0].sign(&[7; 255], b"m")]);
    edges.extend(crafted.into_iter().map(|(sample, _)| sample));

    let spoilt = |spoil: &dyn Fn(&mut Sample)| {
        let mut sample = typical[0].clone();
        spoil(&mut sample);
        sample
    };
    let (key_bytes, signature_bytes) = scheme.lengths();
    edges.extend([0, key_bytes / 2 - 1, key_bytes - 1].map(|at| spoilt(&|sample| sample.key[at] ^= 0x80)));
    edges.extend((0..=8).map(|eighth| spoilt(&|sample| sample.signature[(signature_bytes - 1) * eighth / 8] ^= 1)));
    edges.push(spoilt(&|sample| sample.context[74] ^= 1));
    let forged = spoilt(&|sample| sample.message[0] ^= 1);

    let keep = |sample: Sample| Box::leak(Box::new(sample)).signed();
    let canaries = [typical[0].clone(), forged].map(keep);
    Probes { canaries, edges: edges.into_iter().map(keep).collect(), typical: typical.into_iter().map(keep).collect() }
}

/// Holds a device against the CPU on every probe, and then on shuffled batches of these sizes.
pub fn self_test(gpu: &Gpu, cpu: Backend, sizes: &[usize]) -> Result<(), Fault> {
    visit_all(&mut SelfTest { gpu, cpu, sizes })
}

struct SelfTest<'a> {
    gpu: &'a Gpu,
    cpu: Backend,
    sizes: &'a [usize],
}

impl Visitor for SelfTest<'_> {
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(&mut self, kernel: &K, probes: &Probes<I>) -> Result<(), Fault> {
        let all = [&probes.canaries[..], &probes.edges, &probes.typical].concat();
        let expected = kernel.on_cpu(self.cpu, &all);
        let mut rng = StdRng::seed_from_u64(1);
        let shuffled = self.sizes.iter().map(|&size| (0..size).map(|_| rng.random_range(0..all.len())).collect());
        for picks in std::iter::once(Vec::from_iter(0..all.len())).chain(shuffled) {
            let (batch, mut picks): (Vec<_>, _) = (picks.iter().map(|&pick| all[pick]).collect(), picks.iter());
            for chunk in self.gpu.chunks(kernel, &batch, &[], usize::MAX) {
                let mut results = self.gpu.launch(self.cpu, kernel, chunk)?.into_iter().zip(&mut picks);
                if let Some((_, pick)) = results.find(|(result, pick)| *result != expected[**pick]) {
                    return Err(Fault::new(format!("it disagrees with the CPU on {} probe {pick}", kernel.name())));
                }
            }
        }
        Ok(())
    }
}
