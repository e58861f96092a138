//! The syntax tree. Precedence is settled here; what the operators do is in `rules`.

use std::cmp::Ordering;

use smol_str::SmolStr;

use super::pattern::Pattern;
use super::value::Value;

/// A selector, or a part of one. It displays as text that both dialects parse back to the same
/// tree, unless it holds something that only one of them has.
///
/// Chains of one precedence are flat, so a tree is only as deep as its text is nested.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    /// A sign before a number is part of the literal. Only ActiveMQ has a `NULL` literal.
    Literal(Value),
    Identifier(SmolStr),
    Negate(Box<Expr>),
    /// Worked from left to right. The operators in `rest` are of one precedence.
    Arithmetic {
        first: Box<Expr>,
        rest: Vec<(Operator, Expr)>,
    },
    Compare {
        left: Box<Expr>,
        comparison: Comparison,
        right: Box<Expr>,
    },
    /// `operand >= low AND operand <= high`; negated, `operand < low OR operand > high`.
    Between {
        operand: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
    },
    In {
        identifier: SmolStr,
        list: Vec<SmolStr>,
        negated: bool,
    },
    /// The operand is an identifier, except in ActiveMQ's dialect.
    Like {
        operand: Box<Expr>,
        pattern: Pattern,
        negated: bool,
    },
    /// The operand is an identifier, except in ActiveMQ's dialect.
    IsNull {
        operand: Box<Expr>,
        negated: bool,
    },
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// ActiveMQ's prefix that lets text be compared with numbers. It is only ever the root.
    ConvertStrings(Box<Expr>),
}

/// How [`Expr::ConvertStrings`] is written.
pub(crate) const CONVERT_STRINGS: &str = "convert_string_expressions:";

impl Expr {
    /// Calls `found` with each mention of a header or property, from left to right.
    pub fn visit_identifiers<'a>(&'a self, found: &mut impl FnMut(&'a SmolStr)) {
        match self {
            Self::Literal(_) => {}
            Self::Identifier(identifier) | Self::In { identifier, .. } => found(identifier),
            Self::Negate(operand)
            | Self::Not(operand)
            | Self::ConvertStrings(operand)
            | Self::Like { operand, .. }
            | Self::IsNull { operand, .. } => operand.visit_identifiers(found),
            Self::Arithmetic { first, rest } => {
                first.visit_identifiers(found);
                for (_, operand) in rest {
                    operand.visit_identifiers(found);
                }
            }
            Self::Compare { left, right, .. } => {
                left.visit_identifiers(found);
                right.visit_identifiers(found);
            }
            Self::Between { operand, low, high, .. } => {
                operand.visit_identifiers(found);
                low.visit_identifiers(found);
                high.visit_identifiers(found);
            }
            Self::And(terms) | Self::Or(terms) => {
                for term in terms {
                    term.visit_identifiers(found);
                }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// ActiveMQ's `%`.
    Remainder,
}

impl Operator {
    pub fn is_additive(self) -> bool {
        matches!(self, Self::Add | Self::Subtract)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

/// The three bits say whether it holds for greater, equal and less, so testing takes no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal = 0b010,
    NotEqual = 0b101,
    Less = 0b001,
    LessOrEqual = 0b011,
    Greater = 0b100,
    GreaterOrEqual = 0b110,
}

impl Comparison {
    /// Whether it holds when the left side stands in `ordering` to the right.
    pub fn holds(self, ordering: Ordering) -> bool {
        (self as u8 >> (ordering as i8 + 1)) & 1 == 1
    }

    /// Whether it is `=` or `<>`, which apply to every type.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The comparison with its sides swapped: `1 < a` is `a > 1`.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}
