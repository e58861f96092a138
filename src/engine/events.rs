//! The event queue. Events come out in order of time, and ties in the order they were scheduled.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::SimTime;

/// Few enough that shifting them along is quicker than a heap.
const MAX_NEAR: usize = 24;

/// Most events are due soon after they are scheduled, so the nearest few are kept in a sorted list
/// where that is O(1). The rest are in a heap, at O(log n).
pub(crate) struct EventQueue<E> {
    /// The next one last. All come before any in `far`.
    near: Vec<(SimTime, E)>,
    far: BinaryHeap<Entry<E>>,
    /// The time of the first in `far`.
    horizon: SimTime,
    /// The sequence numbers in use. A new event goes after them all, and one pushed out of `near` before.
    sequences: Range<u64>,
    /// How many of each timer in `far` are to be skipped when they come up.
    cancelled: FxHashMap<Timer<E>, u32>,
}

/// A scheduled event, by which it can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Timer<E> {
    pub at: SimTime,
    pub event: E,
}

struct Entry<E> {
    at: SimTime,
    sequence: u64,
    event: E,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        let middle = u64::MAX / 2;
        Self {
            near: Vec::new(),
            far: BinaryHeap::new(),
            horizon: SimTime::NEVER,
            sequences: middle..middle,
            cancelled: FxHashMap::default(),
        }
    }
}

impl<E: Copy + Eq + Hash> EventQueue<E> {
    #[inline(always)]
    pub fn schedule(&mut self, at: SimTime, event: E) {
        if at >= self.horizon || self.near.len() == MAX_NEAR {
            return self.schedule_beyond(at, event);
        }
        self.insert_near(at, event);
    }

    /// Takes back a timer that has yet to fire. Of several equal ones, it is the first.
    pub fn cancel(&mut self, timer: Timer<E>) {
        match self.near.iter().rposition(|&pending| pending == (timer.at, timer.event)) {
            Some(index) => _ = self.near.remove(index),
            None => *self.cancelled.entry(timer).or_default() += 1,
        }
    }

    /// The next event, unless it is later than `limit`.
    #[inline(always)]
    pub fn pop_until(&mut self, limit: SimTime) -> Option<(SimTime, E)> {
        if self.near.is_empty() {
            self.refill();
        }
        self.near.pop_if(|(at, _)| *at <= limit)
    }

    /// Whether an event scheduled for `at` would come out next.
    #[inline(always)]
    pub fn would_be_next(&self, at: SimTime) -> bool {
        match self.near.last() {
            Some(&(next, _)) => at < next,
            None => at < self.horizon,
        }
    }

    #[inline(always)]
    fn insert_near(&mut self, at: SimTime, event: E) {
        self.near.push((at, event));
        let mut slots = self.near.iter_mut().rev();
        let Some(mut gap) = slots.next() else { return };
        for slot in slots.take_while(|(other, _)| *other <= at) {
            *gap = *slot;
            gap = slot;
        }
        *gap = (at, event);
    }

    #[inline(never)]
    fn schedule_beyond(&mut self, at: SimTime, event: E) {
        if at >= self.horizon {
            self.far.push(Entry { at, sequence: self.sequences.end, event });
            self.sequences.end += 1;
        } else {
            self.insert_near(at, event);
            let (at, event) = self.near.remove(0);
            self.sequences.start -= 1;
            self.far.push(Entry { at, sequence: self.sequences.start, event });
            self.horizon = at;
        }
    }

    /// Leaves room, and takes several, so that the horizon moves well ahead of the clock.
    #[inline(never)]
    fn refill(&mut self) {
        while self.near.len() < MAX_NEAR * 2 / 3
            && let Some(Entry { at, event, .. }) = self.far.pop()
        {
            if self.cancelled.is_empty() || !self.take_cancellation(Timer { at, event }) {
                self.near.push((at, event));
            }
        }
        self.near.reverse();
        self.horizon = self.far.peek().map_or(SimTime::NEVER, |next| next.at);
    }

    fn take_cancellation(&mut self, timer: Timer<E>) -> bool {
        let Some(count) = self.cancelled.remove(&timer) else { return false };
        self.cancelled.extend((count > 1).then_some((timer, count - 1)));
        true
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
    fn events_come_by_time_then_by_order_of_scheduling_unless_cancelled() {
        let at = |nanos| SimTime::START + Span::from_nanos(nanos);
        let (mut events, mut sorted) = (EventQueue::default(), std::collections::BTreeSet::new());
        for now in 0..2000 {
            // The number pending swings to either side of what the near list holds, with many ties.
            for nth in 0..now / 200 % 4 {
                let (due, event) = (at(now + (now * 7 + nth * 13) % 40), (now, nth));
                events.schedule(due, event);
                sorted.insert((due, event));
            }
            if now % 3 == 0
                && let Some(&(at, event)) = sorted.iter().nth(now as usize % 50)
            {
                events.cancel(Timer { at, event });
                sorted.remove(&(at, event));
            }
            let expected: Vec<_> = sorted.extract_if(.., |&(due, _)| due <= at(now)).collect();
            assert_eq!(
                std::iter::from_fn(|| events.pop_until(at(now))).collect::<Vec<_>>(),
                expected
            );
        }
    }
}
