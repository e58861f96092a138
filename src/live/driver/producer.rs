//! A producer sends by the clock, and stops only while the broker holds it back.

use std::collections::{BTreeSet, VecDeque};

use crate::Result;
use crate::engine::SimTime;
use crate::live::aggregation::HELD_AFTER;
use crate::live::client::{Client, ConnectionId, Inbox};
use crate::live::log::{Answer, Chain, Message, Transfer};
use crate::live::plan::is_closed_loop;
use crate::live::run::{Run, Timer};
use crate::metrics::Sent;
use crate::scenario::{self, Replies, Reply, Source};
use crate::traffic::workload::{ProducerKey, Stream};

/// How many sends one connection may have unconfirmed.
const MAX_UNCONFIRMED: usize = 1000;

pub(super) struct Producer<'a> {
    index: usize,
    settings: &'a scenario::Producer,
    /// With `reply`, one for each of its clients.
    connections: Vec<ConnectionId>,
    stream: Stream<'a>,
    /// When the message that the stream holds is meant to be sent, until it is.
    next: Option<SimTime>,
    /// For each of the scenario's `connections`, the transfers that are not yet confirmed.
    unconfirmed: Vec<BTreeSet<usize>>,
    /// For each of the scenario's `connections`, how many messages its open transaction has.
    uncommitted: Vec<u32>,
    /// For a closed loop: when each message that it may send became due.
    turns: VecDeque<SimTime>,
    timer_is_set: bool,
}

impl<'a> Producer<'a> {
    pub fn new(run: &Run<'a>, index: usize, connections: Vec<ConnectionId>) -> Result<Self> {
        let plan = run.plan;
        let settings = &plan.design.producers[index];
        let turns = match settings.source {
            Source::ClosedLoop { outstanding } => u64::from(outstanding).min(plan.messages),
            _ => 0,
        };
        Ok(Self {
            index,
            settings,
            connections,
            stream: plan.workload.stream(index, plan.seed)?,
            next: None,
            unconfirmed: vec![BTreeSet::new(); settings.connections as usize],
            uncommitted: vec![0; settings.connections as usize],
            turns: vec![settings.start; turns as usize].into(),
            timer_is_set: false,
        })
    }

    /// Subscribes each requester that has a reply queue of its own.
    pub fn open_inboxes(&self, run: &Run, client: &mut dyn Client) {
        if run.plan.design.replies == Replies::PerClient && self.settings.reply.is_some() {
            for (nth, &connection) in (0..).zip(&self.connections) {
                let queue = run.plan.reply_queue(self.index, nth);
                client.open_inbox(run, connection, Inbox::Queue(queue));
            }
        }
    }

    pub fn awaits_confirmation(&self) -> bool {
        self.unconfirmed.iter().any(|transfers| !transfers.is_empty())
    }

    pub fn confirm(&mut self, transfer: usize) {
        for transfers in &mut self.unconfirmed {
            if transfers.remove(&transfer) {
                break;
            }
        }
    }

    /// Lets a closed loop send one more message.
    pub fn give_turn(&mut self, run: &mut Run, at: SimTime) {
        if is_closed_loop(self.settings) {
            self.turns.push_back(at);
            self.set_timer(run, at);
        }
    }

    pub fn on_timer(&mut self, run: &mut Run, client: &mut dyn Client) -> Result<()> {
        self.timer_is_set = false;
        self.send_due_messages(run, client)
    }

    /// Before the clock starts, only the backlog is due.
    pub fn send_due_messages(&mut self, run: &mut Run, client: &mut dyn Client) -> Result<()> {
        while let Some(meant) = self.peek()? {
            if !run.clock.has_started() && self.stream.message().number >= self.settings.backlog {
                break;
            }
            if meant > run.now() {
                self.set_timer(run, meant);
                break;
            }
            let Some(sender) = self.free_sender(run, client) else { break };
            if self.would_pass_bounds(run) {
                run.log.exhausted.get_or_insert(meant);
                break;
            }
            let was_routed = self.send(run, client, sender, meant);
            self.uncommitted[sender] += u32::from(was_routed && self.settings.batch.is_some());
            self.commit_if_due(run, client)?;
        }
        Ok(())
    }

    /// A transaction ends when its batch is full, or after the last message that will ever be sent.
    fn commit_if_due(&mut self, run: &Run, client: &mut dyn Client) -> Result<()> {
        let Some(batch) = self.settings.batch else { return Ok(()) };
        let sent = self.stream.message().number + 1;
        let is_last = self.peek()?.is_none() && self.ends_within(run, sent);
        for (count, &connection) in self.uncommitted.iter_mut().zip(&self.connections) {
            if *count >= batch || (is_last && *count > 0) {
                *count = 0;
                client.commit(connection);
            }
        }
        Ok(())
    }

    /// Whether it is the producer that has come to its end, and not the run.
    fn ends_within(&self, Run { plan, .. }: &Run, sent: u64) -> bool {
        let scenario::Producer { source, start, stop, messages, backlog, .. } = self.settings;
        let has_sent_all = messages.is_some_and(|limit| sent >= limit.saturating_add(*backlog));
        let falls_silent = match source {
            Source::ClosedLoop { .. } | Source::After(_) => return has_sent_all,
            Source::Schedule(schedule) => schedule
                .steps()
                .last()
                .is_none_or(|step| step.per_second == 0.0 && step.at <= plan.end()),
            Source::Trace(_) => plan
                .workload
                .replay_time(self.index)
                .is_some_and(|length| *start + length < plan.end()),
        };
        has_sent_all || falls_silent || *stop <= plan.end()
    }

    /// Logs the messages that were due, but that the broker kept it from sending.
    pub fn count_unsent(&mut self, run: &mut Run) -> Result<()> {
        while let Some(meant) = self.peek()? {
            self.next = None;
            run.log.unsent.push(Sent::plain(meant, self.index));
        }
        Ok(())
    }

    fn peek(&mut self) -> Result<Option<SimTime>> {
        if self.next.is_none() {
            self.next = self.stream.advance()?;
        }
        while self.next.is_none()
            && let Some(turn) = self.turns.pop_front()
        {
            self.next = self.stream.advance_at(turn)?;
        }
        Ok(self.next)
    }

    /// A timer that is already set is never later than this one would be.
    fn set_timer(&mut self, run: &mut Run, at: SimTime) {
        if !std::mem::replace(&mut self.timer_is_set, true) {
            run.clock.schedule(at, Timer::Send { producer: self.index });
        }
    }

    fn would_pass_bounds(&self, Run { plan, log, .. }: &Run) -> bool {
        plan.has_closed_loop && log.would_pass(&plan.ceiling, self.stream.message().size)
    }

    /// The index into `unconfirmed` of the free sender that awaits the fewest confirmations.
    fn free_sender(&self, run: &Run, client: &dyn Client) -> Option<usize> {
        let senders = 0..self.unconfirmed.len();
        let free = senders.filter(|&sender| self.is_free(sender, run, client));
        free.min_by_key(|&sender| self.unconfirmed[sender].len())
    }

    /// A persistent send waits to be confirmed, as in JMS, unless it is asynchronous or in a
    /// transaction. Other sends go on until a confirmation is overdue.
    fn is_free(&self, sender: usize, run: &Run, client: &dyn Client) -> bool {
        let transfers = &self.unconfirmed[sender];
        let Some((&first, &last)) = transfers.first().zip(transfers.last()) else { return true };
        let waits = !self.settings.is_async && self.settings.batch.is_none();
        !(waits && run.log.transfers[last].persistent)
            && transfers.len() < MAX_UNCONFIRMED
            && run.now() - run.log.transfers[first].sent < HELD_AFTER + run.log.round_trip
            && !self.connections.iter().any(|&connection| client.is_congested(connection))
    }

    /// Returns whether the message had anywhere to go.
    fn send(
        &mut self,
        run: &mut Run,
        client: &mut dyn Client,
        sender: usize,
        meant: SimTime,
    ) -> bool {
        self.next = None;
        let made = self.stream.message();
        let key = ProducerKey::new(&self.settings.name).message(made.number);
        let routes = run.routes(&made.values);
        let message = run.log.messages.len();
        let first = run.log.transfers.len();
        run.log.messages.push(Message {
            producer: self.index,
            number: made.number,
            meant,
            size: made.size,
            priority: made.priority,
            persistent: made.persistent,
            values: made.values.as_slice().into(),
            chain: Chain::beginning(key, meant),
            transfers: first..first + routes.len(),
            unfinished: None,
            answer: Answer::NotAsked,
        });
        let connection = match self.settings.reply {
            Some(reply) => self.open_request(run, client, message, reply),
            None => self.connections[sender],
        };
        let entries = run.log.entries.len();
        for &route in &routes {
            let transfer = Transfer::new(message, route as usize, run.now(), self.settings.ttl)
                .delayed(self.settings.delay);
            let transfer =
                run.log.add_transfer(Transfer { persistent: made.persistent, ..transfer });
            client.send(run, connection, transfer);
            self.unconfirmed[sender].insert(transfer);
            run.add_entries(transfer);
        }
        let is_in_loop = is_closed_loop(self.settings) && made.number >= self.settings.backlog;
        if is_in_loop && self.settings.reply.is_none() {
            match run.log.entries.len() - entries {
                0 => self.give_turn(run, run.now()),
                entries => run.log.messages[message].unfinished = Some(entries as u32),
            }
        }
        !routes.is_empty()
    }

    /// Returns the connection of the client that makes the request.
    fn open_request(
        &self,
        run: &mut Run,
        client: &mut dyn Client,
        request: usize,
        reply: Reply,
    ) -> ConnectionId {
        let number = run.log.messages[request].number;
        let connection = self.connections[(number % self.connections.len() as u64) as usize];
        if run.plan.design.replies != Replies::PerClient {
            client.open_inbox(run, connection, Inbox::Request(request));
        }
        run.log.messages[request].answer = Answer::Awaited;
        run.clock.schedule(run.now() + reply.timeout, Timer::Timeout { request });
        connection
    }
}
