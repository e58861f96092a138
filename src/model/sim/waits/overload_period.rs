//! Follows a pool for as long as messages wait for its instances, to tell overload from chance.

use super::details::OverloadPeriod;
use crate::engine::SimTime;

/// Fewer messages than this do not show how many a pool manages.
const MIN_FINISHED: u64 = 20;

/// Running counts of a pool, of which the difference between two moments is what matters.
#[derive(Clone, Copy, Default)]
pub(super) struct Throughput {
    pub finished: u64,
    /// Those, its backlog, and the messages that were lost from that.
    pub arrived: u64,
    /// When its newest message was meant to be sent.
    pub last_sent: SimTime,
}

#[derive(Default)]
pub(super) struct Watch {
    pub group: usize,
    pub destination: usize,
    /// The counts when the pool was last seen without a backlog. A burst may lie wholly between two samples.
    before: Throughput,
    /// When it was first seen with one, and how many messages it had finished then.
    start: Option<(SimTime, u64)>,
}

impl Watch {
    /// The pool is not behind with its work.
    pub fn keeps_up(&mut self, flow: Throughput) {
        self.before = flow;
    }

    /// The pool has a backlog that its instances work on as usual. `worst` is its consumer's worst spell.
    pub fn go_on(&mut self, flow: Throughput, worst: &mut Option<OverloadPeriod>, now: SimTime) {
        let (since, finished_before) = *self.start.get_or_insert((now, flow.finished));
        let finished = flow.finished - finished_before;
        if finished < MIN_FINISHED || now == since {
            return;
        }
        let arrivals = flow.arrived as f64 - self.before.arrived as f64;
        let capacity_per_s = finished as f64 / (now - since).as_secs_f64();
        let sent_over = flow.last_sent - self.before.last_sent;
        let shortfall = arrivals - capacity_per_s * sent_over.as_secs_f64();
        if shortfall < 0.0 {
            self.end(true, worst, now);
            self.keeps_up(flow);
        } else if worst.is_none_or(|worst| shortfall > worst.shortfall) {
            let Self { group, destination, .. } = *self;
            let until = flow.last_sent.max(since);
            let drained = None;
            *worst = Some(OverloadPeriod {
                group,
                destination,
                since,
                until,
                drained,
                arrivals,
                sent_over,
                capacity_per_s,
                shortfall,
            });
        }
    }

    pub fn end(&mut self, is_drained: bool, worst: &mut Option<OverloadPeriod>, now: SimTime) {
        if let (Some((since, _)), Some(worst)) = (self.start.take(), worst)
            && (worst.since, worst.group, worst.destination)
                == (since, self.group, self.destination)
        {
            worst.drained = is_drained.then_some(now);
        }
    }
}
