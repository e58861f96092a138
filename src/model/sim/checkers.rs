//! What must hold of a world whenever it is between two steps.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::timeline::Packet;
use super::world::World;
use crate::model::broker::ids::{DestinationId, MessageId};
use crate::model::broker::{Channel, Delivery, Stage, Worker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    ProducerLink,
    Delays,
    Destination,
    ToSession,
    Session,
    ToBroker,
    /// Only its acknowledgement is. That may set out while the session still has it.
    AckToBroker,
}

/// Every message is in exactly one place, the one that its stage says, and every subscription holds as
/// many as are on their way to it or unacknowledged.
pub(super) fn every_message_is_in_one_place(world: &World<'_>) -> Result<(), String> {
    let broker = &world.shared.broker;
    let server = &world.server;
    let mut found = FxHashMap::<MessageId, SmallVec<[Location; 2]>>::default();
    found.reserve(broker.messages.len());
    let mut owners = FxHashMap::default();
    let mut deliveries: Vec<(Delivery, Location)> = Vec::new();
    let unentered = server.producer_links.iter().flat_map(|link| link.unentered());
    for message in unentered.chain(server.transactions.copies()) {
        found.entry(message).or_default().push(Location::ProducerLink);
    }
    for message in server.delays.scheduled().chain(server.delays.failed()) {
        found.entry(message).or_default().push(Location::Delays);
    }
    for destination in &broker.destinations {
        let waiting: Vec<_> = match &destination.channel {
            Channel::Queue(queue) => {
                queue.backlog_messages().chain(queue.window_messages()).collect()
            }
            Channel::Topic(topic) => topic.waiting().map(|(_, copy)| copy).collect(),
        };
        waiting.into_iter().for_each(|it| found.entry(it).or_default().push(Location::Destination));
        let paid_for = match destination.worker {
            Worker::Thread { paying_for, .. } => paying_for,
            _ => None,
        };
        let outbound = destination.undelivered().chain(paid_for);
        deliveries.extend(outbound.map(|it| (it, Location::ToSession)));
    }
    for instance in &world.consumers.instances {
        deliveries.extend(instance.session.messages().map(|it| (it, Location::Session)));
    }
    for link in &server.session_links {
        deliveries.extend(link.to_session.iter().map(|&it| (it, Location::ToSession)));
        for packet in &link.to_broker {
            match *packet {
                Packet::Ack(delivery) => deliveries.push((delivery, Location::AckToBroker)),
                Packet::Redeliver(delivery, _) => deliveries.push((delivery, Location::ToBroker)),
                _ => {}
            }
        }
    }
    for (Delivery { subscription, message }, location) in deliveries {
        found.entry(message).or_default().push(location);
        owners.insert(message, subscription);
    }

    let mut held = FxHashMap::default();
    for (id, message) in broker.messages.iter() {
        use Location::*;
        let mut locations = found.remove(&id).unwrap_or_default();
        locations.sort();
        match (message.stage, &locations[..]) {
            (Stage::Unsent, [ProducerLink | Delays])
            | (Stage::Delayed, [Delays])
            | (Stage::Waiting, [Destination])
            | (Stage::Released, [Session]) => {}
            (Stage::InFlight, [ToSession | Session | ToBroker] | [Session, AckToBroker])
            | (Stage::Concluded, [Session | AckToBroker]) => {
                *held.entry((broker.destination_of(id), owners[&id])).or_insert(0) += 1;
            }
            _ => return Err(format!("{message:?} is in {locations:?}")),
        }
    }
    for (id, destination) in broker.destinations.iter().enumerate() {
        for (subscription, counted) in destination.channel.subscriptions().held() {
            let seen = held.get(&(DestinationId::from(id), subscription)).copied().unwrap_or(0);
            if seen != counted {
                return Err(format!(
                    "{subscription:?} of destination {id} counts {counted} messages, and has {seen}"
                ));
            }
        }
    }
    found.iter().next().map_or(Ok(()), |(id, at)| Err(format!("{id:?} is gone, yet in {at:?}")))
}

/// No idle consumer has a message that the rules would give it, unless a worker is about to.
pub(super) fn no_consumer_idles_beside_its_message(world: &World<'_>) -> Result<(), String> {
    let broker = &world.shared.broker;
    if let Some(id) = world.consumers.instances.iter().position(|it| it.session.can_receive()) {
        return Err(format!("session {id} idles with a message in its buffer"));
    }
    for (id, destination) in broker.destinations.iter().enumerate() {
        let is_at_work = match destination.worker {
            Worker::Missing => continue,
            Worker::Thread { thread, .. } => world.server.scheduler.is_awake(thread),
            Worker::ZeroCost | Worker::ZeroCostRunning => false,
        };
        let could_move = match &destination.channel {
            Channel::Queue(queue) if queue.needs_dispatch() => !is_at_work,
            Channel::Queue(queue) => {
                broker.model.can_page_in(queue, &broker.messages, &broker.memory)
                    || queue.window_messages().any(|it| queue.has_taker(it, &broker.messages))
            }
            Channel::Topic(topic) => {
                topic.waiting().any(|(filter, _)| topic.consumers.has_ready(filter))
            }
        };
        if could_move || (destination.undelivered().next().is_some() && !is_at_work) {
            return Err(format!("destination {id} could dispatch, and is not about to"));
        }
    }
    Ok(())
}
