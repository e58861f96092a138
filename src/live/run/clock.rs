//! Real time since the run began, and what is due when.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use crate::engine::{SimTime, Span};
use crate::metrics::Latencies;

/// Timers that are due at one time fire in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::live) enum Timer {
    Crash {
        instance: usize,
    },
    Close {
        instance: usize,
    },
    Open {
        instance: usize,
    },
    /// A deployment closes an instance, once the one before it is back.
    Replace {
        instance: usize,
    },
    Wake {
        instance: usize,
    },
    Timeout {
        request: usize,
    },
    Send {
        producer: usize,
    },
}

/// The clock stands at [`SimTime::START`] until it is started.
#[derive(Default)]
pub(in crate::live) struct Clock {
    began: Option<Instant>,
    timers: BinaryHeap<Reverse<(SimTime, Timer)>>,
    /// How long after its time each thing was done.
    pub lateness: Latencies,
}

impl Clock {
    pub fn start(&mut self) -> Instant {
        *self.began.insert(Instant::now())
    }

    pub fn has_started(&self) -> bool {
        self.began.is_some()
    }

    pub fn now(&self) -> SimTime {
        self.at(Instant::now())
    }

    pub fn at(&self, instant: Instant) -> SimTime {
        SimTime::START + self.began.map_or(Span::ZERO, |began| span(instant.duration_since(began)))
    }

    pub fn schedule(&mut self, at: SimTime, timer: Timer) {
        self.timers.push(Reverse((at, timer)));
    }

    pub fn next_due(&self) -> SimTime {
        self.timers.peek().map_or(SimTime::NEVER, |&Reverse((at, _))| at)
    }

    pub fn pop_due(&mut self, until: SimTime) -> Option<(SimTime, Timer)> {
        if self.next_due() > until {
            return None;
        }
        let Reverse((at, timer)) = self.timers.pop()?;
        self.lateness.record(self.now() - at);
        Some((at, timer))
    }
}

pub(in crate::live) fn span(duration: Duration) -> Span {
    Span::from_nanos(duration.as_nanos().try_into().unwrap_or(u64::MAX))
}
