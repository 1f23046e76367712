//! Committing to the cells, and opening them at one point.

use p3_binary_field::{PackedGf2x64, Poly64, Poly192};
use p3_binary_pcs::{BooleanBackend, BooleanMultilinearPcs};
use p3_commit::Mmcs;
use p3_whir::WhirDomain;
use proofhouse_kernels::binary::Gf192;
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::commitment::{ENCODING, Root, Scheme, opening_point};
use rayon::prelude::*;

use super::Writer;

pub(crate) struct Committed<Code: WhirDomain<Poly64, Poly192>, Tree: Mmcs<Poly64, Commitment = Root>> {
    scheme: Scheme<Code, Tree>,
    codeword: <Scheme<Code, Tree> as BooleanBackend<Poly192>>::ProverData,
}

impl<Code: WhirDomain<Poly64, Poly192>, Tree: Mmcs<Poly64, Commitment = Root>> Committed<Code, Tree> {
    pub fn new(scheme: Scheme<Code, Tree>, cells: &[Digest], writer: &mut Writer) -> Self {
        let words = cells.as_flattened().as_chunks().0;
        let padded = (0..scheme.committed_bytes() / 8).into_par_iter().with_min_len(1 << 16);
        let padded: Vec<_> =
            padded.map(|at| PackedGf2x64::new(words.get(at).map_or(0, |&word| u64::from_le_bytes(word)))).collect();
        let (root, codeword) = scheme.commit_bits(&padded, &mut writer.transcript.0).expect("the size is the scheme's");
        writer.proof.extend(root.roots().as_flattened());
        Self { scheme, codeword }
    }

    pub fn open(self, point: &[Gf192], writer: &mut Writer) {
        let opened = self.scheme.open_at_points(self.codeword, &[opening_point(point)], &mut writer.transcript.0);
        let (_, opening) = opened.expect("the point has a coordinate for each variable");
        bincode::serde::encode_into_std_write(opening, &mut writer.proof, ENCODING).expect("a vector takes any bytes");
    }
}
