//! The layers and the cells by a device's passes.

use proofhouse_kernels::binary::{Gf192, Port, Reading};
use proofhouse_kernels::keccak::ROUND_CONSTANTS;
use proofhouse_proving_kernels::{ProvingDevice, Quadratic, Respond};

use super::cells::Cells;
use super::grid::bit_rounds;
use super::layers::{ChiSum, Layers};
use super::products::Products;

/// A device that has a segment loaded.
#[derive(Clone, Copy)]
pub(super) struct OnDevice<'a>(pub &'a dyn ProvingDevice);

impl Layers for OnDevice<'_> {
    fn outputs(&self, ports: &[Port], readings: &[Reading<'_>]) -> impl Products {
        self.0.set_up_outputs(ports, readings);
        *self
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.0.columns(point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let grid = self.0.undo_chi(ROUND_CONSTANTS[sum.round], sum.weights, sum.rows());
        let z = bit_rounds(sum.z(), &sum.by_bit, grid, respond);
        self.0.row_rounds(&Quadratic::chi(sum.weights), &z, sum.rows(), respond);
    }

    fn input_columns(&mut self, _: usize, point: &[Gf192]) -> Vec<Gf192> {
        self.0.undo_linear(point)
    }
}

impl Cells for OnDevice<'_> {
    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>> {
        self.0.sums_by_bit(readings)
    }

    fn products(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) -> impl Products {
        self.0.set_up_cells(readings, factors, bits);
        *self
    }
}

impl Products for OnDevice<'_> {
    fn sum(&self) -> Gf192 {
        self.0.sum_products()
    }

    fn rounds(self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        self.0.product_rounds(variables, respond)
    }
}
