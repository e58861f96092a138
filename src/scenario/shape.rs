//! The terms in which [`super::keys`] describes a scenario.

use super::suggest::suggestion;
use super::tree::Origin;
use super::{Ack, Arrivals, Basis, ColumnType, Expired, Kind, Matching, Quantity, Replies};
use super::{DateOrder, DecimalMark, Routing, Threads, TimeUnit, WhenFull, keys};
use crate::Error;
use crate::selector::Dialect;

/// A kind of table, and the keys that it may hold.
#[derive(Debug)]
pub(super) struct Section {
    /// How a message names it: `[[producer]]`, or `a generator`.
    pub title: &'static str,
    /// In groups, so that sections can share them.
    pub keys: &'static [&'static [Key]],
    /// Keys that exclude one another.
    pub rivals: &'static [&'static str],
    /// Keys that it always needs.
    pub required: &'static [&'static str],
}

#[derive(Debug)]
pub(super) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// What an editor shows beside it.
    pub about: &'static str,
}

/// What a value looks like.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Text,
    Flag,
    Whole,
    Number,
    Figure(Quantity),
    Word(&'static [&'static str]),
    /// Text, a number or a flag.
    Constant,
    /// The shape, or `"unlimited"`.
    Limit(&'static Shape),
    Either(&'static Shape, &'static Shape),
    List(&'static Shape),
    /// A table whose keys the user chooses.
    Map(&'static Shape),
    Table(&'static Section),
    /// An array of tables, which a key path picks from by `name`.
    Named(&'static Section),
    /// A plain value or a table, which an override replaces whole: a distribution or a generator.
    Form(&'static Shape, &'static Section),
    Any,
}

impl Section {
    pub const fn new(title: &'static str, keys: &'static [&'static [Key]]) -> Self {
        Self { title, keys, rivals: &[], required: &[] }
    }

    pub const fn requiring(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    pub const fn with_rivals(self, rivals: &'static [&'static str]) -> Self {
        Self { rivals, ..self }
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static Key> + use<> {
        self.keys.iter().copied().flatten()
    }

    pub fn key(&self, name: &str) -> Option<&'static Key> {
        self.keys().find(|key| key.name == name)
    }

    pub fn unknown_key(&self, name: &str, origin: &Origin) -> Error {
        let error = origin.error(format!("unknown key `{name}` in {}", self.title));
        let known = || self.keys().map(|key| key.name);
        let synonym =
            keys::SYNONYMS.iter().find(|(word, key)| *word == name && self.key(key).is_some());
        if let Some((_, meant)) = synonym {
            return error.help(suggestion(meant, known()));
        }
        let homes = keys::HOMES.iter().filter(|home| home.key(name).is_some());
        let homes: Vec<_> = homes.map(|home| home.title).collect();
        let misplaced = format!("`{name}` belongs in {}", homes.join(" or "));
        match (homes.is_empty(), super::nearest(name, known())) {
            (true, _) => error.help(suggestion(name, known())),
            (false, None) => error.help(misplaced),
            (false, Some(_)) => error.help(misplaced).help(suggestion(name, known())),
        }
    }
}

impl Key {
    pub const fn new(name: &'static str, shape: Shape, about: &'static str) -> Self {
        Self { name, shape, about }
    }
}

/// A type that a scenario spells as one of a few words.
pub(super) trait Worded: Copy + 'static {
    const WORDS: &'static [&'static str];
    /// In the order of [`Self::WORDS`].
    const MEANINGS: &'static [Self];
}

macro_rules! worded {
    ($($type:ty { $($word:literal => $variant:ident),+ })+) => {$(
        impl Worded for $type {
            const WORDS: &'static [&'static str] = &[$($word),+];
            const MEANINGS: &'static [Self] = &[$(Self::$variant),+];
        }
    )+};
}

worded! {
    Ack { "after" => After, "on-receive" => OnReceive }
    Arrivals { "poisson" => Poisson, "constant" => Constant }
    Basis { "measured" => Measured, "documented" => Documented, "assumed" => Assumed }
    ColumnType { "string" => String, "number" => Number, "boolean" => Boolean }
    DateOrder { "day-first" => Day, "month-first" => Month, "year-first" => Year }
    DecimalMark { "." => Point, "," => Comma }
    Dialect { "jms" => Jms, "activemq" => ActiveMq }
    Expired { "dead-letter" => DeadLetter, "discard" => Discard }
    Kind { "queue" => Queue, "topic" => Topic }
    LayoutWord { "single" => Single, "per-consumer" => PerConsumer, "split" => Split }
    Matching { "window" => Window, "cursor" => Cursor, "scan" => Scan }
    Replies { "selector" => Selector, "per-client" => PerClient, "temporary" => Temporary }
    Routing { "producer" => Producer, "broker" => Broker }
    Scale { "linear" => Linear, "log" => Log }
    Threads { "per-destination" => PerDestination, "pooled" => Pooled }
    TimeUnit { "days" => Days, "s" => Seconds, "ms" => Millis, "us" => Micros, "ns" => Nanos }
    WhenFull { "block" => Block, "reject" => Reject, "spool" => Spool }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LayoutWord {
    Single,
    PerConsumer,
    Split,
}

/// How the values of a range are spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scale {
    Linear,
    Log,
}
