//! A first scenario to edit: an example, or one made from a running broker, its configuration, a
//! trace or a metrics export.
//!
//! Each source gives a part of a [`draft::Draft`], which is then written as commented TOML.

pub(super) mod cli;
mod configured;
mod counted;
mod data_file;
mod draft;
mod example;
mod filters;
mod observed;
mod recorded;
#[cfg(test)]
mod round_trip;
mod sheet;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::Serialize;

use self::counted::Counted;
use self::data_file::DataFile;
use self::draft::Draft;
use self::recorded::Recording;
use self::sheet::Basis;
use super::inspect::{Inspected, inspect};
use crate::data::{Counts, CountsAre, CountsSource};
use crate::observe::{Observed, System};
use crate::scenario::{Kind, Scenario, ScenarioFile};
use crate::vendor::config::{Config, Focus};
use crate::{Error, Result};

/// What a starter is made from.
#[derive(Clone, Copy, Default)]
struct Sources<'a> {
    system: Option<&'a System>,
    /// The destination to take from the broker, the configuration and the export.
    destination: Option<&'a str>,
    heap_bytes: Option<u64>,
    trace: Option<&'a Path>,
    counts: Option<&'a Path>,
    counts_are: Option<CountsAre>,
    /// `KEY=VALUE` for the producer that reads the trace or the counts.
    trace_keys: &'a [String],
}

struct Starter {
    /// A scenario that loads.
    text: String,
    summary: Summary,
}

/// What became of the sources, a sentence an item.
#[derive(Default, Serialize)]
struct Summary {
    /// The destination of a running broker that the scenario is about.
    destination: Option<String>,
    warnings: Vec<String>,
    inferred: Vec<String>,
    /// Figures that were read as they stand.
    taken: Vec<String>,
    guessed: Vec<String>,
    unused: Vec<String>,
}

/// Where the starter's messages come from.
enum Traffic {
    /// The running broker's samples give them, or else the example does.
    NoFile,
    Recorded(Recording),
    Counted(Counted),
}

/// A running broker, and the destination of it that the starter is about.
struct Running<'a> {
    observed: &'a Observed,
    inspected: Inspected<'a>,
}

impl Sources<'_> {
    /// Names the sources in an error about the starter, which is never written and so cannot be mended.
    fn blame(self, error: Error) -> Error {
        let mut names = Vec::new();
        if let Some(system) = self.system {
            names.extend(system.config.iter().map(|config| config.path.display().to_string()));
            names.extend(system.observed.iter().map(|observed| observed.after.origin.clone()));
        }
        names.extend(self.trace.or(self.counts).map(|path| path.display().to_string()));
        error.context(format!("the scenario made from {}", names.join(" and ")))
    }
}

impl Starter {
    /// The scenario to be saved at `path`, whose folder exists.
    fn new(path: &Path, sources: Sources) -> Result<Self> {
        let running = Running::of(sources)?;
        let destination = match &running {
            Some(Running { inspected, .. }) => {
                Some((inspected.flow.now.kind, &*inspected.flow.now.name))
            }
            None => sources.destination.map(|name| (Kind::Queue, name)),
        };
        let config = read_config(sources, Focus { destination, heap_bytes: sources.heap_bytes })?;
        let traffic = Traffic::read(sources, destination.map(|(_, name)| name), path)?;

        let mut draft = draft(&traffic, config.as_ref(), running.as_ref())?;
        draft.add_endnote("Left open:", &draft.left_open.clone());
        let text = draft.write(path);
        let loaded = ScenarioFile::from_toml(&text, path).and_then(|file| file.check());
        let scenario = loaded.map_err(|error| sources.blame(error))?;

        let mut summary = Summary {
            destination: running.map(|running| running.inspected.flow.now.name.clone()),
            inferred: traffic.facts(&draft, &scenario),
            taken: draft.marked(Basis::Read),
            guessed: draft.marked(Basis::Guessed),
            ..Summary::default()
        };
        summary.inferred.extend(draft.marked(Basis::Inferred));
        if let Some(config) = config {
            summary.taken.extend(configured::destinations(&config));
            summary.warnings = config.warnings;
            summary.unused = config.unused;
        }
        summary.warnings.extend(draft.left_open);
        Ok(Self { text, summary })
    }
}

/// The example, with each source's parts in place of its own. A later source overrules an earlier.
fn draft(traffic: &Traffic, config: Option<&Config>, running: Option<&Running>) -> Result<Draft> {
    let mut draft = example::draft();
    let mut recording = None;
    if let Traffic::Recorded(recorded) = traffic {
        recorded.fill(&mut draft);
        recording = Some(recorded);
    }
    if let Some(config) = config
        && running.is_none()
    {
        filters::fill(&mut draft, config, recording);
    }
    if let Traffic::Counted(counted) = traffic {
        counted.fill(&mut draft);
    }
    if let Some(config) = config {
        configured::fill(&mut draft, config);
    }
    if let Some(Running { observed, inspected }) = running {
        if let Some(config) = config
            && config.make != observed.after.make
        {
            return Err(Error::bad_input(format!(
                "of {} and {}, one is Classic's and the other Artemis's",
                config.file_name, observed.after.origin
            )));
        }
        observed::fill(&mut draft, inspected, observed, traffic)?;
    }
    if let Some(config) = config {
        configured::fill_clients(&mut draft, config);
    }
    Ok(draft)
}

fn read_config(sources: Sources, focus: Focus) -> Result<Option<Config>> {
    match sources.system {
        Some(System { config: Some(file), .. }) => Ok(Some(file.read(focus)?)),
        _ => Ok(None),
    }
}

impl<'a> Running<'a> {
    /// Takes the destination that was asked for, or else the worst.
    fn of(sources: Sources<'a>) -> Result<Option<Self>> {
        let Some(System { observed: Some(observed), .. }) = sources.system else { return Ok(None) };
        match inspect(observed, sources.destination)?.into_iter().next() {
            Some(inspected) => Ok(Some(Self { observed, inspected })),
            None => Err(Error::bad_input(format!("{} has no destination", observed.after.origin))),
        }
    }
}

impl Traffic {
    /// What is given as a trace may turn out to be counts.
    fn read(sources: Sources, series: Option<&str>, scenario: &Path) -> Result<Self> {
        let Some(path) = sources.counts.or(sources.trace) else { return Ok(Self::NoFile) };
        let file = DataFile::new(path, sources.trace_keys)?;
        let is_said_to_be_counts = sources.counts.is_some() || sources.counts_are.is_some();
        if !is_said_to_be_counts && (file.has_properties() || !Counts::recognises(&file.source)) {
            return Ok(Self::Recorded(Recording::scan(file, scenario)?));
        }
        let source = CountsSource {
            path: path.to_owned(),
            format: file.source.format,
            counts_are: sources.counts_are,
            series: series.map(str::to_owned),
        };
        match Counted::read(&source, file.keys, scenario) {
            Ok(counted) => Ok(Self::Counted(counted)),
            Err(error) if is_said_to_be_counts => Err(error),
            Err(error) => Err(not_a_trace(error, path)),
        }
    }

    fn facts(&self, draft: &Draft, scenario: &Scenario) -> Vec<String> {
        match self {
            Self::NoFile => Vec::new(),
            Self::Counted(counted) => counted.facts(),
            Self::Recorded(recording) => {
                let mut facts = recording.facts(&selected_properties(scenario));
                facts.push(recording.disclosure(draft));
                facts
            }
        }
    }
}

/// Explains why a file that was given as a trace has failed as counts.
fn not_a_trace(error: Error, path: &Path) -> Error {
    let error = error.context("a metrics export is not a trace of messages");
    if Counts::is_json(path) {
        return error;
    }
    error.help(
        "if each row is one message after all, give a column's type: --trace-key types.NAME=number",
    )
}

/// The properties that the scenario's selectors read.
fn selected_properties(scenario: &Scenario) -> Vec<&str> {
    let mut names = Vec::new();
    for design in &scenario.designs {
        for group in design.consumers.iter().flat_map(|consumer| &consumer.groups) {
            if let Some(selector) = &group.selector {
                names.extend(selector.identifiers());
            }
        }
    }
    names
}
