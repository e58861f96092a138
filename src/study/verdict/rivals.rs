//! The verdict's comparison, among designs that were simulated in different runs.

use super::standing::Standing;
use super::{eliminate, wording};
use crate::metrics::DesignResult;
use crate::scenario::Scenario;
use crate::sim::Plan;

/// As much of a design's run as the comparison needs, which is no histogram or time series.
pub(in crate::study) struct Rival(Standing);

impl Rival {
    /// The reasons will call it `name`.
    pub fn new(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult, name: String) -> Self {
        let mut standing = Standing::new(scenario, plan, result);
        standing.result.name = name;
        Self(standing)
    }

    /// The places in `rivals` of those that nothing beats, and the reasons. `rivals` is not empty.
    pub fn best(scenario: &Scenario, rivals: &[&Self]) -> (Vec<usize>, Vec<String>) {
        let standings: Vec<_> = rivals.iter().map(|rival| rival.0.clone()).collect();
        let (best, defeats) = eliminate(&standings);
        let is_best = |&place: &usize| best.iter().any(|&it| std::ptr::eq(it, &standings[place]));
        let places = (0..standings.len()).filter(is_best).collect();
        (places, wording::reasons(scenario, &standings, &best, &defeats))
    }
}
