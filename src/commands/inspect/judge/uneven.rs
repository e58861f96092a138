//! Queues on which one consumer has far more than its equals.

use super::is_backlog;
use crate::commands::inspect::{Finding, Movement, Reader, State};

/// The owner of a busy group is given more than this many times what any equal is.
const TIMES_ITS_EQUALS: u64 = 2;

/// The readers whose message groups bring them a backlog.
pub(super) fn hot_group(flow: &Movement) -> Option<Finding> {
    if !flow.now.has_groups() {
        return None;
    }
    let queue_falls_behind =
        flow.shortfall() >= Some(0) && is_backlog(flow.now.waiting(), flow.finished());
    let mut owners = Vec::new();
    for class in &flow.classes {
        for &index in &class.members {
            let reader = &flow.readers[index];
            let mut equals = class
                .members
                .iter()
                .filter(|&&other| other != index)
                .map(|&other| &flow.readers[other]);
            let given =
                |reader: &Reader| reader.given().unwrap_or(reader.now.consumed + reader.now.held);
            let has_most = class.members.len() > 1
                && equals.all(|other| given(reader) > TIMES_ITS_EQUALS * given(other));
            let is_behind = queue_falls_behind
                || (holds_backlog(reader) && reader.growth().is_none_or(|growth| growth >= 0));
            if is_behind && (has_most || is_hog(reader, flow.members(class))) {
                owners.push(index);
            }
        }
    }
    Finding::about(State::HotGroup, owners)
}

/// The readers that hold a backlog while an equal of theirs idles.
pub(super) fn hogging(flow: &Movement) -> Option<Finding> {
    // An idle equal would take what waits if it were allowed to, so it idles by design.
    let idles_by_design =
        flow.classes.len() == 1 && is_backlog(flow.now.waiting(), flow.finished());
    if idles_by_design || flow.now.has_groups() {
        return None;
    }
    let mut hogs = Vec::new();
    for class in &flow.classes {
        let members = class.members.iter();
        hogs.extend(members.filter(|&&index| is_hog(&flow.readers[index], flow.members(class))));
    }
    // In one sample, a consumer that has also done less than the others has more likely hung.
    let most_consumed = flow.readers.iter().map(|reader| reader.now.consumed).max().unwrap_or(0);
    let all_lag =
        hogs.iter().all(|&hog: &usize| 2 * flow.readers[hog].now.consumed < most_consumed);
    let state = if flow.then.is_none() && all_lag { State::Hung } else { State::Hogging };
    Finding::about(state, hogs)
}

fn is_hog<'a>(reader: &Reader, mut class: impl Iterator<Item = &'a Reader<'a>>) -> bool {
    holds_backlog(reader) && class.any(|other| is_idle_equal(other, reader))
}

/// Whether `reader` holds more than chance explains, or a full buffer of some size in each sample.
fn holds_backlog(reader: &Reader) -> bool {
    if !reader.fills_batch() && is_backlog(reader.now.held, reader.finished) {
        return true;
    }
    let Some(prefetch) = reader.now.prefetch else { return false };
    reader.samples().all(|sample| sample.held > 2 && sample.held >= prefetch)
}

/// Whether `other` could be given the messages of `reader`, and holds next to none.
fn is_idle_equal(other: &Reader, reader: &Reader) -> bool {
    other.now.priority >= reader.now.priority && other.now.held.saturating_pow(2) < reader.now.held
}
