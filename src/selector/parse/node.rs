//! An expression being parsed, and the checks that it suits its place.

use super::fault::{Fault, Parsed, Span};
use crate::selector::Value;
use crate::selector::syntax::Expr;

/// Boxed, to keep the parser's stack frames small.
pub(super) struct Node {
    pub expr: Box<Expr>,
    pub span: Span,
}

/// What is known of a value before there is a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It may hold anything.
    Property,
    Number,
    Text,
    Condition,
    Null,
}

impl Node {
    pub fn new(expr: Expr, span: Span) -> Self {
        Self { expr: Box::new(expr), span }
    }

    pub fn kind(&self) -> Kind {
        match *self.expr {
            Expr::Identifier(_) => Kind::Property,
            Expr::Literal(Value::Long(_) | Value::Double(_))
            | Expr::Negate(_)
            | Expr::Arithmetic { .. } => Kind::Number,
            Expr::Literal(Value::Text(_)) => Kind::Text,
            Expr::Literal(Value::Null) => Kind::Null,
            _ => Kind::Condition,
        }
    }

    /// The fault that `requirement` is not met by this node.
    pub fn unsuited(&self, requirement: &str) -> Box<Fault> {
        let kind = match self.kind() {
            Kind::Property => "a property",
            Kind::Number => "a number",
            Kind::Text => "a string",
            Kind::Condition => "true or false",
            Kind::Null => "NULL",
        };
        Fault::new(format!("{requirement}, but this is {kind}"), self.span.clone())
    }

    /// Checks that this can be a number, as an operand of `operator` must.
    pub fn check_number(&self, operator: &str) -> Parsed<()> {
        match self.kind() {
            Kind::Property | Kind::Number => Ok(()),
            _ => Err(self.unsuited(&format!("`{operator}` takes numbers"))),
        }
    }

    /// Checks that this can be put in order, as a side of `<` or `BETWEEN` must.
    pub fn check_ordered(&self, operator: &str) -> Parsed<()> {
        self.check_number(operator).map_err(|fault| match *self.expr {
            Expr::Not(_) => {
                fault.help("ActiveMQ applies NOT first: write NOT (...) to negate a comparison")
            }
            Expr::Literal(Value::Text(_)) => {
                fault.help("a number takes no quotes; strings take only =, <>, IN and LIKE")
            }
            _ => fault,
        })
    }
}
