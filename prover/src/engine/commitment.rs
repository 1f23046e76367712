//! Committing to the cells, and opening them at one point.

use p3_binary_field::{PackedGf2x64, Poly192};
use p3_binary_pcs::{BooleanBackend, BooleanMultilinearPcs};
use proofhouse_kernels::binary::Gf192;
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::circuit::Circuit;
use proofhouse_verifier::proof::commitment::{Commitment, ENCODING, Scheme, opening_point};

use super::Writer;

pub(crate) struct Committed {
    scheme: Scheme,
    codeword: <Scheme as BooleanBackend<Poly192>>::ProverData,
}

impl Committed {
    pub fn new(circuit: &Circuit, cells: &[Digest], writer: &mut Writer) -> Self {
        let Commitment(scheme) = Commitment::new(circuit.cell_variables());
        let words = cells.as_flattened().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let padded: Vec<_> =
            words.chain(std::iter::repeat(0)).take(scheme.committed_bytes() / 8).map(PackedGf2x64::new).collect();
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
