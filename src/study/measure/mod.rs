//! Plays a scenario on a real broker, and sets what happened beside what was predicted.

mod comparison;
mod sight;

use std::cell::Cell;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value as Json, json};

pub(crate) use self::comparison::Figure;
use self::sight::Sight;
use super::{Progress, objectives, run_planned, stability, verdict};
use crate::engine::Span;
use crate::live::{self, Audience, Bounds, Endpoint, Performance, Script};
use crate::metrics::{BUCKETS, RunResult, summarize};
use crate::scenario::Scenario;
use crate::sim::Plan;
use crate::{Result, format};

/// A driver that is later than this with one action in a hundred has disturbed the run.
const MOST_LATENESS_MS: f64 = 5.0;
const MOST_BUSY: f64 = 0.9;

pub(crate) struct Measurement {
    pub predicted: RunResult,
    /// It holds zeros for what was not seen, so only [`Self::to_json`] and `figures` are for show.
    pub measured: RunResult,
    pub broker: String,
    /// For each design.
    pub trials: Vec<Trial>,
    pub warnings: Vec<String>,
}

/// How one design's run went.
pub(crate) struct Trial {
    pub figures: Vec<Figure>,
    pub driver: Driver,
    sight: Sight,
}

/// How well the process that played the scenario kept time.
#[derive(Serialize)]
pub(crate) struct Driver {
    pub fell_behind: bool,
    pub late_p99_ms: f64,
    pub late_max_ms: f64,
    pub utilization: f64,
    /// The shortest from a request to its receipt.
    pub round_trip_ms: f64,
}

/// What each design will send, or why it may not.
pub(crate) fn scripts<'a>(
    scenario: &Scenario,
    plans: &'a [Plan],
    bounds: &Bounds,
) -> Result<Vec<Script<'a>>> {
    let script = |plan: &'a Plan| {
        Script::new(scenario, plan.design, &plan.workload, &plan.topology, bounds)
            .map_err(|error| error.context(format_args!("design `{}`", plan.design.name)))
    };
    plans.iter().map(script).collect()
}

/// `scenario` has one replication, so that both sides see the same messages.
pub(crate) fn measure(
    scenario: &Scenario,
    plans: &[Plan],
    scripts: &[Script],
    endpoint: &Endpoint,
    progress: &Progress,
) -> Result<Measurement> {
    let predicted = run_planned(scenario, plans, &Progress::default())?;
    let mut measured = RunResult { designs: Vec::new(), notes: Vec::new(), ..predicted.clone() };
    let (mut trials, mut warnings, mut server) = (Vec::new(), Vec::new(), None);
    progress.expect(scenario.simulations());
    for ((plan, script), expected) in plans.iter().zip(scripts).zip(&predicted.designs) {
        let about = format!("design `{}`", plan.design.name);
        let performance =
            play(script, endpoint, progress).map_err(|error| error.context(&about))?;
        let (driver, sight) = (Driver::of(&performance), Sight::of(&performance));
        warnings
            .extend(troubles(&performance, &driver).map(|trouble| format!("{about}: {trouble}")));
        measured.notes.extend(sight.note(&about));
        let mut result = summarize(vec![performance.result]);
        result.unstable = stability::is_unstable(plan, scenario.duration, &result);
        trials.push(Trial {
            figures: comparison::figures(expected, &result, &sight),
            driver,
            sight,
        });
        measured.designs.push(result);
        server = performance.server;
    }
    judge(scenario, plans, &trials, &mut measured);
    let notes: IndexSet<_> = scripts.iter().flat_map(Script::notes).collect();
    measured.notes.extend(notes.into_iter().chain(sight::LIMITS.map(str::to_owned)));
    if !server.as_ref().is_some_and(|server| server.starts_with("ActiveMQ/")) {
        warnings.push("the broker is not ActiveMQ Classic, whose headers set prefetch, exclusive consumers and durable subscriptions here; it may ignore them".into());
    }
    let broker =
        server.map_or_else(|| endpoint.to_string(), |server| format!("{server} at {endpoint}"));
    Ok(Measurement { predicted, measured, broker, trials, warnings })
}

/// Plays one script, and moves `progress` on by one simulation's worth.
pub(super) fn play(
    script: &Script,
    endpoint: &Endpoint,
    progress: &Progress,
) -> Result<Performance> {
    struct Watch<'a>(&'a Progress, Span, Cell<u32>);
    impl Audience for Watch<'_> {
        fn follow(&self, done: Span) -> Result<()> {
            let Self(progress, duration, shown) = self;
            let due = (done.as_secs_f64() / duration.as_secs_f64() * f64::from(BUCKETS)) as u32;
            (shown.replace(due)..due.min(BUCKETS)).try_for_each(|_| progress.advance())?;
            progress.go_on()
        }
    }
    live::play(script, endpoint, &Watch(progress, script.duration, Cell::new(0)))
}

/// Holds the measured designs to those objectives that could be seen in all of them.
fn judge(scenario: &Scenario, plans: &[Plan], trials: &[Trial], measured: &mut RunResult) {
    let mut scenario = scenario.clone();
    let unseen = scenario
        .objectives
        .extract_if(.., |objective| trials.iter().any(|trial| !trial.sight.sees(&objective.path)));
    measured.notes.extend(unseen.map(|objective| {
        format!("The objective on `{}` cannot be measured, and is left out.", objective.metric)
    }));
    for result in &mut measured.designs {
        result.objectives = objectives::assess(&scenario.objectives, result);
    }
    measured.verdict = verdict::decide(&scenario, plans, &measured.designs);
}

fn troubles(performance: &Performance, driver: &Driver) -> impl Iterator<Item = String> {
    let behind = driver.fell_behind.then(|| {
        format!(
            "the driver itself fell behind (late by {} at p99 and {} at worst, busy {} of the time), so the \
             figures are partly its own; lower the rate, or run it on an idle machine",
            format::millis(driver.late_p99_ms),
            format::millis(driver.late_max_ms),
            format::percent(driver.utilization)
        )
    });
    let exhausted = performance.exhausted.map(|at| {
        let at = format::millis(at.since_start().as_millis_f64());
        format!(
            "sending stopped after {at}, at --max-messages or --max-bytes, so rates are too low"
        )
    });
    behind.into_iter().chain(exhausted).chain(performance.warnings.clone())
}

impl Driver {
    pub(super) fn of(performance: &Performance) -> Self {
        let late_p99_ms = performance.lateness.quantile_ms(0.99).unwrap_or(0.0);
        Self {
            fell_behind: late_p99_ms > MOST_LATENESS_MS || performance.busy > MOST_BUSY,
            late_p99_ms,
            late_max_ms: performance.lateness.max().as_millis_f64(),
            utilization: performance.busy,
            round_trip_ms: performance.round_trip.as_millis_f64(),
        }
    }

    pub(super) fn is_saturated(&self) -> bool {
        self.utilization > MOST_BUSY
    }
}

impl Trial {
    pub fn has_depth(&self) -> bool {
        self.sight.has_depth()
    }
}

impl Measurement {
    /// What `measure --json` prints.
    pub fn to_json(&self) -> Json {
        let mut measured = json!(self.measured);
        for (index, trial) in self.trials.iter().enumerate() {
            let design = &mut measured["designs"][index];
            design["not_measured"] = json!(trial.sight.blank(design));
            design["driver"] = json!(trial.driver);
        }
        let comparison: Vec<_> = self.trials.iter().flat_map(|trial| &trial.figures).collect();
        json!({
            "predicted": self.predicted,
            "measured": measured,
            "broker": self.broker,
            "comparison": comparison,
            "warnings": self.warnings,
        })
    }
}
