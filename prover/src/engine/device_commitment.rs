//! A device as the code and the tree of Plonky3's WHIR prover.
//!
//! That prover encodes a message, hands the codeword straight to the tree, and never looks at it but through openings.
//! So here encoding does both steps on the device, and what passes between them is an empty matrix.

use std::collections::BTreeSet;

use p3_binary_field::{Poly64, Poly192, TowerLevel};
use p3_binary_pcs::whir::BinaryWhirDomain;
use p3_commit::{BatchOpening, BatchOpeningRef, Encoder, Mmcs};
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixView};
use p3_matrix::{Dimensions, Matrix};
use p3_merkle_tree::PrunedMerklePaths;
use p3_whir::{SecurityAssumption, WhirDomain, WhirQueryPoint};
use parking_lot::Mutex;
use proofhouse_kernels::binary::{Message, ProvingDevice};
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::commitment::{Merkle, Root, merkle};

pub(super) struct DeviceCommitment<'a> {
    device: &'a dyn ProvingDevice,
    /// The same code on the CPU, for all but encoding.
    code: BinaryWhirDomain,
    encoded: Mutex<Option<Codeword>>,
}

#[derive(Clone, Copy)]
pub(super) struct Codeword {
    root: Digest,
    number: usize,
    width: usize,
    depth: usize,
}

impl<'a> DeviceCommitment<'a> {
    pub fn new(device: &'a dyn ProvingDevice) -> Self {
        Self { device, code: BinaryWhirDomain::default(), encoded: Mutex::default() }
    }

    fn encode(&self, width: usize, height: usize, log_inv_rate: usize, symbol: impl Fn(usize) -> Poly64 + Sync) {
        let depth = height.ilog2() as usize + log_inv_rate;
        let basis: Vec<_> = (0..depth).map(|index| Poly64::cantor_basis(index).to_bits()).collect();
        let symbol = &|index| symbol(index).to_bits();
        let (root, number) = self.device.commit(&Message { width, height, log_inv_rate, symbol, basis: &basis });
        *self.encoded.lock() = Some(Codeword { root, number, width, depth });
    }
}

impl Encoder<Poly64> for &DeviceCommitment<'_> {
    fn encode_batch(&self, message: RowMajorMatrix<Poly64>, log_inv_rate: usize) -> RowMajorMatrix<Poly64> {
        self.encode_batch_borrowed(message.as_view(), log_inv_rate)
    }

    fn encode_batch_padded(&self, padded: RowMajorMatrix<Poly64>, log_inv_rate: usize) -> RowMajorMatrix<Poly64> {
        self.encode_batch_borrowed(padded.split_rows(padded.height() >> log_inv_rate).0, log_inv_rate)
    }

    fn encode_batch_borrowed(
        &self,
        message: RowMajorMatrixView<'_, Poly64>,
        log_inv_rate: usize,
    ) -> RowMajorMatrix<Poly64> {
        self.encode(message.width, message.height(), log_inv_rate, |index| message.values[index]);
        RowMajorMatrix::new(Vec::new(), message.width)
    }
}

impl WhirDomain<Poly64, Poly192> for &DeviceCommitment<'_> {
    fn encode_extension_batch_padded(
        &self,
        padded: RowMajorMatrix<Poly192>,
        log_inv_rate: usize,
    ) -> RowMajorMatrix<Poly192> {
        let limb = |index: usize| padded.values[index / 3].coefficients()[index % 3];
        self.encode(3 * padded.width, padded.height() >> log_inv_rate, log_inv_rate, limb);
        RowMajorMatrix::new(Vec::new(), padded.width)
    }

    fn protocol_id(&self) -> &'static [u8] {
        WhirDomain::<_, Poly192>::protocol_id(&self.code)
    }

    fn supports_security_assumption(&self, assumption: SecurityAssumption) -> bool {
        WhirDomain::<_, Poly192>::supports_security_assumption(&self.code, assumption)
    }

    fn stratified_queries(&self) -> bool {
        WhirDomain::<_, Poly192>::stratified_queries(&self.code)
    }

    fn max_log_domain_size(&self) -> usize {
        WhirDomain::<_, Poly192>::max_log_domain_size(&self.code)
    }

    fn query_point(&self, log_domain_size: usize, variables: usize, index: usize) -> WhirQueryPoint<Poly64> {
        WhirDomain::<_, Poly192>::query_point(&self.code, log_domain_size, variables, index)
    }
}

impl Mmcs<Poly64> for &DeviceCommitment<'_> {
    type ProverData<M> = (Codeword, Vec<M>);
    type Commitment = Root;
    type Proof = Vec<Digest>;
    type MultiProof = PrunedMerklePaths<u8, 32>;
    type Error = <Merkle as Mmcs<Poly64>>::Error;

    fn commit<M: Matrix<Poly64>>(&self, empty: Vec<M>) -> (Root, Self::ProverData<M>) {
        let codeword = self.encoded.lock().take().expect("WHIR commits to what it has just encoded");
        (Root::new(vec![codeword.root]), (codeword, empty))
    }

    fn get_matrices<'a, M: Matrix<Poly64>>(&self, (_, empty): &'a Self::ProverData<M>) -> Vec<&'a M> {
        empty.iter().collect()
    }

    fn open_multi_batch<M: Matrix<Poly64>>(
        &self,
        rows: &[usize],
        (codeword, _): &Self::ProverData<M>,
    ) -> (Vec<Vec<Vec<Poly64>>>, Self::MultiProof) {
        let (symbols, sibling_hashes) = self.device.open(codeword.number, rows, &needed_nodes(rows, codeword.depth));
        let rows = symbols.chunks(codeword.width).map(|row| vec![row.iter().copied().map(Poly64::new).collect()]);
        (rows.collect(), PrunedMerklePaths { sibling_hashes })
    }

    fn open_batch<M: Matrix<Poly64>>(&self, row: usize, data: &Self::ProverData<M>) -> BatchOpening<Poly64, Self> {
        let (rows, path) = self.open_multi_batch(&[row], data);
        BatchOpening::new(rows.concat(), path.sibling_hashes)
    }

    fn verify_batch(
        &self,
        root: &Root,
        dimensions: &[Dimensions],
        row: usize,
        opening: BatchOpeningRef<'_, Poly64, Self>,
    ) -> Result<(), Self::Error> {
        merkle().verify_batch(root, dimensions, row, BatchOpeningRef::new(opening.opened_values, opening.opening_proof))
    }

    fn verify_multi_batch<R: AsRef<[Poly64]> + PartialEq>(
        &self,
        root: &Root,
        dimensions: &[Dimensions],
        rows: &[usize],
        opened: &[Vec<R>],
        proof: &Self::MultiProof,
    ) -> Result<(), Self::Error> {
        merkle().verify_multi_batch(root, dimensions, rows, opened, proof)
    }
}

/// The level and place of each sibling that the opened rows do not give, in the format's order: upwards, left to right.
fn needed_nodes(rows: &[usize], depth: usize) -> Vec<(usize, usize)> {
    let at_level = |level| {
        let known: BTreeSet<_> = rows.iter().map(|row| row >> level).collect();
        known.iter().map(|node| (level, node ^ 1)).filter(|(_, sibling)| !known.contains(sibling)).collect::<Vec<_>>()
    };
    (0..depth).flat_map(at_level).collect()
}
