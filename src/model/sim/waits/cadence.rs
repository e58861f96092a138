//! When one consumer is sampled.
//!
//! The time in which it has messages is cut into intervals, and each is sampled at one random instant.
//! An interval's length depends only on what came before it, so the sum of the samples has no bias,
//! and no rhythm of the traffic can hide from it.

use rand::Rng;

use super::history::{FAR_LONGER, NOTICEABLE};
use super::nanos;
use crate::engine::{Seed, SimTime, Span, SplitMix64};

/// An interval is this share of the time so far, which keeps the error of a share near 1%.
const SHARE_OF_THE_PAST: f64 = 1.0 / 1000.0;
/// More samples of one message than this would tell little more.
const MAX_SAMPLES_PER_MESSAGE: f64 = 8.0;
/// Even the shortest incident gets so many.
const SAMPLES_PER_INCIDENT: f64 = 4.0;
/// Where a sample visits many sessions, the samples are spread out to so many visits for a message.
const VISITS_PER_MESSAGE: f64 = 8.0;
/// That never makes an interval more than this share of the time so far.
const MAX_SHARE_OF_THE_PAST: f64 = 1.0 / 32.0;
/// The length of the first intervals, before anything is known of the consumer.
const SHORTEST: Span = Span::from_micros(10);

pub(super) struct Cadence {
    rng: SplitMix64,
    /// The interval that the latest sample stands for.
    length: Span,
    end: SimTime,
    /// For how long the consumer has had messages, by the samples so far.
    occupied: Span,
    /// The sessions and destinations that the latest sample looked at.
    visits: usize,
}

/// One look at a consumer, and the time that it stands for.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub at: SimTime,
    pub weight: Span,
}

impl Cadence {
    pub fn new(seed: Seed) -> Self {
        Self {
            rng: seed.draws(),
            length: Span::ZERO,
            end: SimTime::START,
            occupied: Span::ZERO,
            visits: 0,
        }
    }

    /// Picks an instant in the next interval, which ends by the first of the `boundaries` that is
    /// still to come. The consumer has had so many `messages`.
    pub fn next_sample(
        &mut self,
        now: SimTime,
        messages: u64,
        boundaries: [SimTime; 2],
    ) -> Option<SimTime> {
        let start = self.end.max(now);
        let boundary = boundaries.into_iter().find(|&boundary| boundary > start)?;
        self.length = self.next_length(messages).min(boundary - start);
        self.end = start + self.length;
        let offset = (u128::from(self.rng.next_u64()) * u128::from(self.length.as_nanos())) >> 64;
        Some(start + Span::from_nanos(offset as u64))
    }

    fn next_length(&self, messages: u64) -> Span {
        let occupied = nanos(self.occupied);
        let per_message = occupied / messages.max(1) as f64;
        let shortest_incident = nanos(NOTICEABLE).max(FAR_LONGER as f64 * per_message);
        let affordable = per_message * self.visits as f64 / VISITS_PER_MESSAGE;
        let length = (occupied * SHARE_OF_THE_PAST)
            .min(shortest_incident / SAMPLES_PER_INCIDENT)
            .max(per_message / MAX_SAMPLES_PER_MESSAGE)
            .max(affordable.min(occupied * MAX_SHARE_OF_THE_PAST));
        Span::from_nanos_f64(length).max(SHORTEST)
    }

    pub fn sample(&self, at: SimTime) -> Sample {
        Sample { at, weight: self.length }
    }

    /// The latest sample found messages, and made so many `visits`.
    pub fn note_messages(&mut self, visits: usize) {
        self.occupied += self.length;
        self.visits = visits;
    }

    /// Starts with short intervals again, so that a few messages after the warm-up are sampled well.
    pub fn forget_pace(&mut self) {
        self.occupied = Span::ZERO;
    }
}
