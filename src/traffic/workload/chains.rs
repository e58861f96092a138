//! Who sends after whom: the producers that each consumer drives, and the consumers that they feed.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::scenario::{Design, Generator, Layout, Producer, Source, Trigger, Values};
use crate::selector::reason::{Reasoner, Set};
use crate::selector::{Compiled, Name, Schema, Selector, Value};

/// The budget for proving that a consumer gets nothing of a producer. Once it is spent, any may.
const REASONING_WORK: usize = 500_000;

/// Producers and consumers are named by their index in the design.
#[derive(Debug, Default)]
pub(crate) struct Chains {
    /// For each consumer, the producers that have it for their `after`.
    senders: Vec<Vec<usize>>,
    /// For each producer, its `when`.
    conditions: Vec<Option<Compiled>>,
    /// For each producer, the consumers that are not proved to get none of its messages.
    feeds: Vec<Vec<usize>>,
}

/// The retries by hand that one chain has had, for each producer that has sent any.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Retries(SmallVec<[(u16, u32); 1]>);

impl Retries {
    fn by(&self, producer: usize) -> u32 {
        self.0.iter().find(|(by, _)| usize::from(*by) == producer).map_or(0, |&(_, count)| count)
    }

    /// Those of a message that `producer` sends next in the chain.
    pub fn after(&self, producer: usize, design: &Design) -> Self {
        let mut retries = self.clone();
        if design.producers[producer].after().is_some_and(|after| after.at_most.is_some()) {
            retries.0.retain(|(by, _)| usize::from(*by) != producer);
            retries.0.push((producer as u16, self.by(producer) + 1));
        }
        retries
    }
}

impl Chains {
    pub(super) fn new(design: &Design, schema: &Schema) -> Self {
        if !design.has_chains() {
            return Self::default();
        }
        let mut reasoner = Reasoner::new([], REASONING_WORK);
        let mut chains = Self::default();
        chains.senders.extend(design.consumers.iter().map(|consumer| design.senders_of(consumer)));
        for producer in &design.producers {
            let when = producer.after().and_then(|after| after.when.as_ref());
            chains.conditions.push(when.map(|when| when.compile(schema)));
            let sent = reasoner.selected(what_is_certain(producer, design).as_ref());
            let consumers = 0..design.consumers.len();
            let fed = consumers.filter(|&consumer| may_get(design, consumer, sent, &mut reasoner));
            chains.feeds.push(fed.collect());
        }
        chains
    }

    pub fn senders(&self, consumer: usize) -> &[usize] {
        self.senders.get(consumer).map_or(&[], Vec::as_slice)
    }

    pub fn fed_by(&self, producer: usize) -> &[usize] {
        self.feeds.get(producer).map_or(&[], Vec::as_slice)
    }

    /// Whether `producer` sends for a message in hand whose service ends so, its `share` aside.
    pub fn is_triggered(
        &self,
        design: &Design,
        producer: usize,
        ending: Trigger,
        (row, retries): (&[Value], &Retries),
    ) -> bool {
        let Some(after) = design.producers[producer].after() else { return false };
        after.on == ending
            && after.at_most.is_none_or(|most| retries.by(producer) < most)
            && self.conditions[producer].as_ref().is_none_or(|when| when.matches(row))
    }

    /// The consumers that drive `producer`.
    pub fn drivers(&self, producer: usize) -> impl Iterator<Item = usize> {
        (0..self.senders.len()).filter(move |&consumer| self.senders[consumer].contains(&producer))
    }

    /// The producers that may feed `consumer`.
    pub fn feeders(&self, consumer: usize) -> impl Iterator<Item = usize> {
        (0..self.feeds.len()).filter(move |&producer| self.feeds[producer].contains(&consumer))
    }

    /// The consumers that a message may have passed before `consumer`. In a loop that is one of them.
    pub fn stages_before(&self, consumer: usize) -> BTreeSet<usize> {
        let mut stages = BTreeSet::new();
        let mut unvisited = vec![consumer];
        while let Some(later) = unvisited.pop() {
            for producer in self.feeders(later) {
                unvisited.extend(self.drivers(producer).filter(|&stage| stages.insert(stage)));
            }
        }
        stages
    }

    pub fn has_loop(&self) -> bool {
        let mut sending = (0..self.senders.len()).filter(|&it| !self.senders[it].is_empty());
        sending.any(|consumer| self.stages_before(consumer).contains(&consumer))
    }
}

/// A selector that all messages of `producer` match: its constants, and the properties that it lacks.
fn what_is_certain(producer: &Producer, design: &Design) -> Option<Selector> {
    let all_names = design.producers.iter().flat_map(|producer| producer.properties.keys());
    let sets_only_its_own =
        matches!(producer.source, Source::Schedule(_) | Source::ClosedLoop { .. });
    let mut terms = Vec::new();
    for name in IndexSet::<_>::from_iter(all_names) {
        match producer.properties.get(name) {
            _ if name.starts_with("JMS") => {}
            Some(Generator { values: Values::Constant(value), missing: 0.0 }) => {
                terms.push(format!("{} = {value}", Name(name)));
            }
            None if sets_only_its_own => terms.push(format!("{} IS NULL", Name(name))),
            _ => {}
        }
    }
    Selector::parse(&terms.join(" AND "), design.broker.dialect).ok()
}

fn may_get(design: &Design, consumer: usize, sent: Set, reasoner: &mut Reasoner) -> bool {
    let mut rules = vec![None];
    if let Layout::Listed(listed) = &design.layout {
        let read = listed.iter().filter(|destination| destination.consumers.contains(&consumer));
        rules = read.map(|destination| destination.accepts.as_ref()).collect();
    }
    for rule in rules {
        let accepted = reasoner.selected(rule);
        for group in &design.consumers[consumer].groups {
            let wanted = reasoner.selected(group.selector.as_ref());
            let sets = &mut reasoner.sets;
            let got = sets.and(sent, accepted).and_then(|entering| sets.and(entering, wanted));
            if got != Ok(Set::NONE) {
                return true;
            }
        }
    }
    false
}
