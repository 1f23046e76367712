//! χ as a short sum of products of linear forms.

use proofhouse_kernels::binary::Gf192;

/// `Σ coefficient · lane`.
pub type Form = Vec<(usize, Gf192)>;

/// `linear + Σ left · right`, a polynomial in a state's lanes.
#[derive(Clone, Debug, Default)]
pub struct Quadratic {
    /// The part of degree one.
    pub linear: Form,
    /// The part of degree two.
    pub products: Vec<[Form; 2]>,
}

/// What turns a quadratic into `constant + linear + Σ (left + a)·(right + b)`.
#[derive(Default)]
pub(crate) struct Offsets {
    /// `[a, b]` for each product.
    pub factors: Vec<[Gf192; 2]>,
    pub constant: Gf192,
}

impl Quadratic {
    /// `Σ_l w_l·χ(b)_l`, in at most 15 products, and in 11 if no weight is zero.
    ///
    /// The five products of a row of lanes regroup as three. Where `w₁` and `w₄` can divide they regroup as two and a
    /// square, and in characteristic two the rows' squares add up to one.
    ///
    /// ```text
    /// Σₓ wₓ·bₓ₊₁·bₓ₊₂ = b₁·(w₄b₀ + w₀b₂) + b₃·(w₁b₂ + w₂b₄) + b₀·(w₃b₄)
    ///                 = (b₀ + p·b₂)·(w₄b₁ + w₃b₄) + (b₂ + q·b₄)·(w₁b₃ + p·w₃b₄) + p·q·w₃·b₄²,   p = w₀/w₄, q = w₂/w₁
    /// ```
    pub fn chi(weights: &[Gf192; 25]) -> Self {
        let (mut chi, mut root) = (Self::default(), Form::new());
        for (y, w) in weights.as_chunks::<5>().0.iter().enumerate().filter(|(_, w)| **w != [Gf192::ZERO; 5]) {
            let b = |x: usize, coefficient: Gf192| (5 * y + x, coefficient);
            chi.linear.extend((0..5).map(|x| b(x, w[x] + w[(x + 3) % 5])));
            let divisor = (w[1] * w[4]).inverse();
            if divisor == Gf192::ZERO {
                chi.products.extend([
                    [vec![b(1, Gf192::ONE)], vec![b(0, w[4]), b(2, w[0])]],
                    [vec![b(3, Gf192::ONE)], vec![b(2, w[1]), b(4, w[2])]],
                    [vec![b(0, Gf192::ONE)], vec![b(4, w[3])]],
                ]);
                continue;
            }
            let (p, q) = (w[0] * w[1] * divisor, w[2] * w[4] * divisor);
            chi.products.extend([
                [vec![b(0, Gf192::ONE), b(2, p)], vec![b(1, w[4]), b(4, w[3])]],
                [vec![b(2, Gf192::ONE), b(4, q)], vec![b(3, w[1]), b(4, p * w[3])]],
            ]);
            root.push(b(4, (p * q * w[3]).square_root()));
        }
        if !root.is_empty() {
            chi.products.push([root.clone(), root]);
        }
        chi
    }

    /// Moves most of the linear part into offsets, which keep the polynomial's value. Of χ's 25 linear terms, four are left.
    ///
    /// An offset on one factor adds a multiple of the other, so each factor cancels the linear term of its first lane.
    pub(crate) fn absorb_linear(&mut self) -> Offsets {
        let mut linear = [Gf192::ZERO; 25];
        self.linear.iter().for_each(|&(lane, coefficient)| linear[lane] += coefficient);
        let mut cancel = |form: &Form| {
            let multiple = linear[form[0].0] * form[0].1.inverse();
            form.iter().for_each(|&(lane, coefficient)| linear[lane] += multiple * coefficient);
            multiple
        };
        let offsets = |[left, right]: &[Form; 2]| {
            let of_left = cancel(left);
            [cancel(right), of_left]
        };
        let factors = Vec::from_iter(self.products.iter().map(offsets));
        self.linear = linear.into_iter().enumerate().filter(|&(_, coefficient)| coefficient != Gf192::ZERO).collect();
        Offsets { constant: factors.iter().map(|&[a, b]| a * b).sum(), factors }
    }

    pub(crate) fn forms(&self) -> impl Iterator<Item = &Form> {
        std::iter::once(&self.linear).chain(self.products.as_flattened())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn it_is_chi_whichever_weights_are_zero() {
        let mut rng = StdRng::seed_from_u64(1);
        for zeros in [0.0, 0.1, 0.5, 1.0].repeat(20) {
            let weights =
                std::array::from_fn(|_| if rng.random_bool(zeros) { Gf192::ZERO } else { Gf192(rng.random()) });
            let (b, mut chi): ([_; 25], _) = (std::array::from_fn(|_| Gf192(rng.random())), Quadratic::chi(&weights));
            let along = |lane: usize, step: usize| b[lane / 5 * 5 + (lane + step) % 5];
            let expected =
                (0..25).map(|lane| weights[lane] * (b[lane] + (Gf192::ONE + along(lane, 1)) * along(lane, 2)));
            let at = |form: &Form| form.iter().map(|&(lane, coefficient)| coefficient * b[lane]).sum::<Gf192>();
            let products = chi.products.iter().map(|[left, right]| at(left) * at(right));
            let expected = expected.sum();
            assert_eq!(at(&chi.linear) + products.sum(), expected);
            assert!(chi.products.len() <= if zeros == 0.0 { 11 } else { 15 });

            let Offsets { factors, constant } = chi.absorb_linear();
            let products =
                chi.products.iter().zip(factors).map(|([left, right], [a, b])| (at(left) + a) * (at(right) + b));
            assert_eq!(constant + at(&chi.linear) + products.sum(), expected);
            assert!(zeros > 0.0 || chi.linear.len() == 4);
        }
    }
}
