//! A broker that somebody else stops: how the clients come back, and whether it stopped on time.

use std::ops::Range;
use std::time::Duration;

use crate::engine::{SimTime, Span};
use crate::live::interruptions::STOP_TOLERANCE;
use crate::live::plan::Plan;
use crate::live::run::span;
use crate::vendor::millis;
use crate::{Error, Result, format};

pub(super) struct Outages {
    down: Vec<Range<SimTime>>,
    /// How many of them a connection has failed for.
    seen: usize,
    /// How long the broker may take to answer once it is due back.
    timeout: Span,
}

impl Outages {
    pub fn new(plan: &Plan, timeout: Duration) -> Self {
        Self { down: plan.down().cloned().collect(), seen: 0, timeout: span(timeout) }
    }

    /// A connection has failed. Returns whether the scenario has the broker down at that time.
    pub fn explain_loss(&mut self, at: SimTime) -> bool {
        let covers = |down: &Range<SimTime>| down.start <= at + STOP_TOLERANCE && at < down.end;
        let Some(nth) = self.down.iter().rposition(covers) else { return false };
        self.seen = self.seen.max(nth + 1);
        true
    }

    /// Whether the broker need not answer at `now`.
    pub fn excuse_silence(&self, now: SimTime) -> bool {
        self.down[..self.seen].last().is_some_and(|down| now < down.end + self.timeout)
    }

    /// Fails if the broker is still running when it should have stopped.
    pub fn check_stopped(&self, now: SimTime) -> Result<()> {
        match self.down.get(self.seen) {
            Some(down) if now > down.start + STOP_TOLERANCE => {
                let due = format::millis(down.start.since_start().as_millis_f64());
                Err(Error::failure(format!("the broker was not stopped at {due}, as `down` says"))
                    .help("scripts/play-restarts starts a test broker, and kills it on time"))
            }
            _ => Ok(()),
        }
    }
}

/// The waits between a client's tries to reconnect, in milliseconds and with commas between. The last
/// is repeated. `None` if the broker never stops.
pub(super) fn reconnect_waits(plan: &Plan) -> Option<String> {
    plan.down().next()?;
    let mut waits = Vec::new();
    let mut tried = SimTime::START;
    for wait in plan.design.broker.reconnect.waits() {
        if tried >= plan.end() || waits.last() == Some(&wait) {
            break;
        }
        waits.push(wait);
        tried = tried + wait;
    }
    Some(Vec::from_iter(waits.into_iter().map(|wait| millis(wait).to_string())).join(","))
}
