//! What is being checked, whether it came from a design or from pasted selectors.

use std::cmp::Reverse;
use std::ops::Range;

use indexmap::IndexMap;

use super::finding::{Basis, Check, Finding, Issue};
use super::messages::Source;
use crate::engine::{Seed, SimTime};
use crate::model::sim::Plan;
use crate::scenario::{Cache, Consumer, Kind, Layout};
use crate::selector::Selector;
use crate::traffic::later_stages::LaterStage;
use crate::vendor::Vendor;

/// A pasted selector, which stands for a consumer of that name.
pub(crate) struct NamedSelector {
    pub name: String,
    pub selector: Selector,
}

pub(super) struct Setup<'a> {
    pub name: &'a str,
    /// The groups, in the order in which they subscribe.
    pub groups: Vec<ConsumerGroup<'a>>,
    pub destinations: Vec<Destination<'a>>,
    /// The sources that send anything.
    pub sources: Vec<Source<'a>>,
    /// `None` for pasted selectors.
    pub plan: Option<&'a Plan<'a>>,
}

/// The instances of a consumer that have the same selector.
pub(super) struct ConsumerGroup<'a> {
    pub consumer: &'a str,
    pub name: &'a str,
    pub selector: Option<&'a Selector>,
    pub lifetime: Range<SimTime>,
    pub priority: u8,
    /// `None` for a pasted selector.
    pub settings: Option<&'a Consumer>,
}

pub(super) struct Destination<'a> {
    pub name: &'a str,
    pub is_queue: bool,
    /// Indices into the groups, in order.
    pub readers: Vec<usize>,
}

/// The `accepts` rule of a destination.
pub(super) struct RoutingRule<'a> {
    pub destination: &'a str,
    pub accepts: &'a Selector,
}

impl<'a> Setup<'a> {
    /// `stages` has one for each producer.
    pub fn of_design(plan: &'a Plan<'a>, stages: &'a [LaterStage], seed: u64) -> Self {
        let mut groups = Vec::new();
        let mut first_group_of_consumer = Vec::new();
        for consumer in &plan.design.consumers {
            if consumer.count == 0 {
                first_group_of_consumer.push(None);
                continue;
            }
            first_group_of_consumer.push(Some(groups.len()));
            for group in &consumer.groups {
                groups.push(ConsumerGroup {
                    consumer: &consumer.name,
                    name: &group.name,
                    selector: group.selector.as_ref(),
                    lifetime: consumer.start..consumer.stop,
                    priority: consumer.priority,
                    settings: Some(consumer),
                });
            }
        }

        let mut destinations = Vec::new();
        for destination in &plan.topology.destinations {
            let mut readers = Vec::new();
            for reader in &destination.readers {
                if let Some(first_group) = first_group_of_consumer[reader.consumer] {
                    readers.push(first_group + reader.group);
                }
            }
            let is_queue = destination.kind == Kind::Queue;
            destinations.push(Destination { name: &destination.name, is_queue, readers });
        }

        let seed = Seed::new(seed).named("check");
        let mut sources = Vec::new();
        let chains = plan.workload.chains();
        for index in 0..plan.design.producers.len() {
            let source = Source::of_producer(plan, stages, index, seed);
            // A sample can miss what a later stage sends only now and then.
            let may_be_driven = chains.drivers(index).any(|it| chains.feeders(it).next().is_some());
            if source.expected_messages() != Some(0.0) || may_be_driven {
                sources.push(source);
            }
        }
        Self { name: &plan.design.name, groups, destinations, sources, plan: Some(plan) }
    }

    /// One consumer for each selector, all on one queue.
    pub fn of_selectors(consumers: &'a [NamedSelector], source: Source<'a>) -> Self {
        let mut groups = Vec::new();
        for NamedSelector { name, selector } in consumers {
            let is_blank = selector.source().trim().is_empty();
            groups.push(ConsumerGroup {
                consumer: name,
                name,
                selector: if is_blank { None } else { Some(selector) },
                lifetime: SimTime::START..SimTime::NEVER,
                priority: 0,
                settings: None,
            });
        }
        let readers = (0..groups.len()).collect();
        let destinations = vec![Destination { name: "main", is_queue: true, readers }];
        Self { name: "single", groups, destinations, sources: vec![source], plan: None }
    }

    /// The indices of the destinations that are queues.
    pub fn queues(&self) -> impl Iterator<Item = usize> {
        (0..self.destinations.len()).filter(|&index| self.destinations[index].is_queue)
    }

    /// The selector of each group.
    pub fn selectors(&self) -> Vec<Option<&'a Selector>> {
        self.groups.iter().map(|group| group.selector).collect()
    }

    /// The selectors of `groups`, leaving out the groups that have none.
    pub fn selectors_of(&self, groups: &[usize]) -> Vec<&'a Selector> {
        groups.iter().filter_map(|&group| self.groups[group].selector).collect()
    }

    /// `groups`, in runs that belong to one consumer.
    pub fn by_consumer<'g>(&self, groups: &'g [usize]) -> impl Iterator<Item = &'g [usize]> {
        groups.chunk_by(|&a, &b| self.groups[a].consumer == self.groups[b].consumer)
    }

    /// The group that has a queue to itself, from when it connects and for good.
    pub fn exclusive_reader(&self, destination: usize) -> Option<usize> {
        let mut claimants = Vec::new();
        for &group in &self.destinations[destination].readers {
            if let Some(consumer) = self.groups[group].settings
                && consumer.exclusive
                && stays_subscribed(consumer)
            {
                claimants.push((group, consumer));
            }
        }
        let (group, owner) = claimants
            .into_iter()
            .min_by_key(|(_, consumer)| (Reverse(consumer.priority), consumer.start))?;
        let leaves = owner.stop != SimTime::NEVER || owner.has_outages();
        if leaves { None } else { Some(group) }
    }

    fn layout(&self) -> &'a Layout {
        match self.plan {
            Some(plan) => &plan.design.layout,
            None => &Layout::Single,
        }
    }

    /// Whether each group reads wherever the messages that it wants can go.
    pub fn groups_follow_messages(&self) -> bool {
        matches!(self.layout(), Layout::Single | Layout::Split { .. })
    }

    pub fn routing_rules(&self) -> Vec<RoutingRule<'a>> {
        let Layout::Listed(listed) = self.layout() else { return Vec::new() };
        let mut rules = Vec::new();
        for destination in listed {
            if let Some(accepts) = &destination.accepts {
                rules.push(RoutingRule { destination: &destination.name, accepts });
            }
        }
        rules
    }

    /// The rule of a destination that holds one combination of the values of a split.
    pub fn split_rule(&self, destination: usize) -> Option<&'a str> {
        let Layout::Split { buckets: None, .. } = self.layout() else { return None };
        self.plan?.topology.destinations[destination].rule.as_deref()
    }

    /// The properties by which a split routes.
    pub fn split_by(&self) -> Vec<&'a str> {
        let Layout::Split { by, .. } = self.layout() else { return Vec::new() };
        by.iter().map(String::as_str).collect()
    }

    /// The properties that `groups` and then the routing read, once for each selector that does.
    pub fn properties_read(&self, groups: &[usize]) -> Vec<&'a str> {
        let mut names = Vec::new();
        for selector in self.selectors_of(groups) {
            names.extend(selector.identifiers());
        }
        names.extend(self.split_by());
        for rule in self.routing_rules() {
            names.extend(rule.accepts.identifiers());
        }
        names
    }

    /// Every property that matters: those of a split, then the most often read. Testing those
    /// first keeps sets small.
    pub fn properties(&self) -> Vec<&'a str> {
        let mut mentions = IndexMap::new();
        for name in self.split_by() {
            mentions.insert(name, usize::MAX);
        }
        let all_groups: Vec<_> = (0..self.groups.len()).collect();
        for name in self.properties_read(&all_groups) {
            let count = mentions.entry(name).or_default();
            *count = count.saturating_add(1);
        }
        mentions.sort_by(|_, a, _, b| b.cmp(a));
        mentions.into_keys().collect()
    }

    /// A proved finding about the consumers of `groups`, which has no example yet.
    pub fn finding(&self, issue: Issue, destination: Option<usize>, groups: &[usize]) -> Finding {
        let mut consumers = Vec::new();
        for groups in self.by_consumer(groups) {
            consumers.push(self.groups[groups[0]].consumer.to_owned());
        }
        Finding {
            issue,
            forecast: None,
            design: self.name.to_owned(),
            destination: destination.map(|index| self.destinations[index].name.to_owned()),
            destination_index: destination,
            consumers,
            example: None,
            share: None,
            basis: Basis::Proved,
            is_fault: false,
            is_of_virtual_topic: matches!(self.layout(), Layout::VirtualTopic { .. }),
            vendor: self.plan.map(|plan| Vendor::with_rules(plan.design.broker.matching)),
        }
    }

    /// The finding that a sample had no message for `check` to report.
    pub fn unproved(&self, check: Check, destination: Option<usize>, groups: &[usize]) -> Finding {
        let finding = self.finding(Issue::Unproved { check }, destination, groups);
        Finding { basis: Basis::Sampled, ..finding }
    }
}

/// A container that does not cache its consumer subscribes anew for each receive.
pub(super) fn stays_subscribed(consumer: &Consumer) -> bool {
    consumer.container.is_none_or(|container| container.cache == Cache::Consumer)
}
