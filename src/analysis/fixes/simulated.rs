//! Whether a candidate fix helped, and at whose expense.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::longer::InLongerRun;
use super::target::FixTarget;
use crate::analysis::compare::{ConsumerFigures, ServiceFigures};
use crate::analysis::judge::Judgement;
use crate::assessment::losses::TOLERATED_LOSS;
use crate::assessment::service::{Party, Shortfall};
use crate::metrics::{DesignResult, FixCost, ObjectiveOutcome};
use crate::problems::{CandidateFix, FixTrial, Refutation};
use crate::scenario::{Change, Metric, Subject};

/// Unless the judge finds the design better with it, a fix has to bring its figure down to this share.
const HELPS: f64 = 0.8;

/// A count that keeps this share of itself has not fallen.
const KEPT: f64 = 1.0 - TOLERATED_LOSS;

/// A figure under this many times another is about as low.
pub(super) const CLEARLY_HIGHER: f64 = 1.1;

/// What is kept of a result to judge a fix by, as there may be many.
pub(super) struct FixFigures {
    metrics: IndexMap<Metric, f64>,
    judgement: Judgement,
    consumers: ServiceFigures,
    /// For each metric from end to end, the consumers whose time is a part of it.
    stages: IndexMap<Metric, Vec<String>>,
    undone: f64,
    /// The wanted copies that a message makes, on average.
    copies: f64,
    instances: f64,
    destinations: f64,
    lost: f64,
    unrouted: f64,
    /// The share of the consumed messages that broke the order of their message group.
    out_of_order: f64,
}

impl FixFigures {
    pub fn of(result: &DesignResult, judgement: &Judgement, metrics: &[Metric]) -> Self {
        let json = serde_json::to_value(result).expect("a result is plain data");
        let mut values = IndexMap::new();
        let mut stages = IndexMap::new();
        for metric in metrics {
            if let ["consumers", last, "end_to_end_ms", _] = metric.keys()[..]
                && let Some(times) = result.consumers.get(last).and_then(|it| it.stages_ms.as_ref())
            {
                stages.insert(metric.clone(), times.keys().cloned().collect());
            }
            for metric in [metric.clone(), metric.with_subject(Subject::Design)] {
                if let Some(value) = metric.find_in(&json).and_then(Json::as_f64) {
                    values.insert(metric, value);
                }
            }
        }
        let counts = &result.messages;
        Self {
            metrics: values,
            judgement: judgement.clone(),
            consumers: ServiceFigures::of(result),
            stages,
            undone: share_undone(result),
            copies: result.served.outcomes.wanted() / counts.produced.max(1.0),
            instances: result.broker.instances,
            destinations: result.broker.destinations,
            lost: counts.lost(),
            unrouted: counts.unrouted,
            out_of_order: counts.out_of_order / counts.consumed.max(1.0),
        }
    }

    pub fn works(&self) -> bool {
        self.judgement.works()
    }

    /// Whether the judge finds it better than the design was.
    fn fails_fewer_than(&self, old: &Self) -> bool {
        let fewer =
            self.judgement.failed_groups().are_surely_fewer_than(old.judgement.failed_groups());
        fewer || (self.judgement.works() && !old.judgement.works())
    }

    /// Whether something grows that did not, or goes on growing for the consumer that was to be
    /// `helped` and for as many others as before.
    fn still_grows(&self, old: &Self, helped: Option<&str>) -> bool {
        match (self.judgement.growth(), old.judgement.growth()) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(growth), Some(_)) => {
                let is_spared =
                    !growth.threatens_all() && helped.is_some_and(|name| !growth.affects(name));
                !is_spared && !self.fails_fewer_than(old)
            }
        }
    }
}

/// A candidate that has been simulated.
pub(super) struct SimulatedFix {
    pub candidate: CandidateFix,
    /// Its changes, as `--set` has to say them.
    pub set: Vec<Change>,
    pub figures: FixFigures,
    pub in_longer_run: InLongerRun,
}

impl SimulatedFix {
    /// What it did to the metric of `target`, from the design's `old` figures. `None` where either
    /// run lacks that.
    pub fn judge(&self, target: &FixTarget, old: &FixFigures) -> Option<FixTrial> {
        let new = &self.figures;
        // A consumer's figure no longer covers a part that the fix sets apart, so that of all messages stands in.
        let sets_part_apart = new.consumers.0.len() > old.consumers.0.len();
        let metric = &match target.metric.subject {
            Subject::Consumer(_) if sets_part_apart => target.metric.with_subject(Subject::Design),
            _ => target.metric.clone(),
        };
        let before = *old.metrics.get(metric)?;
        let after = *new.metrics.get(metric)?;
        let stops_growth = old.judgement.growth().is_some() && new.judgement.growth().is_none();
        // Fewer zombies are worth nothing by themselves.
        let is_of_service =
            !counts_zombies(metric) || new.undone + TOLERATED_LOSS < HELPS * old.undone;
        let helps = (is_of_service && after < HELPS * before)
            || (after <= CLEARLY_HIGHER * before && (stops_growth || new.fails_fewer_than(old)));
        Some(FixTrial {
            candidate: self.candidate.clone(),
            set: self.set.clone(),
            metric: metric.clone(),
            before,
            after,
            failed_groups: new.judgement.failed_groups().all,
            failed_before: old.judgement.failed_groups().all,
            is_undecided: !new.judgement.works() && !new.judgement.fails(),
            cost: FixCost {
                instances: new.instances - old.instances,
                destinations: new.destinations - old.destinations,
                lost: new.lost - old.lost,
            },
            delayed: self.delayed(old, metric).cloned(),
            evicted: self.evicted(old).unwrap_or(0.0),
            unrouted: new.unrouted - old.unrouted,
            refutation: if helps { self.harm(old, target) } else { Some(Refutation::NoHelp) },
        })
    }

    /// The figure by which two fixes for `target` compare, of which this one is at `after`. Fewer
    /// zombies are worth only the work that they let through.
    pub fn remaining_trouble(&self, target: &FixTarget, after: f64) -> f64 {
        if counts_zombies(&target.metric) { self.figures.undone + TOLERATED_LOSS } else { after }
    }

    /// The gravest harm that it does or leaves.
    fn harm(&self, old: &FixFigures, target: &FixTarget) -> Option<Refutation> {
        let new = &self.figures;
        for (name, before) in &old.consumers.0 {
            let Some(after) = new.consumers.0.get(name) else { continue };
            if self.candidate.evicted_subscriber() == Some(name) {
                continue;
            }
            // A copy that is never made is missing from every count of losses.
            let loses_copies =
                new.copies < KEPT * old.copies && after.consumed < KEPT * before.consumed;
            if loses_copies || loses_more(after, before, !old.judgement.affects(name)) {
                return Some(Refutation::Loses { consumer: name.clone() });
            }
        }
        if new.out_of_order > old.out_of_order + TOLERATED_LOSS {
            return Some(Refutation::Disorders);
        }
        // Where the judge finds the design better, a delay is only a cost.
        if let Some(name) = self.delayed(old, &target.metric)
            && !new.fails_fewer_than(old)
        {
            return Some(Refutation::Delays { consumer: name.clone() });
        }
        if let Some(objective) = self.broken_objective(old) {
            return Some(Refutation::Breaks { objective });
        }
        if new.still_grows(old, target.consumer.as_deref()) {
            return Some(Refutation::Grows);
        }
        if self.fails_more(old) {
            return Some(Refutation::FailsMore);
        }
        match self.in_longer_run {
            InLongerRun::DoesLess { duration } => Some(Refutation::DoesLessLater { duration }),
            InLongerRun::Untried | InLongerRun::Holds => None,
        }
    }

    /// The first consumer that is clearly slower. Messages that are no longer lost may take long.
    /// So may a stage of a chain, if the whole of that is what `metric` measures.
    fn delayed<'a>(&self, old: &'a FixFigures, metric: &Metric) -> Option<&'a String> {
        let stages = old.stages.get(metric).map_or(&[][..], Vec::as_slice);
        for (name, before) in &old.consumers.0 {
            if let Some(after) = self.figures.consumers.0.get(name)
                && after.groups_slower_than(before) > 0
                && !stages.contains(name)
                && after.lost.count() >= before.lost.count()
                && self.candidate.evicted_subscriber() != Some(name)
            {
                return Some(name);
            }
        }
        None
    }

    /// A subscriber that is evicted had fallen behind, so its stated loss is not held against the fix.
    fn fails_more(&self, old: &FixFigures) -> bool {
        let new = &self.figures.judgement;
        if let [only] = &new.affected[..]
            && self.candidate.evicted_subscriber() == Some(&only.name)
        {
            return false;
        }
        let is_broken = old.judgement.works() && !new.works();
        is_broken || old.judgement.failed_groups().are_surely_fewer_than(new.failed_groups())
    }

    fn broken_objective(&self, old: &FixFigures) -> Option<Metric> {
        let after = &self.figures.judgement.objectives;
        for (before, after) in old.judgement.objectives.iter().zip(after) {
            if before.outcome() == ObjectiveOutcome::Met
                && let Some(miss) = &after.miss
            {
                return Some(miss.objective.metric.clone());
            }
        }
        None
    }

    /// How many more messages the subscriber loses that the candidate evicts, if it evicts one.
    fn evicted(&self, old: &FixFigures) -> Option<f64> {
        let name = self.candidate.evicted_subscriber()?;
        let lost = |figures: &FixFigures| Some(figures.consumers.0.get(name)?.lost.count());
        Some(lost(&self.figures)? - lost(old)?)
    }
}

/// The share of the wanted messages that are not done, or whose replies time out.
pub(super) fn share_undone(result: &DesignResult) -> f64 {
    let mut undone = Shortfall::of(result, &Party::All).share();
    for requester in result.producers.keys() {
        undone = undone.max(Shortfall::of(result, &Party::RoundTrip(requester.clone())).share());
    }
    undone
}

fn counts_zombies(metric: &Metric) -> bool {
    metric.last_key() == "zombies"
}

/// Messages that were stuck may get as far as failing. So the losses of a consumer that was in
/// trouble are set against what it gets done.
fn loses_more(after: &ConsumerFigures, before: &ConsumerFigures, was_fine: bool) -> bool {
    let is_outweighed = after.lost.count() - before.lost.count() <= after.done - before.done;
    after.more_lost_than(before).is_some() && (was_fine || !is_outweighed)
}
