//! Files written for format 1 must open, and its result keys must stay, in every later release.
//!
//! Never edit or remove what is in `tests/data/format-1`; add to it.

use std::collections::BTreeSet;

use brokersim::ScenarioFile;
use serde_json::Value as Json;

use crate::support::{assert_counts, in_repository, simulate};

/// Tables whose keys are the user's names.
const NAMED: [&str; 5] = ["producers", "consumers", "destinations", "intervals", "figures"];

fn saved(name: &str) -> Json {
    simulate(ScenarioFile::open(in_repository("tests/data/format-1").join(name)).unwrap(), &[])
}

fn collect_keys(json: &Json, path: &str, keys: &mut BTreeSet<String>) {
    match json {
        Json::Object(fields) => {
            let is_named = NAMED.iter().any(|table| path.ends_with(table));
            for (key, value) in fields {
                collect_keys(value, &format!("{path}.{}", if is_named { "*" } else { key }), keys);
            }
        }
        Json::Array(items) => {
            items.iter().for_each(|item| collect_keys(item, &format!("{path}[]"), keys))
        }
        _ => drop(keys.insert(path.trim_start_matches('.').to_owned())),
    }
}

#[test]
fn a_scenario_with_every_key_runs_and_its_result_has_every_field() {
    let mut keys = BTreeSet::new();
    collect_keys(&saved("every-key.toml"), "", &mut keys);
    let promised =
        std::fs::read_to_string(in_repository("tests/data/format-1/result-keys.txt")).unwrap();
    let missing: Vec<_> = promised.lines().filter(|key| !keys.contains(*key)).collect();
    assert!(promised.lines().count() > 100 && missing.is_empty(), "{missing:?}");
}

#[test]
fn a_saved_profile_and_trace_keep_their_meaning() {
    // The profile's page of two fills with the two zombies, so the last row is never seen.
    let result = saved("replay.toml");
    assert_counts(
        &result["designs"][0],
        &[("messages.produced", 5), ("messages.consumed", 2), ("messages.zombies", 2)],
    );
}
