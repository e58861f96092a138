//! The outcome of the search in sentences.

use super::advice::{Choice, CostCheck, Headroom};
use super::candidate::{Candidate, Cost};
use super::requirements::Failure;
use super::search::Entry;
use crate::metrics::DesignResult;
use crate::scenario::Objective;
use crate::{Result, format};

/// A headline lists the counts of at most so many consumers.
const MOST_LISTED: usize = 6;
/// Below this utilisation, with no diagnosis, messages hardly wait for a consumer.
const IDLE: f64 = 0.5;
const LONG_WAIT_MS: f64 = 1000.0;

pub(super) fn recommendation(choice: &Choice) -> String {
    let counts = choice.counts.iter().map(|(name, count)| format!("`{name}` {count}"));
    let counts = match choice.counts.len() {
        2..=MOST_LISTED => format!(" ({})", counts.collect::<Vec<_>>().join(", ")),
        _ => String::new(),
    };
    let settings = match &choice.changed_settings[..] {
        [] => String::new(),
        settings if settings.len() <= MOST_LISTED => format!(" and `{}`", settings.join("`, `")),
        settings => format!(" and {}", format::counted(settings.len(), "changed setting")),
    };
    let instances = format::counted(choice.instances as usize, "consumer instance");
    format!("Use `{}`: {}, with {instances}{counts}{settings}.", choice.name, choice.layout)
}

pub(super) fn headroom(headroom: &Headroom) -> String {
    let times = format::number(headroom.times);
    match headroom.breaks_at.map(format::number).zip(headroom.breaks_first.as_ref()) {
        Some((at, what)) if headroom.times == 1.0 => {
            format!("It has no headroom: at {at} times today's traffic it {what}.")
        }
        Some((at, what)) => {
            format!("It holds {times} times today's traffic. At {at} times it {what}.")
        }
        None => {
            format!("It holds at least {times} times today's traffic, the most that was tried.")
        }
    }
}

pub(super) fn cost_checks(checks: &[CostCheck]) -> Vec<String> {
    if checks.is_empty() {
        return vec![
            "This broker has no costs, so halving or doubling them changes nothing.".into(),
        ];
    }
    if checks.iter().all(|check| check.survives) {
        return vec!["The choice survives halving and doubling the broker's costs.".into()];
    }
    let sentence = |check: &CostCheck| {
        let verb = if check.survives { "survives" } else { "does not survive" };
        let change = if check.factor < 1.0 { "halving" } else { "doubling" };
        format!("The choice {verb} {change} the broker's costs: {}.", check.outcome)
    };
    checks.iter().map(sentence).collect()
}

/// A warning if the saving comes at the cost of a consumer that no objective speaks for.
pub(super) fn neglected(result: &DesignResult, objectives: &[Objective]) -> Option<String> {
    let is_covered = |name: &String| {
        objectives
            .iter()
            .any(|it| it.metric.starts_with("latency_ms") || it.path.get(1) == Some(name))
    };
    let uncovered = result.consumers.iter().filter(|(name, _)| !is_covered(name));
    let waits = uncovered.filter_map(|(name, it)| Some((name, it.latency_ms.p99?, it.utilization)));
    let (name, p99, utilization) = waits.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (p99 > LONG_WAIT_MS).then(|| {
        let (p99, busy) = (format::millis(p99), format::percent(utilization));
        format!("No objective covers `{name}`, which is busy {busy} of the time and has a p99 latency of {p99}. If that is too long, add one.")
    })
}

/// How the design that the search started from does as it stands.
pub(super) fn as_written(entry: &mut Entry<'_>) -> Result<String> {
    let layout = entry.lab.layout;
    let candidate = Candidate::as_written(layout);
    let instances = format::counted(candidate.cost(layout).instances as usize, "instance");
    let failure = entry.lab.failure_today(&candidate, 0)?;
    let outcome =
        failure.map_or_else(|| "meets the requirements".to_owned(), |failure| failure.reason);
    Ok(format!("As written, with {instances}, `{}` {outcome}.", layout.name()))
}

/// Why a layout lost to `winner`, which costs `least`.
pub(super) fn defeat(entry: &mut Entry<'_>, winner: Option<(&Candidate, Cost)>) -> Result<String> {
    let Some(cost) = entry.cost() else {
        let reason = entry.lab.closest.as_ref().map_or("fails", |(_, failure)| &failure.reason);
        return Ok(format!(
            "No count or setting that was tried makes it work. At best it {reason}."
        ));
    };
    let Some((winner, least)) = winner else {
        return Ok("It loses messages, as every layout does.".into());
    };
    Ok(if cost.instances > least.instances {
        let rival = entry.with_counts(&winner.counts);
        let failure = (0..entry.lab.seed_sets)
            .find_map(|set| entry.lab.failure_today(&rival, set).transpose())
            .transpose()?;
        let with_fewer = failure.map(|it| format!(" With {} it {}.", least.instances, it.reason));
        format!(
            "It needs {} instances, against {}.{}",
            cost.instances,
            least.instances,
            with_fewer.unwrap_or_default()
        )
    } else if cost.destinations > least.destinations {
        format!(
            "It needs as many instances, and {} destinations against {}.",
            cost.destinations, least.destinations
        )
    } else if cost.changed_settings > least.changed_settings {
        format!(
            "It needs as many instances and destinations, and {}.",
            format::counted(cost.changed_settings, "changed setting")
        )
    } else {
        "It costs the same, and comes later in the search.".to_owned()
    })
}

/// What holds back the candidate that came closest.
pub(super) fn bottleneck(name: &str, failure: &Failure, result: Option<&DesignResult>) -> String {
    let opening = format!("`{name}` comes closest, and it {}.", failure.reason);
    let Some(result) = result else { return opening };
    if let Some(diagnosis) = result.diagnoses.first() {
        let remedy = diagnosis.remedies.first().map(|remedy| format!(" A remedy: {remedy}"));
        return format!(
            "{opening} The bottleneck: {}{}",
            diagnosis.summary,
            remedy.unwrap_or_default()
        );
    }
    let is_late = result
        .objectives
        .iter()
        .any(|it| !it.met && it.value.is_some() && it.metric.contains("_ms"));
    let busiest = result.consumers.values().map(|it| it.utilization).fold(0.0, f64::max);
    match is_late && busiest < IDLE && result.broker.cpu_utilization < IDLE {
        true => format!(
            "{opening} No consumer is busy more than {} of the time, so the bottleneck is not capacity: it is the time that one message takes, in `service`, on the network or through an outage.",
            format::percent(busiest)
        ),
        false => opening,
    }
}
