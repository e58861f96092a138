//! A flood: one tenant sends as much again as a whole producer does.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::search::{Tenants, rounded};
use crate::assessment::objectives::tenant_name;
use crate::engine::SimTime;
use crate::model::sim::Plan;
use crate::scenario::{Change, Producer, Scenario, ScenarioFile, Source, format_duration};
use crate::traffic::workload::Domain;

pub(super) struct Flood {
    /// As in `tenant=37`.
    pub tenant: String,
    /// The consumer groups that serve only that tenant.
    pub own_groups: Vec<String>,
    /// The producer whose traffic it adds.
    pub producer: String,
    /// It adds a producer.
    pub change: Change,
}

/// A flood from the busiest tenant, and one from the quietest on the destination that most tenants share.
/// That one has had the least provided for it.
pub(super) fn floods(
    file: &ScenarioFile,
    scenario: &Scenario,
    plan: &Plan<'_>,
    tenants: &Tenants,
    during: &Range<SimTime>,
) -> Vec<Flood> {
    let Some(largest) = largest_producer(plan, &tenants.property) else { return Vec::new() };
    let Some(producer) = flooding_producer(file, scenario, plan, largest, during) else {
        return Vec::new();
    };
    let mut flooders = vec![0, quietest_of_most_shared(tenants, plan)];
    flooders.dedup();

    let mut floods = Vec::new();
    for tenant in flooders.into_iter().map(|index| &tenants.all[index]) {
        let value = &tenant.value;
        let mut table = producer.clone();
        let properties = table.entry("properties").or_insert(toml::Table::new().into());
        if let Some(properties) = properties.as_table_mut() {
            properties.insert(tenants.property.clone(), tenant.to_toml());
        }
        let name = producer["name"].as_str().unwrap_or_default();
        floods.push(Flood {
            tenant: tenant_name(&tenants.property, value),
            own_groups: tenants.own_groups(plan.design, value),
            producer: largest.name.clone(),
            change: Change::new(["producer", name], toml::Value::Table(table)),
        });
    }
    floods
}

/// An index into the tenants.
fn quietest_of_most_shared(tenants: &Tenants, plan: &Plan<'_>) -> usize {
    let destinations = tenants.destinations(plan);
    let mut sharing = FxHashMap::<Option<usize>, usize>::default();
    for &destination in &destinations {
        *sharing.entry(destination).or_default() += 1;
    }
    // The busiest come first, and of equals the last is taken.
    (0..destinations.len()).max_by_key(|&tenant| sharing[&destinations[tenant]]).unwrap_or(0)
}

/// Of the producers that have tenants, the one with the most messages.
fn largest_producer<'a>(plan: &Plan<'a>, property: &str) -> Option<&'a Producer> {
    let slot = plan.workload.schema().slot(property)?;
    let mut largest = None;
    let mut most = 0.0;
    for (index, producer) in plan.design.producers.iter().enumerate() {
        let is_paced = matches!(producer.source, Source::Schedule(_) | Source::Trace(_));
        let has_tenants = !matches!(plan.workload.domain(index, slot), Domain::Missing);
        let messages = plan.workload.expected_messages(index).unwrap_or(0.0);
        if is_paced && has_tenants && messages > most {
            largest = Some(producer);
            most = messages;
        }
    }
    largest
}

/// A copy of `producer`, which sends only `during` the flood.
fn flooding_producer(
    file: &ScenarioFile,
    scenario: &Scenario,
    plan: &Plan<'_>,
    producer: &Producer,
    during: &Range<SimTime>,
) -> Option<toml::Table> {
    let mut name = "flood".to_owned();
    while file.producer_table(&plan.design.name, &name).is_some() {
        name.push('+');
    }
    let mut table = file.producer_table(&plan.design.name, &producer.name)?;
    table.remove("backlog");
    table.insert("name".into(), name.into());
    table.insert("start".into(), format_duration(during.start.since_start()).into());
    table.insert("stop".into(), format_duration(during.end.since_start()).into());
    table.insert("traffic".into(), rounded(producer.traffic * scenario.stress.flood, 6).into());
    Some(table)
}
