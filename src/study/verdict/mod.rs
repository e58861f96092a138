//! Which design is best, and why each other one is not.
//!
//! Designs meet a series of [`criteria`] in order of importance. At each, those that are clearly
//! beaten by another drop out, so a lesser criterion decides only what the greater left open.

mod criteria;
mod explain;
mod paired;
mod reason;
mod scorecard;
mod shortfall;
#[cfg(test)]
mod tests;

pub(crate) use self::paired::Gap;
pub(crate) use self::reason::*;
pub(super) use self::scorecard::Scorecard;
pub(crate) use self::shortfall::{Shortfall, Unprocessed};
use crate::scenario::Scenario;

/// The indices of the designs that nothing beats, and the reasons. `designs` is not empty, and may
/// come from different runs.
pub(super) fn decide(scenario: &Scenario, designs: &[&Scorecard]) -> (Vec<usize>, Vec<Reason>) {
    let (best, defeats) = criteria::eliminate(designs);
    let is_best = |&index: &usize| best.iter().any(|&it| std::ptr::eq(it, designs[index]));
    let indices = (0..designs.len()).filter(is_best).collect();
    (indices, explain::reasons(scenario, designs, &best, defeats))
}
