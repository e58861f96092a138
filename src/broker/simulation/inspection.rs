//! Looks the broker over at the end of each bucket, for the evidence behind diagnoses.

use std::collections::{BTreeMap, BTreeSet};

use super::Simulation;
use super::destinations::Channel;
use crate::broker::audience::Audience;
use crate::broker::evidence::{Bottleneck, Flow, Hogging, Sightings, Spell, Stall, Starvation};
use crate::broker::ids::{DestinationId, FilterId, ProducerId, ThreadId};
use crate::broker::memory::Shortage;
use crate::broker::message::Stage;
use crate::broker::queue::Queue;
use crate::broker::scheduler::Role;
use crate::engine::{SimTime, Span};
use crate::metrics::BUCKETS;
use crate::order::Order;

/// The share of a bucket that a thread, or all cores, must be busy for to count as saturated.
const SATURATED: f64 = 0.95;
/// A producer this far behind, with nothing blocking it, cannot send fast enough.
const FAR_BEHIND: Span = Span::from_millis(100);
/// Chance alone leaves a few messages in one buffer while another instance idles.
const HOARD: usize = 10;
const HOLDERS_NAMED: usize = 3;

impl Simulation<'_> {
    pub(super) fn end_bucket(&mut self) {
        let length = self.plan.duration.scaled(1.0 / f64::from(BUCKETS));
        let start = SimTime::START + (self.now.since_start() - length);
        self.look_for_starvation();
        self.look_for_hogging(start);
        self.look_for_overload();
        self.look_for_saturation(start, length);

        let busy_in_pool = self.scheduler.take_pool_peak();
        let needed = self.threads_needed(self.destinations.len(), busy_in_pool);
        self.processor.peak_threads = self.processor.peak_threads.max(needed);
        let busy = std::mem::take(&mut self.processor.bucket_busy);
        let utilization = self.utilization(busy, length);
        self.recorder.end_bucket(self.now, utilization, self.threads_allowed(needed));
    }

    /// A step counts whole where it begins, which could add up to a little over 1.
    pub(super) fn utilization(&self, busy: Span, length: Span) -> f64 {
        (busy.as_nanos() as f64 / length.as_nanos().max(1) as f64 / f64::from(self.broker.cores))
            .min(1.0)
    }

    pub(super) fn threads_allowed(&self, needed: u64) -> u64 {
        self.broker.max_threads.map_or(needed, |most| needed.min(most.into()))
    }

    fn look_for_starvation(&mut self) {
        let mut waiting = BTreeMap::<(DestinationId, usize), u64>::new();
        for audience in self.messages.audiences.iter().filter(|audience| audience.in_backlog > 0) {
            let idle =
                audience.filters.iter().filter_map(|&filter| self.idle_consumer(audience, filter));
            for consumer in idle.collect::<BTreeSet<_>>() {
                *waiting.entry((audience.destination, consumer)).or_default() +=
                    u64::from(audience.in_backlog);
            }
        }
        for ((id, consumer), waiting) in waiting {
            let Channel::Queue(queue) = &self.destinations[id].channel else { continue };
            if !queue.is_blocked(&self.messages, &self.memory) {
                continue;
            }
            let key = (self.destinations[id].tally, consumer);
            let earlier = self.evidence.starvation.remove(&key);
            let mut seen = earlier
                .as_ref()
                .map_or(Sightings::starting(queue.blocked_since()), |earlier| earlier.seen);
            seen.add();
            let starvation = match earlier {
                Some(earlier) if earlier.waiting >= waiting => Starvation { seen, ..earlier },
                _ => Starvation {
                    seen,
                    waiting,
                    window: queue.window_len() as u64,
                    occupants: self.occupants(queue),
                },
            };
            self.evidence.starvation.insert(key, starvation);
        }
    }

    /// The consumer behind `filter`, if one of its instances could start on a message now. A requester
    /// always could, and counts as the consumer after the last.
    fn idle_consumer(&self, audience: &Audience, filter: FilterId) -> Option<usize> {
        let roster = self.destinations[audience.destination].channel.roster();
        roster.ready_seats(filter).map(|seat| &self.clients[roster.terms(seat).client]).find_map(
            |client| match client.team {
                Some(team) => client.is_idle().then(|| self.teams[team].consumer),
                None => Some(self.plan.design.consumers.len()),
            },
        )
    }

    /// Whose messages fill a window, judged by at most the first few thousand.
    fn occupants(&self, queue: &Queue) -> BTreeMap<Option<usize>, u64> {
        let mut occupants = BTreeMap::new();
        for message in queue.window_messages().take(4096) {
            let consumer = self
                .messages
                .audience(message)
                .consumers
                .first()
                .map(|&consumer| consumer as usize);
            *occupants.entry(consumer).or_default() += 1;
        }
        occupants
    }

    fn look_for_hogging(&mut self, start: SimTime) {
        let mut hoards = BTreeMap::<(usize, usize), (u64, usize)>::new();
        for client in self.clients.iter().filter(|client| client.buffer.len() >= HOARD) {
            let (Some(team), Some(last)) = (client.team, client.buffer.back()) else { continue };
            let audience = self.messages.audience(last.message);
            let destination = &self.destinations[audience.destination];
            let is_grouped =
                self.messages.extras(last.message).is_some_and(|extras| extras.group.is_some());
            let idle_consumer = match destination.channel {
                Channel::Queue(_) if is_grouped => None,
                Channel::Queue(_) => {
                    audience.filters.iter().find_map(|&filter| self.idle_consumer(audience, filter))
                }
                Channel::Topic(ref topic) => {
                    self.idle_consumer(audience, topic.roster.filter(last.seat))
                }
            };
            if let Some(idle_consumer) = idle_consumer {
                let hoard =
                    hoards.entry((destination.tally, self.teams[team].consumer)).or_default();
                *hoard = (client.buffer.len() as u64, idle_consumer).max(*hoard);
            }
        }
        for (key, (held, idle_consumer)) in hoards {
            let first = Hogging { seen: Sightings::starting(start), most_held: 0, idle_consumer };
            let hogging = self.evidence.hogging.entry(key).or_insert(first);
            hogging.seen.add();
            hogging.most_held = hogging.most_held.max(held);
        }
    }

    /// One for each team.
    pub(super) fn flows(&self) -> Vec<Flow> {
        let mut flows: Vec<_> = self
            .teams
            .iter()
            .map(|team| Flow { unserved: team.lost, finished: team.finished })
            .collect();
        for audience in self.messages.audiences.iter().filter(|audience| audience.unfinished > 0) {
            for &team in &audience.teams {
                flows[team].unserved += u64::from(audience.unfinished);
            }
        }
        flows
    }

    fn look_for_overload(&mut self) {
        let flows = self.flows();
        for (team, flow) in self.teams.iter_mut().zip(flows) {
            let (since, before) = team.last_rest;
            let shortfall = flow.unserved.saturating_sub(before.unserved);
            if self.clients[team.clients.clone()].iter().any(|client| client.job.is_none()) {
                team.last_rest = (self.now, flow);
            } else if shortfall > team.load.worst_spell.map_or(0, |worst| worst.shortfall) {
                let finished = flow.finished - before.finished;
                team.load.worst_spell = Some(Spell { since, until: self.now, finished, shortfall });
            } else if shortfall == 0 {
                team.last_rest = (self.now, flow);
            }
        }
    }

    /// Passes that find nothing fill spare time, and are no sign of saturation.
    fn look_for_saturation(&mut self, start: SimTime, length: Span) {
        let mut found = BTreeSet::new();
        let needed =
            self.processor.bucket_busy - std::mem::take(&mut self.processor.bucket_idle_passes);
        if self.utilization(needed, length) >= SATURATED {
            found.insert(Bottleneck::Cores);
        }
        for (thread, &work) in self.processor.bucket_work.iter().enumerate() {
            if !work.is_zero() && work >= length.scaled(SATURATED) {
                found.extend(self.bottleneck_at(thread.into()));
            }
        }
        self.processor.bucket_work.fill(Span::ZERO);
        for connection in self.connections.iter().filter(|connection| connection.is_synchronous()) {
            let producer = connection.producer;
            if self.producers[producer]
                .waiting_since()
                .is_some_and(|since| self.now - since > FAR_BEHIND)
            {
                found.insert(Bottleneck::Disk(producer.index()));
            }
        }
        for bottleneck in found {
            self.evidence.saturation.entry(bottleneck).or_insert(Sightings::starting(start)).add();
        }
    }

    fn bottleneck_at(&self, thread: ThreadId) -> Option<Bottleneck> {
        Some(match self.scheduler.role(thread) {
            Role::Receiver(connection) => {
                Bottleneck::Producer(self.connections[connection].producer.index())
            }
            Role::Worker(destination) => Bottleneck::Worker(self.destinations[destination].tally),
            Role::Sender(client) | Role::Listener(client) => {
                Bottleneck::Consumer(self.teams[self.clients[client].team?].consumer)
            }
        })
    }

    #[cold]
    pub(super) fn note_stall(
        &mut self,
        producer: ProducerId,
        destination: DestinationId,
        shortage: Shortage,
    ) {
        if !self.evidence.stalls.contains_key(&producer.index()) {
            let (destination, holders) =
                (self.destinations[destination].tally, self.largest_holders(shortage));
            self.evidence.stalls.insert(
                producer.index(),
                Stall { since: self.now, destination, shortage, holders },
            );
        }
    }

    fn largest_holders(&self, shortage: Shortage) -> Vec<(Option<usize>, u64)> {
        let mut held = BTreeMap::new();
        let mut add = |id: DestinationId, bytes| {
            *held.entry(Some(self.destinations[id].tally)).or_insert(0) += bytes
        };
        let (dead_in_memory, dead_in_store) = self.memory.dead_letter_bytes();
        if shortage == Shortage::StoreLimit {
            for message in self
                .messages
                .iter()
                .filter(|message| message.persistent && message.stage != Stage::Unsent)
            {
                add(
                    self.messages.audiences[message.audience].destination,
                    u64::from(message.bytes),
                );
            }
            held.insert(None, dead_in_store);
        } else {
            (0..self.destinations.len())
                .map(DestinationId::from)
                .for_each(|id| add(id, self.memory.used_by(id)));
            held.insert(None, dead_in_memory);
        }
        let mut holders: Vec<_> = held.into_iter().filter(|&(_, bytes)| bytes > 0).collect();
        holders.order_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        holders.truncate(HOLDERS_NAMED);
        holders
    }
}
