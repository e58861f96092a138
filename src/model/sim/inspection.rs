//! Closes each bucket of the series, and notes the busiest part of the broker and what buffers hog.

use super::consumers::{Consumers, Instance};
use super::evidence::{Bottleneck, Busiest};
use super::server::Server;
use super::shared::Shared;
use crate::engine::Span;
use crate::metrics::BUCKETS;
use crate::model::broker::{Broker, Role};

#[derive(Default)]
pub(super) struct Inspector {
    pub peak_threads: u64,
}

impl Inspector {
    pub fn end_bucket(
        &mut self,
        consumers: &Consumers<'_>,
        server: &mut Server,
        cx: &mut Shared<'_>,
    ) {
        cx.waits.end_bucket(cx.time.now);
        let length = cx.plan.duration.scaled(1.0 / f64::from(BUCKETS));
        cx.evidence.busiest.push(busiest(length, consumers, server, cx));
        count_hogged(consumers, cx);

        let scheduler = &mut server.scheduler;
        let needed = scheduler.take_threads_needed(cx.broker.destinations.len());
        self.peak_threads = self.peak_threads.max(needed);
        let utilization = scheduler.utilization(cx.processor.end_bucket(), length);
        cx.recorder.end_bucket(cx.time.now, utilization, scheduler.threads_allowed(needed));
    }
}

fn count_hogged(consumers: &Consumers<'_>, cx: &mut Shared<'_>) {
    cx.evidence.hogged.resize(cx.plan.design.consumers.len(), 0);
    for group in &consumers.groups {
        let pool_size = group.settings.max_subscriptions() as usize;
        if pool_size == 1 {
            continue;
        }
        for pool in consumers.instances[group.sessions.clone()].chunks(pool_size) {
            cx.evidence.hogged[group.consumer] += hogged(pool, group.settings.shared, &cx.broker);
        }
    }
}

/// Of sessions that read the same destinations. The last message of a buffer stands for all of it.
fn hogged(pool: &[Instance], is_shared: bool, broker: &Broker) -> u64 {
    if !pool.iter().any(|instance| instance.session.is_idle()) {
        return 0;
    }
    let mut hogged = 0;
    for (held, last) in pool.iter().filter_map(|instance| instance.session.buffered()) {
        let is_on_queue =
            broker.destinations[broker.destination_of(last.message)].queue().is_some();
        if (is_on_queue || is_shared) && !broker.is_pinned(last.message) {
            hogged += held as u64;
        }
    }
    hogged
}

/// Passes that find nothing fill spare time, and do not count.
fn busiest(
    length: Span,
    consumers: &Consumers<'_>,
    server: &mut Server,
    cx: &Shared<'_>,
) -> Busiest {
    let processor = &cx.processor;
    let cores =
        server.scheduler.utilization(processor.bucket_busy - processor.bucket_idle_passes, length);
    let thread = server.scheduler.take_busiest().and_then(|(role, work)| {
        let part = match role {
            Role::Receiver(id) => Bottleneck::Producer(server.producer_links[id].producer.index()),
            Role::Worker(id) => Bottleneck::Worker(cx.plan.reported_as(id)),
            Role::Sender(id) | Role::AckReader(id) => Bottleneck::Consumer(
                consumers.groups[consumers.instances.get(id.index())?.group].consumer,
            ),
        };
        Some((part, work.as_secs_f64() / length.as_secs_f64()))
    });
    let (part, utilization) =
        thread.filter(|it| it.1 > cores).unwrap_or((Bottleneck::Cores, cores));
    Busiest { until: cx.time.now, part, utilization: utilization.min(1.0) }
}
