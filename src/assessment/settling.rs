//! Whether a run of steady traffic was long enough to forget that it began with empty queues.

use serde::{Deserialize, Serialize};

use super::load::Load;
use super::paired::{PairedFigure, Tolerance};
use crate::engine::Span;
use crate::metrics::{BUCKETS, CHANCE, DesignResult, STRETCHES};
use crate::model::sim::Plan;

/// A latency in milliseconds drifts if it changes by this much.
const DRIFT: Tolerance = Tolerance::Ratio { times: 1.25, least: 0.2 };
/// The stretches in a quarter of the measured time.
const QUARTER: usize = STRETCHES / 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    /// A consumer, or a group of an `each`.
    pub name: String,
    pub cause: UnsettledCause,
    /// Whether a longer run would give a longer latency, and not a shorter.
    pub is_rising: bool,
    /// What to try next. `None` where no run is long enough.
    pub length: Option<SuggestedLength>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum UnsettledCause {
    /// At this load, the queue takes longer than the run to reach its usual depth.
    SlowToFill { load: f64 },
    /// The mean latency differs between early in the run and later.
    Drift { early_ms: f64, later_ms: f64 },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SuggestedLength {
    pub duration: Span,
    pub warmup: Span,
}

/// The measured time of the run has steady traffic.
pub(super) fn unsettled(
    plan: &Plan<'_>,
    result: &DesignResult,
    loads: &[Load],
) -> Option<Unsettled> {
    if plan.design.is_random()
        && let Some(unsettled) = slow_to_fill(plan, loads)
    {
        return Some(unsettled);
    }
    (0..result.consumers.len()).find_map(|consumer| drift(plan, result, consumer))
}

fn slow_to_fill(plan: &Plan<'_>, loads: &[Load]) -> Option<Unsettled> {
    let slowest = loads.iter().max_by_key(|load| load.time_to_settle())?;
    let needed = slowest.time_to_settle();
    // A warm-up removes the start, and so need not be as long as a run that only outweighs it.
    let script = plan.script.end.since_start();
    if plan.duration - script >= needed || plan.warmup - script >= needed.scaled(0.25) {
        return None;
    }
    let can_settle = slowest.lasting.value < 1.0 - 1e-6;
    Some(Unsettled {
        name: slowest.name(plan).to_owned(),
        cause: UnsettledCause::SlowToFill { load: slowest.lasting.value },
        is_rising: true,
        length: can_settle
            .then_some(SuggestedLength { duration: round_up(needed), warmup: plan.warmup }),
    })
}

/// Compares the first quarter with the third. In the last, slow messages have had no time to finish.
fn drift(plan: &Plan<'_>, result: &DesignResult, consumer: usize) -> Option<Unsettled> {
    let early = PairedFigure::of(result, |run| mean_latency_ms(run, consumer, 0))?;
    let later = PairedFigure::of(result, |run| mean_latency_ms(run, consumer, 2))?;
    let is_rising = later.value > early.value;
    let change = if is_rising {
        later.above(&early, DRIFT, plan.design.is_random())?
    } else {
        early.above(&later, DRIFT, plan.design.is_random())?
    };
    if change.chance > CHANCE / 2.0 / result.consumers.len() as f64 {
        return None;
    }
    let start_up = if is_rising { None } else { start_up_time(result, consumer, later.value) };
    let warmup = round_up(start_up.unwrap_or(plan.duration).scaled(1.5));
    let measured = warmup.max(plan.duration - plan.warmup);
    let (name, _) = result.consumers.get_index(consumer)?;
    Some(Unsettled {
        name: name.clone(),
        cause: UnsettledCause::Drift { early_ms: early.value, later_ms: later.value },
        is_rising,
        length: Some(SuggestedLength { duration: round_up(warmup + measured), warmup }),
    })
}

/// A consumer's mean latency in one quarter of the measured time, counted from 0.
fn mean_latency_ms(run: &DesignResult, consumer: usize, quarter: usize) -> Option<f64> {
    let stretches = &run.consumers[consumer].served.stretches_ms[quarter * QUARTER..][..QUARTER];
    let sum = stretches.iter().copied().sum::<Option<f64>>()?;
    Some(sum / QUARTER as f64)
}

/// The last time before the middle of the measured time at which a consumer's latency is over twice
/// `usual_ms`.
fn start_up_time(result: &DesignResult, consumer: usize, usual_ms: f64) -> Option<Span> {
    let trends = &result.detail.trends;
    let middle = usize::midpoint(trends.warmup_buckets, BUCKETS as usize);
    let buckets = &trends.consumer_latency_ms[consumer][..middle];
    let last = buckets.iter().rposition(|bucket| bucket.sum > 2.0 * usual_ms * bucket.count)?;
    Some(Span::from_secs_f64((last + 1) as f64 * trends.bucket_ms / 1e3))
}

/// Rounds up to two digits of seconds, or of whole minutes or hours, as a user would write it.
pub(crate) fn round_up(span: Span) -> Span {
    let seconds = span.as_secs_f64();
    let unit_s = [3600.0, 60.0].into_iter().find(|unit_s| seconds >= 5.0 * unit_s).unwrap_or(1.0);
    let finest_place = if unit_s > 1.0 { 0.0 } else { -3.0 };
    let second_place = (seconds / unit_s).log10().floor() - 1.0;
    let step_s = unit_s * 10_f64.powf(second_place.max(finest_place));
    Span::from_secs_f64((seconds / step_s).ceil() * step_s)
}
