//! Turns a workload's message into the broker's, one for each destination that it is routed to.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

use super::Simulation;
use crate::broker::evidence::Mishap;
use crate::broker::ids::{ConnectionId, DestinationId, ProducerId};
use crate::broker::message::{Extras, Message, Stage};
use crate::broker::plan::Plan;
use crate::engine::SimTime;
use crate::scenario::Routing;
use crate::selector::{Schema, Slot, Value};
use crate::workload::carried_service_time;

impl Simulation<'_> {
    /// Routes the stream's message and runs the selectors on it, after which its properties are not needed.
    #[inline]
    pub(super) fn pack(&mut self, id: ConnectionId, sent: SimTime, is_backlog: bool) {
        self.count_against_limits();
        let (producer_id, actually_sent) = (self.connections[id].producer, self.actual_send_time());
        self.recorder.produced(producer_id.index());
        let request = self.producers[producer_id]
            .settings
            .reply
            .map(|reply| self.open_request(producer_id, reply, sent));
        let (plan, producer, connection) =
            (self.plan, &self.producers[producer_id], &mut self.connections[id]);
        let made = producer.stream.message();
        let rules = plan.topology.route(&made.values, &mut self.routes);
        connection.rules = if plan.design.routing == Routing::Broker { rules } else { 0 };
        let is_looped = producer.is_closed_loop() && request.is_none() && !is_backlog;
        if self.routes.is_empty() {
            return self.lose_unrouted(producer_id, is_looped);
        }
        let ticket = is_looped.then(|| self.tickets.insert(self.routes.len() as u32) as u32);
        let has_extras = request.is_some() || is_looped || plan.reads_properties();
        let extras =
            has_extras.then(|| Extras { request, ticket, ..read_extras(plan, &made.values) });
        let overhead = match self.broker.message_overhead {
            0 => 0,
            overhead => overhead.saturating_add(encoded_size(plan.workload.schema(), &made.values)),
        };
        for &destination in self.routes.iter().rev() {
            let audiences = &mut self.messages.audiences;
            let audience =
                self.classifier.classify(plan, DestinationId(destination), &made.values, audiences);
            let message = self.messages.insert(Message {
                sent,
                expires: producer.settings.ttl.map_or(SimTime::NEVER, |ttl| actually_sent + ttl),
                number: made.number as u32,
                bytes: overhead.saturating_add(made.size.into()).try_into().unwrap_or(u32::MAX),
                audience,
                extras: None,
                producer: producer_id.0 as u16,
                priority: made.priority,
                persistent: made.persistent,
                is_reply: false,
                in_memory: false,
                stage: Stage::Unsent,
            });
            if let Some(extras) = &extras {
                self.messages.extras_mut(message).clone_from(extras);
            }
            connection.parcel.push(message);
        }
    }

    /// When what reaches the broker now left its sender. Time to live and timeouts count from there.
    #[inline]
    pub(super) fn actual_send_time(&self) -> SimTime {
        SimTime::START + (self.now.since_start() - self.broker.network_delay)
    }

    #[cold]
    fn lose_unrouted(&mut self, id: ProducerId, is_looped: bool) {
        self.recorder.counts.unrouted += 1.0;
        self.note(Mishap::Unrouted);
        if is_looped {
            self.close_loop(id);
        }
    }
}

/// What the broker and the consumers will want to know of a message's properties.
fn read_extras(plan: &Plan<'_>, row: &[Value]) -> Extras {
    let service_time = |slot: &Slot| carried_service_time(&row[slot.0]);
    Extras {
        group: plan.group_slot.and_then(|slot| group_key(&row[slot.0])),
        service_times: plan.service_slots.iter().map(service_time).collect(),
        poisons: plan
            .poisons
            .iter()
            .filter(|(_, fails)| fails.matches(row))
            .map(|&(consumer, _)| consumer)
            .collect(),
        ..Extras::default()
    }
}

fn group_key(id: &Value) -> Option<u64> {
    let mut hasher = FxBuildHasher.build_hasher();
    match id {
        Value::Null => return None,
        Value::Bool(flag) => flag.hash(&mut hasher),
        Value::Long(number) => number.hash(&mut hasher),
        Value::Double(number) => number.to_bits().hash(&mut hasher),
        Value::Text(text) => text.hash(&mut hasher),
    }
    Some(hasher.finish())
}

/// The bytes of a message's properties as OpenWire writes them. Headers have fields of their own.
fn encoded_size(schema: &Schema, row: &[Value]) -> u64 {
    let entry = |(slot, value): (usize, &Value)| {
        let name = schema.name(Slot(slot));
        let value = match value {
            Value::Null => return 0,
            _ if name.starts_with("JMS") => return 0,
            Value::Bool(_) => 1,
            Value::Long(_) | Value::Double(_) => 8,
            Value::Text(text) => 2 + text.len(),
        };
        (2 + name.len() + 1 + value) as u64
    };
    row.iter().enumerate().map(entry).sum()
}
