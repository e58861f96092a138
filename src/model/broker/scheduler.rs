//! Which of the broker's threads has a core.
//!
//! A thread sleeps until it is given work, queues for a core, and keeps it until it runs out of work
//! or its time slice ends while others wait. Getting a core costs a context switch, so a thread that
//! finds many messages waiting is cheap for each, and one that is woken for each is costly. A waiting
//! worker cuts a connection's slice short, as a thread that is handed work does under Linux; that is
//! why load spread over many destinations is switched so much more.

use std::collections::VecDeque;

use super::ids::{ConnectionId, DestinationId, SessionId, ThreadId};
use crate::engine::{SimTime, Span};
use crate::scenario::{BrokerSettings, Threads};

const COOLING_BITS: u32 = 32;

/// What a thread of the broker does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Reads a producer's messages.
    Receiver(ConnectionId),
    /// Matches and dispatches for one destination.
    Worker(DestinationId),
    /// Writes deliveries to a session.
    Sender(SessionId),
    /// Reads a session's acknowledgements and replies.
    AckReader(SessionId),
}

/// A thread that was given a core, and what that cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub thread: ThreadId,
    pub switch: Span,
}

struct Thread {
    role: Role,
    /// Running, or queued to run.
    awake: bool,
    /// When it last got a core or left one.
    since: SimTime,
    /// In the current bucket, without context switches and idle passes.
    work: Span,
}

pub(crate) struct Scheduler {
    threads: Vec<Thread>,
    free_cores: u32,
    runnable: VecDeque<ThreadId>,
    runnable_workers: u32,
    time_slice: Span,
    worker_wait: Span,
    switch: Span,
    /// What a wake-up costs on top once the thread's data has left the caches, which takes `cold_after`.
    cold_extra: Span,
    cold_after: Span,
    /// `cold_extra / cold_after`, as a fixed-point number, which spares each wake-up a division.
    cooling: u64,
    switches: u64,
    pool: Option<Pool>,
    cores: u32,
    kind: Threads,
    base_threads: u64,
    threads_per_destination: u64,
    max_threads: u64,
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
        let cold_extra = broker.cost.context_switch.scaled(broker.cold_factor - 1.0);
        let pool_size = match broker.threads {
            Threads::PerDestination => None,
            Threads::Pooled => Some(ceiling),
            Threads::Fixed(size) => Some(ceiling.min(size.into())),
        };
        Self {
            threads: Vec::new(),
            free_cores: broker.cores,
            runnable: VecDeque::new(),
            runnable_workers: 0,
            time_slice: broker.time_slice,
            worker_wait: broker.worker_wait,
            switch: broker.cost.context_switch,
            cold_extra,
            cooling: ((u128::from(cold_extra.as_nanos()) << COOLING_BITS)
                / u128::from(broker.cold_after.as_nanos().max(1)))
            .try_into()
            .unwrap_or(u64::MAX),
            cold_after: broker.cold_after,
            switches: 0,
            cores: broker.cores,
            kind: broker.threads,
            base_threads: broker.base_threads.into(),
            threads_per_destination: broker.threads_per_destination.into(),
            max_threads: broker.max_threads.map_or(u64::MAX, u64::from),
            pool: pool_size.map(|size| Pool { size, busy: 0, peak: 0, waiting: VecDeque::new() }),
        }
    }

    pub fn add(&mut self, role: Role) -> ThreadId {
        self.threads.push(Thread { role, awake: false, since: SimTime::START, work: Span::ZERO });
        ThreadId::from(self.threads.len() - 1)
    }

    pub fn role(&self, thread: ThreadId) -> Role {
        self.threads[thread].role
    }

    /// Gives a thread work. If it gets a core now, the caller must run it.
    #[inline(always)]
    pub fn wake(&mut self, thread: ThreadId, role: Role, now: SimTime) -> Option<Grant> {
        if std::mem::replace(&mut self.threads[thread].awake, true) {
            return None;
        }
        if let Some(pool) = self.pool_of(role) {
            if pool.busy == pool.size {
                pool.waiting.push_back(thread);
                return None;
            }
            pool.busy += 1;
            pool.peak = pool.peak.max(pool.busy);
        }
        if self.free_cores == 0 {
            self.queue_for_core(thread);
            return None;
        }
        self.free_cores -= 1;
        Some(self.switch_to(thread, now))
    }

    #[cfg(test)]
    pub fn is_awake(&self, thread: ThreadId) -> bool {
        self.threads[thread].awake
    }

    /// Whether a worker is asleep, and would get a core at once.
    #[inline(always)]
    pub fn would_run_worker(&self, thread: ThreadId) -> bool {
        !self.threads[thread].awake
            && self.free_cores > 0
            && self.pool.as_ref().is_none_or(|pool| pool.busy < pool.size)
    }

    /// Whether a running thread has had its share, and must let another run.
    #[inline]
    pub fn must_yield(&mut self, thread: ThreadId, role: Role, now: SimTime) -> bool {
        let ran = now - self.threads[thread].since;
        let keeps_pool_waiting = self.pool_of(role).is_some_and(|pool| !pool.waiting.is_empty());
        self.is_overdue(ran, role) || (keeps_pool_waiting && ran >= self.worker_wait)
    }

    /// A running thread goes to sleep, or yields. The caller must run whoever gets its core.
    #[inline(always)]
    pub fn leave_core(
        &mut self,
        thread: ThreadId,
        role: Role,
        now: SimTime,
        has_work: bool,
    ) -> Option<Grant> {
        self.threads[thread].awake = has_work;
        let started = std::mem::replace(&mut self.threads[thread].since, now);
        let mut to_queue = has_work.then_some(thread);
        if let Some(pool) = self.pool_of(role) {
            match pool.waiting.pop_front() {
                None => pool.busy -= u64::from(!has_work),
                // The same pool thread goes on with another destination, which takes no switch.
                Some(next) => {
                    pool.waiting.extend(to_queue.replace(next));
                    if !self.is_overdue(now - started, role) {
                        self.threads[next].since =
                            if self.runnable.is_empty() { now } else { started };
                        return Some(Grant { thread: next, switch: Span::ZERO });
                    }
                }
            }
        }
        if let Some(thread) = to_queue {
            self.queue_for_core(thread);
        }
        let Some(next) = self.runnable.pop_front() else {
            self.free_cores += 1;
            return None;
        };
        self.runnable_workers -= u32::from(self.is_worker(next));
        Some(self.switch_to(next, now))
    }

    /// Workers do not cut one another short. If they did, a few busy queues would each get a moment in
    /// every round of all threads, and fall behind where both fewer and more queues keep up.
    #[inline]
    fn is_overdue(&self, ran: Span, role: Role) -> bool {
        (self.runnable_workers > 0 && ran >= self.worker_wait && !matches!(role, Role::Worker(_)))
            || (!self.runnable.is_empty() && ran >= self.time_slice)
    }

    fn queue_for_core(&mut self, thread: ThreadId) {
        self.runnable.push_back(thread);
        self.runnable_workers += u32::from(self.is_worker(thread));
    }

    #[inline]
    fn is_worker(&self, thread: ThreadId) -> bool {
        matches!(self.threads[thread].role, Role::Worker(_))
    }

    #[inline(always)]
    pub fn add_work(&mut self, thread: ThreadId, time: Span) {
        self.threads[thread].work += time;
    }

    /// The thread that has worked the most since the last call, and for how long.
    pub fn take_busiest(&mut self) -> Option<(Role, Span)> {
        let mut busiest = None;
        let mut most = Span::from_nanos(1);
        for thread in &mut self.threads {
            let work = std::mem::take(&mut thread.work);
            if work >= most {
                busiest = Some((thread.role, work));
                most = work;
            }
        }
        busiest
    }

    pub fn switches(&self) -> u64 {
        self.switches
    }

    /// With a thread for each destination, those beyond `max_threads` get none and never dispatch.
    pub fn has_thread_for(&self, destination: DestinationId) -> bool {
        self.pool.is_some() || self.threads_needed(destination.index() + 1, 0) <= self.max_threads
    }

    /// The most threads needed at once since the last call.
    pub fn take_threads_needed(&mut self, destinations: usize) -> u64 {
        let peak =
            self.pool.as_mut().map_or(0, |pool| std::mem::replace(&mut pool.peak, pool.busy));
        self.threads_needed(destinations, peak)
    }

    fn threads_needed(&self, destinations: usize, busy_in_pool: u64) -> u64 {
        let workers = match self.kind {
            Threads::PerDestination => destinations as u64 * self.threads_per_destination,
            Threads::Pooled => busy_in_pool.max(1),
            Threads::Fixed(size) => size.into(),
        };
        self.base_threads + workers
    }

    pub fn threads_allowed(&self, needed: u64) -> u64 {
        needed.min(self.max_threads)
    }

    /// A step counts whole where it begins, which could add up to a little over 1.
    pub fn utilization(&self, busy: Span, length: Span) -> f64 {
        (busy.as_nanos() as f64 / length.as_nanos().max(1) as f64 / f64::from(self.cores)).min(1.0)
    }

    #[inline(always)]
    fn switch_to(&mut self, thread: ThreadId, now: SimTime) -> Grant {
        self.switches += 1;
        let since = &mut self.threads[thread].since;
        let away = (now - *since).as_nanos();
        let switch = self.switch
            + if away >= self.cold_after.as_nanos() {
                self.cold_extra
            } else {
                Span::from_nanos(
                    ((u128::from(away) * u128::from(self.cooling)) >> COOLING_BITS) as u64,
                )
            };
        *since = now + switch;
        Grant { thread, switch }
    }

    #[inline(always)]
    fn pool_of(&mut self, role: Role) -> Option<&mut Pool> {
        self.pool.as_mut().filter(|_| matches!(role, Role::Worker(_)))
    }
}
