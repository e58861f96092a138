//! Which queue a broker's new dead letters came from.
//!
//! Artemis counts them for each queue, together with what an operator removes. Classic counts a dead
//! letter as consumed, so there only the dead-letter queue shows them, and their origin has to be
//! worked out.

use rustc_hash::FxHashMap;

use super::Movement;
use crate::observe::{Browsed, ORIGINAL_DESTINATION, Observed};
use crate::scenario::Kind;

/// The counters of two queues are not read at one instant, so theirs may differ by this factor.
const MAX_KILLED_PER_DEAD_LETTER: u64 = 2;

/// Sets `dead_lettered` for each queue that is known to be an origin, and `unexplained_dead_letters` for all.
pub(super) fn attribute(flows: &mut [Movement<'_>], observed: &Observed) {
    let origins = known_origins(flows, observed);
    let dead_letter_queues = flows.iter().filter(|flow| flow.now.is_dead_letter);
    let all_arrived =
        dead_letter_queues.filter_map(Movement::arrived).reduce(|sum, more| sum + more);
    let mut explained = 0;
    for flow in flows.iter_mut().filter(|flow| !flow.now.is_dead_letter) {
        tell_removals_apart(flow, all_arrived);
        let expired = flow.expired().unwrap_or(0);
        if flow.now.kind == Kind::Queue
            && flow.dead_lettered.is_none()
            && let Some(letters) = origins.get(flow.now.name.as_str())
        {
            flow.dead_lettered = Some(letters.saturating_sub(expired));
        }
        explained += expired + flow.discarded() + flow.dead_lettered.unwrap_or(0);
    }
    share_out(flows, all_arrived.unwrap_or(0).saturating_sub(explained));
}

/// What Artemis counts as killed was removed by an operator, if far fewer dead letters have arrived.
fn tell_removals_apart(flow: &mut Movement<'_>, all_arrived: Option<u64>) {
    if let Some((killed, arrived)) = flow.dead_lettered.zip(all_arrived)
        && flow.now.has_dead_letter_address
        && killed > MAX_KILLED_PER_DEAD_LETTER * arrived + flow.slack()
    {
        flow.removed = killed;
        flow.dead_lettered = Some(0);
    }
}

/// Gives each queue those of the `unexplained` dead letters that can only be its own.
fn share_out(flows: &mut [Movement<'_>], unexplained: u64) {
    let origins = flows.iter().filter(|flow| !flow.now.is_dead_letter);
    let finished: u64 = origins.filter_map(Movement::finished).sum();
    let mut left = unexplained;
    for flow in flows.iter_mut().filter(|flow| flow.hides_dead_letters()) {
        // Those that all the others together cannot have had are its own.
        let own_finished = flow.finished().unwrap_or(0);
        let at_least = unexplained.saturating_sub(finished - own_finished).min(own_finished);
        if at_least > 0 {
            flow.dead_lettered = Some(at_least);
            left -= at_least;
        }
    }
    for flow in flows {
        flow.unexplained_dead_letters = left;
    }
}

/// How many new dead letters came from each queue, where a browse or a name tells that.
fn known_origins(flows: &[Movement<'_>], observed: &Observed) -> FxHashMap<String, u64> {
    let mut origins = FxHashMap::default();
    for flow in flows.iter().filter(|flow| flow.now.is_dead_letter) {
        let arrived = flow.arrived().unwrap_or(0);
        let depth = flow.now.depth as usize;
        // An `individualDeadLetterStrategy` puts a prefix before the name of the origin.
        if let Some((_, origin)) = flow.now.name.split_once("DLQ.") {
            *origins.entry(origin.trim_start_matches("Queue.").to_owned()).or_default() += arrived;
        } else if let Some(browse) = observed.browse_of(flow.now)
            && browse.messages.len() >= depth
        {
            for origin in
                origins_of(browse).take(depth).skip(depth.saturating_sub(arrived as usize))
            {
                *origins.entry(origin.to_owned()).or_default() += 1;
            }
        }
    }
    origins
}

/// The queue that each browsed dead letter came from. It is empty if the message does not say.
pub(super) fn origins_of(browse: &Browsed) -> impl Iterator<Item = &str> {
    browse.messages.iter().map(|message| {
        let origin = message.get(ORIGINAL_DESTINATION).and_then(|origin| origin.as_str());
        origin.unwrap_or_default().trim_start_matches("queue://")
    })
}
