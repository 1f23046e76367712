//! Forecasts a worker's proving time with an ensemble of predictors, each weighted by its past accuracy.
//!
//! A predictor is a line, `fixed + per_hash · hashes`, kept by a Kalman filter on the logarithms of the two. Predictors
//! differ only in how fast they expect the truth to drift: never, slowly, quickly, or with every bundle.

use std::f64::consts::{LN_2, PI};

use proofhouse_prover::CHILDREN;

use super::work::{Cost, Costs, KINDS, Later, Work};

/// For each predictor: its initial variance, and its process noise (how much the variance grows with each bundle).
const VARIANCES: [(f64, f64); 4] =
    [(0.0, 0.0), (INITIAL_VARIANCE, 1e-4), (INITIAL_VARIANCE, 4e-3), (INITIAL_VARIANCE, 0.3)];
const INITIAL_VARIANCE: f64 = 4.0;
/// The correlation of `fixed` and `per_hash`: a machine that is slow at one is probably slow at the other.
const CORRELATION: f64 = 0.5;
/// The least time that a bundle is assumed to take.
const MIN_SECONDS: f64 = 1e-3;
/// The least measurement noise, as the variance of the logarithm of a bundle's time.
const MIN_NOISE: f64 = 0.01;
/// The weight of the newest value in a moving average.
const SMOOTHING: f64 = 0.15;
/// The spread before any measurement.
pub(super) const INITIAL_SPREAD: f64 = 0.4;
const MIN_SPREAD: f64 = 0.02;
/// A predictor is scored by the probability that it gave to times within this factor of the measured one.
const TOLERANCE: f64 = 1.2;
/// A floor for that probability, so that one outlier does not outweigh a long record.
const MIN_PROBABILITY: f64 = 0.01;
/// A mean KL reduction of one nat multiplies a predictor's weight by e to this power.
const SHARPNESS: f64 = 12.0;

/// A log-logistic distribution of a bundle's time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Forecast {
    pub median: f64,
    /// The scale of the time's logarithm.
    pub spread: f64,
}

impl Forecast {
    /// The probability that the bundle takes at most `seconds`.
    pub fn chance(self, seconds: f64) -> f64 {
        if seconds > 0.0 { 1.0 / (1.0 + (self.median / seconds).powf(1.0 / self.spread)) } else { 0.0 }
    }

    /// The mean divided by the median, to the second order.
    pub fn skew(self) -> f64 {
        1.0 + (PI * self.spread).powi(2) / 6.0
    }

    /// An upper bound that holds for about nine bundles in ten.
    pub fn safe(self) -> f64 {
        self.median * (1.0 + 3.0 * self.spread)
    }

    /// A lower bound that holds for nearly all bundles.
    pub fn soonest(self) -> f64 {
        self.median / (1.0 + 4.0 * self.spread)
    }
}

/// The ensemble's estimate of one worker's costs, and its uncertainty.
#[derive(Clone, Copy, Debug)]
pub(super) struct CostModel {
    pub costs: Costs,
    pub spread: f64,
}

impl CostModel {
    pub fn forecast(&self, work: Work) -> Forecast {
        Forecast { median: self.costs.seconds(work), spread: self.spread }
    }

    /// The time until a whole job is done, if all the workers together are `capacity` times as fast as this one.
    pub fn forecast_job(&self, piece: Work, later: Later, capacity: f64) -> Forecast {
        let Forecast { median, spread } = self.forecast(piece);
        if later.levels == 0 {
            return Forecast { median, spread };
        }
        let leaves = median.max((median + self.costs.marginal(later.work)) / capacity.max(1.0));
        Forecast { median: leaves + f64::from(later.levels) * self.costs.seconds(Work::of_nodes(CHILDREN)), spread }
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
    fn new(cost: Cost, (variance, drift): (f64, f64)) -> Self {
        let covariance = [[variance, CORRELATION * variance], [CORRELATION * variance, variance]];
        Self { cost, covariance, drift, spread: INITIAL_SPREAD, score: 0.0 }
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
        let jacobian = [fixed_share, 1.0 - fixed_share];
        let cross_covariance = self.covariance.map(|row| row[0] * jacobian[0] + row[1] * jacobian[1]);
        let variance = cross_covariance[0] * jacobian[0] + cross_covariance[1] * jacobian[1] + noise;
        self.cost.fixed = (self.cost.fixed * (cross_covariance[0] / variance * error).exp()).max(MIN_SECONDS);
        self.cost.per_hash *= (cross_covariance[1] / variance * error).exp();
        // Bound the variance of a parameter that no bundle reveals, or a single bundle would move it far off.
        let drift = [0, 1].map(|part| if self.covariance[part][part] < INITIAL_VARIANCE { self.drift } else { 0.0 });
        for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let drift = if row == column { drift[row] } else { CORRELATION * drift[0].min(drift[1]) };
            self.covariance[row][column] += drift - cross_covariance[row] * cross_covariance[column] / variance;
        }
    }
}

/// A logistic variable's mean distance from its centre is its scale times 2 ln 2.
fn spread_after(spread: f64, error: f64) -> f64 {
    let seen = (error.abs() / (2.0 * LN_2)).min(2.0 * INITIAL_SPREAD);
    (spread + 2.0 * SMOOTHING * (seen - spread)).max(MIN_SPREAD)
}

/// The ensemble of predictors for one worker.
pub(super) struct Forecaster {
    predictors: [[Predictor; VARIANCES.len()]; KINDS],
    has_seen: [bool; KINDS],
    pub cost_model: CostModel,
}

impl Forecaster {
    pub fn new(initial_costs: Costs) -> Self {
        let predictors = initial_costs.0.map(|cost| VARIANCES.map(|variances| Predictor::new(cost, variances)));
        Self {
            predictors,
            has_seen: [false; KINDS],
            cost_model: CostModel { costs: initial_costs, spread: INITIAL_SPREAD },
        }
    }

    /// Learns from a bundle's measured time. Returns the KL divergence of the ensemble's forecast from it, in nats.
    pub fn learn(&mut self, work: Work, seconds: f64) -> f64 {
        let before = self.cost_model.costs;
        let seconds = seconds.max(MIN_SECONDS);
        let marginal = |kind: usize| before.0[kind].per_hash * work.0[kind];
        // Attribute the whole bundle to the kind of work that was forecast to take longest.
        let kind = (0..KINDS).max_by(|&a, &b| marginal(a).total_cmp(&marginal(b))).expect("there are kinds");
        let hashes = (before.seconds(work) - before.0[kind].fixed).max(0.0) / before.0[kind].per_hash;

        let predictors = &mut self.predictors[kind];
        let beliefs = predictors.map(|predictor| {
            let forecast = predictor.forecast(hashes);
            (predictor.weight(), forecast.chance(seconds * TOLERANCE) - forecast.chance(seconds / TOLERANCE))
        });
        let divergence = |without: Option<usize>| {
            let pooled = beliefs.iter().enumerate().filter(|&(index, _)| Some(index) != without);
            let (all, right) =
                pooled.fold((0.0, 0.0), |(all, right), (_, (weight, chance))| (all + weight, right + weight * chance));
            -f64::ln((right / all).max(MIN_PROBABILITY))
        };
        let noise = MIN_NOISE + (PI * self.cost_model.spread).powi(2) / 3.0;
        for (index, predictor) in predictors.iter_mut().enumerate() {
            // Divide by the predictor's share of the weight, or one with little weight could never regain it.
            let share = beliefs[index].0 / beliefs.iter().map(|(weight, _)| weight).sum::<f64>();
            let reduction = ((divergence(Some(index)) - divergence(None)) / share).clamp(-1.0, 1.0);
            predictor.score += SMOOTHING * (reduction - predictor.score);
            predictor.learn(hashes, seconds, noise);
        }
        if !self.has_seen[kind] {
            self.has_seen[kind] = true;
            // All predictors have agreed so far, so comparing them cannot expose a wrong initial estimate.
            predictors[0].score = -(seconds / before.seconds(work)).ln().abs().min(1.0);
        }

        let cost = pooled(predictors);
        let quicker = before.0[kind].per_hash / cost.per_hash;
        self.cost_model.spread = spread_after(self.cost_model.spread, (seconds / before.seconds(work)).ln());
        self.cost_model.costs.0[kind] = cost;
        for other in (0..KINDS).filter(|&other| !self.has_seen[other]) {
            let fixed = (before.0[other].fixed + cost.fixed - before.0[kind].fixed).max(cost.fixed);
            self.cost_model.costs.0[other] = Cost { fixed, per_hash: before.0[other].per_hash / quicker };
            self.predictors[other] =
                VARIANCES.map(|variances| Predictor::new(self.cost_model.costs.0[other], variances));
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
            let error = (forecaster.cost_model.forecast(work).median / seconds - 1.0).abs();
            forecaster.learn(work, seconds);
            error
        }));
        errors.sort_by(f64::total_cmp);
        errors[bundles / 2]
    }

    #[test]
    fn it_finds_each_kinds_costs_from_a_bad_guess_and_follows_a_change() {
        let gpu = Costs(
            [(0.2, 0.5e-6), (0.2, 3e-6), (1.0, 100e-6), (0.1, 0.1)].map(|(fixed, per_hash)| Cost { fixed, per_hash }),
        );
        for seed in 0..20 {
            let mut forecaster = Forecaster::new(Costs::CORE);
            let random = &mut StdRng::seed_from_u64(seed);
            for truth in [gpu, Costs::CORE.quicker(0.2)] {
                median_error(&mut forecaster, truth, 60, random);
                let error = median_error(&mut forecaster, truth, 40, random);
                assert!(error < 0.12, "seed {seed}: {error}");
            }
        }
    }

    #[test]
    fn a_long_run_of_identical_bundles_keeps_it_stable() {
        for (seed, hashes) in [(0, 10), (1, 1 << 12), (2, 1 << 22)] {
            let mut forecaster = Forecaster::new(Costs::CORE);
            let random = &mut StdRng::seed_from_u64(seed);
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
        let mut forecaster = Forecaster::new(Costs::CORE);
        let work = Work::of(Kind::Chains, 100_000);
        let divergences = Vec::from_iter((0..30).map(|_| forecaster.learn(work, 9.0)));
        let [unchanging, steady, ..] = forecaster.predictors[0];
        assert!(unchanging.weight() < steady.weight() / 100.0);
        assert!(divergences[0] > 3.0 && divergences[29] < 0.1, "{divergences:?}");
        let forecast = forecaster.cost_model.forecast(work);
        assert!(forecast.chance(8.0) < 0.05 && forecast.chance(10.0) > 0.95);
    }
}
