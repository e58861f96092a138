//! Says of each destination of a running broker whether it is stuck, and why.
//!
//! `flow` is what moved between two samples, and `coverage` is what the live selectors take. From
//! both, `judge` arrives at findings, which `report` puts into words. Where two causes look alike,
//! `doubts` says so, and reads more of a broker that is at hand. `watch` goes on sampling.

mod account;
pub(super) mod cli;
mod coverage;
mod dead_letters;
mod doubts;
mod flow;
mod judge;
mod report;
mod state;
mod watch;

use std::cmp::Reverse;

use indexmap::IndexSet;
use rayon::prelude::*;

pub(crate) use self::coverage::{Coverage, Gap, Sorted};
pub(crate) use self::doubts::settle;
pub(crate) use self::flow::{Movement, Reader};
use self::judge::judge;
pub(crate) use self::state::{Cause, Finding, State};
use crate::observe::Observed;
use crate::order::Order;
use crate::scenario::Kind;
use crate::text::{suggestion, visible};
use crate::{Error, Result};

/// All that was found out about one destination.
pub(crate) struct Inspected<'a> {
    pub flow: Movement<'a>,
    pub coverage: Coverage,
    /// The browsed messages, if there are any.
    pub browsed: Vec<Sorted>,
    /// At least one, and the worst first.
    findings: Vec<Finding>,
}

/// How much attention a destination needs. The most comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Alarm(Cause),
    Undecided,
    Remark,
    Healthy,
}

/// Each destination, or those called `only`. The worst comes first.
pub(crate) fn inspect<'a>(
    observed: &'a Observed,
    only: Option<&str>,
) -> Result<Vec<Inspected<'a>>> {
    let destinations = &observed.after.destinations;
    let mut flows = Vec::from_iter(destinations.values().map(|it| Movement::new(observed, it)));
    dead_letters::attribute(&mut flows, observed);
    if let Some(name) = only {
        flows.retain(|flow| flow.now.name == name);
        if flows.is_empty() {
            let names = destinations.values().map(|destination| destination.name.as_str());
            let cause = format!("the broker has no destination `{}`", visible(name));
            return Err(Error::bad_input(cause).help(visible(&suggestion(name, names))));
        }
    }

    // Many destinations have the same selectors, which are then reasoned about once.
    let mut distinct = IndexSet::new();
    let mut coverage_of_flow = Vec::new();
    for flow in &flows {
        let (index, _) = distinct.insert_full(flow.live_selectors());
        coverage_of_flow.push(index);
    }
    let dialect = observed.after.make.dialect();
    let coverages: Vec<_> =
        Vec::from_iter(distinct).par_iter().map(|live| Coverage::of(live, dialect)).collect();

    let mut all = Vec::new();
    for (flow, index) in flows.into_iter().zip(coverage_of_flow) {
        all.push(Inspected::new(observed, flow, coverages[index].clone()));
    }
    all.order_by_key(Inspected::rank);
    Ok(all)
}

impl<'a> Inspected<'a> {
    fn new(observed: &Observed, flow: Movement<'a>, coverage: Coverage) -> Self {
        let browsed = match observed.browse_of(flow.now) {
            Some(browse) if flow.knows_consumers() => coverage.takers_of_each(browse),
            _ => Vec::new(),
        };
        let findings = judge(&flow, &coverage.gap, &browsed);
        Self { flow, coverage, browsed, findings }
    }

    pub fn worst(&self) -> &Finding {
        &self.findings[0]
    }

    /// That of the worst finding.
    pub fn state(&self) -> State {
        self.worst().state
    }

    /// Those of the worst finding.
    pub fn subjects(&self) -> impl Iterator<Item = &Reader<'a>> + Clone {
        self.worst().subjects.iter().map(|&index| &self.flow.readers[index])
    }

    /// Orders destinations by urgency, then the deepest and the busiest first, and then by name.
    fn rank(&self) -> impl Ord + use<'a> {
        let now = self.flow.now;
        let state = self.state();
        let urgency = match state.cause() {
            Some(cause) => Urgency::Alarm(cause),
            None if state.is_undecided() => Urgency::Undecided,
            None if state == State::Healthy => Urgency::Healthy,
            None => Urgency::Remark,
        };
        let depth = if urgency == Urgency::Healthy { 0 } else { now.depth };
        let arrived = self.flow.arrived().unwrap_or(now.enqueued);
        (urgency, Reverse(depth), Reverse(arrived), now.name.as_str())
    }

    fn raises_alarm(&self) -> bool {
        self.worst().is_alarm()
    }

    /// Whether a look at the waiting messages would tell more.
    fn wants_browse(&self) -> bool {
        use State::*;
        let depends_on_messages = matches!(
            self.state(),
            Unwanted
                | SelectorAbandoned
                | WindowBlocked
                | FewUnwanted
                | Stalled
                | Overloaded
                | HotGroup
                | Backlog
        );
        depends_on_messages && self.flow.now.kind == Kind::Queue
    }
}
