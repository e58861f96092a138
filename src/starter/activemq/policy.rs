//! One `<policyEntry>` as keys of a scenario.

use super::xml::{Element, Setting};
use crate::Result;
use crate::scenario::{Kind, Quantity};
use crate::starter::sheet::Line;

const MOST: i64 = i32::MAX as i64;
const TOPIC_PREFETCH: i64 = 32767;
const QUEUE: Option<Kind> = Some(Kind::Queue);
const TOPIC: Option<Kind> = Some(Kind::Topic);

/// The keys that an entry can set, each with the broker's default and the kind that it is limited to.
pub(in crate::starter) const KEYS: [(&str, &str, Option<Kind>); 14] = [
    ("page_size", "200", QUEUE),
    ("memory_limit", "\"unlimited\"", None),
    ("when_full", "\"spool\"", None),
    ("spool_at", "0.7", None),
    ("expiry_period", "\"30s\"", None),
    ("sweep_size", "400", None),
    ("expired", "\"dead-letter\"", None),
    ("dead_letter_non_persistent", "false", None),
    ("prioritized", "false", None),
    ("max_groups", "1024", QUEUE),
    ("pending_limit", "\"unlimited\"", TOPIC),
    ("queue_prefetch", "1000", QUEUE),
    ("topic_prefetch", "32767", TOPIC),
    ("durable_prefetch", "100", TOPIC),
];

/// What the rest of the file says about every destination.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings<'x> {
    /// `sendFailIfNoSpace="true"` on `<systemUsage>`.
    pub send_fails: Option<Setting<'x>>,
    /// A plugin that drops all dead letters.
    pub discarding: Option<Element<'x>>,
}

/// The keys that an entry sets.
#[derive(Clone, Default)]
pub(super) struct Policy(Vec<Line>);

impl Policy {
    /// That of a destination which no entry covers.
    pub fn bare(surroundings: Surroundings) -> Self {
        let mut policy = Self::default();
        if let Some(plugin) = surroundings.discarding {
            policy.set(Line::text("expired", "discard"), place(plugin));
        }
        policy
    }

    pub fn read(entry: Element, kind: Kind, surroundings: Surroundings) -> Result<Self> {
        let mut policy = Self::bare(surroundings);
        policy.figures(entry, kind)?;
        policy.memory(entry, kind, surroundings)?;
        policy.dead_letters(entry)?;
        if kind == Kind::Topic {
            policy.pending_limit(entry)?;
        }
        Ok(policy)
    }

    pub fn lines(&self) -> &[Line] {
        &self.0
    }

    /// What has to be said of a destination with this policy, where `[broker]` states `base`.
    /// An entry inherits nothing from a wider one, so that includes a return to a default.
    pub fn changes_from(&self, base: &Self, kind: Kind) -> Vec<Line> {
        let changed = |&(key, default, only): &(&str, &str, Option<Kind>)| {
            let value_in =
                |policy: &Self| policy.get(key).map_or(default.to_owned(), |it| it.value.clone());
            let reset = || {
                Line::toml(key, default)
                    .remark("the default: an entry inherits nothing from another")
            };
            (only.is_none_or(|only| only == kind) && value_in(self) != value_in(base))
                .then(|| self.get(key).cloned().unwrap_or_else(reset))
        };
        KEYS.iter().filter_map(changed).collect()
    }

    /// Takes from `topics` the keys that only a topic has.
    pub fn with_topic_keys(mut self, topics: &Self) -> Self {
        let keys = KEYS.iter().filter(|&&(.., only)| only == TOPIC);
        self.0.extend(keys.filter_map(|(key, ..)| topics.get(key).cloned()));
        self
    }

    fn get(&self, key: &str) -> Option<&Line> {
        self.0.iter().find(|line| line.key == key)
    }

    fn set(&mut self, line: Line, source: String) {
        self.0.retain(|earlier| earlier.key != line.key);
        self.0.push(line.remark(source));
    }

    fn figures(&mut self, entry: Element, kind: Kind) -> Result<()> {
        let is_queue = kind == Kind::Queue;
        let groups = entry.bean("cachedMessageGroupMapFactory").filter(|_| is_queue);
        let (on_queue, on_topic) = (is_queue.then_some(entry), (!is_queue).then_some(entry));
        let plain: fn(i64) -> toml::Value = toml::Value::from;
        let share: fn(i64) -> toml::Value = |percent| (percent as f64 / 100.0).into();
        let millis: fn(i64) -> toml::Value = |ms| Quantity::Duration.format(ms as f64 * 1e6).into();
        let figures = [
            (on_queue, "maxPageSize", "page_size", 1..=MOST, plain),
            (Some(entry), "cursorMemoryHighWaterMark", "spool_at", 1..=100, share),
            (Some(entry), "expireMessagesPeriod", "expiry_period", 0..=MOST, millis),
            (Some(entry), "maxExpirePageSize", "sweep_size", 1..=MOST, plain),
            (groups, "cacheSize", "max_groups", 1..=MOST, plain),
            (on_queue, "queuePrefetch", "queue_prefetch", 0..=MOST, plain),
            (on_topic, "topicPrefetch", "topic_prefetch", 0..=MOST, plain),
            (on_topic, "durableTopicPrefetch", "durable_prefetch", 0..=MOST, plain),
        ];
        for (owner, attribute, key, range, write) in figures {
            if let Some(setting) = owner.and_then(|owner| owner.get(attribute))
                && let Some(whole) = setting.whole_in(range)?
            {
                self.set(Line::toml(key, write(whole)), setting.source());
            }
        }
        if let Some(setting) = entry.get("prioritizedMessages") {
            self.set(Line::toml("prioritized", setting.flag()?), setting.source());
        }
        Ok(())
    }

    /// The stock cursors move a backlog to disk before the limit is reached. Only with a cursor
    /// that keeps it in memory does flow control decide what happens to a send.
    fn memory(&mut self, entry: Element, kind: Kind, surroundings: Surroundings) -> Result<()> {
        let (in_memory, spooling): (_, &[_]) = match kind {
            Kind::Queue => ("vmQueueCursor", &["storeCursor", "fileQueueCursor"]),
            Kind::Topic => ("vmCursor", &["fileCursor"]),
        };
        spooling.iter().filter_map(|name| entry.bean(name)).for_each(Element::mark_used);
        let limit = entry.get("memoryLimit");
        if let Some(limit) = limit {
            self.set(size_limit("memory_limit", limit)?, limit.source());
        }
        let flow_control = entry.get("producerFlowControl");
        let is_controlled = flow_control.map_or(Ok(true), Setting::flag)?;
        let Some(cursor) = entry.bean(in_memory) else {
            if let Some(setting) = flow_control.filter(|_| !is_controlled) {
                setting.set_aside("the backlog is spooled to disk either way; the model still holds producers back when the broker's memory or store is full");
            }
            return Ok(());
        };
        cursor.mark_used();
        if !is_controlled {
            limit.inspect(|it| {
                it.set_aside(
                    "nothing enforces it: the cursor is in memory, and flow control is off",
                )
            });
            self.0.retain(|line| line.key != "memory_limit");
        }
        let own = send_fails(entry)?;
        let says_no = entry.has("sendFailIfNoSpace") && own.is_none();
        match own.or(surroundings.send_fails).filter(|_| is_controlled && !says_no) {
            Some(setting) => {
                self.set(
                    Line::text("when_full", "reject"),
                    format!("{}, and {}", place(cursor), setting.source()),
                );
                setting.mark_used();
            }
            None => self.set(Line::text("when_full", "block"), place(cursor)),
        }
        Ok(())
    }

    fn dead_letters(&mut self, entry: Element) -> Result<()> {
        if let Some(strategy) = entry.bean("discarding") {
            strategy.mark_used();
            self.set(Line::text("expired", "discard"), place(strategy));
        }
        let names = ["sharedDeadLetterStrategy", "individualDeadLetterStrategy"];
        let Some(strategy) = names.into_iter().find_map(|name| entry.bean(name)) else {
            return Ok(());
        };
        strategy.mark_used();
        if let Some(setting) = strategy.get("processExpired")
            && !setting.flag()?
        {
            self.set(Line::text("expired", "discard"), setting.source());
        }
        if let Some(setting) = strategy.get("processNonPersistent") {
            self.set(Line::toml("dead_letter_non_persistent", setting.flag()?), setting.source());
        }
        Ok(())
    }

    fn pending_limit(&mut self, entry: Element) -> Result<()> {
        let constant = entry.bean("constantPendingMessageLimitStrategy");
        if let Some(setting) = constant.and_then(|strategy| strategy.get("limit")) {
            let line = match setting.whole()? {
                ..0 => Line::text("pending_limit", "unlimited"),
                limit => Line::toml("pending_limit", limit.min(MOST)),
            };
            self.set(line, setting.source());
        }
        if let Some(strategy) = entry.bean("prefetchRatePendingMessageLimitStrategy") {
            strategy.mark_used();
            let multiplier = strategy.get("multiplier").map_or(Ok(0.5), |setting| {
                setting
                    .text
                    .parse()
                    .ok()
                    .filter(|it: &f64| *it >= 0.0)
                    .ok_or_else(|| setting.must_be("a number, zero or more"))
            })?;
            let prefetch = self.get("topic_prefetch").and_then(|line| line.value.parse().ok());
            let limit = (multiplier * prefetch.unwrap_or(TOPIC_PREFETCH) as f64) as i64;
            self.set(
                Line::toml("pending_limit", limit.min(MOST)),
                format!("{multiplier} times the prefetch, line {}", strategy.line()),
            );
        }
        Ok(())
    }
}

/// The attribute of `owner` that makes a send fail for want of room. It counts as unused until a
/// destination turns out to depend on it.
pub(super) fn send_fails(owner: Element) -> Result<Option<Setting>> {
    if let Some(setting) = owner.get("sendFailIfNoSpaceAfterTimeout")
        && setting.whole()? > 0
    {
        setting.set_aside("a send that first waits and then fails is not modelled; `when_full = \"reject\"` fails it at once");
    }
    if let Some(setting) = owner.get("sendFailIfNoSpace")
        && setting.flag()?
    {
        setting.set_aside("the stock cursor spools a backlog to disk before a destination is full; with <vmQueueCursor/> this is `when_full = \"reject\"`");
        return Ok(Some(setting));
    }
    Ok(None)
}

/// Zero is no limit, and nor is a size that no disk has.
pub(super) fn size_limit(key: &str, setting: Setting) -> Result<Line> {
    let bytes = setting.bytes()?;
    let is_limit = (1.0..1e15).contains(&bytes);
    Ok(Line::text(
        key,
        &if is_limit { Quantity::Size.format(bytes) } else { "unlimited".to_owned() },
    ))
}

fn place(element: Element) -> String {
    format!("<{}>, line {}", element.name(), element.line())
}
