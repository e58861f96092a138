//! A latency histogram with an exact mean and maximum.
//!
//! Its steps are those of an HdrHistogram of three digits. That takes 8 KiB for each doubling of the
//! range, which thousands of consumers with a few messages each cannot afford.

use hdrhistogram::Histogram;

use super::Latency;
use super::average::Average;
use crate::engine::Span;

const SIGNIFICANT_DIGITS: u8 = 3;
/// There are this many bits of equal steps for each doubling, above twice as many exact ones.
const STEP_BITS: u32 = 10;
/// Finer steps would tell nothing about a broker.
const RESOLUTION_NS: u64 = 64;
/// Over a century, and the most that an HdrHistogram can grow to hold.
const LONGEST_NS: u64 = 1 << 62;
/// So many latencies are listed one by one, which takes less room than a count for every step.
const MAX_LISTED: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub(crate) struct Latencies {
    /// The step of each latency, for as long as there are no `counts`.
    listed: Vec<u16>,
    /// For each step.
    counts: Vec<u64>,
    sum_ns: u128,
    max: Span,
}

/// Histograms are merged, because percentiles cannot be averaged.
impl Average for Latencies {
    fn include(&mut self, other: &Self, _: f64) {
        self.merge(other);
    }
}

#[inline(always)]
fn step_of(latency: Span) -> usize {
    let units = latency.as_nanos().min(LONGEST_NS) / RESOLUTION_NS;
    let shift = (units | 1 << STEP_BITS).ilog2() - STEP_BITS;
    ((u64::from(shift) << STEP_BITS) + (units >> shift)) as usize
}

fn first_nanos_of(step: usize) -> u64 {
    let shift = (step >> STEP_BITS).saturating_sub(1);
    (((step - (shift << STEP_BITS)) as u64) << shift) * RESOLUTION_NS
}

impl Latencies {
    #[inline(always)]
    pub fn record(&mut self, latency: Span) {
        self.count_one(step_of(latency));
        self.sum_ns += u128::from(latency.as_nanos());
        self.max = self.max.max(latency);
    }

    #[inline(always)]
    fn count_one(&mut self, step: usize) {
        match self.counts.get_mut(step) {
            Some(count) => *count += 1,
            None => self.count_beyond(step),
        }
    }

    #[inline(never)]
    fn count_beyond(&mut self, step: usize) {
        if self.counts.is_empty() && self.listed.len() < MAX_LISTED {
            return self.listed.push(step as u16);
        }
        self.count_up_to(step + 1);
        self.counts[step] += 1;
    }

    /// Makes sure that there are counts for so many `steps`, and moves what is listed into them.
    fn count_up_to(&mut self, steps: usize) {
        let listed = std::mem::take(&mut self.listed);
        let needed = listed.iter().map(|&step| usize::from(step) + 1).fold(steps, usize::max);
        self.counts.resize(needed.max(self.counts.len()), 0);
        listed.into_iter().for_each(|step| self.counts[usize::from(step)] += 1);
    }

    pub fn merge(&mut self, other: &Self) {
        if !other.counts.is_empty() {
            self.count_up_to(other.counts.len());
            self.counts.iter_mut().zip(&other.counts).for_each(|(mine, other)| *mine += other);
        }
        other.listed.iter().for_each(|&step| self.count_one(step.into()));
        self.sum_ns += other.sum_ns;
        self.max = self.max.max(other.max);
    }

    pub fn with<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = self.clone();
        others.into_iter().for_each(|other| all.merge(other));
        all
    }

    pub fn count(&self) -> u64 {
        self.listed.len() as u64 + self.counts.iter().sum::<u64>()
    }

    /// Each step that has a latency, in order, with how many latencies are in it or below.
    fn ranks(&self) -> Vec<(usize, u64)> {
        let mut listed = self.listed.clone();
        listed.sort_unstable();
        let listed = listed.chunk_by(u16::eq).map(|same| (same[0].into(), same.len() as u64));
        let counted = self.counts.iter().copied().enumerate().filter(|&(_, count)| count > 0);
        let ranks = listed.chain(counted).scan(0, |below, (step, count)| {
            *below += count;
            Some((step, *below))
        });
        ranks.collect()
    }

    /// The values are nanoseconds.
    pub fn histogram(&self) -> Histogram<u64> {
        let mut nanos =
            Histogram::new_with_bounds(RESOLUTION_NS, 2 * RESOLUTION_NS, SIGNIFICANT_DIGITS)
                .expect("the bounds are valid constants");
        nanos.auto(true);
        let mut below = 0;
        for (step, rank) in self.ranks() {
            let count = rank - std::mem::replace(&mut below, rank);
            nanos.record_n(first_nanos_of(step), count).expect("the histogram grows as needed");
        }
        nanos
    }

    pub fn max(&self) -> Span {
        self.max
    }

    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        self.quantiles_ms()(quantile)
    }

    /// For several quantiles, at the cost of one.
    pub fn quantiles_ms(&self) -> impl Fn(f64) -> Option<f64> + use<> {
        let ranks = self.ranks();
        let max = self.max;
        move |quantile| {
            let wanted = (quantile.min(1.0) * ranks.last()?.1 as f64).ceil() as u64;
            let (step, _) = ranks[ranks.partition_point(|&(_, rank)| rank < wanted)];
            // The top of a step may be above every latency in it.
            let top = Span::from_nanos(first_nanos_of(step + 1) - 1);
            Some(if quantile < 1.0 { top.min(max) } else { max }.as_millis_f64())
        }
    }

    pub fn mean_ms(&self) -> Option<f64> {
        Some(self.count()).filter(|&it| it > 0).map(|count| self.sum_ns as f64 / count as f64 / 1e6)
    }

    pub fn summary(&self) -> Latency {
        Latency::new(self.mean_ms(), self.quantiles_ms())
    }
}

impl Latency {
    /// The keys of its percentiles and its maximum.
    pub(crate) const QUANTILES: [(&str, f64); 6] =
        [("p50", 0.5), ("p90", 0.9), ("p95", 0.95), ("p99", 0.99), ("p999", 0.999), ("max", 1.0)];

    /// 0.99 for `p99`, and `None` for `mean`.
    pub(crate) fn quantile_named(statistic: &str) -> Option<f64> {
        let (_, quantile) = Self::QUANTILES.into_iter().find(|&(name, _)| name == statistic)?;
        Some(quantile)
    }

    pub(super) fn new(mean: Option<f64>, quantile_ms: impl Fn(f64) -> Option<f64>) -> Self {
        let [p50, p90, p95, p99, p999, max] = Self::QUANTILES.map(|(_, it)| quantile_ms(it));
        Self { mean, p50, p90, p95, p99, p999, max }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_counted_or_merged_it_agrees_with_an_hdr_histogram() {
        for [first, second] in [[10, 0], [900, 900], [10_000, 10_000], [5, 20_000], [20_000, 5]] {
            let mut parts = [0, 1].map(|_| Latencies::default());
            let mut reference = Latencies::default().histogram();
            for nth in 0..first + second {
                let nanos: u64 = (nth * nth * 2_654_435_761) >> (nth % 61);
                parts[usize::from(nth >= first)].record(Span::from_nanos(nanos));
                reference.record(nanos).unwrap();
            }
            let all = parts[0].with([&parts[1]]);
            assert!(all.histogram() == reference);
            for quantile in [0.1, 0.5, 0.9, 0.99, 0.999] {
                let expected = Span::from_nanos(reference.value_at_quantile(quantile)).min(all.max);
                assert_eq!(all.quantile_ms(quantile), Some(expected.as_millis_f64()));
            }
        }
    }
}
