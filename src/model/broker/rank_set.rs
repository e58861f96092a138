//! A set of small integers that can say how many of its members are below a given one.
//!
//! It is how we charge for the selector evaluations that a broker makes without making them.

const WORD: usize = u64::BITS as usize;
/// A node fills one cache line.
const CHILDREN: usize = 16;

/// For each child of a node, the members of the children before it.
type Node = [u32; CHILDREN];

/// For each child, 1 at the places that count its members.
const LATER_SIBLINGS: [Node; CHILDREN] = {
    let mut masks = [[0; CHILDREN]; CHILDREN];
    let mut cell = 0;
    while cell < CHILDREN * CHILDREN {
        let (child, sibling) = (cell / CHILDREN, cell % CHILDREN);
        masks[child][sibling] = (sibling > child) as u32;
        cell += 1;
    }
    masks
};

/// A bit set under a wide tree of counts: O(log n) for everything. Every path is equally long, so
/// the processor predicts the loops, which it cannot in a Fenwick tree.
#[derive(Clone, Debug, Default)]
pub(super) struct RankSet {
    words: Vec<u64>,
    /// From the parents of the words up to the root. A single word needs none.
    levels: Vec<Vec<Node>>,
    len: u32,
}

impl RankSet {
    #[inline(always)]
    pub fn insert(&mut self, member: usize) {
        while self.words.len() <= member / WORD {
            self.grow();
        }
        self.words[member / WORD] |= 1 << (member % WORD);
        self.recount(member / WORD, |count, by| count + by);
    }

    #[inline(always)]
    pub fn remove(&mut self, member: usize) {
        self.words[member / WORD] &= !(1 << (member % WORD));
        self.recount(member / WORD, |count, by| count - by);
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub fn count_below(&self, limit: usize) -> u64 {
        let mut index = limit / WORD;
        let Some(word) = self.words.get(index) else { return self.len.into() };
        let mut count = (word & ((1 << (limit % WORD)) - 1)).count_ones();
        for level in &self.levels {
            count += level[index / CHILDREN][index % CHILDREN];
            index /= CHILDREN;
        }
        count.into()
    }

    /// The least member that is `limit` or more.
    pub fn first_from(&self, limit: usize) -> Option<usize> {
        let in_same_word = self.words.get(limit / WORD)? >> (limit % WORD);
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
        if rank >= self.len {
            return None;
        }
        let mut index = 0;
        for level in self.levels.iter().rev() {
            let node = &level[index];
            let child = node.partition_point(|&before| before <= rank) - 1;
            rank -= node[child];
            index = index * CHILDREN + child;
        }
        let mut bits = self.words[index];
        for _ in 0..rank {
            bits &= bits - 1;
        }
        Some(index * WORD + bits.trailing_zeros() as usize)
    }

    /// Makes the members all that are below `limit`.
    pub fn reset_to_first(&mut self, limit: usize) {
        self.words.clear();
        self.levels.iter_mut().for_each(Vec::clear);
        self.len = 0;
        for index in 0..limit.div_ceil(WORD) {
            let members = WORD.min(limit - index * WORD);
            self.grow();
            self.words[index] = u64::MAX >> (WORD - members);
            self.recount(index, |count, by| count + by * members as u32);
        }
    }

    /// Applies `change` to the counts, with 1 for each that covers the word at `index` and 0 for the others.
    #[inline(always)]
    fn recount(&mut self, mut index: usize, change: impl Fn(u32, u32) -> u32) {
        self.len = change(self.len, 1);
        for level in &mut self.levels {
            let counts = level[index / CHILDREN].iter_mut();
            for (count, &by) in counts.zip(&LATER_SIBLINGS[index % CHILDREN]) {
                *count = change(*count, by);
            }
            index /= CHILDREN;
        }
    }

    /// Adds a word, and the nodes above it.
    fn grow(&mut self) {
        let mut index = self.words.len();
        self.words.push(0);
        for level in &mut self.levels {
            index /= CHILDREN;
            level.resize(index + 1, Node::default());
        }
        if index > 0 {
            self.levels.push(vec![LATER_SIBLINGS[0].map(|is_later| is_later * self.len)]);
        }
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
            if step % 700 == 0 {
                fast.reset_to_first(step * 10);
                obvious = BTreeSet::from_iter(0..step * 10);
            }
            let member = step * step % (step * 9 + 7);
            if obvious.insert(member) {
                fast.insert(member);
            } else {
                obvious.remove(&member);
                fast.remove(member);
            }
            let limit = step * 31 % 35_000;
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
