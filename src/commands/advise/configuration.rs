//! The counts and settings that the search varies within one layout.

use super::layouts::Layout;
use crate::scenario::Change;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Configuration {
    /// A count for each consumer of [`Layout::sizes`].
    pub counts: Vec<u32>,
    pub tuning: Tuning,
}

/// The settings besides the counts. `None` leaves a setting as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tuning {
    pub prefetches: Vec<Option<u32>>,
    pub page_size: Option<u32>,
}

/// The cost of a configuration against others of its layout. An earlier field outweighs a later one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    instances: u64,
    changed_settings: usize,
    page_size: Option<u32>,
}

impl Configuration {
    pub fn as_written(layout: &Layout) -> Self {
        Self { counts: layout.sizes.written(), tuning: Tuning::none(layout) }
    }

    pub fn with_tuning(&self, tuning: Tuning) -> Self {
        Self { counts: self.counts.clone(), tuning }
    }

    /// The configuration with one instance fewer of the consumer at `index`.
    pub fn with_one_fewer(&self, index: usize) -> Self {
        let mut fewer = self.clone();
        fewer.counts[index] -= 1;
        fewer
    }

    /// The places of the consumers that have more instances than `least`.
    pub fn consumers_above(&self, least: &[u32]) -> Vec<usize> {
        (0..least.len()).filter(|&index| self.counts[index] > least[index]).collect()
    }

    pub fn instances(&self, layout: &Layout) -> u64 {
        layout.sizes.instances(&self.counts)
    }

    pub fn cost(&self, layout: &Layout) -> Cost {
        Cost {
            instances: self.instances(layout),
            changed_settings: self.tuning.changed_settings(),
            page_size: self.tuning.page_size,
        }
    }

    pub fn settings(&self, layout: &Layout) -> Vec<Change> {
        [layout.sizes.changes(&self.counts), self.tuning.settings(layout)].concat()
    }
}

impl Tuning {
    pub fn none(layout: &Layout) -> Self {
        Self { prefetches: vec![None; layout.prefetches.len()], page_size: None }
    }

    /// Gives every consumer `prefetch`.
    pub fn uniform(layout: &Layout, prefetch: u32) -> Self {
        let mut tuning = Self::none(layout);
        for index in 0..layout.prefetches.len() {
            tuning.set_prefetch(layout, index, prefetch);
        }
        tuning
    }

    /// The prefetch that the consumer at `index` has anyway does not count as a change.
    pub fn set_prefetch(&mut self, layout: &Layout, index: usize, prefetch: u32) {
        self.prefetches[index] = (prefetch != layout.prefetches[index]).then_some(prefetch);
    }

    pub fn changed_settings(&self) -> usize {
        self.prefetches.iter().flatten().count() + usize::from(self.page_size.is_some())
    }

    pub fn settings(&self, layout: &Layout) -> Vec<Change> {
        let mut settings = Vec::new();
        for (size, prefetch) in layout.sizes.consumers.iter().zip(&self.prefetches) {
            if let Some(prefetch) = prefetch {
                let consumer = &layout.design().consumers[size.consumer];
                settings.push(Change::new(consumer.key_path("prefetch"), *prefetch));
            }
        }
        if let Some(page_size) = self.page_size {
            settings.push(Change::new(["broker", "page_size"], page_size));
        }
        settings
    }
}
