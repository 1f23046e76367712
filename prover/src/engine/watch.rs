//! Reporting progress.

use std::ops::ControlFlow;

/// Is told the share of the work done every so often, and may stop it.
pub(crate) type Watch<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;
