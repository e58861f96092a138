//! What a design delivers to whom, when, and how much work that is, read off the workload's messages
//! without simulating.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::tenants::{TenantCounter, Tenants};
use crate::Result;
use crate::engine::{Seed, SimTime, Span};
use crate::model::sim::Plan;
use crate::scenario::{Consumer, Design, Kind, Scenario, Service};
use crate::selector::{Schema, Slot, Value};
use crate::traffic::census::{Census, MessageSample, Receivers, Route};
use crate::traffic::follower::{Follower, Traced};
use crate::traffic::topology::GroupKey;
use crate::traffic::workload::{Sampler, Workload};

/// A short random run is replayed on further seeds until it has given about this many messages.
const MESSAGES_FOR_LOADS: f64 = 200_000.0;
const MAX_REPLAYS: u64 = 200;
/// About how many messages are kept, to try other layouts on.
const MESSAGES_KEPT: f64 = 20_000.0;
/// The equal parts of the run in which messages are counted, to find its heaviest traffic.
const INTERVALS: usize = 200;
/// A producer's peak is its rate in so many of those in a row.
const PEAK_INTERVALS: usize = 10;
/// A part of the run with this share of the most traffic is as good as the heaviest.
const NEARLY_HEAVIEST: f64 = 0.9;

/// The traffic of one design.
pub(crate) struct TrafficSample {
    /// For each consumer, the instances that its busiest group's own messages keep busy on average.
    /// A trace counts over the time that it plays.
    pub loads: Vec<f64>,
    /// The same for the traffic that goes on after the script.
    pub lasting_loads: Vec<f64>,
    /// For each consumer and each of its groups, the load if every producer were at its busiest.
    pub peak_loads: Vec<Vec<f64>>,
    pub tenants: Option<Tenants>,
    /// For each consumer and each of its groups, the messages that it could get in a run.
    pub wanted: Vec<Vec<f64>>,
    /// The highest load that the traffic which goes on puts on any resource.
    pub resource_load: f64,
    /// Whether some message reaches no consumer.
    pub has_unwanted: bool,
    schema: Schema,
    kept: Vec<KeptMessage>,
    /// The messages that are sent in each of the [`INTERVALS`].
    sent: Vec<f64>,
    duration: Span,
}

struct KeptMessage {
    row: Vec<Value>,
    copies: Vec<MessageCopy>,
}

/// One copy of a message as the application sees it, whichever destination it comes through.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MessageCopy {
    /// Any one of these groups may get it.
    receivers: Receivers,
    /// Whether every instance of the group gets a copy of its own.
    to_each_instance: bool,
}

/// The instances of each group that one producer keeps busy, and when.
struct ProducerLoad {
    during: Range<SimTime>,
    per_s: f64,
    peak_per_s: f64,
    /// The mean work that one of its messages gives each group.
    work_s: FxHashMap<GroupKey, f64>,
}

/// The seconds of work that some messages give each group, where no other could take them.
struct Work<'a> {
    workload: &'a Workload,
    /// For each consumer.
    mean_service_s: Vec<f64>,
    by_group_s: FxHashMap<GroupKey, f64>,
}

impl<'a> Work<'a> {
    fn new(plan: &'a Plan<'_>) -> Self {
        let mean_service_s = plan.design.consumers.iter().map(mean_service_s).collect();
        Self { workload: &plan.workload, mean_service_s, by_group_s: FxHashMap::default() }
    }

    fn add(&mut self, row: &[Value], copies: &[MessageCopy], messages: f64) {
        for copy in copies {
            if let [sole] = copy.receivers[..] {
                let carried = self.workload.carried_time(sole.consumer, row);
                let service_s =
                    carried.map_or(self.mean_service_s[sole.consumer], Span::as_secs_f64);
                *self.by_group_s.entry(sole).or_default() += messages * service_s;
            }
        }
    }
}

impl TrafficSample {
    pub fn of(scenario: &Scenario, plan: &Plan<'_>) -> Result<Self> {
        let consumers = &plan.design.consumers;
        let mut sample = Self {
            loads: Vec::new(),
            lasting_loads: Vec::new(),
            wanted: consumers.iter().map(|consumer| vec![0.0; consumer.groups.len()]).collect(),
            peak_loads: Vec::new(),
            tenants: None,
            resource_load: 0.0,
            has_unwanted: false,
            schema: plan.workload.schema().clone(),
            kept: Vec::new(),
            sent: vec![0.0; INTERVALS],
            duration: scenario.duration,
        };
        let mut census = Census::new(&plan.workload, &plan.topology);
        let mut tenants = TenantCounter::new(scenario, plan);
        let mut producers = Vec::new();
        for producer in 0..plan.design.producers.len() {
            producers.push(sample.add_producer(
                scenario,
                plan,
                &mut census,
                &mut tenants,
                producer,
            )?);
        }
        sample.tenants = tenants.and_then(TenantCounter::finish);
        sample.peak_loads = peak_loads(&producers, plan.design);
        sample.loads = highest_loads(&producers, consumers.len());
        for (producer, script) in producers.iter_mut().zip(&plan.script.producers) {
            producer.per_s = script.lasting_per_s;
        }
        sample.lasting_loads = highest_loads(&producers, consumers.len());
        sample.resource_load = highest_resource_load(&producers, plan.design);
        Ok(sample)
    }

    /// Counts the messages of `producer` and all that follows from them, keeps some, and returns their load.
    fn add_producer(
        &mut self,
        scenario: &Scenario,
        plan: &Plan<'_>,
        census: &mut Census<'_>,
        tenants: &mut Option<TenantCounter>,
        producer: usize,
    ) -> Result<ProducerLoad> {
        let workload = &plan.workload;
        let producers = plan.design.producers.len() as f64;
        let to_keep = MESSAGES_KEPT / producers;
        let expected = workload.expected_messages(producer).unwrap_or(to_keep).max(1.0);
        let enough_replays = (MESSAGES_FOR_LOADS / producers / expected) as u64;
        let replays = if scenario.is_random { enough_replays.clamp(1, MAX_REPLAYS) } else { 1 };
        let weight = 1.0 / replays as f64;
        // Messages are kept at random, since every n-th could miss some values of a cycle.
        let keep_up_to = (to_keep / (expected * replays as f64) * u64::MAX as f64) as u64;
        let mut work = Work::new(plan);

        let sent_by_others = self.sent.clone();
        let mut seen = 0;
        let mut first_messages = Vec::new();
        for replay in 0..replays {
            let seed = Seed::new(scenario.seed).nth(replay);
            let mut messages = MessageSample::of_run(workload, producer, seed, expected as u64)?;
            while let Some(sampled) = messages.draw()? {
                let row = &sampled.message.values;
                let copies = copies_of(plan, census.routes(row));
                self.count_sent(sampled.time, weight);
                self.count_wanted(&copies, weight);
                work.add(row, &copies, 1.0);
                if let Some(tenants) = tenants {
                    tenants.count(row);
                }
                seen += 1;
                if Seed::new(seen).named("sample").bits() <= keep_up_to {
                    self.kept.push(KeptMessage { row: row.clone(), copies });
                    if plan.design.has_chains() {
                        first_messages.push(Traced::new(producer, sampled.message));
                    }
                }
            }
        }

        let stand_for = seen as f64 / first_messages.len() as f64;
        let mut follower =
            Follower::new(plan.design, workload, Seed::new(scenario.seed)).lasting_only();
        // The plan has refused a loop that a sample shows to be endless.
        _ = follower.follow(census, first_messages, &mut |message, routes| {
            if message.producer != producer {
                let copies = copies_of(plan, routes);
                self.count_wanted(&copies, message.weight * stand_for * weight);
                work.add(&message.row, &copies, message.weight * stand_for);
                self.kept.push(KeptMessage { row: message.row.clone(), copies });
            }
        });
        let peak_per_s = self.peak_per_s_since(&sent_by_others);
        if let Some(tenants) = tenants {
            tenants.end_producer(seen, peak_per_s);
        }
        Ok(ProducerLoad { peak_per_s, ..ProducerLoad::new(plan, producer, work.by_group_s, seen) })
    }

    /// The highest rate of the messages that have been counted since the counts were `earlier`.
    fn peak_per_s_since(&self, earlier: &[f64]) -> f64 {
        let own = Vec::from_iter(self.sent.iter().zip(earlier).map(|(now, earlier)| now - earlier));
        let most =
            own.windows(PEAK_INTERVALS).map(|period| period.iter().sum()).fold(0.0, f64::max);
        most / (self.duration.as_secs_f64() * PEAK_INTERVALS as f64 / INTERVALS as f64)
    }

    /// Counts a message that stands for `weight` messages of one replication.
    fn count_sent(&mut self, time: SimTime, weight: f64) {
        let share_of_run = time.since_start().as_secs_f64() / self.duration.as_secs_f64();
        let interval = (share_of_run * INTERVALS as f64) as usize;
        self.sent[interval.min(INTERVALS - 1)] += weight;
    }

    fn count_wanted(&mut self, copies: &[MessageCopy], weight: f64) {
        self.has_unwanted |= copies.is_empty();
        for copy in copies {
            for key in &copy.receivers {
                self.wanted[key.consumer][key.group] += weight;
            }
        }
    }

    /// The messages of one replication, without those that consumers send.
    pub fn messages(&self) -> f64 {
        self.sent.iter().sum()
    }

    /// The first time from `earliest` at which a period of this `length` has about the most traffic.
    pub fn heaviest(&self, earliest: SimTime, length: Span) -> SimTime {
        let interval_s = self.duration.as_secs_f64() / INTERVALS as f64;
        let first = (earliest.since_start().as_secs_f64() / interval_s) as usize;
        let sent = &self.sent[first.min(INTERVALS - 1)..];
        let width = ((length.as_secs_f64() / interval_s).ceil() as usize).clamp(1, sent.len());
        let totals: Vec<f64> = sent.windows(width).map(|period| period.iter().sum()).collect();
        let most = totals.iter().copied().fold(0.0, f64::max);
        let later = totals.iter().position(|&total| total >= NEARLY_HEAVIEST * most).unwrap_or(0);
        earliest + Span::from_secs_f64(super::rounded(later as f64 * interval_s, 3))
    }

    /// The last time `within` a span until which the traffic has been about at its heaviest.
    pub fn end_of_peak(&self, within: &Range<SimTime>) -> SimTime {
        let interval_s = self.duration.as_secs_f64() / INTERVALS as f64;
        let interval_at = |time: SimTime| (time.since_start().as_secs_f64() / interval_s) as usize;
        let first = interval_at(within.start).min(INTERVALS - 1);
        let sent = &self.sent[first..interval_at(within.end).clamp(first + 1, INTERVALS)];
        let most = sent.iter().copied().fold(0.0, f64::max);
        let last = sent.iter().rposition(|&count| count >= NEARLY_HEAVIEST * most).unwrap_or(0);
        within.start + Span::from_secs_f64(super::rounded((last + 1) as f64 * interval_s, 3))
    }

    /// `None` if `plan` would change what the application gets. Else a number that is the same for
    /// layouts that differ in name alone.
    ///
    /// Every message must make as many copies, each for one of the consumers that could get it
    /// before, and no consumer may be left with nothing.
    pub fn fingerprint(&self, plan: &Plan<'_>) -> Option<u64> {
        let schema = plan.workload.schema();
        let kept_slots: Vec<_> =
            (0..schema.len()).map(|slot| self.schema.slot(schema.name(Slot(slot)))).collect();
        let mut census = Census::new(&plan.workload, &plan.topology);
        let mut served_before = FxHashSet::<GroupKey>::default();
        let mut served = FxHashSet::<GroupKey>::default();
        // Destinations are numbered in the order of their first message, so their names do not count.
        let mut used = IndexSet::new();
        let mut hasher = FxHasher::default();
        for message in &self.kept {
            let routes = census.routes(&message.row_from(&kept_slots));
            let copies = copies_of(plan, routes);
            if !message.allows(&copies) {
                return None;
            }
            for copy in &message.copies {
                served_before.extend(&copy.receivers);
            }
            for copy in &copies {
                served.extend(&copy.receivers);
            }
            for route in routes {
                let (number, _) = used.insert_full(route.destination);
                number.hash(&mut hasher);
            }
        }
        for index in used {
            let destination = &plan.topology.destinations[index];
            (destination.kind == Kind::Topic, destination.readers.len()).hash(&mut hasher);
            for reader in &destination.readers {
                (reader.key(), reader.selector.is_some()).hash(&mut hasher);
            }
        }
        plan.roster.destinations.len().hash(&mut hasher);
        (plan.design.replies as u8, plan.design.routing as u8).hash(&mut hasher);
        served_before.is_subset(&served).then_some(hasher.finish())
    }
}

impl KeptMessage {
    /// Its values in another schema, given the slot here, if any, of each slot there.
    fn row_from(&self, slots: &[Option<Slot>]) -> Vec<Value> {
        let mut row = Vec::with_capacity(slots.len());
        for slot in slots {
            row.push(match slot {
                Some(slot) => self.row[slot.0].clone(),
                None => Value::Null,
            });
        }
        row
    }

    /// Whether another layout may make these `copies` of it. Anything goes if nobody wanted it.
    fn allows(&self, copies: &[MessageCopy]) -> bool {
        if self.copies.is_empty() {
            return true;
        }
        copies.len() == self.copies.len()
            && copies.iter().zip(&self.copies).all(|(copy, before)| copy.narrows(before))
    }
}

impl MessageCopy {
    fn narrows(&self, other: &Self) -> bool {
        self.to_each_instance == other.to_each_instance
            && self.receivers.iter().all(|receiver| other.receivers.binary_search(receiver).is_ok())
    }
}

/// The wanted copies of a message that takes `routes`, sorted so that two layouts can be compared.
fn copies_of(plan: &Plan<'_>, routes: &[Route]) -> Vec<MessageCopy> {
    let mut copies = Vec::new();
    for route in routes {
        for receivers in route.copies() {
            let consumer = &plan.design.consumers[receivers[0].consumer];
            let to_each_instance = route.kind == Kind::Topic && !consumer.shared;
            let receivers = Receivers::from_slice(receivers);
            copies.push(MessageCopy { receivers, to_each_instance });
        }
    }
    copies.sort();
    copies
}

/// The mean of a consumer's distribution, or 0 where messages carry their service times.
fn mean_service_s(consumer: &Consumer) -> f64 {
    let Service::Drawn(distribution) = &consumer.service else { return 0.0 };
    let mean_ns = Sampler::new(distribution).mean();
    // An endless mean would rule out every count, so it is left to the simulation.
    if mean_ns.is_finite() { mean_ns / 1e9 } else { 0.0 }
}

impl ProducerLoad {
    /// From the seconds of work that a number of the producer's `messages` gave each group.
    fn new(
        plan: &Plan<'_>,
        producer: usize,
        mut work_s: FxHashMap<GroupKey, f64>,
        messages: u64,
    ) -> Self {
        let mut during = SimTime::START..SimTime::NEVER;
        let mut per_s = plan.workload.mean_rate(producer).unwrap_or(0.0);
        if let Some(replay_time) = plan.workload.replay_time(producer)
            && !replay_time.is_zero()
        {
            let start = plan.design.producers[producer].start;
            during = start..start + replay_time;
            per_s = per_s * plan.duration.as_secs_f64() / replay_time.as_secs_f64();
        }
        for work_s in work_s.values_mut() {
            *work_s /= messages as f64;
        }
        Self { during, per_s, peak_per_s: per_s, work_s }
    }
}

/// For each consumer, the load of its busiest group. Traces add up only while they play together.
fn highest_loads(producers: &[ProducerLoad], consumers: usize) -> Vec<f64> {
    let mut highest = vec![0.0_f64; consumers];
    let starts: BTreeSet<SimTime> =
        producers.iter().map(|producer| producer.during.start).collect();
    for start in starts {
        let mut together = FxHashMap::<GroupKey, f64>::default();
        for producer in producers {
            if producer.during.contains(&start) {
                for (&group, work_s) in &producer.work_s {
                    *together.entry(group).or_default() += work_s * producer.per_s;
                }
            }
        }
        for (group, load) in together {
            highest[group.consumer] = highest[group.consumer].max(load);
        }
    }
    highest
}

fn peak_loads(producers: &[ProducerLoad], design: &Design) -> Vec<Vec<f64>> {
    let mut loads = Vec::from_iter(design.consumers.iter().map(|it| vec![0.0; it.groups.len()]));
    for producer in producers {
        for (group, work_s) in &producer.work_s {
            loads[group.consumer][group.group] += work_s * producer.peak_per_s;
        }
    }
    loads
}

fn highest_resource_load(producers: &[ProducerLoad], design: &Design) -> f64 {
    let mut loads = vec![0.0; design.resources.len()];
    for producer in producers {
        for (group, work_s) in &producer.work_s {
            if let Some(resource) = design.resource_of(&design.consumers[group.consumer]) {
                loads[resource] +=
                    work_s * producer.per_s / f64::from(design.resources[resource].slots);
            }
        }
    }
    loads.into_iter().fold(0.0, f64::max)
}
