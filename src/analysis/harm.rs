//! What one trouble does to each consumer, against the same run without it.

use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

use super::compare::ServiceFigures;
use super::judge::Judgement;
use super::lab::Memo;
use super::progress::Task;
use super::search::{Failure, MaybeFailure, Search};
use super::trial::Trial;
use super::troubles::{StressCase, StressKind};
use crate::Result;
use crate::assessment::growth::GrowthCause;
use crate::assessment::objectives::{self, LateTenants};
use crate::metrics::{DesignResult, Waits};
use crate::model::sim::Plan;
use crate::scenario::Change;

/// A backlog has cleared when this share of its peak is left, or one message.
const CLEARED: f64 = 0.02;

/// What a trouble does to one consumer, from the least to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Harm {
    None,
    /// The trouble is its own, or that of a stage before it.
    Own,
    /// It is clearly worse off, though it misses no objective.
    Suffers,
    /// It misses an objective even without the trouble, and is clearly worse off with it.
    MissesByMore,
    BreaksObjective,
}

#[derive(Clone, Serialize)]
pub(crate) struct Effect {
    #[serde(rename = "name")]
    pub consumer: String,
    pub harm: Harm,
    /// The p99 latency of its worst group, in which unfinished messages count at their age.
    pub before_ms: Option<f64>,
    pub after_ms: Option<f64>,
    /// The share of its messages that the trouble makes it lose.
    pub lost: f64,
    pub groups: usize,
    pub groups_hurt: usize,
    /// Whether the p99 latency of any group is clearly longer.
    #[serde(skip)]
    pub is_slower: bool,
    /// Where its messages' time went under the trouble, if it is hurt.
    pub waits: Option<Waits>,
}

/// How bad an [`Effect`] is. Greater is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct EffectSeverity {
    harm: Harm,
    whole_ms: u64,
}

/// How bad a trouble is for the others. Greater is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Severity {
    stalls: bool,
    worst: Option<EffectSeverity>,
}

impl Effect {
    fn severity(&self) -> EffectSeverity {
        EffectSeverity { harm: self.harm, whole_ms: self.after_ms.unwrap_or(0.0) as u64 }
    }
}

/// What came of one trouble.
#[derive(Clone)]
pub(crate) struct StressResult {
    pub trouble: StressCase,
    /// What reproduces it. Without the last, it is the run that it is compared with.
    pub set: Vec<Change>,
    /// One for each consumer.
    pub effects: Vec<Effect>,
    /// From the end of the trouble until its backlog has cleared. `None` if the run ends first.
    pub recovery_ms: Option<f64>,
    /// The messages that it adds to those that the broker loses as it stops, and to those done twice.
    pub lost_in_restart: f64,
    pub duplicates: f64,
    /// A destination that it stops for good, by leaving messages there that nobody takes.
    pub stalls: Option<String>,
    /// The other tenants or groups that it makes miss a deadline, and how many have any message.
    pub late_tenants: usize,
    pub tenants: usize,
    /// The others that are late under it, with those that are late without it too.
    pub all_late_tenants: usize,
    /// For a flood, how the design fails under it.
    pub failure: MaybeFailure,
}

impl StressResult {
    /// The other consumers that suffer.
    pub fn hurt(&self) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(|effect| effect.harm > Harm::Own)
    }

    /// The other tenants that it makes late, if it is a flood.
    pub fn late_in_flood(&self) -> usize {
        if self.trouble.kind == StressKind::Flood { self.late_tenants } else { 0 }
    }

    pub fn hurt_groups(&self) -> usize {
        self.effects.iter().map(|effect| effect.groups_hurt).sum()
    }

    pub fn worst(&self) -> Option<&Effect> {
        self.hurt().max_by_key(|effect| effect.severity())
    }

    /// `None` if the trouble passes, and hurts nobody else.
    pub fn severity(&self) -> Option<Severity> {
        let stalls = self.stalls.is_some();
        let worst = self.worst().map(Effect::severity);
        (stalls || worst.is_some()).then_some(Severity { stalls, worst })
    }
}

/// Tries troubles on one design. It remembers each trial, and each baseline: the run without a trouble.
#[derive(Default)]
pub(crate) struct Examiner {
    baselines: Memo<Arc<RunFigures>>,
    tried: Memo<StressResult>,
}

impl Examiner {
    /// [`Self::examine`] for each of `troubles`, side by side.
    pub fn examine_all(
        &self,
        search: &Search<'_>,
        changes: &[Change],
        troubles: Vec<&StressCase>,
        task: &Task,
    ) -> Vec<Result<StressResult>> {
        // The baselines go first, or threads would each run them. An error comes again with its trouble.
        let baselines = IndexSet::<_>::from_iter(troubles.iter().map(|trouble| &trouble.baseline));
        Vec::from_iter(baselines).into_par_iter().with_max_len(1).for_each(|baseline| {
            _ = self.baseline(search, &[changes, baseline].concat(), task);
        });
        let troubles = troubles.into_par_iter().with_max_len(1);
        troubles.map(|trouble| self.examine(search, changes, trouble, task)).collect()
    }

    fn baseline(
        &self,
        search: &Search<'_>,
        changes: &[Change],
        task: &Task,
    ) -> Result<Arc<RunFigures>> {
        if let Some(known) = self.baselines.recall(changes) {
            return Ok(known);
        }
        let trial = search.trial(changes)?;
        let figures = RunFigures::simulate(search, &trial, task)?;
        Ok(self.baselines.remember(changes, Arc::new(figures)))
    }

    /// Tries `trouble` on the design with `changes`.
    pub fn examine(
        &self,
        search: &Search<'_>,
        changes: &[Change],
        trouble: &StressCase,
        task: &Task,
    ) -> Result<StressResult> {
        let mut changes = [changes, &trouble.baseline].concat();
        let before = self.baseline(search, &changes, task)?;
        changes.push(trouble.change.clone());
        if let Some(known) = self.tried.recall(&changes) {
            return Ok(known);
        }
        let trial = search.trial(&changes)?;
        let after = RunFigures::simulate(search, &trial, task)?;
        let own = after.consumers_in_trouble(trouble);
        let victims = after.victims(&before.tenants, trouble, &own);
        let mut effects = Vec::new();
        for (index, &is_subject) in own.iter().enumerate() {
            let mut effect = after.effect_on(index, &before, is_subject);
            if trouble.kind == StressKind::Flood {
                after.judge_by_tenants(&mut effect, index, victims[index], trouble);
            }
            effects.push(effect);
        }
        // Zombies that gather without the trouble too are its doing only if it brings most of them.
        // Only the judge's longer runs tell a queue that has stopped from one that is still recovering.
        let mut stalls = None;
        if after.zombies > 2.0 * before.zombies {
            stalls = stalled_queue(&search.run(&trial, task)?.findings.judgement);
        }
        let tried = StressResult {
            trouble: trouble.clone(),
            set: trial.set,
            effects,
            recovery_ms: after
                .recovery_ms(&before, trouble.recovery_starts.since_start().as_millis_f64()),
            lost_in_restart: (after.lost_in_restart - before.lost_in_restart).max(0.0),
            duplicates: (after.duplicates - before.duplicates).max(0.0),
            stalls,
            late_tenants: victims.iter().sum(),
            tenants: after.tenants.all,
            all_late_tenants: after.victims(&LateTenants::default(), trouble, &own).iter().sum(),
            failure: if trouble.kind == StressKind::Flood { after.failure } else { None },
        };
        Ok(self.tried.remember(&changes, tried))
    }
}

/// The destination on which messages that nobody takes gather without end.
fn stalled_queue(judgement: &Judgement) -> Option<String> {
    match &judgement.growth()?.cause {
        GrowthCause::Zombies { destination, .. } => Some(destination.clone()),
        _ => None,
    }
}

/// As much of a run as the comparison needs.
struct RunFigures {
    consumers: ServiceFigures,
    /// For each consumer, whether it misses each objective that covers it.
    misses: Vec<Vec<bool>>,
    /// In each bucket, the messages on the broker and those that producers could not send yet.
    backlogs: Vec<f64>,
    bucket_ms: f64,
    /// The messages that nobody will ever take.
    zombies: f64,
    lost_in_restart: f64,
    duplicates: f64,
    /// As in the roster.
    stages: Vec<Vec<usize>>,
    /// For each consumer, the name of its table.
    tables: Vec<String>,
    tenants: LateTenants,
    failure: MaybeFailure,
}

impl RunFigures {
    fn simulate(search: &Search<'_>, trial: &Trial, task: &Task) -> Result<Self> {
        let outcome = search.lab.run_once(trial, task)?;
        let failure = Failure::of(trial, &outcome);
        let result = outcome.result;
        let plan = Plan::new(&trial.scenario, trial.design(), &search.lab.traces)?;
        let mut tenants = LateTenants::of(&trial.scenario, &plan, &result);
        if failure.is_none() {
            // In a design that works, a rare tenant is late only by chance.
            tenants.late.clear();
        }
        Ok(Self {
            consumers: ServiceFigures::of(&result),
            misses: objectives::misses_by_consumer(&trial.scenario, &plan, &result),
            zombies: result.detail.permanent_zombies.iter().sum(),
            lost_in_restart: result.messages.lost_in_restart,
            duplicates: result.messages.duplicates,
            tables: plan.design.consumers.iter().map(|consumer| consumer.table.clone()).collect(),
            tenants,
            failure,
            stages: plan.roster.stages,
            bucket_ms: result.detail.trends.bucket_ms,
            backlogs: backlogs(&result),
        })
    }

    /// For each consumer, whether `trouble` is its own, or that of a stage before it.
    fn consumers_in_trouble(&self, trouble: &StressCase) -> Vec<bool> {
        let mut subjects = Vec::new();
        for (name, table) in self.consumers.0.keys().zip(&self.tables) {
            subjects.push(trouble.is_of_consumer && [name, table].contains(&&trouble.subject));
        }
        let mut in_trouble = subjects.clone();
        for (is_in_trouble, stages) in in_trouble.iter_mut().zip(&self.stages) {
            *is_in_trouble |= stages.iter().any(|&stage| subjects[stage]);
        }
        in_trouble
    }

    /// For each consumer, its tenants that are late through no trouble of their `own`, and not in `baseline`.
    fn victims(&self, baseline: &LateTenants, trouble: &StressCase, own: &[bool]) -> Vec<usize> {
        let mut victims = vec![0; own.len()];
        for (name, &consumer) in &self.tenants.late {
            let is_new = !baseline.late.contains_key(name);
            if is_new && !own[consumer] && !trouble.is_of_tenant(name) {
                victims[consumer] += 1;
            }
        }
        victims
    }

    /// A flooding tenant's own messages swamp the figures of a consumer, so only the others' deadlines count.
    fn judge_by_tenants(
        &self,
        effect: &mut Effect,
        consumer: usize,
        victims: usize,
        flood: &StressCase,
    ) {
        let has_no_objective = self.misses[consumer].is_empty();
        if has_no_objective && victims == 0 {
            return;
        }
        let mut late = self.tenants.late.iter();
        let serves_flood = late.any(|(name, &other)| other == consumer && flood.is_of_tenant(name));
        effect.groups_hurt = victims;
        effect.harm = if victims > 0 {
            Harm::BreaksObjective
        } else if serves_flood {
            Harm::Own
        } else {
            Harm::None
        };
    }

    /// From `end_ms` until the backlog is back at that of `baseline`.
    fn recovery_ms(&self, baseline: &Self, end_ms: f64) -> Option<f64> {
        let mut excess = Vec::new();
        for (with, without) in self.backlogs.iter().zip(&baseline.backlogs) {
            excess.push(with - without);
        }
        let peak = excess.iter().copied().fold(0.0, f64::max);
        let cleared = (CLEARED * peak).max(1.0);
        let first = (end_ms / self.bucket_ms) as usize;
        let buckets = excess.iter().skip(first).position(|&backlog| backlog <= cleared)?;
        Some(((first + buckets) as f64 * self.bucket_ms - end_ms).max(0.0))
    }

    /// How the consumer at `index` fares, against the run without the trouble.
    fn effect_on(&self, index: usize, baseline: &Self, is_subject: bool) -> Effect {
        let (name, after) = self.consumers.0.get_index(index).expect("it is of this run");
        let before = &baseline.consumers.0[index];
        let misses = &self.misses[index];
        let slower_groups = after.groups_slower_than(before);
        let lost = after.more_lost_than(before);
        // An objective that is met says that the harm is bearable, unless it averages over many groups.
        let is_bearable = !misses.is_empty() && after.p99_ms.len() == 1 && lost.is_none();
        let harm = if is_subject {
            Harm::Own
        } else if misses.iter().zip(&baseline.misses[index]).any(|(&now, &before)| now && !before) {
            Harm::BreaksObjective
        } else if slower_groups == 0 && lost.is_none() {
            Harm::None
        } else if misses.contains(&true) {
            Harm::MissesByMore
        } else if is_bearable {
            Harm::None
        } else {
            Harm::Suffers
        };
        let is_hurt = harm > Harm::Own;
        Effect {
            consumer: name.clone(),
            harm,
            before_ms: before.worst_p99_ms(),
            after_ms: after.worst_p99_ms(),
            lost: lost.unwrap_or(0.0),
            groups: after.p99_ms.len(),
            is_slower: slower_groups > 0,
            groups_hurt: if is_hurt { slower_groups.max(1) } else { 0 },
            waits: if is_hurt { after.waits.clone() } else { None },
        }
    }
}

/// While the broker is down or full, the backlog is with the producers, and its depth does not show it.
fn backlogs(result: &DesignResult) -> Vec<f64> {
    let depths = result.detail.series.depth_mean.iter();
    // Those at a bucket's start count, as the mean depth hardly shows what is sent just before its end.
    let unsent = [0.0].iter().chain(&result.detail.trends.unsent);
    depths.zip(unsent).map(|(depth, &unsent)| depth + f64::from(unsent)).collect()
}
