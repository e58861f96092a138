//! `brokersim advise`: searches for the cheapest design that meets the objectives.

use std::path::PathBuf;

use super::{Advice, Aim};
use crate::cli::args::{Changes, Detail, multiple};
use crate::cli::delivery::Delivery;
use crate::cli::{Status, progress};
use crate::{Error, Result};

const EXAMPLES: &str = "\
The search starts from the scenario's first design, or from the one that --design names.

Examples:
  brokersim advise scenarios/orders.toml
  brokersim advise scenarios/orders.toml --headroom 2 --out advice";

/// Search for the cheapest design that has headroom, and survives each consumer's failures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    /// The multiple of the scenario's traffic that the design has to sustain
    #[arg(long, value_name = "TIMES", default_value_t = Aim::USUAL_HEADROOM, value_parser = multiple)]
    headroom: f64,

    /// Ask for no headroom, and try no failures
    #[arg(long, conflicts_with = "headroom")]
    cheapest: bool,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    detail: Detail,

    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let start = match &arguments.changes.designs[..] {
        [] => None,
        [name] => Some(name.as_str()),
        _ => {
            return Err(Error::bad_input("`advise` starts from one design")
                .help("give --design once, or not at all"));
        }
    };
    let delivery = &arguments.delivery;
    let aim = if arguments.cheapest {
        Aim::CHEAPEST
    } else {
        Aim { headroom: arguments.headroom, isolation: true }
    };
    let (file, _) = arguments.changes.load(&arguments.file, &delivery.printing)?;
    let folder = delivery.open::<Advice>(&file)?;
    let progress = progress::interruptible()?;
    let advice = match delivery.work(&progress, || super::advise(&file, start, aim, &progress)) {
        Err(_) if progress.is_cancelled() => {
            return Err(Error::failure("interrupted before any design was found to work"));
        }
        outcome => outcome?,
    };
    let cut_short = if advice.is_interrupted {
        Some(Error::failure("interrupted: this is the best so far"))
    } else {
        progress::interruption(&progress)
    };
    // The files of an interrupted search may go to a folder of their own.
    let out = if cut_short.is_some() { None } else { delivery.out.as_deref() };
    let again = arguments.changes.command_line(&arguments.file, out);
    let screen = arguments.detail.screen(|| advice.screen(&again, start));
    delivery.deliver(&advice, screen, folder, cut_short)
}
