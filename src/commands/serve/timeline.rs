//! A report's chart over time as data, for the page to draw so that it can be zoomed.

use serde::Serialize;

use crate::metrics::RunResult;
use crate::render::chart::{Chart, Scale, Unit, palette};
use crate::text::visible;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Timeline {
    title: String,
    is_logarithmic: bool,
    /// Its values are milliseconds, and not counts.
    is_time: bool,
    duration_ms: f64,
    lines: Vec<Line>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    design: String,
    colour: String,
    /// It is of the run that this one is compared with.
    is_before: bool,
    /// Milliseconds, and a value that is `null` where the line breaks.
    points: Vec<(f64, f64)>,
}

/// A timeline for each panel of `chart`, which has a line for each design of `result`.
pub(super) fn of_chart(chart: &Chart, result: &RunResult) -> Vec<Timeline> {
    let Some(plot) = chart.plot.as_lines() else { return Vec::new() };
    let is_time = plot.y.unit == Unit::Millis;
    let mut timelines = Vec::new();
    for panel in &plot.panels {
        let mut lines = Vec::new();
        for (line, design) in panel.lines.iter().zip(&result.designs) {
            lines.push(Line {
                design: visible(&design.name),
                colour: palette::css(line.colour),
                is_before: false,
                points: line.points.clone(),
            });
        }
        timelines.push(Timeline {
            title: if is_time { latency_title(&panel.title) } else { chart.title.clone() },
            is_logarithmic: plot.y.scale != Scale::Linear,
            is_time,
            duration_ms: result.duration_ms,
            lines,
        });
    }
    timelines
}

/// Has the latency of `consumer` follow the depth, which makes it the one that the page opens with.
pub(super) fn put_first(timelines: &mut [Timeline], consumer: Option<&str>) {
    let title = consumer.map(latency_title);
    if let Some(index) =
        timelines.iter().position(|timeline| Some(&timeline.title) == title.as_ref())
    {
        timelines[1..=index].rotate_right(1);
    }
}

fn latency_title(consumers: &str) -> String {
    format!("Mean latency of {}", visible(consumers))
}

impl Timeline {
    /// Adds the lines of the same timeline among `before`, for each design whose line has moved.
    pub fn add_before(&mut self, before: &[Self]) {
        let Some(earlier) = before.iter().find(|earlier| earlier.title == self.title) else {
            return;
        };
        self.is_logarithmic |= earlier.is_logarithmic;
        for old in &earlier.lines {
            if let Some(new) = self.lines.iter().find(|line| line.design == old.design)
                && !new.coincides_with(old)
            {
                self.lines.push(Line {
                    is_before: true,
                    colour: new.colour.clone(),
                    ..old.clone()
                });
            }
        }
    }
}

impl Line {
    fn coincides_with(&self, other: &Self) -> bool {
        let bits = |&(x, y): &(f64, f64)| (x.to_bits(), y.to_bits());
        self.points.iter().map(bits).eq(other.points.iter().map(bits))
    }
}
