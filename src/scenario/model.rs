//! A checked scenario. Every design is whole: its overrides and the profile are already applied.

use std::ops::Range;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::{BrokerSettings, DestinationSettings, TraceFormat, TraceLimits};
use crate::engine::{SimTime, Span};
use crate::selector::{Selector, Value};

/// One workload, and the designs that carry it.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) duration: Span,
    pub(crate) warmup: Span,
    pub(crate) seed: u64,
    pub(crate) replications: u32,
    /// Whether another seed could give another result.
    pub(crate) is_random: bool,
    pub(crate) designs: Vec<Design>,
    pub(crate) objectives: Vec<Objective>,
    pub(crate) limits: Limits,
}

impl Scenario {
    /// How many times a run simulates: once for each replication of each design.
    pub(crate) fn simulations(&self) -> u64 {
        self.designs.len() as u64 * u64::from(self.replications)
    }
}

/// Ceilings that stop a mistaken scenario quickly. `[limits]` raises them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Consumer instances in one design.
    pub instances: u64,
    /// Destinations in one design.
    pub destinations: u64,
    /// Subscriptions (instances times the destinations that each reads) in one design.
    pub subscriptions: u64,
    /// Messages in the broker at one time.
    pub messages_held: u64,
    /// Messages, deliveries and sweeps in one replication of one design.
    pub messages: u64,
    /// Points in a sweep.
    pub grid_points: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Design {
    pub name: String,
    pub kind: Kind,
    pub layout: Layout,
    pub routing: Routing,
    pub fan_out: bool,
    pub replies: Replies,
    pub broker: BrokerSettings,
    pub producers: Vec<Producer>,
    /// The enabled ones, in file order.
    pub consumers: Vec<Consumer>,
}

impl Design {
    /// Whether a client can give up on a reply that then stays in a shared queue.
    pub fn strands_late_replies(&self) -> bool {
        let mut replies = self.producers.iter().filter_map(|producer| producer.reply);
        self.replies == Replies::Selector && replies.any(|reply| reply.timeout != Span::FOREVER)
    }

    /// How many messages a subscription of `consumer` may hold. Pulling one at a time behaves as 1.
    pub fn prefetch(&self, consumer: &Consumer, kind: Kind) -> u32 {
        let broker = &self.broker;
        let default = match kind {
            Kind::Queue => broker.queue_prefetch,
            Kind::Topic if consumer.durable => broker.durable_prefetch,
            Kind::Topic => broker.topic_prefetch,
        };
        consumer.prefetch.or(default).unwrap_or(u32::MAX).max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Queue,
    Topic,
}

impl Kind {
    /// As scenarios, STOMP addresses and sentences spell it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Topic => "topic",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    Single,
    PerConsumer,
    Split { by: Vec<String>, buckets: Option<u32> },
    Listed(Vec<ListedDestination>),
}

/// A `[[design.destination]]`.
#[derive(Clone, Debug)]
pub(crate) struct ListedDestination {
    pub name: String,
    pub kind: Kind,
    pub accepts: Option<Selector>,
    /// Indices into [`Design::consumers`].
    pub consumers: Vec<usize>,
    pub settings: DestinationSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routing {
    Producer,
    Broker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replies {
    Selector,
    PerClient,
    Temporary,
}

#[derive(Clone, Debug)]
pub(crate) struct Producer {
    pub name: String,
    pub source: Source,
    pub arrivals: Arrivals,
    pub burst: u32,
    pub start: SimTime,
    /// [`SimTime::NEVER`] for the whole run.
    pub stop: SimTime,
    pub messages: Option<u64>,
    pub backlog: u64,
    /// In bytes.
    pub size: Distribution,
    pub persistent: bool,
    pub priority: u8,
    pub ttl: Option<Span>,
    /// Connections that send side by side, each with a thread in the broker.
    pub connections: u32,
    pub reply: Option<Reply>,
    pub properties: IndexMap<String, Generator>,
}

/// What decides when a producer sends.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// Steps in order of time, silent before the first. A plain `rate` is one step at the start.
    Schedule(Vec<RateStep>),
    Trace(Box<TraceSource>),
    ClosedLoop {
        outstanding: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RateStep {
    pub at: SimTime,
    pub per_second: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrivals {
    Poisson,
    Constant,
}

/// A recorded CSV file, and the keys that settle how to read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TraceSource {
    /// Already joined to the scenario's folder.
    pub path: PathBuf,
    /// From our name to the file's heading.
    pub columns: IndexMap<String, String>,
    pub types: IndexMap<String, ColumnType>,
    pub null_values: Vec<String>,
    /// How many times faster than recorded it is replayed.
    pub speed: f64,
    pub format: TraceFormat,
    pub limits: TraceLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnType {
    String,
    Number,
    Boolean,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reply {
    pub timeout: Span,
    pub ttl: Option<Span>,
    pub clients: u32,
}

/// A distribution of times (in nanoseconds) or sizes (in bytes).
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Distribution {
    Constant(f64),
    Exponential {
        mean: f64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    /// Drawn again if negative.
    Normal {
        mean: f64,
        sd: f64,
    },
    /// By the mean and standard deviation of its logarithm.
    LogNormal {
        mu: f64,
        sigma: f64,
    },
    Pareto {
        min: f64,
        shape: f64,
    },
    Empirical(Vec<f64>),
}

#[derive(Clone, Debug)]
pub(crate) struct Generator {
    pub values: Values,
    /// The share of messages without the property.
    pub missing: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Constant(Value),
    /// Weights are finite, not negative, and not all zero.
    Choice(Vec<(Value, f64)>),
    Cycle(Vec<Value>),
    /// Both ends included.
    Range {
        low: i64,
        high: i64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        sd: f64,
    },
    Zipf {
        n: u64,
        exponent: f64,
    },
    Sequence {
        first: i64,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Consumer {
    pub name: String,
    /// One, or one for each value of `each`.
    pub groups: Vec<ConsumerGroup>,
    /// Instances in each group.
    pub count: u32,
    pub service: Service,
    /// `None` leaves it to the profile.
    pub prefetch: Option<u32>,
    pub start: SimTime,
    /// [`SimTime::NEVER`] for the whole run.
    pub stop: SimTime,
    /// In order, and not overlapping.
    pub offline: Vec<Range<SimTime>>,
    pub failure_rate: f64,
    pub fails: Option<Selector>,
    pub failing: Vec<Range<SimTime>>,
    pub ack: Ack,
    pub exclusive: bool,
    pub durable: bool,
    pub shared: bool,
}

impl Consumer {
    /// The stretches in which it is connected, in order.
    pub fn spans_open(&self) -> Vec<Range<SimTime>> {
        let starts = std::iter::once(self.start).chain(self.offline.iter().map(|span| span.end));
        let ends = self.offline.iter().map(|span| span.start).chain([self.stop]);
        let spans = starts.zip(ends).map(|(start, end)| start.max(self.start)..end.min(self.stop));
        spans.filter(|span| !span.is_empty()).collect()
    }
}

/// Instances that share a selector.
#[derive(Clone, Debug)]
pub(crate) struct ConsumerGroup {
    /// The consumer's name, with the value of `each` if there is one: `tenants-7`.
    pub name: String,
    pub selector: Option<Selector>,
}

#[derive(Clone, Debug)]
pub(crate) enum Service {
    Drawn(Distribution),
    /// The name of a property that holds milliseconds.
    From(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ack {
    After,
    OnReceive,
}

#[derive(Clone, Debug)]
pub(crate) struct Objective {
    /// A key path into a design's result, as written.
    pub metric: String,
    /// The same path, split into its keys.
    pub path: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}
