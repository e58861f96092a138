//! Outside files and brokers as one typed picture of a [`System`], from which `init` and `inspect`
//! both work.
//!
//! A configuration is kept as a [`ConfigFile`], which `vendor` reads. What a running broker says of
//! itself (`jolokia`, `console`, `queue_stat`, `prometheus`) becomes a `Sample` for each moment, and two of those an [`Observed`].

mod beans;
mod console;
mod jolokia;
mod observed;
mod prometheus;
mod queue_stat;
mod sample;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::jolokia::Agent;
pub(crate) use self::jolokia::{Access, USUAL_INTERVAL};
use self::observed::Dumps;
pub(crate) use self::observed::Observed;
pub(crate) use self::sample::{
    Acknowledging, BrokerLimit, Browsed, Destination, DestinationKey, Extent, Form,
    ORIGINAL_DESTINATION, Properties, Sample, Subscription,
};
use crate::data::{MAX_FILE_BYTES, decode_file, read_bytes};
use crate::text::{shorten_by, visible};
use crate::vendor::config::ConfigFile;
use crate::vendor::declared_encoding;
use crate::{Error, Result, format};

#[derive(Default)]
pub(crate) struct System {
    pub config: Option<ConfigFile>,
    pub observed: Option<Observed>,
    agent: Option<Agent>,
}

impl System {
    /// Each source is a Jolokia address or a file, whose content tells what it is.
    pub fn read(sources: &[PathBuf], access: &Access) -> Result<Self> {
        let mut system = Self::default();
        let mut dumps = Dumps::default();
        for source in sources {
            if !is_address(source) {
                system.read_file(source, access, &mut dumps)?;
            } else if system.agent.is_some() {
                return Err(Error::bad_input("only one broker is read at a time"));
            } else {
                system.agent = Some(Agent::new(&source.to_string_lossy(), access)?);
            }
        }
        if let Some(agent) = &system.agent {
            dumps.samples.extend(agent.sample_twice()?);
        }
        system.observed = dumps.compare(access.interval)?;
        Ok(system)
    }

    fn read_file(&mut self, path: &Path, access: &Access, dumps: &mut Dumps) -> Result<()> {
        let bytes = read_bytes(path, access.max_bytes, "--max-reply allows a larger dump")?;
        let text = decode_file(path, &bytes, declared_encoding(&bytes))?;
        let origin = path.display().to_string();
        if !text.trim_start().starts_with('<') || jolokia::is_web_page(&text) {
            return dumps.read(&text, &origin);
        }
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let limit = format::bytes(MAX_FILE_BYTES as f64);
            return Err(Error::bad_input(format!("{origin} is over the limit of {limit}")));
        }
        if let Some(first) = &self.config {
            return Err(Error::bad_input(format!(
                "{} and {origin} are both configurations, and a broker has one",
                first.path.display()
            )));
        }
        self.config = Some(ConfigFile { path: path.to_owned(), text });
        Ok(())
    }

    pub fn observed(&self) -> Result<&Observed> {
        self.observed.as_ref().ok_or_else(|| Error::bad_input("there is no sample of a broker"))
    }

    /// A command that saves a dump of this broker.
    pub fn curl_line(&self) -> String {
        let agent = self.agent.as_ref();
        let sample = self.observed.as_ref().map(|observed| &observed.after);
        jolokia::curl_line(agent.map(Agent::url), agent.map(Agent::origin), sample)
    }

    /// The time between two samples, if the broker is at hand.
    pub fn interval(&self) -> Option<Duration> {
        self.agent.as_ref().map(Agent::interval)
    }

    fn broker(&mut self, flag: &str) -> Result<(&Agent, &mut Observed)> {
        let both = self.agent.as_ref().zip(self.observed.as_mut());
        both.ok_or_else(|| Error::bad_input(format!("{flag} needs the broker's address")))
    }

    /// Reads these destinations again, to compare them with the first sample over a longer time.
    pub fn read_again(&mut self, destinations: &[DestinationKey]) -> Result<()> {
        let (agent, observed) = self.broker("--patience")?;
        observed.extend(agent.sample()?, destinations)
    }

    /// Takes the next sample. Each destination is compared with the last, unless it is to be
    /// compared `for_longer`.
    pub fn read_next(&mut self, for_longer: &[DestinationKey]) -> Result<()> {
        let (agent, observed) = self.broker("--watch")?;
        observed.advance(agent.sample()?, for_longer)
    }

    /// Asks the broker for the first messages of these queues. On Classic that pages them in.
    pub fn browse(&mut self, queues: &[String]) -> Result<()> {
        let (agent, observed) = self
            .broker("--browse")
            .map_err(|error| error.help("give a saved browse as one more source"))?;
        for name in queues {
            if let Some(queue) = observed.after.queue(name) {
                observed.browsed.extend(agent.browse(&queue.mbean)?);
            }
        }
        Ok(())
    }
}

pub(crate) fn is_address(source: &Path) -> bool {
    source.to_str().is_some_and(|text| text.contains("://"))
}

/// A broker's own words, cut to `max_characters` and fit to print.
fn excerpt(text: &str, max_characters: u16) -> String {
    visible(&shorten_by(text, max_characters.into(), |_| 1.0))
}
