//! The end of a run: accounts for every message that is still somewhere, and for the broker's work.

use super::consumers::Consumers;
use super::server::Server;
use super::shared::Shared;
use crate::engine::{SimTime, Span};
use crate::metrics::{BrokerResult, Leftover};
use crate::model::broker::Stage;
use crate::model::broker::ids::{ConnectionId, DestinationId};
use crate::scenario::Expired;

/// The messages that are blocked, uncommitted or with the scheduler.
pub(super) fn record_unentered(server: &Server, cx: &mut Shared<'_>) {
    for id in (0..server.producer_links.len()).map(ConnectionId::from) {
        server.record_blocked_time(id, cx);
    }
    for link in &server.producer_links {
        let mut last = None;
        for id in link.unentered() {
            let (message, match_set) = cx.broker.messages.with_match_set(id);
            let number = Some(message.number);
            if std::mem::replace(&mut last, number) != number && link.entered != number {
                cx.recorder.unsent(message.sent(), match_set.group_indices());
                cx.record_chain_cut(id, None);
            }
        }
    }
    cx.recorder.counts.scheduled = server.delays.scheduled().count() as f64;
}

pub(super) fn record_remaining(server: &Server, cx: &mut Shared<'_>) {
    for id in (0..cx.broker.destinations.len()).map(DestinationId::from) {
        cx.recorder.spooled(cx.plan.reported_as(id), cx.broker.memory.spooled(id));
    }
    if cx.projection.is_some() {
        let is_unfinished = |stage| !matches!(stage, Stage::Unsent | Stage::Concluded);
        let unfinished =
            cx.broker.messages.iter().filter(|(_, message)| is_unfinished(message.stage));
        let ids = Vec::from_iter(unfinished.map(|(id, _)| id).chain(server.delays.scheduled()));
        ids.into_iter().for_each(|id| cx.record_chain_cut(id, None));
    }
    let messages = &cx.broker.messages;
    for (id, message) in messages.iter() {
        let match_set = messages.match_set(id);
        if message.stage == Stage::Unsent {
            cx.waits.unentered(message.producer(), message.sent, match_set, cx.time.now);
            continue;
        }
        let destination = cx.plan.reported_as(match_set.destination);
        if message.stage == Stage::Concluded {
            cx.recorder.unacknowledged(destination);
            continue;
        }
        if matches!(message.stage, Stage::Waiting | Stage::Delayed) {
            cx.waits.remaining(message.sent, &match_set.consumers);
        } else if let [sole] = match_set.consumers[..] {
            cx.waits.remaining(message.sent, &[sole]);
        }
        let zombie = match_set.filters.is_empty();
        let left = Leftover {
            sent: message.sent,
            expires: message.expires,
            cohort: message.cohort,
            producer: (!message.is_reply).then(|| message.producer().index()),
            destination,
            consumers: &match_set.consumers,
            in_flight: message.stage == Stage::InFlight,
            zombie,
        };
        cx.recorder.remaining(left, match_set.group_indices());
        if zombie {
            let is_kept = cx.plan.settings(match_set.destination).expired == Expired::DeadLetter;
            let lasts = cx.plan.is_lasting_dead_letter(match_set.destination, message.persistent);
            if is_kept && lasts && message.expires != SimTime::NEVER {
                // It can only expire, and so is a dead letter to come.
                cx.recorder.dead_letter_stored(message.sent, message.bytes);
            }
            let (oldest, life) =
                cx.evidence.zombies.entry(destination).or_insert((message.sent, Span::ZERO));
            let ttl = if message.expires == SimTime::NEVER {
                Span::FOREVER
            } else {
                message.expires - message.sent
            };
            (*oldest, *life) = (message.sent.min(*oldest), ttl.max(*life));
        }
    }
}

/// A message that several want, and that a session has, is its consumer's alone.
pub(super) fn record_contested(consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
    for instance in &consumers.instances {
        for id in instance.session.messages().map(|it| it.message) {
            let (message, match_set) = cx.broker.messages.with_match_set(id);
            if message.stage != Stage::Concluded && match_set.consumers.len() > 1 {
                cx.waits
                    .remaining(message.sent, &[consumers.groups[instance.group].consumer as u32]);
            }
        }
    }
}

pub(super) fn record_occupancy(consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
    for instance in &consumers.instances {
        cx.recorder.occupied(consumers.groups[instance.group].consumer, instance.occupancy.total);
    }
}

pub(super) fn broker_result(
    peak_threads: u64,
    consumers: &Consumers<'_>,
    server: &Server,
    cx: &Shared<'_>,
) -> BrokerResult {
    let broker = &cx.broker;
    let processor = &cx.processor;
    let scheduler = &server.scheduler;
    // A busy worker puts these passes off, but makes them in the end.
    let queues = broker.destinations.iter().filter_map(|destination| destination.queue());
    let unpaid = queues.map(|queue| {
        queue.passes_owed().saturating_mul(queue.evaluations_per_idle_pass(broker.model))
    });
    let threads = scheduler.threads_allowed(peak_threads) as f64;
    let busy = processor.total();
    let requesters = server.session_links.len() - consumers.instances.len();
    let producers = cx.plan.design.producers.iter();
    let own_connections =
        producers.filter(|it| it.after().is_none_or(|after| !after.in_transaction));
    let of_producers: usize = own_connections.map(|producer| producer.connections as usize).sum();
    BrokerResult {
        destinations: broker.destinations.len() as f64,
        threads,
        threads_needed: peak_threads as f64,
        thread_memory_bytes: threads * cx.settings.thread_memory as f64,
        connections: (of_producers + requesters) as f64 + consumers.connections as f64,
        // The recorder adds them up.
        instances: 0.0,
        subscriptions: broker.peak_subscriptions as f64,
        dispatches: processor.dispatches as f64,
        cpu_utilization: scheduler.utilization(busy, cx.plan.duration - cx.plan.warmup),
        cpu_us_per_message: busy.as_nanos() as f64 / 1e3 / processor.received.max(1) as f64,
        cpu_ms: processor.by_cause(),
        selector_evaluations: unpaid.fold(processor.evaluations, u64::saturating_add) as f64,
        context_switches: scheduler.switches() as f64,
        peak_memory_bytes: broker.memory.peak() as f64,
        store_bytes: broker.memory.stored() as f64,
        dead_letter_depth: broker.memory.dead_letter_depth() as f64,
    }
}
