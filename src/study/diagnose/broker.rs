//! Problems of the broker itself: processor time, memory, the store and threads.

use std::collections::BTreeSet;

use super::observed::{Detect, LEAST_SHARE, Observed, is_uncached};
use crate::engine::{SimTime, Span};
use crate::metrics::CpuByCause;
use crate::scenario::Ack;
use crate::scenario::{Design, FanOutWrites, Producer, Routing};
use crate::sim::{Bottleneck, Shortage, Stall};

pub(crate) struct BrokerSaturated {
    pub resource: Resource,
    pub share_of_run: f64,
    pub cpu_utilization: f64,
    pub cpu_ms: CpuByCause,
    /// A container that subscribes anew for each receive.
    pub uncached: Option<String>,
}

/// The part of the broker that had no time to spare.
pub(crate) enum Resource {
    Cores(u32),
    Worker { destination: String },
    Receiver { producer: String },
    Sends(WaitingSends),
    AckReader { consumer: String, is_container: bool },
}

/// A producer that waits for each send, or for each commit.
pub(crate) struct WaitingSends {
    pub producer: String,
    /// Zero where it waits for no write.
    pub write: Span,
    pub round_trip: Span,
    pub is_transacted: bool,
    /// A request cannot be sent in a transaction.
    pub makes_requests: bool,
    /// Who makes the copies of a fan-out, if each is waited for in turn.
    pub serial_copies: Option<Routing>,
}

impl WaitingSends {
    fn new(design: &Design, producer: &Producer) -> Self {
        let (broker, is_transacted) = (&design.broker, producer.batch.is_some());
        let writes = producer.persistent || is_transacted || !broker.sends_wait;
        let is_serial = match design.routing {
            Routing::Producer => true,
            Routing::Broker => writes && broker.fan_out_writes == FanOutWrites::Each,
        };
        Self {
            producer: producer.name.clone(),
            write: if writes { broker.disk_write } else { Span::ZERO },
            round_trip: broker.network_delay * 2,
            is_transacted,
            makes_requests: producer.reply.is_some(),
            serial_copies: (design.fan_out && is_serial && !is_transacted)
                .then_some(design.routing),
        }
    }
}

impl Detect for BrokerSaturated {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let (design, broker) = (observed.plan.design, &observed.result.broker);
        let bottlenecks = observed.typical(|evidence| {
            let lasting =
                evidence.saturation.iter().filter(|(_, seen)| seen.share_of_run() >= LEAST_SHARE);
            lasting.map(|(&bottleneck, seen)| (bottleneck, seen.since, seen.share_of_run()))
        });
        let waits_for_disk =
            |producer| bottlenecks.iter().any(|&(other, ..)| other == Bottleneck::Disk(producer));
        let producer = |index: usize| design.producers[index].name.clone();
        let saturated = |&(bottleneck, since, share_of_run): &(Bottleneck, SimTime, f64)| {
            let resource = match bottleneck {
                Bottleneck::Cores => Resource::Cores(design.broker.cores),
                Bottleneck::Worker(index) => {
                    Resource::Worker { destination: observed.destination_name(index) }
                }
                // A connection that is busy waiting for the disk is reported once, as the disk.
                Bottleneck::Producer(index) if waits_for_disk(index) => return None,
                Bottleneck::Producer(index) => Resource::Receiver { producer: producer(index) },
                Bottleneck::Disk(index) => {
                    Resource::Sends(WaitingSends::new(design, &design.producers[index]))
                }
                Bottleneck::Consumer(index) => Resource::AckReader {
                    consumer: observed.consumer(index).name.clone(),
                    is_container: observed.consumer(index).container.is_some(),
                },
            };
            let (cpu_utilization, cpu_ms) = (broker.cpu_utilization, broker.cpu_ms.clone());
            let uncached =
                design.consumers.iter().find(|it| is_uncached(it)).map(|it| it.name.clone());
            Some((since, Self { resource, share_of_run, cpu_utilization, cpu_ms, uncached }))
        };
        bottlenecks.iter().filter_map(saturated).collect()
    }
}

pub(crate) struct ProducerBlocked {
    pub producer: String,
    pub blocked_ms: f64,
    pub unsent: f64,
    pub limit: LimitReached,
}

/// The limit that blocked or refused a send.
pub(crate) struct LimitReached {
    pub destination: String,
    pub shortage: Shortage,
    /// Whether the destination has a `max_depth` other than the broker's.
    pub has_own_depth: bool,
    /// Its readers that are mostly idle yet keep messages unacknowledged, and the key that says how many.
    pub unacknowledged_by: Vec<(String, &'static str)>,
    /// The destinations that held the most, with their bytes. `None` is the dead-letter queue.
    pub holders: Vec<(Option<String>, u64)>,
}

impl LimitReached {
    pub(super) fn new(observed: &Observed<'_>, stall: &Stall) -> Self {
        let name = |index| observed.destination_name(index);
        let listed = observed.plan.topology.destinations.get(stall.destination);
        let usual_depth = observed.plan.design.broker.destination.max_depth;
        let readers = listed.into_iter().flat_map(|it| &it.readers).map(|it| it.consumer);
        let idle = BTreeSet::from_iter(
            readers.filter(|&it| observed.result.consumers[it].utilization < 0.5),
        );
        let unacknowledged_by =
            idle.into_iter().map(|it| observed.consumer(it)).filter_map(|it| match it.ack {
                Ack::Optimized => Some((it.name.clone(), "prefetch")),
                _ => (it.batch > 1).then(|| (it.name.clone(), "batch")),
            });
        Self {
            unacknowledged_by: unacknowledged_by.collect(),
            has_own_depth: listed.is_some_and(|it| it.settings.max_depth != usual_depth),
            destination: name(stall.destination),
            shortage: stall.shortage,
            holders: stall.holders.iter().map(|&(it, bytes)| (it.map(name), bytes)).collect(),
        }
    }
}

impl Detect for ProducerBlocked {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let stalls = observed.typical(|evidence| {
            evidence.stalls.iter().map(|(&producer, stall)| (producer, stall.since, stall))
        });
        let blocked = |(index, since, stall)| {
            let (name, figures) = observed.result.producers.get_index(index)?;
            let (blocked_ms, unsent) = (figures.blocked_ms, figures.unsent);
            let limit = LimitReached::new(observed, stall);
            (blocked_ms > 0.0)
                .then(|| (since, Self { producer: name.clone(), blocked_ms, unsent, limit }))
        };
        stalls.into_iter().filter_map(blocked).collect()
    }
}

pub(crate) struct ThreadLimit {
    pub needed: f64,
    pub allowed: f64,
    /// Destinations that never dispatch.
    pub without_worker: f64,
}

impl Detect for ThreadLimit {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let broker = &observed.result.broker;
        let (needed, allowed) = (broker.threads_needed, broker.threads);
        let without_worker = observed.evidence[0].without_worker as f64;
        let found = (SimTime::START, Self { needed, allowed, without_worker });
        Vec::from_iter((needed > allowed).then_some(found))
    }
}
