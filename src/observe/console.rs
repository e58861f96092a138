//! Tells the dumps that are plain text apart, and reads what Classic's `activemq dstat`, `query` and
//! `browse` print.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde_json::Value as Json;

use super::beans::{self, ADVISORY, Bean, Collector, Keys};
use super::observed::Dumps;
use super::sample::{Browsed, Destination, Form, Properties, Sample};
use super::{excerpt, prometheus, queue_stat};
use crate::scenario::Kind;
use crate::vendor::Vendor;
use crate::{Error, Result};

/// The keys of an MBean's name, which `query` prints among its attributes.
const KEYS: [&str; 9] = [
    "type",
    "brokerName",
    "destinationType",
    "destinationName",
    "endpoint",
    "clientId",
    "consumerId",
    "connector",
    "service",
];

pub(super) fn read(text: &str, origin: &str, dumps: &mut Dumps) -> Result<()> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    if line_starting(&lines, "JMS_HEADER_FIELD:").is_some() {
        dumps.browsed.extend(browse(&lines));
    } else if lines.iter().copied().any(is_dstat_heading) {
        for table in dstat_tables(&lines)? {
            dumps.samples.push(table.sample(origin));
        }
    } else if lines.iter().copied().any(queue_stat::is_heading) {
        dumps.samples.extend(queue_stat::read(&lines, origin)?);
    } else if lines.iter().copied().any(prometheus::is_metric_of_broker) {
        dumps.samples.push(prometheus::read(&lines, origin)?);
    } else if line_starting(&lines, "QueueSize = ").is_some() {
        dumps.samples.push(query(&lines, origin)?);
    } else if line_starting(&lines, "EnqueueCount = ").is_some() {
        return Err(Error::bad_input("it has no depths, as `activemq bstat` prints none")
            .help("save the output of `activemq query` or `activemq dstat`"));
    } else if let Some(line) = line_starting(&lines, "ERROR:") {
        return Err(Error::bad_input(format!("the command failed: {}", excerpt(line, 300))));
    } else {
        let cause =
            if text.trim().is_empty() { "it is empty" } else { "it is no dump of a broker" };
        return Err(Error::bad_input(cause).help(
            "a dump is a reply of Jolokia, a broker's metrics for Prometheus, or the output of \
             `artemis queue stat` or of `activemq query`, `dstat` or `browse`",
        ));
    }
    Ok(())
}

fn line_starting<'a>(lines: &[&'a str], start: &str) -> Option<&'a str> {
    lines.iter().copied().find(|line| line.starts_with(start))
}

/// One output of `dstat`. A file that was appended to has several.
struct DstatTable {
    /// The number of figures after each name.
    columns: usize,
    /// The table has no kinds, so each row is taken for a queue at first.
    rows: Vec<Destination>,
}

fn is_dstat_heading(line: &str) -> bool {
    line.starts_with("Name") && line.contains("Queue Size")
}

fn dstat_tables(lines: &[&str]) -> Result<Vec<DstatTable>> {
    let mut tables = Vec::new();
    let mut is_in_table = false;
    for (number, line) in (1..).zip(lines) {
        if is_dstat_heading(line) {
            // The heading of every column has a `#`, but for depth and memory.
            tables.push(DstatTable { columns: 2 + line.matches('#').count(), rows: Vec::new() });
            is_in_table = true;
        } else if line.starts_with("INFO:") || line.starts_with("Java Runtime:") {
            is_in_table = false;
        } else if is_in_table
            && !line.is_empty()
            && let Some(DstatTable { columns, rows }) = tables.last_mut()
        {
            let Some(row) = dstat_row(line, *columns) else {
                let cause = format!("line {number} is not a name and {columns} numbers");
                return Err(Error::bad_input(cause).help("the dump may be cut short"));
            };
            rows.push(row);
        }
    }
    Ok(tables)
}

/// A name may hold spaces, so the figures are counted from the end.
fn dstat_row(line: &str, columns: usize) -> Option<Destination> {
    let words: Vec<_> = line.split_whitespace().collect();
    if words.len() <= columns {
        return None;
    }
    let (name, figure_words) = words.split_at(words.len() - columns);
    let mut figures = Vec::new();
    for &word in figure_words {
        figures.push(beans::count(&word.into())?);
    }
    let [depth, producers, consumers, enqueued, consumed, _, memory, ref more @ ..] = figures[..]
    else {
        return None;
    };
    Some(Destination {
        depth,
        in_flight: more.first().copied(),
        enqueued,
        consumed,
        consumer_count: consumers,
        producer_count: Some(producers),
        memory_percent: Some(memory),
        is_blocking: memory >= 100,
        ..Destination::new(&name.join(" "), Kind::Queue)
    })
}

impl DstatTable {
    fn sample(&self, origin: &str) -> Sample {
        let advised: FxHashSet<_> = self.rows.iter().filter_map(advised_destination).collect();
        let mut sample = Sample::new(origin, Form::Dstat, Vendor::Classic);
        for row in &self.rows {
            let name = row.name.as_str();
            if name.starts_with(ADVISORY) {
                continue;
            }
            let is_topic = row.depth == 0
                && advised.contains(&("Topic", name))
                && !advised.contains(&("Queue", name));
            let repeats_queue = sample.queue(name).is_some();
            let kind = if is_topic || repeats_queue { Kind::Topic } else { Kind::Queue };
            sample.add(Destination { kind, ..row.clone() });
        }
        sample
    }
}

/// The kind and the name in an advisory topic such as `ActiveMQ.Advisory.Consumer.Queue.orders`.
fn advised_destination(row: &Destination) -> Option<(&str, &str)> {
    let (_, kind_and_name) = row.name.strip_prefix(ADVISORY)?.split_once('.')?;
    kind_and_name.split_once('.')
}

/// The lines of `name = value` that `query` prints for one MBean.
type Paragraph<'a> = IndexMap<&'a str, String>;

fn query(lines: &[&str], origin: &str) -> Result<Sample> {
    let paragraphs = paragraphs(lines);
    if let [.., before, last] = &paragraphs[..]
        && before.contains_key("brokerName")
        && !last.contains_key("brokerName")
    {
        return Err(Error::bad_input("it is cut short, within its last MBean"));
    }
    let mut collector = Collector::default();
    for paragraph in paragraphs {
        collector.add(&bean(paragraph))?;
    }
    collector.finish(origin, Form::Query).ok_or_else(|| {
        Error::bad_input("it does not name its destinations")
            .help("run `activemq query` without --view")
    })
}

fn paragraphs<'a>(lines: &[&'a str]) -> Vec<Paragraph<'a>> {
    let mut paragraphs = Vec::new();
    for block in lines.split(|line| line.is_empty()) {
        let mut paragraph = Paragraph::new();
        for &line in block {
            if let Some((name, value)) = line.split_once(" =")
                && name.chars().all(char::is_alphanumeric)
            {
                paragraph.insert(name, value.trim().to_owned());
            } else if let Some((&"Selector", selector)) = paragraph.last_mut() {
                // A selector may span lines.
                selector.extend([" ", line]);
            }
        }
        if !paragraph.is_empty() {
            paragraphs.push(paragraph);
        }
    }
    paragraphs
}

fn bean(paragraph: Paragraph) -> Bean {
    let mut keys = Keys::new();
    for key in KEYS {
        if let Some(value) = paragraph.get(key) {
            keys.insert(key.to_owned(), value.clone());
        }
    }
    let name = format!("an MBean of `{}`", keys.get("destinationName").map_or("", String::as_str));
    let attributes = paragraph.into_iter().map(|(name, value)| (name.to_owned(), value.into()));
    Bean { name, keys, attributes: attributes.collect() }
}

/// `browse` prints a paragraph of fields for each message. A body can hold anything, blank lines
/// too, and is passed over.
fn browse(lines: &[&str]) -> Vec<Browsed> {
    let mut queues = IndexMap::<String, Vec<Properties>>::new();
    let mut message = Properties::new();
    for block in lines.split(|line| line.is_empty()) {
        for line in block {
            if let Some((name, value)) = message_field(line) {
                message.insert(name.to_owned(), value);
            }
        }
        if message.contains_key("JMSMessageID")
            && let Some(Json::String(queue)) = message.shift_remove("JMSDestination")
        {
            queues.entry(queue).or_default().push(std::mem::take(&mut message));
        }
    }
    queues
        .into_iter()
        .map(|(queue, messages)| Browsed { queue, messages, is_typed: false })
        .collect()
}

/// The name and value of a header or a property.
fn message_field(line: &str) -> Option<(&str, Json)> {
    let (section, field) = line.split_once(':')?;
    let (name, value) = field.split_once(" =")?;
    let value = match section {
        "JMS_HEADER_FIELD" if name == "JMSDeliveryMode" => {
            value.trim().to_uppercase().replace('-', "_")
        }
        "JMS_HEADER_FIELD" | "JMS_CUSTOM_FIELD" => value.trim().to_owned(),
        _ => return None,
    };
    Some((name, value.into()))
}
