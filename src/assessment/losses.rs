//! Whether a design loses more messages than the scenario allows.

use serde::{Deserialize, Serialize};

use super::SATURATED;
use super::paired::PairedFigure;
use super::service::{Party, Shortfall, ShortfallCause};
use crate::metrics::{DesignResult, Loss};
use crate::model::sim::Plan;
use crate::scenario::{Objective, Scenario};

/// The share of a consumer's messages, or of a producer's requests, that bad luck may cost. With
/// random work and a time to live, no run could show that none is ever lost.
pub(crate) const TOLERATED_LOSS: f64 = 0.001;
/// Counts are means over replications, so a difference below this is a rounding error.
pub(crate) const NO_MESSAGES: f64 = 1e-6;

#[derive(Clone, Default)]
pub(crate) struct Losses {
    /// The losses beyond what is allowed.
    pub sure: Vec<Shortfall>,
    /// Those that chance could put on either side of the tolerance.
    pub possible: Vec<Shortfall>,
    pub unwanted: Option<Unwanted>,
    /// The largest share that any consumer or requester loses, allowed or not.
    pub largest_share: f64,
}

/// Messages that no consumer wants, and that were not given a time to live.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Unwanted {
    /// Their share of all messages.
    pub share: f64,
    /// Whether they reach no destination. Otherwise they stay on a queue.
    pub are_unrouted: bool,
}

impl Losses {
    pub fn is_fault(&self) -> bool {
        !self.sure.is_empty() || self.unwanted.is_some()
    }
}

pub(super) fn examine(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Losses {
    let objectives = &scenario.objectives;
    let mut losses = Losses { unwanted: unwanted(scenario, plan, result), ..Losses::default() };
    let mut parties = Vec::from_iter(result.consumers.keys().cloned().map(Party::Consumer));
    parties.extend(result.producers.keys().cloned().map(Party::RoundTrip));
    for party in parties {
        let share = Shortfall::of(result, &party).avoidable().share();
        losses.largest_share = losses.largest_share.max(share);
        if matches!(&party, Party::Consumer(name) if has_deadline(objectives, name)) {
            continue;
        }
        let lost_in =
            |run: &DesignResult| Shortfall::of(run, &party).avoidable().beyond(objectives);
        let lost = lost_in(result);
        if lost.count() == 0.0 {
            continue;
        }
        let figure = PairedFigure::of_shortfall(result, lost_in);
        let margin = if plan.design.is_random() {
            figure.margin_of(&lost, result.detail.replications.len())
        } else {
            0.0
        };
        if is_by_design(&lost) || lost.share() - margin > TOLERATED_LOSS {
            losses.sure.push(lost);
        } else if lost.share() + margin > TOLERATED_LOSS {
            losses.possible.push(lost);
        }
    }
    losses
}

/// Whether some of the messages never had a way to their consumer, which is no bad luck.
fn is_by_design(lost: &Shortfall) -> bool {
    let mut causes = lost.causes.iter();
    causes.any(|(cause, _)| matches!(cause, ShortfallCause::Lost(Loss::NotRouted | Loss::Missed)))
}

fn unwanted(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Option<Unwanted> {
    let counts = &result.messages;
    let unrouted = counts.unrouted - result.served.outcomes.lost(Loss::NotRouted);
    if unrouted > NO_MESSAGES && !scenario.allows_unrouted(plan.design) {
        return Some(Unwanted { share: unrouted / counts.produced, are_unrouted: true });
    }
    // Reply queues come after the topology's destinations, and a late reply counts as a timeout.
    let queues = plan.topology.destinations.len();
    let zombies: f64 = result.detail.permanent_zombies[..queues].iter().sum();
    if zombies > NO_MESSAGES
        && !scenario.objectives.iter().any(|objective| objective.allows("zombies"))
    {
        return Some(Unwanted { share: zombies / counts.enqueued, are_unrouted: false });
    }
    None
}

/// Whether a deadline covers all the messages of this consumer, and so says how many may go undone.
pub(crate) fn has_deadline(objectives: &[Objective], consumer: &str) -> bool {
    let mut deadlines = objectives.iter().filter(|it| it.deadline.is_some() && it.from.is_none());
    deadlines.any(|deadline| deadline.names(consumer) && deadline.condition.is_none())
}

/// Whether an objective lets so many messages be lost that a consumer need not keep up with all.
pub(crate) fn is_allowed_by(objective: &Objective) -> bool {
    if let Some(deadline) = objective.deadline {
        return deadline.share < SATURATED;
    }
    ["expired", "dropped", "rejected", "timed_out"].into_iter().any(|key| objective.allows(key))
}
