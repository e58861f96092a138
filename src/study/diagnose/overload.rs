//! A consumer that falls behind: for want of instances, or because it is slow or hung.

use std::ops::Range;

use super::observed::{Detect, LEAST_SHARE, Observed};
use crate::engine::{SimTime, Span};
use crate::scenario::{Ack, Cache, Consumer, Container};
use crate::sim::Spell;

/// An instance this busy counts as never idle.
const FULLY_BUSY: f64 = 0.95;
/// The utilisation at which a pool of instances still answers promptly.
pub(crate) const TARGET_UTILIZATION: f64 = 0.8;

/// A consumer that does less than this share of its usual work is slowed.
const USUAL_PACE: f64 = 0.9;
/// Fewer messages than this do not show how many a consumer manages.
const LEAST_FINISHED: u64 = 20;
/// Waits for the broker are named from this share of a message's time.
const NOTABLE_WAITS: f64 = 0.2;

pub(crate) struct ConsumerOverloaded {
    pub consumer: String,
    pub container: Option<Container>,
    /// Its instances, or its containers on one destination.
    pub count: u32,
    /// How many destinations it has separate sessions for.
    pub destinations: f64,
    pub overload: Overload,
}

pub(crate) enum Overload {
    TooFewInstances {
        demand: Demand,
        offered_per_s: f64,
        capacity_per_s: f64,
        /// This and the next two count the sessions of one group on one destination.
        instances: f64,
        needed: f64,
        /// The instances that stay under [`TARGET_UTILIZATION`].
        recommended: f64,
        unshared: Option<Unshared>,
        waits: Option<BrokerWaits>,
    },
    /// The sessions on one destination have too much work, and the others cannot help.
    OneDestination { mean_utilization: f64 },
    /// One instance gets all the work, as it is exclusive or has the busy message groups.
    OneInstance { mean_utilization: f64, is_exclusive: bool },
}

/// What a session waits for besides its listener, for each message.
pub(crate) struct BrokerWaits {
    pub commit: Span,
    /// For want of a cached consumer.
    pub subscribe: Span,
    /// All that a message takes.
    pub total_ms: f64,
}

/// Where an offered rate was measured.
pub(crate) enum Demand {
    /// At one group of the consumer, while its backlog grew. `until` is `None` for the end of the run.
    Arrived { group: String, until: Option<SimTime> },
    /// At the producers, with what they could not send.
    Produced,
}

/// Why more instances would not share a consumer's work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unshared {
    /// Each instance has a topic subscription of its own.
    Subscription,
    Exclusive,
}

impl Detect for ConsumerOverloaded {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let spells = spells(observed);
        let overloaded = |index: usize| {
            let consumer = observed.consumer(index);
            let (since, overload) = match spells.iter().find(|&&(it, ..)| it == index) {
                Some((.., (_, spell))) if is_from_slowdown(consumer, spell) => return None,
                Some(&(_, since, (group, spell))) => {
                    (since, backlog_grew(observed, index, group, spell))
                }
                None => always_busy(observed, index)?,
            };
            let (container, count) = (consumer.container, consumer.count);
            let (consumer, destinations) = (consumer.name.clone(), destinations(observed, index));
            Some((since, Self { consumer, container, count, destinations, overload }))
        };
        (0..observed.result.consumers.len()).filter_map(overloaded).collect()
    }
}

/// It fell behind while it was slow or hung, and would not have at its usual pace.
pub(crate) struct ConsumerSlowed {
    pub consumer: String,
    pub was_hung: bool,
    pub was_slow: bool,
    pub shortfall: f64,
    pub until: SimTime,
}

impl Detect for ConsumerSlowed {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let slowed = |(index, since, (_, spell)): (usize, SimTime, (usize, Spell))| {
            let (consumer, during) = (observed.consumer(index), spell.since..spell.until);
            let slowed = Self {
                consumer: consumer.name.clone(),
                was_hung: consumer.hung.iter().any(|it| !overlap(it, &during).is_empty()),
                was_slow: consumer.slow.iter().any(|it| !overlap(&it.during, &during).is_empty()),
                shortfall: spell.shortfall as f64,
                until: spell.until,
            };
            // A consumer that was only failing is diagnosed by its redeliveries and losses.
            ((slowed.was_hung || slowed.was_slow) && is_from_slowdown(consumer, &spell))
                .then_some((since, slowed))
        };
        spells(observed).into_iter().filter_map(slowed).collect()
    }
}

/// For each consumer that fell behind: since when, its worst group, and that group's spell.
fn spells(observed: &Observed<'_>) -> Vec<(usize, SimTime, (usize, Spell))> {
    observed.typical(|evidence| {
        (0..observed.result.consumers.len()).filter_map(move |index| {
            let loads = observed.loads(evidence, index).iter().enumerate();
            let (group, spell) = loads
                .filter_map(|(group, load)| Some((group, load.worst_spell?)))
                .filter(|(_, spell)| is_beyond_chance(observed, spell))
                .max_by_key(|(_, spell)| spell.shortfall)?;
            Some((index, spell.since, (group, spell)))
        })
    })
}

fn is_from_slowdown(consumer: &Consumer, spell: &Spell) -> bool {
    let pace = pace(consumer, &(spell.since..spell.until));
    let arrivals = (spell.finished + spell.shortfall) as f64;
    pace < USUAL_PACE
        && (spell.finished < LEAST_FINISHED || arrivals * pace <= spell.finished as f64)
}

/// The work that a consumer can do `during` a span, as a share of what it usually can.
fn pace(consumer: &Consumer, during: &Range<SimTime>) -> f64 {
    let seconds = |span: &Range<SimTime>| (span.end.max(span.start) - span.start).as_secs_f64();
    let awake = |span: &Range<SimTime>| {
        let stopped = consumer.hung.iter().chain(&consumer.failing);
        (seconds(span) - stopped.map(|it| seconds(&overlap(it, span))).sum::<f64>()).max(0.0)
    };
    let slow = consumer.slow.iter();
    let lost = slow.map(|it| awake(&overlap(&it.during, during)) * (1.0 - it.times.recip()));
    (awake(during) - lost.sum::<f64>()) / seconds(during)
}

fn overlap(a: &Range<SimTime>, b: &Range<SimTime>) -> Range<SimTime> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// How many destinations a group has separate sessions for, on average.
fn destinations(observed: &Observed<'_>, index: usize) -> f64 {
    let consumer = observed.consumer(index);
    let on_one = consumer.max_subscriptions() as f64 * consumer.groups.len() as f64;
    (observed.result.consumers[index].instances / on_one).max(1.0)
}

/// Where a consumer has separate sessions for each destination: the busiest one's traffic over the mean.
fn imbalance(observed: &Observed<'_>, index: usize) -> f64 {
    let all = observed.plan.topology.destinations.iter().zip(observed.result.destinations.values());
    let read = all.filter(|(it, _)| it.readers.iter().any(|it| it.consumer == index));
    let traffic = Vec::from_iter(read.map(|(_, figures)| figures.enqueued));
    let mean = traffic.iter().sum::<f64>() / traffic.len() as f64;
    let most = traffic.into_iter().fold(0.0, f64::max);
    if destinations(observed, index) > 1.0 { most / mean } else { 1.0 }
}

/// Arrivals and completions are counts, so by chance they differ by about the root of their sum,
/// or more if messages come in bursts.
fn is_beyond_chance(observed: &Observed<'_>, spell: &Spell) -> bool {
    let burst = observed.plan.design.producers.iter().map(|it| it.burst).max().unwrap_or(1);
    let arrivals = (spell.finished + spell.shortfall) as f64;
    let chance = (arrivals * f64::from(burst) + spell.finished as f64).sqrt();
    spell.shortfall as f64 >= (4.0 * chance).max(20.0)
        && spell.until - spell.since >= observed.plan.duration.scaled(LEAST_SHARE)
}

fn backlog_grew(observed: &Observed<'_>, index: usize, group: usize, spell: Spell) -> Overload {
    let seconds = (spell.until - spell.since).as_secs_f64();
    let (capacity, shortfall) =
        (spell.finished.max(1) as f64 / seconds, spell.shortfall as f64 / seconds);
    let ended = spell.until.since_start() < observed.plan.duration.scaled(1.0 - LEAST_SHARE);
    let group = observed.consumer(index).groups[group].name.clone();
    let demand = Demand::Arrived { group, until: ended.then_some(spell.until) };
    let pace = pace(observed.consumer(index), &(spell.since..spell.until));
    too_few_instances(observed, index, demand, capacity + shortfall, capacity / pace.min(1.0))
}

/// The overloads that [`backlog_grew`] misses: one too slight to tell from chance over a single
/// stretch, one that blocks the producer, and one where some of the instances get all the work.
fn always_busy(observed: &Observed<'_>, index: usize) -> Option<(SimTime, Overload)> {
    let Observed { plan, result, evidence } = observed;
    let (consumer, figures, counts) =
        (observed.consumer(index), &result.consumers[index], &result.messages);
    if pace(consumer, &(SimTime::START..SimTime::START + plan.duration)) < USUAL_PACE {
        return None;
    }
    let held_back = counts.unsent + counts.rejected;
    let falls_behind = result.consumers[index].unstable;
    let first_stall = evidence[0].stalls.values().map(|stall| stall.since).min();
    let since = first_stall.filter(|_| !falls_behind).unwrap_or_default();
    if figures.utilization >= FULLY_BUSY && (falls_behind || held_back > counts.produced / 100.0) {
        let groups = consumer.groups.len() as f64;
        let offered = figures.offered_per_s * counts.produced
            / (counts.produced - held_back).max(1.0)
            / groups;
        let capacity = figures.throughput_per_s / figures.utilization / groups;
        return (offered >= capacity && capacity > 0.0).then(|| {
            (since, too_few_instances(observed, index, Demand::Produced, offered, capacity))
        });
    }
    let busiest = observed.loads(&evidence[0], index).iter().map(|it| it.busiest_instance).max()?;
    let (mean_utilization, is_exclusive) = (figures.utilization, consumer.exclusive);
    let is_serial = is_exclusive || plan.workload.schema().slot("JMSXGroupID").is_some();
    let overload = match is_serial {
        _ if destinations(observed, index) > 1.0 => Overload::OneDestination { mean_utilization },
        true => Overload::OneInstance { mean_utilization, is_exclusive },
        false => return None,
    };
    (falls_behind && busiest >= observed.measured().scaled(FULLY_BUSY)).then_some((since, overload))
}

fn too_few_instances(
    observed: &Observed<'_>,
    index: usize,
    demand: Demand,
    offered_per_s: f64,
    capacity_per_s: f64,
) -> Overload {
    let consumer = observed.consumer(index);
    let unshared = match observed.reads_topic(index) {
        true => (!consumer.shared).then_some(Unshared::Subscription),
        false => consumer.exclusive.then_some(Unshared::Exclusive),
    };
    let instances = consumer.max_subscriptions() as f64;
    let each_gets_a_copy = instances > 1.0 && matches!(unshared, Some(Unshared::Subscription));
    let sharing = if each_gets_a_copy { 1.0 } else { instances };
    let work = offered_per_s / capacity_per_s * sharing * imbalance(observed, index);
    let needed = work.floor() + 1.0;
    Overload::TooFewInstances {
        demand,
        offered_per_s,
        capacity_per_s,
        instances,
        needed,
        recommended: (work / TARGET_UTILIZATION).ceil().max(needed),
        unshared,
        waits: match unshared {
            Some(Unshared::Exclusive) => broker_waits(observed, index, 1.0 / capacity_per_s),
            _ => broker_waits(
                observed,
                index,
                instances * destinations(observed, index) / capacity_per_s,
            ),
        },
    }
}

/// `None` where they are a small part of the `seconds` that a message takes.
fn broker_waits(observed: &Observed<'_>, index: usize, seconds: f64) -> Option<BrokerWaits> {
    let (consumer, broker) = (observed.consumer(index), &observed.plan.design.broker);
    let round_trip = broker.network_delay * 2;
    let commit = match consumer.ack {
        Ack::Transacted => {
            (round_trip + broker.disk_write).scaled(f64::from(consumer.batch).recip())
        }
        _ => Span::ZERO,
    };
    let subscribe = round_trip.scaled(match consumer.container.map(|it| it.cache) {
        None | Some(Cache::Consumer) => 0.0,
        Some(Cache::Session) => 1.0,
        Some(Cache::None) => 4.5,
    });
    let waits = BrokerWaits { commit, subscribe, total_ms: seconds * 1e3 };
    ((commit + subscribe).as_secs_f64() >= NOTABLE_WAITS * seconds).then_some(waits)
}
