//! What a user should know about a design's input before trusting its results.

use crate::format::listed;
use crate::model::sim::Plan;

/// A note names so many consumers, and counts the rest.
const MAX_NAMED: usize = 3;

/// Notes on the workload, and on what stands in for a shared subscription.
pub(crate) fn notes_on_input(plan: &Plan<'_>) -> Vec<String> {
    let mut notes = plan.workload.notes().to_vec();
    let mut sharing = Vec::new();
    for (index, consumer) in plan.design.consumers.iter().enumerate() {
        if plan.design.shares_by_virtual_topic(index) {
            sharing.push(format!("`{}`", consumer.name));
        }
    }
    if !sharing.is_empty() {
        notes.push(format!(
            "ActiveMQ Classic has no shared subscriptions. For {} the topic is a virtual topic, with \
             a queue that keeps the messages while the consumer is away.",
            listed(sharing.into_iter(), MAX_NAMED)
        ));
    }
    notes
}
