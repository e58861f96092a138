//! Problems of a queue: a page window that is full of the wrong messages, and zombies.

use std::collections::BTreeMap;

use super::observed::{Detect, Observed};
use crate::broker::queue_model;
use crate::engine::SimTime;
use crate::order::Order;
use crate::sim::Starvation;

/// A consumer that is seen starved only once may have been between two page-ins.
const LEAST_SHARE_BLOCKED: f64 = 0.01;

pub(crate) struct WindowBlocked {
    pub destination: String,
    /// The consumers that were idle. `None` stands for producers that wait for replies.
    pub starved: Vec<Option<String>>,
    /// The one of them with the most messages waiting.
    pub worst_hit: Option<String>,
    pub share_of_run: f64,
    /// Their messages that could not enter the window.
    pub waiting: f64,
    pub window: f64,
    /// Whose messages filled the window, with their shares, largest first. Empty if there was no
    /// memory to page any in.
    pub occupants: Vec<(Occupant, f64)>,
    /// The `[broker]` keys that limited the window.
    pub limited_by: Vec<&'static str>,
    /// The queue is one consumer's already, so only some of its instances can take each message.
    pub has_one_reader: bool,
}

pub(crate) enum Occupant {
    Consumer {
        name: String,
        peak_backlog: f64,
        has_outages: bool,
        is_slowed: bool,
        is_container: bool,
    },
    LateReplies,
    Zombies,
}

/// A consumer's index, since when it was starved, and how.
type Starved<'a> = (usize, SimTime, &'a Starvation);

impl Detect for WindowBlocked {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let starved = observed.typical(|evidence| {
            let lasting = evidence
                .starvation
                .iter()
                .filter(|(_, it)| it.seen.share_of_run() >= LEAST_SHARE_BLOCKED);
            lasting.map(|(&key, starvation)| (key, starvation.seen.since, starvation))
        });
        let mut by_destination = BTreeMap::<usize, Vec<Starved>>::new();
        for ((destination, consumer), since, starvation) in starved {
            by_destination.entry(destination).or_default().push((consumer, since, starvation));
        }
        by_destination.iter().map(|(&index, starved)| blocked(observed, index, starved)).collect()
    }
}

fn blocked(
    observed: &Observed<'_>,
    destination: usize,
    starved: &[Starved],
) -> (SimTime, WindowBlocked) {
    let name = |index: usize| observed.plan.design.consumers.get(index).map(|it| it.name.clone());
    let &(worst_hit, _, worst) =
        starved.iter().max_by_key(|(_, _, it)| it.waiting).expect("a consumer was starved");
    let blocked = WindowBlocked {
        destination: observed.destination_name(destination),
        starved: starved.iter().map(|&(index, ..)| name(index)).collect(),
        worst_hit: name(worst_hit),
        share_of_run: worst.seen.share_of_run(),
        waiting: starved.iter().map(|(_, _, it)| it.waiting).sum::<u64>() as f64,
        window: worst.window as f64,
        occupants: occupants(observed, destination, worst),
        has_one_reader: (observed.plan.topology.destinations.get(destination))
            .is_some_and(|it| it.readers.len() == 1),
        limited_by: limiting_keys(observed, destination, worst.window),
    };
    (starved.iter().map(|&(_, since, _)| since).min().unwrap_or_default(), blocked)
}

fn occupants(
    observed: &Observed<'_>,
    destination: usize,
    starvation: &Starvation,
) -> Vec<(Occupant, f64)> {
    let (consumers, result) = (&observed.plan.design.consumers, observed.result);
    let occupant = |owner: Option<usize>| match owner.filter(|&index| index < consumers.len()) {
        Some(index) => Occupant::Consumer {
            name: consumers[index].name.clone(),
            peak_backlog: (result.consumers[index].depth.max)
                .min(result.destinations[destination].depth.max),
            has_outages: !consumers[index].offline.is_empty(),
            is_slowed: !consumers[index].hung.is_empty() || !consumers[index].slow.is_empty(),
            is_container: consumers[index].container.is_some(),
        },
        None if observed.is_reply_queue(destination) => Occupant::LateReplies,
        None => Occupant::Zombies,
    };
    let mut counts = Vec::from_iter(&starvation.occupants);
    counts.order_by_key(|&(_, count)| std::cmp::Reverse(count));
    let total = starvation.occupants.values().sum::<u64>() as f64;
    counts.into_iter().map(|(&owner, &count)| (occupant(owner), count as f64 / total)).collect()
}

fn limiting_keys(observed: &Observed<'_>, destination: usize, window: u64) -> Vec<&'static str> {
    let broker = &observed.plan.design.broker;
    let own = observed.plan.topology.destinations.get(destination).map(|it| &it.settings);
    let model = queue_model(broker.matching);
    match model.page_size(own.unwrap_or(&broker.destination)) {
        Some(size) if window >= size.into() => vec!["page_size"],
        _ => model.read_back_keys().into(),
    }
}

pub(crate) struct Zombies {
    pub destination: String,
    pub cause: ZombieCause,
    pub count: f64,
    /// Of all that entered the destination.
    pub share: f64,
    /// Whether any message of the design expired.
    pub some_expire: bool,
}

pub(crate) enum ZombieCause {
    LateReply,
    NoConsumer,
    NoSelector,
}

impl Detect for Zombies {
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)> {
        let with_zombies = observed.typical(|evidence| {
            evidence.oldest_zombies.iter().map(|(&destination, &since)| (destination, since, ()))
        });
        let zombies = |(index, since, ()): (usize, SimTime, ())| {
            let figures = &observed.result.destinations[index];
            let zombies = Self {
                destination: observed.destination_name(index),
                cause: match observed.plan.topology.destinations.get(index) {
                    None => ZombieCause::LateReply,
                    Some(queue) if queue.readers.is_empty() => ZombieCause::NoConsumer,
                    Some(_) => ZombieCause::NoSelector,
                },
                count: figures.zombies,
                share: figures.zombies / figures.enqueued,
                some_expire: observed.result.messages.expired > 0.0,
            };
            (since, zombies)
        };
        with_zombies.into_iter().map(zombies).collect()
    }
}
