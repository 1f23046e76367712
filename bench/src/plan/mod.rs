//! What a load needs, from what one machine was measured to do.

mod machines;
mod trees;

pub use self::machines::{Load, Plan};
pub use self::trees::{Deadline, Trees};
