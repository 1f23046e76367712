//! The persistence ratio, `R = Ψ · P·η / (ω·E·(1 + D + Γ)) · Φ`, of a worker or of the service.
//!
//! `P` is relative to the forecast and `E` to [`ERROR_FLOOR`], so a healthy worker's ratio is near 1 whatever its speed.

/// The weight of the newest bundle in each moving average.
const SMOOTHING: f64 = 0.15;
const ERROR_FLOOR: f64 = 0.1;

/// Moving averages over recent bundles.
#[derive(Clone, Copy)]
pub(super) struct Health {
    /// `P`: the rate at which worth was delivered on time, divided by the forecast rate.
    delivery: f64,
    /// `η`: the share of bundles that succeed. `E` is the rest.
    pub success: f64,
    /// `D`: the forecasts' KL divergence.
    divergence: f64,
}

impl Health {
    pub const PERFECT: Self = Self { delivery: 1.0, success: 1.0, divergence: 0.0 };

    pub fn delivered(&mut self, share: f64) {
        self.delivery += SMOOTHING * (share.min(1.0) - self.delivery);
    }

    pub fn proved(&mut self, share_delivered: f64, divergence: f64) {
        self.delivered(share_delivered);
        self.success += SMOOTHING * (1.0 - self.success);
        self.divergence += SMOOTHING * (divergence - self.divergence);
    }

    pub fn failed(&mut self) {
        self.delivered(0.0);
        self.success *= 1.0 - SMOOTHING;
    }

    /// The ratio without the factors `Ψ` and `Φ`. `children` is the number of workers managed, and `wear` is `Γ`.
    pub fn ratio(&self, children: usize, wear: f64) -> f64 {
        let coordination = (10.0 + children as f64).log10();
        let errors = ((1.0 - self.success) / ERROR_FLOOR).max(1.0);
        self.delivery * self.success / (coordination * errors * (1.0 + self.divergence + wear))
    }
}
