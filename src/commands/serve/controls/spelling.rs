//! Between the text in a control and the value in the scenario.

use indexmap::IndexSet;
use toml::{Table, Value};

use super::keys;
use crate::scenario::{Change, Quantity};
use crate::text::folded;
use crate::{Error, Result};

const SINGLE: &str = "one for all";
const PER_CONSUMER: &str = "one for each consumer";
const SPLIT: &str = "split by ";
const OTHER_LAYOUT: &str = "as in the text";
/// A scaled service time is rounded to these, which keeps its text short.
const SIGNIFICANT_DIGITS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// As `--set` takes it.
    Text,
    Number,
    /// One duration stands for a distribution, all of whose durations are scaled with it.
    Service,
    /// `10s-20s, 40s-50s`.
    Spans,
    /// One of a few phrases stands for a design's `layout` and `by`.
    Layout,
}

impl Spelling {
    pub fn text(self, value: Option<&Value>) -> String {
        match (self, value) {
            (Self::Layout, design) => layout(design),
            (_, None) => String::new(),
            (Self::Service, Some(service)) if let Some(nanos) = typical_time(service) => {
                duration(nanos)
            }
            (Self::Spans, Some(Value::Array(spans))) => {
                Vec::from_iter(spans.iter().map(|span| joined(span, "-"))).join(", ")
            }
            (_, Some(value)) => plain(value),
        }
    }

    /// What a control that shows `current` can be set to. Empty if it takes any text.
    pub fn choices(self, root: &Table, current: &str) -> Vec<String> {
        if self != Self::Layout {
            return Vec::new();
        }
        let mut choices = IndexSet::from([SINGLE, PER_CONSUMER].map(str::to_owned));
        for name in &keys::names(root, "producer") {
            if let Some(Value::Table(all)) = keys::find(root, &["producer", name, "properties"]) {
                choices.extend(all.keys().map(|property| format!("{SPLIT}{property}")));
            }
        }
        choices.insert(current.to_owned());
        choices.into_iter().collect()
    }

    /// The changes that put `typed` at `keys`, in place of `old`.
    pub fn changes(self, keys: &[String], old: Option<&Value>, typed: &str) -> Result<Vec<Change>> {
        let value = match (self, old) {
            (Self::Layout, _) => return Ok(layout_changes(keys, typed)),
            (Self::Spans, _) => spans(typed)?.to_string(),
            (Self::Service, Some(old)) if let Some(scaled) = with_typical_time(old, typed) => {
                scaled.to_string()
            }
            _ => typed.to_owned(),
        };
        Ok(vec![Change::new(keys, value)])
    }
}

/// What the control of this service time is called. `None` if it has no typical time.
pub(super) fn service_label(service: Option<&Value>) -> Option<&'static str> {
    let Some(service @ Value::Table(forms)) = service else { return Some("service time") };
    typical_time(service)?;
    let has = |key| forms.values().any(|parameters| parameters.get(key).is_some());
    Some(if has("p50") {
        "median service"
    } else if has("min") {
        "least service"
    } else {
        "mean service"
    })
}

/// In nanoseconds: the mean of a distribution, or the median or minimum by which it is written.
fn typical_time(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => Quantity::Duration.parse(text),
        Value::Array(times) => {
            let sum: Option<f64> = times.iter().map(typical_time).sum();
            Some(sum? / times.len().max(1) as f64)
        }
        Value::Table(table) => {
            let stated = ["mean", "p50", "min"].iter().find_map(|&key| table.get(key));
            typical_time(stated.or(table.values().next())?)
        }
        _ => None,
    }
}

/// The distribution `old`, scaled to the typical time `typed`. `None` if either is no time.
fn with_typical_time(old: &Value, typed: &str) -> Option<Value> {
    let factor = Quantity::Duration.parse(typed)? / typical_time(old)?;
    (old.is_table() && factor.is_normal()).then(|| scaled(old, factor))
}

fn scaled(value: &Value, factor: f64) -> Value {
    match value {
        Value::String(text) if let Some(nanos) = Quantity::Duration.parse(text) => {
            duration(nanos * factor).into()
        }
        Value::Array(items) => {
            Value::Array(items.iter().map(|item| scaled(item, factor)).collect())
        }
        Value::Table(table) => Value::Table(
            table.iter().map(|(key, item)| (key.clone(), scaled(item, factor))).collect(),
        ),
        other => other.clone(),
    }
}

fn duration(nanos: f64) -> String {
    let rounded = format!("{nanos:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(nanos);
    Quantity::Duration.format(rounded)
}

fn spans(typed: &str) -> Result<Value> {
    let mut spans = Vec::new();
    for span in typed.split_terminator(',') {
        let Some((from, to)) = span.split_once(['-', '–']) else {
            return Err(Error::bad_input(format!("`{}` has no end", span.trim()))
                .help("write when it begins and ends, as in 20s-40s"));
        };
        spans.push(vec![from.trim(), to.trim()]);
    }
    Ok(spans.into())
}

fn layout(design: Option<&Value>) -> String {
    let get = |key| design.and_then(|design| design.get(key));
    let is = |word| get("layout").is_some_and(|layout| folded(&plain(layout)) == folded(word));
    if is("per-consumer") {
        PER_CONSUMER.to_owned()
    } else if let Some(by) = get("by") {
        format!("{SPLIT}{}", joined(by, ", "))
    } else if is("single") || get("layout").or(get("destination")).is_none() {
        SINGLE.to_owned()
    } else {
        OTHER_LAYOUT.to_owned()
    }
}

fn layout_changes(design: &[String], choice: &str) -> Vec<Change> {
    let set = |key: &str, value: Value| Change::new([design, &[key.to_owned()]].concat(), value);
    match choice {
        SINGLE => vec![set("layout", "single".into())],
        PER_CONSUMER => vec![set("layout", "per-consumer".into())],
        _ if let Some(properties) = choice.strip_prefix(SPLIT) => {
            let by = Vec::from_iter(properties.split(", "));
            vec![set("layout", "split".into()), set("by", by.into())]
        }
        _ => Vec::new(),
    }
}

/// The items of a list, or a lone value.
fn joined(value: &Value, separator: &str) -> String {
    match value {
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(separator),
        lone => plain(lone),
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
