//! The keys of a producer that plays a metrics export.

use std::path::PathBuf;

use super::trace::{self, TraceFormat};
use crate::scenario::declare::{table, words};
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{Text, Word};
use crate::scenario::shape::Worded;

table! {
    /// A metrics export, and the keys that say how to read it.
    #[derive(Clone, Debug)]
    pub(crate) struct CountsSource {
        /// Already joined to the scenario's folder.
        pub path: PathBuf,
        pub format: TraceFormat = trace::format(producer)?,
    }

    pub(super) fn read(producer: Fields, path: PathBuf);

    /// The keys that apply only with `counts`.
    pub(in crate::scenario) static COUNTS = {
        /// What the values of `counts` are. Default: what the file says.
        counts_are: Word(CountsAre::WORDS) => Option<CountsAre> = optional(Field::word);
        /// Which series of `counts` to play, by its heading or a label. Default: the only one.
        series: Text => Option<String> = optional(|it| it.text().map(str::to_owned));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum CountsAre {
    /// Messages in each period
    Counts,
    /// Messages a second
    Rates,
    /// Messages so far
    Counter,
}

words!(CountsAre { "counts" => Counts, "rates" => Rates, "counter" => Counter });
