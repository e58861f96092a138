//! Questions asked of a scenario: one run and its verdict, a static check, a sweep, advice.

pub(crate) mod check;
mod progress;
mod run;

pub(crate) use progress::Progress;
pub use run::run;
pub(crate) use run::{plan_designs, run_planned, run_with};
