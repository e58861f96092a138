//! Destinations that take turns, as the anycast queues of one Artemis address do.

use super::Topology;

/// Whose turn it is.
pub(crate) struct Turns {
    next: u32,

    prefers_consumers: bool,
}

impl Turns {
    pub fn new(topology: &Topology) -> Self {
        Self { next: 0, prefers_consumers: topology.turns_prefer_consumers }
    }
    /// Leaves one of the `accepting` destinations, which are in ascending order: the next in turn.
    /// One address passes over those that have no consumer for the message, unless none has.
    pub fn choose(&mut self, accepting: &mut Vec<u32>, mut has_consumer: impl FnMut(u32) -> bool) {
        let passed = accepting.partition_point(|&destination| destination < self.next);
        accepting.rotate_left(passed);
        let Some(&first) = accepting.first() else { return };
        let mut chosen = first;
        if self.prefers_consumers {
            chosen = accepting.iter().copied().find(|&it| has_consumer(it)).unwrap_or(first);
        }
        accepting.clear();
        accepting.push(chosen);
        self.next = chosen + 1;
    }
}
