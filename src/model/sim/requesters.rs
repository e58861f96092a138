//! Request and reply: where each request waits for its answer, and what happens to a late one.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::evidence::{Incident, StarvedReplies};
use super::server::{Server, take_back};
use super::shared::Shared;
use super::timeline::{Event, FollowUp, Packet, Reply};
use crate::Error;
use crate::engine::{SimTime, Span};
use crate::metrics::Cohort;
use crate::metrics::{Fate, Sent};
use crate::model::broker::ids::{DestinationId, MatchSetId, ProducerId, SessionId, SubscriptionId};
use crate::model::broker::{Delivery, MatchSet, Message, Options, Stage};
use crate::scenario::{Kind, Replies};

const DEFAULT_PRIORITY: u8 = 4;

/// The sessions that wait for replies. They take each as it comes.
#[derive(Default)]
pub(super) struct Requesters {
    /// For each producer.
    requests: Vec<Requests>,
    /// The shared reply queue's match set for replies that nobody waits for.
    unwanted: Option<MatchSetId>,
    by_session: FxHashMap<SessionId, ReplyTo>,
    /// Temporary queues that have been deleted, and will stand for the next ones made.
    deleted: Vec<ReplyTo>,
}

/// One producer's requests, numbered from 0. All have one timeout, so they fall due in order.
#[derive(Default)]
struct Requests {
    sessions: Vec<SessionId>,
    /// The number of the first in `pending`, where `None` is one that has ended.
    first: u64,
    pending: VecDeque<Option<Request>>,
    timer_is_set: bool,
}

#[derive(Clone, Copy)]
struct Request {
    sent: SimTime,
    deadline: SimTime,
    reply_to: ReplyTo,
    /// One of a starting backlog took no turn of a closed loop, and gives none back.
    is_backlog: bool,
}

/// The subscription through which a reply comes.
#[derive(Clone, Copy)]
struct ReplyTo {
    destination: DestinationId,
    subscription: SubscriptionId,
    match_set: MatchSetId,
}

impl Requests {
    fn get(&mut self, number: u64) -> Option<&mut Option<Request>> {
        self.pending.get_mut(number.checked_sub(self.first)? as usize)
    }

    fn session(&self, number: u64) -> SessionId {
        self.sessions[(number % self.sessions.len() as u64) as usize]
    }

    fn forget_ended(&mut self) {
        while self.pending.pop_front_if(|request| request.is_none()).is_some() {
            self.first += 1;
        }
    }

    fn set_timer(&mut self, id: ProducerId, at: SimTime, cx: &mut Shared<'_>) {
        if !std::mem::replace(&mut self.timer_is_set, true) {
            cx.time.schedule(at.max(cx.time.now), Event::RequestsDue(id));
        }
    }
}

impl Requesters {
    pub fn new(server: &mut Server, cx: &mut Shared<'_>) -> Self {
        let design = cx.plan.design;
        let mut this = Self::default();
        for producer in &design.producers {
            let count = producer.reply.map_or(0, |reply| reply.clients);
            let sessions: Vec<_> = (0..count).map(|_| server.connect_session()).collect();
            for &session in &sessions {
                match design.replies {
                    Replies::Selector if this.unwanted.is_none() => {
                        let queue =
                            server.add_destination(Kind::Queue, &design.broker.destination, cx);
                        this.unwanted =
                            Some(cx.broker.messages.match_sets.insert(MatchSet::new(queue, [])));
                    }
                    Replies::PerClient => {
                        this.by_session.insert(session, add_private_queue(session, server, cx));
                    }
                    Replies::Selector | Replies::Temporary => {}
                }
            }
            this.requests.push(Requests { sessions, ..Requests::default() });
        }
        this
    }

    /// Returns the request's number.
    pub fn open_request(
        &mut self,
        id: ProducerId,
        timeout: Span,
        sent: SimTime,
        is_backlog: bool,
        server: &mut Server,
        cx: &mut Shared<'_>,
    ) -> u64 {
        let requests = &mut self.requests[id];
        let number = requests.first + requests.pending.len() as u64;
        let session = requests.session(number);
        let reply_to = if let Some(unwanted) = self.unwanted {
            let shared_queue = cx.broker.messages.match_sets[unwanted].destination;
            subscribe(shared_queue, session, true, server, cx)
        } else if let Some(&own) = self.by_session.get(&session) {
            own
        } else if let Some(deleted) = self.deleted.pop() {
            let subscriptions =
                cx.broker.destinations[deleted.destination].channel.subscriptions_mut();
            subscriptions.reassign(deleted.subscription, session);
            deleted
        } else {
            add_private_queue(session, server, cx)
        };
        let deadline = cx.actual_send_time() + timeout;
        requests.pending.push_back(Some(Request { sent, deadline, reply_to, is_backlog }));
        requests.set_timer(id, deadline, cx);
        number
    }

    pub fn enqueue_reply(&mut self, reply: Reply, server: &mut Server, cx: &mut Shared<'_>) {
        let Reply { producer, request, bytes } = reply;
        let requests = &mut self.requests[producer];
        let own_queue = self.by_session.get(&requests.session(request)).map(|own| own.match_set);
        let waiting = requests.get(request).and_then(|it| Some(it.as_ref()?.reply_to.match_set));
        let Some(match_set) = waiting.or(own_queue).or(self.unwanted) else {
            return drop_reply_to_deleted_queue(cx);
        };
        let ttl = cx.plan.design.producers[producer].reply.and_then(|reply| reply.ttl);
        let sent = cx.actual_send_time();
        let message = cx.broker.messages.insert(Message {
            sent,
            expires: ttl.map_or(SimTime::NEVER, |ttl| sent + ttl),
            number: request as u32,
            bytes,
            match_set,
            extras: None,
            cohort: Cohort::PLAIN,
            producer: producer.0 as u16,
            priority: DEFAULT_PRIORITY,
            persistent: false,
            is_reply: true,
            in_memory: false,
            is_paged: false,
            stage: Stage::Unsent,
        });
        cx.broker.messages.extras_mut(message).request = Some(request);
        let destination = cx.broker.destination_of(message);
        if waiting.is_some() {
            note_if_blocked(destination, self.requests[producer].pending.len(), cx);
        }
        server.enqueue(destination, message, cx);
    }

    #[inline(never)]
    pub fn deliver(
        &mut self,
        session: SessionId,
        delivery: Delivery,
        server: &mut Server,
        cx: &mut Shared<'_>,
    ) {
        let messages = &cx.broker.messages;
        if messages.match_set(delivery.message).filters.is_empty() {
            return take_back(session, &[delivery], cx);
        }
        let message = &messages[delivery.message];
        let id = message.producer();
        let is_live = !message.has_expired(cx.time.now);
        let number = messages.extras(delivery.message).and_then(|extras| extras.request);
        let request =
            number.filter(|_| is_live).and_then(|number| self.requests[id].get(number)?.take());
        let fate = match request {
            Some(_) => Fate::Consumed,
            None if is_live => Fate::Dropped,
            None => Fate::Expired,
        };
        cx.conclude(delivery.message, fate);
        if let Some(request) = request {
            cx.recorder.replied(cx.time.now, request.sent, id.index());
            self.close_request(id, request, server, cx);
        }
        server.send_to_broker(session, Packet::Ack(delivery), cx);
    }

    pub fn time_out(&mut self, id: ProducerId, server: &mut Server, cx: &mut Shared<'_>) {
        self.requests[id].timer_is_set = false;
        while !cx.time.defer(FollowUp::TimeOutRequests(id))
            && let Some(oldest) = self.requests[id].pending.front_mut()
        {
            if let Some(request) = oldest.filter(|request| request.deadline > cx.time.now) {
                return self.requests[id].set_timer(id, request.deadline, cx);
            }
            match oldest.take() {
                Some(request) => {
                    cx.recorder.timed_out(Sent::plain(request.sent, id.index()));
                    cx.note(Incident::TimedOut);
                    self.close_request(id, request, server, cx);
                }
                None => self.requests[id].forget_ended(),
            }
        }
    }

    fn close_request(
        &mut self,
        id: ProducerId,
        request: Request,
        server: &mut Server,
        cx: &mut Shared<'_>,
    ) {
        let Request { reply_to, is_backlog, .. } = request;
        self.requests[id].forget_ended();
        match cx.plan.design.replies {
            Replies::PerClient => {}
            Replies::Temporary => self.deleted.push(reply_to),
            Replies::Selector => {
                // Whatever replies it still has on the queue become zombies.
                let messages = &mut cx.broker.messages;
                messages.match_sets[reply_to.match_set].filters.clear();
                messages.match_sets.release(reply_to.match_set);
                cx.broker.retire(reply_to.destination, reply_to.subscription, cx.time.now);
                server.wake_worker(reply_to.destination, cx);
            }
        }
        if !is_backlog {
            cx.close_loop(id, cx.time.now);
        }
    }
}

/// A requester is always ready, so a window that is full has to be full of late replies.
fn note_if_blocked(id: DestinationId, pending: usize, cx: &mut Shared<'_>) {
    let broker = &cx.broker;
    let now = cx.time.now;
    let queue = broker.destinations[id].queue();
    if queue
        .is_some_and(|it| it.window_len() > 0 && it.is_blocked(&broker.messages, &broker.memory))
    {
        let first = || StarvedReplies { since: now, until: now, starvation: Default::default() };
        let starved = cx.evidence.starved_replies.get_or_insert_with(first);
        starved.until = now;
        starved.starvation.note(pending as u64, id, None, broker);
    }
}

fn drop_reply_to_deleted_queue(cx: &mut Shared<'_>) {
    let temporary = cx.plan.topology.destinations.len();
    let now = cx.time.now;
    cx.recorder.enqueued(now, temporary, true);
    cx.recorder.concluded(now, temporary, &[], Fate::Dropped);
    cx.recorder.dequeued(now, temporary);
    cx.note(Incident::Dropped);
}

fn add_private_queue(session: SessionId, server: &mut Server, cx: &mut Shared<'_>) -> ReplyTo {
    let limit = cx.plan.limits.destinations;
    if cx.broker.destinations.len() as u64 >= limit {
        let cause = format!("reply queues take the design past the limit of {limit} destinations");
        let help = "lower `reply.clients` or `reply.timeout`, or raise `limits.destinations`";
        cx.guard.fail(Error::bad_input(cause).help(help));
    }
    let queue = server.add_destination(Kind::Queue, &cx.plan.design.broker.destination, cx);
    subscribe(queue, session, false, server, cx)
}

fn subscribe(
    destination: DestinationId,
    session: SessionId,
    by_correlation_id: bool,
    server: &mut Server,
    cx: &mut Shared<'_>,
) -> ReplyTo {
    let subscriptions = cx.broker.destinations[destination].channel.subscriptions_mut();
    let subscription = subscriptions.add_temporary(Options {
        session,
        prefetch: cx.settings.queue_prefetch.unwrap_or(u32::MAX).max(1),
        window_bytes: i64::MAX,
        wire_extra: 0,
        exclusive: false,
        priority: 0,
        selective: by_correlation_id && !cx.broker.model.has_index_on("JMSCorrelationID"),
    });
    let filter = subscriptions.filter(subscription);
    let match_set = cx.broker.messages.match_sets.insert(MatchSet::new(destination, [filter]));
    cx.broker.subscribe(destination, subscription, cx.time.now);
    server.wake_worker(destination, cx);
    ReplyTo { destination, subscription, match_set }
}
