//! The command line: arguments in, text and an exit status out. Each command has a file.

// These macros panic on a closed pipe or a full disk. `output` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod advise;
mod args;
mod broker;
mod calibrate;
mod capacity;
mod check;
mod completions;
mod init;
mod inspect;
mod measure;
mod output;
mod progress;
mod run;
mod schema;
mod selector;
mod sources;
mod stress;
mod sweep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{ErrorKind, Result};

#[derive(Parser)]
#[command(name = "brokersim", version, about, max_term_width = 100, after_help = STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Arguments),
    Inspect(inspect::Arguments),
    Run(run::Arguments),
    Check(check::Arguments),
    Measure(measure::Arguments),
    Capacity(capacity::Arguments),
    Stress(stress::Arguments),
    Advise(advise::Arguments),
    Calibrate(calibrate::Arguments),
    Selector(selector::Arguments),
    Sweep(sweep::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Init(arguments) => init::run(&arguments),
            Self::Inspect(arguments) => inspect::run(&arguments),
            Self::Run(arguments) => run::run(&arguments),
            Self::Check(arguments) => check::run(&arguments),
            Self::Calibrate(arguments) => calibrate::run(&arguments),
            Self::Measure(arguments) => measure::run(&arguments),
            Self::Capacity(arguments) => capacity::run(&arguments),
            Self::Stress(arguments) => stress::run(&arguments),
            Self::Advise(arguments) => advise::run(&arguments),
            Self::Sweep(arguments) => sweep::run(&arguments),
            Self::Selector(arguments) => selector::run(&arguments),
            Self::Schema(_) => schema::run(),
            Self::Completions(arguments) => completions::run(&arguments),
        }
    }
}

const STATUSES: &str = "\
Exit status:
  0  done
  1  `check` found zombies, `inspect` found trouble, or no design meets the objectives
  2  bad input
  3  any other failure";

/// How a command ended. A command returns one of the first two, and its errors become the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// The command worked, and its answer is no: there are zombies, or no design is good enough.
    Unmet = 1,
    BadInput = 2,
    Failure = 3,
}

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
