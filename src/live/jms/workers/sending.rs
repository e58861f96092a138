//! The sends that a listener makes between the end of its work and its return, one at a time.

use std::ops::Range;

use super::{Order, Step, Workers};
use crate::Result;
use crate::engine::SimTime;
use crate::live::jms::protocol::{Command, SendResult};
use crate::live::run::{Run, Sends};
use crate::model::client::Outcome;

pub(super) struct Sending {
    sends: Sends,
    /// What is left of the present message's transfers. The first is under way.
    transfers: Range<usize>,
}

impl Sending {
    pub fn outcome(&self) -> Outcome {
        self.sends.outcome
    }

    /// Gives up the rest of the present message.
    pub fn withdraw(&self, run: &mut Run) {
        for transfer in self.transfers.clone() {
            run.log.withdraw(transfer);
        }
    }

    /// The next transfer that takes a send of its own.
    fn next_transfer(&mut self, run: &mut Run, may_begin: bool) -> Option<usize> {
        loop {
            if self.transfers.is_empty() {
                if !may_begin {
                    return None;
                }
                self.transfers = run.add_next_send(&mut self.sends)?;
            } else if run.sent_with(self.transfers.start).next() == Some(self.transfers.start) {
                return Some(self.transfers.start);
            } else {
                self.transfers.start += 1;
            }
        }
    }
}

impl Workers {
    /// A listener that sends has done its work.
    pub fn begin_sends(&mut self, run: &mut Run, id: u64, at: SimTime) -> Result<()> {
        let Some(worker) = self.by_id.get_mut(&id) else { return Ok(()) };
        let Some(service) = &mut worker.service else { return Ok(()) };
        let Step::Working { outcome, slot } = service.step else { return Ok(()) };
        let sends = run.sends_after(worker.instance, service.entry, outcome, at);
        run.log.entries[service.entry].was_caught = sends.is_caught;
        service.step = Step::Sending(Sending { sends, transfers: 0..0 });
        self.continue_sends(run, id, at);
        self.release_slot(run, slot, at)
    }

    /// A send has returned or thrown. One that throws fails the service.
    pub fn end_send(&mut self, run: &mut Run, id: u64, at: SimTime, result: SendResult) {
        let Some(worker) = self.by_id.get_mut(&id) else { return };
        let Some(service) = &mut worker.service else { return };
        let Step::Sending(sending) = &mut service.step else { return };
        let Some(transfer) = sending.transfers.next() else { return };
        let producer = run.log.messages[run.log.transfers[transfer].message].producer;
        for copy in Vec::from_iter(run.sent_with(transfer)) {
            match result {
                SendResult::Sent if run.plan.is_in_transaction(producer) => {
                    worker.uncommitted.push(copy)
                }
                SendResult::Sent => {
                    run.log.accept(copy, at);
                    run.note_seen(&sending.sends, producer);
                }
                SendResult::Refused => run.log.refuse(copy),
                SendResult::Lost => run.log.withdraw(copy),
            }
        }
        if result == SendResult::Sent {
            return self.continue_sends(run, id, at);
        }
        sending.withdraw(run);
        sending.sends.outcome = Outcome::Failed;
        self.orders.push(return_with(id, Outcome::Failed));
    }

    /// Orders the listener's next send, or its return.
    fn continue_sends(&mut self, run: &mut Run, id: u64, at: SimTime) {
        let worker = self.by_id.get_mut(&id).expect("it is sending");
        let Some(Step::Sending(sending)) = worker.service.as_mut().map(|service| &mut service.step)
        else {
            return;
        };
        let may_begin = !self.is_stopped && at <= run.plan.end();
        self.orders.push(match sending.next_transfer(run, may_begin) {
            Some(transfer) => Order::Forward { transfer, instance: worker.instance, worker: id },
            None => return_with(id, sending.outcome()),
        });
    }
}

fn return_with(worker: u64, outcome: Outcome) -> Order {
    let command = Command::new("return").with("worker", worker);
    Order::Command(command.with("fails", outcome == Outcome::Failed))
}
