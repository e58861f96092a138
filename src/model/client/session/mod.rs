//! A JMS session: it works through its prefetch buffer one message at a time, as a listener, a receive
//! loop with a batch, or an invoker of Spring's container. `docs/model.md` states the rules.

mod failure;

use std::collections::VecDeque;

use super::host::{Action, Host, Outcome, Wait};
use super::options::SessionOptions;
use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::scenario::{Ack, Cache};

/// `optimizeAcknowledge` waits for this share of the prefetch, or for this long.
const OPTIMIZED_SHARE: f64 = 0.65;
const OPTIMIZED_TIMEOUT: Span = Span::from_millis(300);
/// Opening a connection, in round trips.
const CONNECT: f64 = 2.5;

/// How much a session has still to do before it can receive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Subscribed,
    Connected,
    Unconnected,
}

/// What a session is doing, as far as its messages are concerned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    /// It could start on a message that came now, if it is open.
    Idle,
    Processing,
    Committing,
    /// In a redelivery delay.
    SittingOut,
    AwaitingAnswer,
}

pub(crate) struct Session<M> {
    state: State<M>,
    is_open: bool,
    /// It is closed, but still subscribed until the message in service ends.
    is_closing: bool,
    /// Whether it has closed since the message in service began, though it may be open again.
    was_closed: bool,
    progress: Opening,
    buffer: VecDeque<Attempt<M>>,
    options: SessionOptions,
    /// Processed and not yet acknowledged: the open batch, or those that `optimizeAcknowledge` has put off.
    unacknowledged: Vec<Attempt<M>>,
    /// How many of the open batch the prefetch has been extended for.
    extension: u32,
    /// How many messages a rollback has undone since the last commit. Classic's client takes them off
    /// its count, so as many are received before it extends the prefetch again.
    undone: u32,
    last_acknowledged: SimTime,
}

#[derive(Clone, Copy)]
enum State<M> {
    /// Waiting for a message, for as long as it takes.
    Idle,
    /// About to begin its next receive.
    Ready,
    Processing(Attempt<M>),
    Waiting(Wait),
    Committing,
}

#[derive(Clone, Copy)]
struct Attempt<M> {
    message: M,
    redeliveries: u32,
}

/// The inputs, and what the host may look at.
impl<M: Copy> Session<M> {
    /// The session starts closed.
    pub fn new(options: SessionOptions) -> Self {
        Self {
            state: State::Idle,
            is_open: false,
            is_closing: false,
            was_closed: false,
            progress: Opening::Unconnected,
            buffer: VecDeque::new(),
            options,
            unacknowledged: Vec::new(),
            extension: 0,
            undone: 0,
            last_acknowledged: SimTime::START,
        }
    }

    /// Only a container's invoker opens short of [`Opening::Subscribed`].
    pub fn open(&mut self, progress: Opening, now: SimTime) {
        debug_assert!(!self.is_closing);
        (self.is_open, self.progress, self.last_acknowledged) = (true, progress, now);
        if self.options.cache.is_some() && matches!(self.state, State::Idle) {
            self.state = State::Ready;
        }
    }

    /// A client's close waits for its listener, and the broker hears of it only then.
    pub fn close(&mut self, host: &mut impl Host<M>) {
        self.is_open = false;
        self.is_closing = matches!(self.state, State::Processing(_));
        if !self.is_closing {
            self.close_now(host);
        }
    }

    /// A close waits no longer than until the session is to open again.
    #[inline(always)]
    pub fn end_closing(&mut self, host: &mut impl Host<M>) {
        if self.is_closing {
            self.close_now(host);
        }
    }

    /// The message in service is finished, and so is a commit. The rest go back.
    #[cold]
    pub fn close_now(&mut self, host: &mut impl Host<M>) {
        (self.is_open, self.is_closing, self.was_closed) = (false, false, true);
        if let State::Waiting(wait) = self.state {
            host.act(Action::CancelWait(wait));
            if wait == Wait::Rollback && self.options.rules.rollback_returns_buffer {
                host.act(Action::Start);
            }
        }
        if self.options.ack == Ack::Optimized {
            self.acknowledge_all(host);
        }
        if !matches!(self.state, State::Processing(_) | State::Committing) {
            self.state = State::Idle;
            self.undo_batch(host);
        }
        self.unsubscribe(host);
    }

    /// A message arrives from the broker.
    #[inline(always)]
    pub fn deliver(&mut self, message: M, host: &mut impl Host<M>) {
        let attempt = Attempt { message, redeliveries: host.redeliveries(message) };
        if self.progress != Opening::Subscribed {
            Self::give_back(message, host);
        } else if matches!(self.state, State::Idle) && self.buffer.is_empty() {
            self.begin(attempt, host);
        } else {
            self.add_to_buffer(attempt, host);
            if let State::Waiting(Wait::Message) = self.state {
                self.state = State::Ready;
                host.act(Action::CancelWait(Wait::Message));
            }
        }
    }

    /// Whether [`Self::receive`] is due. The host asks after every input.
    #[inline(always)]
    pub fn can_receive(&self) -> bool {
        match self.state {
            State::Idle => !self.buffer.is_empty(),
            State::Ready => true,
            State::Processing(_) | State::Waiting(_) | State::Committing => false,
        }
    }

    /// Takes one step towards the next message. It is an input of its own so that the host can first
    /// let the broker answer the last acknowledgement.
    pub fn receive(&mut self, host: &mut impl Host<M>) {
        debug_assert!(self.can_receive());
        if let Some(attempt) = self.buffer.pop_front() {
            return self.begin(attempt, host);
        }
        let SessionOptions { round_trip, receive_timeout, .. } = self.options;
        match self.progress {
            Opening::Unconnected => {
                self.await_answer(Wait::Connect, round_trip.scaled(CONNECT), host)
            }
            Opening::Connected => {
                host.act(Action::Subscribe);
                self.await_answer(Wait::Subscribe, round_trip, host);
            }
            Opening::Subscribed => {
                let has_open_batch = !self.unacknowledged.is_empty();
                if has_open_batch || self.options.is_uncached() || host.counts_empty_receives() {
                    self.wait(Wait::Message, receive_timeout, host);
                } else {
                    self.state = State::Idle;
                }
            }
        }
    }

    /// The listener has ended.
    #[inline(always)]
    pub fn processed(&mut self, outcome: Outcome, host: &mut impl Host<M>) {
        let State::Processing(attempt) = self.state else { unreachable!("nothing is in service") };
        self.end_closing(host);
        if outcome == Outcome::Succeeded && self.options.ack == Ack::After {
            self.state = State::Idle;
            host.act(Action::Finish(attempt.message, Fate::Consumed));
            host.act(Action::Acknowledge(attempt.message));
        } else {
            self.end_service(attempt, outcome, host);
        }
    }

    #[inline(always)]
    pub fn committed(&mut self, host: &mut impl Host<M>) {
        for attempt in &self.unacknowledged {
            host.act(Action::Finish(attempt.message, Fate::Consumed));
        }
        self.unacknowledged.clear();
        self.end_receive(false, host);
    }

    pub fn wait_ended(&mut self, host: &mut impl Host<M>) {
        let State::Waiting(wait) = self.state else { unreachable!("a cancelled wait never ends") };
        self.end_wait(wait, host);
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether it could start on a message at once.
    pub fn is_idle(&self) -> bool {
        self.is_open() && self.activity() == Activity::Idle
    }

    #[inline(always)]
    pub fn activity(&self) -> Activity {
        match self.state {
            State::Idle | State::Ready | State::Waiting(Wait::Message) => Activity::Idle,
            State::Processing(_) => Activity::Processing,
            State::Committing => Activity::Committing,
            State::Waiting(Wait::Redelivery) => Activity::SittingOut,
            State::Waiting(_) => Activity::AwaitingAnswer,
        }
    }

    /// How many messages are processed and wait for the end of their batch.
    pub fn open_batch(&self) -> usize {
        if self.options.has_batches() { self.unacknowledged.len() } else { 0 }
    }

    /// The message with the listener, and how many redeliveries it has had.
    #[inline(always)]
    pub fn in_service(&self) -> Option<(M, u32)> {
        let State::Processing(attempt) = self.state else { return None };
        Some((attempt.message, attempt.redeliveries))
    }

    /// How many messages wait in the buffer, and the last of them.
    pub fn buffered(&self) -> Option<(usize, M)> {
        self.buffer.back().map(|last| (self.buffer.len(), last.message))
    }

    /// Every message that the session has.
    pub fn messages(&self) -> impl Iterator<Item = M> {
        let others = self.buffer.iter().chain(&self.unacknowledged).map(|it| it.message);
        others.chain(self.in_service().map(|(message, _)| message))
    }

    /// What becomes of a message if this attempt fails, or `None` if it is tried again.
    pub fn fate_on_failure(
        &self,
        message: M,
        redeliveries: u32,
        host: &impl Host<M>,
    ) -> Option<Fate> {
        if self.options.ack == Ack::OnReceive {
            return Some(Fate::Dropped);
        }
        host.redelivery_delay(message, redeliveries).is_none().then_some(Fate::DeadLettered)
    }
}

/// The steps between the inputs.
impl<M: Copy> Session<M> {
    #[inline(always)]
    fn begin(&mut self, attempt: Attempt<M>, host: &mut impl Host<M>) {
        let Attempt { message, redeliveries } = attempt;
        if host.has_expired(message) {
            return self.skip_expired(message, host);
        }
        self.state = State::Processing(attempt);
        host.act(Action::Process { message, redeliveries });
        if self.options.ack != Ack::After {
            self.report_receipt(message, host);
        }
    }

    #[inline(always)]
    fn add_to_buffer(&mut self, attempt: Attempt<M>, host: &impl Host<M>) {
        let is_overtaken =
            |other: &Attempt<M>| host.priority(other.message) < host.priority(attempt.message);
        if self.options.rules.orders_by_priority && self.buffer.back().is_some_and(is_overtaken) {
            self.buffer.insert(self.buffer.partition_point(|other| !is_overtaken(other)), attempt);
        } else {
            self.buffer.push_back(attempt);
        }
    }

    #[cold]
    fn skip_expired(&self, message: M, host: &mut impl Host<M>) {
        host.act(Action::Expire(message));
        host.act(Action::Acknowledge(message));
        // The acknowledgement takes one off the extension, which the open batch still needs.
        if let Some(served) = self.unacknowledged.last().filter(|_| self.extension > 0) {
            host.act(Action::ExtendPrefetch(served.message, self.extension));
        }
    }

    #[cold]
    fn give_back(message: M, host: &mut impl Host<M>) {
        host.act(Action::Return(vec![message]));
    }

    #[inline(never)]
    fn report_receipt(&mut self, message: M, host: &mut impl Host<M>) {
        self.was_closed = false;
        if self.options.ack == Ack::OnReceive {
            // A client that asks for each message does so only when it is done with this one.
            if self.options.prefetch == 0 {
                host.act(Action::Stop);
            }
            host.act(Action::Acknowledge(message));
        } else if self.options.has_batches() && self.options.prefetch > 0 {
            let received = (self.unacknowledged.len() + 1).saturating_sub(self.undone as usize);
            self.extend_prefetch(message, received, host);
        }
        if self.options.cache.is_some() {
            host.act(Action::Received);
        }
    }

    /// A batch does not fill the prefetch: whenever half a prefetch more is `received`, it is extended.
    fn extend_prefetch(&mut self, message: M, received: usize, host: &mut impl Host<M>) {
        let uncovered = (received as u64).saturating_sub(self.extension.into());
        if 2 * uncovered >= self.options.prefetch.into() {
            self.extension = received as u32;
            host.act(Action::ExtendPrefetch(message, self.extension));
        }
    }

    #[inline(never)]
    fn end_service(&mut self, attempt: Attempt<M>, outcome: Outcome, host: &mut impl Host<M>) {
        match (self.options.ack, outcome) {
            (Ack::OnReceive, _) => {
                let fate =
                    if outcome == Outcome::Succeeded { Fate::Consumed } else { Fate::Dropped };
                host.act(Action::Finish(attempt.message, fate));
                if self.options.prefetch == 0 {
                    host.act(Action::Start);
                }
                self.end_receive(false, host);
            }
            (_, Outcome::Failed) => self.roll_back(attempt, host),
            (Ack::Transacted | Ack::Client, _) => self.add_to_batch(attempt, host),
            (Ack::After | Ack::Optimized, _) => self.acknowledge_later(attempt, host),
        }
    }

    /// There is no timer, so the last few of a burst stay unacknowledged until a later message.
    fn acknowledge_later(&mut self, attempt: Attempt<M>, host: &mut impl Host<M>) {
        self.state = State::Idle;
        self.unacknowledged.push(attempt);
        host.act(Action::Finish(attempt.message, Fate::Consumed));
        let enough = f64::from(self.options.prefetch) * OPTIMIZED_SHARE;
        let is_overdue = host.now() >= self.last_acknowledged + OPTIMIZED_TIMEOUT;
        if self.unacknowledged.len() as f64 >= enough || is_overdue || !self.is_open {
            self.acknowledge_all(host);
        }
    }

    fn acknowledge_all(&mut self, host: &mut impl Host<M>) {
        self.last_acknowledged = host.now();
        self.unacknowledged.drain(..).for_each(|it| host.act(Action::Acknowledge(it.message)));
    }

    fn add_to_batch(&mut self, attempt: Attempt<M>, host: &mut impl Host<M>) {
        self.unacknowledged.push(attempt);
        if self.unacknowledged.len() >= self.options.batch as usize {
            self.end_batch(host);
        } else if !self.was_closed {
            self.state = State::Ready;
            if self.options.prefetch == 0 {
                self.extend_prefetch(attempt.message, self.unacknowledged.len(), host);
            }
        } else {
            self.state = State::Idle;
            self.undo_batch(host);
            self.return_buffer(host);
        }
    }

    fn end_batch(&mut self, host: &mut impl Host<M>) {
        (self.extension, self.undone) = (0, 0);
        if self.options.ack == Ack::Transacted {
            self.state = State::Committing;
            self.unacknowledged.iter().for_each(|it| host.act(Action::Acknowledge(it.message)));
            host.act(Action::Commit);
        } else {
            self.unacknowledged
                .iter()
                .for_each(|it| host.act(Action::Finish(it.message, Fate::Consumed)));
            self.acknowledge_all(host);
            self.end_receive(false, host);
        }
    }

    fn end_receive(&mut self, was_empty: bool, host: &mut impl Host<M>) {
        self.state = State::Idle;
        let Some(cache) = self.options.cache.filter(|_| self.is_open) else { return };
        self.state = State::Ready;
        if cache != Cache::Consumer && self.progress == Opening::Subscribed {
            self.unsubscribe(host);
            if cache == Cache::None {
                self.await_answer(Wait::Disconnect, self.options.round_trip, host);
            }
        }
        host.act(Action::ReceiveEnded { was_empty });
    }

    fn unsubscribe(&mut self, host: &mut impl Host<M>) {
        (self.progress, self.undone) = (Opening::Connected, 0);
        host.act(Action::Unsubscribe);
        self.return_buffer(host);
    }

    /// The session's own count of tries is lost. The broker adds one for a message that was served.
    fn return_buffer(&mut self, host: &mut impl Host<M>) {
        for attempt in &self.buffer {
            if attempt.redeliveries > host.redeliveries(attempt.message) {
                host.act(Action::CountDelivery(attempt.message));
            }
        }
        if !self.buffer.is_empty() {
            host.act(Action::Return(self.buffer.drain(..).map(|it| it.message).collect()));
        }
    }

    fn wait(&mut self, wait: Wait, time: Span, host: &mut impl Host<M>) {
        self.state = State::Waiting(wait);
        host.act(Action::Wait(wait, time));
    }

    /// With no network delay the wait ends now, or a delivery would arrive first and be returned.
    fn await_answer(&mut self, wait: Wait, time: Span, host: &mut impl Host<M>) {
        if time.is_zero() { self.end_wait(wait, host) } else { self.wait(wait, time, host) }
    }

    fn end_wait(&mut self, wait: Wait, host: &mut impl Host<M>) {
        let progress = match wait {
            Wait::Message if self.unacknowledged.is_empty() => return self.end_receive(true, host),
            Wait::Message => return self.end_batch(host),
            Wait::Redelivery | Wait::Rollback => {
                if self.options.rules.rollback_returns_buffer {
                    host.act(Action::Start);
                }
                return self.end_receive(false, host);
            }
            Wait::Disconnect => Opening::Unconnected,
            Wait::Connect => Opening::Connected,
            Wait::Subscribe => Opening::Subscribed,
        };
        (self.state, self.progress) = (State::Ready, progress);
    }
}
