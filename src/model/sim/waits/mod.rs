//! Where the time of each consumer's messages goes, finished or not.
//!
//! It is found as a profiler would: at random instants the [`WaitSampler`] looks at what each of a
//! consumer's messages is waiting for. Between samples it only counts messages as they come and go.
//! The time before a message enters its destination is known exactly, and is charged as it enters.

mod cadence;
mod causes;
mod details;
mod history;
mod overload_period;
mod sample;
mod sending;
mod slice;

use std::ops::Range;

use cadence::Cadence;
use causes::PoolAccount;
pub(crate) use details::{OverloadPeriod, Owner, Starvation};
pub(crate) use history::Account;
use history::History;
pub(super) use sample::Scene;
use sending::Sender;

use super::consumers::Consumers;
use super::evidence::Sends;
use super::plan::Plan;
use super::timeline::{Event, Timeline};
use crate::engine::{Seed, SimTime, Span};
use crate::model::broker::ids::{DestinationId, FilterId, MessageId, ProducerId, SessionId};
use crate::model::broker::{Broker, MatchSet, Message};
use crate::scenario::Kind;

pub(super) struct WaitSampler<'a> {
    plan: &'a Plan<'a>,
    /// One for each consumer.
    consumers: Vec<Sampled>,
    pools: Vec<Pool>,
    /// For each pool, what only a sample needs.
    accounts: Vec<PoolAccount<'a>>,
    /// Those of each destination are consecutive, and begin at its place in `first_readers`.
    readers: Vec<Reader>,
    first_readers: Vec<u32>,
    /// By session, without the requesters'.
    pool_of: Vec<u32>,
    senders: Vec<Sender>,
}

struct Sampled {
    history: History,
    cadence: Cadence,
    /// The pools that have had a message since the last sample. While there are any, the next is booked.
    listed: Vec<u32>,
}

/// Sessions that share one line of work.
#[derive(Default)]
struct Pool {
    consumer: u32,
    /// All its unfinished messages. One that several pools want is each one's until it is sent to one.
    backlog: u32,
    finished: u64,
    /// When its newest message was meant to be sent.
    last_sent: SimTime,
    /// The lowest priority that it has started on, and when it last did.
    lowest_priority: u8,
    lowest_started: SimTime,
    listing: Listing,
}

/// Whether a pool is in its consumer's list for the next sample.
#[derive(Clone, Copy, Default)]
enum Listing {
    #[default]
    Unlisted,
    /// No sample has found a message in it yet, so its account is untouched. Of ten thousand pools,
    /// most are empty again before one does.
    New {
        finished: u64,
        first_sent: SimTime,
    },
    Sampled,
}

/// A consumer group on one destination.
struct Reader {
    destination: DestinationId,
    filter: FilterId,
    pool: u32,
    /// The messages that it wants and that the broker has yet to send to anybody.
    queued: u32,
}

impl<'a> WaitSampler<'a> {
    pub fn new(plan: &'a Plan<'a>, seed: Seed) -> Self {
        let design = plan.design;
        let mut consumers = Vec::new();
        for consumer in &design.consumers {
            let cadence = Cadence::new(seed.named("waits").named(&consumer.name));
            consumers.push(Sampled { history: History::default(), cadence, listed: Vec::new() });
        }
        Self {
            plan,
            consumers,
            pools: Vec::new(),
            accounts: Vec::new(),
            readers: Vec::new(),
            first_readers: Vec::new(),
            pool_of: Vec::new(),
            senders: design.producers.iter().map(|it| Sender::new(it, &design.broker)).collect(),
        }
    }

    /// A group's sessions form one pool, or one for each destination if they read one each. Without
    /// this call there are no pools, and so no samples.
    pub fn add_consumers(&mut self, consumers: &Consumers<'a>) {
        let mut next_pools = Vec::new();
        for group in &consumers.groups {
            next_pools.push(self.pools.len() as u32);
            let size = group.settings.max_subscriptions() as usize;
            for first in group.sessions.clone().step_by(size) {
                self.add_pool(group.consumer, first..group.sessions.end.min(first + size));
            }
        }
        for (id, destination) in self.plan.topology.destinations.iter().enumerate() {
            self.first_readers.push(self.readers.len() as u32);
            for (nth, reader) in destination.readers.iter().enumerate() {
                let group = self.plan.group(reader);
                let settings = self.plan.consumer_of(group);
                let pool = next_pools[group];
                next_pools[group] += u32::from(settings.has_sessions_per_destination());
                let account = &mut self.accounts[pool as usize];
                account.readers.push(self.readers.len() as u32);
                account.has_copies |= destination.kind == Kind::Topic && !settings.shared;
                account.watch.group = reader.group;
                account.watch.destination = id;
                let (destination, filter) = (id.into(), nth.into());
                self.readers.push(Reader { destination, filter, pool, queued: 0 });
            }
        }
    }

    fn add_pool(&mut self, consumer: usize, sessions: Range<usize>) {
        self.pool_of.resize(sessions.end, self.pools.len() as u32);
        self.accounts.push(PoolAccount::new(&self.plan.design.consumers[consumer], sessions));
        self.pools.push(Pool {
            consumer: consumer as u32,
            lowest_priority: u8::MAX,
            ..Pool::default()
        });
    }

    /// The starting backlogs have been loaded. They are owed to no hindrance and no overload.
    pub fn start(&mut self) {
        for (account, pool) in self.accounts.iter_mut().zip(&mut self.pools) {
            if pool.backlog > 0 {
                account.start_from(pool.backlog, 0, SimTime::START);
                pool.listing = Listing::Sampled;
            }
        }
    }

    /// The readers that want a message, by their place in `readers`. Nobody's for a reply.
    #[inline(always)]
    fn wanting<'m>(&self, match_set: &'m MatchSet) -> impl Iterator<Item = usize> + use<'m> {
        let first = self.first_readers.get(match_set.destination.index());
        let (first, filters) = first.map_or((0, &[][..]), |&first| (first, &match_set.filters[..]));
        filters.iter().map(move |filter| (first + filter.0) as usize)
    }

    /// Adds a message to a pool's backlog, and returns its consumer's history.
    #[inline(always)]
    fn add_to(&mut self, id: u32, time: &mut Timeline) -> &mut History {
        if let Listing::Unlisted = self.pools[id as usize].listing {
            self.list(id, time);
        }
        let pool = &mut self.pools[id as usize];
        pool.backlog += 1;
        let history = &mut self.consumers[pool.consumer as usize].history;
        history.add_to_backlog(time.now);
        history
    }

    #[inline(never)]
    fn list(&mut self, id: u32, time: &mut Timeline) {
        let pool = &mut self.pools[id as usize];
        pool.listing = Listing::New { finished: pool.finished, first_sent: pool.last_sent };
        let consumer = pool.consumer;
        let listed = &mut self.consumers[consumer as usize].listed;
        listed.push(id);
        if listed.len() == 1 {
            self.book_sample(consumer, time);
        }
    }

    /// No sample stands for time on both sides of the warm-up's end, or for any after the run.
    fn book_sample(&mut self, consumer: u32, time: &mut Timeline) {
        let Sampled { history, cadence, .. } = &mut self.consumers[consumer as usize];
        let boundaries = [SimTime::START + self.plan.warmup, time.end];
        if let Some(at) = cadence.next_sample(time.now, history.wanted, boundaries) {
            time.schedule(at, Event::Sample(consumer));
        }
    }

    /// Takes a message off a pool's backlog, and returns its consumer's history.
    #[inline(always)]
    fn take_from(&mut self, id: u32, now: SimTime) -> &mut History {
        let pool = &mut self.pools[id as usize];
        pool.backlog -= 1;
        let history = &mut self.consumers[pool.consumer as usize].history;
        history.take_from_backlog(now);
        history
    }

    /// A message enters a queue, or a topic makes a copy.
    #[inline(always)]
    pub fn enqueued(&mut self, message: &Message, match_set: &MatchSet, time: &mut Timeline) {
        for id in self.wanting(match_set) {
            let reader = &mut self.readers[id];
            reader.queued += 1;
            let pool = reader.pool;
            let Pool { consumer, ref mut last_sent, .. } = self.pools[pool as usize];
            *last_sent = message.sent.max(*last_sent);
            self.add_to(pool, time).wanted += 1;
            if message.sent < time.now {
                let history = &mut self.consumers[consumer as usize].history;
                self.senders[message.producer()].charge(history, message.sent, time.now);
            }
        }
    }

    /// A limit has held a producer up until `now`.
    pub fn blocked(&mut self, producer: ProducerId, now: SimTime) {
        self.senders[producer].blocked_until = now;
    }

    /// No producer could reach the broker until `now`.
    pub fn reconnected(&mut self, now: SimTime) {
        for sender in &mut self.senders {
            (sender.reconnected, sender.blocked_until) = (now, now);
        }
    }

    /// A producer with a `batch` sends a message that was due at `sent`.
    pub fn batched(&mut self, producer: ProducerId, sent: SimTime) {
        self.senders[producer].last_in_batch = sent;
    }

    /// The broker sends a message to a session. From here on it is that consumer's alone.
    #[inline(always)]
    pub fn dispatched(&mut self, match_set: &MatchSet, session: SessionId, now: SimTime) {
        let Some(&taker) = self.pool_of.get(session.index()) else { return };
        for id in self.wanting(match_set) {
            let reader = &mut self.readers[id];
            reader.queued -= 1;
            let pool = reader.pool;
            if pool != taker {
                self.take_from(pool, now);
            }
        }
    }

    /// A session gives a message back.
    pub fn returned(&mut self, match_set: &MatchSet, session: SessionId, time: &mut Timeline) {
        for id in self.wanting(match_set) {
            self.readers[id].queued += 1;
            self.share_again(self.readers[id].pool, session, time);
        }
    }

    /// A session hands the broker a message to deliver again later.
    pub fn delay_begins(&mut self, match_set: &MatchSet, session: SessionId, time: &mut Timeline) {
        for id in self.wanting(match_set) {
            let pool = self.readers[id].pool;
            self.accounts[pool as usize].delayed += 1;
            self.share_again(pool, session, time);
        }
    }

    /// A message that `session` had is once more that of every `pool` that wants it.
    fn share_again(&mut self, pool: u32, session: SessionId, time: &mut Timeline) {
        if pool != self.pool_of[session] {
            self.add_to(pool, time);
        }
    }

    pub fn delay_ends(&mut self, match_set: &MatchSet) {
        for id in self.wanting(match_set) {
            let reader = &mut self.readers[id];
            reader.queued += 1;
            self.accounts[reader.pool as usize].delayed -= 1;
        }
    }

    /// The broker throws out a message that waits.
    pub fn thrown_out(&mut self, message: &Message, match_set: &MatchSet, now: SimTime) {
        for id in self.wanting(match_set) {
            self.readers[id].queued -= 1;
            self.lose(self.readers[id].pool, message.sent, now);
        }
    }

    /// A session loses a message that its listener has not finished.
    pub fn expired(&mut self, session: SessionId, sent: SimTime, now: SimTime) {
        if let Some(&pool) = self.pool_of.get(session.index()) {
            self.lose(pool, sent, now);
        }
    }

    fn lose(&mut self, pool: u32, sent: SimTime, now: SimTime) {
        self.accounts[pool as usize].lost += 1;
        let history = self.take_from(pool, now);
        history.lost += 1;
        history.ended(sent, now);
    }

    /// A session's listener starts on a message.
    #[inline(always)]
    pub fn started(
        &mut self,
        session: SessionId,
        id: MessageId,
        work: Span,
        broker: &Broker,
        now: SimTime,
    ) {
        let Some(&pool) = self.pool_of.get(session.index()) else { return };
        let pool = &mut self.pools[pool as usize];
        let history = &mut self.consumers[pool.consumer as usize].history;
        history.longest_service = work.max(history.longest_service);
        let message = &broker.messages[id];
        if message.priority <= pool.lowest_priority {
            pool.lowest_priority = message.priority;
            pool.lowest_started = now;
        } else {
            let overtaking = &mut history.details.overtaking;
            overtaking.note(message, broker.destination_of(id), pool.lowest_started);
        }
    }

    /// A session is done with a message that its listener has seen, whatever its fate.
    #[inline(always)]
    pub fn finished(&mut self, session: SessionId, sent: SimTime, now: SimTime) {
        let Some(&pool) = self.pool_of.get(session.index()) else { return };
        self.pools[pool as usize].finished += 1;
        self.take_from(pool, now).ended(sent, now);
    }

    /// One of a consumer's messages is to be tried again after `delay`.
    pub fn note_delay(&mut self, consumer: usize, delay: Span) {
        let longest = &mut self.consumers[consumer].history.details.longest_delay;
        *longest = delay.max(*longest);
    }

    pub fn end_warmup(&mut self, now: SimTime) {
        for Sampled { history, cadence, .. } in &mut self.consumers {
            history.begin(now);
            cadence.forget_pace();
        }
    }

    pub fn end_bucket(&mut self, now: SimTime) {
        if self.plan.is_detailed {
            self.consumers.iter_mut().for_each(|consumer| consumer.history.end_bucket(now));
        }
    }

    /// One of each for each consumer and producer.
    pub fn finish(self, end: SimTime) -> (Vec<Account>, Vec<Sends>) {
        let accounts = self.consumers.into_iter().map(|consumer| consumer.history.finish(end));
        (accounts.collect(), self.senders.iter().map(|sender| sender.sends).collect())
    }

    /// At the end: a message that is unfinished, and that these consumers have or could still get.
    pub fn remaining(&mut self, sent: SimTime, consumers: &[u32]) {
        for &consumer in consumers {
            self.consumers[consumer as usize].history.remaining(sent);
        }
    }

    /// At the end: a message that is due and has not entered its destination.
    pub fn unentered(
        &mut self,
        producer: ProducerId,
        sent: SimTime,
        match_set: &MatchSet,
        end: SimTime,
    ) {
        self.remaining(sent, &match_set.consumers);
        for &consumer in &match_set.consumers {
            let history = &mut self.consumers[consumer as usize].history;
            history.wanted += 1;
            self.senders[producer].charge(history, sent, end);
        }
    }

    /// For each consumer, the messages that its pools have, and the time charged since they entered.
    #[cfg(test)]
    pub fn totals(&self) -> Vec<(u64, f64)> {
        self.consumers.iter().map(|consumer| consumer.history.totals()).collect()
    }
}

#[inline(always)]
fn nanos(span: Span) -> f64 {
    // One instruction, where `u64` takes several. No run lasts 292 years.
    span.as_nanos() as i64 as f64
}
