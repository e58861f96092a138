//! One run for each point of a grid.

mod choice;
mod effect;
mod grid;
pub mod result;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexSet;
use rayon::prelude::*;

pub(crate) use self::grid::{Grid, Request};
use self::result::{Failure, Point, SweepResult};
use super::run::FORMAT;
use super::verdict::{Reason, Scorecard};
use super::{Progress, Run, RunFindings, plan_designs, run_planned, with_length};
use crate::Result;
use crate::metrics::Detail;
use crate::order::Order;
use crate::scenario::{Scenario, ScenarioFile};
use crate::workload::{TraceCache, Workload};

/// A result without its sentences, and the findings that `report` writes them from.
pub(crate) struct Swept {
    pub result: SweepResult,
    /// One for each of the result's `points`.
    pub points: Vec<RunFindings>,
    /// One for each of its `best`.
    pub reasons: Vec<Vec<Reason>>,
    pub made_steady: Vec<String>,
}

/// Runs the file's own `[sweep]`, for a caller that shows no progress.
pub(crate) fn sweep(file: &ScenarioFile) -> Result<Swept> {
    let grid = Grid::new(file.clone(), Request::default())?;
    Ok(Sweep::check(&grid)?.run(&Progress::default()))
}

/// A grid whose points have been checked, and whose traces have been scanned.
pub(crate) struct Sweep<'a> {
    pub grid: &'a Grid,
    /// That of the first valid point.
    pub scenario: Scenario,
    /// The producers whose schedule, trace or closed loop an axis replaces with a rate.
    pub made_steady: Vec<String>,
    traces: TraceCache,
    /// For each point.
    efforts: Vec<Result<Effort>>,
}

#[derive(Clone, Copy)]
struct Effort {
    simulations: u64,
    /// How long each takes, roughly, beside those of other points.
    weight: u64,
}

struct Finished {
    point: Point,
    findings: RunFindings,
    scorecards: Vec<Scorecard>,
    fingerprints: Vec<u64>,
    notes: Vec<String>,
}

impl<'a> Sweep<'a> {
    /// Loads every point, but lays out no design: that can cost as much as a short run.
    pub fn check(grid: &'a Grid) -> Result<Self> {
        let traces = TraceCache::default();
        let check = |point| effort(&grid.scenario(point)?, &traces);
        let efforts: Vec<_> = (0..grid.len()).into_par_iter().map(check).collect();
        let Some(first) = efforts.iter().position(Result::is_ok) else {
            return Err(efforts.into_iter().find_map(Result::err).expect("a grid has a point"));
        };
        let scenario = grid.scenario(first)?;
        let made_steady = grid.unvaried().map(|file| effect::made_steady(&file, &scenario));
        Ok(Self { grid, scenario, made_steady: made_steady.unwrap_or_default(), traces, efforts })
    }

    /// The points that are known to fail.
    pub fn invalid(&self) -> impl Iterator<Item = Failure> {
        let errors = self
            .efforts
            .iter()
            .enumerate()
            .filter_map(|(point, it)| Some((point, it.as_ref().err()?)));
        errors
            .map(|(point, error)| Failure { set: self.grid.settings(point), error: error.clone() })
    }

    /// Whatever fails, and whenever `progress` is cancelled, the result has every finished point.
    pub fn run(&self, progress: &Progress) -> Swept {
        for effort in self.efforts.iter().flatten() {
            progress.weighted(effort.weight).expect(effort.simulations);
        }
        let (mut points, mut scorecards, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let (mut findings, mut fingerprints, mut notes) = (Vec::new(), Vec::new(), IndexSet::new());
        for (index, outcome) in self.run_points(progress) {
            match outcome {
                Ok(finished) => {
                    points.push(finished.point);
                    findings.push(finished.findings);
                    scorecards.push(finished.scorecards);
                    fingerprints.push(finished.fingerprints);
                    notes.extend(finished.notes);
                }
                Err(error) => failed.push(Failure { set: self.grid.settings(index), error }),
            }
        }
        let (best, reasons) = choice::choose(self.grid, &self.scenario, &points, &scorecards);
        let result = SweepResult {
            format: FORMAT,
            scenario: self.scenario.name.clone(),
            partial: points.len() < self.grid.len(),
            interrupted: points.len() + failed.len() < self.grid.len(),
            grid_points: self.grid.len(),
            chosen_key: self.grid.chosen.map(|chosen| self.grid.axes[chosen].key.clone()),
            best,
            without_effect: effect::without_effect(self.grid, &points, &fingerprints),
            points,
            failed,
            notes: notes.into_iter().collect(),
        };
        Swept { result, points: findings, reasons, made_steady: self.made_steady.clone() }
    }

    /// Each thread takes the next point when it is free, so no more points are open than there are
    /// threads. One that finds none left helps with the replications of the others.
    fn run_points(&self, progress: &Progress) -> Vec<(usize, Result<Finished>)> {
        let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            for point in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&it| it < self.grid.len())
            {
                let outcome = match &self.efforts[point] {
                    Err(error) => Err(error.clone()),
                    Ok(_) if progress.is_cancelled() => continue,
                    Ok(effort) => match self.run_point(point, &progress.weighted(effort.weight)) {
                        Err(_) if progress.is_cancelled() => continue,
                        outcome => outcome,
                    },
                };
                outcomes.lock().expect("pushing does not panic").push((point, outcome));
            }
        };
        rayon::scope(|scope| {
            (0..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| work()))
        });
        let mut outcomes = outcomes.into_inner().expect("pushing does not panic");
        outcomes.order_by_key(|(point, _)| *point);
        outcomes
    }

    fn run_point(&self, index: usize, progress: &Progress) -> Result<Finished> {
        let scenario = self.grid.scenario(index)?;
        let scenario = with_length(&scenario, &self.traces, progress)?;
        let plans = plan_designs(&scenario, &self.traces)?;
        let Run { result: mut run, findings } = run_planned(&scenario, &plans, progress)?;
        let mut scorecards = Vec::new();
        for ((plan, design), found) in plans.iter().zip(&mut run.designs).zip(&findings.designs) {
            let name = choice::name(self.grid, index, &design.name, plans.len() == 1);
            scorecards.push(Scorecard::new(&scenario, plan, design, found).named(name));
            // Histograms and time series are nearly all of a result's memory.
            design.detail = Detail::default();
        }
        let fingerprints = run.designs.iter().map(effect::fingerprint).collect();
        let point = Point {
            set: self.grid.settings(index),
            duration_ms: run.duration_ms,
            designs: run.designs,
            verdict: run.verdict,
            coordinates: self.grid.coordinates(index),
        };
        Ok(Finished { point, findings, scorecards, fingerprints, notes: run.notes })
    }
}

fn effort(scenario: &Scenario, traces: &TraceCache) -> Result<Effort> {
    let mut messages = 0.0;
    for design in &scenario.designs {
        let workload = Workload::new(design, scenario.duration, traces)?;
        // How much a closed loop sends is known only afterwards.
        let sent = |producer| {
            workload.expected_messages(producer).unwrap_or(1e4 * scenario.duration.as_secs_f64())
        };
        messages += (0..design.producers.len()).map(sent).sum::<f64>();
    }
    let thousands = messages / scenario.designs.len() as f64 / 1e3;
    Ok(Effort { simulations: scenario.simulations(), weight: (thousands as u64).clamp(1, 1 << 20) })
}
