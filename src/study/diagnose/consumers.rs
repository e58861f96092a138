//! Problems of a consumer: too much work, work held in the wrong prefetch buffer, and retries.

use super::observed::{Detect, LEAST_SHARE, Observed};
use crate::engine::SimTime;
use crate::scenario::Kind;
use crate::sim::{Evidence, Incident, Load, Spell};
use crate::study::stability::consumer_falls_behind;

/// An instance this busy counts as never idle.
const FULLY_BUSY: f64 = 0.95;
/// The utilisation at which a pool of instances still answers promptly.
pub(crate) const TARGET_UTILIZATION: f64 = 0.8;

pub(crate) struct ConsumerOverloaded {
    pub consumer: String,
    pub overload: Overload,
}

pub(crate) enum Overload {
    TooFewInstances {
        demand: Demand,
        offered_per_s: f64,
        capacity_per_s: f64,
        instances: u32,
        needed: f64,
        /// The instances that stay under [`TARGET_UTILIZATION`].
        recommended: f64,
        unshared: Option<Unshared>,
    },
    /// One instance gets all the work, as it is exclusive or has the busy message groups.
    OneInstance { mean_utilization: f64, is_exclusive: bool },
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
        let consumers = || 0..observed.result.consumers.len();
        let spells = observed.typical(|evidence| {
            consumers().filter_map(move |index| {
                let spells = loads(observed, evidence, index)
                    .iter()
                    .enumerate()
                    .filter_map(|(group, load)| Some((group, load.worst_spell?)));
                let (group, spell) = spells
                    .filter(|(_, spell)| is_beyond_chance(observed, spell))
                    .max_by_key(|(_, spell)| spell.shortfall)?;
                Some((index, spell.since, (group, spell)))
            })
        });
        let overloaded = |index: usize| {
            let (since, overload) = match spells.iter().find(|&&(it, ..)| it == index) {
                Some(&(_, since, (group, spell))) => {
                    (since, backlog_grew(observed, index, group, spell))
                }
                None => always_busy(observed, index)?,
            };
            Some((since, Self { consumer: observed.consumer(index).name.clone(), overload }))
        };
        consumers().filter_map(overloaded).collect()
    }
}

/// The load of each group of one consumer.
fn loads<'a>(observed: &Observed<'_>, evidence: &'a Evidence, consumer: usize) -> &'a [Load] {
    &evidence.loads[observed.plan.groups_of(consumer)]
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
    too_few_instances(observed, index, demand, capacity + shortfall, capacity)
}

/// The overloads that [`backlog_grew`] misses: one too slight to tell from chance over a single
/// stretch, one that blocks the producer, and one where a single instance gets all the work.
fn always_busy(observed: &Observed<'_>, index: usize) -> Option<(SimTime, Overload)> {
    let Observed { plan, result, evidence } = observed;
    let (consumer, figures, counts) =
        (observed.consumer(index), &result.consumers[index], &result.messages);
    let held_back = counts.unsent + counts.rejected;
    let falls_behind = consumer_falls_behind(result, index);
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
    let busiest =
        loads(observed, &evidence[0], index).iter().map(|it| it.busiest_instance).max()?;
    let (mean_utilization, is_exclusive) = (figures.utilization, consumer.exclusive);
    let is_serial = is_exclusive || plan.workload.schema().slot("JMSXGroupID").is_some();
    (falls_behind && is_serial && busiest >= observed.measured().scaled(FULLY_BUSY))
        .then_some((since, Overload::OneInstance { mean_utilization, is_exclusive }))
}

fn too_few_instances(
    observed: &Observed<'_>,
    index: usize,
    demand: Demand,
    offered_per_s: f64,
    capacity_per_s: f64,
) -> Overload {
    let consumer = observed.consumer(index);
    let mut topics = observed.plan.topology.destinations.iter().filter(|it| it.kind == Kind::Topic);
    let unshared = match topics.any(|it| it.readers.iter().any(|it| it.consumer == index)) {
        true => (!consumer.shared).then_some(Unshared::Subscription),
        false => consumer.exclusive.then_some(Unshared::Exclusive),
    };
    let instances = consumer.count;
    let each_gets_a_copy = instances > 1 && matches!(unshared, Some(Unshared::Subscription));
    let sharing = if each_gets_a_copy { 1.0 } else { f64::from(instances) };
    let work = offered_per_s / capacity_per_s * sharing;
    let needed = work.floor() + 1.0;
    Overload::TooFewInstances {
        demand,
        offered_per_s,
        capacity_per_s,
        instances,
        needed,
        recommended: (work / TARGET_UTILIZATION).ceil().max(needed),
        unshared,
    }
}

pub(crate) struct PrefetchHogging {
    pub destination: String,
    pub holder: String,
    /// The consumer of which an instance was idle. It may be the holder.
    pub idle: String,
    pub most_held: f64,
    pub share_of_run: f64,
}

impl Detect for PrefetchHogging {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let found = observed.typical(|evidence| {
            let lasting =
                evidence.hogging.iter().filter(|(_, it)| it.seen.share_of_run() >= LEAST_SHARE);
            lasting.map(|(&key, hogging)| (key, hogging.seen.since, hogging))
        });
        let named = found.into_iter().map(|((destination, holder), since, hogging)| {
            let found = Self {
                destination: observed.destination_name(destination),
                holder: observed.consumer(holder).name.clone(),
                idle: observed.consumer(hogging.idle_consumer).name.clone(),
                most_held: hogging.most_held as f64,
                share_of_run: hogging.seen.share_of_run(),
            };
            (since, found)
        });
        named.collect()
    }
}

pub(crate) struct Redelivery {
    pub consumer: String,
    /// Of its instances' time, spent waiting to retry.
    pub share_of_time: f64,
    /// Whether prefetched messages can wait behind a retry.
    pub prefetches: bool,
}

impl Detect for Redelivery {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        const LEAST_SHARE_WAITING: f64 = 0.01;
        let Some(since) = observed.first(Incident::Redelivered) else { return Vec::new() };
        let Observed { plan, result, evidence } = observed;
        let found = result.consumers.iter().enumerate().filter_map(|(index, (name, figures))| {
            let loads = evidence.iter().flat_map(|evidence| loads(observed, evidence, index));
            let waited: f64 = loads.map(|load| load.redelivery_waits.as_secs_f64()).sum();
            let share_of_time = waited
                / (evidence.len() as f64 * figures.instances * observed.measured().as_secs_f64());
            (share_of_time >= LEAST_SHARE_WAITING).then(|| {
                let prefetches = plan.design.prefetch(observed.consumer(index), Kind::Queue) > 1;
                (since, Self { consumer: name.clone(), share_of_time, prefetches })
            })
        });
        found.collect()
    }
}
