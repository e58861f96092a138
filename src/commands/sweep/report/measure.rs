//! The figures that a sweep's tables and charts follow.

use indexmap::IndexMap;

use super::view::View;
use crate::commands::run::report::falls_behind;
use crate::commands::sweep::grid;
use crate::commands::sweep::result::Point;
use crate::metrics::{ConsumerResult, DesignResult};
use crate::order::Order;
use crate::render::chart::Unit;
use crate::scenario::{Metric, MetricUnit, Objective, Scenario, Subject};

/// Each objective and each consumer that is followed adds a table to the terminal's text.
const MAX_OBJECTIVES: usize = 4;
const MAX_CONSUMERS: usize = 4;

const P99: &[&str] = &["latency_ms", "p99"];
const MISSING: &[&str] = &["groups_missing"];

/// A metric with a title.
#[derive(Clone)]
pub(super) struct Measure {
    pub metric: Metric,
    pub title: String,
    /// How the files of its charts begin.
    pub file_stem: String,
}

impl Measure {
    fn of_design(figure: &[&str], title: &str, file_stem: &str) -> Self {
        let metric = Metric::of_design(figure);
        Self { metric, title: title.to_owned(), file_stem: file_stem.to_owned() }
    }

    fn labelled(metric: Metric, file_stem: String) -> Self {
        Self { title: metric.label(), metric, file_stem }
    }

    pub fn latency() -> Self {
        Self::of_design(P99, "p99 latency", "latency")
    }

    /// The measures that get a table and a heat map as well as a chart.
    pub fn main() -> Vec<Self> {
        let processor_time = ["broker", "cpu_us_per_message"];
        vec![
            Self::latency(),
            Self::of_design(&["depth", "mean"], "Mean queue depth", "depth"),
            Self::of_design(&processor_time, "Processor time per message", "processor"),
            Self::of_design(&["broker", "threads"], "Broker threads", "threads"),
        ]
    }

    /// Throughput, processor use, and whatever else the objectives are about.
    pub fn further(scenario: &Scenario) -> Vec<Self> {
        let mut further = vec![
            Self::of_design(&["throughput_per_s"], "Messages consumed", "throughput"),
            Self::of_design(&["broker", "cpu_utilization"], "Processor use", "processor-use"),
        ];
        for objective in Self::objectives(scenario) {
            if Self::main().iter().chain(&further).all(|known| known.metric != objective.metric) {
                further.push(objective);
            }
        }
        further
    }

    pub fn objectives(scenario: &Scenario) -> Vec<Self> {
        let mut measures = Vec::new();
        for objective in scenario.objectives.iter().take(MAX_OBJECTIVES) {
            let file_stem = format!("objective-{}", measures.len() + 1);
            measures.push(Self::labelled(objective.metric.clone(), file_stem));
        }
        let consumers = || scenario.designs.iter().flat_map(|design| &design.consumers);
        let has_several = |deadline: &Objective| {
            deadline.per.is_some()
                || consumers().any(|it| it.groups.len() > 1 && deadline.names(&it.name))
        };
        if scenario.objectives.iter().any(|it| it.deadline.is_some() && has_several(it)) {
            measures.push(Self::of_design(
                MISSING,
                "Tenants or groups that miss a deadline",
                "missing",
            ));
        }
        measures
    }

    /// The p99 latencies of the consumers that keep up where their design as a whole has no latency
    /// to show. An objective's figure is not repeated.
    pub fn of_stable_consumers(view: &View) -> Vec<Self> {
        let objectives = Self::objectives(view.scenario);
        let mut measures = Vec::new();
        for consumer in stable_consumers(view) {
            let metric = Metric::of_consumer(consumer, P99);
            if objectives.iter().all(|objective| objective.metric != metric) {
                let file_stem = format!("latency-of-consumer-{}", measures.len() + 1);
                measures.push(Self::labelled(metric, file_stem));
            }
        }
        measures.truncate(MAX_CONSUMERS);
        measures
    }

    /// `None` where there is no figure, or it [would mislead](Self::is_hidden).
    pub fn value(&self, design: &DesignResult) -> Option<f64> {
        if self.is_hidden(design) {
            return None;
        }
        match (&self.metric.subject, &self.metric.figure()[..]) {
            (Subject::Design, P99) => design.latency_ms.p99,
            (Subject::Design, MISSING) => Some(design.groups_missing() as f64),
            (Subject::Design, ["depth", "mean"]) => Some(design.depth.mean),
            (Subject::Design, ["throughput_per_s"]) => Some(design.throughput_per_s),
            (Subject::Design, ["broker", "threads"]) => Some(design.broker.threads),
            (Subject::Design, ["broker", "cpu_utilization"]) => Some(design.broker.cpu_utilization),
            (Subject::Design, ["broker", "cpu_us_per_message"]) => {
                Some(design.broker.cpu_us_per_message)
            }
            (Subject::Consumer(_), P99) => self.consumer(design)?.latency_ms.p99,
            // Any other metric is that of an objective, whose result has its value.
            _ => {
                let mut objectives = design.objectives.iter();
                objectives.find(|own| Metric::in_result(&own.metric) == self.metric)?.value
            }
        }
    }

    pub fn has_values(&self, view: &View) -> bool {
        view.results().any(|design| self.value(design).is_some())
    }

    /// Whether the figure only tells how long the run was, because a backlog keeps growing.
    pub fn is_hidden(&self, design: &DesignResult) -> bool {
        let grows_with_backlog = matches!(
            self.metric.figure()[..],
            [.., "latency_ms" | "round_trip_ms", _]
                | ["oldest_ms"]
                | ["depth", "mean" | "max" | "end"]
        );
        let backlog_grows = match self.consumer(design) {
            Some(consumer) => falls_behind(design, consumer),
            None => design.unstable,
        };
        grows_with_backlog && backlog_grows
    }

    fn consumer<'a>(&self, design: &'a DesignResult) -> Option<&'a ConsumerResult> {
        let Subject::Consumer(name) = &self.metric.subject else { return None };
        design.consumers.get(name)
    }

    pub fn chart_unit(&self) -> Unit {
        match self.metric.unit() {
            MetricUnit::Millis | MetricUnit::Micros => Unit::Millis,
            MetricUnit::PerSecond => Unit::PerSecond,
            MetricUnit::ShareInTime | MetricUnit::Utilization => Unit::Share,
            MetricUnit::Bytes | MetricUnit::Number => Unit::Count,
        }
    }

    pub fn in_chart_unit(&self, value: f64) -> f64 {
        if self.metric.unit() == MetricUnit::Micros { value * 1e-3 } else { value }
    }
}

/// The consumers that keep up in a design that is unstable. Those that an axis names come first, and
/// then the slowest.
fn stable_consumers<'a>(view: &View<'a>) -> Vec<&'a str> {
    let mut longest_p99 = IndexMap::<&str, f64>::new();
    for design in view.results() {
        for (name, consumer) in &design.consumers {
            if let Some(p99) = consumer.latency_ms.p99
                && design.unstable
                && !falls_behind(design, consumer)
            {
                let longest = longest_p99.entry(name).or_insert(p99);
                *longest = longest.max(p99);
            }
        }
    }
    let varied: Vec<_> = view.grid.axes.iter().flat_map(|axis| grid::keys(&axis.key)).collect();
    let mut names = Vec::from_iter(longest_p99.keys().copied());
    names.order_by(|a, b| longest_p99[b].total_cmp(&longest_p99[a]));
    names.order_by_key(|&name| !varied.contains(&name.to_owned()));
    names
}

/// Messages a second for each destination.
pub(super) fn density(point: &Point, design: &DesignResult) -> f64 {
    design.messages.produced / (point.duration_ms / 1e3) / design.broker.destinations.max(1.0)
}
