//! Running scenarios through the library or the command, and reading figures from the result.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use brokersim::ScenarioFile;
use serde_json::Value as Json;

pub const BINARY: &str = env!("CARGO_BIN_EXE_brokersim");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn brokersim(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments);
    command
}

pub fn brokersim_in(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = brokersim(arguments);
    command.current_dir(folder);
    command
}

/// The standard output of a command that has to succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// The JSON that a command prints. It has to end with `status`.
#[track_caller]
pub fn printed(command: &mut Command, status: i32) -> Json {
    serde_json::from_slice(&command.assert().code(status).get_output().stdout).unwrap()
}

/// The result as JSON, after `KEY=VALUE` changes.
pub fn simulate(mut file: ScenarioFile, changes: &[&str]) -> Json {
    for change in changes {
        let (key, value) = change.split_once('=').expect(change);
        file.set(key, value).unwrap_or_else(|error| panic!("{error}"));
    }
    let result = file.check().and_then(|scenario| brokersim::run(&scenario));
    let result = serde_json::to_value(result.unwrap_or_else(|error| panic!("{error}"))).unwrap();
    result["designs"].as_array().unwrap().iter().for_each(assert_accounted_for);
    result
}

/// The only design of a scenario given as text.
pub fn design(toml: &str, changes: &[&str]) -> Json {
    let file = ScenarioFile::from_toml(toml, "test.toml").unwrap_or_else(|error| panic!("{error}"));
    simulate(file, changes)["designs"][0].take()
}

/// One replication of a file in `scenarios/`.
pub fn shipped(name: &str) -> Json {
    simulate(
        ScenarioFile::open(in_repository(&format!("scenarios/{name}.toml"))).unwrap(),
        &["replications=1"],
    )
}

pub fn named<'a>(result: &'a Json, design: &str) -> &'a Json {
    result["designs"].as_array().unwrap().iter().find(|it| it["name"] == design).expect(design)
}

#[track_caller]
pub fn figure(design: &Json, path: &str) -> f64 {
    path.split('.')
        .fold(design, |json, key| &json[key])
        .as_f64()
        .unwrap_or_else(|| panic!("no {path}"))
}

#[track_caller]
pub fn assert_near(design: &Json, path: &str, expected: f64, tolerance: f64) {
    let found = figure(design, path);
    assert!(
        (found - expected).abs() <= tolerance,
        "{path} is {found}, not {expected} ± {tolerance}"
    );
}

#[track_caller]
pub fn assert_counts(design: &Json, expected: &[(&str, u64)]) {
    expected.iter().for_each(|&(path, count)| assert_near(design, path, count as f64, 0.0));
}

pub fn assert_accounted_for(design: &Json) {
    let outcomes = ["consumed", "expired", "dead_lettered", "dropped", "remaining"];
    let sum = outcomes.iter().map(|outcome| figure(&design["messages"], outcome)).sum();
    assert_near(design, "messages.enqueued", sum, 1e-6 * (1.0 + sum));
}
