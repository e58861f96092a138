//! What charts and the verdict need beyond the figures of a result.

use indexmap::IndexMap;

use super::average::averaged;
use super::service::GroupService;
use super::{BucketLatency, DesignResult, Latencies, TenantCounts};

averaged! {
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Detail {
        /// Both are the mean over the replications. A trial keeps no series.
        pub series: Series,
        pub trends: Trends,
        /// Messages that entered a queue, and topic copies, without replies.
        pub offered: f64,
        /// Merged over the replications.
        pub latencies: Latencies,
        pub consumer_latencies: IndexMap<String, Latencies>,
        pub producer_latencies: IndexMap<String, Latencies>,
        pub round_trips: IndexMap<String, Latencies>,
        /// By consumer. These four are empty without chains.
        pub end_to_end: IndexMap<String, Latencies>,
        /// For each consumer, the time that the chains which it finished spent in each stage, added up.
        pub stages_ms: Vec<IndexMap<String, f64>>,
        /// Each producer with each consumer that it may feed, and the messages that went that way.
pub flow_ends: Vec<(usize, usize)> => not_averaged,
        pub flows: Vec<f64>,
        /// The ages of the messages unfinished at the end (unsent ones too), each a lower bound on its latency.
        pub unfinished: Latencies,
        pub consumer_unfinished: IndexMap<String, Latencies>,
        /// Without zombies and replies, which no latency would ever cover.
        pub producer_unfinished: IndexMap<String, Latencies>,
        /// For each consumer, its groups.
        pub groups: Vec<Vec<GroupService>>,
        /// For each deadline of the roster, its tenants.
        pub tenants: Vec<TenantCounts>,
/// For each destination, its zombies that never expire.
        pub permanent_zombies: Vec<f64>,
        /// Each replication's own figures, without destinations or detail. The n-th of every design
        /// saw the same messages, so they can be compared in pairs.
        pub replications: Vec<DesignResult> => not_averaged,
    }

    /// Figures over time for charts and files, in the buckets of the [`Trends`].
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Series {
        pub depth_mean: Vec<f64>,
        pub depth_peak: Vec<f64>,
        /// Messages that entered a queue, and topic copies. Replies are left out, here and in `consumed_per_s`.
        pub offered_per_s: Vec<f64>,
        pub consumed_per_s: Vec<f64>,
        pub cpu_utilization: Vec<f64>,
        /// The peak in each bucket.
        pub threads: Vec<f64>,
        /// Mean depth, in the order of the result's destinations.
        pub destination_depth: Vec<Vec<f32>>,
    }

    /// What tells whether anything grows, in buckets of equal length that cover the whole run.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Trends {
        pub bucket_ms: f64 => not_averaged,
        /// How many lie wholly within the warm-up.
        pub warmup_buckets: usize => not_averaged,
        /// The mean number of unfinished messages that each wants, in the order of the result's consumers.
        pub consumer_depth: Vec<Vec<f32>>,
        /// For each consumer, by when its messages were sent. Unfinished ones count at their age.
        pub consumer_latency_ms: Vec<Vec<BucketLatency>>,
        /// The messages that are due and still with their producers, at the end of each bucket.
        pub unsent: Vec<f32>,
        /// The zombies that never expire, by when they were sent.
        pub permanent_zombies: Vec<f64>,
        /// What dead letters take of the store, by when they were sent.
        pub dead_letter_bytes: Vec<f64>,
    }
}

impl Detail {
    /// The latencies of a consumer or of all, with the ages of the unfinished messages that it wants.
    pub fn with_unfinished(&self, consumer: Option<&str>) -> Latencies {
        match consumer {
            Some(name) => self.consumer_latencies[name].with([&self.consumer_unfinished[name]]),
            None => self.latencies.with(self.producer_unfinished.values()),
        }
    }
}
