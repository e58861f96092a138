//! The running totals of one producer, consumer or destination, and the figures that they become.

use super::gauge::Gauge;
use super::{
    BucketLatency, ConsumerResult, DesignResult, DestinationResult, Latencies, ProducerResult,
    ReplyResult,
};
use crate::engine::{SimTime, Span};

#[derive(Default)]
pub(super) struct ProducerTally {
    pub produced: u64,
    pub unsent: u64,
    pub blocked: Span,
    /// `None` unless it has `after`.
    pub repeated: Option<u64>,
    pub latencies: Latencies,
    pub replied: u64,
    pub timed_out: u64,
    pub round_trips: Latencies,
    pub unfinished: Latencies,
}

#[derive(Default)]
pub(super) struct ConsumerTally {
    pub consumed: u64,
    pub consumed_after_warmup: u64,
    pub offered_after_warmup: f64,
    pub busy: Span,
    pub sessions: Gauge,
    pub latencies: Latencies,
    pub wanted: Gauge,
    pub over_time: Vec<BucketLatency>,
    pub in_flight: u64,
    pub remaining: u64,
    pub oldest: Span,
    /// Unsent ones too.
    pub unfinished: Latencies,
}

#[derive(Default)]
pub(super) struct DestinationTally {
    pub enqueued: u64,
    pub consumed: u64,
    pub depth: Gauge,
    pub in_flight: u64,
    pub zombies: u64,
    pub permanent_zombies: u64,
    pub spooled: u64,
    pub oldest: Span,
}

impl DestinationTally {
    pub fn add_to(self, result: &mut DesignResult, name: &str, warmup: SimTime, end: SimTime) {
        let (depth, series) = self.depth.finish(warmup, end, self.in_flight);
        let enqueued = self.enqueued as f64;
        let consumed = self.consumed as f64;
        let zombies = self.zombies as f64;
        result.messages.enqueued += enqueued;
        result.messages.consumed += consumed;
        result.messages.zombies += zombies;
        result.detail.series.destination_depth.push(series);
        result.detail.permanent_zombies.push(self.permanent_zombies as f64);
        let oldest_ms = self.oldest.as_millis_f64();
        result.destinations.insert(
            name.into(),
            DestinationResult {
                enqueued,
                consumed,
                zombies,
                spooled: self.spooled as f64,
                oldest_ms,
                depth,
            },
        );
    }
}

impl ConsumerTally {
    pub fn add_to(
        self,
        result: &mut DesignResult,
        name: &str,
        instances: u64,
        warmup: SimTime,
        end: SimTime,
    ) {
        let (depth, series) = self.wanted.finish(warmup, end, self.in_flight);
        let latencies = self.latencies;
        let consumer = ConsumerResult {
            instances: instances as f64,
            concurrency: self.sessions.concurrency(warmup, end),
            consumed: self.consumed as f64,
            remaining: self.remaining as f64,
            oldest_ms: self.oldest.as_millis_f64(),
            throughput_per_s: per_second(self.consumed_after_warmup as f64, end - warmup),
            offered_per_s: per_second(self.offered_after_warmup, end - warmup),
            utilization: per_second(self.busy.as_secs_f64(), end - warmup)
                / instances.max(1) as f64,
            latency_ms: latencies.summary(),
            waits: None,
            depth,
            ..ConsumerResult::default()
        };
        result.broker.instances += consumer.concurrency.max;
        result.throughput_per_s += consumer.throughput_per_s;
        result.consumers.insert(name.into(), consumer);
        result.detail.trends.consumer_depth.push(series);
        result.detail.latencies.merge(&latencies);
        result.detail.consumer_latencies.insert(name.into(), latencies);
        result.detail.trends.consumer_latency_ms.push(self.over_time);
        result.detail.consumer_unfinished.insert(name.into(), self.unfinished);
    }
}

impl ProducerTally {
    pub fn add_to(self, result: &mut DesignResult, name: &str, replies: bool) {
        let producer = ProducerResult {
            produced: self.produced as f64,
            unsent: self.unsent as f64,
            blocked_ms: self.blocked.as_millis_f64(),
            repeated: self.repeated.map(|sends| sends as f64),
            latency_ms: self.latencies.summary(),
            replies: replies.then(|| ReplyResult {
                replied: self.replied as f64,
                timed_out: self.timed_out as f64,
                round_trip_ms: self.round_trips.summary(),
            }),
            ..ProducerResult::default()
        };
        result.messages.produced += producer.produced;
        result.messages.unsent += producer.unsent;
        result.producers.insert(name.into(), producer);
        result.detail.producer_unfinished.insert(name.into(), self.unfinished);
        result.detail.producer_latencies.insert(name.into(), self.latencies);
        if replies {
            result.detail.round_trips.insert(name.into(), self.round_trips);
        }
    }
}

pub(super) fn per_second(amount: f64, length: Span) -> f64 {
    if length.is_zero() { 0.0 } else { amount / length.as_secs_f64() }
}
