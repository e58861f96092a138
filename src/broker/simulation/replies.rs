//! Request and reply: where each request waits for its answer, and what happens to a late one.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::destinations::Channel;
use super::network::Incoming;
use super::{Event, Simulation};
use crate::broker::audience::Audience;
use crate::broker::evidence::Incident;
use crate::broker::ids::{AudienceId, ClientId, DestinationId, ProducerId, SeatId};
use crate::broker::message::{Message, Stage};
use crate::broker::moves::Delivery;
use crate::broker::roster::Terms;
use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::scenario::{Kind, Matching, Replies, Reply};

const DEFAULT_PRIORITY: u8 = 4;

/// One producer's requests, numbered from 0. All have one timeout, so they fall due in order.
#[derive(Default)]
pub(super) struct Requests {
    clients: Vec<ClientId>,
    /// The number of the first in `pending`, where `None` is one that has ended.
    first: u64,
    pending: VecDeque<Option<Request>>,
    timer_is_set: bool,
}

#[derive(Clone, Copy)]
struct Request {
    sent: SimTime,
    deadline: SimTime,
    mailbox: Mailbox,
    /// One of a starting backlog took no turn of a closed loop, and gives none back.
    is_backlog: bool,
}

/// The subscription through which a reply comes.
#[derive(Clone, Copy)]
struct Mailbox {
    destination: DestinationId,
    seat: SeatId,
    audience: AudienceId,
}

#[derive(Default)]
pub(super) struct Mailboxes {
    /// The shared reply queue's audience for replies that nobody waits for.
    orphans: Option<AudienceId>,
    by_client: FxHashMap<ClientId, Mailbox>,
    /// Temporary queues that have been deleted, and will stand for the next ones made.
    deleted: Vec<Mailbox>,
}

impl Requests {
    fn get(&mut self, number: u64) -> Option<&mut Option<Request>> {
        self.pending.get_mut(number.checked_sub(self.first)? as usize)
    }

    fn client(&self, number: u64) -> ClientId {
        self.clients[(number % self.clients.len() as u64) as usize]
    }
}

impl Simulation<'_> {
    pub(super) fn add_requesters(&mut self) {
        for (index, producer) in self.plan.design.producers.iter().enumerate() {
            for _ in 0..producer.reply.map_or(0, |reply| reply.clients) {
                let client = self.add_client(None);
                self.producers[index].requests.clients.push(client);
                match self.plan.design.replies {
                    Replies::Selector if self.mailboxes.orphans.is_none() => {
                        let queue = self.add_reply_queue();
                        self.mailboxes.orphans =
                            Some(self.messages.audiences.insert(Audience::new(queue, [])));
                    }
                    Replies::PerClient => {
                        let mailbox = self.add_private_queue(client);
                        self.mailboxes.by_client.insert(client, mailbox);
                    }
                    Replies::Selector | Replies::Temporary => {}
                }
            }
        }
    }

    /// Opening and closing what one request needs to get its reply.
    pub(super) fn cost_of_mailbox(&self) -> Span {
        match self.plan.design.replies {
            Replies::Selector => self.broker.cost.consumer,
            Replies::PerClient => Span::ZERO,
            Replies::Temporary => self.broker.cost.consumer + self.broker.cost.destination,
        }
    }

    /// Returns the request's number.
    pub(super) fn open_request(
        &mut self,
        id: ProducerId,
        reply: Reply,
        sent: SimTime,
        is_backlog: bool,
    ) -> u64 {
        let requests = &self.producers[id].requests;
        let number = requests.first + requests.pending.len() as u64;
        let client = requests.client(number);
        let mailbox = match (self.mailboxes.orphans, self.plan.design.replies) {
            (Some(orphans), _) => {
                self.open_mailbox(self.messages.audiences[orphans].destination, client, true)
            }
            (None, Replies::PerClient) => self.mailboxes.by_client[&client],
            (None, _) => self.make_temporary_queue(client),
        };
        let deadline = self.actual_send_time() + reply.timeout;
        self.producers[id].requests.pending.push_back(Some(Request {
            sent,
            deadline,
            mailbox,
            is_backlog,
        }));
        self.set_request_timer(id, deadline);
        number
    }

    pub(super) fn enqueue_reply(&mut self, id: ProducerId, request: u64, bytes: u32) {
        let producer = &mut self.producers[id];
        let (ttl, client) = (
            producer.settings.reply.and_then(|reply| reply.ttl),
            producer.requests.client(request),
        );
        let audience = match producer.requests.get(request) {
            Some(Some(waiting)) => waiting.mailbox.audience,
            _ if self.plan.design.replies == Replies::PerClient => {
                self.mailboxes.by_client[&client].audience
            }
            _ => match self.mailboxes.orphans {
                Some(orphans) => orphans,
                None => return self.drop_reply_to_deleted_queue(),
            },
        };
        let sent = self.actual_send_time();
        let reply = self.messages.insert(Message {
            sent,
            expires: ttl.map_or(SimTime::NEVER, |ttl| sent + ttl),
            number: request as u32,
            bytes,
            audience,
            extras: None,
            producer: id.0 as u16,
            priority: DEFAULT_PRIORITY,
            persistent: false,
            is_reply: true,
            in_memory: false,
            stage: Stage::Unsent,
        });
        self.messages.extras_mut(reply).request = Some(request);
        self.enqueue(self.messages.audiences[audience].destination, reply);
    }

    pub(super) fn receive_reply(&mut self, client: ClientId, delivery: Delivery) {
        let message = self.messages[delivery.message];
        if self.messages.audience(delivery.message).filters.is_empty() {
            return self.bounce(delivery);
        }
        let (id, is_live) = (message.producer(), !message.has_expired(self.now));
        let number = self.messages.extras(delivery.message).and_then(|extras| extras.request);
        let request = number
            .filter(|_| is_live)
            .and_then(|number| self.producers[id].requests.get(number)?.take());
        let fate = match request {
            Some(_) => Fate::Consumed,
            None if is_live => Fate::Dropped,
            None => Fate::Expired,
        };
        self.conclude(delivery.message, fate);
        if let Some(request) = request {
            self.recorder.replied(self.now, request.sent, id.index());
            self.close_request(id, request);
        }
        self.send_to_broker(client, Incoming::Ack(delivery));
    }

    pub(super) fn on_requests_due(&mut self, id: ProducerId) {
        self.producers[id].requests.timer_is_set = false;
        while let Some(oldest) = self.producers[id].requests.pending.front_mut() {
            if let Some(request) = oldest.filter(|request| request.deadline > self.now) {
                return self.set_request_timer(id, request.deadline);
            }
            match oldest.take() {
                Some(request) => {
                    self.recorder.timed_out(id.index());
                    self.note(Incident::TimedOut);
                    self.close_request(id, request);
                }
                None => self.forget_ended_requests(id),
            }
        }
    }

    fn close_request(&mut self, id: ProducerId, request: Request) {
        let Request { mailbox, is_backlog, .. } = request;
        self.forget_ended_requests(id);
        match self.plan.design.replies {
            Replies::PerClient => {}
            Replies::Temporary => self.mailboxes.deleted.push(mailbox),
            Replies::Selector => {
                // Whatever replies it still has on the queue become zombies.
                self.messages.audiences[mailbox.audience].filters.clear();
                self.messages.audiences.let_go(mailbox.audience);
                if let Channel::Queue(queue) = &mut self.destinations[mailbox.destination].channel {
                    queue.retire(mailbox.seat, &self.messages);
                }
                self.wake_worker(mailbox.destination);
            }
        }
        if !is_backlog {
            self.close_loop(id, self.now);
        }
    }

    fn forget_ended_requests(&mut self, id: ProducerId) {
        let requests = &mut self.producers[id].requests;
        while requests.pending.pop_front_if(|request| request.is_none()).is_some() {
            requests.first += 1;
        }
    }

    fn set_request_timer(&mut self, id: ProducerId, at: SimTime) {
        if !std::mem::replace(&mut self.producers[id].requests.timer_is_set, true) {
            self.events.schedule(at.max(self.now), Event::RequestsDue(id));
        }
    }

    fn drop_reply_to_deleted_queue(&mut self) {
        let tally = self.plan.topology.destinations.len();
        self.recorder.enqueued(self.now, tally, true);
        self.recorder.concluded(self.now, tally, &[], Fate::Dropped);
        self.recorder.dequeued(self.now, tally);
        self.note(Incident::Dropped);
    }

    /// All temporary queues share the last tally.
    fn add_reply_queue(&mut self) -> DestinationId {
        let tally = self.destinations.len().min(self.plan.cast.destinations.len() - 1);
        self.add_destination(Kind::Queue, &self.plan.design.broker.destination, tally)
    }

    fn make_temporary_queue(&mut self, client: ClientId) -> Mailbox {
        let Some(mailbox) = self.mailboxes.deleted.pop() else {
            return self.add_private_queue(client);
        };
        self.destinations[mailbox.destination].channel.roster_mut().hand_to(mailbox.seat, client);
        mailbox
    }

    fn add_private_queue(&mut self, client: ClientId) -> Mailbox {
        let limit = self.plan.limits.destinations;
        if self.destinations.len() as u64 >= limit {
            let cause =
                format!("reply queues take the design past the limit of {limit} destinations");
            self.fail(
                crate::Error::bad_input(cause).help(
                    "lower `reply.clients` or `reply.timeout`, or raise `limits.destinations`",
                ),
            );
        }
        let queue = self.add_reply_queue();
        self.open_mailbox(queue, client, false)
    }

    fn open_mailbox(
        &mut self,
        destination: DestinationId,
        client: ClientId,
        by_selector: bool,
    ) -> Mailbox {
        let roster = self.destinations[destination].channel.roster_mut();
        let seat = roster.lend_seat(Terms {
            client,
            prefetch: self.broker.queue_prefetch.unwrap_or(u32::MAX).max(1),
            window_bytes: u64::MAX,
            exclusive: false,
            // A broker that scans has an index on the correlation ID.
            selective: by_selector && self.broker.matching != Matching::Scan,
        });
        let audience =
            self.messages.audiences.insert(Audience::new(destination, [roster.filter(seat)]));
        self.subscribe(destination, seat);
        self.wake_worker(destination);
        Mailbox { destination, seat, audience }
    }
}
