//! The results as Markdown.

use std::env::consts::{ARCH, OS};
use std::num::NonZeroU32;
use std::{fs, thread};

use indexmap::IndexMap;

use crate::job::{Job, Outcome};
use crate::rows::Row;

type Outcomes = IndexMap<Job, Outcome>;

pub fn report(rows: &[Row], outcomes: &Outcomes, rounds: NonZeroU32) {
    println!("{}; best of {rounds}.\n", hardware());
    println!("| measure | measured |\n| --- | ---: |");
    for row in rows {
        let measured = value(row, outcomes).map(|value| three_digits(value) + row.figure.unit());
        println!("| {} | {} |", row.measure, measured.unwrap_or_else(|why| why));
    }
    runs(outcomes);
}

/// The whole runs behind the ratios.
fn runs(outcomes: &Outcomes) {
    let runs = outcomes.iter().filter_map(|(job, outcome)| match (job, outcome) {
        (Job::Selector(_), _) => None,
        (_, Outcome::Measured(sample)) => Some((job, sample)),
        _ => None,
    });
    for (index, (job, sample)) in runs.enumerate() {
        if index == 0 {
            println!("\n| run | M messages | seconds | M messages/s | peak MB |");
            println!("| --- | --- | --- | --- | --- |");
        }
        let figures = [sample.count / 1e6, sample.seconds, sample.per_second() / 1e6];
        let peak = sample.peak_bytes.map_or(String::new(), |bytes| three_digits(bytes / 1e6));
        println!("| {job} | {} | {peak} |", figures.map(three_digits).join(" | "));
    }
}

/// Or why there is none.
fn value(row: &Row, outcomes: &Outcomes) -> Result<f64, String> {
    let mut samples = IndexMap::new();
    for job in row.figure.jobs() {
        match outcomes[&job] {
            Outcome::Measured(sample) => _ = samples.insert(job, sample),
            Outcome::Skipped(lack) => return Err(format!("skipped: {lack}")),
            Outcome::Failed => return Err(format!("failed: {job}")),
        }
    }
    row.figure.value(|job| samples[&job]).ok_or_else(|| "skipped: needs GNU time".into())
}

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

fn hardware() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let processor = model.map_or("Unknown processor", |(_, name)| name.trim());
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let build = if cfg!(debug_assertions) { ", debug build" } else { "" };
    format!("{processor}, {cores} cores, {ARCH} {OS}{build}")
}
