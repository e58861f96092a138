//! The recommended design as things to set up: destinations, routing rules and subscriptions.

use serde::Serialize;

use super::candidate::Candidate;
use super::layouts::Layout;
use crate::data::TraceCache;
use crate::model::sim::Plan;
use crate::scenario::{self, Design, Scenario, ScenarioFile};
use crate::selector::Value;
use crate::traffic::topology::{Destination, Reader};
use crate::vendor::{Setup, Vendor};
use crate::{Error, Result};

pub(crate) struct Deployment {
    /// One for each of `topology`.
    pub destinations: Vec<DeployedDestination>,
    /// The recommended scenario as a file, and as checked.
    pub toml: String,
    pub scenario: Scenario,
    pub topology: Vec<Destination>,
    pub vendor: Vendor,
    /// For a split into buckets: the values of each combination, and the name of its destination.
    pub routing_table: Vec<(Vec<Value>, String)>,
}

impl Deployment {
    /// The recommended scenario has only this design.
    pub fn design(&self) -> &Design {
        &self.scenario.designs[0]
    }

    /// What the broker's configuration is written from.
    pub fn setup(&self) -> Setup<'_> {
        Setup::new(self.design(), &self.topology)
    }
}

/// A destination of [`Deployment::topology`], as an operator sets it up.
#[derive(Serialize)]
pub(crate) struct DeployedDestination {
    /// Free of the characters that mean something to a broker.
    pub name: String,
    pub kind: &'static str,
    /// What producers send to, where it is the broker that brings messages here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fed_by: Option<String>,
    /// Its routing rule, for display. `None` accepts everything.
    pub accepts: Option<String>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Serialize)]
pub(crate) struct Subscription {
    pub consumer: String,
    pub instances: u32,
    /// Where each instance is a Spring container: its listener threads, as `MIN-MAX`.
    pub concurrency: Option<String>,
    /// `None` is unlimited.
    pub prefetch: Option<u32>,
    pub selector: Option<String>,
    /// The consumer's index among the design's consumers.
    #[serde(skip)]
    pub index: usize,
}

/// The deployment is read back from the file that the user gets, so the two cannot differ.
pub(super) fn deployment(
    layout: &Layout,
    candidate: &Candidate,
    traces: &TraceCache,
) -> Result<Deployment> {
    let mut changes = Vec::new();
    for setting in candidate.settings(layout) {
        changes.extend(layout.file.for_design(layout.name(), &setting));
    }
    let toml = toml::to_string(&layout.file.with(&changes)?.to_toml())
        .map_err(|cause| Error::failure(format!("cannot write the design as TOML: {cause}")))?;
    let scenario = ScenarioFile::from_toml(&toml, "recommended.toml")?.check()?;
    let plan = Plan::new(&scenario, &scenario.designs[0], traces)?;
    let setup = Setup::new(plan.design, &plan.topology.destinations);
    let vendor = setup.vendor;
    let mut destinations = Vec::new();
    for (index, destination) in plan.topology.destinations.iter().enumerate() {
        let (kind, entrance) = setup.entrance(index);
        let name = setup.names[index].clone();
        let readers = destination.readers.iter();
        destinations.push(DeployedDestination {
            fed_by: (entrance != name).then(|| format!("{} {entrance}", kind.noun())),
            name,
            kind: destination.kind.noun(),
            accepts: destination.rule.clone(),
            subscriptions: readers
                .map(|reader| subscription(plan.design, destination, reader))
                .collect(),
        });
    }
    let mut routing_table = Vec::new();
    if let scenario::Layout::Split { buckets: Some(_), .. } = plan.design.layout {
        for (values, index) in plan.topology.routing_table() {
            routing_table.push((values.into_iter().cloned().collect(), setup.names[index].clone()));
        }
    }
    let topology = plan.topology.destinations;
    Ok(Deployment { destinations, toml, topology, scenario, vendor, routing_table })
}

fn subscription(design: &Design, destination: &Destination, reader: &Reader) -> Subscription {
    let consumer = &design.consumers[reader.consumer];
    let prefetch = design.prefetch(consumer, destination.kind);
    Subscription {
        consumer: consumer.groups[reader.group].name.clone(),
        index: reader.consumer,
        instances: consumer.count,
        concurrency: consumer
            .container
            .map(|container| format!("{}-{}", container.min, container.max)),
        prefetch: (prefetch < u32::MAX).then_some(prefetch),
        selector: reader.selector.as_ref().map(ToString::to_string),
    }
}
