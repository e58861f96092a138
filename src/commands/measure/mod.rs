//! Plays a scenario on a real broker, and sets what happened beside what was predicted.

pub(super) mod cli;
mod comparison;
pub(super) mod report;
mod visibility;

use std::cell::Cell;

use indexmap::IndexSet;
use serde::Serialize;

pub(crate) use self::comparison::Figure;
use self::visibility::Visibility;
use crate::analysis::run::run_of;
use crate::analysis::{Progress, Run, run_once, unfinished_note};
use crate::cli::output;
use crate::engine::SimTime;
use crate::live::{self, Bounds, Endpoint, Protocol};
use crate::metrics::{BUCKETS, DesignResult, summarize};
use crate::model::sim::Plan;
use crate::scenario::{Metric, Scenario};
use crate::{Error, Result};

/// A driver that is later than this with one action in a hundred has disturbed the run.
const MAX_LATENESS_MS: f64 = 5.0;
/// A driver that is busy for a larger share of the time may itself be the bottleneck.
const MAX_BUSY: f64 = 0.9;

/// A scenario's run on a real broker, beside its simulation.
pub(crate) struct Comparison {
    pub predicted: Run,
    /// The measured run holds zeros for what was not seen.
    pub measured: Run,
    /// What the broker calls itself.
    pub server: Option<String>,
    /// Whether the broker is known to honour the headers that set prefetch and the like.
    pub honours_headers: bool,
    /// A trial for each design.
    pub trials: Vec<Trial>,
    /// The metrics of the objectives that were left out, as a client cannot see them.
    pub unmeasured_objectives: Vec<Metric>,
    /// Notes on what the driver could not do as the scenario says.
    pub driver_notes: IndexSet<String>,
    /// What ended the measurement early, after these designs.
    pub failure: Option<Error>,
}

/// How one design's run went.
pub(crate) struct Trial {
    pub figures: Vec<Figure>,
    pub driver: Driver,
    pub visibility: Visibility,
    /// When sending stopped at the limit on messages or bytes, if it did.
    pub exhausted: Option<SimTime>,
    /// Warnings from the run on the broker.
    pub warnings: Vec<String>,
}

/// How well the process that played the scenario kept time.
#[derive(Serialize)]
pub(crate) struct Driver {
    pub fell_behind: bool,
    pub late_p99_ms: f64,
    pub late_max_ms: f64,
    pub utilization: f64,
    /// The shortest time from a request to its receipt.
    pub round_trip_ms: f64,
}

/// What each design will send, or why it may not.
pub(crate) fn live_plans<'a>(
    scenario: &Scenario,
    plans: &'a [Plan],
    bounds: &Bounds,
) -> Result<Vec<live::Plan<'a>>> {
    let mut live_plans = Vec::new();
    for plan in plans {
        let live_plan =
            live::Plan::new(scenario, plan.design, &plan.workload, &plan.topology, bounds);
        live_plans.push(live_plan.map_err(|error| in_design(error, &plan.design.name))?);
    }
    Ok(live_plans)
}

/// `scenario` has one replication, so that both sides see the same messages.
pub(crate) fn measure(
    scenario: &Scenario,
    plans: &[Plan],
    live_plans: &[live::Plan],
    endpoint: &Endpoint,
    progress: &Progress,
) -> Result<Comparison> {
    let mut predicted = run_once(scenario, plans, &progress.uncounted())?;
    let mut results = Vec::new();
    let mut trials = Vec::new();
    let mut server = None;
    let mut driver_notes = IndexSet::new();
    let mut failure = None;
    progress.expect(scenario.simulations());
    for (live_plan, expected) in live_plans.iter().zip(&predicted.result.designs) {
        let mut measurement = match play(live_plan, endpoint, progress) {
            Ok(measurement) => measurement,
            Err(error) if results.is_empty() => return Err(in_design(error, &expected.name)),
            Err(error) => {
                failure = Some(in_design(error, &expected.name));
                break;
            }
        };
        let result = summarize(vec![std::mem::take(&mut measurement.result)]);
        trials.push(Trial::new(expected, &result, &measurement));
        results.push((result, Vec::new()));
        server = measurement.server;
        driver_notes.extend(measurement.notes);
        if let Some(error) = measurement.failure {
            driver_notes.insert(format!(
                "The broker stopped answering at the end of `{}`, or shortly before, which its figures may show.",
                expected.name
            ));
            failure = Some(in_design(error, &expected.name));
            break;
        }
    }
    driver_notes.extend(unfinished_note(results.len(), plans.len()));
    if results.len() < plans.len() {
        predicted = run_once(scenario, &plans[..results.len()], &Progress::default())?;
    }
    // The designs are held only to the objectives that could be seen in all of them.
    let mut scenario = scenario.clone();
    let unseen = scenario.objectives.extract_if(.., |objective| {
        trials.iter().any(|trial| !trial.visibility.sees(&objective.metric))
    });
    let unmeasured_objectives = unseen.map(|objective| objective.metric).collect();
    let is_classic = server.as_deref().unwrap_or_default().starts_with("ActiveMQ/");
    Ok(Comparison {
        predicted,
        measured: run_of(&scenario, plans, results),
        honours_headers: is_classic || endpoint.protocol() == Protocol::Jms,
        server,
        trials,
        unmeasured_objectives,
        driver_notes,
        failure,
    })
}

/// Plays one plan, and moves `progress` on by one simulation's worth.
pub(crate) fn play(
    plan: &live::Plan,
    endpoint: &Endpoint,
    progress: &Progress,
) -> Result<live::Measurement> {
    let shown = Cell::new(0);
    let has_started = Cell::new(false);
    live::play(plan, endpoint, &|done| {
        if !done.is_zero() && !has_started.replace(true) {
            announce_restarts(plan);
        }
        let due = (done.as_secs_f64() / plan.duration.as_secs_f64() * f64::from(BUCKETS)) as u32;
        for _ in shown.replace(due)..due.min(BUCKETS) {
            progress.advance()?;
        }
        progress.go_on()
    })
}

/// Tells whoever stops the broker that the clock has started. Scripts read this line, so `--quiet` keeps it.
fn announce_restarts(plan: &live::Plan) {
    let seconds = |time: SimTime| time.since_start().as_secs_f64();
    let mut spans = Vec::new();
    for span in plan.down() {
        spans.push(format!("from {}s to {}s", seconds(span.start), seconds(span.end)));
    }
    if !spans.is_empty() {
        output::tell(format_args!(
            "The clock has started. Stop the broker {}.",
            spans.join(" and ")
        ));
    }
}

fn in_design(error: Error, name: &str) -> Error {
    error.context(format_args!("design `{name}`"))
}

impl Trial {
    fn new(
        predicted: &DesignResult,
        measured: &DesignResult,
        measurement: &live::Measurement,
    ) -> Self {
        let visibility =
            Visibility { vanished: measurement.vanished, hides_depth: measurement.hides_depth };
        Self {
            figures: comparison::figures(predicted, measured, &visibility),
            driver: Driver::of(measurement),
            visibility,
            exhausted: measurement.exhausted,
            warnings: measurement.warnings.clone(),
        }
    }
}

impl Driver {
    pub(crate) fn of(measurement: &live::Measurement) -> Self {
        let late_p99_ms = measurement.lateness.quantile_ms(0.99).unwrap_or(0.0);
        Self {
            fell_behind: late_p99_ms > MAX_LATENESS_MS || measurement.busy > MAX_BUSY,
            late_p99_ms,
            late_max_ms: measurement.lateness.max().as_millis_f64(),
            utilization: measurement.busy,
            round_trip_ms: measurement.round_trip.as_millis_f64(),
        }
    }

    pub(crate) fn is_saturated(&self) -> bool {
        self.utilization > MAX_BUSY
    }
}
