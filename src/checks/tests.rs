//! Holds the findings to worked cases, and to those of trying every message.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

use super::finding::Basis;
use super::*;
use crate::analysis::plan_designs;
use crate::data::TraceCache;
use crate::scenario::ScenarioFile;
use crate::selector::reason::tests::any_selector;
use crate::selector::{Selector, Value};
use crate::testing::seeded;

/// `producer` is the body of the first producer. Consumers are `c0`, `c1` and so on.
fn scenario(producer: &str, selectors: &[impl AsRef<str>], rest: &str) -> Scenario {
    let mut text = format!("duration = '60s'\n[[producer]]\nname = 'p'\n{producer}\n");
    for (index, selector) in selectors.iter().map(AsRef::as_ref).enumerate() {
        text += &format!("[[consumer]]\nname = 'c{index}'\n");
        if !selector.is_empty() {
            text += &format!("selector = {selector:?}\n");
        }
    }
    text += rest;
    ScenarioFile::from_toml(&text, "test.toml").and_then(|file| file.check()).expect(&text)
}

fn sending(properties: &str) -> String {
    format!("rate = '100/s'\n[producer.properties]\n{properties}")
}

fn findings(producer: &str, selectors: &[&str], rest: &str) -> Vec<Json> {
    let scenario = scenario(producer, selectors, rest);
    let plans = plan_designs(&scenario, &TraceCache::default()).unwrap();
    let found = check_planned(&scenario, &plans).unwrap();
    found.iter().map(|finding| json!(finding)).collect()
}

/// Each of `expected` names some fields of one finding. Numbers have to agree to a thousandth.
#[track_caller]
fn assert_findings(found: &[Json], expected: &Json) {
    fn agrees(found: &Json, expected: &Json) -> bool {
        match (found, expected) {
            (_, Json::Object(fields)) => {
                fields.iter().all(|(key, value)| agrees(&found[key], value))
            }
            (Json::Number(_), Json::Number(number)) if number.is_f64() => {
                let (found, expected) = (found.as_f64().unwrap(), number.as_f64().unwrap());
                (found - expected).abs() <= expected.abs() * 1e-3
            }
            _ => found == expected,
        }
    }
    let each = expected.as_array().unwrap();
    let all_agree = found.len() == each.len() && found.iter().zip(each).all(|(a, b)| agrees(a, b));
    assert!(all_agree, "expected {expected}\nfound {:#}", json!(found));
}

#[test]
fn zombies_are_found_however_rare_and_only_where_they_can_occur() {
    let gap = ["age > 25", "age < 25"];
    let zombie = |share: f64, example: Json| json!([{ "kind": "zombie", "basis": "proved", "share": share, "example": example }]);
    let cases: [(&str, &[&str], Json); 12] = [
        ("age = { range = [18, 60] }", &gap, zombie(1.0 / 43.0, json!({ "age": 25 }))),
        ("age = { range = [1, 1000000000] }", &gap, zombie(1e-9, json!({ "age": 25 }))),
        ("age = { choice = [20, 30] }", &gap, json!([])),
        ("age = { choice = [20, 30], missing = 0.1 }", &gap, zombie(0.1, json!({ "age": null }))),
        ("age = { range = [18, 60] }", &["age >= 26", "age <= 25"], json!([])),
        (
            "age = { uniform = [0.0, 50.0] }",
            &["age >= 26", "age <= 25"],
            zombie(0.02, json!({ "age": 25.1 })),
        ),
        (
            "age = { normal = { mean = 0, sd = 1 } }",
            &["age < 6"],
            zombie(9.866e-10, json!({ "age": 6.0 })),
        ),
        (
            "a = { cycle = [1, 2] }\nb = { cycle = [1, 2, 1, 2] }",
            &["a = 1 AND b = 1", "a = 2 AND b = 2"],
            json!([]),
        ),
        (
            "a = { cycle = [1, 2] }\nb = { cycle = [1, 2] }\nid = { range = [1, 1000000000] }",
            &["a = 1 AND b = 1", "a = 2 AND id <> 7"],
            zombie(5e-10, json!({ "a": 2, "b": 2, "id": 7 })),
        ),
        ("a = { cycle = [1, 2] }\nid = { sequence = 1 }", &["a = 1 OR id <> 5001"], json!([])),
        ("id = { range = [1, 5000] }", &["id * 2 <> 14"], zombie(2e-4, json!({ "id": 7 }))),
        (
            "id = { range = [1, 1000000000] }",
            &["id * 2 <> 14"],
            json!([{ "kind": "unproved", "question": "zombie", "basis": "sampled" }]),
        ),
    ];
    for (properties, selectors, expected) in cases {
        assert_findings(&findings(&sending(properties), selectors, ""), &expected);
    }
}

#[test]
fn what_a_sample_lacks_is_never_proved_absent() {
    let selectors: Vec<_> = (0..100).map(|n| format!("id * 2 = {n}")).collect();
    let mut selectors: Vec<_> = selectors.iter().map(String::as_str).collect();
    selectors.push("id > 100");
    let found = findings(&sending("id = { range = [1, 1000000000] }"), &selectors, "");
    assert!(found.iter().all(|finding| finding["kind"] == "unproved"), "{found:?}");
    for question in ["zombie", "dead"] {
        assert!(found.iter().any(|finding| finding["question"] == question), "{question}");
    }
}

#[test]
fn producers_count_by_their_rates() {
    let second = "[[producer]]\nname = 'q'\nrate = '300/s'\n[producer.properties]\nage = 30";
    let found = findings(&sending("age = { choice = [25, 30] }"), &["age > 25"], second);
    assert_findings(
        &found,
        &json!([{ "kind": "zombie", "share": 0.125, "stall": { "after_ms": 4000.0 } }]),
    );
}

#[test]
fn the_stall_follows_page_size_time_to_live_and_schedule() {
    let cases = [
        ("rate = '100/s'", "", json!({ "after_ms": 20e3, "relieved_by_sweeps": false })),
        ("rate = '1/s'", "[broker]\npage_size = 1000", json!({ "after_ms": 10e6 })),
        ("rate = '100/s'\nstart = '5s'\nbacklog = 1000", "", json!({ "after_ms": 15e3 })),
        ("rate = '100/s'\ndelay = '7s'", "", json!({ "after_ms": 27e3 })),
        ("rate = '100/s'\nbacklog = 2000", "", json!({ "after_ms": 0.0 })),
        ("rate = '100/s'\nmessages = 1900", "", Json::Null),
        ("rate = '100/s'\nttl = '1s'", "", json!({ "after_ms": 20e3, "relieved_by_sweeps": true })),
        ("rate = '100/s'\nttl = '1s'", "[broker]\nexpiry_period = '10s'", Json::Null),
        (
            "schedule = [{ at = '0s', rate = '10/s' }, { at = '10s', rate = '1900/s' }]",
            "",
            json!({ "after_ms": 11e3 }),
        ),
        ("rate = '100/s'", "[broker]\nmatching = 'cursor'", Json::Null),
    ];
    for (pace, broker, stall) in cases {
        let producer = format!("{pace}\n[producer.properties]\nn = {{ range = [1, 10] }}");
        assert_findings(&findings(&producer, &["n > 1"], broker), &json!([{ "stall": stall }]));
    }
}

#[test]
fn each_fault_gets_its_own_kind_of_finding() {
    let design = |keys: &str| format!("[[design]]\nname = 'd'\n{keys}");
    let cases: [(&[&str], String, Json); 13] = [
        (&["", ""], String::new(), json!([])),
        (&["n > 1"], design("kind = 'topic'"), json!([])),
        (
            &["n > 1"],
            design("layout = 'per-consumer'"),
            json!([{ "kind": "unrouted", "share": 0.25 }]),
        ),
        (
            &["n > 1"],
            design("layout = 'split'\nby = ['n']"),
            json!([{ "kind": "zombie", "destination": "n=1", "consumers": [], "share": 0.25, "stall": null }]),
        ),
        (
            &["n > 1", ""],
            String::new(),
            json!([{ "kind": "overlap", "consumers": ["c0", "c1"], "share": 0.75, "catch_all": "c1",
                     "rest_selector": "n <= 1 OR n IS NULL" }]),
        ),
        (
            &["n > 1", ""],
            design("[design.consumer.c0]\nstop = '9s'\n[design.consumer.c1]\nstart = '9s'"),
            json!([{ "kind": "unattended", "consumers": ["c1"], "until_ms": 9e3, "stall": { "after_ms": 8e3 } }]),
        ),
        (
            &["", "n > 9", "n > 2 AND n < 1"],
            String::new(),
            json!([{ "kind": "dead", "consumers": ["c1"], "cause": "never_sent" }, { "cause": "contradiction" }]),
        ),
        (
            &["", "n > 1"],
            design("layout = 'per-consumer'"),
            json!([{ "kind": "dead", "cause": "routed_elsewhere" }]),
        ),
        (
            &["n > 1", "n = 1"],
            design("[design.consumer.c0]\nexclusive = true"),
            json!([{ "kind": "shut_out", "exclusive": "c0", "share": 0.25 }]),
        ),
        (
            &["Status = 'new' OR n > 0"],
            String::new(),
            json!([{ "kind": "unset_property", "property": "Status", "suggestion": "status" }]),
        ),
        (
            &["n = '1' OR n > 0"],
            String::new(),
            json!([{ "kind": "type_mismatch", "holds": "number", "compared_with": "string" }]),
        ),
        (
            &["NOT n = 2"],
            design("kind = 'topic'"),
            json!([{ "kind": "dialect", "difference": { "selected_only_by": "jms" } }, { "kind": "dead" }]),
        ),
        (
            &["n % 1 = 0"],
            String::new(),
            json!([{ "kind": "dialect", "difference": { "refused_by": { "dialect": "jms" } } }]),
        ),
    ];
    for (selectors, rest, expected) in cases {
        let found = findings(&sending("n = { range = [1, 4] }\nstatus = 'new'"), selectors, &rest);
        assert_findings(&found, &expected);
    }
}

#[test]
fn the_settings_of_clients_are_taken_into_account() {
    let topic = |keys: &str| format!("{keys}\n[[design]]\nname = 'd'\nkind = 'topic'");
    let retries = ["JMSXDeliveryCount = 1", "JMSXDeliveryCount > 1"];
    let redelivery =
        |name| json!({ "kind": "redelivery", "header": "JMSXDeliveryCount", "consumers": [name] });
    // The keys are those of the last consumer.
    let cases: [(&[&str], String, Json); 11] = [
        (&["", "n > 1"], "priority = 1".into(), json!([{ "catch_all": "c0", "preferred": "c1" }])),
        (&["", "n > 1"], String::new(), json!([{ "catch_all": "c0", "preferred": null }])),
        (
            &["n > 1"],
            "[broker]\nprofile = 'tests/data/classic-lacking-nothing.toml'\nmax_depth = 50".into(),
            json!([{ "full_after_ms": 2e3 }]),
        ),
        (&[""], "concurrency = 3\ncache = 'none'".into(), json!([])),
        (&[""], topic("concurrency = 3"), json!([{ "kind": "duplicates", "invokers": 3 }])),
        (&[""], topic("concurrency = 3\nshared = true"), json!([])),
        (&[""], topic("concurrency = 1\ncache = 'session'"), json!([{ "kind": "uncached" }])),
        (&[""], topic("concurrency = 1\ncache = 'session'\ndurable = true"), json!([])),
        (&retries, String::new(), json!([])),
        (&retries, "failure_rate = 0.1".into(), json!([redelivery("c0"), redelivery("c1")])),
        (&[""], "fails = 'JMSXDeliveryCount < 3'".into(), json!([redelivery("c0")])),
    ];
    for (selectors, rest, expected) in cases {
        assert_findings(&findings(&sending("n = { range = [1, 4] }"), selectors, &rest), &expected);
    }
}

#[test]
fn a_copy_is_never_apart_from_its_original() {
    let producer = sending("a.from = 'n'\nb.from = 'n'\nn = { range = [1, 1000] }");
    let split = "[[design]]\nname = 'd'\nlayout = 'split'\nby = 'a'\nbuckets = 7\nassign = 'hash'";
    let cases: [(&[&str], &str, Json); 4] = [
        (&["n <= 9", "a > 9"], "", json!([])),
        (&["n <= 9", "b > 9"], split, json!([])),
        (&["", "a = 1 AND n = 2"], "", json!([{ "kind": "dead", "cause": "never_sent" }])),
        (
            &["a < 9", "b > 9"],
            "",
            json!([{ "kind": "zombie", "basis": "proved", "share": 0.001, "example": { "a": 9, "b": 9 } }]),
        ),
    ];
    for (selectors, rest, expected) in cases {
        assert_findings(&findings(&producer, selectors, rest), &expected);
    }
}

#[test]
fn a_remedy_names_the_zombies_where_the_rest_is_a_long_list() {
    let names: Vec<_> = (0..300).map(|n| format!("t{n}")).collect();
    let each = format!("each = {{ t = {:?} }}", &names[1..]);
    let found = findings(&sending(&format!("t = {{ choice = {names:?} }}")), &["t = '{t}'"], &each);
    assert_findings(&found, &json!([{ "remedy_selector": "t = 't0' OR t IS NULL" }]));
}

#[test]
fn in_a_split_a_remedy_is_short_and_spares_the_other_destinations() {
    let rest =
        "each = { t = { range = [1, 40] } }\n[[design]]\nname = 'd'\nlayout = 'split'\nby = ['t']";
    let found = findings(
        &sending("t = { range = [1, 41] }\nn = { range = [0, 99] }"),
        &["t = {t} AND n > {t}"],
        rest,
    );
    assert_eq!(found[6]["remedy_selector"], "t = 7 AND (t IS NULL OR n <= 7 OR n IS NULL)");
    assert_eq!(found[40]["remedy_selector"], "t = 41");
}

#[test]
fn the_rows_of_a_trace_are_the_truth() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.csv");
    let usual = (0..30_000)
        .map(|row| format!("{},{}\n", f64::from(row) / 1e3, ["eu,1", "us,2"][row as usize % 2]));
    std::fs::write(&path, format!("time,region,level\n{}50,eu,2\n", usual.collect::<String>()))
        .unwrap();
    let cases: [(&[&str], &str, Json); 4] = [
        (&["region = 'eu'", "region = 'us' AND level = 2"], "", json!([])),
        (
            &["region = 'eu' AND level = 1", "region = 'us'"],
            "",
            json!([{ "kind": "zombie", "basis": "proved", "share": 1.0 / 30_001.0, "example": { "region": "eu", "level": 2 } }]),
        ),
        (&["region = 'eu' AND level = 1", "region = 'us'"], "stop = '40s'", json!([])),
        (
            &["", "region LIKE '%s' AND level = 1"],
            "",
            json!([{ "kind": "dead", "basis": "proved" }]),
        ),
    ];
    for (selectors, keys, expected) in cases {
        assert_findings(&findings(&format!("trace = {path:?}\n{keys}"), selectors, ""), &expected);
    }
}

/// Kind, destination and consumers.
type Key = (&'static str, Option<String>, Vec<String>);

/// The share of each thing that `check` should find, by trying every message.
fn by_brute_force(plan: &Plan, messages: &[(Vec<Value>, f64)]) -> BTreeMap<Key, f64> {
    let Plan { design, workload, topology, .. } = plan;
    let compile = |selector: &Selector| selector.compile(workload.schema());
    let selectors: Vec<_> =
        design.consumers.iter().map(|c| c.groups[0].selector.as_ref().map(compile)).collect();
    let names =
        |consumers: &[usize]| consumers.iter().map(|consumer| format!("c{consumer}")).collect();
    let (mut shares, mut places, mut is_fed) =
        (BTreeMap::new(), Vec::new(), vec![false; selectors.len()]);
    for (row, share) in messages {
        let mut add = |key: Key| *shares.entry(key).or_default() += share;
        topology.route(row, &mut places);
        if places.is_empty() {
            add(("unrouted", None, Vec::new()));
        }
        for place in places.iter().map(|&place| &topology.destinations[place as usize]) {
            let readers = place.readers.iter().map(|reader| reader.consumer);
            let takers: Vec<_> =
                readers.filter(|&c| selectors[c].as_ref().is_none_or(|s| s.matches(row))).collect();
            if takers.is_empty() {
                add(("zombie", Some(place.name.clone()), Vec::new()));
            }
            for (index, &first) in takers.iter().enumerate() {
                is_fed[first] = true;
                for &second in &takers[index + 1..] {
                    add(("overlap", Some(place.name.clone()), names(&[first, second])));
                }
            }
        }
    }
    shares.extend(
        (0..is_fed.len()).filter(|&c| !is_fed[c]).map(|c| (("dead", None, names(&[c])), 0.0)),
    );
    shares
}

fn key(finding: &Finding) -> Option<Key> {
    let (destination, consumers) = (finding.destination.clone(), finding.consumers.clone());
    Some(match finding.issue {
        Issue::Zombie { .. } => ("zombie", destination, Vec::new()),
        Issue::Overlap { .. } => ("overlap", destination, consumers),
        Issue::Dead { .. } => ("dead", None, consumers),
        Issue::Unrouted => ("unrouted", None, Vec::new()),
        _ => return None,
    })
}

const GENERATORS: &str = "n = { cycle = [0, 1, 2, 3, 2, 1.5] }
m = { cycle = [2, 0, true, 3], missing = 0.25 }
s = { choice = { a = 1, ab = 2, abc = 1, b = 3, z = 1 }, missing = 0.5 }";

/// All that `GENERATORS` make, with the probability of each.
fn generated() -> Vec<(Vec<Value>, f64)> {
    let values = |list: Json| -> Vec<Value> {
        list.as_array().unwrap().iter().map(|v| Value::from_json(v).unwrap()).collect()
    };
    let (n, m) = (values(json!([0, 1, 2, 3, 2, 1.5])), values(json!([2, 0, true, 3])));
    let s = values(json!(["a", "ab", "abc", "b", "z", null]));
    let mut messages = Vec::new();
    for turn in 0..12 {
        for (m, m_share) in [(&m[turn % 4], 0.75), (&Value::Null, 0.25)] {
            for (s, weight) in s.iter().zip([1.0, 2.0, 1.0, 3.0, 1.0, 8.0]) {
                messages.push((
                    vec![n[turn % 6].clone(), m.clone(), s.clone()],
                    m_share * weight / 16.0 / 12.0,
                ));
            }
        }
    }
    messages
}

const LAYOUTS: [&str; 7] = [
    "",
    "",
    "layout = 'per-consumer'",
    "layout = 'per-consumer'\nfan_out = true",
    "layout = 'split'\nby = ['s', 'n']",
    "layout = 'split'\nby = ['m', 'n']\nbuckets = 3",
    "[[design.destination]]\nname = 'low'\naccepts = 'n < 2'\nconsumers = ['c0', 'c1']\n\
     [[design.destination]]\nname = 'text'\naccepts = 's IS NOT NULL'\nconsumers = ['c1']",
];

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn findings_are_those_of_trying_every_message(
        selectors in prop::collection::vec(any_selector(1), 2..5),
        layout in select(&LAYOUTS[..]),
        dialect in select(&["jms", "activemq"][..]),
        work in prop_oneof![5 => Just(MAX_WORK), 1 => Just(0)],
    ) {
        let rest = format!("[broker]\ndialect = '{dialect}'\n[[design]]\nname = 'd'\n{layout}");
        let scenario = scenario(&sending(GENERATORS), &selectors, &rest);
        let plan = &plan_designs(&scenario, &TraceCache::default()).unwrap()[0];
        let mut expected = by_brute_force(plan, &generated());
        for finding in run_checks(&Setup::of_design(plan, &[], 1), work).unwrap() {
            prop_assert!(finding.basis == Basis::Proved || work == 0, "{:?}", finding);
            if finding.issue == (Issue::Unproved { check: Check::Dead }) {
                expected.remove(&("dead", None, finding.consumers.clone()));
            }
            let Some(key) = key(&finding) else { continue };
            prop_assert_eq!(finding.basis == Basis::Proved, work > 0);
            let tolerance = if finding.basis == Basis::Proved { 1e-9 } else { 0.02 };
            let share = expected.remove(&key);
            prop_assert!(share.is_some_and(|share| (share - finding.share.unwrap()).abs() < tolerance), "{:?} {:?}", share, finding);
            if let Issue::Zombie { remedy_selector: Some(remedy), .. } = &finding.issue {
                let remedy = Selector::parse(remedy, plan.design.broker.dialect).unwrap().compile(plan.workload.schema());
                let taken: Vec<_> = generated().into_iter().filter(|(row, _)| remedy.matches(row)).collect();
                let cured = by_brute_force(plan, &taken).get(&key).copied();
                prop_assert_eq!(cured, share, "{:?}", finding);
            }
            let Some(example) = &finding.example else { continue };
            let value = |name| example.get(name).map_or(Value::Null, |json| Value::from_json(json).unwrap());
            let alone = by_brute_force(plan, &[(["n", "m", "s"].map(value).to_vec(), 1.0)]);
            prop_assert!(alone.contains_key(&key), "{:?}", finding);
        }
        prop_assert!(expected.is_empty(), "missed {:?}", expected);
    }
}
