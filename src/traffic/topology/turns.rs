//! Destinations that take turns, as the anycast queues of one Artemis address do.

/// Whose turn it is.
#[derive(Default)]
pub(crate) struct Turns {
    next: u32,
}

impl Turns {
    /// Leaves one of the `accepting` destinations, which are in ascending order: the next in turn of
    /// those that have a consumer for the message, or of all if none has.
    pub fn choose(&mut self, accepting: &mut Vec<u32>, mut has_consumer: impl FnMut(u32) -> bool) {
        let passed = accepting.partition_point(|&destination| destination < self.next);
        accepting.rotate_left(passed);
        let Some(&first) = accepting.first() else { return };
        let chosen = accepting.iter().copied().find(|&it| has_consumer(it)).unwrap_or(first);
        accepting.clear();
        accepting.push(chosen);
        self.next = chosen + 1;
    }
}
