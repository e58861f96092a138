//! Random selectors and messages, over so few names and values that they often meet.

use proptest::prelude::*;
use proptest::sample::select;

use crate::selector::pattern::Pattern;
use crate::selector::syntax::{Comparison, Expr, Operator};
use crate::selector::{Schema, Value};

/// The last is in no message.
const NAMES: [&str; 4] = ["a", "b", "c", "gone"];
const TEXTS: [&str; 6] = ["", "x", "1", "it's", "北京", "a text too long to be stored inline"];

pub fn schema() -> Schema {
    let mut schema = Schema::default();
    NAMES[..3].iter().for_each(|name| _ = schema.add(name));
    schema
}

pub fn row() -> impl Strategy<Value = Vec<Value>> {
    let odd = select(vec![Value::Null, Value::Double(f64::NAN)]);
    prop::collection::vec(prop_oneof![4 => value(), 1 => odd], 3)
}

fn number() -> impl Strategy<Value = Value> {
    prop_oneof![
        select(&[0, 1, 2, -1, 1 << 53, (1 << 53) + 1, i64::MIN]).prop_map(Value::Long),
        select(&[0.0, -0.0, 1.0, 1.5, 9_007_199_254_740_992.0, 1e-300]).prop_map(Value::Double),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let text = select(&TEXTS).prop_map(|text| Value::Text(text.into()));
    prop_oneof![4 => number(), 2 => text, 1 => any::<bool>().prop_map(Value::Bool)]
}

fn identifier() -> impl Strategy<Value = Expr> {
    select(&NAMES).prop_map(|name| Expr::Identifier(name.into()))
}

fn numeric() -> BoxedStrategy<Expr> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let leaf = prop_oneof![identifier(), number().prop_map(Expr::Literal)];
    let tree = leaf.prop_recursive(2, 6, 2, |inner| {
        let chain = |operators: &'static [Operator]| {
            (inner.clone(), prop::collection::vec((select(operators), inner.clone()), 1..3))
                .prop_map(|(first, rest)| Expr::Arithmetic { first: Box::new(first), rest })
        };
        let negate = inner.clone().prop_map(|operand| Expr::Negate(Box::new(operand)));
        prop_oneof![chain(&[Add, Subtract]), chain(&[Multiply, Divide]), negate]
    });
    tree.boxed()
}

fn compare(left: Expr, comparison: Comparison, right: Expr) -> Expr {
    Expr::Compare { left: Box::new(left), comparison, right: Box::new(right) }
}

fn predicate() -> impl Strategy<Value = Expr> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let equality = || select(&[Equal, Equal, Equal, NotEqual]);
    let literal = || value().prop_map(Expr::Literal);
    let comparison = select(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]);
    let list = prop::collection::vec(select(&TEXTS).prop_map_into(), 1..7);
    let pattern = "[x'%_!]{0,4}".prop_map(|text| Pattern::new(&text, Some('!')));
    prop_oneof![
        6 => (identifier(), equality(), literal()).prop_map(|(l, c, r)| compare(l, c, r)),
        2 => (literal(), equality(), identifier()).prop_map(|(l, c, r)| compare(l, c, r)),
        6 => (identifier(), comparison.clone(), number()).prop_map(|(l, c, r)| compare(l, c, Expr::Literal(r))),
        2 => (numeric(), comparison, numeric()).prop_map(|(l, c, r)| compare(l, c, r)),
        2 => (select(&NAMES), list, any::<bool>())
            .prop_map(|(name, list, negated)| Expr::In { identifier: name.into(), list, negated }),
        1 => ([numeric(), numeric(), numeric()], any::<bool>()).prop_map(|(parts, negated)| {
            let [operand, low, high] = parts.map(Box::new);
            Expr::Between { operand, low, high, negated }
        }),
        1 => (identifier().prop_map(Box::new), pattern, any::<bool>())
            .prop_map(|(operand, pattern, negated)| Expr::Like { operand, pattern, negated }),
        1 => (identifier().prop_map(Box::new), any::<bool>())
            .prop_map(|(operand, negated)| Expr::IsNull { operand, negated }),
        1 => identifier(),
    ]
}

/// A tree that both dialects have.
pub fn condition() -> impl Strategy<Value = Expr> {
    predicate().prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 2..4).prop_map(Expr::And),
            3 => prop::collection::vec(inner.clone(), 2..4).prop_map(Expr::Or),
            1 => inner.clone().prop_map(|operand| Expr::Not(Box::new(operand))),
            1 => (inner.clone(), inner).prop_map(|(l, r)| compare(l, Comparison::Equal, r)),
        ]
    })
}

/// Pieces of selectors, right and wrong, in any order.
pub fn jumble() -> impl Strategy<Value = String> {
    let pieces = "a a a 年 ( ( ) ) , , ' 'x' \" “ ” ‘ （ [ ] = = <> < == ! && + - -- * / % /* */ \n . \
        0 1 1 9223372036854775808 0x 0b e p L f _ NOT AND OR BETWEEN IN LIKE ESCAPE IS NULL TRUE \
        WHERE XPATH convert_string_expressions: hyphenated_props: no_ \u{feff} ;";
    let piece = prop_oneof![
        20 => select(Vec::from_iter(pieces.split(' '))).prop_map(str::to_owned),
        10 => Just(" ".to_owned()),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}
