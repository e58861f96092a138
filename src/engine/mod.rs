//! The simulation kernel: an integer clock, an event queue and random streams.

mod events;
mod random;
mod time;

pub(crate) use events::{EventQueue, Timer};
pub(crate) use random::{Rng, Seed, SplitMix64};
pub(crate) use time::{SimTime, Span};
