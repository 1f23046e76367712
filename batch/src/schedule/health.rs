//! The persistence ratio, `R = Ψ · P·η / (ω·E·(1 + D + Γ)) · Φ`, of a worker or of the service.
//!
//! `P` counts in what was promised and `E` in its floor, so that a sound CPU and a sound GPU both have a ratio near 1.

/// How much of each running mean the newest bundle is.
const NEWEST: f64 = 0.15;
const ERROR_FLOOR: f64 = 0.1;

/// Running means over the last bundles.
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// `P`: worth delivered on time a second, over that promised.
    delivery: f64,
    /// `η`: the share of bundles that succeed. `E` is the rest.
    pub success: f64,
    /// `D`: the forecasts' KL divergence.
    divergence: f64,
}

impl Record {
    pub const CLEAN: Self = Self { delivery: 1.0, success: 1.0, divergence: 0.0 };

    pub fn delivered(&mut self, share: f64) {
        self.delivery += NEWEST * (share.min(1.0) - self.delivery);
    }

    pub fn proved(&mut self, share_delivered: f64, divergence: f64) {
        self.delivered(share_delivered);
        self.success += NEWEST * (1.0 - self.success);
        self.divergence += NEWEST * (divergence - self.divergence);
    }

    pub fn failed(&mut self) {
        self.delivered(0.0);
        self.success *= 1.0 - NEWEST;
    }

    /// The ratio without its parent's `Ψ` and its children's `Φ`. `state` is how many others it must keep track of.
    pub fn ratio(&self, state: usize, wear: f64) -> f64 {
        let (coordination, errors) = ((10.0 + state as f64).log10(), ((1.0 - self.success) / ERROR_FLOOR).max(1.0));
        self.delivery * self.success / (coordination * errors * (1.0 + self.divergence + wear))
    }
}
