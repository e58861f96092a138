//! The layouts that the search thinks of itself: one destination, one for each consumer, splits by
//! a property, and busy consumers apart from the rest.

use indexmap::IndexSet;
use toml::Table;

use super::{Draft, tenants};
use crate::analysis::search::{Tenants, TrafficSample};
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Consumer, Design, Kind, Objective, Replies};

/// So many of the properties that selectors test are tried for a split.
const MAX_SPLIT_PROPERTIES: usize = 8;
/// A property with more values is only spread over buckets.
pub(super) const MAX_DESTINATIONS: usize = 1024;
/// The values of a property are counted up to this many.
const MAX_VALUES: usize = 100_000;
const BUCKETS: [u32; 6] = [2, 4, 8, 16, 64, 256];
/// So many of the busiest consumers are tried on a destination of their own.
const MAX_ISOLATED: usize = 6;
/// A routing rule joins the selectors of at most so many groups.
const MAX_JOINED: usize = 32;

/// Each draft has only the keys of its layout.
pub(super) fn drafts(
    start: &Plan<'_>,
    objectives: &[Objective],
    sample: &TrafficSample,
) -> Vec<Draft> {
    let design = start.design;
    let mut per_consumer = Draft::new("per-consumer");
    per_consumer.set("layout", "per-consumer".into());
    let mut drafts = vec![per_consumer];
    // Queues that are each sent a copy cannot be merged without losing copies.
    if design.kind == Kind::Topic || !design.fan_out {
        drafts.insert(0, Draft::new("single"));
        drafts.extend(splits(start, sample.tenants.as_ref()));
        for apart in consumers_to_set_apart(design, objectives, sample) {
            drafts.extend(set_apart(&apart, design, sample));
        }
    }
    if design.kind == Kind::Topic {
        // Each subscriber of a topic gets a copy, so a layout that routes by consumer has to copy too.
        for draft in &mut drafts {
            if !draft.keys.is_empty() && !draft.keys.contains_key("by") {
                draft.set("fan_out", true.into());
            }
        }
    }
    let has_requests = design.producers.iter().any(|producer| producer.reply.is_some());
    if has_requests && design.replies == Replies::Selector {
        // Only the single destination and the one for each consumer are also tried with reply queues.
        for index in 0..drafts.len().min(2) {
            let mut draft = drafts[index].clone();
            draft.name += "-own-replies";
            draft.set("replies", "per-client".into());
            drafts.push(draft);
        }
    }
    drafts
}

/// A property that selectors test or that tells tenants apart, and how many values it takes.
struct Property<'a> {
    name: &'a str,
    values: usize,
}

/// Splits by each property, in buckets and by value, and by all properties at once.
fn splits(start: &Plan<'_>, tenants: Option<&Tenants>) -> Vec<Draft> {
    let properties = split_properties(start, tenants);
    let mut drafts = Vec::new();
    let mut combinations = 1_usize;
    for &Property { name, values } in &properties {
        match tenants {
            Some(tenants) if tenants.property == name => {
                drafts.extend(tenants::drafts(tenants, values))
            }
            _ => drafts.extend(in_buckets(name, values)),
        }
        if values <= MAX_DESTINATIONS {
            drafts.push(split(vec![name]));
        }
        combinations = combinations.saturating_mul(values);
    }
    if properties.len() > 1 && combinations <= MAX_DESTINATIONS {
        drafts.push(split(properties.iter().map(|property| property.name).collect()));
    }
    drafts
}

fn in_buckets(property: &str, values: usize) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for buckets in BUCKETS {
        if (buckets as usize) < values {
            let mut draft = split(vec![property]);
            draft.name += &format!("-in-{buckets}");
            draft.set("buckets", buckets.into());
            drafts.push(draft);
        }
    }
    drafts
}

pub(super) fn split(by: Vec<&str>) -> Draft {
    let mut draft = Draft::new(&format!("by-{}", by.join("-")));
    draft.set("layout", "split".into());
    draft.set("by", by.into());
    draft
}

fn split_properties<'a>(start: &Plan<'a>, tenants: Option<&'a Tenants>) -> Vec<Property<'a>> {
    let mut tested = IndexSet::<&str>::from_iter(tenants.map(|tenants| tenants.property.as_str()));
    for group in start.design.consumers.iter().flat_map(|consumer| &consumer.groups) {
        if let Some(selector) = &group.selector {
            tested.extend(selector.identifiers());
        }
    }
    let workload = &start.workload;
    let mut slots = Vec::new();
    let mut properties = Vec::new();
    for name in tested {
        if properties.len() == MAX_SPLIT_PROPERTIES {
            break;
        }
        let Some(slot) = workload.schema().slot(name) else { continue };
        // A split by a copy is the same as one by its original.
        if slots.iter().any(|&seen| workload.are_copies(seen, slot)) {
            continue;
        }
        slots.push(slot);
        if let Some(values) = workload.distinct_values(slot, MAX_VALUES)
            && values.len() > 1
        {
            properties.push(Property { name, values: values.len() });
        }
    }
    properties
}

/// Sets of consumers, by their places: each busy one alone; the two busiest, the three busiest and
/// so on; and all that an objective names.
fn consumers_to_set_apart(
    design: &Design,
    objectives: &[Objective],
    sample: &TrafficSample,
) -> Vec<Vec<usize>> {
    let mut busiest = Vec::from_iter(0..design.consumers.len());
    busiest.retain(|&index| routing_rule(&[&design.consumers[index]]).is_some());
    busiest.order_by(|&a, &b| sample.loads[b].total_cmp(&sample.loads[a]));

    let mut named = Vec::new();
    for &index in &busiest {
        let name = &design.consumers[index].name;
        if objectives.iter().any(|objective| objective.metric.subject.covers_consumer(name)) {
            named.push(index);
        }
    }
    named.truncate(MAX_ISOLATED);
    busiest.truncate(MAX_ISOLATED);

    let mut sets = Vec::from_iter(busiest.chunks(1).map(<[usize]>::to_vec));
    for count in 2..=busiest.len() {
        sets.push(busiest[..count].to_vec());
    }
    if !named.is_empty() {
        sets.push(named);
    }
    sets
}

/// A destination for each of the consumers at the places `apart`, and one for the rest.
fn set_apart(apart: &[usize], design: &Design, sample: &TrafficSample) -> Option<Draft> {
    let mut rest = Vec::new();
    let mut groups_left = 0;
    for (index, consumer) in design.consumers.iter().enumerate() {
        if !apart.contains(&index) {
            rest.push(consumer);
            groups_left += consumer.groups.len();
        }
    }
    // With one group left over, this would be a destination for each consumer.
    if groups_left <= 1 {
        return None;
    }

    let mut name = String::new();
    let mut destinations = Vec::new();
    for &index in apart {
        let consumer = &design.consumers[index];
        name += &format!("{}-", consumer.name);
        destinations.push(destination(&consumer.name, routing_rule(&[consumer]), &[consumer]));
    }
    // Without a rule the shared destination takes what the others left, unless that is too much.
    let needs_rule = sample.has_unwanted || design.kind == Kind::Topic;
    let accepts = if needs_rule { routing_rule(&rest) } else { None };
    destinations.push(destination("shared", accepts, &rest));

    let mut draft = Draft::new(&format!("{name}apart"));
    draft.set("destination", destinations.into());
    Some(draft)
}

fn destination(name: &str, accepts: Option<String>, consumers: &[&Consumer]) -> Table {
    let readers = Vec::from_iter(consumers.iter().map(|consumer| consumer.name.as_str()));
    let mut table = Table::new();
    table.insert("name".into(), name.into());
    table.insert("consumers".into(), readers.into());
    if let Some(rule) = accepts {
        table.insert("accepts".into(), rule.into());
    }
    table
}

/// A selector for what any of `consumers` wants; `None` if that is everything, or too long to write.
fn routing_rule(consumers: &[&Consumer]) -> Option<String> {
    let mut selectors = Vec::new();
    for group in consumers.iter().flat_map(|consumer| &consumer.groups) {
        selectors.push(group.selector.as_ref()?);
    }
    if let [only] = selectors[..] {
        return Some(only.source().to_owned());
    }
    if selectors.len() > MAX_JOINED {
        return None;
    }
    let mut terms = Vec::new();
    for selector in selectors {
        terms.push(selector.as_term()?);
    }
    Some(terms.join(" OR "))
}
