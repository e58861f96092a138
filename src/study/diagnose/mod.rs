//! Turns what the simulation saw into findings that a user can act on.
//!
//! A trouble is reported if at least half of the replications had it. Its figures are the result's
//! where the result has them, and else those of the replication in which it began at the median time.

mod broker;
mod consumers;
mod losses;
mod queues;

use std::collections::BTreeMap;

use crate::engine::{SimTime, Span};
use crate::format;
use crate::metrics::{DesignResult, Diagnosis, DiagnosisKind};
use crate::order::Order;
use crate::scenario::key_path;
use crate::sim::{Evidence, Incident, Plan};

/// Of one kind. A thousand tenants with one trouble would bury the others.
const MOST_OF_A_KIND: usize = 8;

/// Everything known about one design.
struct Case<'a> {
    plan: &'a Plan<'a>,
    duration: Span,
    /// The time after the warm-up.
    measured: Span,
    result: &'a DesignResult,
    evidence: &'a [Evidence],
}

/// Causes come before their effects. A healthy design has none.
pub(super) fn diagnose(
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &[Evidence],
) -> Vec<Diagnosis> {
    let case = Case {
        plan,
        duration: plan.duration,
        measured: plan.duration - plan.warmup,
        result,
        evidence,
    };
    let kinds = [
        broker::thread_limit(&case),
        queues::window_blocked(&case),
        queues::zombies(&case),
        consumers::redelivery(&case),
        consumers::overloaded(&case),
        consumers::prefetch_hogging(&case),
        broker::saturated(&case),
        broker::producer_blocked(&case),
        losses::reply_timeouts(&case),
        losses::message_loss(&case),
    ];
    kinds.into_iter().flat_map(earliest_few).collect()
}

fn earliest_few(mut diagnoses: Vec<Diagnosis>) -> Vec<Diagnosis> {
    diagnoses.order_by(|a, b| a.since_ms.total_cmp(&b.since_ms));
    let more = diagnoses.len().saturating_sub(MOST_OF_A_KIND);
    diagnoses.truncate(MOST_OF_A_KIND);
    if let Some(first) = diagnoses.first_mut().filter(|_| more > 0) {
        first.summary += &format!(
            " There are {} like this, of which the earliest are listed.",
            format::count((more + MOST_OF_A_KIND) as f64)
        );
    }
    diagnoses
}

impl<'a> Case<'a> {
    /// What most replications saw: `seen` lists a replication's troubles, each with a key and its beginning.
    fn typical<K: Ord, V, I>(&self, seen: impl Fn(&'a Evidence) -> I) -> Vec<(K, SimTime, V)>
    where
        I: IntoIterator<Item = (K, SimTime, V)>,
    {
        let mut by_key = BTreeMap::<K, Vec<(SimTime, V)>>::new();
        for (key, since, details) in self.evidence.iter().flat_map(seen) {
            by_key.entry(key).or_default().push((since, details));
        }
        let common = by_key.into_iter().filter(|(_, cases)| 2 * cases.len() >= self.evidence.len());
        let median = |(key, mut cases): (K, Vec<(SimTime, V)>)| {
            cases.order_by_key(|&(since, _)| since);
            let (since, details) = cases.swap_remove(cases.len() / 2);
            (key, since, details)
        };
        common.map(median).collect()
    }

    /// The earliest in any replication: a loss matters even where it is rare.
    fn first(&self, incident: Incident) -> Option<SimTime> {
        self.evidence.iter().filter_map(|evidence| evidence.firsts.get(&incident)).min().copied()
    }

    fn destination(&self, index: usize) -> &'a str {
        &self.plan.cast.destinations[index]
    }

    fn is_reply_queue(&self, index: usize) -> bool {
        index >= self.plan.topology.destinations.len()
    }

    /// The key path of a consumer's or producer's setting.
    fn key(table: &str, name: &str, key: &str) -> String {
        key_path::join([table, name, key])
    }
}

impl Diagnosis {
    fn new(kind: DiagnosisKind, since: SimTime, summary: String) -> Self {
        let since_ms = since.since_start().as_millis_f64();
        Self {
            kind,
            since_ms,
            summary,
            remedies: Vec::new(),
            destination: None,
            consumer: None,
            figures: Default::default(),
        }
    }

    fn on(self, destination: &str) -> Self {
        Self { destination: Some(destination.into()), ..self }
    }

    fn of(self, consumer: &str) -> Self {
        Self { consumer: Some(consumer.into()), ..self }
    }

    fn figure(mut self, name: &str, value: f64) -> Self {
        self.figures.insert(name.into(), value);
        self
    }

    fn remedies(mut self, remedies: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.remedies.extend(remedies.into_iter().map(Into::into));
        self
    }
}

/// `a, b and c`, or `a, b, c and 5 more`.
fn listed(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 4;
    format::listed(items, SHOWN)
}
