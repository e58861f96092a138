//! The figures that are set side by side.

use serde::Serialize;

use super::visibility::Visibility;
use crate::metrics::DesignResult;
use crate::scenario::{Metric, Subject};

/// With more consumers or producers than this, the rest are only in the results themselves.
const MAX_PARTS: usize = 8;

/// The figures of a whole design. Each is shown unless it is zero on both sides.
const OF_DESIGN: [&str; 25] = [
    "messages.produced",
    "messages.unrouted",
    "messages.unmatched",
    "messages.rejected",
    "messages.unsent",
    "messages.enqueued",
    "messages.consumed",
    "messages.redelivered",
    "messages.dead_lettered",
    "messages.dropped",
    "messages.lost_in_restart",
    "messages.duplicates",
    "messages.expired",
    "messages.remaining",
    "messages.zombies",
    "throughput_per_s",
    "latency_ms.mean",
    "latency_ms.p50",
    "latency_ms.p90",
    "latency_ms.p99",
    "latency_ms.max",
    "oldest_ms",
    "depth.mean",
    "depth.max",
    "depth.end",
];
const OF_CONSUMER: [&str; 6] = [
    "consumed",
    "utilization",
    "latency_ms.mean",
    "latency_ms.p99",
    "end_to_end_ms.mean",
    "end_to_end_ms.p99",
];
const OF_RESOURCE: [&str; 2] = ["utilization", "wait_ms"];
const OF_REQUESTER: [&str; 4] = ["replied", "timed_out", "round_trip_ms.mean", "round_trip_ms.p99"];
/// Where expiry went unseen, the two sides draw the line between expired and remaining differently.
const AMBIGUOUS: [&str; 4] =
    ["messages.expired", "messages.remaining", "messages.zombies", "oldest_ms"];
/// The sum that is compared in place of the [`AMBIGUOUS`] figures.
const EXPIRED_OR_REMAINING: &str = "messages.expired + remaining";

#[derive(Serialize)]
pub(crate) struct Figure {
    pub design: String,
    /// A path into a design's result, or the sum of two.
    #[serde(rename = "metric")]
    pub path: String,
    /// Gives the subject and the unit. For a sum it is the first term.
    #[serde(skip)]
    pub metric: Metric,
    pub predicted: Option<f64>,
    pub measured: Option<f64>,
    /// By what share of the measurement the prediction is too high.
    pub error: Option<f64>,
}

pub(super) fn figures(
    predicted: &DesignResult,
    measured: &DesignResult,
    visibility: &Visibility,
) -> Vec<Figure> {
    let is_ambiguous = !visibility.has_depth() && measured.messages.expired > 0.0;
    let predicted_values = predicted.figures();
    let measured_values = measured.figures();
    let mut figures = Vec::new();
    for metric in metrics(predicted) {
        if !visibility.sees(&metric) {
            continue;
        }
        let keys: Vec<_> = metric.keys().into_iter().map(str::to_owned).collect();
        let mut figure = Figure {
            design: measured.name.clone(),
            path: metric.to_string(),
            metric,
            predicted: predicted_values.get(&keys).copied(),
            measured: measured_values.get(&keys).copied(),
            error: None,
        };
        if is_ambiguous && figure.path == "messages.expired" {
            figure.path = EXPIRED_OR_REMAINING.to_owned();
            figure.predicted = Some(predicted.messages.expired + predicted.messages.remaining);
            figure.measured = Some(measured.messages.expired + measured.messages.remaining);
        } else if is_ambiguous && AMBIGUOUS.contains(&figure.path.as_str()) {
            continue;
        }
        if figure.predicted.unwrap_or(0.0) != 0.0 || figure.measured.unwrap_or(0.0) != 0.0 {
            figure.error = relative_error(figure.predicted, figure.measured);
            figures.push(figure);
        }
    }
    figures
}

fn relative_error(predicted: Option<f64>, measured: Option<f64>) -> Option<f64> {
    let measured = measured?;
    let error = (predicted? - measured) / measured.abs();
    error.is_finite().then_some(error)
}

fn metrics(result: &DesignResult) -> Vec<Metric> {
    let mut metrics = Vec::new();
    add_metrics(&mut metrics, &Subject::Design, &OF_DESIGN);
    let requesters = result.producers.iter().filter(|(_, producer)| producer.replies.is_some());
    for (name, _) in requesters.take(MAX_PARTS) {
        add_metrics(&mut metrics, &Subject::Producer(name.clone()), &OF_REQUESTER);
    }
    for name in result.consumers.keys().take(MAX_PARTS) {
        add_metrics(&mut metrics, &Subject::Consumer(name.clone()), &OF_CONSUMER);
    }
    let chained = result.producers.iter().filter(|(_, producer)| producer.repeated.is_some());
    for (name, _) in chained.take(MAX_PARTS) {
        add_metrics(&mut metrics, &Subject::Producer(name.clone()), &["repeated"]);
    }
    for name in result.resources.keys().take(MAX_PARTS) {
        add_metrics(&mut metrics, &Subject::Resource(name.clone()), &OF_RESOURCE);
    }
    metrics
}

fn add_metrics(metrics: &mut Vec<Metric>, subject: &Subject, figures: &[&str]) {
    for figure in figures {
        metrics.push(Metric::new(subject.clone(), &Vec::from_iter(figure.split('.'))));
    }
}
