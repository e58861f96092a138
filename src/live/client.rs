//! What the driver needs of a broker's client, whatever its protocol.

use std::time::{Duration, Instant};

use super::run::Run;
use crate::engine::SimTime;
use crate::scenario::Producer;
use crate::{Error, Result};

/// After this long a silence in the clean-up, what the broker may have removed is taken to be gone.
pub(super) const QUIET: Duration = Duration::from_millis(700);

pub(super) const PING_PERIOD: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ConnectionId(pub usize);

/// What a client tells the producers. What the consumers do, it enters in the log itself.
pub(super) enum Event {
    /// The send of this transfer has returned.
    Sent(usize),
    Refused(usize, Error),
    Reply {
        entry: usize,
        at: SimTime,
    },
}

/// Which replies a subscription is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Inbox {
    /// All those on a requester's own queue, which is this destination.
    Queue(usize),
    /// Those to this request, picked out by a selector or on a temporary queue.
    Request(usize),
}

/// Only [`Self::connect`], [`Self::add_instance`], [`Self::poll`] and [`Self::clean_up`] may wait.
pub(super) trait Client {
    /// Opens a connection for a producer.
    fn connect(&mut self, producer: &Producer) -> Result<ConnectionId>;

    fn send(&mut self, run: &Run, connection: ConnectionId, transfer: usize);

    /// Commits what a transacted producer has sent on the connection.
    fn commit(&mut self, connection: ConnectionId);

    /// Whether so much is waiting to leave on the connection that its producer must pause.
    fn is_congested(&self, connection: ConnectionId) -> bool;

    fn open_inbox(&mut self, run: &Run, connection: ConnectionId, inbox: Inbox);

    fn close_inbox(&mut self, inbox: Inbox);

    /// Connects a consumer instance. They are added in order.
    fn add_instance(&mut self, run: &Run, instance: usize) -> Result<()>;

    /// Subscriptions open one at a time, as their order decides who is served first.
    fn open_instance(&mut self, run: &mut Run, instance: usize);

    /// The message in service is finished, and the rest go back to the broker.
    fn close_instance(&mut self, run: &mut Run, instance: usize, at: SimTime) -> Result<()>;

    /// The work in hand is cut off, and the instance's connections break.
    fn crash_instance(&mut self, instance: usize);

    /// Whether the broker has yet to confirm a subscription.
    fn is_subscribing(&self) -> bool;

    /// The clock has started, so the consumers may begin to work.
    fn start(&mut self, run: &mut Run) -> Result<()>;

    /// A timer that the client set for this instance is due.
    fn wake(&mut self, run: &mut Run, instance: usize, at: SimTime) -> Result<()>;

    /// Handles at most one thing that the broker says. It may return before `until`, and does
    /// within a fraction of a second.
    fn poll(&mut self, run: &mut Run, until: Instant) -> Result<Option<Event>>;

    /// Consumes what is left, and removes the durable subscriptions.
    fn clean_up(&mut self, run: &mut Run) -> Result<()>;

    /// Time spent waiting for the broker or the clock.
    fn idle(&self) -> Duration;

    /// The broker's name and version, if they are known.
    fn server(&self) -> Option<String>;

    /// Whether messages enter or leave a destination at times that this client does not see.
    fn hides_depth(&self) -> bool;

    /// Where the run differs from the scenario.
    fn notes(&self) -> Vec<String>;
}

/// The request that a client makes several times a second on a connection of its own. A broker may
/// hold a producer back for as long as it likes, so only silence there means that it has stalled.
#[derive(Default)]
pub(super) struct Ping {
    state: PingState,
    shortest: Option<Duration>,
}

#[derive(Default)]
enum PingState {
    #[default]
    NotYet,
    Due(Instant),
    Sent(Instant),
}

impl Ping {
    pub fn start(&mut self) {
        self.state = PingState::Due(Instant::now());
    }

    /// Returns whether the caller is to send one now.
    pub fn send_if_due(&mut self) -> bool {
        let is_due = matches!(self.state, PingState::Due(due) if due <= Instant::now());
        if is_due {
            self.state = PingState::Sent(Instant::now());
        }
        is_due
    }

    /// `took` is the round trip, if the caller has timed it more exactly.
    pub fn answered(&mut self, took: Option<Duration>) {
        if let PingState::Sent(sent) = self.state {
            let took = took.unwrap_or_else(|| sent.elapsed());
            self.shortest = Some(self.shortest.map_or(took, |shortest| shortest.min(took)));
            self.state = PingState::Due(sent + PING_PERIOD);
        }
    }

    pub fn is_overdue(&self, timeout: Duration) -> bool {
        matches!(self.state, PingState::Sent(sent) if sent.elapsed() > timeout)
    }

    /// The shortest so far.
    pub fn round_trip(&self) -> Duration {
        self.shortest.unwrap_or_default()
    }
}
