//! The values that a producer can give a header or property.

use std::sync::Arc;

use super::generator::shares;
use crate::data::distinct::merged;
use crate::data::trace::Column;
use crate::scenario::{ColumnType, Generator, Values};
use crate::selector::Value;

/// The values that one producer can give one header or property.
///
/// `missing` is the share of messages without it, below 1. The rest describes those that have it.
#[derive(Clone, Debug)]
pub(crate) enum Domain {
    /// No message has it.
    Missing,
    /// Distinct values, with probabilities above zero that add up to 1.
    Finite { values: Vec<(Value, f64)>, missing: f64 },
    /// Message `n` has `values[n % values.len()]`, so the cycles of one producer move together.
    Cycle { values: Vec<Value>, missing: f64 },
    /// Whole numbers, equally likely, both ends included.
    Range { low: i64, high: i64, missing: f64 },
    /// Whole numbers from 1 to `n`, in proportion to `k.powf(-exponent)`.
    Zipf { n: u64, exponent: f64, missing: f64 },
    /// Real numbers, with `low < high`.
    Uniform { low: f64, high: f64, missing: f64 },
    /// Real numbers, with `sd > 0`.
    Normal { mean: f64, sd: f64, missing: f64 },
    /// Message `n` has `first + n`.
    Sequence { first: i64, missing: f64 },
    /// IDs and timestamps: always there, and not worth listing.
    Opaque(ColumnType),
    /// A column of the producer's trace, over all its rows.
    Column(Arc<Column>),
    /// That of the message in hand, for a producer with `after`. See [`super::Workload::origins`].
    Inherited,
}

impl Domain {
    pub(super) fn of(generator: &Generator) -> Self {
        let missing = generator.missing;
        match generator.values {
            _ if missing >= 1.0 => Self::Missing,
            // The producer's plan replaces this with the domain of the original.
            Values::From(_) => Self::Missing,
            Values::Constant(ref value) => Self::constant(value.clone(), missing),
            Values::Choice(ref weighted) => {
                Self::Finite { values: merged(shares(weighted)), missing }
            }
            Values::Cycle(ref values) => Self::Cycle { values: values.clone(), missing },
            Values::Range { low, high } => Self::Range { low, high, missing },
            Values::Uniform { low, high } if low == high => {
                Self::constant(Value::Double(low), missing)
            }
            Values::Uniform { low, high } => Self::Uniform { low, high, missing },
            Values::Normal { mean, sd: 0.0 } => Self::constant(Value::Double(mean), missing),
            Values::Normal { mean, sd } => Self::Normal { mean, sd, missing },
            Values::Zipf { n, exponent } => Self::Zipf { n, exponent, missing },
            Values::Sequence { first } => Self::Sequence { first, missing },
        }
    }

    fn constant(value: Value, missing: f64) -> Self {
        Self::Finite { values: vec![(value, 1.0)], missing }
    }

    /// The share of messages without a value.
    pub fn missing(&self) -> f64 {
        match *self {
            Self::Missing => 1.0,
            Self::Opaque(_) | Self::Inherited => 0.0,
            Self::Column(ref column) => column.missing,
            Self::Finite { missing, .. }
            | Self::Cycle { missing, .. }
            | Self::Range { missing, .. }
            | Self::Zipf { missing, .. }
            | Self::Uniform { missing, .. }
            | Self::Normal { missing, .. }
            | Self::Sequence { missing, .. } => missing,
        }
    }

    /// The lowest number in a column of a trace.
    pub(super) fn lowest_recorded(&self) -> Option<f64> {
        let Self::Column(column) = self else { return None };
        Some(*column.range.as_ref()?.start())
    }

    /// Whether any value is a number.
    pub(super) fn has_numbers(&self) -> bool {
        let is_number = |value: &Value| value.as_f64().is_some();
        match self {
            Self::Missing => false,
            Self::Finite { values, .. } => values.iter().any(|(value, _)| is_number(value)),
            Self::Cycle { values, .. } => values.iter().any(is_number),
            Self::Opaque(kind) => *kind == ColumnType::Number,
            Self::Column(column) => column.kind == ColumnType::Number,
            _ => true,
        }
    }

    /// The values, perhaps with repeats, if they can be listed. `most_messages` ends a sequence.
    pub(super) fn listed(
        &self,
        most_messages: Option<u64>,
    ) -> Option<Box<dyn Iterator<Item = Value> + '_>> {
        Some(match *self {
            Self::Missing => Box::new(std::iter::empty()),
            Self::Finite { ref values, .. } => {
                Box::new(values.iter().map(|(value, _)| value.clone()))
            }
            Self::Cycle { ref values, .. } => Box::new(values.iter().cloned()),
            Self::Range { low, high, .. } => Box::new((low..=high).map(Value::Long)),
            Self::Zipf { n, .. } => Box::new((1..=n).map(|rank| Value::Long(rank as i64))),
            Self::Sequence { first, .. } => {
                Box::new((first..=i64::MAX).zip(0..most_messages?).map(|(n, _)| Value::Long(n)))
            }
            Self::Column(ref column) => {
                Box::new(column.values.as_ref()?.iter().map(|(value, _)| value.clone()))
            }
            Self::Uniform { .. } | Self::Normal { .. } | Self::Opaque(_) | Self::Inherited => {
                return None;
            }
        })
    }
}
