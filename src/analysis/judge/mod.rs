//! The judge: whether a design works, and why not. Every command asks it, and `docs/verdict.md`
//! states its rules.
//!
//! An [`Inquiry`] starts from the scenario's own run. Where that leaves a question open it makes
//! further runs, of the [`lengths`] that its budget allows. [`runs`] draws the [`Judgement`] from them.

mod inquiry;
mod lengths;
mod runs;
mod simulator;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use serde::{Deserialize, Serialize};

pub(super) use self::inquiry::Inquiry;
pub(super) use self::lengths::{BUDGET_MESSAGES, cost_in_messages};
use crate::assessment::FurtherRun;
use crate::assessment::growth::{Growth, GrowthCause};
use crate::assessment::losses::{TOLERATED_LOSS, Unwanted};
use crate::assessment::objectives::{Assessment, Miss, MissCause, Uncertainty};
use crate::assessment::service::{Affected, Shortfall};
use crate::engine::Span;
use crate::scenario::Metric;

/// One replication that is so many times beyond a limit decides a trial. The mean of five would still
/// be twice the limit if the other four were perfect.
const FAR_OFF: f64 = 10.0;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Judgement {
    /// The gravest first. What is undecided is listed only if nothing surely fails.
    pub faults: Vec<Fault>,
    /// One for each objective, from the run that decided it.
    pub objectives: Vec<Assessment>,
    /// The consumers and requesters that its faults hit, each once.
    pub affected: Vec<Affected>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Fault {
    Grows(Growth),
    Loses { lost: Shortfall, further_run: Option<FurtherRun> },
    Unwanted(Unwanted),
    Misses(Vec<Miss>),
    Undecided(OpenQuestion),
}

impl Fault {
    pub fn is_of_unwanted_messages(&self) -> bool {
        matches!(
            self,
            Self::Unwanted(_) | Self::Grows(Growth { cause: GrowthCause::Zombies { .. }, .. })
        )
    }
}

/// What the runs within the budget could not show.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum OpenQuestion {
    /// What happens until the script ends, and after.
    CutOff {
        script_end: Span,
    },
    Saturated {
        group: String,
        load: f64,
    },
    /// Whether the backlog of this consumer grows, or without one that of the producers.
    Rising {
        consumer: Option<String>,
    },
    Objective {
        metric: Metric,
        uncertainty: Uncertainty,
    },
    /// Whether this loss is more than bad luck.
    Loss(Shortfall),
    /// How this consumer would do if it got a message.
    IdleConsumer(String),
    Interrupted,
}

/// How many groups of consumers a design fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FailedGroups {
    pub all: usize,
    /// Those of them that fail by more than chance.
    pub sure: usize,
}

impl FailedGroups {
    pub fn are_surely_fewer_than(self, other: Self) -> bool {
        self.all < other.all && self.sure < other.sure
    }
}

impl Judgement {
    pub fn works(&self) -> bool {
        self.faults.is_empty()
    }

    /// Whether it is shown not to work. A design that is undecided neither works nor fails.
    pub fn fails(&self) -> bool {
        self.faults.iter().any(|fault| !matches!(fault, Fault::Undecided(_)))
    }

    /// Whether it misses or loses by so much that no other replications could make up for it.
    fn fails_by_far(&self) -> bool {
        self.faults.iter().any(|fault| match fault {
            Fault::Loses { lost, .. } => lost.share() >= FAR_OFF * TOLERATED_LOSS,
            Fault::Misses(misses) => misses.iter().any(is_far_off),
            Fault::Unwanted(_) => true,
            Fault::Grows(_) | Fault::Undecided(_) => false,
        })
    }

    pub fn growth(&self) -> Option<&Growth> {
        match self.faults.first() {
            Some(Fault::Grows(growth)) => Some(growth),
            _ => None,
        }
    }

    pub fn is_unstable(&self) -> bool {
        self.growth().is_some_and(Growth::is_instability)
    }

    pub fn affects(&self, consumer: &str) -> bool {
        self.affected.iter().any(|affected| affected.name == consumer)
    }

    /// Messages that nobody wants count as one group, for the consumer that they lack. So does a
    /// fault that is no consumer's.
    pub fn failed_groups(&self) -> FailedGroups {
        let has_unwanted = self.faults.iter().any(|fault| matches!(fault, Fault::Unwanted(_)));
        let mut all = usize::from(has_unwanted);
        let mut sure = all;
        for affected in &self.affected {
            all += affected.groups;
            sure += affected.sure_groups;
        }
        FailedGroups {
            all: all.max(usize::from(!self.works())),
            sure: sure.max(usize::from(self.fails())),
        }
    }
}

fn is_far_off(miss: &Miss) -> bool {
    matches!(miss.cause, MissCause::OutOfBounds(_) | MissCause::Late(_))
        && miss.times_off() >= FAR_OFF
}
