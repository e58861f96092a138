//! What one producer sends, as a steady flow whose rate changes in steps.

use std::ops::Range;

use super::seconds;
use crate::Result;
use crate::checks::messages::Source;
use crate::engine::{SimTime, Span};
use crate::scenario;

/// A starting backlog counts as sent in the instant between this time and the start of the run.
pub(super) const BEFORE_START_S: f64 = -1e-9;
/// A producer's mean size and share of persistent messages are those of this many of its messages.
const SAMPLED_MESSAGES: usize = 1000;
/// A trace whose rows all have one time is taken to last this long, so that it has a rate.
const MIN_TRACE_S: f64 = 1e-6;

#[derive(Default)]
pub(super) struct Inflow {
    /// The periods in which the producer sends, in order.
    periods: Vec<SendingPeriod>,
    pub is_closed_loop: bool,
    pub ttl_s: Option<f64>,
    /// What the mean message takes in the broker.
    pub mean_bytes: f64,
    pub persistent_share: f64,
}

struct SendingPeriod {
    during: Range<f64>,
    per_second: f64,
    sent_before: f64,
}

impl Inflow {
    /// `overhead_bytes` is what the broker adds to each message.
    pub fn new(source: Source, overhead_bytes: u64) -> Result<Self> {
        let Source::Producer { plan, workload, index, producer, seed, .. } = source else {
            return Ok(Self::default());
        };
        let mut inflow = Self {
            is_closed_loop: source.is_closed_loop(),
            ttl_s: producer.ttl.map(Span::as_secs_f64),
            ..Self::default()
        };
        let backlog = producer.backlog as f64;
        if backlog > 0.0 {
            let per_second = backlog / -BEFORE_START_S;
            let during = BEFORE_START_S..0.0;
            inflow.periods.push(SendingPeriod { during, per_second, sent_before: 0.0 });
        }

        let mut builder = PeriodBuilder {
            periods: &mut inflow.periods,
            delay_s: producer.delay.as_secs_f64(),
            sent: backlog,
            max_sent: producer.messages.map_or(f64::INFINITY, |limit| backlog + limit as f64),
        };
        match &producer.source {
            scenario::Source::Schedule(schedule) => {
                for period in schedule.periods(&(producer.start..producer.stop)) {
                    let during = seconds(period.during.start)..seconds(period.during.end);
                    builder.add(during, period.per_second);
                }
            }
            scenario::Source::Trace(_) => {
                let start = seconds(producer.start);
                let length = workload.replay_time(index).map_or(0.0, Span::as_secs_f64);
                let length = length.max(MIN_TRACE_S);
                let rows = source.messages_after_backlog().unwrap_or(0.0);
                builder.add(start..start + length, rows / length);
            }
            // A closed loop has no rate, so only its backlog counts.
            scenario::Source::ClosedLoop { .. } => {}
            scenario::Source::After(_) => {
                let goes_on = plan.script.traffic_goes_on();
                let run = SimTime::START + plan.duration;
                let end = if goes_on || plan.script.end == SimTime::START {
                    run
                } else {
                    plan.script.end.min(run)
                };
                let per_second = source.expected_messages().unwrap_or(0.0) / seconds(end);
                let until = if goes_on { producer.stop } else { end.min(producer.stop) };
                builder.add(seconds(producer.start)..seconds(until), per_second);
            }
        }
        if let Some(stage) = source.later_stage() {
            inflow.mean_bytes = overhead_bytes as f64 + stage.mean_size;
            inflow.persistent_share = f64::from(producer.persistent);
            return Ok(inflow);
        }

        let mut stream = workload.stream(index, seed)?;
        let mut sampled = 0;
        while sampled < SAMPLED_MESSAGES && stream.advance()?.is_some() {
            inflow.mean_bytes += overhead_bytes as f64 + f64::from(stream.message().size);
            inflow.persistent_share += f64::from(stream.message().persistent);
            sampled += 1;
        }
        inflow.mean_bytes /= sampled.max(1) as f64;
        inflow.persistent_share /= sampled.max(1) as f64;
        Ok(inflow)
    }

    pub fn sent_by(&self, time: f64) -> f64 {
        let Some(period) = self.latest_period(time) else { return 0.0 };
        let elapsed = time.min(period.during.end) - period.during.start;
        period.sent_before + elapsed * period.per_second
    }

    /// Whether the producer may send at `time`, which a closed loop always may.
    pub fn is_sending(&self, time: f64) -> bool {
        self.is_closed_loop
            || self.latest_period(time).is_some_and(|period| time <= period.during.end)
    }

    /// The times at which the rate changes.
    pub fn rate_changes(&self) -> impl Iterator<Item = f64> {
        self.periods.iter().flat_map(|period| [period.during.start, period.during.end])
    }

    fn latest_period(&self, time: f64) -> Option<&SendingPeriod> {
        let started = self.periods.partition_point(|period| period.during.start <= time);
        self.periods[..started].last()
    }
}

/// Applies a producer's delay and its limit of messages to the periods of its schedule.
struct PeriodBuilder<'p> {
    periods: &'p mut Vec<SendingPeriod>,
    delay_s: f64,
    sent: f64,
    max_sent: f64,
}

impl PeriodBuilder<'_> {
    fn add(&mut self, scheduled: Range<f64>, per_second: f64) {
        let until_limit = (self.max_sent - self.sent) / per_second;
        let length = (scheduled.end - scheduled.start).min(until_limit);
        if per_second > 0.0 && length > 0.0 {
            let start = scheduled.start + self.delay_s;
            let during = start..start + length;
            self.periods.push(SendingPeriod { during, per_second, sent_before: self.sent });
            self.sent += per_second * length;
        }
    }
}
