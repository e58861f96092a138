//! Whole systems: consumers that send, shared resources, restarts, deployments and crashes.

mod commands;
mod mechanisms;
mod reported;
mod theory;

use serde_json::Value as Json;

fn diagnosis<'a>(design: &'a Json, kind: &str) -> &'a Json {
    let diagnoses = design["diagnoses"].as_array().unwrap();
    let found = diagnoses.iter().find(|it| it["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {}", design["diagnoses"]))
}
