//! `[[objective]]`.

use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields, Named};
use crate::scenario::key_path;
use crate::scenario::shape::Section;
use crate::scenario::shape::Shape::{Either, Number, Text};
use crate::scenario::units::Quantity;
use crate::{Error, Result};

pub(in crate::scenario) static OBJECTIVE: Section = Section::new(
    "[[objective]]",
    &[keys! {
        /// A path into a design's result, such as `latency_ms.p99`.
        metric: Text;
        /// The most that the metric may be: 100, or "100ms".
        max: Either(&Text, &Number);
        /// The least that the metric may be.
        min: Either(&Text, &Number);
    }],
)
.requiring(&["metric"]);

#[derive(Clone, Debug)]
pub(crate) struct Objective {
    /// A key path into a design's result, as written.
    pub metric: String,
    /// The same path, split into its keys.
    pub path: Vec<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// How the name of a metric ends, what it measures, and its unit in nanoseconds, 1/s or bytes.
const UNITS: [(&str, Quantity, f64); 3] = [
    ("_ms", Quantity::Duration, 1e6),
    ("_per_s", Quantity::Rate, 1.0),
    ("_bytes", Quantity::Size, 1.0),
];

pub(in crate::scenario) fn objective(
    fields: Fields,
    producers: &Named,
    consumers: &Named,
) -> Result<Objective> {
    let field = fields.required("metric")?;
    let metric = field.text()?;
    let path = key_path::split(metric).map_err(|error| field.error(error.message()))?;
    for (group, noun, known) in
        [("producers", "producer", producers), ("consumers", "consumer", consumers)]
    {
        if let [first, name, ..] = path.as_slice()
            && first == group
            && !known.contains_key(name.as_str())
        {
            return Err(field.node.origin.unknown_name(noun, name, known.keys().copied()));
        }
    }
    let read = |key| fields.optional(key, |limit| bound(limit, field, &path));
    match (read("min")?, read("max")?) {
        (None, None) => Err(fields.node.origin.error("[[objective]] needs `max` or `min`")),
        (Some(min), Some(max)) if min > max => {
            Err(fields.required("min")?.must_be("at most `max`"))
        }
        (min, max) => Ok(Objective { metric: metric.to_owned(), path, min, max }),
    }
}

/// A number in the metric's own unit, or a figure with a unit of the same kind.
fn bound(field: Field, metric: Field, path: &[String]) -> Result<f64> {
    let unit = |key: &String| UNITS.into_iter().find(|(ending, ..)| key.ends_with(ending));
    match path.iter().rev().take(2).find_map(unit) {
        Some((_, quantity, worth)) if field.node.as_text().is_some() => {
            Ok(field.figure(quantity)? / worth)
        }
        _ => field.number().map_err(|error| unlike_units(field, metric, path).unwrap_or(error)),
    }
}

/// Where the bound has a unit and the metric has none, the metric is the likelier mistake.
fn unlike_units(bound: Field, metric: Field, path: &[String]) -> Option<Error> {
    let text = bound.node.as_text()?;
    let (ending, quantity, _) = UNITS.into_iter().find(|(_, it, _)| it.parse(text).is_some())?;
    let help = match quantity {
        Quantity::Duration => format!("did you mean `{}`?", latency_like(path)),
        _ => format!("such a metric has `{ending}` in its name"),
    };
    let cause = format!("`{}` is {}, but this metric is not", bound.key, quantity.noun());
    Some(metric.error(cause).help(help))
}

/// The latency of the producer or consumer that `path` names, by its statistic if it has one.
fn latency_like(path: &[String]) -> String {
    let owner = match path {
        [group, _, ..] if group == "producers" || group == "consumers" => &path[..2],
        _ => &[],
    };
    let known = ["mean", "p50", "p90", "p99", "p999", "max"];
    let statistic = path.last().map(String::as_str).filter(|last| known.contains(last));
    key_path::join(
        owner.iter().map(String::as_str).chain(["latency_ms", statistic.unwrap_or("p99")]),
    )
}
