//! A destination's states, and the cause that is reported for each alarming one.

use serde::Serialize;

/// Why a destination is stuck. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Zombies,
    LateReplies,
    WindowBlocked,
    ConsumerAbsent,
    PoisonMessage,
    ConsumerStuck,
    DeadLettering,
    MessagesDropped,
    ProducerBlocked,
    HotGroup,
    ConsumerOverloaded,
    PrefetchHogging,
}

/// What the samples show. Some states single out consumers or subscriptions: the finding's subjects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Messages wait that no connected consumer wants.
    Unwanted,
    /// Replies gather that came after their requesters had stopped waiting.
    LateReplies,
    /// Messages wait whose consumers left between the samples, while those of other selectors stayed.
    SelectorAbandoned,
    /// The subjects' messages fill the page of messages that selectors can see, and others idle.
    WindowBlocked,
    /// A queue that is in use has no consumer.
    NoConsumers,
    /// The subjects are durable subscriptions with nobody connected.
    Offline,
    /// The broker reports the destination as paused.
    Paused,
    /// The subjects hold messages and finish none.
    Hung,
    /// The broker delivers the same messages again and again.
    Redelivering,
    /// The consumers fall behind, as they wait to retry messages that fail in the end.
    Retrying,
    /// Its messages fail, and are given up on.
    DeadLettering,
    /// A dead-letter queue gets messages that no other destination accounts for.
    UnexplainedDeadLetters,
    /// Messages expire that a consumer would have taken.
    Expiring,
    /// Messages are dropped at a limit: of the subjects, or else of the destination.
    Dropping,
    /// Nothing is consumed, and no consumer can be singled out.
    Stalled,
    /// The destination is out of room, and holds its producers back.
    ProducersBlocked,
    /// The subjects, or if there are none all consumers, fall behind.
    Overloaded,
    /// The subjects hold a backlog while their equals idle.
    Hogging,
    /// The subjects' message groups have most of the work, and they fall behind.
    HotGroup,

    // The rest raise no alarm.
    /// The subjects have acknowledged nothing for a time that an open batch could explain.
    Unacknowledged,
    /// Messages were removed on somebody's order.
    Removed,
    /// Late replies, which expire or hardly grow.
    FewLateReplies,
    /// One sample shows a backlog, but not which way it is going.
    Backlog,
    /// A backlog has appeared since the first sample.
    NewBacklog,
    /// Unwanted messages, which neither grow nor hold up others.
    FewUnwanted,
    DeadLettersGrow,
    Draining,
    /// A backlog that is as deep as it was.
    SteadyBacklog,
    /// Each message takes longer than the samples are apart, or the consumer hangs.
    LongWork,
    /// Nobody reads the destination and nothing arrives.
    Parked,
    Healthy,
}

impl State {
    /// `None` for a state that raises no alarm.
    pub fn cause(self) -> Option<Cause> {
        Some(match self {
            Self::Unwanted => Cause::Zombies,
            Self::WindowBlocked => Cause::WindowBlocked,
            Self::SelectorAbandoned | Self::NoConsumers | Self::Offline => Cause::ConsumerAbsent,
            Self::Paused | Self::Hung | Self::Stalled => Cause::ConsumerStuck,
            Self::ProducersBlocked => Cause::ProducerBlocked,
            Self::Overloaded => Cause::ConsumerOverloaded,
            Self::Hogging => Cause::PrefetchHogging,
            Self::LateReplies => Cause::LateReplies,
            Self::Redelivering | Self::Retrying => Cause::PoisonMessage,
            Self::DeadLettering | Self::UnexplainedDeadLetters => Cause::DeadLettering,
            Self::Expiring | Self::Dropping => Cause::MessagesDropped,
            Self::HotGroup => Cause::HotGroup,
            _ => return None,
        })
    }

    /// Whether another sample could turn the state into an alarm.
    pub fn is_undecided(self) -> bool {
        matches!(self, Self::Backlog | Self::NewBacklog | Self::LongWork | Self::Unacknowledged)
    }
}

/// One thing that the samples show of a destination.
#[derive(Clone)]
pub(crate) struct Finding {
    pub state: State,
    /// The readers that it is about, as indices into the flow's. None if it is about the whole destination.
    pub subjects: Vec<usize>,
}

impl From<State> for Finding {
    fn from(state: State) -> Self {
        Self { state, subjects: Vec::new() }
    }
}

impl Finding {
    /// `None` if there are no `subjects`.
    pub(super) fn about(state: State, subjects: Vec<usize>) -> Option<Self> {
        if subjects.is_empty() { None } else { Some(Self { state, subjects }) }
    }

    pub(super) fn is_alarm(&self) -> bool {
        self.state.cause().is_some()
    }
}
