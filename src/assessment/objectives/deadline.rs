//! A deadline, which each group or tenant has to keep by itself in each span.

use std::collections::BTreeSet;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::spans::{GroupSpan, Sampling};
use super::{Assessment, Evaluator, Miss, MissCause, Uncertainty, are_enough, blame, tenants};
use crate::assessment::service::{Affected, Party, Shortfall};
use crate::engine::Span;
use crate::metrics::{
    DeadlineResult, DesignResult, Estimate, ObjectiveResult, TenantCounts, TenantShare, WorstCase,
};
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Deadline, Objective};

/// How a deadline is missed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lateness {
    /// The worst group, and the share of its messages that were in time in its worst span.
    pub group: String,
    pub share: f64,
    /// That span, if the deadline has `every`.
    pub span_ms: Option<Range<f64>>,
    /// How many tenants it stands for, if it is a pool of them.
    pub pooled: usize,
    pub counts: DeadlineResult,
    /// What its consumer lost over the run.
    pub lost: Shortfall,
}

/// How many messages one design had late for one deadline.
pub(super) struct DeadlineCounts<'a> {
    plan: &'a Plan<'a>,
    objective: &'a Objective,
    deadline: Deadline,
    sampling: Sampling,
    result: &'a DesignResult,
    tenants: &'a TenantCounts,
    /// The spans that have messages.
    spans: Vec<GroupSpan<'a>>,
}

/// A group or a tenant that misses a deadline.
struct Missing {
    consumer: usize,
    late: f64,
    /// The share that is in time in its worst span.
    share: f64,
    is_sure: bool,
}

impl<'a> DeadlineCounts<'a> {
    /// The counts for the scenario's objective at `index`, or `None` if that is no deadline.
    pub fn of(evaluator: &Evaluator<'a>, index: usize) -> Option<Self> {
        let Evaluator { objectives, plan, result, is_random, .. } = *evaluator;
        let objective = &objectives[index];
        let deadline = objective.deadline?;
        let earlier = &objectives[..index];
        let nth_deadline = earlier.iter().filter(|other| other.deadline.is_some()).count();
        let replications = result.detail.replications.len();
        let sampling = Sampling { deadline, replications, is_random };
        let tenants = &result.detail.tenants[nth_deadline];
        let spans = match &objective.per {
            Some(property) => tenants::spans(property, tenants, &plan.roster, sampling),
            None => spans_of_groups(result, nth_deadline, sampling),
        };
        Some(Self { plan, objective, deadline, sampling, result, tenants, spans })
    }

    /// For each consumer, its groups or tenants that miss the deadline.
    pub fn affected(&self) -> Vec<Affected> {
        let names = self.result.consumers.keys();
        let mut affected = Vec::from_iter(names.map(|name| Affected::surely(name, 0)));
        for missing in self.missing().values() {
            affected[missing.consumer].groups += 1;
            affected[missing.consumer].sure_groups += usize::from(missing.is_sure);
        }
        affected
    }

    /// Each span of one group or tenant, whether or not it is judged in a pool.
    pub fn own_spans(&self) -> impl Iterator<Item = &GroupSpan<'a>> {
        self.spans.iter().flat_map(GroupSpan::members)
    }

    /// By name. Where a pool misses the deadline, so does each of its tenants that is late too often.
    fn missing(&self) -> IndexMap<&str, Missing> {
        let mut all = IndexMap::new();
        for judged in self.spans.iter().filter(|span| span.is_missed()) {
            for span in judged.members().iter().filter(|span| span.is_missed()) {
                let first =
                    Missing { consumer: span.consumer, late: 0.0, share: 1.0, is_sure: false };
                let missing = all.entry(&*span.group).or_insert(first);
                missing.late += span.count.late;
                missing.share = missing.share.min(1.0 - span.late_share());
                missing.is_sure |= judged.is_surely_missed(self.deadline);
            }
        }
        all
    }

    pub fn evaluate(&self) -> Assessment {
        let summary = self.summary();
        let mut figures =
            ObjectiveResult { deadline: Some(summary.clone()), ..ObjectiveResult::default() };
        let Some(worst) = self.worst_span() else {
            if self.result.consumers.keys().any(|name| self.objective.names(name)) {
                return Assessment { figures, ..Assessment::without_messages(self.objective) };
            }
            return Assessment {
                figures,
                ..Assessment::missed(self.objective, MissCause::NoSuchPart)
            };
        };
        let share = 1.0 - worst.late_share();
        let span_ms = self.span_ms(worst.index);
        figures.value = Some(share);
        figures.worst =
            Some(WorstCase { consumer: worst.group.to_string(), from_ms: span_ms.start });

        let mut miss = None;
        if summary.groups_missing > 0 {
            let consumer = Party::Consumer(self.plan.roster.consumers[worst.consumer].0.clone());
            let cause = MissCause::Late(Box::new(Lateness {
                group: worst.group.to_string(),
                share,
                span_ms: self.deadline.every.is_some().then_some(span_ms),
                pooled: worst.pooled.len(),
                counts: summary,
                lost: Shortfall::of(self.result, &consumer).lost(),
            }));
            miss = Some(Miss::new(self.objective, cause));
        }
        let uncertainty = self.uncertainty();
        let is_narrowly_met = miss.is_none() && self.spans.iter().any(GroupSpan::is_narrow);
        Assessment {
            figures,
            miss,
            uncertainty,
            is_narrowly_met,
            distance: self.late_share(),
            ..Assessment::default()
        }
    }

    /// The share of all the messages that are late.
    fn late_share(&self) -> Option<Estimate> {
        let mut late = 0.0;
        let mut wanted = 0.0;
        let mut error = 0.0;
        for span in &self.spans {
            late += span.count.late;
            wanted += span.count.wanted;
            // Groups on one broker are late together, so their errors add up.
            error += span.excess.error;
        }
        Some(Estimate::with_error(late / wanted, error / wanted, self.sampling.replications))
    }

    fn summary(&self) -> DeadlineResult {
        let groups = IndexSet::<_>::from_iter(self.own_spans().map(|span| &span.group)).len();
        let mut missing = Vec::from_iter(self.missing());
        missing.order_by(|(_, one), (_, other)| other.late.total_cmp(&one.late));
        let named = |(name, missing): &(&str, Missing)| TenantShare {
            name: (*name).to_owned(),
            share: missing.share,
        };
        let missing = Vec::from_iter(missing.iter().map(named));
        let pooled = self.spans.iter().flat_map(|span| &span.pooled).map(|span| &span.group);
        let pooled = IndexSet::<_>::from_iter(pooled).len();
        let per = self.objective.per.as_ref();

        let breached = self.spans.iter().filter(|span| span.is_missed()).map(|span| span.index);
        let breached = BTreeSet::from_iter(breached);
        let mut breach_ms = 0.0;
        for index in breached {
            let span_ms = self.span_ms(index);
            breach_ms = breach_ms + span_ms.end - span_ms.start;
        }
        DeadlineResult {
            within_ms: self.deadline.within.as_millis_f64(),
            every_ms: self.deadline.every.map(Span::as_millis_f64),
            from: self.objective.from.clone(),
            breach_ms,
            groups,
            groups_missing: missing.len(),
            per: per.cloned(),
            condition: self.objective.condition.clone(),
            groups_pooled: per.map(|_| pooled),
            because_of: per.and_then(|property| blame::culprit(property, self.tenants, &missing)),
            missing: if groups > 1 { missing } else { Vec::new() },
        }
    }

    /// The part of a span that lies in the measured time.
    fn span_ms(&self, index: usize) -> Range<f64> {
        let start_ms = self.plan.warmup.as_millis_f64();
        let end_ms = self.plan.measured_until.since_start().min(self.plan.duration).as_millis_f64();
        let Some(every) = self.deadline.every else { return start_ms..end_ms };
        let every_ms = every.as_millis_f64();
        start_ms.max(every_ms * index as f64)..end_ms.min(every_ms * (index + 1) as f64)
    }

    /// The first span with the largest share of late messages. Consumers that compete for the same
    /// messages miss alike, so a tie goes to the slowest, which is to blame.
    fn worst_span(&self) -> Option<&GroupSpan<'a>> {
        let mut worst = self.spans.first()?;
        for span in &self.spans {
            let is_tie = span.late_share() == worst.late_share();
            if span.late_share() > worst.late_share()
                || (is_tie && self.mean_latency_ms(span) > self.mean_latency_ms(worst))
            {
                worst = span;
            }
        }
        Some(worst)
    }

    fn mean_latency_ms(&self, span: &GroupSpan<'_>) -> Option<f64> {
        self.result.consumers[span.consumer].latency_ms.mean
    }

    /// Why the counts do not decide it, unless some span surely misses it.
    fn uncertainty(&self) -> Option<Uncertainty> {
        if self.spans.iter().any(|span| span.is_surely_missed(self.deadline)) {
            return None;
        }
        let unclear = self.spans.iter().filter(|span| span.is_unclear());
        if let Some(span) = unclear.max_by(|a, b| a.late_share().total_cmp(&b.late_share())) {
            let share = 1.0 - span.late_share();
            let margin = span.excess.margin() / span.count.wanted;
            return Some(Uncertainty::Chance([
                (share - margin).max(0.0),
                (share + margin).min(1.0),
            ]));
        }
        if self.spans.iter().any(GroupSpan::is_missed) {
            return Some(Uncertainty::Unfinished);
        }
        let fewest = self.fewest_messages();
        let is_enough =
            fewest > 0.0 && (!self.sampling.is_random || are_enough(fewest, self.deadline.share));
        if is_enough { None } else { Some(Uncertainty::TooFewMessages(fewest)) }
    }

    /// The messages, in all replications, of the covered consumer that has the fewest. With `per` it
    /// does not matter which consumer has them.
    fn fewest_messages(&self) -> f64 {
        let mut by_consumer = vec![0.0; self.result.consumers.len()];
        for span in &self.spans {
            by_consumer[span.consumer] += span.count.wanted;
        }
        let replications = self.sampling.replications as f64;
        if self.objective.per.is_some() {
            return by_consumer.iter().sum::<f64>() * replications;
        }
        let mut fewest = f64::INFINITY;
        let mut by_table = IndexMap::<&str, f64>::new();
        for (consumer, messages) in self.plan.design.consumers.iter().zip(by_consumer) {
            if self.objective.names(&consumer.name) {
                *by_table.entry(&consumer.table).or_default() += messages;
            }
        }
        // Of all consumers, a deadline from end to end covers only those that its chains reach, and one
        // with `where` those that get such messages.
        let is_narrowed = self.objective.from.is_some() || self.objective.condition.is_some();
        let is_optional = is_narrowed && self.objective.metric.subject.is_each();
        for messages in by_table.into_values() {
            if messages > 0.0 || !is_optional {
                fewest = fewest.min(messages);
            }
        }
        fewest * replications
    }
}

fn spans_of_groups(
    result: &DesignResult,
    nth_deadline: usize,
    sampling: Sampling,
) -> Vec<GroupSpan<'_>> {
    let mut spans = Vec::new();
    for (consumer, groups) in result.detail.groups.iter().enumerate() {
        for group in groups {
            for (index, &count) in group.deadlines[nth_deadline].iter().enumerate() {
                if count.wanted > 0.0 {
                    spans.push(sampling.span(consumer, group.name.as_str().into(), index, count));
                }
            }
        }
    }
    spans
}
