//! The command line of `brokersim run`: its flags, and what it prints.

use std::path::{Path, PathBuf};

use super::report::{Gate, Report};
use super::{Observer, Request, Stage};
use crate::analysis::Progress;
use crate::analysis::compare::baseline::{Baseline, NOTABLE_CHANGE};
use crate::analysis::fixes::TryFixes;
use crate::cli::Status;
use crate::cli::args::{Changes, Detail, Printing};
use crate::cli::delivery::Delivery;
use crate::cli::progress::{self, Bar};
use crate::scenario::Scenario;
use crate::{Error, Result};

const EXAMPLES: &str = "Examples:
  brokersim run scenarios/orders.toml
  brokersim run scenarios/orders.toml --out report
  brokersim run scenarios/orders.toml --set producer.shop.rate=800/s --json
  brokersim run scenarios/orders.toml --baseline report/result.json --max-worse 10%";

/// Simulate every design of a scenario, and compare them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    #[command(flatten)]
    changes: Changes,

    /// Whether to simulate the fixes for each diagnosis
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    try_fixes: TryFixes,

    /// Compare each design with that of its name in this earlier output of `run --json`
    #[arg(long, value_name = "RESULT.json")]
    baseline: Option<PathBuf>,

    /// Exit with 1 if a design is worse than the baseline by more than this, such as 10%, beyond chance
    #[arg(long, value_name = "PERCENT", requires = "baseline", value_parser = percentage)]
    max_worse: Option<f64>,

    #[command(flatten)]
    detail: Detail,

    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { changes, delivery, .. } = arguments;
    let Delivery { jobs, printing, .. } = delivery;
    let (file, scenario) = changes.load(&arguments.file, printing)?;
    let baseline =
        arguments.baseline.as_deref().map(|path| baseline_for(&scenario, path)).transpose()?;
    let folder = delivery.open::<Report>(&file)?;
    let request = Request {
        file: &file,
        scenario: &scenario,
        // What the checks find is shown only as warnings, and in the folder's report.
        checks: !printing.quiet || folder.is_some(),
        try_fixes: arguments.try_fixes,
    };
    let mut terminal = Terminal { printing, progress: Progress::default(), bar: None };
    let mut report = jobs.install(|| super::run(request, &mut terminal))?;
    report.baseline = baseline.map(|baseline| Gate {
        comparison: baseline.compare(
            &report.result,
            scenario.is_random,
            arguments.max_worse.unwrap_or(NOTABLE_CHANGE),
        ),
        is_enforced: arguments.max_worse.is_some(),
    });
    let screen =
        arguments.detail.screen(|| report.screen(&changes.command_line(&arguments.file, None)));
    delivery.deliver(&report, screen, folder, progress::interruption(&terminal.progress))
}

/// A gate that compared nothing would let every change pass.
fn baseline_for(scenario: &Scenario, path: &Path) -> Result<Baseline> {
    let baseline = Baseline::read(path)?;
    if !baseline.names().any(|name| scenario.designs.iter().any(|design| design.name == name)) {
        let error = Error::bad_input("it has none of the designs that are run");
        return Err(error.context(path.display()).help("designs are compared by name"));
    }
    Ok(baseline)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim().strip_suffix('%').map(|number| number.trim().parse()) {
        Some(Ok(percent @ 0.0..=1e6)) => Ok(percent / 100.0),
        _ => Err("write a percentage with its sign, such as 10%"),
    }
}

/// Shows a run's progress and warnings on standard error.
struct Terminal<'a> {
    printing: &'a Printing,
    /// The progress of the latest stage.
    progress: Progress,
    bar: Option<Bar>,
}

impl Observer for Terminal<'_> {
    fn begin(&mut self, stage: Stage) -> Result<Progress> {
        self.progress = match stage {
            // There is nothing to keep yet, so Ctrl-C may end the process.
            Stage::ChoosingLength => Progress::default(),
            Stage::Simulating => progress::interruptible()?,
        };
        self.bar = Bar::show(&self.progress, self.printing.quiet);
        Ok(self.progress.clone())
    }

    fn end(&mut self, _: Stage) {
        self.bar = None;
    }

    fn warn(&mut self, warnings: Vec<String>) {
        self.printing.warn(warnings);
    }
}
