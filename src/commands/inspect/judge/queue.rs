//! The state of a queue, whose consumers share one backlog.

use super::{Load, is_backlog, replies, trend, unacknowledged, uneven, unwanted};
use crate::commands::inspect::flow::Class;
use crate::commands::inspect::{Finding, Gap, Movement, Reader, Sorted, State};

/// The first cause, and then those that consumers of other selectors have beside it.
pub(super) fn judge(flow: &Movement, gap: &Gap, browsed: &[Sorted]) -> Vec<Finding> {
    let first = first_cause(flow, gap, browsed);
    let is_unwanted = matches!(first.state, State::Unwanted | State::SelectorAbandoned);
    let is_of_one_selector = !first.subjects.is_empty() && first.state != State::WindowBlocked;
    let mut findings = vec![first];
    if !is_unwanted && !is_of_one_selector {
        return findings;
    }
    let further = [uneven::hot_group(flow), uneven::hogging(flow), overloaded(flow, true)];
    for Finding { state, mut subjects } in further.into_iter().flatten() {
        let named = Vec::from_iter(findings.iter().flat_map(|finding| &finding.subjects));
        let selector = |index: usize| flow.readers[index].selector();
        subjects
            .retain(|&subject| named.iter().all(|&&other| selector(other) != selector(subject)));
        findings.extend(Finding::about(state, subjects));
    }
    if !is_unwanted && unwanted::state(flow, gap, browsed) == Some(State::Unwanted) {
        findings.push(State::Unwanted.into());
    }
    findings
}

fn first_cause(flow: &Movement, gap: &Gap, browsed: &[Sorted]) -> Finding {
    if let Some(finding) = unacknowledged::on_queue(flow) {
        return finding;
    }
    if flow.holds_replies() && !flow.classes.iter().any(|class| is_behind(flow, class)) {
        return replies::state(flow).into();
    }
    if flow.now.consumer_count == 0 && !is_polled(flow) {
        return without_consumers(flow).into();
    }
    let is_worked_off = is_worked_off(flow);
    let unwanted = if is_worked_off { None } else { unwanted::state(flow, gap, browsed) };
    let has_few_unwanted = unwanted == Some(State::FewUnwanted);
    if !has_few_unwanted && let Some(state) = unwanted {
        return state.into();
    }
    if (!is_worked_off || is_uneven(flow))
        && let Some(finding) = window_blocked(flow, browsed)
    {
        return finding;
    }
    if !has_few_unwanted && let Some(state) = stalled(flow) {
        return state.into();
    }
    if let Some(finding) = uneven::hot_group(flow) {
        return finding;
    }
    if flow.blocks_producers() {
        return State::ProducersBlocked.into();
    }
    if let Some(finding) = uneven::hogging(flow) {
        return finding;
    }
    if let Some(finding) = overloaded(flow, has_few_unwanted) {
        let is_retrying = unacknowledged::are_retries_costly(flow);
        return if is_retrying { Finding { state: State::Retrying, ..finding } } else { finding };
    }
    if has_few_unwanted {
        return State::FewUnwanted.into();
    }
    let waiting = flow.now.depth.saturating_sub(flow.now.consumer_count + flow.in_batches());
    trend(flow, waiting, flow.finished()).into()
}

/// Whether the consumers of a selector hold a backlog, as a requester of single replies never does.
fn is_behind(flow: &Movement, class: &Class) -> bool {
    flow.members(class).any(|reader| is_backlog(reader.now.held, reader.finished))
}

/// A consumer that subscribes for each receive is missing from most samples.
fn is_polled(flow: &Movement) -> bool {
    let Some(then) = flow.then else { return false };
    // An operator who sends dead letters back is no consumer.
    then.consumer_count == 0 && flow.finished() > Some(0) && !flow.now.is_dead_letter
}

/// Whatever the buffers hold at one instant, a backlog that all classes are working off is wanted.
fn is_worked_off(flow: &Movement) -> bool {
    flow.shortfall() < Some(-(flow.slack() as i64))
        && flow.classes.iter().all(|class| flow.finished_by(flow.members(class)) > Some(0))
}

/// Whether some selector's consumers held nothing in both samples, while another's had work in both.
fn is_uneven(flow: &Movement) -> bool {
    let mut has_idle_class = false;
    let mut has_busy_class = false;
    for class in &flow.classes {
        let samples = flow.members(class).flat_map(Reader::samples);
        let held: Vec<_> = samples.map(|subscription| subscription.held).collect();
        let have_buffers = flow.members(class).all(Reader::has_buffer);
        has_idle_class |= have_buffers && held.iter().all(|&held| held <= 1);
        has_busy_class |= !held.contains(&0);
    }
    has_idle_class && has_busy_class
}

fn without_consumers(flow: &Movement) -> State {
    let now = flow.now;
    let grows = flow.shortfall() > Some(0);
    if now.is_dead_letter {
        return if grows { State::DeadLettersGrow } else { State::Parked };
    }
    if flow.finished() > Some(0) && now.depth <= flow.slack() {
        return State::Healthy;
    }
    let may_grow = flow.then.is_none() && now.producer_count > Some(0);
    if grows || may_grow || now.consumed > 0 || flow.blocks_producers() {
        State::NoConsumers
    } else if flow.then.is_some() {
        State::Parked
    } else {
        State::Backlog
    }
}

/// Some selector's consumers are full and so is the window, while others that have work have none in hand.
fn window_blocked(flow: &Movement, browsed: &[Sorted]) -> Option<Finding> {
    if !flow.is_window_full() {
        return None;
    }
    let mut full_readers = Vec::new();
    let mut has_starved_class = false;
    for (index, class) in flow.classes.iter().enumerate() {
        if flow.is_saturated(class) {
            full_readers.extend(&class.members);
        } else if class.selector.is_some() {
            let had_work = flow.members(class).any(|reader| reader.now.consumed > 0);
            let expects_work = had_work && flow.arrived() != Some(0);
            let has_work_waiting = browsed.iter().any(|message| message.takers.contains(&index));
            has_starved_class |= expects_work || has_work_waiting;
        }
    }
    if has_starved_class { Finding::about(State::WindowBlocked, full_readers) } else { None }
}

fn stalled(flow: &Movement) -> Option<State> {
    let then = flow.then?;
    if then.depth == 0 || then.consumer_count == 0 || flow.finished() != Some(0) {
        return None;
    }
    if flow.dead_lettered > Some(0) {
        return None;
    }
    let is_all_in_hand = flow.now.depth <= flow.now.consumer_count && then.in_flight != Some(0);
    let may_be_batches = !flow.knows_consumers() && unacknowledged::may_fill_batches(flow);
    Some(if is_all_in_hand || may_be_batches { State::LongWork } else { State::Stalled })
}

/// The classes that fall behind, or else the queue as a whole if it does.
fn overloaded(flow: &Movement, waiting_are_unwanted: bool) -> Option<Finding> {
    let then = flow.then?;
    let now = flow.now;
    let expired = flow.expired()?;
    let mut subjects = Vec::new();
    for class in &flow.classes {
        let mut load = held_by(flow, class);
        if flow.is_saturated(class) && !waiting_are_unwanted {
            load.then += then.waiting();
            load.now += now.waiting() + expired;
        }
        if load.is_falling_behind() {
            subjects.extend(&class.members);
        }
    }
    let whole_load = Load {
        then: then.depth,
        now: (now.depth + expired).saturating_sub(flow.in_batches()),
        consumers: now.consumer_count,
        finished: flow.finished(),
    };
    // Without single consumers, a backlog that they hold and that has turned over may be their batches.
    let has_turned_over = now.waiting() <= flow.slack() && flow.finished() >= Some(then.depth);
    let may_be_batches = !flow.knows_consumers() && has_turned_over;
    if subjects.is_empty()
        && !waiting_are_unwanted
        && !may_be_batches
        && whole_load.is_falling_behind()
    {
        return Some(State::Overloaded.into());
    }
    Finding::about(State::Overloaded, subjects)
}

fn held_by(flow: &Movement, class: &Class) -> Load {
    let finished = flow.finished_by(flow.members(class));
    let mut load = Load { then: 0, now: 0, consumers: class.members.len() as u64, finished };
    for reader in flow.members(class).filter(|reader| !reader.fills_batch()) {
        load.now += reader.now.held;
        if let Some(then) = reader.then {
            load.then += then.held;
        }
    }
    load
}
