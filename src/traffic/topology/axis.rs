//! One property of a split layout, and the values that producers give it.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::builder::past_limit;
use crate::order::Order;
use crate::selector::reason::{Point, Type};
use crate::selector::{Slot, Value};
use crate::text::{nearest, suggestion};
use crate::traffic::workload::{Domain, Workload, slots};
use crate::{Error, Result};

/// Buckets may share this many combinations for each destination that the limit allows.
pub(super) const COMBINATIONS_PER_DESTINATION: u64 = 10;

/// A combination's number has one digit for each axis: the index of its value there.
#[derive(Debug)]
pub(super) struct Axis {
    pub name: String,
    /// Other properties that always have its value.
    pub copies: Vec<String>,
    /// Sorted; NULL is last.
    pub values: Vec<Value>,
    /// How many combinations lie between one value and the next.
    pub stride: u32,
    slot: Slot,
    /// The values in the reasoner's order, each with its digit.
    points: Vec<(Point, u32)>,
    /// `values` begins with this many consecutive whole numbers, whose digits need no look-up.
    consecutive: u32,
    first_whole: i64,
    /// The digits of the other values.
    digits: FxHashMap<Point, u32>,
}

impl Axis {
    /// It is an error if no producer sets the property, or it has more than `most` values.
    pub fn new(name: &str, workload: &Workload, most: u64) -> Result<Self> {
        let slot = slot_of(name, workload)?;
        let Some(mut values) = workload.distinct_values(slot, most as usize) else {
            return Err(too_many_values(name, workload, slot, most));
        };
        values.order_by(compare_values);
        let mut points: Vec<_> = values.iter().cloned().map(Point::new).zip(0..).collect();
        points.order();

        let first_whole = if let Some(&Value::Long(first)) = values.first() { first } else { 0 };
        let mut consecutive = 0;
        for (value, whole) in values.iter().zip(first_whole..=i64::MAX) {
            if *value != Value::Long(whole) {
                break;
            }
            consecutive += 1;
        }
        let digits = points.iter().filter(|&&(_, digit)| digit >= consecutive).cloned().collect();

        let mut copies = Vec::new();
        for other in slots(workload.schema()) {
            if workload.are_copies(slot, other) {
                copies.push(workload.schema().name(other).to_owned());
            }
        }
        let name = name.to_owned();
        Ok(Self { name, copies, values, stride: 1, slot, points, consecutive, first_whole, digits })
    }

    /// The digit of a message's value, or `None` for a value that no producer sends.
    #[inline]
    pub fn digit_in(&self, row: &[Value]) -> Option<u32> {
        self.digit(&row[self.slot.0])
    }

    /// The digit of a value that the scenario sets `apart`.
    pub fn digit_of_value(&self, value: &Value) -> Result<u32> {
        self.digit(value).ok_or_else(|| {
            let known = Vec::from_iter(self.values.iter().map(Value::to_string));
            let cause = format!("`apart` has {value}, which no producer sends as `{}`", self.name);
            Error::bad_input(cause)
                .help(suggestion(&value.to_string(), known.iter().map(String::as_str)))
        })
    }

    #[inline]
    fn digit(&self, value: &Value) -> Option<u32> {
        if let Value::Long(whole) = *value {
            let offset = whole.wrapping_sub(self.first_whole) as u64;
            if offset < self.consecutive.into() {
                return Some(offset as u32);
            }
        }
        self.digits.get(&Point::new(value.clone())).copied()
    }

    pub fn digit_of(&self, combination: u32) -> usize {
        (combination / self.stride) as usize % self.values.len()
    }

    pub fn value_of(&self, combination: u32) -> &Value {
        &self.values[self.digit_of(combination)]
    }

    /// The values from `start` to before `end`, each with its digit.
    pub fn points_within(&self, start: &Point, end: Option<&Point>) -> &[(Point, u32)] {
        let end = match end {
            Some(end) => self.points_before(end),
            None => self.points.len(),
        };
        &self.points[self.points_before(start)..end]
    }

    fn points_before(&self, bound: &Point) -> usize {
        self.points.partition_point(|(point, _)| point < bound)
    }
}

/// Booleans, numbers by size whether whole or not, strings, and NULL.
fn compare_values(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| (*value == Value::Null, Type::of(value) == Type::Text);
    let size = |value: &Value| value.as_f64().unwrap_or(f64::NEG_INFINITY);
    match rank(a).cmp(&rank(b)).then(size(a).total_cmp(&size(b))) {
        Ordering::Equal => Point::new(a.clone()).cmp(&Point::new(b.clone())),
        unequal => unequal,
    }
}

fn slot_of(name: &str, workload: &Workload) -> Result<Slot> {
    let schema = workload.schema();
    let mut known = Vec::new();
    for slot in slots(schema) {
        if workload.domains(slot).all(|domain| matches!(domain, Domain::Missing)) {
            continue;
        }
        if schema.name(slot) == name {
            return Ok(slot);
        }
        known.push(schema.name(slot));
    }
    let error = Error::bad_input(format!("it splits by `{name}`, which no producer sets"));
    Err(match nearest(name, known) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error,
    })
}

fn too_many_values(name: &str, workload: &Workload, slot: Slot, most: u64) -> Error {
    for domain in workload.domains(slot) {
        let endless = match domain {
            Domain::Uniform { .. } | Domain::Normal { .. } => "a real number",
            Domain::Opaque(_) => "different in every message",
            _ => continue,
        };
        let cause = format!(
            "it splits by `{name}`, which is {endless}, so no `limits.destinations` would be enough"
        );
        return Error::bad_input(cause).help(
            "split by a property with few values, or list destinations with a range in `accepts`",
        );
    }
    if workload.domains(slot).any(|domain| matches!(domain, Domain::Sequence { .. })) {
        let cause = format!("`{name}` is a sequence that can reach more than {most} values");
        return too_many(&cause).help("the producer's `messages` puts an end to a sequence");
    }
    too_many(&format!("`{name}` has more than {most} values"))
}

/// The error for a split that would pass the limit on destinations.
pub(super) fn too_many(cause: &str) -> Error {
    past_limit(cause, "destinations").help(format!(
        "or split by properties with fewer values; `buckets` lets destinations share \
         {COMBINATIONS_PER_DESTINATION} times the limit"
    ))
}
