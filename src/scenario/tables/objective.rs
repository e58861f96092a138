//! `[[objective]]`: a bound on a metric, or a deadline, that a design has to meet.

use serde::{Deserialize, Serialize};

use super::selector::selector;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields, Named};
use crate::scenario::metric::{EACH, Metric, MetricUnit, Subject};
use crate::scenario::shape::Shape::{Either, Number, Text};
use crate::scenario::shape::{DURATION, Section};
use crate::scenario::units::{Quantity, format_whole_duration};
use crate::selector::{Dialect, Selector};
use crate::text::key_path;

pub(in crate::scenario) static OBJECTIVE: Section = Section::new(
    "[[objective]]",
    &[keys! {
        /// A path into a design's result, such as `latency_ms.p99`.
        metric: Text;
        /// The most that the metric may be: 100, or "100ms".
        max: Either(&Text, &Number);
        /// The least that the metric may be.
        min: Either(&Text, &Number);
        /// In place of `metric`: a deadline, from when the producer meant to send.
        within: DURATION;
        /// The consumer that has to keep the deadline. Default: "*", each consumer.
        consumer: Text;
        /// A producer: the deadline runs from when it meant to send the first message of the chain.
        from: Text;
        /// The share of the messages that it wants which must be done in time. Default: 0.99.
        share: Number;
        /// The deadline holds in every span of this length. Default: over the run.
        every: DURATION;
        /// A property, such as the tenant: each of its values has to keep the deadline by itself.
        per: Text;
        /// A selector: the deadline covers only these messages. Default: all.
        where: Text;
    }],
)
.with_rivals(&["metric", "within"]);

/// An objective is the same for every broker, and no broker ever sees its `where`.
const DIALECT: Dialect = Dialect::ActiveMq;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Objective {
    pub metric: Metric,
    /// The metric as the scenario spells it, which its result repeats.
    pub written: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// For a deadline, `metric` only names the figure, as `consumers.NAME.within_500ms`.
    pub deadline: Option<Deadline>,
    /// For a deadline from end to end: the producer with whose messages it begins.
    pub from: Option<String>,
    /// For a deadline: the property whose values, the tenants, each have to keep it.
    #[serde(default)]
    pub per: Option<String>,
    /// For a deadline: the text of its `where`.
    #[serde(default)]
    pub condition: Option<String>,
    /// The parts that some design sets apart from the consumer that it names, if it limits time.
    #[serde(default)]
    pub parts: Vec<String>,
}

impl Objective {
    pub(in crate::scenario) fn read(
        fields: Fields,
        producers: &Named,
        consumers: &Named,
    ) -> Result<Self> {
        let form = fields.required_rival()?;
        if form.key == "within" {
            fields.only_with("`metric`", &["min", "max"])?;
            return Self::read_deadline(fields, producers, consumers);
        }
        fields.only_with("`within`", &["consumer", "from", "share", "every", "per", "where"])?;
        let written = form.text()?.to_owned();
        let metric = Metric::parse(&written).map_err(|error| form.error(error.message()))?;
        match &metric.subject {
            Subject::Producer(name) => check_name(form, "producer", name, producers)?,
            Subject::Consumer(name) => check_name(form, "consumer", name, consumers)?,
            _ => {}
        }
        let min = fields.optional("min", |field| bound(field, form, &metric))?;
        let max = fields.optional("max", |field| bound(field, form, &metric))?;
        match (min, max) {
            (None, None) => Err(fields.error("[[objective]] needs `max` or `min`")),
            (Some(min), Some(max)) if min > max => {
                Err(fields.required("min")?.must_be("at most `max`"))
            }
            _ => Ok(Self { written, min, max, ..Self::on(metric) }),
        }
    }

    /// One that has no bounds yet.
    fn on(metric: Metric) -> Self {
        Self {
            written: metric.to_string(),
            metric,
            min: None,
            max: None,
            deadline: None,
            from: None,
            per: None,
            condition: None,
            parts: Vec::new(),
        }
    }

    fn read_deadline(fields: Fields, producers: &Named, consumers: &Named) -> Result<Self> {
        let from = fields.optional("from", |field| {
            check_name(field, "producer", field.text()?, producers)?;
            field.text().map(str::to_owned)
        })?;
        let subject = match fields.get("consumer") {
            Some(field) if field.text()? != EACH => {
                let name = field.text()?;
                check_name(field, "consumer", name, consumers)?;
                Subject::Consumer(name.to_owned())
            }
            _ => Subject::EachConsumer,
        };
        let deadline = Deadline {
            share: fields.or("share", Deadline::USUAL_SHARE, positive_share)?,
            within: fields.required("within")?.positive_span()?,
            every: fields.optional("every", Field::positive_span)?,
        };
        let per = fields.optional("per", |field| field.name().map(str::to_owned))?;
        let condition = fields.or("where", None, |field| selector(field, DIALECT))?;
        let mut figure = deadline.figure();
        if from.is_some() {
            figure += "_end_to_end";
        }
        if let Some(property) = &per {
            figure += &format!("_per_{property}");
        }
        Ok(Self {
            min: Some(deadline.share),
            deadline: Some(deadline),
            from,
            per,
            condition: condition.map(|selector| selector.source().to_owned()),
            ..Self::on(Metric::new(subject, &[&figure]))
        })
    }

    /// Its `where`.
    pub fn selector(&self) -> Option<Selector> {
        Selector::parse(self.condition.as_ref()?, DIALECT).ok()
    }

    /// The headers and properties that `per` and `where` read.
    pub fn properties(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.per.clone());
        if let Some(selector) = self.selector() {
            names.extend(selector.identifiers().map(str::to_owned));
        }
        names
    }

    /// The limit that it puts on how long messages take, if it puts one.
    pub fn time_limit_ms(&self) -> Option<f64> {
        match self.deadline {
            Some(deadline) => Some(deadline.within.as_millis_f64()),
            None if self.metric.is_latency() => self.max,
            None => None,
        }
    }

    /// Its [time limit](Self::time_limit_ms), if that is on this consumer, on all messages, or on
    /// a whole chain, which no one stage may take longer than.
    pub fn latency_limit_ms(&self, consumer: &str) -> Option<f64> {
        if self.metric.subject != Subject::Design && !self.names(consumer) && !self.is_end_to_end()
        {
            return None;
        }
        self.time_limit_ms()
    }

    /// Whether the stages before the consumer that it names count too.
    pub fn is_end_to_end(&self) -> bool {
        self.from.is_some() || self.metric.figure().contains(&"end_to_end_ms")
    }

    /// A count or a maximum grows with the run, so its bound means something only for the length
    /// written. So does a deadline in every span.
    pub fn holds_for_any_length(&self) -> bool {
        if let Some(deadline) = self.deadline {
            return deadline.every.is_none();
        }
        let statistics = ["mean", "p50", "p90", "p95", "p99", "p999", "load"];
        matches!(self.metric.unit(), MetricUnit::PerSecond | MetricUnit::Utilization)
            || statistics.contains(&self.metric.last_key())
    }

    /// Whether it allows some messages of the kind that a result counts under `key`, such as `expired`.
    pub fn allows(&self, key: &str) -> bool {
        self.metric.last_key() == key && self.max > Some(0.0)
    }

    /// Whether this consumer's messages can count in its figure, as they can unless it names another.
    pub fn may_concern(&self, consumer: &str) -> bool {
        self.is_end_to_end()
            || self.names(consumer)
            || !matches!(self.metric.subject, Subject::Consumer(_))
    }

    /// Whether it is on this consumer, by name or as one of all.
    pub fn names(&self, consumer: &str) -> bool {
        self.metric.subject.covers_consumer(consumer) || self.parts.iter().any(|it| it == consumer)
    }
}

/// The strictest limit that `objectives` put on the latency of this consumer's messages.
pub(crate) fn strictest_limit_ms(objectives: &[Objective], consumer: &str) -> Option<f64> {
    objectives.iter().filter_map(|objective| objective.latency_limit_ms(consumer)).reduce(f64::min)
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Deadline {
    pub within: Span,
    pub share: f64,
    pub every: Option<Span>,
}

impl Deadline {
    /// The share that has to be in time, unless the scenario says otherwise.
    pub const USUAL_SHARE: f64 = 0.99;

    /// The key under which a result has the share that was in time: `within_500ms_every_1min`.
    fn figure(&self) -> String {
        let within = format_whole_duration(self.within);
        match self.every {
            Some(every) => format!("within_{within}_every_{}", format_whole_duration(every)),
            None => format!("within_{within}"),
        }
    }

    /// The span in which a message is sent. One that is sent at the very end of a span belongs to the next.
    pub fn span_of(&self, sent: SimTime) -> usize {
        self.every.map_or(0, |every| (sent.since_start().as_nanos() / every.as_nanos()) as usize)
    }

    pub fn spans(&self, end: SimTime) -> usize {
        self.span_of(end) + 1
    }

    /// The late messages beyond those that it allows. It is met at zero or below.
    pub fn excess(&self, late: f64, wanted: f64) -> f64 {
        // `1 - 0.9` is a hair under a tenth.
        late - (1.0 - self.share) * (1.0 + 1e-9) * wanted
    }
}

/// Refuses the `name` in `field` unless one of `tables` has it.
fn check_name(field: Field, noun: &str, name: &str, tables: &Named) -> Result<()> {
    if tables.contains_key(name) {
        return Ok(());
    }
    Err(field.node.origin.unknown_name(noun, name, tables.keys().copied()))
}

fn positive_share(field: Field) -> Result<f64> {
    let share = field.share()?;
    if share == 0.0 { Err(field.must_be("more than zero")) } else { Ok(share) }
}

/// A number in the unit of `metric`, or a figure with a unit of the same kind.
fn bound(field: Field, metric_field: Field, metric: &Metric) -> Result<f64> {
    const NANOS_PER_MS: f64 = 1e6;
    let Some(text) = field.node.as_text() else { return field.number() };
    match metric.unit() {
        MetricUnit::Millis => return Ok(field.figure(Quantity::Duration)? / NANOS_PER_MS),
        MetricUnit::PerSecond => return field.figure(Quantity::Rate),
        MetricUnit::Bytes => return field.figure(Quantity::Size),
        _ => {}
    }
    // Where the bound has a unit and the metric has none, the metric is the likelier mistake.
    for quantity in [Quantity::Duration, Quantity::Rate, Quantity::Size] {
        if quantity.parse(text).is_some() {
            let cause = format!("`{}` is {}, but this metric is not", field.key, quantity.noun());
            return Err(metric_field.error(cause).help(suggest_metric(quantity, metric)));
        }
    }
    field.number()
}

/// Advice on a metric that measures `quantity`, as `mistaken` does not.
fn suggest_metric(quantity: Quantity, mistaken: &Metric) -> String {
    match quantity {
        Quantity::Duration => {
            format!("did you mean `{}`?", key_path::join(latency_like(mistaken).keys()))
        }
        Quantity::Rate => "such a metric has `_per_s` in its name".to_owned(),
        Quantity::Size => "such a metric has `_bytes` in its name".to_owned(),
    }
}

/// The latency of the producer or consumer that `metric` is on, by its statistic if it has one.
fn latency_like(metric: &Metric) -> Metric {
    const STATISTICS: [&str; 7] = ["mean", "p50", "p90", "p95", "p99", "p999", "max"];
    let subject = match &metric.subject {
        Subject::Destination(_) => Subject::Design,
        subject => subject.clone(),
    };
    let statistic = if STATISTICS.contains(&metric.last_key()) { metric.last_key() } else { "p99" };
    Metric::new(subject, &["latency_ms", statistic])
}
