//! Questions asked of a scenario: one run and its verdict, a static check, a sweep, advice.

pub(crate) mod advise;
pub(crate) mod calibrate;
pub(crate) mod check;
mod diagnose;
mod floor;
pub(crate) mod measure;
mod objectives;
mod progress;
mod run;
mod stability;
pub(crate) mod sweep;
#[cfg(test)]
mod testing;
mod verdict;

pub(crate) use progress::Progress;
pub use run::run;
pub(crate) use run::{plan_designs, run_planned, run_with};
pub(crate) use stability::backlog_is_unsent;
