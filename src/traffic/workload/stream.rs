//! One producer's messages in one replication, made as they are due.

use super::arrivals::Times;
use super::generator::Draws;
use super::plan::{Pace, ProducerPlan};
use crate::Result;
use crate::data::header;
use crate::data::trace::{Replay, Trace};
use crate::engine::{Rng, Seed, SimTime};
use crate::selector::{Schema, Slot, Value};

/// A backlog repeats at most this many rows from the top of its producer's trace.
const MAX_BACKLOG_ROWS: u64 = 10_000;

/// The latest message of a [`Stream`], which overwrites it with the next.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    /// Headers and properties, by [`Slot`].
    pub values: Vec<Value>,
    /// Its sequence number among its producer's messages, from 0.
    pub number: u64,
    /// The size of the body, in bytes.
    pub size: u32,
    pub priority: u8,
    pub persistent: bool,
}

/// The messages of one producer, in order of time.
pub(crate) struct Stream<'a> {
    plan: &'a ProducerPlan,
    clock: Clock<'a>,
    draws: Vec<Draws<'a>>,
    /// Draws for the slots that are still empty after `draws`.
    fallbacks: Vec<Draws<'a>>,
    /// `None` where every message has the same size.
    sizes: Option<Rng>,
    priority: Option<Slot>,
    delivery_mode: Option<Slot>,
    /// Whether messages differ in anything but their number and the columns of a trace.
    varies: bool,
    message: Message,
    /// How many messages it has made, and the most that it may, backlog included.
    made: u64,
    most: u64,
}

enum Clock<'a> {
    Timetable(Times<'a>),
    Trace(Box<Recording<'a>>),
    ClosedLoop,
    After,
}

struct Recording<'a> {
    replay: Replay<'a>,
    speed: f64,
    backlog_rows: Vec<Vec<Value>>,
    has_ended: bool,
}

impl<'a> Stream<'a> {
    pub(super) fn new(plan: &'a ProducerPlan, schema: &Schema, replication: Seed) -> Result<Self> {
        let seed = replication.named("producer").named(&plan.name);
        let clock = match &plan.pace {
            Pace::Timetable(timetable) => Clock::Timetable(timetable.times(seed.named("arrivals"))),
            Pace::Trace { trace, speed } => Clock::Trace(Box::new(Recording {
                replay: trace.replay()?,
                speed: *speed,
                has_ended: false,
                backlog_rows: first_rows(trace, plan.backlog.min(MAX_BACKLOG_ROWS))?,
            })),
            Pace::ClosedLoop => Clock::ClosedLoop,
            Pace::After => Clock::After,
        };
        let property_seed = seed.named("property");
        let mut values = vec![Value::Null; schema.len()];
        let mut draws = Vec::new();
        for (slot, generator) in &plan.generators {
            match generator.constant() {
                // A constant is written once, unless each row of a trace overwrites it.
                Some(value) if !plan.columns.contains(slot) => values[slot.0] = value.clone(),
                _ => draws.push(generator.draws(*slot, property_seed.named(schema.name(*slot)))),
            }
        }
        let mut fallbacks = Vec::new();
        for (slot, generator) in &plan.fallbacks {
            fallbacks.push(generator.draws(*slot, property_seed.named(schema.name(*slot))));
        }
        let size = plan.size.constant();
        let sizes = if size.is_none() { Some(seed.named("size").stream()) } else { None };
        let priority = schema.slot(header::PRIORITY);
        let delivery_mode = schema.slot(header::DELIVERY_MODE);
        let fills_slots = !(draws.is_empty() && fallbacks.is_empty() && plan.copies.is_empty());
        let sets_fields = sizes.is_some() || priority.is_some() || delivery_mode.is_some();
        Ok(Self {
            plan,
            clock,
            draws,
            fallbacks,
            sizes,
            priority,
            delivery_mode,
            varies: fills_slots || sets_fields,
            message: Message {
                values,
                number: 0,
                size: size.map_or(0, whole_bytes),
                priority: plan.priority,
                persistent: plan.persistent,
            },
            made: 0,
            most: plan.messages.unwrap_or(u64::MAX).saturating_add(plan.backlog),
        })
    }

    /// Makes the next message, and gives the time at which it is meant to be sent.
    ///
    /// The backlog comes first, at [`SimTime::START`]. It is all that a closed loop gives here.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<SimTime>> {
        let time = if self.made < self.plan.backlog {
            Some(self.next_of_backlog())
        } else if self.made == self.most {
            None
        } else {
            match &mut self.clock {
                Clock::Timetable(times) => times.next(),
                Clock::Trace(recording) => recording.next(self.plan, &mut self.message.values)?,
                Clock::ClosedLoop | Clock::After => return Ok(None),
            }
        };
        match time {
            Some(time) => self.make(time),
            None => self.most = self.made,
        }
        Ok(time)
    }

    /// Makes a closed loop's next message, meant for `now`, unless it is past `stop` or `messages`.
    pub fn advance_at(&mut self, now: SimTime) -> Result<Option<SimTime>> {
        debug_assert!(
            matches!(self.clock, Clock::ClosedLoop),
            "only a closed loop is told the time"
        );
        if self.made == self.most || now >= self.plan.active.end {
            return Ok(None);
        }
        self.make(now);
        Ok(Some(now))
    }

    /// Makes a closed loop's next message as if the loop had just started. Any other producer gives
    /// `None`.
    pub fn advance_loop_at_start(&mut self) -> Result<Option<SimTime>> {
        match self.clock {
            Clock::ClosedLoop => self.advance_at(self.plan.active.start),
            _ => Ok(None),
        }
    }

    /// Whether a producer with `after` is within its `start`, `stop` and `messages`.
    pub fn may_send(&self, now: SimTime) -> bool {
        self.made < self.most && self.plan.active.contains(&now)
    }

    /// Makes the message of a producer with `after`, from the `row` and the `priority` of the one in hand.
    pub fn derive(&mut self, now: SimTime, row: &[Value], priority: u8) {
        for slot in &self.plan.inherited {
            self.message.values[slot.0] = row[slot.0].clone();
        }
        if self.plan.inherits_priority {
            self.message.priority = priority;
        }
        self.make(now);
    }

    /// Makes a message as if at `now`, though the producer may send none then. A trace keeps its own
    /// times, and runs out. A producer with `after` has none.
    pub fn sample(&mut self, now: SimTime) -> Result<Option<SimTime>> {
        if matches!(self.clock, Clock::Trace(_) | Clock::After) {
            return self.advance();
        }
        self.make(now);
        Ok(Some(now))
    }

    #[inline]
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Whether it has made all its `messages`, or all the rows of its trace.
    pub fn is_used_up(&self) -> bool {
        let after_backlog = self.made.saturating_sub(self.plan.backlog);
        self.plan.messages.is_some_and(|most| after_backlog >= most)
            || matches!(&self.clock, Clock::Trace(recording) if recording.has_ended)
    }

    fn next_of_backlog(&mut self) -> SimTime {
        if let Clock::Trace(recording) = &self.clock {
            let rows = &recording.backlog_rows;
            let row = &rows[(self.made % rows.len() as u64) as usize];
            for (slot, value) in self.plan.columns.iter().zip(row) {
                self.message.values[slot.0] = value.clone();
            }
        }
        SimTime::START
    }

    #[inline(always)]
    fn make(&mut self, now: SimTime) {
        self.message.number = self.made;
        self.made += 1;
        if self.varies {
            self.vary(now);
        }
    }

    fn vary(&mut self, now: SimTime) {
        let message = &mut self.message;
        for draws in &mut self.draws {
            draws.fill(&mut message.values, message.number, now);
        }
        for draws in &mut self.fallbacks {
            if matches!(message.values[draws.slot.0], Value::Null) {
                draws.fill(&mut message.values, message.number, now);
            }
        }
        for copy in &self.plan.copies {
            message.values[copy.slot.0] = message.values[copy.original.0].clone();
        }
        if let Some(rng) = &mut self.sizes {
            message.size = whole_bytes(self.plan.size.sample(rng));
        }
        if let Some(slot) = self.priority
            && let Value::Long(priority) = message.values[slot.0]
        {
            message.priority = priority as u8;
        }
        if let Some(slot) = self.delivery_mode {
            message.persistent = message.values[slot.0] == header::delivery_mode(true);
        }
    }
}

impl Recording<'_> {
    fn next(&mut self, plan: &ProducerPlan, values: &mut [Value]) -> Result<Option<SimTime>> {
        let Some(recorded) = self.replay.next(values, &plan.columns)? else {
            self.has_ended = true;
            return Ok(None);
        };
        // Scaling goes through a float, which is not exact beyond 104 days.
        let offset = if self.speed == 1.0 { recorded } else { recorded.scaled(self.speed.recip()) };
        let time = plan.active.start + offset;
        Ok((time < plan.active.end).then_some(time))
    }
}

fn first_rows(trace: &Trace, most: u64) -> Result<Vec<Vec<Value>>> {
    let mut rows = Vec::new();
    if most > 0 {
        let slots: Vec<Slot> = (0..trace.columns.len()).map(Slot).collect();
        let mut row = vec![Value::Null; slots.len()];
        let mut replay = trace.replay()?;
        while (rows.len() as u64) < most && replay.next(&mut row, &slots)?.is_some() {
            rows.push(row.clone());
        }
    }
    Ok(rows)
}

/// Rounds, and saturates at 4 GiB.
fn whole_bytes(size: f64) -> u32 {
    (size + 0.5) as u32
}
