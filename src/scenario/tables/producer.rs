//! `[[producer]]`.

use std::path::Path;

use indexmap::IndexMap;

use super::{distribution, generator::generator, trace::trace};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::field::{Field, Fields};
use crate::scenario::{Arrivals, Distribution, Producer, Quantity, RateStep, Reply, Source, keys};

const MAX_CONNECTIONS: u32 = 100_000;

pub(super) fn producer(fields: Fields, folder: &Path) -> Result<Producer> {
    let (start, stop) = super::lifetime(fields)?;
    let messages = |field: Field| field.whole(0..=u64::MAX >> 1);
    let backlog = fields.or("backlog", 0, messages)?;
    let property = |entry: Field| Ok((entry.key.to_owned(), generator(entry)?));
    Ok(Producer {
        name: fields.required("name")?.name()?.to_owned(),
        source: source(fields, backlog, folder)?,
        arrivals: fields.or("arrivals", Arrivals::Poisson, Field::word)?,
        burst: fields.or("burst", 1, Field::positive_count)?,
        start,
        stop,
        messages: fields.limit("messages", messages)?,
        backlog,
        size: fields.or("size", Distribution::Constant(1024.0), distribution::size)?,
        persistent: fields.or("persistent", false, Field::flag)?,
        priority: fields.or("priority", 4, |field| field.whole(0..=9))?,
        ttl: fields.limit("ttl", Field::positive_span)?,
        connections: fields.or("connections", 1, |field| field.whole(1..=MAX_CONNECTIONS))?,
        reply: fields.optional("reply", reply)?,
        properties: fields
            .or("properties", IndexMap::new(), |table| table.entries()?.map(property).collect())?,
    })
}

fn source(fields: Fields, backlog: u64, folder: &Path) -> Result<Source> {
    let steady = |per_second| Source::Schedule(vec![RateStep { at: SimTime::START, per_second }]);
    let form = if backlog > 0 { fields.rival()? } else { Some(fields.required_rival()?) };
    let key = form.map(|form| form.key);
    if key != Some("trace") {
        fields.only_with("`trace`", keys::TRACE.iter().map(|key| key.name))?;
    }
    if matches!(key, Some("trace" | "outstanding")) {
        fields.only_with("`rate` or `schedule`", keys::PACING.iter().map(|key| key.name))?;
    }
    let Some(form) = form else { return Ok(steady(0.0)) };
    match form.key {
        "rate" => match form.figure(Quantity::Rate)? {
            0.0 if backlog == 0 => {
                Err(form.must_be("more than zero").help("`enabled = false` leaves a producer out"))
            }
            per_second => Ok(steady(per_second)),
        },
        "schedule" => schedule(form).map(Source::Schedule),
        "trace" => Ok(Source::Trace(Box::new(trace(fields, folder)?))),
        _ => Ok(Source::ClosedLoop { outstanding: form.positive_count()? }),
    }
}

fn schedule(field: Field) -> Result<Vec<RateStep>> {
    let mut previous = None;
    field.filled_list(|step| {
        let step = step.fields(&keys::STEP)?;
        let at = step.required("at")?.instant()?;
        if previous.replace(at) >= Some(at) {
            return Err(step.required("at")?.must_be("later than in the step before"));
        }
        Ok(RateStep { at, per_second: step.required("rate")?.figure(Quantity::Rate)? })
    })
}

fn reply(field: Field) -> Result<Reply> {
    let fields = field.fields(&keys::REPLY)?;
    Ok(Reply {
        timeout: fields.limit("timeout", Field::positive_span)?.unwrap_or(Span::FOREVER),
        ttl: fields.limit("ttl", Field::positive_span)?,
        clients: fields.or("clients", 1, |field| field.whole(1..=MAX_CONNECTIONS))?,
    })
}
