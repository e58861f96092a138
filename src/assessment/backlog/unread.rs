//! The backlogs that nobody reads: zombies, late replies and dead letters.
//!
//! Nothing takes these away, so they grow if any come in the steady part of the run.

use super::Backlog;
use super::waiting::steady_window;
use crate::assessment::growth::{Full, Growth, GrowthCause, HORIZON_MS, Limit};
use crate::assessment::trend::Window;
use crate::checks::coming_stalls;
use crate::engine::Span;
use crate::metrics::DesignResult;
use crate::model::sim::{Evidence, Plan};
use crate::scenario::Replies;

/// What is to be said of a design whose wanted messages have this `backlog`.
pub(super) fn examine(plan: &Plan<'_>, result: &DesignResult, backlog: Backlog) -> Backlog {
    let Some(window) = steady_window(plan, result) else { return backlog };
    if !plan.script.traffic_goes_on() {
        return backlog;
    }
    let growth = match (zombies(plan, result, &window), &backlog) {
        // Zombies are the cause of the backlog that they hold up, but not of an overload.
        (_, Backlog::Grows(Growth { cause: GrowthCause::Overload { .. }, .. })) => return backlog,
        (Some(growth), Backlog::Grows(held_up) | Backlog::Suspected(held_up)) => {
            Growth { affected: held_up.affected.clone(), ..growth }
        }
        (Some(growth), _) => growth,
        (None, Backlog::Grows(_)) => return backlog,
        (None, _) => match dead_letters(plan, result, &window) {
            Some(growth) => growth,
            None => return coming_stall(plan, result, backlog),
        },
    };
    // While a backlog is worked off, its messages time out and expire. That passes.
    let is_of_unwanted = matches!(growth.cause, GrowthCause::Zombies { are_replies: false, .. });
    if backlog.has_caught_up() || is_of_unwanted {
        return Backlog::Grows(growth);
    }
    match backlog {
        Backlog::Grows(_) => backlog,
        Backlog::Draining if matches!(growth.cause, GrowthCause::DeadLetters { .. }) => backlog,
        _ => Backlog::Suspected(growth),
    }
}

/// The mean rate over `window` of what is counted `by_bucket`, or 0 if none comes in its second half.
fn lasting_rate(by_bucket: &[f64], window: &Window) -> f64 {
    let buckets = &by_bucket[window.buckets.clone()];
    let goes_on = buckets[buckets.len() / 2..].iter().any(|&count| count > 0.0);
    if goes_on { buckets.iter().sum::<f64>() / window.seconds } else { 0.0 }
}

fn zombies(plan: &Plan<'_>, result: &DesignResult, window: &Window) -> Option<Growth> {
    let detail = &result.detail;
    let per_s = lasting_rate(&detail.trends.permanent_zombies, window);
    if per_s == 0.0 {
        return None;
    }
    let counts = &detail.permanent_zombies;
    let mut fullest =
        (0..counts.len()).max_by(|&one, &other| counts[one].total_cmp(&counts[other]))?;
    let mut full = Full::expected(plan, result, per_s);
    let stalls = coming_stalls(plan);
    if let Some(&(queue, after_ms)) = stalls.iter().find(|&&(queue, _)| counts[queue] > 0.0) {
        fullest = queue;
        full = Some(Full { limit: Limit::Queue, after_ms });
    }
    let destination = plan.roster.destinations[fullest].clone();
    let per_s = per_s * counts[fullest] / counts.iter().sum::<f64>();
    let are_replies = fullest >= plan.topology.destinations.len();
    let cause = GrowthCause::Zombies { destination, are_replies, per_s };
    Some(Growth { cause, affected: Vec::new(), full })
}

fn dead_letters(plan: &Plan<'_>, result: &DesignResult, window: &Window) -> Option<Growth> {
    let bytes_per_s = lasting_rate(&result.detail.trends.dead_letter_bytes, window);
    let broker = &plan.design.broker;
    let (limit, used, size) = if plan.dead_letter_queue().spools || broker.total_memory.is_none() {
        (Limit::Store, result.broker.store_bytes, broker.store_limit)
    } else {
        (Limit::Memory, result.broker.peak_memory_bytes, broker.total_memory)
    };
    let is_full_already = bytes_per_s > 0.0 && used >= size? as f64;
    let full = Full::at_rate(plan, limit, used, size, bytes_per_s);
    if !is_full_already && full?.after_ms > HORIZON_MS {
        return None;
    }
    Some(Growth { cause: GrowthCause::DeadLetters { bytes_per_s }, affected: Vec::new(), full })
}

/// Zombies that expire level off in the end, but may stop their queue on the way, after the run.
fn coming_stall(plan: &Plan<'_>, result: &DesignResult, backlog: Backlog) -> Backlog {
    // Looking for stalls is costly, and none comes without zombies.
    if result.messages.zombies == 0.0 {
        return backlog;
    }
    for (queue, after_ms) in coming_stalls(plan) {
        if result.destinations[queue].zombies > 0.0
            && after_ms > plan.duration.as_millis_f64() / 2.0
        {
            let destination = plan.roster.destinations[queue].clone();
            return Backlog::Suspected(Growth {
                cause: GrowthCause::ExpiringZombies { destination },
                affected: Vec::new(),
                full: Some(Full { limit: Limit::Queue, after_ms }),
            });
        }
    }
    backlog
}

/// About how many zombies wait on a destination just before a sweep, once they go as fast as they come.
/// `None` if there are none, or some never expire.
pub(crate) fn most_expiring_zombies(
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &Evidence,
    destination: usize,
) -> Option<f64> {
    let &(_, ttl) = evidence.zombies.get(&destination)?;
    let period = plan.settings(destination.into()).expiry_period?;
    if period.is_zero() || ttl == Span::FOREVER {
        return None;
    }
    let gathered_over = plan.duration.min(ttl + period.scaled(0.5));
    let left = result.destinations[destination].zombies;
    Some(left * (ttl + period).as_secs_f64() / gathered_over.as_secs_f64())
}

/// Whether chance, which a short run may not have had, could stop a queue: zombies that expire take half
/// of its page, or a reply takes half its timeout where a late one would stay for good.
pub(crate) fn is_near_a_stall(
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &[Evidence],
) -> bool {
    for (producer, figures) in plan.design.producers.iter().zip(result.producers.values()) {
        if let (Some(reply), Some(replies)) = (producer.reply, &figures.replies)
            && plan.design.replies == Replies::Selector
            && reply.ttl.is_none()
            && replies.round_trip_ms.max > Some(reply.timeout.as_millis_f64() / 2.0)
        {
            return true;
        }
    }
    for replication in evidence {
        for &queue in replication.zombies.keys() {
            if let Some(page) = plan.queue_model().page_size(plan.settings(queue.into()))
                && most_expiring_zombies(plan, result, replication, queue)
                    > Some(f64::from(page) / 2.0)
            {
                return true;
            }
        }
    }
    false
}
