//! Whether anything grows without end, once the script is over and the traffic goes on as it ends.
//!
//! Arithmetic finds an overload, and zombies and dead letters need only be counted. Whatever else
//! holds messages up has to show as a backlog that rises in the steady part of the run.

#[cfg(test)]
mod tests;
mod unread;
mod waiting;

pub(crate) use self::unread::{is_near_a_stall, most_expiring_zombies};
pub(super) use self::waiting::may_take_long;
use super::growth::{Full, Growth, GrowthCause};
use super::load::Load;
use super::service::Affected;
use super::{SATURATED, losses};
use crate::metrics::DesignResult;
use crate::model::sim::{Deadlock, Evidence, Plan};
use crate::scenario::{Kind, Objective, WhenFull, strictest_limit_ms};
use crate::traffic::topology::Destination;

/// What one run shows of the backlogs of a design.
#[derive(Clone)]
pub(crate) enum Backlog {
    Level,
    /// It is level, but the run is too short for that to say much.
    BrieflyLevel,
    /// Messages have waited for much of the run, though their number is level.
    SlowToMove,
    /// What the script left behind is still being worked off.
    Draining,
    /// Either of those two, but no objective or time to live depends on how long the messages take.
    MayTakeLong {
        is_draining: bool,
        /// Whether it is seen to fall by more than chance.
        is_sure: bool,
    },
    /// The run ends before the script does, or too soon after.
    CutOff,
    /// It is deeper at the end, but chance could explain that.
    PerhapsRising {
        consumer: Option<String>,
    },
    /// Some group's load is so near 1 that no run would tell.
    Saturated {
        consumer: String,
        group: String,
        load: f64,
    },
    /// It grows in this run. A longer one may show it to level off.
    Suspected(Growth),
    Grows(Growth),
}

impl Backlog {
    /// Whether the fate of the script's messages is known, and those unfinished are as any others.
    pub fn has_caught_up(&self) -> bool {
        matches!(self, Self::Level | Self::BrieflyLevel | Self::MayTakeLong { .. })
    }

    /// Whether the messages that are unfinished at the end may fare worse than the rest.
    pub fn leaves_work(&self) -> bool {
        !self.has_caught_up() && !matches!(self, Self::SlowToMove)
    }

    /// Whether a longer run would say no more.
    pub fn is_decided(&self) -> bool {
        matches!(
            self,
            Self::Level
                | Self::MayTakeLong { is_sure: true, .. }
                | Self::Saturated { .. }
                | Self::Grows(_)
        )
    }
}

pub(super) fn examine(
    objectives: &[Objective],
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &[Evidence],
    loads: &[Load],
) -> Backlog {
    if let Some(growth) = deadlock(plan, evidence) {
        return Backlog::Grows(growth);
    }
    // Where an objective lets messages be lost, a consumer need not keep up with all.
    let may_shed = objectives.iter().any(losses::is_allowed_by) && can_shed(plan);
    let loads = if may_shed { &[] } else { loads };

    let mut backlog = waiting::examine(objectives, plan, result, evidence, loads, may_shed);
    if let Some(mut growth) = overload(objectives, plan, result, loads) {
        // An overloaded consumer can hold up others that could keep up by themselves.
        if let Backlog::Grows(rising) | Backlog::Suspected(rising) = backlog {
            growth.add_affected(rising.affected);
        }
        backlog = Backlog::Grows(growth);
    }
    backlog = unread::examine(plan, result, backlog);
    let full = Full::seen(plan, result, evidence);
    match &mut backlog {
        Backlog::Grows(growth) | Backlog::Suspected(growth) => growth.full = full.or(growth.full),
        _ if full.is_some() => {
            return Backlog::Grows(Growth {
                cause: GrowthCause::SharedLimit,
                affected: Vec::new(),
                full,
            });
        }
        _ => {}
    }
    match backlog {
        Backlog::Grows(_) => backlog,
        _ => saturation(objectives, plan, loads).unwrap_or(backlog),
    }
}

/// A crash or a restart that is still to come could end it.
fn deadlock(plan: &Plan<'_>, evidence: &[Evidence]) -> Option<Growth> {
    if plan.script.end.since_start() >= plan.duration {
        return None;
    }
    let deadlock = Deadlock::first(evidence)?;
    let stuck = deadlock.sends.iter().map(|send| &plan.design.consumers[send.consumer]);
    Some(Growth {
        cause: GrowthCause::Deadlock { since_ms: deadlock.since.since_start().as_millis_f64() },
        affected: stuck.map(|it| Affected::surely(&it.name, it.groups.len())).collect(),
        full: None,
    })
}

/// Whether anything could throw away the messages of a backlog, once that is large or old enough.
fn can_shed(plan: &Plan<'_>) -> bool {
    let drops = |destination: &Destination| {
        let settings = &destination.settings;
        settings.when_full == WhenFull::Reject
            || destination.kind == Kind::Topic
            || plan.queue_model().pending_limit(destination.kind, settings).is_some()
    };
    plan.design.producers.iter().any(|producer| producer.ttl.is_some())
        || plan.topology.destinations.iter().any(drops)
}

/// A group or a resource that is offered more than it can do.
struct Overload<'a> {
    of: &'a Load,
    load: f64,
    is_recorded: bool,
}

/// A recording stands for traffic that goes on, so a consumer has to manage its mean rate. Only an
/// objective on latency can say that a backlog is fine, as with a nightly batch.
fn overload(
    objectives: &[Objective],
    plan: &Plan<'_>,
    result: &DesignResult,
    loads: &[Load],
) -> Option<Growth> {
    let mut overloads = Vec::new();
    for load in loads {
        let consumer = plan.roster.groups[load.group].consumer;
        let name = &plan.design.consumers[consumer].name;
        // The sample can mislead where the mix of messages changes as the run goes on.
        let has_unfinished = result.consumers[consumer].served.outcomes.unfinished > 0.0;
        let recurs = strictest_limit_ms(objectives, name).is_none();
        if has_unfinished && load.lasting.is_overload() {
            overloads.push(Overload { of: load, load: load.lasting.value, is_recorded: false });
        } else if recurs && load.recorded.is_overload() {
            overloads.push(Overload { of: load, load: load.recorded.value, is_recorded: true });
        }
    }
    let busiest = overloads.iter().max_by(|one, other| one.load.total_cmp(&other.load))?;

    let mut groups = Vec::from_iter(overloads.iter().map(|overload| overload.of.group));
    groups.sort_unstable();
    groups.dedup();
    let consumer_of = |group: usize| plan.roster.groups[group].consumer;
    let mut affected = Vec::new();
    for of_one in groups.chunk_by(|&one, &other| consumer_of(one) == consumer_of(other)) {
        affected.push(Affected::surely(
            &plan.design.consumers[consumer_of(of_one[0])].name,
            of_one.len(),
        ));
    }
    let cause = GrowthCause::Overload {
        group: busiest.of.name(plan).to_owned(),
        load: busiest.load,
        others: groups.len() - 1,
        is_recorded: busiest.is_recorded,
    };
    // A recording ends, so nothing fills in this scenario.
    let per_s = if busiest.is_recorded { 0.0 } else { result.depth.growth_per_s };
    Some(Growth { cause, affected, full: Full::expected(plan, result, per_s) })
}

fn saturation(objectives: &[Objective], plan: &Plan<'_>, loads: &[Load]) -> Option<Backlog> {
    if !plan.design.is_random() {
        return None;
    }
    for load in loads {
        let group = &plan.roster.groups[load.group];
        let consumer = &plan.design.consumers[group.consumer].name;
        let mut offered = vec![load.lasting];
        if strictest_limit_ms(objectives, consumer).is_none() {
            offered.push(load.recorded);
        }
        // A load that is surely too high is an overload in a run that gets as far.
        if let Some(near) =
            offered.iter().find(|load| load.value >= SATURATED && !load.is_overload())
        {
            let (consumer, group) = (consumer.clone(), load.name(plan).to_owned());
            return Some(Backlog::Saturated { consumer, group, load: near.value });
        }
    }
    None
}
