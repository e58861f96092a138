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
        let value = Span::from_nanos(self.nanos.value_at_quantile(quantile));
        (self.count() > 0).then(|| value.min(self.max).as_millis_f64())
    }

    pub fn share_above(&self, limit_ms: f64) -> f64 {
        1.0 - self.nanos.quantile_below((limit_ms * 1e6) as u64)
    }

    pub fn summary(&self) -> Latency {
        Latency {
            mean: (self.count() > 0).then(|| self.sum_ns as f64 / self.count() as f64 / 1e6),
            p50: self.quantile_ms(0.5),
            p90: self.quantile_ms(0.9),
            p99: self.quantile_ms(0.99),
            p999: self.quantile_ms(0.999),
            max: self.quantile_ms(1.0).map(|_| self.max.as_millis_f64()),
        }
    }
}
