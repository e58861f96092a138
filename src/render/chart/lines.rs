//! Lines over two axes, in one panel or in several with the same scales.

use super::Plot;
use super::axis::{Axis, Ruler};
use super::canvas::{
    Align, Canvas, Columns, DASH_LENGTH, DASH_WIDTH, Key, Marker, Point, Stroke, corners, pieces,
};
use super::palette::{self, Colour};
use super::text_style::TextStyle;

const MIN_PANEL_WIDTH: f64 = 250.0;
const LINE_WIDTH: f64 = 2.0;
/// Lines that coincide take turns on top, each for this length.
const TURN_LENGTH: f64 = 24.0;
/// At most this many lines take turns, as more could not be told apart anyway.
const MAX_TAKING_TURNS: usize = 24;
/// The distance between crosses that are stacked above a panel.
const CROSS_PITCH: f64 = 10.0;
/// The opacity of a lone band. Several are paler, or together they would be mud.
const BAND_OPACITY: f64 = 0.2;
/// A point that is nearer than this many pixels to the line without it is left out.
const TOLERANCE: f64 = 0.2;

pub(crate) struct Lines {
    pub x: Axis,
    pub y: Axis,
    pub legend: Vec<(Key, String)>,
    pub panels: Vec<Panel>,
    /// The warm-up is shaded, from the left up to this value of x.
    pub shade_until: f64,
}

pub(crate) struct Panel {
    /// Empty for a chart's only panel.
    pub title: String,
    pub lines: Vec<Line>,
}

pub(crate) struct Line {
    pub colour: Colour,
    pub stroke: Stroke,
    /// The points, in order of x. A y that is NaN breaks the line.
    pub points: Vec<Point>,
    /// An x with a low and a high y, shaded behind the line: peaks, or an interval. NaN breaks it.
    pub band: Vec<(f64, f64, f64)>,
    /// Each point is a measurement of its own, and gets a dot.
    pub dotted: bool,
    /// Values of x whose y has no bound. Each gets a cross above the panel.
    pub off_scale: Vec<f64>,
}

impl Line {
    pub fn new(colour: Colour, stroke: Stroke, points: Vec<Point>) -> Self {
        Self { colour, stroke, points, band: Vec::new(), dotted: false, off_scale: Vec::new() }
    }
}

impl Plot for Lines {
    fn as_lines(&self) -> Option<&Lines> {
        Some(self)
    }
    fn draw(&self, canvas: &mut Canvas) {
        let Columns { lefts, width } = canvas.columns(MIN_PANEL_WIDTH, self.panels.len());
        let height =
            if self.panels.len() > 1 { 170.0 } else { (width * 0.5).clamp(200.0, 270.0).round() };
        let [x, y] = self.fit_axes(width, height);
        let gutter = TextStyle::NOTE.widest(y.ticks.iter().map(|tick| &tick.label)) + 10.0;
        let overhang = last_label_overhang(&x, width) + 2.0;
        let room_for_crosses = self.max_stacked_crosses() as f64 * CROSS_PITCH;

        canvas.legend(&self.legend);
        canvas.paragraph(&y.title, TextStyle::NOTE);
        for row in self.panels.chunks(lefts.len()) {
            let titled = row.iter().any(|panel| !panel.title.is_empty());
            let top = canvas.bottom + if titled { 36.0 } else { 12.0 } + room_for_crosses;
            for (panel, edge) in row.iter().zip(&lefts) {
                let left = edge + gutter;
                let right = edge + width - overhang;
                let title_y = top - 15.0 - room_for_crosses;
                canvas.label((left, title_y), &panel.title, TextStyle::HEADING, right - left);
                let frame = Frame { x: &x, y: &y, left, right, top, bottom: top + height };
                frame.draw_fills(canvas, &panel.lines);
                frame.draw_grid(canvas, self.shade_until);
                frame.draw_strokes(canvas, &panel.lines);
                frame.draw_hidden_strokes(canvas, &panel.lines);
                frame.draw_markers(canvas, &panel.lines);
            }
            canvas.bottom = top + height + 24.0;
        }
        let middle = (canvas.left + gutter + canvas.right - overhang) / 2.0;
        canvas.note((middle, canvas.bottom + 8.0), &x.title, Align::Centre);
        canvas.bottom += TextStyle::NOTE.line_height();
    }
}

impl Lines {
    /// The x and the y axis, fitted to the lines of all panels and to the size of one.
    fn fit_axes(&self, width: f64, height: f64) -> [Ruler; 2] {
        let mut xs = Vec::new();
        let mut ys = Vec::new();
        for line in self.panels.iter().flat_map(|panel| &panel.lines) {
            for &(x, y) in &line.points {
                xs.push(x);
                ys.push(y);
            }
            for &(_, low, high) in &line.band {
                ys.extend([low, high]);
            }
        }
        [self.x.fit(&xs, (width / 71.0) as usize), self.y.fit(&ys, (height / 26.0) as usize)]
    }

    /// Lines that are off the scale at one x stack their crosses.
    fn max_stacked_crosses(&self) -> usize {
        let mut max = 0;
        for panel in &self.panels {
            for &x in panel.lines.iter().flat_map(|line| &line.off_scale) {
                max = max.max(crossed_at(&panel.lines, x));
            }
        }
        max
    }
}

/// How far the label of the last tick reaches past the end of the axis.
fn last_label_overhang(x: &Ruler, width: f64) -> f64 {
    let Some(tick) = x.ticks.last() else { return 0.0 };
    let room = (1.0 - x.share(tick.value)) * width / 2.0;
    (TextStyle::NOTE.width(&tick.label) / 2.0 - room).max(0.0)
}

fn crossed_at(lines: &[Line], x: f64) -> usize {
    lines.iter().filter(|line| line.off_scale.contains(&x)).count()
}

/// Where one panel's data goes.
struct Frame<'a> {
    x: &'a Ruler,
    y: &'a Ruler,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Frame<'_> {
    fn across(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    fn up(&self, y: f64) -> f64 {
        self.bottom - self.y.share(y) * (self.bottom - self.top)
    }

    fn position(&self, (x, y): Point) -> Point {
        (self.across(x), self.up(y))
    }

    /// The positions of `points`, without those that would not show.
    fn trace(&self, points: &[Point]) -> Vec<Point> {
        simplified(&Vec::from_iter(points.iter().map(|&point| self.position(point))))
    }

    /// The traces of the stretches between the breaks in `line`.
    fn stretches(&self, line: &Line) -> Vec<Vec<Point>> {
        line.points.split(|(_, y)| y.is_nan()).map(|stretch| self.trace(stretch)).collect()
    }

    fn draw_grid(&self, canvas: &mut Canvas, shade_until: f64) {
        if shade_until > 0.0 {
            let shaded = corners((self.left, self.top), (self.across(shade_until), self.bottom));
            canvas.polygon(shaded, palette::RULE, palette::SHADE_OPACITY);
        }
        for tick in &self.y.ticks {
            let y = self.up(tick.value);
            canvas.rule((self.left, y), (self.right, y), palette::GRID);
            canvas.note((self.left - 7.0, y), &tick.label, Align::Right);
        }
        canvas.rule((self.left, self.bottom), (self.right, self.bottom), palette::RULE);
        for tick in &self.x.ticks {
            let x = self.across(tick.value);
            canvas.rule((x, self.bottom), (x, self.bottom + 4.0), palette::RULE);
            canvas.note((x, self.bottom + 15.0), &tick.label, Align::Centre);
        }
    }

    fn draw_fills(&self, canvas: &mut Canvas, lines: &[Line]) {
        let band_opacity = BAND_OPACITY / (lines.len() as f64).sqrt();
        for line in lines {
            for band in line.band.split(|(_, low, _)| low.is_nan()) {
                if band.len() > 1 {
                    let lower = Vec::from_iter(band.iter().map(|&(x, low, _)| (x, low)));
                    let upper = Vec::from_iter(band.iter().rev().map(|&(x, _, high)| (x, high)));
                    let outline = [self.trace(&lower), self.trace(&upper)].concat();
                    canvas.polygon(outline, line.colour, band_opacity);
                }
            }
            if line.stroke == Stroke::Area
                && let [(first_x, _), .., (last_x, _)] = line.points[..]
            {
                let mut outline = self.trace(&line.points);
                outline.push((self.across(last_x), self.bottom));
                outline.push((self.across(first_x), self.bottom));
                canvas.polygon(outline, line.colour, 1.0);
            }
        }
    }

    fn draw_strokes(&self, canvas: &mut Canvas, lines: &[Line]) {
        for line in lines {
            for points in self.stretches(line) {
                match (line.stroke, points.as_slice()) {
                    (Stroke::Area, _) | (_, []) => {}
                    (_, &[only]) => canvas.marker(only, Marker::Dot, line.colour),
                    (Stroke::Dashed, _) => canvas.dashes(&points, line.colour),
                    (Stroke::Solid, _) => canvas.path(points, line.colour, LINE_WIDTH),
                }
            }
        }
    }

    /// A line that later ones hide takes its turn on top of them.
    fn draw_hidden_strokes(&self, canvas: &mut Canvas, lines: &[Line]) {
        let lines = &lines[lines.len().saturating_sub(MAX_TAKING_TURNS)..];
        for (index, line) in lines.iter().enumerate() {
            let below = self.count_coinciding(line, &lines[..index]);
            let above = self.count_coinciding(line, &lines[index + 1..]);
            if above == 0 {
                continue;
            }
            // The turn of a dashed line is a dash and a gap.
            let (piece_length, width, pieces_per_turn) = match line.stroke {
                Stroke::Solid => (TURN_LENGTH, LINE_WIDTH, 1),
                Stroke::Dashed => (DASH_LENGTH, DASH_WIDTH, 2),
                Stroke::Area => continue,
            };
            let mut all = Vec::new();
            for stretch in self.stretches(line) {
                all.extend(pieces(&stretch, piece_length));
            }
            let round = (below + 1 + above) * pieces_per_turn;
            for piece in all.into_iter().skip(below * pieces_per_turn).step_by(round) {
                canvas.path(piece, line.colour, width);
            }
        }
    }

    fn draw_markers(&self, canvas: &mut Canvas, lines: &[Line]) {
        for (index, line) in lines.iter().enumerate() {
            let has_room = line.points.len() as f64 * 12.0 < self.right - self.left;
            for &(x, y) in &line.points {
                if line.dotted && has_room && !y.is_nan() {
                    canvas.marker(self.position((x, y)), Marker::Speck, line.colour);
                }
            }
            for &x in &line.off_scale {
                let y = self.top - CROSS_PITCH * (crossed_at(&lines[..index], x) as f64 + 1.0);
                canvas.marker((self.across(x), y), Marker::Cross, line.colour);
            }
        }
    }

    fn count_coinciding(&self, line: &Line, others: &[Line]) -> usize {
        others.iter().filter(|other| self.coincide(line, other)).count()
    }

    /// Whether two lines of one stroke are within a pixel at over 95% of their points.
    fn coincide(&self, line: &Line, other: &Line) -> bool {
        let mut together = 0;
        for (&(_, y), &(_, other_y)) in line.points.iter().zip(&other.points) {
            together += usize::from((self.up(y) - self.up(other_y)).abs() < 1.0);
        }
        line.stroke == other.stroke && together * 100 > line.points.len() * 95
    }
}

/// Douglas and Peucker's simplification, which keeps every peak.
fn simplified(points: &[Point]) -> Vec<Point> {
    if points.len() < 3 {
        return points.to_vec();
    }
    let mut kept = vec![points[0]];
    let mut pending = vec![points];
    while let Some(span) = pending.pop() {
        let (x0, y0) = span[0];
        let (x1, y1) = span[span.len() - 1];
        let length = (x1 - x0).hypot(y1 - y0).max(f64::EPSILON);
        let off = |(x, y): Point| ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)).abs() / length;
        match (1..span.len() - 1).max_by(|&a, &b| off(span[a]).total_cmp(&off(span[b]))) {
            Some(farthest) if off(span[farthest]) > TOLERANCE => {
                pending.extend([&span[farthest..], &span[..=farthest]]);
            }
            _ => kept.push((x1, y1)),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::chart::canvas::Shape;
    use crate::render::chart::{Scale, Unit};

    #[test]
    fn simplifying_drops_level_stretches_and_keeps_a_spike() {
        let points: Vec<_> =
            (0..9).map(|x| (f64::from(x), if x == 5 { 7.0 } else { 0.0 })).collect();
        let expected = [(0.0, 0.0), (4.0, 0.0), (5.0, 7.0), (6.0, 0.0), (8.0, 0.0)];
        assert_eq!(simplified(&points), expected);
    }

    #[test]
    fn lines_that_coincide_all_show_and_keep_their_own_spikes() {
        let line = |design, spike| {
            let points = (0..100).map(|x| (f64::from(x), if x == 50 { spike } else { 1.0 }));
            Line::new(palette::design(design), Stroke::Solid, points.collect())
        };
        let axis = Axis::new("", Scale::Linear, Unit::Count);
        let panels = vec![Panel { title: String::new(), lines: vec![line(0, 1.0), line(1, 10.0)] }];
        let mut canvas = Canvas::new(800.0, 0.0);
        Lines { x: axis.clone(), y: axis, legend: Vec::new(), panels, shade_until: 0.0 }
            .draw(&mut canvas);

        let paths = canvas.shapes.iter().filter_map(|shape| match shape {
            Shape::Path { points, colour, width: LINE_WIDTH } => Some((*colour, points.len())),
            _ => None,
        });
        let (blue, red) = (palette::design(0), palette::design(1));
        assert_eq!(paths.take(3).collect::<Vec<_>>(), [(blue, 2), (red, 5), (blue, 2)]);
    }
}
