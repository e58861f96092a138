//! One layout in the search, with all that the steps have found out about it.

use std::sync::Arc;

use super::advice::Isolation;
use super::configuration::Configuration;
use super::layouts::Layout;
use super::troubles;
use crate::Result;
use crate::analysis::harm::{Examiner, StressResult};
use crate::analysis::progress::Task;
use crate::analysis::search::Failure;
use crate::analysis::search::{Headroom, MaybeFailure, Search};
use crate::analysis::trial::Outcome;
use crate::scenario::Change;

/// A later miss has to be less severe by this much to count as nearer, or chance would pick the
/// largest configuration.
const CLEARLY_NEARER: f64 = 0.02;

pub(super) struct Candidate<'a> {
    pub layout: &'a Layout,
    pub search: &'a Search<'a>,
    /// Remembers the troubles that have been simulated.
    pub examiner: Examiner,

    /// The multiple of today's traffic that a configuration has to hold.
    pub times: f64,
    /// A configuration also has to pass at today's traffic with each of these sets of changes.
    /// Each failed confirmation adds one.
    pub conditions: Vec<Vec<Change>>,
    pub may_enlarge_page: bool,
    /// A configuration also has to keep one tenant's flood from making too many others late.
    pub tries_floods: bool,
    /// It is the start, and that works at today's traffic with the scenario's own counts.
    pub works_as_written: bool,

    /// The configuration under which a trouble ruled it out, before it was sized.
    pub guess: Option<Configuration>,

    /// The cheapest configuration that has passed.
    pub best: Option<Configuration>,
    pub nearest_miss: Option<Miss>,
    /// Who suffers under the outage of each consumer, once all have been tried.
    pub isolation: Option<Isolation>,
    /// A consumer's trouble that breaks the objective of another, or stops a queue for good.
    pub breach: Option<StressResult>,
    /// The best configuration has passed all that a recommendation has to.
    pub is_confirmed: bool,
    /// A run of the best configuration: the one that confirmed it, or a finalist's.
    pub outcome: Option<Outcome>,
    pub headroom: Option<Headroom>,
    /// How its configuration fails at today's traffic, once that has been tried.
    pub today: Option<MaybeFailure>,
}

/// A configuration that failed.
pub(super) struct Miss {
    configuration: Configuration,
    pub failure: Arc<Failure>,
    /// The flood under which it failed, if it works without one.
    pub flood: Option<StressResult>,
}

impl Miss {
    /// One that fails only under a flood is nearer than any that does not work.
    pub fn severity(&self) -> f64 {
        match &self.flood {
            Some(flood) => flood.late_tenants as f64 / flood.tenants as f64,
            None => self.failure.severity,
        }
    }
}

impl<'a> Candidate<'a> {
    pub fn new(layout: &'a Layout, search: &'a Search<'a>, times: f64) -> Self {
        Self {
            layout,
            search,
            examiner: Examiner::default(),
            times,
            conditions: Vec::new(),
            may_enlarge_page: true,
            tries_floods: false,
            works_as_written: false,
            guess: None,
            best: None,
            nearest_miss: None,
            isolation: None,
            breach: None,
            is_confirmed: false,
            outcome: None,
            headroom: None,
            today: None,
        }
    }

    pub fn fails_today(&self) -> bool {
        matches!(self.today, Some(Some(_)))
    }

    pub fn meets_requirements(&self) -> bool {
        self.best.is_some() && self.breach.is_none() && !self.fails_today()
    }

    /// The best configuration, or else the nearest miss, the guess, or the one that the scenario has.
    pub fn configuration(&self) -> Configuration {
        match (&self.best, &self.nearest_miss) {
            (Some(best), _) => best.clone(),
            (None, Some(miss)) => miss.configuration.clone(),
            (None, None) => {
                self.guess.clone().unwrap_or_else(|| Configuration::as_written(self.layout))
            }
        }
    }

    /// The changes that give `layout` the candidate's configuration.
    pub fn settings(&self, layout: &Layout) -> Vec<Change> {
        self.configuration().settings(layout)
    }

    pub fn instances(&self) -> u64 {
        self.configuration().instances(self.layout)
    }

    /// The most groups of consumers that one outage hurts.
    pub fn hurt_groups(&self) -> usize {
        self.isolation.as_ref().map_or(0, |isolation| isolation.hurt_groups)
    }

    /// Simulates `configuration`, and keeps it if it is the best or the nearest miss so far.
    pub fn judge(&mut self, configuration: &Configuration, task: &Task) -> Result<MaybeFailure> {
        let Some(miss) = self.miss(configuration, task)? else {
            if self.would_be_best(configuration) {
                self.best = Some(configuration.clone());
            }
            return Ok(None);
        };
        let failure = miss.failure.clone();
        let is_nearer = |nearest: &Miss| miss.severity() < nearest.severity() - CLEARLY_NEARER;
        if self.nearest_miss.as_ref().is_none_or(is_nearer) {
            self.nearest_miss = Some(miss);
        }
        Ok(Some(failure))
    }

    /// The trouble for which it is not recommended, if that is why.
    pub fn spreading_trouble(&self) -> Option<&StressResult> {
        match (&self.breach, &self.best) {
            (None, None) => self.nearest_miss.as_ref()?.flood.as_ref(),
            (breach, _) => breach.as_ref(),
        }
    }

    fn miss(&self, configuration: &Configuration, task: &Task) -> Result<Option<Miss>> {
        let mut failure = self.first_failure(configuration, task)?;
        let mut flood = None;
        if failure.is_none() && self.tries_floods {
            flood = troubles::too_wide_flood(self, configuration, task)?;
            failure = flood.as_ref().and_then(|flood| flood.failure.clone());
        }
        Ok(failure.map(|failure| Miss { configuration: configuration.clone(), failure, flood }))
    }

    /// Whether no configuration that has passed is as cheap.
    pub fn would_be_best(&self, configuration: &Configuration) -> bool {
        let cost = configuration.cost(self.layout);
        self.best.as_ref().is_none_or(|best| cost < best.cost(self.layout))
    }

    fn first_failure(&self, configuration: &Configuration, task: &Task) -> Result<MaybeFailure> {
        let settings = configuration.settings(self.layout);
        let traffic = self.search.traffic(self.times);
        let mut judgement = self.search.judge(&[&settings, traffic.as_slice()].concat(), task)?;
        for condition in &self.conditions {
            if judgement.is_some() {
                break;
            }
            judgement = self.search.judge(&[&settings[..], condition].concat(), task)?;
        }
        Ok(judgement)
    }
}
