//! `[broker]`, with the gaps filled by its profile. `None` stands for "unlimited".

use std::ops::Range;

use super::restart::{Outage, RECONNECT, Reconnect};
use super::trouble::{SPANS, spans};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::{keys, table, words};
use crate::scenario::field::Field;
use crate::scenario::lacks::Lacks;
use crate::scenario::layers::{Assumption, Layers, Settings};
use crate::scenario::shape::Shape::{Either, Flag, Limit, Number, Table, Text, Whole, Word};
use crate::scenario::shape::{DURATION, Key, SIZE, Section, Worded};
use crate::selector::Dialect;

const MAX_CORES: u32 = 4096;
const MAX_THREADS: u32 = 1_000_000;
const UNVALIDATED: &str = "not validated";

pub(in crate::scenario) static BROKER: Section =
    Section::new("[broker]", &[PROFILE_CHOICE, BROKER_WIDE, PER_DESTINATION]);
pub(super) static BACKOFF: Section = Section::new("`redelivery_backoff`", &[BACKOFF_KEYS]);
pub(in crate::scenario) static COST: Section = Section::new("[broker.cost]", &[COST_KEYS]);

static PROFILE_CHOICE: &[Key] = keys! {
    /// activemq (the default), artemis, ibm-mq, ideal, or a profile file.
    profile: Text;
};

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct BrokerSettings {
        pub profile: String = settings.layers.profile.clone(),
        /// What a reader must know before trusting results under this profile.
        pub caveat: Option<String> = caveat(settings.layers, matching),
        /// For every destination that has no settings of its own.
        pub destination: DestinationSettings = DestinationSettings::read(settings)?,
        /// Every setting with its value and where that came from, for reports.
        pub assumptions: Vec<Assumption> = settings.layers.assumptions(),
        pub lacks: Lacks = settings.layers.lacks.clone(),

    }

    pub(in crate::scenario) fn read(settings: Settings);

    pub(in crate::scenario) static BROKER_WIDE = {
        /// How a queue finds a message for a selector.
        matching: Word(Matching::WORDS) => Matching = value(Field::word);
        /// Whose reading of the selector language applies.
        dialect: Word(Dialect::WORDS) => Dialect = value(Field::word);
        /// Processor cores that the broker's threads compete for.
        cores: Whole => u32 = value(|field| field.whole(1..=MAX_CORES));
        /// Who dispatches; a number is a fixed pool.
        threads: Either(&Word(Threads::WORDS), &Whole) => Threads = value(threads);
        /// Memory for each thread.
        thread_memory: SIZE => u64 = value(Field::small_bytes);
        /// Threads of an empty broker.
        base_threads: Whole => u32 = value(|field| field.whole(0..=MAX_THREADS));
        /// Dedicated threads for each destination.
        threads_per_destination: Whole => u32 = value(|field| field.whole(1..=1000));
        /// The most threads that the broker can have.
        max_threads: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// How long a thread keeps its core while others wait for one.
        time_slice: DURATION => Span = value(Field::positive_span);
        /// How long a thread keeps its core while a destination's worker waits for one.
        worker_wait: DURATION => Span = value(Field::span);
        /// A thread that has slept this long wakes with cold caches.
        cold_after: DURATION => Span = value(Field::span);
        /// How many times `cost.context_switch` a cold wake-up costs.
        cold_factor: Number => f64 = value(|field| field.number_in(1.0..=1000.0));
        /// Memory for messages, shared by all destinations.
        total_memory: Limit(&SIZE) => Option<u64> = limit(Field::positive_bytes);
        /// Disk for persistent messages, shared by all destinations.
        store_limit: Limit(&SIZE) => Option<u64> = limit(Field::positive_bytes);
        /// Memory that a message takes beyond its body.
        message_overhead: SIZE => u64 = value(Field::small_bytes);
        /// One write to the journal, shared by the sends that wait for it.
        disk_write: DURATION => Span = value(Field::span);
        /// How a router in the broker writes the persistent copies of one message.
        fan_out_writes: Word(FanOutWrites::WORDS) => FanOutWrites = value(Field::word);
        /// Whether a non-persistent send waits for the broker's answer too.
        sends_wait: Flag => bool = value(Field::flag);
        /// A producer's `delay` counts from the next multiple of this.
        scheduler_tick: DURATION => Span = value(Field::span);
        /// The time between the subscriptions of instances that connect together.
        subscribe_gap: DURATION => Span = value(Field::span);
        /// One way, between broker and client.
        network_delay: DURATION => Span = value(Field::span);
        /// Spans [FROM, TO] in which it is stopped. It comes back with its store, or a standby does.
        down: SPANS => Vec<Range<SimTime>> = or(Vec::new(), spans);
        /// How clients come back: the wait between tries, a back-off, or "failover" (ActiveMQ Classic).
        reconnect: RECONNECT => Reconnect = value(Reconnect::read);
        /// A try to connect that fails is repeated once after this long.
        connect_retry: DURATION => Span = value(Field::span);
        /// The default prefetch on a queue.
        queue_prefetch: Limit(&Whole) => Option<u32> = limit(Field::count);
        /// The default prefetch on a topic.
        topic_prefetch: Limit(&Whole) => Option<u32> = limit(Field::count);
        /// The default prefetch of a durable subscription.
        durable_prefetch: Limit(&Whole) => Option<u32> = limit(Field::count);
        /// Bytes that a subscription's buffer may hold. With 0B it asks for each message.
        consumer_window: Limit(&SIZE) => Option<u64> = limit(Field::bytes);
        /// What a message takes of `consumer_window` beyond its body.
        wire_overhead: SIZE => u64 = value(Field::small_bytes);
        /// Processor time, by the step that takes it.
        cost: Table(&COST) => Costs = table(Costs::read);
    }
}

impl BrokerSettings {
    pub fn outages(&self) -> Vec<Outage> {
        self.reconnect.outages(&self.down, self.connect_retry)
    }
    /// The credit that a subscription starts with, if it has a buffer that counts bytes.
    #[inline(always)]
    pub fn window(&self) -> Option<u64> {
        self.consumer_window.filter(|&bytes| bytes > 0)
    }

    /// What a message takes of the window, beyond what it takes in memory.
    pub fn wire_extra(&self) -> i32 {
        let extra = i128::from(self.wire_overhead) - i128::from(self.message_overhead);
        extra.clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }
}

table! {
    /// The keys that may differ from one destination to the next.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) struct DestinationSettings {
        /// The shortest `redelivery_delay` that the broker itself can serve.
        pub least_broker_delay: Span = settings.layers.lacks.least_broker_delay(),
    }

    pub(in crate::scenario) fn read(settings: Settings);

    pub(in crate::scenario) static PER_DESTINATION = {
        /// Messages that a queue pages in at a time (maxPageSize).
        page_size: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// Bytes of a queue that is paging which may be loaded at one time.
        page_bytes: Limit(&SIZE) => Option<u64> = limit(Field::positive_bytes);
        /// Messages of a queue that is paging which may be loaded at one time.
        page_messages: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// Memory for the messages of one destination.
        memory_limit: Limit(&SIZE) => Option<u64> = limit(Field::positive_bytes);
        /// Messages that one destination may hold.
        max_depth: Limit(&Whole) => Option<u64> = limit(Field::positive_total);
        /// What happens to a send at `memory_limit` or `max_depth`.
        when_full: Word(WhenFull::WORDS) => WhenFull = value(Field::word);
        /// The share of `memory_limit` at which spooling begins.
        spool_at: Number => f64 = value(|field| field.number_in(0.01..=1.0));
        /// How often a destination sweeps for expired messages.
        expiry_period: Limit(&DURATION)
            => Option<Span> = value(expiry_period);
        /// Whether a sweep browses the destination, or finds every expired message.
        sweep: Word(Sweep::WORDS) => Sweep = value(Field::word);
        /// How many messages a sweep pages in and passes.
        sweep_size: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// What becomes of an expired message.
        expired: Word(Expired::WORDS) => Expired = value(Field::word);
        /// Whether non-persistent messages are dead-lettered too.
        dead_letter_non_persistent: Flag => bool = value(Field::flag);
        /// Dispatch by JMSPriority.
        prioritized: Flag => bool = value(Field::flag);
        /// Message groups whose owner is remembered.
        max_groups: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// Whether message groups are dealt anew when a consumer joins (Artemis).
        group_rebalance: Flag => bool = value(Field::flag);
        /// Who serves the delay before a redelivery.
        redelivery: Word(Redelivery::WORDS) => Redelivery = value(Field::word);
        /// Redeliveries before a message is dead-lettered.
        max_redeliveries: Limit(&Whole) => Option<u32> = limit(Field::count);
        /// The wait before the first redelivery.
        redelivery_delay: DURATION => Span = value(Field::span);
        /// How the wait grows with each redelivery.
        redelivery_backoff: Table(&BACKOFF) => Backoff = table(Backoff::read);
        /// Backlog kept for a non-durable subscriber; on Artemis, for any queue.
        pending_limit: Limit(&Whole) => Option<u64> = limit(|field| field.count().map(u64::from));
    }
}

impl DestinationSettings {
    pub fn has_limit(&self) -> bool {
        self.memory_limit.is_some() || self.max_depth.is_some()
    }

    /// Nothing spools at `max_depth`.
    pub(in crate::scenario) fn can_block(&self) -> bool {
        match self.when_full {
            WhenFull::Block => true,
            WhenFull::Spool => self.max_depth.is_some(),
            WhenFull::Reject => false,
        }
    }
}

table! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) struct Backoff {}

    fn read(settings: Settings);

    static BACKOFF_KEYS = {
        /// Each wait is this many times the one before.
        factor: Number => f64 = value(backoff_factor);
        /// The longest wait.
        max: Limit(&DURATION) => Option<Span> = limit(Field::positive_span);
    }
}

table! {
    /// Processor time, by the step that takes it.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct Costs {}

    fn read(settings: Settings);

    static COST_KEYS = {
        /// Taking in one message.
        receive: DURATION => Span = value(Field::span);
        /// Unpacking the properties of one message.
        parse: DURATION => Span = value(Field::span);
        /// One evaluation of a selector.
        selector: DURATION => Span = value(Field::span);
        /// One evaluation on a topic. Default: the profile's, or `selector`.
        topic_selector: DURATION => Span = or(selector, Field::span);
        /// One delivery or copy.
        dispatch: DURATION => Span = value(Field::span);
        /// One acknowledgement.
        ack: DURATION => Span = value(Field::span);
        /// Waking a thread.
        context_switch: DURATION => Span = value(Field::span);
        /// Storing a persistent message that does not wait for the disk.
        store: DURATION => Span = value(Field::span);
        /// Reading one message back from disk.
        read_back: DURATION => Span = value(Field::span);
        /// Storing one persistent message, or a commit, and syncing the disk.
        persist: DURATION => Span = value(Field::span);
        /// Opening a consumer and closing it again.
        consumer: DURATION => Span = value(Field::span);
        /// Making a temporary destination and deleting it again.
        destination: DURATION => Span = value(Field::span);
    }
}

words!(Dialect { "jms" => Jms, "activemq" => ActiveMq, "artemis" => Artemis });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matching {
    Window,
    Cursor,
    Scan,
}

words!(Matching { "window" => Window, "cursor" => Cursor, "scan" => Scan });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Threads {
    PerDestination,
    Pooled,
    Fixed(u32),
}

words!(Threads { "per-destination" => PerDestination, "pooled" => Pooled });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WhenFull {
    Block,
    Reject,
    Spool,
}

words!(WhenFull { "block" => Block, "reject" => Reject, "spool" => Spool });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expired {
    DeadLetter,
    Discard,
}

words!(Expired { "dead-letter" => DeadLetter, "discard" => Discard });

/// Who holds a failed message until its next try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Redelivery {
    /// The session, which does nothing else meanwhile.
    Client,
    Broker,
}

words!(Redelivery { "client" => Client, "broker" => Broker });

pub(super) fn backoff_factor(field: Field) -> Result<f64> {
    field.number_in(1.0..=1000.0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sweep {
    Browse,
    Complete,
}

words!(Sweep { "browse" => Browse, "complete" => Complete });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FanOutWrites {
    Each,
    Shared,
}

words!(FanOutWrites { "each" => Each, "shared" => Shared });

/// `None` turns the sweep off. So does zero, as for ActiveMQ's `expireMessagesPeriod`.
fn expiry_period(field: Field) -> Result<Option<Span>> {
    match field.limit(zero_or_millis)? {
        Some(Span::ZERO) => Ok(None),
        period => Ok(period),
    }
}

/// A time for a setting that the broker counts in milliseconds.
fn zero_or_millis(field: Field) -> Result<Span> {
    let span = field.span()?;
    if !span.is_zero() && span < Span::from_millis(1) {
        return Err(field.must_be("at least 1ms"));
    }
    Ok(span)
}

fn threads(field: Field) -> Result<Threads> {
    match field.node.as_text() {
        Some(text) if text.parse::<i64>().is_err() => {
            field.word().map_err(|error| error.help("a number is the size of a fixed pool"))
        }
        _ => field.whole(1..=MAX_THREADS).map(Threads::Fixed),
    }
}

/// The profile's caveat, and a warning on scan matching unless the caveat already gives one.
fn caveat(layers: &Layers, matching: Matching) -> Option<String> {
    if matching != Matching::Scan {
        return layers.caveat.clone();
    }
    let unvalidated = format!("Scan matching is modelled from documentation, {UNVALIDATED}.");
    Some(match &layers.caveat {
        Some(caveat) if caveat.contains(UNVALIDATED) => caveat.clone(),
        Some(caveat) => format!("{caveat} {unvalidated}"),
        None => unvalidated,
    })
}
