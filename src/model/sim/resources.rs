//! The slots of a resource, which services hold first come, first served.

use std::collections::VecDeque;

use crate::engine::Span;
use crate::metrics::ResourceResult;
use crate::model::broker::ids::SessionId;
use crate::scenario::Resource;

pub(super) struct Slots {
    all: u32,
    free: u32,
    waiting: VecDeque<SessionId>,
    /// For how long slots are held after the warm-up, added up.
    pub held: Span,
    waits: u64,
    waited_ms: f64,
}

impl Slots {
    pub fn new(resource: &Resource) -> Self {
        let all = resource.slots;
        Self {
            all,
            free: all,
            waiting: VecDeque::new(),
            held: Span::ZERO,
            waits: 0,
            waited_ms: 0.0,
        }
    }

    /// Returns whether `session` has a slot. If not, it waits for one.
    pub fn acquire(&mut self, session: SessionId) -> bool {
        if self.is_full() {
            self.waiting.push_back(session);
            return false;
        }
        self.free -= 1;
        true
    }

    /// Returns the session that the slot goes to, if any waits.
    pub fn release(&mut self) -> Option<SessionId> {
        let next = self.waiting.pop_front();
        self.free += u32::from(next.is_none());
        next
    }

    /// `session` gives up its wait. Returns false if a slot has just gone to it.
    pub fn leave(&mut self, session: SessionId) -> bool {
        let place = self.waiting.iter().position(|&other| other == session);
        place.and_then(|place| self.waiting.remove(place)).is_some()
    }

    pub fn is_full(&self) -> bool {
        self.free == 0
    }

    pub fn record_wait(&mut self, wait: Span) {
        self.waits += 1;
        self.waited_ms += wait.as_millis_f64();
    }

    pub fn result(&self, measured: Span) -> ResourceResult {
        let slots = f64::from(self.all);
        ResourceResult {
            slots,
            utilization: self.held.as_secs_f64() / measured.as_secs_f64() / slots,
            wait_ms: self.waited_ms / self.waits.max(1) as f64,
            load: 0.0,
        }
    }
}
