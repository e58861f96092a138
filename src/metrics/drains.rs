//! How long each backlog takes to fall back to its usual level.

use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap};

use super::Drain;
use crate::engine::SimTime;

#[derive(Default)]
pub(super) struct Drains {
    pub all: Vec<Drain>,
    /// By consumer, or `None` for all of them. The top of each heap is the first to end.
    open: BTreeMap<Option<usize>, BinaryHeap<OpenDrain>>,
}

/// A backlog that has yet to fall to its usual level.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OpenDrain {
    usual: u64,
    drain: usize,
}

impl Drains {
    pub fn begin(&mut self, now: SimTime, after: String) -> usize {
        let from_ms = now.since_start().as_millis_f64();
        self.all.push(Drain { after, from_ms, backlog: 0.0, time_to_drain_ms: None });
        self.all.len() - 1
    }

    /// The backlog of `consumer` is at `level`, and `drain` ends when that has fallen to `usual`.
    pub fn watch(&mut self, drain: usize, consumer: Option<usize>, level: u64, usual: u64) {
        self.all[drain].backlog = level.saturating_sub(usual) as f64;
        self.open.entry(consumer).or_default().push(OpenDrain { usual, drain });
    }

    #[inline(always)]
    pub fn any_is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Ends those whose backlog has fallen far enough.
    pub fn check(&mut self, now: SimTime, level_of: impl Fn(Option<usize>) -> u64) {
        self.open.retain(|&consumer, pending| {
            let level = level_of(consumer);
            while let Some(top) = pending.peek_mut()
                && level <= top.usual
            {
                let drain = &mut self.all[PeekMut::pop(top).drain];
                drain.time_to_drain_ms = Some(now.since_start().as_millis_f64() - drain.from_ms);
            }
            !pending.is_empty()
        });
    }
}
