//! The tables that set whole designs side by side.

use super::cells::{self, age, bad_count, count, explain_marks, labelled};
use super::explanation;
use crate::assessment::growth::backlog_is_unsent;
use crate::format;
use crate::metrics::{DesignResult, ObjectiveResult, RunResult};
use crate::render::document::{Cell, Table, Tone};
use crate::scenario::Metric;

/// The few figures that a verdict rests on, with a row for each design.
pub(super) fn at_a_glance(result: &RunResult) -> Table {
    let headings =
        ["works", "p99 of all", "peak depth", "consumed", "lost", "instances", "threads"];
    let mut table = Table::new("", headings);
    let objectives = deciding_objectives(result);
    if objectives.is_some() {
        table.columns.insert(1, "objective".into());
    }
    for (index, (label, design)) in labelled(result).into_iter().enumerate() {
        let mut cells = vec![works(design)];
        cells.extend(
            objectives.as_ref().map(|objectives| explanation::judged_value(objectives[index])),
        );
        cells.extend([
            latency(design, "p99", design.latency_ms.p99),
            count(design.depth.max),
            format::rate(design.throughput_per_s).into(),
            bad_count(design.messages.lost()),
            count(design.broker.instances),
            count(design.broker.threads),
        ]);
        table.row(label, cells);
    }
    if let Some(objectives) = objectives {
        table.footnotes.push(format!("The objective: {}.", explanation::goal(objectives[0])));
    }
    explain_marks(&mut table, result);
    table
}

/// How each design fares in one objective: the first that some design misses, or else the first.
pub(super) fn deciding_objectives(result: &RunResult) -> Option<Vec<&ObjectiveResult>> {
    let first_missed =
        |design: &DesignResult| design.objectives.iter().position(|objective| !objective.met);
    let index = result.designs.iter().filter_map(first_missed).min().unwrap_or(0);
    result.designs.iter().map(|design| design.objectives.get(index)).collect()
}

/// The main table, with a column for each design.
pub(super) fn side_by_side(result: &RunResult) -> Table {
    let mut table = Table::default();
    for (label, _) in labelled(result) {
        table.columns.push(label);
    }
    add_group(&mut table, result, "Latency of finished messages", latency_entries);
    add_group(&mut table, result, "Queue depth", depth_entries);
    add_group(&mut table, result, "Messages", message_entries);
    add_group(&mut table, result, "Broker", broker_entries);
    explain_marks(&mut table, result);
    table
}

/// One design's cell in a row of the main table.
struct Entry {
    label: &'static str,
    cell: Cell,
    /// A row is left out unless the entry of some design is notable.
    is_notable: bool,
}

impl Entry {
    fn always(label: &'static str, cell: Cell) -> Self {
        Self { label, cell, is_notable: true }
    }

    fn unless_zero(label: &'static str, value: f64, show: fn(f64) -> Cell) -> Self {
        Self { label, cell: show(value), is_notable: value > 0.0 }
    }
}

/// `entries_of` gives the same rows for every design.
fn add_group(
    table: &mut Table,
    result: &RunResult,
    heading: &str,
    entries_of: fn(&DesignResult) -> Vec<Entry>,
) {
    table.group(heading);
    let columns: Vec<_> = result.designs.iter().map(entries_of).collect();
    let Some(first) = columns.first() else { return };
    for (row, entry) in first.iter().enumerate() {
        if columns.iter().any(|column| column[row].is_notable) {
            table.row(entry.label, columns.iter().map(|column| column[row].cell.clone()));
        }
    }
}

fn latency_entries(design: &DesignResult) -> Vec<Entry> {
    let ms = &design.latency_ms;
    vec![
        Entry::always("mean", latency(design, "mean", ms.mean)),
        Entry::always("p50", latency(design, "p50", ms.p50)),
        Entry::always("p99", latency(design, "p99", ms.p99)),
        Entry::always("max", cells::latency(design, ms.max, design.unstable)),
        Entry::unless_zero("tenants or groups late", design.groups_missing() as f64, bad_count),
    ]
}

fn depth_entries(design: &DesignResult) -> Vec<Entry> {
    let depth = &design.depth;
    let mut growth = format::rate((depth.growth_per_s * 100.0).round() / 100.0);
    if backlog_is_unsent(design) {
        growth += ", producers fall behind";
    }
    vec![
        Entry::always("mean", with_margin(design, &["depth", "mean"], depth.mean, format::count)),
        Entry::always("peak", count(depth.max)),
        Entry::always("trend", trend(design)),
        Entry { label: "growth", cell: growth.into(), is_notable: design.unstable },
    ]
}

fn message_entries(design: &DesignResult) -> Vec<Entry> {
    let messages = &design.messages;
    let rate = with_margin(design, &["throughput_per_s"], design.throughput_per_s, format::rate);
    let blocked_ms = design.producers.values().map(|producer| producer.blocked_ms);
    let repeated = design.producers.values().filter_map(|producer| producer.repeated);
    vec![
        Entry::always("produced", count(messages.produced)),
        Entry::always("consumed", count(messages.consumed)),
        Entry::always("consumption rate", rate),
        Entry::always("unfinished", count(messages.remaining)),
        Entry::unless_zero("of which zombies", messages.zombies, bad_count),
        Entry::unless_zero("oldest unfinished", design.oldest_ms, age),
        Entry::unless_zero("still scheduled", messages.scheduled, count),
        Entry::unless_zero("still unsent", messages.unsent, bad_count),
        Entry::unless_zero("rejected", messages.rejected, bad_count),
        Entry::unless_zero("unrouted", messages.unrouted, bad_count),
        Entry::unless_zero("unmatched", messages.unmatched, count),
        Entry::unless_zero("expired", messages.expired, bad_count),
        Entry::unless_zero("dead-lettered", messages.dead_lettered, bad_count),
        Entry::unless_zero("dropped", messages.dropped, bad_count),
        Entry::unless_zero("of which in a restart", messages.lost_in_restart, bad_count),
        Entry::unless_zero("missed by subscribers", messages.missed, count),
        Entry::unless_zero("redelivered", messages.redelivered, count),
        Entry::unless_zero("done twice", messages.duplicates, bad_count),
        Entry::unless_zero("sent again by a listener", repeated.sum(), bad_count),
        Entry::unless_zero("out of order", messages.out_of_order, bad_count),
        Entry::unless_zero("producers blocked for", blocked_ms.fold(0.0, f64::max), age),
    ]
}

fn broker_entries(design: &DesignResult) -> Vec<Entry> {
    let broker = &design.broker;
    let bytes = |bytes| format::bytes(bytes).into();
    let micros = |us: f64| format::millis(us / 1e3).into();
    let lacks_threads = broker.threads_needed > broker.threads;
    let spooled = design.destinations.values().map(|destination| destination.spooled).sum();
    let processor = with_margin(
        design,
        &["broker", "cpu_utilization"],
        broker.cpu_utilization,
        format::percent,
    );
    vec![
        Entry::always("destinations", count(broker.destinations)),
        Entry::always("consumer instances", count(broker.instances)),
        Entry::always("subscriptions", count(broker.subscriptions)),
        Entry::always("threads", count(broker.threads)),
        Entry {
            label: "threads needed",
            cell: count(broker.threads_needed),
            is_notable: lacks_threads,
        },
        Entry::unless_zero("thread memory", broker.thread_memory_bytes, bytes),
        Entry::unless_zero("peak message memory", broker.peak_memory_bytes, bytes),
        Entry::unless_zero("messages spooled to disk", spooled, count),
        Entry::unless_zero("on disk at the end", broker.store_bytes, bytes),
        Entry::always("processor use", processor),
        Entry::unless_zero("processor per message", broker.cpu_us_per_message, micros),
        Entry::unless_zero("selector evaluations", broker.selector_evaluations, count),
    ]
}

pub(super) fn works(design: &DesignResult) -> Cell {
    if design.works {
        Cell::toned("yes", Tone::Good)
    } else if design.is_undecided() {
        Cell::toned("undecided", Tone::Doubtful)
    } else {
        Cell::toned("no", Tone::Bad)
    }
}

fn trend(design: &DesignResult) -> Cell {
    if design.unstable {
        Cell::toned("unstable", Tone::Bad)
    } else if design.settled {
        Cell::toned("stable", Tone::Good)
    } else {
        Cell::toned("not settled", Tone::Doubtful)
    }
}

fn latency(design: &DesignResult, statistic: &str, ms: Option<f64>) -> Cell {
    let metric = Metric::of_design(&["latency_ms", statistic]);
    cells::latency_with_margin(design, &metric, ms, design.unstable)
}

fn with_margin(
    design: &DesignResult,
    figure: &[&str],
    value: f64,
    show: fn(f64) -> String,
) -> Cell {
    Cell::from(show(value)).aside(&cells::margin(design, &Metric::of_design(figure), value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::run::report::samples;
    use crate::render::document::Row;

    #[test]
    fn a_rare_figure_has_a_row_only_where_it_is_not_zero() {
        type Change = fn(&mut DesignResult);
        let cases: [(&str, Change); 3] = [
            ("out of order", |design| design.messages.out_of_order = 7.0),
            ("still scheduled", |design| design.messages.scheduled = 7.0),
            ("messages spooled to disk", |design| design.destinations[0].spooled = 7.0),
        ];
        for (name, change) in cases {
            let shown = |result: &RunResult| {
                side_by_side(result).rows.into_iter().find_map(|row| match row {
                    Row::Cells(label, cells) if label.text == name => Some(cells[0].text.clone()),
                    _ => None,
                })
            };
            let mut result = samples::result("x", 1, 1);
            assert_eq!(shown(&result), None, "{name}");
            change(&mut result.designs[0]);
            assert_eq!(shown(&result).as_deref(), Some("7"), "{name}");
        }
    }

    #[test]
    fn what_an_offline_subscriber_missed_counts_as_lost() {
        let mut result = samples::result("x", 1, 1);
        result.designs[0].messages.dropped = 1.0;
        result.designs[0].messages.missed = 4992.0;
        let table = at_a_glance(&result);
        let lost = table.columns.iter().position(|column| column.text == "lost").unwrap();
        assert!(matches!(&table.rows[0], Row::Cells(_, cells) if cells[lost].text == "4,993"));
    }
}
