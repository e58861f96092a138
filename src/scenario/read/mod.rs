//! From the tree to a checked [`Scenario`], a file for each kind of table.

mod broker;
mod budget;
mod coherence;
mod consumer;
mod design;
mod distribution;
mod each;
mod generator;
mod objective;
mod producer;
mod selector;
mod trace;

use std::path::Path;

use super::field::{Field, Fields};
use super::shape::Section;
use super::tree::{Data, Node, Origin, Table};
use super::{Limits, Scenario, keys};
use crate::Result;
use crate::engine::{SimTime, Span};
use budget::Budget;
use design::{Base, Named};
use objective::objective;

const FORMAT: u32 = 1;
const MAX_REPLICATIONS: u32 = 10_000;
const MAX_DESIGNS: usize = 1000;

impl Default for Limits {
    fn default() -> Self {
        Self {
            instances: 200_000,
            destinations: 100_000,
            subscriptions: 2_000_000,
            messages_held: 20_000_000,
            messages: 1_000_000_000,
            grid_points: 10_000,
        }
    }
}

pub(super) fn scenario(root: &Node, path: &Path) -> Result<Scenario> {
    let top = document(root, &keys::SCENARIO)?;
    let base = Base {
        broker: top.optional("broker", |field| field.fields(&keys::BROKER))?,
        producers: named(top.get("producer"), &keys::PRODUCER)?,
        consumers: named(top.get("consumer"), &keys::CONSUMER)?,
        folder: path.parent().unwrap_or(Path::new("")),
        limits: limits(root)?,
    };
    let duration = top.required("duration")?.positive_span()?;
    let warmup = top.or("warmup", Span::ZERO, |field| match field.span()? {
        warmup if warmup >= duration => Err(field.must_be("shorter than `duration`")),
        warmup => Ok(warmup),
    })?;
    if base.producers.is_empty() {
        let help = "add a [[producer]] with a `name` and a `rate`";
        return Err(root.origin.error("the scenario has no producer").help(help));
    }
    let designs = designs(top, &base)?;
    let is_random = designs.iter().any(coherence::is_random);
    let replications = if is_random { 5 } else { 1 };
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let objectives = top.or("objective", Vec::new(), |field| field.tables(&keys::OBJECTIVE))?;
    Ok(Scenario {
        name: top.or("name", &*file_name, Field::text)?.to_owned(),
        duration,
        warmup,
        seed: top.or("seed", 1, |field| field.whole(0..=u64::MAX))?,
        replications: top.or("replications", replications, |it| it.whole(1..=MAX_REPLICATIONS))?,
        is_random,
        designs,
        objectives: objectives.into_iter().map(|it| objective(it, &base)).collect::<Result<_>>()?,
        limits: base.limits,
    })
}

/// The top of a file. Its `format` is checked first, since a later one explains unknown keys.
pub(super) fn document<'a>(root: &'a Node, section: &'static Section) -> Result<Fields<'a>> {
    if let Some(node) = root.get("format") {
        let format = Field { key: "format", node };
        if format.positive_count()? != FORMAT {
            return Err(format.must_be(FORMAT).help("this file needs a newer brokersim"));
        }
    }
    Field { key: section.title, node: root }.fields(section)
}

/// The design of a file that has none.
pub(super) fn default_design(origin: &Origin) -> Node {
    let name = Node::new(Data::Text("single".into()), origin);
    Node::new(Data::Table(Table::from([("name".into(), name)])), origin)
}

fn designs(top: Fields, base: &Base) -> Result<Vec<super::Design>> {
    let default = default_design(&top.node.origin);
    let mut tables: Vec<_> = named(top.get("design"), &keys::DESIGN)?.into_values().collect();
    if tables.is_empty() {
        tables.push(Field { key: "design", node: &default }.fields(&keys::DESIGN)?);
    }
    if let Some(excess) = tables.get(MAX_DESIGNS) {
        let message = format!("a scenario may have at most {MAX_DESIGNS} designs");
        return Err(excess
            .node
            .origin
            .error(message)
            .help("[sweep] varies one design in many ways"));
    }
    let mut budget = Budget::new(&base.limits);
    let designs =
        tables.into_iter().map(|it| base.design(it, &mut budget)).collect::<Result<Vec<_>>>()?;
    base.check_unused(&designs, &mut budget)?;
    for design in &designs {
        coherence::fits_limits(design, top.required("duration")?, &base.limits)?;
    }
    Ok(designs)
}

pub(super) fn limits(root: &Node) -> Result<Limits> {
    let default = Limits::default();
    let Some(node) = root.get("limits") else { return Ok(default) };
    let fields = Field { key: "limits", node }.fields(&keys::LIMITS)?;
    let ceiling = |field: Field| Ok(field.limit(|it| it.whole(1..=u64::MAX))?.unwrap_or(u64::MAX));
    Ok(Limits {
        instances: fields.or("instances", default.instances, ceiling)?,
        destinations: fields.or("destinations", default.destinations, ceiling)?,
        subscriptions: fields.or("subscriptions", default.subscriptions, ceiling)?,
        messages_held: fields.or("messages_held", default.messages_held, ceiling)?,
        messages: fields.or("messages", default.messages, ceiling)?,
        grid_points: fields.or("grid_points", default.grid_points, ceiling)?,
    })
}

/// The tables of an array, each of which has a name of its own.
fn named<'a>(array: Option<Field<'a>>, section: &'static Section) -> Result<Named<'a>> {
    let mut named = Named::new();
    let Some(array) = array else { return Ok(named) };
    for table in array.tables(section)? {
        let name = table.required("name")?;
        if named.insert(name.name()?, table).is_some() {
            let message = format!("there is already a {} named `{}`", array.key, name.name()?);
            return Err(name.error(message));
        }
    }
    Ok(named)
}

/// `start` and `stop`.
fn lifetime(fields: Fields) -> Result<(SimTime, SimTime)> {
    let start = fields.or("start", SimTime::START, Field::instant)?;
    match fields.limit("stop", Field::instant)?.unwrap_or(SimTime::NEVER) {
        stop if stop <= start => Err(fields.required("stop")?.must_be("later than `start`")),
        stop => Ok((start, stop)),
    }
}

/// The size of one message or thread, small enough to be multiplied by their number.
fn small_size(field: Field) -> Result<u64> {
    match field.bytes()? {
        bytes if bytes > 2 << 30 => Err(field.must_be("at most 2GiB")),
        bytes => Ok(bytes),
    }
}
