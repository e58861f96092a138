//! A set of small integers that can say how many of its members are below a given one.
//!
//! It is how we charge for the selector evaluations that a broker makes without making them.

const WORD: usize = u64::BITS as usize;

/// A bit set under a Fenwick tree of its words' counts: O(log n) for everything.
#[derive(Clone, Debug, Default)]
pub(super) struct RankSet {
    words: Vec<Word>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Word {
    bits: u64,
    /// Members in the words from `index & (index + 1)` up to this one.
    count: u32,
}

impl RankSet {
    #[inline(always)]
    pub fn insert(&mut self, member: usize) {
        while self.words.len() <= member / WORD {
            self.grow();
        }
        self.flip(member, 1);
    }

    #[inline(always)]
    pub fn remove(&mut self, member: usize) {
        self.flip(member, -1);
    }

    #[inline]
    pub fn count_below(&self, limit: usize) -> u64 {
        let index = (limit / WORD).min(self.words.len());
        let partial = self
            .words
            .get(index)
            .map_or(0, |word| (word.bits & ((1 << (limit % WORD)) - 1)).count_ones());
        u64::from(self.count_in_words_below(index) + partial)
    }

    /// The least member that is `limit` or more.
    pub fn first_from(&self, limit: usize) -> Option<usize> {
        let in_same_word = self.words.get(limit / WORD)?.bits >> (limit % WORD);
        if in_same_word != 0 {
            return Some(limit + in_same_word.trailing_zeros() as usize);
        }
        self.nth(self.count_below(limit) as u32)
    }

    pub fn last_below(&self, limit: usize) -> Option<usize> {
        self.nth((self.count_below(limit) as u32).checked_sub(1)?)
    }

    /// The member that has `rank` others below it.
    fn nth(&self, mut rank: u32) -> Option<usize> {
        let mut index = 0;
        let mut step = self.words.len().next_power_of_two();
        while step > 0 {
            if let Some(word) = self.words.get(index + step - 1)
                && word.count <= rank
            {
                rank -= word.count;
                index += step;
            }
            step /= 2;
        }
        let mut bits = self.words.get(index)?.bits;
        for _ in 0..rank {
            bits &= bits - 1;
        }
        Some(index * WORD + bits.trailing_zeros() as usize)
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    #[inline(always)]
    fn flip(&mut self, member: usize, change: i32) {
        let mut index = member / WORD;
        self.words[index].bits ^= 1 << (member % WORD);
        while let Some(word) = self.words.get_mut(index) {
            word.count = word.count.wrapping_add_signed(change);
            index |= index + 1;
        }
    }

    fn count_in_words_below(&self, mut end: usize) -> u32 {
        let mut count = 0;
        while end > 0 {
            count += self.words[end - 1].count;
            end &= end - 1;
        }
        count
    }

    fn grow(&mut self) {
        let index = self.words.len();
        let count =
            self.count_in_words_below(index) - self.count_in_words_below(index & (index + 1));
        self.words.push(Word { bits: 0, count });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_counts_as_a_sorted_set_does() {
        let mut fast = RankSet::default();
        let mut obvious = BTreeSet::new();
        for step in 1..3000_usize {
            let member = step * step % (step + 7);
            if obvious.insert(member) {
                fast.insert(member);
            } else {
                obvious.remove(&member);
                fast.remove(member);
            }
            let limit = step * 31 % 3500;
            assert_eq!(
                fast.count_below(limit),
                obvious.range(..limit).count() as u64,
                "step {step}"
            );
            assert_eq!(fast.first_from(limit), obvious.range(limit..).next().copied());
            assert_eq!(fast.last_below(limit), obvious.range(..limit).next_back().copied());
        }
    }
}
