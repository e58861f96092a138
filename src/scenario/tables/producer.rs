//! `[[producer]]`: a source of messages, when it sends and what they hold.

use indexmap::IndexMap;

use super::after::{AFTER, After, after, is_inherit};
use super::counts::{COUNTS, CountsSource};
use super::distribution::{self, Distribution, SIZES};
use super::generator::{GENERATOR, Generator, properties};
use super::trace::{FORMAT_KEYS, TRACE, TraceSource};
use crate::Result;
use crate::data::{Counts, RateStep, Schedule};
use crate::engine::{SimTime, Span};
use crate::scenario::declare::{keys, table, words};
use crate::scenario::field::{Field, Fields};
use crate::scenario::folder::Folder;
use crate::scenario::shape::Shape::{
    Constant, Either, Flag, Form, Limit, List, Map, Number, Table, Text, Whole, Word,
};
use crate::scenario::shape::{DURATION, NAME, RATE, SIZE, Section, Worded};
use crate::scenario::units::Quantity;
use crate::selector::Dialect;

const MAX_CONNECTIONS: u32 = 100_000;
const MAX_MESSAGES: u64 = u64::MAX >> 1;
const SOURCES: &[&str] = &["rate", "schedule", "counts", "trace", "outstanding", "after"];
const DEFAULT_PRIORITY: u8 = 4;

pub(in crate::scenario) static PRODUCER: Section =
    Section::new("[[producer]]", &[NAME, SENDING, PACING, COUNTS, TRACE, AFTER])
        .with_rivals(SOURCES)
        .requiring(&["name"]);

pub(in crate::scenario) static PRODUCER_OVERRIDE: Section =
    Section::new("[design.producer.NAME]", &[SENDING, PACING, COUNTS, TRACE, AFTER])
        .with_rivals(SOURCES);

pub(in crate::scenario) static REPLY: Section = Section::new("a producer's `reply`", &[REPLY_KEYS]);

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct Producer {
        pub name: String,
        pub source: Source,
        /// Whether it plays a trace or a metrics export.
        pub is_recorded: bool = fields.get("trace").or(fields.get("counts")).is_some(),
        pub is_async: bool = fields.or("async", false, Field::flag)?,
    }

    fn read(fields: Fields, name: String, source: Source, start: SimTime, stop: SimTime, backlog: u64);

    /// The keys that apply only with `rate` or `schedule`, and `burst` with `after` too.
    pub(in crate::scenario) static PACING = {
        /// How arrivals are spaced. Default: poisson.
        arrivals: Word(Arrivals::WORDS) => Arrivals = or(Arrivals::Poisson, Field::word);
        /// Messages in each arrival; `rate` still counts messages. With `after`: for each message. Default: 1.
        burst: Whole => u32 = or(1, Field::positive_count);
    }

    static SENDING = {
        /// The mean rate of messages.
        rate: RATE;
        /// A rate that changes in steps.
        schedule: List(&Table(&STEP));
        /// A metrics export to play as a schedule, relative to the scenario.
        counts: Text;
        /// A CSV file to replay, relative to the scenario.
        trace: Text;
        /// A closed loop of this many messages: one is sent for each one finished.
        outstanding: Whole;
        /// A consumer: it sends as that ends the service of a message, whose properties it inherits.
        after: Text;
        // Already applied, with the scenario's own.
        /// Multiplies its traffic, as the top-level key does. Default: 1.
        traffic: Number => f64 = or(1.0, traffic_factor);
        /// False leaves it out, unless a design turns it on. Default: true.
        enabled: Flag;
        /// When it begins to send. Default: 0s.
        start: DURATION => SimTime;
        // `SimTime::NEVER` for the whole run.
        /// When it stops sending. Default: never.
        stop: Limit(&DURATION) => SimTime;
        /// How many messages it sends at most.
        messages: Limit(&Whole) => Option<u64> = limit(message_count);
        /// Messages already waiting when the run begins. Default: 0.
        backlog: Whole => u64;
        // In bytes.
        /// The size of a body, or a distribution of sizes. Default: 1KiB.
        size: Form(&SIZE, &SIZES)
            => Distribution = or(Distribution::Constant(1024.0), distribution::size);
        /// Whether JMSDeliveryMode is PERSISTENT. Default: false.
        persistent: Flag => bool = or(false, Field::flag);
        /// JMSPriority, from 0 to 9. With `after`, "inherit" takes that of the message in hand. Default: 4.
        priority: Either(&Word(&["inherit"]), &Whole)
            => u8 = or(DEFAULT_PRIORITY, |field| priority(field, &source));
        /// Time to live, from the actual send. Default: unlimited.
        ttl: Limit(&DURATION) => Option<Span> = limit(Field::positive_span);
        /// Connections that send side by side. Default: 1.
        connections: Whole => u32 = or(1, connection_count);
        /// Makes each message a request, which its consumer answers.
        reply: Table(&REPLY) => Option<Reply> = optional(reply);
        // `None` for a session that is not transacted.
        /// A transacted session that commits every so many messages. Default: not transacted.
        batch: Whole => Option<u32> = optional(|field| batch(field, &source, connections, reply));
        /// A persistent send does not wait for the broker (useAsyncSend). Default: false.
        async: Flag;
        /// How long the broker's scheduler holds each message back. Default: 0s.
        delay: DURATION => Span = or(Span::ZERO, Field::span);
        /// A generator for each property or header.
        properties: Map(&Form(&Constant, &GENERATOR))
            => IndexMap<String, Generator> = or(IndexMap::new(), properties);
    }
}

impl Producer {
    /// `Some` for one that a consumer's work drives.
    pub fn after(&self) -> Option<&After> {
        if let Source::After(after) = &self.source { Some(after) } else { None }
    }

    /// The first of its keys that makes its traffic change in the course of a run.
    pub(super) fn changing_key(&self) -> Option<&'static str> {
        match &self.source {
            _ if self.backlog > 0 => Some("backlog"),
            Source::Schedule(schedule) if schedule.changes_after_start() => Some("schedule"),
            Source::Trace(_) => Some("trace"),
            _ if self.start > SimTime::START => Some("start"),
            _ if self.stop != SimTime::NEVER => Some("stop"),
            _ if self.messages.is_some() => Some("messages"),
            _ => None,
        }
    }

    /// The mean number of messages that its schedule sends before `end`, and 0 without a schedule.
    pub(in crate::scenario) fn expected_sends(&self, end: SimTime) -> f64 {
        let Source::Schedule(schedule) = &self.source else { return 0.0 };
        let sends = schedule.messages(&(self.start..self.stop.min(end)));
        // A burst comes whole, however low the rate.
        let sends = if sends > 0.0 { sends.max(self.burst.into()) } else { 0.0 };
        match self.messages {
            Some(max) => sends.min(max as f64),
            None => sends,
        }
    }

    /// The producer with its own `traffic` and the scenario's applied. A closed loop and one with
    /// `after` send what the design lets them, and stay as they are.
    pub(in crate::scenario) fn scaled(mut self, scenario_traffic: f64) -> Self {
        let times = self.traffic * scenario_traffic;
        match &mut self.source {
            Source::ClosedLoop { .. } | Source::After(_) => return self,
            _ if times == 1.0 => return self,
            Source::Schedule(schedule) => schedule.scale(times),
            Source::Trace(trace) => trace.speed *= times,
        }
        let scaled = |count: u64| ((count as f64 * times).round() as u64).min(MAX_MESSAGES);
        Self { messages: self.messages.map(scaled), backlog: scaled(self.backlog), ..self }
    }
}

table! {
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Reply {}

    fn read(fields: Fields);

    static REPLY_KEYS = {
        /// How long a client waits for its reply. Default: unlimited.
        timeout: Limit(&DURATION) => Span = or(Span::FOREVER, timeout);
        /// The time to live of a reply. Default: unlimited.
        ttl: Limit(&DURATION) => Option<Span> = limit(Field::positive_span);
        /// Clients that share the requests. Default: 1.
        clients: Whole => u32 = or(1, connection_count);
    }
}

/// What decides when a producer sends.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Schedule(Schedule),
    Trace(Box<TraceSource>),
    ClosedLoop { outstanding: u32 },
    After(Box<After>),
}

pub(in crate::scenario) static STEP: Section = Section::new(
    "a step of `schedule`",
    &[keys! {
        /// When this rate begins.
        at: DURATION;
        /// The mean rate until the next step.
        rate: RATE;
    }],
)
.requiring(&["at", "rate"]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrivals {
    Poisson,
    Constant,
}

words!(Arrivals { "poisson" => Poisson, "constant" => Constant });

pub(in crate::scenario) fn producer(
    fields: Fields,
    folder: Folder,
    dialect: Dialect,
) -> Result<Producer> {
    let lifetime = fields.lifetime("start", "stop")?;
    let backlog = fields.or("backlog", 0, message_count)?;
    let name = fields.name()?.to_owned();
    let source = source(fields, backlog, folder, dialect)?;
    Producer::read(fields, name, source, lifetime.start, lifetime.end, backlog)
}

fn source(fields: Fields, backlog: u64, folder: Folder, dialect: Dialect) -> Result<Source> {
    // A producer with a backlog need not send anything more.
    if backlog > 0 && fields.rival()?.is_none() {
        check_source_keys(fields, "rate")?;
        return Ok(Source::Schedule(Schedule::steady(0.0)));
    }
    let form = fields.required_rival()?;
    check_source_keys(fields, form.key)?;
    match form.key {
        "rate" => {
            let per_second = form.figure(Quantity::Rate)?;
            if per_second == 0.0 && backlog == 0 {
                let help = "`enabled = false` leaves a producer out";
                return Err(form.must_be("more than zero").help(help));
            }
            Ok(Source::Schedule(Schedule::steady(per_second)))
        }
        "schedule" => Ok(Source::Schedule(Schedule::new(steps(form)?))),
        "counts" => {
            let source = CountsSource::read(fields, folder.file(form)?)?;
            Ok(Source::Schedule(Schedule::new(Counts::read(&source)?.steps)))
        }
        "trace" => Ok(Source::Trace(Box::new(TraceSource::read(fields, folder.file(form)?)?))),
        "after" => Ok(Source::After(Box::new(after(fields, dialect)?))),
        _ => Ok(Source::ClosedLoop { outstanding: form.positive_count()? }),
    }
}

/// Refuses the keys that do not go with `source`, which is one of [`SOURCES`].
fn check_source_keys(fields: Fields, source: &str) -> Result<()> {
    if source != "trace" {
        for key in TRACE {
            let is_shared_with_counts = source == "counts" && FORMAT_KEYS.contains(&key.name);
            if !is_shared_with_counts {
                fields.only_with("`trace`", &[key.name])?;
            }
        }
    }
    if source != "counts" {
        fields.group_only_with("`counts`", COUNTS)?;
    }
    if source != "after" {
        fields.group_only_with("`after`", AFTER)?;
    }
    if matches!(source, "trace" | "outstanding") {
        fields.group_only_with("`rate` or `schedule`", PACING)?;
    }
    Ok(())
}

fn steps(field: Field) -> Result<Vec<RateStep>> {
    let mut steps: Vec<RateStep> = Vec::new();
    for item in field.filled_items()? {
        let step = item.fields(&STEP)?;
        let at = step.required("at")?.instant()?;
        if steps.last().is_some_and(|previous| previous.at >= at) {
            return Err(step.required("at")?.must_be("later than in the step before"));
        }
        steps.push(RateStep { at, per_second: step.required("rate")?.figure(Quantity::Rate)? });
    }
    Ok(steps)
}

fn priority(field: Field, source: &Source) -> Result<u8> {
    match source {
        Source::After(_) if is_inherit(field) => Ok(DEFAULT_PRIORITY),
        _ if is_inherit(field) => {
            Err(field.error("only a producer with `after` can inherit a priority"))
        }
        _ => field.whole(0..=9),
    }
}

fn reply(field: Field) -> Result<Reply> {
    Reply::read(field.fields(&REPLY)?)
}

fn connection_count(field: Field) -> Result<u32> {
    field.whole(1..=MAX_CONNECTIONS)
}

/// Refuses a transaction that would wait for what only its own commit can bring.
fn batch(field: Field, source: &Source, connections: u32, reply: Option<Reply>) -> Result<u32> {
    let batch = field.positive_count()?;
    // Every connection may be one message short of its commit.
    let needed = u64::from(connections) * u64::from(batch - 1) + 1;
    match *source {
        _ if reply.is_some() => Err(field
            .error("a request cannot wait for its reply inside a transaction")
            .help("remove `batch` or `reply`")),
        Source::ClosedLoop { outstanding } if u64::from(outstanding) < needed => Err(field
            .error(format!("a closed loop of {outstanding} messages would stall before a commit"))
            .help(format!("lower `batch`, or write `outstanding = {needed}` or more"))),
        _ => Ok(batch),
    }
}

pub(in crate::scenario) fn traffic_factor(field: Field) -> Result<f64> {
    field.number_in(1e-6..=1e6)
}

fn message_count(field: Field) -> Result<u64> {
    field.whole(0..=MAX_MESSAGES)
}

fn timeout(field: Field) -> Result<Span> {
    Ok(field.limit(Field::positive_span)?.unwrap_or(Span::FOREVER))
}
