//! The state of a queue on which each requester selects its own replies.
//!
//! A requester takes its reply as it comes, so those that stay came after it had given up.

use crate::commands::inspect::{Movement, State};

pub(super) fn state(flow: &Movement) -> State {
    let now = flow.now;
    let stayed = now.waiting().min(flow.then.unwrap_or(now).waiting());
    let grows = flow.growth() > Some(flow.slack() as i64);
    // Between two sweeps for expired messages, the depth grows though the replies have a time to live.
    let do_expire = now.expired > 0;
    if flow.is_window_full() || (grows && !do_expire) {
        State::LateReplies
    } else if stayed <= flow.slack() && !grows {
        State::Healthy
    } else if flow.then.is_some() {
        State::FewLateReplies
    } else {
        State::Backlog
    }
}
