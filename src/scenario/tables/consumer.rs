//! `[[consumer]]`.

use std::ops::Range;

use super::budget::Budget;
use super::each::Each;
use super::{distribution, selector::selector};
use crate::Result;
use crate::engine::SimTime;
use crate::order::Order;
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::{Ack, Consumer, Distribution, Service};
use crate::selector::Dialect;

pub(super) fn consumer(fields: Fields, dialect: Dialect, budget: &mut Budget) -> Result<Consumer> {
    let name = fields.required("name")?.name()?;
    let count = fields.or("count", 1, |count| {
        count.positive_count().map_err(|error| match count.count() {
            Ok(_) => error.help("`enabled = false` leaves a consumer out"),
            Err(_) => error,
        })
    })?;
    let each = fields.or("each", Each::default(), Each::read)?;
    let culprit = fields.get("each").or(fields.get("count")).unwrap_or(fields.required("name")?);
    budget.add_instances(each.len().saturating_mul(count.into()), culprit)?;
    let (start, stop) = super::lifetime(fields)?;
    let instantly = Service::Drawn(Distribution::Constant(0.0));
    Ok(Consumer {
        name: name.to_owned(),
        groups: each.groups(fields, dialect, budget)?,
        count,
        service: fields.or("service", instantly, distribution::service)?,
        prefetch: fields
            .optional("prefetch", |field| Ok(field.limit(Field::count)?.unwrap_or(MAX_COUNT)))?,
        start,
        stop,
        offline: fields.or("offline", Vec::new(), spans)?,
        failure_rate: fields.or("failure_rate", 0.0, Field::share)?,
        fails: fields.or("fails", None, |field| selector(field, dialect))?,
        failing: fields.or("failing", Vec::new(), spans)?,
        ack: fields.or("ack", Ack::After, Field::word)?,
        exclusive: fields.or("exclusive", false, Field::flag)?,
        durable: fields.or("durable", false, Field::flag)?,
        shared: fields.or("shared", false, Field::flag)?,
    })
}

/// In order, with those that touch or overlap made one.
fn spans(field: Field) -> Result<Vec<Range<SimTime>>> {
    let span = |pair: Field| {
        if pair.node.items().len() != 2 {
            let message = format!("`{}` must be a list of pairs", pair.key);
            return Err(pair
                .error(message)
                .help(r#"write it like [["10s", "20s"], ["50s", "55s"]]"#));
        }
        pair.bounds(Field::instant).map(|(start, end)| start..end)
    };
    let mut spans = field.list()?.into_iter().map(span).collect::<Result<Vec<_>>>()?;
    spans.retain(|span| !span.is_empty());
    spans.order_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    Ok(spans)
}
