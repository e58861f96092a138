//! One consumer's place among the waiting messages of one priority, on Artemis.
//!
//! A cursor stands on a message, and is pushed to a neighbour when that leaves. It can then offer a
//! message a second time, and each offer that is refused moves the ring on or ends the round.

use crate::model::broker::rank_set::RankSet;

/// Messages are known by their offsets, of which those in `waiting` are in use.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    /// `None` stands for the head.
    at: Option<u32>,
    /// Whether it has given out the message that it stands on. A repeat does not count.
    has_offered: bool,
    /// Its last offer met a full consumer. It then repeats, whichever message it stands on by then.
    repeats: bool,
}

impl Cursor {
    /// The message to offer next.
    pub fn next(&mut self, waiting: &RankSet) -> Option<usize> {
        let mut at = match self.at {
            Some(at) => at as usize,
            None => waiting.first_from(0)?,
        };
        if !std::mem::take(&mut self.repeats) {
            if self.has_offered {
                at = waiting.first_from(at + 1)?;
            }
            self.has_offered = true;
        }
        self.at = Some(at as u32);
        Some(at)
    }

    pub fn repeat(&mut self) {
        self.repeats = true;
    }

    /// The message at `offset` has left. A cursor on it goes to the next one, or at the end to the one before.
    pub fn note_removal(&mut self, offset: usize, waiting: &RankSet) {
        if self.at != Some(offset as u32) {
            return;
        }
        let next = waiting.first_from(offset);
        self.at = next.or_else(|| waiting.last_below(offset)).map(|at| at as u32);
        self.has_offered &= next.is_none() && self.at.is_some();
    }

    /// A cursor that removes a message itself forgets what it has offered.
    pub fn note_own_removal(&mut self) {
        self.has_offered = false;
    }

    /// The gaps between the `waiting` messages are about to be closed.
    pub fn renumber(&mut self, waiting: &RankSet) {
        self.at = self.at.map(|at| waiting.count_below(at as usize) as u32);
    }
}
