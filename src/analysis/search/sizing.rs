//! The consumers of a design as things to size: the least, ample and the fewest instances of each.

use super::fewest::{Sizing, first_passing};
use super::own_load::{self, LoadedPart, PartCounts};
use super::{Failure, MaybeFailure, TrafficSample};
use crate::Result;
use crate::assessment::{SATURATED, losses};
use crate::model::sim::Plan;
use crate::scenario::{Change, Consumer, Kind, Objective, Scenario, Subject};

/// Judges a count for each consumer.
pub(crate) type Test<'a> = &'a mut dyn FnMut(&[u32]) -> Result<MaybeFailure>;

/// The consumers of a design, as things to size.
pub(crate) struct Sizes {
    pub consumers: Vec<Size>,
    /// The share of its time that an instance may be busy. `None` where the excess may be lost.
    highest_load: Option<f64>,
    /// That of the busiest resource today, which no count changes.
    resource_load: f64,
    max_instances: u64,
}

/// A consumer's table, or a part of it that has a count of its own.
pub(crate) struct Size {
    pub name: String,
    /// An index into the design's consumers.
    pub consumer: usize,
    /// Every name under which a result may have some of its instances.
    members: Vec<String>,
    key_path: Vec<String>,
    /// Empty unless each is sized by its own load. The count is then that of the busiest.
    parts: Vec<LoadedPart>,
    /// A container's most invokers, or else the instances in each group.
    pub written: u32,
    /// A container's fewest invokers.
    min_invokers: Option<u32>,
    /// The sessions that one more adds, in all groups.
    weight: u64,
    /// The count that today's work keeps busy in its busiest group, on average.
    pub load: f64,
    /// The part of that which goes on for good. A backlog from the rest can be worked off later.
    lasting_load: f64,
    /// How many containers it has, each with the count as its most invokers. Otherwise 1.
    pub containers: u32,
    /// More instances would not share its work.
    pub is_fixed: bool,
}

impl Size {
    pub fn is_affected_by(&self, failure: &Failure) -> bool {
        self.members.iter().any(|name| failure.affects(name))
    }

    /// What `count` comes to, in its table and in its parts.
    pub fn counts(&self, count: u32) -> PartCounts {
        if self.parts.is_empty() {
            return PartCounts {
                usual: count,
                own: Vec::new(),
                instances: u64::from(count) * self.weight,
            };
        }
        own_load::counts(&self.parts, count)
    }

    fn changes(&self, count: u32) -> Vec<Change> {
        let value = |count: u32| match self.min_invokers {
            Some(least) => format!("{}-{count}", least.min(count)),
            None => count.to_string(),
        };
        let PartCounts { usual, own, .. } = self.counts(count);
        let mut changes = Vec::new();
        if usual != self.written {
            changes.push(Change::new(&self.key_path, value(usual)));
        }
        let key = self.key_path.last().expect("a path ends in a key");
        for (part, count) in own {
            changes.push(Change::new(part.key_path(&self.name, key), value(count)));
        }
        changes
    }
}

impl Sizes {
    /// About how many runs it takes to find the fewest.
    pub fn runs(&self) -> u64 {
        8 + 2 * self.consumers.len() as u64
    }

    pub fn new(scenario: &Scenario, plan: &Plan<'_>, sample: &TrafficSample) -> Self {
        let mut sizes: Vec<Size> = Vec::new();
        for (index, reading) in readings(plan).iter().enumerate() {
            let consumer = &plan.design.consumers[index];
            let weight = reading.weights.iter().sum();
            let max_sessions = reading.weights.iter().copied().max().unwrap_or(1);
            let load = sample.loads[index] / max_sessions as f64;
            let lasting_load = sample.lasting_loads[index] / max_sessions as f64;
            if !consumer.has_own_size
                && let Some(size) = sizes.iter_mut().rfind(|size| size.name == consumer.table)
            {
                size.members.push(consumer.name.clone());
                size.weight += weight;
                size.load = size.load.max(load);
                size.lasting_load = size.lasting_load.max(lasting_load);
                continue;
            }
            let (written, min_invokers) = match consumer.container {
                Some(container) => (container.max, Some(container.min)),
                None => (consumer.count, None),
            };
            sizes.push(Size {
                name: consumer.name.clone(),
                consumer: index,
                members: vec![consumer.name.clone()],
                key_path: consumer.key_path(consumer.size_key()),
                parts: Vec::new(),
                written,
                min_invokers,
                weight,
                load,
                lasting_load,
                containers: if consumer.container.is_some() { consumer.count } else { 1 },
                is_fixed: reading.is_fixed,
            });
        }
        let highest_load = if scenario.objectives.iter().any(losses::is_allowed_by) {
            None
        } else if scenario.is_random {
            Some(SATURATED)
        } else {
            Some(1.0 + 1e-9)
        };
        Self {
            consumers: sizes,
            highest_load,
            resource_load: sample.resource_load,
            max_instances: scenario.limits.instances,
        }
    }

    /// Has each tenant's group, and each container on a split by tenant, sized by its own load at
    /// `times` today's traffic.
    pub fn by_own_load(
        mut self,
        scenario: &Scenario,
        plan: &Plan<'_>,
        sample: &TrafficSample,
        times: f64,
    ) -> Self {
        let weights = Vec::from_iter(readings(plan).into_iter().map(|reading| reading.weights));
        for size in &mut self.consumers {
            // A figure such as its count of messages would no longer cover all of the consumer.
            let is_on_the_whole = |objective: &Objective| {
                objective.time_limit_ms().is_none()
                    && objective.metric.subject == Subject::Consumer(size.name.clone())
            };
            if size.is_fixed || scenario.objectives.iter().any(is_on_the_whole) {
                continue;
            }
            size.parts = own_load::parts(size.consumer, plan, sample, &weights, times);
            size.load = size.load.max(own_load::busiest_load(&size.parts) / times);
            size.members.extend(size.parts.iter().map(|loaded| loaded.part.name(&size.name)));
        }
        self
    }

    pub fn written(&self) -> Vec<u32> {
        self.consumers.iter().map(|size| size.written).collect()
    }

    /// The counts that have the time for the work that goes on for good, at a multiple of today's traffic.
    pub fn least(&self, times: f64) -> Vec<u32> {
        self.counts(times, Allowance::Least)
    }

    /// Counts that are more than most designs need, at a multiple of today's traffic.
    pub fn ample(&self, times: f64) -> Vec<u32> {
        self.counts(times, Allowance::Ample)
    }

    /// Counts to try where [`Self::ample`] fails. The smaller ones are for objectives that punish
    /// plenty, such as a least utilisation.
    pub fn unusual(&self, times: f64) -> Vec<Vec<u32>> {
        let allowances =
            [Allowance::Huge, Allowance::Double, Allowance::Written, Allowance::OneSpare];
        allowances.map(|allowance| self.counts(times, allowance)).into()
    }

    fn counts(&self, times: f64, allowance: Allowance) -> Vec<u32> {
        let mut counts = Vec::new();
        for size in &self.consumers {
            if size.is_fixed {
                counts.push(size.written);
                continue;
            }
            let least = match self.highest_load {
                Some(highest) => ((size.lasting_load * times / highest).ceil() as u32).max(1),
                None => 1,
            };
            let busy = least.max((size.load * times).ceil() as u32);
            let count = match allowance {
                Allowance::Least => least,
                Allowance::OneSpare => busy.saturating_add(1),
                Allowance::Written => size.written,
                Allowance::Double => busy.saturating_mul(2),
                Allowance::Ample => busy.saturating_mul(4).saturating_add(4).max(size.written),
                Allowance::Huge => busy.max(size.written).max(2).saturating_mul(64),
            };
            counts.push(count.max(least));
        }
        counts
    }

    /// The multiple of today's traffic at which these counts have no time left for the work. `None`
    /// where the excess may be lost, or no work goes on for good.
    pub fn traffic_limit(&self, counts: &[u32]) -> Option<f64> {
        let mut busiest = self.resource_load;
        for (size, &count) in self.consumers.iter().zip(counts) {
            let sharing = if size.is_fixed { 1 } else { count };
            busiest = busiest.max(size.lasting_load / f64::from(sharing));
        }
        let highest = self.highest_load?;
        (busiest > 0.0).then(|| highest / busiest)
    }

    pub fn instances(&self, counts: &[u32]) -> u64 {
        self.consumers.iter().zip(counts).map(|(size, &count)| size.counts(count).instances).sum()
    }

    /// The changes that give these counts.
    pub fn changes(&self, counts: &[u32]) -> Vec<Change> {
        self.consumers.iter().zip(counts).flat_map(|(size, &count)| size.changes(count)).collect()
    }

    /// The fewest instances that pass, found by coming down from the first of `starts` that does.
    pub fn fewest(
        &self,
        times: f64,
        starts: &[Vec<u32>],
        test: Test<'_>,
    ) -> Result<Option<Vec<u32>>> {
        let least = self.least(times);
        let Some(failure) = test(&least)? else { return Ok(Some(least)) };
        let Some(first_start) = starts.first() else { return Ok(None) };

        // Often only the consumers that fail need more, and the others then take no runs at all.
        let mut only_failing = least.clone();
        let mut sizing = Sizing { least: &least, weights: Vec::new(), free: Vec::new() };
        for (index, size) in self.consumers.iter().enumerate() {
            if size.is_affected_by(&failure) {
                only_failing[index] = first_start[index];
            }
            sizing.weights.push(size.weight);
            if !size.is_fixed {
                sizing.free.push(index);
            }
        }
        let mut starts = [&[only_failing], starts].concat();
        starts.retain(|counts| self.instances(counts) <= self.max_instances);

        let passes = &mut |counts: &[u32]| Ok(test(counts)?.is_none());
        match first_passing(starts, passes)? {
            Some(start) => sizing.solve(start, passes).map(Some),
            None => Ok(None),
        }
    }
}

/// How many instances a consumer is given, against those that its work keeps busy.
#[derive(Clone, Copy)]
enum Allowance {
    Least,
    OneSpare,
    Written,
    Double,
    Ample,
    Huge,
}

/// How one consumer reads the design's destinations.
struct Reading {
    /// For each group, the sessions that one more of its count adds.
    weights: Vec<u64>,
    /// More instances would not share its work.
    is_fixed: bool,
}

fn readings(plan: &Plan<'_>) -> Vec<Reading> {
    let consumers = &plan.design.consumers;
    let mut destinations = Vec::from_iter(consumers.iter().map(|it| vec![0; it.groups.len()]));
    let mut are_fixed = vec![false; consumers.len()];
    for destination in &plan.topology.destinations {
        for reader in &destination.readers {
            let consumer = &consumers[reader.consumer];
            destinations[reader.consumer][reader.group] += 1;
            are_fixed[reader.consumer] |= match destination.kind {
                Kind::Topic => !consumer.shared,
                Kind::Queue => consumer.exclusive,
            };
        }
    }
    let mut readings = Vec::new();
    for (index, consumer) in consumers.iter().enumerate() {
        let weights = destinations[index].iter().map(|&read| sessions(consumer, read)).collect();
        readings.push(Reading { weights, is_fixed: are_fixed[index] });
    }
    readings
}

/// What one more of its count adds to a group that reads so many destinations. A container, or a
/// consumer with a batch, has sessions for each.
fn sessions(consumer: &Consumer, destinations: u32) -> u64 {
    if !consumer.has_sessions_per_destination() {
        return 1;
    }
    let containers = if consumer.container.is_some() { consumer.count } else { 1 };
    u64::from(containers) * u64::from(destinations.max(1))
}
