//! `measure` and `calibrate`: against a mock, and with `--ignored` against real brokers.

mod advice;
mod broker;
mod driver;
mod jms;
mod jolokia;
mod mock;
mod stomp;
mod systems;
mod tls;

use std::process::{Command, Output, Stdio};

use serde_json::Value as Json;
use tempfile::TempDir;

pub use self::mock::Mock;
use crate::support::BINARY;

/// A folder that holds `scenario.toml`, and the command that measures it there.
fn measure(scenario: &str, url: &str) -> (TempDir, Command) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
    let mut command = brokersim(&folder);
    command.args(["measure", "scenario.toml", "--broker", url]);
    (folder, command)
}

fn brokersim(folder: &TempDir) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(folder).env_remove("BROKERSIM_USER").env_remove("BROKERSIM_PASSWORD");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
fn json(command: &mut Command) -> Json {
    let output = command.arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: &Output, status: i32, cause: &str) {
    assert_eq!(output.status.code(), Some(status), "{}", stderr(output));
    assert!(stderr(output).contains(cause), "no `{cause}` in {}", stderr(output));
}

/// As Ctrl-C does.
fn interrupt(child: &std::process::Child) {
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
}
