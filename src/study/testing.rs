//! Runs scenarios that tests write out.

use crate::metrics::RunResult;
use crate::scenario::ScenarioFile;

pub(super) fn file(text: &str) -> ScenarioFile {
    ScenarioFile::from_toml(text, "test.toml").unwrap_or_else(|error| panic!("{error}"))
}

pub(super) fn simulate(text: &str) -> RunResult {
    let result = file(text).check().and_then(|scenario| crate::run(&scenario));
    result.unwrap_or_else(|error| panic!("{error}"))
}
