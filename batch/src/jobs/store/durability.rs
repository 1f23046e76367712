//! What a write must survive.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// The write survives a crash of this process.
    Written,
    /// It survives a loss of power, as do all earlier writes. Other servers hear of it.
    Synced,
    /// The same, and they wake their subscribers.
    Announced,
}
