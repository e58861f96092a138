//! Questions asked of a scenario: one run and its verdict, a static check, a sweep, capacity, stress, advice.
//!
//! The answers are figures and typed findings. `report` puts them in words.

pub(crate) mod advise;
pub(crate) mod calibrate;
pub(crate) mod capacity;
pub(crate) mod check;
pub(crate) mod diagnose;
pub(crate) mod fixes;
pub(crate) mod inspect;
mod length;
mod load;
pub(crate) mod measure;
mod notes;
mod objectives;
mod progress;
mod replications;
mod run;
pub(crate) mod search;
pub(crate) mod service;
mod settling;
mod stability;
pub(crate) mod stress;
pub(crate) mod sweep;
#[cfg(test)]
mod testing;
pub(crate) mod trial;
pub(crate) mod verdict;

pub(crate) use length::with_length;
pub(crate) use notes::notes_on_input;
pub(crate) use objectives::{Doubt, Lateness, Miss, MissCause};
pub(crate) use progress::Progress;
pub(crate) use run::{DesignFindings, Run, plan_designs, run, run_planned, run_until_cancelled};
use run::{notes_on_designs, unfinished_note};
pub(crate) use settling::{Sign, Unsettled};
pub(crate) use stability::{Instability, backlog_is_unsent};
