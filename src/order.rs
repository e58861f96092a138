//! Stable sorting that is compiled once.
//!
//! The standard sorts are compiled anew for every element type and every closure, at over 10 kB of
//! code each. These share one sort of positions. Use the standard ones on the path of a message.

use std::cmp::Ordering;

/// The same orders as `sort`, `sort_by` and `sort_by_key`.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sorted_positions(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }
}

#[inline(never)]
fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<_> = (0..count).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

/// Brings the item at `sources[place]` to `place`, one cycle of the permutation at a time.
#[inline(never)]
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_is_ordered_as_by_the_standard_stable_sort() {
        for length in 0..=6 {
            for digits in 0..4_u32.pow(length) {
                let mut items: Vec<_> =
                    (0..length).map(|place| (digits >> (2 * place) & 3, place)).collect();
                let mut expected = items.clone();
                expected.sort_by_key(|item| item.0);
                items.order_by_key(|item| item.0);
                assert_eq!(items, expected);
            }
        }
    }
}
