//! A deadline, which each group has to keep by itself in each span.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Assessment, Evaluator, Miss, MissCause, Uncertainty, are_enough, early_upper_bound};
use crate::assessment::service::{Affected, Party, Shortfall};
use crate::engine::Span;
use crate::metrics::{
    DeadlineResult, DesignResult, Estimate, ObjectiveResult, SpanCount, WorstCase,
};
use crate::model::sim::Plan;
use crate::scenario::{Deadline, Objective};

/// How a deadline is missed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lateness {
    /// The worst group, and the share of its messages that were in time in its worst span.
    pub group: String,
    pub share: f64,
    /// That span, if the deadline has `every`.
    pub span_ms: Option<Range<f64>>,
    pub groups: usize,
    pub groups_missing: usize,
    /// What its consumer lost over the run.
    pub lost: Shortfall,
}

/// How many messages one design had late for one deadline.
pub(super) struct DeadlineCounts<'a> {
    plan: &'a Plan<'a>,
    is_random: bool,
    objective: &'a Objective,
    deadline: Deadline,
    result: &'a DesignResult,
    /// The spans that have messages, group by group.
    spans: Vec<GroupSpan<'a>>,
}

/// The messages of one group in one span.
struct GroupSpan<'a> {
    consumer: &'a str,
    group: &'a str,
    /// The span's position in the run.
    index: usize,
    count: SpanCount,
    /// The late messages beyond those allowed.
    excess: f64,
}

impl GroupSpan<'_> {
    fn is_missed(&self) -> bool {
        self.excess > 0.0
    }

    fn late_share(&self) -> f64 {
        self.count.late / self.count.wanted
    }
}

impl<'a> DeadlineCounts<'a> {
    /// The counts for the scenario's objective at `index`, or `None` if that is no deadline.
    pub fn of(evaluator: &Evaluator<'a>, index: usize) -> Option<Self> {
        let Evaluator { objectives, plan, result, is_random, .. } = *evaluator;
        let objective = &objectives[index];
        let deadline = objective.deadline?;
        let earlier = &objectives[..index];
        let nth_deadline = earlier.iter().filter(|other| other.deadline.is_some()).count();
        let mut spans = Vec::new();
        for (consumer, groups) in result.consumers.keys().zip(&result.detail.groups) {
            for group in groups {
                for (index, &count) in group.deadlines[nth_deadline].iter().enumerate() {
                    if count.wanted > 0.0 {
                        let excess = deadline.excess(count.late, count.wanted);
                        spans.push(GroupSpan {
                            consumer,
                            group: &group.name,
                            index,
                            count,
                            excess,
                        });
                    }
                }
            }
        }
        Some(Self { plan, is_random, objective, deadline, result, spans })
    }

    /// The groups of one consumer that miss the deadline.
    pub fn affected(&self, consumer: &str) -> Affected {
        let mut affected = Affected::surely(consumer, 0);
        for spans in self.spans.chunk_by(|a, b| a.group == b.group) {
            if spans[0].consumer == consumer && spans.iter().any(GroupSpan::is_missed) {
                affected.groups += 1;
                affected.sure_groups +=
                    usize::from(spans.iter().any(|span| self.is_surely_missed(span)));
            }
        }
        affected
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
            Some(WorstCase { consumer: worst.group.to_owned(), from_ms: span_ms.start });

        let mut miss = None;
        if summary.groups_missing > 0 {
            let consumer = Party::Consumer(worst.consumer.to_owned());
            let cause = MissCause::Late(Lateness {
                group: worst.group.to_owned(),
                share,
                span_ms: self.deadline.every.is_some().then_some(span_ms),
                groups: summary.groups,
                groups_missing: summary.groups_missing,
                lost: Shortfall::of(self.result, &consumer).lost(),
            });
            miss = Some(Miss::new(self.objective, cause));
        }
        let uncertainty = self.uncertainty();
        let is_narrow = |span: &GroupSpan<'_>| {
            let allowed = span.count.late - span.excess;
            early_upper_bound(span.count.late, self.margin(span)) > allowed
        };
        let is_narrowly_met = miss.is_none() && self.spans.iter().any(is_narrow);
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
            error += self.error_of_excess(span);
        }
        Some(Estimate::with_error(late / wanted, error / wanted, self.replications()))
    }

    fn summary(&self) -> DeadlineResult {
        let mut groups = 0;
        let mut groups_missing = 0;
        let mut breached = BTreeSet::new();
        for spans in self.spans.chunk_by(|a, b| a.group == b.group) {
            groups += 1;
            groups_missing += usize::from(spans.iter().any(GroupSpan::is_missed));
            for span in spans {
                if span.is_missed() {
                    breached.insert(span.index);
                }
            }
        }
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
            groups_missing,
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
        if self.spans.iter().any(|span| self.is_surely_missed(span)) {
            return None;
        }
        let unclear = self.spans.iter().filter(|span| span.excess.abs() < self.margin(span));
        if let Some(span) = unclear.max_by(|a, b| a.late_share().total_cmp(&b.late_share())) {
            let share = 1.0 - span.late_share();
            let margin = self.margin(span) / span.count.wanted;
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
            fewest > 0.0 && (!self.is_random || are_enough(fewest, self.deadline.share));
        if is_enough { None } else { Some(Uncertainty::TooFewMessages(fewest)) }
    }

    /// Whether a span would miss by more than chance, even if all that is pending were in time.
    fn is_surely_missed(&self, span: &GroupSpan<'_>) -> bool {
        let SpanCount { late, wanted, pending, .. } = span.count;
        let excess = self.deadline.excess(late, wanted + pending);
        excess > 0.0 && excess >= self.margin(span)
    }

    /// Half the width of the 95% interval of a span's excess.
    fn margin(&self, span: &GroupSpan<'_>) -> f64 {
        Estimate::with_error(span.excess, self.error_of_excess(span), self.replications()).margin()
    }

    /// The messages, in all replications, of the covered consumer that has the fewest.
    fn fewest_messages(&self) -> f64 {
        let mut by_consumer = FxHashMap::<&str, f64>::default();
        for span in &self.spans {
            *by_consumer.entry(span.consumer).or_default() += span.count.wanted;
        }
        let mut fewest = f64::INFINITY;
        for name in self.result.consumers.keys() {
            // Of all consumers, a deadline from end to end covers only those that its chains reach.
            let is_optional =
                self.objective.from.is_some() && self.objective.metric.subject.is_each();
            let messages = by_consumer.get(name.as_str()).copied();
            if self.objective.names(name) && (messages.is_some() || !is_optional) {
                fewest = fewest.min(messages.unwrap_or(0.0));
            }
        }
        fewest * self.replications() as f64
    }

    /// The standard error of a span's mean excess. It is at least that of independent messages,
    /// as one replication has no spread to go by, and a few can agree by chance.
    fn error_of_excess(&self, span: &GroupSpan<'_>) -> f64 {
        if !self.is_random {
            return 0.0;
        }
        let SpanCount { late, wanted, excess_squared, .. } = span.count;
        let least = (late * (1.0 - span.late_share()) / self.replications() as f64).sqrt();
        if self.replications() == 1 || late == 0.0 || late == wanted {
            return least;
        }
        let variance = excess_squared - span.excess.powi(2);
        least.max((variance.max(0.0) / (self.replications() - 1) as f64).sqrt())
    }

    fn replications(&self) -> usize {
        self.result.detail.replications.len()
    }
}
