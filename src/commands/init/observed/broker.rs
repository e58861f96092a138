//! The limits of a running broker, as `[broker]`.

use super::has_unwanted;
use crate::commands::init::draft::Draft;
use crate::commands::init::sheet::Basis::{Guessed, Inferred, Read};
use crate::commands::inspect::Inspected;
use crate::observe::Observed;
use crate::vendor::Vendor;
use crate::vendor::config::Figure;

/// The `wire_overhead` of Artemis's profile.
const WIRE_OVERHEAD_BYTES: u64 = 363;
/// Stands in where the broker does not tell the size of its messages.
const GUESSED_BODY_BYTES: u64 = 1024;
const MAX_WINDOW_BYTES: f64 = 1e9;

pub(super) fn fill(draft: &mut Draft, inspected: &Inspected, observed: &Observed) {
    let now = inspected.flow.now;
    let broker = &observed.after.broker;
    let is_classic = observed.after.make == Vendor::Classic;
    draft.set_make(observed.after.make, "it supplies what the broker does not tell");
    draft.set_broker("cores", Figure::Whole(4), Guessed, "the broker does not tell");
    if let Some(bytes) = broker.memory_limit {
        draft.set_broker("total_memory", size_limit(bytes), Read, "the broker's limit");
    }
    if let Some(bytes) = broker.store_limit {
        draft.set_broker("store_limit", size_limit(bytes), Read, "the broker's limit");
    }
    if let Some(messages) = now.page_size {
        draft.set_broker("page_size", count(messages), Read, "MaxPageSize");
    }
    if now.is_prioritized == Some(true) {
        draft.set_broker("prioritized", Figure::Flag(true), Read, "PrioritizedMessages");
    }
    let pending_limits =
        now.subscriptions.iter().filter_map(|subscription| subscription.pending_limit);
    if let Some(limit) = pending_limits.chain(now.ring_size).max() {
        draft.set_broker(
            "pending_limit",
            count(limit),
            Read,
            "the largest limit of a subscription",
        );
    }

    let mut is_at_own_limit = false;
    if let Some(bytes) = now.memory_limit
        && is_classic
        && now.memory_limit != broker.memory_limit
    {
        draft.set_broker("memory_limit", size_limit(bytes), Read, "MemoryLimit");
        is_at_own_limit = now.memory_percent >= Some(100);
    }
    if inspected.flow.is_dropping() {
        draft.set_broker(
            "when_full",
            Figure::Word("reject"),
            Inferred,
            "it is full, and does not page",
        );
        let why = "the depth at which it is full, standing in for a limit in bytes";
        draft.set_broker("max_depth", count(now.depth), Inferred, why);
    } else if inspected.flow.blocks_producers() {
        draft.set_broker("when_full", Figure::Word("block"), Inferred, "producers are held back");
        if !is_at_own_limit {
            let why = "the depth at which they are, standing in for a limit in bytes";
            draft.set_broker("max_depth", count(now.depth), Inferred, why);
        }
    }
    if !is_classic && let Some(bytes) = consumer_window_bytes(inspected) {
        let why = "from what a full consumer holds";
        draft.set_broker("consumer_window", Figure::Bytes(bytes), Inferred, why);
    }
}

/// A consumer that leaves messages of its own waiting has filled its window.
fn consumer_window_bytes(inspected: &Inspected) -> Option<f64> {
    let flow = &inspected.flow;
    if flow.now.waiting() <= flow.slack() || has_unwanted(inspected) {
        return None;
    }
    let mut most_held = None;
    for class in &flow.classes {
        if flow.is_saturated(class) {
            most_held = most_held.max(flow.members(class).map(|reader| reader.now.held).max());
        }
    }
    let held = most_held?;
    if held <= 1 {
        return Some(0.0);
    }
    let message_bytes =
        flow.now.mean_body_bytes.unwrap_or(GUESSED_BODY_BYTES) + WIRE_OVERHEAD_BYTES;
    Some((held as f64 * message_bytes as f64).min(MAX_WINDOW_BYTES))
}

fn size_limit(bytes: u64) -> Figure {
    Figure::size_limit(bytes as f64)
}

fn count(messages: u64) -> Figure {
    Figure::Whole(messages.clamp(1, i32::MAX as u64) as i64)
}
