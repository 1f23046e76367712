//! The passes over Keccak-f as the protocol defines them, with every bit a field element.
//!
//! They share nothing with the kernels and must give the same proof bytes, which makes them their oracle.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};
use proofhouse_protocol::verify::layers::weighted_chi;
use proofhouse_proving_kernels::{BlockSums, ChiSum, Respond, StatePasses, States};

type State = [u64; 25];

/// For each permuted row, the input of each round that is still to prove, and then the last one's output.
pub(crate) struct PlainPasses(Vec<Vec<State>>);

fn theta_rho_pi(a: &State) -> State {
    let parity = |x: usize| (0..5).fold(0, |sum, y| sum ^ a[x % 5 + 5 * y]);
    let mut b = [0; 25];
    for (lane, (to, rotation)) in MOVES.into_iter().enumerate() {
        b[to] = (a[lane] ^ parity(lane + 4) ^ parity(lane + 1).rotate_left(1)).rotate_left(rotation);
    }
    b
}

impl PlainPasses {
    /// The passes for these inputs. A cheating prover flips a bit of the first row after the round that `broken` names.
    pub fn new(inputs: &States, broken: Option<usize>) -> Self {
        let trace = |row| {
            let mut trace = vec![std::array::from_fn(|lane| inputs.lane(row, lane))];
            for (round, constant) in ROUND_CONSTANTS.into_iter().enumerate() {
                let b = theta_rho_pi(&trace[round]);
                let along = |lane: usize, step: usize| b[lane / 5 * 5 + (lane + step) % 5];
                let next: &mut State =
                    trace.push_mut(std::array::from_fn(|lane| b[lane] ^ (!along(lane, 1) & along(lane, 2))));
                next[0] ^= constant ^ u64::from(row == 0 && broken == Some(round));
            }
            trace
        };
        Self((0..inputs.rows()).map(trace).collect())
    }
}

impl StatePasses for PlainPasses {
    fn weigh_rows(&self, lanes: &[Gf192], bits: &[Gf192], sums: BlockSums<'_>) -> Vec<Gf192> {
        let value = |word: u64| (0..64).filter(|z| word >> z & 1 == 1).map(|z| bits[z]).sum::<Gf192>();
        let row = |trace: &Vec<State>| {
            trace[trace.len() - 1].iter().zip(lanes).map(|(&word, &lane)| lane * value(word)).sum()
        };
        sums.of(Backend::PORTABLE, &Vec::from_iter(self.0.iter().map(row)))
    }

    fn columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        let weights = eq_table(point);
        let column = |bit: usize| {
            let is_set = |trace: &Vec<State>| trace[trace.len() - 1][bit / 64] >> (bit % 64) & 1 == 1;
            self.0.iter().zip(&weights).filter(|(trace, _)| is_set(trace)).map(|(_, &weight)| weight).sum()
        };
        (0..1600).map(column).collect()
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let bits = |b: State| (0..64).map(move |z| b.map(|lane| Gf192::from(lane >> z & 1)));
        let mut table: Vec<_> = self.0.iter().flat_map(|trace| bits(theta_rho_pi(&trace[sum.round]))).collect();
        table.resize(1 << sum.point.len(), [Gf192::ZERO; 25]);
        for variable in 0..sum.point.len() {
            let mut round = [Gf192::ZERO; 2];
            for ([low, high], eq) in table.as_chunks().0.iter().zip(eq_table(&sum.point[variable + 1..])) {
                let slope = |lane: usize, step: usize| {
                    let lane = lane / 5 * 5 + (lane + step) % 5;
                    low[lane] + high[lane]
                };
                round[0] += eq * weighted_chi(sum.weights, high);
                round[1] += eq * (0..25).map(|lane| sum.weights[lane] * slope(lane, 1) * slope(lane, 2)).sum();
            }
            let r = respond(round);
            let fold = |[low, high]: &[[Gf192; 25]; 2]| std::array::from_fn(|lane| r.between(low[lane], high[lane]));
            table = table.as_chunks().0.iter().map(fold).collect();
        }
    }

    fn undo_linear(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.0.iter_mut().for_each(|trace| _ = trace.pop());
        self.columns(point)
    }
}
