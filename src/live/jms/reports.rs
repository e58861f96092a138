//! What the JVM's reports mean for a run: entries in its log, and events for its producers.

use std::collections::VecDeque;
use std::time::Instant;

use super::client::Client;
use super::protocol::{JvmTime, Report};
use super::workers::{Beginning, Reply, Workers};
use super::{consumer, message};
use crate::Result;
use crate::live::client::Event;
use crate::live::log::SessionChange;
use crate::live::run::{Run, span};

impl Client<'_> {
    /// Logs what the report says, and returns what the producers must hear of it.
    pub(super) fn handle(&mut self, run: &mut Run, report: Report) -> Result<Option<Event>> {
        let time = |time: JvmTime| run.clock.at(self.jvm.instant(time));
        match report {
            Report::Sent { id, at } => {
                let at = time(at);
                let Some(transfer) = run.transfer_named(&id) else { return Ok(None) };
                let producer = run.log.messages[run.log.transfers[transfer].message].producer;
                // In a transaction, the broker accepts the message only with the commit.
                if run.plan.design.producers[producer].batch.is_none() {
                    for copy in Vec::from_iter(run.sent_with(transfer)) {
                        run.log.accept(copy, at);
                    }
                }
                return Ok(Some(Event::Sent(transfer)));
            }
            Report::Committed { connection, at } => {
                let at = time(at);
                let batch = self.transactions.get_mut(&connection).and_then(VecDeque::pop_front);
                for transfer in batch.unwrap_or_default() {
                    run.log.accept(transfer, at);
                }
            }
            Report::Refused { id, reason } => {
                if let Some(transfer) = run.transfer_named(&id) {
                    return Ok(Some(Event::Refused(transfer, self.refusal("a message", &reason))));
                }
            }
            Report::Received { id, at, .. } => {
                let at = time(at);
                if let Some(transfer) = run.transfer_named(&id)
                    && let Some(entry) = run.delivered(transfer, None, at)
                {
                    return Ok(Some(Event::Reply { entry, at }));
                }
            }
            Report::Opened => {
                self.opening -= 1;
                self.last_opened = Instant::now();
            }
            Report::Closed => self.closing -= 1,
            Report::Invokers { instance, change, at } => {
                let consumer = run.instances[instance].consumer;
                let session = SessionChange { at: time(at), consumer, starts: change > 0 };
                run.log.sessions.extend(std::iter::repeat_n(session, change.unsigned_abs()));
            }
            Report::Subscribed { subscription } => {
                run.subscriptions[subscription].gets_copies = true
            }
            Report::Unsubscribed { subscription, at } if time(at) <= run.plan.end() => {
                run.unsubscribed(subscription, time(at))
            }
            Report::Began { worker, subscription, id, from, at } => {
                let (from, at) = (time(from), time(at));
                let destination = run.subscriptions[subscription].destination;
                let answer = match run.transfer_from(destination, &id) {
                    Some(transfer) => {
                        let beginning = Beginning { worker, subscription, transfer, from, at };
                        self.workers.begin(run, &beginning)?
                    }
                    None => Workers::pass_over(worker),
                };
                let instance = &run.instances[run.subscriptions[subscription].instance];
                if !consumer::is_instant(instance.settings) {
                    self.jvm.send(answer);
                }
            }
            Report::Ended { worker, at, late } => {
                let at = time(at);
                run.clock.lateness.record(span(late));
                let replies = self.workers.end(run, worker, at);
                self.send_replies(run, replies);
            }
            Report::Settled { worker, at } => {
                let at = time(at);
                let replies = self.workers.settle(run, worker, at);
                self.send_replies(run, replies);
            }
            _ => {}
        }
        Ok(None)
    }

    fn send_replies(&mut self, run: &Run, replies: Vec<Reply>) {
        for Reply { transfer, instance } in replies {
            self.jvm.send(message::send(run, self.vendor, transfer).on(self.instances[instance]));
        }
    }
}
