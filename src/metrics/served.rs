//! The few figures on service that are kept for every replication, so that designs compare in pairs.
//!
//! An unfinished message counts at its age, or a design would gain by leaving the slow ones waiting.

use super::average::averaged;
use super::service::{GroupService, Loss, Outcomes};
use super::{DesignResult, Latencies, Latency, WorstGroup};

/// The run after the warm-up is cut into this many stretches.
pub(crate) const STRETCHES: usize = 8;

averaged! {
    /// Of one consumer, or of all together.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Served {
        pub outcomes: Outcomes,
        /// Messages that no consumer of their destination wants. For all consumers together only.
        pub unwanted: f64,
        pub mean_ms: Option<f64> => not_averaged,
        pub p99_ms: Option<f64> => not_averaged,
        /// The mean latency of the messages sent in each stretch.
        pub stretches_ms: [Option<f64>; STRETCHES] => not_averaged,
    }

    /// The latency of the messages that were sent in one bucket of a series.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct BucketLatency {
        pub count: f64,
        pub sum: f64,
        pub max: f64,
    }
}

impl BucketLatency {
    #[inline(always)]
    pub(super) fn record(&mut self, ms: f64) {
        (self.count, self.sum) = (self.count + 1.0, self.sum + ms);
        if ms > self.max {
            self.max = ms;
        }
    }

    pub fn mean_of<'a>(buckets: impl IntoIterator<Item = &'a Self>) -> Option<f64> {
        let (count, sum) = buckets
            .into_iter()
            .fold((0.0, 0.0), |(count, sum), it| (count + it.count, sum + it.sum));
        (count > 0.0).then(|| sum / count)
    }
}

impl Served {
    fn take_times(&mut self, latencies: &Latencies, series: &[Vec<BucketLatency>], first: usize) {
        (self.mean_ms, self.p99_ms) = (latencies.mean_ms(), latencies.quantile_ms(0.99));
        self.stretches_ms = std::array::from_fn(|nth| {
            BucketLatency::mean_of(series.iter().flat_map(|buckets| {
                let measured = buckets.get(first..).unwrap_or_default();
                &measured[measured.len() * nth / STRETCHES..measured.len() * (nth + 1) / STRETCHES]
            }))
        });
    }
}

impl DesignResult {
    /// The messages that nobody wants, and that reach a queue or no destination at all.
    pub(crate) fn unwanted_off_topics(&self) -> f64 {
        let wanted_but_unrouted = self.served.outcomes.lost(Loss::NotRouted);
        (self.messages.unrouted + self.served.unwanted - wanted_but_unrouted).max(0.0)
    }

    /// The most tenants or groups that miss one deadline, of those deadlines that several have to keep.
    pub(crate) fn groups_missing(&self) -> usize {
        let deadlines = self.objectives.iter().filter_map(|objective| objective.deadline.as_ref());
        deadlines.map(|deadline| deadline.missing.len()).max().unwrap_or(0)
    }

    /// How many groups of a consumer with `each` have a p99 latency above `limit_ms`.
    pub(crate) fn groups_slower_than(&self, consumer: &str, limit_ms: f64) -> usize {
        let Some(index) = self.consumers.get_index_of(consumer) else { return 0 };
        let groups = self.detail.groups[index].iter();
        groups.filter(|group| group.latencies.summary().p99 > Some(limit_ms)).count()
    }

    /// Sets the figures that have no mean over replications, from the detail.
    pub(super) fn take_service_from_detail(&mut self) {
        self.take_chains_from_detail();
        let detail = &self.detail;
        let series = &self.detail.trends.consumer_latency_ms;
        let first = detail.trends.warmup_buckets;
        self.served.take_times(&detail.with_unfinished(None), series, first);
        for (index, (name, consumer)) in self.consumers.iter_mut().enumerate() {
            let latencies = detail.with_unfinished(Some(name));
            consumer.served.take_times(&latencies, &series[index..=index], first);
            consumer.worst = worst_group(&detail.groups[index]);
        }
    }
}

fn worst_group(groups: &[GroupService]) -> Option<WorstGroup> {
    let latencies = groups.iter().map(|group| (group, group.latencies.summary()));
    let rank = |latency: &Latency| (latency.p99, latency.mean);
    let (group, latency_ms) = latencies
        .filter(|(_, latency)| latency.p99.is_some())
        .reduce(|worst, next| if rank(&next.1) > rank(&worst.1) { next } else { worst })?;
    Some(WorstGroup { name: group.name.clone(), latency_ms })
}
