//! `brokersim stress`: who suffers from each consumer's and producer's troubles.

use std::path::PathBuf;

use super::report::Report;
use crate::Result;
use crate::cli::args::{Changes, Detail};
use crate::cli::delivery::Delivery;
use crate::cli::{Status, progress};

const EXAMPLES: &str = "Examples:
  brokersim stress scenarios/orders.toml
  brokersim stress scenarios/orders.toml --set stress.length=5s --out stress";

/// Make each consumer fail and each producer burst in turn, and show who else suffers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    detail: Detail,

    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { file: path, changes, detail, delivery } = arguments;
    let (file, scenario) = changes.load(path, &delivery.printing)?;
    let folder = delivery.open::<Report>(&file)?;
    let progress = progress::interruptible()?;
    let findings = delivery
        .work(&progress, || super::stress(&file, &scenario, &progress))
        .map_err(|error| error.context(path.display()))?;
    let again = changes.command_line(path, None);
    let command = again.of("run");
    let report = Report::new(&scenario, &findings, &command);
    let screen = detail.screen(|| report.screen(&again));
    delivery.deliver(&report, screen, folder, progress::interruption(&progress))
}
