//! The messages that a design leaves unprocessed.

use crate::metrics::DesignResult;
use crate::order::Order;
use crate::scenario::Scenario;
use crate::study::floor::Scope;
use crate::study::objectives::shed_share;

/// A message that has waited this share of the run is no longer just on its way.
const OVERDUE: f64 = 0.1;

/// Why a message was not processed.
#[derive(Clone, Copy)]
pub(crate) enum Unprocessed {
    Unrouted,
    Unmatched,
    Rejected,
    Unsent,
    Expired,
    DeadLettered,
    Dropped,
    Zombies,
    StillWaiting,
    Missed,
    TimedOut,
}

/// The messages that no consumer processed.
///
/// One that nobody wants counts the same whether it is unrouted, unmatched, expired or a zombie,
/// so no design gains by how it gets rid of them.
#[derive(Clone)]
pub(crate) struct Shortfall {
    /// Of all produced. A copy counts as its part of a message.
    pub share: f64,
    /// The counts that are not zero, largest first.
    pub causes: Vec<(Unprocessed, f64)>,
}

impl Shortfall {
    pub(super) fn of(scenario: &Scenario, result: &DesignResult) -> Self {
        Self::of_run(result, overdue_share(scenario, result))
    }

    pub(super) fn of_each(scenario: &Scenario, result: &DesignResult) -> Vec<Self> {
        let overdue = overdue_share(scenario, result);
        result.detail.replications.iter().map(|run| Self::of_run(run, overdue)).collect()
    }

    pub(super) fn of_run(run: &DesignResult, overdue: f64) -> Self {
        let counts = &run.messages;
        // A missed copy that had no other subscriber is already among the unmatched.
        let missed = (counts.missed - counts.unmatched).max(0.0);
        let outside = [
            (Unprocessed::Unrouted, counts.unrouted),
            (Unprocessed::Unmatched, counts.unmatched),
            (Unprocessed::Rejected, counts.rejected),
            (Unprocessed::Unsent, counts.unsent * overdue),
        ];
        let inside = [
            (Unprocessed::Expired, counts.expired),
            (Unprocessed::DeadLettered, counts.dead_lettered),
            (Unprocessed::Dropped, counts.dropped),
            (Unprocessed::Zombies, counts.zombies),
            (Unprocessed::StillWaiting, (counts.remaining - counts.zombies) * overdue),
            (Unprocessed::Missed, missed),
        ];
        let replies = run.producers.values().filter_map(|producer| producer.replies.as_ref());
        let timed_out: f64 = replies.map(|replies| replies.timed_out).sum();
        let share_of = |causes: &[(Unprocessed, f64)], all: f64| {
            (causes.iter().map(|(_, count)| count).sum::<f64>() / all.max(1.0)).min(1.0)
        };
        let before = share_of(&outside, counts.produced);
        let share = before + (1.0 - before) * share_of(&inside, counts.enqueued + missed);
        // A request that times out is also lost or late in another way, so only one view counts.
        let timed_out_share = timed_out / counts.produced.max(1.0);
        let mut causes: Vec<_> = if timed_out_share >= share {
            vec![(Unprocessed::TimedOut, timed_out)]
        } else {
            outside.into_iter().chain(inside).collect()
        };
        causes.retain(|&(_, count)| count > 0.0);
        causes.order_by(|a, b| b.1.total_cmp(&a.1));
        Self { share: share.max(timed_out_share), causes }
    }
}

/// The share of the wanted, unfinished messages that count against a design. In one that cannot
/// keep up they all do, so that throwing a backlog away and keeping it come out the same.
fn overdue_share(scenario: &Scenario, result: &DesignResult) -> f64 {
    if result.unstable || shed_share(result, Scope::All) > 0.01 {
        return 1.0;
    }
    let limit_ms = scenario.duration.as_millis_f64() * OVERDUE;
    let parts = || result.detail.producer_unfinished.values();
    let overdue: f64 = parts().map(|ages| ages.share_above(limit_ms) * ages.count() as f64).sum();
    overdue / parts().map(|ages| ages.count()).sum::<u64>().max(1) as f64
}
