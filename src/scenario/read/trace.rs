//! The keys of a producer that say how to read its trace. They are listed in `keys::TRACE`.

use std::path::Path;

use indexmap::IndexMap;

use crate::Result;
use crate::scenario::TraceSource;
use crate::scenario::field::{Field, Fields};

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
    })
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
