//! Runs designs and variants of them, and judges the outcomes.

pub(crate) mod compare;
pub(crate) mod fixes;
mod floods;
pub(crate) mod harm;
pub(crate) mod judge;
mod lab;
mod length;
mod notes;
pub(crate) mod progress;
pub(crate) mod replications;
pub(crate) mod run;
mod screening;
pub(crate) mod search;
pub(crate) mod trial;
pub(crate) mod troubles;
pub(crate) mod verdict;
pub(crate) mod words;

pub(crate) use lab::{Budget, Comparison, Effort, Lab};
pub(crate) use length::{Length, with_length};
pub(crate) use notes::notes_on_input;
pub(crate) use progress::Progress;
pub(crate) use run::{
    DesignFindings, Run, notes_on_designs, plan_designs, run, run_once, run_planned,
    run_until_cancelled, unfinished_note,
};
