//! The consumers of a design as things to size: the least, ample and the fewest instances of each.

use super::fewest::{Sizing, first_passing};
use super::{MaybeFailure, TrafficSample};
use crate::Result;
use crate::assessment::{SATURATED, losses};
use crate::model::sim::Plan;
use crate::scenario::{Change, Consumer, Kind, Scenario};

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

pub(crate) struct Size {
    pub name: String,
    /// A container's most invokers, or else the instances in each group.
    pub written: u32,
    /// A container's fewest invokers.
    min_invokers: Option<u32>,
    /// The sessions that one more adds, in all groups.
    pub weight: u64,
    /// The count that today's work keeps busy in its busiest group, on average.
    pub load: f64,
    /// The part of that which goes on for good. A backlog from the rest can be worked off later.
    lasting_load: f64,
    /// How many containers it has, each with the count as its most invokers. Otherwise 1.
    pub containers: u32,
    /// More instances would not share its work.
    pub is_fixed: bool,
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
            let mut weight = 0;
            let mut max_sessions = 1;
            for &destinations in &reading.destinations_by_group {
                weight += sessions(consumer, destinations);
                max_sessions = max_sessions.max(sessions(consumer, destinations));
            }
            let load = sample.loads[index] / max_sessions as f64;
            let lasting_load = sample.lasting_loads[index] / max_sessions as f64;
            // A group that is set apart has the count of the others.
            if let Some(size) = sizes.last_mut()
                && size.name == consumer.table
            {
                size.weight += weight;
                size.load = size.load.max(load);
                size.lasting_load = size.lasting_load.max(lasting_load);
                continue;
            }
            let (written, min_invokers) = match consumer.container {
                Some(container) => (container.max, Some(container.min)),
                None => (consumer.count, None),
            };
            let name = consumer.name.clone();
            sizes.push(Size {
                name,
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
        self.consumers.iter().zip(counts).map(|(size, &count)| u64::from(count) * size.weight).sum()
    }

    /// The changes that give these counts.
    pub fn changes(&self, counts: &[u32]) -> Vec<Change> {
        let mut changes = Vec::new();
        for (size, &count) in self.consumers.iter().zip(counts) {
            if count == size.written {
                continue;
            }
            changes.push(match size.min_invokers {
                Some(least) => {
                    let range = format!("{}-{count}", least.min(count));
                    Change::new(["consumer", &size.name, "concurrency"], range)
                }
                None => Change::new(["consumer", &size.name, "count"], count),
            });
        }
        changes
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
            if failure.affects(&size.name) {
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
    destinations_by_group: Vec<u32>,
    /// More instances would not share its work.
    is_fixed: bool,
}

fn readings(plan: &Plan<'_>) -> Vec<Reading> {
    let mut readings = Vec::new();
    for consumer in &plan.design.consumers {
        let destinations_by_group = vec![0; consumer.groups.len()];
        readings.push(Reading { destinations_by_group, is_fixed: false });
    }
    for destination in &plan.topology.destinations {
        for reader in &destination.readers {
            let consumer = &plan.design.consumers[reader.consumer];
            let reading = &mut readings[reader.consumer];
            reading.destinations_by_group[reader.group] += 1;
            reading.is_fixed |= match destination.kind {
                Kind::Topic => !consumer.shared,
                Kind::Queue => consumer.exclusive,
            };
        }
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
