//! Results for people: tables, a page of charts, and the comparison of two runs.

mod break_even;
mod compare;
mod html;
mod rows;
mod scheduler;
mod summary;
mod table;
pub(crate) mod units;

pub use self::compare::{Change, changes, comparison};
pub use self::html::page;
pub use self::summary::{environment, tables};
pub use self::table::Table;
