//! The figures that a sweep's charts follow.

use crate::format;
use crate::metrics::DesignResult;
use crate::report::chart::Unit;
use crate::report::wording::metric;
use crate::scenario::{Scenario, key_path};
use crate::study::sweep::result::Point;

const MOST_OBJECTIVES: usize = 4;

#[derive(Clone)]
pub(super) struct Measure {
    /// Names its charts' files.
    pub name: String,
    pub title: String,
    pub path: String,
    read: Option<fn(&DesignResult) -> Option<f64>>,
    /// Whether it only tells how long the run was, where the backlog keeps growing.
    pub needs_stability: bool,
}

impl Measure {
    fn new(name: &str, title: &str, path: &str, read: fn(&DesignResult) -> Option<f64>) -> Self {
        Self { read: Some(read), ..Self::at(name, title, path) }
    }

    fn at(name: &str, title: &str, path: &str) -> Self {
        let grows = ["latency_ms.", "round_trip_ms.", "oldest_ms", "depth.m", "depth.end"];
        let needs_stability = grows.iter().any(|part| path.contains(part));
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            path: path.to_owned(),
            read: None,
            needs_stability,
        }
    }

    pub fn latency() -> Self {
        Self::new("latency", "p99 latency", "latency_ms.p99", |it| it.latency_ms.p99)
    }

    pub fn main() -> [Self; 4] {
        [
            Self::latency(),
            Self::new("depth", "Mean queue depth", "depth.mean", |it| Some(it.depth.mean)),
            Self::new(
                "processor",
                "Processor time per message",
                "broker.cpu_us_per_message",
                |it| Some(it.broker.cpu_us_per_message),
            ),
            Self::new("threads", "Broker threads", "broker.threads", |it| Some(it.broker.threads)),
        ]
    }

    /// Throughput, processor use, and what the objectives are about.
    pub fn further(scenario: &Scenario) -> Vec<Self> {
        let mut measures = vec![
            Self::new("throughput", "Messages consumed", "throughput_per_s", |it| {
                Some(it.throughput_per_s)
            }),
            Self::new("processor-use", "Processor use", "broker.cpu_utilization", |it| {
                Some(it.broker.cpu_utilization)
            }),
        ];
        for objective in Self::objectives(scenario) {
            if Self::main().iter().chain(&measures).all(|known| known.path != objective.path) {
                measures.push(objective);
            }
        }
        measures
    }

    pub fn objectives(scenario: &Scenario) -> impl Iterator<Item = Self> {
        scenario.objectives.iter().take(MOST_OBJECTIVES).zip(1..).map(|(objective, number)| {
            Self::at(
                &format!("objective-{number}"),
                &metric::label(&objective.metric),
                &key_path::join(&objective.path),
            )
        })
    }

    /// `None` where there is no figure, or it would mislead.
    pub fn of(&self, design: &DesignResult) -> Option<f64> {
        let is_this =
            |metric| key_path::split(metric).is_ok_and(|it| key_path::join(it) == self.path);
        let of_objective = || design.objectives.iter().find(|it| is_this(&it.metric))?.value;
        let value = self.read.map_or_else(of_objective, |read| read(design));
        value.filter(|_| !self.is_hidden(design))
    }

    pub fn is_hidden(&self, design: &DesignResult) -> bool {
        self.needs_stability && design.unstable
    }

    pub fn interval(&self, design: &DesignResult) -> Option<[f64; 2]> {
        design.intervals.get(&self.path).copied()
    }

    pub fn show(&self, value: f64) -> String {
        format::metric(&self.path, value)
    }

    /// The unit of a chart's axis, and what turns a value into it.
    pub fn unit(&self) -> (Unit, f64) {
        match self.path.as_str() {
            "broker.cpu_us_per_message" => (Unit::Millis, 1e-3),
            path if path.contains("_ms") => (Unit::Millis, 1.0),
            path if path.ends_with("_per_s") => (Unit::PerSecond, 1.0),
            path if path.ends_with("utilization") => (Unit::Share, 1.0),
            _ => (Unit::Count, 1.0),
        }
    }
}

/// Messages a second for each destination.
pub(super) fn density(point: &Point, design: &DesignResult) -> f64 {
    design.messages.produced / (point.duration_ms / 1e3) / design.broker.destinations.max(1.0)
}
