//! Producers: when each message is sent, and where to.
//!
//! A connection holds one message at a time, and the next is made only when a connection is free. So
//! a blocked producer costs no memory, and catches up as fast as the broker lets it.

mod forwarding;

use std::rc::Rc;

use self::forwarding::ConnectionPool;
use super::classifier::Classifier;
use super::end_to_end::first_of_chain;
use super::late_routing::LateRouting;
use super::packing::{Outgoing, read_extras};
use super::requesters::Requesters;
use super::server::Server;
use super::shared::Shared;
use super::timeline::{FollowUp, Timeline};
use crate::Result;
use crate::engine::{Seed, SimTime, Span};
use crate::model::broker::Extras;
use crate::model::broker::ids::{ConnectionId, DestinationId, MessageId, ProducerId};
use crate::scenario::{self, Routing, Source};
use crate::traffic::topology::Topology;
use crate::traffic::workload::Stream;

/// At the end, a message sent this recently is on its way, and not held back by anything.
const ON_ITS_WAY: Span = Span::from_millis(10);

pub(super) struct Producers<'a> {
    all: Vec<Producer<'a>>,
    /// `None` where every message goes to the one destination, and `routes` never changes.
    router: Option<&'a Topology>,
    /// The destinations of the message that is being sent.
    routes: Vec<u32>,
    /// The groups that want it, where they had to be looked up.
    groups: Vec<u32>,
    classifier: Classifier,
    /// `None` where the destinations of a message do not depend on who is connected.
    late_routing: Option<LateRouting>,
    pub requesters: Requesters,
}

struct Producer<'a> {
    settings: &'a scenario::Producer,
    /// Whether its messages carry more than every message does.
    has_extras: bool,
    /// Whether a message that is not persistent has no extras, and waits for nothing.
    is_plain: bool,
    stream: Stream<'a>,
    /// When the message that the stream holds was meant to be sent, until a connection takes it.
    next: Option<SimTime>,
    pool: ConnectionPool,
}

impl Producer<'_> {
    /// For a stream with no next message: whether it would have none in a longer run either.
    #[cold]
    fn has_sent_its_last(&self, time: &Timeline) -> bool {
        let stop = self.settings.stop;
        self.stream.is_used_up()
            || match &self.settings.source {
                Source::ClosedLoop { .. } | Source::After(_) => stop <= time.now,
                Source::Trace(_) => stop <= time.end,
                Source::Schedule(schedule) => {
                    let silent =
                        schedule.steps().iter().rev().take_while(|step| step.per_second == 0.0);
                    silent.map(|step| step.at).fold(stop, SimTime::min) <= time.end
                }
            }
    }

    #[inline(always)]
    fn outgoing(&self, producer: ProducerId, sent: SimTime) -> Outgoing<'_> {
        Outgoing { producer, made: self.stream.message(), sent, ttl: self.settings.ttl }
    }
}

impl<'a> Producers<'a> {
    pub fn new(
        seed: Seed,
        classifier: Classifier,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) -> Result<Self> {
        let plan = cx.plan;
        let mut all = Vec::new();
        for (index, settings) in plan.design.producers.iter().enumerate() {
            server.connect_producer(settings, &cx.settings);
            let has_extras = plan.reads_properties(settings)
                || cx.paces[index].turns.is_some()
                || settings.reply.is_some()
                || plan.tracks_chains;
            if settings.after().is_some() {
                cx.recorder.repeated(index, 0);
            }
            let stream = plan.workload.stream(index, seed)?;
            let is_held = settings.batch.is_some() || !settings.delay.is_zero();
            let is_plain = !(has_extras || is_held || cx.settings.sends_wait);
            all.push(Producer {
                settings,
                has_extras,
                is_plain,
                stream,
                next: None,
                pool: ConnectionPool::default(),
            });
        }
        let router = Some(&plan.topology).filter(|topology| topology.routes());
        Ok(Self {
            all,
            router,
            routes: vec![0],
            groups: Vec::new(),
            classifier,
            late_routing: LateRouting::new(plan),
            requesters: Requesters::new(server, cx),
        })
    }

    pub fn ids(&self) -> impl Iterator<Item = ProducerId> + use<> {
        (0..self.all.len()).map(ProducerId::from)
    }

    /// These messages were there before the run, so no cost or limit applies to them.
    pub fn load_backlog(&mut self, id: ProducerId, server: &mut Server, cx: &mut Shared<'a>) {
        let Some(&connection) = server.idle_connections[id].first() else { return };
        for _ in 0..self.all[id].settings.backlog {
            match self.all[id].stream.advance() {
                Ok(Some(sent)) if !cx.guard.has_failed() => {
                    self.route(id, sent, cx);
                    self.pack(connection, sent, true, server, cx);
                }
                Ok(_) => break,
                Err(error) => return cx.guard.fail(error),
            }
            while let Some(message) = server.producer_links[connection].copies.pop() {
                server.enqueue(cx.broker.destination_of(message), message, cx);
            }
        }
    }

    /// When the producer's next message is meant to be sent.
    #[inline(always)]
    fn peek(&mut self, id: ProducerId, cx: &mut Shared<'a>) -> Option<SimTime> {
        let producer = &mut self.all[id];
        if producer.next.is_none() {
            let next = match &mut cx.paces[id].turns {
                None => producer.stream.advance(),
                Some(turns) => producer.stream.advance_at(turns.pop_front()?),
            };
            match next {
                Ok(next) => producer.next = next,
                Err(error) => cx.guard.fail(error),
            }
        }
        producer.next
    }

    /// Sends the messages that are due.
    #[inline(always)]
    pub fn send_due(&mut self, id: ProducerId, server: &mut Server, cx: &mut Shared<'a>) {
        let is_early = |sent| sent + cx.settings.network_delay > cx.time.now;
        if !(cx.paces[id].timer_is_set && self.all[id].next.is_some_and(is_early)) {
            self.send_all_due(id, server, cx);
        }
    }

    #[inline(never)]
    fn send_all_due(&mut self, id: ProducerId, server: &mut Server, cx: &mut Shared<'a>) {
        while !cx.time.defer(FollowUp::SendDue(id)) && self.send_next(id, cx.time.now, server, cx) {
        }
    }

    /// Sends a message that is due, or up to `limit` is the very next thing to happen. Returns whether it did.
    #[inline(always)]
    pub fn send_next(
        &mut self,
        id: ProducerId,
        limit: SimTime,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) -> bool {
        let Some(sent) = self.peek(id, cx) else {
            if self.all[id].settings.after().is_some() {
                self.collect_sends(id, server, cx);
            } else if self.all[id].settings.batch.is_some()
                && self.all[id].has_sent_its_last(&cx.time)
            {
                server.commit_open_transactions(id, cx);
            }
            return false;
        };
        let arrives = sent + cx.settings.network_delay;
        if arrives > cx.time.now && (arrives > limit || !cx.time.skip_to(arrives)) {
            cx.paces[id].set_timer(arrives, &mut cx.time);
            return false;
        }
        let can_send =
            !server.idle_connections[id].is_empty() && !cx.guard.has_failed() && !cx.is_down;
        if can_send {
            self.send(id, sent, server, cx);
        }
        can_send
    }

    /// Sends the message that [`Self::peek`] showed. A connection must be free.
    #[inline(always)]
    fn send(&mut self, id: ProducerId, sent: SimTime, server: &mut Server, cx: &mut Shared<'a>) {
        let rules = self.route(id, sent, cx);
        let producer = &mut self.all[id];
        producer.next = None;
        let is_plain =
            producer.is_plain && !producer.stream.message().persistent && self.routes.len() == 1;
        // A message that takes no time to receive, and waits for nothing, occupies no connection.
        if is_plain
            && server.zero_cost.receivers
            && let destination = DestinationId(self.routes[0])
            && cx.shortage(destination, false).is_none()
        {
            cx.processor.evaluations += u64::from(rules);
            let message =
                producer.outgoing(id, sent).copy_for(destination, &mut self.classifier, cx);
            server.enqueue(destination, message, cx);
        } else {
            let connection = server.idle_connections[id].pop().expect("a connection is free");
            self.pack(connection, sent, false, server, cx);
            server.producer_links[connection].arrive(rules, is_plain && rules == 0);
            server.read(connection, cx);
        }
    }

    /// Counts the stream's message, and leaves its destinations in `self.routes`. Returns the rules
    /// that the broker evaluates to find them.
    #[inline(always)]
    fn route(&mut self, id: ProducerId, sent: SimTime, cx: &mut Shared<'a>) -> u32 {
        cx.count_against_limits();
        cx.processor.received += 1;
        cx.recorder.produced(id.index());
        cx.recorder.left_producer(sent);
        let Some(router) = self.router else { return 0 };
        let row = &self.all[id].stream.message().values;
        let routed = router.route(row, &mut self.routes);
        if routed.may_pass_by {
            let groups = cx.plan.interest().split(row, &self.routes, &mut self.groups);
            let sent = cx.recorder.service.sent(sent, id.index(), row);
            cx.recorder.service.routed(sent, groups);
        }
        if let Some(late_routing) = &mut self.late_routing {
            let sent = cx.recorder.service.sent(sent, id.index(), row);
            late_routing.narrow(&mut self.routes, (row, sent), &mut self.classifier, cx);
        } else if self.routes.is_empty() {
            cx.record_unrouted();
        }
        if router.routing() == Routing::Broker { routed.rules } else { 0 }
    }

    /// Puts a copy of the routed message on `connection` for each of its destinations.
    #[inline(always)]
    fn pack(
        &mut self,
        connection: ConnectionId,
        sent: SimTime,
        is_backlog: bool,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let id = server.producer_links[connection].producer;
        let producer = &self.all[id];
        if producer.settings.batch.is_some() {
            cx.waits.batched(id, sent);
        }
        let request = producer.settings.reply.map(|reply| {
            self.requesters.open_request(id, reply.timeout, sent, is_backlog, server, cx)
        });
        let is_looped = cx.paces[id].turns.is_some() && request.is_none() && !is_backlog;
        if self.routes.is_empty() {
            if is_looped {
                cx.close_loop(id, cx.time.now);
            }
            return;
        }
        let countdown = is_looped.then(|| cx.countdowns.insert(self.routes.len() as u32));
        let outgoing = producer.outgoing(id, sent);
        for &route in self.routes.iter().rev() {
            let message = outgoing.copy_for(DestinationId(route), &mut self.classifier, cx);
            server.producer_links[connection].copies.push(message);
        }
        if producer.has_extras {
            let extras =
                Extras { request, countdown, ..read_extras(cx.plan, &outgoing.made.values) };
            add_extras(outgoing, extras, &server.producer_links[connection].copies, cx);
        }
    }

    /// At the end: counts as received the messages that are on their way.
    #[cold]
    pub fn land_recent(&mut self, id: ProducerId, server: &mut Server, cx: &mut Shared<'a>) {
        while !cx.guard.has_failed()
            && let Some(sent) = self.peek(id, cx)
            && cx.time.now - sent <= cx.settings.network_delay + ON_ITS_WAY
            && !server.idle_connections[id].is_empty()
            && !cx.is_down
        {
            self.send(id, sent, server, cx);
        }
    }

    /// At the end: the messages that were due, and never got a connection.
    pub fn record_unsent(&mut self, id: ProducerId, cx: &mut Shared<'a>) {
        while !cx.guard.has_failed()
            && let Some(sent) = self.peek(id, cx)
        {
            self.all[id].next = None;
            cx.recorder.produced(id.index());
            let values = &self.all[id].stream.message().values;
            if let Some(router) = self.router {
                router.route(values, &mut self.routes);
                if router.takes_turns() {
                    self.routes.truncate(1);
                }
            }
            for &route in &self.routes {
                let match_sets = &mut cx.broker.messages.match_sets;
                let wanted =
                    self.classifier.classify(cx.plan, DestinationId(route), values, match_sets);
                cx.waits.unentered(id, sent, &match_sets[wanted], cx.time.now);
            }
            cx.record_chain_unsent(id, self.all[id].stream.message(), sent);
            let (groups, _) = cx.plan.interest().split(values, &self.routes, &mut self.groups);
            let sent = cx.recorder.service.sent(sent, id.index(), values);
            cx.recorder.unsent(sent, groups.iter().map(|&group| group as usize));
        }
    }
}

/// Gives each of the `copies` of a message its `extras`, and the lineage with which a chain begins.
fn add_extras(
    outgoing: Outgoing<'_>,
    mut extras: Extras,
    copies: &[MessageId],
    cx: &mut Shared<'_>,
) {
    let Outgoing { producer, made, sent, .. } = outgoing;
    if cx.plan.tracks_chains && cx.plan.design.producers[producer].after().is_none() {
        let sent = cx.recorder.service.sent(sent, producer.index(), &made.values);
        extras.lineage = Some(Rc::new(first_of_chain(cx.plan, made, sent)));
    }
    for &copy in copies {
        if let (Some(group), Some(slot)) = (extras.group, cx.plan.group_slot) {
            cx.evidence.message_groups.count(group, &made.values[slot.0]);
        }
        *cx.broker.messages.extras_mut(copy) = extras.clone();
    }
}
