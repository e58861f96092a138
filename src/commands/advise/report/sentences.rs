//! The findings of `advise`, in sentences.

use super::{instances, trade_off};
use crate::analysis::search::PartCounts;
use crate::analysis::search::words::{self as search, diagnosis, shortcoming};
use crate::assessment::words as assessment;
use crate::commands::advise::advice::{
    AbandonedStart, Advice, AsWritten, Choice, CostCheck, CostLimit, CostOutcome, Loss, Note,
    Obstacle, Outline, Recommendation, Rejection,
};
use crate::commands::stress::words as stress;
use crate::format::{counted, listed, millis, number, optional_millis, percent};
use crate::scenario::{Change, Layout, Replies};

/// The most consumers or settings that a headline lists.
const MAX_LISTED: usize = 6;
/// The most destinations that a layout's description names.
const MAX_NAMED: usize = 7;

pub(super) fn requirements(advice: &Advice) -> Vec<String> {
    let Advice { scenario, aim, .. } = advice;
    let mut requirements = search::requirements(scenario);
    if aim.headroom != 1.0 {
        requirements.push(format!("all that at {} times today's traffic", number(aim.headroom)));
    }
    if protects_objectives(advice) {
        let troubles = stress::consumer_troubles(&scenario.stress);
        requirements
            .push(format!("no consumer breaks the objectives of another by being {troubles}"));
    }
    if let Some(producer) = &advice.flood_producer {
        requirements.push(format!(
            "where one tenant {}, at most {} of the tenants are late because of it",
            stress::flooding(&scenario.stress, producer),
            percent(scenario.stress.flood_reach)
        ));
    }
    requirements
}

/// Whether there are objectives that a consumer's trouble must not break.
fn protects_objectives(advice: &Advice) -> bool {
    advice.aim.isolation && !advice.scenario.objectives.is_empty()
}

/// The headline, and then the reasons for it.
pub(super) fn reasons(advice: &Advice) -> Vec<String> {
    let mut reasons = match &advice.outcome {
        Ok(recommended) => recommendation(recommended, advice),
        Err(breach @ Obstacle::Breach { breach: tried, .. }) => vec![
            format!(
                "No design was found in which one {} leaves the objectives of the others intact.",
                if tried.late_in_flood() > 0 { "tenant's flood" } else { "consumer's failure" }
            ),
            obstacle(breach),
            "`--cheapest` tries no failures, and `[stress]` in the scenario sets their sizes."
                .into(),
        ],
        Err(other) => vec![format!("No design was found that {}.", goal(advice)), obstacle(other)],
    };
    reasons.push(as_written(&advice.as_written));
    if let Some(AbandonedStart { name: first, obstacle: why }) = &advice.abandoned_start {
        reasons.push(format!(
            "The search started from `{}`, as nothing works from `{first}`. {}",
            advice.as_written.name,
            obstacle(why)
        ));
    }
    reasons
}

/// What a design has to do, to follow "that" or "it".
fn goal(advice: &Advice) -> String {
    if advice.aim.headroom == 1.0 {
        return "works".to_owned();
    }
    format!("works at {} times today's traffic", number(advice.aim.headroom))
}

fn as_written(design: &AsWritten) -> String {
    let outcome = match &design.failure {
        Some(failure) => shortcoming(failure),
        None => "works at today's traffic".to_owned(),
    };
    format!("As written, with {}, `{}` {outcome}.", instances(design.instances), design.name)
}

fn recommendation(recommended: &Recommendation, advice: &Advice) -> Vec<String> {
    let choice = &recommended.choice;
    let mut reasons = vec![headline(choice), certainty(recommended, advice)];
    let name = &choice.name;
    if advice
        .notes
        .iter()
        .any(|note| matches!(note, Note::OnlyLayoutTried { design } if design == name))
    {
        let start = &advice.as_written.name;
        reasons.push(format!("It has the settings of `{start}`, not those written for `{name}`."));
    }
    reasons.extend(choice.by_own_load.iter().map(|(name, counts)| own_counts(name, counts)));
    reasons.extend(trade_off::sentence(advice));
    reasons.extend(flood(advice, name));
    if let Some(headroom) = &choice.headroom {
        reasons.push(format!("It {}", search::headroom(headroom)));
    }
    if let Some(isolation) = &choice.isolation
        && !isolation.hurt.is_empty()
    {
        reasons.push(format!(
            "Another consumer's outage still hurts {}, but breaks no objective.",
            names(&isolation.hurt)
        ));
    }
    if !recommended.cost_checks.is_empty() && !advice.is_interrupted {
        reasons.push(cost_checks(&recommended.cost_checks));
    }
    reasons.extend(recommended.loss.as_ref().map(loss));
    if let Some(name) = &recommended.neglected
        && let Some(result) = &choice.result
    {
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

/// `consumer` has parts that are each sized by their own load.
fn own_counts(consumer: &str, counts: &PartCounts) -> String {
    let own = counts.own.iter().map(|(part, count)| format!("`{}` {count}", part.name(consumer)));
    format!(
        "Each part of `{consumer}` has the instances for its own load: {}. The others have {} each.",
        listed(own, MAX_LISTED),
        counts.usual
    )
}

/// What is left of a flood's harm in the layout of this `name`.
fn flood(advice: &Advice, name: &str) -> Option<String> {
    let point = advice.trade_off.iter().find(|point| point.name == name)?;
    let flood = stress::flooding(&advice.scenario.stress, advice.flood_producer.as_ref()?);
    Some(match point.late_in_flood? {
        0 => format!("Where one tenant {flood}, no other is late."),
        late => format!(
            "Where one tenant {flood}, it still makes {} late. For fewer, lower `flood_reach` in `[stress]`.",
            counted(late, "other")
        ),
    })
}

/// What the recommendation has been shown to do.
fn certainty(recommended: &Recommendation, advice: &Advice) -> String {
    let goal = goal(advice);
    if !recommended.is_confirmed {
        return format!(
            "The search was interrupted. This is the best so far that {goal}. It has not been confirmed on fresh seeds or under every failure."
        );
    }
    let confirmed = if advice.scenario.is_random { " It passed again on fresh seeds." } else { "" };
    if advice.is_interrupted {
        return format!(
            "It {goal}.{confirmed} The search was interrupted before it had measured all its limits."
        );
    }
    let survives = if protects_objectives(advice) {
        let length = millis(advice.scenario.stress.length.as_millis_f64());
        format!(" and in which no consumer's failure for {length} breaks another's objectives")
    } else {
        String::new()
    };
    format!("It is the cheapest design found that {goal}{survives}.{confirmed}")
}

fn names(names: &[String]) -> String {
    listed(names.iter().map(|name| format!("`{name}`")), MAX_LISTED)
}

fn settings(settings: &[Change]) -> String {
    match settings.len() {
        ..=MAX_LISTED => names(&Vec::from_iter(settings.iter().map(Change::to_string))),
        count => counted(count, "changed setting"),
    }
}

fn headline(choice: &Choice) -> String {
    let mut with = counted(choice.instances as usize, "consumer instance");
    if (2..=MAX_LISTED).contains(&choice.instances_by_consumer.len()) {
        let counts =
            choice.instances_by_consumer.iter().map(|(name, count)| format!("`{name}` {count}"));
        with += &format!(" ({})", Vec::from_iter(counts).join(", "));
    }
    if !choice.changed_settings.is_empty() {
        with += &format!(" and {}", settings(&choice.changed_settings));
    }
    format!("Use `{}`: {}, with {with}.", choice.name, layout(&choice.layout))
}

pub(super) fn layout(outline: &Outline) -> String {
    let noun = match (outline.queues, outline.topics) {
        (_, 0) => "queue",
        (0, _) => "topic",
        _ => "destination",
    };
    let count = counted(outline.queues + outline.topics, noun);
    let layout = match &outline.layout {
        Layout::Single if outline.queues + outline.topics == 1 => format!("one {noun}"),
        Layout::Single => format!("a virtual topic with {}", counted(outline.queues, "queue")),
        Layout::VirtualTopic { selector_aware: false } => format!("a virtual topic with {count}"),
        Layout::VirtualTopic { .. } => format!("a selector-aware virtual topic with {count}"),
        Layout::PerConsumer => format!("a {noun} for each consumer"),
        Layout::Split { by, apart, .. } if !apart.is_empty() => format!(
            "{count}, split by `{}`: {} apart, and {} for the rest",
            by[0],
            apart.len(),
            counted(outline.queues + outline.topics - apart.len(), "bucket")
        ),
        Layout::Split { by, .. } => format!("{count}, split by `{}`", by.join("` and `")),
        Layout::Listed(listed) if listed.len() <= MAX_NAMED => {
            let names =
                Vec::from_iter(listed.iter().map(|destination| format!("`{}`", destination.name)));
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

fn cost_checks(checks: &[CostCheck]) -> String {
    if checks.iter().all(CostCheck::survives) {
        return "The choice survives halving and doubling the broker's costs.".into();
    }
    Vec::from_iter(checks.iter().map(cost_check)).join(" ")
}

fn cost_check(check: &CostCheck) -> String {
    let verb = if check.survives() { "survives" } else { "does not survive" };
    let change = if check.factor < 1.0 { "halving" } else { "doubling" };
    let mut text =
        format!("The choice {verb} {change} the broker's costs: {}.", cost_outcome(&check.outcome));
    if !check.limits.is_empty() {
        let direction = if check.factor < 1.0 { "down" } else { "up" };
        let range = |limit: &CostLimit| {
            let cost = limit
                .cost
                .as_ref()
                .map_or("all costs together".to_owned(), |key| format!("`{key}`"));
            format!("{cost} {direction} to {} times the value assumed", number(limit.holds_to))
        };
        text += &format!(" It holds with {}.", listed(check.limits.iter().map(range), MAX_LISTED));
    }
    text
}

pub(super) fn cost_outcome(outcome: &CostOutcome) -> String {
    match outcome {
        CostOutcome::StillBest => "it still works".into(),
        CostOutcome::Fails(how) => format!("it {}", shortcoming(how)),
        CostOutcome::CheaperWorks { name, instances: count } => format!(
            "it still works, but so does a cheaper design: `{name}` with {}",
            instances(*count)
        ),
    }
}

pub(super) fn rejection(rejection: &Rejection) -> String {
    match rejection {
        Rejection::NothingWorks(closest) => format!(
            "No count or setting that was tried makes it work. At best it {}.",
            closest.as_deref().map_or("fails".to_owned(), shortcoming)
        ),
        Rejection::FailsToday(failure) => {
            format!("At today's traffic it {}.", shortcoming(failure))
        }
        Rejection::Breach(breach) => {
            format!("A failure spreads: {}.", stress::harm(breach))
        }
        Rejection::MoreInstances { needed, against } => {
            format!("It needs {needed} instances, against {against}.")
        }
        Rejection::LessIsolated(hurt) => format!(
            "It needs as many instances, and another consumer's outage hurts {}.",
            names(hurt)
        ),
        Rejection::MoreDestinations { needed, against } => {
            format!("It needs as many instances, and {needed} destinations against {against}.")
        }
        Rejection::MoreSettings(changed) => {
            format!("It needs as many instances, and {}.", settings(changed))
        }
        Rejection::SameCost => "It costs the same, and comes later in the search.".into(),
    }
}

pub(super) fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Closest { name, failure, diagnoses } => {
            let mut sentences =
                vec![format!("`{name}` comes closest, and it {}.", shortcoming(failure))];
            sentences.extend(diagnosis(diagnoses));
            sentences.join(" ")
        }
        Obstacle::Breach { name, breach } => {
            format!(
                "`{name}` is the cheapest that works without failures. But {}.",
                stress::harm(breach)
            )
        }
    }
}

fn loss(loss: &Loss) -> String {
    let mut sentences = Vec::new();
    for shortfall in &loss.wanted {
        sentences.push(format!("It {}.", assessment::shortfall(shortfall)));
    }
    if let Some(share) = loss.unwanted {
        sentences.push(format!(
            "No consumer wants {} of the messages, and no layout changes that. `brokersim check` \
             gives a selector that takes them.",
            percent(share)
        ));
    }
    sentences.join(" ")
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
        Note::Containers(containers) => format!(
            "For a Spring container ({}) the search changes the maximum of `concurrency`, and \
             counts that many instances on each destination that it reads. It leaves `count`, `ack` \
             and `cache` as written.",
            names(containers)
        ),
        Note::TiedToDestinations(consumer) => format!(
            "Only layouts with the destinations that the `on` of `{consumer}` names were tried. \
             Remove it to search all."
        ),
        Note::OwnSettings { design, keys } => format!(
            "Only the destinations of `{design}` have its {}. To hold every layout to a limit, set it \
             in `[broker]`.",
            names(keys)
        ),
        Note::OnInput(text) => text.clone(),
    }
}
