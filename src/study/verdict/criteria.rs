//! What makes one design better than another, in order of importance.

use super::paired::{Gap, Tolerance};
use super::standing::{Latencies, Standing, Whose};
use crate::format;
use crate::metrics::DesignResult;
use crate::study::objectives::{describe, times_off};
use crate::study::stability::instability;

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

pub(super) struct Criterion {
    /// What its winner does, to follow "it".
    pub merit: &'static str,
    /// Whether a design could do well on it by delivering less.
    rewards_less_work: bool,
    /// Why the second loses to the first, to follow its name.
    test: fn(&Standing, &Standing) -> Option<String>,
}

impl Criterion {
    pub fn beats(&self, winner: &Standing, loser: &Standing) -> Option<String> {
        let does_less = winner.sheds_more_than(loser) || winner.delivers_fewer_copies_than(loser);
        if self.rewards_less_work && does_less { None } else { (self.test)(winner, loser) }
    }
}

pub(super) static CRITERIA: [Criterion; 12] = [
    Criterion { merit: "meets the most objectives", rewards_less_work: false, test: objectives },
    Criterion { merit: "gets the most messages processed", rewards_less_work: false, test: loss },
    Criterion {
        merit: "keeps its backlog from growing",
        rewards_less_work: false,
        test: stability,
    },
    Criterion {
        merit: "leaves each consumer its own messages",
        rewards_less_work: true,
        test: diversion,
    },
    Criterion { merit: "comes closest to the objectives", rewards_less_work: true, test: nearness },
    Criterion { merit: "has the highest throughput", rewards_less_work: false, test: throughput },
    Criterion { merit: "has the lowest latency", rewards_less_work: true, test: tail_latency },
    Criterion { merit: "has the lowest mean latency", rewards_less_work: true, test: mean_latency },
    Criterion {
        merit: "does as well with fewer consumer instances",
        rewards_less_work: true,
        test: instances,
    },
    Criterion {
        merit: "does as well with less processor time",
        rewards_less_work: true,
        test: processor,
    },
    Criterion { merit: "does as well with fewer threads", rewards_less_work: true, test: threads },
    Criterion {
        merit: "does as well with fewer destinations",
        rewards_less_work: true,
        test: destinations,
    },
];

fn objectives(winner: &Standing, loser: &Standing) -> Option<String> {
    let is_fair = winner.may_lose || !winner.abandons_more_than(loser);
    (is_fair && winner.missed().count() < loser.missed().count()).then(|| misses(loser))
}

/// `misses an objective: ...`, for a design that does.
pub(super) fn misses(design: &Standing) -> String {
    const MOST_NAMED: usize = 3;
    let named: Vec<String> = design.missed().take(MOST_NAMED).map(describe).collect();
    match design.missed().count() {
        1 => format!("misses an objective: {}", named[0]),
        count if count > MOST_NAMED => {
            format!("misses {count} objectives, among them: {}", named.join("; "))
        }
        count => format!("misses {count} objectives: {}", named.join("; ")),
    }
}

fn loss(winner: &Standing, loser: &Standing) -> Option<String> {
    let above =
        |tolerance| loser.unprocessed.above(&winner.unprocessed, tolerance, loser.is_random);
    let gap = above(LOSS).or_else(|| above(LARGE_LOSS))?;
    let theirs = match winner.shortfall.share {
        0.0 => "none".to_owned(),
        share => format::percent(share),
    };
    let (mine, aside) = (loser.shortfall.describe(), gap.aside(format::percent));
    let state = if loser.result.unstable {
        format!("{}. It ", instability(&loser.result))
    } else {
        String::new()
    };
    Some(format!("{state}leaves {mine}, against {theirs} for `{}`{aside}", winner.name()))
}

/// Throwing the backlog away is no cure for it.
fn stability(winner: &Standing, loser: &Standing) -> Option<String> {
    if winner.result.unstable || winner.sheds_more_than(loser) {
        None
    } else if loser.result.unstable {
        Some(instability(&loser.result))
    } else {
        loser.coming_stall.clone().filter(|_| winner.coming_stall.is_none())
    }
}

/// A consumer without a selector shortens the others' queues by taking messages meant for them.
fn diversion(winner: &Standing, loser: &Standing) -> Option<String> {
    if loser.delivers_fewer_copies_than(winner) {
        return None;
    }
    loser.catch_alls.iter().find_map(|(name, catch_all)| {
        let spared = winner.result.consumers.get(name).filter(|_| !winner.catch_alls.contains_key(name))?;
        let [whole, part] = [winner, loser].map(|design| {
            design.figure(|run| run.consumers[name].consumed / run.messages.produced.max(1.0))
        });
        whole.above(&part, THROUGHPUT, loser.is_random)?;
        Some(format!(
            "lets `{catch_all}`, which has no selector, take the work of others: `{name}` gets {}, against {} in `{}`",
            format::rate(loser.result.consumers[name].throughput_per_s),
            format::rate(spared.throughput_per_s),
            winner.name()
        ))
    })
}

fn nearness(winner: &Standing, loser: &Standing) -> Option<String> {
    let worst = |design: &Standing| design.missed().map(times_off).fold(1.0, f64::max);
    (worst(loser) > DECISIVE_TRADE * worst(winner)).then(|| misses(loser))
}

/// Only a closed loop lets the design decide how much is sent. Copies are not counted.
fn throughput(winner: &Standing, loser: &Standing) -> Option<String> {
    if !(winner.is_closed_loop && loser.is_closed_loop)
        || winner.sheds_more_than(loser)
        || winner.delivers_fewer_copies_than(loser)
    {
        return None;
    }
    let [more, less] =
        [winner, loser].map(|design| design.figure(|run| run.throughput_per_s / design.copies));
    let aside = more.above(&less, THROUGHPUT, loser.is_random)?.aside(format::rate);
    let (less, more) = (format::rate(less.value), format::rate(more.value));
    Some(format!(
        "gets through fewer messages: {less}, against {more} for `{}`{aside}",
        winner.name()
    ))
}

fn tail_latency(winner: &Standing, loser: &Standing) -> Option<String> {
    let gives_way = !has_far_longer_tail(loser, winner) && mean_latency(loser, winner).is_some();
    latency("p99", (winner, &winner.p99), (loser, &loser.p99)).filter(|_| !gives_way)
}

fn mean_latency(winner: &Standing, loser: &Standing) -> Option<String> {
    // A mean must not overrule tails that point both ways.
    let is_trade = has_far_longer_tail(winner, loser);
    latency("mean latency", (winner, &winner.mean), (loser, &loser.mean)).filter(|_| !is_trade)
}

fn has_far_longer_tail(design: &Standing, other: &Standing) -> bool {
    worst_slowdown(&design.p99, &other.p99, design.is_random)
        .is_some_and(|it| it.ratio >= SLIGHT_TAIL)
}

/// Each design is judged by whom it treats worst, since an overall figure can hide a small consumer.
fn latency(
    what: &str,
    winner: (&Standing, &Latencies),
    loser: (&Standing, &Latencies),
) -> Option<String> {
    let is_random = loser.0.is_random;
    let slowdown = worst_slowdown(loser.1, winner.1, is_random)?;
    let mut reason = format!("is slower than `{}`: {}", winner.0.name(), slowdown.describe(what));
    if let Some(reverse) = worst_slowdown(winner.1, loser.1, is_random) {
        if slowdown.ratio < DECISIVE_TRADE * reverse.ratio {
            return None;
        }
        let (whom, slow, fast) =
            (reverse.whom(), format::millis(reverse.slow), format::millis(reverse.fast));
        reason += &format!(". That outweighs its lead {whom}, {fast} against {slow}");
    }
    Some(reason)
}

pub(super) struct Slowdown<'a> {
    whose: &'a Whose,
    slow: f64,
    fast: f64,
    ratio: f64,
    gap: Gap,
}

/// Where `these` are furthest above `those`, if they clearly are anywhere.
pub(super) fn worst_slowdown<'a>(
    these: &'a Latencies,
    those: &Latencies,
    is_random: bool,
) -> Option<Slowdown<'a>> {
    let slowdowns = these.iter().filter_map(|(whose, slow)| {
        let fast = those.get(whose)?;
        let gap = slow.above(fast, LATENCY_MS, is_random)?;
        let ratio = slow.value / fast.value.max(LATENCY_MS.absolute);
        Some(Slowdown { whose, slow: slow.value, fast: fast.value, ratio, gap })
    });
    slowdowns.reduce(|worst, next| if next.ratio > worst.ratio { next } else { worst })
}

impl Slowdown<'_> {
    fn whom(&self) -> String {
        match self.whose {
            Whose::All => "over all messages".to_owned(),
            Whose::Consumer(name) => format!("for `{name}`"),
            Whose::RoundTrip(name) => format!("for the round trips of `{name}`"),
        }
    }

    pub fn describe(&self, what: &str) -> String {
        let (slow, fast) = (format::millis(self.slow), format::millis(self.fast));
        format!(
            "its {what} {} is {slow}, against {fast}{}",
            self.whom(),
            self.gap.aside(format::millis)
        )
    }
}

fn instances(winner: &Standing, loser: &Standing) -> Option<String> {
    let count =
        |run: &DesignResult| run.consumers.values().map(|consumer| consumer.instances).sum();
    cost(winner, loser, "consumer instances", count, INSTANCES, format::count)
}

fn processor(winner: &Standing, loser: &Standing) -> Option<String> {
    cost(
        winner,
        loser,
        "of the broker's processor time",
        |run| run.broker.cpu_utilization,
        CPU,
        format::percent,
    )
}

fn threads(winner: &Standing, loser: &Standing) -> Option<String> {
    cost(winner, loser, "threads", |run| run.broker.threads_needed, THREADS, format::count)
}

fn destinations(winner: &Standing, loser: &Standing) -> Option<String> {
    cost(winner, loser, "destinations", |run| run.broker.destinations, DESTINATIONS, format::count)
}

fn cost(
    winner: &Standing,
    loser: &Standing,
    what: &str,
    pick: fn(&DesignResult) -> f64,
    tolerance: Tolerance,
    show: fn(f64) -> String,
) -> Option<String> {
    let (less, more) = (winner.figure(pick), loser.figure(pick));
    let aside = more.above(&less, tolerance, loser.is_random)?.aside(show);
    let (more, less) = (show(more.value), show(less.value));
    Some(format!(
        "costs more and is no faster overall: it takes {more} {what}, against {less} for `{}`{aside}",
        winner.name()
    ))
}
