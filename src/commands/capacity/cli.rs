//! `brokersim capacity`: how much traffic each design sustains.

use std::path::PathBuf;

use super::report::Report;
use crate::Result;
use crate::cli::args::{Changes, Detail, multiple};
use crate::cli::delivery::Delivery;
use crate::cli::{Status, progress};

const EXAMPLES: &str = "Examples:
  brokersim capacity scenarios/orders.toml
  brokersim capacity scenarios/orders.toml --design queue-per-consumer --at-least 1.2";

/// Find how much traffic each design sustains, what breaks first, and the fewest instances
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    /// Exit with 1 unless a design sustains this multiple of the scenario's traffic
    #[arg(long, value_name = "TIMES", value_parser = multiple)]
    at_least: Option<f64>,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    detail: Detail,

    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { file: path, at_least, changes, detail, delivery } = arguments;
    let (file, scenario) = changes.load(path, &delivery.printing)?;
    let folder = delivery.open::<Report>(&file)?;
    let progress = progress::interruptible()?;
    let start = at_least.unwrap_or(1.0);
    let findings = delivery
        .work(&progress, || super::capacity(&file, &scenario, start, &progress))
        .map_err(|error| error.context(path.display()))?;
    let report = Report::new(&scenario, &findings, *at_least);
    let screen = detail.screen(|| report.screen(&changes.command_line(path, None)));
    delivery.deliver(&report, screen, folder, progress::interruption(&progress))
}
