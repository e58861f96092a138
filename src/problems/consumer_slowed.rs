//! A consumer falls behind while it is slow or hung.

use super::shared::changes::{Unshared, add_instances, limit_pending, times_the_instances};
use super::shared::phrases::time;
use super::shared::{DesignRun, NotableWait, Remedy, SettingKey};
use super::{Description, Problem};
use crate::engine::SimTime;
use crate::format::count;
use crate::metrics::Cause;
use crate::scenario::TroubleKind;

pub(super) struct ConsumerSlowed<'a> {
    wait: &'a NotableWait,
    was_hung: bool,
    /// The most times as long as usual that its service took. `None` if it was never slow.
    slowdown: Option<f64>,
}

impl<'a> Problem<'a> for ConsumerSlowed<'a> {
    fn title() -> &'static str {
        "Consumer slow or hung"
    }

    fn detect(run: &'a DesignRun<'a>) -> Vec<Self> {
        let mut waits = run.waits(Cause::Slowed);
        // What a hung instance holds while others idle waits for the hang as much as for the prefetch.
        for held in run.waits(Cause::Hogged) {
            if !run.has_wait(held.consumer, Cause::Slowed) && is_held_by_a_hang(held, run) {
                waits.push(held);
            }
        }
        let end = SimTime::START + run.plan.duration;
        let mut found = Vec::new();
        for wait in waits {
            let troubles = &run.consumer(wait.consumer).troubles;
            let was_hung =
                troubles.of(TroubleKind::Hung).iter().any(|hang| hang.during.start < end);
            let mut slowdown = None;
            for slow in troubles.of(TroubleKind::Slow) {
                if slow.during.start < end && slow.times > slowdown.unwrap_or(1.0) {
                    slowdown = Some(slow.times);
                }
            }
            found.push(Self { wait, was_hung, slowdown });
        }
        found
    }

    fn wait(&self) -> Option<&NotableWait> {
        Some(self.wait)
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description {
        let name = &self.wait.name;
        let state = match (self.was_hung, self.slowdown) {
            (true, Some(_)) => "slow or hung",
            (true, None) => "hung",
            (false, _) => "slow",
        };
        let details = &run.account(self.wait.consumer).details;
        let waiting = details.mark(self.wait.cause);
        let in_service = details.mark(Cause::SlowService);
        let shortfall = waiting.most + in_service.most;
        Description {
            summary: format!(
                "`{name}` was {state}, and by {} had fallen {} messages behind.",
                time(waiting.most_at.max(in_service.most_at).since_start()),
                count(shortfall)
            ),
            destination: None,
            consumer: Some(name.clone()),
            figures: vec![("shortfall", shortfall)],
        }
    }

    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy> {
        let consumer = run.consumer(self.wait.consumer);
        let trouble = if self.was_hung { TroubleKind::Hung } else { TroubleKind::Slow };
        let mut remedies = vec![Remedy::advice(format!(
            "Shorten {}, say with a timeout on what the listener waits for.{}",
            SettingKey::consumer(consumer, trouble.key()),
            if self.was_hung { " More instances would hang as well." } else { "" }
        ))];
        if run.is_unlimited_subscriber(self.wait.consumer) {
            remedies.push(limit_pending(consumer, run));
        }
        if let Some(slowdown) = self.slowdown {
            let load = run.result.consumers[self.wait.consumer].load.clamp(0.25, 1.0);
            let more = times_the_instances(consumer, (slowdown * load).max(2.0));
            let unshared = Unshared::of(self.wait.consumer, run);
            remedies.push(add_instances(Remedy::default(), consumer, vec![more], unshared));
        }
        remedies
    }
}

/// Whether a hang accounts for half of the wait: of the worst in its incident, or else of all the time
/// in which messages were held.
fn is_held_by_a_hang(wait: &NotableWait, run: &DesignRun<'_>) -> bool {
    let (during, wait_ms) = match &wait.incident {
        Some(incident) => (incident.during.clone(), incident.worst_ms),
        None => {
            let held = run.account(wait.consumer).details.mark(Cause::Hogged).lasted;
            (SimTime::START..SimTime::START + run.plan.duration, held.as_millis_f64())
        }
    };
    let hangs = run.consumer(wait.consumer).troubles.of(TroubleKind::Hung);
    hangs.iter().any(|hang| {
        let overlap = hang.during.end.min(during.end) - hang.during.start.max(during.start);
        overlap.as_millis_f64() >= wait_ms / 2.0
    })
}
