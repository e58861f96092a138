//! The time from when a message is due until it enters its destination, in which no pool knows of it.

use super::history::History;
use super::nanos;
use crate::engine::{SimTime, Span};
use crate::metrics::Cause;
use crate::model::sim::evidence::Sends;
use crate::scenario::{BrokerSettings, Producer};

/// What tells apart the reasons for which a producer's message is late to its destination.
#[derive(Default)]
pub(super) struct Sender {
    /// When a limit last held it up. Messages that were due before then waited for that.
    pub blocked_until: SimTime,
    /// When it last came back to a broker that had stopped.
    pub reconnected: SimTime,
    /// With a `batch`: when the last message that it has sent was due.
    pub last_in_batch: SimTime,
    /// Its `delay`, with the scheduler's tick.
    delay: Span,
    last_entered: SimTime,
    pub sends: Sends,
}

impl Sender {
    pub fn new(producer: &Producer, broker: &BrokerSettings) -> Self {
        let tick = if producer.delay.is_zero() { Span::ZERO } else { broker.scheduler_tick };
        Self { delay: producer.delay + tick, ..Self::default() }
    }

    /// Charges a consumer's `history` for a message that was due at `sent`, and enters `now`.
    #[inline(always)]
    pub fn charge(&mut self, history: &mut History, sent: SimTime, now: SimTime) {
        let mut from = sent.max(history.began());
        if self.blocked_until.max(self.last_in_batch) > from || !self.delay.is_zero() {
            let held = (self.last_in_batch.max(from) + self.delay).min(now);
            let blocked = self.blocked_until.clamp(held, now);
            history.spent[Cause::Held] += nanos(held - from);
            let reconnected = self.reconnected.clamp(held, blocked);
            history.spent[Cause::Unreachable] += nanos(reconnected - held);
            history.spent[Cause::Blocked] += nanos(blocked - reconnected);
            self.sends.held += nanos(held - from);
            from = blocked;
        }
        history.spent[Cause::Sending] += nanos(now - from);
        self.sends.behind += now - from.max(self.last_entered);
        self.sends.sending += nanos(now - from);
        self.last_entered = now;
    }
}
