//! The runs of one design, and which of them decides what.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::lengths::{BUDGET_MESSAGES, RECOVERY_SHARE};
use super::{Fault, Judgement, OpenQuestion};
use crate::assessment::backlog::Backlog;
use crate::assessment::growth::{Growth, GrowthCause};
use crate::assessment::losses::{Losses, TOLERATED_LOSS};
use crate::assessment::objectives::{Assessment, Miss, MissCause, Uncertainty};
use crate::assessment::service::{Affected, Party};
use crate::assessment::{FurtherRun, Observation, RunLength};
use crate::metrics::ObjectiveOutcome;
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Objective, Scenario};

/// A warm-up that leaves less of the run than this share hides whatever the script does.
const MIN_MEASURED_SHARE: f64 = 0.1;

pub(super) struct Runs<'a> {
    pub scenario: &'a Scenario,
    pub plan: &'a Plan<'a>,
    /// No client starts, stops, fails or changes its rate.
    pub is_steady: bool,
    as_written: RunLength,
    /// The scenario's own run.
    pub first: Observation,
    /// The longest run so far. It measures only the steady traffic after the script.
    pub long: Option<Observation>,
    /// Runs that follow the messages of the script to their fate.
    pub followed: Vec<Observation>,
    pub is_interrupted: bool,
}

impl<'a> Runs<'a> {
    pub fn new(scenario: &'a Scenario, plan: &'a Plan<'a>, first: Observation) -> Self {
        Self {
            scenario,
            plan,
            is_steady: plan.design.change_over_time().is_none(),
            as_written: first.length,
            first,
            long: None,
            followed: Vec::new(),
            is_interrupted: false,
        }
    }

    /// The first run at 0, and then the followed ones.
    pub fn of_own_period(&self, index: usize) -> &Observation {
        if index == 0 { &self.first } else { &self.followed[index - 1] }
    }

    /// Takes the figures of a run with more replications. The backlog has been decided before.
    pub fn replace_figures(&mut self, index: usize, repeated: Observation) {
        let run = if index == 0 { &mut self.first } else { &mut self.followed[index - 1] };
        *run = Observation { backlog: run.backlog.clone(), ..repeated };
    }

    pub fn needs_longer_run(&self) -> bool {
        match self.backlog() {
            // Late replies stop a queue for good, or stop coming once a backlog is worked off.
            Backlog::Suspected(Growth { cause: GrowthCause::Zombies { .. }, .. }) => true,
            // If the design fails anyway, one longer run is enough to say how.
            Backlog::Suspected(_) => self.long.is_none() || self.judgement().faults.len() == 1,
            _ if self.judgement().fails() => false,
            Backlog::Saturated { .. } => false,
            backlog if !backlog.is_decided() => true,
            _ => self.plan.script.traffic_goes_on() && self.is_steady_traffic_in_doubt(),
        }
    }

    fn is_steady_traffic_in_doubt(&self) -> bool {
        if self.plan.design.is_random() && self.all().any(|run| run.is_near_a_stall) {
            return true;
        }
        // A consumer that gets none of so many messages is not just rare.
        if self.first.messages < BUDGET_MESSAGES && !self.idle_consumers().is_empty() {
            return true;
        }
        if self.long.is_none() && !self.is_steady {
            // Its figures are mixed with those of the script, so any lateness or loss may be the rule.
            let script = self.plan.script.end.since_start();
            let recovered = script + (self.as_written.duration - script).scaled(RECOVERY_SHARE);
            let steady_s = (self.as_written.duration - recovered).as_secs_f64();
            let steady = self.plan.script.lasting_per_s()
                * steady_s
                * f64::from(self.first.length.replications);
            let lost = self.first.losses.largest_share * self.first.messages;
            return self.first.any_late_until > recovered || lost > TOLERATED_LOSS * steady;
        }
        let latest = self.long.as_ref().unwrap_or(&self.first);
        for (index, objective) in self.scenario.objectives.iter().enumerate() {
            let found = &latest.objectives[index];
            // Only the longest run may overrule what the scenario's own has shown of the same traffic.
            let was_missed = self.is_steady && self.first.objectives[index].miss.is_some();
            if (found.needs_evidence() || was_missed)
                && self.counts_in_steady_traffic(objective, found)
            {
                return true;
            }
        }
        !latest.losses.possible.is_empty()
    }

    /// Whether more replications of [one run](Self::of_own_period) could decide something.
    pub fn leaves_to_chance(&self, index: usize) -> bool {
        let run = self.of_own_period(index);
        for (objective, found) in self.scenario.objectives.iter().zip(&run.objectives) {
            let is_chance = matches!(
                found.uncertainty,
                Some(
                    Uncertainty::Chance(_)
                        | Uncertainty::OneReplication
                        | Uncertainty::TooFewMessages(_)
                )
            );
            if (is_chance || found.is_narrowly_met)
                && self.deciding(objective).iter().any(|other| std::ptr::eq(*other, run))
            {
                return true;
            }
        }
        self.decides_losses(index) && !run.losses.possible.is_empty()
    }

    pub fn decides_losses(&self, index: usize) -> bool {
        let is_superseded = !self.followed.is_empty() || (self.is_steady && self.long.is_some());
        index > 0 || !is_superseded
    }

    pub fn judgement(&self) -> Judgement {
        let growth = match self.backlog() {
            Backlog::Grows(growth) | Backlog::Suspected(growth) => Some(growth),
            _ => None,
        };
        let Observation { losses, length, .. } = self.with_gravest_losses();
        let mut objectives = Vec::new();
        for index in 0..self.scenario.objectives.len() {
            objectives.push(self.assessment(index));
        }

        let mut faults =
            sure_faults(growth, losses, FurtherRun::of(*length, self.as_written), &objectives);
        if faults.is_empty() {
            faults
                .extend(self.open_questions(losses, &objectives).into_iter().map(Fault::Undecided));
        }
        let affected = self.affected(growth, losses, &objectives);
        if growth.is_some_and(Growth::is_instability) {
            for (objective, found) in self.scenario.objectives.iter().zip(&mut objectives) {
                found.uncertainty = None;
                found.miss.get_or_insert(Miss::new(objective, MissCause::Unstable));
            }
        }
        Judgement { faults, objectives, affected }
    }

    fn backlog(&self) -> &Backlog {
        &self.long.as_ref().unwrap_or(&self.first).backlog
    }

    fn all(&self) -> impl Iterator<Item = &Observation> {
        [&self.first].into_iter().chain(&self.long).chain(&self.followed)
    }

    fn idle_consumers(&self) -> Vec<&String> {
        let mut idle = Vec::from_iter(&self.first.idle_consumers);
        idle.retain(|name| self.all().all(|run| run.idle_consumers.contains(name)));
        idle
    }

    /// The run that has the gravest losses.
    fn with_gravest_losses(&self) -> &Observation {
        let mut runs = Vec::new();
        for index in 0..=self.followed.len() {
            if self.decides_losses(index) {
                runs.push(self.of_own_period(index));
            }
        }
        runs.extend(&self.long);
        runs.order_by_key(|run| (!run.losses.is_fault(), run.losses.possible.is_empty()));
        runs[0]
    }

    /// The runs in which `objective` has to be met, besides the steady traffic after a script.
    fn deciding(&self, objective: &Objective) -> Vec<&Observation> {
        match &self.long {
            Some(long) if self.is_steady && objective.holds_for_any_length() => vec![long],
            _ if objective.time_limit_ms().is_some() && !self.followed.is_empty() => {
                self.followed.iter().collect()
            }
            _ => vec![&self.first],
        }
    }

    /// Whether an objective has to hold in the steady traffic by itself, as a long run is mostly
    /// that. A consumer that gets nothing after the script has nothing to keep there.
    fn counts_in_steady_traffic(&self, objective: &Objective, found: &Assessment) -> bool {
        if self.is_steady && objective.holds_for_any_length() {
            return true;
        }
        let is_on_a_share = objective.deadline.is_some() || objective.holds_for_any_length();
        let lacks_messages = matches!(found.uncertainty, Some(Uncertainty::TooFewMessages(_)));
        is_on_a_share && objective.time_limit_ms().is_some() && !lacks_messages
    }

    /// The worst that any run which counts says of one objective.
    fn assessment(&self, index: usize) -> Assessment {
        let objective = &self.scenario.objectives[index];
        let mut runs = self.deciding(objective);
        if let Some(long) = &self.long
            && self.plan.script.traffic_goes_on()
            && self.counts_in_steady_traffic(objective, &long.objectives[index])
        {
            runs.push(long);
        }
        runs.order_by_key(|run| Reverse(run.objectives[index].outcome()));

        let mut found = runs[0].objectives[index].clone();
        found.further_run = FurtherRun::of(runs[0].length, self.as_written);
        if let Some(miss) = &mut found.miss {
            miss.further_run = found.further_run;
        }
        if found.outcome() == ObjectiveOutcome::Met {
            found.uncertainty = self.what_is_unmeasured(objective);
        }
        found
    }

    /// Why an objective that seems met is not shown to be.
    fn what_is_unmeasured(&self, objective: &Objective) -> Option<Uncertainty> {
        let RunLength { warmup, duration, .. } = self.as_written;
        if self.is_steady {
            return None;
        }
        if duration - warmup < duration.scaled(MIN_MEASURED_SHARE) {
            return Some(Uncertainty::LongWarmup);
        }
        let is_unfollowed = self.first.backlog.leaves_work() && self.followed.is_empty();
        let leaves_work = is_unfollowed || self.backlog().leaves_work();
        (leaves_work && objective.time_limit_ms().is_some()).then_some(Uncertainty::Unfinished)
    }

    fn open_questions(&self, losses: &Losses, objectives: &[Assessment]) -> Vec<OpenQuestion> {
        if self.is_interrupted {
            return vec![OpenQuestion::Interrupted];
        }
        match self.backlog().clone() {
            Backlog::CutOff => {
                return vec![OpenQuestion::CutOff {
                    script_end: self.plan.script.end.since_start(),
                }];
            }
            Backlog::Saturated { group, load, .. } => {
                return vec![OpenQuestion::Saturated { group, load }];
            }
            Backlog::PerhapsRising { consumer } => return vec![OpenQuestion::Rising { consumer }],
            _ => {}
        }
        let mut questions = Vec::new();
        for name in self.idle_consumers() {
            questions.push(OpenQuestion::IdleConsumer(name.clone()));
        }
        questions.extend(losses.possible.iter().cloned().map(OpenQuestion::Loss));
        for (objective, found) in self.scenario.objectives.iter().zip(objectives) {
            if let Some(uncertainty) = found.uncertainty {
                let metric = objective.metric.clone();
                questions.push(OpenQuestion::Objective { metric, uncertainty });
            }
        }
        questions
    }

    fn affected(
        &self,
        growth: Option<&Growth>,
        losses: &Losses,
        objectives: &[Assessment],
    ) -> Vec<Affected> {
        let mut hit = Vec::new();
        for consumer in &self.plan.design.consumers {
            let party = Party::Consumer(consumer.name.clone());
            let loses = losses.sure.iter().any(|lost| lost.party == party);
            if loses || growth.is_some_and(Growth::threatens_all) {
                hit.push(Affected::surely(&consumer.name, consumer.groups.len()));
            }
        }
        for lost in &losses.sure {
            if let Party::RoundTrip(requester) = &lost.party {
                hit.push(Affected::surely(requester, 1));
            }
        }
        hit.extend(growth.map(|growth| growth.affected.clone()).unwrap_or_default());
        hit.extend(objectives.iter().flat_map(|found| found.affected.clone()));
        match self.backlog() {
            Backlog::Saturated { consumer, .. }
            | Backlog::PerhapsRising { consumer: Some(consumer) } => {
                hit.push(Affected { name: consumer.clone(), groups: 1, sure_groups: 0 });
            }
            _ => {}
        }
        each_once(hit)
    }
}

/// `further_run` is the one that the `losses` are of.
fn sure_faults(
    growth: Option<&Growth>,
    losses: &Losses,
    further_run: Option<FurtherRun>,
    objectives: &[Assessment],
) -> Vec<Fault> {
    let mut faults = Vec::from_iter(growth.cloned().map(Fault::Grows));
    let zombies_grow = faults.iter().any(Fault::is_of_unwanted_messages);
    if let Some(unwanted) = losses.unwanted
        && (unwanted.are_unrouted || !zombies_grow)
    {
        faults.push(Fault::Unwanted(unwanted));
    }
    let worst_loss = losses.sure.iter().max_by(|one, other| one.share().total_cmp(&other.share()));
    faults.extend(worst_loss.cloned().map(|lost| Fault::Loses { lost, further_run }));

    let mut misses = Vec::new();
    for found in objectives {
        if found.outcome() == ObjectiveOutcome::Missed {
            misses.extend(found.miss.clone());
        }
    }
    if !misses.is_empty() {
        faults.push(Fault::Misses(misses));
    }
    faults
}

/// Each name with the most groups that any one fault hits.
fn each_once(hit: Vec<Affected>) -> Vec<Affected> {
    let mut merged = IndexMap::<String, Affected>::new();
    for affected in hit {
        let known = merged.entry(affected.name.clone()).or_insert(affected.clone());
        known.groups = known.groups.max(affected.groups);
        known.sure_groups = known.sure_groups.max(affected.sure_groups);
    }
    merged.into_values().collect()
}
