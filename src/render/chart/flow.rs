//! Columns or rows of boxes, with arrows from each to the next.

use super::Plot;
use super::canvas::{Align, Canvas, Point};
use super::palette::{self, Colour};
use super::text_style::TextStyle;

const PADDING: f64 = 7.0;
const SPACING: f64 = 10.0;
const ARROW_LENGTH: f64 = 6.0;
const LINE_WIDTH: f64 = 1.25;
/// A narrower box has smaller text, and may give each text a further line.
const NARROW_BOX: f64 = 140.0;
const ARROW_COLOUR: Colour = Colour(0x83, 0x8b, 0x95);

pub(crate) struct Flow {
    /// Each column has a heading.
    pub columns: Vec<(String, Vec<Node>)>,
    /// The first column's arrows meet in one point, which leaves open which leads where.
    pub junction: bool,
}

/// Rows of boxes from the top down, of which any number fit on a narrow page.
pub(crate) struct Pipeline {
    pub rows: Vec<Vec<Node>>,
}

pub(crate) struct Node {
    pub name: String,
    pub details: Vec<String>,
    /// `None` for a grey box.
    pub colour: Option<Colour>,
    /// Indices into the next column or row.
    pub targets: Vec<usize>,
}

/// A node's lines of text, and where its box begins and ends.
struct Placed<'a> {
    node: &'a Node,
    lines: Vec<(String, TextStyle)>,
    top: f64,
    height: f64,
}

impl Plot for Flow {
    fn draw(&self, canvas: &mut Canvas) {
        let gap = (canvas.width() * 0.09 - 10.0).clamp(20.0, 80.0).round();
        let pitch = ((canvas.width() + gap) / self.columns.len() as f64).floor();
        let width = pitch - gap;
        let mut columns = Vec::new();
        let mut tallest = 0_f64;
        for (_, nodes) in &self.columns {
            let column = stack(nodes, width);
            tallest = tallest.max(total_height(&column));
            columns.push(column);
        }
        let top = canvas.bottom + 24.0;
        for column in &mut columns {
            let shift = (top + (tallest - total_height(column)) / 2.0).round();
            for placed in column {
                placed.top += shift;
            }
        }

        for (index, (heading, _)) in self.columns.iter().enumerate() {
            let left = canvas.left + pitch * index as f64;
            canvas.label((left, top - 15.0), heading, TextStyle::NOTE, pitch - 4.0);
            for placed in &columns[index] {
                let mut from = (left + width, placed.middle());
                if self.junction && index == 0 {
                    let junction = (left + width + gap * 0.4, top + tallest / 2.0);
                    curve(canvas, from, junction);
                    from = junction;
                }
                for &target in &placed.node.targets {
                    arrow(canvas, from, (left + pitch, columns[index + 1][target].middle()));
                }
                placed.draw(canvas, left, width);
            }
        }
        canvas.bottom = top + tallest + 1.0;
    }
}

impl Plot for Pipeline {
    fn draw(&self, canvas: &mut Canvas) {
        const WIDEST_BOX: f64 = 340.0;
        const ROW_GAP: f64 = 26.0;
        let pitch_of = |row: &[Node]| {
            ((canvas.width() + SPACING) / row.len() as f64).min(WIDEST_BOX + SPACING).floor()
        };
        let centre = canvas.left + canvas.width() / 2.0;
        // For each row the width of its boxes, and the middle of each.
        let mut places = Vec::new();
        for row in &self.rows {
            let pitch = pitch_of(row);
            let first = centre - pitch * (row.len() - 1) as f64 / 2.0;
            let middles = (0..row.len()).map(|index| (first + pitch * index as f64).round());
            places.push((pitch - SPACING, Vec::from_iter(middles)));
        }

        let mut top = canvas.bottom + SPACING;
        for (index, (row, (width, middles))) in self.rows.iter().zip(&places).enumerate() {
            let boxes = Vec::from_iter(row.iter().map(|node| Placed::new(node, top, *width)));
            let height = boxes.iter().map(|placed| placed.height).fold(0.0, f64::max);
            for (placed, &middle) in boxes.into_iter().zip(middles) {
                for &target in &placed.node.targets {
                    let tip = (places[index + 1].1[target], top + height + ROW_GAP);
                    arrow_down(canvas, (middle, top + height), tip);
                }
                Placed { height, ..placed }.draw(canvas, (middle - width / 2.0).round(), *width);
            }
            canvas.bottom = top + height + 1.0;
            top += height + ROW_GAP;
        }
    }
}

/// Places `nodes` one below the other, from 0 down.
fn stack(nodes: &[Node], width: f64) -> Vec<Placed<'_>> {
    let mut column = Vec::new();
    let mut top = 0.0;
    for node in nodes {
        let placed = Placed::new(node, top, width);
        top += placed.height + SPACING;
        column.push(placed);
    }
    column
}

fn total_height(column: &[Placed]) -> f64 {
    column.last().map_or(0.0, |last| last.top + last.height)
}

impl<'a> Placed<'a> {
    fn new(node: &'a Node, top: f64, width: f64) -> Self {
        let mut name_style = TextStyle::HEADING;
        let mut detail_style = TextStyle::NOTE;
        let mut max_lines = 3;
        if width < NARROW_BOX {
            name_style.size = 11.5;
            detail_style.size = 11.0;
            max_lines = 4;
        }
        let mut lines = Vec::new();
        let mut height = 2.0 * PADDING;
        for (index, text) in [&node.name].into_iter().chain(&node.details).enumerate() {
            let style = if index == 0 { name_style } else { detail_style };
            for line in style.wrap(text, width - 2.0 * PADDING, max_lines) {
                lines.push((line, style));
                height += style.line_height();
            }
        }
        // The height is even, so that boxes which are centred on one line get level arrows.
        Self { node, lines, top, height: (height / 2.0).ceil() * 2.0 }
    }

    fn middle(&self) -> f64 {
        self.top + self.height / 2.0
    }

    fn draw(&self, canvas: &mut Canvas, left: f64, width: f64) {
        let right = left + width;
        let bottom = self.top + self.height;
        let edge = self.node.colour.unwrap_or(palette::RULE);
        canvas.rect((left, self.top), (right, bottom), edge);
        let fill = palette::tint(edge, 0.08);
        canvas.rect((left + 1.0, self.top + 1.0), (right - 1.0, bottom - 1.0), fill);
        let mut y = self.top + PADDING;
        for (text, style) in &self.lines {
            canvas.text((left + PADDING, y + style.line_height() / 2.0), text, *style, Align::Left);
            y += style.line_height();
        }
    }
}

fn arrow(canvas: &mut Canvas, from: Point, (tip, y): Point) {
    let base = tip - ARROW_LENGTH;
    curve(canvas, from, (base, y));
    canvas.polygon(vec![(base, y - 3.5), (tip, y), (base, y + 3.5)], ARROW_COLOUR, 1.0);
}

fn arrow_down(canvas: &mut Canvas, (from_x, from_y): Point, (x, tip): Point) {
    let base = tip - ARROW_LENGTH;
    let points = level_curve((from_y, from_x), (base, x)).map(|(y, x)| (x, y));
    canvas.path(points.collect(), ARROW_COLOUR, LINE_WIDTH);
    canvas.polygon(vec![(x - 3.5, base), (x, tip), (x + 3.5, base)], ARROW_COLOUR, 1.0);
}

fn curve(canvas: &mut Canvas, from: Point, to: Point) {
    canvas.path(level_curve(from, to).collect(), ARROW_COLOUR, LINE_WIDTH);
}

/// A Bézier curve that leaves and arrives level.
fn level_curve((x0, y0): Point, (x1, y1): Point) -> impl Iterator<Item = Point> {
    const STEPS: u8 = 16;
    (0..=STEPS).map(move |step| {
        let t = f64::from(step) / f64::from(STEPS);
        let across = t * (1.5 - 1.5 * t + t * t);
        let down = t * t * (3.0 - 2.0 * t);
        (x0 + (x1 - x0) * across, y0 + (y1 - y0) * down)
    })
}
