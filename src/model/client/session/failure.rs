//! What a session does when its listener fails, or its connection does.

use super::{Attempt, Opening, Session, State};
use crate::engine::Span;
use crate::metrics::Fate;
use crate::model::client::{Action, Host, Outcome, Wait};
use crate::scenario::Ack;

impl<M: Copy> Session<M> {
    /// The connection fails. A commit that has set out still ends, and the listener keeps its message
    /// until [`Self::abandon_service`]. The rest are abandoned.
    pub fn disconnect(&mut self, host: &mut impl Host<M>) {
        (self.is_open, self.is_closing, self.was_closed) = (false, false, true);
        (self.progress, self.undone, self.extension) = (Opening::Unconnected, 0, 0);
        if let State::Waiting(wait) = self.state {
            host.act(Action::CancelWait(wait));
        }
        host.act(Action::Unsubscribe);
        if !matches!(self.state, State::Committing) {
            for Attempt { message, .. } in self.unacknowledged.drain(..) {
                host.act(Action::Abandon { message, was_served: true });
            }
        }
        for Attempt { message, .. } in self.buffer.drain(..) {
            host.act(Action::Abandon { message, was_served: false });
        }
        if !matches!(self.state, State::Processing(_) | State::Committing) {
            self.state = State::Idle;
        }
    }

    /// The listener has ended, or is cut off, with no connection to tell the broker on.
    pub fn abandon_service(&mut self, outcome: Outcome, host: &mut impl Host<M>) {
        let State::Processing(Attempt { message, .. }) = self.state else { return };
        self.state = State::Idle;
        let was_served = outcome == Outcome::Succeeded;
        host.act(match self.options.ack {
            Ack::OnReceive if was_served => Action::Finish(message, Fate::Consumed),
            Ack::OnReceive => Action::Finish(message, Fate::Dropped),
            _ => Action::Abandon { message, was_served },
        });
    }

    /// A failure undoes the whole open batch. If the client redelivers, the healthy messages share the
    /// failed one's fate.
    #[cold]
    pub(super) fn roll_back(&mut self, failed: Attempt<M>, host: &mut impl Host<M>) {
        let mut batch = Vec::new();
        if self.options.has_batches() {
            batch = self.take_back_batch(host);
        }
        batch.push(failed);
        let is_transacted = self.options.ack == Ack::Transacted;
        if is_transacted && self.options.prefetch > 0 {
            self.undone = batch.len() as u32;
            if self.extension > 0 {
                host.act(Action::ExtendPrefetch(failed.message, 0));
            }
        }
        self.extension = 0;
        let answer = if is_transacted { self.options.round_trip } else { Span::ZERO };
        if host.broker_redelivers(failed.message) {
            self.hand_to_broker(batch, host);
            let stops = self.options.rules.rollback_returns_buffer;
            return self.await_answer(
                Wait::Rollback,
                if stops { self.options.round_trip } else { answer },
                host,
            );
        }
        match host.redelivery_delay(failed.message, failed.redeliveries) {
            None => batch.into_iter().for_each(|attempt| Self::dead_letter(attempt.message, host)),
            Some(delay) => {
                self.serve_again(batch);
                if self.progress != Opening::Subscribed {
                    self.return_buffer(host);
                } else if !self.options.is_uncached() {
                    // The session keeps the messages, and does nothing else until the delay is over.
                    return self.wait(Wait::Redelivery, answer + delay, host);
                }
            }
        }
        self.await_answer(Wait::Rollback, answer, host);
    }

    /// The broker goes by each message's own count. A buffer that goes back too waits out a delay with
    /// them, but is not counted.
    fn hand_to_broker(&mut self, batch: Vec<Attempt<M>>, host: &mut impl Host<M>) {
        let returns_buffer = self.options.rules.rollback_returns_buffer;
        if returns_buffer {
            host.act(Action::Stop);
        }
        for Attempt { message, redeliveries } in batch {
            let Some(delay) = host.redelivery_delay(message, redeliveries) else {
                Self::dead_letter(message, host);
                continue;
            };
            host.act(Action::CountDelivery(message));
            host.act(Action::Redeliver(message, delay));
        }
        if returns_buffer {
            for Attempt { message, redeliveries } in self.buffer.drain(..) {
                let delay = host.redelivery_delay(message, redeliveries.saturating_sub(1));
                host.act(Action::Skip(message));
                host.act(Action::Redeliver(message, delay.unwrap_or(Span::ZERO)));
            }
        }
    }

    fn dead_letter(message: M, host: &mut impl Host<M>) {
        host.act(Action::Finish(message, Fate::DeadLettered));
        host.act(Action::Acknowledge(message));
    }

    pub(super) fn undo_batch(&mut self, host: &mut impl Host<M>) {
        let batch = self.take_back_batch(host);
        self.extension = 0;
        self.serve_again(batch);
    }

    fn take_back_batch(&mut self, host: &mut impl Host<M>) -> Vec<Attempt<M>> {
        self.unacknowledged.iter().for_each(|attempt| host.act(Action::Undo(attempt.message)));
        std::mem::take(&mut self.unacknowledged)
    }

    fn serve_again(&mut self, batch: Vec<Attempt<M>>) {
        for Attempt { message, redeliveries } in batch.into_iter().rev() {
            self.buffer
                .push_front(Attempt { message, redeliveries: redeliveries.saturating_add(1) });
        }
    }
}
