//! `group` and `on`: the parts of a consumer that have keys of their own. Each becomes a consumer.

use super::budget::Budget;
use super::consumer::{Consumer, instance_count, prefetch};
use super::distribution::{self, TIMES};
use super::each::ConsumerGroup;
use super::session::with_concurrency;
use super::trouble::{SLOWDOWN, SPANS, Troubles};
use crate::Result;
use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields};
use crate::scenario::lacks::Lacks;
use crate::scenario::shape::Shape::{Either, Form, Limit, List, Table, Text, Whole};
use crate::scenario::shape::{DURATION, Key, Section};

static OWN_KEYS: &[Key] = keys! {
    /// Its own number of instances. Default: the consumer's.
    count: Whole;
    /// Of a container: its own invokers. Default: the consumer's.
    concurrency: Either(&Text, &Whole);
    /// Its own prefetch. Default: the consumer's.
    prefetch: Limit(&Whole);
    /// Its own time to process one message. Default: the consumer's.
    service: Form(&DURATION, &TIMES);
    /// Spans [FROM, TO] in which it is closed.
    offline: SPANS;
    /// Spans [FROM, TO] in which it is gone without closing.
    crashes: SPANS;
    /// Spans in which its service takes longer.
    slow: List(&Table(&SLOWDOWN));
    /// Spans [FROM, TO] in which it stays connected and finishes nothing.
    hung: SPANS;
    /// Spans [FROM, TO] in which every delivery to it fails.
    failing: SPANS;
};

pub(in crate::scenario) static PART: Section =
    Section::new("a value of `group` or `on`", &[OWN_KEYS]);

/// Which part of its table's consumer one is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The group of `each` that has this name.
    Group(String),
    /// The instances that read the destination of this name, and no other.
    On(String),
}

impl Part {
    /// The path of its own `key`, where `table` names the consumer.
    pub fn key_path(&self, table: &str, key: &str) -> Vec<String> {
        let (map, name) = match self {
            Self::Group(name) => ("group", name),
            Self::On(name) => ("on", name),
        };
        ["consumer", table, map, name, key].map(str::to_owned).into()
    }

    /// The name under which it is reported as a consumer.
    pub fn name(&self, table: &str) -> String {
        match self {
            Self::Group(name) => name.clone(),
            Self::On(destination) => format!("{table}@{destination}"),
        }
    }
}

impl Consumer {
    /// Where `key` is set for this consumer: among its own keys if a part can have that, or else in its table.
    pub fn key_path(&self, key: &str) -> Vec<String> {
        match &self.part {
            Some(part) if PART.key(key).is_some() => part.key_path(&self.table, key),
            _ => ["consumer", &self.table, key].map(str::to_owned).into(),
        }
    }

    /// Whether it subscribes to the destination of this name, where its layout would have it do so.
    pub fn may_read(&self, destination: &str) -> bool {
        match &self.part {
            Some(Part::On(own)) => own == destination,
            _ => !self.not_on.iter().any(|name| name == destination),
        }
    }

    /// Whether `on` shares its table's work out by destination.
    pub fn is_split_by_destination(&self) -> bool {
        matches!(self.part, Some(Part::On(_))) || !self.not_on.is_empty()
    }
}

/// `consumer` without the parts that its `group` or `on` names, and then a consumer for each of those.
pub(in crate::scenario) fn with_parts(
    mut consumer: Consumer,
    fields: Fields,
    lacks: &Lacks,
    budget: &mut Budget,
) -> Result<Vec<Consumer>> {
    // Taken out, so that they are not cloned for each part.
    let mut groups = std::mem::take(&mut consumer.groups);
    let mut entries = Vec::new();
    if let Some(named) = fields.get("group") {
        for entry in named.entries()? {
            let group = take_group(&mut groups, entry, &consumer.name)?;
            entries.push((entry, Part::Group(entry.key.to_owned()), group));
        }
    }
    let mut not_on = Vec::new();
    if let Some(named) = fields.get("on") {
        if fields.has("each") {
            let error = named.key_error("`on` is for a consumer without `each`");
            return Err(error.help("give a group its own keys with `group`"));
        }
        for entry in named.entries()? {
            let part = Part::On(entry.key.to_owned());
            let group = ConsumerGroup { name: part.name(&consumer.table), ..groups[0].clone() };
            not_on.push(entry.key.to_owned());
            entries.push((entry, part, group));
        }
    }

    let mut consumers = Vec::new();
    for (entry, part, group) in entries {
        let mut own = with_own_keys(&consumer, entry.fields(&PART)?, lacks)?;
        // The table has paid for a group's usual instances.
        let counted = if matches!(part, Part::Group(_)) { consumer.max_subscriptions() } else { 0 };
        budget.add_instances(own.max_subscriptions().saturating_sub(counted), entry)?;
        own.name.clone_from(&group.name);
        own.groups = vec![group];
        own.part = Some(part);
        consumers.push(own);
    }
    consumers.insert(0, Consumer { groups, not_on, ..consumer });
    Ok(consumers)
}

fn take_group(
    groups: &mut Vec<ConsumerGroup>,
    entry: Field,
    consumer: &str,
) -> Result<ConsumerGroup> {
    let Some(index) = groups.iter().position(|group| group.name == entry.key) else {
        let known = groups.iter().map(|group| group.name.as_str());
        return Err(entry.node.key_origin.unknown_name("group", entry.key, known));
    };
    if groups.len() == 1 {
        let error = entry.key_error(format!("`group` leaves `{consumer}` no other group"));
        return Err(error.help("write these keys in the consumer's own table"));
    }
    Ok(groups.remove(index))
}

fn with_own_keys(consumer: &Consumer, own: Fields, lacks: &Lacks) -> Result<Consumer> {
    let mut part = consumer.clone();
    part.troubles = Troubles::read(own, &consumer.troubles)?;
    part.count = own.or("count", consumer.count, instance_count)?;
    part.has_own_size = own.has(consumer.size_key());
    if let Some(field) = own.get("concurrency") {
        let Some(container) = consumer.container else {
            let error = field.error(format!("`{}` is no container", consumer.name));
            return Err(error.help("write `count`, or give the consumer a `concurrency` too"));
        };
        part.container = Some(with_concurrency(container, field)?);
    }
    if let Some(field) = own.get("prefetch") {
        let messages = prefetch(field)?;
        if !lacks.ignores(field) {
            part.prefetch = Some(messages);
        }
    }
    if let Some(field) = own.get("service") {
        part.service = distribution::service(field)?;
    }
    Ok(part)
}
