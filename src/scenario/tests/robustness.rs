//! Checks that hold for every key in the table of keys, and for any damage to a file.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{EVERY_TABLE, file, load};
use crate::ErrorKind;
use crate::scenario::shape::{Section, Shape};
use crate::scenario::{key_path, keys};
use crate::testing::seeded;

fn key_names(shape: Shape, names: &mut BTreeSet<&'static str>) {
    let mut add = |section: &Section| {
        for key in section.keys() {
            names.insert(key.name);
            key_names(key.shape, names);
        }
    };
    match shape {
        Shape::Table(section) | Shape::Named(section) | Shape::Form(_, section) => add(section),
        Shape::List(inner) | Shape::Map(inner) => key_names(*inner, names),
        _ => {}
    }
}

/// The path of every key in each table of `EVERY_TABLE` that can hold it.
fn key_paths() -> Vec<String> {
    fn below(prefix: &str, section: &Section) -> Vec<String> {
        let paths = |key: &crate::scenario::shape::Key| match key.shape {
            Shape::Table(inner) => below(&format!("{prefix}{}.", key.name), inner),
            _ => vec![format!("{prefix}{}", key.name)],
        };
        section.keys().flat_map(paths).collect()
    }
    let tables = [
        ("", &keys::SCENARIO),
        ("producer.shop.", &keys::PRODUCER),
        ("producer.replay.", &keys::PRODUCER),
        ("producer.shop.size.", &keys::SIZES),
        ("producer.shop.properties.JMSPriority.", &keys::GENERATOR),
        ("producer.shop.properties.age.", &keys::GENERATOR),
        ("consumer.refunds.", &keys::CONSUMER),
        ("consumer.refunds.service.", &keys::TIMES),
        ("design.hashed.", &keys::DESIGN),
        ("design.listed.destination.eu.", &keys::DESTINATION),
        ("objective.0.", &keys::OBJECTIVE),
    ];
    tables.into_iter().flat_map(|(prefix, section)| below(prefix, section)).collect()
}

#[test]
fn every_key_is_in_the_reference() {
    let mut names = BTreeSet::new();
    for section in [&keys::SCENARIO, &keys::RANGE, &keys::PROFILE, &keys::MARKED] {
        key_names(Shape::Table(section), &mut names);
    }
    let reference = include_str!("../../../docs/scenario.md");
    let is_there = |name: &str| {
        [format!("`{name}`"), format!("{name} = "), format!("[{name}]"), format!(".{name}]")]
            .iter()
            .any(|spelling| reference.contains(spelling))
    };
    names.retain(|name| !is_there(name));
    assert!(names.is_empty(), "docs/scenario.md lacks {names:?}");
}

#[test]
fn the_first_example_of_the_reference_loads() {
    let reference = include_str!("../../../docs/scenario.md");
    let example = reference.split("```").nth(1).and_then(|it| it.strip_prefix("toml")).unwrap();
    assert_eq!(super::loaded(example, &[]).designs.len(), 2);
}

#[test]
fn no_key_is_accepted_and_then_ignored() {
    for path in key_paths() {
        let nonsense = file(EVERY_TABLE, &[&format!("{path}=[[[1]]]")]).expect(&path);
        assert!(nonsense.check().is_err(), "{path}");
    }
}

#[rustfmt::skip]
const ODD_VALUES: &[&str] = &[
    "0", "1", "-1", "0.5", "1e308", "5e-324", "nan", "-inf", "9223372036854775807",
    "-9223372036854775808", "true", "''", "'年'", "'0s'", "'1ns'", "'100y'", "'1e-300/s'", "'1000M/s'",
    "'0B'", "'unlimited'", "'split'", "'{'", "'a = {tenant}'", "1979-05-27", "[]", "[0, 0]", "[[]]",
    "['0s', '100y']", "[-9223372036854775808, 9223372036854775807]", "{}", "[{}]", "{ a = {} }",
    "{ a = { range = [-9223372036854775808, 9223372036854775807] } }",
];

fn assert_clean(outcome: crate::Result<impl Sized>) {
    if let Err(error) = outcome {
        assert_eq!(error.kind(), ErrorKind::BadInput);
        assert!(error.to_string().starts_with("error: "));
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn odd_values_never_panic(
        changes in prop::collection::vec((select(key_paths()), select(ODD_VALUES)), 1..3),
    ) {
        let sets: Vec<_> = changes.iter().map(|(path, value)| format!("{path}={value}")).collect();
        assert_clean(load(EVERY_TABLE, &sets.iter().map(String::as_str).collect::<Vec<_>>()));
    }

    #[test]
    fn odd_ranges_never_panic(
        path in select(key_paths()),
        (from, to) in (select(ODD_VALUES), select(ODD_VALUES)),
        scale in select(&["linear", "log"][..]),
    ) {
        let argument = format!("{path}={{ from = {from}, to = {to}, scale = '{scale}' }}");
        assert_clean(file(EVERY_TABLE, &[]).unwrap().parse_axis(&argument));
    }

    #[test]
    fn damaged_files_never_panic(
        edits in prop::collection::vec((any::<Index>(), 0..12_usize, "[\\[\\]{}=.,'\"\\\\\n#a0年]{0,2}"), 1..3),
    ) {
        let mut text = EVERY_TABLE.to_owned();
        for (place, length, insert) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), &insert);
        }
        assert_clean(load(&text, &[]));
    }

    #[test]
    fn any_keys_join_into_a_path_that_splits_again(keys in prop::collection::vec("(?s).{0,4}", 1..4)) {
        prop_assert_eq!(key_path::split(&key_path::join(&keys)).unwrap(), keys);
    }
}
