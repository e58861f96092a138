//! The destinations of a split, and which groups subscribe to each.

use super::REASONING_WORK;
use super::builder::{Builder, past_limit};
use super::grid::{Assignment, Grid};
use super::hash::plain;
use crate::Result;
use crate::scenario::Routing;
use crate::selector::reason::{Point, Reasoner, Set, Subject, Variable, Variables};
use crate::selector::{Compiled, Name, Schema, Truth, Value};

/// A bucket's rule lists its combinations if they are no more than this, or if a broker has to apply it.
const MAX_LISTED_COMBINATIONS: usize = 8;
/// Combinations that may be tried one by one, for each subscription that the limit allows.
const TRIES_PER_SUBSCRIPTION: u64 = 50;

pub(super) fn lay_out(builder: &mut Builder, grid: &Grid) -> Result<()> {
    for destination in 0..grid.destinations {
        let rule = rule(grid, destination, builder.design.routing);
        builder.add(name(grid, destination), Some(rule))?;
    }
    let mut reasoner = Reasoner::new(axis_names(grid), REASONING_WORK);
    for axis in &grid.axes {
        for copy in &axis.copies {
            reasoner.alias(copy, &axis.name);
        }
    }
    let groups = builder.groups();
    let wanted: Vec<Set> =
        groups.iter().map(|(_, group)| reasoner.selected(group.selector.as_ref())).collect();
    let mut search = DestinationSearch::new(grid, &reasoner);
    for ((key, group), wanted) in groups.into_iter().zip(wanted) {
        search.walk(0, 0, wanted);
        if search.tries / TRIES_PER_SUBSCRIPTION > builder.limits.subscriptions {
            let cause = "too many selectors have to be tried on each combination of the split";
            return Err(past_limit(cause, "subscriptions"));
        }
        for destination in std::mem::take(&mut search.reached) {
            let wholly_wanted = search.wholly_wanted[destination as usize].take();
            let wants_all = wholly_wanted == Some(grid.count_held_by(destination));
            let selector = if wants_all { None } else { group.selector.as_ref() };
            builder.subscribe(destination as usize, key, selector)?;
        }
    }
    Ok(())
}

fn axis_names(grid: &Grid) -> Vec<&str> {
    grid.axes.iter().map(|axis| axis.name.as_str()).collect()
}

/// `bucket-3`, or `region=EU,tier=1`.
fn name(grid: &Grid, destination: u32) -> String {
    if !matches!(grid.assignment, Assignment::OneEach) && destination >= grid.apart {
        return format!("bucket-{}", destination - grid.apart);
    }
    let combination = grid.held_by(destination)[0];
    let mut parts = Vec::new();
    for axis in &grid.axes {
        let value = plain(axis.value_of(combination));
        parts.push(format!("{}={}", axis.name, value.as_deref().unwrap_or("(missing)")));
    }
    parts.join(",")
}

/// A selector for what a destination holds, or a few words where that would be long.
fn rule(grid: &Grid, destination: u32, routing: Routing) -> String {
    let held = grid.held_by(destination);
    if held.is_empty() {
        return "FALSE".to_owned();
    }
    if held.len() > MAX_LISTED_COMBINATIONS && routing == Routing::Producer {
        let names = axis_names(grid).join(", ");
        return format!("{} of the {} values of {names}", held.len(), grid.combinations);
    }
    let needs_brackets = held.len() > 1 && grid.axes.len() > 1;
    let mut alternatives = Vec::new();
    for combination in held {
        let mut terms = Vec::new();
        for axis in &grid.axes {
            terms.push(match axis.value_of(combination) {
                Value::Null => format!("{} IS NULL", Name(&axis.name)),
                value => format!("{} = {value}", Name(&axis.name)),
            });
        }
        let all_terms = terms.join(" AND ");
        alternatives.push(if needs_brackets { format!("({all_terms})") } else { all_terms });
    }
    alternatives.join(" OR ")
}

/// Finds the destinations that one group's selector can match, a split property at a time.
/// Those properties (the axes) are the reasoner's first variables.
struct DestinationSearch<'a> {
    grid: &'a Grid,
    reasoner: &'a Reasoner,
    /// By variable: the opaque terms that read only the axes, so that a combination decides them.
    axis_terms: Vec<Option<Compiled>>,
    /// The variables that have one of `axis_terms`.
    axis_term_variables: Variables,
    /// The destinations that can hold a wanted message.
    reached: Vec<u32>,
    /// For each destination that is reached, how many of its combinations hold only wanted messages.
    wholly_wanted: Vec<Option<u32>>,
    /// The combinations that have been looked at one by one, for all groups.
    tries: u64,
}

impl<'a> DestinationSearch<'a> {
    fn new(grid: &'a Grid, reasoner: &'a Reasoner) -> Self {
        let mut schema = Schema::default();
        for axis in &grid.axes {
            for name in axis.copies.iter().chain([&axis.name]) {
                schema.add(name);
            }
        }
        let mut axis_terms = Vec::new();
        let mut axis_term_variables = Variables::default();
        for (index, (_, subject)) in reasoner.subjects().enumerate() {
            let term = compile_within(subject, &schema);
            if term.is_some() {
                axis_term_variables = axis_term_variables.with(Variable(index));
            }
            axis_terms.push(term);
        }
        Self {
            grid,
            reasoner,
            axis_terms,
            axis_term_variables,
            reached: Vec::new(),
            wholly_wanted: vec![None; grid.destinations as usize],
            tries: 0,
        }
    }

    /// Covers the combinations from `first` that agree on the axes before `level`.
    fn walk(&mut self, level: usize, first: u32, wanted: Set) {
        if wanted == Set::NONE {
            return;
        }
        let axes = &self.grid.axes;
        let sets = &self.reasoner.sets;
        let axis_test = sets.node(wanted).filter(|node| node.variable.0 < axes.len());
        let tests_axis_terms = sets.tested(wanted).in_common(self.axis_term_variables) > 0;
        if axis_test.is_none() && !tests_axis_terms {
            let count = if level == 0 { self.grid.combinations } else { axes[level - 1].stride };
            return self.record(first, count, wanted == Set::ALL);
        }
        let Some(axis) = axes.get(level) else { return self.try_combination(first, wanted) };
        match axis_test {
            Some(node) if node.variable.0 == level => {
                for (start, end, rest) in node.intervals() {
                    if rest == Set::NONE {
                        continue;
                    }
                    for (_, digit) in axis.points_within(start, end) {
                        self.walk(level + 1, first + digit * axis.stride, rest);
                    }
                }
            }
            _ => {
                for digit in 0..axis.values.len() as u32 {
                    self.walk(level + 1, first + digit * axis.stride, wanted);
                }
            }
        }
    }

    /// Evaluates the opaque terms on one combination, to see whether it holds wanted messages.
    fn try_combination(&mut self, combination: u32, wanted: Set) {
        let mut row = Vec::new();
        for axis in &self.grid.axes {
            let value = axis.value_of(combination).clone();
            row.extend(std::iter::repeat_n(value, axis.copies.len() + 1));
        }
        let answer = |variable: Variable| {
            Some(match self.axis_terms[variable.0].as_ref()?.evaluate(&row) {
                Truth::Unknown => Point::NULL,
                truth => Point::new(Value::Bool(truth == Truth::True)),
            })
        };
        let [some_unwanted, some_wanted] = self.reasoner.sets.outcomes(wanted, answer);
        self.tries += 1;
        if some_wanted {
            self.record(combination, 1, !some_unwanted);
        }
    }

    /// Records that `count` combinations from `first` hold wanted messages, and perhaps only those.
    fn record(&mut self, first: u32, count: u32, only_wanted: bool) {
        let tries = self.grid.spread(first, count, |destination, held| {
            let wholly_wanted = &mut self.wholly_wanted[destination as usize];
            if wholly_wanted.is_none() {
                self.reached.push(destination);
            }
            *wholly_wanted.get_or_insert(0) += if only_wanted { held } else { 0 };
        });
        self.tries += u64::from(tries);
    }
}

/// Compiles an opaque term, if it reads no property outside `schema`.
fn compile_within(subject: &Subject, schema: &Schema) -> Option<Compiled> {
    let Subject::Opaque { term, dialect } = subject else { return None };
    let mut reads_others = false;
    term.visit_identifiers(&mut |name| reads_others |= schema.slot(name).is_none());
    if reads_others { None } else { Some(term.compile(*dialect, schema)) }
}
