//! What a report says, apart from how it looks. The terminal, Markdown and HTML each render this.
//!
//! Every string here is plain text, users' names included. Each renderer escapes it.

use super::chart::Chart;

#[derive(Default)]
pub(crate) struct Document {
    pub title: String,
    pub subtitle: String,
    pub sections: Vec<Section>,
}

impl Document {
    pub fn new(title: impl Into<String>, subtitle: String) -> Self {
        Self { title: title.into(), subtitle, sections: Vec::new() }
    }

    /// Adds a section, unless none of its blocks has anything in it.
    pub fn section(&mut self, title: &str, blocks: impl IntoIterator<Item = Block>) {
        self.add_section(title, Vec::from_iter(blocks));
    }

    fn add_section(&mut self, title: &str, mut blocks: Vec<Block>) {
        blocks.retain(|block| !block.is_empty());
        if !blocks.is_empty() {
            self.sections.push(Section { title: title.to_owned(), blocks, is_folded: false });
        }
    }

    /// As [`Self::section`], for detail that a page hides until the reader opens it.
    pub fn folded_section(&mut self, title: &str, blocks: impl IntoIterator<Item = Block>) {
        let open = self.sections.len();
        self.section(title, blocks);
        self.sections[open..].iter_mut().for_each(|section| section.is_folded = true);
    }

    /// Has the page begin with the headline of its conclusion and then `chart`, which shows it.
    pub fn lead_with(&mut self, chart: Option<Chart>) {
        for Section { blocks, .. } in &mut self.sections {
            if let Some(Block::Conclusion { reasons, .. }) = blocks.first_mut() {
                let reasons = Block::List(std::mem::take(reasons));
                blocks.splice(1..1, chart.map(Block::Chart).into_iter().chain([reasons]));
                return;
            }
        }
    }

    pub fn charts(&self) -> Vec<&Chart> {
        let mut charts = Vec::new();
        for section in &self.sections {
            collect_charts(&section.blocks, &mut charts);
        }
        charts
    }
}

pub(crate) struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
    pub is_folded: bool,
}

pub(crate) enum Block {
    /// The answer that the reader came for.
    Conclusion {
        headline: String,
        reasons: Vec<String>,
    },
    Paragraph(String),
    /// Lines to copy, shown as they are.
    Code(String),
    List(Vec<String>),
    Notices(Vec<Notice>),
    Table(Table),
    /// The terminal leaves charts out.
    Chart(Chart),
    /// Blocks under a heading of their own.
    Titled(String, Vec<Block>),
    /// Blocks that are hidden until the reader opens their heading.
    Folded(String, Vec<Block>),
}

impl Block {
    /// The first of `sentences` is the headline. `None` if there is none.
    pub fn conclusion(sentences: &[String]) -> Option<Self> {
        let (headline, reasons) = sentences.split_first()?;
        Some(Self::Conclusion { headline: headline.clone(), reasons: reasons.to_vec() })
    }

    pub fn titled(title: &str, table: Table) -> Self {
        Self::Titled(title.to_owned(), vec![Self::Table(table)])
    }

    /// An empty block is not shown, nor is its heading.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Conclusion { headline: text, .. } | Self::Paragraph(text) | Self::Code(text) => {
                text.is_empty()
            }
            Self::List(items) => items.is_empty(),
            Self::Notices(notices) => notices.is_empty(),
            Self::Table(table) => table.rows.is_empty(),
            Self::Chart(_) => false,
            Self::Titled(_, inner) | Self::Folded(_, inner) => inner.iter().all(Self::is_empty),
        }
    }
}

fn collect_charts<'a>(blocks: &'a [Block], charts: &mut Vec<&'a Chart>) {
    for block in blocks {
        match block {
            Block::Chart(chart) => charts.push(chart),
            Block::Titled(_, inner) | Block::Folded(_, inner) => collect_charts(inner, charts),
            _ => {}
        }
    }
}

/// Something that is wrong, and what to do about it.
#[derive(Clone)]
pub(crate) struct Notice {
    /// The design that it is about.
    pub subject: Option<Label>,
    pub title: String,
    pub text: String,
    pub remedies: Vec<String>,
}

impl Notice {
    /// Adds this notice to `notices`, or only its subject if one of them says the same.
    pub fn merge_into(self, notices: &mut Vec<Self>) {
        if let Some(twin) = notices.iter_mut().find(|other| other.says_the_same_as(&self))
            && let Some(subjects) = &mut twin.subject
            && let Some(subject) = &self.subject
        {
            *subjects = format!("{}, {}", subjects.text, subject.text).into();
        } else {
            notices.push(self);
        }
    }

    fn says_the_same_as(&self, other: &Self) -> bool {
        self.title == other.title && self.text == other.text && self.remedies == other.remedies
    }

    /// The subject and the title on one line.
    pub fn heading(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{}: {}", subject.text, self.title),
            None => self.title.clone(),
        }
    }
}

/// A name. A design's label carries its place in the scenario, which fixes its colour.
#[derive(Clone, Default)]
pub(crate) struct Label {
    pub text: String,
    pub design: Option<usize>,
}

impl Label {
    pub fn design(index: usize, name: &str) -> Self {
        Self { text: name.to_owned(), design: Some(index) }
    }
}

impl<T: Into<String>> From<T> for Label {
    fn from(text: T) -> Self {
        Self { text: text.into(), design: None }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// The heading over the rows' labels.
    pub corner: String,
    pub columns: Vec<Label>,
    pub rows: Vec<Row>,
    /// The cells are words, set flush left, and not figures.
    pub prose: bool,
    pub footnotes: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Row {
    /// A heading for the rows that follow.
    Group(Label),
    /// One cell for each column.
    Cells(Label, Vec<Cell>),
}

impl Row {
    /// A group's heading has no cells.
    pub(super) fn cells(&self) -> &[Cell] {
        match self {
            Self::Group(_) => &[],
            Self::Cells(_, cells) => cells,
        }
    }
}

impl Table {
    pub fn new<L: Into<Label>>(corner: &str, columns: impl IntoIterator<Item = L>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { corner: corner.to_owned(), columns, ..Self::default() }
    }

    pub fn group(&mut self, label: impl Into<Label>) {
        self.rows.push(Row::Group(label.into()));
    }

    pub fn row<C: Into<Cell>>(
        &mut self,
        label: impl Into<Label>,
        cells: impl IntoIterator<Item = C>,
    ) {
        let cells: Vec<_> = cells.into_iter().map(Into::into).collect();
        debug_assert_eq!(cells.len(), self.columns.len());
        self.rows.push(Row::Cells(label.into(), cells));
    }

    pub fn keep_first_columns(&mut self, count: usize) {
        self.columns.truncate(count);
        for row in &mut self.rows {
            if let Row::Cells(_, cells) = row {
                cells.truncate(count);
            }
        }
    }

    /// Adds a footnote if the aside of some cell has `mark`.
    pub fn explain(&mut self, mark: char, footnote: impl std::fmt::Display) {
        if self.rows.iter().flat_map(Row::cells).any(|cell| cell.aside.contains(mark)) {
            self.footnotes.push(format!("{mark} {footnote}"));
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    /// Follows the text without moving it out of line: an interval, a footnote mark.
    pub aside: String,
    pub tone: Tone,
}

/// Colour that repeats what the words say; it never stands alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl Cell {
    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), aside: String::new(), tone }
    }

    pub fn aside(mut self, aside: &str) -> Self {
        self.aside += aside;
        self
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::toned(text, Tone::Plain)
    }
}
