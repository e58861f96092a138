//! Chooses a verdict's reasons: the headline, why each other design lost, then what to bear in mind.

use super::criteria::worst_slowdown;
use super::reason::{AllFail, Among, Defeat, Fault, Reason, TieCause, Timing, Whose};
use super::scorecard::Scorecard;
use crate::scenario::{Scenario, key_path};
use crate::study::stability::Instability;

/// The faults of at most this many tied designs are given.
const MOST_DETAILED: usize = 6;
/// A winner's instances or subscriptions are remarked on from twice a rival's, and this many more.
const MANY_MORE: f64 = 10.0;

pub(super) fn reasons(
    scenario: &Scenario,
    all: &[&Scorecard],
    best: &[&Scorecard],
    defeats: Vec<Defeat>,
) -> Vec<Reason> {
    let mut reasons = match (all, best) {
        ([only], _) => vec![only_design(only)],
        (_, [winner]) => vec![win(all, winner, &defeats[0])],
        _ => tie(all, best),
    };
    reasons.extend(defeats.into_iter().map(Reason::Lost));
    for design in best.iter().take(MOST_DETAILED) {
        reasons.extend(faults(design).map(|fault| Reason::Fault { design: design.name(), fault }));
        reasons.extend(narrowly_met(design));
    }
    if let [winner] = best {
        reasons.extend(costs_more(all, winner));
    }
    reasons.extend(different_work(all));
    if all.len() > 1 && scenario.is_random && scenario.replications == 1 {
        reasons.push(Reason::OneReplication);
    }
    reasons
}

fn only_design(design: &Scorecard) -> Reason {
    let result = &design.result;
    let round_trip = design.round_trip_p99().map(|ms| (Timing::RoundTrip, ms));
    let latency = result.latency_ms.p99.map(|ms| (Timing::Latency, ms));
    Reason::OnlyDesign {
        design: design.name(),
        is_unstable: result.unstable,
        leaves_unprocessed: design.shortfall.share > 0.0,
        meets_objectives: (!result.objectives.is_empty()).then_some(design.misses.is_empty()),
        p99_ms: round_trip.or(latency).filter(|_| !result.unstable),
    }
}

fn all_fail(all: &[&Scorecard]) -> Option<AllFail> {
    match (all.iter().all(|it| it.result.unstable), all.iter().all(|it| !it.misses.is_empty())) {
        (true, true) => Some(AllFail::Both),
        (true, false) => Some(AllFail::Stability),
        (false, true) => Some(AllFail::Objectives),
        (false, false) => None,
    }
}

fn win(all: &[&Scorecard], winner: &Scorecard, runner_up: &Defeat) -> Reason {
    let among = match all_fail(all) {
        Some(failure) => Among::Failures(failure),
        None if winner.result.objectives.is_empty() => Among::All,
        None if !winner.misses.is_empty() => Among::ThoseThatKeepMessages,
        None => Among::Meeting(all.iter().filter(|it| it.misses.is_empty()).count()),
    };
    Reason::Win { design: winner.name(), criterion: runner_up.criterion, among }
}

fn tie(all: &[&Scorecard], best: &[&Scorecard]) -> Vec<Reason> {
    let any_pair = |test: fn(&Scorecard, &Scorecard) -> bool| {
        best.iter().any(|a| best.iter().any(|b| test(a, b)))
    };
    let cause = if any_pair(Scorecard::delivers_fewer_copies_than) {
        TieCause::DifferentCopies
    } else if any_pair(Scorecard::sheds_more_than) {
        TieCause::DifferentShedding
    } else if any_pair(|a, b| worst_slowdown(&a.p99, &b.p99, a.is_random).is_some()) {
        TieCause::EachIsFasterSomewhere
    } else if any_pair(|a, b| p99(a).zip(p99(b)).is_some_and(|(a, b)| a > 1.5 * b + 1.0)) {
        TieCause::TooNoisy
    } else {
        TieCause::NoDifference
    };
    let designs = best.iter().map(|design| design.name()).collect();
    let mut reasons = vec![Reason::Tie { designs, all_fail: all_fail(all), cause }];
    reasons.extend(tied_latencies(best));
    for (slow, fast) in [(best[0], best[1]), (best[1], best[0])] {
        if let Some(slowdown) = worst_slowdown(&slow.p99, &fast.p99, slow.is_random) {
            reasons.push(Reason::Trails { design: slow.name(), other: fast.name(), slowdown });
        }
    }
    reasons
}

fn p99(design: &Scorecard) -> Option<f64> {
    design.p99.get(&Whose::All).map(|figure| figure.value)
}

/// Where there are replies, the round trip is what a client waits for.
fn tied_latencies(designs: &[&Scorecard]) -> Option<Reason> {
    let has_replies = designs.iter().all(|design| design.round_trip_p99().is_some());
    let (timing, pick): (_, fn(&Scorecard) -> Option<f64>) = match has_replies {
        true => (Timing::RoundTrip, Scorecard::round_trip_p99),
        false => (Timing::Latency, p99),
    };
    let p99_ms = Vec::from_iter(designs.iter().filter_map(|it| Some((it.name(), pick(it)?))));
    (!p99_ms.is_empty()).then_some(Reason::TiedLatencies { timing, p99_ms })
}

fn faults(design: &Scorecard) -> impl Iterator<Item = Fault> {
    let faults = [
        (!design.misses.is_empty()).then(|| Fault::Misses(design.misses.clone())),
        Instability::of(&design.result).map(Fault::Unstable),
        design.will_stall.clone().map(|queue| Fault::WillStall { queue }),
        (design.shortfall.share > 0.0).then(|| Fault::Unprocessed(design.shortfall.clone())),
    ];
    faults.into_iter().flatten()
}

/// Cost comes last among the criteria, so a design can win at any price.
fn costs_more(all: &[&Scorecard], winner: &Scorecard) -> Option<Reason> {
    let cost = |it: &Scorecard| [it.result.broker.instances, it.result.broker.subscriptions];
    let own = cost(winner);
    let is_far_cheaper = |rival: &&&Scorecard| {
        own.iter().zip(cost(rival)).any(|(&own, its)| own >= (2.0 * its).max(its + MANY_MORE))
    };
    // One that works is the real alternative.
    let rank = |it: &Scorecard| (it.result.unstable, it.misses.len(), cost(it).map(|it| it as u64));
    let rival = all.iter().filter(is_far_cheaper).min_by_key(|it| rank(it))?;
    let [instances, subscriptions] = [0, 1].map(|nth| [own[nth], cost(rival)[nth]]);
    Some(Reason::CostsMore { design: winner.name(), rival: rival.name(), instances, subscriptions })
}

fn narrowly_met(design: &Scorecard) -> impl Iterator<Item = Reason> {
    design.result.objectives.iter().filter(|objective| objective.met).filter_map(|objective| {
        let metric = objective.metric.clone();
        let path = key_path::join(key_path::split(&metric).ok()?);
        let interval @ [low, high] = *design.result.intervals.get(&path)?;
        let crosses = objective.max.is_some_and(|max| high > max)
            || objective.min.is_some_and(|min| low < min);
        crosses.then(|| Reason::NarrowlyMet { design: design.name(), metric, interval })
    })
}

/// Differences in what the designs were given to do, which a reader might put down to their merits.
fn different_work(all: &[&Scorecard]) -> impl Iterator<Item = Reason> {
    let extremes = |figure: fn(&Scorecard) -> f64| {
        let order = |a: &&Scorecard, b: &&Scorecard| figure(a).total_cmp(&figure(b));
        let (most, fewest) =
            (all.iter().copied().max_by(order)?, all.iter().copied().min_by(order)?);
        Some([most, fewest].map(|design| (design.name(), figure(design))))
    };
    let copies_differ = all.iter().any(|a| all.iter().any(|b| a.delivers_fewer_copies_than(b)));
    let copies = extremes(|it| it.copies).filter(|_| copies_differ);
    let is_timed = !all.iter().any(|design| design.is_closed_loop);
    let sent = extremes(|it| it.result.messages.produced)
        .filter(|[most, fewest]| is_timed && most.1 > 1.05 * fewest.1);
    copies.map(Reason::DifferentCopies).into_iter().chain(sent.map(Reason::DifferentWorkloads))
}
