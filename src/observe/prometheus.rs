//! A broker's metrics as Prometheus scrapes them: from Artemis's plugin, or from the JMX exporter on Classic.

use indexmap::IndexMap;
use serde_json::{Map, Value as Json};

use super::beans::{self, ATTRIBUTES, Bean, Collector, Keys};
use super::sample::{Form, Sample};
use crate::scenario::Kind;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Exporter {
    Artemis,
    Classic(Kind),
}

/// How the names of a destination's metrics begin. The rest spells an attribute of its MBean.
const PREFIXES: [(&str, Exporter); 3] = [
    ("artemis_", Exporter::Artemis),
    ("activemq_queue_", Exporter::Classic(Kind::Queue)),
    ("activemq_topic_", Exporter::Classic(Kind::Topic)),
];

struct Metric<'a> {
    exporter: Exporter,
    /// Without its prefix.
    name: &'a str,
    labels: Keys,
    value: &'a str,
}

impl<'a> Metric<'a> {
    /// Reads `name{label="text",…} value`, which a timestamp may follow.
    fn parse(line: &'a str) -> Option<Self> {
        let (prefix, exporter) =
            PREFIXES.into_iter().find(|(prefix, _)| line.starts_with(prefix))?;
        let (name, rest) = line[prefix.len()..].split_once('{')?;
        let (labels, figures) = rest.rsplit_once('}')?;
        let value = figures.split_whitespace().next()?;
        Some(Self { exporter, name, labels: beans::pairs(labels), value })
    }

    fn attribute(&self) -> Option<&'static str> {
        let name = self.name.trim_end_matches("_total").replace("scheduled_message", "scheduled");
        let name = name.replace('_', "");
        ATTRIBUTES.split(' ').find(|attribute| attribute.eq_ignore_ascii_case(&name))
    }
}

pub(super) fn is_metric_of_broker(line: &str) -> bool {
    Metric::parse(line).is_some()
}

pub(super) fn read(lines: &[&str], origin: &str) -> Result<Sample> {
    let mut destinations = IndexMap::<(Exporter, String), Map<String, Json>>::new();
    for (number, line) in (1..).zip(lines) {
        let Some(metric) = Metric::parse(line) else { continue };
        let name = metric.labels.get("queue").or(metric.labels.get("destination"));
        let Some((name, attribute)) = name.zip(metric.attribute()) else { continue };
        let attributes = destinations.entry((metric.exporter, name.clone())).or_default();
        attributes.insert("Name".to_owned(), name.as_str().into());
        attributes.insert("Address".to_owned(), metric.labels.get("address").cloned().into());
        if attributes.insert(attribute.to_owned(), metric.value.into()).is_some() {
            return Err(Error::bad_input(format!("line {number} repeats a metric of its queue"))
                .help("save each scrape of one broker in a file of its own"));
        }
    }
    let mut collector = Collector::default();
    for ((exporter, name), attributes) in destinations {
        collector.add(&match exporter {
            Exporter::Artemis => Bean::artemis_queue(attributes),
            Exporter::Classic(kind) => Bean::classic_destination(&name, kind, attributes),
        })?;
    }
    let sample = collector.finish(origin, Form::Prometheus);
    sample.ok_or_else(|| Error::bad_input("it has metrics of a broker, but of no destination"))
}
