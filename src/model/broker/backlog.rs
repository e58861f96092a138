//! Messages in order of arrival, or of priority and then arrival.

use std::collections::VecDeque;

use super::ids::MessageId;

pub(super) const HIGHEST_PRIORITY: u8 = 9;

#[derive(Clone, Debug, Default)]
pub(super) struct Backlog {
    /// Rank 0, which is all that a destination without priorities uses.
    first: VecDeque<MessageId>,
    later: Vec<VecDeque<MessageId>>,
    len: usize,
}

/// Lower ranks go first.
pub(super) fn rank(priority: u8, prioritized: bool) -> usize {
    if prioritized { usize::from(HIGHEST_PRIORITY.saturating_sub(priority)) } else { 0 }
}

impl Backlog {
    #[inline]
    pub fn push_back(&mut self, rank: usize, message: MessageId) {
        self.len += 1;
        self.line(rank).push_back(message);
    }

    /// Puts a message that has come back behind those that are older.
    pub fn put_back(
        &mut self,
        rank: usize,
        message: MessageId,
        is_older: impl Fn(MessageId) -> bool,
    ) {
        self.len += 1;
        let line = self.line(rank);
        line.insert(line.partition_point(|&other| is_older(other)), message);
    }

    #[inline]
    pub fn front(&self) -> Option<MessageId> {
        self.first.front().or_else(|| self.later.iter().find_map(VecDeque::front)).copied()
    }

    #[inline]
    pub fn pop_front(&mut self) -> Option<MessageId> {
        let message = self
            .first
            .pop_front()
            .or_else(|| self.later.iter_mut().find_map(VecDeque::pop_front))?;
        self.len -= 1;
        Some(message)
    }

    /// Moves the messages that meet `condition` to `removed`. With `leading`, only those at the
    /// head of each rank are looked at.
    pub fn remove_if(
        &mut self,
        leading: bool,
        condition: impl Fn(MessageId) -> bool,
        removed: &mut Vec<MessageId>,
    ) {
        let before = removed.len();
        for line in std::iter::once(&mut self.first).chain(&mut self.later) {
            if leading {
                removed.extend(std::iter::from_fn(|| {
                    line.pop_front_if(|message| condition(*message))
                }));
            } else {
                removed.extend(line.iter().copied().filter(|&message| condition(message)));
                line.retain(|&message| !condition(message));
            }
        }
        self.len -= removed.len() - before;
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = MessageId> {
        self.first.iter().chain(self.later.iter().flatten()).copied()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn line(&mut self, rank: usize) -> &mut VecDeque<MessageId> {
        if rank == 0 {
            return &mut self.first;
        }
        if self.later.len() < rank {
            self.later.resize_with(rank, VecDeque::new);
        }
        &mut self.later[rank - 1]
    }
}
