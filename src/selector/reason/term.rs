//! The terms of a selector, between which stand AND, OR and NOT.

use smol_str::SmolStr;

use super::{Point, Type};
use crate::selector::pattern::{Pattern, Piece};
use crate::selector::syntax::Expr;
use crate::selector::{Dialect, Value};

/// A condition on at most one property, whose answer changes only at `cuts`.
pub(super) struct Stepped<'a> {
    pub property: Option<&'a SmolStr>,
    /// In order, from NULL.
    pub cuts: Vec<Point>,
    /// Those that a LIKE tests for.
    pub prefixes: Vec<SmolStr>,
    dialect: Dialect,
}

impl<'a> Stepped<'a> {
    /// `None` if `expr` reads two properties, calculates with one, or has a LIKE that is no prefix.
    pub fn new(expr: &'a Expr, dialect: Dialect) -> Option<Self> {
        let mut cuts = Vec::with_capacity(16);
        cuts.extend(Type::ALL.map(Type::first));
        cuts.push(Point::new(Value::Bool(true)));
        let mut stepped = Self { property: None, cuts, prefixes: Vec::new(), dialect };
        stepped.add(expr)?;
        stepped.cuts.sort_unstable();
        stepped.cuts.dedup();
        Some(stepped)
    }

    fn add(&mut self, expr: &'a Expr) -> Option<()> {
        match expr {
            Expr::Literal(value) => Point::cuts_around(value, &mut self.cuts),
            Expr::Negate(_) | Expr::Arithmetic { .. } => {
                Point::cuts_around(&expr.constant(self.dialect)?, &mut self.cuts);
            }
            Expr::Identifier(name) => self.read(name)?,
            Expr::In { identifier, list, .. } => {
                self.read(identifier)?;
                list.iter().for_each(|text| self.add_text(text.clone()));
            }
            Expr::Like { operand, pattern, .. } => {
                self.add(operand)?;
                self.add_pattern(pattern)?;
            }
            Expr::Compare { left, right, .. } => self.add(left).and_then(|()| self.add(right))?,
            Expr::Between { operand, low, high, .. } => {
                [operand, low, high].into_iter().try_for_each(|part| self.add(part))?;
            }
            Expr::IsNull { operand, .. } | Expr::Not(operand) => self.add(operand)?,
            Expr::And(terms) | Expr::Or(terms) => {
                terms.iter().try_for_each(|term| self.add(term))?
            }
            Expr::ConvertStrings(_) => return None,
        }
        Some(())
    }

    fn read(&mut self, name: &'a SmolStr) -> Option<()> {
        (*self.property.get_or_insert(name) == name).then_some(())
    }

    fn add_text(&mut self, text: SmolStr) {
        Point::cuts_around(&Value::Text(text), &mut self.cuts);
    }

    fn add_pattern(&mut self, pattern: &Pattern) -> Option<()> {
        let start = fixed_start(pattern);
        let rest = &pattern.pieces[start.chars().count()..];
        if rest.iter().any(|piece| *piece != Piece::AnyRun) {
            return None;
        }
        if !rest.is_empty() {
            self.cuts.extend(Point::past_prefix(&start));
            self.prefixes.push(start.clone());
        }
        self.add_text(start);
        Some(())
    }
}

/// What stands before the first wildcard.
pub(super) fn fixed_start(pattern: &Pattern) -> SmolStr {
    let fixed = |piece: &Piece| if let Piece::Char(c) = *piece { Some(c) } else { None };
    pattern.pieces.iter().map_while(fixed).collect()
}

/// The pattern `'prefix%'`.
pub(super) fn starting_with(prefix: &str) -> Pattern {
    Pattern { pieces: prefix.chars().map(Piece::Char).chain([Piece::AnyRun]).collect() }
}
