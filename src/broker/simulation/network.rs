//! Between the broker and a client: the connection's two threads, and the delay on the wire.

use std::collections::VecDeque;

use super::threads::Cause;
use super::{Event, Simulation};
use crate::broker::ids::{ClientId, ProducerId};
use crate::broker::moves::Delivery;
use crate::broker::scheduler::Role;
use crate::engine::Span;

/// What is on the wire, oldest first. All take equally long, so none overtakes another.
#[derive(Default)]
pub(super) struct Network {
    to_clients: VecDeque<Delivery>,
    pub to_broker: VecDeque<Incoming>,
}

/// What a client tells the broker.
#[derive(Clone, Copy, Debug)]
pub(super) enum Incoming {
    Ack(Delivery),
    Reply { producer: ProducerId, request: u64, bytes: u32 },
}

impl Simulation<'_> {
    #[inline(always)]
    pub(super) fn send_to_client(&mut self, client: ClientId, delivery: Delivery) {
        if self.processor.senders_are_free {
            self.transmit_to_client(client, delivery);
        } else {
            self.clients[client].outgoing.push_back(delivery);
            self.wake(self.clients[client].sender, Role::Sender(client));
        }
    }

    pub(super) fn has_outgoing(&self, client: ClientId) -> bool {
        !self.clients[client].outgoing.is_empty()
    }

    /// The cost of a delivery was paid by the worker; the sender costs its wake-up alone.
    pub(super) fn complete_sending(&mut self, client: ClientId) {
        while let Some(delivery) = self.clients[client].outgoing.pop_front() {
            self.transmit_to_client(client, delivery);
        }
    }

    #[inline(always)]
    fn transmit_to_client(&mut self, client: ClientId, delivery: Delivery) {
        if self.broker.network_delay.is_zero() {
            self.receive_delivery(client, delivery);
        } else {
            self.network.to_clients.push_back(delivery);
            self.events
                .schedule(self.now + self.broker.network_delay, Event::ReachesClient(client));
        }
    }

    #[inline(always)]
    pub(super) fn send_to_broker(&mut self, client: ClientId, incoming: Incoming) {
        if self.broker.network_delay.is_zero() {
            self.reach_broker(client, incoming);
        } else {
            self.network.to_broker.push_back(incoming);
            self.events
                .schedule(self.now + self.broker.network_delay, Event::ReachesBroker(client));
        }
    }

    pub(super) fn on_reaching_client(&mut self, client: ClientId) {
        let delivery = self.network.to_clients.pop_front().expect("each packet has one event");
        self.receive_delivery(client, delivery);
    }

    pub(super) fn on_reaching_broker(&mut self, client: ClientId) {
        let incoming = self.network.to_broker.pop_front().expect("each packet has one event");
        self.reach_broker(client, incoming);
    }

    #[inline(always)]
    fn reach_broker(&mut self, client: ClientId, incoming: Incoming) {
        if self.processor.listeners_are_free {
            self.handle_incoming(incoming);
        } else {
            self.clients[client].incoming.push_back(incoming);
            self.wake(self.clients[client].listener, Role::Listener(client));
        }
    }

    pub(super) fn has_incoming(&self, client: ClientId) -> bool {
        !self.clients[client].incoming.is_empty()
    }

    #[inline(always)]
    pub(super) fn begin_listening(&mut self, client: ClientId) -> Option<Span> {
        Some(match self.clients[client].incoming.front()? {
            Incoming::Ack(_) => self.processor.charge(Cause::Ack, self.broker.cost.ack),
            Incoming::Reply { .. } => {
                self.processor.charge(Cause::Receive, self.broker.cost.receive)
            }
        })
    }

    pub(super) fn complete_listening(&mut self, client: ClientId) {
        if let Some(incoming) = self.clients[client].incoming.pop_front() {
            self.handle_incoming(incoming);
        }
    }

    #[inline(always)]
    pub(super) fn handle_incoming(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Ack(delivery) => self.acknowledge(delivery),
            Incoming::Reply { producer, request, bytes } => {
                self.enqueue_reply(producer, request, bytes)
            }
        }
    }
}
