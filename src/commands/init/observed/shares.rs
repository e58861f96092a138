//! How a destination's messages divide among its selectors.
//!
//! What waits is mostly what is stuck, and so differs from what arrives. The shares of the traffic
//! therefore come from what each selector's consumers were given.

use super::{Period, has_unwanted};
use crate::commands::inspect::{Inspected, Reader, Sorted, State};
use crate::scenario::Kind;

/// Messages for each class of readers, and last those for nobody.
pub(super) struct Shares {
    pub arriving: Vec<f64>,
    pub waiting: Vec<f64>,
    /// The classes whose messages are stuck.
    stuck: Vec<usize>,
    /// No browse shows how many messages are stuck.
    pub is_guess: bool,
}

impl Shares {
    pub fn of(inspected: &Inspected, period: &Period) -> Self {
        let flow = &inspected.flow;
        let mut shares = Self {
            arriving: per_class(inspected, &|reader| arrived_for(reader, period)),
            waiting: per_class(inspected, &|reader| reader.now.held as f64),
            stuck: stuck_classes(inspected),
            is_guess: false,
        };
        let earlier = if period.is_lifetime { None } else { flow.then };
        let is_window_blocked =
            has_unwanted(inspected) || inspected.state() == State::WindowBlocked;
        if flow.now.kind == Kind::Topic {
            let published = flow.now.enqueued - earlier.map_or(0, |then| then.enqueued);
            shares.add_unselected(inspected, published as f64);
        } else if flow.is_window_full() && is_window_blocked {
            shares.estimate_behind_full_window(inspected);
        } else {
            let waiting = flow.now.waiting() as f64;
            let growth = waiting - earlier.map_or(0.0, |then| then.waiting() as f64);
            // What arrives behind a full window may be for any class.
            shares.is_guess = inspected.may_hide_blocked_window();
            let all = Vec::from_iter(0..shares.unwanted());
            let growing = if shares.is_guess { &all } else { &shares.stuck };
            divide_evenly(growth, growing, &mut shares.arriving);
            divide_evenly(waiting, &shares.stuck, &mut shares.waiting);
        }
        shares
    }

    /// The index of the messages for nobody.
    pub fn unwanted(&self) -> usize {
        self.arriving.len() - 1
    }

    pub fn class_of(&self, message: &Sorted) -> usize {
        let stuck = message.takers.iter().find(|class| self.stuck.contains(class));
        stuck.or(message.takers.last()).copied().unwrap_or(self.unwanted())
    }

    /// On a topic, what the selectors did not take is the rest of the traffic.
    fn add_unselected(&mut self, inspected: &Inspected, published: f64) {
        let mut selected = 0.0;
        let mut unselective = None;
        for index in 0..self.unwanted() {
            if inspected.flow.classes[index].selector.is_some() {
                selected += self.arriving[index];
            } else {
                unselective.get_or_insert(index);
            }
        }
        let rest = unselective.unwrap_or(self.unwanted());
        let left = published - selected;
        self.arriving[rest] = if left > inspected.flow.slack() as f64 { left } else { 0.0 };
    }

    /// Nothing passes the window in the mix in which it arrives. But what was consumed and what
    /// heads the queue are together the first messages that were sent.
    fn estimate_behind_full_window(&mut self, inspected: &Inspected) {
        let now = inspected.flow.now;
        let browsed = &inspected.browsed;
        let head_length = browsed
            .iter()
            .take_while(|message| self.stuck.contains(&self.class_of(message)))
            .count();
        let mut head = self.tally(&browsed[..head_length]);
        let tail = self.tally(&browsed[head_length..]);
        if head_length == 0 {
            self.is_guess = true;
            let each = now.page_size.unwrap_or(0) as f64 / self.stuck.len() as f64;
            for &class in &self.stuck {
                head[class] = each + self.waiting[class];
            }
        }
        let mut first_sent = per_class(inspected, &|reader| reader.now.consumed as f64);
        for (class, sent) in first_sent.iter_mut().enumerate() {
            *sent = *sent + head[class] + tail[class];
        }
        // The messages behind the stuck ones are a fair sample of recent traffic, but a small one.
        self.arriving = if differs_beyond_chance(&tail, &first_sent) { tail } else { first_sent };
        let behind_head = (now.depth as f64 - total(&head)).max(0.0);
        let scale = behind_head / total(&self.arriving);
        for (class, waiting) in self.waiting.iter_mut().enumerate() {
            *waiting = head[class] + scale * self.arriving[class];
        }
    }

    fn tally(&self, messages: &[Sorted]) -> Vec<f64> {
        let mut counts = vec![0.0; self.arriving.len()];
        for message in messages {
            counts[self.class_of(message)] += 1.0;
        }
        counts
    }
}

/// Adds an equal part of `messages` to the count of each of `classes`. A fall takes none below zero.
fn divide_evenly(messages: f64, classes: &[usize], counts: &mut [f64]) {
    for &class in classes {
        counts[class] = (counts[class] + messages / classes.len() as f64).max(0.0);
    }
}

/// A figure of the readers for each class, and last a zero for the messages for nobody.
fn per_class(inspected: &Inspected, figure: &dyn Fn(&Reader) -> f64) -> Vec<f64> {
    let flow = &inspected.flow;
    let mut totals = Vec::new();
    for class in &flow.classes[..inspected.coverage.selectors.len()] {
        let figures = flow.members(class).map(figure);
        // On a topic each member gets every message.
        let total =
            if flow.now.kind == Kind::Queue { figures.sum() } else { figures.fold(0.0, f64::max) };
        totals.push(if total > 0.0 { total } else { 0.0 });
    }
    totals.push(0.0);
    totals
}

/// The messages that a reader finished, lost or fell behind by in the period.
fn arrived_for(reader: &Reader, period: &Period) -> f64 {
    let growth = match reader.growth() {
        Some(growth) if !period.is_lifetime => growth as f64,
        _ => reader.now.backlog() as f64,
    };
    (period.finished(reader) + reader.discarded().unwrap_or(0)) as f64 + growth
}

fn stuck_classes(inspected: &Inspected) -> Vec<usize> {
    let flow = &inspected.flow;
    let unwanted = inspected.coverage.selectors.len();
    if has_unwanted(inspected) {
        return vec![unwanted];
    }
    (0..unwanted).filter(|&class| flow.is_saturated(&flow.classes[class])).collect()
}

/// Whether some count of `sample` is over three standard deviations from its share in `population`.
fn differs_beyond_chance(sample: &[f64], population: &[f64]) -> bool {
    let sampled = total(sample);
    let all = total(population);
    for (seen, part) in sample.iter().zip(population) {
        let expected = sampled * part / all;
        if (seen - expected).abs() > 3.0 * expected.sqrt() + 1.0 {
            return true;
        }
    }
    false
}

fn total(counts: &[f64]) -> f64 {
    counts.iter().sum()
}
