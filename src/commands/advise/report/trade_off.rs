//! How many queues the tenants should have: a table, a picture and a sentence.

use crate::analysis::search::words as search;
use crate::commands::advise::advice::{Advice, QueueCount, Rejection};
use crate::format::{ABSENT, count, counted, listed};
use crate::render::chart::{
    Axis, Chart, Key, Line, Lines, Panel, Rows, Scale, SideBySide, Stroke, Unit, palette,
};
use crate::render::document::{Cell, Table, Tone};
use crate::scenario::Change;

pub(super) const TITLE: &str = "How many queues";

/// A footnote names so many of a layout's changed settings.
const MAX_SETTINGS: usize = 4;

/// One of the figures of a [`QueueCount`]. `None` where it was not measured.
type Figure = fn(&QueueCount) -> Option<f64>;

const LATE: [(&str, Figure); 3] = [
    ("late today", |point| Some(point.late_today as f64)),
    ("in a flood", |point| Some(point.late_in_flood? as f64)),
    ("in an outage", |point| Some(point.late_in_outage? as f64)),
];

fn chosen(advice: &Advice) -> Option<usize> {
    let name = &advice.recommended()?.name;
    advice.trade_off.iter().position(|point| point.name == *name)
}

/// The counts of late tenants that were measured.
fn late_figures(advice: &Advice) -> Vec<(&'static str, Figure)> {
    let mut figures = LATE.to_vec();
    figures.retain(|(_, figure)| advice.trade_off.iter().any(|point| figure(point).is_some()));
    figures
}

/// Those of the recommendation.
fn usual_settings(advice: &Advice) -> &[Change] {
    advice.recommended().map_or(&[], |choice| &choice.changed_settings)
}

pub(super) fn table(advice: &Advice) -> Table {
    let late = late_figures(advice);
    let mut headings = vec!["apart"];
    headings.extend(late.iter().map(|&(heading, _)| heading));
    headings.extend(["instances", "threads", "capacity", ""]);
    let mut table = Table::new("queues", headings);
    for (place, point) in advice.trade_off.iter().enumerate() {
        let mut cells = vec![Cell::from(count(point.apart as f64))];
        for (_, figure) in &late {
            cells.push(figure(point).map_or(ABSENT.to_owned(), count).into());
        }
        cells.extend([
            count(point.instances as f64).into(),
            count(point.threads).into(),
            point.capacity.as_ref().map_or(ABSENT.to_owned(), search::times).into(),
            if chosen(advice) == Some(place) {
                Cell::toned("recommended", Tone::Good)
            } else {
                "".into()
            },
        ]);
        let mut label = count(point.queues as f64);
        if point.changed_settings != usual_settings(advice) {
            label += "*";
            let settings = point.changed_settings.iter().map(|change| format!("`{change}`"));
            let settings = if point.changed_settings.is_empty() {
                "the settings as written, and not as recommended".to_owned()
            } else {
                listed(settings, MAX_SETTINGS)
            };
            table.footnotes.push(format!("* With {}: {settings}.", counted(point.queues, "queue")));
        }
        table.row(label, cells);
    }
    if late.len() > 1 {
        table
            .footnotes
            .push("The count under a failure leaves out the tenant whose failure it is.".into());
    }
    table
}

/// Why fewer queues than the recommended would be worse, and why more would.
pub(super) fn sentence(advice: &Advice) -> Option<String> {
    let place = chosen(advice)?;
    let choice = &advice.trade_off[place];
    let fewer = place.checked_sub(1).map(|before| &advice.trade_off[before]);
    let mut clauses = Vec::new();
    for other in fewer.into_iter().chain(advice.trade_off.get(place + 1)) {
        let rejection =
            advice.runners_up.iter().find(|it| it.name == other.name)?.rejection.as_ref()?;
        clauses.push(format!(
            "ith {}, {}",
            counted(other.queues, "queue"),
            drawback(other, choice, rejection)
        ));
    }
    Some(format!("W{}.", clauses.join("; w")))
}

fn drawback(other: &QueueCount, choice: &QueueCount, rejection: &Rejection) -> String {
    let more = |own: f64, chosen: f64, noun: &str| {
        counted((own - chosen).round() as usize, &format!("more {noun}"))
    };
    match rejection {
        _ if other.late_today > 0 => {
            format!("it is late for {} today", counted(other.late_today, "tenant"))
        }
        Rejection::Breach(tried) if tried.late_tenants > 0 => {
            let kind = if tried.late_in_flood() > 0 { "flood" } else { "failure" };
            format!("one tenant's {kind} makes {} late", counted(tried.late_tenants, "other"))
        }
        Rejection::Breach(_) | Rejection::LessIsolated(_) => {
            "one consumer's failure hurts more of the others".to_owned()
        }
        Rejection::NothingWorks(_) | Rejection::FailsToday(_) => {
            "no count or setting was found that works".to_owned()
        }
        Rejection::MoreInstances { .. } => {
            format!(
                "it takes {}",
                more(other.instances as f64, choice.instances as f64, "instance")
            )
        }
        Rejection::MoreDestinations { .. } if other.threads >= choice.threads + 1.0 => {
            format!(
                "it saves no instance, and takes {}",
                more(other.threads, choice.threads, "thread")
            )
        }
        Rejection::MoreDestinations { .. } => {
            format!(
                "it saves no instance, and has {} to look after",
                more(other.queues as f64, choice.queues as f64, "queue")
            )
        }
        Rejection::MoreSettings(_) => "it takes more changed settings".to_owned(),
        Rejection::SameCost => "it costs the same".to_owned(),
    }
}

pub(super) fn chart(advice: &Advice) -> Option<Chart> {
    if advice.trade_off.is_empty() {
        return None;
    }
    let capacity: Figure = |point| Some(point.capacity.as_ref()?.times);
    let instances: Figure = |point| Some(point.instances as f64);
    let threads: Figure = |point| Some(point.threads);
    let late = late_figures(advice);
    let mut legend = Vec::new();
    for (index, (name, _)) in late.iter().enumerate() {
        legend.push((Key::Line(Stroke::Solid, palette::design(index + 1)), (*name).to_owned()));
    }
    if chosen(advice).is_some() {
        legend.push((Key::Line(Stroke::Dashed, palette::MUTED), "recommended".to_owned()));
    }
    let late = Vec::from_iter(late.into_iter().map(|(_, figure)| figure));
    let benefits = [
        plot(advice, "tenants that miss the deadline", &late, 1),
        plot(advice, "capacity, in times today's traffic", &[capacity], 0),
    ];
    let costs = [
        plot(advice, "consumer instances", &[instances], 0),
        plot(advice, "broker threads", &[threads], 0),
    ];
    let rows = vec![
        SideBySide { legend, plots: benefits },
        SideBySide { legend: Vec::new(), plots: costs },
    ];
    let caption = sentence(advice)
        .unwrap_or_else(|| "The best layout that was found for each number of queues.".to_owned());
    Some(Chart::new("queues", "From one queue to one for each tenant", &caption, Rows(rows)))
}

/// A line for each of `figures`, in the colours from `first_colour`, and a rule at the choice.
fn plot(advice: &Advice, title: &str, figures: &[Figure], first_colour: usize) -> Lines {
    let mut lines = Vec::new();
    let mut highest = 0.0_f64;
    for (colour, figure) in (first_colour..).zip(figures) {
        let mut points = Vec::new();
        for point in &advice.trade_off {
            let value = figure(point).unwrap_or(f64::NAN);
            highest = highest.max(value);
            points.push((point.queues as f64, value));
        }
        lines.push(Line {
            dotted: true,
            ..Line::new(palette::design(colour), Stroke::Solid, points)
        });
    }
    if let Some(place) = chosen(advice) {
        let queues = advice.trade_off[place].queues as f64;
        lines.insert(
            0,
            Line::new(
                palette::MUTED,
                Stroke::Dashed,
                vec![(queues, 0.0), (queues, highest.max(1.0))],
            ),
        );
    }
    Lines {
        x: Axis::new("queues", Scale::Log, Unit::Count),
        y: Axis::new(title, Scale::Linear, Unit::Count),
        legend: Vec::new(),
        panels: vec![Panel { title: String::new(), lines }],
        shade_until: 0.0,
    }
}
