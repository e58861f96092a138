//! Charts with a panel for each design, in which the measured line lies over the predicted.

use super::Measurement;
use crate::commands::run::report::{over_buckets, tail};
use crate::metrics::DesignResult;
use crate::render::chart::{Axis, Chart, Key, Line, Lines, Panel, Scale, Stroke, Unit, palette};

pub(super) fn all(measurement: &Measurement) -> [Chart; 3] {
    [depth(measurement), rate(measurement), latency(measurement)]
}

fn depth(measurement: &Measurement) -> Chart {
    let duration_ms = measurement.predicted.duration_ms;
    let mut panels = panels(measurement, &|design| {
        let series = &design.detail.series;
        over_buckets(design, duration_ms, series.depth_mean.iter().copied())
    });
    for (panel, trial) in panels.iter_mut().zip(&measurement.trials) {
        if !trial.visibility.has_depth() {
            panel.lines.remove(0);
            panel.title += " (not measured)";
        }
    }
    Chart::new(
        "measured-depth",
        "Queue depth over time",
        "Messages sent and not yet acknowledged.",
        over_time(measurement, Unit::Count, panels),
    )
}

fn rate(measurement: &Measurement) -> Chart {
    let duration_ms = measurement.predicted.duration_ms;
    let panels = panels(measurement, &|design| {
        let series = &design.detail.series;
        over_buckets(design, duration_ms, series.consumed_per_s.iter().copied())
    });
    Chart::new(
        "measured-rate",
        "Consumed rate",
        "Both sides had the same messages and service times.",
        over_time(measurement, Unit::PerSecond, panels),
    )
}

fn latency(measurement: &Measurement) -> Chart {
    let lines = Lines {
        x: Axis::new("percentile", Scale::Tail, Unit::Share),
        y: Axis::new("latency", Scale::Log, Unit::Millis),
        legend: legend(),
        panels: panels(measurement, &|design| tail(&design.detail.latencies)),
        shade_until: 0.0,
    };
    Chart::new(
        "measured-latency",
        "Latency by percentile",
        "Each step to the right is a ten times rarer case.",
        lines,
    )
}

fn over_time(measurement: &Measurement, unit: Unit, panels: Vec<Panel>) -> Lines {
    Lines {
        x: Axis::new("time", Scale::UpTo(measurement.predicted.duration_ms), Unit::Millis),
        y: Axis::new("messages", Scale::Linear, unit),
        legend: legend(),
        panels,
        shade_until: measurement.predicted.warmup_ms,
    }
}

fn legend() -> Vec<(Key, String)> {
    vec![
        (Key::Line(Stroke::Solid, palette::MUTED), "measured".to_owned()),
        (Key::Line(Stroke::Dashed, palette::MUTED), "predicted".to_owned()),
    ]
}

/// A panel for each design, with the measured line and then the predicted.
fn panels(
    measurement: &Measurement,
    points: &dyn Fn(&DesignResult) -> Vec<(f64, f64)>,
) -> Vec<Panel> {
    let designs = measurement.measured.designs.iter().zip(&measurement.predicted.designs);
    let mut panels = Vec::new();
    for (index, (measured, predicted)) in designs.enumerate() {
        let lines = vec![
            Line::new(palette::design(index), Stroke::Solid, points(measured)),
            Line::new(palette::MUTED, Stroke::Dashed, points(predicted)),
        ];
        panels.push(Panel { title: measured.name.clone(), lines });
    }
    panels
}
