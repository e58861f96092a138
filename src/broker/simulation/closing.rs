//! The end of a run: accounts for every message that is still somewhere.

use super::destinations::Channel;
use super::network::Incoming;
use super::{Replication, Simulation};
use crate::Result;
use crate::broker::ids::{ClientId, ConnectionId, ProducerId};
use crate::broker::message::Stage;
use crate::engine::Span;
use crate::metrics::{BrokerResult, Leftover};

/// A message sent this recently is on its way, and not held back by anything.
const ON_ITS_WAY: Span = Span::from_millis(10);

impl Simulation<'_> {
    pub(super) fn finish(mut self) -> Result<Replication> {
        self.halted = true;
        self.land_acknowledgements();
        for connection in (0..self.connections.len()).map(ConnectionId::from) {
            self.land_message(connection);
        }
        for producer in (0..self.producers.len()).map(ProducerId::from) {
            self.land_recent_messages(producer);
        }
        self.count_unsent();
        self.count_remaining();
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.count_unpaid_passes();
        let broker = self.broker_result();
        for team in &mut self.teams {
            for client in &self.clients[team.clients.clone()] {
                self.recorder.occupied(team.consumer, client.busy);
                team.load.busiest_instance = team.load.busiest_instance.max(client.busy);
            }
            self.evidence.loads.push(std::mem::take(&mut team.load));
        }
        Ok(Replication { result: self.recorder.finish(broker), evidence: self.evidence })
    }

    /// A message that has been processed is not left over because the broker has yet to hear of it.
    fn land_acknowledgements(&mut self) {
        let clients = (0..self.clients.len()).map(ClientId::from);
        let mut incoming: Vec<Incoming> =
            clients.flat_map(|client| std::mem::take(&mut self.clients[client].incoming)).collect();
        incoming.extend(self.network.to_broker.drain(..));
        incoming.into_iter().for_each(|incoming| self.handle_incoming(incoming));
    }

    fn land_message(&mut self, id: ConnectionId) {
        if self.connections[id].has_unread() || self.connections[id].is_awaiting_disk() {
            self.admit(id);
        }
    }

    fn land_recent_messages(&mut self, id: ProducerId) {
        while self.error.is_none()
            && let Some(sent) = self.peek(id)
            && self.now - sent <= self.broker.network_delay + ON_ITS_WAY
            && !self.producers[id].idle.is_empty()
        {
            self.send(id, sent);
        }
    }

    fn count_unsent(&mut self) {
        for id in std::mem::take(&mut self.blocked) {
            self.end_blocking(id);
            let connection = &self.connections[id];
            if let (Some(&message), false) = (connection.parcel.last(), connection.has_entered()) {
                self.recorder.unsent(self.messages[message].sent, connection.producer.index());
            }
        }
        for id in (0..self.producers.len()).map(ProducerId::from) {
            while self.error.is_none()
                && let Some(sent) = self.peek(id)
            {
                self.skip(id);
                self.recorder.produced(id.index());
                self.recorder.unsent(sent, id.index());
            }
        }
    }

    fn count_remaining(&mut self) {
        for message in self.messages.iter().filter(|message| message.stage != Stage::Unsent) {
            let audience = &self.messages.audiences[message.audience];
            let (destination, zombie) =
                (self.destinations[audience.destination].tally, audience.filters.is_empty());
            let in_flight = message.stage == Stage::InFlight;
            self.recorder.remaining(Leftover {
                sent: message.sent,
                producer: (!message.is_reply).then(|| message.producer().index()),
                destination,
                consumers: &audience.consumers,
                in_flight,
                zombie,
            });

            if zombie {
                let oldest =
                    self.evidence.oldest_zombies.entry(destination).or_insert(message.sent);
                *oldest = message.sent.min(*oldest);
            }
        }
    }

    /// A busy worker puts these off, but makes them in the end.
    fn count_unpaid_passes(&mut self) {
        for destination in &self.destinations {
            if let Channel::Queue(queue) = &destination.channel {
                let unpaid =
                    queue.idle_passes_owed().saturating_mul(queue.evaluations_per_idle_pass());
                self.processor.evaluations = self.processor.evaluations.saturating_add(unpaid);
            }
        }
    }

    fn broker_result(&self) -> BrokerResult {
        let (processor, threads) =
            (&self.processor, self.threads_allowed(self.processor.peak_threads) as f64);
        BrokerResult {
            destinations: self.destinations.len() as f64,
            threads,
            threads_needed: processor.peak_threads as f64,
            thread_memory_bytes: threads * self.broker.thread_memory as f64,
            connections: (self.connections.len() + self.clients.len()) as f64,
            cpu_utilization: self
                .utilization(processor.total(), self.plan.duration - self.plan.warmup),
            cpu_us_per_message: processor.total().as_nanos() as f64
                / 1e3
                / processor.received.max(1) as f64,
            cpu_ms: processor.by_cause(),
            selector_evaluations: processor.evaluations as f64,
            context_switches: self.scheduler.switches() as f64,
            peak_memory_bytes: self.memory.peak() as f64,
            store_bytes: self.memory.stored() as f64,
            dead_letter_depth: self.memory.dead_letter_depth() as f64,
        }
    }
}
