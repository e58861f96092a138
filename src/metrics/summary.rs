//! Many replications of a design as one result: means, merged histograms and 95% intervals.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::statistics::Estimate;
use super::*;

/// Beyond this many destinations, intervals for each would drown the result.
const MOST_DESTINATIONS_WITH_INTERVALS: usize = 16;
/// A smaller excess over the usual backlog is chance, and no drain worth reporting.
const LEAST_BACKLOG_TO_DRAIN: f64 = 10.0;

/// Takes replications of one cast in turn, and keeps only the figures of each: their histograms
/// and series together could fill the memory.
#[derive(Default)]
pub(crate) struct Summary {
    mean: Option<DesignResult>,
    runs: Vec<DesignResult>,
}

impl Summary {
    pub fn add(&mut self, mut run: DesignResult) {
        match &mut self.mean {
            Some(mean) => mean.absorb(&run, 1.0 / (self.runs.len() + 1) as f64),
            None => self.mean = Some(run.clone()),
        }
        run.detail = Detail::default();
        if run.destinations.len() > MOST_DESTINATIONS_WITH_INTERVALS {
            run.destinations = IndexMap::new();
        }
        self.runs.push(run);
    }

    pub fn finish(self) -> DesignResult {
        let mut result = self.mean.expect("there is at least one replication");
        result.take_latencies_from_histograms();
        result.drains.retain(|drain| drain.backlog >= LEAST_BACKLOG_TO_DRAIN);
        if self.runs.len() > 1 {
            result.intervals = intervals(&result, &self.runs);
        }
        result.detail.replications = self.runs;
        result
    }
}

/// `runs` holds at least one result.
pub(crate) fn summarize(runs: Vec<DesignResult>) -> DesignResult {
    let mut summary = Summary::default();
    runs.into_iter().for_each(|run| summary.add(run));
    summary.finish()
}

/// A running mean: `absorb` moves a figure towards another's by `weight`, and adds up histograms.
trait Absorb {
    fn absorb(&mut self, other: &Self, weight: f64);
}

macro_rules! absorb_fields {
    ($($type:ty { $($field:ident),+ })+) => {$(
        impl Absorb for $type {
            fn absorb(&mut self, other: &Self, weight: f64) {
                $(self.$field.absorb(&other.$field, weight);)+
            }
        }
    )+};
}

absorb_fields! {
    DesignResult { messages, throughput_per_s, oldest_ms, depth, broker, producers, consumers, destinations, drains, detail }
    MessageCounts {
        produced, unrouted, unmatched, rejected, unsent, enqueued, consumed, expired, dead_lettered, dropped,
        remaining, zombies, redelivered, missed
    }
    Depth { mean, max, end, in_flight, growth_per_s }
    BrokerResult {
        destinations, threads, threads_needed, thread_memory_bytes, connections, cpu_utilization, cpu_us_per_message,
        cpu_ms, selector_evaluations, context_switches, peak_memory_bytes, store_bytes, dead_letter_depth
    }
    CpuByCause { receive, parse, selector, dispatch, ack, context_switch, persist, lifecycle }
    ProducerResult { produced, unsent, blocked_ms, replies }
    ReplyResult { replied, timed_out }
    ConsumerResult { consumed, remaining, oldest_ms, throughput_per_s, offered_per_s, utilization, depth }
    DestinationResult { enqueued, consumed, zombies, oldest_ms, depth }
    Drain { backlog, time_to_drain_ms }
    Detail {
        series, latencies, consumer_latencies, producer_latencies, round_trips, unfinished, consumer_unfinished,
        producer_unfinished, unsent, shed, consumer_shed
    }
    Series {
        depth_mean, depth_peak, offered_per_s, consumed_per_s, cpu_utilization, threads, destination_depth,
        consumer_depth
    }
}

impl Absorb for f64 {
    fn absorb(&mut self, other: &Self, weight: f64) {
        *self += (other - *self) * weight;
    }
}

impl Absorb for f32 {
    fn absorb(&mut self, other: &Self, weight: f64) {
        *self += (other - *self) * weight as f32;
    }
}

impl Absorb for Latencies {
    fn absorb(&mut self, other: &Self, _: f64) {
        self.merge(other);
    }
}

/// A figure that one replication lacks, such as the time of a drain that never ended, has no mean.
impl<T: Absorb> Absorb for Option<T> {
    fn absorb(&mut self, other: &Self, weight: f64) {
        match (self.as_mut(), other) {
            (Some(mine), Some(other)) => mine.absorb(other, weight),
            _ => *self = None,
        }
    }
}

impl<T: Absorb> Absorb for Vec<T> {
    fn absorb(&mut self, other: &Self, weight: f64) {
        self.iter_mut().zip(other).for_each(|(mine, other)| mine.absorb(other, weight));
    }
}

impl<T: Absorb> Absorb for IndexMap<String, T> {
    fn absorb(&mut self, other: &Self, weight: f64) {
        self.values_mut().zip(other.values()).for_each(|(mine, other)| mine.absorb(other, weight));
    }
}

impl DesignResult {
    fn take_latencies_from_histograms(&mut self) {
        self.latency_ms = self.detail.latencies.summary();
        for (name, consumer) in &mut self.consumers {
            consumer.latency_ms = self.detail.consumer_latencies[name].summary();
        }
        for (name, producer) in &mut self.producers {
            producer.latency_ms = self.detail.producer_latencies[name].summary();
            if let Some(replies) = &mut producer.replies {
                replies.round_trip_ms = self.detail.round_trips[name].summary();
            }
        }
    }

    /// Every numeric figure, by the keys that lead to it in the JSON.
    pub(crate) fn figures(&self) -> IndexMap<Vec<String>, f64> {
        fn collect(json: Json, path: &mut Vec<String>, into: &mut IndexMap<Vec<String>, f64>) {
            match json {
                Json::Number(number) => {
                    into.extend(number.as_f64().map(|figure| (path.clone(), figure)))
                }
                Json::Object(fields) => {
                    for (key, value) in fields {
                        path.push(key);
                        collect(value, path, into);
                        path.pop();
                    }
                }
                _ => {}
            }
        }
        let mut figures = IndexMap::new();
        collect(
            serde_json::to_value(self).expect("a result is plain data"),
            &mut Vec::new(),
            &mut figures,
        );
        figures
    }
}

/// Each interval is centred on the reported figure, which for a percentile is the merged histogram's.
fn intervals(result: &DesignResult, runs: &[DesignResult]) -> IndexMap<String, [f64; 2]> {
    let runs: Vec<_> = runs.iter().map(DesignResult::figures).collect();
    let mut intervals = IndexMap::new();
    for (path, figure) in result.figures() {
        let samples: Vec<f64> = runs.iter().filter_map(|run| run.get(&path).copied()).collect();
        if let Some(Estimate { margin, .. }) = Estimate::of(&samples) {
            let floor =
                if path.last().is_some_and(|key| key == "growth_per_s") { f64::MIN } else { 0.0 };
            intervals.insert(
                crate::scenario::key_path::join(&path),
                [(figure - margin).max(floor), figure + margin],
            );
        }
    }
    intervals
}
