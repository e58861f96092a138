//! What makes one design better than another, in order of importance.

use super::paired::{Figure, Tolerance};
use super::reason::{Cost, Criterion, Defeat, Difference, Fault, Margin, Slowdown};
use super::scorecard::{Latencies, Scorecard};
use crate::metrics::DesignResult;
use crate::study::objectives::Miss;
use crate::study::stability::Instability;

const LOSS: Tolerance = Tolerance { relative: 0.1, absolute: 1e-4 };
/// Where much is lost, a tenth of it would be too much to overlook.
const LARGE_LOSS: Tolerance = Tolerance { relative: 0.0, absolute: 0.02 };
const THROUGHPUT: Tolerance = Tolerance { relative: 0.05, absolute: 0.0 };
const LATENCY_MS: Tolerance = Tolerance { relative: 0.05, absolute: 0.2 };
const INSTANCES: Tolerance = Tolerance { relative: 0.0, absolute: 0.5 };
const CPU: Tolerance = Tolerance { relative: 0.1, absolute: 0.01 };
const THREADS: Tolerance = Tolerance { relative: 0.25, absolute: 10.0 };
const DESTINATIONS: Tolerance = Tolerance { relative: 1.0, absolute: 20.0 };
/// Where each design is the slower for someone, one's worst ratio must be this many times the other's.
const DECISIVE_TRADE: f64 = 1.5;
/// A p99 that is longer by less than this ratio gives way to a mean that is clearly shorter.
const SLIGHT_TAIL: f64 = 1.2;

const CRITERIA: [Criterion; 12] = [
    Criterion::Objectives,
    Criterion::Loss,
    Criterion::Stability,
    Criterion::Diversion,
    Criterion::Nearness,
    Criterion::Throughput,
    Criterion::TailLatency,
    Criterion::MeanLatency,
    Criterion::Cost(Cost::Instances),
    Criterion::Cost(Cost::Processor),
    Criterion::Cost(Cost::Threads),
    Criterion::Cost(Cost::Destinations),
];

/// The designs that nothing beats, and why each other one lost, starting with the runner-up.
pub(super) fn eliminate<'a>(designs: &[&'a Scorecard]) -> (Vec<&'a Scorecard>, Vec<Defeat>) {
    let (mut contenders, mut defeats) = (designs.to_vec(), Vec::new());
    for criterion in CRITERIA {
        let beaten = |loser: &Scorecard, rivals: &[&Scorecard]| {
            let (winner, margin) =
                rivals.iter().find_map(|it| Some((it.name(), beats(criterion, it, loser)?)))?;
            let instability = Instability::of(&loser.result);
            Some(Defeat { loser: loser.name(), winner, criterion, margin, instability })
        };
        let (left, out): (Vec<_>, Vec<_>) =
            contenders.iter().partition(|&&design| beaten(design, &contenders).is_none());
        // Where each is beaten by another, the criterion settles nothing.
        if !left.is_empty() {
            let defeat = |&design| beaten(design, &left).or_else(|| beaten(design, &contenders));
            defeats.splice(0..0, out.iter().filter_map(defeat));
            contenders = left;
        }
    }
    (contenders, defeats)
}

/// `None` unless `winner` clearly beats `loser` on this criterion.
fn beats(criterion: Criterion, winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    match criterion {
        Criterion::Objectives => objectives(winner, loser),
        Criterion::Loss => loss(winner, loser),
        Criterion::Stability => stability(winner, loser),
        // A design could do well on any of the rest by delivering less.
        _ if winner.sheds_more_than(loser) || winner.delivers_fewer_copies_than(loser) => None,
        Criterion::Diversion => diversion(winner, loser),
        Criterion::Nearness => nearness(winner, loser),
        Criterion::Throughput => throughput(winner, loser),
        Criterion::TailLatency => tail_latency(winner, loser),
        Criterion::MeanLatency => mean_latency(winner, loser),
        Criterion::Cost(kind) => cost(kind, winner, loser),
    }
}

fn objectives(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let is_fair = winner.may_lose || !winner.abandons_more_than(loser);
    (is_fair && winner.misses.len() < loser.misses.len())
        .then(|| Margin::Fault(Fault::Misses(loser.misses.clone())))
}

fn loss(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let above =
        |tolerance| loser.unprocessed.above(&winner.unprocessed, tolerance, loser.is_random);
    let gap = above(LOSS).or_else(|| above(LARGE_LOSS))?;
    let (shortfall, winners_share) = (loser.shortfall.clone(), winner.shortfall.share);
    Some(Margin::Loss { shortfall, winners_share, gap })
}

/// A design that is stable only because it throws its backlog away does not win by that.
fn stability(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    if winner.result.unstable || winner.sheds_more_than(loser) {
        return None;
    }
    let queue = loser.will_stall.clone().filter(|_| winner.will_stall.is_none());
    let stall = queue.map(|queue| Fault::WillStall { queue });
    Instability::of(&loser.result).map(Fault::Unstable).or(stall).map(Margin::Fault)
}

/// A consumer without a selector shortens the others' queues by taking messages meant for them.
fn diversion(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    if loser.delivers_fewer_copies_than(winner) {
        return None;
    }
    let mut spared = (loser.catch_alls.iter())
        .filter(|(name, _)| winner.catch_alls.get(*name).is_none_or(|it| it.ranks_lower));
    spared.find_map(|(name, catch_all)| {
        let winners_per_s = winner.result.consumers.get(name)?.throughput_per_s;
        let [whole, part] = [winner, loser].map(|design| {
            design.figure(|run| run.consumers[name].consumed / run.messages.produced.max(1.0))
        });
        whole.above(&part, THROUGHPUT, loser.is_random)?;
        Some(Margin::Diversion {
            catch_all: catch_all.name.clone(),
            consumer: name.clone(),
            per_s: loser.result.consumers[name].throughput_per_s,
            winners_per_s,
        })
    })
}

fn nearness(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let worst = |design: &Scorecard| design.misses.iter().map(Miss::times_off).fold(1.0, f64::max);
    (worst(loser) > DECISIVE_TRADE * worst(winner))
        .then(|| Margin::Fault(Fault::Misses(loser.misses.clone())))
}

/// Only a closed loop lets the design decide how much is sent. Copies are not counted.
fn throughput(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    if !(winner.is_closed_loop && loser.is_closed_loop) {
        return None;
    }
    let [more, less] =
        [winner, loser].map(|design| design.figure(|run| run.throughput_per_s / design.copies));
    difference(&more, &less, THROUGHPUT, loser.is_random).map(Margin::Throughput)
}

fn tail_latency(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let gives_way = !has_far_longer_tail(loser, winner) && mean_latency(loser, winner).is_some();
    let (slowdown, lead) = slower(&loser.p99, &winner.p99, loser.is_random)?;
    (!gives_way).then_some(Margin::Latency { is_mean: false, slowdown, lead })
}

fn mean_latency(winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let (slowdown, lead) = slower(&loser.mean, &winner.mean, loser.is_random)?;
    // A better mean does not make up for a far longer tail.
    (!has_far_longer_tail(winner, loser)).then_some(Margin::Latency {
        is_mean: true,
        slowdown,
        lead,
    })
}

fn has_far_longer_tail(design: &Scorecard, other: &Scorecard) -> bool {
    worst_slowdown(&design.p99, &other.p99, design.is_random)
        .is_some_and(|it| ratio(&it) >= SLIGHT_TAIL)
}

/// The worst slowdown of `these`, and their best lead, if the slowdown clearly outweighs the lead.
/// A design is judged by whom it treats worst, since an overall figure can hide a small consumer.
fn slower(
    these: &Latencies,
    those: &Latencies,
    is_random: bool,
) -> Option<(Slowdown, Option<Slowdown>)> {
    let slowdown = worst_slowdown(these, those, is_random)?;
    let lead = worst_slowdown(those, these, is_random);
    let is_trade = lead.as_ref().is_some_and(|it| ratio(&slowdown) < DECISIVE_TRADE * ratio(it));
    (!is_trade).then_some((slowdown, lead))
}

/// Where `these` are furthest above `those`, if they clearly are anywhere.
pub(super) fn worst_slowdown(
    these: &Latencies,
    those: &Latencies,
    is_random: bool,
) -> Option<Slowdown> {
    let slowdowns = these.iter().filter_map(|(whose, slow)| {
        let ms = difference(slow, those.get(whose)?, LATENCY_MS, is_random)?;
        Some(Slowdown { whose: whose.clone(), ms })
    });
    slowdowns.reduce(|worst, next| if ratio(&next) > ratio(&worst) { next } else { worst })
}

fn ratio(slowdown: &Slowdown) -> f64 {
    slowdown.ms.larger / slowdown.ms.smaller.max(LATENCY_MS.absolute)
}

fn cost(kind: Cost, winner: &Scorecard, loser: &Scorecard) -> Option<Margin> {
    let (pick, tolerance): (fn(&DesignResult) -> f64, _) = match kind {
        Cost::Instances => (|run| run.broker.instances, INSTANCES),
        Cost::Processor => (|run| run.broker.cpu_utilization, CPU),
        Cost::Threads => (|run| run.broker.threads_needed, THREADS),
        Cost::Destinations => (|run| run.broker.destinations, DESTINATIONS),
    };
    let more = difference(&loser.figure(pick), &winner.figure(pick), tolerance, loser.is_random)?;
    Some(Margin::Cost(kind, more))
}

fn difference(
    larger: &Figure,
    smaller: &Figure,
    tolerance: Tolerance,
    is_random: bool,
) -> Option<Difference> {
    let gap = larger.above(smaller, tolerance, is_random)?;
    Some(Difference { larger: larger.value, smaller: smaller.value, gap })
}
