//! A subscription's place in its destination's list of consumers, and counting those ahead of it.

use super::rank_set::RankSet;

pub(super) const HIGHEST_PRIORITY: u8 = 127;

/// The highest priority comes first, then those that own the fewest message groups, then those
/// served longest ago. The first two make its class, and the last is its stamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u64);

impl Turn {
    const STAMP_BITS: u32 = 29;
    const GROUP_BITS: u32 = 28;

    pub fn new(priority: u8, stamp: u64) -> Self {
        Self(
            u64::from(HIGHEST_PRIORITY - priority) << (Self::GROUP_BITS + Self::STAMP_BITS) | stamp,
        )
    }

    #[inline(always)]
    pub fn with_stamp(self, stamp: u64) -> Self {
        Self(self.class() << Self::STAMP_BITS | stamp)
    }

    /// Turns that no subscription has: one before all of this class, and one after.
    pub fn class_bounds(self) -> [Self; 2] {
        [self.with_stamp(0), self.with_stamp((1 << Self::STAMP_BITS) - 1)]
    }

    pub fn with_more_groups(self, change: i32) -> Self {
        Self(self.0.wrapping_add_signed(i64::from(change) << Self::STAMP_BITS))
    }

    #[inline(always)]
    pub fn class(self) -> u64 {
        self.0 >> Self::STAMP_BITS
    }

    #[inline(always)]
    fn stamp(self) -> usize {
        (self.0 & ((1 << Self::STAMP_BITS) - 1)) as usize
    }
}

/// A set of turns that can say how many come before a given one.
#[derive(Clone, Debug, Default)]
pub(super) struct Turns {
    pub len: u32,
    /// In order. Without priorities and message groups there is only one.
    classes: Vec<Class>,
}

#[derive(Clone, Debug)]
struct Class {
    key: u64,
    stamps: RankSet,
}

impl Turns {
    #[inline(always)]
    pub fn insert(&mut self, turn: Turn) {
        self.len += 1;
        self.class_of(turn).stamps.insert(turn.stamp());
    }

    #[inline(always)]
    pub fn remove(&mut self, turn: Turn) {
        self.len -= 1;
        self.class_of(turn).stamps.remove(turn.stamp());
    }

    /// It counts `turn` too, if that is a member.
    #[inline(always)]
    pub fn count_up_to(&self, turn: Turn) -> u64 {
        let mut count = 0;
        for class in &self.classes {
            if class.key >= turn.class() {
                let is_own = class.key == turn.class();
                return count + if is_own { class.stamps.count_below(turn.stamp() + 1) } else { 0 };
            }
            count += u64::from(class.stamps.len());
        }
        count
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.classes.clear();
    }

    #[inline(always)]
    fn class_of(&mut self, turn: Turn) -> &mut Class {
        let is_first = self.classes.first().is_some_and(|first| first.key == turn.class());
        let index = if is_first { 0 } else { self.find_class(turn.class()) };
        &mut self.classes[index]
    }

    #[inline(never)]
    fn find_class(&mut self, key: u64) -> usize {
        self.classes.binary_search_by_key(&key, |class| class.key).unwrap_or_else(|index| {
            self.classes.insert(index, Class { key, stamps: RankSet::default() });
            index
        })
    }
}
