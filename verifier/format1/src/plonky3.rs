//! Field elements and points, as Plonky3 has them.

use p3_binary_field::{Poly64, Poly192};
use p3_multilinear_util::point::Point;
use proofhouse_kernels::binary::Gf192;

/// The same element, limb for limb.
pub fn to_plonky3(Gf192(limbs): Gf192) -> Poly192 {
    Poly192::new(limbs.map(Poly64::new))
}

/// The inverse of [`to_plonky3`].
pub fn from_plonky3(element: Poly192) -> Gf192 {
    Gf192(element.coefficients().map(Poly64::to_bits))
}

/// Plonky3 lists a point's coordinates from the highest bit down.
pub fn opening_point(point: &[Gf192]) -> Point<Poly192> {
    Point::new(point.iter().rev().copied().map(to_plonky3).collect())
}
