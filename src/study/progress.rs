//! How far a study has come, and the way to stop it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::metrics::BUCKETS;
use crate::{Error, Result};

/// Shared between the simulations and whoever watches them.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    expected: AtomicU64,
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// Announces this many more replications of one design.
    pub fn expect(&self, simulations: u64) {
        self.expected.fetch_add(simulations * u64::from(BUCKETS), Relaxed);
    }

    /// A simulation has done another bucket. The error tells it to stop.
    pub(super) fn advance(&self) -> Result<()> {
        self.done.fetch_add(1, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::failure("interrupted")) } else { Ok(()) }
    }

    /// Steps done, and steps expected.
    pub fn steps(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.expected.load(Relaxed))
    }
}
