//! What every part of the world may look at and change, and the records of a message's life: it is
//! enqueued once, meets one fate, and is released once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::end_to_end::Projection;
use super::evidence::{Evidence, Incident, Stall};
use super::group_order::GroupOrder;
use super::limits::Guard;
use super::pace::Pace;
use super::plan::Plan;
use super::resources::Slots;
use super::server::ListenerSends;
use super::timeline::{Event, Timeline};
use super::waits::WaitSampler;
use crate::engine::{Seed, SimTime};
use crate::metrics::{Fate, Loss, Recorder, Sent};
use crate::model::broker::ids::{ConnectionId, DestinationId, MatchSetId, MessageId, ProducerId};
use crate::model::broker::{Broker, Channel, Delivery, Pool, Processor, Shortage, Stage};
use crate::scenario::{BrokerSettings, Expired};

/// How many of those that hold a scarce resource a stall names.
const HOLDERS_NAMED: usize = 3;

pub(super) struct Shared<'a> {
    pub plan: &'a Plan<'a>,
    /// A copy, which is one load nearer than the plan's.
    pub settings: BrokerSettings,
    pub time: Timeline,
    pub guard: Guard,
    pub broker: Broker,
    pub processor: Processor,
    pub recorder: Recorder<'a>,
    pub waits: WaitSampler<'a>,
    pub evidence: Evidence,
    /// For each producer.
    pub paces: Vec<Pace<'a>>,
    /// For each message of a closed loop, how many of its copies are unfinished.
    pub countdowns: Pool<u32>,
    pub awaiting_room: AwaitingRoom,
    /// For each resource.
    pub resources: Vec<Slots>,
    pub listener_sends: ListenerSends,
    /// From when the broker stops until its clients have found it again.
    pub is_down: bool,
    /// `None` without a deadline from end to end.
    pub projection: Option<Box<Projection<'a>>>,
    /// For each destination, the copies that open transactions have sent to it.
    uncommitted: Vec<u64>,
    group_order: GroupOrder,
    /// Whether any destination has a `max_depth`.
    limits_depth: bool,
}

/// Those that can go on once memory or store is freed.
#[derive(Default)]
pub(super) struct AwaitingRoom {
    /// By the destination that they wait for, and whether they need the store. Each has its turn.
    connections: BTreeMap<(DestinationId, bool), VecDeque<(u64, ConnectionId)>>,
    turns: u64,
    /// The producers of those that have been let go in this retry.
    pub released: Vec<ProducerId>,
    /// Producers whose scheduled messages are due.
    pub scheduled: BTreeSet<ProducerId>,
    pub retry_is_scheduled: bool,
}

impl<'a> Shared<'a> {
    pub fn new(plan: &'a Plan<'a>, seed: Seed) -> Self {
        let settings = &plan.design.broker;
        let producers = plan.design.producers.iter().enumerate();
        Self {
            plan,
            settings: settings.clone(),
            time: Timeline::new(SimTime::START + plan.duration),
            guard: Guard::new(plan.limits),
            broker: Broker::new(settings, plan.queue_model()),
            processor: Processor::default(),
            recorder: Recorder::new(&plan.roster, plan.warmup, plan.measured_until, plan.duration),
            waits: WaitSampler::new(plan, seed),
            evidence: Evidence::default(),
            paces: producers.map(|(id, producer)| Pace::new(id.into(), producer)).collect(),
            countdowns: Pool::default(),
            awaiting_room: AwaitingRoom::default(),
            resources: plan.design.resources.iter().map(Slots::new).collect(),
            listener_sends: ListenerSends::new(),
            is_down: false,
            projection: Projection::new(plan, seed),
            uncommitted: vec![0; plan.topology.destinations.len()],
            group_order: GroupOrder::default(),
            limits_depth: plan
                .topology
                .destinations
                .iter()
                .any(|it| it.settings.max_depth.is_some()),
        }
    }

    /// When what reaches the broker now left its sender. Time to live and timeouts count from there.
    #[inline]
    pub fn actual_send_time(&self) -> SimTime {
        SimTime::START + (self.time.now.since_start() - self.settings.network_delay)
    }

    /// The limit that would keep a message out of `destination` now.
    #[inline(always)]
    pub fn shortage(&self, destination: DestinationId, needs_store: bool) -> Option<Shortage> {
        let is_reached = |most| {
            self.recorder.depth_of(destination.index()) + self.uncommitted[destination] >= most
        };
        if self.limits_depth && self.plan.settings(destination).max_depth.is_some_and(is_reached) {
            return Some(Shortage::MaxDepth);
        }
        self.broker.memory.shortage(destination, needs_store)
    }

    /// A copy that a transaction has sent takes its destination's room, though nobody sees it.
    pub fn reserve_room(&mut self, copy: MessageId) {
        let destination = self.broker.destination_of(copy);
        self.uncommitted[destination] += 1;
        self.broker.memory.load(destination, &mut self.broker.messages[copy]);
    }

    pub fn release_room(&mut self, copy: MessageId) {
        let destination = self.broker.destination_of(copy);
        self.uncommitted[destination] -= 1;
        self.broker.memory.unload(destination, &mut self.broker.messages[copy]);
    }

    /// Remembers when each kind of incident first happened.
    pub fn note(&mut self, incident: Incident) {
        self.evidence.firsts.entry(incident).or_insert(self.time.now);
    }

    /// Remembers the first time that a limit held a producer up.
    #[cold]
    pub fn note_stall(
        &mut self,
        producer: ProducerId,
        destination: DestinationId,
        shortage: Shortage,
    ) {
        if !self.evidence.stalls.contains_key(&producer.index()) {
            let destination = self.plan.reported_as(destination);
            let holders = self.largest_holders(shortage);
            let stall = Stall { since: self.time.now, destination, shortage, holders };
            self.evidence.stalls.insert(producer.index(), stall);
        }
    }

    fn largest_holders(&self, shortage: Shortage) -> Vec<(Option<usize>, u64)> {
        let mut held = BTreeMap::new();
        for (holder, bytes) in self.broker.holdings(shortage) {
            *held.entry(holder.map(|id| self.plan.reported_as(id))).or_insert(0) += bytes;
        }
        let mut holders: Vec<_> = held.into_iter().filter(|&(_, bytes)| bytes > 0).collect();
        holders.sort_by_key(|&(_, bytes)| Reverse(bytes));
        holders.truncate(HOLDERS_NAMED);
        holders
    }

    #[inline(always)]
    pub fn count_against_limits(&mut self) {
        self.guard.count(self.broker.messages.len(), self.time.now);
    }

    #[inline(always)]
    pub fn record_enqueued(&mut self, id: MessageId) {
        let (message, match_set) = self.broker.messages.with_match_set(id);
        let destination = self.plan.reported_as(match_set.destination);
        self.recorder.enqueued(self.time.now, destination, message.is_reply);
        self.recorder.wanted(self.time.now, &match_set.consumers);
        self.waits.enqueued(message, match_set, &mut self.time);
        if message.extras.is_some() {
            self.track_group(id, GroupOrder::enqueued);
        }
    }

    pub fn record_unrouted(&mut self) {
        self.recorder.counts.unrouted += 1.0;
        self.note(Incident::Unrouted);
    }

    /// A topic made no copy for a `subscriber` that was not subscribed. It has missed one if it was running.
    pub fn record_missed(&mut self, sent: Sent, subscriber: MatchSetId) {
        let consumer = self.plan.consumer_of(self.broker.messages.match_sets[subscriber].groups[0]);
        if (consumer.start..consumer.stop).contains(&self.time.now) {
            self.recorder.counts.missed += 1.0;
            let groups = self.broker.messages.match_sets[subscriber].group_indices();
            self.recorder.service.lost(sent, groups, Loss::Missed);
            self.note(Incident::Missed);
        }
    }

    /// Counts a message that has just been processed, if a later one of its group was before it.
    pub fn record_group_order(&mut self, Delivery { subscription, message: id }: Delivery) {
        let Some(group) = self.message_group(id) else { return };
        let message = &self.broker.messages[id];
        let destination = self.broker.destination_of(id);
        let path = match &self.broker.destinations[destination].channel {
            Channel::Queue(_) => (self.plan.topology.makes_copies().then_some(destination), None),
            Channel::Topic(topic) => {
                (Some(destination), Some(topic.consumers.filter(subscription)))
            }
        };
        let sent = (message.sent, message.producer, message.number);
        self.recorder.counts.out_of_order +=
            f64::from(self.group_order.processed(group, path, sent));
    }

    fn message_group(&self, id: MessageId) -> Option<u64> {
        self.broker.messages.extras(id)?.group
    }

    #[inline(never)]
    fn track_group(&mut self, id: MessageId, change: fn(&mut GroupOrder, u64)) {
        if let Some(group) = self.message_group(id) {
            change(&mut self.group_order, group);
        }
    }

    /// A message meets its fate, in a session or in the broker.
    #[inline(always)]
    pub fn conclude(&mut self, id: MessageId, fate: Fate) {
        let (message, match_set) = self.broker.messages.with_match_set(id);
        let destination = match_set.destination;
        let is_released = message.stage == Stage::Released;
        if !is_released {
            message.stage = Stage::Concluded;
        }
        let reported = self.plan.reported_as(destination);
        self.recorder.concluded(self.time.now, reported, &match_set.consumers, fate);
        if message.extras.is_some() {
            self.track_group(id, GroupOrder::concluded);
        }
        if let Some(loss) = fate.loss() {
            self.record_lost_service(id, loss);
            self.record_loss(destination, id, fate);
        }
        if is_released {
            self.discard(id);
        }
    }

    #[cold]
    pub fn record_lost_service(&mut self, id: MessageId, loss: Loss) {
        let extras = self.broker.messages.extras(id);
        let is_poison = extras.is_some_and(|extras| !extras.poisons.is_empty());
        let loss = if is_poison { loss.of_poison() } else { loss };
        let (message, match_set) = self.broker.messages.with_match_set(id);
        if !message.is_reply {
            self.recorder.service.lost(message.sent(), match_set.group_indices(), loss);
            self.record_chain_cut(id, Some(loss));
        }
    }

    #[cold]
    fn record_loss(&mut self, destination: DestinationId, id: MessageId, fate: Fate) {
        let settings = self.plan.settings(destination);
        let message = self.broker.messages[id];
        let (incident, dead_letter) = match fate {
            Fate::Expired => (Incident::Expired, settings.expired == Expired::DeadLetter),
            Fate::DeadLettered => (Incident::DeadLettered, true),
            Fate::Dropped | Fate::Consumed => (Incident::Dropped, false),
            Fate::LostInRestart => return,
        };
        self.note(incident);
        if dead_letter && (message.persistent || settings.dead_letter_non_persistent) {
            self.broker.memory.add_dead_letter(&message);
        }
        if dead_letter && self.plan.is_lasting_dead_letter(destination, message.persistent) {
            self.recorder.dead_letter_stored(message.sent, message.bytes);
        }
    }

    /// The broker lets go of a message. Returns its destination.
    #[inline(always)]
    pub fn release(&mut self, id: MessageId) -> DestinationId {
        let (destination, is_concluded) = self.broker.release(id);
        self.recorder.dequeued(self.time.now, self.plan.reported_as(destination));
        if is_concluded {
            self.discard(id);
        }
        self.retry_those_awaiting_room();
        destination
    }

    /// Ends the messages that the broker's rules threw out.
    #[inline(always)]
    pub fn end_losses(&mut self) {
        while let Some((message, fate)) = self.broker.losses.pop() {
            self.end_loss(message, fate);
        }
    }

    #[inline(never)]
    fn end_loss(&mut self, message: MessageId, fate: Fate) {
        // A subscription that is not durable goes with the broker.
        let fate = if self.is_down && fate == Fate::Dropped { Fate::LostInRestart } else { fate };
        let messages = &self.broker.messages;
        self.waits.thrown_out(&messages[message], messages.match_set(message), self.time.now);
        self.conclude(message, fate);
        let destination = self.release(message);
        self.broker.resume_paging(destination);
    }

    /// `message` is the next that `connection` has to enter.
    pub fn await_room(&mut self, connection: ConnectionId, message: MessageId) {
        let AwaitingRoom { connections, turns, .. } = &mut self.awaiting_room;
        let need = (self.broker.destination_of(message), self.broker.needs_store(message));
        connections.entry(need).or_default().push_back((*turns, connection));
        *turns += 1;
    }

    pub fn stop_awaiting_room(&mut self, connection: ConnectionId) {
        self.awaiting_room.connections.retain(|_, line| {
            line.retain(|&(_, other)| other != connection);
            !line.is_empty()
        });
    }

    /// Of the connections that there is room for now, takes the one that has waited longest.
    pub fn next_with_room(&mut self) -> Option<ConnectionId> {
        if self.is_down {
            return None;
        }
        let waiting = self.awaiting_room.connections.iter();
        let with_room =
            waiting.filter(|&(&(id, needs_store), _)| self.shortage(id, needs_store).is_none());
        let (&need, _) = with_room.min_by_key(|(_, line)| line.front().map(|&(turn, _)| turn))?;
        let mut line = self.awaiting_room.connections.remove(&need)?;
        let (_, connection) = line.pop_front()?;
        self.awaiting_room.connections.extend((!line.is_empty()).then_some((need, line)));
        Some(connection)
    }

    #[inline(always)]
    pub fn retry_those_awaiting_room(&mut self) {
        let AwaitingRoom { connections, scheduled, retry_is_scheduled, .. } =
            &mut self.awaiting_room;
        let queues_wait = !self.broker.awaiting_memory.is_empty() && !self.broker.memory.is_full();
        if (queues_wait || !connections.is_empty() || !scheduled.is_empty())
            && !std::mem::replace(retry_is_scheduled, true)
        {
            self.time.schedule(self.time.now, Event::RoomFreed);
        }
    }

    /// Forgets a message. Only now may a closed loop send another, so that acknowledgements that the
    /// broker has yet to read cannot pile up.
    #[inline(always)]
    pub fn discard(&mut self, message: MessageId) {
        if self.countdown(message).is_some() {
            self.count_down(message);
        }
        self.broker.messages.remove(message);
    }

    #[inline(always)]
    pub fn countdown(&self, message: MessageId) -> Option<u32> {
        self.broker.messages.extras(message)?.countdown
    }

    /// Tells a closed loop, once, that this copy is finished.
    #[inline(never)]
    pub fn count_down(&mut self, message: MessageId) {
        let Some(countdown) = self.broker.messages.extras_mut(message).countdown.take() else {
            return;
        };
        self.countdowns[countdown] -= 1;
        if self.countdowns[countdown] == 0 {
            self.countdowns.remove(countdown);
            let message = &self.broker.messages[message];
            // The producer heard of it when the acknowledgement set out.
            let is_acknowledged = message.stage == Stage::Concluded;
            let finished = if is_acknowledged { self.actual_send_time() } else { self.time.now };
            self.close_loop(message.producer(), finished);
        }
    }

    /// One of a producer's messages has `finished`, so a closed loop may send another.
    pub fn close_loop(&mut self, producer: ProducerId, finished: SimTime) {
        let pace = &mut self.paces[producer];
        if pace.give_turn(finished, &self.time, &mut self.guard) {
            pace.set_timer(finished + self.settings.network_delay, &mut self.time);
        }
    }
}
