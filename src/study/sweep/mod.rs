//! One run for each point of a grid.

mod choice;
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
use super::verdict::Rival;
use super::{Progress, plan_designs, run_planned};
use crate::Result;
use crate::metrics::Detail;
use crate::order::Order;
use crate::scenario::{Scenario, ScenarioFile};
use crate::workload::{TraceCache, Workload};

/// Simulates every point of the file's `[sweep]`, on rayon's current thread pool.
///
/// A point that fails is listed in the result. It is an error only if no point can be loaded.
pub fn sweep(file: &ScenarioFile) -> Result<SweepResult> {
    let grid = Grid::new(file.clone(), Request::default())?;
    Ok(Sweep::check(&grid)?.run(&Progress::default()))
}

/// A grid whose points have been checked, and whose traces have been scanned.
pub(crate) struct Sweep<'a> {
    pub grid: &'a Grid,
    /// That of the first sound point.
    pub scenario: Scenario,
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
    rivals: Vec<Rival>,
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
        Ok(Self { grid, scenario: grid.scenario(first)?, traces, efforts })
    }

    /// The points that are known to fail.
    pub fn unsound(&self) -> impl Iterator<Item = Failure> {
        let errors = self
            .efforts
            .iter()
            .enumerate()
            .filter_map(|(point, it)| Some((point, it.as_ref().err()?)));
        errors
            .map(|(point, error)| Failure { set: self.grid.settings(point), error: error.clone() })
    }

    /// Whatever fails, and whenever `progress` is cancelled, the result has every finished point.
    pub fn run(&self, progress: &Progress) -> SweepResult {
        for effort in self.efforts.iter().flatten() {
            progress.weighted(effort.weight).expect(effort.simulations);
        }
        let (mut points, mut rivals, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let mut notes = IndexSet::new();
        for (index, outcome) in self.run_points(progress) {
            match outcome {
                Ok(finished) => {
                    points.push(finished.point);
                    rivals.push(finished.rivals);
                    notes.extend(finished.notes);
                }
                Err(error) => failed.push(Failure { set: self.grid.settings(index), error }),
            }
        }
        SweepResult {
            format: FORMAT,
            scenario: self.scenario.name.clone(),
            partial: points.len() < self.grid.len(),
            interrupted: points.len() + failed.len() < self.grid.len(),
            grid_points: self.grid.len(),
            chosen_key: self.grid.knob.map(|knob| self.grid.axes[knob].key.clone()),
            best: choice::choose(self.grid, &self.scenario, &points, &rivals),
            points,
            failed,
            notes: notes.into_iter().collect(),
        }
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
        let plans = plan_designs(&scenario, &self.traces)?;
        let mut run = run_planned(&scenario, &plans, progress)?;
        let mut rivals = Vec::new();
        for (plan, design) in plans.iter().zip(&mut run.designs) {
            let name = choice::name(self.grid, index, &design.name, plans.len() == 1);
            rivals.push(Rival::new(&scenario, plan, design, name));
            // Histograms and time series are nearly all of a result's memory.
            design.detail = Detail::default();
        }
        let point = Point {
            set: self.grid.settings(index),
            duration_ms: run.duration_ms,
            designs: run.designs,
            verdict: run.verdict,
            coordinates: self.grid.coordinates(index),
        };
        Ok(Finished { point, rivals, notes: run.notes })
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
