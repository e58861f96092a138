//! One random system on disk, and what each command says of it.

use std::cell::OnceCell;
use std::fs;

use serde_json::Value as Json;
use tempfile::TempDir;

use super::generate::{self, System};
use crate::support::brokersim_in;

pub const FILE: &str = "scenario.toml";

pub struct Answer {
    pub json: Json,
    pub status: i32,
}

impl Answer {
    pub fn designs(&self) -> &[Json] {
        list(&self.json["designs"])
    }
}

pub struct Subject {
    pub system: System,
    folder: TempDir,
    run: OnceCell<Answer>,
    longer_run: OnceCell<Answer>,
    capacity: OnceCell<Answer>,
}

impl Subject {
    pub fn new(seed: u64) -> Self {
        let subject = Self {
            system: generate::system(seed),
            folder: tempfile::tempdir().unwrap(),
            run: OnceCell::new(),
            longer_run: OnceCell::new(),
            capacity: OnceCell::new(),
        };
        subject.write(FILE, &subject.text());
        subject.write("trace.csv", &subject.system.trace);
        subject
    }

    pub fn text(&self) -> String {
        self.system.workload.clone() + &self.system.designs.concat()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Runs a command, which has to give an answer, with each of `changes` as a `--set`.
    pub fn ask(&self, arguments: &[&str], changes: &[String]) -> Answer {
        let mut command = brokersim_in(self.folder.path(), arguments);
        command.args(["--json", "--quiet"]);
        for change in changes {
            command.args(["--set", change]);
        }
        let output = command.output().unwrap();
        let Ok(json) = serde_json::from_slice(&output.stdout) else {
            let error = String::from_utf8_lossy(&output.stderr);
            panic!("{arguments:?} {changes:?} gives no answer: {error}\n{}", self.text());
        };
        Answer { json, status: output.status.code().unwrap() }
    }

    /// The result of one design with `changes`.
    pub fn run_design(&self, design: &Json, changes: &[String]) -> Json {
        let arguments = ["run", FILE, "--try-fixes", "never", "--design", text(&design["name"])];
        self.ask(&arguments, changes).json["designs"][0].take()
    }

    /// The changes to a run that is so many `times` as long, and has no limit on its evidence.
    pub fn longer(&self, times: u32) -> Vec<String> {
        vec![
            format!("duration={}s", times * self.system.duration_s),
            "limits.messages=unlimited".to_owned(),
        ]
    }

    pub fn run(&self) -> &Answer {
        self.run.get_or_init(|| self.ask(&["run", FILE, "--try-fixes", "never"], &[]))
    }

    pub fn longer_run(&self) -> &Answer {
        let changes = [self.longer(30), vec!["replications=5".to_owned()]].concat();
        self.longer_run.get_or_init(|| self.ask(&["run", FILE, "--try-fixes", "never"], &changes))
    }

    /// The multiple that the first design sustains in a run so many `times` as long.
    pub fn capacity_over(&self, times: u32, max_messages: &str) -> f64 {
        let changes = [
            format!("duration={}s", times * self.system.duration_s),
            format!("limits.messages={max_messages}"),
        ];
        number(&self.ask(&["capacity", FILE, "--design", "d0"], &changes).designs()[0]["times"])
    }

    /// Of the first design only.
    pub fn capacity(&self) -> &Answer {
        self.capacity
            .get_or_init(|| self.ask(&["capacity", FILE, "--design", "d0", "--at-least", "1"], &[]))
    }
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

pub fn texts(json: &Json) -> Vec<String> {
    list(json).iter().map(|item| text(item).to_owned()).collect()
}

pub fn number(json: &Json) -> f64 {
    json.as_f64().unwrap_or(f64::NAN)
}

pub fn works(design: &Json) -> bool {
    design["works"].as_bool().unwrap()
}

/// Whether it is shown not to work, and is not just undecided.
pub fn fails(design: &Json) -> bool {
    list(&design["faults"]).iter().any(|fault| fault["kind"] != "undecided")
}
