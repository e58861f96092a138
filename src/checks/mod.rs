//! Finds what is wrong with a design's selectors, without simulating it.
//!
//! | module | its job |
//! | --- | --- |
//! | `setup` | what is checked: consumers, destinations and sources of messages |
//! | `messages` | sets of messages, and whether and how often the sources send one in a set |
//! | `rules` | the checks, each of which asks about some combination of those sets |
//! | `forecast` | when the messages that nobody takes will stall or fill their queue |
//! | `finding` | the results as data |
//! | `words` | the results as text |

mod finding;
mod forecast;
mod messages;
mod rules;
mod setup;
#[cfg(test)]
mod tests;
pub(crate) mod words;

pub(crate) use self::finding::{Check, Finding, Issue};
use self::messages::{Solver, Source};
use self::rules::remedies::Remedies;
use self::rules::{clients, dead, dialects, overlaps, properties, zombies};
pub(crate) use self::setup::NamedSelector;
use self::setup::Setup;
use crate::Result;
use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Design, Scenario};
use crate::selector::Schema;
use crate::selector::reason::Usage;
use crate::traffic::later_stages::later_stages;
use rustc_hash::FxHashSet;

/// What exact reasoning may spend on one check, in edges of its diagrams. The limit bounds both time
/// and memory, and a check that reaches it falls back on a sample.
const MAX_WORK: usize = 3_000_000;

/// The findings of each design in turn, the most serious first.
pub(crate) fn check_planned(scenario: &Scenario, plans: &[Plan]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for plan in plans {
        let stages = later_stages(plan.design, &plan.workload, &plan.topology)?;
        let setup = Setup::of_design(plan, &stages, scenario.seed);
        let mut of_design = run_checks(&setup, MAX_WORK)?;
        mark_faults(&mut of_design, scenario, plan.design);
        findings.extend(of_design);
    }
    Ok(findings)
}

/// Marks the findings on one design that the judge of a run would hold against it.
fn mark_faults(findings: &mut [Finding], scenario: &Scenario, design: &Design) {
    let mut dead_groups = FxHashSet::<String>::default();
    for finding in findings.iter() {
        if let Issue::Dead { groups, .. } = &finding.issue {
            dead_groups.extend(groups.iter().cloned());
        }
    }
    let mut idle = Vec::from_iter(&design.consumers);
    idle.retain(|consumer| consumer.groups.iter().all(|group| dead_groups.contains(&group.name)));
    for finding in findings {
        finding.is_fault = match finding.issue {
            Issue::Unrouted => !scenario.allows_unrouted(design),
            Issue::Dead { .. } => idle.iter().any(|idle| finding.consumers.contains(&idle.name)),
            _ => false,
        };
    }
}

/// The findings for one queue with a consumer for each selector, over any message of the types
/// that the selectors expect.
pub(crate) fn check_selectors(consumers: &[NamedSelector]) -> Result<Vec<Finding>> {
    let mut schema = Schema::default();
    for consumer in consumers {
        for name in consumer.selector.identifiers() {
            schema.add(name);
        }
    }
    let usage = Usage::new(consumers.iter().map(|consumer| &consumer.selector));
    let source = Source::Arbitrary { usage: &usage, schema: &schema };
    run_checks(&Setup::of_selectors(consumers, source), MAX_WORK)
}

/// The queues that will stall or take no more, because of messages that no consumer will ever take:
/// each by its index, with the milliseconds from the start of the run, the earliest first. These are
/// the times that `check` gives. Late replies are left out, and so is a trace that cannot be read.
pub(crate) fn coming_stalls(plan: &Plan) -> Vec<(usize, f64)> {
    let Ok(stages) = later_stages(plan.design, &plan.workload, &plan.topology) else {
        return Vec::new();
    };
    let setup = Setup::of_design(plan, &stages, 1);
    let mut solver = Solver::new(&setup, setup.selectors(), MAX_WORK);
    let forecasts = solver.solve(&forecast::forecast).unwrap_or_default();
    let mut stalls = Vec::new();
    for (destination, forecast) in forecasts.permanent {
        if let Some(after_ms) = forecast.first_ms() {
            stalls.push((destination, after_ms));
        }
    }
    stalls.order_by(|(_, a_ms), (_, b_ms)| a_ms.total_cmp(b_ms));
    stalls
}

/// The findings of every check, the most serious first.
fn run_checks(setup: &Setup, max_work: usize) -> Result<Vec<Finding>> {
    let types = properties::types_sent(setup);
    let other_dialect = dialects::parse_in_other_dialect(setup);
    let mut findings = other_dialect.refusals;
    findings.extend(properties::unset_or_mistyped(setup, &types));
    findings.extend(clients::unsafe_on_topics(setup));
    findings.extend(clients::absent(setup));
    findings.extend(clients::silent(setup));
    findings.extend(clients::reading_redeliveries(setup));

    let mut selectors = setup.selectors();
    for reading in &other_dialect.readings {
        selectors.push(Some(&reading.selector));
    }
    let mut solver = Solver::new(setup, selectors, max_work);
    let mut on_queues = solver.solve(&zombies::zombies)?;
    on_queues.extend(solver.solve(&overlaps::overlaps)?);
    on_queues.extend(solver.solve(&zombies::shut_out)?);
    findings.extend(solver.solve(&zombies::unrouted)?);
    findings.extend(solver.solve(&dead::dead)?);
    findings.extend(solver.solve(&|query| dialects::differences(query, &other_dialect.readings))?);

    let mut remedies = Remedies::new(&mut solver, &types);
    for finding in &mut on_queues {
        remedies.add_to(finding);
    }
    let forecasts = solver.solve(&forecast::forecast)?;
    for finding in &mut on_queues {
        forecasts.add_to(finding);
    }
    findings.extend(on_queues);
    findings.extend(forecasts.unattended);
    findings.order_by_key(|finding| finding.issue.rank());
    Ok(findings)
}
