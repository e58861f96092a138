//! Whether a wait on the way into or out of the broker is down to a part that had no time to spare.

use super::{DesignRun, NotableWait};
use crate::assessment::SATURATED;
use crate::engine::SimTime;
use crate::metrics::Cause;
use crate::model::sim::{Bottleneck, Busiest, Evidence};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SaturatedPart {
    Broker(Bottleneck),
    /// The sends of this producer, each of which waits for the disk or for an answer.
    Sends(usize),
}

/// What kept the messages waiting. `None` where the wait is not the broker's doing.
pub(crate) fn saturated_part(run: &DesignRun<'_>, wait: &NotableWait) -> Option<SaturatedPart> {
    let evidence = run.judged_by[wait.consumer];
    let busiest = busiest_during(wait, evidence)?;
    let is_saturated = busiest.utilization >= SATURATED;
    let part = SaturatedPart::Broker(busiest.part);
    match wait.cause {
        Cause::Credit | Cause::Commit => is_saturated.then_some(part),
        _ if run.is_only_transit(wait.mean_ms) => None,
        Cause::Sending => {
            let producers = evidence.sends.iter().enumerate();
            let (producer, sends) =
                producers.max_by(|(_, a), (_, b)| a.sending.total_cmp(&b.sending))?;
            let lacks_cores = busiest.part == Bottleneck::Cores && is_saturated;
            if sends.is_synchronous && !lacks_cores {
                Some(SaturatedPart::Sends(producer))
            } else {
                Some(part)
            }
        }
        // A destination without a worker is the thread limit's doing.
        _ => (evidence.without_worker == 0).then_some(part),
    }
}

/// The bucket of the wait's incident, or else of the run, in which some part had the most to do.
fn busiest_during<'a>(wait: &NotableWait, evidence: &'a Evidence) -> Option<&'a Busiest> {
    let during = match &wait.incident {
        Some(incident) => incident.during.clone(),
        None => SimTime::START..SimTime::NEVER,
    };
    let first = evidence.busiest.partition_point(|bucket| bucket.until <= during.start);
    let last = evidence.busiest.partition_point(|bucket| bucket.until < during.end);
    let buckets = evidence.busiest.iter().take(last + 1).skip(first);
    buckets.max_by(|a, b| a.utilization.total_cmp(&b.utilization))
}
