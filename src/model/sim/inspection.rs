//! Closes each bucket of the series, and notes which part of the broker was the busiest in it.

use super::consumers::Consumers;
use super::evidence::{Bottleneck, Busiest};
use super::server::Server;
use super::shared::Shared;
use crate::engine::Span;
use crate::metrics::BUCKETS;
use crate::model::broker::Role;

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

        let scheduler = &mut server.scheduler;
        let needed = scheduler.take_threads_needed(cx.broker.destinations.len());
        self.peak_threads = self.peak_threads.max(needed);
        let utilization = scheduler.utilization(cx.processor.end_bucket(), length);
        cx.recorder.end_bucket(cx.time.now, utilization, scheduler.threads_allowed(needed));
    }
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
