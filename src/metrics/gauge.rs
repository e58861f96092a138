//! A count that rises and falls, with its exact mean over time.

use super::{Concurrency, Depth, slope};
use crate::engine::{SimTime, Span};

#[derive(Clone, Debug, Default)]
pub(super) struct Gauge {
    level: u64,
    peak: u64,
    /// The times of all falls less the times of all rises. With the level it gives the area under
    /// the curve, and it costs one addition to keep.
    moment: i128,
    history: Box<History>,
}

/// Boxed, so that ten thousand gauges keep what each message touches close together.
#[derive(Clone, Debug, Default)]
struct History {
    area_at_warmup: i128,
    area_at_bucket: i128,
    earlier_peak: u64,
    bucket_means: Vec<f32>,
}

impl Gauge {
    #[inline]
    pub fn rise(&mut self, now: SimTime) {
        self.level += 1;
        self.peak = self.peak.max(self.level);
        self.moment -= nanos(now);
    }

    #[inline]
    pub fn fall(&mut self, now: SimTime) {
        self.level -= 1;
        self.moment += nanos(now);
    }

    pub fn level(&self) -> u64 {
        self.level
    }

    pub fn mean_so_far(&self, now: SimTime) -> f64 {
        mean(self.area(now), now.since_start())
    }

    pub fn end_warmup(&mut self, now: SimTime) {
        self.history.area_at_warmup = self.area(now);
    }

    /// Returns the bucket's mean and peak.
    pub fn end_bucket(&mut self, now: SimTime, length: Span) -> (f64, u64) {
        let area = self.area(now);
        let mean = mean(area - std::mem::replace(&mut self.history.area_at_bucket, area), length);
        let peak = std::mem::replace(&mut self.peak, self.level);
        self.history.earlier_peak = self.history.earlier_peak.max(peak);
        self.history.bucket_means.push(mean as f32);
        (mean, peak)
    }

    /// The figures of the whole run, and the mean of each bucket.
    pub fn finish(self, warmup: SimTime, end: SimTime, in_flight: u64) -> (Depth, Vec<f32>) {
        let means = &self.history.bucket_means;
        let bucket_seconds = end.since_start().as_secs_f64() / means.len() as f64;
        let depth = Depth {
            mean: mean(self.area(end) - self.history.area_at_warmup, end - warmup),
            max: self.peak.max(self.history.earlier_peak) as f64,
            end: self.level as f64,
            in_flight: in_flight as f64,
            growth_per_s: slope(&means[means.len() / 2..]) / bucket_seconds,
        };
        (depth, self.history.bucket_means)
    }

    /// For a gauge that has no buckets.
    pub fn concurrency(&self, warmup: SimTime, end: SimTime) -> Concurrency {
        let mean = mean(self.area(end) - self.history.area_at_warmup, end - warmup);
        Concurrency { mean, max: self.peak as f64, end: self.level as f64 }
    }

    fn area(&self, now: SimTime) -> i128 {
        self.moment + i128::from(self.level) * nanos(now)
    }
}

#[inline]
fn nanos(time: SimTime) -> i128 {
    time.since_start().as_nanos().into()
}

fn mean(area: i128, length: Span) -> f64 {
    area as f64 / length.as_nanos().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_climb_has_its_mean_peak_and_slope() {
        let second = Span::from_millis(1000);
        let at = |seconds| SimTime::START + second * seconds;
        let mut gauge = Gauge::default();
        for step in 0..10 {
            (0..3).for_each(|_| gauge.rise(at(step)));
            gauge.fall(at(step));
            gauge.end_bucket(at(step + 1), second);
            if step == 4 {
                gauge.end_warmup(at(5));
            }
        }
        let (depth, means) = gauge.finish(at(5), at(10), 0);
        assert_eq!((depth.mean, depth.max, depth.end, depth.growth_per_s), (16.0, 21.0, 20.0, 2.0));
        assert_eq!(means[..3], [2.0, 4.0, 6.0]);
    }
}
