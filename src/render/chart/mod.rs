//! Charts. A [`Plot`] lays itself out on a [`Canvas`] of any width, and plotters draws that.
//!
//! The layout is ours because plotters' own puts legends over the data and cannot measure Chinese.
//! All lengths in this module are CSS pixels.

mod axis;
mod bars;
mod canvas;
mod cells;
mod flow;
mod fonts;
mod lines;
pub(crate) mod palette;
mod png;
mod ranges;
mod stacks;
mod svg;
mod text_style;

pub(crate) use axis::{Axis, Scale, Unit};
pub(crate) use bars::{Bar, Bars};
pub(crate) use canvas::{Canvas, Key, Marker, Stroke};
pub(crate) use cells::{Cells, Tile};
pub(crate) use flow::{Flow, Node, Pipeline};
pub(crate) use fonts::Fonts;
pub(crate) use lines::{Line, Lines, Panel};
pub(crate) use ranges::{Range, Ranges};
pub(crate) use stacks::{Stack, Stacks};

use text_style::TextStyle;

/// The width of a chart in a file of its own.
const FILE_WIDTH: f64 = 860.0;
const FILE_MARGIN: f64 = 20.0;
/// A plot that would be narrower than this beside another goes below it.
const MIN_SIDE_BY_SIDE_WIDTH: f64 = 300.0;

/// A kind of picture.
pub(crate) trait Plot {
    /// Draws below what `canvas` already holds, across its width, and moves its `bottom` down.
    fn draw(&self, canvas: &mut Canvas);

    /// Its data, if it is lines, which a browser can draw by itself.
    fn as_lines(&self) -> Option<&Lines> {
        None
    }
}

/// Two plots with scales of their own. On a narrow canvas the second is below the first.
pub(crate) struct SideBySide<P> {
    pub legend: Vec<(Key, String)>,
    pub plots: [P; 2],
}

impl<P: Plot> Plot for SideBySide<P> {
    fn draw(&self, canvas: &mut Canvas) {
        canvas.legend(&self.legend);
        let columns = canvas.columns(MIN_SIDE_BY_SIDE_WIDTH, 2);
        let Canvas { left, right, bottom: top, .. } = *canvas;
        for (plot, &edge) in self.plots.iter().zip(columns.lefts.iter().cycle()) {
            canvas.left = edge;
            canvas.right = edge + columns.width;
            canvas.bottom = if columns.lefts.len() > 1 { top } else { canvas.bottom + 8.0 };
            plot.draw(canvas);
        }
        canvas.left = left;
        canvas.right = right;
    }
}

/// Plots one below the other.
pub(crate) struct Rows<P>(pub Vec<P>);

impl<P: Plot> Plot for Rows<P> {
    fn draw(&self, canvas: &mut Canvas) {
        for plot in &self.0 {
            plot.draw(canvas);
            canvas.bottom += 8.0;
        }
    }
}

pub(crate) struct Chart {
    /// The stem of its files' names, made by [`super::folder::file_stem`] if users have a say.
    pub name: String,
    pub title: String,
    /// How to read it.
    pub caption: String,
    pub plot: Box<dyn Plot>,
}

/// Where the chart called `name` goes in a report's folder.
pub(crate) fn file(name: &str, extension: &str) -> String {
    format!("{}/{name}.{extension}", super::folder::CHARTS)
}

impl Chart {
    pub fn new(name: &str, title: &str, caption: &str, plot: impl Plot + 'static) -> Self {
        Self {
            name: name.to_owned(),
            title: title.to_owned(),
            caption: caption.to_owned(),
            plot: Box::new(plot),
        }
    }

    pub fn file(&self, extension: &str) -> String {
        file(&self.name, extension)
    }

    /// The plot alone, for a page that sets the title and caption itself.
    pub fn inline_svg(&self, width: f64) -> String {
        let mut canvas = Canvas::new(width, 1.0);
        self.plot.draw(&mut canvas);
        svg::render(&canvas, &self.title)
    }

    pub fn svg(&self) -> String {
        svg::render(&self.captioned(), &self.title)
    }

    pub fn png(&self, fonts: &mut Fonts) -> Vec<u8> {
        png::render(&self.captioned(), fonts)
    }

    fn captioned(&self) -> Canvas {
        let mut canvas = Canvas::new(FILE_WIDTH, FILE_MARGIN);
        canvas.paragraph(&self.title, TextStyle::TITLE);
        canvas.paragraph(&self.caption, TextStyle::NOTE);
        canvas.bottom += 12.0;
        self.plot.draw(&mut canvas);
        canvas
    }
}
