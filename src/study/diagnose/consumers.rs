//! Work that waits in a consumer: in the wrong prefetch buffer, in a batch, or for a retry.

use super::observed::{Detect, LEAST_SHARE, Observed};
use crate::engine::{SimTime, Span};
use crate::metrics::BUCKETS;
use crate::scenario::Kind;
use crate::sim::Incident;

pub(crate) struct PrefetchHogging {
    pub destination: String,
    pub holder: String,
    /// The consumer of which an instance was idle. It may be the holder.
    pub idle: String,
    pub most_held: f64,
    pub share_of_run: f64,
    /// Where the holder's containers stopped growing: the most invokers that ran, and that may.
    pub stunted: Option<(f64, f64)>,
}

impl Detect for PrefetchHogging {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let found = observed.typical(|evidence| {
            let lasting =
                evidence.hogging.iter().filter(|(_, it)| it.seen.share_of_run() >= LEAST_SHARE);
            lasting.map(|(&key, hogging)| (key, hogging.seen.since, hogging))
        });
        let named = found.into_iter().map(|((destination, holder), since, hogging)| {
            let figures = &observed.result.consumers[holder];
            let is_stunted = observed.consumer(holder).container.is_some()
                && figures.concurrency.max <= figures.instances - 1.0;
            let found = Self {
                stunted: is_stunted.then_some((figures.concurrency.max, figures.instances)),
                destination: observed.destination_name(destination),
                holder: observed.consumer(holder).name.clone(),
                idle: observed.consumer(hogging.idle_consumer).name.clone(),
                most_held: hogging.most_held as f64,
                share_of_run: hogging.seen.share_of_run(),
            };
            (since, found)
        });
        named.collect()
    }
}

pub(crate) struct BatchWait {
    pub consumer: String,
    pub batch: u32,
    /// The mean time that a message spent in the batch of an idle session.
    pub wait_ms: f64,
    /// The mean time between the messages of one session.
    pub gap_ms: f64,
    pub receive_timeout: Span,
    pub has_several_instances: bool,
}

impl Detect for BatchWait {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        const LEAST_WAIT: Span = Span::from_millis(100);
        let Observed { plan, result, evidence } = observed;
        let found = result.consumers.iter().enumerate().filter_map(|(index, (name, figures))| {
            let loads = evidence.iter().flat_map(|evidence| observed.loads(evidence, index));
            let waiting = loads.map(|load| load.awaiting_batch).sum::<u64>() as f64
                / (evidence.len() as f64 * f64::from(BUCKETS));
            // Little's law.
            let gap_ms =
                plan.duration.as_millis_f64() / (figures.consumed + figures.depth.in_flight);
            let (wait_ms, consumer) = (waiting * gap_ms, observed.consumer(index));
            let least =
                LEAST_WAIT.as_millis_f64().max(figures.latency_ms.mean.unwrap_or(0.0) / 2.0);
            let found = Self {
                consumer: name.clone(),
                batch: consumer.batch,
                wait_ms,
                gap_ms: gap_ms * figures.instances,
                receive_timeout: consumer.receive_timeout,
                has_several_instances: consumer.count > 1,
            };
            (wait_ms >= least).then_some((consumer.start, found))
        });
        found.collect()
    }
}

pub(crate) struct Redelivery {
    pub consumer: String,
    /// Of its instances' time, spent waiting to retry.
    pub share_of_time: f64,
    /// Whether prefetched messages can wait behind a retry, which another instance could take.
    pub prefetches: bool,
}

impl Detect for Redelivery {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        const LEAST_SHARE_WAITING: f64 = 0.01;
        let Some(since) = observed.first(Incident::Redelivered) else { return Vec::new() };
        let Observed { plan, result, evidence } = observed;
        let found = result.consumers.iter().enumerate().filter_map(|(index, (name, figures))| {
            let loads = evidence.iter().flat_map(|evidence| observed.loads(evidence, index));
            let waited: f64 = loads.map(|load| load.redelivery_waits.as_secs_f64()).sum();
            let share_of_time = waited
                / (evidence.len() as f64 * figures.instances * observed.measured().as_secs_f64());
            (share_of_time >= LEAST_SHARE_WAITING).then(|| {
                let prefetches = plan.design.prefetch(observed.consumer(index), Kind::Queue) > 1
                    && observed.consumer(index).max_subscriptions() > 1;
                (since, Self { consumer: name.clone(), share_of_time, prefetches })
            })
        });
        found.collect()
    }
}
