//! The names under which a design's figures are reported.

use indexmap::IndexSet;

use crate::scenario::{Consumer, Design, Replies};
use crate::topology::Topology;

/// The names of a design's producers, consumers and destinations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cast {
    pub design: String,
    /// Each name, and whether it waits for replies.
    pub producers: Vec<(String, bool)>,
    /// Each name, and how many instances it has in all.
    pub consumers: Vec<(String, u64)>,
    pub destinations: Vec<String>,
}

impl Cast {
    /// Its destinations are the topology's, then those for replies.
    pub fn new(design: &Design, topology: &Topology) -> Self {
        let mut destinations: IndexSet<String> =
            topology.destinations.iter().map(|destination| destination.name.clone()).collect();
        for mut name in reply_destinations(design) {
            while destinations.contains(&name) {
                name.push('_');
            }
            destinations.insert(name);
        }
        let instances =
            |consumer: &Consumer| u64::from(consumer.count) * consumer.groups.len() as u64;
        Self {
            design: design.name.clone(),
            producers: design
                .producers
                .iter()
                .map(|producer| (producer.name.clone(), producer.reply.is_some()))
                .collect(),
            consumers: design
                .consumers
                .iter()
                .map(|consumer| (consumer.name.clone(), instances(consumer)))
                .collect(),
            destinations: destinations.into_iter().collect(),
        }
    }
}

/// Temporary queues come and go, so they are reported as one.
fn reply_destinations(design: &Design) -> Vec<String> {
    let requesters = design
        .producers
        .iter()
        .filter_map(|producer| Some((&producer.name, producer.reply?.clients)));
    match design.replies {
        _ if requesters.clone().next().is_none() => Vec::new(),
        Replies::Selector => vec!["replies".into()],
        Replies::Temporary => vec!["temporary".into()],
        Replies::PerClient => requesters
            .flat_map(|(name, clients)| (0..clients).map(move |n| format!("replies-{name}-{n}")))
            .collect(),
    }
}
