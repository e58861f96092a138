//! A latency histogram with an exact mean and maximum.

use hdrhistogram::Histogram;

use super::Latency;
use super::average::Average;
use crate::engine::Span;

const SIGNIFICANT_DIGITS: u8 = 3;
/// Finer steps would tell nothing about a broker, and every halving costs 8 KiB.
const RESOLUTION_NS: u64 = 64;
/// Over a century, and the most that the histogram can grow to hold.
const LONGEST_NS: u64 = 1 << 62;

#[derive(Clone, Debug)]
pub(crate) struct Latencies {
    nanos: Histogram<u64>,
    sum_ns: u128,
    max: Span,
}

impl Default for Latencies {
    fn default() -> Self {
        let mut nanos =
            Histogram::new_with_bounds(RESOLUTION_NS, 2 * RESOLUTION_NS, SIGNIFICANT_DIGITS)
                .expect("the bounds are valid constants");
        nanos.auto(true);
        Self { nanos, sum_ns: 0, max: Span::ZERO }
    }
}

/// Histograms are merged, because percentiles cannot be averaged.
impl Average for Latencies {
    fn include(&mut self, other: &Self, _: f64) {
        self.merge(other);
    }
}

/// Counts latencies in the histogram's own buckets, at a fifth of the instructions of recording each.
#[derive(Default)]
pub(super) struct LatencyCounts {
    counts: Vec<u64>,
    sum_ns: u128,
    max: Span,
}

impl LatencyCounts {
    /// The histogram has this many bits of equal steps for each doubling, above twice as many exact ones.
    const STEP_BITS: u32 = 10;

    #[inline(always)]
    pub fn record(&mut self, latency: Span) {
        let units = latency.as_nanos().min(LONGEST_NS) / RESOLUTION_NS;
        let shift = (units | 1 << Self::STEP_BITS).ilog2() - Self::STEP_BITS;
        let index = ((u64::from(shift) << Self::STEP_BITS) + (units >> shift)) as usize;
        if self.counts.len() <= index {
            self.counts.resize(index + 1, 0);
        }
        self.counts[index] += 1;
        self.sum_ns += u128::from(latency.as_nanos());
        self.max = self.max.max(latency);
    }
}

impl From<LatencyCounts> for Latencies {
    fn from(LatencyCounts { counts, sum_ns, max }: LatencyCounts) -> Self {
        let mut nanos = Self::default().nanos;
        // The longest first, so that the histogram grows once.
        for (index, count) in counts.into_iter().enumerate().rev().filter(|&(_, count)| count > 0) {
            let shift = (index >> LatencyCounts::STEP_BITS).saturating_sub(1);
            let units = ((index - (shift << LatencyCounts::STEP_BITS)) as u64) << shift;
            nanos.record_n(units * RESOLUTION_NS, count).expect("the histogram grows as needed");
        }
        Self { nanos, sum_ns, max }
    }
}

impl Latencies {
    #[inline]
    pub fn record(&mut self, latency: Span) {
        self.nanos
            .record(latency.as_nanos().min(LONGEST_NS))
            .expect("the histogram grows as needed");
        self.sum_ns += u128::from(latency.as_nanos());
        self.max = self.max.max(latency);
    }

    pub fn merge(&mut self, other: &Self) {
        self.nanos.add(&other.nanos).expect("the histogram grows as needed");
        self.sum_ns += other.sum_ns;
        self.max = self.max.max(other.max);
    }

    pub fn with<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = self.clone();
        others.into_iter().for_each(|other| all.merge(other));
        all
    }

    pub fn count(&self) -> u64 {
        self.nanos.len()
    }

    /// The values are nanoseconds.
    pub fn histogram(&self) -> &Histogram<u64> {
        &self.nanos
    }

    pub fn max(&self) -> Span {
        self.max
    }

    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        // The histogram gives the top of a step, which may be above every latency in it.
        let value = Span::from_nanos(self.nanos.value_at_quantile(quantile));
        let value = if quantile < 1.0 { value.min(self.max) } else { self.max };
        (self.count() > 0).then(|| value.as_millis_f64())
    }

    pub fn mean_ms(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.sum_ns as f64 / self.count() as f64 / 1e6)
    }

    pub fn summary(&self) -> Latency {
        Latency::new(self.mean_ms(), |quantile| self.quantile_ms(quantile))
    }
}

impl Latency {
    /// The keys of its percentiles and its maximum.
    pub(crate) const QUANTILES: [(&str, f64); 6] =
        [("p50", 0.5), ("p90", 0.9), ("p95", 0.95), ("p99", 0.99), ("p999", 0.999), ("max", 1.0)];

    pub(super) fn new(mean: Option<f64>, quantile_ms: impl Fn(f64) -> Option<f64>) -> Self {
        let [p50, p90, p95, p99, p999, max] = Self::QUANTILES.map(|(_, it)| quantile_ms(it));
        Self { mean, p50, p90, p95, p99, p999, max }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_first_gives_the_same_histogram() {
        let (mut counts, mut recorded) = (LatencyCounts::default(), Latencies::default());
        for step in 0..20_000_u64 {
            let latency = Span::from_nanos((step * step * 2_654_435_761) >> (step % 61));
            counts.record(latency);
            recorded.record(latency);
        }
        let counted = Latencies::from(counts);
        assert!(counted.nanos == recorded.nanos);
        assert_eq!((counted.sum_ns, counted.max), (recorded.sum_ns, recorded.max));
    }
}
