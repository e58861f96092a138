//! The part of routing that depends on who is connected: virtual topics, and queues that take turns.

use super::classifier::Classifier;
use super::plan::Plan;
use super::shared::Shared;
use crate::metrics::Sent;
use crate::model::broker::ids::DestinationId;
use crate::scenario::Layout;
use crate::selector::Value;
use crate::traffic::topology::{Copying, Turns};

pub(super) enum LateRouting {
    Turns(Turns),
    VirtualTopics,
}

impl LateRouting {
    pub fn new(plan: &Plan<'_>) -> Option<Self> {
        if plan.topology.takes_turns() {
            return Some(Self::Turns(Turns::new(&plan.topology)));
        }
        plan.topology.has_virtual_topic().then_some(Self::VirtualTopics)
    }

    /// Leaves those of a message's `routes` that it enters now, and counts it if that is none.
    #[inline(never)]
    pub fn narrow(
        &mut self,
        routes: &mut Vec<u32>,
        (row, sent): (&[Value], Sent),
        classifier: &mut Classifier,
        cx: &mut Shared<'_>,
    ) {
        if routes.is_empty() && !matches!(cx.plan.design.layout, Layout::VirtualTopic { .. }) {
            return cx.record_unrouted();
        }
        let mut classify = |id, cx: &mut Shared<'_>| {
            classifier.classify(cx.plan, id, row, &mut cx.broker.messages.match_sets)
        };
        if let Self::Turns(turns) = self {
            return turns.choose(routes, |route| {
                let id = DestinationId(route);
                let wanted = classify(id, cx);
                let readers = &cx.broker.messages.match_sets[wanted].filters;
                cx.broker.destinations[id].channel.subscriptions().has_open_of(readers)
            });
        }
        routes.retain(|&route| {
            let id = DestinationId(route);
            if receives(id, cx) {
                return true;
            }
            let wanted = classify(id, cx);
            if !cx.broker.messages.match_sets[wanted].groups.is_empty() {
                cx.record_missed(sent, wanted);
            }
            false
        });
        cx.recorder.counts.unmatched += f64::from(routes.is_empty());
    }
}

/// False for the queue of a virtual topic that gets no copies now.
fn receives(id: DestinationId, cx: &Shared<'_>) -> bool {
    let destination = &cx.plan.topology.destinations[id];
    let Some(queue) = &destination.virtual_queue else { return true };
    if queue.copying == Copying::SelectedNow {
        return cx.broker.destinations[id].channel.subscriptions().has_open();
    }
    queue.receives_at(&cx.plan.design.consumers[destination.readers[0].consumer], cx.time.now)
}
