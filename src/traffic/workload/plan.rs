//! The plan of one producer: when it sends, how many messages, and each header and property.

use std::ops::Range;
use std::sync::Arc;

use super::arrivals::Timetable;
use super::domain::Domain;
use super::generator::{CompiledGenerator, zipf_weights};
use super::sampler::Sampler;
use super::slots;
use super::supplied::{Supplied, supplied};
use crate::data::distinct::merged;
use crate::data::header;
use crate::data::header::Treatment;
use crate::data::trace::{Trace, TraceCache};
use crate::engine::{SimTime, Span};
use crate::scenario::{ColumnType, Design, Generator, Producer, Source, Values};
use crate::selector::{Schema, Slot, Value};
use crate::text::suggestion;
use crate::{Error, Result};

/// What decides the time of each message.
#[derive(Debug)]
pub(super) enum Pace {
    Timetable(Timetable),
    Trace {
        trace: Arc<Trace>,
        speed: f64,
    },
    ClosedLoop,
    /// A consumer's work.
    After,
}

impl Pace {
    pub fn new(producer: &Producer, duration: Span, traces: &TraceCache) -> Result<Self> {
        Ok(match &producer.source {
            Source::Schedule(schedule) => {
                let active = active(producer, duration);
                let timetable =
                    Timetable::new(schedule, &active, producer.arrivals, producer.burst);
                Self::Timetable(timetable)
            }
            Source::Trace(source) => {
                Self::Trace { trace: traces.get(source)?, speed: source.speed }
            }
            Source::ClosedLoop { .. } => Self::ClosedLoop,
            Source::After(_) => Self::After,
        })
    }

    pub fn trace(&self) -> Option<&Trace> {
        match self {
            Self::Trace { trace, .. } => Some(trace),
            _ => None,
        }
    }
}

/// The part of the run in which a producer sends.
fn active(producer: &Producer, duration: Span) -> Range<SimTime> {
    producer.start..producer.stop.min(SimTime::START + duration)
}

/// A slot that takes the value of another.
#[derive(Clone, Copy, Debug)]
pub(super) struct SlotCopy {
    pub slot: Slot,
    pub original: Slot,
}

#[derive(Debug)]
pub(super) struct ProducerPlan {
    pub name: String,
    pub pace: Pace,
    pub active: Range<SimTime>,
    pub backlog: u64,
    /// The most that it sends after the backlog.
    pub messages: Option<u64>,
    pub size: Sampler,
    pub priority: u8,
    pub persistent: bool,
    /// Generators, which run after the columns of a trace are filled in.
    pub generators: Vec<(Slot, CompiledGenerator)>,
    /// Defaults for the headers that are still empty then and must have a value.
    pub fallbacks: Vec<(Slot, CompiledGenerator)>,
    /// Copies, which are filled last.
    pub copies: Vec<SlotCopy>,
    /// The slots that keep the value of the message in hand.
    pub inherited: Vec<Slot>,
    pub inherits_priority: bool,
    /// The slot of each column of the trace.
    pub columns: Vec<Slot>,
    /// By slot.
    domains: Vec<Domain>,
}

impl ProducerPlan {
    /// `index` is the producer's position in its design, which keeps its IDs apart from the others'.
    pub fn new(
        design: &Design,
        index: usize,
        pace: Pace,
        schema: &Schema,
        duration: Span,
    ) -> Result<Self> {
        let producer = &design.producers[index];
        let mut plan = Self {
            name: producer.name.clone(),
            pace,
            active: active(producer, duration),
            backlog: producer.backlog,
            messages: producer.messages,
            size: Sampler::new(&producer.size),
            priority: producer.priority,
            persistent: producer.persistent,
            generators: Vec::new(),
            fallbacks: Vec::new(),
            copies: Vec::new(),
            inherited: Vec::new(),
            inherits_priority: producer.after().is_some_and(|after| after.inherits_priority),
            columns: Vec::new(),
            domains: vec![Domain::Missing; schema.len()],
        };
        if let Some(trace) = plan.pace.trace() {
            for column in &trace.columns {
                let slot = slot_of(schema, &column.name);
                plan.columns.push(slot);
                if column.missing < 1.0 {
                    plan.domains[slot.0] = Domain::Column(column.clone());
                }
            }
        }
        let has_replies = producer.reply.is_some();
        let mut copies = Vec::new();
        for (name, generator) in &producer.properties {
            match &generator.values {
                // A request keeps its own ID.
                Values::From(_) if name == header::CORRELATION_ID && has_replies => {}
                Values::From(original) if Treatment::of(name).is_none() => {
                    copies.push((name, original));
                }
                _ => plan
                    .generate(slot_of(schema, name), name, generator)
                    .map_err(|error| in_property(name, error))?,
            }
        }
        plan.add_headers(schema, index + 1, has_replies);
        plan.add_supplied(schema, design, producer)?;
        if let Pace::After = plan.pace {
            plan.add_inherited(schema, producer);
        }
        for (name, original) in copies {
            plan.add_copy(schema, producer, slot_of(schema, name), original)
                .map_err(|error| in_property(name, error))?;
        }
        Ok(plan)
    }

    pub fn domain(&self, slot: Slot) -> &Domain {
        &self.domains[slot.0]
    }

    /// Whether any of its messages has a value in `slot`.
    pub fn sets(&self, slot: Slot) -> bool {
        self.domain(slot).missing() < 1.0
    }

    /// Whether `slot` has a value of the message in hand, as it is or as a copy.
    pub fn inherits(&self, slot: Slot) -> bool {
        matches!(self.domain(slot), Domain::Inherited)
    }

    /// The slot that `slot` is a copy of, or else itself.
    pub fn original(&self, slot: Slot) -> Slot {
        match self.copies.iter().find(|copy| copy.slot == slot) {
            Some(copy) => copy.original,
            None => slot,
        }
    }

    /// Properties are inherited, which JMS's own begin with `JMSX`. Headers are not.
    fn add_inherited(&mut self, schema: &Schema, producer: &Producer) {
        for slot in slots(schema) {
            let name = schema.name(slot);
            let is_property = !name.starts_with("JMS") || name.starts_with("JMSX");
            let is_own = self.sets(slot) || producer.properties.contains_key(name);
            if (is_property && !is_own) || (name == header::PRIORITY && self.inherits_priority) {
                self.generators.retain(|&(filled, _)| filled != slot);
                self.inherited.push(slot);
                self.domains[slot.0] = Domain::Inherited;
            }
        }
    }

    /// Makes `slot` a copy of the property `from`, which the producer has to set.
    fn add_copy(
        &mut self,
        schema: &Schema,
        producer: &Producer,
        slot: Slot,
        from: &str,
    ) -> Result<()> {
        let mut known = Vec::new();
        for original in slots(schema) {
            let name = schema.name(original);
            let is_set = self.sets(original)
                || self.columns.contains(&original)
                || producer.properties.contains_key(name);
            if is_set && name == from {
                self.copies.push(SlotCopy { slot, original });
                self.domains[slot.0] = self.domain(original).clone();
                return Ok(());
            }
            if is_set && original != slot {
                known.push(name);
            }
        }
        let cause = format!("it copies `{from}`, which the producer does not set");
        Err(Error::bad_input(cause).help(suggestion(from, known)))
    }

    fn generate(&mut self, slot: Slot, name: &str, generator: &Generator) -> Result<()> {
        let mut generator = generator.clone();
        if let Some(treatment) = Treatment::of(name) {
            let Some(values) = standard_values(treatment, &generator.values) else {
                return Err(Error::bad_input(format!(
                    "has other values, but {}",
                    treatment.rule()
                )));
            };
            generator.values = values;
        }
        self.fill(slot, CompiledGenerator::new(&generator)?, Domain::of(&generator));
        Ok(())
    }

    fn fill(&mut self, slot: Slot, generator: CompiledGenerator, domain: Domain) {
        self.generators.retain(|&(filled, _)| filled != slot);
        self.generators.push((slot, generator));
        self.domains[slot.0] = domain;
    }

    /// Supplies the headers that a JMS client sets by itself.
    fn add_headers(&mut self, schema: &Schema, producer_number: usize, has_replies: bool) {
        let usual = [
            (header::PRIORITY, Value::Long(self.priority.into())),
            (header::DELIVERY_MODE, header::delivery_mode(self.persistent)),
        ];
        for (name, value) in usual {
            let Some(slot) = schema.slot(name) else { continue };
            let domain = with_default(self.domain(slot), &value);
            self.fall_back(slot, CompiledGenerator::always(value), domain);
        }
        if let Some(slot) = schema.slot(header::MESSAGE_ID) {
            let generator = CompiledGenerator::id(format!("ID:{producer_number}-"));
            self.fall_back(slot, generator, Domain::Opaque(ColumnType::String));
        }
        if let Some(slot) = schema.slot(header::TIMESTAMP) {
            self.fall_back(slot, self.clock(Span::ZERO), Domain::Opaque(ColumnType::Number));
        }
        if has_replies && let Some(slot) = schema.slot(header::CORRELATION_ID) {
            let generator = CompiledGenerator::id(format!("req-{producer_number}-"));
            self.fill(slot, generator, Domain::Opaque(ColumnType::String));
        }
    }

    /// Fills the headers that the broker supplies, unless the producer sets them.
    fn add_supplied(
        &mut self,
        schema: &Schema,
        design: &Design,
        producer: &Producer,
    ) -> Result<()> {
        for slot in slots(schema) {
            if self.sets(slot) {
                continue;
            }
            let name = schema.name(slot);
            match supplied(name, design, producer) {
                Some(Supplied::Constant(value)) => {
                    let constant = Generator { values: Values::Constant(value), missing: 0.0 };
                    self.generate(slot, name, &constant)?;
                }
                Some(Supplied::Time(later)) => {
                    self.fill(slot, self.clock(later), Domain::Opaque(ColumnType::Number));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// A generator of the time that is `later` than each send, in milliseconds.
    fn clock(&self, later: Span) -> CompiledGenerator {
        let mut at_start_ms = later.as_millis_f64() as i64;
        if let Some(trace) = self.pace.trace()
            && let Some(epoch_ms) = trace.epoch_ms
        {
            at_start_ms += epoch_ms - self.active.start.since_start().as_millis_f64() as i64;
        }
        CompiledGenerator::timestamp(at_start_ms)
    }

    /// If `slot` can be missing, makes `generator` its default and `filled` its domain.
    fn fall_back(&mut self, slot: Slot, generator: CompiledGenerator, filled: Domain) {
        let missing = self.domain(slot).missing();
        if missing >= 1.0 {
            self.fill(slot, generator, filled);
        } else if missing > 0.0 {
            self.fallbacks.push((slot, generator));
            self.domains[slot.0] = filled;
        }
    }

    /// The expected number of messages, backlog included. `None` for a closed loop.
    pub fn expected_messages(&self) -> Option<f64> {
        let unlimited = match &self.pace {
            Pace::Timetable(timetable) => timetable.expected_messages(),
            Pace::Trace { trace, speed } => {
                trace.rows_before((self.active.end - self.active.start).scaled(*speed))
            }
            Pace::ClosedLoop => return None,
            Pace::After => 0.0,
        };
        let limit = self.messages.map_or(f64::INFINITY, |most| most as f64);
        Some(self.backlog as f64 + unlimited.min(limit))
    }

    /// An upper bound on the messages of any replication, backlog included.
    pub fn most_messages(&self) -> Option<u64> {
        let unlimited = match &self.pace {
            Pace::Timetable(timetable) if !timetable.is_random() => {
                Some(timetable.expected_messages() as u64)
            }
            Pace::Trace { trace, .. } => Some(trace.rows),
            _ => None,
        };
        let most = unlimited.into_iter().chain(self.messages).min()?;
        Some(most.saturating_add(self.backlog))
    }
}

fn slot_of(schema: &Schema, name: &str) -> Slot {
    schema.slot(name).expect("the schema has every producer's names")
}

fn in_property(name: &str, error: Error) -> Error {
    error.context(format_args!("property `{name}`"))
}

/// `values` as a selector sees them, or `None` if the header cannot have one of them.
fn standard_values(treatment: Treatment, values: &Values) -> Option<Values> {
    let mut weighted = Vec::new();
    match *values {
        Values::Constant(ref value) => {
            return treatment.standard_value(value).map(Values::Constant);
        }
        Values::Cycle(ref values) => {
            let values = values.iter().map(|value| treatment.standard_value(value));
            return values.collect::<Option<_>>().map(Values::Cycle);
        }
        Values::Choice(ref choices) => {
            for (value, weight) in choices {
                weighted.push((treatment.standard_value(value)?, *weight));
            }
        }
        Values::Range { low, high } => {
            for code in low..=high {
                weighted.push((treatment.standard_value(&Value::Long(code))?, 1.0));
            }
        }
        Values::Zipf { n: n @ ..=9, exponent } => {
            return standard_values(treatment, &Values::Choice(zipf_weights(n, exponent)));
        }
        _ => return None,
    }
    Some(Values::Choice(weighted))
}

/// The domain of a priority or delivery mode, with `default` in place of a missing value.
fn with_default(domain: &Domain, default: &Value) -> Domain {
    let mut weighted = Vec::new();
    match domain {
        Domain::Finite { values, .. } => weighted.clone_from(values),
        Domain::Cycle { values, .. } => {
            for value in values {
                weighted.push((value.clone(), 1.0));
            }
        }
        Domain::Column(column) => {
            for (value, rows) in column.values.iter().flatten() {
                weighted.push((value.clone(), *rows as f64));
            }
        }
        _ => {}
    }
    let missing = domain.missing();
    let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in &mut weighted {
        *weight *= (1.0 - missing) / total;
    }
    weighted.push((default.clone(), missing));
    Domain::Finite { values: merged(weighted), missing: 0.0 }
}
