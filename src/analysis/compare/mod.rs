//! Compares two outcomes on the same messages.
//!
//! [`rank`] says which of two designs is the better. [`ServiceFigures`] say what a change to one design,
//! be it a trouble or a fix, does to each consumer. [`baseline`] compares a run with a stored one.

pub(crate) mod baseline;
mod effects;
mod ranking;

pub(crate) use self::effects::{ConsumerFigures, ServiceFigures};
pub(crate) use self::ranking::{Ranking, rank};
