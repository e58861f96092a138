//! Queueing theory's closed forms, and what real brokers did.

use std::collections::{BTreeMap, BTreeSet};

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use crate::support::{figure, in_repository, named, simulate};

/// Runs every case of a family, and returns how many there are. Exactly the `known` figures must miss.
fn check(family: &str, known: &[&str]) -> usize {
    let mut misses = BTreeMap::new();
    let cases = std::fs::read_dir(in_repository("tests/data/cases").join(family)).unwrap();
    let cases: Vec<_> = cases.map(|entry| entry.unwrap().path()).collect();
    for case in &cases {
        let result = simulate(ScenarioFile::open(case.join("scenario.toml")).unwrap(), &[]);
        let expected: Json =
            serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
        for check in expected["checks"].as_array().unwrap() {
            let found = figure(
                named(&result, check["design"].as_str().unwrap()),
                check["metric"].as_str().unwrap(),
            );
            if !(figure(check, "min")..=figure(check, "max")).contains(&found) {
                let name = case.file_name().unwrap().display();
                let [design, metric] = ["design", "metric"].map(|key| check[key].as_str().unwrap());
                misses
                    .insert(format!("{name} {design} {metric}"), format!("{found} misses {check}"));
            }
        }
    }
    assert!(misses.keys().eq(known), "{misses:#?}");
    cases.len()
}

#[test]
fn the_closed_forms_hold() {
    assert_eq!(check("theory", &[]), 9);
}

#[test]
fn the_recordings_of_activemq_hold() {
    assert_eq!(check("activemq", &[]), 23);
}

#[test]
fn the_recordings_of_clients_hold_but_for_the_races_in_the_validation_page() {
    let races = [
        "backlog-after-reconnecting queues consumers.c0.latency_ms.mean",
        "backlog-after-reconnecting selectors consumers.c0.latency_ms.mean",
        "groups-after-reconnecting queues consumers.c3.consumed",
        "groups-after-reconnecting queues consumers.c4.latency_ms.mean",
        "groups-and-outages selectors consumers.c1.latency_ms.mean",
    ];
    assert_eq!(check("clients", &races), 18);
}

#[test]
fn the_recordings_of_artemis_hold_but_for_the_misses_in_the_validation_page() {
    let misses = [
        "paging-stall-edge unwanted-500 messages.consumed",
        "paging-stall-edge unwanted-500 messages.remaining",
        "paging-stall-edge unwanted-501 messages.consumed",
        "paging-stall-edge unwanted-501 messages.remaining",
    ];
    assert_eq!(check("artemis", &misses), 34);
}

#[test]
fn the_recordings_of_whole_systems_hold_but_for_the_misses_in_the_validation_page() {
    let misses = [
        "chain-failures-artemis in-transaction consumers.validation.end_to_end_ms.max",
        "chain-failures-artemis in-transaction consumers.validation.latency_ms.max",
        "chain-failures-artemis own-connection consumers.validation.end_to_end_ms.max",
        "chain-failures-artemis own-connection consumers.validation.latency_ms.max",
        "chain-full-artemis last-limited consumers.validation.end_to_end_ms.max",
        "chain-full-artemis last-limited consumers.validation.latency_ms.max",
        "deadlock-artemis in-transaction consumers.splitter.consumed",
        "deadlock-artemis in-transaction messages.consumed",
        "deadlock-artemis in-transaction messages.enqueued",
        "deadlock-artemis own-connection consumers.splitter.consumed",
        "deadlock-artemis own-connection messages.consumed",
        "stages-one-queue-artemis one-queue consumers.payment.end_to_end_ms.max",
        "stages-one-queue-artemis one-queue consumers.payment.latency_ms.max",
        "stages-one-queue-artemis one-queue consumers.validation.end_to_end_ms.max",
        "stages-one-queue-artemis one-queue consumers.validation.latency_ms.max",
        "stages-one-queue-artemis queue-each consumers.payment.end_to_end_ms.max",
        "stages-one-queue-artemis queue-each consumers.payment.latency_ms.max",
        "stages-one-queue-artemis queue-each consumers.validation.end_to_end_ms.max",
        "stages-one-queue-artemis queue-each consumers.validation.latency_ms.max",
    ];
    assert_eq!(check("systems", &misses), 18);
}

#[test]
fn the_tenants_that_are_late_on_a_real_broker_are_those_predicted() {
    assert_eq!(check("tenants", &[]), 1);
    let case = in_repository("tests/data/cases/tenants/import-classic");
    let result = simulate(ScenarioFile::open(case.join("scenario.toml")).unwrap(), &[]);
    let expected: Json =
        serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
    let mut differences = Vec::new();
    for (design, measured) in expected["tenants"].as_object().unwrap() {
        let deadline = &named(&result, design)["objectives"][0];
        assert_eq!(deadline["because_of"]["name"], measured["because_of"], "{design}");
        let missing = deadline["missing"].as_array().unwrap().iter();
        let predicted = BTreeSet::from_iter(missing.map(|tenant| tenant["name"].as_str()));
        let measured =
            BTreeSet::from_iter(measured["late"].as_array().unwrap().iter().map(Json::as_str));
        for tenant in predicted.symmetric_difference(&measured).flatten() {
            differences.push(format!("{design} {tenant}"));
        }
    }
    assert_eq!(differences, ["one-queue tenant=90"]);
}
