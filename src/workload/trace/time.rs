//! The time column. Its first row sets the form, and every other row must keep to it.

use std::ops::Range;

use super::date::{DAY, Day, Written, Zone};
use super::layout::{Layout, file_fault};
use super::number::Numeral;
use super::rows::{Example, Rows, fault};
use crate::scenario::{DateOrder, DecimalMark, TimeUnit, TraceSource};
use crate::workload::spelling::quoted;
use crate::{Error, Result};

/// Seconds since 1970 that a log can be expected to hold: from 1989 to 2103.
const LIKELY_EPOCH_SECONDS: Range<f64> = 6e8..4.2e9;
/// Three years: longer than any run, so a time beyond this counts from something else.
const LONGEST_OFFSET_NS: i64 = 100_000_000 * 1_000_000_000;

/// Reads the time of a row, in nanoseconds from an origin that depends on the form.
#[derive(Debug)]
pub(super) struct TimeColumn {
    index: usize,
    form: Form,
    first: Example,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Number {
        unit: TimeUnit,
        epoch: bool,
        mark: Option<DecimalMark>,
    },
    /// `order` is `None` where it is unknown, and makes no difference to the gaps between rows.
    Calendar {
        dated: bool,
        date_column: Option<usize>,
        zone: Zone,
        order: Option<DateOrder>,
    },
}

impl TimeColumn {
    pub fn infer(source: &TraceSource, layout: &Layout) -> Result<Self> {
        let mut rows = layout.open(source)?;
        if !rows.advance()? {
            return Err(file_fault(source, "there are no rows below the header"));
        }
        layout.check_width(&rows)?;
        let cell = rows.cell(layout.time);
        let unit = source.format.time_unit.or(layout.time_unit());
        let form = (number_form(cell, unit, source.format.decimal))
            .or_else(|| calendar_form(&rows, layout, source.format.date_order))
            .ok_or_else(|| not_a_time(&rows, cell))?;
        let mut column = Self { index: layout.time, form, first: rows.example(cell) };
        if let Form::Calendar { order: order @ None, date_column, .. } = &mut column.form {
            *order = settle_order(source, rows, layout.time, *date_column)?;
        }
        Ok(column)
    }

    /// Whether times count from the start of the run, and not from the earliest row.
    pub fn is_offset(&self) -> bool {
        matches!(self.form, Form::Number { epoch: false, unit, .. } if unit != TimeUnit::Days)
    }

    /// Whether times count from 1970.
    pub fn is_epoch(&self) -> bool {
        matches!(
            self.form,
            Form::Number { epoch: true, .. } | Form::Calendar { dated: true, order: Some(_), .. }
        )
    }

    pub fn is_number(&self) -> bool {
        matches!(self.form, Form::Number { .. })
    }

    #[inline]
    pub fn read(&self, row: &Rows) -> Result<i64> {
        let cell = row.cell(self.index);
        match self.form {
            Form::Number { unit, epoch, mark } => {
                let time = numeral(cell, mark).and_then(|numeral| numeral.times(nanos(unit)));
                let is_like_first =
                    |&time: &i64| unit == TimeUnit::Days || epoch == (time >= LONGEST_OFFSET_NS);
                match time.filter(is_like_first) {
                    Some(time @ 0..) => Ok(time),
                    Some(_) => Err(row.fault(format_args!(
                        "the time {} is before the start of the run",
                        quoted(cell)
                    ))),
                    None => Err(self.unlike_first(row)),
                }
            }
            Form::Calendar { dated, date_column, zone, order } => {
                let written = written(row, self.index, date_column)
                    .filter(|written| written.day.is_some() == dated);
                let written = written.ok_or_else(|| self.unlike_first(row))?;
                if written.zone != zone {
                    let cause = format!(
                        "{} and {} do not state their time zone alike",
                        quoted(cell),
                        self.first
                    );
                    return Err(row
                        .fault(cause)
                        .help("give every row an offset such as `+01:00`, or none"));
                }
                (written.instant(order.unwrap_or(DateOrder::Day)))
                    .ok_or_else(|| no_such_date(row, cell))
            }
        }
    }

    /// Refuses a time of day that is so far before the last that it probably belongs to another day.
    #[inline]
    pub fn check_step(&self, previous: i64, time: i64, row: &Rows) -> Result<()> {
        if matches!(self.form, Form::Calendar { dated: false, .. }) && previous - time > DAY / 2 {
            let cause = format!(
                "{} has no date, and the trace seems to pass midnight",
                quoted(row.cell(self.index))
            );
            return Err(row
                .fault(cause)
                .help("add the date to each time, or in a column headed `date`"));
        }
        Ok(())
    }

    #[cold]
    fn unlike_first(&self, row: &Rows) -> Error {
        let cause = match row.cell(self.index) {
            "" => "the row has no time".to_owned(),
            cell => format!("{} is not a time like {}", quoted(cell), self.first),
        };
        row.fault(cause).help("write every time in the same way, and remove rows that are not messages, such as totals")
    }
}

const fn nanos(unit: TimeUnit) -> u64 {
    match unit {
        TimeUnit::Days => DAY as u64,
        TimeUnit::Seconds => 1_000_000_000,
        TimeUnit::Millis => 1_000_000,
        TimeUnit::Micros => 1_000,
        TimeUnit::Nanos => 1,
    }
}

/// Without a stated `mark`, a lone point or comma is the decimal mark; the scan checks that later.
#[inline]
fn numeral(cell: &str, mark: Option<DecimalMark>) -> Option<Numeral> {
    let likelier = mark.unwrap_or(DecimalMark::Point);
    match Numeral::parse(cell, likelier) {
        Some(numeral) if mark.is_some() || !numeral.grouped => Some(numeral),
        grouped => Numeral::parse(cell, likelier.other()).or(grouped),
    }
}

fn number_form(cell: &str, unit: Option<TimeUnit>, mark: Option<DecimalMark>) -> Option<Form> {
    let numeral = numeral(cell, mark)?;
    let in_nanos = |unit| numeral.as_f64() * nanos(unit) as f64;
    let is_epoch = |unit| unit != TimeUnit::Days && in_nanos(unit) >= LONGEST_OFFSET_NS as f64;
    let unit = match unit {
        Some(unit) => unit,
        None if !is_epoch(TimeUnit::Seconds) => TimeUnit::Seconds,
        None => [TimeUnit::Seconds, TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos]
            .into_iter()
            .find(|&unit| LIKELY_EPOCH_SECONDS.contains(&(in_nanos(unit) / 1e9)))?,
    };
    numeral.times(nanos(unit)).map(|_| Form::Number { unit, epoch: is_epoch(unit), mark })
}

fn calendar_form(row: &Rows, layout: &Layout, order: Option<DateOrder>) -> Option<Form> {
    let is_dated = Written::parse(row.cell(layout.time)).is_some_and(|alone| alone.day.is_some());
    let date_column = layout.date_column().filter(|_| !is_dated);
    let Written { day, zone, .. } = written(row, layout.time, date_column)?;
    let order = if matches!(day, Some(Day::Unordered(_))) {
        order
    } else {
        order.or(Some(DateOrder::Year))
    };
    Some(Form::Calendar { dated: day.is_some(), date_column, zone, order })
}

#[inline]
fn written(row: &Rows, index: usize, date_column: Option<usize>) -> Option<Written> {
    match date_column {
        None => Written::parse(row.cell(index)),
        Some(date) => {
            let time = Written::parse_time_of_day(row.cell(index))?;
            Some(Written { day: Written::parse(row.cell(date))?.day, ..time })
        }
    }
}

/// Reads on from the current row until the dates allow only one order.
fn settle_order(
    source: &TraceSource,
    mut rows: Rows,
    index: usize,
    date_column: Option<usize>,
) -> Result<Option<DateOrder>> {
    let shown = date_column.unwrap_or(index);
    let first = rows.example(rows.cell(shown));
    let first_day = written(&rows, index, date_column).and_then(|written| written.day);
    let mut possible = vec![DateOrder::Day, DateOrder::Month, DateOrder::Year];
    let mut another_day = None;
    loop {
        // The scan reports a row that has no date.
        if let Some(day) = written(&rows, index, date_column).and_then(|written| written.day) {
            possible.retain(|&order| day.date(order).is_some());
            if another_day.is_none() && Some(day) != first_day {
                another_day = Some(rows.example(rows.cell(shown)));
            }
        }
        match possible[..] {
            [] => return Err(no_such_date(&rows, rows.cell(shown))),
            [order] => return Ok(Some(order)),
            _ if !rows.advance()? => break,
            _ => {}
        }
    }
    let Some(another) = another_day else { return Ok(None) };
    let keys: Vec<String> = possible
        .iter()
        .map(|order| format!("`date_order = \"{order:?}-first\"`").to_lowercase())
        .collect();
    let cause = format!(
        "the date {} is ambiguous, like {another}: no row shows which is the day and which the month",
        quoted(&first.text)
    );
    Err(fault(&source.path, first.line, cause).help(format!("set {}", keys.join(" or "))))
}

#[cold]
fn no_such_date(row: &Rows, cell: &str) -> Error {
    row.fault(format_args!(
        "{} is out of range, or does not have day and month in the same order as the rest",
        quoted(cell)
    ))
    .help("`date_order` is \"day-first\", \"month-first\" or \"year-first\", for the whole file")
}

fn not_a_time(row: &Rows, cell: &str) -> Error {
    if cell.is_empty() {
        return row
            .fault("the row has no time")
            .help("remove rows that are not messages, such as a row of units");
    }
    let error = row.fault(format_args!("{} is not a time", quoted(cell)));
    if numeral(cell, None).is_some() {
        return error.help("it is neither seconds from the start nor a likely date; set `time_unit` to \"s\", \"ms\", \"us\" or \"ns\"");
    }
    error
        .help("a time is seconds from the start (`1.5`), seconds or milliseconds since 1970, or a date and time (`2024-03-01 10:00:00.250`)")
        .help("the messages must start right below the header; `columns = { time = \"...\" }` names another column")
}
