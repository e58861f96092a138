//! What became of the messages that came to a queue between two samples.

use serde::Serialize;

use super::Movement;
use crate::scenario::Kind;

/// `arrived` is the sum of the rest, but for what moved while the broker was being read.
#[derive(Serialize)]
pub(crate) struct Account {
    pub arrived: u64,
    pub done: u64,
    /// The change in the messages that wait on the broker, scheduled ones too.
    pub waiting: i64,
    /// The change in those that consumers hold.
    pub held: i64,
    pub expired: u64,
    /// `None` where the broker counts them as done.
    pub dead_lettered: Option<u64>,
    /// At a limit, or by an operator.
    pub dropped: u64,
}

impl Account {
    /// `None` with one sample, and for a topic, whose subscriptions each have their own copies.
    pub fn of(flow: &Movement<'_>) -> Option<Self> {
        if flow.now.kind == Kind::Topic {
            return None;
        }
        let (then, now) = (flow.then?, flow.now);
        let waiting =
            (now.waiting() + now.scheduled) as i64 - (then.waiting() + then.scheduled) as i64;
        let held = (now.depth - now.waiting()) as i64 - (then.depth - then.waiting()) as i64;
        Some(Self {
            arrived: flow.arrived()? + flow.refused(),
            done: flow.done()?,
            waiting,
            held,
            expired: flow.expired()?,
            dead_lettered: flow.dead_lettered,
            dropped: flow.refused() + flow.discarded() + flow.removed,
        })
    }
}
