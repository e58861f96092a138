//! When each consumer instance opens, closes and crashes.

use crate::engine::SimTime;
use crate::live::run::Timer;
use crate::scenario::{Consumer, TroubleKind};

/// The changes of `instance`, which is the `nth` of its group, before `end`.
pub(super) fn changes(
    consumer: &Consumer,
    instance: usize,
    nth: u32,
    end: SimTime,
) -> Vec<(SimTime, Timer)> {
    let replaced = consumer.rolling.map(|rolling| rolling.away(nth));
    let mut times = vec![consumer.start, consumer.stop];
    for span in consumer.outages().iter().chain(&replaced) {
        times.extend([span.start, span.end]);
    }
    times.retain(|&time| time < end);
    times.sort_unstable();
    let mut changes = Vec::new();
    let mut is_open = false;
    // A crash also cuts off an instance that is still closing.
    for crash in consumer.troubles.of(TroubleKind::Crashed) {
        if consumer.start < crash.during.start && crash.during.start < end {
            changes.push((crash.during.start, Timer::Crash { instance }));
        }
    }
    for time in times {
        let timer = match (is_open, consumer.runs_at(nth, time)) {
            (false, true) => Timer::Open { instance },
            (true, false) if replaced.as_ref().is_some_and(|span| span.start == time) => {
                Timer::Replace { instance }
            }
            (true, false) => Timer::Close { instance },
            _ => continue,
        };
        is_open = !is_open;
        changes.push((time, timer));
    }
    changes
}
