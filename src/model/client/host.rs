//! What a session asks of whoever drives it.

use crate::engine::{SimTime, Span};
use crate::metrics::Fate;

/// `M` is the host's handle on a delivered message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action<M> {
    /// Run the application's listener, then call `Session::processed`.
    Process {
        message: M,
        redeliveries: u32,
    },
    /// Call `Session::wait_ended` after this long.
    Wait(Wait, Span),
    CancelWait(Wait),
    /// The session is done with a message that the listener has seen.
    Finish(M, Fate),
    /// The message expired before the listener could have it.
    Expire(M),
    /// The message leaves the buffer for the broker, unseen, with one that failed.
    Skip(M),
    Acknowledge(M),
    /// Commit what was just acknowledged, then call `Session::committed`.
    Commit,
    /// Have the broker send this many messages beyond the prefetch, on the subscription of `M`.
    ExtendPrefetch(M, u32),
    /// Have the broker count one more delivery of a message that goes back to it.
    CountDelivery(M),
    /// Hand the broker a failed message, to be delivered again after this long.
    Redeliver(M, Span),
    /// Have the broker send nothing more, and go on again.
    Stop,
    Start,
    Subscribe,
    Unsubscribe,
    /// The subscription is closed, so the broker must take these back. The oldest is first.
    Return(Vec<M>),
    /// The listener was done with the message, and yet it is to be delivered again.
    Undo(M),
    /// The connection has failed with the message unacknowledged.
    Abandon {
        message: M,
        was_served: bool,
    },
    /// A container's invoker has received a message.
    Received,
    /// It has dealt with that message, or its receive has timed out.
    ReceiveEnded {
        was_empty: bool,
    },
}

/// What a session waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// A message, until the receive times out.
    Message,
    /// The end of the redelivery delay.
    Redelivery,
    /// The broker's answer.
    Connect,
    Subscribe,
    Rollback,
    Disconnect,
}

/// How the listener ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Succeeded,
    Failed,
}

/// It knows the messages and the time, and carries out the actions.
pub(crate) trait Host<M> {
    fn now(&self) -> SimTime;

    fn has_expired(&self, message: M) -> bool;

    /// Its JMSPriority.
    fn priority(&self, _message: M) -> u8 {
        0
    }

    /// The redeliveries that the broker has counted for a message.
    fn redeliveries(&self, _message: M) -> u32 {
        0
    }

    /// The delay before a failed message is tried again, or `None` if it has had its last try.
    fn redelivery_delay(&self, message: M, redeliveries: u32) -> Option<Span>;

    /// Whether the broker serves that delay, while the session goes on.
    fn broker_redelivers(&self, _message: M) -> bool {
        false
    }

    /// Whether an empty receive could change the size of the session's container. If not, the
    /// session spares itself the timer.
    fn counts_empty_receives(&self) -> bool {
        false
    }

    fn act(&mut self, action: Action<M>);
}
