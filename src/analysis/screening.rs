//! Runs a trial that asks only which designs work, and stops for each as soon as the answer is certain.
//!
//! Only a failure can be certain early. A pass rests on all the runs that `run` would make, as one
//! replication says nothing of what befalls one in five.

use super::progress::Progress;
use super::replications::{Replications, replicate_further};
use super::run::{Run, conclude, judge, observe};
use crate::Result;
use crate::data::TraceCache;
use crate::model::sim::Plan;
use crate::scenario::Scenario;

/// The designs of a trial, sorted by how far they had to be run.
pub(super) struct Screened {
    /// A run of one replication for each design that it shows to fail.
    pub failing: Vec<Run>,
    /// The run of the other designs, if there are any.
    pub rest: Option<Run>,
}

pub(super) fn screen(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    traces: &TraceCache,
    progress: &Progress,
) -> Result<Screened> {
    let nothing_yet = plans.iter().map(|plan| (plan, Replications::default()));
    let (firsts, outcome) = replicate_further(scenario, nothing_yet.collect(), 0..1, progress);
    outcome?;

    let once = Scenario { replications: 1, ..scenario.clone() };
    let mut failing = Vec::new();
    let mut open = Vec::new();
    for (plan, first) in plans.iter().zip(firsts) {
        let mut observed = observe(&once, [plan], [first.clone().finish()]);
        if observed[0].fail_if_certain() {
            failing.push(conclude(&once, observed));
        } else {
            open.push((plan, first));
        }
    }
    if open.is_empty() {
        return Ok(Screened { failing, rest: None });
    }

    let open_plans = Vec::from_iter(open.iter().map(|&(plan, _)| plan));
    let others = 1..scenario.replications as usize;
    let (finished, outcome) = replicate_further(scenario, open, others, progress);
    outcome?;
    let mut designs = observe(scenario, open_plans, finished.into_iter().map(Replications::finish));
    judge(&mut designs, traces, progress)?;
    Ok(Screened { failing, rest: Some(conclude(scenario, designs)) })
}
