//! A first scenario to edit: an example, or one made from a trace and a broker's configuration.
//!
//! Each source gives a part of a [`draft::Draft`], which is then written as commented TOML.

mod activemq;
mod draft;
mod example;
mod filters;
mod recorded;
mod sheet;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde::Serialize;

use self::activemq::Config;
use self::recorded::Recording;
use crate::Result;
use crate::scenario::ScenarioFile;

/// What a starter is made from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sources<'a> {
    /// An activemq.xml.
    pub config: Option<&'a Path>,
    pub trace: Option<&'a Path>,
    /// `KEY=VALUE` for the producer that replays the trace.
    pub trace_keys: &'a [String],
}

pub(crate) struct Starter {
    /// A scenario that loads.
    pub text: String,
    pub summary: Summary,
}

/// What became of the sources, a sentence an item.
#[derive(Default, Serialize)]
pub(crate) struct Summary {
    /// From the trace.
    pub inferred: Vec<String>,
    /// From the configuration.
    pub taken: Vec<String>,
    pub unused: Vec<String>,
}

impl Starter {
    /// The scenario to be saved at `path`, whose folder exists.
    pub fn new(path: &Path, sources: Sources) -> Result<Self> {
        let config = sources.config.map(Config::open).transpose()?;
        let scan = |trace| Recording::scan(trace, sources.trace_keys, path);
        let recording = sources.trace.map(scan).transpose()?;

        let mut draft = example::draft();
        let mut summary = Summary::default();
        if let Some(recording) = &recording {
            recording.fill(&mut draft);
            summary.inferred = recording.facts();
        }
        if let Some(config) = &config {
            filters::fill(&mut draft, &config.composites, recording.as_ref());
            config.fill(&mut draft);
            (summary.taken, summary.unused) = (config.taken(), config.unused.clone());
        }
        let text = draft.write(path);
        ScenarioFile::from_toml(&text, path)?.check()?;
        Ok(Self { text, summary })
    }
}
