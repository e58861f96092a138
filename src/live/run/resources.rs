//! The slots of a resource. The driver keeps them, and a listener waits until it is given one.

use std::collections::VecDeque;

pub(in crate::live) struct Slots {
    free: u32,
    /// The listeners that wait, by their ids, first come first.
    waiting: VecDeque<u64>,
}

impl Slots {
    pub fn new(slots: u32) -> Self {
        Self { free: slots, waiting: VecDeque::new() }
    }

    /// Returns whether `listener` has a slot. If not, it waits for one.
    pub fn acquire(&mut self, listener: u64) -> bool {
        if self.free == 0 {
            self.waiting.push_back(listener);
            return false;
        }
        self.free -= 1;
        true
    }

    /// Returns the listener that the slot goes to, if any waits.
    pub fn release(&mut self) -> Option<u64> {
        let next = self.waiting.pop_front();
        self.free += u32::from(next.is_none());
        next
    }

    pub fn stop_waiting(&mut self, listener: u64) {
        self.waiting.retain(|&other| other != listener);
    }
}
