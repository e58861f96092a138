//! What `inspect --json` prints.

use indexmap::IndexMap;
use serde::Serialize;

use super::Inspection;
use super::words::Words;
use crate::commands::inspect::account::Account;
use crate::commands::inspect::{Cause, Finding, Gap, Inspected, Movement};
use crate::observe::{Observed, Properties};
use crate::scenario::Kind;
use crate::vendor::Vendor;

#[derive(Serialize)]
pub(super) struct InspectionJson<'a> {
    broker: Option<&'a str>,
    make: &'static str,
    samples: usize,
    seconds: Option<f64>,
    destinations: Vec<DestinationJson<'a>>,
    notes: Vec<String>,
    curl: &'a str,
}

#[derive(Serialize)]
struct DestinationJson<'a> {
    name: &'a str,
    kind: &'static str,
    depth: u64,
    enqueue_per_s: Option<f64>,
    dequeue_per_s: Option<f64>,
    cause: Option<Cause>,
    could_be: Vec<Cause>,
    findings: Vec<FindingJson<'a>>,
    account: Option<Account>,
    consumers: Vec<ConsumersJson<'a>>,
    gap: Option<GapJson<'a>>,
    #[serde(flatten)]
    words: Option<Words>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    cause: Cause,
    subscription: Option<&'a str>,
    could_be: Vec<Cause>,
    #[serde(flatten)]
    words: Option<Words>,
}

#[derive(Serialize)]
struct ConsumersJson<'a> {
    selector: Option<&'a str>,
    count: u64,
    prefetch: Option<u64>,
}

#[derive(Serialize)]
struct GapJson<'a> {
    example: &'a Properties,
    remedy_selector: Option<&'a str>,
}

pub(super) fn inspection<'a>(inspection: &'a Inspection) -> InspectionJson<'a> {
    let observed = inspection.observed;
    let mut destinations = Vec::new();
    for inspected in &inspection.destinations {
        destinations.push(destination(inspected, observed));
    }
    InspectionJson {
        broker: observed.after.broker.name.as_deref(),
        make: if observed.after.make == Vendor::Classic { "classic" } else { "artemis" },
        samples: if observed.before.is_some() { 2 } else { 1 },
        seconds: observed.seconds,
        destinations,
        notes: inspection.notes(),
        curl: inspection.curl,
    }
}

fn destination<'a>(inspected: &'a Inspected, observed: &Observed) -> DestinationJson<'a> {
    let flow = &inspected.flow;
    let gap = match &inspected.coverage.gap {
        Gap::Proved { example, rest } => {
            Some(GapJson { example, remedy_selector: rest.as_deref() })
        }
        Gap::None | Gap::Unknown => None,
    };
    DestinationJson {
        name: &flow.now.name,
        kind: flow.now.kind.noun(),
        depth: flow.now.depth,
        enqueue_per_s: flow.per_second(flow.arrived()),
        dequeue_per_s: flow.per_second(flow.done()),
        cause: inspected.state().cause(),
        could_be: inspected.alternatives(inspected.worst()),
        findings: findings(inspected, observed),
        account: Account::of(flow),
        consumers: consumers(flow),
        gap,
        words: Words::of(inspected, inspected.worst(), observed),
    }
}

fn findings<'a>(inspected: &'a Inspected, observed: &Observed) -> Vec<FindingJson<'a>> {
    let flow = &inspected.flow;
    let mut all = Vec::new();
    for finding in inspected.findings.iter().flat_map(|finding| parts(finding, flow.now.kind)) {
        let Some(cause) = finding.state.cause() else { continue };
        let subscription = match finding.subjects[..] {
            [only] => Some(flow.readers[only].now.label.as_str()),
            _ => None,
        };
        let could_be = inspected.alternatives(&finding);
        all.push(FindingJson {
            cause,
            subscription,
            could_be,
            words: Words::of(inspected, &finding, observed),
        });
    }
    all
}

/// On a topic, each subscription has a finding of its own.
fn parts(finding: &Finding, kind: Kind) -> Vec<Finding> {
    if kind == Kind::Queue || finding.subjects.is_empty() {
        return vec![finding.clone()];
    }
    let about = |&subject| Finding { state: finding.state, subjects: vec![subject] };
    finding.subjects.iter().map(about).collect()
}

/// The connected consumers by selector and prefetch, and then those that the dump does not list.
fn consumers<'a>(flow: &Movement<'a>) -> Vec<ConsumersJson<'a>> {
    let mut counts = IndexMap::<_, u64>::new();
    for reader in &flow.readers {
        if reader.now.instances > 0 {
            *counts.entry((reader.selector(), reader.now.prefetch)).or_default() +=
                reader.now.instances;
        }
    }
    let mut consumers = Vec::new();
    for ((selector, prefetch), count) in counts {
        consumers.push(ConsumersJson { selector, count, prefetch });
    }
    let unlisted = flow.unlisted_consumers();
    if unlisted > 0 {
        consumers.push(ConsumersJson { selector: None, count: unlisted, prefetch: None });
    }
    consumers
}
