//! Objectives, and how a design misses them.

use super::{Lateness, Miss, MissCause, Uncertainty};
use crate::assessment::FurtherRun;
use crate::assessment::words::causes;
use crate::engine::Span;
use crate::format;
use crate::scenario::{Metric, Objective, Subject};

/// `at most 100 ms`.
pub(crate) fn bounds(objective: &Objective) -> String {
    let metric = &objective.metric;
    match (objective.min, objective.max) {
        (Some(min), Some(max)) => format!("{} to {}", metric.show(min), metric.show(max)),
        (Some(min), None) => format!("at least {}", metric.show(min)),
        (None, max) => format!("at most {}", metric.show(max.unwrap_or(f64::INFINITY))),
    }
}

/// What an objective asks for: `the p99 latency is at most 100 ms`.
pub(crate) fn requirement(objective: &Objective) -> String {
    let Some(deadline) = objective.deadline else {
        return format!("the {} is {}", objective.metric.name(), bounds(objective));
    };
    let mut text = format!("{} of the messages", format::share(deadline.share));
    if let Some(condition) = &objective.condition {
        text += &format!(" with `{condition}`");
    }
    text += &match (&objective.metric.subject, &objective.per) {
        (Subject::Consumer(name), Some(property)) => format!(" of each `{property}` for `{name}`"),
        (Subject::Consumer(name), None) => format!(" for `{name}`"),
        (_, Some(property)) => format!(" of each `{property}`"),
        (_, None) => " for each consumer".to_owned(),
    };
    text += &format!(" are done within {}", format::millis(deadline.within.as_millis_f64()));
    if let Some(from) = &objective.from {
        text += &format!(" of the send by `{from}`");
    }
    if let Some(every) = deadline.every {
        text += &format!(", in every {}", format::millis(every.as_millis_f64()));
    }
    text
}

/// `misses an objective: the p99 latency is 2.1 s, and should be at most 100 ms`.
pub(crate) fn misses(misses: &[Miss]) -> String {
    const MAX_NAMED: usize = 3;
    let named = Vec::from_iter(misses.iter().take(MAX_NAMED).map(miss)).join("; ");
    match misses.len() {
        1 => format!("misses an objective: {named}"),
        count @ ..=MAX_NAMED => format!("misses {count} objectives: {named}"),
        count => format!("misses {count} objectives, among them: {named}"),
    }
}

fn miss(miss: &Miss) -> String {
    match miss.further_run {
        Some(run) => format!("{}, {}", further_run(run), figure_against_limit(miss)),
        None => figure_against_limit(miss),
    }
}

fn figure_against_limit(miss: &Miss) -> String {
    let metric = &miss.objective.metric;
    let name = metric.name();
    let bounds = bounds(&miss.objective);
    match (&miss.cause, miss.objective.deadline) {
        (MissCause::OutOfBounds(value), _) => {
            format!("the {name} is {}, and should be {bounds}", metric.show(*value))
        }
        (MissCause::Late(lateness), Some(deadline)) => format!(
            "{} of the messages for {}{} are done within {}{}, and {} should be{}",
            format::share_against(lateness.share, deadline.share),
            worst(lateness),
            worst_span(" sent", lateness),
            format::millis(deadline.within.as_millis_f64()),
            miss.objective
                .from
                .as_ref()
                .map(|from| format!(" of the send by `{from}`"))
                .unwrap_or_default(),
            format::share(deadline.share),
            remarks(lateness)
        ),
        _ => format!("the {name} should be {bounds}, but {}", note(miss).unwrap_or_default()),
    }
}

/// The group, the tenant or the pool of tenants that does worst.
fn worst(lateness: &Lateness) -> String {
    match &lateness.counts.per {
        Some(property) if lateness.pooled > 0 => {
            format!("{} rare values of `{property}`", format::count(lateness.pooled as f64))
        }
        _ => format!("`{}`", lateness.group),
    }
}

/// `lead`, then ` from 10 s to 20 s`. It is empty for a deadline over the whole run.
fn worst_span(lead: &str, lateness: &Lateness) -> String {
    let Some(span) = &lateness.span_ms else { return String::new() };
    format!("{lead} from {} to {}", format::millis(span.start), format::millis(span.end))
}

/// Who misses a deadline and because of whom, and what is lost, in brackets.
fn remarks(lateness: &Lateness) -> String {
    const MAX_NAMED: usize = 3;
    let counts = &lateness.counts;
    let mut remarks = Vec::new();
    if counts.groups > 1 {
        let missing = format::count(counts.groups_missing as f64);
        let all = format::count(counts.groups as f64);
        let verb = if counts.groups_missing == 1 { "misses" } else { "miss" };
        remarks.push(match &counts.per {
            None => format!("{missing} of {all} consumers {verb} it"),
            Some(property) if counts.groups_missing == 1 => {
                format!("{missing} of {all} values of `{property}` {verb} it")
            }
            Some(property) => {
                let names = counts.missing.iter().map(|tenant| format!("`{}`", tenant.name));
                format!(
                    "{missing} of {all} values of `{property}` {verb} it: {}",
                    format::listed(names, MAX_NAMED)
                )
            }
        });
    }
    if let Some(culprit) = &counts.because_of {
        let share = format::percent(culprit.share);
        remarks.push(format!(
            "{share} of the backlog that they wait in is that of `{}`",
            culprit.name
        ));
    }
    if lateness.lost.count() > 0.0 {
        remarks.push(format!("lost: {}", causes(&lateness.lost)));
    }
    if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) }
}

/// Why an objective is missed, where the value alone does not show it.
pub(crate) fn note(miss: &Miss) -> Option<String> {
    Some(match &miss.cause {
        MissCause::OutOfBounds(_) => return None,
        MissCause::Late(lateness) => {
            let span = worst_span(",", lateness);
            format!("the worst is {}{span}{}", worst(lateness), remarks(lateness))
        }
        MissCause::NoSuchPart => {
            let [_, name] = miss.objective.metric.subject.place()?;
            format!("the design has no `{name}`")
        }
        MissCause::NothingFinished => "no such message finished".to_owned(),
        MissCause::Unfinished { at_least_ms } => {
            format!("unfinished messages already make it {} or more", format::millis(*at_least_ms))
        }
        MissCause::Lost(lost) => format!(
            "it holds only because {} of the messages are lost ({})",
            format::percent(lost.share()),
            causes(lost)
        ),
        MissCause::Unstable => "the design is unstable".to_owned(),
    })
}

/// Why the objective on `metric` is undecided.
pub(crate) fn uncertainty(metric: &Metric, uncertainty: Uncertainty) -> String {
    match uncertainty {
        Uncertainty::Chance([low, high]) => {
            let interval = format!("{} to {}", metric.show(low), metric.show(high));
            format!("its 95% interval, {interval}, crosses the limit")
        }
        Uncertainty::OneReplication => "one replication gives no interval".to_owned(),
        Uncertainty::TooFewMessages(0.0) => "a consumer finished no such message".to_owned(),
        Uncertainty::TooFewMessages(messages) => {
            format!("{} messages are too few to show it", format::count(messages))
        }
        Uncertainty::Unfinished => "messages that are still to be done could change it".to_owned(),
        Uncertainty::Unsettled => "the run has not settled".to_owned(),
        Uncertainty::LongWarmup => "`warmup` leaves less than a tenth of the run".to_owned(),
    }
}

/// `over 20 replications`, or `in a longer run, from 8 min to 32 min`.
pub(crate) fn further_run(run: FurtherRun) -> String {
    let time = |span: Span| format::millis(span.as_millis_f64());
    match run {
        FurtherRun::Replications(replications) => format!("over {replications} replications"),
        FurtherRun::Followed { from, until } if from.is_zero() => {
            format!("following the messages of the first {} to their end", time(until))
        }
        FurtherRun::Followed { from, until } => {
            format!("following the messages from {} to {} to their end", time(from), time(until))
        }
        FurtherRun::Longer { from, until } => {
            format!("in a longer run, from {} to {}", time(from), time(until))
        }
    }
}
