//! `brokersim init`: writes a scenario to start from.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::args::Printing;
use super::{Status, output};
use crate::report::document::{Block, Document};
use crate::report::terminal;
use crate::starter::{Sources, Starter, Summary};
use crate::text::shell_word;
use crate::{Error, Result};

const EXAMPLES: &str = "Examples:
  brokersim init shop.toml
  brokersim init shop.toml --from conf/activemq.xml --trace monday.csv";

/// Write a commented scenario to start from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The scenario to write; it must not exist yet
    file: PathBuf,

    /// Take the broker's settings from an ActiveMQ Classic configuration
    #[arg(long, value_name = "ACTIVEMQ.XML")]
    from: Option<PathBuf>,

    /// Take the traffic from a trace, and propose consumers and designs for its columns
    #[arg(long, value_name = "FILE.CSV")]
    trace: Option<PathBuf>,

    /// Settle how to read the trace, such as `types.zip=string` or `date_order=day-first`; may be repeated
    #[arg(long = "trace-key", value_name = "KEY=VALUE", requires = "trace")]
    trace_keys: Vec<String>,

    #[command(flatten)]
    printing: Printing,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let path = &arguments.file;
    // Creating the file refuses this too, but only after a long trace has been read.
    if path.symlink_metadata().is_ok() {
        return Err(exists(path));
    }
    let sources = Sources {
        config: arguments.from.as_deref(),
        trace: arguments.trace.as_deref(),
        trace_keys: &arguments.trace_keys,
    };
    let Starter { text, summary } = Starter::new(path, sources)?;
    create(path, &text)?;

    if arguments.printing.json {
        output::json(&summary)?;
    } else if !arguments.printing.quiet {
        let text = terminal::render(&describe(summary, arguments));
        output::write(|out| out.write_all(text.as_bytes()))?;
    }
    Ok(Status::Done)
}

fn describe(summary: Summary, arguments: &Arguments) -> Document {
    let file = arguments.file.display().to_string();
    let mut document = Document {
        title: format!("Wrote {file}"),
        subtitle: format!("It runs as it is: brokersim run {}", shell_word(&file)),
        sections: Vec::new(),
    };
    document.section("Inferred from the trace", [Block::List(summary.inferred)]);
    let taken = if arguments.from.is_some() && summary.taken.is_empty() {
        Block::Paragraph("Nothing, so the broker has ActiveMQ's defaults.".to_owned())
    } else {
        Block::List(summary.taken)
    };
    document.section("Taken from the configuration", [taken]);
    document.section("Not used", [Block::List(summary.unused)]);
    document
}

fn create(path: &Path, text: &str) -> Result<()> {
    let cannot = |cause| format!("cannot write {}: {cause}", path.display());
    let mut file = File::create_new(path).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => exists(path),
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            Error::bad_input(cannot(cause)).help("make its folder first")
        }
        _ => Error::failure(cannot(cause)),
    })?;
    file.write_all(text.as_bytes()).map_err(|cause| {
        // Half a scenario would stand in the way of the next attempt.
        let _ = fs::remove_file(path);
        Error::failure(cannot(cause))
    })
}

fn exists(path: &Path) -> Error {
    Error::bad_input(format!("{} already exists", path.display()))
        .help("`init` never overwrites; choose another name")
}
