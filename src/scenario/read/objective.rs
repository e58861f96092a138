//! `[[objective]]`.

use super::design::Base;
use crate::Result;
use crate::scenario::field::{Field, Fields};
use crate::scenario::{Objective, Quantity, key_path};

/// How the name of a metric ends, what it measures, and the worth of its unit.
const UNITS: [(&str, Quantity, f64); 3] = [
    ("_ms", Quantity::Duration, 1e6),
    ("_per_s", Quantity::Rate, 1.0),
    ("_bytes", Quantity::Size, 1.0),
];

pub(super) fn objective(fields: Fields, base: &Base) -> Result<Objective> {
    let field = fields.required("metric")?;
    let metric = field.text()?;
    let path = key_path::split(metric).map_err(|error| field.error(error.message()))?;
    for (group, noun, known) in
        [("producers", "producer", &base.producers), ("consumers", "consumer", &base.consumers)]
    {
        if let [first, name, ..] = path.as_slice()
            && first == group
            && !known.contains_key(name.as_str())
        {
            return Err(field.node.origin.unknown_name(noun, name, known.keys().copied()));
        }
    }
    let read = |key| fields.optional(key, |field| bound(field, &path));
    match (read("min")?, read("max")?) {
        (None, None) => Err(fields.node.origin.error("[[objective]] needs `max` or `min`")),
        (Some(min), Some(max)) if min > max => {
            Err(fields.required("min")?.must_be("at most `max`"))
        }
        (min, max) => Ok(Objective { metric: metric.to_owned(), path, min, max }),
    }
}

/// A number in the metric's own unit, or a figure with a unit of the same kind.
fn bound(field: Field, path: &[String]) -> Result<f64> {
    let unit = |key: &String| UNITS.into_iter().find(|(ending, ..)| key.ends_with(ending));
    match path.iter().rev().take(2).find_map(unit) {
        Some((_, quantity, worth)) if field.node.as_text().is_some() => {
            Ok(field.figure(quantity)? / worth)
        }
        _ => field.number(),
    }
}
