//! The report of a sweep: what the terminal, the page and the summary say, and in which order.

mod curves;
mod data;
mod dimension;
mod maps;
mod measure;
mod series;
mod tables;
#[cfg(test)]
mod tests;
mod view;
mod words;

use self::curves::Across;
use self::measure::Measure;
pub(super) use self::view::View;
use super::result::SweepResult;
use super::warnings;
use crate::commands::run::report::assumptions;
use crate::format;
use crate::render::answer::{Answer, Saveable};
use crate::render::document::{Block, Document, Notice};
use crate::render::screen::{CommandLine, Problem, Screen};
use crate::render::terminal;

/// A bad value fails at every point that has it, so more failures would mostly repeat one another.
const MAX_FAILURES: usize = 10;

/// The best at each value, and its latency.
const COLUMNS_ON_SCREEN: usize = 2;

impl Answer for View<'_> {
    fn json(&self) -> impl serde::Serialize {
        self.result
    }

    /// The news, the figures, and then what they mean.
    fn text(&self) -> String {
        let mut document = titled(self);
        let conclusion = words::conclusion(self);
        if let Some(Block::Conclusion { headline, .. }) = conclusion.first() {
            document.section("In short", [Block::Paragraph(headline.clone())]);
        }
        add_figures(self, &mut document);
        document.section("The best", [Block::Table(tables::best(self))]);
        document.section("Notes", [Block::List(notes(self))]);
        document.section("Verdict", conclusion);
        document.section("This sweep is partial", [Block::Notices(gaps(self.result))]);
        terminal::render(&document)
    }
}

impl Saveable for View<'_> {
    const JSON: &'static str = "sweep.json";
    const DATA_FILES: &'static [&'static str] = &["sweep.csv", "best.csv"];

    fn page(&self) -> Document {
        let mut page = opening(self);
        // The latencies of single consumers follow that of the whole design.
        let mut main = Measure::main();
        main.splice(1..1, Measure::of_stable_consumers(self));
        let all = [main.clone(), Measure::further(self.scenario)].concat();
        let mut charts = curves::charts(self, &all, Across::FirstAxis).into_iter();
        page.lead_with(match &self.y {
            Some(y) => Some(maps::winners(self, y)),
            None => charts.next(),
        });
        page.folded_section("Charts", charts.map(Block::Chart));
        if curves::density_varies(self) {
            let charts = curves::charts(self, &Measure::main(), Across::Density);
            page.folded_section("By message density", charts.into_iter().map(Block::Chart));
        }
        if let Some(y) = &self.y {
            page.folded_section("Heat maps", maps::heat_maps(self, y, &main));
        }
        let mut folded = Vec::new();
        for measure in &main {
            let table = Block::Table(tables::figures(self, measure));
            folded.push(Block::Folded(measure.title.clone(), vec![table]));
        }
        page.section("Tables", folded);
        page.section("Notes", [Block::List(notes(self))]);
        let mut assumptions = assumptions::blocks(self.scenario);
        let varied = "A key that the sweep varies is shown with its first value.";
        assumptions.push(Block::Paragraph(varied.to_owned()));
        page.folded_section("Assumptions", assumptions);
        page
    }

    fn summary(&self) -> Document {
        let mut summary = opening(self);
        add_figures(self, &mut summary);
        summary.section("Notes", [Block::List(notes(self))]);
        summary
    }

    fn data_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        vec![("sweep.csv", data::figures(self)), ("best.csv", data::best(self))]
    }
}

impl View<'_> {
    pub(super) fn screen(&self, again: &CommandLine) -> Screen {
        let mut conclusion = Vec::new();
        for block in words::conclusion(self) {
            match block {
                Block::Conclusion { headline, reasons } => {
                    conclusion.extend([vec![headline], reasons].concat())
                }
                Block::Paragraph(caveat) => conclusion.push(caveat),
                _ => {}
            }
        }
        let gap = gaps(self.result).into_iter().next();
        if gap.is_some() {
            conclusion.insert(0, "This sweep is partial.".to_owned());
        }
        let mut table = tables::best(self);
        table.keep_first_columns(COLUMNS_ON_SCREEN);
        if table.rows.is_empty() && !self.result.points.is_empty() {
            // There is nothing to choose between, so the figures are the news.
            table = tables::figures(self, &Measure::latency());
            table.footnotes.push(format!("{}.", Measure::latency().title));
        }
        Screen {
            heading: titled(self),
            conclusion,
            table,
            problem: gap.map(|notice| Problem { notice, command: None }),
            notes: notes(self),
            next: ("To search for the cheapest design at today's traffic", again.of("advise")),
        }
    }
}

/// What is missing, and then the verdict.
fn opening(view: &View) -> Document {
    let mut document = titled(view);
    document.section("This sweep is partial", [Block::Notices(gaps(view.result))]);
    let mut verdict = words::conclusion(view);

    verdict.push(Block::Table(tables::best(view)));
    verdict.push(Block::Folded("Why".to_owned(), vec![Block::List(words::reasons(view))]));
    document.section("Verdict", verdict);
    document
}

fn titled(view: &View) -> Document {
    let View { result, scenario, .. } = view;
    let mut subtitle = format::counted(result.grid_points, "point");
    if result.partial {
        subtitle = format!("Partial: {} of {subtitle}", format::count(result.points.len() as f64));
    }
    let settings = [
        ("duration", format!("{} simulated", format::millis(scenario.duration.as_millis_f64()))),
        ("replications", format::counted(scenario.replications as usize, "replication")),
        ("seed", format!("seed {}", scenario.seed)),
    ];
    for (key, text) in settings {
        let is_varied = result.points.first().is_some_and(|point| point.set.contains_key(key));
        if !is_varied {
            subtitle += &format!(", {text}");
        }
    }
    Document::new(result.scenario.as_str(), subtitle)
}

/// Latency, what the objectives are about, and the consumers that keep up where others do not.
fn add_figures(view: &View, document: &mut Document) {
    if view.result.points.is_empty() {
        return;
    }
    let latency = Measure::latency();
    let mut objectives = Measure::objectives(view.scenario);
    objectives.retain(|objective| objective.metric != latency.metric);
    for measure in [vec![latency], objectives, Measure::of_stable_consumers(view)].concat() {
        document.section(&measure.title, [Block::Table(tables::figures(view, &measure))]);
    }
}

fn notes(view: &View) -> Vec<String> {
    let mut notes = view.result.notes.clone();
    if !shows_every_point(view) {
        let note = "The grid is too large to show whole, so tables and charts show a selection of \
                    its values. The JSON and CSV have every point.";
        notes.push(note.to_owned());
    }
    notes
}

fn shows_every_point(view: &View) -> bool {
    if view.x.steps.len() > tables::MAX_ROWS || view.all_slices > view.slices.len() {
        return false;
    }
    let Some(y) = &view.y else { return true };
    y.steps.len() <= curves::MAX_LINES && view.all_slices * view.designs.len() <= view::MAX_FACETS
}

/// Why points are missing.
fn gaps(result: &SweepResult) -> Vec<Notice> {
    let mut notices = Vec::new();
    if result.interrupted {
        let left = result.grid_points - result.points.len() - result.failed.len();
        let left = format::counted(left, "point");
        let text = format!("{left} did not finish. What is said here holds for the others alone.");
        notices.push(notice("Interrupted".to_owned(), &text));
    }
    for failure in result.failed.iter().take(MAX_FAILURES) {
        let title = format!("Failed at {}", warnings::place(failure));
        notices.push(notice(title, failure.error.message()));
    }
    if result.failed.len() > MAX_FAILURES {
        let title = format!("{} more failed", result.failed.len() - MAX_FAILURES);
        notices.push(notice(title, "The JSON lists them under `failed`."));
    }
    notices
}

fn notice(title: String, text: &str) -> Notice {
    Notice { subject: None, title, text: text.to_owned(), remedies: Vec::new() }
}
