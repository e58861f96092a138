//! Whether a backlog keeps growing, as against swinging, draining or standing at a bound.

use crate::engine::{SimTime, Span};
use crate::metrics::{DesignResult, slope};
use crate::scenario::{Ack, Producer, Source};
use crate::sim::Plan;

/// A backlog that gains fewer messages than this is not worth an alarm.
const LEAST_GROWTH: f64 = 10.0;
/// The closing stretches in which to look for growth, as divisors of the run, and how many standard
/// deviations of chance each must exceed. Over a short one, even a stable queue wanders freely.
const STRETCHES: [(usize, f64); 2] = [(2, 2.5), (8, 5.0)];
/// A depth that grows more slowly than this stands at a bound.
const LEVEL_PER_S: f64 = 0.1;
/// A consumer this busy is never idle.
const SATURATED: f64 = 0.99;
/// What is in flight to a consumer this busy may not be processed yet.
const BUSY: f64 = 0.9;

/// Whether a longer run would end with a larger backlog, in the broker or with a producer.
pub(super) fn is_unstable(plan: &Plan<'_>, duration: Span, result: &DesignResult) -> bool {
    if is_held_by_closed_loops(plan, result) {
        return false;
    }
    (0..result.consumers.len()).any(|consumer| consumer_falls_behind(plan, result, consumer))
        || read_destinations_fill(plan, result)
        || producers_fall_behind(plan, duration, result)
}

/// All that is unfinished is what closed loops keep outstanding. The depth can still rise for a
/// while, as acknowledgements wait for a busy broker.
fn is_held_by_closed_loops(plan: &Plan<'_>, result: &DesignResult) -> bool {
    let bounds = plan.design.producers.iter().map(|producer| match producer.source {
        Source::ClosedLoop { outstanding } => Some(f64::from(outstanding)),
        _ => None,
    });
    bounds.sum::<Option<f64>>().is_some_and(|bound| result.messages.remaining <= bound)
}

/// Whether the messages that a consumer wants keep piling up. `consumer` is its index in `result`.
pub(crate) fn consumer_falls_behind(
    plan: &Plan<'_>,
    result: &DesignResult,
    consumer: usize,
) -> bool {
    if is_all_excused(result.consumers[consumer].depth.end, in_open_batches(plan, result, consumer))
    {
        return false;
    }
    let depths = widened(&result.detail.series.consumer_depth[consumer]);
    let counts = &result.messages;
    // Large bursts pass for chance, but between them an overloaded consumer never catches up.
    let never_catches_up = result.consumers[consumer].utilization >= SATURATED
        && counts.expired + counts.dropped + counts.rejected == 0.0
        && troughs_rise(&depths)
        && rise(last_part(&depths, 4)) > 0.0;
    let end = |run: &DesignResult| run.consumers[consumer].depth.end;
    never_catches_up || (keeps_growing(&depths) && is_typical(result, end))
}

/// The most messages that can be waiting for their batch to fill, with a consumer that has time to spare.
fn in_open_batches(plan: &Plan<'_>, result: &DesignResult, consumer: usize) -> f64 {
    let figures = &result.consumers[consumer];
    let room = f64::from(plan.design.consumers[consumer].batch - 1) * figures.instances;
    if figures.utilization < BUSY { room.min(figures.depth.in_flight) } else { 0.0 }
}

/// The depth that is processed and awaits its acknowledgement, which a longer run does not add to.
fn awaiting_acknowledgement(plan: &Plan<'_>, result: &DesignResult) -> f64 {
    let batches = (0..result.consumers.len()).map(|it| in_open_batches(plan, result, it));
    let is_optimized = plan.design.consumers.iter().any(|it| it.ack == Ack::Optimized);
    let tails = if is_optimized { result.depth.end - result.messages.remaining } else { 0.0 };
    batches.sum::<f64>() + tails
}

fn is_all_excused(depth: f64, excused: f64) -> bool {
    excused > 0.0 && depth - excused < LEAST_GROWTH.max(excused / 10.0)
}

/// A queue whose page window will fill with zombies. Its depth need not be growing yet.
pub(super) fn queue_that_will_stall(plan: &Plan<'_>, result: &DesignResult) -> Option<String> {
    if result.destinations.values().all(|seen| seen.zombies == 0.0) {
        return None;
    }
    let &(queue, _) = super::check::coming_stalls(plan).first()?;
    Some(plan.topology.destinations[queue].name.clone())
}

/// Whether a design is unstable for what waits with its producers, and not in the broker.
pub(crate) fn backlog_is_unsent(result: &DesignResult) -> bool {
    let counts = &result.messages;
    let is_level = result.depth.growth_per_s < LEVEL_PER_S;
    result.unstable
        && (counts.unsent > counts.remaining || (is_level && counts.unsent >= LEAST_GROWTH))
}

/// Where the backlog of an unstable design is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Instability {
    /// With the producers: the messages unsent at the end.
    Unsent(f64),
    Growing {
        per_s: f64,
        final_depth: f64,
    },
    /// It grows at the end, though not over the second half of the run.
    GrowingLate,
}

impl Instability {
    /// `None` for a stable design.
    pub(super) fn of(result: &DesignResult) -> Option<Self> {
        result.unstable.then(|| match result.depth.growth_per_s {
            _ if backlog_is_unsent(result) => Self::Unsent(result.messages.unsent),
            per_s if per_s > 0.0 => Self::Growing { per_s, final_depth: result.depth.end },
            _ => Self::GrowingLate,
        })
    }
}

/// Messages parked on a destination that nobody reads delay no others, so they are left out.
fn read_destinations_fill(plan: &Plan<'_>, result: &DesignResult) -> bool {
    if is_all_excused(result.depth.end, awaiting_acknowledgement(plan, result)) {
        return false;
    }
    let series = &result.detail.series;
    let is_read = |index: usize| {
        plan.topology.destinations.get(index).is_none_or(|it| !it.readers.is_empty())
    };
    let mut depths = vec![0.0; series.depth_mean.len()];
    let mut zombies = 0.0;
    for index in (0..result.destinations.len()).filter(|&index| is_read(index)) {
        let part = &series.destination_depth[index];
        depths.iter_mut().zip(part).for_each(|(sum, &depth)| *sum += f64::from(depth));
        zombies += result.destinations[index].zombies;
    }
    // Zombies that expire rise and fall with the sweeps, and may be caught on the rise.
    let swept_zombies = result.messages.expired > 0.0 && zombies > depths[depths.len() - 1] / 2.0;
    !swept_zombies && keeps_growing(&depths) && is_typical(result, |run| run.depth.end)
}

/// Messages are unsent, and at the end the broker takes them more slowly than they fall due.
fn producers_fall_behind(plan: &Plan<'_>, duration: Span, result: &DesignResult) -> bool {
    let counts = &result.messages;
    let producers = || plan.design.producers.iter().zip(result.producers.values());
    // A closed loop has no timetable to fall behind: it waits, and sends less.
    let timed = producers().filter(|(it, _)| !matches!(it.source, Source::ClosedLoop { .. }));
    let uncommitted = |it: &Producer| {
        f64::from(it.batch.map_or(0, |batch| batch - 1)) * f64::from(it.connections)
    };
    if timed.map(|(it, sent)| (sent.unsent - uncommitted(it)).max(0.0)).sum::<f64>() < LEAST_GROWTH
    {
        return false;
    }
    let offered = &result.detail.series.offered_per_s;
    let mean_taken = (counts.produced - counts.unsent - counts.scheduled) / duration.as_secs_f64();
    let taken = mean_taken * mean(last_part(offered, 8)) / mean(offered).max(f64::MIN_POSITIVE);
    let end = SimTime::START + duration;
    let due = producers().map(|(producer, sent)| {
        let has_ended = producer.stop < end
            || producer.messages.is_some_and(|most| sent.produced >= most as f64);
        match &producer.source {
            _ if has_ended => 0.0,
            Source::Schedule(steps) => {
                steps.iter().rfind(|step| step.at < end).map_or(0.0, |step| step.per_second)
            }
            Source::Trace(_) => sent.produced / duration.as_secs_f64(),
            Source::ClosedLoop { .. } => (sent.produced - sent.unsent) / duration.as_secs_f64(),
        }
    });
    taken < SATURATED * due.sum::<f64>()
}

/// One long job at the end of one replication lifts the mean, and is no trend.
fn is_typical(result: &DesignResult, figure: impl Fn(&DesignResult) -> f64) -> bool {
    let runs = &result.detail.replications;
    2 * runs.iter().filter(|run| figure(run) >= figure(result) / 4.0).count() >= runs.len()
}

/// The depth rose by more than chance explains, and had not levelled off or turned by the end.
fn keeps_growing(depths: &[f64]) -> bool {
    const CLOSE: usize = 16;
    let close = last_part(depths, CLOSE);
    STRETCHES.into_iter().any(|(divisor, deviations)| {
        let stretch = last_part(depths, divisor);
        let (growth, at_that_pace) =
            (rise(stretch), rise(stretch) * (divisor as f64 / CLOSE as f64));
        growth >= LEAST_GROWTH.max(deviations * chance(stretch))
            && rise(close) + 2.0 * chance(close) >= at_that_pace / 2.0
    })
}

/// The lowest depth of each quarter of the run is well above that of the one before.
fn troughs_rise(depths: &[f64]) -> bool {
    let lowest = |quarter: &[f64]| quarter.iter().copied().fold(f64::INFINITY, f64::min);
    let troughs: Vec<f64> = depths.chunks(depths.len().div_ceil(4)).map(lowest).collect();
    let least = LEAST_GROWTH.max(troughs[troughs.len() - 1] / 8.0);
    troughs.windows(2).all(|pair| pair[1] - pair[0] >= least)
}

/// How far the least-squares line climbs from the first value to the last.
fn rise(values: &[f64]) -> f64 {
    slope(values) * (values.len() as f64 - 1.0)
}

/// The standard deviation of a random walk with these steps. Only upward surprises are counted, and
/// doubled, since a sweep that frees a stalled queue is no sign that it could have filled by chance.
fn chance(values: &[f64]) -> f64 {
    let mut steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_by(f64::total_cmp);
    let (usual, above) = (steps[steps.len() / 2], &steps[steps.len() / 2..]);
    (2.0 * above.iter().map(|step| (step - usual).powi(2)).sum::<f64>()).sqrt()
}

fn last_part(values: &[f64], divisor: usize) -> &[f64] {
    &values[values.len() - values.len() / divisor..]
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

#[cfg(test)]
mod tests {
    use crate::study::testing::simulate;

    /// One consumer that can do 100 a second, with these keys added to each table.
    fn is_unstable(top: &str, producer: &str, consumer: &str) -> bool {
        let service =
            if consumer.contains("service") { "" } else { "service = { exponential = '10ms' }" };
        let text = format!(
            "duration = '60s'\n{top}\n[[producer]]\nname = 'p'\n{producer}\n\
             [[consumer]]\nname = 'c'\n{service}\n{consumer}"
        );
        simulate(&text).designs[0].unstable
    }

    const SMALL: &str = "[broker]\nprofile = 'ideal'\nmemory_limit = '100KiB'\nwhen_full = 'block'";
    const IDEAL: &str = "[broker]\nprofile = 'ideal'";
    /// Two such producers give each group a pair of messages, of which the second is never acknowledged.
    const IN_TURN: &str = "rate = '2/s'\narrivals = 'constant'\nproperties.n = { sequence = 1 }";
    const TAILS: &str =
        "ack = 'optimized'\nprefetch = 100\nselector = 'n = {n}'\neach.n = { range = [1, 150] }";
    const AGES: &str = "rate = '50/s'\nproperties.age = { range = [1, 20] }";

    #[test]
    fn a_backlog_that_keeps_growing_is_unstable() {
        let late_surge =
            "schedule = [{ at = '0s', rate = '50/s' }, { at = '52s', rate = '300/s' }]";
        let cases = [
            (IDEAL, "rate = '110/s'", ""),
            (IDEAL, "rate = '101/s'\narrivals = 'constant'", "service = '10ms'"),
            (IDEAL, "rate = '150/s'\narrivals = 'constant'\nburst = 1500", ""),
            (IDEAL, "rate = '120/s'\nbacklog = 20000", ""),
            (IDEAL, "rate = '2/s'", "stop = '10s'"),
            (IDEAL, late_surge, ""),
            (IDEAL, "rate = '110/s'", "ack = 'client'\nbatch = 1000"),
            (IDEAL, "rate = '110/s'", "ack = 'optimized'"),
            (IDEAL, "rate = '130/s'\ndelay = '20s'", ""),
            (SMALL, "rate = '120/s'", ""),
            ("", AGES, "selector = 'age > 1'"),
            ("", AGES, "selector = 'age > 10'"),
        ];
        for (top, producer, consumer) in cases {
            assert!(is_unstable(top, producer, consumer), "{top}\n{producer}\n{consumer}");
        }
    }

    #[test]
    fn a_backlog_that_swings_drains_or_is_bounded_is_not() {
        let parked = "[[design]]\nname = 'split'\nlayout = 'split'\nby = ['age']";
        let cases = [
            (IDEAL, "rate = '50/s'\nbacklog = 10000", ""),
            (IDEAL, "rate = '70/s'", "offline = [['35s', '50s']]"),
            (IDEAL, "rate = '200/s'\nstop = '50s'", ""),
            (IDEAL, "rate = '60/s'\nburst = 200", ""),
            (IDEAL, "rate = '70/s'", "service = { lognormal = { mean = '10ms', sd = '80ms' } }"),
            (IDEAL, "outstanding = 500", ""),
            (SMALL, "outstanding = 500", ""),
            (SMALL, "outstanding = 500", "stop = '30s'"),
            (IDEAL, "rate = '200/s'\nttl = '5s'", ""),
            (SMALL, "rate = '70/s'", "offline = [['20s', '45s']]"),
            (&SMALL.replace("block", "reject"), "rate = '200/s'", ""),
            ("", &format!("{AGES}\nttl = '1s'"), "selector = 'age > 1'"),
            (IDEAL, "rate = '20/s'", "ack = 'client'\nbatch = 700"),
            (IDEAL, "rate = '20/s'\nbatch = 700", "service = '1ms'"),
            (IDEAL, "rate = '50/s'\ndelay = '40s'", ""),
            (&format!("{IDEAL}\n[[producer]]\nname = 'q'\n{IN_TURN}"), IN_TURN, TAILS),
            (parked, AGES, "selector = 'age > 10'"),
        ];
        for (top, producer, consumer) in cases {
            assert!(!is_unstable(top, producer, consumer), "{top}\n{producer}\n{consumer}");
        }
    }

    #[test]
    fn a_closed_loop_that_saturates_the_broker_is_stable() {
        let text = "duration = '1s'\nreplications = 1\n[broker]\ncores = 2\n\
            [[producer]]\nname = 'p'\noutstanding = 500\nproperties.n = { range = [1, 100] }\n\
            [[consumer]]\nname = 'c'\n[[design]]\nname = 'split'\nlayout = 'split'\nby = ['n']";
        assert!(!simulate(text).designs[0].unstable);
    }

    #[test]
    fn a_queue_at_ninety_percent_is_stable_whatever_the_seed() {
        for seed in 0..40 {
            let top = format!("seed = {seed}\nreplications = {}\n{IDEAL}", 1 + seed % 3);
            assert!(!is_unstable(&top, "rate = '90/s'", ""), "seed {seed}");
        }
    }
}
