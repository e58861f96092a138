//! A measurement beside its prediction.

mod charts;
mod worded;

pub(crate) use self::worded::Measurement;
use super::{Figure, Trial};
use crate::format;
use crate::metrics::RunResult;
use crate::render::answer::{Answer, Saveable};
use crate::render::csv::{Csv, Field};
use crate::render::document::{Block, Cell, Document, Label, Table, Tone};
use crate::render::terminal;
use crate::text::key_path;

/// The errors up to which a prediction is good, and up to which it is of some use.
const CLOSE: f64 = 0.1;
const ROUGH: f64 = 0.25;

impl Measurement {
    fn brief(&self) -> Document {
        let mut document = titled(self);
        add_figures(&mut document, self);
        document.section("Warnings", [Block::List(self.warnings.clone())]);
        document.section("Verdict", [verdict(self)]);
        document
    }
}

impl Answer for Measurement {
    fn json(&self) -> impl serde::Serialize {
        self.to_json()
    }

    /// The figures, then what they mean.
    fn text(&self) -> String {
        terminal::render(&self.brief())
    }
}

impl Saveable for Measurement {
    const JSON: &'static str = "measurement.json";
    const DATA_FILES: &'static [&'static str] = &["comparison.csv"];

    fn page(&self) -> Document {
        let mut page = titled(self);
        page.section("Verdict", [verdict(self)]);
        page.section("Warnings", [Block::List(self.warnings.clone())]);
        page.section("Charts", charts::all(self).map(Block::Chart));
        add_figures(&mut page, self);
        page
    }

    fn summary(&self) -> Document {
        self.brief()
    }

    fn data_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        vec![("comparison.csv", csv(self))]
    }
}

fn titled(measurement: &Measurement) -> Document {
    let RunResult { scenario, duration_ms, seed, .. } = &measurement.predicted;
    let subtitle = format!(
        "{} of each design on {}, seed {seed}",
        format::millis(*duration_ms),
        measurement.broker
    );
    Document::new(scenario.as_str(), subtitle)
}

fn add_figures(document: &mut Document, measurement: &Measurement) {
    for (design, trial) in measurement.predicted.designs.iter().zip(&measurement.trials) {
        document.section(&format!("Design {}", design.name), [Block::Table(table(trial))]);
    }
    let notes = measurement.predicted.notes.iter().chain(&measurement.measured.notes);
    document.section("Notes", [Block::List(notes.cloned().collect())]);
}

fn table(trial: &Trial) -> Table {
    let mut table = Table::new("", ["predicted", "measured", "error"]);
    let mut group = None;
    for figure in &trial.figures {
        let Figure { path, metric, .. } = figure;
        let place = metric.subject.place();
        if let Some(keys) = place
            && place != group
        {
            table.group(key_path::join(keys));
            group = place;
        }
        let label = if place.is_some() { &key_path::join(metric.figure()) } else { path };
        let cells = [
            value_cell(figure, figure.predicted),
            value_cell(figure, figure.measured),
            error_cell(figure.error),
        ];
        table.row(Label::from(label.as_str()), cells);
    }
    let driver = &trial.driver;
    table.footnotes.push(format!(
        "The driver was late by {} at p99, and busy {} of the time. A round trip took {} at best.",
        format::millis(driver.late_p99_ms),
        format::percent(driver.utilization),
        format::millis(driver.round_trip_ms)
    ));
    table
}

fn value_cell(figure: &Figure, value: Option<f64>) -> Cell {
    match value {
        Some(value) => figure.metric.show(value).into(),
        None => format::ABSENT.into(),
    }
}

pub(crate) fn error_cell(error: Option<f64>) -> Cell {
    let Some(error) = error else { return format::ABSENT.into() };
    let tone = match error.abs() {
        ..=CLOSE => Tone::Good,
        ..=ROUGH => Tone::Doubtful,
        _ => Tone::Bad,
    };
    let text =
        if error.abs() < 0.0005 { "0%".to_owned() } else { format!("{:+.1}%", error * 100.0) };
    Cell::toned(text, tone)
}

fn verdict(measurement: &Measurement) -> Block {
    if measurement.trials.len() == 1 {
        return Block::Conclusion { headline: score(measurement), reasons: Vec::new() };
    }
    let predicted = &measurement.predicted.verdict;
    let measured = &measurement.measured.verdict;
    let headline = if predicted.best == measured.best {
        format!("The simulator and the broker both favour {}.", winner(measured.best.as_deref()))
    } else {
        format!(
            "The simulator favours {}, but the broker favours {}.",
            winner(predicted.best.as_deref()),
            winner(measured.best.as_deref())
        )
    };
    let mut reasons = Vec::new();
    for (side, verdict) in [("Predicted", predicted), ("Measured", measured)] {
        if let Some(reason) = verdict.reasons.first() {
            reasons.push(format!("{side}: {reason}"));
        }
    }
    reasons.push(score(measurement));
    Block::Conclusion { headline, reasons }
}

fn winner(best: Option<&str>) -> String {
    match best {
        Some(name) => format!("`{name}`"),
        None => "none of the designs".to_owned(),
    }
}

fn score(measurement: &Measurement) -> String {
    let figures = measurement.figures();
    let errors = figures.iter().filter_map(|figure| figure.error);
    let close = errors.filter(|error| error.abs() <= CLOSE).count();
    format!(
        "{close} of {} figures were predicted to within {}.",
        figures.len(),
        format::percent(CLOSE)
    )
}

fn csv(measurement: &Measurement) -> Vec<u8> {
    let mut csv = Csv::new(["design", "metric", "predicted", "measured", "error"]);
    for figure in measurement.figures() {
        csv.row([
            Field::Text(&figure.design),
            Field::Text(&figure.path),
            Field::Number(figure.predicted),
            Field::Number(figure.measured),
            Field::Number(figure.error),
        ]);
    }
    csv.finish()
}
