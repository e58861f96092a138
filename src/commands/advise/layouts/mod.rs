//! The layouts worth trying: each carries the same messages to the same consumers.

mod generated;
mod tenants;

use std::cmp::Reverse;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use toml::{Table, Value};

use super::advice::{Note, Outline};
use crate::Result;
use crate::analysis::Lab;
use crate::analysis::search::{Search, Sizes, Tenants, TrafficSample};
use crate::analysis::troubles::StressPlan;
use crate::data::TraceCache;
use crate::model::sim::Plan;
use crate::scenario::{self, Design, Kind, Scenario, ScenarioFile};
use crate::text::folded;

/// The keys of a design that say where messages go.
const SHAPE_KEYS: [&str; 8] =
    ["layout", "by", "buckets", "assign", "apart", "selector_aware", "take_turns", "destination"];
/// The keys of a destination that are no settings of the broker.
const DESTINATION_SHAPE_KEYS: [&str; 4] = ["name", "kind", "accepts", "consumers"];
/// The keys of a design that say how messages travel.
const DELIVERY_KEYS: [&str; 4] = ["kind", "fan_out", "routing", "replies"];
/// The keys of a design that change the workload or the broker.
const OVERRIDE_KEYS: [&str; 4] = ["broker", "producer", "consumer", "resource"];

pub(super) struct Layout {
    /// The scenario with this one design, as a file and as checked.
    pub file: ScenarioFile,
    pub scenario: Scenario,
    pub outline: Outline,
    pub destinations: usize,
    /// Whether some messages can fill a page, and so hold up others that would go first.
    pub shares_pages: bool,
    /// Whether it is one destination, one for each tenant, or a split by tenant between those.
    pub is_by_tenant: bool,
    pub sizes: Sizes,
    /// For each consumer of `sizes`, the prefetch that it has unless that is changed.
    pub prefetches: Vec<u32>,
    pub troubles: StressPlan,
    /// Two layouts with one fingerprint route every message alike.
    fingerprint: u64,
}

/// How much a layout's consumers depend on one another. An earlier field outweighs a later one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dependence {
    /// The instances that it has with a count of one for each consumer.
    min_instances: u64,
    shares_pages: bool,
    /// The destinations over which it spreads the tenants.
    spread: Reverse<usize>,
}

/// What all the layouts of one search have in common.
pub(super) struct Origin<'a> {
    /// The design that the search starts from.
    pub start: &'a Plan<'a>,
    pub sample: &'a TrafficSample,
    pub traces: &'a TraceCache,
    /// The multiple of today's traffic to size for.
    pub headroom: f64,
}

impl Layout {
    /// `None` if the one design of `file` would change what the application gets under the start.
    fn new(file: ScenarioFile, origin: &Origin<'_>) -> Result<Option<Self>> {
        let Origin { start, sample, traces, headroom } = *origin;
        let scenario = file.check()?;
        let plan = Plan::new(&scenario, &scenario.designs[0], traces)?;
        // Where destinations take turns, even the start may deliver the sample differently from itself.
        let is_start = plan.design.name == start.design.name;
        let Some(fingerprint) = sample.fingerprint(&plan).or(is_start.then_some(0)) else {
            return Ok(None);
        };
        if !keeps_order(&plan, start) {
            return Ok(None);
        }
        let sizes =
            Sizes::new(&scenario, &plan, sample).by_own_load(&scenario, &plan, sample, headroom);
        Ok(Some(Self {
            outline: outline(&plan),
            destinations: plan.roster.destinations.len(),
            shares_pages: shares_pages(&plan),
            is_by_tenant: sample
                .tenants
                .as_ref()
                .is_some_and(|tenants| is_by_tenant(plan.design, tenants)),
            prefetches: prefetches(&plan, &sizes),
            sizes,
            troubles: StressPlan::new(&file, &scenario, &plan, sample),
            fingerprint,
            file,
            scenario,
        }))
    }

    pub fn design(&self) -> &Design {
        &self.scenario.designs[0]
    }

    pub fn name(&self) -> &str {
        &self.design().name
    }

    pub fn search<'a>(&'a self, lab: &'a Lab<'a>) -> Search<'a> {
        Search::new(&self.file, &self.scenario, 0, lab)
    }

    pub fn dependence(&self) -> Dependence {
        let min_instances = self.sizes.instances(&vec![1; self.prefetches.len()]);
        let spread = Reverse(if self.is_by_tenant { self.destinations } else { 0 });
        Dependence { min_instances, shares_pages: self.shares_pages, spread }
    }
}

/// A design as a scenario file would have it.
#[derive(Clone)]
struct Draft {
    name: String,
    keys: Table,
}

impl Draft {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), keys: Table::new() }
    }

    fn set(&mut self, key: &str, value: Value) {
        self.keys.insert(key.to_owned(), value);
    }

    /// The scenario `root` with this as its only design.
    fn in_scenario(&self, root: &Table) -> Table {
        let mut design = Table::new();
        design.insert("name".into(), self.name.clone().into());
        design.extend(self.keys.clone().into_iter().filter(|(key, _)| key != "name"));
        let mut document = root.clone();
        document.insert("design".into(), vec![design].into());
        document
    }
}

/// The layouts to search, with that of `start` first, and notes on what is left out.
pub(super) fn list(
    file: &ScenarioFile,
    scenario: &Scenario,
    origin: &Origin<'_>,
) -> Result<(Vec<Layout>, Vec<Note>)> {
    let Origin { start, sample, .. } = *origin;
    let mut root = file.to_portable_toml()?;
    root.remove("sweep");
    root.insert("name".into(), scenario.name.clone().into());
    root.insert("replications".into(), scenario.replications.into());
    let written = match root.remove("design") {
        Some(designs) => designs.try_into().unwrap_or_default(),
        None => Vec::new(),
    };

    let mut notes = Vec::new();
    let mut drafts = written_drafts(&written, &start.design.name, &mut notes);
    notes.extend(note_on_own_settings(&drafts[0]));
    notes.extend(note_on_containers(start.design));
    if let Some(consumer) = start.design.consumers.iter().find(|it| !it.not_on.is_empty()) {
        notes.push(Note::TiedToDestinations(consumer.name.clone()));
    }
    let written_count = drafts.len();
    for draft in generated::drafts(start, &scenario.objectives, sample) {
        add_generated(&mut drafts, draft);
    }

    let mut layouts = Vec::new();
    let mut fingerprints = FxHashSet::default();
    for (index, draft) in drafts.into_iter().enumerate() {
        let file = file.with_table(draft.in_scenario(&root));
        match Layout::new(file, origin) {
            Ok(Some(layout)) if fingerprints.insert(layout.fingerprint) => layouts.push(layout),
            Ok(None) if index < written_count => {
                notes.push(Note::LeftOut { design: draft.name, start: start.design.name.clone() });
            }
            Err(error) if index == 0 => return Err(error),
            // A layout past one of the scenario's limits is simply not on offer, nor is a twin.
            Ok(_) | Err(_) => {}
        }
    }
    Ok((layouts, notes))
}

/// The design named `start`, and then that design with the layout of each other that is `written`.
fn written_drafts(written: &[Table], start: &str, notes: &mut Vec<Note>) -> Vec<Draft> {
    let base = written.iter().find(|design| name_of(design) == start).cloned().unwrap_or_default();
    let mut drafts = vec![Draft { name: start.to_owned(), keys: base.clone() }];
    for other in written {
        let mut draft = Draft::new(name_of(other));
        if draft.name == start {
            continue;
        }
        if OVERRIDE_KEYS.iter().any(|&key| other.get(key) != base.get(key)) {
            notes.push(Note::OnlyLayoutTried { design: draft.name.clone() });
        }
        draft.keys.extend(base.clone().into_iter().filter(|(key, _)| !is_layout_key(key)));
        draft.keys.extend(other.clone().into_iter().filter(|(key, _)| is_layout_key(key)));
        drafts.push(draft);
    }
    drafts
}

/// Adds the start, which is the first of `drafts`, in the shape of `generated` and under a free name.
fn add_generated(drafts: &mut Vec<Draft>, generated: Draft) {
    let mut name = generated.name;
    while drafts.iter().any(|draft| draft.name == name) {
        name.push('+');
    }
    let mut keys = drafts[0].keys.clone();
    if keys.get("layout").and_then(Value::as_str).map(folded) == Some(folded("virtual-topic")) {
        // Any other layout has to say that the broker makes copies.
        keys.remove("kind");
        keys.insert("routing".into(), "broker".into());
        keys.insert("fan_out".into(), true.into());
    }
    keys.retain(|key, _| !SHAPE_KEYS.contains(&key));
    keys.extend(generated.keys);
    drafts.push(Draft { name, keys });
}

fn name_of(design: &Table) -> &str {
    design["name"].as_str().unwrap_or_default()
}

fn is_layout_key(key: &str) -> bool {
    SHAPE_KEYS.contains(&key) || DELIVERY_KEYS.contains(&key)
}

fn note_on_own_settings(start: &Draft) -> Option<Note> {
    let mut keys = IndexSet::new();
    for destination in start.keys.get("destination")?.as_array()? {
        let written = destination.as_table()?.keys();
        keys.extend(written.filter(|key| !DESTINATION_SHAPE_KEYS.contains(&key.as_str())).cloned());
    }
    if keys.is_empty() {
        return None;
    }
    Some(Note::OwnSettings { design: start.name.clone(), keys: Vec::from_iter(keys) })
}

fn note_on_containers(design: &Design) -> Option<Note> {
    let mut names = Vec::new();
    for consumer in &design.consumers {
        if consumer.container.is_some() {
            names.push(consumer.name.clone());
        }
    }
    if names.is_empty() { None } else { Some(Note::Containers(names)) }
}

/// Message groups and exclusive consumers promise an order, which holds within one destination only.
fn keeps_order(plan: &Plan<'_>, start: &Plan<'_>) -> bool {
    let has_groups = may_part_groups(plan);
    ordered_subscriptions(plan, has_groups) <= ordered_subscriptions(start, has_groups)
}

/// Whether there are message groups, other than those of a split that keeps each on one destination.
fn may_part_groups(plan: &Plan<'_>) -> bool {
    let schema = plan.workload.schema();
    let Some(group) = schema.slot("JMSXGroupID") else { return false };
    let scenario::Layout::Split { by, .. } = &plan.design.layout else { return true };
    let is_the_group = |slot| slot == group || plan.workload.are_copies(slot, group);
    !by.iter().all(|name| schema.slot(name).is_some_and(is_the_group))
}

fn ordered_subscriptions(plan: &Plan<'_>, has_groups: bool) -> usize {
    let readers = plan.topology.destinations.iter().flat_map(|destination| &destination.readers);
    readers.filter(|reader| has_groups || plan.design.consumers[reader.consumer].exclusive).count()
}

fn shares_pages(plan: &Plan<'_>) -> bool {
    // An urgent message overtakes only those that are in the page with it.
    let producers = &plan.design.producers;
    let has_priorities = producers.iter().any(|producer| {
        producer.priority != producers[0].priority
            || producer.properties.contains_key("JMSPriority")
    });
    plan.topology.destinations.iter().any(|destination| {
        destination.kind == Kind::Queue
            && (has_priorities
                || destination.readers.iter().any(|reader| reader.selector.is_some()))
    })
}

fn is_by_tenant(design: &Design, tenants: &Tenants) -> bool {
    match &design.layout {
        scenario::Layout::Single => true,
        scenario::Layout::Split { by, .. } => *by == [&*tenants.property],
        scenario::Layout::PerConsumer => {
            design.consumers.iter().any(|it| tenants.have_groups_in(it))
        }
        _ => false,
    }
}

/// The prefetch of each of `sizes`, on the first destination that it reads.
fn prefetches(plan: &Plan<'_>, sizes: &Sizes) -> Vec<u32> {
    let mut prefetches = Vec::new();
    for size in &sizes.consumers {
        let consumer = &plan.design.consumers[size.consumer];
        prefetches.push(plan.design.prefetch(consumer, kind_read_by(plan, size.consumer)));
    }
    prefetches
}

fn kind_read_by(plan: &Plan<'_>, consumer: usize) -> Kind {
    for destination in &plan.topology.destinations {
        if destination.readers.iter().any(|reader| reader.consumer == consumer) {
            return destination.kind;
        }
    }
    plan.design.kind
}

fn outline(plan: &Plan<'_>) -> Outline {
    let destinations = &plan.topology.destinations;
    let topics = destinations.iter().filter(|destination| destination.kind == Kind::Topic).count();
    Outline {
        layout: plan.design.layout.clone(),
        queues: destinations.len() - topics,
        topics,
        replies: plan.design.replies,
    }
}
