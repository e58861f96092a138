//! How far a study has come, and the way to stop it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::metrics::BUCKETS;
use crate::{Error, Result};

/// Shared between the simulations and whoever watches them. Clones count together.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    shared: Arc<Counts>,
    /// The steps that one bucket of one simulation counts for.
    weight: u64,
}

#[derive(Debug, Default)]
struct Counts {
    expected: AtomicU64,
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Default for Progress {
    fn default() -> Self {
        Self { shared: Arc::default(), weight: 1 }
    }
}

impl Progress {
    /// For simulations that take `weight` times as long as others, so that the time left is true.
    pub(super) fn weighted(&self, weight: u64) -> Self {
        Self { shared: self.shared.clone(), weight }
    }

    /// Announces this many more replications of one design.
    pub fn expect(&self, simulations: u64) {
        self.shared.expected.fetch_add(simulations * self.weight * u64::from(BUCKETS), Relaxed);
    }

    /// A simulation has done another bucket. The error tells it to stop.
    pub(super) fn advance(&self) -> Result<()> {
        self.shared.done.fetch_add(self.weight, Relaxed);
        self.go_on()
    }

    /// An error once it is cancelled.
    pub(super) fn go_on(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::failure("interrupted")) } else { Ok(()) }
    }

    /// Stops every simulation at the end of its bucket.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.shared.cancelled.load(Relaxed)
    }

    /// Steps done, and steps expected.
    pub fn steps(&self) -> (u64, u64) {
        (self.shared.done.load(Relaxed), self.shared.expected.load(Relaxed))
    }
}
