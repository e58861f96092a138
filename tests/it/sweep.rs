//! `init`, and `sweep` on what it writes.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{brokersim_in, printed};

const SHORT: [&str; 6] = ["--set", "duration=8s", "--set", "replications=2", "--seed", "7"];

fn with_starter() -> TempDir {
    let folder = TempDir::new().unwrap();
    brokersim_in(folder.path(), &["init", "a.toml"]).assert().success();
    folder
}

#[test]
fn the_starter_runs_shows_a_difference_and_is_never_overwritten() {
    let folder = with_starter();
    let run = printed(
        &mut brokersim_in(folder.path(), &["run", "a.toml", "--json", "--set", "replications=1"]),
        0,
    );
    assert_eq!(run["verdict"]["best"], "queue-per-consumer");

    fs::write(folder.path().join("a.toml"), "mine").unwrap();
    brokersim_in(folder.path(), &["init", "a.toml"]).assert().code(2);
    assert_eq!(fs::read_to_string(folder.path().join("a.toml")).unwrap(), "mine");
}

#[test]
fn a_point_equals_run_with_the_same_settings() {
    let folder = with_starter();
    let sweep = ["sweep", "a.toml", "--json", "--vary", "producer.app.rate=50/s,90/s"];
    let result = printed(brokersim_in(folder.path(), &sweep).args(SHORT), 0);
    let run = ["run", "a.toml", "--json", "--jobs", "1", "--set", "producer.app.rate=90/s"];
    let run = printed(brokersim_in(folder.path(), &run).args(SHORT), 0);
    let point = &result["points"][1];
    assert_eq!(point["set"], json!({ "producer.app.rate": "90/s" }));
    assert_eq!((&point["designs"], &point["verdict"]), (&run["designs"], &run["verdict"]));

    #[cfg(unix)]
    {
        let list = ["sweep", "a.toml", "--list", "--vary", "producer.app.rate=90/s"];
        let line = brokersim_in(folder.path(), &list).args(SHORT).output().unwrap().stdout;
        assert_eq!(
            printed(assert_cmd::Command::new("sh").current_dir(folder.path()).write_stdin(line), 0),
            run
        );
    }
}

#[test]
fn a_failed_point_leaves_a_partial_report() {
    let folder = with_starter();
    let sweep = ["sweep", "a.toml", "--out", "out", "--vary", "producer.app.rate=50/s,0/s"];
    brokersim_in(folder.path(), &sweep).args(SHORT).assert().code(2);
    let read = |name| fs::read_to_string(folder.path().join("out").join(name)).unwrap();
    assert!(read("report.html").contains("This sweep is partial"));
    assert!(read("sweep.csv").starts_with(
        "producer.app.rate,design,unstable,scope,name,metric,value,low,high\n50/s,selectors,0,"
    ));
    let result: Value = serde_json::from_str(&read("sweep.json")).unwrap();
    assert_eq!(result["failed"][0]["set"], json!({ "producer.app.rate": "0/s" }));
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_sweep_writes_the_points_that_finished() {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    let folder = with_starter();
    let mut sweep = Command::new(crate::support::BINARY);
    sweep.args([
        "sweep",
        "a.toml",
        "--out",
        "out",
        "--jobs",
        "1",
        "--set",
        "producer.app.rate=10/s",
    ]);
    sweep.args(["--set", "replications=1", "--vary", "duration=6s,10d"]);
    let mut child = sweep
        .current_dir(folder.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // Processor time, unlike the clock, tells how far it is on a busy machine too.
    let ticks = |pid: u32| -> u64 {
        let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        status.split(' ').nth(13).unwrap().parse().unwrap()
    };
    while child.try_wait().unwrap().is_none() && ticks(child.id()) < 50 {
        std::thread::sleep(Duration::from_millis(20));
    }
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));

    let result: Value =
        serde_json::from_slice(&fs::read(folder.path().join("out/sweep.json")).unwrap()).unwrap();
    assert_eq!(
        (&result["interrupted"], result["points"].as_array().unwrap().len()),
        (&json!(true), 1)
    );
}
