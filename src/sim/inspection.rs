//! Looks the broker over at the end of each bucket, for the evidence behind diagnoses.

use std::collections::{BTreeMap, BTreeSet};

use super::consumers::Consumers;
use super::evidence::{Bottleneck, Flow, Hogging, Sightings, Spell, Starvation};
use super::producers::Producers;
use super::server::Server;
use super::shared::Shared;
use crate::broker::ids::{DestinationId, FilterId};
use crate::broker::{Broker, MatchSet, Queue, Role};
use crate::engine::{SimTime, Span};
use crate::metrics::BUCKETS;

/// The share of a bucket that a thread, or all cores, must be busy for to count as saturated.
const SATURATED: f64 = 0.95;
/// A producer this far behind, with nothing blocking it, cannot send fast enough.
const FAR_BEHIND: Span = Span::from_millis(100);
/// Chance alone leaves a few messages in one buffer while another instance idles.
const LEAST_HOGGED: usize = 10;
/// How many of a window's messages are looked at to say whose they are.
const WINDOW_SAMPLE: usize = 4096;

#[derive(Default)]
pub(super) struct Inspector {
    pub peak_threads: u64,
    /// For each consumer group: when an instance was last seen idle, and the counts at that time.
    last_idle: Vec<(SimTime, Flow)>,
}

impl Inspector {
    /// The starting backlog is no sign of overload.
    pub fn begin(&mut self, consumers: &Consumers<'_>, cx: &Shared<'_>) {
        let last_idle = flows(consumers, cx).into_iter().map(|flow| (SimTime::START, flow));
        self.last_idle = last_idle.collect();
    }

    pub fn end_bucket(
        &mut self,
        producers: &Producers<'_>,
        consumers: &Consumers<'_>,
        server: &mut Server,
        cx: &mut Shared<'_>,
    ) {
        let length = cx.plan.duration.scaled(1.0 / f64::from(BUCKETS));
        let start = SimTime::START + (cx.time.now.since_start() - length);
        look_for_starvation(consumers, cx);
        look_for_hogging(start, consumers, cx);
        self.look_for_overload(consumers, cx);
        for instance in consumers.instances.iter().filter(|it| !it.session.is_busy()) {
            cx.evidence.loads[instance.group].awaiting_batch +=
                instance.session.open_batch() as u64;
        }
        for bottleneck in bottlenecks(length, producers, consumers, server, cx) {
            cx.evidence.saturation.entry(bottleneck).or_insert(Sightings::starting(start)).add();
        }

        let scheduler = &mut server.scheduler;
        let needed = scheduler.take_threads_needed(cx.broker.destinations.len());
        self.peak_threads = self.peak_threads.max(needed);
        let utilization = scheduler.utilization(cx.processor.end_bucket(), length);
        cx.recorder.end_bucket(cx.time.now, utilization, scheduler.threads_allowed(needed));
    }

    fn look_for_overload(&mut self, consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
        for (index, flow) in flows(consumers, cx).into_iter().enumerate() {
            let (since, before) = self.last_idle[index];
            let shortfall = flow.unserved.saturating_sub(before.unserved);
            let instances = &consumers.instances[consumers.groups[index].sessions.clone()];
            let worst = &mut cx.evidence.loads[index].worst_spell;
            // An invoker that its container has not started is no sign of spare time.
            let mut running = instances
                .iter()
                .filter(|it| it.session.is_open() || it.invoker.is_none_or(|(_, nth)| nth == 0));
            if shortfall == 0 || running.any(|instance| !instance.session.is_busy()) {
                self.last_idle[index] = (cx.time.now, flow);
            } else if shortfall > worst.map_or(0, |worst| worst.shortfall) {
                let finished = flow.finished - before.finished;
                *worst = Some(Spell { since, until: cx.time.now, finished, shortfall });
            }
        }
    }
}

/// One for each consumer group.
fn flows(consumers: &Consumers<'_>, cx: &Shared<'_>) -> Vec<Flow> {
    let groups = consumers.groups.iter().zip(&cx.lost);
    let mut flows: Vec<_> =
        groups.map(|(group, &lost)| Flow { unserved: lost, finished: group.finished }).collect();
    for match_set in cx.broker.messages.match_sets.iter().filter(|it| it.unfinished > 0) {
        for &group in &match_set.groups {
            flows[group].unserved += u64::from(match_set.unfinished);
        }
    }
    flows
}

fn look_for_starvation(consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
    let broker = &cx.broker;
    let mut waiting = BTreeMap::<(DestinationId, usize), u64>::new();
    for match_set in broker.messages.match_sets.iter().filter(|it| it.in_backlog > 0) {
        let idle = match_set
            .filters
            .iter()
            .filter_map(|&filter| idle_consumer(match_set, filter, consumers, cx));
        for consumer in idle.collect::<BTreeSet<_>>() {
            *waiting.entry((match_set.destination, consumer)).or_default() +=
                u64::from(match_set.in_backlog);
        }
    }
    for ((id, consumer), waiting) in waiting {
        let Some(queue) = broker.destinations[id].queue() else { continue };
        if !queue.is_blocked(&broker.messages, &broker.memory) {
            continue;
        }
        let key = (cx.plan.reported_as(id), consumer);
        let earlier = cx.evidence.starvation.remove(&key);
        let mut seen = earlier
            .as_ref()
            .map_or(Sightings::starting(queue.blocked_since()), |earlier| earlier.seen);
        seen.add();
        let starvation = match earlier {
            Some(earlier) if earlier.waiting >= waiting => Starvation { seen, ..earlier },
            _ => Starvation {
                seen,
                waiting,
                window: queue.window_len() as u64,
                occupants: occupants(queue, broker),
            },
        };
        cx.evidence.starvation.insert(key, starvation);
    }
}

/// The consumer behind `filter`, if one of its instances could start on a message now. A requester
/// always could, and counts as the consumer after the last.
fn idle_consumer(
    match_set: &MatchSet,
    filter: FilterId,
    consumers: &Consumers<'_>,
    cx: &Shared<'_>,
) -> Option<usize> {
    let destination = &cx.broker.destinations[match_set.destination];
    destination.channel.subscriptions().ready(filter).find_map(|subscription| {
        let Some(instance) = consumers.instances.get(destination.session_of(subscription).index())
        else {
            return Some(cx.plan.design.consumers.len());
        };
        let is_idle = instance.session.is_open() && !instance.session.is_busy();
        is_idle.then(|| consumers.groups[instance.group].consumer)
    })
}

/// Whose messages fill a window.
fn occupants(queue: &Queue, broker: &Broker) -> BTreeMap<Option<usize>, u64> {
    let mut occupants = BTreeMap::new();
    for message in queue.window_messages().take(WINDOW_SAMPLE) {
        let consumer = broker.messages.match_set(message).consumers.first();
        *occupants.entry(consumer.map(|&consumer| consumer as usize)).or_default() += 1;
    }
    occupants
}

fn look_for_hogging(start: SimTime, consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
    let (messages, mut fullest) = (&cx.broker.messages, BTreeMap::<_, (u64, usize)>::new());
    for instance in &consumers.instances {
        let Some((held @ LEAST_HOGGED.., last)) = instance.session.buffered() else { continue };
        let match_set = messages.match_set(last.message);
        let destination = &cx.broker.destinations[match_set.destination];
        let could_take_it = match destination.queue() {
            None => &[destination.channel.subscriptions().filter(last.subscription)][..],
            Some(_) if messages.extras(last.message).is_some_and(|it| it.group.is_some()) => &[],
            Some(_) => &match_set.filters,
        };
        if let Some(idle) =
            could_take_it.iter().find_map(|&filter| idle_consumer(match_set, filter, consumers, cx))
        {
            let key = (
                cx.plan.reported_as(match_set.destination),
                consumers.groups[instance.group].consumer,
            );
            let most = fullest.entry(key).or_default();
            *most = (held as u64, idle).max(*most);
        }
    }
    for (key, (held, idle_consumer)) in fullest {
        let first = Hogging { seen: Sightings::starting(start), most_held: 0, idle_consumer };
        let hogging = cx.evidence.hogging.entry(key).or_insert(first);
        hogging.seen.add();
        hogging.most_held = hogging.most_held.max(held);
    }
}

/// Passes that find nothing fill spare time, and are no sign of saturation.
fn bottlenecks(
    length: Span,
    producers: &Producers<'_>,
    consumers: &Consumers<'_>,
    server: &Server,
    cx: &Shared<'_>,
) -> BTreeSet<Bottleneck> {
    let (processor, mut found) = (&cx.processor, BTreeSet::new());
    let needed = processor.bucket_busy - processor.bucket_idle_passes;
    if server.scheduler.utilization(needed, length) >= SATURATED {
        found.insert(Bottleneck::Cores);
    }
    for (thread, &work) in processor.bucket_work.iter().enumerate() {
        if !work.is_zero() && work >= length.scaled(SATURATED) {
            found.extend(match server.scheduler.role(thread.into()) {
                Role::Receiver(id) => {
                    Some(Bottleneck::Producer(server.producer_links[id].producer.index()))
                }
                Role::Worker(id) => Some(Bottleneck::Worker(cx.plan.reported_as(id))),
                Role::Sender(id) | Role::AckReader(id) => (consumers.instances.get(id.index()))
                    .map(|instance| {
                        Bottleneck::Consumer(consumers.groups[instance.group].consumer)
                    }),
            });
        }
    }
    for link in server.producer_links.iter().filter(|link| link.is_synchronous()) {
        if producers
            .waiting_since(link.producer)
            .is_some_and(|since| cx.time.now - since > FAR_BEHIND)
        {
            found.insert(Bottleneck::Disk(link.producer.index()));
        }
    }
    found
}
