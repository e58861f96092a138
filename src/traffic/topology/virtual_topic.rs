//! ActiveMQ Classic's virtual topic, which copies its messages to a queue for each consumer.
//!
//! It is a layout of its own, and it does the work of a shared subscription, which Classic lacks.

use super::builder::Builder;
use super::{Destination, Reader};
use crate::Result;
use crate::engine::SimTime;
use crate::scenario::{Consumer, Kind};
use crate::selector::reason::{Bounded, Reasoner, Set};
use crate::selector::{Schema, Selector, SelectorIndex, Value};

/// What makes a queue that of a virtual topic. It has one reader, and exists once that has connected.
#[derive(Clone, Debug)]
pub(crate) struct VirtualQueue {
    /// Its topic among the design's destinations, unless that is the design's layout.
    pub topic: Option<usize>,
    pub copying: Copying,
}

/// Which messages a virtual topic copies to a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Copying {
    All,
    /// Those that a connected consumer selects: `selectorAware`.
    SelectedNow,
    /// Those that a consumer selects, connected or not: `selectorAware` with the selector cache.
    Selected,
}

impl VirtualQueue {
    /// Whether it gets copies at `time`, if its `consumer` keeps to its timetable.
    pub fn receives_at(&self, consumer: &Consumer, time: SimTime) -> bool {
        if self.copying == Copying::SelectedNow {
            consumer.is_open_at(time)
        } else {
            consumer.has_opened_by(time)
        }
    }
}

/// Gives each group a queue, and returns the rule of each.
pub(super) fn lay_out(
    builder: &mut Builder,
    selector_aware: bool,
) -> Result<Vec<Option<Selector>>> {
    let copying = if selector_aware { Copying::SelectedNow } else { Copying::All };
    let mut rules = Vec::new();
    for (key, group) in builder.groups() {
        let rule = if selector_aware { group.selector.clone() } else { None };
        let queue = builder.add(group.name.clone(), rule.as_ref().map(Selector::to_string))?;
        queue.virtual_queue = Some(VirtualQueue { topic: None, copying });
        builder.subscribe(rules.len(), key, group.selector.as_ref())?;
        rules.push(rule);
    }
    Ok(rules)
}

/// How a topic's messages reach the queues that stand in for its shared subscriptions.
#[derive(Debug)]
pub(super) struct Forwarding {
    /// The selectors of all that subscribe to the topic in the scenario.
    selectors: SelectorIndex,
    /// For each of those its queue, unless it reads the topic itself.
    queues: Vec<Option<u32>>,
}

/// Moves each shared subscription to a queue of its own. Returns the forwarding of each destination
/// that there was, or nothing if no subscription had to move.
pub(super) fn replace_shared_subscriptions(
    builder: &mut Builder,
    schema: &Schema,
) -> Result<Vec<Option<Forwarding>>> {
    let design = builder.design;
    if !(0..design.consumers.len()).any(|index| design.shares_by_virtual_topic(index)) {
        return Ok(Vec::new());
    }
    let count = builder.destinations.len();
    let mut forwardings = Vec::new();
    for index in 0..count {
        let is_shared = |reader: &Reader| design.consumers[reader.consumer].shared;
        let destination = &builder.destinations[index];
        let is_virtual =
            destination.kind == Kind::Topic && destination.readers.iter().any(is_shared);
        let forwarding = is_virtual.then(|| make_virtual(builder, index, count == 1, schema));
        forwardings.push(forwarding.transpose()?);
    }
    Ok(forwardings)
}

fn make_virtual(
    builder: &mut Builder,
    index: usize,
    is_sole_topic: bool,
    schema: &Schema,
) -> Result<Forwarding> {
    let consumers = &builder.design.consumers;
    let readers = std::mem::take(&mut builder.destinations[index].readers);
    let Destination { name: ref topic, settings, .. } = builder.destinations[index];
    let topic = topic.clone();
    let selectors =
        SelectorIndex::new(readers.iter().map(|reader| reader.selector.as_ref()), schema);
    let selects = |reader: &Reader| consumers[reader.consumer].shared && reader.selector.is_some();
    let copying = if readers.iter().any(selects) { Copying::Selected } else { Copying::All };

    let mut queues = Vec::new();
    for reader in readers {
        let consumer = &consumers[reader.consumer];
        if !consumer.shared {
            builder.destinations[index].readers.push(reader);
            queues.push(None);
            continue;
        }
        queues.push(Some(builder.destinations.len() as u32));
        let group = &consumer.groups[reader.group].name;
        let name = if is_sole_topic { group.clone() } else { format!("{group}@{topic}") };
        let queue = builder.add(name, reader.selector.as_ref().map(Selector::to_string))?;
        (queue.kind, queue.settings) = (Kind::Queue, settings);
        queue.virtual_queue = Some(VirtualQueue { topic: Some(index), copying });
        queue.readers.push(reader);
    }
    Ok(Forwarding { selectors, queues })
}

/// Adds to `routes` the queues that their topics copy a message to. A topic that passes it on, and
/// has no subscriber of its own for it, leaves `routes`.
pub(super) fn forward(forwardings: &[Option<Forwarding>], row: &[Value], routes: &mut Vec<u32>) {
    let mut wanting = Vec::new();
    let mut queues = Vec::new();
    routes.retain(|&route| {
        let Some(forwarding) = &forwardings[route as usize] else { return true };
        forwarding.selectors.matching(row, &mut wanting);
        let before = queues.len();
        queues.extend(wanting.iter().filter_map(|&reader| forwarding.queues[reader as usize]));
        wanting.is_empty() || queues.len() - before < wanting.len()
    });
    routes.append(&mut queues);
}

/// Adds to the messages `entering` each destination those that enter the queues of the virtual topics.
pub(super) fn add_entering(
    forwardings: &[Option<Forwarding>],
    destinations: &[Destination],
    entering: &mut Vec<Set>,
    reasoner: &mut Reasoner,
) -> Bounded<()> {
    for (topic, forwarding) in forwardings.iter().enumerate() {
        for &queue in forwarding.iter().flat_map(|it| it.queues.iter().flatten()) {
            let selected =
                reasoner.selected(destinations[queue as usize].readers[0].selector.as_ref());
            entering.push(reasoner.sets.and(entering[topic], selected)?);
        }
    }
    Ok(())
}
