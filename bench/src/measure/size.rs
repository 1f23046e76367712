//! The three sizes of run.

use super::timing::TimeBudget;

/// How much a run does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunSize {
    /// Small inputs and few runs.
    Quick,
    /// Enough to compare machines.
    Standard,
    /// Longer runs, and proofs of every kind over a range of sizes.
    Full,
}

impl RunSize {
    /// Its name in the results.
    pub fn name(self) -> &'static str {
        self.pick(["quick", "standard", "full"])
    }

    /// Picks the value for this size from those for a quick, a standard and a full run.
    pub(super) fn pick<T: Copy>(self, choices: [T; 3]) -> T {
        choices[self as usize]
    }

    pub(super) fn budget(self) -> TimeBudget {
        self.pick([TimeBudget::new(0.03, 0.4), TimeBudget::new(0.15, 3.0), TimeBudget::new(0.4, 45.0)])
    }
}
