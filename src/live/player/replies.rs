//! Request and reply: where each request waits for its answer, and what happens to a late one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::subscriptions::{Tap, subscription};
use super::{Delivery, Player, Timer};
use crate::engine::SimTime;
use crate::live::ledger::{Answer, Message, Parcel};
use crate::live::stomp::{Frame, LinkId};
use crate::metrics::Fate;
use crate::scenario::{Replies, Reply};

/// What ActiveMQ calls another connection's temporary queue.
const REMOTE_TEMPORARY: &str = "/remote-temp-queue/";

#[derive(Default)]
pub(super) struct Requests {
    /// For each producer, the place in the cast of its first reply queue.
    first_queues: Vec<usize>,
    /// The subscription that each waiting request has for itself.
    subscriptions: FxHashMap<usize, u64>,
    /// The entries of the replies to each request that has a temporary queue.
    temporary: FxHashMap<usize, Vec<usize>>,
}

impl Player<'_> {
    pub(super) fn open_mailboxes(&mut self) {
        let mut queue = self.script.topology.destinations.len();
        for producer in 0..self.producers.len() {
            self.requests.first_queues.push(queue);
            if self.script.design.replies == Replies::PerClient
                && self.producers[producer].settings.reply.is_some()
            {
                for link in self.producers[producer].links.clone() {
                    self.subscribe(
                        link,
                        Tap::Replies,
                        subscription(&self.script.address(queue), None),
                    );
                    queue += 1;
                }
            }
        }
    }

    /// The client that makes a request, and the place in the cast of the queue for its reply.
    fn requester(&self, request: usize) -> (LinkId, usize) {
        let Message { producer, number, .. } = self.ledger.messages[request];
        let links = &self.producers[producer].links;
        let client = (number % links.len() as u64) as usize;
        let own = if self.script.design.replies == Replies::PerClient { client } else { 0 };
        (links[client], self.requests.first_queues[producer] + own)
    }

    /// Returns the connection to send the request on, and its frame.
    pub(super) fn open_request(
        &mut self,
        request: usize,
        reply: Reply,
        frame: Frame,
    ) -> (LinkId, Frame) {
        let (script, (link, queue)) = (self.script, self.requester(request));
        let (id, replies) = (script.names.id(request), script.design.replies);
        let address = match replies {
            Replies::Temporary => script.names.temporary_queue(request),
            Replies::Selector | Replies::PerClient => script.address(queue),
        };
        if replies != Replies::PerClient {
            let selector =
                (replies == Replies::Selector).then(|| format!("JMSCorrelationID = '{id}'"));
            let subscription = self.subscribe(link, Tap::Replies, subscription(&address, selector));
            self.requests.subscriptions.insert(request, subscription);
        }
        self.ledger.messages[request].answer = Answer::Awaited;
        self.schedule(self.now() + reply.timeout, Timer::Timeout { request });
        (link, frame.with("reply-to", address))
    }

    /// Sends the reply, if what was processed is a request.
    pub(super) fn reply_to(&mut self, delivery: &Delivery) {
        let request = self.ledger.parcel_of(delivery.entry).message;
        let Message { producer, answer, .. } = self.ledger.messages[request];
        let Some(reply) = self.producers[producer].settings.reply else { return };
        let (_, queue) = self.requester(request);
        let is_temporary = self.script.design.replies == Replies::Temporary;
        let address = match &delivery.reply_to {
            _ if !is_temporary => self.script.address(queue),
            Some(address) if address.starts_with(REMOTE_TEMPORARY) && !address.contains(',') => {
                address.clone()
            }
            _ => self.script.names.temporary_queue(request),
        };
        let frame = Frame::new("SEND").with("correlation-id", self.script.names.id(request));
        let parcel = Parcel { is_reply: true, ..self.new_parcel(request, queue, reply.ttl) };
        let parcel = self.post(delivery.link, frame, &address, parcel);
        let entry = self.ledger.enter(parcel, None, SmallVec::new());
        if is_temporary {
            self.requests.temporary.entry(request).or_default().push(entry);
            if answer != Answer::Awaited {
                self.drop_temporary_replies(request, self.now());
            }
        }
    }

    pub(super) fn receive_reply(&mut self, delivery: &Delivery) {
        let (parcel, now) = (self.ledger.parcel_of(delivery.entry), delivery.received);
        let request = parcel.message;
        let fate = match self.ledger.messages[request].answer {
            _ if parcel.expires <= now => Fate::Expired,
            Answer::Awaited => Fate::Consumed,
            _ => Fate::Dropped,
        };
        self.acknowledge(delivery);
        self.ledger.entries[delivery.entry].is_held = true;
        self.conclude(delivery.entry, now, fate);
        if fate == Fate::Consumed {
            self.close_request(request, Answer::Came(now), now);
        }
    }

    pub(super) fn on_timeout(&mut self, request: usize, at: SimTime) {
        if self.ledger.messages[request].answer == Answer::Awaited {
            self.close_request(request, Answer::TimedOut, at);
        }
    }

    fn close_request(&mut self, request: usize, answer: Answer, at: SimTime) {
        self.ledger.messages[request].answer = answer;
        if let Some(subscription) = self.requests.subscriptions.remove(&request) {
            self.unsubscribe(subscription);
        }
        self.drop_temporary_replies(request, at);
        self.give_turn(self.ledger.messages[request].producer, at);
    }

    /// A JMS client would have deleted the queue by now.
    fn drop_temporary_replies(&mut self, request: usize, at: SimTime) {
        for id in self.requests.temporary.remove(&request).unwrap_or_default() {
            let entry = &mut self.ledger.entries[id];
            if entry.end.is_none() {
                (entry.released, entry.end) = (Some(at), Some((at, Fate::Dropped)));
            }
        }
    }

    /// The broker deletes temporary queues, and what they hold, with their connection.
    pub(super) fn abandon_temporary_queues(&mut self) {
        for entry in self.requests.temporary.drain().flat_map(|(_, entries)| entries) {
            self.ledger.entries[entry].was_drained = true;
        }
    }
}
