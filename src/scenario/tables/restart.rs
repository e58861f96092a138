//! A broker's `down` and `reconnect`: when it stops, and when its clients are back.

use std::ops::Range;

use super::broker::backoff_factor;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::keys;
use crate::scenario::field::Field;
use crate::scenario::shape::Shape::{Either, Form, Limit, Number, Word};
use crate::scenario::shape::{DURATION, Section, Shape};

/// No client tries more often, which also bounds the tries that have to be worked out.
const MIN_DELAY: Span = Span::from_millis(1);

pub(super) const RECONNECT: Shape = Form(&Either(&Word(&["failover"]), &DURATION), &BACK_OFF);

pub(in crate::scenario) static BACK_OFF: Section = Section::new(
    "`reconnect`",
    &[keys! {
        /// The wait after the first try.
        delay: DURATION;
        /// Each wait is this many times the one before. Default: 1.
        factor: Number;
        /// The longest wait. Default: unlimited.
        max: Limit(&DURATION);
    }],
)
.requiring(&["delay"]);

/// How clients try to reach a broker that has stopped. The first try is at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reconnect {
    delay: Span,
    factor: f64,
    max: Span,
    /// Classic's transport keeps the connection, and has a send wait where others have it fail.
    pub is_failover: bool,
}

/// The time in which no client can reach the broker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Outage {
    pub stopped: SimTime,
    pub restarted: SimTime,
    /// The first try of the clients that finds it up.
    pub reconnected: SimTime,
}

impl Reconnect {
    const FAILOVER: Self = Self {
        delay: Span::from_millis(10),
        factor: 2.0,
        max: Span::from_millis(30_000),
        is_failover: true,
    };

    pub(super) fn read(field: Field) -> Result<Self> {
        if field.is_word("failover") {
            return Ok(Self::FAILOVER);
        }
        if !field.node.is_table() {
            let help = r#"it may also be "failover", or { delay = "1s", factor = 2, max = "30s" }"#;
            let delay = delay(field).map_err(|error| error.help(help))?;
            return Ok(Self { delay, factor: 1.0, max: delay, is_failover: false });
        }
        let fields = field.fields(&BACK_OFF)?;
        let max = fields.limit("max", delay)?.unwrap_or(Span::FOREVER);
        Ok(Self {
            delay: delay(fields.required("delay")?)?.min(max),
            factor: fields.or("factor", 1.0, backoff_factor)?,
            max,
            is_failover: false,
        })
    }

    /// The wait after each try that fails, without end.
    pub fn waits(self) -> impl Iterator<Item = Span> {
        std::iter::successors(Some(self.delay), move |&wait| Some(self.wait_after(wait)))
    }

    fn wait_after(self, wait: Span) -> Span {
        wait.scaled(self.factor).min(self.max)
    }

    /// What the spans in which the broker is `down` are to its clients. A try that fails is repeated
    /// once after `retry`, before the wait for the next begins.
    pub(super) fn outages(self, down: &[Range<SimTime>], retry: Span) -> Vec<Outage> {
        let mut outages = Vec::<Outage>::new();
        for span in down {
            // A broker that stops again before the clients have found it keeps them away for longer.
            let missed = outages.pop_if(|last| last.reconnected >= span.start);
            let stopped = missed.map_or(span.start, |last| last.stopped);
            let reconnected = stopped + self.first_attempt_after(span.end - stopped, retry);
            outages.push(Outage { stopped, restarted: span.end, reconnected });
        }
        outages
    }

    fn first_attempt_after(self, downtime: Span, retry: Span) -> Span {
        let mut tried = Span::ZERO;
        let mut wait = self.delay;
        while tried < downtime {
            let next_wait = self.wait_after(wait);
            if next_wait == wait {
                let round = retry + wait;
                tried +=
                    round * ((downtime - tried).as_nanos().saturating_sub(1) / round.as_nanos());
            }
            if tried + retry >= downtime {
                return tried + retry;
            }
            tried += retry + wait;
            wait = next_wait;
        }
        tried
    }
}

fn delay(field: Field) -> Result<Span> {
    let delay = field.span()?;
    if delay < MIN_DELAY { Err(field.must_be("at least 1ms")) } else { Ok(delay) }
}

#[cfg(test)]
mod tests {
    use crate::testing::file;

    #[test]
    fn clients_are_back_at_their_first_attempt_that_finds_the_broker_up() {
        let cases: [(&str, &[f64]); 8] = [
            ("down = [['3s', '14.6s']]", &[18.0]),
            ("down = [['3s', '13s']]", &[13.0]),
            ("down = [['3s', '14.6s']]\nreconnect = 'failover'", &[23.47]),
            ("down = [['0s', '100s']]\nreconnect = 'failover'", &[100.95]),
            ("down = [['0s', '8s']]\nreconnect = { delay = '1s', factor = 2 }", &[15.0]),
            ("down = [['0s', '1s'], ['10s', '21.5s']]\nprofile = 'artemis'", &[2.0, 24.0]),
            ("down = [['0s', '1s'], ['4s', '6s']]", &[10.0]),
            ("down = [['0s', '365d']]\nreconnect = '1ms'", &[31_536_000.0]),
        ];
        for (broker, expected_s) in cases {
            let text = format!(
                "duration = '1s'\nproducer = [{{ name = 'p', rate = '1/s' }}]\n[broker]\n{broker}"
            );
            let scenario = file(&text).check().unwrap();
            let outages = scenario.designs[0].broker.outages().into_iter();
            let found = outages.map(|it| it.reconnected.since_start().as_millis_f64() / 1e3);
            assert_eq!(Vec::from_iter(found), expected_s, "{broker}");
        }
    }
}
