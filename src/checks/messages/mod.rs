//! Sets of messages, and what the sources send of them.
//!
//! A check combines the `sets` that enter each destination and match each selector, and asks the
//! `traffic` whether the result has a message, what share it has, and for an example. The `solver`
//! gives each check a `query` through which to do so.
//!
//! The traffic answers from the `joint` distribution of each `source`'s properties. For properties
//! that are independent, that is the product of their `marginal` distributions. The others need a
//! `tabulation` of their values, from an `enumeration` of every message or else from a sample.

mod enumeration;
mod inherited;
mod interval;
mod joint;
mod marginal;
mod query;
mod sets;
mod solver;
mod source;
mod source_model;
mod tabulation;
mod traffic;

pub(super) use self::query::Query;
pub(super) use self::solver::{SolveError, Solver};
pub(super) use self::source::Source;
pub(super) use self::traffic::{Lookup, Matches, Presence};
