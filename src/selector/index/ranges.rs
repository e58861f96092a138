//! Finds the ranges that hold a number, without trying them all.

use std::hash::{Hash, Hasher};

use crate::order::Order;

/// Both ends are included, and neither is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }
}

impl Eq for Bounds {}

impl Hash for Bounds {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding zero turns -0.0 into 0.0.
        [self.low, self.high].map(|end| (end + 0.0).to_bits().swap_bytes()).hash(state);
    }
}

/// Ranges with a value each, in order of their low ends.
#[derive(Clone, Debug)]
pub(super) struct Ranges<T> {
    lows: Lows,
    entries: Box<[Entry<T>]>,
}

#[derive(Clone, Debug)]
struct Entry<T> {
    high: f64,
    /// How many entries there are up to the last earlier one that reaches higher.
    up_to_higher: u32,
    value: T,
}

impl<T> Ranges<T> {
    pub fn new(mut ranges: Vec<(Bounds, T)>) -> Self {
        ranges.order_by(|(a, _), (b, _)| a.low.total_cmp(&b.low));
        let lows = Lows::new(ranges.iter().map(|(bounds, _)| bounds.low).collect());
        let mut entries = Vec::<Entry<T>>::with_capacity(ranges.len());
        for (Bounds { high, .. }, value) in ranges {
            let mut up_to_higher = entries.len() as u32;
            while let Some(last) = entries[..up_to_higher as usize].last()
                && last.high <= high
            {
                up_to_higher = last.up_to_higher;
            }
            entries.push(Entry { high, up_to_higher, value });
        }
        Self { lows, entries: entries.into() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn holding(&self, number: f64) -> impl Iterator<Item = &T> {
        // To ActiveMQ, NaN is above every number.
        let number = if number.is_nan() { f64::INFINITY } else { number };
        let mut left = self.lows.count_up_to(number);
        std::iter::from_fn(move || {
            loop {
                let entry = self.entries[..left].last()?;
                if entry.high >= number {
                    left -= 1;
                    return Some(&entry.value);
                }
                left = entry.up_to_higher as usize;
            }
        })
    }
}

/// Ascending numbers, cut into equally wide slices. A binary search of thousands would wait for the
/// cache at each step, and a slice has one or two if they are evenly spread.
#[derive(Clone, Debug)]
struct Lows {
    all: Box<[f64]>,
    origin: f64,
    slices_per_unit: f64,
    /// Where each slice begins in `all`, and where the last ends.
    starts: Box<[u32]>,
}

impl Lows {
    fn new(all: Box<[f64]>) -> Self {
        let origin = all.iter().copied().find(|low| low.is_finite()).unwrap_or(0.0);
        let width = all.iter().rfind(|low| low.is_finite()).map_or(0.0, |last| last - origin);
        let slices_per_unit = all.len() as f64 / width;
        let mut lows = Self { all, origin, slices_per_unit, starts: Box::default() };
        let start_of = |slice| lows.all.partition_point(|&low| lows.slice_of(low) < slice) as u32;
        lows.starts = (0..=lows.all.len() + 1).map(start_of).collect();
        lows
    }

    /// It never falls as `number` rises, which is all that a search needs of it.
    #[inline]
    fn slice_of(&self, number: f64) -> usize {
        (((number - self.origin) * self.slices_per_unit) as usize).min(self.all.len())
    }

    #[inline]
    fn count_up_to(&self, number: f64) -> usize {
        let slice = self.slice_of(number);
        let (start, end) = (self.starts[slice] as usize, self.starts[slice + 1] as usize);
        start + self.all[start..end].partition_point(|&low| low <= number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_count_as_a_plain_search_does_whatever_the_spread() {
        const INFINITY: f64 = f64::INFINITY;
        let spreads: [&[f64]; 6] = [
            &[],
            &[3.0, 3.0],
            &[-INFINITY, INFINITY],
            &[-INFINITY, -0.0, 1.0, 2.0, 1e9, INFINITY],
            &[f64::MIN, 0.0, f64::MAX],
            &[0.0, f64::MIN_POSITIVE],
        ];
        for all in spreads {
            let lows = Lows::new(all.into());
            for number in spreads.concat().into_iter().chain([-1.0, 1.5, 4.0]) {
                let expected = all.iter().filter(|&&low| low <= number).count();
                assert_eq!(lows.count_up_to(number), expected, "{number} in {all:?}");
            }
        }
    }
}
