//! `brokersim run`: simulates every design and compares them.

use std::path::PathBuf;

use super::args::{Changes, Jobs, Printing, Saving};
use super::{Status, output, progress};
use crate::report::findings;
use crate::report::run::{Output, Run};
use crate::study::fixes::{TryFixes, try_fixes};
use crate::study::{self, Progress};
use crate::workload::TraceCache;
use crate::{Result, report};

const EXAMPLES: &str = "Examples:
  brokersim run scenarios/orders.toml
  brokersim run scenarios/orders.toml --out report
  brokersim run scenarios/orders.toml --set producer.shop.rate=800/s --json";

/// Simulate every design of a scenario, and compare them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The scenario
    file: PathBuf,

    #[command(flatten)]
    changes: Changes,

    /// Whether to simulate the fixes for each diagnosis
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    try_fixes: TryFixes,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    saving: Saving,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let in_file = |error: crate::Error| error.context(arguments.file.display());
    let file = arguments.changes.open(&arguments.file)?;
    let scenario = arguments.changes.check(&file, &arguments.file)?;
    let Saving { out, png } = &arguments.saving;
    let folder = out.as_ref().map(|path| Output::open(path, &scenario, *png)).transpose()?;
    let traces = TraceCache::default();
    let (quiet, tries) = (arguments.printing.quiet, Progress::default());
    let scenario = progress::while_showing(&tries, quiet, || {
        arguments.jobs.install(|| study::with_length(&scenario, &traces, &tries).map_err(in_file))
    })?;
    let plans = study::plan_designs(&scenario, &traces).map_err(in_file)?;
    let designs: Vec<_> = scenario.designs.iter().map(|design| design.name.as_str()).collect();
    let found = match quiet && folder.is_none() {
        true => Vec::new(),
        false => arguments
            .jobs
            .install(|| study::check::check_planned(&scenario, &plans).map_err(in_file))?,
    };
    for warning in findings::warnings(&found, &designs).iter().filter(|_| !quiet) {
        output::tell(format_args!("warning: {warning}"));
    }
    let progress = Progress::default();
    progress.expect(scenario.simulations());
    let run = progress::while_showing(&progress, quiet, || {
        arguments.jobs.install(|| {
            let mut run = study::run_planned(&scenario, &plans, &progress).map_err(in_file)?;
            try_fixes((&file, &scenario), &mut run, arguments.try_fixes, &traces, &progress)?;
            Ok(run)
        })
    })?;
    let result = report::wording::run(run);
    if arguments.printing.json {
        output::json(&result)?;
    } else {
        output::write(|out| out.write_all(report::terminal::comparison(&result).as_bytes()))?;
    }
    if let (Some(folder), Some(path)) = (folder, out) {
        let destinations = plans.iter().map(|plan| &plan.topology.destinations[..]).collect();
        let findings = &findings::notices(&found, &designs);
        let run = Run { scenario: &scenario, result: &result, destinations, findings };
        let warning = folder.write(&run)?;
        arguments.printing.saved(path, warning);
    }
    Ok(if result.any_meets_objectives() { Status::Done } else { Status::Unmet })
}
