//! GF(2¹⁹²) a vector at a time: the arithmetic of [`Gf192`], with reduction put off until a sum is complete.

use bytemuck::must_cast;

use super::Gf192;
use crate::simd::{Binary, Line, Simd, Sums, Tile};

pub type Packed<S> = [<S as Simd>::Words; 3];

/// A sum of products, each limb still 128 bits wide.
pub type Wide<S> = [[<S as Simd>::Words; 2]; 3];

pub const ZERO_TILE: Tile = [Line::ZERO; 3];
pub const ZERO_SUMS: Sums = [Line::ZERO; 24];

/// Packs up to eight elements.
pub fn tile(elements: &[Gf192]) -> Tile {
    let mut tile = ZERO_TILE;
    for (at, element) in elements.iter().enumerate() {
        tile.iter_mut().zip(element.0).for_each(|(line, limb)| line.0[at] = limb);
    }
    tile
}

#[cold]
#[inline(never)]
fn pad(elements: &[Gf192]) -> [Gf192; 8] {
    std::array::from_fn(|at| elements.get(at).copied().unwrap_or_default())
}

pub fn elements(tile: &Tile) -> [Gf192; 8] {
    std::array::from_fn(|at| Gf192([tile[0].0[at], tile[1].0[at], tile[2].0[at]]))
}

pub trait Field: Binary {
    #[inline(always)]
    fn broadcast(self, Gf192(limbs): Gf192) -> Packed<Self> {
        [self.splat(limbs[0]), self.splat(limbs[1]), self.splat(limbs[2])]
    }

    /// Packs the first eight elements, with zeros if there are fewer.
    #[inline(always)]
    fn pack(self, elements: &[Gf192]) -> Tile {
        let mut padded = None;
        let eight = elements.first_chunk::<8>().unwrap_or_else(|| padded.insert(pad(elements)));
        let [first, second, third] = must_cast(*eight);
        self.split_triples(&[Line(first), Line(second), Line(third)])
    }

    /// The inverse of [`Self::pack`], for as many elements as there is room for.
    #[inline(always)]
    fn unpack(self, tile: &Tile, to: &mut [Gf192]) {
        let [Line(first), Line(second), Line(third)] = self.join_triples(tile);
        let eight: [Gf192; 8] = must_cast([first, second, third]);
        match to.first_chunk_mut() {
            Some(to) => *to = eight,
            None => to.copy_from_slice(&eight[..to.len()]),
        }
    }

    /// The sum of a vector's lanes.
    #[inline(always)]
    fn total(self, sum: Wide<Self>) -> Gf192 {
        let mut lanes = ZERO_TILE;
        self.write(&mut lanes, 0, self.reduce(sum));
        elements(&lanes).into_iter().sum()
    }

    #[inline(always)]
    fn read(self, tile: &Tile, at: usize) -> Packed<Self> {
        [self.load(&tile[0], at), self.load(&tile[1], at), self.load(&tile[2], at)]
    }

    /// The even and the odd elements among `2·at..2·(at + LANES)` of two tiles.
    #[inline(always)]
    fn read_pairs(self, tiles: [&Tile; 2], at: usize) -> [Packed<Self>; 2] {
        let (first, second) = (2 * at, 2 * at + Self::LANES);
        let (a, b) = (self.read(tiles[first / 8], first % 8), self.read(tiles[second / 8], second % 8));
        let limbs = [self.unzip_words(a[0], b[0]), self.unzip_words(a[1], b[1]), self.unzip_words(a[2], b[2])];
        [[limbs[0][0], limbs[1][0], limbs[2][0]], [limbs[0][1], limbs[1][1], limbs[2][1]]]
    }

    #[inline(always)]
    fn write(self, tile: &mut Tile, at: usize, elements: Packed<Self>) {
        for limb in 0..3 {
            self.store(&mut tile[limb], at, elements[limb]);
        }
    }

    #[inline(always)]
    fn add(self, a: Packed<Self>, b: Packed<Self>) -> Packed<Self> {
        [self.xor(a[0], b[0]), self.xor(a[1], b[1]), self.xor(a[2], b[2])]
    }

    #[inline(always)]
    fn empty_sum(self) -> Wide<Self> {
        [[self.splat(0); 2]; 3]
    }

    #[inline(always)]
    fn add_product(self, sum: &mut Wide<Self>, a: Packed<Self>, b: Packed<Self>) {
        let (p0, p1, p2) = (self.clmul(a[0], b[0]), self.clmul(a[1], b[1]), self.clmul(a[2], b[2]));
        let p01 = self.clmul(self.xor(a[0], a[1]), self.xor(b[0], b[1]));
        let p02 = self.clmul(self.xor(a[0], a[2]), self.xor(b[0], b[2]));
        let p12 = self.clmul(self.xor(a[1], a[2]), self.xor(b[1], b[2]));
        for half in 0..2 {
            let (with_p1, with_p12) = (self.xor(p0[half], p1[half]), p12[half]);
            sum[0][half] = self.xor3(self.xor(sum[0][half], with_p1), p2[half], with_p12);
            sum[1][half] = self.xor3(self.xor(sum[1][half], p0[half]), p01[half], with_p12);
            sum[2][half] = self.xor3(sum[2][half], with_p1, p02[half]);
        }
    }

    /// [`Self::add_product`], for a factor in GF(2⁶⁴).
    #[inline(always)]
    fn add_scaled(self, sum: &mut Wide<Self>, a: Packed<Self>, words: Self::Words) {
        for limb in 0..3 {
            let [first, second] = self.clmul(a[limb], words);
            sum[limb] = [self.xor(sum[limb][0], first), self.xor(sum[limb][1], second)];
        }
    }

    #[inline(always)]
    fn reduce(self, sum: Wide<Self>) -> Packed<Self> {
        [self.reduce_limb(sum[0]), self.reduce_limb(sum[1]), self.reduce_limb(sum[2])]
    }

    #[inline(always)]
    fn reduce_limb(self, products: [Self::Words; 2]) -> Self::Words {
        let [low, high] = self.halves(products);
        let high = self.xor3(high, self.shr(high, 61), self.shr(high, 60));
        self.xor3(self.xor3(low, high, self.shl(high, 1)), self.shl(high, 3), self.shl(high, 4))
    }

    #[inline(always)]
    fn mul(self, a: Packed<Self>, b: Packed<Self>) -> Packed<Self> {
        let mut product = self.empty_sum();
        self.add_product(&mut product, a, b);
        self.reduce(product)
    }

    /// The map that sends bit `i` to `factor · weights[i]`.
    #[inline(always)]
    fn scaled_map(self, weights: &Tile, factor: Gf192) -> Self::ByteMap {
        let mut scaled = ZERO_TILE;
        for at in self.offsets() {
            self.write(&mut scaled, at, self.mul(self.read(weights, at), self.broadcast(factor)));
        }
        self.byte_map(&scaled)
    }

    /// The 64 sums, in order.
    #[inline(always)]
    fn tiles(self, sums: &Sums) -> [Tile; 8] {
        let mut tiles = [ZERO_TILE; 8];
        for limb in 0..3 {
            let lines = self.limbs(sums, limb);
            for i in 0..8 {
                tiles[i][limb] = lines[i];
            }
        }
        tiles
    }

    /// Each lane's 64 sums, one lane after another.
    #[inline(always)]
    fn totals(self, lanes: &[Sums]) -> Vec<Gf192> {
        let mut totals = Vec::with_capacity(64 * lanes.len());
        for sums in lanes {
            totals.extend(self.tiles(sums).iter().flat_map(elements));
        }
        totals
    }

    /// The sum of the elementwise products.
    #[inline(always)]
    fn dot(self, a: &[Tile], b: &[Tile]) -> Gf192 {
        let mut sum = self.empty_sum();
        for (a, b) in a.iter().zip(b) {
            for at in self.offsets() {
                self.add_product(&mut sum, self.read(a, at), self.read(b, at));
            }
        }
        self.total(sum)
    }
}

impl<S: Binary> Field for S {}
