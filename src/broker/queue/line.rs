//! Places in the window that one filter wants, oldest first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::window::Place;

/// A priority queue that is O(1) for places that come in order, as nearly all do.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    in_order: VecDeque<Place>,
    out_of_order: BinaryHeap<Reverse<Place>>,
}

impl Line {
    #[inline(always)]
    pub fn push(&mut self, place: Place) {
        if self.in_order.back().is_none_or(|&last| last <= place) {
            self.in_order.push_back(place);
        } else {
            self.out_of_order.push(Reverse(place));
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Option<Place> {
        match (self.in_order.front(), self.out_of_order.peek()) {
            (Some(&one), Some(&Reverse(other))) => Some(one.min(other)),
            (Some(&only), None) | (None, Some(&Reverse(only))) => Some(only),
            (None, None) => None,
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Place> {
        match self.out_of_order.peek() {
            Some(&Reverse(other)) if self.in_order.front().is_none_or(|&first| other < first) => {
                self.out_of_order.pop().map(|Reverse(place)| place)
            }
            _ => self.in_order.pop_front(),
        }
    }

    pub fn clear(&mut self) {
        self.in_order.clear();
        self.out_of_order.clear();
    }
}
