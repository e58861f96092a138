//! Turns a workload's message into the broker's, one for each destination that it is routed to.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

use super::Simulation;
use crate::broker::evidence::Incident;
use crate::broker::ids::{ConnectionId, DestinationId, MessageId, ProducerId};
use crate::broker::message::{Extras, Message, Stage};
use crate::broker::plan::Plan;
use crate::engine::SimTime;
use crate::scenario::Routing;
use crate::selector::{Schema, Slot, Value};
use crate::workload::carried_service_time;

impl Simulation<'_> {
    /// Counts the stream's message, and leaves its destinations in `self.routes`. Returns the rules
    /// that the broker evaluates to find them.
    #[inline(always)]
    pub(super) fn route(&mut self, id: ProducerId) -> u32 {
        self.count_against_limits();
        self.recorder.produced(id.index());
        let Some(router) = self.router else { return 0 };
        let rules = router.route(&self.producers[id].stream.message().values, &mut self.routes);
        if self.plan.design.routing == Routing::Broker { rules } else { 0 }
    }

    /// Runs the selectors on the routed message, after which its properties are not needed.
    #[inline(always)]
    pub(super) fn pack(
        &mut self,
        connection: ConnectionId,
        id: ProducerId,
        sent: SimTime,
        is_backlog: bool,
    ) {
        let request = self.producers[id]
            .settings
            .reply
            .map(|reply| self.open_request(id, reply, sent, is_backlog));
        let is_looped = self.producers[id].is_closed_loop() && request.is_none() && !is_backlog;
        if self.routes.is_empty() {
            return self.lose_unrouted(id, is_looped);
        }
        let ticket = is_looped.then(|| self.tickets.insert(self.routes.len() as u32));
        for nth in (0..self.routes.len()).rev() {
            let message = self.make_message(id, DestinationId(self.routes[nth]), sent);
            if self.producers[id].has_extras {
                let read = read_extras(self.plan, &self.producers[id].stream.message().values);
                *self.messages.extras_mut(message) = Extras { request, ticket, ..read };
            }
            self.connections[connection].parcel.push(message);
        }
    }

    /// The stream's message as `destination` will hold it, without its extras.
    #[inline(always)]
    pub(super) fn make_message(
        &mut self,
        id: ProducerId,
        destination: DestinationId,
        sent: SimTime,
    ) -> MessageId {
        let producer = &self.producers[id];
        let made = producer.stream.message();
        let bytes = match self.broker.message_overhead {
            0 => made.size,
            overhead => {
                let properties = encoded_size(self.plan.workload.schema(), &made.values);
                overhead
                    .saturating_add(properties + u64::from(made.size))
                    .try_into()
                    .unwrap_or(u32::MAX)
            }
        };
        let audience = self.classifier.classify(
            self.plan,
            destination,
            &made.values,
            &mut self.messages.audiences,
        );
        self.messages.insert(Message {
            sent,
            expires: producer
                .settings
                .ttl
                .map_or(SimTime::NEVER, |ttl| self.actual_send_time() + ttl),
            number: made.number as u32,
            bytes,
            audience,
            extras: None,
            producer: id.0 as u16,
            priority: made.priority,
            persistent: made.persistent,
            is_reply: false,
            in_memory: false,
            stage: Stage::Unsent,
        })
    }

    /// When what reaches the broker now left its sender. Time to live and timeouts count from there.
    #[inline]
    pub(super) fn actual_send_time(&self) -> SimTime {
        SimTime::START + (self.now.since_start() - self.broker.network_delay)
    }

    #[cold]
    fn lose_unrouted(&mut self, id: ProducerId, is_looped: bool) {
        self.recorder.counts.unrouted += 1.0;
        self.note(Incident::Unrouted);
        if is_looped {
            self.close_loop(id, self.now);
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
