//! What `inspect` found, as the terminal shows it.

mod json;
mod notes;
pub(super) mod progress;
mod words;

use std::path::PathBuf;

use serde::Serialize;

use self::words::Words;
use super::{Gap, Inspected, State};
use crate::format::{ABSENT, count, counted, millis, rate};
use crate::observe::{Extent, Observed};
use crate::render::answer::Answer;
use crate::render::document::{Block, Cell, Document, Notice, Table, Tone};
use crate::render::terminal;
use crate::text::shell_word;
use crate::vendor::Vendor;

/// Without `--all`, a section shows this many of the worst, so that the report fits a few screens.
const MAX_NOTICES: usize = 10;
const MAX_ROWS: usize = 30;
/// A gap whose selector is longer than this is shown by an example.
const MAX_GAP_SELECTOR_BYTES: usize = 200;

pub(super) struct Inspection<'a> {
    pub observed: &'a Observed,
    /// The destinations, the worst first.
    pub destinations: Vec<Inspected<'a>>,
    /// The line that saves a dump of this broker.
    pub curl: &'a str,
    /// The sources as they were given.
    pub sources: &'a [PathBuf],
    pub shows_all: bool,
}

impl Answer for Inspection<'_> {
    fn json(&self) -> impl Serialize {
        json::inspection(self)
    }

    fn text(&self) -> String {
        let (alarms, others) = self.destinations.split_at(self.alarms());
        let mut document = Document::new(self.title(), self.subtitle());
        document.section("Problems", self.notices(alarms));
        document.section("No alarm, but worth knowing", self.notices(others));
        document.section("Destinations", [Block::Table(self.table())]);
        document.section("Gaps in selectors, where no backlog shows them", self.gaps());
        document.section("Limits of this reading", [Block::List(self.notes())]);
        document.section("Next", self.next_steps(alarms.first()));
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        self.alarms() > 0
    }
}

impl Inspection<'_> {
    /// How many destinations raise an alarm. They are the first.
    fn alarms(&self) -> usize {
        self.destinations.partition_point(Inspected::raises_alarm)
    }

    fn notes(&self) -> Vec<String> {
        notes::limits_of_reading(self.observed, &self.destinations)
    }

    fn title(&self) -> String {
        let sample = &self.observed.after;
        let make =
            if sample.make == Vendor::Classic { "ActiveMQ Classic" } else { "ActiveMQ Artemis" };
        match &sample.broker.name {
            Some(name) => format!("{name} ({make})"),
            None => make.to_owned(),
        }
    }

    fn subtitle(&self) -> String {
        let has_one_sample = self.observed.before.is_none();
        let samples = match self.observed.seconds {
            _ if has_one_sample => "one sample",
            Some(seconds) => &format!("two samples, {} apart", millis(seconds * 1e3)),
            None => "two samples",
        };
        let undecided =
            self.destinations.iter().filter(|inspected| inspected.state().is_undecided()).count();
        let headline = match self.alarms() {
            0 if matches!(self.observed.after.extent, Extent::Lacks(_)) => {
                "These show no problem, but the dump is partial."
            }
            0 if undecided > 0 => {
                &format!("It takes another sample to judge {}.", count(undecided as f64))
            }
            0 if has_one_sample => "It shows no problem.",
            0 => "None has a problem.",
            1 => "1 has a problem.",
            alarms => &format!("{} have a problem.", count(alarms as f64)),
        };
        format!("{} in {samples}. {headline}", counted(self.destinations.len(), "destination"))
    }

    /// Cuts `items` down to `max` unless all are to be shown, and says how many that left out.
    fn shorten<T>(&self, items: &mut Vec<T>, max: usize) -> Option<String> {
        if self.shows_all || items.len() <= max {
            return None;
        }
        let left_out = items.split_off(max).len();
        Some(format!("And {} more, which --all shows.", count(left_out as f64)))
    }

    fn notices(&self, destinations: &[Inspected]) -> [Block; 2] {
        let mut remarkable: Vec<_> =
            destinations.iter().filter(|inspected| inspected.state() != State::Healthy).collect();
        let more = self.shorten(&mut remarkable, MAX_NOTICES);
        let mut notices = Vec::new();
        for inspected in remarkable {
            let all_words =
                inspected.findings.iter().filter_map(|it| Words::of(inspected, it, self.observed));
            for Words { title, evidence, remedies } in all_words {
                let subject = Some(inspected.flow.now.name.as_str().into());
                notices.push(Notice { subject, title, text: evidence.join(" "), remedies });
            }
        }
        [Block::Notices(notices), Block::Paragraph(more.unwrap_or_default())]
    }

    fn table(&self) -> Table {
        let mut table = Table::new("", ["kind", "depth", "in", "out", "consumers", "state"]);
        let mut shown: Vec<_> = self.destinations.iter().collect();
        table.footnotes.extend(self.shorten(&mut shown, MAX_ROWS));
        for inspected in shown {
            table.row(inspected.flow.now.name.as_str(), cells(inspected));
        }
        table
    }

    /// The gaps of the healthy destinations. Those of the others are in their notices.
    fn gaps(&self) -> [Block; 2] {
        let mut gaps = Vec::new();
        for inspected in &self.destinations {
            if inspected.state() == State::Healthy
                && let Gap::Proved { example, rest } = &inspected.coverage.gap
            {
                let unwanted = match rest {
                    Some(rest) if rest.len() <= MAX_GAP_SELECTOR_BYTES => format!("`{rest}`"),
                    _ => words::message(example),
                };
                gaps.push(format!(
                    "{}: no consumer would take {unwanted}.",
                    inspected.flow.now.name
                ));
            }
        }
        let more = self.shorten(&mut gaps, MAX_NOTICES);
        [Block::List(gaps), Block::Paragraph(more.unwrap_or_default())]
    }

    fn next_steps(&self, worst: Option<&Inspected>) -> Vec<Block> {
        let mut blocks = Vec::new();
        if let Some(worst) = worst.filter(|worst| !worst.flow.now.is_dead_letter) {
            let mut commands = "brokersim init stuck.toml".to_owned();
            for source in self.sources {
                commands += &format!(" --from {}", shell_word(&source.to_string_lossy()));
            }
            commands += &format!(" --destination={}", shell_word(&worst.flow.now.name));
            commands += "\nbrokersim run stuck.toml";
            blocks.push(Block::Paragraph("To try fixes on a simulation of it:".to_owned()));
            blocks.push(Block::Code(commands));
        }
        let how_to_save = "To save a dump on the broker's machine (take two, 10 s apart):";
        blocks.push(Block::Paragraph(how_to_save.to_owned()));
        blocks.push(Block::Code(self.curl.to_owned()));
        blocks
    }
}

/// The row of a destination in the table.
fn cells(inspected: &Inspected) -> [Cell; 6] {
    let flow = &inspected.flow;
    let mut connected = flow.now.consumer_count;
    for subscription in &flow.now.subscriptions {
        // Classic, which alone reports a prefetch, counts offline subscriptions as consumers.
        if subscription.instances == 0 && subscription.prefetch.is_some() {
            connected = connected.saturating_sub(1);
        }
    }
    let tone = if inspected.raises_alarm() { Tone::Bad } else { Tone::Plain };
    [
        flow.now.kind.noun().into(),
        count(flow.now.depth as f64).into(),
        flow.per_second(flow.arrived()).map_or(ABSENT.to_owned(), rate).into(),
        flow.per_second(flow.done()).map_or(ABSENT.to_owned(), rate).into(),
        count(connected as f64).into(),
        Cell::toned(words::label(inspected.state()), tone),
    ]
}
