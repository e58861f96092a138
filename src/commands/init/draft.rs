//! The parts of a starter, and their order on the page.

use std::path::Path;

use indexmap::IndexMap;

use super::sheet::{Basis, Line, Sheet};
use crate::scenario::Kind;
use crate::vendor::Vendor;
use crate::vendor::config::Figure;

const OPENING: &str = "\
# A scenario states one workload (producers and consumers), and the designs that could carry it.
#
#   brokersim check FILE            finds messages that no consumer wants, without simulating
#   brokersim run FILE --out DIR    compares the designs, and writes a report with charts
#   brokersim sweep FILE            repeats that for each value in [sweep]
#   brokersim advise FILE           searches for the cheapest design that meets the objectives
";

const EXAMPLE_OBJECTIVE: &str = "\
# [[objective]]
# metric = \"latency_ms.p99\"
# max = 1000
";

/// Stands in where nothing says how long the work takes.
pub(super) const GUESSED_SERVICE_MS: f64 = 5.0;
/// The most instances that are proposed for a consumer.
const MAX_PROPOSED_INSTANCES: f64 = 100.0;

pub(super) struct Draft {
    /// `duration` and the like.
    pub run: Vec<Line>,
    /// The duration that `run` states.
    pub seconds: f64,
    pub make: Vendor,
    /// The keys of `[broker]`, of which the profile comes first.
    pub broker: Vec<Line>,
    pub producers: Vec<Producer>,
    pub about_consumers: String,
    pub consumers: Vec<Consumer>,
    /// The column of a trace whose values name the consumers, and stand in their selectors.
    pub copied_column: Option<String>,
    pub designs: Vec<Design>,
    /// The keys of `[[objective]]`. None is made up for a user's own traffic or broker.
    pub objective: Vec<Line>,
    /// The key that sets the load, and values to try.
    pub sweep: Line,
    pub endnotes: Vec<Endnote>,
    /// What the running broker has and the scenario lacks.
    pub left_open: Vec<String>,
}

/// A list under a heading, in the comment at the end of the file.
pub(super) struct Endnote {
    heading: String,
    items: Vec<String>,
}

pub(super) struct Producer {
    pub name: String,
    pub about: String,
    /// A list below `about`.
    pub facts: Vec<String>,
    pub lines: Vec<Line>,
    pub properties: Vec<Line>,
}

pub(super) struct Consumer {
    pub name: String,
    pub count: u32,
    pub count_basis: Option<Basis>,
    pub enabled: bool,
    pub lines: Vec<Line>,
}

#[derive(Default)]
pub(super) struct Design {
    pub name: String,
    pub about: String,
    pub lines: Vec<Line>,
    pub broker: Vec<Line>,
    /// The keys of each destination, by its name.
    pub destinations: IndexMap<String, Vec<Line>>,
    /// The keys that the design changes in every producer.
    pub producers: Vec<Line>,
    /// The keys that the design changes in consumers, by their names.
    pub consumers: IndexMap<String, Vec<Line>>,
}

impl Design {
    pub fn new(name: &str, about: &str, lines: Vec<Line>) -> Self {
        Self { name: name.to_owned(), about: about.to_owned(), lines, ..Self::default() }
    }

    pub fn change(&mut self, consumer: &str, line: Line) {
        self.consumers.entry(consumer.to_owned()).or_default().push(line);
    }

    pub fn set_enabled(&mut self, consumers: &[String], enabled: bool) {
        for consumer in consumers {
            self.change(consumer, Line::toml("enabled", enabled));
        }
    }

    /// On a topic every instance would otherwise get a copy of its own.
    pub fn share(&mut self, consumer: &Consumer) {
        if consumer.count > 1 {
            let line = Line::toml("shared", true).remark("its instances share the work");
            self.change(&consumer.name, line);
        }
    }

    fn write(&self, sheet: &mut Sheet, producers: &[Producer]) {
        sheet.gap();
        sheet.comment(&self.about);
        sheet.item("design", &self.name, &self.lines);
        sheet.table(&["design", "broker"], &self.broker);
        for (name, lines) in &self.destinations {
            sheet.item("design.destination", name, lines);
        }
        for producer in producers {
            sheet.table(&["design", "producer", &producer.name], &self.producers);
        }
        for (name, lines) in &self.consumers {
            sheet.table(&["design", "consumer", name], lines);
        }
    }
}

impl Consumer {
    pub fn new(name: &str, count: u32, lines: Vec<Line>) -> Self {
        Self { name: name.to_owned(), count, count_basis: None, enabled: true, lines }
    }

    pub fn selecting(name: &str, count: u32, selector: Option<&str>, service: Line) -> Self {
        match selector {
            Some(selector) => {
                Self::new(name, count, vec![Line::text("selector", selector), service])
            }
            None => Self::new(name, count, vec![service]),
        }
    }

    /// The consumer's lines, with those for `count` and `enabled`.
    fn all_lines(&self) -> Vec<Line> {
        let mut lines = self.lines.clone();
        lines.push_mut(Line::toml("count", self.count)).basis = self.count_basis;
        if !self.enabled {
            lines.push(Line::toml("enabled", false).remark("its own design turns it on"));
        }
        lines
    }
}

impl Draft {
    pub fn set_make(&mut self, make: Vendor, remark: &str) {
        let profile = match make {
            Vendor::Classic => "activemq",
            Vendor::Artemis => "artemis",
            Vendor::IbmMq => "ibm-mq",
        };
        self.make = make;
        self.broker[0] = Line::text("profile", profile).remark(remark);
    }

    /// Sets a key of `[broker]`, in place of what an earlier source gave.
    pub fn set_broker(&mut self, key: &str, figure: Figure, basis: Basis, why: &str) {
        self.broker.retain(|line| line.key != key);
        self.broker.push(Line::figure(key, figure).marked(basis, why));
    }

    /// Makes room for other consumers: designs and the objective are about the present ones.
    pub fn clear_consumers(&mut self) {
        self.consumers.clear();
        self.copied_column = None;
        self.designs.clear();
        self.objective.clear();
    }

    pub fn enabled_consumers(&self) -> Vec<&Consumer> {
        self.consumers.iter().filter(|consumer| consumer.enabled).collect()
    }

    /// Adds a consumer, under another name if its own is taken, and returns that name.
    pub fn add_consumer(&mut self, mut consumer: Consumer) -> String {
        let taken: Vec<_> = self.consumers.iter().map(|other| &other.name).collect();
        consumer.name = unique(&consumer.name, &taken);
        self.consumers.push_mut(consumer).name.clone()
    }

    pub fn add_design(&mut self, mut design: Design) {
        let taken: Vec<_> = self.designs.iter().map(|other| &other.name).collect();
        design.name = unique(&design.name, &taken);
        self.designs.push(design);
    }

    pub fn add_endnote(&mut self, heading: &str, items: &[String]) {
        if !items.is_empty() {
            self.endnotes.push(Endnote { heading: heading.to_owned(), items: items.to_vec() });
        }
    }

    /// The figures that have this basis, with their reasons. A client's figures share one item.
    pub fn marked(&self, basis: Basis) -> Vec<String> {
        let mut items = describe_marked(&self.run, basis);
        items.extend(describe_marked(&self.broker, basis));
        for producer in &self.producers {
            let lines = [&producer.lines[..], &producer.properties].concat();
            items.extend(describe_client("producer", &producer.name, &lines, basis));
        }
        for consumer in &self.consumers {
            items.extend(describe_client("consumer", &consumer.name, &consumer.all_lines(), basis));
        }
        items
    }

    pub fn write(&self, path: &Path) -> String {
        let mut sheet = Sheet::default();
        sheet.verbatim(OPENING);
        sheet.gap();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        sheet.lines(&[Line::toml("format", 1), Line::text("name", &name)]);
        sheet.lines(&self.run);
        sheet.gap();
        sheet.table(&["broker"], &self.broker);
        self.write_workload(&mut sheet);
        for design in &self.designs {
            design.write(&mut sheet, &self.producers);
        }
        sheet.gap();
        sheet.comment(
            "What a design has to achieve. A metric is a path into the result of `run --json`.",
        );
        sheet.verbatim(if self.objective.is_empty() {
            EXAMPLE_OBJECTIVE
        } else {
            "[[objective]]\n"
        });
        sheet.lines(&self.objective);
        sheet.gap();
        sheet.comment("Any key can be varied. `run` ignores this table.");
        sheet.table(&["sweep"], std::slice::from_ref(&self.sweep));
        for endnote in &self.endnotes {
            sheet.gap();
            sheet.comment(&endnote.heading);
            sheet.bullets(&endnote.items);
        }
        sheet.finish()
    }

    fn write_workload(&self, sheet: &mut Sheet) {
        for producer in &self.producers {
            sheet.gap();
            sheet.comment(&producer.about);
            sheet.bullets(&producer.facts);
            sheet.item("producer", &producer.name, &producer.lines);
            sheet.table(&["producer", "properties"], &producer.properties);
        }
        for (index, consumer) in self.consumers.iter().enumerate() {
            sheet.gap();
            if index == 0 {
                sheet.comment(&self.about_consumers);
            }
            sheet.item("consumer", &consumer.name, &consumer.all_lines());
        }
    }
}

fn describe_marked(lines: &[Line], basis: Basis) -> Vec<String> {
    lines.iter().filter(|line| line.basis == Some(basis)).map(Line::describe).collect()
}

fn describe_client(role: &str, name: &str, lines: &[Line], basis: Basis) -> Option<String> {
    let figures = describe_marked(lines, basis);
    if figures.is_empty() {
        return None;
    }
    Some(format!("{role} `{name}`: {}", figures.join(", ")))
}

/// `wanted`, with a number after it if it is taken.
pub(super) fn unique(wanted: &str, taken: &[&String]) -> String {
    let wanted = if wanted.trim().is_empty() { "blank" } else { wanted };
    let mut name = wanted.to_owned();
    let mut number = 1;
    while taken.contains(&&name) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

pub(super) fn kind_line(kind: Kind) -> Line {
    Line::text("kind", kind.noun())
}

pub(super) fn guessed_service() -> Line {
    Line::text("service", &format!("{GUESSED_SERVICE_MS}ms"))
        .marked(Basis::Guessed, "the time to process one message")
}

/// Twice the instances that such traffic keeps busy.
pub(super) fn enough_instances(per_second: f64, service_ms: f64) -> u32 {
    let busy = per_second * service_ms / 1e3;
    (2.0 * busy).ceil().clamp(1.0, MAX_PROPOSED_INSTANCES) as u32
}
