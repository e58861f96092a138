//! `brokersim advise`: searches for the cheapest design that meets the objectives.

use std::path::PathBuf;

use super::args::{Changes, Jobs, Printing, Saving};
use super::{Status, output, progress};
use crate::report::advice::{self, Advice, Output};
use crate::report::terminal;
use crate::study::{self, Progress};
use crate::{Error, Result};

const EXAMPLES: &str = "\
The search starts from the scenario's first design, or from the one that --design names.

Examples:
  brokersim advise scenarios/orders.toml
  brokersim advise scenarios/orders.toml --set producer.shop.rate=800/s --out advice";

/// Search for the cheapest design that meets the objectives, and find its headroom
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The scenario
    file: PathBuf,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    saving: Saving,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let start = match &arguments.changes.designs[..] {
        [] => None,
        [name] => Some(name.as_str()),
        _ => {
            return Err(Error::bad_input("`advise` starts from one design")
                .help("give --design once, or not at all"));
        }
    };
    let file = arguments.changes.open(&arguments.file)?;
    let Saving { out, png } = &arguments.saving;
    let folder = out.as_ref().map(|path| Output::open(path, *png)).transpose()?;
    let progress = Progress::default();
    let findings = progress::while_showing(&progress, arguments.printing.quiet, || {
        arguments.jobs.install(|| study::advise::advise(&file, start, &progress))
    })?;
    let advice = Advice::new(findings);
    if arguments.printing.json {
        output::json(&advice)?;
    } else {
        output::write(|out| out.write_all(terminal::render(&advice::brief(&advice)).as_bytes()))?;
    }
    if let (Some(folder), Some(path)) = (folder, out) {
        arguments.printing.saved(path, folder.write(&advice)?);
    }
    Ok(if advice.recommended.is_some() { Status::Done } else { Status::Unmet })
}
