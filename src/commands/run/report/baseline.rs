//! Before and after: a run against a stored one.

use std::cmp::Reverse;

use crate::analysis::compare::baseline::{
    Comparison, DesignChange, FigureChange, Measure, Outcome,
};
use crate::format::{listed, millis, number, percent};
use crate::order::Order;
use crate::render::document::{Cell, Row, Table, Tone};

const MAX_LISTED: usize = 5;

/// The headline, and its reasons.
pub(super) fn conclusion(comparison: &Comparison) -> Vec<String> {
    let names = |outcome: Outcome| {
        let designs = comparison.designs.iter().filter(move |design| design.outcome == outcome);
        quoted(designs.map(|design| &design.name))
    };
    let limit = percent(comparison.max_worse);
    let mut sentences = vec![match names(Outcome::Worse) {
        Some(worse) => format!("Worse than the baseline: {worse}."),
        None => format!("No design is shown to be more than {limit} worse than the baseline."),
    }];
    sentences.extend(comparison.designs.iter().filter_map(why_worse));
    if let Some(undecided) = names(Outcome::Undecided) {
        sentences.push(format!(
            "A figure of {undecided} is more than {limit} worse, but that may be chance. More \
             `replications` in both runs would tell."
        ));
    }
    sentences.extend(names(Outcome::Better).map(|better| format!("Better: {better}.")));
    for design in &comparison.designs {
        let renamed = design.renamed_from.as_ref();
        sentences.extend(renamed.map(|old| {
            format!("`{}` is compared with `{old}`, whose place it takes.", design.name)
        }));
    }
    if let Some(removed) = quoted(comparison.removed.iter()) {
        sentences.push(format!("Not compared, as only the baseline has them: {removed}."));
    }
    if let Some(added) = quoted(comparison.added.iter()) {
        sentences.push(format!("Not compared, as the baseline lacks them: {added}."));
    }
    if comparison.designs.iter().any(|design| design.worked.is_none()) {
        sentences.push(
            "The baseline is of an earlier release, whose model may explain a difference."
                .to_owned(),
        );
    }
    sentences
}

pub(super) fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    (!names.is_empty()).then(|| listed(names, MAX_LISTED))
}

fn why_worse(design: &DesignChange) -> Option<String> {
    let name = &design.name;
    let opening = match (design.has_broken, design.worked) {
        (false, _) => String::new(),
        (true, Some(true)) => format!("`{name}` no longer works. "),
        (true, _) => format!("`{name}` is no longer stable. "),
    };
    let worse = design.figures.iter().filter(|figure| figure.outcome == Outcome::Worse);
    let Some(figure) = worse.max_by(|one, other| ratio(one).total_cmp(&ratio(other))) else {
        return design.has_broken.then(|| opening.trim_end().to_owned());
    };
    let [before, after] = shown(figure);
    Some(format!(
        "{opening}In `{name}`, the {} goes from {before} to {after}.",
        name_of(&figure.measure)
    ))
}

/// A group of rows for each design, the worst first: its p99 latency, and each figure that has changed.
pub(super) fn table(comparison: &Comparison) -> Table {
    let mut table = Table::new("", ["before", "after", "change", ""]);
    let mut designs = Vec::from_iter(&comparison.designs);
    designs.order_by_key(|design| Reverse(design.outcome));
    for design in designs {
        table.group(&design.name);
        let mut figures = Vec::from_iter(&design.figures);
        figures.retain(|figure| figure.outcome != Outcome::Same || is_overall_p99(&figure.measure));
        figures.order_by_key(|figure| Reverse(figure.outcome));
        table.rows.extend(figures.into_iter().map(row));
    }
    table
}

pub(super) fn row(figure: &FigureChange) -> Row {
    let [before, after] = shown(figure);
    let cells = vec![before.into(), after.into(), change(figure).into(), outcome(figure.outcome)];
    Row::Cells(name_of(&figure.measure).replace('`', "").into(), cells)
}

fn is_overall_p99(measure: &Measure) -> bool {
    matches!(measure, Measure::Latency(metric) if metric.keys() == ["latency_ms", "p99"])
}

fn name_of(measure: &Measure) -> String {
    match measure {
        Measure::Latency(metric) => metric.name(),
        Measure::LostShare => "share of lost messages".to_owned(),
        Measure::UnfinishedShare => "share of unfinished messages".to_owned(),
    }
}

fn shown(figure: &FigureChange) -> [String; 2] {
    let show = if matches!(figure.measure, Measure::Latency(_)) { millis } else { percent };
    [figure.before, figure.after].map(show)
}

fn ratio(figure: &FigureChange) -> f64 {
    figure.after / figure.before
}

/// `+12%`, `-30%`, from twice as much `3.5×`, and below a tenth `÷40`.
fn change(figure: &FigureChange) -> String {
    match ratio(figure) {
        ratio if !ratio.is_finite() => String::new(),
        ratio @ 2.0.. => format!("{}×", number(ratio)),
        // A latency that falls from seconds to milliseconds has not fallen by 100%.
        ratio if ratio > 0.0 && ratio < 0.1 => format!("÷{}", number(1.0 / ratio)),
        ratio => format!("{:+.0}%", 100.0 * (ratio - 1.0)),
    }
}

fn outcome(outcome: Outcome) -> Cell {
    match outcome {
        Outcome::Same => "".into(),
        Outcome::Better => Cell::toned("better", Tone::Good),
        Outcome::Undecided => Cell::toned("may be chance", Tone::Doubtful),
        Outcome::Worse => Cell::toned("worse", Tone::Bad),
    }
}
