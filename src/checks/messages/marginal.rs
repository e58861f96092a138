//! The distribution of one property over one source's messages, whatever the other properties are.

use std::f64::consts::SQRT_2;
use std::ops::{Range, RangeInclusive};

use statrs::function::erf::erfc;

use super::interval::{Bounds, Interval};
use crate::order::Order;
use crate::selector::Value;
use crate::selector::reason::{Point, Type};

/// Zipf weights are added one by one this far into an interval, and by an integral beyond.
const SUMMED_RANKS: i64 = 64;
/// The share of arbitrary messages that lack a property. It only has to be above zero, and small.
const ARBITRARY_MISSING: f64 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct Marginal {
    /// The share of messages without a value.
    pub missing: f64,
    pub shape: Shape,
    /// Whether the shape says which values occur, and not just which might.
    pub is_exact: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// The values, in order.
    Listed(Vec<ListedValue>),
    Integers {
        low: i64,
        high: i64,
    },
    Zipf {
        n: i64,
        exponent: f64,
    },
    Uniform {
        low: f64,
        high: f64,
    },
    Normal {
        mean: f64,
        sd: f64,
    },
    /// Any value of these types, with numbers in `low..=high`. The shares of this shape mean
    /// nothing, but favour the earlier types.
    Any {
        types: Vec<Type>,
        low: f64,
        high: f64,
    },
}

#[derive(Clone, Debug)]
pub(super) struct ListedValue {
    point: Point,
    /// The weight of this value and of all those before it.
    cumulative_weight: f64,
}

impl Shape {
    /// The `values` of other shapes, whatever weights they had there.
    pub fn equally_likely(mut values: Vec<ListedValue>) -> Self {
        values.order_by(|a, b| a.point.cmp(&b.point));
        values.dedup_by(|a, b| a.point == b.point);
        for (count, value) in (1..).zip(&mut values) {
            value.cumulative_weight = f64::from(count);
        }
        Self::Listed(values)
    }
}

impl Marginal {
    pub fn exact(shape: Shape, missing: f64) -> Self {
        Self { missing, shape, is_exact: true }
    }

    /// Values with their weights, in any order.
    pub fn listed(weighted: Vec<(Value, f64)>, missing: f64) -> Self {
        let mut values = Vec::new();
        for (value, weight) in weighted {
            values.push(ListedValue { point: Point::new(value), cumulative_weight: weight });
        }
        values.order_by(|a, b| a.point.cmp(&b.point));
        for index in 1..values.len() {
            values[index].cumulative_weight += values[index - 1].cumulative_weight;
        }
        Self::exact(Shape::Listed(values), missing)
    }

    /// Some of the values of `types`, and it is not known which.
    pub fn inexact(types: Vec<Type>, numbers: Option<RangeInclusive<f64>>, missing: f64) -> Self {
        let (low, high) = numbers.unwrap_or(f64::MIN..=f64::MAX).into_inner();
        Self { missing, shape: Shape::Any { types, low, high }, is_exact: false }
    }

    /// Every value of `types`, and none.
    pub fn arbitrary(types: Vec<Type>) -> Self {
        Self::exact(Shape::Any { types, low: f64::MIN, high: f64::MAX }, ARBITRARY_MISSING)
    }

    /// The types of the values that occur.
    pub fn types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        for kind in Type::ALL {
            if kind != Type::Null && self.share_in(&Interval::of_type(kind)).is_some() {
                types.push(kind);
            }
        }
        types
    }

    /// The share of messages with a value in `interval`, if there can be any. A single real
    /// number can occur, and has a share of next to nothing.
    pub fn share_in(&self, interval: &Interval) -> Option<f64> {
        let share_of_values = match self.shape {
            Shape::Listed(ref values) => {
                let inside = positions_in(values, interval)?;
                let weight =
                    weight_before(values, inside.end) - weight_before(values, inside.start);
                weight / weight_before(values, values.len())
            }
            Shape::Integers { low, high } => {
                let Bounds { first, last } = interval.integers(low, high)?;
                count_integers(first, last) / count_integers(low, high)
            }
            Shape::Zipf { n, exponent } => {
                let Bounds { first, last } = interval.integers(1, n)?;
                zipf_weight(first, last, exponent) / zipf_weight(1, n, exponent)
            }
            Shape::Uniform { low, high } => {
                let Bounds { first, last } = interval.reals(low, high.next_down())?;
                // The differences are halved so that they cannot overflow.
                (last.next_up() / 2.0 - first / 2.0) / (high / 2.0 - low / 2.0)
            }
            Shape::Normal { mean, sd } => {
                let Bounds { first, last } = interval.reals(f64::MIN, f64::MAX)?;
                normal_share((first - mean) / sd, (last - mean) / sd)
            }
            Shape::Any { .. } => {
                let example = self.example_in(interval)?;
                0.1f64.powi(Type::of(&example) as i32)
            }
        };
        Some(share_of_values * (1.0 - self.missing))
    }

    /// A value in `interval` that can occur, and that reads well as an example.
    pub fn example_in(&self, interval: &Interval) -> Option<Value> {
        match self.shape {
            Shape::Listed(ref values) => {
                let inside = positions_in(values, interval)?;
                Some(values[inside.start].point.value().clone())
            }
            Shape::Integers { low, high } => interval.example_integer(low, high),
            Shape::Zipf { n, .. } => Some(Value::Long(interval.integers(1, n)?.first)),
            Shape::Uniform { low, high } => {
                interval.example_real(low, high.next_down(), low / 2.0 + high / 2.0)
            }
            Shape::Normal { mean, .. } => interval.example_real(f64::MIN, f64::MAX, mean),
            Shape::Any { ref types, low, high } => {
                types.iter().find_map(|&kind| example_of_type(kind, interval, low, high))
            }
        }
    }
}

/// A value of type `kind` in `interval`. A number also lies in `low..=high`.
fn example_of_type(kind: Type, interval: &Interval, low: f64, high: f64) -> Option<Value> {
    if !interval.has_type(kind) {
        return None;
    }
    match kind {
        // A bound past 2^53 may have been rounded inwards.
        Type::Long => interval.example_integer(low.next_down() as i64, high.next_up() as i64),
        Type::Double => interval.example_real(low, high, 0.0),
        Type::Text => Some(interval.example_text()),
        Type::Null | Type::Bool => Some(interval.least(kind)),
    }
}

/// The positions of the `values` that lie in `interval`, if any do.
fn positions_in(values: &[ListedValue], interval: &Interval) -> Option<Range<usize>> {
    let start = values.partition_point(|value| value.point < interval.start);
    let end = match &interval.end {
        Some(end) => values.partition_point(|value| value.point < *end),
        None => values.len(),
    };
    (start < end).then_some(start..end)
}

fn weight_before(values: &[ListedValue], position: usize) -> f64 {
    if position == 0 { 0.0 } else { values[position - 1].cumulative_weight }
}

fn count_integers(first: i64, last: i64) -> f64 {
    last.abs_diff(first) as f64 + 1.0
}

/// The sum of `rank^-exponent` over `first..=last`.
fn zipf_weight(first: i64, last: i64, exponent: f64) -> f64 {
    let last_summed = last.min(first.saturating_add(SUMMED_RANKS));
    let head: f64 = (first..=last_summed).map(|rank| (rank as f64).powf(-exponent)).sum();
    let tail_start = last_summed as f64 + 0.5;
    let log_ratio = ((last - last_summed) as f64 / tail_start).ln_1p();
    let power = 1.0 - exponent;
    let growth = if power == 0.0 { log_ratio } else { (power * log_ratio).exp_m1() / power };
    head + tail_start.powf(power) * growth
}

/// The share of a standard normal between two points, precise in either tail.
fn normal_share(low: f64, high: f64) -> f64 {
    let share = if low > 0.0 {
        normal_tail(low) - normal_tail(high)
    } else {
        normal_tail(-high) - normal_tail(-low)
    };
    share.max(0.0)
}

/// The share of a standard normal above `z`.
fn normal_tail(z: f64) -> f64 {
    erfc(z / SQRT_2) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_has_its_share_of_each_shape() {
        let long = |integer| Point::new(Value::Long(integer));
        let real = |real| Point::new(Value::Double(real));
        let integers = |low, high, missing| Marginal::exact(Shape::Integers { low, high }, missing);
        let normal = |mean, sd| Marginal::exact(Shape::Normal { mean, sd }, 0.0);
        let harmonic = |first: u32, last| (first..=last).map(|k| 1.0 / f64::from(k)).sum::<f64>();
        let listed = Marginal::listed(vec![(Value::Long(9), 3.0), (Value::Long(4), 1.0)], 0.0);
        let uniform = Marginal::exact(Shape::Uniform { low: 0.0, high: 10.0 }, 0.0);
        let zipf = Marginal::exact(Shape::Zipf { n: 100_000, exponent: 1.0 }, 0.0);
        let cases = [
            (integers(1, 1_000_000_000, 0.0), long(7), long(8), Some(1e-9)),
            (integers(18, 60, 0.5), Point::NULL, real(0.0), Some(0.5)),
            (integers(18, 60, 0.0), real(20.0), real(30.0), None),
            (integers(i64::MIN, i64::MAX, 0.0), Point::NULL, long(0), Some(0.5)),
            (listed.clone(), long(5), long(10), Some(0.75)),
            (listed, long(5), long(9), None),
            (uniform.clone(), long(0), real(2.5), Some(0.25)),
            (uniform, real(10.0), real(11.0), None),
            (normal(1.0, 2.0), real(-1.0), real(3.0), Some(0.682_689)),
            (normal(0.0, 1.0), real(10.0), real(99.0), Some(7.619_853e-24)),
            (zipf, long(10), long(5001), Some(harmonic(10, 5000) / harmonic(1, 100_000))),
        ];
        for (marginal, start, end, expected) in cases {
            let interval = Interval { start, end: Some(end) };
            let share = marginal.share_in(&interval);
            assert_eq!(share.is_some(), expected.is_some(), "{marginal:?} {interval:?}");
            assert_eq!(
                marginal.example_in(&interval).is_some(),
                expected.is_some(),
                "{marginal:?}"
            );
            if let Some((share, expected)) = share.zip(expected) {
                assert!((share / expected - 1.0).abs() < 1e-5, "{marginal:?}: {share}");
            }
        }
    }
}
