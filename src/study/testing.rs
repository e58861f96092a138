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

/// The mean time in an M/M/c system, in service times.
pub(super) fn erlang_c_latency(servers: u32, load: f64) -> f64 {
    let blocking = (1..=servers).fold(1.0, |fewer, n| load * fewer / (f64::from(n) + load * fewer));
    let spare = f64::from(servers) - load;
    let waiting = f64::from(servers) * blocking / (spare + load * blocking);
    if spare > 0.0 { 1.0 + waiting / spare } else { f64::INFINITY }
}
