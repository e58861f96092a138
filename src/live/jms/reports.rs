//! What the JVM's reports mean for a run: entries in its log, and events for its producers.

use std::collections::VecDeque;
use std::time::Instant;

use super::client::Client;
use super::protocol::{Command, JvmTime, Report};
use super::workers::{Beginning, Order};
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
            Report::Closed { instance } => self.closing[instance] -= 1,
            Report::Crashed { instance, at } => {
                let at = time(at);
                self.workers.cut_off(run, instance, at)?;
            }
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
            Report::Began { worker, subscription, id, deliveries, from, at } => {
                let (from, at) = (time(from), time(at));
                let destination = run.subscriptions[subscription].destination;
                match run.transfer_from(destination, &id) {
                    Some(transfer) => {
                        let beginning =
                            Beginning { worker, subscription, transfer, deliveries, from, at };
                        self.workers.begin(run, &beginning)?
                    }
                    None => self.workers.pass_over(worker),
                }
                if consumer::is_instant(run, run.subscriptions[subscription].instance) {
                    self.workers.orders.clear();
                }
            }
            Report::Worked { worker, at } => {
                let at = time(at);
                self.workers.begin_sends(run, worker, at)?;
            }
            Report::Forwarded { worker, at, result } => {
                let at = time(at);
                self.workers.end_send(run, worker, at, result);
            }
            Report::Ended { worker, at, late } => {
                let at = time(at);
                run.clock.lateness.record(span(late));
                self.workers.end(run, worker, at)?;
            }
            Report::Settled { worker, at } => {
                let at = time(at);
                self.workers.settle(run, worker, at);
            }
            Report::Unsettled { worker, at, is_full } => {
                let at = time(at);
                self.workers.fail_to_settle(run, worker, at, is_full);
            }
            _ => {}
        }
        self.send_orders(run);
        Ok(None)
    }

    fn send_orders(&mut self, run: &Run) {
        for order in std::mem::take(&mut self.workers.orders) {
            let command = match order {
                Order::Command(command) => command,
                Order::Reply { transfer, instance } => {
                    message::send(run, self.vendor, transfer).on(self.instances[instance])
                }
                Order::Forward { transfer, instance, worker } => {
                    let producer = run.log.messages[run.log.transfers[transfer].message].producer;
                    let outlet = self.outlets.get(&(instance, producer));
                    let forward = Command::new("forward")
                        .with("worker", worker)
                        .with_some("connection", outlet.map(|outlet| outlet.0));
                    message::describe(forward, run, self.vendor, transfer)
                }
            };
            self.jvm.send(command);
        }
    }
}
