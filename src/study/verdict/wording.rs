//! The verdict in sentences: the headline, why each other design lost, then what to bear in mind.

use super::Defeat;
use super::criteria::{misses, worst_slowdown};
use super::standing::{Standing, Whose};
use crate::format;
use crate::scenario::{Scenario, key_path};
use crate::study::stability::instability;

/// A list of tied designs stops here.
const MOST_NAMED: usize = 6;

pub(super) fn reasons(
    scenario: &Scenario,
    all: &[Standing],
    best: &[&Standing],
    defeats: &[Defeat],
) -> Vec<String> {
    let mut reasons = Vec::new();
    match (all, best) {
        ([only], _) => reasons.push(alone(only)),
        (_, [winner]) => reasons.push(win(all, winner, &defeats[0])),
        _ => reasons.extend(tie(all, best)),
    }
    reasons.extend(defeats.iter().map(lost));
    for design in best.iter().take(MOST_NAMED) {
        reasons.extend(faults(design).map(|fault| format!("`{}` {fault}.", design.name())));
        reasons.extend(close_calls(design));
    }
    reasons.extend(unlike_work(all));
    if all.len() > 1 && scenario.is_random && scenario.replications == 1 {
        reasons.push("One replication gives no intervals, so only large differences count. Raise `replications` to see smaller ones.".into());
    }
    reasons
}

fn alone(design: &Standing) -> String {
    let (name, result) = (design.name(), &design.result);
    let state = match (result.unstable, design.shortfall.share > 0.0) {
        (true, _) => "is unstable",
        (false, true) => "is stable but leaves messages unprocessed",
        (false, false) => "keeps up and loses nothing",
    };
    let objectives = match (result.objectives.len(), design.missed().count()) {
        (0, _) => "",
        (_, 0) => "; it meets the objectives",
        _ => "; it does not meet the objectives",
    };
    let round_trip = design.round_trip_p99().map(|ms| ("round trip", ms));
    let latency = round_trip.or(result.latency_ms.p99.map(|ms| ("latency", ms)));
    let latency = latency.filter(|_| !result.unstable);
    let latency =
        latency.map(|(what, ms)| format!(", with a p99 {what} of {}", format::millis(ms)));
    format!("`{name}` {state}{}{objectives}.", latency.unwrap_or_default())
}

/// What is wrong with every design, if anything is.
fn bad_news(all: &[Standing]) -> Option<&'static str> {
    let all_miss = all.iter().all(|design| design.missed().next().is_some());
    match (all.iter().all(|design| design.result.unstable), all_miss) {
        (true, true) => Some("Every design is unstable, and none meets the objectives."),
        (true, false) => Some("Every design is unstable."),
        (false, true) => Some("No design meets the objectives."),
        (false, false) => None,
    }
}

fn win(all: &[Standing], winner: &Standing, runner_up: &Defeat) -> String {
    let (name, merit) = (winner.name(), runner_up.criterion.merit);
    let meeting = all.iter().filter(|design| design.missed().next().is_none()).count();
    match bad_news(all) {
        Some(news) => format!("{news} `{name}` is the least bad: it {merit}."),
        None if winner.result.objectives.is_empty() => format!("`{name}` is best: it {merit}."),
        None if winner.missed().next().is_some() => format!(
            "No design meets the objectives without giving up on messages. `{name}` is the least bad: it {merit}."
        ),
        None if meeting == 1 => format!("`{name}` is best: it alone meets the objectives."),
        None => format!(
            "`{name}` is best: of the {meeting} designs that meet the objectives, it {merit}."
        ),
    }
}

fn tie(all: &[Standing], best: &[&Standing]) -> Vec<String> {
    let names =
        format::listed(best.iter().map(|design| format!("`{}`", design.name())), MOST_NAMED);
    let news = bad_news(all).map(|news| format!("{news} ")).unwrap_or_default();
    let any_pair = |test: fn(&Standing, &Standing) -> bool| {
        best.iter().any(|a| best.iter().any(|b| test(a, b)))
    };
    let why = if any_pair(|a, b| a.delivers_fewer_copies_than(b)) {
        "they do different jobs, so choose by who needs a copy of each message"
    } else if any_pair(|a, b| a.sheds_more_than(b)) {
        "they process as much, and differ in whether the rest waits or is thrown away"
    } else if any_pair(|a, b| worst_slowdown(&a.p99, &b.p99, a.is_random).is_some()) {
        "each is faster for some messages, so add an objective for those that matter most"
    } else if any_pair(|a, b| {
        a.p99
            .get(&Whose::All)
            .zip(b.p99.get(&Whose::All))
            .is_some_and(|(a, b)| a.value > 1.5 * b.value + 1.0)
    }) {
        "their latencies differ, but vary too much to be sure, so raise `replications` or `duration`"
    } else {
        "what differs is within chance, or too small to matter"
    };
    let mut reasons = vec![format!("{news}It is too close to call between {names}: {why}.")];
    reasons.extend(tails(best));
    for (slow, fast) in [(best[0], best[1]), (best[1], best[0])] {
        let slowdown = worst_slowdown(&slow.p99, &fast.p99, slow.is_random);
        reasons.extend(slowdown.map(|it| {
            format!("`{}` trails `{}` in that {}.", slow.name(), fast.name(), it.describe("p99"))
        }));
    }
    reasons
}

/// Where there are replies, the round trip is what a client waits for.
fn tails(designs: &[&Standing]) -> Option<String> {
    let has_replies = designs.iter().all(|design| design.round_trip_p99().is_some());
    let figures = designs.iter().filter_map(|design| {
        let overall = design.p99.get(&Whose::All).map(|figure| figure.value);
        let ms = if has_replies { design.round_trip_p99() } else { overall }?;
        Some(format!("{} for `{}`", format::millis(ms), design.name()))
    });
    let figures = format::listed(figures, MOST_NAMED);
    let what = if has_replies { "round trip" } else { "latency" };
    (!figures.is_empty()).then(|| format!("The p99 {what} is {figures}."))
}

fn lost(Defeat { loser, reason, .. }: &Defeat) -> String {
    let mut text = format!("`{}` {reason}.", loser.name());
    if loser.result.unstable && !reason.starts_with("is unstable") {
        text += &format!(" It {}.", instability(&loser.result));
    }
    text
}

/// What is wrong with a design that was not beaten.
fn faults(design: &Standing) -> impl Iterator<Item = String> {
    let missed = design.missed().next().map(|_| misses(design));
    let unstable = design.result.unstable.then(|| instability(&design.result));
    let short =
        (design.shortfall.share > 0.0).then(|| format!("leaves {}", design.shortfall.describe()));
    [missed, unstable, design.coming_stall.clone(), short].into_iter().flatten()
}

/// Objectives that another seed might miss.
fn close_calls<'a>(design: &'a Standing) -> impl Iterator<Item = String> + 'a {
    design.result.objectives.iter().filter(|objective| objective.met).filter_map(|objective| {
        let metric = &objective.metric;
        let &[low, high] = design.result.intervals.get(&key_path::join(key_path::split(metric).ok()?))?;
        let is_close = objective.max.is_some_and(|max| high > max) || objective.min.is_some_and(|min| low < min);
        let (name, low, high) = (design.name(), format::metric(metric, low), format::metric(metric, high));
        is_close.then(|| format!("`{name}` meets {metric} narrowly: its 95% interval, {low} to {high}, crosses the limit."))
    })
}

/// Differences in what the designs were given to do, which a reader might put down to their merits.
fn unlike_work(all: &[Standing]) -> Vec<String> {
    let extremes = |figure: fn(&Standing) -> f64| {
        let order = |a: &&Standing, b: &&Standing| figure(a).total_cmp(&figure(b));
        all.iter().min_by(order).zip(all.iter().max_by(order))
    };
    let mut notes = Vec::new();
    if let Some((few, many)) =
        extremes(|it| it.copies).filter(|(few, many)| few.delivers_fewer_copies_than(many))
    {
        notes.push(format!(
            "`{}` delivers {} copies of a message, and `{}` {}. Delivering fewer wins nothing on latency or cost.",
            many.name(),
            format::number(many.copies),
            few.name(),
            format::number(few.copies)
        ));
    }
    let produced = |design: &Standing| design.result.messages.produced;
    if let Some((few, many)) =
        extremes(produced).filter(|(few, many)| produced(many) > 1.05 * produced(few))
        && !all.iter().any(|design| design.is_closed_loop)
    {
        notes.push(format!(
            "The workloads differ: `{}` is sent {} messages, and `{}` {}.",
            many.name(),
            format::count(produced(many)),
            few.name(),
            format::count(produced(few))
        ));
    }
    notes
}
