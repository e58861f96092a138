//! Seeded property tests, which hold each fast path to an obvious one.

use proptest::prelude::*;

use super::generate::{condition, jumble, row, schema};
use crate::selector::pattern::{Pattern, Piece};
use crate::selector::rules::{self, Rules};
use crate::selector::syntax::{Comparison, Expr};
use crate::selector::{Dialect, Selector, SelectorIndex, Truth, Value};
use crate::testing::seeded;

const DIALECTS: [Dialect; 3] = [Dialect::Jms, Dialect::ActiveMq, Dialect::Artemis];

proptest! {
    #![proptest_config(seeded(1_000))]

    #[test]
    fn a_printed_tree_parses_back_in_both_dialects(tree in condition()) {
        for dialect in DIALECTS {
            let selector = Selector::parse(&tree.to_string(), dialect)?;
            prop_assert_eq!(selector.syntax(), &tree);
        }
    }

    #[test]
    fn the_compiled_form_agrees_with_a_walk_of_the_tree(
        tree in condition(),
        rows in prop::collection::vec(row(), 16),
    ) {
        for dialect in DIALECTS {
            let compiled = tree.compile(dialect, &schema());
            for row in &rows {
                let walked = walk(&tree, row, Rules { dialect, converts_strings: false });
                prop_assert_eq!(compiled.evaluate(row), rules::as_condition(&walked), "{}", tree);
            }
        }
    }

    #[test]
    fn the_index_agrees_with_trying_every_selector(
        trees in prop::collection::vec(prop::option::weighted(0.9, condition()), 0..12),
        dialect in prop::sample::select(&DIALECTS),
        rows in prop::collection::vec(row(), 16),
    ) {
        let parse = |tree: &Expr| Selector::parse(&tree.to_string(), dialect).unwrap();
        let selectors = Vec::from_iter(trees.iter().map(|tree| tree.as_ref().map(parse)));
        let schema = schema();
        let index = SelectorIndex::new(selectors.iter().map(Option::as_ref), &schema);
        let mut found = vec![99];
        for row in &rows {
            let wants = |selector: &Selector| selector.compile(&schema).matches(row);
            let expected = (0..).zip(&selectors).filter(|(_, s)| s.as_ref().is_none_or(wants));
            index.matching(row, &mut found);
            prop_assert_eq!(&found, &Vec::from_iter(expected.map(|(position, _)| position)));
        }
    }
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn like_agrees_with_a_backtracking_matcher(
        pattern in "[aé😀%%_!]{0,6}",
        text in "[aé😀%]{0,6}|[aé😀]{30,40}",
    ) {
        let pattern = Pattern::new(&pattern, Some('!'));
        let expected = backtrack(&pattern.pieces, &Vec::from_iter(text.chars()));
        prop_assert_eq!(pattern.matcher().matches(&text), expected);
    }

    #[test]
    fn any_text_is_evaluated_or_refused_at_a_place_within_it(
        start in prop::sample::select(&["", "a = ", "a BETWEEN ", "a IN (", "a LIKE "]),
        rest in jumble(),
        row in row(),
    ) {
        let text = start.to_owned() + &rest;
        for dialect in DIALECTS {
            match Selector::parse_detailed(&text, dialect) {
                Ok(selector) => {
                    let again = Selector::parse(&selector.syntax().to_string(), dialect)?;
                    let answer = |selector: &Selector| selector.compile(&schema()).evaluate(&row);
                    prop_assert_eq!(answer(&again), answer(&selector));
                }
                Err(error) => {
                    prop_assert!(text.get(error.span.clone()).is_some());
                    prop_assert!(error.within("selector", &text).to_string().starts_with("error"));
                }
            }
        }
    }
}

fn backtrack(pattern: &[Piece], text: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([Piece::AnyRun, rest @ ..], _) => (0..=text.len()).any(|n| backtrack(rest, &text[n..])),
        ([Piece::AnyChar, rest @ ..], [_, text @ ..]) => backtrack(rest, text),
        ([Piece::Char(wanted), rest @ ..], [c, text @ ..]) => wanted == c && backtrack(rest, text),
        (_, []) => false,
    }
}

/// Evaluates a tree as it stands, with no special cases and no short cuts.
fn walk(expr: &Expr, row: &[Value], rules: Rules) -> Value {
    let value = |expr: &Expr| walk(expr, row, rules);
    let truth = |expr: &Expr| rules::as_condition(&value(expr));
    let compare = |left, comparison, right| rules.compare(&value(left), comparison, &value(right));
    let answer = match expr {
        Expr::Literal(literal) => return literal.clone(),
        Expr::Identifier(name) => {
            return schema().slot(name).map_or(Value::Null, |slot| row[slot.0].clone());
        }
        Expr::Negate(operand) => return rules::negate(&value(operand)),
        Expr::Arithmetic { first, rest } => {
            return rules.calculate(value(first), rest.iter().map(|(op, next)| (*op, value(next))));
        }
        Expr::Compare { left, comparison, right } => compare(left, *comparison, right),
        Expr::Between { operand, low, high, negated: false } => compare(
            operand,
            Comparison::GreaterOrEqual,
            low,
        )
        .min(compare(operand, Comparison::LessOrEqual, high)),
        Expr::Between { operand, low, high, negated: true } => {
            compare(operand, Comparison::Less, low).max(compare(operand, Comparison::Greater, high))
        }
        Expr::In { identifier, list, negated } => {
            match value(&Expr::Identifier(identifier.clone())) {
                Value::Text(text) => (list.contains(&text) != *negated).into(),
                _ => Truth::Unknown,
            }
        }
        Expr::Like { operand, pattern, negated } => match value(operand) {
            Value::Null => Truth::Unknown,
            Value::Text(text) => (pattern.matcher().matches(&text) != *negated).into(),
            _ => (*negated).into(),
        },
        Expr::IsNull { operand, negated } => ((value(operand) == Value::Null) != *negated).into(),
        Expr::Not(operand) => !truth(operand),
        Expr::And(terms) => terms.iter().map(truth).fold(Truth::True, Truth::min),
        Expr::Or(terms) => terms.iter().map(truth).fold(Truth::False, Truth::max),
        Expr::ConvertStrings(_) => unreachable!("it is not generated"),
    };
    if answer == Truth::Unknown { Value::Null } else { Value::Bool(answer == Truth::True) }
}
