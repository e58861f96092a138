//! Which selectors match a message. Selectors run once, as it is sent; from then on it carries only the answer.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::ids::{DestinationId, FilterId, GroupId, MatchSetId};
use super::pool::Pool;
use crate::metrics::Groups;

/// The readers of one destination whose selectors match some message.
#[derive(Clone, Debug)]
pub(crate) struct MatchSet {
    pub destination: DestinationId,
    pub filters: SmallVec<[FilterId; 4]>,
    /// The consumer group behind each filter; empty for a reply.
    pub groups: SmallVec<[GroupId; 4]>,
    /// The distinct consumers behind those groups.
    pub consumers: SmallVec<[u32; 4]>,
    /// Messages that carry it, and tables that keep it for later ones.
    holders: u32,
}

impl MatchSet {
    #[inline(always)]
    pub fn group_indices(&self) -> impl Groups {
        self.groups.iter().map(|group| group.index())
    }

    /// Held once, by the caller.
    pub fn new(destination: DestinationId, filters: impl IntoIterator<Item = FilterId>) -> Self {
        let filters = filters.into_iter().collect();
        Self {
            destination,
            filters,
            groups: SmallVec::new(),
            consumers: SmallVec::new(),
            holders: 1,
        }
    }
}

/// Match sets are counted and freed, as overlapping selectors can make any number of them.
#[derive(Default)]
pub(crate) struct MatchSets(Pool<MatchSet>);

impl MatchSets {
    pub fn insert(&mut self, match_set: MatchSet) -> MatchSetId {
        MatchSetId(self.0.insert(match_set))
    }

    #[inline(always)]
    pub fn hold(&mut self, id: MatchSetId) {
        self[id].holders += 1;
    }

    #[inline(always)]
    pub fn release(&mut self, id: MatchSetId) {
        self[id].holders -= 1;
        if self[id].holders == 0 {
            self.0.remove(id.0);
        }
    }
}

impl Index<MatchSetId> for MatchSets {
    type Output = MatchSet;
    #[inline]
    fn index(&self, id: MatchSetId) -> &MatchSet {
        &self.0[id.0]
    }
}

impl IndexMut<MatchSetId> for MatchSets {
    #[inline]
    fn index_mut(&mut self, id: MatchSetId) -> &mut MatchSet {
        &mut self.0[id.0]
    }
}
