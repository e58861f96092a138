//! The settings that are written for a design, read back as a starter, give the same simulation.

use proptest::prelude::*;
use proptest::sample::select;

use super::tests::from_xml;
use crate::analysis::plan_designs;
use crate::data::TraceCache;
use crate::testing::{file, seeded, simulate};
use crate::vendor::{Setup, Vendor};

/// It fills memory, leaves messages unwanted, lets some expire, and fails on some. Its consumers are
/// named as the starter names those of a router's destinations.
const WORKLOAD: &str = "duration = '12s'
replications = 1
[[producer]]
name = 'p'
rate = '120/s'
ttl = '5s'
[producer.properties]
k = { choice = [1, 1, 2, 2, 3] }
JMSPriority = { choice = [2, 7] }
JMSXGroupID = { range = [1, 30], missing = 0.5 }
[[consumer]]
name = 'a'
selector = 'k = 1'
count = 2
service = '30ms'
prefetch = 1
failure_rate = 0.05
[[consumer]]
name = 'b'
selector = 'k <= 2'
service = '20ms'
prefetch = 1
offline = [['2s', '6s']]
";

/// Each has the lines to choose one of.
type Choices = &'static [&'static [&'static str]];

const ANY_BROKER: Choices = &[
    &["", "total_memory = '600KiB'", "total_memory = 'unlimited'"],
    &["", "expiry_period = '700ms'", "expiry_period = 'unlimited'"],
    &["", "expired = 'discard'"],
    &["", "pending_limit = 40"],
    &["", "when_full = 'block'", "when_full = 'reject'"],
    &["", "threads = 1", "threads = 'pooled'"],
];

const CLASSIC: Choices = &[
    &["", "memory_limit = '200KiB'"],
    &["", "page_size = 30", "page_size = 'unlimited'"],
    &["", "sweep_size = 50", "sweep_size = 'unlimited'"],
    &["", "spool_at = 0.3"],
    &["", "prioritized = true"],
    &["", "dead_letter_non_persistent = true"],
    &["", "max_groups = 4", "max_groups = 'unlimited'"],
    &["", "store_limit = '100KiB'"],
    &[
        "",
        "redelivery = 'broker'",
        "redelivery = 'broker'\nmax_redeliveries = 1\nredelivery_delay = '2s'",
        "redelivery = 'broker'\nredelivery_backoff = { factor = 2, max = '3s' }",
    ],
];

const ARTEMIS: Choices = &[
    &["profile = 'artemis'"],
    &["", "memory_limit = '200KiB'", "max_depth = 90\nwhen_full = 'reject'"],
    &["", "page_bytes = '50KiB'", "page_bytes = 'unlimited'"],
    &["", "page_messages = 20"],
    &["", "max_redeliveries = 0", "max_redeliveries = 'unlimited'"],
    &[
        "",
        "redelivery_delay = '300ms'",
        "redelivery_delay = '300ms'\nredelivery_backoff.factor = 3",
    ],
];

const ROUTED: &str = "layout = 'per-consumer'\nrouting = 'broker'\n";

/// A `[broker]`, with a later choice in place of an earlier one of the same key.
fn broker(own: Choices) -> impl Strategy<Value = toml::Table> {
    let choices: Vec<_> = ANY_BROKER.iter().chain(own).map(|&lines| select(lines)).collect();
    choices
        .prop_map(|lines| lines.iter().flat_map(|it| it.parse::<toml::Table>().unwrap()).collect())
}

/// The workload with one design, and its results without names or the sources of its settings.
fn outcome(broker: &toml::Table, design: &toml::Table) -> (String, serde_json::Value) {
    let mut scenario: toml::Table = WORKLOAD.parse().unwrap();
    scenario.insert("broker".into(), broker.clone().into());
    scenario.insert("design".into(), vec![design.clone()].into());
    let text = scenario.to_string();
    let result = serde_json::to_value(&simulate(&text).designs[0]).unwrap();
    let parts = ["messages", "latency_ms", "depth"].map(|part| result[part].clone());
    (text, serde_json::json!([parts, result["broker"]["dead_letter_depth"]]))
}

/// The configuration of a broker that has the files for the design of `scenario`.
fn configuration(scenario: &str) -> String {
    let scenario = file(scenario).check().unwrap();
    let plan = plan_designs(&scenario, &TraceCache::default()).unwrap().remove(0);
    let setup = Setup::new(plan.design, &plan.topology.destinations);
    let own = setup.vendor.destination_settings(&setup, usize::MAX);
    let text = own.replace("<core>", "").replace("</core>", "")
        + &setup.vendor.broker_settings(&setup).unwrap();
    let root = if setup.vendor == Vendor::Classic { "broker" } else { "core" };
    format!("<{root}>{text}</{root}>")
}

fn assert_same_after_round_trip(broker: &toml::Table, design: &str, starter_design: &str) {
    let design: toml::Table = format!("name = 'd'\n{design}").parse().unwrap();
    let (text, expected) = outcome(broker, &design);
    let xml = configuration(&text);
    if file(&text).check().unwrap().designs[0].lacks_router {
        // Rules that producers apply are in no file of the broker.
        return assert!(!xml.contains("<filter"), "{xml}");
    }
    let starter: toml::Table = from_xml(&xml).0.text.parse().unwrap();
    let designs = starter["design"].as_array().unwrap();
    let is_wanted = |it: &&toml::Value| it["name"].as_str().unwrap().ends_with(starter_design);
    let mut read = designs.iter().find(is_wanted).expect(&xml).as_table().unwrap().clone();
    // The starter has consumers of its own, with whom the workload's change places.
    read.remove("consumer");
    let destinations = read.get_mut("destination").and_then(toml::Value::as_array_mut);
    for destination in destinations.into_iter().flatten() {
        if !starter_design.ends_with(".in") {
            destination["consumers"] = vec!["a", "b"].into();
        }
    }
    let (read_text, found) = outcome(starter["broker"].as_table().unwrap(), &read);
    assert_eq!(found, expected, "{text}\n{xml}\n{read_text}");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn classic(
        broker in broker(CLASSIC),
        (design, read) in select(vec![
            (format!("{ROUTED}fan_out = true"), "d.in"),
            ("layout = 'virtual-topic'".to_owned(), "virtual topic VirtualTopic.main"),
            ("layout = 'virtual-topic'\nselector_aware = true".to_owned(), "virtual topic VirtualTopic.main"),
        ]),
    ) {
        assert_same_after_round_trip(&broker, &design, read);
    }

    #[test]
    fn artemis(broker in broker(ARTEMIS), how in select(vec!["", "fan_out = true", "take_turns = true"])) {
        assert_same_after_round_trip(&broker, &format!("{ROUTED}{how}"), "d.in");
    }
}

#[test]
fn artemis_diverts_to_destinations_that_differ() {
    let design = "routing = 'broker'
        fan_out = true
        [[destination]]
        name = 'a'
        accepts = 'k = 1'
        consumers = ['a']
        max_depth = 20
        when_full = 'reject'
        [[destination]]
        name = 'b'
        kind = 'topic'
        accepts = 'k <= 2'
        consumers = ['b']
        memory_limit = '200KiB'";
    assert_same_after_round_trip(&"profile = 'artemis'".parse().unwrap(), design, "d.in");
}
