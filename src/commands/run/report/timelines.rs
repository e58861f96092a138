//! A run's charts over time.

use super::drawing::{Extent, coloured, legend, lines_of, one_panel};
use super::ranking::{self, FEW};
use crate::metrics::{BucketLatency, DesignResult, RunResult, Series};
use crate::render::chart::palette::{self, Colour};
use crate::render::chart::{Axis, Chart, Key, Line, Lines, Panel, Scale, Stroke, Unit};

/// Where one line is this many times another, a linear axis would flatten the lower.
const LOG_RATIO: f64 = 30.0;
/// Buckets with few messages are drawn as one. Merging more than this would blur what happened.
const MAX_MERGED_BUCKETS: usize = 5;
/// With fewer messages behind a point, its mean latency is mostly chance.
const MESSAGES_FOR_A_MEAN: f64 = 10.0;
/// A count of this many messages varies by 5% by chance.
const MESSAGES_FOR_A_RATE: f64 = 400.0;
/// The bands of more designs would hide each other.
const MAX_BANDS: usize = 3;

/// `None` where no consumer had a message.
pub(super) fn latency(result: &RunResult) -> Option<Chart> {
    let has_bands = result.designs.len() <= MAX_BANDS;
    let mut panels = Vec::new();
    for names in ranking::consumers(result).batches(FEW) {
        let mut lines = Vec::new();
        for (colour, design) in coloured(result) {
            let mut line = latency_line(result, design, colour, &names);
            if !has_bands {
                line.band.clear();
            }
            lines.push(line);
        }
        panels.push(Panel { title: panel_title(&names), lines });
    }
    let means = Extent::of_positive_heights(&panels);
    if means.is_empty() {
        return None;
    }
    let scale = if means.is_wider_than(LOG_RATIO) { Scale::Log } else { Scale::Linear };
    let caption = format!(
        "The mean latency of the messages sent at each time. Unfinished ones count at their age, \
         which makes the line of a growing backlog fall towards the end.{}",
        if has_bands { " A pale band reaches up to the slowest." } else { "" }
    );
    let plot = over_time(result, Axis::new("latency", scale, Unit::Millis), legend(result), panels);
    Some(Chart::new("latency-over-time", "Latency over time", &caption, plot))
}

fn panel_title(consumers: &[&str]) -> String {
    let title = ranking::title(consumers);
    if consumers.len() > 1 { format!("{title} together") } else { title }
}

/// The mean latency of the consumers `names`, with a band up to the longest. It breaks where no
/// message was sent.
fn latency_line(result: &RunResult, design: &DesignResult, colour: Colour, names: &[&str]) -> Line {
    let trends = &design.detail.trends;
    let consumers = series_of(design, names, &trends.consumer_latency_ms);
    let buckets = consumers.first().map_or(0, |buckets| buckets.len());
    let mut messages = 0.0;
    let mut is_filled = vec![false; buckets];
    for consumer in &consumers {
        for (index, bucket) in consumer.iter().enumerate() {
            messages += bucket.count;
            is_filled[index] |= bucket.count > 0.0;
        }
    }
    let filled = is_filled.into_iter().map(usize::from).sum::<usize>();
    let per_bucket = messages * f64::from(result.replications) / filled.max(1) as f64;
    let merged = buckets_to_merge(MESSAGES_FOR_A_MEAN, per_bucket);

    let mut line = Line::new(colour, Stroke::Solid, Vec::new());
    for first in (0..buckets).step_by(merged) {
        let end = buckets.min(first + merged);
        let parts = consumers.iter().flat_map(|buckets| &buckets[first..end]);
        let mean = BucketLatency::mean_of(parts.clone()).unwrap_or(f64::NAN);
        let longest = parts.map(|bucket| bucket.max).fold(mean, f64::max);
        let time = ((first + end) as f64 / 2.0 * trends.bucket_ms).min(result.duration_ms);
        line.points.push((time, mean));
        line.band.push((time, mean, longest));
    }
    line
}

/// Picks the series of the consumers `names` from `all`, which has one for each of the design's.
fn series_of<'a, T>(design: &DesignResult, names: &[&str], all: &'a [Vec<T>]) -> Vec<&'a [T]> {
    let mut picked = Vec::new();
    for &name in names {
        if let Some(index) = design.consumers.get_index_of(name)
            && let Some(series) = all.get(index)
        {
            picked.push(series.as_slice());
        }
    }
    picked
}

fn buckets_to_merge(messages_wanted: f64, messages_per_bucket: f64) -> usize {
    ((messages_wanted / messages_per_bucket).ceil() as usize).clamp(1, MAX_MERGED_BUCKETS)
}

pub(super) fn depth(result: &RunResult) -> Chart {
    let mut panels = line_for_each_design(result, |series| &series.depth_mean);
    let mut caption = "Messages not yet acknowledged, in all destinations together. ".to_owned();
    let y = count_axis("messages", &panels);
    // A logarithmic axis would give most of its room to the bands of the shallowest designs.
    if y.scale == Scale::Linear {
        caption += " A pale band reaches up to the peaks.";
        for (line, design) in panels[0].lines.iter_mut().zip(&result.designs) {
            for (&(time, mean), &peak) in line.points.iter().zip(&design.detail.series.depth_peak) {
                line.band.push((time, mean, peak));
            }
        }
    }
    let plot = over_time(result, y, legend(result), panels);
    Chart::new("depth", "Queue depth over time", &caption, plot)
}

/// `None` with one consumer, whose depth says nothing new.
pub(super) fn consumer_depth(result: &RunResult) -> Option<Chart> {
    let mut panels = Vec::new();
    for names in ranking::consumers(result).batches(FEW) {
        let mut lines = Vec::new();
        for (colour, design) in coloured(result) {
            if let Some(depths) = total_depth(design, &names) {
                lines.push(Line::new(colour, Stroke::Solid, points(result, design, &depths)));
            }
        }
        panels.push(Panel { title: panel_title(&names), lines });
    }
    if panels.len() <= 1 {
        return None;
    }
    let caption = "The unfinished messages that each consumer wants: whose work is piling up.";
    let plot = over_time(result, count_axis("messages", &panels), legend(result), panels);
    Some(Chart::new("depth-by-consumer", "Backlog of each consumer", caption, plot))
}

/// `None` if the design has none of these consumers.
fn total_depth(design: &DesignResult, names: &[&str]) -> Option<Vec<f64>> {
    let consumers = series_of(design, names, &design.detail.trends.consumer_depth);
    let mut totals = vec![0.0; consumers.first()?.len()];
    for depths in consumers {
        for (total, &depth) in totals.iter_mut().zip(depths) {
            *total += f64::from(depth);
        }
    }
    Some(totals)
}

pub(super) fn rates(result: &RunResult) -> Chart {
    const OFFERED: Colour = palette::RULE;
    let busiest = result.designs.iter().map(offered_per_bucket).fold(0.0, f64::max);
    let messages = (busiest * f64::from(result.replications)).max(1.0);
    let merged = buckets_to_merge(MESSAGES_FOR_A_RATE, messages);
    let mut panels = Vec::new();
    for (colour, design) in coloured(result) {
        let series = &design.detail.series;
        let offered = smoothed(&points(result, design, &series.offered_per_s), merged);
        let consumed = smoothed(&points(result, design, &series.consumed_per_s), merged);
        let lines = vec![
            Line::new(OFFERED, Stroke::Area, offered),
            Line::new(palette::tint(colour, 0.12), Stroke::Area, consumed.clone()),
            Line::new(colour, Stroke::Solid, consumed),
        ];
        panels.push(Panel { title: design.name.clone(), lines });
    }
    let legend = vec![
        (Key::Line(Stroke::Area, OFFERED), "offered".to_owned()),
        (Key::Line(Stroke::Solid, palette::MUTED), "consumed, in the design's colour".to_owned()),
    ];
    let y = Axis::new("messages", Scale::Linear, Unit::PerSecond);
    let caption = "Grey above the line is work that entered the broker and was not consumed.";
    Chart::new("rates", "Offered and consumed rate", caption, over_time(result, y, legend, panels))
}

fn offered_per_bucket(design: &DesignResult) -> f64 {
    let series = &design.detail.series;
    let mean_per_s = series.offered_per_s.iter().sum::<f64>() / series.offered_per_s.len() as f64;
    mean_per_s * design.detail.trends.bucket_ms / 1e3
}

/// Replaces each `merged` points by their centre.
fn smoothed(points: &[(f64, f64)], merged: usize) -> Vec<(f64, f64)> {
    let mut centres = Vec::new();
    for chunk in points.chunks(merged) {
        let mut mean_x = 0.0;
        let mut mean_y = 0.0;
        for (x, y) in chunk {
            mean_x += x / chunk.len() as f64;
            mean_y += y / chunk.len() as f64;
        }
        centres.push((mean_x, mean_y));
    }
    centres
}

/// `None` where the broker costs nothing.
pub(super) fn processor(result: &RunResult) -> Option<Chart> {
    if !result.designs.iter().any(|design| design.broker.cpu_utilization > 0.0) {
        return None;
    }
    let panels = line_for_each_design(result, |series| &series.cpu_utilization);
    let y = Axis::new("share of all cores", Scale::Linear, Unit::Share);
    let caption =
        "One destination dispatches on one core at a time, so it can saturate well below 100%.";
    let plot = over_time(result, y, legend(result), panels);
    Some(Chart::new("processor", "Processor use over time", caption, plot))
}

pub(super) fn threads(result: &RunResult) -> Chart {
    let panels = line_for_each_design(result, |series| &series.threads);
    let caption =
        "The broker's own threads and its destinations' workers. Those of connections come on top.";
    let plot = over_time(result, count_axis("threads", &panels), legend(result), panels);
    Chart::new("threads", "Broker threads", caption, plot)
}

fn line_for_each_design(result: &RunResult, values_of: fn(&Series) -> &Vec<f64>) -> Vec<Panel> {
    let mut lines = Vec::new();
    for (colour, design) in coloured(result) {
        let values = values_of(&design.detail.series);
        lines.push(Line::new(colour, Stroke::Solid, points(result, design, values)));
    }
    one_panel(lines)
}

fn points(result: &RunResult, design: &DesignResult, values: &[f64]) -> Vec<(f64, f64)> {
    over_buckets(design, result.duration_ms, values.iter().copied())
}

/// The points of a line, with each value at the middle of its bucket.
pub(crate) fn over_buckets(
    design: &DesignResult,
    duration_ms: f64,
    values: impl IntoIterator<Item = f64>,
) -> Vec<(f64, f64)> {
    let mut points = Vec::new();
    for (bucket, value) in values.into_iter().enumerate() {
        let middle_ms = (bucket as f64 + 0.5) * design.detail.trends.bucket_ms;
        points.push((middle_ms.min(duration_ms), value));
    }
    points
}

/// An axis of counts, which is logarithmic where the peaks of the lines lie far apart.
fn count_axis(title: &str, panels: &[Panel]) -> Axis {
    let mut peaks = Extent::EMPTY;
    for line in lines_of(panels) {
        peaks.include(line.points.iter().map(|&(_, count)| count).fold(1.0, f64::max));
    }
    let scale = if peaks.is_wider_than(LOG_RATIO) { Scale::LogFromZero } else { Scale::Linear };
    Axis::new(title, scale, Unit::Count)
}

/// A plot against simulated time, with the warm-up shaded.
fn over_time(
    result: &RunResult,
    y: Axis,
    mut legend: Vec<(Key, String)>,
    panels: Vec<Panel>,
) -> Lines {
    if result.warmup_ms > 0.0 {
        let shade = palette::tint(palette::RULE, palette::SHADE_OPACITY);
        legend.push((Key::Line(Stroke::Area, shade), "warm-up".to_owned()));
    }
    let x = Axis::new("simulated time", Scale::UpTo(result.duration_ms), Unit::Millis);
    Lines { x, y, legend, panels, shade_until: result.warmup_ms }
}
