//! From the tree to a checked [`Scenario`]: the steps that involve more than one table.

mod chains;
mod coherence;
mod design;
mod layout;
mod objectives;
mod randomness;
mod unused;
mod warnings;

use std::path::Path;

use self::design::Base;
use super::field::{Field, Fields};
use super::folder::Folder;
use super::tables::budget::Budget;
use super::tables::design::{DESIGN, Design, default_design};

use super::tables::producer::{Producer, Source, traffic_factor};
use super::tables::stress::TroubleSizes;
use super::tables::top_level::{SCENARIO, Scenario, document, field, limits};
use super::tree::Node;
use crate::Result;
use crate::engine::Span;

const MAX_REPLICATIONS: u32 = 10_000;
const MAX_DESIGNS: usize = 1000;

const DEFAULT_REPLICATIONS: u32 = 5;
/// `duration = "auto"` stops when an interval looks narrow, which favours intervals that are narrow
/// by chance. With more replications, fewer are.
const AUTO_REPLICATIONS: u32 = 10;

/// The first try of `duration = "auto"` lasts this long, unless that sends too few or too many.
const FIRST_TRY_SECONDS: f64 = 60.0;
const FIRST_TRY_MIN_MESSAGES: f64 = 1000.0;
const FIRST_TRY_MAX_MESSAGES: f64 = 50_000.0;
/// The rate assumed of a closed loop, whose real rate is known only afterwards.
const CLOSED_LOOP_PER_S: f64 = 10_000.0;
/// The least rate assumed of a design, so that the first try has an end.
const MIN_PER_S: f64 = 1e-3;

pub(super) fn scenario(root: &Node, path: &Path, folder: Folder) -> Result<Scenario> {
    let top = document(root, &SCENARIO)?;
    let base = Base {
        broker: top.optional_table("broker")?,
        producers: top.named_tables("producer")?,
        consumers: top.named_tables("consumer")?,
        resources: top.named_tables("resource")?,
        folder,
        limits: limits(root)?,
        traffic: top.or("traffic", 1.0, traffic_factor)?,
    };
    let duration_field = top.required("duration")?;
    let length_is_auto = duration_field.is_word("auto");
    let stated_duration = if length_is_auto { None } else { Some(duration_field.positive_span()?) };
    let warmup = warmup(top, stated_duration)?;
    if base.producers.is_empty() {
        let help = "add a [[producer]] with a `name` and a `rate`";
        return Err(top.error("the scenario has no producer").help(help));
    }

    let mut designs = designs(top, &base)?;
    let duration = match stated_duration {
        Some(duration) => duration,
        None => warmup + first_try(duration_field, &designs)?,
    };
    for design in &designs {
        coherence::check_message_limits(design, duration_field, duration, &base.limits)?;
    }

    let is_random = designs.iter().any(Design::is_random);
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let objectives = objectives::read(top, &base, &mut designs)?;
    let mut scenario = Scenario {
        name: top.or("name", &*file_name, Field::text)?.to_owned(),
        duration,
        warmup,
        length_is_auto,
        seed: top.or("seed", 1, |field| field.whole(0..=u64::MAX))?,
        replications: match top.get("replications") {
            Some(field) => field.whole(1..=MAX_REPLICATIONS)?,
            None if !is_random => 1,
            None if length_is_auto => AUTO_REPLICATIONS,
            None => DEFAULT_REPLICATIONS,
        },
        traffic: base.traffic,
        is_random,
        designs,
        objectives,
        stress: match top.optional_table("stress")? {
            Some(table) => TroubleSizes::read(table)?,
            None => TroubleSizes::default(),
        },
        limits: base.limits,
        warnings: Vec::new(),
    };
    scenario.warnings = warnings::warnings(&scenario, root);
    Ok(scenario)
}

fn warmup(top: Fields, duration: Option<Span>) -> Result<Span> {
    let Some(field) = top.get("warmup") else { return Ok(Span::ZERO) };
    let warmup = field.span()?;
    match duration {
        Some(duration) if warmup >= duration => Err(field.must_be("shorter than `duration`")),
        _ => Ok(warmup),
    }
}

fn designs(top: Fields, base: &Base) -> Result<Vec<Design>> {
    let default = default_design(&top.node.origin);
    let mut tables: Vec<Fields> = top.named_tables("design")?.into_values().collect();
    if tables.is_empty() {
        tables.push(field("design", &default).fields(&DESIGN)?);
    }
    if let Some(excess) = tables.get(MAX_DESIGNS) {
        let message = format!("a scenario may have at most {MAX_DESIGNS} designs");
        return Err(excess.error(message).help("[sweep] varies one design in many ways"));
    }
    let mut budget = Budget::new(&base.limits);
    let mut designs = Vec::new();
    for table in tables {
        designs.push(base.design(table, &mut budget)?);
    }
    base.check_unused(&designs, &mut budget)?;
    Ok(designs)
}

/// The measured time with which `duration = "auto"` begins.
fn first_try(duration: Field, designs: &[Design]) -> Result<Span> {
    if let Some((name, key)) = designs.iter().find_map(Design::change_over_time) {
        let cause = format!("`duration = \"auto\"` needs steady traffic, but `{name}` has `{key}`");
        return Err(duration.error(cause).help("give a duration that covers what happens"));
    }
    let mut per_s = MIN_PER_S;
    for design in designs {
        per_s = per_s.max(design.producers.iter().map(steady_rate).sum());
    }
    let messages =
        (FIRST_TRY_SECONDS * per_s).clamp(FIRST_TRY_MIN_MESSAGES, FIRST_TRY_MAX_MESSAGES);
    Ok(Span::from_secs_f64(messages / per_s))
}

fn steady_rate(producer: &Producer) -> f64 {
    match &producer.source {
        Source::Schedule(schedule) => schedule.steps()[0].per_second,
        Source::After(_) => 0.0,
        _ => CLOSED_LOOP_PER_S,
    }
}
