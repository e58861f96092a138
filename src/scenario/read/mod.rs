//! From the tree to a checked [`Scenario`]: the steps that involve more than one table.

mod coherence;
mod design;

use std::path::Path;

use super::field::{Field, Fields, Named};
use super::tables::broker::BROKER;
use super::tables::budget::Budget;
use super::tables::consumer::CONSUMER;
use super::tables::design::{DESIGN, Design, default_design};
use super::tables::objective::{OBJECTIVE, objective};
use super::tables::producer::PRODUCER;
use super::tables::top_level::{SCENARIO, Scenario, document, field, limits};
use super::tree::Node;
use crate::Result;
use crate::engine::Span;
use design::Base;

const MAX_REPLICATIONS: u32 = 10_000;
const MAX_DESIGNS: usize = 1000;

pub(super) fn scenario(root: &Node, path: &Path) -> Result<Scenario> {
    let top = document(root, &SCENARIO)?;
    let base = Base {
        broker: top.optional("broker", |field| field.fields(&BROKER))?,
        producers: top.or("producer", Named::new(), |it| it.named_tables(&PRODUCER))?,
        consumers: top.or("consumer", Named::new(), |it| it.named_tables(&CONSUMER))?,
        folder: path.parent().unwrap_or(Path::new("")),
        limits: limits(root)?,
        traffic: top.or("traffic", 1.0, |field| field.number_in(1e-6..=1e6))?,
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
    let objectives = top.or("objective", Vec::new(), |field| field.tables(&OBJECTIVE))?;
    Ok(Scenario {
        name: top.or("name", &*file_name, Field::text)?.to_owned(),
        duration,
        warmup,
        seed: top.or("seed", 1, |field| field.whole(0..=u64::MAX))?,
        replications: top.or("replications", replications, |it| it.whole(1..=MAX_REPLICATIONS))?,
        traffic: base.traffic,
        is_random,
        designs,
        objectives: objectives
            .into_iter()
            .map(|it| objective(it, &base.producers, &base.consumers))
            .collect::<Result<_>>()?,
        limits: base.limits,
    })
}

fn designs(top: Fields, base: &Base) -> Result<Vec<Design>> {
    let default = default_design(&top.node.origin);
    let mut tables: Vec<_> =
        top.or("design", Named::new(), |it| it.named_tables(&DESIGN))?.into_values().collect();
    if tables.is_empty() {
        tables.push(field("design", &default).fields(&DESIGN)?);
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
