//! Finds the audience of a message on a destination.

use rustc_hash::FxHashMap;

use crate::broker::audience::{Audience, Audiences};
use crate::broker::ids::{AudienceId, DestinationId, FilterId};
use crate::broker::plan::Plan;
use crate::selector::Value;

/// Sets of several readers that are kept for the next message, before all are forgotten.
const MOST_REMEMBERED: usize = 16_384;

#[derive(Default)]
pub(super) struct Classifier {
    destinations: Vec<Standing>,
    /// Keyed by the readers, followed by the destination.
    remembered: FxHashMap<Box<[u32]>, AudienceId>,
    matches: Vec<u32>,
}

/// The audiences of a destination that are made beforehand.
#[derive(Clone, Copy)]
struct Standing {
    /// Each reader alone follows it, in order.
    nobody: AudienceId,
    /// Every message's, where no reader has a selector.
    always: Option<AudienceId>,
}

impl Classifier {
    pub fn add_destination(
        &mut self,
        plan: &Plan<'_>,
        id: DestinationId,
        audiences: &mut Audiences,
    ) {
        let readers: Vec<u32> = (0..plan.topology.destinations[id].readers.len() as u32).collect();
        let nobody = audiences.insert(audience(plan, id, &[]));
        for &reader in &readers {
            audiences.insert(audience(plan, id, &[reader]));
        }
        let always = plan.selectors[id].is_none().then(|| match readers[..] {
            [_] => AudienceId(nobody.0 + 1),
            _ => audiences.insert(audience(plan, id, &readers)),
        });
        self.destinations.push(Standing { nobody, always });
    }

    pub fn sole_reader(&self, destination: DestinationId, reader: FilterId) -> AudienceId {
        AudienceId(self.destinations[destination].nobody.0 + 1 + reader.0)
    }

    /// The audience stays valid until the next call, by which time a message must hold it.
    #[inline(always)]
    pub fn classify(
        &mut self,
        plan: &Plan<'_>,
        id: DestinationId,
        row: &[Value],
        audiences: &mut Audiences,
    ) -> AudienceId {
        let standing = self.destinations[id];
        if let Some(always) = standing.always {
            return always;
        }
        if let Some(selectors) = &plan.selectors[id] {
            selectors.matching(row, &mut self.matches);
        }
        match self.matches[..] {
            [] => standing.nobody,
            [reader] => self.sole_reader(id, FilterId(reader)),
            _ => self.several_readers(plan, id, audiences),
        }
    }

    fn several_readers(
        &mut self,
        plan: &Plan<'_>,
        id: DestinationId,
        audiences: &mut Audiences,
    ) -> AudienceId {
        let readers = self.matches.len();
        self.matches.push(id.0);
        if let Some(&known) = self.remembered.get(&self.matches[..]) {
            return known;
        }
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.drain().for_each(|(_, audience)| audiences.let_go(audience));
        }
        let new = audiences.insert(audience(plan, id, &self.matches[..readers]));
        self.remembered.insert(self.matches[..].into(), new);
        new
    }
}

fn audience(plan: &Plan<'_>, id: DestinationId, matches: &[u32]) -> Audience {
    let readers =
        matches.iter().map(|&reader| &plan.topology.destinations[id].readers[reader as usize]);
    let mut audience = Audience::new(id, matches.iter().copied().map(FilterId));
    audience.teams = readers.clone().map(|reader| plan.team(reader)).collect();
    audience.consumers = readers.map(|reader| reader.consumer as u32).collect();
    audience.consumers.sort_unstable();
    audience.consumers.dedup();
    audience
}
