//! Which way a backlog moves over a part of a run.

use std::ops::Range;

use super::{RELAXATIONS_TO_SETTLE, SATURATED};
use crate::engine::SimTime;
use crate::metrics::{BUCKETS, Estimate, STRETCHES, Trends};

/// A mean depth that changes by fewer messages has not changed.
const MIN_CHANGE: f64 = 3.0;

/// Some buckets of a run's trends, at least one for each stretch.
#[derive(Clone)]
pub(super) struct Window {
    pub buckets: Range<usize>,
    pub seconds: f64,
}

impl Window {
    /// The whole buckets within `during`. `None` if they are too few to show a trend.
    pub fn new(during: Range<SimTime>, trends: &Trends) -> Option<Self> {
        let position = |time: SimTime| time.since_start().as_millis_f64() / trends.bucket_ms;
        let end = (position(during.end).round() as usize).min(BUCKETS as usize);
        let buckets = position(during.start).ceil() as usize..end;
        let seconds = buckets.len() as f64 * trends.bucket_ms / 1e3;
        (buckets.len() >= STRETCHES).then_some(Self { buckets, seconds })
    }
}

/// The depth of one backlog over a window.
pub(super) struct Trend {
    /// How much deeper it gets, from the start of the window to its end.
    rise: Estimate,
    /// The messages that come for it in the window.
    arrivals: f64,
    /// A smaller change is no more than what is in service, or waits for a batch.
    least_change: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Falling,
    Level,
    /// It is deeper at the end, but chance could explain that.
    PerhapsRising,
    Rising,
}

impl Trend {
    /// `in_hand` is how many messages clients can have without any of them waiting.
    ///
    /// The steps from the mean of one stretch to that of the next are taken as independent, as
    /// they are in a queue that grows. In a stable one they cancel out, which errs on the safe side.
    pub fn of(depths: &[f32], window: &Window, arrivals: f64, in_hand: f64) -> Self {
        let depths = &depths[window.buckets.clone()];
        let mut means = Vec::new();
        for stretch in 0..STRETCHES {
            let start = depths.len() * stretch / STRETCHES;
            let part = &depths[start..depths.len() * (stretch + 1) / STRETCHES];
            means.push(f64::from(part.iter().sum::<f32>()) / part.len() as f64);
        }
        let mut rises = Vec::new();
        for [earlier, later] in means.array_windows() {
            rises.push((later - earlier) * STRETCHES as f64);
        }
        let mean = rises.iter().sum::<f64>() / rises.len() as f64;
        let rise = Estimate::about(mean, &rises).expect("there are several stretches");
        Self { rise, arrivals, least_change: MIN_CHANGE.max(in_hand) }
    }

    /// `backlogs` is how many are looked at in all.
    pub fn direction(&self, backlogs: usize) -> Direction {
        let Estimate { value: rise, error, .. } = self.rise;
        let is_notable = rise.abs() >= (1.0 - SATURATED) * self.arrivals;
        if rise.abs() < self.least_change {
            Direction::Level
        } else if self.rise.is_surely_above(0.0, backlogs) {
            Direction::Rising
        } else if is_notable && rise < 0.0 {
            Direction::Falling
        } else if is_notable && rise > error {
            Direction::PerhapsRising
        } else {
            Direction::Level
        }
    }

    /// Whether it falls by more than chance would let any of so many `backlogs`.
    pub fn surely_falls(&self, backlogs: usize) -> bool {
        Estimate { value: -self.rise.value, ..self.rise }.is_surely_above(0.0, backlogs)
    }

    /// Whether it keeps more of what comes than a stable queue does while it fills to its usual depth.
    pub fn is_steep(&self) -> bool {
        self.rise.value * RELAXATIONS_TO_SETTLE >= self.arrivals
    }

    pub fn per_s(&self, window: &Window) -> f64 {
        self.rise.value / window.seconds
    }
}
