//! A figure of a design's result, as a path such as `consumers.refunds.latency_ms.p99` names it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::text::key_path;
use crate::{Result, format};

/// In place of a name: each consumer, or each producer.
pub(super) const EACH: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Metric {
    pub subject: Subject,
    /// The keys below the subject, such as `latency_ms` and `p99`. No user's name is among them.
    figure: Vec<String>,
}

/// What a metric is a figure of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Subject {
    Design,
    Consumer(String),
    EachConsumer,
    Producer(String),
    EachProducer,
    Destination(String),
    Resource(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetricUnit {
    Millis,
    Micros,
    PerSecond,
    Bytes,
    /// The share of messages that keep a deadline, which is near 1.
    ShareInTime,
    Utilization,
    Number,
}

impl Subject {
    /// The result's map that has it, and its key there. `None` for the whole design.
    pub fn place(&self) -> Option<[&str; 2]> {
        match self {
            Self::Design => None,
            Self::Consumer(name) => Some(["consumers", name]),
            Self::EachConsumer => Some(["consumers", EACH]),
            Self::Producer(name) => Some(["producers", name]),
            Self::EachProducer => Some(["producers", EACH]),
            Self::Destination(name) => Some(["destinations", name]),
            Self::Resource(name) => Some(["resources", name]),
        }
    }

    pub fn is_each(&self) -> bool {
        matches!(self, Self::EachConsumer | Self::EachProducer)
    }

    /// Whether it is this consumer, by name or as one of all.
    pub fn covers_consumer(&self, consumer: &str) -> bool {
        match self {
            Self::Consumer(name) => name == consumer,
            _ => *self == Self::EachConsumer,
        }
    }
}

impl Metric {
    pub fn new(subject: Subject, figure: &[&str]) -> Self {
        Self { subject, figure: figure.iter().copied().map(str::to_owned).collect() }
    }

    pub fn of_design(figure: &[&str]) -> Self {
        Self::new(Subject::Design, figure)
    }

    pub fn of_consumer(name: &str, figure: &[&str]) -> Self {
        Self::new(Subject::Consumer(name.to_owned()), figure)
    }

    pub fn of_producer(name: &str, figure: &[&str]) -> Self {
        Self::new(Subject::Producer(name.to_owned()), figure)
    }

    /// Only the syntax is checked, not whether a result has such a figure.
    pub fn parse(path: &str) -> Result<Self> {
        let keys = key_path::split(path)?;
        Ok(match &Vec::from_iter(keys.iter().map(String::as_str))[..] {
            ["consumers", EACH, figure @ ..] => Self::new(Subject::EachConsumer, figure),
            ["consumers", name, figure @ ..] => Self::of_consumer(name, figure),
            ["producers", EACH, figure @ ..] => Self::new(Subject::EachProducer, figure),
            ["producers", name, figure @ ..] => Self::of_producer(name, figure),
            ["destinations", name, figure @ ..] => {
                Self::new(Subject::Destination((*name).to_owned()), figure)
            }
            ["resources", name, figure @ ..] => {
                Self::new(Subject::Resource((*name).to_owned()), figure)
            }
            figure => Self::of_design(figure),
        })
    }

    /// The metric that a result names, as in `objectives[].metric`.
    pub fn in_result(path: &str) -> Self {
        Self::parse(path).expect("a result names only metrics that have been parsed")
    }

    /// The same figure of another subject.
    pub fn with_subject(&self, subject: Subject) -> Self {
        Self { subject, figure: self.figure.clone() }
    }

    /// The keys below the subject, to match on: `["latency_ms", "p99"]`.
    pub fn figure(&self) -> Vec<&str> {
        self.figure.iter().map(String::as_str).collect()
    }

    /// The figure's last key: `p99`, `expired`.
    pub fn last_key(&self) -> &str {
        self.figure.last().map_or("", String::as_str)
    }

    /// Whether it is a statistic of a latency or of a round trip.
    pub fn is_latency(&self) -> bool {
        matches!(self.figure()[..], [.., "latency_ms" | "end_to_end_ms" | "round_trip_ms", _])
    }

    /// The whole path, from the design down.
    pub fn keys(&self) -> Vec<&str> {
        let mut keys = Vec::from_iter(self.subject.place().into_iter().flatten());
        keys.extend(self.figure());
        keys
    }

    /// Looks it up in the JSON of a design's result.
    pub fn find_in<'a>(&self, design: &'a Json) -> Option<&'a Json> {
        self.keys().into_iter().try_fold(design, Json::get)
    }

    /// A key of a result ends in its unit, and the statistics below it share that.
    pub fn unit(&self) -> MetricUnit {
        for key in self.figure.iter().rev() {
            return match key.as_str() {
                "cpu_us_per_message" => MetricUnit::Micros,
                _ if key.starts_with("within_") => MetricUnit::ShareInTime,
                _ if key.ends_with("_ms") => MetricUnit::Millis,
                _ if key.ends_with("_per_s") => MetricUnit::PerSecond,
                _ if key.ends_with("_bytes") => MetricUnit::Bytes,
                _ if key.ends_with("utilization") => MetricUnit::Utilization,
                _ => continue,
            };
        }
        MetricUnit::Number
    }

    /// A value of it, with its unit.
    pub fn show(&self, value: f64) -> String {
        match self.unit() {
            MetricUnit::Millis => format::millis(value),
            MetricUnit::Micros => format::millis(value / 1e3),
            MetricUnit::PerSecond => format::rate(value),
            MetricUnit::Bytes => format::bytes(value),
            MetricUnit::ShareInTime => format::share(value),
            MetricUnit::Utilization => format::percent(value),
            MetricUnit::Number => format::number(value),
        }
    }

    /// `` p99 latency of `refunds` ``. It reads well after "the".
    pub fn name(&self) -> String {
        let figure = super::metric_name::figure_name(&self.figure());
        let preposition = if figure.contains(" of ") { "for" } else { "of" };
        match &self.subject {
            Subject::Design => figure,
            Subject::EachConsumer => format!("{figure} {preposition} each consumer"),
            Subject::EachProducer => format!("{figure} {preposition} each producer"),
            Subject::Consumer(name)
            | Subject::Producer(name)
            | Subject::Destination(name)
            | Subject::Resource(name) => {
                format!("{figure} {preposition} `{name}`")
            }
        }
    }

    /// [`Self::name`] for a title or a label, which is plain text.
    pub fn label(&self) -> String {
        self.name().replace('`', "")
    }
}

/// The path, as results and their `intervals` spell it.
impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject.place() {
            Some([map, _]) if self.subject.is_each() => {
                write!(formatter, "{map}.{EACH}.{}", key_path::join(&self.figure))
            }
            _ => formatter.write_str(&key_path::join(self.keys())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_comes_from_the_figure_and_never_from_a_name() {
        let cases = [
            ("consumers.a.latency_ms.p99", "2.05 s"),
            ("oldest_ms", "2.05 s"),
            ("depth.growth_per_s", "2,048/s"),
            ("broker.peak_memory_bytes", "2 KiB"),
            ("consumers.slow_ms.consumed", "2,048"),
            ("consumers.latency_ms.consumed", "2,048"),
        ];
        for (path, expected) in cases {
            let metric = Metric::parse(path).unwrap();
            assert_eq!(metric.show(2048.0), expected, "{path}");
            assert_eq!(metric.to_string(), path);
        }
        assert_eq!(Metric::parse("consumers.*.within_1s").unwrap().show(0.995), "99.5%");
    }
}
