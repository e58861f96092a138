//! A scenario that has been checked, and by which an answer is known to be current.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::Result;
use crate::scenario::{Scenario, ScenarioFile};

pub(super) struct Subject {
    pub file: ScenarioFile,
    pub scenario: Scenario,
    /// Its keys and values, without comments or layout.
    content: String,
    /// The traces and profiles that it names, and when each was last written.
    inputs: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Subject {
    pub fn check(file: ScenarioFile) -> Result<Self> {
        let scenario = file.check()?;
        let mut inputs = Vec::new();
        for path in file.inputs() {
            if path != file.path() {
                let time = modified(&path);
                inputs.push((path, time));
            }
        }
        Ok(Self { content: file.to_toml().to_string(), file, scenario, inputs })
    }

    pub fn has_same_answer_as(&self, other: &Self) -> bool {
        self.content == other.content && self.inputs == other.inputs
    }

    pub fn has_changed_input(&self) -> bool {
        self.inputs.iter().any(|(path, time)| modified(path) != *time)
    }
}

fn modified(path: &std::path::Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
