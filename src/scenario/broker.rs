//! The `[broker]` table once its profile has filled the gaps. `None` stands for "unlimited".

use crate::engine::Span;
use crate::selector::Dialect;

#[derive(Clone, Debug)]
pub(crate) struct BrokerSettings {
    pub profile: String,
    /// What a reader must know before trusting results under this profile.
    pub caveat: Option<String>,
    pub dialect: Dialect,
    pub matching: Matching,
    pub cores: u32,
    pub threads: Threads,
    pub thread_memory: u64,
    pub base_threads: u32,
    pub threads_per_destination: u32,
    pub max_threads: Option<u32>,
    /// How long a thread keeps its core while others wait for one.
    pub time_slice: Span,
    /// The same, while a destination's worker is among those that wait.
    pub worker_wait: Span,
    /// After this long asleep, a thread's wake-up costs `cold_factor` times `cost.context_switch`.
    pub cold_after: Span,
    pub cold_factor: f64,
    pub total_memory: Option<u64>,
    pub store_limit: Option<u64>,
    pub message_overhead: u64,
    /// One write to the journal, shared by all the persistent sends that wait for it.
    pub disk_write: Span,
    pub network_delay: Span,
    pub queue_prefetch: Option<u32>,
    pub topic_prefetch: Option<u32>,
    pub durable_prefetch: Option<u32>,
    /// Bytes that a subscription may hold unacknowledged.
    pub consumer_window: Option<u64>,
    pub cost: Costs,
    /// For every destination that has no settings of its own.
    pub destination: DestinationSettings,
    /// Every setting with its value and where that came from, for reports.
    pub assumptions: Vec<Assumption>,
}

/// The keys that may differ from one destination to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DestinationSettings {
    pub page_size: Option<u32>,
    /// Bytes of a queue that is paging which may be loaded at one time.
    pub page_bytes: Option<u64>,
    pub memory_limit: Option<u64>,
    pub when_full: WhenFull,
    /// The share of `memory_limit` at which spooling begins.
    pub spool_at: f64,
    pub expiry_period: Option<Span>,
    /// How many messages a sweep pages in, and how many live ones it passes.
    pub sweep_size: Option<u32>,
    pub expired: Expired,
    /// Whether the dead-letter queue keeps non-persistent messages too.
    pub dead_letter_non_persistent: bool,
    pub prioritized: bool,
    /// Message groups whose owner is remembered.
    pub max_groups: Option<u32>,
    pub max_redeliveries: Option<u32>,
    pub redelivery_delay: Span,
    pub redelivery_backoff: Backoff,
    pub pending_limit: Option<u64>,
}

impl DestinationSettings {
    /// How long a consumer waits with a failed message that has had this many `redeliveries`.
    pub fn delay_before_redelivery(&self, redeliveries: u32) -> Span {
        let Backoff { factor, max } = self.redelivery_backoff;
        let delay = self.redelivery_delay.scaled(factor.powf(redeliveries.into()));
        delay.min(max.unwrap_or(Span::FOREVER))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matching {
    Window,
    Cursor,
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Threads {
    PerDestination,
    Pooled,
    Fixed(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WhenFull {
    Block,
    Reject,
    Spool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expired {
    DeadLetter,
    Discard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Backoff {
    pub factor: f64,
    pub max: Option<Span>,
}

/// Processor time, by the step that takes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Costs {
    pub receive: Span,
    pub parse: Span,
    pub selector: Span,
    pub topic_selector: Span,
    pub dispatch: Span,
    pub ack: Span,
    pub context_switch: Span,
    pub persist: Span,
    /// Opening a consumer and closing it again.
    pub consumer: Span,
    /// Making a temporary destination and deleting it again.
    pub destination: Span,
}

/// One broker setting as a report lists it.
#[derive(Clone, Debug)]
pub(crate) struct Assumption {
    /// The path below `[broker]`, such as `cost.receive`.
    pub key: String,
    pub value: String,
    pub basis: Basis,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    Measured,
    Documented,
    Assumed,
    /// The scenario sets it.
    Scenario,
}
