//! A JMS session: it works through its prefetch buffer one message at a time.

use std::collections::VecDeque;

use crate::engine::Span;
use crate::metrics::Fate;
use crate::scenario::Ack;

/// What a session has its host do. `M` is the host's handle on a delivered message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action<M> {
    /// Run the application's listener, then call [`Session::processed`].
    Process {
        message: M,
        redeliveries: u32,
    },
    /// Call [`Session::wait_ended`] after this long.
    Wait(Span),
    CancelWait,
    /// The session is done with a message that the listener has seen.
    Finish(M, Fate),
    /// The message expired before the listener saw it.
    Expire(M),
    Acknowledge(M),
    /// The session is closed, so the broker must take the message back.
    Return(M),
}

/// How the listener ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Succeeded,
    Failed,
}

/// Whoever drives a session: it knows the messages and the time, and carries out the actions.
pub(crate) trait Host<M> {
    fn has_expired(&self, message: M) -> bool;

    /// The delay before a failed message is tried again, or `None` if it has had its last try.
    fn redelivery_delay(&self, message: M, redeliveries: u32) -> Option<Span>;

    fn act(&mut self, action: Action<M>);
}

pub(crate) struct Session<M> {
    ack: Ack,
    is_open: bool,
    state: State<M>,
    buffer: VecDeque<M>,
}

#[derive(Clone, Copy)]
enum State<M> {
    Idle,
    Processing(Attempt<M>),
    /// The attempt failed. As ActiveMQ's client does, the session keeps the message and does nothing
    /// else until the delay is over.
    AwaitingRedelivery(Attempt<M>),
}

#[derive(Clone, Copy)]
struct Attempt<M> {
    message: M,
    redeliveries: u32,
}

impl<M: Copy> Session<M> {
    /// The session starts closed.
    pub fn new(ack: Ack) -> Self {
        Self { ack, is_open: false, state: State::Idle, buffer: VecDeque::new() }
    }

    pub fn open(&mut self) {
        self.is_open = true;
    }

    /// Returns the messages that go back to the broker, oldest first. The one in service is finished.
    pub fn close(&mut self, host: &mut impl Host<M>) -> Vec<M> {
        self.is_open = false;
        if let State::AwaitingRedelivery(failed) = self.state {
            self.state = State::Idle;
            self.buffer.push_front(failed.message);
            host.act(Action::CancelWait);
        }
        self.buffer.drain(..).collect()
    }

    /// A message arrives from the broker.
    #[inline(always)]
    pub fn deliver(&mut self, message: M, host: &mut impl Host<M>) {
        if !self.is_open {
            host.act(Action::Return(message));
        } else if self.is_busy() || !self.buffer.is_empty() {
            self.buffer.push_back(message);
        } else {
            self.begin(message, host);
        }
    }

    /// Whether [`Self::receive`] is due. The host asks after every other input.
    #[inline(always)]
    pub fn can_receive(&self) -> bool {
        !self.buffer.is_empty() && !self.is_busy()
    }

    /// Takes the next message from the buffer. It is a step of its own so that the host can first
    /// let the broker answer the last acknowledgement.
    pub fn receive(&mut self, host: &mut impl Host<M>) {
        debug_assert!(self.can_receive());
        if let Some(message) = self.buffer.pop_front() {
            self.begin(message, host);
        }
    }

    /// The listener has ended.
    #[inline(always)]
    pub fn processed(&mut self, outcome: Outcome, host: &mut impl Host<M>) {
        let State::Processing(attempt) = self.state else { unreachable!("nothing is in service") };
        match outcome {
            Outcome::Succeeded => self.finish(attempt.message, Fate::Consumed, host),
            Outcome::Failed => self.fail(attempt, host),
        }
    }

    #[cold]
    pub fn wait_ended(&mut self, host: &mut impl Host<M>) {
        let State::AwaitingRedelivery(Attempt { message, redeliveries }) = self.state else {
            unreachable!("a wait that is cancelled never ends")
        };
        if host.has_expired(message) {
            self.finish(message, Fate::Expired, host);
        } else {
            self.process(message, redeliveries.saturating_add(1), host);
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        !matches!(self.state, State::Idle)
    }

    /// The message with the listener, and how many redeliveries it has had.
    #[inline(always)]
    pub fn in_service(&self) -> Option<(M, u32)> {
        match self.state {
            State::Processing(attempt) => Some((attempt.message, attempt.redeliveries)),
            State::Idle | State::AwaitingRedelivery(_) => None,
        }
    }

    pub fn buffer(&self) -> &VecDeque<M> {
        &self.buffer
    }

    /// Every message that the session has.
    #[cfg(test)]
    pub fn messages(&self) -> impl Iterator<Item = M> {
        let current = match self.state {
            State::Idle => None,
            State::Processing(attempt) | State::AwaitingRedelivery(attempt) => {
                Some(attempt.message)
            }
        };
        current.into_iter().chain(self.buffer.iter().copied())
    }

    /// What becomes of a message if this attempt fails, or `None` if it is tried again.
    pub fn fate_on_failure(
        &self,
        message: M,
        redeliveries: u32,
        host: &impl Host<M>,
    ) -> Option<Fate> {
        match self.ack {
            Ack::OnReceive => Some(Fate::Dropped),
            _ => {
                host.redelivery_delay(message, redeliveries).is_none().then_some(Fate::DeadLettered)
            }
        }
    }

    #[inline(always)]
    fn begin(&mut self, message: M, host: &mut impl Host<M>) {
        let has_expired = host.has_expired(message);
        if has_expired {
            host.act(Action::Expire(message));
        } else {
            self.process(message, 0, host);
        }
        if has_expired || self.ack == Ack::OnReceive {
            host.act(Action::Acknowledge(message));
        }
    }

    #[inline(always)]
    fn process(&mut self, message: M, redeliveries: u32, host: &mut impl Host<M>) {
        self.state = State::Processing(Attempt { message, redeliveries });
        host.act(Action::Process { message, redeliveries });
    }

    #[inline(always)]
    fn finish(&mut self, message: M, fate: Fate, host: &mut impl Host<M>) {
        self.state = State::Idle;
        host.act(Action::Finish(message, fate));
        if self.ack != Ack::OnReceive {
            host.act(Action::Acknowledge(message));
        }
    }

    #[cold]
    fn fail(&mut self, attempt: Attempt<M>, host: &mut impl Host<M>) {
        let Attempt { message, redeliveries } = attempt;
        if let Some(fate) = self.fate_on_failure(message, redeliveries, host) {
            self.finish(message, fate, host);
        } else if self.is_open
            && let Some(delay) = host.redelivery_delay(message, redeliveries)
        {
            self.state = State::AwaitingRedelivery(attempt);
            host.act(Action::Wait(delay));
        } else {
            self.state = State::Idle;
            host.act(Action::Return(message));
        }
    }
}
