//! `run --baseline`: before and after, and a gate that chance does not close.

use std::fs;

use assert_cmd::Command;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::{brokersim_in, in_repository, printed};

const BUSY: &str = include_str!("../data/format-1/busy.toml");

fn run(folder: &TempDir, more: &[&str]) -> Command {
    let mut command = brokersim_in(folder.path(), &["run", "s.toml", "--try-fixes", "never"]);
    command.args(more);
    command
}

/// A folder with `BUSY`, and its result under `more` as `before.json`.
fn with_baseline(more: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("s.toml"), BUSY).unwrap();
    let result = printed(run(&folder, more).arg("--json"), 0);
    fs::write(folder.path().join("before.json"), result.to_string()).unwrap();
    folder
}

const GATE: [&str; 4] = ["--baseline", "before.json", "--max-worse", "10%"];

fn outcomes(result: &Json) -> Vec<&str> {
    let designs = result["baseline"]["designs"].as_array().unwrap();
    designs.iter().map(|design| design["outcome"].as_str().unwrap()).collect()
}

#[test]
fn a_design_that_gets_worse_fails_the_gate_and_says_in_what() {
    let folder = with_baseline(&[]);
    let slower = ["--set", "design.two.consumer.a.service={ exponential = '14ms' }"];
    let result = printed(run(&folder, &GATE).args(slower).arg("--json"), 1);
    assert_eq!(outcomes(&result), ["same", "worse"]);

    run(&folder, &GATE).args(slower).args(["--out", "out"]).assert().code(1);
    let summary = fs::read_to_string(folder.path().join("out/summary.md")).unwrap();
    assert!(summary.contains("**Worse than the baseline: `two`.**"), "{summary}");
    // Without a limit it only compares.
    run(&folder, &GATE[..2]).args(slower).assert().success();
}

#[test]
fn a_new_name_does_not_open_the_gate() {
    let folder = with_baseline(&[]);
    let renamed = ["--set", "design.two.name=three", "--json"];
    printed(run(&folder, &GATE).args(renamed), 0);
    let slower = ["--set", "design.three.consumer.a.service={ exponential = '14ms' }"];
    let result = printed(run(&folder, &GATE).args(renamed).args(slower), 1);
    assert_eq!(result["baseline"]["designs"][1]["renamed_from"], "two");
}

#[test]
fn where_nothing_is_random_one_replication_shows_any_rise() {
    let fixed = [
        "--set",
        "producer.p={ name = 'p', rate = '20/s', arrivals = 'constant', properties.n.cycle = [1, 2] }",
        "--set",
        "consumer.*.service=10ms",
    ];
    let folder = with_baseline(&fixed);
    for (service, status) in [("10.5ms", 0), ("12ms", 1)] {
        let slower = ["--set", &format!("consumer.a.service={service}")];
        run(&folder, &GATE).args(fixed).args(slower).assert().code(status);
    }
}

#[test]
fn an_improvement_passes() {
    let folder = with_baseline(&[]);
    let result = printed(run(&folder, &GATE).args(["--set", "consumer.*.count=3", "--json"]), 0);
    assert_eq!(outcomes(&result), ["better", "better"]);
}

#[test]
fn other_seeds_seldom_fail_even_with_no_allowance() {
    let mut alarms = 0;
    for seed in 0..60 {
        let folder = with_baseline(&["--seed", &(2 * seed).to_string()]);
        let gate = [
            "--baseline",
            "before.json",
            "--max-worse",
            "0%",
            "--seed",
            &(2 * seed + 1).to_string(),
        ];
        alarms += run(&folder, &gate).output().unwrap().status.code().unwrap();
    }
    assert!(alarms <= 3, "{alarms} of 60");
}

#[test]
fn a_result_of_format_1_as_first_released_is_a_baseline() {
    let folder = with_baseline(&[]);
    let stored = in_repository("tests/data/format-1/busy-result.json");
    fs::copy(stored, folder.path().join("before.json")).unwrap();
    let result = printed(run(&folder, &GATE).arg("--json"), 0);
    assert_eq!(outcomes(&result), ["same", "same"]);
    printed(run(&folder, &GATE).args(["--set", "traffic=1.4", "--json"]), 1);
}

#[test]
fn a_baseline_that_compares_nothing_is_refused() {
    let folder = with_baseline(&[]);
    let other_names = fs::read_to_string(folder.path().join("before.json"))
        .unwrap()
        .replace(r#""name":""#, r#""name":"old-"#);
    for (text, cause) in [
        ("{", "not valid JSON"),
        ("[]", "no result of `run`"),
        (&other_names, "none of the designs"),
    ] {
        fs::write(folder.path().join("before.json"), text).unwrap();
        let output = run(&folder, &GATE).assert().code(2).get_output().clone();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains("before.json") && message.contains(cause), "{message}");
    }
}
