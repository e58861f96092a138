//! What the consumers' settings do to their messages, whatever the selectors say.

use indexmap::{IndexMap, IndexSet};

use crate::checks::finding::{Basis, Finding, Issue};
use crate::checks::messages::Source;
use crate::checks::setup::{Setup, stays_subscribed};
use crate::scenario::{Consumer, Kind, Layout};
use crate::selector::{Dialect, Selector};
use crate::traffic::workload::REDELIVERY_HEADERS;

/// Listener containers that lose or repeat the messages of a topic.
pub(in crate::checks) fn unsafe_on_topics(setup: &Setup) -> Vec<Finding> {
    let Some(plan) = setup.plan else { return Vec::new() };
    let mut topics_by_consumer = IndexMap::<usize, IndexSet<&String>>::new();
    for destination in &plan.topology.destinations {
        if destination.kind == Kind::Topic {
            for reader in &destination.readers {
                topics_by_consumer.entry(reader.consumer).or_default().insert(&destination.name);
            }
        }
    }
    let mut findings = Vec::new();
    for (index, topics) in topics_by_consumer {
        let consumer = &plan.design.consumers[index];
        for issue in issues_on_a_topic(consumer) {
            let mut finding = finding_about(setup, consumer, issue);
            if topics.len() == 1 {
                finding.destination = Some(topics[0].clone());
            }
            findings.push(finding);
        }
    }
    findings
}

/// Consumers that a selector-aware virtual topic passes by during an outage.
pub(in crate::checks) fn absent(setup: &Setup) -> Vec<Finding> {
    let Some(plan) = setup.plan else { return Vec::new() };
    if !matches!(plan.design.layout, Layout::VirtualTopic { selector_aware: true }) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for consumer in &plan.design.consumers {
        if let Some(outage) = consumer.outages().first() {
            let from_ms = outage.start.since_start().as_millis_f64();
            findings.push(finding_about(setup, consumer, Issue::Absent { from_ms }));
        }
    }
    findings
}

/// Producers with `after` that sent nothing for a sample of the chains.
pub(in crate::checks) fn silent(setup: &Setup) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &source in &setup.sources {
        if let Source::Producer { producer, .. } = source
            && let Some(after) = producer.after()
            && source.expected_messages() == Some(0.0)
        {
            let finding =
                setup.finding(Issue::Silent { producer: producer.name.clone() }, None, &[]);
            findings.push(Finding {
                consumers: vec![after.consumer.clone()],
                basis: Basis::Sampled,
                ..finding
            });
        }
    }
    findings
}

fn issues_on_a_topic(consumer: &Consumer) -> Vec<Issue> {
    let mut issues = Vec::new();
    if !stays_subscribed(consumer) && !consumer.durable {
        issues.push(Issue::Uncached);
    }
    if let Some(container) = consumer.container
        && container.max > 1
        && !consumer.shared
    {
        issues.push(Issue::Duplicates { invokers: container.max });
    }
    issues
}

/// Consumers whose selectors read a header of redelivery, in a design that can redeliver.
pub(in crate::checks) fn reading_redeliveries(setup: &Setup) -> Vec<Finding> {
    let Some(plan) = setup.plan else { return Vec::new() };
    let consumers = &plan.design.consumers;
    if !consumers.iter().any(Consumer::can_fail) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for consumer in consumers {
        let of_groups = consumer.groups.iter().filter_map(|group| group.selector.as_ref());
        if let Some(header) = of_groups.chain(&consumer.fails).find_map(redelivery_header) {
            findings.push(finding_about(setup, consumer, Issue::Redelivery { header }));
        }
    }
    findings
}

/// A header that `selector` reads, and that has another value in a redelivery. Artemis has none.
pub(super) fn redelivery_header(selector: &Selector) -> Option<&'static str> {
    if selector.dialect() == Dialect::Artemis {
        return None;
    }
    let read: Vec<&str> = selector.identifiers().collect();
    REDELIVERY_HEADERS.into_iter().find(|header| read.contains(header))
}

fn finding_about(setup: &Setup, consumer: &Consumer, issue: Issue) -> Finding {
    Finding { consumers: vec![consumer.name.clone()], ..setup.finding(issue, None, &[]) }
}
