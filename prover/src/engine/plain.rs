//! The layers as the protocol defines them, with every state kept and every bit a field element.
//!
//! It shares no pass with the kernels and must give the same proof bytes, which makes it their oracle.

use proofhouse_kernels::binary::{Gf192, Port, Reading, eq_table};
use proofhouse_kernels::keccak::{MOVES, ROUND_CONSTANTS};
use proofhouse_protocol::layers::weighted_chi;
use proofhouse_proving_kernels::{Respond, States};

use super::layers::{ChiSum, Layers};
use super::outputs;
use super::products::Products;

pub(crate) type State = [u64; 25];

pub(crate) struct PlainLayers {
    /// For each live row, the input of each round and then the output.
    pub traces: Vec<[State; 25]>,
}

fn theta_rho_pi(a: &State) -> State {
    let parity = |x: usize| (0..5).fold(0, |sum, y| sum ^ a[x % 5 + 5 * y]);
    let mut b = [0; 25];
    for (lane, (to, rotation)) in MOVES.into_iter().enumerate() {
        b[to] = (a[lane] ^ parity(lane + 4) ^ parity(lane + 1).rotate_left(1)).rotate_left(rotation);
    }
    b
}

/// Fills in a trace after the input of round `from`.
pub(crate) fn run_rounds(trace: &mut [State; 25], from: usize) {
    for round in from..24 {
        let b = theta_rho_pi(&trace[round]);
        let along = |lane: usize, step: usize| b[lane / 5 * 5 + (lane + step) % 5];
        trace[round + 1] = std::array::from_fn(|lane| b[lane] ^ (!along(lane, 1) & along(lane, 2)));
        trace[round + 1][0] ^= ROUND_CONSTANTS[round];
    }
}

impl PlainLayers {
    pub fn new(inputs: &States) -> Self {
        let trace = |row| {
            let mut trace = [std::array::from_fn(|lane| inputs.lane(row, lane)); 25];
            run_rounds(&mut trace, 0);
            trace
        };
        Self { traces: (0..inputs.rows()).map(trace).collect() }
    }

    fn columns(&self, layer: usize, point: &[Gf192]) -> Vec<Gf192> {
        let weights = eq_table(point);
        let column = |bit: usize| {
            let set =
                self.traces.iter().zip(&weights).filter(|(trace, _)| trace[layer][bit / 64] >> (bit % 64) & 1 == 1);
            set.map(|(_, &weight)| weight).sum()
        };
        (0..1600).map(column).collect()
    }
}

impl Layers for PlainLayers {
    fn outputs(&self, ports: &[Port], readings: &[Reading<'_>]) -> impl Products {
        outputs::factors(ports, readings, self.traces.len(), |row, lane| self.traces[row][24][lane])
    }

    fn output_columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.columns(24, point)
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let bits = |b: State| (0..64).map(move |z| b.map(|lane| Gf192([lane >> z & 1, 0, 0])));
        let mut table: Vec<_> = self.traces.iter().flat_map(|trace| bits(theta_rho_pi(&trace[sum.round]))).collect();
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

    fn input_columns(&mut self, round: usize, point: &[Gf192]) -> Vec<Gf192> {
        self.columns(round, point)
    }
}
