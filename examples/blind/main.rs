//! The blind test of `docs/validation.md`: `cargo run --example blind -- play SEED`.
//!
//! `BROKERSIM` names the command to test, if it is not the installed one.

mod consumer;
mod dice;
mod draw;
mod play;
mod score;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use clap::{Parser, ValueEnum};
use serde::{Deserialize, Serialize};

use draw::Draw;
use score::Measured;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Hold the model to real brokers, on systems drawn at random
#[derive(Parser)]
enum Step {
    /// Play a draw on Classic 6 and Artemis, save the measurements and score them; takes about 12 minutes
    Play {
        #[command(flatten)]
        draw: Draw,
        /// Only this broker
        #[arg(long)]
        broker: Option<Broker>,
    },
    /// Score the model on the saved measurements of a draw
    Score(Draw),
    /// Print the scenario of a draw
    Show {
        #[command(flatten)]
        draw: Draw,
        broker: Broker,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Broker {
    Classic5,
    Classic6,
    Artemis,
}

impl Broker {
    const ALL: [Self; 3] = [Self::Classic5, Self::Classic6, Self::Artemis];

    fn name(self) -> &'static str {
        match self {
            Self::Classic5 => "classic5",
            Self::Classic6 => "classic6",
            Self::Artemis => "artemis",
        }
    }
}

fn main() -> Result<()> {
    match Step::parse() {
        Step::Play { draw, broker } => record(draw, broker).and_then(|()| report(draw)),
        Step::Score(draw) => report(draw),
        Step::Show { draw, broker } => {
            print!("{}", draw.scenario(&draw.systems(), broker));
            Ok(())
        }
    }
}

fn recording(Draw { seed, stretch }: Draw) -> PathBuf {
    format!("{}/scenarios/blind/seed-{seed}-stretch-{stretch}.csv", env!("CARGO_MANIFEST_DIR"))
        .into()
}

/// Saves what the other brokers gave even if one fails.
fn record(draw: Draw, only: Option<Broker>) -> Result<()> {
    let path = recording(draw);
    if path.exists() {
        return Err(format!("{} exists; choose another seed, or delete it", path.display()).into());
    }
    let brokers = only.map_or(vec![Broker::Classic6, Broker::Artemis], |only| vec![only]);
    let plays = play::side_by_side(brokers, |broker| play::play(draw, broker));
    let mut writer = csv::Writer::from_path(path)?;
    plays.iter().flatten().flatten().try_for_each(|row| writer.serialize(row))?;
    writer.flush()?;
    plays.into_iter().try_for_each(|play| play.map(drop))
}

fn report(draw: Draw) -> Result<()> {
    let path = recording(draw);
    let mut reader =
        csv::Reader::from_path(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let measured = reader.deserialize().collect::<csv::Result<Vec<Measured>>>()?;
    println!("| broker | figures | repeated | predicted | share | clear winners | predicted |");
    println!("| --- |{}", " ---: |".repeat(6));
    let mut faults = String::new();
    for broker in Broker::ALL.into_iter().filter(|&it| measured.iter().any(|row| row.broker == it))
    {
        let is_scored = |row: &&Measured| row.broker == broker && row.figure != score::LATENESS;
        let rows: Vec<_> = measured.iter().filter(is_scored).collect();
        let result = brokersim("run", &draw.scenario(&draw.systems(), broker), &[])?;
        let score = score::score(&rows, &score::figures(&result));
        let (name, right) = (broker.name(), score.repeated - score.misses.len());
        println!(
            "| {name} | {} | {} | {right} | {:.1}% | {} | {} |",
            score.figures,
            score.repeated,
            100.0 * right as f64 / score.repeated as f64,
            score.winners,
            score.winners - score.wrong_winners.len()
        );
        faults.extend(score.misses.iter().map(|miss| format!("\n{name} {miss}")));
        faults.extend(score.wrong_winners.iter().map(|miss| format!("\n{name} WINNER {miss}")));
    }
    println!("{faults}");
    Ok(())
}

/// What `brokersim COMMAND --json` prints for `scenario`.
fn brokersim(command: &str, scenario: &str, arguments: &[&str]) -> Result<serde_json::Value> {
    let file = tempfile::Builder::new().suffix(".toml").tempfile()?;
    fs::write(&file, scenario)?;
    let mut program = Command::new(env::var_os("BROKERSIM").unwrap_or("brokersim".into()));
    program.arg(command).arg(file.path()).args(arguments).args(["--json", "--quiet"]);
    Ok(serde_json::from_str(&output(&mut program)?)?)
}

fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    match output.map_err(|error| format!("{name}: {error}"))? {
        output if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        output => Err(format!("{name}: {}", output.status).into()),
    }
}
