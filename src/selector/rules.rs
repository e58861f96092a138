//! What the operators do to values, in each dialect.

use std::cmp::Ordering;
use std::fmt::Write;

use super::syntax::{Comparison, Operator};
use super::value::Value;
use super::{Dialect, Truth};

/// Text joined by ActiveMQ's `+` is NULL beyond this size, so that it cannot exhaust memory.
const MAX_JOINED_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub dialect: Dialect,
    /// Whether text that is compared with a number or a boolean is read as one.
    pub converts_strings: bool,
}

impl Rules {
    pub fn compare(self, left: &Value, comparison: Comparison, right: &Value) -> Truth {
        use Value::{Bool, Long, Null, Text};
        let ordering = match (left, right) {
            (Null, _) | (_, Null) => return self.compare_null(left, comparison, right),
            (Long(left), Long(right)) => left.cmp(right),
            (Bool(left), Bool(right)) => left.cmp(right),
            (Text(left), Text(right)) if comparison.is_equality() => left.cmp(right),
            (Text(left), Text(right)) => left.encode_utf16().cmp(right.encode_utf16()),
            _ => match (left.as_f64(), right.as_f64()) {
                (Some(left), Some(right)) => return self.compare_doubles(left, comparison, right),
                _ if self.converts_strings => return self.convert(left, comparison, right),
                _ => return self.compare_unlike(comparison),
            },
        };
        comparison.holds(ordering).into()
    }

    /// ActiveMQ's `=` is unknown only if the left side alone is NULL, and `<>` is its negation.
    fn compare_null(self, left: &Value, comparison: Comparison, right: &Value) -> Truth {
        if self.dialect == Dialect::Jms || !comparison.is_equality() || *right != Value::Null {
            return Truth::Unknown;
        }
        Truth::from((*left == Value::Null) == (comparison == Comparison::Equal))
    }

    /// The answer where the sides are of different types.
    pub fn compare_unlike(self, comparison: Comparison) -> Truth {
        Truth::from(self.dialect.is_activemq() && comparison == Comparison::NotEqual)
    }

    #[inline]
    pub fn compare_doubles(self, left: f64, comparison: Comparison, right: f64) -> Truth {
        Truth::from(match (self.dialect, left.partial_cmp(&right)) {
            (Dialect::Jms, None) => comparison == Comparison::NotEqual,
            (Dialect::Jms, Some(ordering)) => comparison.holds(ordering),
            // ActiveMQ uses `Double.compareTo`: -0.0 is below 0.0, and NaN is above all.
            (_, Some(Ordering::Equal)) => comparison.holds(left.total_cmp(&right)),
            (_, None) => comparison.holds(left.is_nan().cmp(&right.is_nan())),
            (_, Some(ordering)) => comparison.holds(ordering),
        })
    }

    /// Compares unlike values after reading the one that is text as the other's type.
    fn convert(self, left: &Value, comparison: Comparison, right: &Value) -> Truth {
        let answer = match (left, right) {
            // Classic throws here, so it selects nothing.
            (Value::Bool(_), Value::Text(_)) if self.dialect == Dialect::ActiveMq => {
                Some(Truth::Unknown)
            }
            (Value::Text(text), _) => {
                read_as(text, right).map(|left| self.compare(&left, comparison, right))
            }
            (_, Value::Text(text)) => {
                read_as(text, left).map(|right| self.compare(left, comparison, &right))
            }
            _ => None,
        };
        answer.unwrap_or_else(|| self.compare_unlike(comparison))
    }

    /// Works from left to right. An operand that is NULL or of the wrong type gives NULL.
    pub fn calculate(self, first: Value, rest: impl Iterator<Item = (Operator, Value)>) -> Value {
        match first {
            _ if self.converts_strings && self.dialect == Dialect::Artemis => {
                rest.fold(first, |left, (operator, right)| match (left, operator) {
                    (Value::Text(text), Operator::Add) => {
                        join(&text, [(operator, right)].into_iter())
                    }
                    (left, _) => self.apply(&as_number(left), operator, &as_number(right)),
                })
            }
            Value::Text(text) if self.dialect.is_activemq() => join(&text, rest),
            _ => rest.fold(first, |left, (operator, right)| self.apply(&left, operator, &right)),
        }
    }

    fn apply(self, left: &Value, operator: Operator, right: &Value) -> Value {
        if let (&Value::Long(left), &Value::Long(right)) = (left, right) {
            match (operator, self.dialect) {
                (Operator::Add, _) => return Value::Long(left.wrapping_add(right)),
                (Operator::Subtract, _) => return Value::Long(left.wrapping_sub(right)),
                (Operator::Multiply, _) => return Value::Long(left.wrapping_mul(right)),
                (Operator::Divide, Dialect::Jms) if right == 0 => return Value::Null,
                (Operator::Divide, Dialect::Jms) => return Value::Long(left.wrapping_div(right)),
                (Operator::Divide | Operator::Remainder, _) => {}
            }
        }
        let (Some(left), Some(right)) = (left.as_f64(), right.as_f64()) else { return Value::Null };
        Value::Double(match operator {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
            Operator::Remainder => left % right,
        })
    }
}

pub(super) fn negate(value: &Value) -> Value {
    match *value {
        Value::Long(number) => Value::Long(number.wrapping_neg()),
        Value::Double(number) => Value::Double(-number),
        _ => Value::Null,
    }
}

/// A value that stands as a condition, as `vip` does in `vip AND age > 25`.
pub(super) fn as_condition(value: &Value) -> Truth {
    match value {
        Value::Null => Truth::Unknown,
        _ => Truth::from(matches!(value, Value::Bool(true))),
    }
}

/// An operand of Artemis's arithmetic, where it converts strings.
fn as_number(value: Value) -> Value {
    let Value::Text(text) = &value else { return value };
    let model = if text.contains('.') { Value::Double(0.0) } else { Value::Long(0) };
    read_as(text, &model).unwrap_or_default()
}

fn read_as(text: &str, model: &Value) -> Option<Value> {
    match model {
        Value::Bool(_) => Some(Value::Bool(text.eq_ignore_ascii_case("true"))),
        Value::Long(_) => text.parse().ok().map(Value::Long),
        _ => text.trim().parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Double),
    }
}

/// ActiveMQ's `+` on text, which appends the other side as Java prints it.
fn join(first: &str, rest: impl Iterator<Item = (Operator, Value)>) -> Value {
    let mut joined = first.to_owned();
    for (operator, value) in rest {
        let written = match value {
            _ if operator != Operator::Add => return Value::Null,
            Value::Null => return Value::Null,
            Value::Text(text) => joined.write_str(&text),
            Value::Bool(flag) => write!(joined, "{flag}"),
            Value::Long(number) => write!(joined, "{number}"),
            Value::Double(number) => joined.write_str(&java_double(number)),
        };
        if written.is_err() || joined.len() > MAX_JOINED_BYTES {
            return Value::Null;
        }
    }
    Value::Text(joined.into())
}

fn java_double(number: f64) -> String {
    if number == 0.0 || !number.is_finite() || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}").replace("inf", "Infinity");
    }
    let text = format!("{number:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}
