//! A fix in a longer run. The judge looks no further once a design surely fails, so a fix that leaves
//! it failing may help only until a backlog has grown.

use super::simulated::share_undone;
use crate::analysis::judge::BUDGET_MESSAGES;
use crate::analysis::trial::Trial;
use crate::analysis::{Lab, Length};
use crate::assessment::losses::TOLERATED_LOSS;
use crate::engine::Span;
use crate::scenario::{Change, Scenario, ScenarioFile};

/// A longer run is so many times as long as the scenario's own, if that is affordable.
const TIMES_AS_LONG: f64 = 10.0;
/// One that is less than so many times as long shows nothing new.
const MIN_TIMES_AS_LONG: f64 = 2.0;

/// The longer run of one design.
#[derive(Clone, Copy)]
pub(super) struct LongerRun {
    pub duration: Span,
    warmup: Span,
    replications: u32,
}

impl LongerRun {
    /// It costs no more than the scenario's own run, which takes `messages` in all, or than one of the
    /// judge's. `None` where no longer run is that cheap.
    pub fn affordable(scenario: &Scenario, messages: f64) -> Option<Self> {
        let own_replications = f64::from(scenario.replications);
        let in_all = own_replications * (BUDGET_MESSAGES / messages).max(1.0);
        let times = in_all.min(TIMES_AS_LONG).floor();
        (times >= MIN_TIMES_AS_LONG).then(|| Self {
            duration: scenario.duration.scaled(times),
            warmup: scenario.warmup,
            replications: (in_all / times).min(own_replications) as u32,
        })
    }

    /// The share of the wanted messages that `design` leaves undone with `changes`. `None` where the
    /// trial runs into a limit or is cancelled.
    pub fn share_undone(
        self,
        file: &ScenarioFile,
        design: &str,
        changes: &[Change],
        lab: &Lab<'_>,
    ) -> Option<f64> {
        let Self { duration, warmup, replications } = self;
        let mut all =
            [changes, &Length::Fixed { duration, warmup, replications }.changes()].concat();
        all.push(Change::new(["limits", "messages"], "unlimited"));
        let trial = Trial::new(file, design, &all).ok()?;
        let outcome = lab.run_once(&trial, &lab.progress.task(1)).ok()?;
        Some(share_undone(&outcome.result))
    }
}

/// What a longer run says of a fix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InLongerRun {
    Untried,
    /// It gets as much done as the design does without it, or no longer run can say otherwise.
    Holds,
    DoesLess {
        duration: Span,
    },
}

impl InLongerRun {
    /// From the shares that are left undone in `run`, without the fix and with it.
    pub fn of(run: LongerRun, without: Option<f64>, with: Option<f64>) -> Self {
        match (without, with) {
            (Some(without), Some(with)) if with > without + TOLERATED_LOSS => {
                Self::DoesLess { duration: run.duration }
            }
            _ => Self::Holds,
        }
    }
}
