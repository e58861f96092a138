//! Whether a design's destinations can be the queues of one Artemis address.

use super::Destination;
use crate::scenario::{Design, Kind, RedeliveryPolicy};

/// The queues of an address share its settings and its limits, and none is a topic.
/// Other destinations have an address each, behind a divert.
pub(crate) fn fit_one_address(design: &Design, destinations: &[Destination]) -> bool {
    let Some(first) = destinations.first() else { return true };
    destinations.iter().all(|other| {
        other.kind == Kind::Queue
            && !other.settings.has_limit()
            && other.settings == first.settings
            && other.has_exclusive_reader(design) == first.has_exclusive_reader(design)
            && redelivery(design, other) == redelivery(design, first)
    })
}

fn redelivery(design: &Design, destination: &Destination) -> RedeliveryPolicy {
    let of_consumers = destination.redeliveries(design);
    of_consumers.first().copied().unwrap_or(destination.settings.redelivery_policy())
}
