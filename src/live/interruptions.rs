//! Restarts of the broker and crashes of consumers: the times at which connections break.

use crate::engine::{SimTime, Span};
use crate::live::plan::{Plan, is_closed_loop};
use crate::scenario::{Design, Kind, TroubleKind};
use crate::{Error, Result};

/// By how much whoever stops the broker may miss the scenario's time.
pub(super) const STOP_TOLERANCE: Span = Span::from_millis(500);

/// When the broker stops, or a consumer crashes, before `end`. In order.
pub(super) fn times(design: &Design, end: SimTime) -> Vec<SimTime> {
    let mut times = Vec::from_iter(design.broker.down.iter().map(|span| span.start));
    for consumer in &design.consumers {
        let crashes = consumer.troubles.of(TroubleKind::Crashed);
        times.extend(crashes.iter().map(|crash| crash.during.start));
    }
    times.retain(|&time| time < end);
    times.sort_unstable();
    times
}

/// Refuses what a client cannot follow across a broken connection.
pub(super) fn check(plan: &Plan) -> Result<()> {
    let design = plan.design;
    if plan.interruptions.is_empty() {
        return Ok(());
    }
    for span in plan.down() {
        if span.start == SimTime::START || span.end >= plan.end() {
            return Err(Error::bad_input(
                "`measure` needs the broker up as the run begins and ends",
            )
            .help("move `down`, or lengthen `duration`"));
        }
    }
    let stops = plan.down().next().is_some();
    let key = if stops { "`down`" } else { "`crashes`" };
    for producer in &design.producers {
        let feature = match producer {
            _ if producer.reply.is_some() => "`reply`",
            _ if stops && producer.batch.is_some() => "`batch`",
            _ if stops && is_closed_loop(producer) => "`outstanding`",
            _ => continue,
        };
        return Err(unplayable(&format!("{feature} of producer `{}`", producer.name), key));
    }
    for (index, consumer) in design.consumers.iter().enumerate() {
        let breaks = stops || consumer.troubles.has(TroubleKind::Crashed);
        if breaks && design.reads(index, Kind::Topic) {
            return Err(unplayable(&format!("the topic of consumer `{}`", consumer.name), key));
        }
    }
    Ok(())
}

fn unplayable(feature: &str, key: &str) -> Error {
    Error::bad_input(format!("`measure` cannot play {feature} together with {key}"))
        .help("measure each without the other")
}
