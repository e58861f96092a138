//! Consumer instances: their subscriptions, the entries that those get, and what the listener does.

use std::ops::Range;

use smallvec::smallvec;

use super::Run;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::log::{SessionChange, Transfer};
use crate::metrics::Fate;
use crate::model::client::Outcome;
use crate::scenario::{Consumer, Kind, RedeliveryPolicy, Service};
use crate::traffic::workload::{GroupDraws, MessageDraws, Sampler, no_service_time, service_end};

pub(in crate::live) struct Instance<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub subscriptions: Vec<usize>,
    draws: GroupDraws,
    sampler: Option<Sampler>,
}

/// Joins one instance to one destination. On a topic, a container has one for each possible invoker.
pub(in crate::live) struct Subscription {
    pub instance: usize,
    pub destination: usize,
    /// An index into the destination's readers.
    pub reader: usize,
    pub is_durable: bool,
    /// It is durable, has been opened, and has not been removed since.
    pub needs_removal: bool,
    /// Whether a topic makes copies for it.
    pub gets_copies: bool,
    /// The entries that a topic made for it, unless it is durable. They are lost when it closes.
    copies: Vec<usize>,
}

impl Run<'_> {
    pub(super) fn add_instances(&mut self) {
        let plan = self.plan;
        for (consumer, settings) in plan.design.consumers.iter().enumerate() {
            for group in &settings.groups {
                for _ in 0..settings.count {
                    self.instances.push(Instance {
                        consumer,
                        settings,
                        subscriptions: Vec::new(),
                        draws: GroupDraws::new(plan.seed, &group.name),
                        sampler: match &settings.service {
                            Service::Drawn(distribution) => Some(Sampler::new(distribution)),
                            Service::From(_) => None,
                        },
                    });
                }
            }
        }
        for (index, destination) in plan.topology.destinations.iter().enumerate() {
            let mut by_reader = Vec::new();
            for reader in 0..destination.readers.len() {
                by_reader.push(self.add_subscriptions(index, reader));
            }
            self.by_reader.push(by_reader);
        }
    }

    /// Subscribes each instance of one of a destination's readers.
    fn add_subscriptions(&mut self, destination: usize, reader: usize) -> Vec<usize> {
        let plan = self.plan;
        let key = plan.topology.destinations[destination].readers[reader].key();
        let settings = &plan.design.consumers[key.consumer];
        let count = settings.count as usize;
        let first = self.instances_of(key.consumer).start + key.group * count;
        let per_instance = match settings.container {
            Some(container) if plan.kind(destination) == Kind::Topic => container.max,
            _ => 1,
        };
        let mut subscriptions = Vec::new();
        for instance in first..first + count {
            for _ in 0..per_instance {
                subscriptions.push(self.add_subscription(instance, destination, reader));
            }
        }
        subscriptions
    }

    fn add_subscription(&mut self, instance: usize, destination: usize, reader: usize) -> usize {
        let index = self.subscriptions.len();
        self.instances[instance].subscriptions.push(index);
        self.subscriptions.push(Subscription {
            instance,
            destination,
            reader,
            is_durable: self.instances[instance].settings.durable
                && self.plan.kind(destination) == Kind::Topic,
            needs_removal: false,
            gets_copies: false,
            copies: Vec::new(),
        });
        index
    }

    fn instances_of(&self, consumer: usize) -> Range<usize> {
        let start = self.instances.partition_point(|instance| instance.consumer < consumer);
        let end = self.instances.partition_point(|instance| instance.consumer <= consumer);
        start..end
    }

    /// Logs that an instance's sessions start or stop. A container reports its invokers itself.
    pub fn log_sessions(&mut self, instance: usize, at: SimTime, starts: bool) {
        let Instance { consumer, settings, subscriptions, .. } = &self.instances[instance];
        let count = match settings.container {
            Some(_) => 0,
            None if settings.has_sessions_per_destination() => subscriptions.len(),
            None => 1,
        };
        let change = SessionChange { at, consumer: *consumer, starts };
        self.log.sessions.extend(std::iter::repeat_n(change, count));
    }

    /// Logs the entries that the broker will make of a transfer.
    pub fn add_entries(&mut self, transfer: usize) {
        let Transfer { destination, message, .. } = self.log.transfers[transfer];
        let readers =
            self.plan.census.readers_wanting(destination, &self.log.messages[message].values);
        if self.plan.kind(destination) == Kind::Queue {
            let all = &self.plan.topology.destinations[destination].readers;
            let groups = readers.iter().map(|&nth| self.plan.roster.group_of(&all[nth as usize]));
            self.log.add_entry(transfer, None, groups.collect());
            return;
        }
        for reader in readers {
            for subscription in self.by_reader[destination][reader as usize].clone() {
                if self.subscriptions[subscription].gets_copies {
                    self.add_copy(transfer, subscription);
                }
            }
        }
    }

    fn add_copy(&mut self, transfer: usize, index: usize) -> usize {
        let subscription = &mut self.subscriptions[index];
        let readers = &self.plan.topology.destinations[subscription.destination].readers;
        let group = self.plan.roster.group_of(&readers[subscription.reader]);
        let entry = self.log.add_entry(transfer, Some(index), smallvec![group]);
        if !subscription.is_durable {
            subscription.copies.push(entry);
        }
        entry
    }

    /// The entry that the broker has delivered, perhaps to a consumer's `subscription`.
    pub fn delivered(
        &mut self,
        transfer: usize,
        subscription: Option<usize>,
        at: SimTime,
    ) -> Option<usize> {
        self.log.accept_as_delivered(transfer, at);
        if let Some(entry) = self.log.find(transfer, None) {
            return Some(entry);
        }
        match self.log.find(transfer, subscription) {
            Some(copy) => Some(copy),
            // A subscription can get a copy before it is confirmed.
            None => Some(self.add_copy(transfer, subscription?)),
        }
    }

    /// Counts a delivery that the scenario's selector would not have allowed.
    pub fn check_selector(&mut self, subscription: usize, entry: usize) {
        let Subscription { destination, reader, .. } = self.subscriptions[subscription];
        let wanting =
            self.plan.census.readers_wanting(destination, &self.log.message_of(entry).values);
        self.log.misdelivered += u64::from(!wanting.contains(&(reader as u32)));
    }

    /// The broker takes back what is unacknowledged. A topic drops it, unless the subscription is durable.
    pub fn unsubscribed(&mut self, index: usize, at: SimTime) {
        let subscription = &mut self.subscriptions[index];
        subscription.gets_copies &= subscription.is_durable;
        let settings = &self.plan.topology.destinations[subscription.destination].settings;
        for id in std::mem::take(&mut subscription.copies) {
            let may_have_vanished =
                settings.pending_limit.is_some() || self.log.transfer_of(id).expires <= at;
            let entry = &mut self.log.entries[id];
            if entry.released.is_none() && (entry.is_held || !may_have_vanished) {
                entry.released = Some(at);
                self.log.conclude(id, at, Fate::Dropped);
            }
        }
    }

    /// When and how the listener of `instance` ends, if it gets `entry` at `at`.
    pub fn attempt(
        &self,
        instance: usize,
        entry: usize,
        redeliveries: u32,
        at: SimTime,
    ) -> Result<(SimTime, Outcome)> {
        let plan = self.plan;
        let message = self.log.message_of(entry);
        let Instance { consumer, settings, sampler, .. } = &self.instances[instance];
        let producer = &plan.design.producers[message.producer].name;
        let draws = self.draws(instance, entry);
        let service = match &settings.service {
            Service::From(property) => {
                plan.carried_time(property, &message.values).ok_or_else(|| {
                    no_service_time(&settings.name, property, producer, message.number)
                })?
            }
            Service::Drawn(_) => {
                sampler.as_ref().map_or(Span::ZERO, |sampler| draws.service_time(sampler))
            }
        };
        let resource = plan.design.resource_of(settings).map(|index| &plan.design.resources[index]);
        let until = service_end(settings, resource, at, service);
        let fails = draws.fails(redeliveries, settings.failure_rate)
            || settings.is_failing(until)
            || plan.poisons[*consumer]
                .as_ref()
                .is_some_and(|poison| poison.matches(&message.values));
        Ok((until, if fails { Outcome::Failed } else { Outcome::Succeeded }))
    }

    pub(super) fn draws(&self, instance: usize, entry: usize) -> MessageDraws {
        self.instances[instance].draws.of(self.log.message_of(entry).chain.key)
    }

    pub fn redelivery_policy(&self, instance: usize, entry: usize) -> RedeliveryPolicy {
        let destination = &self.plan.topology.destinations[self.log.transfer_of(entry).destination];
        self.instances[instance].settings.redelivery_policy(&destination.settings)
    }
}
