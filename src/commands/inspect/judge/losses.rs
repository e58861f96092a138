//! The messages that left a destination without being done.

use crate::commands::inspect::{Finding, Gap, Movement, State};

pub(super) fn judge(flow: &Movement, gap: &Gap) -> Vec<Finding> {
    let is_many = |messages: u64| messages > flow.slack();
    let mut findings = Vec::new();
    if flow.now.is_dead_letter {
        if is_many(flow.unexplained_dead_letters) && is_many(flow.arrived().unwrap_or(0)) {
            findings.push(State::UnexplainedDeadLetters.into());
        }
        return findings;
    }
    if is_many(flow.dead_lettered.unwrap_or(0)) {
        findings.push(State::DeadLettering.into());
    }
    let has_backlog = flow.now.depth > 0;
    if (has_backlog && flow.discarded() > 0) || flow.is_dropping() {
        let readers = 0..flow.readers.len();
        let subjects = readers.filter(|&index| flow.readers[index].discarded() > Some(0)).collect();
        findings.push(Finding { state: State::Dropping, subjects });
    }
    if is_many(flow.expired().unwrap_or(0)) && !expires_unwanted(flow, gap) {
        findings.push(State::Expiring.into());
    }
    if flow.removed > 0 {
        findings.push(State::Removed.into());
    }
    findings
}

/// A time to live is the cure for late replies, and for messages that no selector takes.
fn expires_unwanted(flow: &Movement, gap: &Gap) -> bool {
    let all_have_room = flow.classes.iter().all(|class| !flow.is_saturated(class));
    flow.holds_replies() || (*gap != Gap::None && all_have_room)
}
