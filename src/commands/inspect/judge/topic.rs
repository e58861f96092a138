//! The state of a topic, each of whose subscriptions has a backlog of its own.

use super::unacknowledged::may_fill_batch;
use super::{Load, trend};
use crate::commands::inspect::{Finding, Movement, Reader, State};

/// The states that single subscriptions can be in, the worst first.
const STATES: [State; 5] =
    [State::Offline, State::Hung, State::Overloaded, State::Unacknowledged, State::Parked];

pub(super) fn judge(flow: &Movement) -> Vec<Finding> {
    let states = Vec::from_iter(flow.readers.iter().map(|reader| state_of(reader, flow)));
    let mut findings = Vec::new();
    for state in STATES {
        if state == State::Overloaded && flow.blocks_producers() {
            findings.push(State::ProducersBlocked.into());
        }
        let subjects = (0..states.len()).filter(|&index| states[index] == state);
        findings.extend(Finding::about(state, subjects.collect()));
    }
    if findings.is_empty()
        && let Some(furthest_behind) = flow.readers.iter().max_by_key(|reader| reader.now.backlog())
    {
        findings.push(trend(flow, flow.now.depth, furthest_behind.finished).into());
    }
    findings
}

fn state_of(reader: &Reader, flow: &Movement) -> State {
    let now = reader.now;
    if now.instances == 0 && now.backlog() > 0 {
        let may_grow = reader.growth().is_none_or(|growth| growth > 0);
        if may_grow || flow.blocks_producers() { State::Offline } else { State::Parked }
    } else if reader.is_still() && now.backlog() > 1 {
        let takes_all = now.pending <= flow.slack();
        if takes_all && may_fill_batch(reader, flow) { State::Unacknowledged } else { State::Hung }
    } else if is_falling_behind(reader) {
        State::Overloaded
    } else {
        State::Healthy
    }
}

fn is_falling_behind(reader: &Reader) -> bool {
    let now = reader.now;
    let Some(then) = reader.then else {
        return now.discarded > 0 && now.pending >= now.pending_limit.unwrap_or(0);
    };
    let load = Load {
        then: then.backlog(),
        now: if reader.fills_batch() { now.pending } else { now.backlog() },
        consumers: now.instances,
        finished: reader.finished,
    };
    (reader.discarded() > Some(0) && now.backlog() > 1) || load.is_falling_behind()
}
