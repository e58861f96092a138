//! Whether the messages that wait in a queue are wanted by none of its consumers.
//!
//! A broker hands a message at once to a consumer that wants it and has room. So if all have room,
//! what waits is wanted by none.

use crate::commands::inspect::{Gap, Movement, Sorted, State};
use crate::observe::Destination;

/// `None` if the waiting messages may well be wanted.
pub(super) fn state(flow: &Movement, gap: &Gap, browsed: &[Sorted]) -> Option<State> {
    let now = flow.now;
    let browsed_unwanted = browsed.iter().filter(|message| message.takers.is_empty()).count();
    let look_unwanted = if flow.knows_consumers() {
        let are_most_unwanted = 2 * browsed_unwanted > browsed.len();
        *gap != Gap::None && (every_class_has_room(flow) || are_most_unwanted)
    } else {
        consumers_idle_while_messages_stay(flow)
    };
    if !look_unwanted || now.waiting() == 0 {
        return None;
    }

    let has_stopped = flow.is_window_full() && now.in_flight == Some(0);
    let grows = match flow.then {
        Some(then) => now.waiting() > then.waiting(),
        None => browsed_unwanted > 0,
    };
    if (grows || has_stopped) && !flow.departed().is_empty() {
        return Some(State::SelectorAbandoned);
    }
    if has_stopped {
        return Some(State::Unwanted);
    }
    let fewest_waiting = now.waiting().min(flow.then.unwrap_or(now).waiting());
    let may_be_in_transit = fewest_waiting <= flow.slack() && flow.finished() != Some(0);
    if may_be_in_transit && browsed_unwanted == 0 {
        return None;
    }
    if grows || flow.is_window_full() || flow.blocks_producers() {
        return Some(State::Unwanted);
    }
    Some(if flow.then.is_some() { State::FewUnwanted } else { State::Backlog })
}

/// A full class counts as having room if it was given later messages while the first one stayed.
fn every_class_has_room(flow: &Movement) -> bool {
    let head = flow.now.head_timestamp;
    let head_stays = head.is_some() && flow.then.is_some_and(|then| then.head_timestamp == head);
    flow.classes.iter().all(|class| {
        !flow.is_saturated(class)
            || (head_stays && flow.members(class).any(|reader| reader.given() > Some(0)))
    })
}

/// All the evidence that a dump without single consumers can give.
fn consumers_idle_while_messages_stay(flow: &Movement) -> bool {
    let Some(then) = flow.then else { return false };
    let now = flow.now;
    let all_were_idle_once = then.in_flight == Some(0) || now.in_flight == Some(0);
    has_idle_consumer(then)
        && has_idle_consumer(now)
        && all_were_idle_once
        && now.waiting() >= then.waiting()
}

fn has_idle_consumer(queue: &Destination) -> bool {
    queue.in_flight.is_some_and(|in_flight| in_flight < queue.consumer_count)
}
