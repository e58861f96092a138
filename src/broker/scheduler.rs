//! Which of the broker's threads has a core.
//!
//! A thread sleeps until it is given work, queues for a core, and keeps it until it runs out of work
//! or its time slice ends while others wait. Getting a core costs a context switch, so a thread that
//! finds many messages waiting is cheap for each, and one that is woken for each is dear.

use std::collections::VecDeque;

use super::ids::{ClientId, ConnectionId, DestinationId, ThreadId};
use crate::engine::{SimTime, Span};
use crate::scenario::{BrokerSettings, Threads};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Reads a producer's messages.
    Receiver(ConnectionId),
    /// Matches and dispatches for one destination.
    Worker(DestinationId),
    /// Writes deliveries to a client.
    Sender(ClientId),
    /// Reads a client's acknowledgements and replies.
    Listener(ClientId),
}

/// A thread that was given a core, and what that cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Grant {
    pub thread: ThreadId,
    pub switch: Span,
}

struct Thread {
    role: Role,
    /// Running, or queued to run.
    awake: bool,
    /// When it last left a core, or while it has one, when its slice ends.
    moment: SimTime,
}

pub(super) struct Scheduler {
    threads: Vec<Thread>,
    free_cores: u32,
    runnable: VecDeque<ThreadId>,
    time_slice: Span,
    switch: Span,
    /// What a wake-up costs on top once the thread's data has left the caches, which takes `cold_after`.
    cold_extra: Span,
    cold_after: Span,
    switches: u64,
    pool: Option<Pool>,
}

/// Threads that the destinations' workers borrow.
struct Pool {
    size: u64,
    busy: u64,
    peak: u64,
    waiting: VecDeque<ThreadId>,
}

impl Scheduler {
    pub fn new(broker: &BrokerSettings) -> Self {
        let ceiling = broker
            .max_threads
            .map_or(u64::MAX, |most| most.saturating_sub(broker.base_threads).max(1).into());
        let pool_size = match broker.threads {
            Threads::PerDestination => None,
            Threads::Pooled => Some(ceiling),
            Threads::Fixed(size) => Some(ceiling.min(size.into())),
        };
        Self {
            threads: Vec::new(),
            free_cores: broker.cores,
            runnable: VecDeque::new(),
            time_slice: broker.time_slice,
            switch: broker.cost.context_switch,
            cold_extra: broker.cost.context_switch.scaled(broker.cold_factor - 1.0),
            cold_after: broker.cold_after,
            switches: 0,
            pool: pool_size.map(|size| Pool { size, busy: 0, peak: 0, waiting: VecDeque::new() }),
        }
    }

    pub fn add(&mut self, role: Role) -> ThreadId {
        self.threads.push(Thread { role, awake: false, moment: SimTime::START });
        ThreadId::from(self.threads.len() - 1)
    }

    pub fn role(&self, thread: ThreadId) -> Role {
        self.threads[thread].role
    }

    /// Gives a thread work. If it gets a core now, the caller must run it.
    #[inline]
    pub fn wake(&mut self, thread: ThreadId, now: SimTime) -> Option<Grant> {
        if std::mem::replace(&mut self.threads[thread].awake, true) {
            return None;
        }
        if let Some(pool) = self.pool_of(thread) {
            if pool.busy == pool.size {
                pool.waiting.push_back(thread);
                return None;
            }
            pool.busy += 1;
            pool.peak = pool.peak.max(pool.busy);
        }
        if self.free_cores == 0 {
            self.runnable.push_back(thread);
            return None;
        }
        self.free_cores -= 1;
        Some(self.switch_to(thread, now))
    }

    /// Whether a running thread has had its share, and must let another run.
    #[inline]
    pub fn must_yield(&mut self, thread: ThreadId, now: SimTime) -> bool {
        now >= self.threads[thread].moment
            && (!self.runnable.is_empty()
                || self.pool_of(thread).is_some_and(|pool| !pool.waiting.is_empty()))
    }

    /// A running thread goes to sleep, or yields. The caller must run whoever gets its core.
    #[inline]
    pub fn leave_core(&mut self, thread: ThreadId, now: SimTime, has_work: bool) -> Option<Grant> {
        self.threads[thread].awake = has_work;
        let slice_end = std::mem::replace(&mut self.threads[thread].moment, now);
        let mut to_queue = has_work.then_some(thread);
        if let Some(pool) = self.pool_of(thread) {
            match pool.waiting.pop_front() {
                None => pool.busy -= u64::from(!has_work),
                // The same pool thread goes on with another destination, which takes no switch.
                Some(next) => {
                    pool.waiting.extend(to_queue.replace(next));
                    if now < slice_end || self.runnable.is_empty() {
                        self.threads[next].moment =
                            if now < slice_end { slice_end } else { now + self.time_slice };
                        return Some(Grant { thread: next, switch: Span::ZERO });
                    }
                }
            }
        }
        if let Some(thread) = to_queue {
            self.runnable.push_back(thread);
        }
        let next = self.runnable.pop_front();
        self.free_cores += u32::from(next.is_none());
        next.map(|next| self.switch_to(next, now))
    }

    pub fn switches(&self) -> u64 {
        self.switches
    }

    /// The most pool threads busy at once since the last call.
    pub fn take_pool_peak(&mut self) -> u64 {
        self.pool.as_mut().map_or(0, |pool| std::mem::replace(&mut pool.peak, pool.busy))
    }

    #[inline]
    fn switch_to(&mut self, thread: ThreadId, now: SimTime) -> Grant {
        self.switches += 1;
        let away = now - self.threads[thread].moment;
        let chill = if away >= self.cold_after {
            1.0
        } else {
            away.as_nanos() as f64 / self.cold_after.as_nanos() as f64
        };
        let switch = self.switch + self.cold_extra.scaled(chill);
        self.threads[thread].moment = now + switch + self.time_slice;
        Grant { thread, switch }
    }

    #[inline]
    fn pool_of(&mut self, thread: ThreadId) -> Option<&mut Pool> {
        self.pool.as_mut().filter(|_| matches!(self.threads[thread].role, Role::Worker(_)))
    }
}
