//! `capacity` and `stress` as commands.

use std::fs;
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::{BINARY, brokersim_in, figure, printed};

/// Each consumer is busy 40% of the time. One has a name that is markup, and needs quotes in a shell.
const SCENARIO: &str = r#"
duration = "20s"
stress = { length = "2s" }
broker.page_size = 10
producer = [{ name = "p", rate = "40/s", arrivals = "constant", properties.n.cycle = [1, 2] }]
consumer = [
    { name = "<a>'s", selector = "n = 1", service = "20ms", count = 1, prefetch = 1 },
    { name = "b", selector = "n = 2", service = "60ms", count = 3, prefetch = 1 },
]
design = [{ name = "shared" }, { name = "apart", layout = "per-consumer" }]
objective = [{ within = "100ms" }]
"#;

fn workplace() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("s.toml"), SCENARIO).unwrap();
    folder
}

#[test]
fn capacity_fails_a_job_below_the_multiple_and_its_settings_show_the_break() {
    let home = workplace();
    let capacity = |times, status| {
        let arguments = [
            "capacity",
            "s.toml",
            "--design",
            "apart",
            "--json",
            "--out",
            "out",
            "--at-least",
            times,
        ];
        printed(&mut brokersim_in(home.path(), &arguments), status)["designs"][0].take()
    };
    capacity("2.6", 1);
    let design = capacity("2.4", 0);
    assert!((2.4..=2.52).contains(&figure(&design, "times")), "{design}");
    assert_eq!(design["counts"], serde_json::json!({ "<a>'s": 1, "b": 2 }));
    let sets =
        design["set"].as_array().unwrap().iter().flat_map(|it| ["--set", it.as_str().unwrap()]);
    brokersim_in(home.path(), &["run", "s.toml", "--design", "apart"]).args(sets).assert().code(1);
    assert!(!fs::read_to_string(home.path().join("out/report.html")).unwrap().contains("<a>"));
}

#[test]
fn the_command_that_stress_prints_shows_the_harm_in_a_shell() {
    let home = workplace();
    let stress = |jobs| {
        printed(
            &mut brokersim_in(
                home.path(),
                &["stress", "s.toml", "--json", "--out", "out", "-j", jobs],
            ),
            0,
        )
    };
    let found = stress("1");
    assert_eq!(found, stress("3"));
    let offline = |design: usize| &found["designs"][design]["trials"][0];
    assert_eq!((&offline(0)["kind"], &offline(0)["subject"]), (&"offline".into(), &"<a>'s".into()));
    assert_eq!(
        [&offline(0)["hurt"], &offline(1)["hurt"]],
        [&serde_json::json!(["b"]), &serde_json::json!([])]
    );
    assert!(!fs::read_to_string(home.path().join("out/report.html")).unwrap().contains("<a>"));

    let summary = fs::read_to_string(home.path().join("out/summary.md")).unwrap();
    let command = summary.lines().find_map(|line| line.strip_prefix("brokersim run")).unwrap();
    let mut shell = Command::new("sh");
    shell.current_dir(&home).args(["-c", &format!("\"$0\" run {command} --json"), BINARY]);
    let run: Json = serde_json::from_slice(&shell.output().unwrap().stdout).unwrap();
    let consumers = run["designs"][0]["consumers"].as_object().unwrap();
    assert!(consumers.values().all(|it| figure(it, "latency_ms.p99") > 1000.0), "{consumers:?}");
}
