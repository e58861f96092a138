//! Who owns each JMSXGroupID on a queue.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::broker::ids::SubscriptionId;

/// Which messages of a queue go to one owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grouping {
    None,
    ById,
    /// The first to take a message gets them all.
    AllAsOne,
}

#[derive(Debug, Default)]
pub(super) struct Groups {
    /// Each group's owner, and when it was last dispatched.
    owners: FxHashMap<u64, (SubscriptionId, u64)>,
    by_last_use: BTreeMap<u64, u64>,
    uses: u64,
}

impl Groups {
    pub fn owner(&self, group: u64) -> Option<SubscriptionId> {
        self.owners.get(&group).map(|&(owner, _)| owner)
    }

    /// Notes a dispatch, and returns whether it gave `subscription` a new group.
    pub fn dispatched(&mut self, group: u64, subscription: SubscriptionId) -> bool {
        self.uses += 1;
        self.by_last_use.insert(self.uses, group);
        let earlier = self.owners.insert(group, (subscription, self.uses));
        earlier.map(|(_, used)| self.by_last_use.remove(&used)).is_none()
    }

    /// If there are more than `most` groups, forgets the one unused for longest and returns its owner.
    pub fn evict_beyond(&mut self, most: usize) -> Option<SubscriptionId> {
        if self.owners.len() <= most {
            return None;
        }
        let (_, group) = self.by_last_use.pop_first()?;
        self.owners.remove(&group).map(|(owner, _)| owner)
    }

    /// Returns how many groups `subscription` owned.
    pub fn disown(&mut self, subscription: SubscriptionId) -> usize {
        let lost = self.owners.extract_if(|_, (owner, _)| *owner == subscription);
        lost.map(|(_, (_, used))| self.by_last_use.remove(&used)).count()
    }
}
