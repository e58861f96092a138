//! Consumers that hold messages and acknowledge none: hung, failing, or with a batch open.

use super::is_backlog;
use crate::commands::inspect::flow::Class;
use crate::commands::inspect::{Finding, Movement, Reader, State};

/// What lasts longer than this is taken to be no batch that fills, and no burst.
pub(in crate::commands::inspect) const MAX_PASSING_S: f64 = 60.0;
/// If its equals finish this many messages each, a consumer that is as fast finishes none by chance
/// once in 150 times.
const SIGNIFICANT_FINISHED: u64 = 5;
/// Classic's client retries a message six times, a second apart, and does nothing else meanwhile.
const STOCK_RETRIES_S: f64 = 6.0;
/// Retries are the cause of a backlog if they take this share of the consumers' time.
const COSTLY_RETRIES: f64 = 0.25;

/// The readers of a queue that are still, unless long work explains it.
pub(super) fn on_queue(flow: &Movement) -> Option<Finding> {
    let mut hung = Vec::new();
    let mut undecided = Vec::new();
    for class in &flow.classes {
        for &index in &class.members {
            match state_of(&flow.readers[index], class, flow) {
                State::Hung => hung.push(index),
                State::Unacknowledged => undecided.push(index),
                _ => {}
            }
        }
    }
    Finding::about(State::Hung, hung).or(Finding::about(State::Unacknowledged, undecided))
}

fn state_of(reader: &Reader, class: &Class, flow: &Movement) -> State {
    if !reader.is_still() {
        return State::Healthy;
    }
    let others: Vec<_> = flow.members(class).filter(|other| !other.is_still()).collect();
    let others_finished: u64 = others.iter().filter_map(|other| other.finished).sum();
    let others_are_fast = others_finished / others.len().max(1) as u64 >= SIGNIFICANT_FINISHED;
    let others_gather = others
        .iter()
        .flat_map(|other| other.samples())
        .any(|sample| is_backlog(sample.held, Some(0)));
    let work_is_long =
        !others_are_fast && others_finished > 0 && others.iter().all(|other| other.now.held > 0);
    let keeps_messages_waiting = flow.now.waiting() > 0 && flow.is_saturated(class);
    // One that fills a batch goes on taking messages, and its equals fill batches too.
    let takes_none = reader.given() == Some(0);
    if others_are_fast && (takes_none || !others_gather) {
        State::Hung
    } else if work_is_long || (reader.now.held <= 1 && !keeps_messages_waiting) {
        State::Healthy
    } else if (takes_none && keeps_messages_waiting) || !may_fill_batch(reader, flow) {
        State::Hung
    } else {
        State::Unacknowledged
    }
}

/// Whether what a still `reader` holds could be an open batch.
pub(super) fn may_fill_batch(reader: &Reader, flow: &Movement) -> bool {
    may_be_batch(reader.now.held, reader.given(), reader.now.consumed, flow)
}

/// The same for all consumers of a queue on which none is finished.
pub(super) fn may_fill_batches(flow: &Movement) -> bool {
    let now = flow.now;
    now.waiting() <= flow.slack() && may_be_batch(now.depth, flow.arrived(), now.consumed, flow)
}

/// A batch is no larger than all that was `consumed` so far, and at the pace of the messages `given`
/// between the samples it has not taken long to gather.
fn may_be_batch(held: u64, given: Option<u64>, consumed: u64, flow: &Movement) -> bool {
    let intervals = match given {
        Some(given @ 1..) => held as f64 / given as f64,
        _ => 1.0,
    };
    held <= consumed && flow.seconds.is_none_or(|seconds| intervals * seconds < MAX_PASSING_S)
}

/// Whether redeliveries, and not first ones, are most of what the consumers get.
pub(super) fn is_redelivering(flow: &Movement) -> bool {
    let Some(redelivered) = flow.redelivered() else { return false };
    let gives_up = flow.dead_lettered > Some(flow.slack());
    !gives_up && Some(redelivered) > flow.finished() && is_backlog(redelivered, flow.finished())
}

/// Whether the stock retries of its dead letters would take much of the time of Classic's consumers.
pub(super) fn are_retries_costly(flow: &Movement) -> bool {
    let is_retried_by_client = flow.now.dead_lettered.is_none();
    let Some(per_second) = flow.per_second(flow.dead_lettered) else { return false };
    let share = per_second * STOCK_RETRIES_S / flow.now.consumer_count as f64;
    // Far more than all their time shows that they do not wait so long.
    is_retried_by_client && (COSTLY_RETRIES..1.0 / COSTLY_RETRIES).contains(&share)
}
