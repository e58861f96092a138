//! The keys of a producer that say how to read its trace. They are listed in `keys::TRACE`.

use std::path::Path;

use encoding_rs::Encoding;
use indexmap::IndexMap;

use crate::Result;
use crate::scenario::field::{Field, Fields};
use crate::scenario::{TraceFormat, TraceLimits, TraceSource};

pub(super) fn trace(producer: Fields, folder: &Path) -> Result<TraceSource> {
    let text = |field: Field| field.text().map(str::to_owned);
    Ok(TraceSource {
        path: folder.join(producer.required("trace")?.name()?),
        columns: by_column(producer, "columns", text)?,
        types: by_column(producer, "types", Field::word)?,
        null_values: producer.or("null_values", Vec::new(), |list| {
            list.one_or_more()?.into_iter().map(text).collect()
        })?,
        speed: producer.or("speed", 1.0, |speed| speed.number_in(1e-6..=1e6))?,
        format: format(producer)?,
        limits: limits(producer)?,
    })
}

fn format(producer: Fields) -> Result<TraceFormat> {
    Ok(TraceFormat {
        encoding: producer.optional("encoding", encoding)?,
        delimiter: producer.optional("delimiter", delimiter)?,
        decimal: producer.optional("decimal", Field::word)?,
        date_order: producer.optional("date_order", Field::word)?,
        time_unit: producer.optional("time_unit", Field::word)?,
    })
}

fn limits(producer: Fields) -> Result<TraceLimits> {
    let default = TraceLimits::default();
    let count = |field: Field| field.whole(1..=u64::MAX >> 1);
    Ok(TraceLimits {
        line_bytes: producer.or("max_line", default.line_bytes, Field::positive_bytes)?,
        columns: producer.or("max_columns", default.columns, count)?,
        unsorted_cells: producer.or("max_unsorted_cells", default.unsorted_cells, count)?,
    })
}

fn encoding(field: Field) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(field.text()?.as_bytes()).ok_or_else(|| {
        field.must_be("an encoding, such as \"utf-8\", \"gb18030\" or \"windows-1252\"")
    })
}

fn delimiter(field: Field) -> Result<u8> {
    match field.text()?.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(field.must_be("one ASCII character, such as \";\" or \"\\t\"")),
    }
}

fn by_column<'a, T>(
    producer: Fields<'a>,
    key: &str,
    read: impl Fn(Field<'a>) -> Result<T>,
) -> Result<IndexMap<String, T>> {
    producer.or(key, IndexMap::new(), |table| {
        table.entries()?.map(|entry| Ok((entry.key.to_owned(), read(entry)?))).collect()
    })
}
