//! What a validator needs, besides the [rules](crate::rules), to check a Pulse.

pub mod lanes;
pub mod messages;
