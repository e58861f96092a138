//! About when zombies will have filled a queue's window, or its `max_depth`.
//!
//! Nothing more is paged in once `page_size` messages wait there. A zombie leaves it only when a
//! sweep finds it expired.

use super::finding::Stall;
use super::setup::Setup;
use super::source::Source;
use crate::broker::queue_model;
use crate::engine::{SimTime, Span};
use crate::scenario::{self, DestinationSettings, Producer, RateStep};

/// The search ends here, after about a thousand years.
const HORIZON_S: f64 = 3e10;

/// `shares` are those of each source's messages that become zombies at `destination`.
pub(super) fn estimate(setup: &Setup, destination: usize, shares: &[f64]) -> Option<Stall> {
    let plan = setup.plan?;
    let settings = plan.topology.destinations[destination].settings;
    // A queue that nobody reads holds nobody up.
    let page_size = queue_model(plan.design.broker.matching)
        .page_size(&settings)
        .filter(|_| !setup.destinations[destination].readers.is_empty())?;
    let flows = flows(setup, &settings, shares);
    let relieved_by_sweeps = flows.iter().all(|flow| flow.stay.is_finite());
    Some(Stall { after_ms: ms_until(&flows, page_size.into())?, page_size, relieved_by_sweeps })
}

/// The milliseconds after which zombies alone are `max_depth` messages.
pub(super) fn at_max_depth(setup: &Setup, destination: usize, shares: &[f64]) -> Option<f64> {
    let settings = &setup.plan?.topology.destinations[destination].settings;
    let max_depth = settings.max_depth?;
    ms_until(&flows(setup, settings, shares), max_depth as f64)
}

fn flows(setup: &Setup, settings: &DestinationSettings, shares: &[f64]) -> Vec<Flow> {
    let sweep = settings.expiry_period.filter(|period| !period.is_zero()).map(Span::as_secs_f64);
    let flows = setup.sources.iter().zip(shares).filter(|(_, share)| **share > 0.0);
    flows.filter_map(|(source, &share)| Flow::new(*source, share, sweep)).collect()
}

/// When `count` zombies first wait together.
fn ms_until(flows: &[Flow], count: f64) -> Option<f64> {
    let is_full = |time: f64| flows.iter().map(|flow| flow.held(time)).sum::<f64>() >= count;

    let mut times: Vec<f64> = flows.iter().flat_map(Flow::turning_points).collect();
    times.extend(std::iter::successors(Some(1.0), |time| {
        Some(time * 8.0).filter(|time| *time < HORIZON_S * 8.0)
    }));
    times.sort_by(f64::total_cmp);
    let first_full = times.iter().position(|&time| is_full(time))?;
    let (mut early, mut late) = (times[first_full.saturating_sub(1)], times[first_full]);
    while late - early > late * 1e-4 + 1e-6 {
        let middle = early.midpoint(late);
        *(if is_full(middle) { &mut late } else { &mut early }) = middle;
    }
    Some((late * 1e3).round())
}

/// One producer's zombies. Times are in seconds.
struct Flow {
    share: f64,
    backlog: f64,
    /// From, until, and messages a second. It goes on past the end of the run.
    stretches: Vec<(f64, f64, f64)>,
    most: f64,
    /// The longest that a zombie stays: its time to live, and the wait for the next sweep.
    stay: f64,
}

impl Flow {
    /// `None` for a closed loop, which has no rate, and stops when its messages are all zombies.
    fn new(source: Source, share: f64, sweep: Option<f64>) -> Option<Self> {
        let Source::Producer { workload, index, producer, .. } = source else { return None };
        let start = seconds(producer.start);
        let mut most = producer.messages.map_or(f64::INFINITY, |most| most as f64);
        let mut stretches = match &producer.source {
            scenario::Source::Schedule(steps) => stretches(steps, producer),
            scenario::Source::Trace(_) => {
                most = source.messages()? - producer.backlog as f64;
                let lasts = workload.replay_time(index)?.as_secs_f64().max(1e-6);
                vec![(start, start + lasts, most / lasts)]
            }
            scenario::Source::ClosedLoop { .. } => return None,
        };
        let delay = producer.delay.as_secs_f64();
        for (from, until, _) in &mut stretches {
            (*from, *until) = (*from + delay, *until + delay);
        }
        let stay =
            producer.ttl.zip(sweep).map_or(f64::INFINITY, |(ttl, sweep)| ttl.as_secs_f64() + sweep);
        Some(Self { share, backlog: producer.backlog as f64, stretches, most, stay })
    }

    fn sent_by(&self, time: f64) -> f64 {
        let parts = self
            .stretches
            .iter()
            .map(|&(from, until, rate)| (time.min(until) - from).max(0.0) * rate);
        if time < 0.0 { 0.0 } else { self.backlog + parts.sum::<f64>().min(self.most) }
    }

    /// The zombies in the window at `time`, if a sweep is just due.
    fn held(&self, time: f64) -> f64 {
        self.share * (self.sent_by(time) - self.sent_by(time - self.stay))
    }

    /// The times at which [`Self::held`] can peak.
    fn turning_points(&self) -> impl Iterator<Item = f64> {
        let borders =
            self.stretches.iter().flat_map(|&(from, until, _)| [from, until]).chain([0.0]);
        borders
            .flat_map(|time| [time, (time + self.stay).next_down()])
            .filter(|time| *time < HORIZON_S)
    }
}

fn stretches(steps: &[RateStep], producer: &Producer) -> Vec<(f64, f64, f64)> {
    let ends = steps.iter().skip(1).map(|step| step.at).chain([SimTime::NEVER]);
    let stretch = |(step, end): (&RateStep, SimTime)| {
        (seconds(step.at.max(producer.start)), seconds(end.min(producer.stop)), step.per_second)
    };
    steps.iter().zip(ends).map(stretch).collect()
}

fn seconds(time: SimTime) -> f64 {
    if time == SimTime::NEVER { f64::INFINITY } else { time.since_start().as_secs_f64() }
}
