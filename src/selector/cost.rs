//! What an evaluation costs a broker, in equalities. `README.md` here has the measurements.

use super::pattern::{Pattern, Piece};
use super::syntax::Expr;

/// Looking up a property. Measured.
const READ: f64 = 0.75;
/// A comparison, an arithmetic operator, `IN` of any length, or a chain of `AND` or `OR`. Measured.
const OPERATOR: f64 = 0.25;
/// Starting the regular expression of a `LIKE`. Measured.
const LIKE: f64 = 1.5;
/// Trying what follows a `%` at one place in the text. Measured.
const LIKE_STEP: f64 = 0.3;
/// The characters of a text that `LIKE` searches, unless the pattern is longer. Assumed.
const TEXT_LENGTH: usize = 16;
/// How often a term settles a chain that one term can settle. Assumed.
const SETTLES: f64 = 0.5;

/// The mean cost of an evaluation of `expr` that comes out as `outcome`.
pub(super) fn cost(expr: &Expr, outcome: bool) -> f64 {
    let of = |part: &Expr| cost(part, outcome);
    match expr {
        Expr::Literal(_) => 0.0,
        Expr::Identifier(_) => READ,
        Expr::In { .. } => OPERATOR + READ,
        Expr::Negate(operand) | Expr::IsNull { operand, .. } => OPERATOR + of(operand),
        Expr::Arithmetic { first, rest } => {
            let mut sum = of(first);
            for (_, operand) in rest {
                sum = sum + OPERATOR + of(operand);
            }
            sum
        }
        Expr::Compare { left, right, .. } => OPERATOR + of(left) + of(right),
        Expr::Between { operand, low, high, negated } => {
            let comparison = OPERATOR + of(operand);
            chain(&[comparison + of(low), comparison + of(high)], outcome == *negated)
        }
        Expr::Like { operand, pattern, .. } => of(operand) + like(pattern),
        Expr::Not(operand) => cost(operand, !outcome),
        Expr::And(terms) => chain(&Vec::from_iter(terms.iter().map(of)), !outcome),
        Expr::Or(terms) => chain(&Vec::from_iter(terms.iter().map(of)), outcome),
        Expr::ConvertStrings(whole) => of(whole),
    }
}

/// A chain `stops_early` at the first false term of an `AND`, or true term of an `OR`.
fn chain(term_costs: &[f64], stops_early: bool) -> f64 {
    let goes_on = if stops_early { 1.0 - SETTLES } else { 1.0 };
    let mut from_here = 0.0;
    for term in term_costs.iter().rev() {
        from_here = term + goes_on * from_here;
    }
    OPERATOR + from_here
}

/// Each `%` that has more of the pattern after it searches the whole text.
fn like(pattern: &Pattern) -> f64 {
    let pieces = &pattern.pieces;
    let searches =
        pieces.windows(2).filter(|pair| pair[0] == Piece::AnyRun && pair[1] != Piece::AnyRun);
    LIKE + LIKE_STEP * searches.count() as f64 * TEXT_LENGTH.max(pieces.len()) as f64
}

#[cfg(test)]
mod tests {
    use crate::selector::{Dialect, Selector};

    fn relative_cost(text: &str) -> f64 {
        Selector::parse(text, Dialect::ActiveMq).expect(text).relative_cost()
    }

    #[test]
    fn only_the_terms_that_are_reached_cost_anything() {
        let cases = [
            ("tenant = 7", 1.0),
            ("kind = 'x'", 1.0),
            ("a = 1 AND b = 2 AND c = 3", 2.0),
            ("a = 1 OR b = 2 OR c = 3", 3.25),
            ("NOT (a = 1 AND b = 2 AND c = 3)", 3.25),
            ("NOT (a = 1 OR b = 2 OR c = 3)", 2.0),
            ("a BETWEEN 1 AND 2", 1.75),
            ("a NOT BETWEEN 1 AND 2", 2.25),
        ];
        for (text, expected) in cases {
            assert_eq!(relative_cost(text), expected, "{text}");
        }
    }

    #[test]
    fn it_is_within_a_quarter_of_what_activemq_takes() {
        let fifty = vec!["tenant = 7"; 50].join(" OR ");
        let measured = [
            ("vip", 0.8),
            ("tenant > 7", 1.2),
            ("kind IN ('a', 'b', 'c', 'd', 'e')", 1.1),
            ("tenant * 2 + 1 = 7", 1.4),
            ("tenant + amount = 7", 2.0),
            (&fifty, 48.0),
            ("path LIKE 'x1%'", 2.1),
            ("path LIKE '%Ev1%'", 7.0),
            ("path LIKE '%e%1%'", 14.7),
        ];
        for (text, times) in measured {
            assert!((relative_cost(text) / times - 1.0).abs() < 0.25, "{text}");
        }
    }
}
