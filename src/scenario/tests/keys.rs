//! Checks the declared keys against the readers and against `docs/scenario.md`.

use super::{EVERY_TABLE, SMALLEST, file, loaded};
use crate::Scenario;
use crate::scenario::axis::RANGE;
use crate::scenario::layers::MARKED;
use crate::scenario::profiles::PROFILE;
use crate::scenario::shape::{Key, Section, Shape};
use crate::scenario::tables::after::AFTER;
use crate::scenario::tables::parts::PART;
use crate::scenario::tables::resource::RESOURCE;
use crate::scenario::tables::restart::BACK_OFF;
use crate::scenario::tables::session::CONTAINER;
use crate::scenario::tables::top_level::SCENARIO;
use crate::scenario::tables::trouble::SLOWDOWN;
use crate::scenario::tables::{
    broker::*, consumer::*, counts::*, design::*, distribution::*, each::*,
};
use crate::scenario::tables::{
    generator::*, limits::*, objective::*, producer::*, stress::*, trace::*,
};
use crate::testing::{assert_documented, documented};

const REFERENCE: &str = include_str!("../../../docs/scenario.md");

/// Every key that a value of this shape can hold, at any depth.
fn keys_within(shape: Shape) -> Vec<&'static Key> {
    match shape {
        Shape::Table(section) | Shape::Named(section) | Shape::Form(_, section) => {
            section.keys().flat_map(|key| [vec![key], keys_within(key.shape)].concat()).collect()
        }
        Shape::Either(first, second) => [keys_within(*first), keys_within(*second)].concat(),
        Shape::List(inner) | Shape::Map(inner) | Shape::Limit(inner) => keys_within(*inner),
        _ => Vec::new(),
    }
}

/// Every key, with its path in each table of `EVERY_TABLE` that can hold it.
pub(super) fn key_paths() -> Vec<(String, &'static Key)> {
    fn below(prefix: &str, section: &Section) -> Vec<(String, &'static Key)> {
        let paths = |key: &'static Key| {
            let mut paths = vec![(format!("{prefix}{}", key.name), key)];
            if let Shape::Table(inner) = key.shape {
                paths.extend(below(&format!("{prefix}{}.", key.name), inner));
            }
            paths
        };
        section.keys().flat_map(paths).collect()
    }
    let tables = [
        ("", &SCENARIO),
        ("producer.shop.", &PRODUCER),
        ("producer.replay.", &PRODUCER),
        ("producer.shop.schedule.0.", &STEP),
        ("producer.shop.size.", &SIZES),
        ("producer.shop.properties.JMSPriority.", &GENERATOR),
        ("producer.shop.properties.age.", &GENERATOR),
        ("consumer.refunds.", &CONSUMER),
        ("consumer.refunds.slow.0.", &SLOWDOWN),
        ("consumer.refunds.service.", &TIMES),
        ("consumer.'orders.eu'.each.tenant.", &EACH),
        ("consumer.'orders.eu'.group.x.", &PART),
        ("design.hashed.", &DESIGN),
        ("design.listed.destination.eu.", &DESTINATION),
        ("objective.0.", &OBJECTIVE),
        ("broker.reconnect.", &BACK_OFF),
        ("producer.onward.", &PRODUCER),
        ("resource.db.", &RESOURCE),
    ];
    tables.into_iter().flat_map(|(prefix, section)| below(prefix, section)).collect()
}

#[test]
fn every_declared_key_is_read() {
    let paths = key_paths();
    for key in keys_within(Shape::Table(&SCENARIO)) {
        let is_tried = paths.iter().any(|(_, tried)| std::ptr::eq(*tried, key));
        assert!(is_tried, "add the table that holds `{}` to `key_paths`", key.name);
    }
    for (path, _) in paths {
        let nonsense = file(EVERY_TABLE, &[&format!("{path}=[[[1]]]")]).expect(&path);
        assert!(nonsense.check().is_err(), "`{path}` is accepted and then ignored");
    }
}

fn names(keys: &[Key]) -> Vec<&'static str> {
    keys.iter().map(|key| key.name).collect()
}

fn names_except(section: &Section, elsewhere: &[&str]) -> Vec<&'static str> {
    section.keys().map(|key| key.name).filter(|name| !elsewhere.contains(name)).collect()
}

#[test]
fn the_tables_of_the_reference_list_exactly_the_declared_keys() {
    let headings = [
        "broker",
        "producer",
        "consumer",
        "resource",
        "design",
        "objective",
        "sweep",
        "stress",
        "limits",
    ];
    let overrides = ["destination", "broker", "producer", "consumer", "resource"];
    let not_broker_wide = [names(PER_DESTINATION), vec!["profile", "cost"]].concat();
    let tables = [
        ("## Top level", names_except(&SCENARIO, &headings)),
        (
            "## `[[producer]]`",
            names_except(&PRODUCER, &[names(TRACE), names(COUNTS), names(AFTER)].concat()),
        ),
        ("### Stages", names(AFTER)),
        ("## `[[resource]]`", names_except(&RESOURCE, &[])),
        ("Only with `counts`", names(COUNTS)),
        ("Only with `trace`", names(TRACE)),
        ("### Request and reply", names_except(&REPLY, &[])),
        ("## `[[consumer]]`", names_except(&CONSUMER, &names(CONTAINER))),
        ("### Listener containers", names(CONTAINER)),
        ("## `[[design]]`", names_except(&DESIGN, &overrides)),
        ("### Destinations one by one", names_except(&DESTINATION, &names(PER_DESTINATION))),
        ("### Whole broker", names_except(&BROKER, &not_broker_wide)),
        ("### Per destination", names(PER_DESTINATION)),
        ("### `[broker.cost]`", names_except(&COST, &[])),
        ("## `[[objective]]`", names_except(&OBJECTIVE, &[])),
        ("## `[stress]`", names_except(&STRESS, &[])),
        ("## `[limits]`", names_except(&LIMITS, &[])),
    ];
    for (marker, declared) in tables {
        assert_documented(REFERENCE, marker, &declared);
    }
}

/// Small inline tables, such as a distribution, are shown by example and have no table of keys.
#[test]
fn the_reference_mentions_every_key() {
    for section in [&SCENARIO, &RANGE, &PROFILE, &MARKED] {
        for Key { name, .. } in keys_within(Shape::Table(section)) {
            let spellings = [
                format!("`{name}`"),
                format!("{name} = "),
                format!("[{name}]"),
                format!(".{name}]"),
            ];
            let is_there = spellings.iter().any(|spelling| REFERENCE.contains(spelling));
            assert!(is_there, "docs/scenario.md lacks `{name}`");
        }
    }
}

#[test]
fn setting_a_key_to_its_documented_default_changes_nothing() {
    let text = SMALLEST.replace("[[consumer]]", "reply = {}\n[[consumer]]");
    // A key that is set to no effect is warned of, whatever its value.
    let read =
        |sets: &[&str]| format!("{:?}", Scenario { warnings: Vec::new(), ..loaded(&text, sets) });
    let unset = read(&[]);
    let tables = [
        ("## Top level", ""),
        ("## `[[producer]]`", "producer.in."),
        ("### Request and reply", "producer.in.reply."),
        ("## `[[consumer]]`", "consumer.out."),
        ("## `[[design]]`", "design.single."),
        ("## `[stress]`", "stress."),
        ("## `[limits]`", "limits."),
    ];
    for (marker, prefix) in tables {
        for (key, default) in documented(REFERENCE, marker) {
            let value = default.trim_matches('`').replace(',', "");
            // Other defaults are described in words.
            if value == "unlimited" || value.parse::<toml::Value>().is_ok() {
                let set = format!("{prefix}{key}={value}");
                assert!(read(&[&set]) == unset, "`{set}` is not the default");
            }
        }
    }
}

#[test]
fn the_first_example_of_the_reference_loads() {
    let example =
        REFERENCE.split("```").nth(1).and_then(|block| block.strip_prefix("toml")).unwrap();
    assert_eq!(loaded(example, &[]).designs.len(), 2);
}
