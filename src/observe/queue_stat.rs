//! The table that `artemis queue stat` prints.

use serde_json::{Map, Value as Json};

use super::beans::{Bean, Collector};
use super::sample::{Extent, Form, Sample};
use crate::{Error, Result};

/// Each heading without its separators, and the attribute of a queue's MBean that it stands for.
const COLUMNS: [(&str, &str); 10] = [
    ("NAME", "Name"),
    ("ADDRESS", "Address"),
    ("CONSUMERCOUNT", "ConsumerCount"),
    ("MESSAGECOUNT", "MessageCount"),
    ("MESSAGESADDED", "MessagesAdded"),
    ("DELIVERINGCOUNT", "DeliveringCount"),
    ("MESSAGESACKED", "MessagesAcknowledged"),
    ("SCHEDULEDCOUNT", "ScheduledCount"),
    ("ROUTINGTYPE", "RoutingType"),
    ("INTERNAL", "InternalQueue"),
];
/// Follows a table that `--maxRows` has cut, as in `… are 50/120, set maxRows …`.
const CUT_SHORT: &str = "WARNING: the displayed queues are ";

/// A row's first line and its cells.
type Row = (usize, Vec<String>);

pub(super) fn is_heading(line: &str) -> bool {
    cells(line).is_some_and(|cells| cells.starts_with(&["NAME", "ADDRESS"]))
}

/// One sample for each table. A file that was appended to has several.
pub(super) fn read(lines: &[&str], origin: &str) -> Result<Vec<Sample>> {
    let mut tables: Vec<(Vec<Row>, Extent)> = Vec::new();
    for (number, line) in (1..).zip(lines) {
        if is_heading(line) {
            tables.push((Vec::new(), Extent::Unknown));
        }
        let Some((rows, extent)) = tables.last_mut() else { continue };
        if let Some(cells) = cells(line) {
            add_line(rows, number, &cells);
        } else if let Some(left_out) = queues_left_out(line) {
            *extent = Extent::Lacks(left_out);
        }
    }
    let mut samples = Vec::new();
    for (rows, extent) in tables {
        samples.push(Sample { extent, ..sample(&rows, origin)? });
    }
    Ok(samples)
}

fn cells(line: &str) -> Option<Vec<&str>> {
    Some(line.strip_prefix('|')?.split_terminator('|').map(str::trim).collect())
}

/// A heading or a long name goes on in the next line, where the name or the figures are blank.
fn add_line(rows: &mut Vec<Row>, number: usize, cells: &[&str]) {
    let is_blank = |column: usize| cells.get(column) == Some(&"");
    match rows.last_mut() {
        Some((_, row)) if is_blank(0) || is_blank(2) => {
            row.iter_mut().zip(cells).for_each(|(cell, more)| *cell += more);
        }
        _ => rows.push((number, cells.iter().map(|&cell| cell.to_owned()).collect())),
    }
}

fn queues_left_out(line: &str) -> Option<usize> {
    let (counts, _) = line.strip_prefix(CUT_SHORT)?.split_once(',')?;
    let (shown, all) = counts.split_once('/')?;
    all.parse::<usize>().ok()?.checked_sub(shown.parse().ok()?)
}

/// The first of `rows` has the headings.
fn sample(rows: &[Row], origin: &str) -> Result<Sample> {
    let (_, headings) = &rows[0];
    let mut collector = Collector::default();
    for (number, cells) in &rows[1..] {
        if cells.len() != headings.len() {
            let cause = format!("line {number} does not have {} columns", headings.len());
            return Err(Error::bad_input(cause).help("the dump may be cut short"));
        }
        let mut attributes = Map::new();
        for (heading, cell) in headings.iter().zip(cells) {
            let heading = heading.replace(['_', ' '], "");
            if let Some((_, attribute)) = COLUMNS.iter().find(|(known, _)| *known == heading) {
                attributes.insert((*attribute).to_owned(), Json::from(cell.as_str()));
            }
        }
        let added = collector.add(&Bean::artemis_queue(attributes));
        added.map_err(|error| error.context(format_args!("line {number}")))?;
    }
    let sample = collector.finish(origin, Form::QueueStat);
    sample.ok_or_else(|| Error::bad_input("its table of `artemis queue stat` has no queue"))
}
