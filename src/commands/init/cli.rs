//! `brokersim init`: writes a scenario to start from.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Sources, Starter, Summary};
use crate::cli::Status;
use crate::cli::args::Printing;
use crate::cli::broker::size;
use crate::cli::sources::Reading;
use crate::commands::inspect::{inspect, settle};
use crate::data::CountsAre;
use crate::render::answer::Answer;
use crate::render::document::{Block, Document};
use crate::render::terminal;
use crate::text::shell_word;
use crate::{Error, Result};

/// The most items in a printed list, which is about a screenful.
const MAX_LISTED: usize = 40;

const EXAMPLES: &str = "Examples:
  brokersim init shop.toml
  brokersim init shop.toml --from conf/activemq.xml --trace monday.csv
  brokersim init stuck.toml --from http://mq1:8161/api/jolokia --destination orders --browse
  brokersim init day.toml --from before.json --from after.json --counts enqueued.json";

/// Write a commented scenario to start from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("traffic"))]
pub(crate) struct Arguments {
    /// The scenario to write; it must not exist yet
    file: PathBuf,

    /// Start from activemq.xml or broker.xml, from a broker's Jolokia address, or from dumps of it as
    /// `inspect` takes them; may be repeated
    #[arg(long, value_name = "SOURCE")]
    from: Vec<PathBuf>,

    /// The destination to take from the broker, its configuration and the counts [default: of a
    /// running broker, the worst]
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,

    /// The broker's -Xmx, where its configuration gives memory as a share of the heap
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "from")]
    heap: Option<u64>,

    /// Take the traffic from a trace, and propose consumers and designs for its columns
    #[arg(long, value_name = "FILE.CSV", group = "traffic")]
    trace: Option<PathBuf>,

    /// Take the rate from a metrics export: CloudWatch's JSON, a Prometheus range query or Grafana's CSV
    #[arg(long, value_name = "FILE", group = "traffic")]
    counts: Option<PathBuf>,

    /// What the export's values are, where it does not say
    #[arg(long, value_name = "WHAT", requires = "traffic")]
    counts_are: Option<CountsAre>,

    /// Settle how to read the trace, such as `types.zip=string` or `date_order=day-first`; may be repeated
    #[arg(long = "trace-key", value_name = "KEY=VALUE", requires = "traffic")]
    trace_keys: Vec<String>,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let path = &arguments.file;
    // Creating the file refuses this too, but only after a long trace has been read.
    if path.symlink_metadata().is_ok() {
        return Err(exists(path));
    }
    let destination = arguments.destination.as_deref();
    let mut system = arguments.reading.read(&arguments.from, arguments.printing.quiet)?;
    let mut chosen = None;
    settle(&mut system, destination, arguments.reading.patience, |text| {
        arguments.printing.tell(text)
    })?;
    if arguments.reading.browse {
        if let Some(observed) = &system.observed
            && let Some(worst) = inspect(observed, destination)?.first()
        {
            chosen = Some(worst.flow.now.name.clone());
        }
        system.browse(chosen.as_slice())?;
    }
    let sources = Sources {
        system: Some(&system),
        destination: chosen.as_deref().or(destination),
        heap_bytes: arguments.heap,
        counts: arguments.counts.as_deref(),
        counts_are: arguments.counts_are,
        trace: arguments.trace.as_deref(),
        trace_keys: &arguments.trace_keys,
    };
    let Starter { text, summary } = Starter::new(path, sources)?;
    create(path, &text)?;

    if arguments.printing.quiet && !arguments.printing.json {
        return Ok(Status::Done);
    }
    arguments.printing.print(&Report { summary, path, has_broker: !arguments.from.is_empty() })
}

/// What `init` says once it has written the scenario.
struct Report<'a> {
    summary: Summary,
    path: &'a Path,
    /// A broker or its configuration was among the sources.
    has_broker: bool,
}

impl Answer for Report<'_> {
    fn json(&self) -> impl Serialize {
        &self.summary
    }

    fn text(&self) -> String {
        let summary = &self.summary;
        let file = self.path.display().to_string();
        let mut document = Document::new(
            match &summary.destination {
                Some(name) => format!("Wrote {file}, for `{name}`"),
                None => format!("Wrote {file}"),
            },
            format!("It runs as it is: brokersim run {}", shell_word(&file)),
        );
        let taken = if self.has_broker && summary.taken.is_empty() {
            Block::Paragraph("Nothing, so the broker has its defaults.".to_owned())
        } else {
            short_list(&summary.taken)
        };
        document.section("Left open", [short_list(&summary.warnings)]);
        document.section("Read", [taken]);
        document.section("Inferred", [short_list(&summary.inferred)]);
        document.section("Guessed", [short_list(&summary.guessed)]);
        document.section("Not used", [short_list(&summary.unused)]);
        terminal::render(&document)
    }
}

fn short_list(items: &[String]) -> Block {
    let mut items = items.to_vec();
    if items.len() > MAX_LISTED {
        let more = items.split_off(MAX_LISTED - 1).len();
        items.push(format!("and {more} more, which are in the file"));
    }
    Block::List(items)
}

fn create(path: &Path, text: &str) -> Result<()> {
    let mut file = File::create_new(path).map_err(|cause| cannot_write(path, &cause))?;
    if let Err(cause) = file.write_all(text.as_bytes()) {
        // Half a scenario would stand in the way of the next attempt.
        let _ = fs::remove_file(path);
        return Err(cannot_write(path, &cause));
    }
    Ok(())
}

fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    let message = format!("cannot write {}: {cause}", path.display());
    match cause.kind() {
        ErrorKind::AlreadyExists => exists(path),
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            Error::bad_input(message).help("make its folder first")
        }
        _ => Error::failure(message),
    }
}

fn exists(path: &Path) -> Error {
    Error::bad_input(format!("{} already exists", path.display()))
        .help("`init` never overwrites; choose another name")
}
