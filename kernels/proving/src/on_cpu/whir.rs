//! WHIR's two tables in the host's memory.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, dot};
use rayon::prelude::*;

use super::oracle::{Message, TreeOnCpu};
use crate::words::add_queries;
use crate::{Code, Oracle, Query, Respond, WhirTables, eq_weights, product_rounds};

pub(super) struct WhirOnCpu {
    pub backend: Backend,
    /// The weights, and the values.
    pub tables: [Vec<Gf192>; 2],
}

/// Applies the linear map that takes each bit to its image, by a table for each byte.
pub(super) fn apply_linear(images: &[Gf192; 192], entries: &mut [Gf192]) {
    let mut by_byte = vec![[Gf192::ZERO; 256]; 24];
    for (table, images) in by_byte.iter_mut().zip(images.chunks(8)) {
        (1..256_usize).for_each(|byte| table[byte] = table[byte & (byte - 1)] + images[byte.trailing_zeros() as usize]);
    }
    entries.par_iter_mut().with_min_len(1 << 12).for_each(|entry| {
        *entry = by_byte.iter().zip(entry.to_bytes()).map(|(table, byte)| table[usize::from(byte)]).sum();
    });
}

impl<'a> WhirTables<'a> for WhirOnCpu {
    fn commit(&self, code: Code) -> Box<dyn Oracle + 'a> {
        Box::new(TreeOnCpu::new(self.backend, Message::Elements(self.values()), code))
    }

    fn values(&self) -> Vec<Gf192> {
        self.tables[1].clone()
    }

    fn evaluate(&self, point: &[Gf192]) -> Gf192 {
        dot(self.backend, &eq_weights(self.backend, point, self.tables[1].len()), &self.tables[1])
    }

    fn mix(&mut self, factor: Gf192, sample: Option<(Gf192, &[Gf192])>, queries: &[Query]) {
        let (backend, weights) = (self.backend, &mut self.tables[0]);
        let mut mixed = vec![Gf192::ZERO; weights.len()];
        add_scaled(backend, &mut mixed, factor, weights);
        if let Some((factor, point)) = sample {
            add_scaled(backend, &mut mixed, factor, &eq_weights(backend, point, weights.len()));
        }
        add_queries(backend, &mut mixed, queries);
        *weights = mixed;
    }

    fn bind(&mut self, variables: usize, respond: Respond<'_>) {
        product_rounds(self.backend, std::slice::from_mut(&mut self.tables), variables, respond);
    }
}
