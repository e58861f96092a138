//! Collects a design's destinations and subscriptions, within the limits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Destination, GroupKey, Reader};
use crate::scenario::{ConsumerGroup, Design, Kind, Limits, Matching, Part};
use crate::selector::Selector;
use crate::text::suggestion;
use crate::{Error, Result};

pub(super) struct Builder<'a> {
    pub design: &'a Design,
    pub limits: &'a Limits,
    pub destinations: Vec<Destination>,
    subscriptions: u64,
    /// The most sessions that the consumers open.
    sessions: u64,
}

impl<'a> Builder<'a> {
    pub fn new(design: &'a Design, limits: &'a Limits) -> Self {
        let mut sessions = 0;
        for consumer in &design.consumers {
            if !consumer.has_sessions_per_destination() {
                sessions += consumer.max_subscriptions() * consumer.groups.len() as u64;
            }
        }
        Self { design, limits, destinations: Vec::new(), subscriptions: 0, sessions }
    }

    /// Every group, in the order in which they subscribe.
    pub fn groups(&self) -> Vec<(GroupKey, &'a ConsumerGroup)> {
        let mut groups = Vec::new();
        for consumer in 0..self.design.consumers.len() {
            groups.extend(self.groups_of(consumer));
        }
        groups
    }

    pub fn groups_of(&self, consumer: usize) -> Vec<(GroupKey, &'a ConsumerGroup)> {
        let mut groups = Vec::new();
        for (index, group) in self.design.consumers[consumer].groups.iter().enumerate() {
            groups.push((GroupKey { consumer, group: index }, group));
        }
        groups
    }

    /// Adds a destination of the design's kind and settings.
    pub fn add(&mut self, name: String, rule: Option<String>) -> Result<&mut Destination> {
        let most = self.limits.destinations;
        if self.destinations.len() as u64 >= most {
            let cause = format!("it has more than {most} destinations");
            return Err(past_limit(&cause, "destinations"));
        }
        Ok(self.destinations.push_mut(Destination {
            name,
            kind: self.design.kind,
            settings: self.design.broker.destination,
            rule,
            virtual_queue: None,
            readers: Vec::new(),
        }))
    }

    /// Makes a group a reader of `destination`, with a `selector` unless it wants all that is there.
    pub fn subscribe(
        &mut self,
        destination: usize,
        GroupKey { consumer, group }: GroupKey,
        selector: Option<&Selector>,
    ) -> Result<()> {
        let settings = &self.design.consumers[consumer];
        if !settings.may_read(&self.destinations[destination].name) {
            return Ok(());
        }
        let added = settings.max_subscriptions().max(1);
        if settings.has_sessions_per_destination() {
            self.sessions = self.sessions.saturating_add(added);
            let most = self.limits.instances;
            if self.sessions > most {
                let cause = format!(
                    "it has more than {most} instances (`{}` has {added} for each destination that it reads)",
                    settings.name
                );
                return Err(past_limit(&cause, "instances"));
            }
        }
        self.subscriptions = self.subscriptions.saturating_add(added);
        let most = self.limits.subscriptions;
        if self.subscriptions > most {
            let cause = format!(
                "it has more than {most} subscriptions (instances times the destinations that each reads)"
            );
            return Err(past_limit(&cause, "subscriptions"));
        }
        let reader = Reader { consumer, group, selector: selector.cloned() };
        self.destinations[destination].readers.push(reader);
        Ok(())
    }

    /// Refuses an `on` that names no destination which its consumer reads.
    pub fn check_parts(&self) -> Result<()> {
        let mut reading = FxHashSet::default();
        for destination in &self.destinations {
            reading.extend(destination.readers.iter().map(|reader| reader.consumer));
        }
        for (index, consumer) in self.design.consumers.iter().enumerate() {
            if let Some(Part::On(name)) = &consumer.part
                && !reading.contains(&index)
            {
                let known = self.destinations.iter().map(|destination| destination.name.as_str());
                let cause = format!(
                    "`{}` has `on` for `{name}`, and reads no such destination",
                    consumer.table
                );
                return Err(Error::bad_input(cause).help(suggestion(name, known)));
            }
        }
        Ok(())
    }

    /// Results are keyed by name, so a name that is taken gets a number: `zip=7#2`.
    pub fn finish(mut self) -> Vec<Destination> {
        let mut uses = FxHashMap::<String, u32>::default();
        for destination in &mut self.destinations {
            let wanted = destination.name.clone();
            while uses.contains_key(&destination.name) {
                let number = uses.entry(wanted.clone()).or_default();
                *number += 1;
                destination.name = format!("{wanted}#{number}");
            }
            uses.insert(destination.name.clone(), 1);
            // The queues that IBM MQ makes for subscribers have no limit worth the name.
            if destination.kind == Kind::Topic && self.design.broker.matching == Matching::Scan {
                destination.settings.max_depth = None;
            }
        }
        self.destinations
    }
}

pub(super) fn past_limit(cause: &str, key: &str) -> Error {
    Error::bad_input(format!("{cause}, which passes `limits.{key}`"))
        .help(format!("if that is meant, raise `{key}` in the [limits] table"))
}
