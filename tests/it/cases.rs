//! Queueing theory's closed forms, and what a real ActiveMQ did.

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use crate::support::{figure, in_repository, named, simulate};

/// Runs every case of a family, and returns how many there are.
fn check(family: &str) -> usize {
    let mut misses = Vec::new();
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
                misses.push(format!("{}: {found} misses {check}", case.display()));
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    cases.len()
}

#[test]
fn the_closed_forms_hold() {
    assert_eq!(check("theory"), 9);
}

#[test]
fn the_recordings_of_activemq_hold() {
    assert_eq!(check("activemq"), 23);
}
