//! A consumer whose groups or destinations are each sized by their own load.
//!
//! The search varies one count, that of the busiest part. Each other part gets what leaves a message
//! no likelier to find all its instances busy.

use std::collections::BTreeMap;

use super::{Tenants, TrafficSample};
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Layout, Part};

/// Where so few messages find every instance busy, another instance helps no deadline.
const NEGLIGIBLE_WAITING: f64 = 1e-3;

pub(super) struct LoadedPart {
    pub part: Part,
    /// The count that its busiest time keeps busy.
    pub load: f64,
    /// The sessions that one more of its count adds.
    pub weight: u64,
    /// Whether the scenario sets it apart already, for other keys.
    pub is_apart: bool,
}

/// The counts of a consumer's parts.
pub(crate) struct PartCounts {
    /// The count of most parts, which goes in the consumer's own table.
    pub usual: u32,
    /// The others, the largest first.
    pub own: Vec<(Part, u32)>,
    pub instances: u64,
}

/// The parts of the consumer at `index` and of its table, at `times` today's traffic: a group for each
/// tenant, or a container for each destination of a split by tenant. Empty for any other consumer.
/// `weights` has, for each consumer and group, the sessions that one more of its count adds.
pub(super) fn parts(
    index: usize,
    plan: &Plan<'_>,
    sample: &TrafficSample,
    weights: &[Vec<u64>],
    times: f64,
) -> Vec<LoadedPart> {
    let Some(tenants) = &sample.tenants else { return Vec::new() };
    let consumer = &plan.design.consumers[index];
    let is_split =
        matches!(&plan.design.layout, Layout::Split { by, .. } if *by == [&*tenants.property]);
    let is_pool =
        consumer.groups.len() == 1 && consumer.part.is_none() && consumer.not_on.is_empty();
    let mut parts = if tenants.have_groups_in(consumer) {
        groups(&consumer.table, plan, sample, weights)
    } else if is_split && is_pool && consumer.has_sessions_per_destination() {
        destinations(index, plan, tenants, sample.peak_loads[index][0], weights[index][0])
    } else {
        Vec::new()
    };
    for part in &mut parts {
        part.load *= times / part.weight as f64;
    }
    if parts.len() < 2 || busiest_load(&parts) == 0.0 {
        parts.clear();
    }
    parts
}

fn groups(
    table: &str,
    plan: &Plan<'_>,
    sample: &TrafficSample,
    weights: &[Vec<u64>],
) -> Vec<LoadedPart> {
    let mut parts = Vec::new();
    for (index, consumer) in plan.design.consumers.iter().enumerate() {
        if consumer.table != table || consumer.has_own_size {
            continue;
        }
        for (nth, group) in consumer.groups.iter().enumerate() {
            parts.push(LoadedPart {
                part: Part::Group(group.name.clone()),
                load: sample.peak_loads[index][nth],
                weight: weights[index][nth],
                is_apart: consumer.part.is_some(),
            });
        }
    }
    parts
}

/// The pool's whole `load` and `weight`, shared out over the destinations that it reads.
fn destinations(
    pool: usize,
    plan: &Plan<'_>,
    tenants: &Tenants,
    load: f64,
    weight: u64,
) -> Vec<LoadedPart> {
    let mut peaks_per_s = vec![0.0; plan.topology.destinations.len()];
    for (tenant, destination) in tenants.all.iter().zip(tenants.destinations(plan)) {
        if let Some(destination) = destination {
            peaks_per_s[destination] += tenant.peak_per_s;
        }
    }
    let mut read = Vec::from_iter(plan.topology.destinations.iter().zip(peaks_per_s));
    read.retain(|(destination, _)| {
        destination.readers.iter().any(|reader| reader.consumer == pool)
    });
    let total_per_s: f64 = read.iter().map(|(_, peak_per_s)| peak_per_s).sum();
    let mut parts = Vec::new();
    for &(destination, peak_per_s) in &read {
        parts.push(LoadedPart {
            part: Part::On(destination.name.clone()),
            load: if peak_per_s > 0.0 { load * peak_per_s / total_per_s } else { 0.0 },
            weight: weight / read.len() as u64,
            is_apart: false,
        });
    }
    parts
}

pub(super) fn busiest_load(parts: &[LoadedPart]) -> f64 {
    parts.iter().map(|part| part.load).fold(0.0, f64::max)
}

/// What each of `parts` gets when the busiest has `busiest_count`.
pub(super) fn counts(parts: &[LoadedPart], busiest_count: u32) -> PartCounts {
    let busiest_load = busiest_load(parts);
    let waiting = chance_of_waiting(busiest_count, busiest_load).max(NEGLIGIBLE_WAITING);
    let mut counts = Vec::new();
    for part in parts {
        let in_proportion = (f64::from(busiest_count) * (part.load / busiest_load)).ceil() as u32;
        let is_enough = |&count: &u32| chance_of_waiting(count, part.load) <= waiting;
        counts.push((in_proportion.max(1)..busiest_count).find(is_enough).unwrap_or(busiest_count));
    }

    let mut in_table = Vec::from_iter((0..parts.len()).filter(|&index| !parts[index].is_apart));
    in_table.order_by_key(|&index| counts[index]);
    // A table needs a group that stays in it while another is set apart to fail.
    if let [smallest, next, ..] = in_table[..]
        && matches!(parts[smallest].part, Part::Group(_))
    {
        counts[smallest] = counts[next];
    }
    let usual = most_common(in_table.iter().map(|&index| counts[index]));

    let mut own = Vec::new();
    let mut instances = 0;
    for (part, count) in parts.iter().zip(counts) {
        instances += u64::from(count) * part.weight;
        if count != usual {
            own.push((part.part.clone(), count));
        }
    }
    own.order_by_key(|&(_, count)| std::cmp::Reverse(count));
    PartCounts { usual, own, instances }
}

/// The lowest of the most common `counts`.
fn most_common(counts: impl Iterator<Item = u32>) -> u32 {
    let mut frequencies = BTreeMap::<u32, usize>::new();
    for count in counts {
        *frequencies.entry(count).or_default() += 1;
    }
    let most = frequencies.into_iter().rev().max_by_key(|&(_, frequency)| frequency);
    most.map_or(1, |(count, _)| count)
}

/// How often a message finds all of so many instances busy: Erlang's C formula, by way of his B.
fn chance_of_waiting(count: u32, load: f64) -> f64 {
    if load >= f64::from(count) {
        return 1.0;
    }
    let mut blocked = 1.0;
    for instances in 1..=count {
        blocked = load * blocked / (f64::from(instances) + load * blocked);
    }
    blocked / (1.0 - load / f64::from(count) * (1.0 - blocked))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_is_likelier_to_wait_than_the_busiest() {
        // With 10 instances at a load of 8, 41% wait. So do 33% with 2 at 1, and 44% with 3 at 2.
        assert!((chance_of_waiting(10, 8.0) - 0.4092).abs() < 1e-4);
        let part = |load: f64| LoadedPart {
            part: Part::Group(load.to_string()),
            load,
            weight: 1,
            is_apart: false,
        };
        let found = counts(&[8.0, 2.0, 1.0, 0.4, 0.01, 0.0].map(part), 10);
        let own = Vec::from_iter(found.own.iter().map(|&(_, count)| count));
        assert_eq!((own, found.usual, found.instances), (vec![10, 4, 2], 1, 19));
    }
}
