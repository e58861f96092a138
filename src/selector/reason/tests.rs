//! Holds the reasoning to the evaluator, on every message of a grid that spans each constant.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::selector::{Dialect, Schema, Selector, Truth, Value};
use crate::testing::seeded;

const DIALECTS: [Dialect; 2] = [Dialect::Jms, Dialect::ActiveMq];

/// Terms on `n` and `m`, which are mostly numbers, and on `s`, which is mostly a string.
fn exact_term() -> impl Strategy<Value = String> {
    let name = || select(&["n", "n", "m", "s"][..]);
    let number = || select(&["0", "1", "2", "3", "1.5", "2.0", "-1", "1 + 1"][..]);
    let sign = || select(&["=", "<>", "<", "<=", ">", ">="][..]);
    let text = || select(&["a", "ab", "abc", "b", "", "a!%"][..]);
    let not = || select(&["", "NOT "][..]);
    prop_oneof![
        4 => (name(), sign(), number()).prop_map(|(x, sign, c)| format!("{x} {sign} {c}")),
        1 => (name(), sign(), number()).prop_map(|(x, sign, c)| format!("{c} {sign} {x}")),
        1 => (name(), not(), number(), number()).prop_map(|(x, not, a, b)| format!("{x} {not}BETWEEN {a} AND {b}")),
        1 => (name(), not()).prop_map(|(x, not)| format!("{x} IS {not}NULL")),
        1 => (select(&["s =", "s <>", "n <>"][..]), text()).prop_map(|(start, c)| format!("{start} '{c}'")),
        1 => (not(), text(), text()).prop_map(|(not, a, b)| format!("s {not}IN ('{a}', '{b}')")),
        2 => (not(), text()).prop_map(|(not, a)| format!("s {not}LIKE '{a}%' ESCAPE '!'")),
        1 => select(&["m", "m = FALSE", "TRUE"][..]).prop_map(String::from),
    ]
}

fn opaque_term() -> impl Strategy<Value = String> {
    const TERMS: [&str; 7] = [
        "n + m > 3",
        "n = m",
        "n <> m",
        "n * 2 = 4",
        "n / 2 = 1",
        "s LIKE '%b'",
        "s NOT LIKE 'a_'",
    ];
    select(&TERMS[..]).prop_map(String::from)
}

/// A selector that both dialects accept. `opaque` is the weight of such terms against 4.
pub(crate) fn any_selector(opaque: u32) -> impl Strategy<Value = String> {
    prop_oneof![4 => exact_term(), opaque => opaque_term()].prop_recursive(3, 6, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|(a, b, joint)| match joint {
            0 | 1 => format!("({a} AND {b})"),
            2 | 3 => format!("({a} OR {b})"),
            _ => format!("NOT ({a})"),
        })
    })
}

fn schema() -> Schema {
    let mut schema = Schema::default();
    ["n", "m", "s"].iter().for_each(|name| _ = schema.add(name));
    schema
}

fn values(types: &[Type]) -> Vec<Value> {
    let texts = ["", "a", "a%", "a%z", "a!%", "aa", "ab", "abc", "abcd", "ac", "b", "bb", "z"];
    let all = [Value::Null, Value::Bool(false), Value::Bool(true)]
        .into_iter()
        .chain((-2..=4).map(Value::Long))
        .chain([-1.5, -0.5, 0.0, 0.5, 1.25, 1.5, 1.75, 2.0, 2.5, 3.5].map(Value::Double))
        .chain(texts.map(|text| Value::Text(text.into())));
    all.filter(|value| *value == Value::Null || types.contains(&Type::of(value))).collect()
}

fn grid(types: &[Vec<Type>]) -> Vec<Vec<Value>> {
    types.iter().fold(vec![Vec::new()], |rows, types| {
        let values = values(types);
        let longer = |row: &Vec<Value>| {
            values
                .iter()
                .map(|last| [&row[..], std::slice::from_ref(last)].concat())
                .collect::<Vec<_>>()
        };
        rows.iter().flat_map(longer).collect()
    })
}

fn complement(selectors: &[Selector], types: &dyn Fn(&str) -> Vec<Type>) -> Option<Complement> {
    let mut reasoner = Reasoner::new([], 1_000_000);
    let sets: Vec<_> = selectors.iter().map(|selector| reasoner.selected(Some(selector))).collect();
    let union = reasoner.sets.union(&sets).ok();
    let selectors: Vec<_> = selectors.iter().collect();
    reasoner.complement(
        &Takers { selectors: &selectors, possible: &|name| Possible::Types(types(name)) },
        union,
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_set_holds_just_the_messages_that_its_selector_takes(text in any_selector(1), dialect in select(&DIALECTS[..])) {
        let (selector, schema) = (Selector::parse(&text, dialect).unwrap(), schema());
        let mut reasoner = Reasoner::new(["n", "m", "s"], 1_000_000);
        let (set, compiled) = (reasoner.selected(Some(&selector)), selector.compile(&schema));
        let terms: Vec<_> = reasoner.subjects().map(|(_, subject)| match subject {
            Subject::Opaque { term, dialect } => Some(term.compile(*dialect, &schema)),
            Subject::Property { .. } => None,
        }).collect();
        for row in grid(&vec![Type::ALL.to_vec(); 3]).iter().step_by(7) {
            let value = |variable: Variable| Some(Point::new(match terms[variable.0].as_ref().map(|term| term.evaluate(row)) {
                None => row[variable.0].clone(),
                Some(Truth::Unknown) => Value::Null,
                Some(truth) => Value::Bool(truth == Truth::True),
            }));
            let is_taken = compiled.matches(row);
            prop_assert_eq!(reasoner.sets.outcomes(set, value), [!is_taken, is_taken], "{:?}", row);
        }
    }

    #[test]
    fn many_sets_combine_as_they_would_one_by_one(
        terms in prop::collection::vec((select(&["=", "=", "=", ">", "<>"][..]), 0..40, any::<bool>()), 0..24),
    ) {
        let mut reasoner = Reasoner::new([], 1_000_000);
        let texts = terms.iter().map(|(sign, n, or_null)| format!("n {sign} {n}{}", if *or_null { " OR n IS NULL" } else { "" }));
        let mut each: Vec<_> = texts.map(|text| reasoner.selected(Some(&Selector::parse(&text, Dialect::Jms).unwrap()))).collect();
        let (sets, mut shared, mut union, mut first_claims) = (&mut reasoner.sets, Set::NONE, Set::NONE, Vec::new());
        for &set in &each {
            first_claims.push(sets.without(set, union).unwrap());
            shared = sets.and(set, union).and_then(|again| sets.or(shared, again)).unwrap();
            union = sets.or(union, set).unwrap();
        }
        prop_assert_eq!(sets.shared_and_union(&each), Ok((shared, union)));
        sets.keep_first_claims(&mut each).unwrap();
        prop_assert_eq!(each, first_claims);
    }

    #[test]
    fn a_complement_takes_what_the_others_leave_and_nothing_else(
        (is_exact, texts) in any::<bool>().prop_flat_map(|exact| (Just(exact), prop::collection::vec(any_selector((!exact).into()), 1..4))),
        dialect in select(&DIALECTS[..]),
        types in prop::collection::vec(prop::sample::subsequence(&Type::ALL[1..], 1..=3), 3),
    ) {
        let schema = schema();
        let selectors: Vec<_> = texts.iter().map(|text| Selector::parse(text, dialect).unwrap()).collect();
        let rest = complement(&selectors, &|name| types[schema.slot(name).unwrap().0].clone());
        prop_assert!(!is_exact || rest.as_ref().is_some_and(|rest| rest.is_portable), "{:?}", rest);
        let Some(rest) = rest else { return Ok(()) };
        let takers: Vec<_> = selectors.iter().map(|selector| selector.compile(&schema)).collect();
        for reading in DIALECTS.into_iter().filter(|reading| rest.is_portable || *reading == dialect) {
            let compiled = Selector::parse(&rest.text, reading).unwrap().compile(&schema);
            for row in grid(&types) {
                let is_left = !takers.iter().any(|taker| taker.matches(&row));
                prop_assert_eq!(compiled.matches(&row), is_left, "{} in {} on {:?}", rest.text, reading, row);
            }
        }
    }
}

#[test]
fn a_complement_reads_as_a_person_would_write_it() {
    let cases: [(&[&str], &str); 14] = [
        (&["age > 25", "age < 25"], "age = 25 OR age IS NULL"),
        (&["age >= 26", "age <= 24"], "age = 25 OR age IS NULL"),
        (&["age = 25"], "age <> 25 OR age IS NULL"),
        (&["age < 18", "age > 65", "age IS NULL"], "age BETWEEN 18 AND 65"),
        (
            &["age = 1", "age = 2", "age BETWEEN 3 AND 1000"],
            "age <= 0 OR age > 1000 OR age IS NULL",
        ),
        (&["age > 25", "age <= 25"], "age IS NULL"),
        (&["price >= 26", "price <= 24.5"], "(price > 24.5 AND price < 26) OR price IS NULL"),
        (&["city = 'Rome'", "city = 'O''Hare'"], "city NOT IN ('O''Hare', 'Rome') OR city IS NULL"),
        (
            &["city LIKE 'B%' AND city <> 'Bonn'"],
            "city = 'Bonn' OR city NOT LIKE 'B%' OR city IS NULL",
        ),
        (&["city LIKE '%burg'"], "city NOT LIKE '%burg' OR city IS NULL"),
        (
            &["age = 1 AND city = 'Rome'"],
            "age <> 1 OR age IS NULL OR city <> 'Rome' OR city IS NULL",
        ),
        (&["age + price > 9"], "NOT (age + price > 9) OR age IS NULL OR price IS NULL"),
        (&["age IS NULL OR age IS NOT NULL"], "FALSE"),
        (&[], "TRUE"),
    ];
    let types = |name: &str| match name {
        "age" => vec![Type::Long],
        "price" => vec![Type::Double],
        _ => vec![Type::Text],
    };
    for (texts, expected) in cases {
        for dialect in DIALECTS {
            let selectors: Vec<_> =
                texts.iter().map(|text| Selector::parse(text, dialect).unwrap()).collect();
            let expected = Complement { text: expected.to_owned(), is_portable: true };
            assert_eq!(complement(&selectors, &types), Some(expected), "{texts:?}");
        }
    }
}

#[test]
fn whole_numbers_past_the_precision_of_reals_are_told_apart() {
    let mut reasoner = Reasoner::new(["id"], 1_000);
    let cases = [
        ("id = 9007199254740993", [false, true, false]),
        ("id = 9007199254740992.0", [true, true, false]),
        ("id > 9007199254740992.0", [false, false, true]),
    ];
    for (text, expected) in cases {
        let set = reasoner.selected(Some(&Selector::parse(text, Dialect::Jms).unwrap()));
        let holds = |past: i64| {
            reasoner.sets.outcomes(set, |_| Some(Point::new(Value::Long((1 << 53) + past))))[1]
        };
        assert_eq!([0, 1, 2].map(holds), expected, "{text}");
    }
}

#[test]
fn a_selector_that_is_too_hard_becomes_one_opaque_term() {
    let wide = (0..5_000).map(|n| format!("p{n} = 1")).collect::<Vec<_>>().join(" AND ");
    let tangled =
        (0..40).map(|n| format!("(p{n} = 1 AND p{} = 1)", n + 40)).collect::<Vec<_>>().join(" OR ");
    for text in [wide, tangled] {
        let names: Vec<_> = (0..80).map(|n| format!("p{n}")).collect();
        let mut reasoner = Reasoner::new(names.iter().map(String::as_str), 10_000);
        let set = reasoner.selected(Some(&Selector::parse(&text, Dialect::Jms).unwrap()));
        let variable = reasoner.sets.node(set).unwrap().variable;
        assert!(matches!(reasoner.subject(variable).1, Subject::Opaque { .. }));
    }
}
