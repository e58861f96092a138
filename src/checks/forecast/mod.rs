//! Messages that wait because no consumer that wants them is at work, and what they lead to.
//!
//! This is a fluid model. Each producer is a steady `inflow`, and a queue's messages fall into
//! `classes` by when a consumer is at work on them. While none is, a class forms a `backlog`, which
//! can `stall` its `queue` or reach one of the broker's `limits`. A consumer at work is taken to keep
//! up, so a run can only have more messages waiting.
//!
//! Times are in seconds unless their names say otherwise, and go on past the end of the run.

mod backlog;
mod classes;
mod inflow;
mod limits;
mod queue;
mod stall;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;

use self::backlog::{Backlog, Unit};
use self::inflow::Inflow;
use self::queue::Queue;
use super::finding::{Caveat, Finding, Forecast, Full, Issue};
use super::messages::{Query, SolveError};
use super::setup::Setup;
use crate::engine::SimTime;
use crate::model::sim::Plan;
use crate::scenario::WhenFull;

#[derive(Default)]
pub(super) struct Forecasts {
    /// What comes of the messages that wait for good, by destination.
    pub permanent: IndexMap<usize, Forecast>,
    /// Messages whose consumers are away for good, or for long enough to reach a limit.
    pub unattended: Vec<Finding>,
}

impl Forecasts {
    /// Gives a finding about messages that wait for good the forecast of its queue.
    pub fn add_to(&self, finding: &mut Finding) {
        if let Issue::Zombie { .. } | Issue::ShutOut { .. } = finding.issue
            && let Some(destination) = finding.destination_index
        {
            finding.forecast = Some(self.permanent.get(&destination).copied().unwrap_or_default());
        }
    }
}

pub(super) fn forecast(query: &mut Query) -> Result<Forecasts, SolveError> {
    let setup = query.setup;
    let mut forecasts = Forecasts::default();
    let Some(plan) = setup.plan else { return Ok(forecasts) };
    let mut classes_by_destination = IndexMap::new();
    for destination in setup.queues() {
        let classes = classes::classify(query, plan, destination)?;
        if !classes.is_empty() {
            classes_by_destination.insert(destination, classes);
        }
    }
    if classes_by_destination.is_empty() {
        return Ok(forecasts);
    }
    let mut inflows = Vec::new();
    for &source in &setup.sources {
        inflows.push(Inflow::new(source, plan.design.broker.message_overhead)?);
    }
    let mut queues = Vec::new();
    for (&destination, classes) in &classes_by_destination {
        queues.push(Queue::new(setup, plan, destination, classes, &inflows));
    }

    let with_outages = forecast_each(setup, plan, queues.clone());
    let without_outages = if queues.iter().any(Queue::has_temporary_backlog) {
        forecast_each(setup, plan, queues.iter().map(Queue::without_temporary_backlogs).collect())
    } else {
        with_outages.clone()
    };
    for (index, queue) in queues.iter().enumerate() {
        forecasts.permanent.insert(queue.destination, without_outages[index]);
        let forecast = with_outages[index];
        let outages_matter = forecast != without_outages[index];
        let limit_ms = if outages_matter { forecast.first_ms() } else { None };
        if let Some(backlog) = largest_unattended(queue, limit_ms) {
            forecasts.unattended.push(unattended(query, queue, backlog, forecast));
        }
    }
    Ok(forecasts)
}

/// A forecast for each of `queues`, which share the broker's memory and store.
fn forecast_each(setup: &Setup, plan: &Plan, mut queues: Vec<Queue>) -> Vec<Forecast> {
    let mut stalls = Vec::new();
    for queue in &mut queues {
        stalls.push(stall::apply_first_stall(plan, queue));
    }
    let broker_limit = limits::first_of_broker(plan, &queues);
    let mut forecasts = Vec::new();
    for (queue, stall) in queues.iter().zip(stalls) {
        let mut forecast = Forecast { stall, caveat: caveat(setup, queue), ..Forecast::default() };
        if let Some(reached) = limits::first_of_queue(queue, broker_limit) {
            let full_after_ms = whole_millis(reached.time);
            let rejects = queue.settings.when_full == WhenFull::Reject;
            forecast.full_after_ms = Some(full_after_ms);
            forecast.full = Some(Full { limit: reached.limit.key(), rejects });
            // A queue that takes no more cannot fill its page.
            forecast.stall = stall.filter(|stall| stall.after_ms <= full_after_ms);
        }
        forecasts.push(forecast);
    }
    forecasts
}

/// The caveat for the source of the queue's messages whose timing is least known.
fn caveat(setup: &Setup, queue: &Queue) -> Option<Caveat> {
    let mut caveat = None;
    for (index, source) in setup.sources.iter().enumerate() {
        if queue.classes.iter().all(|class| class.matches.share_by_source[index] == 0.0) {
            continue;
        }
        if source.is_closed_loop() {
            return Some(Caveat::ClosedLoop);
        }
        if source.is_trace() {
            caveat = Some(Caveat::Trace);
        } else if source.later_stage().is_some() {
            caveat = caveat.or(Some(Caveat::LaterStage));
        }
    }
    caveat
}

/// The largest backlog that some consumer wants. If outages bring the queue to a limit at
/// `limit_ms`, that is the largest at that time. Otherwise only permanent backlogs count.
fn largest_unattended<'q, 'a>(
    queue: &'q Queue<'a>,
    limit_ms: Option<f64>,
) -> Option<&'q Backlog<'a>> {
    let mut largest = None;
    let mut largest_size = 0.0;
    for backlog in &queue.waiting {
        if backlog.class.groups.is_empty() {
            continue;
        }
        let size = match limit_ms {
            Some(limit_ms) => {
                // The limit's time was rounded, so it may be half a millisecond later.
                let time = (limit_ms + 0.5) / 1e3;
                backlog.size(time.min(backlog.during.end.next_down()), Unit::Messages)
            }
            None if backlog.is_permanent() => backlog.sent_from_start(),
            None => continue,
        };
        if size > 0.0 && size >= largest_size {
            largest = Some(backlog);
            largest_size = size;
        }
    }
    largest
}

fn unattended(query: &Query, queue: &Queue, backlog: &Backlog, forecast: Forecast) -> Finding {
    let issue = Issue::Unattended {
        from_ms: backlog.during.start.max(0.0) * 1e3,
        until_ms: if backlog.is_permanent() { None } else { Some(backlog.during.end * 1e3) },
    };
    let mut finding = query.setup.finding(issue, Some(queue.destination), &backlog.class.groups);
    finding.forecast = Some(forecast);
    query.with_example(finding, &backlog.class.matches)
}

fn seconds(time: SimTime) -> f64 {
    if time == SimTime::NEVER { f64::INFINITY } else { time.since_start().as_secs_f64() }
}

fn whole_millis(seconds: f64) -> f64 {
    (seconds * 1e3).round()
}
