//! What the benchmarks need of the crate's insides. It is no part of the API: any release may change
//! or remove it.

use crate::engine::{EventQueue, SimTime, Span};
use crate::selector::{Compiled, Schema, Value};
use crate::{Result, Selector};

/// The event queue, with a clock in nanoseconds.
#[derive(Default)]
pub struct Events {
    queue: EventQueue<u64>,
    now: SimTime,
}

impl Events {
    /// Schedules `event` after any delay.
    #[inline]
    pub fn schedule(&mut self, delay_ns: u64, event: u64) {
        self.queue.schedule(self.now + Span::from_nanos(delay_ns), event);
    }

    /// Moves the clock to the next event, and returns it.
    #[inline]
    pub fn advance(&mut self) -> Option<u64> {
        let (at, event) = self.queue.pop_until(SimTime::NEVER)?;
        self.now = at;
        Some(event)
    }
}

/// A selector and a message, both in the form that a simulation holds them in.
pub struct Evaluation {
    selector: Compiled,
    row: Vec<Value>,
}

impl Evaluation {
    /// `message` is a JSON object of properties.
    pub fn new(selector: &Selector, message: &serde_json::Value) -> Result<Self> {
        let (mut schema, mut row) = (Schema::default(), Vec::new());
        for (name, value) in message.as_object().into_iter().flatten() {
            schema.add(name);
            row.push(Value::from_json(value)?);
        }
        Ok(Self { selector: selector.compile(&schema), row })
    }

    /// Evaluates the selector afresh.
    #[inline]
    pub fn matches(&self) -> bool {
        self.selector.matches(&self.row)
    }
}
