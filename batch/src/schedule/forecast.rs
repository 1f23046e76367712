//! How long a worker will take, from several predictors that are weighted by how much each has helped.
//!
//! A predictor is a line, `fixed + per_hash · hashes`, kept by a Kalman filter on the logarithms of the two. Predictors
//! differ only in how fast they expect the truth to drift: never, slowly, quickly, or with every bundle.

use std::f64::consts::{LN_2, PI};

use super::work::{Cost, Costs, KINDS, Work};

/// For each predictor: the variance of its first guess, and how much that grows from one bundle to the next.
const TEMPERS: [(f64, f64); 4] = [(0.0, 0.0), (DOUBT, 1e-4), (DOUBT, 4e-3), (DOUBT, 0.3)];
const DOUBT: f64 = 4.0;
/// The correlation of a line's two parts: a machine that is slow at one is probably slow at the other.
const KINSHIP: f64 = 0.5;
/// No bundle is taken to need fewer seconds.
const SHORTEST: f64 = 1e-3;
/// No bundle's time is taken to be steadier than this variance of its logarithm.
const LEAST_NOISE: f64 = 0.01;
/// How much of a running mean its newest value is.
const NEWEST: f64 = 0.15;
/// The spread before anything is known, and the least that is ever claimed.
pub(super) const WIDEST: f64 = 0.4;
const NARROWEST: f64 = 0.02;
/// "What happened" is that the time was within this factor of the one measured.
const BAND: f64 = 1.2;
/// No outcome is held less likely, so that one accident does not outweigh a long record.
const UNLIKELIEST: f64 = 0.01;
/// A mean KL reduction of one nat multiplies a predictor's weight by e to this power.
const SHARPNESS: f64 = 12.0;

/// A log-logistic belief about a bundle's time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Forecast {
    pub median: f64,
    /// The scale of the time's logarithm.
    pub spread: f64,
}

impl Forecast {
    /// The chance that it takes no longer.
    pub fn chance(self, seconds: f64) -> f64 {
        if seconds > 0.0 { 1.0 / (1.0 + (self.median / seconds).powf(1.0 / self.spread)) } else { 0.0 }
    }

    /// The mean over the median, to the second order.
    pub fn skew(self) -> f64 {
        1.0 + (PI * self.spread).powi(2) / 6.0
    }

    /// A time that about nine bundles in ten keep.
    pub fn safe(self) -> f64 {
        self.median * (1.0 + 3.0 * self.spread)
    }

    /// A time that hardly any beats.
    pub fn soonest(self) -> f64 {
        self.median / (1.0 + 4.0 * self.spread)
    }
}

/// A worker's pooled forecasts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub costs: Costs,
    pub spread: f64,
}

impl Pace {
    pub fn forecast(&self, work: Work) -> Forecast {
        Forecast { median: self.costs.seconds(work), spread: self.spread }
    }
}

#[derive(Clone, Copy)]
struct Predictor {
    cost: Cost,
    /// Of the logarithms of `fixed` and `per_hash`.
    covariance: [[f64; 2]; 2],
    drift: f64,
    spread: f64,
    /// Its mean KL reduction.
    score: f64,
}

impl Predictor {
    fn new(cost: Cost, (doubt, drift): (f64, f64)) -> Self {
        let covariance = [[doubt, KINSHIP * doubt], [KINSHIP * doubt, doubt]];
        Self { cost, covariance, drift, spread: WIDEST, score: 0.0 }
    }

    fn forecast(&self, hashes: f64) -> Forecast {
        Forecast { median: self.cost.fixed + self.cost.per_hash * hashes, spread: self.spread }
    }

    fn weight(&self) -> f64 {
        (SHARPNESS * self.score).exp()
    }

    /// `noise` is the variance of the logarithm of a bundle's time, on a worker that has not changed.
    fn learn(&mut self, hashes: f64, seconds: f64, noise: f64) {
        let error = (seconds / self.forecast(hashes).median).ln();
        self.spread = spread_after(self.spread, error);
        let fixed_share = self.cost.fixed / self.forecast(hashes).median;
        let slope = [fixed_share, 1.0 - fixed_share];
        let pull = self.covariance.map(|row| row[0] * slope[0] + row[1] * slope[1]);
        let variance = pull[0] * slope[0] + pull[1] * slope[1] + noise;
        self.cost.fixed = (self.cost.fixed * (pull[0] / variance * error).exp()).max(SHORTEST);
        self.cost.per_hash *= (pull[1] / variance * error).exp();
        // A part that no bundle shows must not grow ever more doubtful, or one bundle would throw it far off.
        let drift = [0, 1].map(|part| if self.covariance[part][part] < DOUBT { self.drift } else { 0.0 });
        for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let drift = if row == column { drift[row] } else { KINSHIP * drift[0].min(drift[1]) };
            self.covariance[row][column] += drift - pull[row] * pull[column] / variance;
        }
    }
}

/// A logistic variable's mean distance from its centre is its scale times 2 ln 2.
fn spread_after(spread: f64, error: f64) -> f64 {
    let seen = (error.abs() / (2.0 * LN_2)).min(2.0 * WIDEST);
    (spread + 2.0 * NEWEST * (seen - spread)).max(NARROWEST)
}

/// All that is believed of one worker's speed.
pub(super) struct Forecaster {
    predictors: [[Predictor; TEMPERS.len()]; KINDS],
    has_seen: [bool; KINDS],
    pub pace: Pace,
}

impl Forecaster {
    pub fn new(guess: Costs) -> Self {
        let predictors = guess.0.map(|cost| TEMPERS.map(|temper| Predictor::new(cost, temper)));
        Self { predictors, has_seen: [false; KINDS], pace: Pace { costs: guess, spread: WIDEST } }
    }

    /// Takes a bundle's time, and returns the KL divergence of the pooled belief from it, in nats.
    pub fn learn(&mut self, work: Work, seconds: f64) -> f64 {
        let (before, seconds) = (self.pace.costs, seconds.max(SHORTEST));
        let marginal = |kind: usize| before.0[kind].per_hash * work.0[kind];
        // The kind that should have taken longest answers for the bundle, as if all of it had been of that kind.
        let kind = (0..KINDS).max_by(|&a, &b| marginal(a).total_cmp(&marginal(b))).expect("there are kinds");
        let hashes = (before.seconds(work) - before.0[kind].fixed).max(0.0) / before.0[kind].per_hash;

        let predictors = &mut self.predictors[kind];
        let beliefs = predictors.map(|predictor| {
            let forecast = predictor.forecast(hashes);
            (predictor.weight(), forecast.chance(seconds * BAND) - forecast.chance(seconds / BAND))
        });
        let divergence = |without: Option<usize>| {
            let pooled = beliefs.iter().enumerate().filter(|&(index, _)| Some(index) != without);
            let (all, right) =
                pooled.fold((0.0, 0.0), |(all, right), (_, (weight, chance))| (all + weight, right + weight * chance));
            -f64::ln((right / all).max(UNLIKELIEST))
        };
        let noise = LEAST_NOISE + (PI * self.pace.spread).powi(2) / 3.0;
        for (index, predictor) in predictors.iter_mut().enumerate() {
            // For each unit of weight, or a predictor that has lost its say could never earn it back.
            let share = beliefs[index].0 / beliefs.iter().map(|(weight, _)| weight).sum::<f64>();
            let reduction = ((divergence(Some(index)) - divergence(None)) / share).clamp(-1.0, 1.0);
            predictor.score += NEWEST * (reduction - predictor.score);
            predictor.learn(hashes, seconds, noise);
        }
        if !std::mem::replace(&mut self.has_seen[kind], true) {
            // Until now all were the first guess, so the pool could not show that guess to be wrong.
            predictors[0].score = -(seconds / before.seconds(work)).ln().abs().min(1.0);
        }

        let cost = pooled(predictors);
        let quicker = before.0[kind].per_hash / cost.per_hash;
        self.pace.spread = spread_after(self.pace.spread, (seconds / before.seconds(work)).ln());
        self.pace.costs.0[kind] = cost;
        for other in (0..KINDS).filter(|&other| !self.has_seen[other]) {
            let fixed = (before.0[other].fixed + cost.fixed - before.0[kind].fixed).max(cost.fixed);
            self.pace.costs.0[other] = Cost { fixed, per_hash: before.0[other].per_hash / quicker };
            self.predictors[other] = TEMPERS.map(|temper| Predictor::new(self.pace.costs.0[other], temper));
        }
        divergence(None)
    }
}

fn pooled(predictors: &[Predictor]) -> Cost {
    let total: f64 = predictors.iter().map(Predictor::weight).sum();
    let mean = |part: fn(&Cost) -> f64| {
        predictors.iter().map(|predictor| predictor.weight() / total * part(&predictor.cost).ln()).sum::<f64>().exp()
    };
    Cost { fixed: mean(|cost| cost.fixed), per_hash: mean(|cost| cost.per_hash) }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::schedule::Kind;

    /// The median error over some bundles of every size and kind, whose times are off by up to a tenth.
    fn median_error(forecaster: &mut Forecaster, truth: Costs, bundles: usize, random: &mut StdRng) -> f64 {
        let mut errors = Vec::from_iter((0..bundles).map(|_| {
            let kind = *[Kind::Chains, Kind::Trees, Kind::Signatures].choose(random).unwrap();
            let work = Work::of(kind, 1 << random.random_range(4..20));
            let seconds = truth.seconds(work) * random.random_range(0.9..1.1);
            let error = (forecaster.pace.forecast(work).median / seconds - 1.0).abs();
            forecaster.learn(work, seconds);
            error
        }));
        errors.sort_by(f64::total_cmp);
        errors[bundles / 2]
    }

    #[test]
    fn it_finds_each_kinds_costs_from_a_bad_guess_and_follows_a_change() {
        let gpu = Costs([(0.2, 0.5e-6), (0.2, 3e-6), (1.0, 100e-6)].map(|(fixed, per_hash)| Cost { fixed, per_hash }));
        for seed in 0..20 {
            let (mut forecaster, random) = (Forecaster::new(Costs::CORE), &mut StdRng::seed_from_u64(seed));
            for truth in [gpu, Costs::CORE.quicker(0.2)] {
                median_error(&mut forecaster, truth, 60, random);
                let error = median_error(&mut forecaster, truth, 40, random);
                assert!(error < 0.12, "seed {seed}: {error}");
            }
        }
    }

    #[test]
    fn a_long_run_of_like_bundles_does_not_unsettle_it() {
        for (seed, hashes) in [(0, 10), (1, 1 << 12), (2, 1 << 22)] {
            let (mut forecaster, random) = (Forecaster::new(Costs::CORE), &mut StdRng::seed_from_u64(seed));
            let work = Work::of(Kind::Chains, hashes);
            for _ in 0..20_000 {
                forecaster.learn(work, Costs::CORE.seconds(work) * random.random_range(0.7..1.3));
            }
            median_error(&mut forecaster, Costs::CORE, 30, random);
            let error = median_error(&mut forecaster, Costs::CORE, 40, random);
            assert!(error < 0.12, "{hashes} hashes: {error}");
        }
    }

    #[test]
    fn a_predictor_that_misleads_loses_its_weight() {
        let (mut forecaster, work) = (Forecaster::new(Costs::CORE), Work::of(Kind::Chains, 100_000));
        let divergences = Vec::from_iter((0..30).map(|_| forecaster.learn(work, 9.0)));
        let [unchanging, steady, ..] = forecaster.predictors[0];
        assert!(unchanging.weight() < steady.weight() / 100.0);
        assert!(divergences[0] > 3.0 && divergences[29] < 0.1, "{divergences:?}");
        let forecast = forecaster.pace.forecast(work);
        assert!(forecast.chance(8.0) < 0.05 && forecast.chance(10.0) > 0.95);
    }
}
