//! A leaf's layout. Its [`LeafCircuit`] is fixed by its chips, and its [`Placement`] by how many instances each has.
//!
//! Instances come in **groups** of 64, and a committed word holds one bit of each instance of a group. A **slot** is 256 of an
//! instance's bits, so a group's slot is a **block** of 256 words. Likewise one permutation of a group is 64 rows.
//!
//! A chip's slots are cut into **regions** by the binary digits of their count, and so are its permutations. A region goes group
//! by group. The regions lie end to end, the widest first, so each starts at a multiple of its width, and no room is lost:
//!
//! ```text
//! blocks   │ 16 slots of chip A: group 0, group 1, … │ 8 slots of B: group 0, … │ 8 slots of A: group 0, group 1, … │ …
//! ```

mod circuit;
mod forward;
mod placement;
mod shape;

pub use circuit::{LeafCircuit, Member, RowRegion, Section, StageSections, WordRegion};
pub use placement::Placement;
pub use shape::Shape;
