//! Who owns each JMSXGroupID on a queue.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::broker::ids::SeatId;

#[derive(Debug, Default)]
pub(super) struct Groups {
    /// Each group's owner, and when it was last dispatched.
    owners: FxHashMap<u64, (SeatId, u64)>,
    by_last_use: BTreeMap<u64, u64>,
    uses: u64,
}

impl Groups {
    pub fn owner(&self, group: u64) -> Option<SeatId> {
        self.owners.get(&group).map(|&(owner, _)| owner)
    }

    /// Notes a dispatch, and returns whether it gave `seat` a new group.
    pub fn dispatched(&mut self, group: u64, seat: SeatId) -> bool {
        self.uses += 1;
        self.by_last_use.insert(self.uses, group);
        let earlier = self.owners.insert(group, (seat, self.uses));
        earlier.map(|(_, used)| self.by_last_use.remove(&used)).is_none()
    }

    /// If there are more than `most` groups, forgets the one unused for longest and returns its owner.
    pub fn evict_beyond(&mut self, most: usize) -> Option<SeatId> {
        if self.owners.len() <= most {
            return None;
        }
        let (_, group) = self.by_last_use.pop_first()?;
        self.owners.remove(&group).map(|(owner, _)| owner)
    }

    /// Returns how many groups `seat` owned.
    pub fn disown(&mut self, seat: SeatId) -> usize {
        let lost = self.owners.extract_if(|_, (owner, _)| *owner == seat);
        lost.map(|(_, (_, used))| self.by_last_use.remove(&used)).count()
    }
}
