//! The operations that every instruction set provides on 64-bit words.

/// `for $i in 0..$count { $body }`, written out. Constant indices are what keeps an array of vectors in registers.
#[doc(hidden)]
#[macro_export]
macro_rules! unroll {
    ($i:ident in 2 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1) };
    ($i:ident in 3 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1 2) };
    ($i:ident in 4 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1 2 3) };
    ($i:ident in 5 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1 2 3 4) };
    ($i:ident in 8 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1 2 3 4 5 6 7) };
    ($i:ident in 16 => $body:expr) => { $crate::unroll!(@ $i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
    ($i:ident in 24 => $body:expr) => {
        $crate::unroll!(@ $i, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
    };
    (@ $i:ident, $body:expr, $($n:literal)*) => {{
        $({
            let $i: usize = $n;
            $body;
        })*
    }};
}

/// Eight words on one cache line: the unit of memory that every backend reads whole vectors from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(64))]
pub struct Line(pub [u64; 8]);

impl Line {
    pub const ZERO: Self = Self([0; 8]);
}

/// Vectors of 64-bit words.
pub trait Simd: Copy {
    /// Words in a vector: 1, 4 or 8.
    const LANES: usize;
    type Words: Copy;

    fn splat(self, word: u64) -> Self::Words;
    /// Words `at..at + LANES` of the line.
    fn load(self, line: &Line, at: usize) -> Self::Words;
    fn store(self, line: &mut Line, at: usize, words: Self::Words);
    /// Starts to bring a line into the second-level cache, where the instruction set can.
    #[inline(always)]
    fn prefetch(self, _line: &Line) {}
    /// The first `LANES` little-endian words.
    fn load_bytes(self, bytes: &[u8]) -> Self::Words;
    fn store_bytes(self, bytes: &mut [u8], words: Self::Words);
    /// The even words and the odd words of `a ‖ b`.
    fn unzip_words(self, a: Self::Words, b: Self::Words) -> [Self::Words; 2];
    fn xor(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `!a & b`.
    fn and_not(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `bits` is in `0..64`.
    fn shl(self, a: Self::Words, bits: u32) -> Self::Words;
    /// `bits` is in `0..64`.
    fn shr(self, a: Self::Words, bits: u32) -> Self::Words;
    /// `bits` is in `0..64`.
    fn rotate_left(self, a: Self::Words, bits: u32) -> Self::Words;

    #[inline(always)]
    fn xor3(self, a: Self::Words, b: Self::Words, c: Self::Words) -> Self::Words {
        self.xor(self.xor(a, b), c)
    }

    /// `a ^ (!b & c)`.
    #[inline(always)]
    fn chi(self, a: Self::Words, b: Self::Words, c: Self::Words) -> Self::Words {
        self.xor(a, self.and_not(b, c))
    }

    /// Transposes the square that the first `LANES` vectors make.
    #[inline(always)]
    fn transpose(self, mut vectors: [Self::Words; 8]) -> [Self::Words; 8] {
        unroll!(stage in 3 => if 1 << stage < Self::LANES {
            let before = vectors;
            unroll!(i in 4 => if 2 * i < Self::LANES {
                [vectors[i], vectors[Self::LANES / 2 + i]] = self.unzip_words(before[2 * i], before[2 * i + 1]);
            })
        });
        vectors
    }

    /// Where each vector of a line starts.
    #[inline(always)]
    fn offsets(self) -> impl Iterator<Item = usize> {
        (0..8 / Self::LANES).map(|vector| vector * Self::LANES)
    }
}

/// Eight elements of GF(2¹⁹²), a line for each limb.
pub type Tile = [Line; 3];

/// 64 elements of GF(2¹⁹²) being summed, in a layout that only their backend knows. All zeros is all zeros.
pub type Sums = [Line; 24];

/// What the proving passes need beyond [`Simd`]: carry-less products, transposition, and weighing bits.
pub trait Binary: Simd {
    /// A linear map from a byte to GF(2¹⁹²).
    type ByteMap: Copy;

    /// The 128-bit carry-less product of each pair of words, in a layout that only [`Self::halves`] knows.
    fn clmul(self, a: Self::Words, b: Self::Words) -> [Self::Words; 2];
    /// The low words and the high words of products, or of their XOR.
    fn halves(self, products: [Self::Words; 2]) -> [Self::Words; 2];
    /// The even bytes and the odd bytes of `a ‖ b`.
    fn unzip_bytes(self, a: Self::Words, b: Self::Words) -> [Self::Words; 2];

    /// The map that sends bit `i` to element `i` of the tile.
    fn byte_map(self, weights: &Tile) -> Self::ByteMap;
    /// `sums[j] += Σₖ maps[k](byte j of planes[k])`.
    fn weigh(self, sums: &mut Sums, maps: &[Self::ByteMap], planes: &[Line]);
    /// One limb of the 64 sums, in order.
    fn limbs(self, sums: &Sums, limb: usize) -> [Line; 8];

    /// Takes eight triples of words apart: word `3i + k` goes to word `i` of line `k`.
    #[inline(always)]
    fn split_triples(self, lines: &[Line; 3]) -> Tile {
        let mut tile = [Line::ZERO; 3];
        for word in 0..24 {
            tile[word % 3].0[word / 3] = lines[word / 8].0[word % 8];
        }
        tile
    }

    /// The inverse of [`Self::split_triples`].
    #[inline(always)]
    fn join_triples(self, tile: &Tile) -> [Line; 3] {
        let mut lines = [Line::ZERO; 3];
        for word in 0..24 {
            lines[word / 8].0[word % 8] = tile[word % 3].0[word / 3];
        }
        lines
    }

    /// Transposes an 8 × 64 bit matrix: bit `i` of byte `z` of the result is bit `z` of word `i`.
    #[inline(always)]
    fn slice_bits(self, line: &Line) -> Line {
        let [mut bytes] = self.unzip_words_by_byte([*line]);
        for at in self.offsets() {
            let mut words = self.load(&bytes, at);
            for (mask, distance) in [(0x00AA_00AA_00AA_00AA, 7), (0x0000_CCCC_0000_CCCC, 14), (0xF0F0_F0F0, 28)] {
                let differ = self.and(self.xor(words, self.shr(words, distance)), self.splat(mask));
                words = self.xor3(words, differ, self.shl(differ, distance));
            }
            self.store(&mut bytes, at, words);
        }
        bytes
    }

    /// The first byte of every word, then the second byte of every word, and so on.
    #[inline(always)]
    fn unzip_words_by_byte<const N: usize>(self, lines: [Line; N]) -> [Line; N] {
        self.unzip(self.unzip(self.unzip(lines)))
    }

    /// The even bytes, then the odd bytes.
    #[inline(always)]
    fn unzip<const N: usize>(self, lines: [Line; N]) -> [Line; N] {
        let half = 4 * N;
        let mut next = [Line::ZERO; N];
        for vector in 0..half / Self::LANES {
            let to = vector * Self::LANES;
            let (first, second) = (2 * to, 2 * to + Self::LANES);
            let a = self.load(&lines[first / 8], first % 8);
            let b = self.load(&lines[second / 8], second % 8);
            let [even, odd] = self.unzip_bytes(a, b);
            self.store(&mut next[to / 8], to % 8, even);
            self.store(&mut next[(half + to) / 8], (half + to) % 8, odd);
        }
        next
    }
}
