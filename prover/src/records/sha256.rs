//! One compression of SHA-256, with what its chip commits of each round.

use proofhouse_kernels::sha256::ROUND_CONSTANTS;
use proofhouse_protocol::chips::sha256::ROUNDS;

/// A state, written as a digest is.
pub(super) type State = [u8; 32];

/// The rounds of one compression.
pub(super) struct Trace {
    /// Each round's new `a`, little-endian.
    pub new_a: [[u8; 4]; ROUNDS],
    new_e: [u32; ROUNDS],
    pub next: State,
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[index])
}

fn state(words: [u32; 8]) -> State {
    words.map(u32::to_be_bytes).as_flattened().as_chunks().0[0]
}

impl Trace {
    pub fn of(before: &State, block: &[u8]) -> Self {
        let sigma =
            |x: u32, [first, second, shift]: [u32; 3]| x.rotate_right(first) ^ x.rotate_right(second) ^ x >> shift;
        let big_sigma = |x: u32, by: [u32; 3]| x.rotate_right(by[0]) ^ x.rotate_right(by[1]) ^ x.rotate_right(by[2]);
        let sum = |terms: &[u32]| terms.iter().fold(0_u32, |sum, &term| sum.wrapping_add(term));
        let (mut w, mut new_a, mut new_e) = ([0; ROUNDS], [[0; 4]; ROUNDS], [0; ROUNDS]);
        let mut v: [u32; 8] = std::array::from_fn(|index| word(before, index));
        for t in 0..ROUNDS {
            w[t] = match t {
                0..16 => word(block, t),
                _ => sum(&[w[t - 16], sigma(w[t - 15], [7, 18, 3]), w[t - 7], sigma(w[t - 2], [17, 19, 10])]),
            };
            let [a, b, c, d, e, f, g, h] = v;
            let t1 = sum(&[h, ROUND_CONSTANTS[t], w[t], e & (f ^ g) ^ g, big_sigma(e, [6, 11, 25])]);
            v = [sum(&[t1, (a ^ c) & (b ^ c) ^ c, big_sigma(a, [2, 13, 22])]), a, b, c, sum(&[t1, d]), e, f, g];
            (new_a[t], new_e[t]) = (v[0].to_le_bytes(), v[4]);
        }
        Self { new_a, new_e, next: state(std::array::from_fn(|index| sum(&[word(before, index), v[index]]))) }
    }

    /// The working variables after this many rounds, which are at least four.
    pub fn variables(&self, rounds: usize) -> State {
        let variable = |index: usize| match rounds - 1 - index % 4 {
            round if index < 4 => u32::from_le_bytes(self.new_a[round]),
            round => self.new_e[round],
        };
        state(std::array::from_fn(variable))
    }
}
