//! The broker stops, and comes back with what is in its store.
//!
//! Packets that are on the wire at the stop still arrive, so a commit is whole or not made at all.

use super::consumers::Consumers;
use super::server::Server;
use super::shared::Shared;
use super::timeline::FollowUp;
use crate::model::broker::ids::{DestinationId, ProducerId};
use crate::scenario::Redelivery;

pub(super) fn stop<'a>(consumers: &mut Consumers<'a>, server: &mut Server, cx: &mut Shared<'a>) {
    cx.is_down = true;
    consumers.disconnect_all(server, cx);
    keep_only_the_store(cx);
}

/// The clients have found the broker again.
pub(super) fn resume<'a>(consumers: &mut Consumers<'a>, server: &mut Server, cx: &mut Shared<'a>) {
    // For the messages that were on the wire at the stop, or in a redelivery delay.
    keep_only_the_store(cx);
    cx.is_down = false;
    cx.waits.reconnected(cx.time.now);
    consumers.keep_to_timetable(0..cx.plan.group_count(), server, cx);
    for &session in cx.listener_sends.keys() {
        cx.time.post(FollowUp::ContinueSends(session));
    }
    for producer in (0..cx.paces.len()).map(ProducerId::from) {
        cx.time.post(FollowUp::SendDue(producer));
    }
    cx.retry_those_awaiting_room();
}

/// Whether every producer has sent what it could not while the broker was down.
pub(super) fn have_producers_caught_up(server: &Server, cx: &Shared<'_>) -> bool {
    let mut producers = cx.plan.design.producers.iter().zip(&server.idle_connections);
    !cx.is_down && producers.all(|(producer, idle)| producer.after().is_some() || !idle.is_empty())
}

fn keep_only_the_store(cx: &mut Shared<'_>) {
    for id in (0..cx.broker.destinations.len()).map(DestinationId::from) {
        cx.broker.lose_transient(id, cx.time.now);
        cx.time.post(FollowUp::WakeWorker(id));
    }
    cx.end_losses();
    forget_unstored_counts(cx);
}

/// A broker writes the count of a message's deliveries only where it redelivers by itself.
fn forget_unstored_counts(cx: &mut Shared<'_>) {
    let messages = &cx.broker.messages;
    let is_unstored = |&id: &_| {
        messages.extras(id).is_some_and(|extras| extras.redeliveries > 0)
            && cx.plan.settings(cx.broker.destination_of(id)).redelivery == Redelivery::Client
    };
    for id in Vec::from_iter(messages.iter().map(|(id, _)| id).filter(is_unstored)) {
        cx.broker.messages.extras_mut(id).redeliveries = 0;
    }
}
