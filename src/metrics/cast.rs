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
    /// Each name, and how many sessions it can have in all.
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
        let mut readers = vec![0; design.consumers.len()];
        for reader in topology.destinations.iter().flat_map(|destination| &destination.readers) {
            readers[reader.consumer] += 1;
        }
        let instances = |consumer: &Consumer, readers: u64| {
            let groups = consumer.groups.len() as u64;
            consumer.max_subscriptions()
                * if consumer.has_sessions_per_destination() { readers } else { groups }
        };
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
                .zip(readers)
                .map(|(consumer, readers)| (consumer.name.clone(), instances(consumer, readers)))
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
