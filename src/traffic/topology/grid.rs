//! The combinations of property values in a split layout, and the destination of each.

use super::axis::{Axis, COMBINATIONS_PER_DESTINATION, too_many};
use super::hash::hash;
use crate::order::Order;
use crate::scenario::{Assign, Limits};
use crate::selector::Value;
use crate::selector::reason::{Bounded, Edge, Point, Reasoner, Set};
use crate::traffic::workload::Workload;
use crate::{Error, Result};

/// Combinations are numbered in sorted order: the first property is the most significant digit.
#[derive(Debug)]
pub(super) struct Grid {
    pub axes: Vec<Axis>,
    pub combinations: u32,
    pub destinations: u32,
    /// So many destinations, which come first, have one value that is set apart.
    pub apart: u32,
    pub assignment: Assignment,
}

/// The destinations that combinations share, and the values that share none.
#[derive(Clone, Copy)]
pub(super) struct Buckets<'a> {
    pub count: u32,
    pub assign: Assign,
    pub apart: &'a [Value],
}

/// How combinations are given to destinations.
#[derive(Debug)]
pub(super) enum Assignment {
    OneEach,
    /// Combination `n` goes to bucket `n % destinations`.
    InTurn,
    ByTable(Table),
}

#[derive(Debug)]
pub(super) struct Table {
    /// The destination of each combination.
    destinations: Vec<u32>,
    /// Every combination, in order of its destination.
    by_destination: Vec<u32>,
}

impl Table {
    fn new(destinations: Vec<u32>) -> Self {
        let mut by_destination: Vec<u32> = (0..destinations.len() as u32).collect();
        by_destination.order_by_key(|&combination| destinations[combination as usize]);
        Self { destinations, by_destination }
    }

    #[inline]
    fn destination_of(&self, combination: u32) -> u32 {
        self.destinations[combination as usize]
    }

    /// The combinations in one destination, in order.
    fn held_by(&self, destination: u32) -> &[u32] {
        let start =
            self.by_destination.partition_point(|&held| self.destination_of(held) < destination);
        let end =
            self.by_destination.partition_point(|&held| self.destination_of(held) <= destination);
        &self.by_destination[start..end]
    }
}

impl Grid {
    pub fn new(
        by: &[String],
        buckets: Option<Buckets<'_>>,
        workload: &Workload,
        limits: &Limits,
    ) -> Result<Self> {
        let factor = if buckets.is_some() { COMBINATIONS_PER_DESTINATION } else { 1 };
        let most = limits.destinations.saturating_mul(factor).min(u32::MAX.into());
        let mut axes: Vec<Axis> = Vec::new();
        let mut combinations = 1_u64;
        for name in by {
            let axis = Axis::new(name, workload, most)?;
            if let Some(twin) = axes.iter().find(|earlier| earlier.copies.contains(name)) {
                let cause =
                    format!("it splits by `{}` and `{name}`, which are always equal", twin.name);
                return Err(Error::bad_input(cause).help("keep one of them in `by`"));
            }
            combinations *= axis.values.len() as u64;
            if combinations > most {
                let names = by.join("`, `");
                return Err(too_many(&format!("`{names}` have more than {most} combinations")));
            }
            for earlier in &mut axes {
                earlier.stride *= axis.values.len() as u32;
            }
            axes.push(axis);
        }
        let combinations = combinations as u32;
        let assignment = Assignment::OneEach;
        let mut grid =
            Self { axes, combinations, destinations: combinations, apart: 0, assignment };
        if let Some(buckets) = buckets {
            grid.share_out(buckets)?;
        }
        Ok(grid)
    }

    fn share_out(&mut self, Buckets { count, assign, apart }: Buckets<'_>) -> Result<()> {
        self.apart = apart.len() as u32;
        let mut own = vec![None; self.combinations as usize];
        for (destination, value) in (0..).zip(apart) {
            own[self.axes[0].digit_of_value(value)? as usize] = Some(destination);
        }
        // A hash does not know how many values there are.
        let others = self.combinations - self.apart;
        let count = if assign == Assign::Hash { count } else { count.min(others) };
        self.destinations = self.apart.saturating_add(count);
        if assign == Assign::Turn && apart.is_empty() {
            self.assignment = Assignment::InTurn;
            return Ok(());
        }
        let mut turns = 0..;
        let mut bucket_of = |combination| match assign {
            Assign::Hash => hash(&self.values_of(combination)) % count,
            Assign::Turn => turns.next().unwrap_or(0) % count,
        };
        let mut destinations = Vec::new();
        for (combination, own) in (0..).zip(own) {
            destinations
                .push(own.unwrap_or_else(|| self.apart.saturating_add(bucket_of(combination))));
        }
        self.assignment = Assignment::ByTable(Table::new(destinations));
        Ok(())
    }

    pub fn values_of(&self, combination: u32) -> Vec<&Value> {
        self.axes.iter().map(|axis| axis.value_of(combination)).collect()
    }

    /// `None` only for a value that no producer sends.
    #[inline]
    pub fn destination(&self, row: &[Value]) -> Option<u32> {
        let mut combination = 0;
        for axis in &self.axes {
            combination += axis.digit_in(row)? * axis.stride;
        }
        Some(self.destination_of(combination))
    }

    #[inline]
    pub fn destination_of(&self, combination: u32) -> u32 {
        match &self.assignment {
            Assignment::OneEach => combination,
            Assignment::InTurn => combination % self.destinations,
            Assignment::ByTable(table) => table.destination_of(combination),
        }
    }

    /// The combinations that go to one destination, in order.
    pub fn held_by(&self, destination: u32) -> Vec<u32> {
        match &self.assignment {
            Assignment::ByTable(table) => table.held_by(destination).to_vec(),
            _ => (destination..self.combinations).step_by(self.destinations as usize).collect(),
        }
    }

    /// The length of [`Self::held_by`].
    pub fn count_held_by(&self, destination: u32) -> u32 {
        match &self.assignment {
            Assignment::ByTable(table) => table.held_by(destination).len() as u32,
            _ => (self.combinations - destination).div_ceil(self.destinations),
        }
    }

    /// Calls `visit` with each destination of the `count` combinations from `first`, and how many of
    /// them it holds, perhaps in parts. Returns how many it had to look at one by one.
    pub fn spread(&self, first: u32, count: u32, mut visit: impl FnMut(u32, u32)) -> u32 {
        let destinations = self.destinations;
        let Assignment::ByTable(table) = &self.assignment else {
            for offset in 0..count.min(destinations) {
                visit((first + offset) % destinations, (count - offset).div_ceil(destinations));
            }
            return 0;
        };
        if count == self.combinations {
            for bucket in 0..destinations {
                let held = self.count_held_by(bucket);
                if held > 0 {
                    visit(bucket, held);
                }
            }
            return 0;
        }
        for combination in first..first + count {
            visit(table.destination_of(combination), 1);
        }
        count
    }

    /// For each destination, the messages that go to it.
    pub fn entering(&self, reasoner: &mut Reasoner) -> Bounded<Vec<Set>> {
        let mut sets = Vec::new();
        for destination in 0..self.destinations {
            sets.push(set_of(&self.axes, &self.held_by(destination), reasoner)?);
        }
        Ok(sets)
    }
}

/// The messages that have one of `combinations`, which are in order, and agree on the axes before `axes`.
fn set_of(axes: &[Axis], combinations: &[u32], reasoner: &mut Reasoner) -> Bounded<Set> {
    let Some((axis, later)) = axes.split_first() else { return Ok(Set::ALL) };
    let mut parts = Vec::new();
    for part in combinations.chunk_by(|&a, &b| axis.digit_of(a) == axis.digit_of(b)) {
        let point = Point::new(axis.value_of(part[0]).clone());
        parts.push((point, set_of(later, part, reasoner)?));
    }
    parts.order();
    let mut edges = vec![Edge { start: Point::NULL, to: Set::NONE }];
    for (start, to) in parts {
        let after = Edge { start: start.next(), to: Set::NONE };
        edges.extend([Edge { start, to }, after]);
    }
    let variable = reasoner.property(&axis.name);
    reasoner.sets.branch(variable, edges)
}
