//! Boundary, invalid and typical inputs for every kernel.

use std::sync::LazyLock;

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::{Kernel, Leaves, MlDsa44, Paths, SlhDsa128, Walks};
use proofhouse_kernels::keccak::{Chain, Merkle, Path, Stretch};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::reference::{KeyPair, Sample};
use proofhouse_kernels::{Algorithm, Digest, ParameterSet, Signed};
use rand::prelude::*;

/// The test inputs of one kernel.
pub(crate) struct TestVectors<I> {
    /// Cheap items that are added to every launch. For a signature kernel, one is valid and one is not.
    pub canaries: [I; 2],
    /// Boundary and invalid cases.
    pub edges: Vec<I>,
    /// Ordinary items, to measure with.
    pub typical: Vec<I>,
}

/// An operation that is generic over the kernel, and is applied to each in turn.
pub(crate) trait Visitor {
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(&mut self, kernel: &K, vectors: &TestVectors<I>)
    -> Result<(), Fault>;
}

/// Visits every kernel, stopping at the first fault.
pub(crate) fn visit_all(visitor: &mut impl Visitor) -> Result<(), Fault> {
    let chain = Chain { prefix: *b"a probe of chains." };
    let merkle = Merkle { prefix: *b"probe of trees." };
    visitor.visit(&Walks::revealed(chain), &WALKS)?;
    visitor.visit(&Leaves(b"a probe"), &LEAVES)?;
    visitor.visit(&Paths(merkle), &PATHS)?;
    // A device expands every key, so for a fair comparison the CPU caches none.
    visitor.visit(&MlDsa44(&KeyCache::new(0)), signatures(ParameterSet::MlDsa44))?;
    for scheme in SCHEMES {
        if let Some(kernel) = SlhDsa128::new(scheme) {
            visitor.visit(&kernel, signatures(scheme))?;
        }
    }
    Ok(())
}

/// The schemes that devices have kernels for.
const SCHEMES: [ParameterSet; 3] = [ParameterSet::MlDsa44, ParameterSet::SlhDsa128s, ParameterSet::SlhDsa128f];

static RANDOM_DIGESTS: LazyLock<Vec<Digest>> =
    LazyLock::new(|| StdRng::seed_from_u64(0).random_iter().take(1024).collect());

pub(crate) static WALKS: LazyLock<TestVectors<Stretch<'_>>> = LazyLock::new(|| {
    let stretch = |(leg, legs): (u32, u32)| Stretch { start: &RANDOM_DIGESTS[(leg + legs) as usize % 1024], leg, legs };
    let shapes = [(1, 1), (1023, 1), (1024, 1), (1025, 1), (1, 1100), (700, 3), (512, 4), (2049, 2)];
    let extremes = [&[0; 32], &[0xFF; 32]].map(|start| Stretch { start, leg: 2, legs: 1 });
    let edges = shapes.map(stretch).into_iter().chain(extremes).collect();
    TestVectors { canaries: [(3, 1), (1, 2)].map(stretch), edges, typical: vec![stretch((512, 1))] }
});

pub(crate) static LEAVES: LazyLock<TestVectors<&[u8]>> = LazyLock::new(|| {
    let message = |length: usize| &RANDOM_DIGESTS.as_flattened()[length % 7..][..length];
    let edges = (0..=140).chain([264, 265, 266, 4096, 16 << 10]).map(message).collect();
    TestVectors { canaries: [77, 135].map(message), edges, typical: vec![message(4096)] }
});

pub(crate) static PATHS: LazyLock<TestVectors<Path<'_>>> = LazyLock::new(|| {
    let path = |depth: usize, rights: u64| Path {
        leaf: RANDOM_DIGESTS[depth + 100],
        rights,
        siblings: &RANDOM_DIGESTS[..depth],
    };
    let directions = [0, u64::MAX, 0x9E37_79B9_7F4A_7C15];
    let edges =
        [0, 1, 2, 20, 32, 33, 64].into_iter().flat_map(|depth| directions.map(|rights| path(depth, rights))).collect();
    TestVectors { canaries: [path(1, 0), path(2, 1)], edges, typical: vec![path(18, directions[2])] }
});

/// The test vectors of one of [`SCHEMES`].
pub(crate) fn signatures(scheme: ParameterSet) -> &'static TestVectors<Signed<'static>> {
    static ALL: LazyLock<[TestVectors<Signed<'_>>; 3]> = LazyLock::new(|| SCHEMES.map(signature_vectors));
    &ALL[SCHEMES.iter().position(|&other| other == scheme).expect("a scheme with a kernel")]
}

/// Signs a scheme's test vectors. They are leaked, since this runs once and they are used until the process ends.
fn signature_vectors(scheme: ParameterSet) -> TestVectors<Signed<'static>> {
    // SLH-DSA gets few vectors: it is slow to sign with, and a new key costs its verifier nothing extra.
    let (keys, message_lengths, crafted) = match scheme.algorithm() {
        Algorithm::MlDsa(set) => (32, &[69, 70, 71, 16 << 10][..], set.edge_cases()),
        Algorithm::SlhDsa(_) if scheme == ParameterSet::SlhDsa128f => (1, &[5, 6, 14, 16 << 10][..], Vec::new()),
        Algorithm::SlhDsa(_) => (1, &[][..], Vec::new()),
    };
    let keys: Vec<_> = RANDOM_DIGESTS[..keys].iter().map(|&seed| KeyPair::new(scheme, seed)).collect();
    let typical: Vec<_> = keys.iter().map(|key| key.sign(&[b'c'; 75], &RANDOM_DIGESTS[99])).collect();
    let mut edges: Vec<_> =
        message_lengths.iter().map(|&length| keys[0].sign(b"", &RANDOM_DIGESTS.as_flattened()[..length])).collect();
    edges.extend([keys[0].sign(b"", b""), keys[0].sign(&[7; 255], b"m")]);
    edges.extend(crafted.into_iter().map(|(sample, _)| sample));

    let corrupted = |corrupt: &dyn Fn(&mut Sample)| {
        let mut sample = typical[0].clone();
        corrupt(&mut sample);
        sample
    };
    let (key_bytes, signature_bytes) = scheme.lengths();
    edges.extend([0, key_bytes / 2 - 1, key_bytes - 1].map(|at| corrupted(&|sample| sample.key[at] ^= 0x80)));
    edges.extend((0..=8).map(|eighth| corrupted(&|sample| sample.signature[(signature_bytes - 1) * eighth / 8] ^= 1)));
    edges.push(corrupted(&|sample| sample.context[74] ^= 1));
    let forged = corrupted(&|sample| sample.message[0] ^= 1);

    let keep = |sample: Sample| Box::leak(Box::new(sample)).signed();
    let canaries = [typical[0].clone(), forged].map(keep);
    TestVectors {
        canaries,
        edges: edges.into_iter().map(keep).collect(),
        typical: typical.into_iter().map(keep).collect(),
    }
}
