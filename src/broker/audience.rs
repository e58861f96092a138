//! Who wants a message. Selectors run once, as it is sent; from then on it carries only the answer.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::ids::{AudienceId, DestinationId, FilterId, TeamId};
use super::pool::Pool;

/// The readers of one destination whose selectors match some message.
#[derive(Clone, Debug)]
pub(super) struct Audience {
    pub destination: DestinationId,
    pub filters: SmallVec<[FilterId; 4]>,
    /// The team behind each filter; empty for a reply.
    pub teams: SmallVec<[TeamId; 4]>,
    /// The distinct consumers behind those teams.
    pub consumers: SmallVec<[u32; 4]>,
    /// Its messages that are enqueued and have yet to meet their fate.
    pub unfinished: u32,
    /// Those that have not been paged in.
    pub in_backlog: u32,
    /// Messages that carry it, and tables that keep it for later ones.
    holders: u32,
}

impl Audience {
    /// Held once, by the caller.
    pub fn new(destination: DestinationId, filters: impl IntoIterator<Item = FilterId>) -> Self {
        let filters = filters.into_iter().collect();
        Self {
            destination,
            filters,
            teams: SmallVec::new(),
            consumers: SmallVec::new(),
            unfinished: 0,
            in_backlog: 0,
            holders: 1,
        }
    }
}

/// Audiences are counted and freed, as overlapping selectors can make any number of them.
#[derive(Default)]
pub(super) struct Audiences(Pool<Audience>);

impl Audiences {
    pub fn insert(&mut self, audience: Audience) -> AudienceId {
        AudienceId(self.0.insert(audience))
    }

    #[inline(always)]
    pub fn hold(&mut self, id: AudienceId) {
        self[id].holders += 1;
    }

    #[inline(always)]
    pub fn let_go(&mut self, id: AudienceId) {
        self[id].holders -= 1;
        if self[id].holders == 0 {
            self.0.remove(id.0);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Audience> {
        self.0.iter()
    }
}

impl Index<AudienceId> for Audiences {
    type Output = Audience;
    #[inline]
    fn index(&self, id: AudienceId) -> &Audience {
        &self.0[id.0]
    }
}

impl IndexMut<AudienceId> for Audiences {
    #[inline]
    fn index_mut(&mut self, id: AudienceId) -> &mut Audience {
        &mut self.0[id.0]
    }
}
