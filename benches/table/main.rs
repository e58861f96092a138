//! Prints the table of `docs/performance.md`: `cargo bench --bench table [-- ROW...]`.

#[path = "../baselines/bare_loop.rs"]
mod bare_loop;
mod job;
mod print;
mod process;
mod rows;
mod scenarios;
#[path = "../common/selectors.rs"]
mod selectors;
mod trace;

use std::num::NonZeroU32;
use std::process::ExitCode;

use clap::Parser;
use indexmap::IndexMap;

use job::{Job, Outcome, Runner, Sample};
use rows::Row;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measure brokersim's speed and memory, and print the table as Markdown
#[derive(Parser)]
#[command(name = "table", bin_name = "cargo bench --bench table --")]
struct Arguments {
    /// Only these rows [default: all]
    #[arg(value_parser = rows::names())]
    rows: Vec<String>,

    /// How often each run is made; the fastest counts
    #[arg(long, default_value = "3")]
    rounds: NonZeroU32,

    /// Cut every workload to a hundredth: it tries the harness, and its figures mean nothing
    #[arg(long)]
    smoke: bool,

    /// Be the bare loop for this many simulated seconds, so that it is timed as a whole process too
    #[arg(long, hide = true)]
    bare_loop: Option<f64>,

    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    // `cargo bench` passes this flag, and `cargo test --all-targets` does not.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let arguments = Arguments::parse();
    if let Some(seconds) = arguments.bare_loop {
        let latencies = bare_loop::simulate(seconds);
        let (messages, mean_ms) = (latencies.len(), latencies.mean() / 1e6);
        println!("{}", serde_json::json!({ "messages": messages, "mean_latency_ms": mean_ms }));
        return Ok(ExitCode::SUCCESS);
    }

    let mut rows = rows::all();
    rows.retain(|row| arguments.rows.is_empty() || arguments.rows.iter().any(|it| it == row.name));
    let runner = Runner::new(if arguments.smoke { 0.01 } else { 1.0 })?;
    let outcomes = measure(&runner, &rows, arguments.rounds);
    print::report(&rows, &outcomes, arguments.rounds);
    let failed = outcomes.values().any(|outcome| matches!(outcome, Outcome::Failed));
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Each round runs every job once, so that a slow spell of the machine hits both sides of a ratio.
fn measure(runner: &Runner, rows: &[Row], rounds: NonZeroU32) -> IndexMap<Job, Outcome> {
    let jobs: indexmap::IndexSet<Job> = rows.iter().flat_map(|row| row.figure.jobs()).collect();
    let mut outcomes = IndexMap::new();
    for round in 1..=rounds.get() {
        for &job in &jobs {
            let best: Option<Sample> = match outcomes.get(&job) {
                None => None,
                Some(Outcome::Measured(best)) => Some(*best),
                Some(_) => continue,
            };
            eprintln!("round {round} of {rounds}: {job}");
            let outcome = match runner.run(job) {
                Ok(Outcome::Measured(new)) => {
                    Outcome::Measured(best.map_or(new, |best| best.or_better(new)))
                }
                Ok(other) => other,
                Err(error) => {
                    eprintln!("error: {job}: {error}");
                    Outcome::Failed
                }
            };
            outcomes.insert(job, outcome);
        }
    }
    outcomes
}
