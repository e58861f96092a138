//! The commands. Each has its flags (`cli`), its logic and its `report` together.

// These macros panic on a closed pipe or a full disk. `output` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod advise;
mod calibrate;
mod capacity;
mod check;
mod completions;
mod init;
mod inspect;
mod measure;
pub(crate) mod run;
mod schema;
mod selector;
mod serve;
mod stress;
pub(crate) mod sweep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::cli::{Status, output};
use crate::{ErrorKind, Result};

#[derive(Parser)]
#[command(name = "brokersim", version, about, max_term_width = 100, after_help = STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::cli::Arguments),
    Inspect(inspect::cli::Arguments),
    Run(run::cli::Arguments),
    Serve(serve::cli::Arguments),
    Check(check::Arguments),
    Measure(measure::cli::Arguments),
    Capacity(capacity::cli::Arguments),
    Stress(stress::cli::Arguments),
    Advise(advise::cli::Arguments),
    Calibrate(calibrate::cli::Arguments),
    Selector(selector::Arguments),
    Sweep(sweep::cli::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Init(arguments) => init::cli::run(&arguments),
            Self::Inspect(arguments) => inspect::cli::run(&arguments),
            Self::Run(arguments) => run::cli::run(&arguments),
            Self::Serve(arguments) => serve::cli::run(&arguments),
            Self::Check(arguments) => check::run(&arguments),
            Self::Calibrate(arguments) => calibrate::cli::run(&arguments),
            Self::Measure(arguments) => measure::cli::run(&arguments),
            Self::Capacity(arguments) => capacity::cli::run(&arguments),
            Self::Stress(arguments) => stress::cli::run(&arguments),
            Self::Advise(arguments) => advise::cli::run(&arguments),
            Self::Sweep(arguments) => sweep::cli::run(&arguments),
            Self::Selector(arguments) => selector::run(&arguments),
            Self::Schema(_) => schema::run(),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}

const STATUSES: &str = "\
Exit status:
  0  done
  1  `check` found zombies, `inspect` found a problem, or no design meets the objectives
  2  bad input
  3  any other failure";

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let status = dispatch().unwrap_or_else(|error| {
        output::tell(&error);
        match error.kind() {
            ErrorKind::BadInput => Status::BadInput,
            ErrorKind::Failure => Status::Failure,
        }
    });
    ExitCode::from(status as u8)
}

fn dispatch() -> Result<Status> {
    match Arguments::try_parse() {
        Ok(arguments) => arguments.command.run(),
        Err(usage) if usage.use_stderr() => {
            // As in `output::tell`, there is nowhere to report a failure of standard error.
            let _ = usage.print();
            Ok(Status::BadInput)
        }
        // Clap writes help itself, to colour it on a terminal.
        Err(help) => output::write(|_| help.print()).map(|()| Status::Done),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_help_of_every_command_ends_with_an_example() {
        Arguments::command().debug_assert();
        for command in Arguments::command().get_subcommands() {
            let ending = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(ending.contains(&format!("brokersim {name}")), "{name} has no example");
        }
    }
}
