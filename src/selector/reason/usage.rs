//! What selectors compare each property with, and messages made up to try them on.

use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::IndexedRandom;
use smol_str::{SmolStr, format_smolstr};

use super::Type;
use crate::selector::pattern::{Pattern, Piece};
use crate::selector::syntax::Expr;
use crate::selector::{Selector, Value};

/// Calls `found` with each property of `selector`, and each constant that it is compared with.
pub(crate) fn visit_comparisons<'a>(
    selector: &'a Selector,
    found: &mut impl FnMut(&'a str, Value),
) {
    visit(selector.syntax(), found);
}

fn visit<'a>(expr: &'a Expr, found: &mut impl FnMut(&'a str, Value)) {
    match expr {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().for_each(|term| visit(term, found)),
        Expr::Not(operand) | Expr::ConvertStrings(operand) => visit(operand, found),
        Expr::Identifier(name) => found(name, Value::Bool(true)),
        Expr::In { identifier, list, .. } => {
            list.iter().for_each(|text| found(identifier, Value::Text(text.clone())));
        }
        Expr::Like { operand, pattern, .. } => {
            operand.visit_identifiers(&mut |name| found(name, Value::Text(matching(pattern))));
        }
        _ => {
            let mut constants = Vec::new();
            add_literals(expr, &mut constants);
            // Each with each would be quadratic in a long sum, and the first few say as much.
            constants.truncate(8);
            expr.visit_identifiers(&mut |name| {
                constants.iter().for_each(|&constant| found(name, constant.clone()));
            });
        }
    }
}

fn add_literals<'a>(expr: &'a Expr, literals: &mut Vec<&'a Value>) {
    match expr {
        Expr::Literal(value) if *value != Value::Null => literals.push(value),
        Expr::Negate(operand) => add_literals(operand, literals),
        Expr::Arithmetic { first, rest } => {
            add_literals(first, literals);
            rest.iter().for_each(|(_, operand)| add_literals(operand, literals));
        }
        Expr::Compare { left, right, .. } => {
            [right, left].into_iter().for_each(|side| add_literals(side, literals));
        }
        Expr::Between { operand, low, high, .. } => {
            [low, high, operand].into_iter().for_each(|part| add_literals(part, literals));
        }
        _ => {}
    }
}

/// The shortest string that `pattern` matches.
fn matching(pattern: &Pattern) -> SmolStr {
    let fill = |piece: &Piece| match *piece {
        Piece::Char(c) => Some(c),
        Piece::AnyChar => Some('x'),
        Piece::AnyRun => None,
    };
    pattern.pieces.iter().filter_map(fill).collect()
}

/// The constants that some selectors compare each property with.
pub(crate) struct Usage<'a>(IndexMap<&'a str, Vec<Value>>);

impl<'a> Usage<'a> {
    pub fn new(selectors: impl IntoIterator<Item = &'a Selector>) -> Self {
        let mut constants = IndexMap::<_, Vec<_>>::new();
        for selector in selectors {
            visit_comparisons(selector, &mut |name, value| {
                constants.entry(name).or_default().push(value)
            });
        }
        Self(constants)
    }

    fn constants(&self, name: &str) -> &[Value] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The types that the selectors expect of a property: numbers, unless they say otherwise.
    pub fn types(&self, name: &str) -> Vec<Type> {
        let constants = self.constants(name);
        let has = |kind| constants.iter().any(|constant| Type::of(constant) == kind);
        let is_number = constants.is_empty() || has(Type::Long) || has(Type::Double);
        // No real number can be told from such a constant's neighbours, so it is an ID.
        let is_id = |constant: &Value| matches!(constant, Value::Long(n) if n.unsigned_abs() >> f64::MANTISSA_DIGITS > 0);
        let is_real = is_number && !constants.iter().any(is_id);
        let expected = [has(Type::Bool), is_number, is_real, has(Type::Text)];
        Type::ALL[1..].iter().zip(expected).filter_map(|(kind, is)| is.then_some(*kind)).collect()
    }

    /// A value of one of `types`, or NULL, that is likely to lie where some answer changes.
    pub fn invent(&self, name: &str, types: &[Type], rng: &mut impl RngExt) -> Value {
        let kind = types.choose(rng).filter(|_| rng.random_bool(0.9));
        let [first, second] = [(); 2].map(|()| self.constants(name).choose(rng));
        match kind {
            None | Some(Type::Null) => Value::Null,
            Some(Type::Bool) => Value::Bool(rng.random()),
            Some(Type::Long) => Value::Long(match first {
                Some(Value::Long(whole)) if rng.random() => {
                    whole.saturating_add(rng.random_range(-1..=1))
                }
                _ => number_near(first, second, rng) as i64,
            }),
            Some(Type::Double) => Value::Double(number_near(first, second, rng)),
            Some(Type::Text) => {
                let [first, second] = [first, second].map(|constant| match constant {
                    Some(Value::Text(text)) => text.as_str(),
                    _ => "y",
                });
                let ends = [("", ""), ("", ""), ("x", ""), ("", "x"), ("x", "x"), ("", second)];
                Value::Text(match ends.get(rng.random_range(0..=ends.len())) {
                    Some((before, after)) => format_smolstr!("{before}{first}{after}"),
                    None => "other".into(),
                })
            }
        }
    }
}

fn number_near(first: Option<&Value>, second: Option<&Value>, rng: &mut impl RngExt) -> f64 {
    let [a, b] = [first, second].map(|constant| constant.and_then(Value::as_f64).unwrap_or(1.0));
    let small = f64::from(rng.random_range(-3..=10));
    let near = [a, a, a + b, a - b, a * b, a / b, small, small][rng.random_range(0..8)];
    let number = near + [0.0, 0.0, 1.0, -1.0, 0.5, -0.5][rng.random_range(0..6)];
    if number.is_finite() { number + 0.0 } else { small }
}
