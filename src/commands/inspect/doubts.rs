//! The causes that look alike in two samples, and the further reading that tells them apart.

use std::time::{Duration, Instant};

use super::judge::MAX_PASSING_S;
use super::{Cause, Finding, Inspected, State, inspect};
use crate::Result;
use crate::format::{listed, millis};
use crate::observe::{Acknowledging, DestinationKey, Observed, System};
use crate::text::visible;

/// The broker is read so many times as often while there is a doubt.
const READINGS_PER_INTERVAL: u32 = 5;
const MAX_NAMED: usize = 4;

impl Inspected<'_> {
    /// The other causes that would look the same as `finding` in these samples.
    pub(super) fn alternatives(&self, finding: &Finding) -> Vec<Cause> {
        use Cause::*;
        let flow = &self.flow;
        let has_one_sample = flow.then.is_none();
        let lacks_consumers = !flow.knows_consumers();
        let hides_redeliveries = flow.now.dead_lettered.is_none();
        let may_dead_letter = flow.hides_dead_letters() && flow.unexplained_dead_letters > 0;
        match finding.state {
            State::Unwanted if lacks_consumers => vec![LateReplies, ConsumerAbsent],
            State::Unwanted => vec![ConsumerAbsent],
            State::Stalled if lacks_consumers => vec![Zombies, ConsumerAbsent],
            State::Overloaded if flow.now.consumer_count == 0 => vec![LateReplies],
            State::Overloaded if lacks_consumers && flow.now.has_groups() => {
                vec![HotGroup, ConsumerStuck]
            }
            State::Overloaded if lacks_consumers => {
                vec![Zombies, WindowBlocked, PrefetchHogging, ConsumerStuck]
            }
            State::Hung if has_one_sample => vec![PrefetchHogging],
            State::Hung if hides_redeliveries => vec![PoisonMessage],
            State::Hogging | State::HotGroup | State::WindowBlocked | State::Overloaded
                if has_one_sample =>
            {
                vec![ConsumerStuck]
            }
            State::Overloaded => {
                let mut causes = Vec::new();
                causes.extend(self.may_hide_blocked_window().then_some(WindowBlocked));
                causes.extend(may_dead_letter.then_some(PoisonMessage));
                causes
            }
            State::Retrying => vec![ConsumerOverloaded],
            State::Backlog if flow.holds_replies() => vec![LateReplies],
            State::Backlog if lacks_consumers => vec![ConsumerOverloaded, ConsumerStuck, Zombies],
            State::Backlog => vec![ConsumerOverloaded, ConsumerStuck],
            State::NewBacklog => vec![ConsumerOverloaded],
            State::LongWork | State::Unacknowledged if hides_redeliveries => {
                vec![ConsumerStuck, PoisonMessage]
            }
            State::LongWork | State::Unacknowledged => vec![ConsumerStuck],
            State::Healthy if may_dead_letter && flow.unexplained_dead_letters > flow.slack() => {
                vec![DeadLettering]
            }
            _ => Vec::new(),
        }
    }

    /// Whether messages may wait behind a full window for consumers that have room. Consumers that have
    /// had no message yet look the same whether some wait for them or none, unless there is a browse.
    pub(crate) fn may_hide_blocked_window(&self) -> bool {
        let with_room = self.flow.selectors_with_room();
        self.flow.is_window_full()
            && self.browsed.is_empty()
            && with_room.len() < self.flow.classes.len()
            && with_room.iter().any(Option::is_some)
    }

    /// Whether, at its present growth, the backlog began so lately that a burst could explain it.
    pub(super) fn may_be_burst(&self) -> bool {
        let flow = &self.flow;
        let growth = flow.growth().and_then(|growth| u64::try_from(growth).ok());
        flow.per_second(growth).is_some_and(|rate| rate * MAX_PASSING_S > flow.now.depth as f64)
    }

    /// Whether a finding could still change if the second sample were later than the usual `interval_s`.
    pub(super) fn is_in_doubt(&self, interval_s: f64) -> bool {
        let flow = &self.flow;
        let Some(seconds) = flow.seconds else { return false };
        let may_hold_batch = |&subject: &usize| {
            flow.readers[subject].now.acknowledging == Acknowledging::Unknown
                && flow.now.waiting() <= flow.slack()
        };
        self.findings.iter().any(|finding| match finding.state {
            // A batch or a long job ends at some time.
            State::Unacknowledged | State::Hung | State::Stalled => seconds < MAX_PASSING_S,
            State::Overloaded if self.may_be_burst() && seconds < MAX_PASSING_S => true,
            // A further reading may catch a requester, or the list of consumers that failed.
            State::Overloaded | State::Unwanted
                if flow.readers.is_empty() || !flow.knows_consumers() =>
            {
                seconds < 2.0 * interval_s
            }
            State::Overloaded if finding.subjects.is_empty() => {
                seconds < MAX_PASSING_S && (0..flow.readers.len()).all(|it| may_hold_batch(&it))
            }
            State::Overloaded | State::Hogging | State::HotGroup => {
                seconds < MAX_PASSING_S && finding.subjects.iter().any(may_hold_batch)
            }
            _ => false,
        })
    }
}

/// Reads more of a broker that is at hand, for at most `patience`, and tells the user why.
///
/// What was read so far is an answer too, so a reading that fails only ends this.
pub(crate) fn settle(
    system: &mut System,
    only: Option<&str>,
    patience: Duration,
    tell: impl Fn(String),
) -> Result<()> {
    let Some(interval) = system.interval() else { return Ok(()) };
    if let Err(error) = system.browse(&dead_letter_queues_to_browse(system.observed()?)?) {
        tell(format!("The dead letters could not be read: {}", error.message()));
    }
    let start = Instant::now();
    let mut in_doubt = destinations_in_doubt(system.observed()?, only, interval)?;
    if !in_doubt.is_empty() {
        let names = in_doubt.iter().map(|(_, name)| format!("`{}`", visible(name)));
        tell(format!(
            "Reading on for up to {} (--patience), as a batch, a long job or a burst could explain {}.",
            millis(patience.as_secs_f64() * 1e3),
            listed(names, MAX_NAMED)
        ));
    }
    while !in_doubt.is_empty() && start.elapsed() < patience {
        std::thread::sleep((interval / READINGS_PER_INTERVAL).min(patience));
        if let Err(error) = system.read_again(&in_doubt) {
            tell(format!("A further reading failed: {}", error.message()));
            break;
        }
        in_doubt = destinations_in_doubt(system.observed()?, only, interval)?;
    }
    Ok(())
}

fn destinations_in_doubt(
    observed: &Observed,
    only: Option<&str>,
    interval: Duration,
) -> Result<Vec<DestinationKey>> {
    let mut all = inspect(observed, only)?;
    all.retain(|inspected| inspected.is_in_doubt(interval.as_secs_f64()));
    Ok(all.iter().map(|inspected| inspected.flow.now.key()).collect())
}

/// Those with new messages of unknown origin. Without a consumer, a browse moves nothing.
pub(super) fn dead_letter_queues_to_browse(observed: &Observed) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for Inspected { flow, .. } in inspect(observed, None)? {
        let is_unexplained = flow.unexplained_dead_letters > 0 && flow.arrived() > Some(0);
        let is_classic = flow.now.dead_lettered.is_none();
        if flow.now.is_dead_letter && is_classic && is_unexplained && flow.now.consumer_count == 0 {
            names.push(flow.now.name.clone());
        }
    }
    Ok(names)
}
