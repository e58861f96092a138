//! Runs a program to its end, and takes its wall time and peak memory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::Result;

/// What GNU time is called on Linux, and on macOS and the BSDs.
const GNU_TIME: [&str; 2] = ["time", "gtime"];

pub struct Meter {
    gnu_time: Option<&'static str>,
    /// Where GNU time writes the peak resident set, in KiB.
    peak_file: PathBuf,
}

pub struct Finished {
    pub elapsed: Duration,
    pub peak_bytes: Option<f64>,
    pub json: serde_json::Value,
}

impl Meter {
    pub fn new(scratch: &Path) -> Self {
        let is_gnu = |name: &&str| succeeds(Command::new(name).args(["-f", "%M", "true"]));
        Self { gnu_time: GNU_TIME.into_iter().find(is_gnu), peak_file: scratch.join("peak") }
    }

    /// Only the program and arguments of `command` count. It must print one JSON document.
    pub fn run(&self, command: &Command) -> Result<Finished> {
        let mut metered = match self.gnu_time {
            Some(time) => {
                let mut time = Command::new(time);
                time.args(["-f", "%M", "-o"]).arg(&self.peak_file).arg(command.get_program());
                time
            }
            None => Command::new(command.get_program()),
        };
        let start = Instant::now();
        let output = metered.args(command.get_args()).output()?;
        let elapsed = start.elapsed();
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{command:?} ended with {}\n{said}", output.status).into());
        }
        let peak_bytes = self.gnu_time.map(|_| self.peak_bytes()).transpose()?;
        Ok(Finished { elapsed, peak_bytes, json: serde_json::from_slice(&output.stdout)? })
    }

    fn peak_bytes(&self) -> Result<f64> {
        Ok(fs::read_to_string(&self.peak_file)?.trim().parse::<f64>()? * 1024.0)
    }
}

pub fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}
