//! The names under which a design's figures are reported.

use indexmap::IndexSet;

use crate::scenario::{Consumer, Deadline, Design, Objective, Replies};
use crate::selector::{Compiled, Slot};
use crate::traffic::topology::{Reader, Topology};
use crate::traffic::workload::Workload;

/// The names of a design's producers, consumers and destinations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roster {
    pub design: String,
    /// Each name, and whether it waits for replies.
    pub producers: Vec<(String, bool)>,
    /// Each name, and how many sessions it can have in all.
    pub consumers: Vec<(String, u64)>,
    /// Those of the first consumer, then of the second, and so on.
    pub groups: Vec<Group>,
    pub destinations: Vec<String>,
    /// The objectives that are deadlines, in order.
    pub deadlines: Vec<ConsumerDeadline>,
    /// For each consumer, itself and those that a chain may pass before it. Empty without chains.
    pub stages: Vec<Vec<usize>>,
    /// Each producer with each consumer that it may feed. Empty without chains.
    pub flows: Vec<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub name: String,
    pub consumer: usize,
    pub has_selector: bool,
    /// Whether its consumer has other groups.
    pub is_one_of_many: bool,
    /// Whether others read some destinations in its place.
    pub is_split_by_destination: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ConsumerDeadline {
    pub terms: Deadline,
    /// For one from end to end, the name of the producer with whose messages it begins.
    pub from: Option<String>,
    /// The property whose values have to keep it, in place of the groups.
    pub per: Option<Slot>,
    pub condition: Option<Compiled>,
    /// For each consumer, whether it has to keep it.
    applies: Vec<bool>,
}

impl ConsumerDeadline {
    pub fn covers(&self, consumer: usize) -> bool {
        self.applies[consumer]
    }
}

impl Roster {
    /// A reader's position among all groups.
    pub fn group_of(&self, reader: &Reader) -> usize {
        self.groups_of(reader.consumer).start + reader.group
    }

    pub fn groups_of(&self, consumer: usize) -> std::ops::Range<usize> {
        let before = |limit| self.groups.partition_point(|group| group.consumer < limit);
        before(consumer)..before(consumer + 1)
    }

    /// Its destinations are the topology's, then those for replies.
    pub fn new(
        design: &Design,
        workload: &Workload,
        topology: &Topology,
        objectives: &[Objective],
    ) -> Self {
        let chains = workload.chains();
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
        let groups = design.consumers.iter().enumerate().flat_map(|(index, consumer)| {
            consumer.groups.iter().map(move |group| Group {
                name: group.name.clone(),
                consumer: index,
                has_selector: group.selector.is_some(),
                is_one_of_many: consumer.groups.len() > 1,
                is_split_by_destination: consumer.is_split_by_destination(),
            })
        });
        let deadlines = objectives.iter().filter_map(|objective| {
            let terms = objective.deadline?;
            let applies = design.consumers.iter().map(|it| objective.names(&it.name)).collect();
            let schema = workload.schema();
            Some(ConsumerDeadline {
                terms,
                from: objective.from.clone(),
                per: objective.per.as_ref().and_then(|name| schema.slot(name)),
                condition: objective.selector().map(|selector| selector.compile(schema)),
                applies,
            })
        });
        let mut stages = Vec::new();
        if design.has_chains() {
            for consumer in 0..design.consumers.len() {
                let earlier =
                    chains.stages_before(consumer).into_iter().filter(|&it| it != consumer);
                stages.push(earlier.chain([consumer]).collect());
            }
        }
        let mut flows = Vec::new();
        for producer in 0..design.producers.len() {
            flows.extend(chains.fed_by(producer).iter().map(|&consumer| (producer, consumer)));
        }
        Self {
            stages,
            flows,
            groups: groups.collect(),
            deadlines: deadlines.collect(),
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
