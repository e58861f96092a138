//! Where the messages under examination come from: a producer, or the selectors' own constants.

use super::marginal::{Marginal, Shape};
use crate::Result;
use crate::data::Column;
use crate::engine::Seed;
use crate::model::sim::Plan;
use crate::scenario::{self, Arrivals, ColumnType, Producer};
use crate::selector::reason::{Reasoner, Subject, Type, Usage};
use crate::selector::{Schema, Slot, Value};
use crate::traffic::census::MessageSample;
use crate::traffic::later_stages::LaterStage;
use crate::traffic::workload::{Domain, Workload};

/// The most messages that are drawn from a producer where reasoning does not reach.
pub(super) const MAX_SAMPLE: usize = 20_000;
/// A run can be empty, so the number of runs that a sample is drawn from needs a bound of its own.
const MAX_RUNS: u64 = 20_000;
/// A Poisson producer's sequence is followed this many standard deviations past its mean length.
const SEQUENCE_MARGIN_SD: f64 = 4.0;
/// A number of rows that is computed from shares can be off by this much.
const ROUNDING_ROWS: f64 = 0.001;

#[derive(Clone, Copy)]
pub(in crate::checks) enum Source<'a> {
    Producer {
        plan: &'a Plan<'a>,
        /// One for each producer of the plan.
        stages: &'a [LaterStage],
        workload: &'a Workload,
        index: usize,
        producer: &'a Producer,
        seed: Seed,
    },
    /// Each property is missing, or has any value of a type that the selectors compare it with.
    Arbitrary { usage: &'a Usage<'a>, schema: &'a Schema },
}

impl<'a> Source<'a> {
    pub fn of_producer(
        plan: &'a Plan<'a>,
        stages: &'a [LaterStage],
        index: usize,
        seed: Seed,
    ) -> Self {
        let (workload, producer) = (&plan.workload, &plan.design.producers[index]);
        Self::Producer { plan, stages, workload, index, producer, seed }
    }

    /// `Some` for a producer with `after`.
    pub fn later_stage(self) -> Option<&'a LaterStage> {
        let Self::Producer { stages, index, producer, .. } = self else { return None };
        producer.after().map(|_| &stages[index])
    }

    pub fn schema(self) -> &'a Schema {
        match self {
            Self::Producer { workload, .. } => workload.schema(),
            Self::Arbitrary { schema, .. } => schema,
        }
    }

    /// The names of all the properties and headers in the schema.
    pub fn property_names(self) -> impl Iterator<Item = &'a str> {
        let schema = self.schema();
        (0..schema.len()).map(|slot| schema.name(Slot(slot)))
    }

    /// How many messages the source sends, if that is known beforehand.
    pub fn expected_messages(self) -> Option<f64> {
        let Self::Producer { workload, index, .. } = self else { return None };
        self.later_stage().map_or(workload.expected_messages(index), |stage| Some(stage.messages))
    }

    /// How many messages the source can send: a cycle or a sequence goes no further.
    pub(super) fn max_messages(self) -> u64 {
        let Self::Producer { producer, .. } = self else { return u64::MAX };
        let mut max = u64::MAX;
        if let Some(mean) = self.expected_messages() {
            let is_fixed = self.is_trace() || producer.arrivals == Arrivals::Constant;
            let margin = if is_fixed { 0.0 } else { SEQUENCE_MARGIN_SD * (mean.sqrt() + 1.0) };
            max = (mean + margin).ceil() as u64;
        }
        if let Some(limit) = producer.messages {
            max = max.min(limit.saturating_add(producer.backlog));
        }
        max.max(1)
    }

    pub fn is_trace(self) -> bool {
        let Self::Producer { producer, .. } = self else { return false };
        matches!(producer.source, scenario::Source::Trace(_))
    }

    pub fn is_closed_loop(self) -> bool {
        let Self::Producer { producer, .. } = self else { return false };
        matches!(producer.source, scenario::Source::ClosedLoop { .. })
    }

    /// `None` for arbitrary messages.
    pub(super) fn domain(self, name: &str) -> Option<Domain> {
        let Self::Producer { workload, index, .. } = self else { return None };
        let Some(slot) = workload.schema().slot(name) else { return Some(Domain::Missing) };
        Some(match workload.domain(index, slot) {
            Domain::Inherited => self.inherited_domain(slot),
            own => own,
        })
    }

    /// The slot that `slot` is a copy of, or else itself.
    pub(super) fn original(self, slot: Slot) -> Slot {
        match self {
            Self::Producer { workload, index, .. } => workload.original(index, slot),
            Self::Arbitrary { .. } => slot,
        }
    }

    /// Whether every run has the same value of `name` in its n-th message.
    pub(super) fn is_certain(self, name: &str) -> bool {
        let Some(domain) = self.domain(name) else { return false };
        match domain {
            Domain::Missing | Domain::Column(_) => true,
            Domain::Opaque(_) => self.is_trace(),
            Domain::Finite { values, missing } => values.len() == 1 && missing == 0.0,
            Domain::Cycle { missing, .. } | Domain::Sequence { missing, .. } => missing == 0.0,
            _ => false,
        }
    }

    /// The types that `name` has when it is there.
    pub fn types(self, name: &str) -> Vec<Type> {
        self.marginal(name).types()
    }

    pub(super) fn marginal(self, name: &str) -> Marginal {
        if let Self::Arbitrary { usage, .. } = self {
            return Marginal::arbitrary(usage.types(name));
        }
        match self.domain(name).unwrap_or(Domain::Missing) {
            Domain::Missing => Marginal::listed(Vec::new(), 1.0),
            Domain::Finite { values, missing } => Marginal::listed(values, missing),
            Domain::Cycle { values, missing } => {
                let reached = self.max_messages().try_into().unwrap_or(usize::MAX);
                let weighted = values.into_iter().take(reached).map(|value| (value, 1.0));
                Marginal::listed(weighted.collect(), missing)
            }
            Domain::Range { low, high, missing } => {
                Marginal::exact(Shape::Integers { low, high }, missing)
            }
            Domain::Zipf { n, exponent, missing } => {
                let n = n.try_into().unwrap_or(i64::MAX);
                Marginal::exact(Shape::Zipf { n, exponent }, missing)
            }
            Domain::Uniform { low, high, missing } => {
                Marginal::exact(Shape::Uniform { low, high }, missing)
            }
            Domain::Normal { mean, sd, missing } => {
                Marginal::exact(Shape::Normal { mean, sd }, missing)
            }
            Domain::Sequence { first, missing } => {
                let last = first.saturating_add_unsigned(self.max_messages() - 1);
                Marginal::exact(Shape::Integers { low: first, high: last }, missing)
            }
            Domain::Opaque(ColumnType::Number) => Marginal::inexact(vec![Type::Long], None, 0.0),
            Domain::Opaque(kind) => Marginal::inexact(types_of(kind), None, 0.0),
            Domain::Column(column) => self.marginal_of_column(&column),
            Domain::Inherited => {
                self.inherited_marginal(self.schema().slot(name).expect("it has a domain"))
            }
        }
    }

    /// A column's values are exact only if the run replays every row.
    fn marginal_of_column(self, column: &Column) -> Marginal {
        let Some(values) = &column.values else {
            return Marginal::inexact(types_of(column.kind), column.range.clone(), column.missing);
        };
        let mut weighted = Vec::new();
        let mut rows_with_value = 0.0;
        for (value, rows) in values.iter() {
            weighted.push((value.clone(), *rows as f64));
            rows_with_value += *rows as f64;
        }
        let rows = rows_with_value / (1.0 - column.missing);
        let is_exact =
            self.messages_after_backlog().is_some_and(|sent| sent > rows - ROUNDING_ROWS);
        Marginal { is_exact, ..Marginal::listed(weighted, column.missing) }
    }

    /// How many messages the source sends besides its starting backlog, if that is known.
    pub fn messages_after_backlog(self) -> Option<f64> {
        let Self::Producer { producer, .. } = self else { return None };
        Some(self.expected_messages()? - producer.backlog as f64)
    }

    /// Shows `visit` one message after another until it returns false, and says whether they ran
    /// out first. Only a trace does: other sources go on with further runs.
    pub(super) fn visit(self, mut visit: impl FnMut(&[Value]) -> bool) -> Result<bool> {
        let Self::Producer { workload, index, seed, .. } = self else {
            self.visit_arbitrary(&mut visit);
            return Ok(false);
        };
        if let Some(stage) = self.later_stage() {
            _ = stage.rows.iter().all(|row| visit(row));
            return Ok(false);
        }
        let runs = if self.is_trace() { 1 } else { MAX_RUNS };
        for run in 0..runs {
            let mut sample = MessageSample::of_run(workload, index, seed.nth(run), u64::MAX)?;
            while let Some(sampled) = sample.draw()? {
                if !visit(&sampled.message.values) {
                    return Ok(false);
                }
            }
        }
        Ok(self.is_trace())
    }

    fn visit_arbitrary(self, visit: &mut dyn FnMut(&[Value]) -> bool) {
        let Self::Arbitrary { usage, .. } = self else { return };
        let types: Vec<_> = self.property_names().map(|name| usage.types(name)).collect();
        let mut rng = Seed::new(1).stream();
        loop {
            let mut message = Vec::new();
            for (name, types) in self.property_names().zip(&types) {
                message.push(usage.invent(name, types, &mut rng));
            }
            if !visit(&message) {
                return;
            }
        }
    }

    /// A message of this source, with each value moved from its slot to the index of its variable.
    pub(super) fn by_variable(self, reasoner: &Reasoner, message: &[Value]) -> Vec<Value> {
        let mut values = Vec::new();
        for (name, subject) in reasoner.subjects() {
            let Subject::Property { .. } = subject else { break };
            values.push(match self.schema().slot(name) {
                Some(slot) => message[slot.0].clone(),
                None => Value::Null,
            });
        }
        values
    }
}

fn types_of(kind: ColumnType) -> Vec<Type> {
    match kind {
        ColumnType::String => vec![Type::Text],
        ColumnType::Number => vec![Type::Long, Type::Double],
        ColumnType::Boolean => vec![Type::Bool],
    }
}
