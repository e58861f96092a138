//! `brokersim inspect`: says what is stuck on a running broker, and why.

use std::path::PathBuf;

use super::report::Inspection;
use super::watch::Watch;
use super::{inspect, settle};
use crate::cli::args::Printing;
use crate::cli::sources::Reading;
use crate::cli::{Status, output};
use crate::observe::{Observed, System, is_address};
use crate::render::answer::Answer;
use crate::{Error, Result};

/// A browse costs the broker memory and time, so only the worst queues get one.
const MAX_BROWSED: usize = 10;

const EXAMPLES: &str = r#"Examples:
  brokersim inspect http://localhost:8161/api/jolokia --user admin    # Classic
  brokersim inspect https://mq2:8443/console/jolokia --user admin     # Artemis
  brokersim inspect before.json after.json

To save a dump on the broker's machine (take two, 10 s apart):
  curl -sS -u USER -H 'Origin: http://localhost' -o before.json \
    -d '{"type":"read","mbean":"org.apache.activemq*:*"}' \
    -H 'Content-Type: application/json' http://localhost:8161/api/jolokia/"#;

/// Say what is stuck on a running broker, and why; it only reads
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The broker's Jolokia address, or dumps in order of time: Jolokia's replies, metrics for
    /// Prometheus, or the output of `artemis queue stat` or of `activemq query`, `dstat` and `browse`
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,

    /// Look at this destination alone
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,

    /// Show every destination, and not only the worst
    #[arg(long)]
    all: bool,

    /// After the report, go on sampling and print what changes, until Ctrl-C
    #[arg(long)]
    watch: bool,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let only = arguments.destination.as_deref();
    if arguments.watch && !arguments.sources.iter().any(|source| is_address(source)) {
        return Err(Error::bad_input("--watch needs the broker's address"));
    }
    let mut system = arguments.reading.read(&arguments.sources, arguments.printing.quiet)?;
    refuse_configuration(&system)?;
    settle(&mut system, only, arguments.reading.patience, |text| arguments.printing.tell(text))?;
    if arguments.reading.browse {
        let queues = queues_to_browse(system.observed()?, only)?;
        system.browse(&queues)?;
    }
    let curl = system.curl_line();
    let report = inspection(arguments, system.observed()?, &curl)?;
    if !arguments.watch {
        return arguments.printing.print(&report);
    }

    let is_json = arguments.printing.json;
    let first =
        if is_json { json_line(&report) } else { report.text() + "\nWatching, until Ctrl-C." };
    output::line(first)?;
    let show = |observed: &Observed, changes: Vec<String>| {
        if is_json {
            return output::line(json_line(&inspection(arguments, observed, &curl)?));
        }
        changes.iter().try_for_each(output::line)
    };
    let interval = system.interval().expect("the broker's address was given");
    let watch = Watch::after(&report.destinations);
    match watch.go_on(&mut system, only, interval, show, output::tell)? {}
}

fn inspection<'a>(
    arguments: &'a Arguments,
    observed: &'a Observed,
    curl: &'a str,
) -> Result<Inspection<'a>> {
    Ok(Inspection {
        observed,
        destinations: inspect(observed, arguments.destination.as_deref())?,
        curl,
        sources: &arguments.sources,
        shows_all: arguments.all,
    })
}

fn json_line(inspection: &Inspection<'_>) -> String {
    serde_json::to_string(&inspection.json()).expect("its keys are all text")
}

fn queues_to_browse(observed: &Observed, only: Option<&str>) -> Result<Vec<String>> {
    let mut queues = Vec::new();
    for inspected in inspect(observed, only)? {
        if inspected.wants_browse() && queues.len() < MAX_BROWSED {
            queues.push(inspected.flow.now.name.clone());
        }
    }
    Ok(queues)
}

fn refuse_configuration(system: &System) -> Result<()> {
    if let Some(config) = &system.config {
        let cause =
            format!("{} is XML, which says nothing of what is running", config.path.display());
        return Err(Error::bad_input(cause)
            .help("a broker's configuration goes to `brokersim init --from`"));
    }
    Ok(())
}
