//! The copies of a producer's messages that consumers want, counted by who may take them.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::engine::{Seed, SimTime, Span};
use crate::model::sim::Plan;
use crate::scenario::{Consumer, Kind};
use crate::selector::Value;
use crate::traffic::census::{Census, MessageSample, Receivers, Route};
use crate::traffic::follower::{Follower, Traced, draw_generation};
use crate::traffic::workload::Moments;
use crate::{Error, Result};

/// The messages sampled to count topic copies. That is good to a few percent where copies are many.
const COPY_SAMPLE: u32 = 4096;
/// The most times that a short trace is drawn for one sample.
const MAX_PASSES: u64 = 200;
/// A design is refused only at this many times the limit, which leaves room for the sample's error.
const COPY_LIMIT_MARGIN: f64 = 1.25;

/// The wanted copies in a sample of one producer's messages, and of all that follows from those.
#[derive(Default)]
pub(super) struct Demand {
    /// The size of the sample.
    pub messages: f64,
    pub classes: IndexMap<Class, Tally, FxBuildHasher>,
}

/// Copies that one producer sends to one destination, and for which the same groups compete.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Class {
    pub sender: usize,
    pub destination: usize,
    pub receivers: Receivers,
}

#[derive(Default)]
pub(super) struct Tally {
    pub copies: f64,
    /// How many were drawn. In a chain, each can stand for more or less than one.
    pub drawn: f64,
    /// For each receiver, the service times that the copies carry for it, in seconds.
    pub carried_s: Vec<Moments>,
}

impl Demand {
    /// A short trace is drawn again with other seeds, as what is random in its messages needs as
    /// large a sample. One that cannot be read ends the sample early, as it fails the run anyway.
    pub fn sample(plan: &Plan<'_>, census: &mut Census<'_>, producer: usize, size: u32) -> Self {
        let mut demand = Self::default();
        if plan.design.producers[producer].after().is_some() {
            return demand;
        }
        for pass in 0..MAX_PASSES {
            let seed = Seed::new(pass).named("load");
            let Ok(sample) = MessageSample::of_size(&plan.workload, producer, seed, size) else {
                break;
            };
            if plan.design.has_chains() {
                demand.add_chains(plan, census, (producer, sample), seed);
            } else {
                demand.add(plan, census, (producer, sample));
            }
            if demand.messages >= f64::from(size) {
                break;
            }
        }
        demand
    }

    fn add(
        &mut self,
        plan: &Plan<'_>,
        census: &mut Census<'_>,
        (producer, mut sample): (usize, MessageSample<'_>),
    ) {
        while let Ok(Some(sampled)) = sample.draw() {
            self.messages += 1.0;
            let row = &sampled.message.values;
            self.count(plan, producer, row, census.routes(row), 1.0);
        }
    }

    fn add_chains(
        &mut self,
        plan: &Plan<'_>,
        census: &mut Census<'_>,
        (producer, mut sample): (usize, MessageSample<'_>),
        seed: Seed,
    ) {
        let mut follower = Follower::new(plan.design, &plan.workload, seed).lasting_only();
        while let Ok(first) = draw_generation(&mut sample, producer)
            && !first.is_empty()
        {
            self.messages += first.len() as f64;
            let mut count = |message: &Traced, routes: &[Route]| {
                self.count(plan, message.producer, &message.row, routes, message.weight);
            };
            // The plan has refused a loop that a sample shows to be endless.
            _ = follower.follow(census, first, &mut count);
        }
    }

    fn count(
        &mut self,
        plan: &Plan<'_>,
        sender: usize,
        row: &[Value],
        routes: &[Route],
        weight: f64,
    ) {
        for route in routes {
            for receivers in route.copies() {
                let tally = self.tally(sender, route, Receivers::from_slice(receivers));
                tally.copies += weight;
                tally.drawn += 1.0;
                for (group, carried) in receivers.iter().zip(&mut tally.carried_s) {
                    let time = plan.workload.carried_time(group.consumer, row);
                    carried.add(time.map_or(0.0, Span::as_secs_f64));
                }
            }
        }
    }

    fn tally(&mut self, sender: usize, route: &Route, receivers: Receivers) -> &mut Tally {
        let count = receivers.len();
        let class = Class { sender, destination: route.destination, receivers };
        let tally = self.classes.entry(class).or_default();
        tally.carried_s.resize(count, Moments::default());
        tally
    }
}

/// Refuses a design whose topics would make far more copies than the run may have, before it makes any.
pub(crate) fn check_copies(plan: &Plan<'_>, limit: u64) -> Result<()> {
    let destinations = &plan.topology.destinations;
    let has_topics = destinations.iter().any(|destination| destination.kind == Kind::Topic);
    if !has_topics || max_topic_copies(plan) <= limit as f64 {
        return Ok(());
    }
    let copies = sampled_topic_copies(plan);
    if copies > COPY_LIMIT_MARGIN * limit as f64 {
        let cause =
            format!("its topics would make about {copies:.0} copies, over the limit of {limit}");
        return Err(
            Error::bad_input(cause).help("lower `duration`, or raise `messages` in [limits]")
        );
    }
    Ok(())
}

/// The copies that a run would make if every group wanted every message.
fn max_topic_copies(plan: &Plan<'_>) -> f64 {
    let mut messages = 0.0;
    for producer in 0..plan.design.producers.len() {
        messages += plan.workload.expected_messages(producer).unwrap_or(0.0);
    }
    let mut subscribers = 0.0;
    for consumer in &plan.design.consumers {
        subscribers += copies_per_group(consumer, plan.duration) * consumer.groups.len() as f64;
    }
    messages * subscribers
}

fn sampled_topic_copies(plan: &Plan<'_>) -> f64 {
    let mut census = Census::new(&plan.workload, &plan.topology);
    let mut copies = 0.0;
    for producer in 0..plan.design.producers.len() {
        let demand = Demand::sample(plan, &mut census, producer, COPY_SAMPLE);
        let mut in_sample = 0.0;
        for (class, tally) in &demand.classes {
            if plan.topology.destinations[class.destination].kind == Kind::Topic {
                let consumer = &plan.design.consumers[class.receivers[0].consumer];
                in_sample += tally.copies * copies_per_group(consumer, plan.duration);
            }
        }
        let sent = plan.workload.expected_messages(producer).unwrap_or(0.0);
        copies += in_sample / demand.messages.max(1.0) * sent;
    }
    copies
}

/// The copies of a topic's message that one group is sure to get: none, unless it is subscribed for
/// the whole run.
fn copies_per_group(consumer: &Consumer, duration: Span) -> f64 {
    let end = SimTime::START + duration;
    match consumer.spans_open().first() {
        Some(open) if open.start == SimTime::START && open.end >= end => {
            f64::from(if consumer.shared { 1 } else { consumer.count })
        }
        _ => 0.0,
    }
}
