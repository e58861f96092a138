//! The stream of messages: when each is sent and what it holds, from generators and traces.

mod arrivals;
mod chains;
mod domain;
mod generator;
mod names;
mod plan;
mod sampler;
mod script;
mod service;
mod stream;
mod supplied;
#[cfg(test)]
pub(crate) mod tests;

use indexmap::{IndexMap, IndexSet};

pub(crate) use self::chains::{Chains, Retries};
pub(crate) use self::domain::Domain;
use self::plan::{Pace, ProducerPlan};
pub(crate) use self::sampler::{Moments, Sampler};
pub(crate) use self::script::Script;
pub(crate) use self::service::{
    GroupDraws, MessageDraws, MessageKey, ProducerKey, carried_service_time, no_service_time,
    service_end,
};
pub(crate) use self::stream::{Message, Stream};
pub(crate) use self::supplied::REDELIVERY_HEADERS;
use crate::data::TraceCache;
use crate::data::distinct::Identity;
use crate::engine::{Seed, SimTime, Span};
use crate::scenario::{Consumer, Design, Producer, Service};
use crate::selector::{Schema, Slot, Value};
use crate::text::suggestion;
use crate::{Error, Result};

/// What the producers of one design send. Producers and consumers are named by their index in the
/// design.
#[derive(Debug)]
pub(crate) struct Workload {
    schema: Schema,
    plans: Vec<ProducerPlan>,
    chains: Chains,
    /// For each consumer, the property that holds its service time, if one does.
    service_slots: Vec<Option<Slot>>,
    duration: Span,
    notes: Vec<String>,
}

impl Workload {
    pub fn new(design: &Design, duration: Span, traces: &TraceCache) -> Result<Self> {
        let mut paces = Vec::new();
        for producer in &design.producers {
            let pace = Pace::new(producer, duration, traces);
            paces.push(pace.map_err(|error| in_producer(producer, error))?);
        }
        let schema = names::schema(design, &paces);
        let mut workload = Self {
            chains: Chains::new(design, &schema),
            schema,
            plans: Vec::new(),
            service_slots: Vec::new(),
            duration,
            notes: Vec::new(),
        };
        for (index, pace) in paces.into_iter().enumerate() {
            let added = workload.add_producer(design, index, pace);
            added.map_err(|error| in_producer(&design.producers[index], error))?;
        }
        workload.notes.extend(names::near_misses(design, &workload.schema));
        workload.notes.extend(names::fixed_destination_note(design));
        for consumer in &design.consumers {
            let slot = workload.service_slot(consumer)?;
            workload.service_slots.push(slot);
        }
        Ok(workload)
    }

    /// The headers and properties that are set, and the headers that the design reads.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn chains(&self) -> &Chains {
        &self.chains
    }

    /// The length of the run.
    pub fn duration(&self) -> Span {
        self.duration
    }

    /// What the user should know about how the workload was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The messages of `producer` in the replication that has this `seed`.
    pub fn stream(&self, producer: usize, seed: Seed) -> Result<Stream<'_>> {
        Stream::new(&self.plans[producer], &self.schema, seed)
    }

    /// How many messages the run sends on average, backlog included; `None` for a closed loop.
    /// It is an estimate where the run ends within a trace, and 0 for a producer with `after`.
    pub fn expected_messages(&self, producer: usize) -> Option<f64> {
        self.plans[producer].expected_messages()
    }

    /// Messages a second over the whole run, backlog left out; `None` for a closed loop.
    pub fn mean_rate(&self, producer: usize) -> Option<f64> {
        let sent = self.expected_messages(producer)? - self.plans[producer].backlog as f64;
        Some(if sent > 0.0 { sent / self.duration.as_secs_f64() } else { 0.0 })
    }

    /// How long the replay of a producer's trace lasts within the run.
    pub fn replay_time(&self, producer: usize) -> Option<Span> {
        let plan = &self.plans[producer];
        let Pace::Trace { trace, speed } = &plan.pace else { return None };
        Some(trace.last.scaled(speed.recip()).min(plan.active.end - plan.active.start))
    }

    /// The service time that a message holds for `consumer`. `None` if it holds none, or the
    /// consumer draws its own.
    pub fn carried_time(&self, consumer: usize, row: &[Value]) -> Option<Span> {
        let slot = self.service_slots[consumer]?;
        carried_service_time(&row[slot.0])
    }

    /// The values that `producer` can put in `slot`.
    pub fn domain(&self, producer: usize, slot: Slot) -> Domain {
        self.plans[producer].domain(slot).clone()
    }

    /// The values that each producer can put in `slot`.
    pub fn domains(&self, slot: Slot) -> impl Iterator<Item = &Domain> {
        self.setters(slot).map(|(plan, slot)| plan.domain(slot))
    }

    /// Each producer with `slot`, and with each slot whose inherited value some producer copies into it.
    fn setters(&self, slot: Slot) -> impl Iterator<Item = (&ProducerPlan, Slot)> {
        let mut slots = IndexSet::from([slot.0]);
        let mut nth = 0;
        while let Some(&copy) = slots.get_index(nth) {
            let inheriting = self.plans.iter().filter(|plan| plan.inherits(Slot(copy)));
            slots.extend(inheriting.map(|plan| plan.original(Slot(copy)).0));
            nth += 1;
        }
        let with_each_plan = |slot| self.plans.iter().map(move |plan| (plan, Slot(slot)));
        slots.into_iter().flat_map(with_each_plan).filter(|(plan, slot)| !plan.inherits(*slot))
    }

    /// The producers that can have set what `producer` inherits in `slot`, each with the slot that it set.
    pub fn origins(&self, producer: usize, slot: Slot) -> Vec<(usize, Slot)> {
        let mut holders = IndexSet::from([(producer, slot.0)]);
        let mut origins = Vec::new();
        let mut nth = 0;
        while let Some(&(holder, slot)) = holders.get_index(nth) {
            let plan = &self.plans[holder];
            if plan.inherits(Slot(slot)) {
                let feeders = self.chains.drivers(holder).flat_map(|it| self.chains.feeders(it));
                holders.extend(feeders.map(|feeder| (feeder, plan.original(Slot(slot)).0)));
            } else {
                origins.push((holder, Slot(slot)));
            }
            nth += 1;
        }
        origins
    }

    /// The slot that `producer` copies into `slot`, or else `slot` itself.
    pub fn original(&self, producer: usize, slot: Slot) -> Slot {
        self.plans[producer].original(slot)
    }

    /// Whether every message has the same in both slots, because one copies the other or both a third.
    pub fn are_copies(&self, a: Slot, b: Slot) -> bool {
        let mut is_copied = false;
        for plan in &self.plans {
            if plan.original(a) == plan.original(b) {
                is_copied = true;
            } else if plan.inherited.contains(&a) && plan.inherited.contains(&b) {
                continue;
            } else if plan.sets(a) || plan.sets(b) {
                return false;
            }
        }
        is_copied && a != b
    }

    /// Every value that any producer can put in `slot`, with `Null` if it can be missing, in order of
    /// first mention. `None` if there are more than `most`, or they cannot be counted.
    pub fn distinct_values(&self, slot: Slot, most: usize) -> Option<Vec<Value>> {
        let mut distinct = IndexMap::new();
        for (plan, slot) in self.setters(slot) {
            let domain = plan.domain(slot);
            let null = (domain.missing() > 0.0).then_some(Value::Null);
            for value in domain.listed(plan.most_messages())?.chain(null) {
                distinct.insert(Identity::of(&value), value);
                if distinct.len() > most {
                    return None;
                }
            }
        }
        Some(distinct.into_values().collect())
    }

    fn add_producer(&mut self, design: &Design, index: usize, pace: Pace) -> Result<()> {
        let plan = ProducerPlan::new(design, index, pace, &self.schema, self.duration)?;
        self.review_trace(&design.producers[index], &plan.pace)?;
        self.plans.push(plan);
        Ok(())
    }

    /// Notes how a trace was read, and what of it the run leaves out.
    fn review_trace(&mut self, producer: &Producer, pace: &Pace) -> Result<()> {
        let Pace::Trace { trace, speed } = pace else { return Ok(()) };
        let duration_s = rounded_seconds(self.duration);
        let first = trace.first.scaled(speed.recip());
        if first >= self.duration {
            let cause = format!(
                "{}: the first row is at {} s, but the run ends at {duration_s} s",
                trace.path().display(),
                rounded_seconds(first)
            );
            return Err(Error::bad_input(cause)
                .help("plain numbers in the time column are seconds from the start of the run")
                .help("raise `duration`, or set `time_unit` to \"ms\", \"us\", \"ns\" or \"days\" (Excel's dates)"));
        }
        let mut notes = trace.notes.clone();
        let last = producer.start + trace.last.scaled(speed.recip());
        let end = SimTime::START + self.duration;
        let stops_early =
            producer.stop < end || producer.messages.is_some_and(|most| most < trace.rows);
        if last >= end && !stops_early {
            notes.push(format!(
                "the last row is at {} s, but the run ends at {duration_s} s; raise `duration` to replay it all",
                rounded_seconds(last.since_start())
            ));
        }
        for column in &trace.columns {
            let name = &column.name;
            if producer.properties.contains_key(name) {
                notes.push(format!("column `{name}` is replaced by the generator in `properties`"));
            }
        }
        for note in notes {
            let note = format!("{}: {note}", trace.file_name());
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        Ok(())
    }

    /// The slot from which `consumer` takes its service time. It is an error if that holds no times.
    fn service_slot(&self, consumer: &Consumer) -> Result<Option<Slot>> {
        let Service::From(property) = &consumer.service else { return Ok(None) };
        let subject =
            format!("consumer `{}` takes its service time from `{property}`", consumer.name);
        let Some(slot) = self.schema.slot(property) else {
            let mut numeric = Vec::new();
            for slot in slots(&self.schema) {
                if self.domains(slot).any(Domain::has_numbers) {
                    numeric.push(self.schema.name(slot));
                }
            }
            return Err(Error::bad_input(format!("{subject}, which no producer sets"))
                .help(suggestion(property, numeric)));
        };
        if !self.domains(slot).any(Domain::has_numbers) {
            return Err(Error::bad_input(format!("{subject}, which is never a number"))
                .help("it must hold milliseconds, without a unit"));
        }
        let lowest = self.domains(slot).filter_map(Domain::lowest_recorded).fold(0.0, f64::min);
        if lowest < 0.0 {
            return Err(Error::bad_input(format!("{subject}, which the trace gives as {lowest}"))
                .help(format!("if that stands for no value, set `null_values = [\"{lowest}\"]`")));
        }
        Ok(Some(slot))
    }
}

/// Every slot of `schema`, in order.
pub(super) fn slots(schema: &Schema) -> impl Iterator<Item = Slot> + use<> {
    (0..schema.len()).map(Slot)
}

fn in_producer(producer: &Producer, error: Error) -> Error {
    error.context(format_args!("producer `{}`", producer.name))
}

/// Seconds, to the nearest millisecond.
fn rounded_seconds(span: Span) -> f64 {
    span.as_millis_f64().round() / 1e3
}
