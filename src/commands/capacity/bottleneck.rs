//! Finds the bottleneck by experiment: it is what has to be removed for the design to take more.

use std::sync::Arc;

use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::{Failure, Headroom, Search, Sizes, rounded};
use crate::analysis::troubles::{slowed, without_restarts};
use crate::commands::stress::scaled_costs;
use crate::engine::SimTime;
use crate::metrics::DiagnosisKind;
use crate::problems::{Diagnosed, words as diagnoses};
use crate::scenario::{Change, Consumer, Design, Resource, TroubleKind};

/// A relief has to take the design this far beyond the traffic that breaks it, which chance would not.
const BEYOND: f64 = 1.05;
/// The diagnoses at this many times that traffic suggest remedies too.
const FAR_BEYOND: f64 = 1.5;
const MAX_STEPS: usize = 4;
/// So many remedies of the diagnoses are tried.
const MAX_REMEDIES: usize = 6;

pub(crate) struct Bottleneck {
    pub suspect: Suspect,
    /// What removes it, as `--set` has to say it.
    pub relief: Vec<Change>,
    /// The multiple of today's traffic at which the design then works.
    pub works_at: f64,
}

pub(crate) enum Suspect {
    /// These consumers have too few instances.
    Instances(Vec<String>),
    /// This resource has too few slots. The relief may need more instances to use further ones.
    Resource {
        name: String,
        needs_instances: bool,
    },
    /// The summary of a diagnosis, and the multiple of today's traffic that its figures are of.
    Diagnosed {
        summary: String,
        times: f64,
    },
    /// The scenario's own troubles of this kind.
    Trouble(TroubleKind),
    /// The scenario's own restarts of the broker.
    Restarts,
    /// The time that these consumers take for a message.
    Service(Vec<String>),
    BrokerCosts,
}

/// How the design fails at a multiple of today's traffic.
struct FailureAt {
    times: f64,
    failure: Arc<Failure>,
    diagnoses: Vec<Diagnosed>,
}

struct Experiment {
    suspect: Suspect,
    changes: Vec<Change>,
}

/// `None` if nothing broke the design, or if no one change lets it take more.
pub(super) fn find(
    search: &Search<'_>,
    sizes: &Sizes,
    headroom: &Headroom,
    task: &Task,
) -> Result<Option<Bottleneck>> {
    let Some((breaks, _)) = headroom.breaks else { return Ok(None) };
    let from = if headroom.times == 0.0 { 1.0 } else { rounded(BEYOND * breaks, 3) };
    let Some(near) = first_failure(search, from, task)? else { return Ok(None) };
    let times = near.times;
    let traffic = Vec::from_iter(search.traffic(times));
    // Just beyond the limit a cause is rare, and may show in no diagnosis.
    let further = first_failure(search, rounded(FAR_BEYOND * times, 3), task)?;
    for Experiment { suspect, changes } in
        experiments(&search.scenario.designs[0], sizes, &near, further.as_ref())
    {
        if search.judge(&[&changes[..], &traffic].concat(), task)?.is_none() {
            let relief = search.trial_as_written(&changes)?.set;
            return Ok(Some(Bottleneck { suspect, relief, works_at: times }));
        }
    }
    Ok(None)
}

/// The scenario's own seed may be lucky just beyond the capacity, so this goes on for a few steps.
fn first_failure(search: &Search<'_>, from: f64, task: &Task) -> Result<Option<FailureAt>> {
    let mut times = from;
    for _ in 0..MAX_STEPS {
        if let Some(failure) = search.judge(search.traffic(times).as_slice(), task)? {
            return Ok(Some(FailureAt {
                times,
                diagnoses: failure.diagnoses(search.lab)?,
                failure,
            }));
        }
        times = rounded(BEYOND * times, 3);
    }
    Ok(None)
}

/// The suspects in the order in which they are tried: first what an operator can change.
fn experiments(
    design: &Design,
    sizes: &Sizes,
    near: &FailureAt,
    further: Option<&FailureAt>,
) -> Vec<Experiment> {
    let failure = &*near.failure;
    // More instances also hide other causes, so they come first only where work is what they lack.
    let lacks_instances = failure.is_overload()
        || near
            .diagnoses
            .first()
            .is_none_or(|first| first.kind() == DiagnosisKind::ConsumerOverloaded);
    let mut experiments = remedies(near);
    let place = if lacks_instances { 0 } else { experiments.len() };
    experiments.insert(place, more_instances(sizes, failure));
    // Instances that only wait for a slot can hide for a while that there is none.
    let lacks_slots =
        near.diagnoses.iter().any(|found| found.kind() == DiagnosisKind::ResourceLimit);
    let place = if lacks_slots { 0 } else { experiments.len() };
    experiments.splice(place..place, more_slots(design, failure, &[]));
    // It may take more instances to use the further slots.
    experiments.extend(more_slots(design, failure, &more_instances(sizes, failure).changes));
    experiments.extend(further.map(remedies).unwrap_or_default());
    for kind in TroubleKind::ALL {
        experiments.push(without_trouble(design, kind));
    }
    let changes = Vec::from_iter(without_restarts(design));
    experiments.push(Experiment { suspect: Suspect::Restarts, changes });
    experiments.push(faster_service(design, failure));
    experiments
        .push(Experiment { suspect: Suspect::BrokerCosts, changes: scaled_costs(design, 0.5) });
    experiments.retain(|experiment| !experiment.changes.is_empty());
    experiments
}

fn more_instances(sizes: &Sizes, failure: &Failure) -> Experiment {
    let mut names = Vec::new();
    let mut counts = sizes.written();
    for (size, count) in sizes.consumers.iter().zip(&mut counts) {
        if size.is_affected_by(failure) && !size.is_fixed {
            names.push(size.name.clone());
            *count = count.saturating_mul(2);
        }
    }
    Experiment { suspect: Suspect::Instances(names), changes: sizes.changes(&counts) }
}

/// Each resource of a consumer that the failure affects, with twice its slots and the `further` changes.
fn more_slots(design: &Design, failure: &Failure, further: &[Change]) -> Vec<Experiment> {
    let mut experiments = Vec::new();
    for Resource { name, slots, .. } in &design.resources {
        let mut users = design.consumers.iter().filter(|it| it.uses.as_ref() == Some(name));
        if users.any(|user| failure.affects(&user.name)) {
            let doubled = Change::new(["resource", name, "slots"], slots.saturating_mul(2));
            let changes = [&[doubled], further].concat();
            let suspect =
                Suspect::Resource { name: name.clone(), needs_instances: !further.is_empty() };
            experiments.push(Experiment { suspect, changes });
        }
    }
    experiments
}

fn remedies(near: &FailureAt) -> Vec<Experiment> {
    let mut experiments = Vec::new();
    for found in &near.diagnoses {
        for candidate in found.candidates() {
            let suspect = Suspect::Diagnosed {
                summary: diagnoses::diagnosis(found).summary,
                times: near.times,
            };
            experiments.push(Experiment { suspect, changes: candidate.changes });
        }
    }
    experiments.truncate(MAX_REMEDIES);
    experiments
}

fn without_trouble(design: &Design, kind: TroubleKind) -> Experiment {
    let mut changes = Vec::new();
    for consumer in own_tables(design) {
        if consumer.troubles.has(kind) {
            changes.push(Change::new(["consumer", &consumer.name, kind.key()], "[]"));
        }
    }
    Experiment { suspect: Suspect::Trouble(kind), changes }
}

fn faster_service(design: &Design, failure: &Failure) -> Experiment {
    let mut names = Vec::new();
    let mut changes = Vec::new();
    for consumer in own_tables(design) {
        if failure.affects(&consumer.name) {
            let halved = slowed(&consumer.troubles, &(SimTime::START..SimTime::NEVER), 0.5);
            changes.push(Change::new(["consumer", &consumer.name, "slow"], halved));
            names.push(consumer.name.clone());
        }
    }
    Experiment { suspect: Suspect::Service(names), changes }
}

/// A group that is set apart inherits a change from its table.
fn own_tables(design: &Design) -> impl Iterator<Item = &Consumer> {
    design.consumers.iter().filter(|consumer| consumer.name == consumer.table)
}
