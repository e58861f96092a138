//! The form of a selector that runs, with names resolved to slots.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Truth;
use super::pattern::Matcher;
use super::rules::{self, Rules};
use super::syntax::{Comparison, Operator};
use super::value::{Slot, Value};

/// A selector bound to a schema. Evaluating it allocates nothing, unless it joins text.
#[derive(Clone, Debug)]
pub(crate) struct Compiled {
    pub(super) root: Condition,
    pub(super) rules: Rules,
}

impl Compiled {
    /// `row` has a value for each slot of the schema that this was compiled for.
    #[inline]
    pub fn evaluate(&self, row: &[Value]) -> Truth {
        self.root.evaluate(row, self.rules)
    }

    #[inline]
    pub fn matches(&self, row: &[Value]) -> bool {
        self.evaluate(row) == Truth::True
    }
}

/// What has a truth value.
#[derive(Clone, Debug)]
pub(super) enum Condition {
    /// A property against constants, as nearly all terms are. The answers for a property that is
    /// missing or of another type are worked out beforehand.
    Property {
        slot: Slot,
        test: Test,
        if_null: Truth,
        if_unlike: Truth,
    },
    All(Box<[Condition]>),
    Any(Box<[Condition]>),
    Not(Box<Condition>),
    General(Box<General>),
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Long(Comparison, i64),
    Double(Comparison, f64),
    Bool(bool),
    Text { text: SmolStr, negated: bool },
    In { set: TextSet, negated: bool },
    Like { matcher: Box<Matcher>, negated: bool },
}

/// A condition on computed operands.
#[derive(Clone, Debug)]
pub(super) enum General {
    Holds(Operand),
    IsNull(Operand),
    Like(Operand, Matcher),
    Compare(Operand, Comparison, Operand),
    Between { operand: Operand, low: Operand, high: Operand, negated: bool },
}

/// What has a value.
#[derive(Clone, Debug)]
pub(super) enum Operand {
    Constant(Value),
    Property(Slot),
    Negate(Box<Operand>),
    Arithmetic(Box<Operand>, Box<[(Operator, Operand)]>),
    Condition(Box<Condition>),
}

impl Condition {
    /// Inlined into the loops over terms, so that a simple term costs no call.
    #[inline(always)]
    fn evaluate(&self, row: &[Value], rules: Rules) -> Truth {
        let Self::Property { slot, test, if_null, if_unlike } = self else {
            return self.evaluate_compound(row, rules);
        };
        match &row[slot.0] {
            Value::Null => *if_null,
            value => test.apply(value, rules).unwrap_or(*if_unlike),
        }
    }

    #[inline(never)]
    fn evaluate_compound(&self, row: &[Value], rules: Rules) -> Truth {
        let (terms, decisive) = match self {
            Self::All(terms) => (terms, Truth::False),
            Self::Any(terms) => (terms, Truth::True),
            Self::Not(condition) => return !condition.evaluate(row, rules),
            Self::General(general) => return general.evaluate(row, rules),
            Self::Property { .. } => unreachable!("`evaluate` answers for a property"),
        };
        let mut answer = !decisive;
        for term in terms {
            match term.evaluate(row, rules) {
                Truth::Unknown => answer = Truth::Unknown,
                truth if truth == decisive => return decisive,
                _ => {}
            }
        }
        answer
    }
}

impl Test {
    /// `None` if the value is of another type.
    #[inline(always)]
    fn apply(&self, value: &Value, rules: Rules) -> Option<Truth> {
        Some(match (self, value) {
            (Self::Long(comparison, constant), Value::Long(number)) => {
                comparison.holds(number.cmp(constant)).into()
            }
            (Self::Long(comparison, constant), Value::Double(number)) => {
                rules.compare_doubles(*number, *comparison, *constant as f64)
            }
            (Self::Double(comparison, constant), _) => {
                rules.compare_doubles(value.as_f64()?, *comparison, *constant)
            }
            (Self::Bool(wanted), Value::Bool(flag)) => (flag == wanted).into(),
            (Self::Text { text: wanted, negated }, Value::Text(text)) => {
                ((text.as_str() == wanted.as_str()) != *negated).into()
            }
            (Self::In { set, negated }, Value::Text(text)) => {
                (set.contains(text) != *negated).into()
            }
            (Self::Like { matcher, negated }, Value::Text(text)) => {
                (matcher.matches(text) != *negated).into()
            }
            _ => return None,
        })
    }
}

impl General {
    #[inline(never)]
    fn evaluate(&self, row: &[Value], rules: Rules) -> Truth {
        match self {
            Self::Holds(operand) => rules::as_condition(&operand.value(row, rules)),
            Self::IsNull(operand) => matches!(*operand.value(row, rules), Value::Null).into(),
            Self::Like(operand, matcher) => match &*operand.value(row, rules) {
                Value::Null => Truth::Unknown,
                Value::Text(text) => matcher.matches(text).into(),
                _ => Truth::False,
            },
            Self::Compare(left, comparison, right) => {
                rules.compare(&left.value(row, rules), *comparison, &right.value(row, rules))
            }
            Self::Between { operand, low, high, negated } => {
                let value = operand.value(row, rules);
                let is = |comparison, bound: &Operand| {
                    rules.compare(&value, comparison, &bound.value(row, rules))
                };
                if *negated {
                    is(Comparison::Less, low).max(is(Comparison::Greater, high))
                } else {
                    is(Comparison::GreaterOrEqual, low).min(is(Comparison::LessOrEqual, high))
                }
            }
        }
    }
}

impl Operand {
    pub fn value<'a>(&'a self, row: &'a [Value], rules: Rules) -> Cow<'a, Value> {
        let owned = |operand: &Self| operand.value(row, rules).into_owned();
        Cow::Owned(match self {
            Self::Constant(value) => return Cow::Borrowed(value),
            Self::Property(slot) => return Cow::Borrowed(&row[slot.0]),
            Self::Negate(operand) => rules::negate(&operand.value(row, rules)),
            Self::Arithmetic(first, rest) => {
                rules.calculate(owned(first), rest.iter().map(|(op, next)| (*op, owned(next))))
            }
            Self::Condition(condition) => match condition.evaluate(row, rules) {
                Truth::Unknown => Value::Null,
                truth => Value::Bool(truth == Truth::True),
            },
        })
    }
}

/// The list of an `IN`.
#[derive(Clone, Debug)]
pub(super) enum TextSet {
    Few(Box<[SmolStr]>),
    Many(Box<FxHashSet<SmolStr>>),
}

impl TextSet {
    /// Up to this many, a search is no slower than a hash.
    const FEW: usize = 4;

    pub fn new(list: &[SmolStr]) -> Self {
        if list.len() <= Self::FEW {
            Self::Few(list.into())
        } else {
            Self::Many(Box::new(list.iter().cloned().collect()))
        }
    }

    fn contains(&self, text: &str) -> bool {
        match self {
            Self::Few(list) => list.iter().any(|item| item == text),
            Self::Many(set) => set.contains(text),
        }
    }
}
