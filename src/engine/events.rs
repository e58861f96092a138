//! The event queue. Events come out in order of time, and ties in the order they were scheduled.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use super::SimTime;

pub(crate) struct EventQueue<E> {
    heap: BinaryHeap<Entry<E>>,
    /// Events that were scheduled in order of time, which need no heap.
    lane: VecDeque<Entry<E>>,
    scheduled: u64,
}

struct Entry<E> {
    at: SimTime,
    sequence: u64,
    event: E,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), lane: VecDeque::new(), scheduled: 0 }
    }
}

impl<E> EventQueue<E> {
    /// O(log n).
    #[inline]
    pub fn schedule(&mut self, at: SimTime, event: E) {
        let entry = self.entry(at, event);
        self.heap.push(entry);
    }

    /// O(1), for events with one constant delay: `at` must never be earlier than in the call before.
    #[inline]
    pub fn schedule_in_order(&mut self, at: SimTime, event: E) {
        debug_assert!(self.lane.back().is_none_or(|last| last.at <= at));
        let entry = self.entry(at, event);
        self.lane.push_back(entry);
    }

    /// The next event, unless it is later than `limit`.
    #[inline]
    pub fn pop_until(&mut self, limit: SimTime) -> Option<(SimTime, E)> {
        let entry = match (self.lane.front(), self.heap.peek()) {
            (Some(lane), heap)
                if lane.at <= limit && heap.is_none_or(|heap| lane.key() < heap.key()) =>
            {
                self.lane.pop_front()
            }
            (_, Some(heap)) if heap.at <= limit => self.heap.pop(),
            _ => None,
        };
        entry.map(|entry| (entry.at, entry.event))
    }

    fn entry(&mut self, at: SimTime, event: E) -> Entry<E> {
        self.scheduled += 1;
        Entry { at, sequence: self.scheduled, event }
    }
}

impl<E> Entry<E> {
    /// One number, so that comparing takes no branch.
    fn key(&self) -> u128 {
        u128::from(self.at.since_start().as_nanos()) << 64 | u128::from(self.sequence)
    }
}

/// Reversed, as `BinaryHeap` yields its greatest first.
impl<E> Ord for Entry<E> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(&self.key())
    }
}

impl<E> PartialOrd for Entry<E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    fn le(&self, other: &Self) -> bool {
        other.key() <= self.key()
    }
}

impl<E> PartialEq for Entry<E> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<E> Eq for Entry<E> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Span;

    #[test]
    fn events_come_by_time_then_by_order_of_scheduling() {
        let at = |nanos| SimTime::START + Span::from_nanos(nanos);
        let mut events = EventQueue::default();
        events.schedule(at(5), 'b');
        events.schedule_in_order(at(5), 'c');
        events.schedule(at(9), 'e');
        events.schedule(at(5), 'd');
        events.schedule(at(1), 'a');
        events.schedule_in_order(at(10), 'f');
        let mut until = |limit| {
            std::iter::from_fn(|| events.pop_until(at(limit))).map(|(_, e)| e).collect::<String>()
        };
        assert_eq!(until(9), "abcde");
        assert_eq!(until(10), "f");
    }
}
