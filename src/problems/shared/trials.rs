//! What came of simulating the remedies of a problem.

use super::CandidateFix;
use crate::engine::Span;
use crate::metrics::FixCost;
use crate::scenario::{Change, Metric};

/// The trials of one diagnosis, each list with the best first.
#[derive(Clone, Default)]
pub(crate) struct FixTrials {
    pub fixes: Vec<FixTrial>,
    pub refuted: Vec<FixTrial>,
    /// How many candidates the budget did not reach.
    pub untried: usize,
}

/// What one candidate did to the metric of one diagnosis.
#[derive(Clone)]
pub(crate) struct FixTrial {
    pub candidate: CandidateFix,
    /// The candidate's changes, as `--set` has to say them.
    pub set: Vec<Change>,
    pub metric: Metric,
    pub before: f64,
    pub after: f64,
    /// How many consumers or groups of them the design fails with it, and without.
    pub failed_groups: usize,
    pub failed_before: usize,
    /// With it, the design neither works nor surely fails.
    pub is_undecided: bool,
    pub cost: FixCost,
    /// A consumer that is clearly slower with it.
    pub delayed: Option<String>,
    /// How many more messages the candidate's evicted subscriber loses.
    pub evicted: f64,
    /// How many more messages, which nobody wants, have no destination.
    pub unrouted: f64,
    /// `None` for a fix that works.
    pub refutation: Option<Refutation>,
}

/// Why a candidate is no cure.
#[derive(Clone)]
pub(crate) enum Refutation {
    NoHelp,
    Delays {
        consumer: String,
    },
    Loses {
        consumer: String,
    },
    Breaks {
        objective: Metric,
    },
    Disorders,
    /// It only puts off the time at which something is full.
    Grows,
    FailsMore,
    /// In a run of this length, fewer messages are done with it than without.
    DoesLessLater {
        duration: Span,
    },
}
