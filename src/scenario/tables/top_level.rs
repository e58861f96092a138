//! Every key of a scenario. The unknown-key check, key paths, overrides and the JSON Schema all
//! follow this one table.

use super::shape::Shape::{
    Any, Constant, Either, Figure, Flag, Form, Limit, List, Map, Named, Number, Table, Text, Whole,
    Word,
};
use super::shape::{Key, LayoutWord, Scale, Section, Shape, Worded};
use super::{Ack, Arrivals, Basis, ColumnType, Expired, Kind, Matching, Quantity, Replies};
use super::{DateOrder, DecimalMark, Routing, Threads, TimeUnit, WhenFull};
use crate::selector::Dialect;

const DURATION: Shape = Figure(Quantity::Duration);
const RATE: Shape = Figure(Quantity::Rate);
const SIZE: Shape = Figure(Quantity::Size);
const SPANS: Shape = List(&List(&DURATION));

/// One key to a row: its name, its shape and what it means.
macro_rules! keys {
    ($($name:ident: $shape:expr, $about:literal;)+) => {
        &[$(Key::new(stringify!($name), $shape, $about)),+]
    };
}

/// The tables in which a misplaced key may belong.
pub(super) static HOMES: [&Section; 9] =
    [&SCENARIO, &BROKER, &COST, &PRODUCER, &REPLY, &CONSUMER, &DESIGN, &OBJECTIVE, &LIMITS];

/// Words that people bring from elsewhere, and the keys that they mean by them.
pub(super) static SYNONYMS: [(&str, &str); 7] = [
    ("concurrency", "count"), ("instances", "count"), ("filter", "selector"), ("filter", "accepts"),
    ("selector", "accepts"), ("time_to_live", "ttl"), ("type", "kind"),
];

pub(super) static SCENARIO: Section = Section::new("the file's top level", &[keys! {
    format: Whole, "The version of the scenario format: 1.";
    name: Text, "The title of reports. Default: the name of the file.";
    duration: DURATION, "All simulated time. The run stops here, drained or not.";
    warmup: DURATION, "Time left out of rates, latencies, mean depth and CPU. Default: 0s.";
    seed: Whole, "The same seed gives the same result. Default: 1.";
    replications: Whole, "Independent runs. Default: 5, or 1 where nothing is random.";
    broker: Table(&BROKER), "The broker. Its profile supplies every key that is left out.";
    producer: Named(&PRODUCER), "A source of messages.";
    consumer: Named(&CONSUMER), "A group of identical consumer instances.";
    design: Named(&DESIGN), "One way to carry the workload. Default: one queue, named `single`.";
    objective: List(&Table(&OBJECTIVE)), "A bound that a design has to meet.";
    sweep: Map(&Any), "Key paths, each with a list of values or `{ from, to, steps, scale }`.";
    limits: Table(&LIMITS), "Ceilings that stop a mistaken scenario quickly.";
}])
.requiring(&["duration"]);

pub(super) static LIMITS: Section = Section::new("[limits]", &[keys! {
    instances: Limit(&Whole), "Consumer instances in one design.";
    destinations: Limit(&Whole), "Destinations in one design.";
    subscriptions: Limit(&Whole), "Instances times the destinations that each reads.";
    messages_held: Limit(&Whole), "Messages in the broker at one time.";
    messages: Limit(&Whole), "Messages, deliveries and sweeps in one replication of one design.";
    grid_points: Limit(&Whole), "Points in a sweep.";
}]);

pub(super) static OBJECTIVE: Section = Section::new("[[objective]]", &[keys! {
    metric: Text, "A path into a design's result, such as `latency_ms.p99`.";
    max: Either(&Text, &Number), "The most that the metric may be: 100, or \"100ms\".";
    min: Either(&Text, &Number), "The least that the metric may be.";
}])
.requiring(&["metric"]);

pub(super) static RANGE: Section = Section::new("a range of [sweep]", &[keys! {
    from: Constant, "The first value.";
    to: Constant, "The last value.";
    steps: Whole, "How many values, both ends included.";
    scale: Word(Scale::WORDS), "How the values are spaced. Default: linear.";
}])
.requiring(&["from", "to"]);

static NAME: &[Key] = keys! { name: Text, "A name that no other of its kind has."; };

// Producers

const SOURCES: &[&str] = &["rate", "schedule", "trace", "outstanding"];

pub(super) static PRODUCER: Section =
    Section::new("[[producer]]", &[NAME, SENDING, PACING, TRACE]).with_rivals(SOURCES).requiring(&["name"]);

pub(super) static PRODUCER_OVERRIDE: Section =
    Section::new("[design.producer.NAME]", &[SENDING, PACING, TRACE]).with_rivals(SOURCES);

static SENDING: &[Key] = keys! {
    rate: RATE, "The mean rate of messages.";
    schedule: List(&Table(&STEP)), "A rate that changes in steps.";
    trace: Text, "A CSV file to replay, relative to the scenario.";
    outstanding: Whole, "A closed loop of this many messages: one is sent for each one finished.";
    enabled: Flag, "False leaves it out, unless a design turns it on. Default: true.";
    start: DURATION, "When it begins to send. Default: 0s.";
    stop: Limit(&DURATION), "When it stops sending. Default: never.";
    messages: Limit(&Whole), "How many messages it sends at most.";
    backlog: Whole, "Messages already waiting when the run begins. Default: 0.";
    size: Form(&SIZE, &SIZES), "The size of a body, or a distribution of sizes. Default: 1KiB.";
    persistent: Flag, "Whether JMSDeliveryMode is PERSISTENT. Default: false.";
    priority: Whole, "JMSPriority, from 0 to 9. Default: 4.";
    ttl: Limit(&DURATION), "Time to live, from the actual send. Default: unlimited.";
    connections: Whole, "Connections that send side by side. Default: 1.";
    reply: Table(&REPLY), "Makes each message a request, which its consumer answers.";
    properties: Map(&Form(&Constant, &GENERATOR)), "A generator for each property or header.";
};

/// The keys that go with `rate` or `schedule` alone.
pub(super) static PACING: &[Key] = keys! {
    arrivals: Word(Arrivals::WORDS), "How arrivals are spaced. Default: poisson.";
    burst: Whole, "Messages in each arrival; `rate` still counts messages. Default: 1.";
};

/// The keys that go with `trace` alone.
pub(super) static TRACE: &[Key] = keys! {
    columns: Map(&Text), "Renames columns of the trace: `{ time = \"Sent at\" }`.";
    types: Map(&Word(ColumnType::WORDS)), "The types of columns: `{ zip = \"string\" }`.";
    null_values: List(&Text), "Cells that stand for NULL, besides the empty one.";
    speed: Number, "How many times faster than recorded the trace is replayed. Default: 1.";
    encoding: Text, "The encoding of the trace, such as `windows-1252`. Default: UTF-8, UTF-16 or GB18030, as found.";
    delimiter: Text, "The character between cells. Default: a comma, semicolon, tab or `|`, as found.";
    decimal: Word(DecimalMark::WORDS), "The decimal mark, where the numbers leave it open.";
    date_order: Word(DateOrder::WORDS), "How to read a date such as 01/02/2024, where the rows leave it open.";
    time_unit: Word(TimeUnit::WORDS), "What the numbers in the time column count. Default: seconds, or what fits a time since 1970.";
    max_line: Figure(Quantity::Size), "The longest row of the trace. Default: 1MiB.";
    max_columns: Whole, "The most columns in the trace. Default: 1000.";
    max_unsorted_cells: Whole, "The most cells held back to sort rows that are out of order. Default: 10 million.";
};

pub(super) static STEP: Section = Section::new("a step of `schedule`", &[keys! {
    at: DURATION, "When this rate begins.";
    rate: RATE, "The mean rate until the next step.";
}])
.requiring(&["at", "rate"]);

pub(super) static REPLY: Section = Section::new("a producer's `reply`", &[keys! {
    timeout: Limit(&DURATION), "How long a client waits for its reply. Default: unlimited.";
    ttl: Limit(&DURATION), "The time to live of a reply. Default: unlimited.";
    clients: Whole, "Clients that share the requests. Default: 1.";
}]);

pub(super) static GENERATOR: Section = Section::new("a generator", &[keys! {
    choice: Either(&List(&Constant), &Map(&Number)), "Values to draw, or texts with weights.";
    cycle: List(&Constant), "Values taken in turn.";
    range: List(&Whole), "Whole numbers in [LOW, HIGH], both ends included.";
    uniform: List(&Number), "Numbers in [LOW, HIGH].";
    normal: Table(&NORMAL), "Normally distributed numbers.";
    zipf: Table(&ZIPF), "Whole numbers from 1 to n, the low ones most often.";
    sequence: Whole, "Whole numbers counting up from this one.";
    weights: List(&Number), "A weight for each value in the list `choice`.";
    missing: Number, "The share of messages without the property. Default: 0.";
}])
.with_rivals(&["choice", "cycle", "range", "uniform", "normal", "zipf", "sequence"]);

pub(super) static NORMAL: Section = Section::new("`normal`", &[keys! {
    mean: Number, "The mean.";
    sd: Number, "The standard deviation.";
}])
.requiring(&["mean", "sd"]);

pub(super) static ZIPF: Section = Section::new("`zipf`", &[keys! {
    n: Whole, "The highest value.";
    exponent: Number, "Value k has weight 1 / k^exponent. Default: 1.";
}])
.requiring(&["n"]);

// Distributions

macro_rules! distributions_of {
    ($figure:expr) => {
        keys! {
            exponential: $figure, "Exponential with this mean.";
            uniform: List(&$figure), "Uniform in [LOW, HIGH].";
            normal: Table(&Section::new("`normal`", &[keys! {
                mean: $figure, "The mean.";
                sd: $figure, "The standard deviation.";
            }])), "Normal, drawn again if negative.";
            lognormal: Table(&Section::new("`lognormal`", &[keys! {
                mean: $figure, "The mean, with `sd`.";
                sd: $figure, "The standard deviation, with `mean`.";
                p50: $figure, "The median, with `p99`.";
                p99: $figure, "The 99th percentile, with `p50`.";
            }])), "Log-normal, by `mean` and `sd` or by `p50` and `p99`.";
            pareto: Table(&Section::new("`pareto`", &[keys! {
                min: $figure, "The least value.";
                shape: Number, "The lower, the heavier the tail.";
            }])), "Pareto.";
            empirical: List(&$figure), "Observed values, each as likely as the next.";
        }
    };
}

pub(super) static SIZES: Section = Section::new("a distribution of sizes", &[distributions_of!(SIZE)])
    .with_rivals(&["exponential", "uniform", "normal", "lognormal", "pareto", "empirical"]);

pub(super) static TIMES: Section = Section::new("a distribution of times", &[
    distributions_of!(DURATION),
    keys! { from: Text, "The property that holds each message's time, in milliseconds."; },
])
.with_rivals(&["exponential", "uniform", "normal", "lognormal", "pareto", "empirical", "from"]);

// Consumers

pub(super) static CONSUMER: Section = Section::new("[[consumer]]", &[NAME, CONSUMING])
.requiring(&["name"]);

pub(super) static CONSUMER_OVERRIDE: Section = Section::new("[design.consumer.NAME]", &[CONSUMING]);

static CONSUMING: &[Key] = keys! {
    selector: Text, "The messages that it wants. Default: all.";
    count: Whole, "Instances, each of which works on one message at a time. Default: 1.";
    enabled: Flag, "False leaves it out, unless a design turns it on. Default: true.";
    service: Form(&DURATION, &TIMES), "The time to process one message. Default: 0s.";
    prefetch: Limit(&Whole), "Unacknowledged messages per subscription. Default: the profile's.";
    start: DURATION, "When it connects. Default: 0s.";
    stop: Limit(&DURATION), "When it closes for good. Default: never.";
    offline: SPANS, "Spans [FROM, TO] in which it is closed.";
    failure_rate: Number, "The share of deliveries that fail and are redelivered. Default: 0.";
    fails: Text, "A selector for poison messages, which always fail.";
    failing: SPANS, "Spans [FROM, TO] in which every delivery fails.";
    ack: Word(Ack::WORDS), "Whether it acknowledges after processing or before. Default: after.";
    exclusive: Flag, "On a queue: the first exclusive subscriber alone is served.";
    durable: Flag, "On a topic: it keeps its backlog while offline.";
    shared: Flag, "On a topic: the instances share one subscription.";
    each: Map(&Form(&List(&Constant), &EACH)), "One group per value, put for {KEY} in `selector`.";
};

pub(super) static EACH: Section = Section::new("a value of `each`", &[keys! {
    range: List(&Whole), "Whole numbers in [LOW, HIGH], both ends included.";
}])
.requiring(&["range"]);

// Designs

pub(super) static DESIGN: Section = Section::new("[[design]]", &[NAME, SPLITTING, keys! {
    kind: Word(Kind::WORDS), "The kind of its destinations. Default: queue.";
    layout: Word(LayoutWord::WORDS), "Which destinations there are. Default: single.";
    routing: Word(Routing::WORDS), "Who picks a message's destination. Default: producer.";
    fan_out: Flag, "Send to every destination that accepts a message, not just the first.";
    replies: Word(Replies::WORDS), "Where replies go. Default: selector.";
    destination: Named(&DESTINATION), "Destinations one by one, in place of `layout`.";
    broker: Table(&BROKER), "Broker keys changed for this design alone.";
    producer: Map(&Table(&PRODUCER_OVERRIDE)), "Producer keys changed for this design, by name.";
    consumer: Map(&Table(&CONSUMER_OVERRIDE)), "Consumer keys changed for this design, by name.";
}])
.with_rivals(&["layout", "destination"])
.requiring(&["name"]);

/// The keys that go with `layout = "split"` alone.
pub(super) static SPLITTING: &[Key] = keys! {
    by: Either(&List(&Text), &Text), "With `split`: the properties that pick the destination.";
    buckets: Limit(&Whole), "With `split`: how many destinations share the combinations.";
};

pub(super) static DESTINATION: Section = Section::new("[[design.destination]]", &[
    NAME,
    keys! {
        kind: Word(Kind::WORDS), "Queue or topic. Default: the design's.";
        accepts: Text, "A selector for the messages that are sent here. Default: all.";
        consumers: Either(&List(&Text), &Text), "The names of the consumers that read it.";
    },
    PER_DESTINATION,
])
.requiring(&["name"]);

// The broker

pub(super) static BROKER: Section = Section::new("[broker]", &[
    keys! { profile: Text, "activemq (the default), artemis, ibm-mq, ideal, or a profile file."; },
    BROKER_WIDE,
    PER_DESTINATION,
]);

pub(super) static PROFILE: Section = Section::new("a profile", &[
    keys! {
        format: Whole, "The version of the profile format: 1.";
        extends: Text, "The profile that supplies the keys left out. Default: activemq.";
        caveat: Text, "What a reader must know before trusting results under this profile.";
    },
    BROKER_WIDE,
    PER_DESTINATION,
]);

pub(super) static MARKED: Section = Section::new("a figure of a profile", &[keys! {
    value: Any, "The setting.";
    basis: Word(Basis::WORDS), "How it is known. Default: assumed.";
    note: Text, "Where it comes from.";
}])
.requiring(&["value"]);

pub(super) static BROKER_WIDE: &[Key] = keys! {
    matching: Word(Matching::WORDS), "How a queue finds a message for a selector.";
    dialect: Word(Dialect::WORDS), "Whose reading of the selector language applies.";
    cores: Whole, "Processor cores that the broker's threads compete for.";
    threads: Either(&Word(Threads::WORDS), &Whole), "Who dispatches; a number is a fixed pool.";
    thread_memory: SIZE, "Memory for each thread.";
    base_threads: Whole, "Threads of an empty broker.";
    threads_per_destination: Whole, "Dedicated threads for each destination.";
    max_threads: Limit(&Whole), "The most threads that the broker can have.";
    time_slice: DURATION, "How long a thread keeps its core while others wait for one.";
    worker_wait: DURATION, "How long a thread keeps its core while a destination's worker waits for one.";
    cold_after: DURATION, "A thread that has slept this long wakes with cold caches.";
    cold_factor: Number, "How many times `cost.context_switch` a cold wake-up costs.";
    total_memory: Limit(&SIZE), "Memory for messages, shared by all destinations.";
    store_limit: Limit(&SIZE), "Disk for persistent messages, shared by all destinations.";
    message_overhead: SIZE, "Memory that a message takes beyond its body.";
    disk_write: DURATION, "One write to the journal, shared by the sends that wait for it.";
    network_delay: DURATION, "One way, between broker and client.";
    queue_prefetch: Limit(&Whole), "The default prefetch on a queue.";
    topic_prefetch: Limit(&Whole), "The default prefetch on a topic.";
    durable_prefetch: Limit(&Whole), "The default prefetch of a durable subscription.";
    consumer_window: Limit(&SIZE), "Bytes that a subscription may hold unacknowledged.";
    cost: Table(&COST), "Processor time, by the step that takes it.";
};

pub(super) static PER_DESTINATION: &[Key] = keys! {
    page_size: Limit(&Whole), "Messages that a queue pages in at a time (maxPageSize).";
    page_bytes: Limit(&SIZE), "Bytes of a queue that is paging which may be loaded at one time.";
    memory_limit: Limit(&SIZE), "Memory for the messages of one destination.";
    when_full: Word(WhenFull::WORDS), "What happens to a send at the memory limit.";
    spool_at: Number, "The share of `memory_limit` at which spooling begins.";
    expiry_period: Limit(&DURATION), "How often a destination sweeps for expired messages.";
    sweep_size: Limit(&Whole), "How many messages a sweep pages in and passes.";
    expired: Word(Expired::WORDS), "What becomes of an expired message.";
    dead_letter_non_persistent: Flag, "Whether non-persistent messages are dead-lettered too.";
    prioritized: Flag, "Dispatch by JMSPriority.";
    max_groups: Limit(&Whole), "Message groups whose owner is remembered.";
    max_redeliveries: Limit(&Whole), "Redeliveries before a message is dead-lettered.";
    redelivery_delay: DURATION, "The wait before the first redelivery.";
    redelivery_backoff: Table(&BACKOFF), "How the wait grows with each redelivery.";
    pending_limit: Limit(&Whole), "Backlog kept for a non-durable subscriber.";
};

static BACKOFF: Section = Section::new("`redelivery_backoff`", &[keys! {
    factor: Number, "Each wait is this many times the one before.";
    max: Limit(&DURATION), "The longest wait.";
}]);

static COST: Section = Section::new("[broker.cost]", &[keys! {
    receive: DURATION, "Taking in one message.";
    parse: DURATION, "Unpacking the properties of one message.";
    selector: DURATION, "One evaluation of a selector.";
    topic_selector: DURATION, "One evaluation on a topic. Default: the profile's, or `selector`.";
    dispatch: DURATION, "One delivery or copy.";
    ack: DURATION, "One acknowledgement.";
    context_switch: DURATION, "Waking a thread.";
    persist: DURATION, "Storing one persistent message.";
    consumer: DURATION, "Opening a consumer and closing it again.";
    destination: DURATION, "Making a temporary destination and deleting it again.";
}]);
