//! The recommended design as things to set up: destinations, routing rules and subscriptions.

use rustc_hash::FxHashSet;

use super::advice::{Deployed, Deployment, Subscription};
use super::candidate::Candidate;
use super::layouts::Layout;
use crate::scenario::{self, Design, Routing, ScenarioFile};
use crate::sim::Plan;
use crate::topology::{Destination, Reader};
use crate::workload::TraceCache;
use crate::{Error, Result};

const HEADING: &str = "# The design that `brokersim advise` recommends. `brokersim run` takes this file as it is.\n\n";

/// It is read back from the file that the user gets, so the two cannot differ.
pub(super) fn deployment(
    layout: &Layout,
    candidate: &Candidate,
    traces: &TraceCache,
) -> Result<Deployment> {
    let text = toml::to_string(&candidate.document(layout))
        .map_err(|cause| Error::failure(format!("cannot write the design as TOML: {cause}")))?;
    let toml = format!("{HEADING}{text}");
    let scenario = ScenarioFile::from_toml(&toml, "recommended.toml")?.check()?;
    let plan = Plan::new(&scenario, &scenario.designs[0], traces)?;
    let mut taken = FxHashSet::default();
    let deployed = |destination: &Destination| {
        let plain = broker_name(&destination.name);
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        Deployed {
            name: [plain.clone()]
                .into_iter()
                .chain(numbered)
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default(),
            kind: destination.kind.noun(),
            accepts: destination.rule.clone(),
            subscriptions: destination
                .readers
                .iter()
                .map(|reader| subscription(&plan, destination, reader))
                .collect(),
        }
    };
    let destinations = plan.topology.destinations.iter().map(deployed).collect();
    let (routing, topology) = (routing(plan.design), plan.topology.destinations);
    Ok(Deployment { routing, destinations, toml, topology, scenario })
}

fn subscription(plan: &Plan<'_>, destination: &Destination, reader: &Reader) -> Subscription {
    let consumer = &plan.design.consumers[reader.consumer];
    Subscription {
        consumer: consumer.groups[reader.group].name.clone(),
        instances: consumer.count,
        prefetch: Some(plan.design.prefetch(consumer, destination.kind))
            .filter(|&prefetch| prefetch < u32::MAX),
        selector: reader.selector.as_ref().map(ToString::to_string),
    }
}

/// To ActiveMQ a comma joins destinations, `*` and `>` are wildcards, and `?` starts options.
fn broker_name(name: &str) -> String {
    let plain = |letter: char| match letter {
        '=' | ',' | '.' => '.',
        letter if letter.is_alphanumeric() || letter == '-' => letter,
        _ => '_',
    };
    name.chars().map(plain).collect()
}

fn routing(design: &Design) -> String {
    let sender = if design.routing == Routing::Broker {
        "A router in the broker sends"
    } else {
        "Producers send"
    };
    match &design.layout {
        scenario::Layout::Single => {
            "Producers send every message to the one destination.".to_owned()
        }
        scenario::Layout::Split { by, buckets: Some(buckets) } => format!(
            "{sender} a message by its `{}`: with the values sorted and numbered from 0, number n goes to bucket n mod {buckets}.",
            by.join("` and `")
        ),
        _ if design.fan_out => {
            format!("{sender} a copy of a message to every destination that accepts it.")
        }
        _ => format!("{sender} a message to the first destination that accepts it."),
    }
}
