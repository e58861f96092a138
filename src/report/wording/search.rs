//! What `capacity`, `stress` and `advise` all say: how a design fails, and what a trouble does.

use super::{diagnoses, metric, objectives, verdict};
use crate::format::{count, counted, millis, number, optional_millis, percent};
use crate::report::run::held_up;
use crate::scenario::{Objective, Scenario, TroubleSizes};
use crate::study::DesignFindings;
use crate::study::search::{Bottleneck, Failure, Headroom, Shortcoming, Spent};
use crate::study::stress::{Effect, Harm, Kind, Tried, Trouble};

/// `312 runs of 4,500,000 messages, seed 1`.
pub(in crate::report) fn effort(spent: Spent, seed: u64) -> String {
    let (runs, messages) =
        (counted(spent.runs as usize, "run"), counted(spent.messages as usize, "message"));
    format!("{runs} with {messages} in all, seed {seed}")
}

/// What a design has to do at any traffic.
pub(in crate::report) fn requirements(scenario: &Scenario) -> Vec<String> {
    let assumed = match scenario.objectives.is_empty() {
        true => "the scenario has no objectives, so these are assumed: stable, nothing lost",
        false => {
            "every consumer keeps up, and wanted messages are lost only as far as an objective allows"
        }
    };
    let stated =
        |it: &Objective| format!("the {} is {}", metric::name(&it.metric), objectives::bounds(it));
    scenario.objectives.iter().map(stated).chain([assumed.to_owned()]).collect()
}

/// To follow "it".
pub(in crate::report) fn shortcoming(failure: &Failure) -> String {
    match &failure.shortcoming {
        Shortcoming::Fault(fault) => verdict::fault(fault),
        Shortcoming::CannotBeSimulated(error) => {
            format!("cannot be simulated: {}", error.message())
        }
    }
}

/// Whole sentences on the cause, where it is known.
pub(in crate::report) fn bottleneck(failure: &Failure) -> Option<String> {
    Some(match failure.bottleneck.as_ref()? {
        Bottleneck::Diagnosed(findings) => diagnosed(findings),
        Bottleneck::NotCapacity(busiest) => format!(
            "No consumer is busy more than {} of the time, so the bottleneck is not capacity: it is \
             the time that one message takes, in `service`, on the network or through an outage.",
            percent(*busiest)
        ),
    })
}

/// The first of these diagnoses, with its first remedy.
fn diagnosed(findings: &DesignFindings) -> String {
    let first = diagnoses::diagnosis(&findings.diagnoses[0], findings.broker);
    let remedy = first.remedies.first().map(|remedy| format!(" A remedy: {remedy}"));
    format!("The bottleneck: {}{}", first.summary, remedy.unwrap_or_default())
}

/// `1.5×`, or `≥64×` where nothing broke it.
pub(in crate::report) fn times(headroom: &Headroom) -> String {
    format!("{}{}×", if headroom.breaks.is_none() { "≥" } else { "" }, number(headroom.times))
}

/// To follow the design's name, and end with a full stop.
pub(in crate::report) fn headroom(headroom: &Headroom) -> String {
    let times = number(headroom.times);
    match headroom.breaks.as_ref().map(|(at, how)| (number(*at), shortcoming(how))) {
        Some((at, how)) if headroom.times == 0.0 => {
            format!("fails at any traffic: even at {at} times today's it {how}.")
        }
        Some((at, how)) if headroom.times == 1.0 => {
            format!("has no headroom: at {at} times today's traffic it {how}.")
        }
        Some((at, how)) => {
            let only = if headroom.times < 1.0 { "only " } else { "" };
            format!("holds {only}{times} times today's traffic. At {at} times it {how}.")
        }
        None => format!("holds at least {times} times today's traffic, the most that was tried."),
    }
}

pub(in crate::report) fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Offline => "offline",
        Kind::Slow => "slow",
        Kind::Hung => "hung",
        Kind::Poison => "poisoned",
        Kind::Burst => "burst",
    }
}

/// `offline, 10 times as slow, hung or poisoned for 30 s`.
pub(in crate::report) fn consumer_troubles(sizes: &TroubleSizes) -> String {
    format!(
        "offline, {} times as slow, hung or poisoned for {}",
        number(sizes.slow),
        millis(sizes.length.as_millis_f64())
    )
}

fn trouble(Trouble { kind: what, subject, .. }: &Trouble) -> String {
    match what {
        Kind::Burst => format!("a burst from `{subject}`"),
        _ => format!("`{subject}` {}", kind(*what)),
    }
}

/// `with `a` offline, the p99 latency of `b` goes from 11 ms to 29 s, which breaks its objective`.
pub(in crate::report) fn harm(tried: &Tried) -> String {
    if let Some(queue) = &tried.stalls {
        return format!(
            "with {}, messages that nobody takes, such as late replies, stop `{queue}` for good",
            trouble(&tried.trouble)
        );
    }
    let Some(effect) = tried.worst() else {
        return format!("{} hurts no other consumer", trouble(&tried.trouble));
    };
    let Effect { consumer, groups, groups_hurt, .. } = effect;
    let change = format!(
        "goes from {} to {}",
        optional_millis(effect.before_ms),
        optional_millis(effect.after_ms)
    );
    let what = match (*groups, effect.lost) {
        (_, lost) if lost > 0.0 => format!(
            "`{consumer}` loses {} of its messages, and its p99 latency {change}",
            percent(lost)
        ),
        (1, _) => format!("the p99 latency of `{consumer}` {change}"),
        _ => format!(
            "{} of the {} other groups of `{consumer}` suffer, and the p99 latency of the worst {change}",
            count(*groups_hurt as f64),
            count(*groups as f64)
        ),
    };
    let breaks = match effect.harm {
        Harm::BreaksObjective => ", which breaks its objective",
        Harm::MissesByMore => ", further beyond its objective",
        _ => "",
    };
    let why = effect.waits.as_ref().filter(|_| tried.trouble.kind != Kind::Burst).and_then(held_up);
    let why = why.map(|state| format!(". Its messages are {state}")).unwrap_or_default();
    format!("with {}, {what}{breaks}{why}", trouble(&tried.trouble))
}
