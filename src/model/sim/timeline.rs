//! The clock, and what is still to happen.

use crate::engine::{EventQueue, SimTime, Span, Timer};
use crate::model::broker::ids::{
    ConnectionId, DestinationId, MessageId, ProducerId, SessionId, SubscriptionId,
};
use crate::model::broker::{Delivery, Flow, Role};
use crate::model::client::Outcome;
use crate::traffic::workload::MessageDraws;

/// Something that happens at a set time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    /// A producer's next message reaches the broker.
    MessageDue(ProducerId),
    /// A thread ends a step. One kind of event for each role spares a second unpredictable jump.
    ReceiverDone(ConnectionId),
    WorkerDone(DestinationId),
    SenderDone(SessionId),
    AckReaderDone(SessionId),
    /// The oldest packet on a session's link arrives at that end.
    ReachesSession(SessionId),
    ReachesBroker(SessionId),
    /// A session's listener ends.
    Processed(SessionId),
    WaitEnded(SessionId),
    /// It hears that its commit is on disk.
    Committed(SessionId),
    /// Its commit is on disk, so what it sent in the transaction is seen.
    CommitWritten(SessionId),
    /// A listener's send reaches the broker.
    SendArrives(ConnectionId),
    /// It is its turn to connect.
    Connect(SessionId),
    /// Messages with a producer's `delay` may enter their destinations.
    ScheduledDue(ProducerId),
    RedeliveryDue(MessageId),
    DiskWritten,
    /// A producer gets the answer to a send or a commit.
    Confirmed(ConnectionId),
    RoomFreed,
    RequestsDue(ProducerId),
    /// A consumer's waits are sampled.
    Sample(u32),
    /// An index into the timetable.
    Action(u32),
}

/// What a session sends the broker.
#[derive(Clone, Copy, Debug)]
pub(super) enum Packet {
    Ack(Delivery),
    Reply(Reply),
    Commit,
    Subscribe(DestinationId, SubscriptionId),
    Control(DestinationId, SubscriptionId, Flow),
    /// A failed message, to be delivered again after this long.
    Redeliver(Delivery, Span),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reply {
    pub producer: ProducerId,
    pub request: u64,
    pub bytes: u32,
}

/// A listener has ended its work on a message, and has yet to make its sends.
#[derive(Clone, Copy, Debug)]
pub(super) struct EndedService {
    pub session: SessionId,
    pub message: MessageId,
    pub consumer: u32,
    pub draws: MessageDraws,
    pub outcome: Outcome,
    /// Whether its session still has the connection on which the message came.
    pub is_connected: bool,
}

/// Something that a handler leaves to be done before the clock moves on.
#[derive(Clone, Copy, Debug)]
pub(super) enum FollowUp {
    /// A packet crosses a link that has no delay.
    Deliver(SessionId, Delivery),
    SendToBroker(SessionId, Packet),
    EnqueueReply(Reply),
    /// A thread's step took no time.
    StepDone(Role),
    NextStep(Role),
    /// Each of the rest goes on with the handler of its name.
    SendDue(ProducerId),
    Read(ConnectionId),
    Admit(ConnectionId),
    AdmitBlocked,
    EndSend(ConnectionId),
    WakeWorker(DestinationId),
    Dispatch(DestinationId),
    Receive(SessionId),
    SlotFreed(SessionId),
    BeginSends(EndedService),
    ContinueSends(SessionId),
    EndService(SessionId, Outcome),
    PublishCommitted(SessionId),
    AddInvoker(SessionId),
    RetireInvoker(SessionId),
    ReleaseScheduled(ProducerId),
    TimeOutRequests(ProducerId),
    Sweep {
        action: u32,
        from: usize,
    },
}

pub(super) struct Timeline {
    pub now: SimTime,
    pub end: SimTime,
    events: EventQueue<Event>,
    /// The next one last, except for those that the running handler has posted.
    follow_ups: Vec<FollowUp>,
    /// How many the running handler has posted.
    posted: usize,
}

impl Timeline {
    pub fn new(end: SimTime) -> Self {
        Self {
            now: SimTime::START,
            end,
            events: EventQueue::default(),
            follow_ups: Vec::new(),
            posted: 0,
        }
    }

    #[inline(always)]
    pub fn schedule(&mut self, at: SimTime, event: Event) {
        self.events.schedule(at, event);
    }

    /// An event that may be cancelled. One beyond the end is left out, as it would never leave the queue.
    pub fn set_timer(&mut self, at: SimTime, event: Event) {
        if at <= self.end {
            self.schedule(at, event);
        }
    }

    pub fn cancel(&mut self, at: SimTime, event: Event) {
        if at <= self.end {
            self.events.cancel(Timer { at, event });
        }
    }

    /// Moves the clock to the next event, unless that is later than `limit`.
    #[inline(always)]
    pub fn advance(&mut self, limit: SimTime) -> Option<Event> {
        let (at, event) = self.events.pop_until(limit)?;
        self.now = at;
        Some(event)
    }

    /// Moves the clock to `at`, if nothing else happens by then. It spares an event.
    #[inline(always)]
    pub fn skip_to(&mut self, at: SimTime) -> bool {
        debug_assert!(self.follow_ups.is_empty());
        let is_next = self.events.would_be_next(at);
        if is_next {
            self.now = at;
        }
        is_next
    }

    /// Empties the event queue, in order, and leaves the clock alone.
    pub fn drain(&mut self) -> impl Iterator<Item = Event> {
        std::iter::from_fn(|| self.events.pop_until(SimTime::NEVER)).map(|(_, event)| event)
    }

    /// A handler's follow-ups run in the order posted, each with all its own before the next.
    #[inline(always)]
    pub fn post(&mut self, follow_up: FollowUp) {
        self.follow_ups.push(follow_up);
        self.posted += 1;
    }

    #[inline(always)]
    pub fn has_posted(&self) -> bool {
        self.posted > 0
    }

    /// Keeps cause before effect. If the running handler has posted anything, this posts `rest` behind
    /// that and returns true; if not, the handler may do the rest itself.
    #[inline(always)]
    #[must_use]
    pub fn defer(&mut self, rest: FollowUp) -> bool {
        let must_wait = self.has_posted();
        if must_wait {
            self.post(rest);
        }
        must_wait
    }

    /// The delivery, if that is all there is to follow up. Most often it is.
    #[inline(always)]
    pub fn take_sole_delivery(&mut self) -> Option<(SessionId, Delivery)> {
        let [FollowUp::Deliver(session, delivery)] = self.follow_ups[..] else { return None };
        self.follow_ups.clear();
        self.posted = 0;
        Some((session, delivery))
    }

    #[inline(always)]
    pub fn next_follow_up(&mut self) -> Option<FollowUp> {
        let posted = std::mem::take(&mut self.posted);
        if posted > 1 {
            let first = self.follow_ups.len() - posted;
            self.follow_ups[first..].reverse();
        }
        self.follow_ups.pop()
    }
}
