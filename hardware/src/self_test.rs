//! The test that a device must pass before it gets work.

use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu};
use proofhouse_kernels::Backend;
use rand::prelude::*;

use crate::test_vectors::{TestVectors, Visitor, visit_all};

/// Compares a device with the CPU on every test vector, and then on random batches of them with these sizes.
pub fn self_test(gpu: &Gpu, cpu: Backend, sizes: &[usize]) -> Result<(), Fault> {
    visit_all(&mut SelfTest { gpu, cpu, sizes })
}

struct SelfTest<'a> {
    gpu: &'a Gpu,
    cpu: Backend,
    sizes: &'a [usize],
}

impl Visitor for SelfTest<'_> {
    fn visit<I: Copy + Send + Sync, K: Kernel<I>>(
        &mut self,
        kernel: &K,
        vectors: &TestVectors<I>,
    ) -> Result<(), Fault> {
        let all = [&vectors.canaries[..], &vectors.edges, &vectors.typical].concat();
        let expected = kernel.on_cpu(self.cpu, &all);
        let mut rng = StdRng::seed_from_u64(1);
        let shuffled = self.sizes.iter().map(|&size| (0..size).map(|_| rng.random_range(0..all.len())).collect());
        for picks in std::iter::once(Vec::from_iter(0..all.len())).chain(shuffled) {
            let batch: Vec<_> = picks.iter().map(|&pick| all[pick]).collect();
            let mut picks = picks.iter();
            for chunk in self.gpu.chunks(kernel, &batch, &[], usize::MAX) {
                let mut results = self.gpu.launch(self.cpu, kernel, chunk)?.into_iter().zip(&mut picks);
                if let Some((_, pick)) = results.find(|(result, pick)| *result != expected[**pick]) {
                    let cause = format!("it disagrees with the CPU on {} test vector {pick}", kernel.name());
                    return Err(Fault::new(cause));
                }
            }
        }
        Ok(())
    }
}
