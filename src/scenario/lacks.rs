//! What a profile's broker and its clients cannot do. A scenario is read as if it had not asked for that.

use std::sync::Arc;

use super::field::Field;
use super::tree::{Data, Node};
use crate::Result;
use crate::engine::Span;

/// Stands for every key that sets a prefetch, where that is above 1. Any client can take messages one by one.
const PREFETCH: &str = "prefetch";
/// Has the work of a shared subscription done by [a virtual topic](crate::traffic::topology), and so is not ignored.
const SHARED: &str = "shared";

/// Classic's plugin refuses a shorter delay, so one is read as a second.
const QUICK_REDELIVERY: &str = "broker redelivery under 1s";

/// An Artemis producer has its credit from the address that it sends to, and from none behind a divert.
const BLOCKING_BEHIND_ROUTER: &str = "blocking behind a router";

/// Each is a key, or `KEY=VALUE`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lacks(Arc<[String]>);

impl Lacks {
    pub(super) fn read(field: Field) -> Result<Self> {
        let mut entries = Vec::new();
        for item in field.list()? {
            entries.push(item.name()?.to_owned());
        }
        Ok(Self(entries.into()))
    }

    pub fn has(&self, entry: &str) -> bool {
        self.0.iter().any(|known| known == entry)
    }

    pub fn shared_subscriptions(&self) -> bool {
        self.has(SHARED)
    }

    pub(super) fn blocking_behind_router(&self) -> bool {
        self.has(BLOCKING_BEHIND_ROUTER)
    }

    /// The shortest time for which the broker can hold a failed message.
    pub(super) fn least_broker_delay(&self) -> Span {
        if self.has(QUICK_REDELIVERY) { Span::from_millis(1000) } else { Span::ZERO }
    }

    /// Whether `field` asks for something that the broker lacks.
    pub(super) fn ignores(&self, field: Field) -> bool {
        if field.key.ends_with(PREFETCH) {
            return self.has(PREFETCH) && matches!(field.count(), Ok(2..));
        }
        self.0.iter().any(|entry| match entry.split_once('=') {
            Some((key, value)) => key == field.key && has_value(field, value),
            None => entry == field.key && entry != SHARED,
        })
    }

    /// `table` without what is ignored, if anything is.
    pub(super) fn strip(&self, table: &Node) -> Option<Node> {
        let is_ignored = |key: &str, node: &Node| self.ignores(Field::plain(key, node));
        if !table.entries().any(|(key, node)| is_ignored(key, node)) {
            return None;
        }
        let mut entries = table.as_table()?.clone();
        entries.retain(|key, node| !is_ignored(key, node));
        Some(Node::new(Data::Table(entries), &table.origin))
    }
}

fn has_value(field: Field, value: &str) -> bool {
    match field.flag() {
        Ok(flag) => flag.to_string() == value,
        Err(_) => field.is_word(value),
    }
}
