//! The findings of `advise`, in sentences.

use crate::format::{count, counted, number, optional_millis, percent};
use crate::report::wording::{diagnoses, metric, objectives, verdict};
use crate::scenario::{Layout, Replies};
use crate::study::advise::{
    AsWritten, Bottleneck, Choice, CostCheck, CostOutcome, Defeat, Findings, Headroom, Note,
    Obstacle, Outline, Recommendation, Shortcoming, UnavoidableLoss,
};
use crate::study::diagnose::Unshared;

/// The most consumers or settings that a headline lists.
const MOST_LISTED: usize = 6;
/// The most destinations that a layout's description names.
const MOST_NAMED: usize = 7;

pub(super) fn requirements(findings: &Findings) -> Vec<String> {
    let stated = findings
        .objectives
        .iter()
        .map(|it| format!("the {} is {}", metric::name(&it.metric), objectives::bounds(it)));
    let assumed = match (findings.objectives.is_empty(), findings.may_lose) {
        (true, _) => "the scenario has no objectives, so these are assumed: stable, nothing lost",
        (false, false) => {
            "every consumer keeps up, and no more than a stray wanted message is lost"
        }
        (false, true) => "no backlog keeps growing",
    };
    stated.chain([assumed.to_owned()]).collect()
}

/// The first is the headline.
pub(super) fn reasons(findings: &Findings) -> Vec<String> {
    let goal = match findings.objectives.is_empty() {
        true => "is stable and loses nothing",
        false => "meets the objectives",
    };
    let mut reasons = match &findings.outcome {
        Ok(it) => recommendation(it, goal),
        Err(it) => vec![format!("No design was found that {goal}."), obstacle(it)],
    };
    let AsWritten { name, instances, shortcoming: fails } = &findings.as_written;
    reasons.push(format!(
        "As written, with {}, `{name}` {}.",
        counted(*instances as usize, "instance"),
        fails.as_ref().map_or_else(|| "meets the requirements".to_owned(), shortcoming)
    ));
    reasons.extend(findings.abandoned_start.iter().map(|(first, why)| {
        let why = obstacle(why);
        format!("The search started from `{name}`, as nothing works from `{first}`. {why}")
    }));
    reasons
}

fn recommendation(it: &Recommendation, goal: &str) -> Vec<String> {
    let confirmed = if it.is_confirmed { ", and it did so again on fresh seeds" } else { "" };
    let mut reasons = vec![
        headline(&it.choice),
        format!("It is the cheapest design found that {goal}{confirmed}."),
    ];
    reasons.extend(it.choice.headroom.as_ref().map(headroom));
    reasons.extend(cost_checks(&it.cost_checks).into_iter().chain(it.loss.map(unavoidable_loss)));
    if let Some((name, (result, _))) = it.neglected.as_ref().zip(it.choice.result.as_ref()) {
        let consumer = &result.consumers[name];
        reasons.push(format!(
            "No objective covers `{name}`, which is busy {} of the time and has a p99 latency of \
             {}. If that is too long, add one.",
            percent(consumer.utilization),
            optional_millis(consumer.latency_ms.p99)
        ));
    }
    reasons
}

fn headline(choice: &Choice) -> String {
    let counts = choice.counts.iter().map(|(name, count)| format!("`{name}` {count}"));
    let counts = match choice.counts.len() {
        2..=MOST_LISTED => format!(" ({})", counts.collect::<Vec<_>>().join(", ")),
        _ => String::new(),
    };
    let settings = match &choice.changed_settings[..] {
        [] => String::new(),
        settings if settings.len() <= MOST_LISTED => format!(" and `{}`", settings.join("`, `")),
        settings => format!(" and {}", counted(settings.len(), "changed setting")),
    };
    let instances = counted(choice.cost.instances as usize, "consumer instance");
    format!(
        "Use `{}`: {}, with {instances}{counts}{settings}.",
        choice.name,
        layout(&choice.layout)
    )
}

pub(super) fn layout(outline: &Outline) -> String {
    let noun = match (outline.queues, outline.topics) {
        (_, 0) => "queue",
        (0, _) => "topic",
        _ => "destination",
    };
    let count = counted(outline.queues + outline.topics, noun);
    let layout = match &outline.layout {
        Layout::Single => format!("one {noun}"),
        Layout::PerConsumer => format!("a {noun} for each consumer"),
        Layout::Split { by, .. } => format!("{count}, split by `{}`", by.join("` and `")),
        Layout::Listed(listed) if listed.len() <= MOST_NAMED => {
            let names = Vec::from_iter(listed.iter().map(|it| format!("`{}`", it.name)));
            format!("{count}: {}", names.join(", "))
        }
        Layout::Listed(_) => count,
    };
    match outline.replies {
        Replies::Selector => layout,
        Replies::PerClient => layout + ", with a reply queue for each client",
        Replies::Temporary => layout + ", with temporary reply queues",
    }
}

fn headroom(headroom: &Headroom) -> String {
    let times = number(headroom.times);
    match headroom.breaks.as_ref().map(|(at, how)| (number(*at), shortcoming(how))) {
        Some((at, how)) if headroom.times == 1.0 => {
            format!("It has no headroom: at {at} times today's traffic it {how}.")
        }
        Some((at, how)) => {
            format!("It holds {times} times today's traffic. At {at} times it {how}.")
        }
        None => {
            format!("It holds at least {times} times today's traffic, the most that was tried.")
        }
    }
}

fn cost_checks(checks: &[CostCheck]) -> Vec<String> {
    let survives = |check: &CostCheck| matches!(check.outcome, CostOutcome::StillBest);
    let sentence = |check: &CostCheck| {
        let verb = if survives(check) { "survives" } else { "does not survive" };
        let change = if check.factor < 1.0 { "halving" } else { "doubling" };
        format!("The choice {verb} {change} the broker's costs: {}.", cost_outcome(&check.outcome))
    };
    if checks.is_empty() {
        vec!["This broker has no costs, so halving or doubling them changes nothing.".into()]
    } else if checks.iter().all(survives) {
        vec!["The choice survives halving and doubling the broker's costs.".into()]
    } else {
        checks.iter().map(sentence).collect()
    }
}

pub(super) fn cost_outcome(outcome: &CostOutcome) -> String {
    match outcome {
        CostOutcome::StillBest => "it still works".into(),
        CostOutcome::Fails(how) => format!("it {}", shortcoming(how)),
        CostOutcome::CheaperWorks { name, instances } => format!(
            "it still works, but so does a cheaper design: `{name}` with {}",
            counted(*instances as usize, "instance")
        ),
    }
}

pub(super) fn defeat(defeat: &Defeat) -> String {
    match defeat {
        Defeat::NothingWorks(closest) => format!(
            "No count or setting that was tried makes it work. At best it {}.",
            closest.as_ref().map_or_else(|| "fails".to_owned(), shortcoming)
        ),
        Defeat::LosesMessages => "It loses messages, as every layout does.".into(),
        Defeat::MoreInstances { needed, winners, with_fewer } => {
            let fails =
                with_fewer.as_ref().map(|it| format!(" With {winners} it {}.", shortcoming(it)));
            format!("It needs {needed} instances, against {winners}.{}", fails.unwrap_or_default())
        }
        Defeat::MoreDestinations { needed, winners } => {
            format!("It needs as many instances, and {needed} destinations against {winners}.")
        }
        Defeat::MoreSettings(settings) => format!(
            "It needs as many instances and destinations, and {}.",
            counted(*settings, "changed setting")
        ),
        Defeat::SameCost => "It costs the same, and comes later in the search.".into(),
    }
}

pub(super) fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Loss(loss) => unavoidable_loss(*loss),
        Obstacle::Closest { name, shortcoming: how, bottleneck: cause } => format!(
            "`{name}` comes closest, and it {}.{}",
            shortcoming(how),
            cause.as_ref().map(|it| format!(" {}", bottleneck(it))).unwrap_or_default()
        ),
    }
}

fn bottleneck(bottleneck: &Bottleneck) -> String {
    match bottleneck {
        Bottleneck::Diagnosed(findings) => {
            let first = diagnoses::diagnosis(&findings.diagnoses[0], findings.broker);
            let remedy = first.remedies.first().map(|remedy| format!(" A remedy: {remedy}"));
            format!("The bottleneck: {}{}", first.summary, remedy.unwrap_or_default())
        }
        Bottleneck::NotCapacity(busiest) => format!(
            "No consumer is busy more than {} of the time, so the bottleneck is not capacity: it is \
             the time that one message takes, in `service`, on the network or through an outage.",
            percent(*busiest)
        ),
    }
}

fn unavoidable_loss(loss: UnavoidableLoss) -> String {
    match loss {
        UnavoidableLoss::Unwanted(share) => format!(
            "No consumer wants {} of the messages, and no layout changes that. `brokersim check` \
             gives a selector that takes them.",
            percent(share)
        ),
        UnavoidableLoss::DeadLettered(share) => format!(
            "{} of the messages fail until they are dead-lettered, and no layout changes that.",
            percent(share)
        ),
    }
}

/// To follow "it".
pub(super) fn shortcoming(shortcoming: &Shortcoming) -> String {
    match shortcoming {
        Shortcoming::Overload { consumer, load, count, unshared, is_random } => {
            let (working, limit) = match unshared {
                None => (*count, format!("it has {count}")),
                Some(Unshared::Subscription) => {
                    (1, "each instance gets every message, unless it is `shared`".into())
                }
                Some(Unshared::Exclusive) => {
                    (1, "only one instance is served, as it is `exclusive`".into())
                }
            };
            let load = number(*load);
            let noun = if load == "1" { "instance" } else { "instances" };
            let just_fills = *is_random && load == working.to_string();
            let spare = if just_fills { ", with no time to spare for chance" } else { "" };
            format!(
                "overloads `{consumer}`, whose work would keep {load} {noun} busy{spare}: {limit}"
            )
        }
        Shortcoming::Fault(fault) => verdict::fault(fault),
        Shortcoming::Loses(share) => format!(
            "loses {} of the wanted messages: they expire, or are dropped or rejected",
            percent(*share)
        ),
        Shortcoming::TimesOut(share) => {
            format!("lets {} of the requests time out", percent(*share))
        }
        Shortcoming::NeverDelivers { consumer, messages } => {
            format!("never delivers {} messages that `{consumer}` wants", count(*messages))
        }
        Shortcoming::CannotBeSimulated(error) => {
            format!("cannot be simulated: {}", error.message())
        }
    }
}

pub(super) fn note(note: &Note) -> String {
    match note {
        Note::OnlyLayoutTried { design } => format!(
            "Of `{design}`, only the layout was tried. To search with its other changes, add \
             `--design {design}`."
        ),
        Note::LeftOut { design, start } => format!(
            "`{design}` was left out: its consumers would not get what they get under `{start}`."
        ),
        Note::Containers(names) => format!(
            "For a Spring container ({}) the search changes the maximum of `concurrency`, and \
             counts that many instances on each destination that it reads. It leaves `count`, `ack` \
             and `cache` as written.",
            crate::format::listed(names.iter().map(|name| format!("`{name}`")), MOST_LISTED)
        ),
        Note::OnInput(text) => text.clone(),
        Note::CutShort(runs) => format!(
            "The search of a layout stopped after {}, so a cheaper design may exist. A shorter \
             `duration` allows more.",
            counted(*runs as usize, "run")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_that_just_fills_its_instances_says_why_that_is_too_much() {
        let cases = [
            (1.0, "1 instance busy, with no time to spare for chance: it has 1"),
            (1.5, "1.5 instances busy: it has 1"),
        ];
        for (load, ending) in cases {
            let consumer = "c".into();
            let overload =
                Shortcoming::Overload { consumer, load, count: 1, unshared: None, is_random: true };
            assert!(shortcoming(&overload).ends_with(ending), "{load}");
        }
    }
}
