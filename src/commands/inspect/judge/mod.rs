//! From what moved to [`Finding`]s. A cause is looked for before its effects: a hung consumer fills
//! the window, and a full window fills the memory.

mod losses;
mod queue;
mod replies;
mod topic;
mod unacknowledged;
mod uneven;
mod unwanted;

pub(super) use self::unacknowledged::MAX_PASSING_S;
use super::coverage::{Gap, Sorted};
use super::flow::Movement;
use super::{Finding, State};
use crate::order::Order;
use crate::scenario::Kind;

/// With one sample, a backlog is judged as if this many messages had been consumed meanwhile.
const ASSUMED_FINISHED: u64 = 200;
/// A count of waiting messages is a backlog if it is this many standard deviations above none.
const BACKLOG_DEVIATIONS: f64 = 3.0;

/// At least one finding. Alarms come first, and among them a cause before its effects.
pub(super) fn judge(flow: &Movement, gap: &Gap, browsed: &[Sorted]) -> Vec<Finding> {
    let mut findings = match flow.now.kind {
        // Messages that wait for their redelivery are no part of the depth.
        Kind::Queue if unacknowledged::is_redelivering(flow) => vec![State::Redelivering.into()],
        _ if flow.now.depth == 0 => Vec::new(),
        _ if flow.now.is_paused => vec![State::Paused.into()],
        Kind::Queue => queue::judge(flow, gap, browsed),
        Kind::Topic => topic::judge(flow),
    };
    findings.extend(losses::judge(flow, gap));
    if flow.blocks_producers() && !findings.iter().any(|it| it.state == State::ProducersBlocked) {
        findings.push(State::ProducersBlocked.into());
    }
    if findings.iter().any(Finding::is_alarm) {
        findings.retain(|finding| finding.is_alarm() || finding.state == State::Unacknowledged);
    }
    findings.retain(|finding| finding.state != State::Healthy);
    if findings.is_empty() {
        findings.push(State::Healthy.into());
    }
    findings.order_by_key(|finding| !finding.is_alarm());
    findings
}

/// Whether so many waiting messages are more than chance leaves, where `finished` came and went
/// meanwhile. Chance is the spread of the difference between two Poisson counts of that size.
fn is_backlog(waiting: u64, finished: Option<u64>) -> bool {
    let variance = 2.0 * finished.unwrap_or(ASSUMED_FINISHED) as f64 + 1.0;
    waiting as f64 > BACKLOG_DEVIATIONS * variance.sqrt()
}

/// The unfinished messages of some consumers in both samples.
struct Load {
    then: u64,
    now: u64,
    consumers: u64,
    finished: Option<u64>,
}

impl Load {
    /// Whether there was already a queue behind the consumers, which has grown into a backlog.
    fn is_falling_behind(&self) -> bool {
        self.then > self.consumers
            && self.now > self.then
            && is_backlog(self.now - self.consumers, self.finished)
    }
}

/// The state of a destination whose `waiting` messages raise no alarm.
fn trend(flow: &Movement, waiting: u64, finished: Option<u64>) -> State {
    if !is_backlog(waiting, finished) {
        return State::Healthy;
    }
    match flow.growth() {
        None => State::Backlog,
        Some(1..) => State::NewBacklog,
        Some(0) => State::SteadyBacklog,
        Some(_) => State::Draining,
    }
}
