//! The rules of the dead-letter queue. It has the broker's settings, and nobody reads it.

use crate::scenario::{DestinationSettings, WhenFull};

#[derive(Clone, Copy)]
pub(crate) struct DeadLetterQueue {
    /// If not, all of it stays in the memory that the destinations share.
    pub spools: bool,
    /// Whether it writes to the store even what was not persistent.
    pub stores_all: bool,
    /// It keeps no more than this.
    pub max_depth: Option<u64>,
    pub max_bytes: Option<u64>,
}

impl DeadLetterQueue {
    /// One that takes a message whatever its limits, as those hold back only producers.
    pub(super) fn unbounded(settings: &DestinationSettings) -> Self {
        let spools = settings.when_full == WhenFull::Spool;
        Self { spools, stores_all: false, max_depth: None, max_bytes: None }
    }

    pub(super) fn has_room(self, depth: u64, bytes: u64) -> bool {
        self.max_depth.is_none_or(|max| depth < max) && self.max_bytes.is_none_or(|max| bytes < max)
    }

    pub(super) fn stores(self, is_persistent: bool) -> bool {
        is_persistent || self.stores_all
    }

    /// Whether such messages take ever more of the memory or the store.
    pub fn grows_with(self, is_persistent: bool) -> bool {
        let is_bounded = self.max_depth.or(self.max_bytes).is_some();
        !is_bounded && (!self.spools || self.stores(is_persistent))
    }
}
