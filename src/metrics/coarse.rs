//! A latency histogram that is small enough to keep for each of ten thousand tenants.

use super::Latency;
use super::average::Average;
use crate::engine::Span;

/// Each doubling has this many bits of equal steps, so a percentile is good to 1.6%.
const STEP_BITS: u32 = 5;

#[derive(Clone, Debug, Default)]
pub(crate) struct CoarseLatencies {
    /// The step that `counts` begins with.
    first: usize,
    counts: Vec<u32>,
    sum_ms: f64,
    max: Span,
}

/// Fills a histogram several latencies at a time. A thousand histograms do not fit the cache, and
/// the misses of one short loop overlap.
#[derive(Default)]
pub(super) struct CoarseRecorder {
    histogram: CoarseLatencies,
    /// The first `uncounted` are steps that it has yet to count.
    steps: [u16; 31],
    uncounted: u16,
}

impl CoarseRecorder {
    #[inline]
    pub fn record(&mut self, latency: Span) {
        let nanos = latency.as_nanos();
        let shift = (nanos | 1 << STEP_BITS).ilog2() - STEP_BITS;
        let step = (u64::from(shift) << STEP_BITS) + (nanos >> shift);
        self.steps[usize::from(self.uncounted)] = step as u16;
        self.uncounted += 1;
        self.histogram.sum_ms += latency.as_millis_f64();
        self.histogram.max = self.histogram.max.max(latency);
        if usize::from(self.uncounted) == self.steps.len() {
            self.count_steps();
        }
    }

    pub fn finish(mut self) -> CoarseLatencies {
        self.count_steps();
        self.histogram
    }

    #[inline(never)]
    fn count_steps(&mut self) {
        for &step in &self.steps[..std::mem::take(&mut self.uncounted).into()] {
            self.histogram.count(step.into(), 1);
        }
    }
}

impl CoarseLatencies {
    #[inline]
    fn count(&mut self, step: usize, more: u32) {
        if step.wrapping_sub(self.first) >= self.counts.len() {
            self.grow_to(step);
        }
        let count = &mut self.counts[step - self.first];
        *count = count.saturating_add(more);
    }

    #[cold]
    fn grow_to(&mut self, step: usize) {
        if self.counts.is_empty() {
            self.first = step;
        } else if step < self.first {
            self.counts.splice(0..0, std::iter::repeat_n(0, self.first - step));
            self.first = step;
        }
        self.counts.resize(self.counts.len().max(step - self.first + 1), 0);
    }

    pub fn summary(&self) -> Latency {
        let total: f64 = self.counts.iter().copied().map(f64::from).sum();
        let quantile_ms = |quantile: f64| {
            let mut below = 0.0;
            let nth = self.counts.iter().position(|&count| {
                below += f64::from(count);
                below >= quantile * total
            })?;
            let step = self.first + nth;
            let is_last = nth + 1 == self.counts.len();
            let shift = (step >> STEP_BITS).saturating_sub(1);
            let middle = ((step - (shift << STEP_BITS)) as f64 + 0.5) * (shift as f64).exp2();
            Some(if is_last { self.max.as_millis_f64() } else { middle / 1e6 })
        };
        Latency::new((total > 0.0).then(|| self.sum_ms / total), quantile_ms)
    }
}

impl Average for CoarseLatencies {
    fn include(&mut self, other: &Self, _: f64) {
        (other.first..).zip(&other.counts).for_each(|(step, &count)| self.count(step, count));
        self.sum_ms += other.sum_ms;
        self.max = self.max.max(other.max);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_percentiles_are_within_a_step_of_the_true_ones() {
        let mut odd = CoarseRecorder::default();
        let mut even = CoarseRecorder::default();
        (1..=500).for_each(|n| even.record(Span::from_millis(2 * n)));
        (1..=500).rev().for_each(|n| odd.record(Span::from_millis(2 * n - 1)));
        let mut even = even.finish();
        even.include(&odd.finish(), 0.5);
        let Latency { mean, p50, p90, max, .. } = even.summary();
        assert_eq!((mean, max), (Some(500.5), Some(1000.0)));
        for (found, exact) in [(p50, 500.0), (p90, 900.0)] {
            assert!((found.unwrap() / exact - 1.0).abs() < 1.0 / 32.0, "{found:?}");
        }
        assert_eq!(CoarseLatencies::default().summary().p99, None);
    }
}
