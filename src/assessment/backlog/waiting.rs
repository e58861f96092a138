//! The backlogs of wanted messages: with each consumer, and with the producers.

use std::ops::Range;

use super::Backlog;
use crate::assessment::growth::{Full, Growth, GrowthCause};
use crate::assessment::load::Load;
use crate::assessment::service::Affected;
use crate::assessment::trend::{Direction, Trend, Window};
use crate::assessment::{MIN_EVIDENCE, RELAXATIONS_TO_SETTLE, SATURATED};
use crate::engine::SimTime;
use crate::metrics::{ConsumerResult, DesignResult};
use crate::model::sim::{Evidence, Plan};
use crate::scenario::{Kind, Objective, Source, strictest_limit_ms};

/// One backlog over one window.
struct Line<'a> {
    /// `None` for the messages that the producers have yet to send.
    consumer: Option<&'a String>,
    trend: Trend,
    direction: Direction,
}

/// Where the steady part of a run is looked at: without its first quarter, in which the queues
/// recover from the script or from their empty start.
pub(super) fn steady_window(plan: &Plan<'_>, result: &DesignResult) -> Option<Window> {
    let end = SimTime::START + plan.duration;
    let start = plan.script.end + (end - plan.script.end).scaled(0.25);
    Window::new(start..end, &result.detail.trends)
}

pub(super) fn examine(
    objectives: &[Objective],
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &[Evidence],
    loads: &[Load],
    may_shed: bool,
) -> Backlog {
    // So near its limit, a stable queue rises as steeply while it fills.
    let fills_slowly =
        loads.iter().any(|load| (1.0 - load.recorded.value) * RELAXATIONS_TO_SETTLE < 1.0);
    if !may_shed
        && !fills_slowly
        && let Some(growth) = growth_in_recordings(objectives, plan, result)
    {
        return Backlog::Grows(growth);
    }
    if is_all_over(plan, result) {
        return Backlog::Level;
    }
    let Some(window) = steady_window(plan, result) else { return Backlog::CutOff };
    let mut lines = lines(plan, result, &window);
    for (index, line) in lines.iter_mut().take(result.consumers.len()).enumerate() {
        let is_bounded = match line.direction {
            // It has been worked off by the end of the run, and left no dead letters or late replies.
            Direction::Falling => !is_slow_to_move(plan, result, line) && !can_time_out(plan),
            _ => is_bounded_by_buffers(plan, result, evidence, index),
        };
        if is_bounded {
            line.direction = Direction::Level;
        }
    }
    let moving =
        |direction| Vec::from_iter(lines.iter().filter(|line| line.direction == direction));
    let falling = moving(Direction::Falling);
    let is_draining = !falling.is_empty();

    let rising = moving(Direction::Rising);
    if let Some(growth) = growth(plan, result, &rising, &window) {
        let is_filling = loads.iter().any(|load| load.time_to_settle() > plan.duration);
        let may_pass = may_shed || is_filling || is_draining || has_work_that_ends(plan, result);
        let is_sure = !may_pass && rising.iter().any(|line| line.trend.is_steep());
        return if is_sure { Backlog::Grows(growth) } else { Backlog::Suspected(growth) };
    }
    if let Some(line) = moving(Direction::PerhapsRising).first() {
        return Backlog::PerhapsRising { consumer: line.consumer.cloned() };
    }
    let messages = arrivals_of_all(result, &window) * result.detail.replications.len() as f64;
    let is_brief =
        plan.design.is_random() && plan.script.traffic_goes_on() && messages < MIN_EVIDENCE;
    if !is_draining && let Some(growth) = stuck(result, &window) {
        return Backlog::Suspected(growth);
    }
    let mut lingering = moving(Direction::Level);
    lingering.retain(|line| is_slow_to_move(plan, result, line));
    let is_sure = !is_brief
        && lingering.is_empty()
        && falling.iter().all(|line| line.trend.surely_falls(lines.len()));
    lingering.extend(falling);
    if !lingering.is_empty() {
        let is_free =
            |line: &&Line<'_>| line.consumer.is_some_and(|it| may_take_long(objectives, plan, it));
        return match (lingering.iter().all(is_free), is_draining) {
            (true, _) => Backlog::MayTakeLong { is_draining, is_sure },
            (false, true) => Backlog::Draining,
            (false, false) => Backlog::SlowToMove,
        };
    }
    if is_brief { Backlog::BrieflyLevel } else { Backlog::Level }
}

/// Whether a consumer has several instances, and most of its backlog is in their buffers.
fn is_in_buffers(consumer: &ConsumerResult) -> bool {
    consumer.instances > 1.0 && consumer.depth.in_flight > consumer.remaining / 2.0
}

/// Whether the backlog of the consumer at `index` is what some instances hog while others idle. That
/// can grow for hours, but ends when their buffers are full and the idle ones get the rest, if they have the time.
fn is_bounded_by_buffers(
    plan: &Plan<'_>,
    result: &DesignResult,
    evidence: &[Evidence],
    index: usize,
) -> bool {
    let design = plan.design;
    let has_limit = design.broker.consumer_window.is_some()
        || design.prefetch(&design.consumers[index], Kind::Queue) < u32::MAX;
    let hogged: u64 = evidence.iter().map(|replication| replication.hogged[index]).sum();
    let backlog: f32 = result.detail.trends.consumer_depth[index].iter().sum();
    let is_hogged =
        hogged as f64 * RELAXATIONS_TO_SETTLE > f64::from(backlog) * evidence.len() as f64;
    let consumer = &result.consumers[index];
    let capacity_per_s = consumer.throughput_per_s / consumer.utilization;
    let has_time = consumer.offered_per_s < SATURATED * capacity_per_s;
    has_limit && is_in_buffers(consumer) && is_hogged && has_time
}

/// Whether its oldest message has waited for a notable part of the steady time.
fn is_slow_to_move(plan: &Plan<'_>, result: &DesignResult, line: &Line<'_>) -> bool {
    let steady_ms = (SimTime::START + plan.duration - plan.script.end).as_millis_f64();
    line.consumer
        .is_some_and(|name| result.consumers[name].oldest_ms * RELAXATIONS_TO_SETTLE > steady_ms)
}

/// Whether the messages of the consumer `name` can wait for any time without being late or lost.
pub(crate) fn may_take_long(objectives: &[Objective], plan: &Plan<'_>, name: &str) -> bool {
    let limits_it =
        |objective: &Objective| objective.time_limit_ms().is_some() && objective.may_concern(name);
    !objectives.iter().any(limits_it) && !can_time_out(plan)
}

fn can_time_out(plan: &Plan<'_>) -> bool {
    plan.design.producers.iter().any(|producer| producer.ttl.is_some() || producer.reply.is_some())
}

/// Whether all the traffic that there will ever be has come and gone.
fn is_all_over(plan: &Plan<'_>, result: &DesignResult) -> bool {
    let left = result.served.outcomes.unfinished + result.messages.scheduled;
    !plan.script.traffic_goes_on() && plan.script.end.since_start() < plan.duration && left == 0.0
}

/// Whether a producer that has stopped has messages left. Once those are done, others may move again.
fn has_work_that_ends(plan: &Plan<'_>, result: &DesignResult) -> bool {
    let mut producers = plan.script.producers.iter().zip(result.producers.values());
    producers.any(|(script, figures)| !script.goes_on && figures.outcomes.unfinished > 0.0)
}

/// A backlog that rises all through a trace or an export, with no objective to say that it may.
fn growth_in_recordings(
    objectives: &[Objective],
    plan: &Plan<'_>,
    result: &DesignResult,
) -> Option<Growth> {
    let is_free = |name: &String| strictest_limit_ms(objectives, name).is_none();
    for producer in &plan.script.producers {
        let Some(recording) = &producer.recording else { continue };
        if recording.during.end.since_start() > plan.duration {
            continue;
        }
        let during = without_troubles(plan, &recording.during);
        let Some(window) = Window::new(during, &result.detail.trends) else { continue };
        let lines = lines(plan, result, &window);
        let mut rising = Vec::new();
        for line in &lines {
            let has_no_limit = match line.consumer {
                Some(name) => is_free(name),
                None => result.consumers.keys().all(is_free),
            };
            if has_no_limit && line.direction == Direction::Rising && line.trend.is_steep() {
                rising.push(line);
            }
        }
        if let Some(growth) = growth(plan, result, &rising, &window) {
            return Some(Growth { full: None, ..growth });
        }
    }
    None
}

/// What an outage or a hang piles up is no sign that the consumers cannot keep up.
fn without_troubles(plan: &Plan<'_>, whole: &Range<SimTime>) -> Range<SimTime> {
    let mut during = whole.clone();
    for trouble in plan.design.troubles() {
        if trouble.start > whole.start {
            during.end = during.end.min(trouble.start);
        } else if trouble.end < SimTime::NEVER {
            // One that is there from the start is the usual state only if it never ends.
            during.start = during.start.max(trouble.end);
        }
    }
    during
}

fn lines<'a>(plan: &Plan<'_>, result: &'a DesignResult, window: &Window) -> Vec<Line<'a>> {
    let trends = &result.detail.trends;
    let mut outstanding = 0.0;
    let mut uncommitted = 0.0;
    for producer in &plan.design.producers {
        if let Source::ClosedLoop { outstanding: own } = producer.source {
            outstanding += f64::from(own);
        }
        uncommitted += f64::from(producer.batch.unwrap_or(1)) * f64::from(producer.connections);
    }

    let backlogs = result.consumers.len() + 1;
    let line =
        |consumer, trend: Trend| Line { consumer, direction: trend.direction(backlogs), trend };
    let mut lines = Vec::new();
    for (index, (name, consumer)) in result.consumers.iter().enumerate() {
        let batch = f64::from(plan.design.consumers[index].batch);
        let in_hand = outstanding + consumer.instances * batch;
        let arrivals = arrivals_of(result, index, window);
        lines.push(line(
            Some(name),
            Trend::of(&trends.consumer_depth[index], window, arrivals, in_hand),
        ));
    }
    let arrivals = arrivals_of_all(result, window);
    lines.push(line(None, Trend::of(&trends.unsent, window, arrivals, outstanding + uncommitted)));
    lines
}

/// The messages for one consumer that were sent in `window`, without those that were lost.
fn arrivals_of(result: &DesignResult, consumer: usize, window: &Window) -> f64 {
    let buckets = &result.detail.trends.consumer_latency_ms[consumer][window.buckets.clone()];
    buckets.iter().map(|bucket| bucket.count).sum()
}

fn arrivals_of_all(result: &DesignResult, window: &Window) -> f64 {
    (0..result.consumers.len()).map(|consumer| arrivals_of(result, consumer, window)).sum()
}

/// `None` if nothing is `rising`.
fn growth(
    plan: &Plan<'_>,
    result: &DesignResult,
    rising: &[&Line<'_>],
    window: &Window,
) -> Option<Growth> {
    let first = rising.first()?;
    let per_s = first.trend.per_s(window);
    let Some(consumer) = first.consumer else {
        return Some(Growth {
            cause: GrowthCause::Unsent { per_s },
            affected: Vec::new(),
            full: None,
        });
    };
    let mut affected = Vec::new();
    for name in rising.iter().filter_map(|line| line.consumer) {
        affected.push(behind(result, name, window.seconds * 1e3 / RELAXATIONS_TO_SETTLE));
    }
    let cause = GrowthCause::Backlog { consumer: consumer.clone(), per_s };
    Some(Growth { cause, affected, full: Full::expected(plan, result, result.depth.growth_per_s) })
}

/// A consumer, with those of its groups whose messages wait for longer than `wait_ms`.
fn behind(result: &DesignResult, consumer: &str, wait_ms: f64) -> Affected {
    Affected::surely(consumer, result.groups_slower_than(consumer, wait_ms).max(1))
}

/// Messages that have waited all through the window, and twice as long as any took that was done.
fn stuck(result: &DesignResult, window: &Window) -> Option<Growth> {
    let mut growth: Option<Growth> = None;
    for (name, consumer) in &result.consumers {
        let longest_ms = consumer.latency_ms.max.unwrap_or(0.0);
        if consumer.oldest_ms <= (window.seconds * 1e3).max(2.0 * longest_ms) {
            continue;
        }
        let cause = GrowthCause::Stuck {
            consumer: name.clone(),
            messages: consumer.remaining,
            oldest_ms: consumer.oldest_ms,
        };
        let growth = growth.get_or_insert(Growth { cause, affected: Vec::new(), full: None });
        growth.affected.push(behind(result, name, window.seconds * 1e3));
    }
    growth
}
