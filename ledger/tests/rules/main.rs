//! Each rule clause by clause, at the edges of its bounds, and against values worked out elsewhere.

mod costs;
mod decoders;
mod encodings;
mod pulses;
mod settlements;
mod signatures;
mod support;
mod trees;
