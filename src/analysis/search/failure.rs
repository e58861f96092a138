//! What a search keeps of a trial in which the design does not work.

use std::sync::Arc;

use crate::analysis::Lab;
use crate::analysis::judge::{Fault, Judgement, OpenQuestion};
use crate::analysis::trial::{Outcome, Trial};
use crate::assessment::growth::Growth;
use crate::assessment::objectives::Miss;
use crate::metrics::{DesignResult, DiagnosisKind};
use crate::problems::Diagnosed;
use crate::scenario::Change;
use crate::{Error, Result};

/// `None` where the design works.
pub(crate) type MaybeFailure = Option<Arc<Failure>>;

pub(crate) struct Failure {
    /// The error is of a trial that runs into one of the scenario's limits.
    pub judgement: Result<Judgement, Error>,
    /// What reproduces it, unless it cannot be simulated.
    trial: Option<Trial>,
    /// Whether it was certain after fewer replications than the trial has.
    pub is_cut_short: bool,
    /// The groups that it fails, and as a fraction how far it is from working.
    pub severity: f64,
}

impl Failure {
    pub fn of(trial: &Trial, outcome: &Outcome) -> MaybeFailure {
        let judgement = &outcome.findings.judgement;
        let fault = judgement.faults.first()?;
        let replications = outcome.result.detail.replications.len() as u32;
        let is_cut_short = replications < trial.scenario.replications;
        let mut trial = trial.clone();
        if is_cut_short {
            trial.set_replications(replications);
        }
        Some(Arc::new(Self {
            severity: judgement.failed_groups().all as f64 + distance(fault, &outcome.result),
            judgement: Ok(judgement.clone()),
            trial: Some(trial),
            is_cut_short,
        }))
    }

    pub fn to_simulate(error: Error) -> Arc<Self> {
        let judgement = Err(error);
        Arc::new(Self { judgement, trial: None, is_cut_short: false, severity: f64::MAX })
    }

    /// What `--set` has to say to reproduce it.
    pub fn set(&self) -> &[Change] {
        self.trial.as_ref().map_or(&[], |trial| &trial.set)
    }

    /// It takes a run, as a search keeps no waits.
    pub fn diagnoses(&self, lab: &Lab<'_>) -> Result<Vec<Diagnosed>> {
        match (&self.trial, &self.judgement) {
            (Some(trial), Ok(judgement)) => lab.diagnose(trial, judgement),
            _ => Ok(Vec::new()),
        }
    }

    pub fn is_undecided(&self) -> bool {
        !self.judgement.as_ref().is_ok_and(Judgement::fails)
    }

    /// Whether some consumer is offered more work than it can do.
    pub fn is_overload(&self) -> bool {
        let growth = self.judgement.as_ref().ok().and_then(Judgement::growth);
        growth.is_some_and(Growth::is_overload)
    }

    /// Whether arithmetic leaves some consumer no time to spare.
    pub fn is_lack_of_time(&self) -> bool {
        let first = self.judgement.as_ref().ok().and_then(|judgement| judgement.faults.first());
        self.is_overload()
            || matches!(first, Some(Fault::Undecided(OpenQuestion::Saturated { .. })))
    }

    /// Whether it fails, or is undecided with a figure on the wrong side of its limit.
    pub fn is_beyond_a_limit(&self) -> bool {
        self.judgement.as_ref().is_ok_and(|judgement| {
            judgement.fails() || judgement.objectives.iter().any(|found| found.miss.is_some())
        })
    }

    /// Whether all that is late waits for a batch to fill.
    pub fn is_of_slow_batches(&self, lab: &Lab<'_>) -> Result<bool> {
        let mut causes = self.diagnoses(lab)?;
        // Where a further run showed the miss, no diagnosis of the first knows of it.
        if causes.iter().any(Diagnosed::explains_a_missed_objective) {
            causes.retain(Diagnosed::explains_a_missed_objective);
        }
        let is_batch = |found: &Diagnosed| {
            matches!(found.kind(), DiagnosisKind::BatchWait | DiagnosisKind::ProducerDelay)
        };
        Ok(!causes.is_empty() && causes.iter().all(is_batch))
    }

    pub fn is_with_another_seed(&self) -> bool {
        self.set().iter().any(|change| change.keys == ["seed"])
    }

    pub fn affects(&self, consumer: &str) -> bool {
        self.judgement.as_ref().is_ok_and(|judgement| judgement.affects(consumer))
    }
}

/// From 0 to 1. Messages that are never done outweigh any that are late.
fn distance(fault: &Fault, result: &DesignResult) -> f64 {
    let counts = &result.messages;
    let undone = match fault {
        Fault::Undecided(_) => return 0.0,
        Fault::Misses(misses) => {
            let times_off = misses.iter().map(Miss::times_off).fold(1.0, f64::max);
            return (1.0 - times_off.recip()) / 2.0;
        }
        Fault::Grows(_) => (counts.remaining + counts.unsent) / counts.produced.max(1.0),
        Fault::Loses { lost, .. } => lost.share(),
        Fault::Unwanted(unwanted) => unwanted.share,
    };
    undone.min(1.0).midpoint(1.0)
}
