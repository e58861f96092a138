//! Turns a workload's message into the broker's, one for each destination that it is routed to.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

use super::classifier::Classifier;
use super::plan::Plan;
use super::shared::Shared;
use crate::engine::{SimTime, Span};
use crate::model::broker::ids::{DestinationId, MessageId, ProducerId};
use crate::model::broker::{Extras, Message, Stage};
use crate::selector::{Schema, Slot, Value};
use crate::traffic::workload;
use crate::traffic::workload::carried_service_time;

/// A message that a producer is sending.
#[derive(Clone, Copy)]
pub(super) struct Outgoing<'a> {
    pub producer: ProducerId,
    pub made: &'a workload::Message,
    /// When the producer meant to send it.
    pub sent: SimTime,
    pub ttl: Option<Span>,
}

impl Outgoing<'_> {
    /// The message as `destination` will hold it, without its extras. Its selectors are run here.
    #[inline(always)]
    pub fn copy_for(
        self,
        destination: DestinationId,
        classifier: &mut Classifier,
        cx: &mut Shared<'_>,
    ) -> MessageId {
        let made = self.made;
        let bytes = match cx.settings.message_overhead {
            0 => made.size,
            overhead => {
                let properties = encoded_size(cx.plan.workload.schema(), &made.values);
                let bytes = overhead.saturating_add(properties + u64::from(made.size));
                bytes.try_into().unwrap_or(u32::MAX)
            }
        };
        let expires = match self.ttl {
            Some(ttl) => cx.actual_send_time() + ttl,
            None => SimTime::NEVER,
        };
        let cohort = cx.recorder.service.cohort(&made.values, Some(destination.0));
        let messages = &mut cx.broker.messages;
        let match_set =
            classifier.classify(cx.plan, destination, &made.values, &mut messages.match_sets);
        messages.insert(Message {
            sent: self.sent,
            expires,
            number: made.number as u32,
            bytes,
            match_set,
            extras: None,
            cohort,
            producer: self.producer.0 as u16,
            priority: made.priority,
            persistent: made.persistent,
            is_reply: false,
            in_memory: false,
            is_paged: false,
            stage: Stage::Unsent,
        })
    }
}

/// What the broker and the consumers will want to know of a message's properties.
pub(super) fn read_extras(plan: &Plan<'_>, row: &[Value]) -> Extras {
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
