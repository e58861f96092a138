//! Line charts: a figure against the first axis, or against messages per destination.

use super::dimension::Dimension;
use super::measure::{Measure, density};
use super::view::{MAX_FACETS, View};
use crate::commands::run::report::drawing::{Extent, lines_of, one_panel};
use crate::commands::sweep::grid::Coordinates;
use crate::format;
use crate::metrics::DesignResult;
use crate::render::chart::palette::{self, Colour};
use crate::render::chart::{Axis, Chart, Key, Line, Lines, Marker, Panel, Scale, Stroke};

/// More shades of one colour cannot be told apart.
pub(super) const MAX_LINES: usize = 6;
/// The dots of more points on a line would run into one another.
const MAX_POINTS: usize = 200;
/// Values that are further apart than this get a logarithmic scale.
pub(super) const WIDE_RATIO: f64 = 12.0;

/// What a chart's horizontal axis shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Across {
    FirstAxis,
    Density,
}

/// Whether the first axis changes the number of destinations, and so the traffic of each.
pub(super) fn density_varies(view: &View) -> bool {
    if !view.x.is_numeric() {
        return false;
    }
    for facet in view.facets() {
        let rows = match &view.y {
            Some(y) => y.sample(MAX_LINES).iter().map(|y| y.applied_to(facet.origin)).collect(),
            None => vec![facet.origin.clone()],
        };
        if rows.iter().any(|row| destinations_vary(view, row, facet.design)) {
            return true;
        }
    }
    false
}

fn destinations_vary(view: &View, row: &Coordinates, design: usize) -> bool {
    let mut first = None;
    for x in view.x.sample(MAX_POINTS) {
        let Some(result) = view.result_at(&x.applied_to(row), design) else { continue };
        if *first.get_or_insert(result.broker.destinations) != result.broker.destinations {
            return true;
        }
    }
    false
}

/// A chart for each of `measures` that has a value somewhere.
pub(super) fn charts(view: &View, measures: &[Measure], across: Across) -> Vec<Chart> {
    let mut charts = Vec::new();
    for measure in measures {
        if measure.has_values(view) {
            charts.push(Curves { view, measure, across }.chart());
        }
    }
    charts
}

struct Curves<'a> {
    view: &'a View<'a>,
    measure: &'a Measure,
    across: Across,
}

impl Curves<'_> {
    fn chart(&self) -> Chart {
        let Self { view, measure, across } = *self;
        let (panels, mut legend) = match &view.y {
            Some(y) => (self.panel_for_each_facet(y), legend_of_rows(view, y)),
            None => (self.line_for_each_design(), legend_of_designs(view)),
        };
        let mut caption = Vec::new();
        let mut file_stem = measure.file_stem.clone();
        let mut against = view.x.name.as_str();
        let mut x = view.x.chart_axis();
        if across == Across::Density {
            caption.push("The messages sent in a second, divided by the number of destinations.");
            file_stem += "-by-density";
            against = "messages per destination per second";
            x = density_axis(&panels);
        }
        if lines_of(&panels).flat_map(|line| &line.band).any(|&(_, low, high)| low < high) {
            caption.push("Bands are 95% intervals.");
        }
        if lines_of(&panels).any(|line| !line.off_scale.is_empty()) {
            legend.push((Key::Marker(Marker::Cross, palette::MUTED), "unstable".to_owned()));
            caption.push(
                "A cross above the chart is a run whose backlog keeps growing, so it has no such figure.",
            );
        }
        let is_wide = Extent::of_positive_heights(&panels).is_wider_than(WIDE_RATIO);
        let scale = if is_wide { Scale::Log } else { Scale::Linear };
        let y = Axis::new(&measure.title, scale, measure.chart_unit());
        let title = format!("{} against {against}", measure.title);
        let plot = Lines { x, y, legend, panels, shade_until: 0.0 };
        Chart::new(&file_stem, &title, &caption.join(" "), plot)
    }

    fn line_for_each_design(&self) -> Vec<Panel> {
        let mut lines = Vec::new();
        for facet in self.view.facets() {
            lines.push(self.line(facet.origin, facet.design, palette::design(facet.design)));
        }
        one_panel(lines)
    }

    /// Each panel has a line for each value of `y`.
    fn panel_for_each_facet(&self, y: &Dimension) -> Vec<Panel> {
        let steps = y.sample(MAX_LINES);
        let mut panels = Vec::new();
        for facet in self.view.facets().into_iter().take(MAX_FACETS) {
            let mut lines = Vec::new();
            for (row, step) in steps.iter().enumerate() {
                let colour = shade(palette::design(facet.design), row, steps.len());
                lines.push(self.line(&step.applied_to(facet.origin), facet.design, colour));
            }
            panels.push(Panel { title: facet.title, lines });
        }
        panels
    }

    /// The line of one design through the points that differ from `row` only in x.
    fn line(&self, row: &Coordinates, design: usize, colour: Colour) -> Line {
        let mut line = Line { dotted: true, ..Line::new(colour, Stroke::Solid, Vec::new()) };
        for step in self.view.x.sample(MAX_POINTS) {
            let at = step.applied_to(row);
            let result = self.view.result_at(&at, design);
            if self.across == Across::FirstAxis {
                self.extend(&mut line, step.position, result);
            } else if let Some((point, result)) = self.view.point(&at).zip(result) {
                self.extend(&mut line, density(point, result), Some(result));
            }
        }
        line
    }

    /// Adds a point to `line`, or a gap where there is no value.
    fn extend(&self, line: &mut Line, x: f64, result: Option<&DesignResult>) {
        let measure = self.measure;
        let mut y = f64::NAN;
        let mut band = [f64::NAN; 2];
        if let Some(result) = result {
            if measure.is_hidden(result) {
                line.off_scale.push(x);
            }
            if let Some(value) = measure.value(result) {
                y = measure.in_chart_unit(value);
                if let Some(&[low, high]) = result.intervals.get(&measure.metric.to_string()) {
                    // An interval that reaches zero would stretch a logarithmic axis without end.
                    band = [low.max(value / 4.0), high];
                }
            }
        }
        let [low, high] = band;
        line.points.push((x, y));
        line.band.push((x, measure.in_chart_unit(low), measure.in_chart_unit(high)));
    }
}

/// The colour of one of at least two `rows`, which grow darker.
fn shade(hue: Colour, row: usize, rows: usize) -> Colour {
    palette::shade(hue, 0.2 + 0.8 * row as f64 / (rows - 1) as f64)
}

fn legend_of_designs(view: &View) -> Vec<(Key, String)> {
    let mut legend = Vec::new();
    for (index, &name) in view.designs.iter().enumerate() {
        legend.push((Key::Line(Stroke::Solid, palette::design(index)), name.to_owned()));
    }
    legend
}

fn legend_of_rows(view: &View, y: &Dimension) -> Vec<(Key, String)> {
    let steps = y.sample(MAX_LINES);
    let mut legend = Vec::new();
    for (row, step) in steps.iter().enumerate() {
        let colour = shade(view.legend_hue(), row, steps.len());
        let text = if row == 0 { y.setting(step) } else { step.label.clone() };
        legend.push((Key::Line(Stroke::Solid, colour), text));
    }
    legend
}

/// An axis in whole powers of ten.
fn density_axis(panels: &[Panel]) -> Axis {
    /// A density that chance puts up to 7% past a power of ten does not add another.
    const SLACK: f64 = 0.03;
    let mut densities = Extent::EMPTY;
    for line in lines_of(panels) {
        for &(density, _) in &line.points {
            if density > 0.0 {
                densities.include(density);
            }
        }
    }
    if densities.is_empty() {
        densities.include(1.0);
    }
    let first = (densities.least.log10() + SLACK).floor() as i32;
    let last = (densities.most.log10() - SLACK).ceil() as i32;
    let mut marks = Vec::new();
    for power in first..=last.max(first + 1) {
        let density = 10f64.powi(power);
        marks.push((density, format::rate(density)));
    }
    Axis::marked("Messages per destination", Scale::Log, marks)
}
