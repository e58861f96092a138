//! Who suffers from each trouble in one design, as a table and as a chart.

use std::cmp::Reverse;

use crate::analysis::harm::{Effect, Harm, StressResult};
use crate::commands::stress::{StressedDesign, words};
use crate::format::{self, ABSENT, millis, optional_millis};
use crate::order::Order;
use crate::render::chart::{Bar, Bars, Cells, Chart, Key, Marker, Tile, palette};
use crate::render::document::{Cell, Table, Tone};
use crate::render::folder::file_stem;

const MAX_ROWS: usize = 24;
/// With more consumers than this, the table shows only the one that is worst off.
const MAX_TABLE_COLUMNS: usize = 4;
const MAX_CHART_COLUMNS: usize = 10;

pub(super) fn label(tried: &StressResult) -> String {
    format!("{} {}", tried.trouble.subject, words::kind(tried.trouble.kind))
}

/// The `count` of `items` with the highest `rank`, in their own order.
fn highest<T, K: Ord>(items: &[T], count: usize, rank: impl Fn(&T) -> K) -> Vec<&T> {
    let mut indices = Vec::from_iter(0..items.len());
    indices.order_by_key(|&index| Reverse(rank(&items[index])));
    indices.truncate(count);
    indices.order();
    indices.into_iter().map(|index| &items[index]).collect()
}

fn worst_trials(design: &StressedDesign) -> Vec<&StressResult> {
    highest(&design.trials, MAX_ROWS, StressResult::severity)
}

fn times_hurt(design: &StressedDesign, consumer: &str) -> usize {
    design
        .trials
        .iter()
        .flat_map(StressResult::hurt)
        .filter(|effect| effect.consumer == consumer)
        .count()
}

fn effect_on<'a>(tried: &'a StressResult, consumer: &str) -> Option<&'a Effect> {
    tried.effects.iter().find(|effect| effect.consumer == consumer)
}

/// `watched_ms` is how long the run went on after the trouble.
fn recovery(tried: &StressResult, watched_ms: f64) -> String {
    match tried.recovery_ms {
        _ if tried.stalls.is_some() => "never".to_owned(),
        Some(ms) => millis(ms),
        None => format!(">{}", millis(watched_ms)),
    }
}

fn cell(effect: Option<&Effect>) -> Cell {
    let Some(effect) = effect else { return ABSENT.into() };
    let (tone, mark) = match effect.harm {
        Harm::None => (Tone::Plain, ""),
        Harm::Own => (Tone::Plain, "°"),
        Harm::Suffers => (Tone::Doubtful, "!"),
        Harm::MissesByMore | Harm::BreaksObjective => (Tone::Bad, "✗"),
    };
    Cell::toned(optional_millis(effect.after_ms), tone).aside(mark)
}

pub(super) fn table(design: &StressedDesign, recovery_ms: f64) -> Table {
    let shows_each = design.consumers.len() <= MAX_TABLE_COLUMNS;
    let mut headings =
        if shows_each { design.consumers.clone() } else { vec!["worst of the hurt".to_owned()] };
    headings.extend(["others hurt".to_owned(), "recovery".to_owned()]);
    let mut table = Table::new("p99 latency", &headings);
    if shows_each && let Some(cells) = as_written(design) {
        table.row("as written", cells);
    }
    for tried in worst_trials(design) {
        let mut cells = if shows_each {
            design.consumers.iter().map(|name| cell(effect_on(tried, name))).collect()
        } else {
            vec![cell(tried.worst())]
        };
        cells.push(format::count(tried.hurt_groups() as f64).into());
        cells.push(recovery(tried, recovery_ms).into());
        table.row(label(tried), cells);
    }
    table.explain('✗', "hurt, and it misses an objective");
    table.explain('!', "hurt: clearly slower, or it loses messages");
    table.explain('°', "the failure is its own, or that of a stage before it");
    if design.trials.len() > MAX_ROWS {
        let hidden = design.trials.len() - MAX_ROWS;
        table.footnotes.push(format!("These are the worst. The JSON has {hidden} more."));
    }
    table
}

/// The row of latencies without any added trouble.
fn as_written(design: &StressedDesign) -> Option<Vec<String>> {
    // A trial with more changes has taken a trouble of the scenario's out of its baseline.
    let plainest = design.trials.iter().min_by_key(|tried| tried.set.len())?;
    let mut cells = Vec::new();
    for name in &design.consumers {
        cells.push(optional_millis(effect_on(plainest, name).and_then(|effect| effect.before_ms)));
    }
    cells.extend([String::new(), String::new()]);
    Some(cells)
}

pub(super) fn chart(index: usize, design: &StressedDesign) -> Option<Chart> {
    if design.trials.is_empty() {
        return None;
    }
    let colour = palette::design(index);
    let shade = |harm| match harm {
        Harm::None => palette::WASH,
        Harm::Own => palette::RULE,
        Harm::Suffers => palette::shade(colour, 0.3),
        Harm::MissesByMore | Harm::BreaksObjective => palette::shade(colour, 0.7),
    };
    let consumers = highest(&design.consumers, MAX_CHART_COLUMNS, |name| times_hurt(design, name));
    let mut labels = Vec::new();
    let mut rows = Vec::new();
    for tried in worst_trials(design).into_iter().rev() {
        let mut tiles = Vec::new();
        for name in &consumers {
            tiles.push(match effect_on(tried, name) {
                Some(effect) => Tile::Filled {
                    colour: shade(effect.harm),
                    text: optional_millis(effect.after_ms),
                    outlined: false,
                },
                None => Tile::Empty,
            });
        }
        tiles.push(match tried.recovery_ms {
            Some(ms) => Tile::Filled { colour: palette::PAPER, text: millis(ms), outlined: false },
            None => Tile::Crossed,
        });
        labels.push(label(tried));
        rows.push(tiles);
    }
    let cells = Cells {
        x_title: "consumer".into(),
        y_title: "failure".into(),
        columns: consumers.into_iter().cloned().chain(["recovery".into()]).collect(),
        rows: labels,
        legend: vec![
            (
                Key::Marker(Marker::Dot, shade(Harm::BreaksObjective)),
                "hurt, and misses an objective".into(),
            ),
            (Key::Marker(Marker::Dot, shade(Harm::Suffers)), "hurt".into()),
            (Key::Marker(Marker::Dot, shade(Harm::Own)), "its own failure".into()),
            (Key::Marker(Marker::Cross, palette::MUTED), "not recovered by the end".into()),
        ],
        panels: vec![(String::new(), rows)],
    };
    let name = format!("matrix-{}-{}", index + 1, file_stem(&design.name));
    let caption = "The p99 latency of each consumer during and after each failure, and how long the backlog then takes to clear.";
    Some(Chart::new(&name, &format!("Who suffers in {}", design.name), caption, cells))
}

/// Compares the designs, where there are several.
pub(super) fn spread(designs: &[StressedDesign]) -> Option<Chart> {
    if designs.len() < 2 {
        return None;
    }
    let mut bars = Vec::new();
    for (index, design) in designs.iter().enumerate() {
        let value = design.most_hurt() as f64;
        bars.push(Bar {
            name: design.name.clone(),
            colour: palette::design(index),
            value,
            text: format::count(value),
        });
    }
    let bars = Bars { groups: vec![("others hurt".into(), bars)] };
    let caption =
        "The most consumers that the failure of one hurts. Each tenant's group counts as one.";
    Some(Chart::new("spread", "How far a failure spreads", caption, bars))
}
